/* SPDX-License-Identifier: MIT */
/*
 * Read-ahead. A read that starts where an earlier one ended continues a sequential reader, and the
 * drive then fetches what follows into the read cache. It stays twice as far ahead as the reader
 * has come, up to read_cache.ahead, so that a short run wastes little.
 */
#include "host/host.h"

#define RAMP 2
/* A reader that has proved sequential keeps its place for this many times as many reads. */
#define SEQUENTIAL_LIFE 64

/* Consecutive units in one NAND page. */
struct page_run {
    logical_address first;
    uint32_t units;
    physical_address address;
    struct op *after;
};

static void fetch_run(struct reader *reader, struct page_run *run)
{
    struct host *host = reader->host;
    if (run->units == 0)
        return;
    struct op *read = flash_read(
        host->flash, run->address, run->units,
        (struct actor){NAND_HOST, reader->task.owner, NULL, NAND_READ_AHEAD}, run->after);
    if (read)
        read->cause = FTL_CAUSE_CELL; /* it is the own work of whoever waits for it */
    read_cache_add(&host->read_cache, run->first, run->units, run->address, read);
    host->read_cache.counters->read_ahead += run->units;
    run->units = 0;
}

/* It is the reader's task, which runs again if the scheme made it wait. */
static void fetch_ahead(struct task *task)
{
    struct reader *reader = CONTAINER_OF(task, struct reader, task);
    struct host *host = reader->host;
    uint32_t page_units = host->flash->units_per_nand_page;
    struct page_run run = {0};
    reader->is_waiting = false;
    for (; reader->next.unit < reader->wanted_end; reader->next.unit++) {
        struct version version;
        reader->is_waiting = !host_find_version(host, reader->next, task, task->owner, &version);
        if (reader->is_waiting)
            break;
        bool is_wanted = version.place == ON_FLASH &&
                         !read_cache_find(&host->read_cache, reader->next, version.address);
        if (!is_wanted || version.address.unit / page_units != run.address.unit / page_units)
            fetch_run(reader, &run);
        if (!is_wanted)
            continue;
        if (run.units++ == 0)
            run = (struct page_run){reader->next, 1, version.address, NULL};
        run.after = op_join(run.after, version.after, task->owner);
    }
    fetch_run(reader, &run);
}

/* Returns the reader that goes on at the offset, or else the stalest, or NULL if all must wait. */
static struct reader *find_reader(struct host *host, uint64_t offset_bytes)
{
    struct reader *stalest = NULL;
    uint64_t most_staleness = 0;
    for (struct reader *reader = host->readers; reader < host->readers + MOST_READERS; reader++) {
        if (reader->end_bytes == offset_bytes && reader->host)
            return reader;
        uint64_t reads_since = host->reads_seen - reader->seen_at;
        uint64_t staleness = reads_since * (reader->wanted_end ? 1 : SEQUENTIAL_LIFE);
        if (!reader->is_waiting && staleness > most_staleness) {
            stalest = reader;
            most_staleness = staleness;
        }
    }
    return stalest;
}

OFF_THE_HOT_PATH void read_ahead_of(const struct request *request)
{
    struct host *host = request->host;
    const ftl_request *given = &request->given;
    host->reads_seen++;
    struct reader *reader = find_reader(host, given->offset_bytes);
    if (!reader)
        return;
    bool goes_on = reader->host && reader->end_bytes == given->offset_bytes;
    if (!goes_on)
        *reader = (struct reader){host, {.run = fetch_ahead}, .start_bytes = given->offset_bytes};
    reader->end_bytes = given->offset_bytes + given->size_bytes;
    reader->seen_at = host->reads_seen;
    if (!goes_on)
        return;

    uint64_t unit_bytes = host->settings->unit_bytes;
    uint64_t page_bytes = host->settings->nand.page_bytes;
    uint64_t ahead_bytes = min_u64(RAMP * (reader->end_bytes - reader->start_bytes),
                                   host->read_cache.keys.ahead_bytes);
    uint64_t wanted_bytes = divide_up(reader->end_bytes + ahead_bytes, page_bytes) * page_bytes;
    reader->wanted_end = (uint32_t)min_u64(wanted_bytes / unit_bytes, host->settings->host_units);
    if (reader->is_waiting)
        return;
    reader->next.unit = (uint32_t)max_u64(reader->next.unit, reader->end_bytes / unit_bytes);
    reader->task.owner = engine_new_owner(host->engine, owner_flow(request->task.owner));
    fetch_ahead(&reader->task);
}
