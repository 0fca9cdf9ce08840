/* SPDX-License-Identifier: MIT */
/* What each kind of request does to the drive's contents, and the reads that this takes. */
#include "host/host.h"

#include <string.h>

/* The part of one unit that a request covers. */
struct piece {
    logical_address logical;
    uint32_t offset, bytes;
    uint8_t *data; /* in the request, or NULL */
};

/* Consecutive units that one flash read, or none, brings to the link. */
struct fetch {
    physical_address address;
    uint32_t units, bytes;
    struct op *after;
};

static uint64_t end_of(const struct request *request)
{
    return request->given.offset_bytes + request->given.size_bytes;
}

static struct piece next_piece(const struct request *request)
{
    const struct settings *settings = request->host->settings;
    uint64_t cursor = request->cursor_bytes;
    uint64_t unit = cursor / settings->unit_bytes;
    uint64_t offset = cursor - unit * settings->unit_bytes;
    uint8_t *data = request->given.data;
    return (struct piece){
        .logical = {(uint32_t)unit},
        .offset = (uint32_t)offset,
        .bytes = (uint32_t)min_u64(settings->unit_bytes - offset, end_of(request) - cursor),
        .data = data ? data + (cursor - request->given.offset_bytes) : NULL,
    };
}

bool host_find_version(struct host *host, logical_address logical, struct task *retry,
                       uint64_t owner, struct version *version)
{
    *version = (struct version){.place = UNWRITTEN, .address = NOWHERE};
    if (trim_log_is_trimmed(&host->trim_log, logical))
        return true;

    const struct pending_unit *pending = pending_find(&host->pending, logical);
    if (pending && (!host->commands.holds || host->commands.holds(host, logical))) {
        *version = (struct version){PENDING, pending->version.record.contents, NOWHERE,
                                    op_recall(pending->filled)};
        return true;
    }

    struct access access = {.retry = retry, .owner = owner};
    if (!host->scheme->type->lookup(host->scheme, logical, &access, &version->address))
        return false;
    version->after = access.after;
    if (is_mapped(version->address)) {
        version->place = ON_FLASH;
        version->contents = flash_fetch(host->flash, version->address);
    }
    return true;
}

static bool find_version(struct request *request, logical_address logical, struct version *version)
{
    return host_find_version(request->host, logical, &request->retry, request->task.owner, version);
}

static struct op *read_flash(struct request *request, physical_address address, uint32_t units,
                             struct op *after)
{
    if (!is_mapped(address))
        return after;
    return flash_read(request->host->flash, address, units,
                      (struct actor){.traffic = NAND_HOST, .owner = request->task.owner}, after);
}

/*
 * Takes a fetch, which ends at the request's cursor, from a core through flash to the link's door.
 * Each has its own turn at a core, so that a large read's first dies start before the last is
 * known.
 */
OFF_THE_HOT_PATH static struct op *read_in_stages(struct request *request, struct fetch fetch)
{
    struct host *host = request->host;
    uint64_t owner = request->task.owner;
    uint64_t start_bytes = request->cursor_bytes - fetch.bytes;
    uint32_t further_units = fetch.units - (start_bytes == request->given.offset_bytes);
    struct op *lookups = host_use_core(request, further_units * host->keys.read_unit_ns);
    struct op *read =
        read_flash(request, fetch.address, fetch.units, op_join(lookups, fetch.after, owner));
    if (host->read_cache.capacity && host->read_cache.keys.keeps_reads && is_mapped(fetch.address))
        read_cache_add(&host->read_cache,
                       (logical_address){(uint32_t)(start_bytes / host->settings->unit_bytes)},
                       fetch.units, fetch.address, read);
    return op_serve(host->engine, &host->read_path,
                    transfer_ns(fetch.bytes, host->keys.read_bytes_per_second),
                    FTL_CAUSE_CONTROLLER, owner, read);
}

static void emit_fetch(struct request *request, struct fetch *fetch)
{
    if (fetch->units == 0)
        return;
    struct op *read = request->host->has_read_stages
                          ? read_in_stages(request, *fetch)
                          : read_flash(request, fetch->address, fetch->units, fetch->after);
    task_wait(&request->task, host_transfer(request, TO_HOST, fetch->bytes, read));
    fetch->units = 0;
}

/* Turns a version on flash into one in RAM, if the cache has it. A read with FUA goes to flash. */
OFF_THE_HOT_PATH static struct version
look_in_cache(struct request *request, logical_address logical, struct version version)
{
    struct read_cache *cache = &request->host->read_cache;
    struct cached_unit *unit = read_cache_find(cache, logical, version.address);
    if (!unit || is_lost(version.contents) || (request->given.flags & FTL_FUA))
        return version;
    read_cache_note_hit(cache, unit);
    version.address = NOWHERE;
    version.after = op_join(version.after, op_recall(unit->arrival), request->task.owner);
    return version;
}

static bool share_a_fetch(const struct flash *flash, physical_address a, physical_address b)
{
    if (!is_mapped(a) || !is_mapped(b))
        return a.unit == b.unit;
    return a.unit / flash->units_per_nand_page == b.unit / flash->units_per_nand_page;
}

/* A request reports the first sector that it could not read. */
static void fail_at(struct request *request, uint64_t offset_bytes)
{
    if (request->status != FTL_OK)
        return;
    request->status = FTL_UNREADABLE;
    request->failed_offset_bytes = offset_bytes;
}

/* A read with FUA completes only once what it has read would survive a power cut. */
OFF_THE_HOT_PATH static void commit_what_was_read(struct request *request)
{
    struct host *host = request->host;
    uint64_t unit_bytes = host->settings->unit_bytes;
    uint64_t safe_below = 0;
    bool found_trim = false;
    if (buffer_is_protected(&host->buffer))
        return;
    for (logical_address logical = {(uint32_t)(request->given.offset_bytes / unit_bytes)};
         logical.unit * unit_bytes < end_of(request); logical.unit++) {
        const struct pending_unit *pending = pending_find(&host->pending, logical);
        if (trim_log_is_trimmed(&host->trim_log, logical))
            found_trim = true;
        else if (pending)
            safe_below = max_u64(safe_below, pending->version.record.sequence + 1);
    }
    if (host->scheme->type->hurry && safe_below)
        host->scheme->type->hurry(host->scheme, host->pending.next_sequence);
    request->barrier.task = &request->task;
    buffer_await_older(&host->buffer, &request->barrier, safe_below);
    if (found_trim)
        trim_log_sync(&host->trim_log, &request->task);
}

static bool read_units(struct request *request)
{
    struct host *host = request->host;
    struct fetch fetch = {0};
    while (request->cursor_bytes < end_of(request)) {
        struct piece piece = next_piece(request);
        struct version version;
        if (!find_version(request, piece.logical, &version))
            break;
        if (host->read_cache.capacity && version.place == ON_FLASH) {
            version = look_in_cache(request, piece.logical, version);
            /* Cached units too go on a page at a time, each as soon as it has come. */
            if (fetch.units >= host->flash->units_per_nand_page)
                emit_fetch(request, &fetch);
        }
        if (is_lost(version.contents))
            fail_at(request, request->cursor_bytes);
        if (version.place == PENDING)
            host->buffer.counters->read_hits++;
        if (piece.data)
            contents_copy(&host->flash->contents,
                          request->status == FTL_OK ? version.contents : ZEROES, piece.offset,
                          piece.bytes, piece.data);
        request->found_data |= version.place != UNWRITTEN;

        if (fetch.units && !share_a_fetch(host->flash, fetch.address, version.address))
            emit_fetch(request, &fetch);
        if (fetch.units++ == 0)
            fetch = (struct fetch){version.address, 1, 0, NULL};
        fetch.bytes += piece.bytes;
        fetch.after = op_join(fetch.after, version.after, request->task.owner);
        request->cursor_bytes += piece.bytes;
    }
    emit_fetch(request, &fetch);
    if (request->cursor_bytes < end_of(request))
        return false;
    if (!request->found_data)
        host->counters->unmapped_reads++;
    if (request->given.flags & FTL_FUA)
        commit_what_was_read(request);
    if (host->read_cache.keys.ahead_bytes && host->read_cache.capacity)
        read_ahead_of(request);
    return true;
}

static void add_unit(struct request *request, struct piece piece, const uint8_t *bytes,
                     struct op *filled)
{
    struct host *host = request->host;
    logical_address logical = piece.logical;
    bool is_kept = bytes && host->settings->data == DATA_KEEP;
    struct pending_unit *unit = pending_add(
        &host->pending, logical, is_kept ? contents_store(&host->flash->contents, bytes) : ZEROES);
    unit->version.host_bytes = request->given.op == FTL_WRITE ? piece.bytes : 0;
    unit->version.request_bytes = (uint32_t)request->given.size_bytes;
    unit->flow = owner_flow(request->task.owner);
    unit->stream = request->handle;
    unit->filled = op_remember(filled);
    if (host->atom_units) {
        uint64_t unit_bytes = host->settings->unit_bytes;
        unit->is_bound = request->awaits_older || (request->given.op == FTL_WRITE &&
                                                   request->given.offset_bytes / unit_bytes !=
                                                       (end_of(request) - 1) / unit_bytes);
    }
    trim_log_note_write(&host->trim_log, logical);
    request_add_unit(request, unit);
}

/* Read, modify, write. If the read fails so does the request, and the unit stays lost. */
OFF_THE_HOT_PATH static bool write_part_of_unit(struct request *request, struct piece piece)
{
    struct host *host = request->host;
    struct version old;
    if (!find_version(request, piece.logical, &old))
        return false;
    struct op *filled = read_flash(request, old.address, 1, old.after);
    task_wait(&request->task, filled);
    host->counters->read_modify_writes += old.place == ON_FLASH;
    if (request->given.op != FTL_WRITE && old.place == UNWRITTEN)
        return true;

    if (host->atom_units && old.place == PENDING)
        request->awaits_older |= pending_find(&host->pending, piece.logical)->is_bound;
    uint8_t *merged = NULL;
    if (host->settings->data == DATA_KEEP && !is_lost(old.contents)) {
        merged = host->scratch;
        contents_copy(&host->flash->contents, old.contents, 0, host->settings->unit_bytes, merged);
        if (piece.data)
            memcpy(merged + piece.offset, piece.data, piece.bytes);
        else
            memset(merged + piece.offset, 0, piece.bytes);
    }
    add_unit(request, piece, merged, filled);
    if (is_lost(old.contents)) {
        request->last_to_stage->version.record.contents = LOST;
        fail_at(request, request->cursor_bytes);
    }
    return true;
}

/* Only units that hold data take a core's time. */
OFF_THE_HOT_PATH static void trim_units(struct request *request, logical_address first,
                                        uint32_t units)
{
    struct host *host = request->host;
    uint64_t held_units = host->trim_log.allocated.count;
    trim_log_trim(&host->trim_log, first, units);
    uint64_t bytes = (held_units - host->trim_log.allocated.count) * host->settings->unit_bytes;
    if (host->keys.trim_bytes_per_second)
        request->trim_left_ns +=
            (uint64_t)((uint128)bytes * NS_PER_SECOND / host->keys.trim_bytes_per_second);
}

/* A trim is a write of zeroes whose whole units go to the trim log. */
static bool write_or_trim(struct request *request)
{
    uint64_t unit_bytes = request->host->settings->unit_bytes;
    while (request->cursor_bytes < end_of(request)) {
        struct piece piece = next_piece(request);
        uint64_t bytes = piece.bytes;
        if (bytes < unit_bytes) {
            if (!write_part_of_unit(request, piece))
                return false;
        } else if (request_writes_units(request)) {
            add_unit(request, piece, piece.data, NULL);
        } else {
            uint64_t units = (end_of(request) - request->cursor_bytes) / unit_bytes;
            trim_units(request, piece.logical, (uint32_t)units);
            bytes = units * unit_bytes;
        }
        request->cursor_bytes += bytes;
    }
    return true;
}

bool request_apply(struct request *request)
{
    if (request->given.op == FTL_READ)
        return read_units(request);
    return request->status == FTL_READ_ONLY || write_or_trim(request);
}
