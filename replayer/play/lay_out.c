/* SPDX-License-Identifier: MIT */
#include "lay_out.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "place.h"
#include "workload/maker.h"

#define ALWAYS_FILLED_BYTES (UINT64_C(4) << 30) /* filling this takes a tenth of a second */
enum { SPARSE_BYTES_A_REQUEST = 256 << 10, BATCH = 1024 };

typedef struct region_list {
    region *all;
    size_t count, room;
} region_list;

static void add(region_list *list, uint64_t from_bytes, uint64_t to_bytes)
{
    if (from_bytes >= to_bytes)
        return;
    if (list->count == list->room) {
        list->room = 2 * list->room + 16;
        list->all = allocated(reallocarray(list->all, list->room, sizeof(region)));
    }
    list->all[list->count++] = (region){from_bytes, to_bytes - from_bytes};
}

static int by_offset(const void *left, const void *right)
{
    uint64_t a = ((const region *)left)->offset_bytes, b = ((const region *)right)->offset_bytes;

    return (a > b) - (a < b);
}

static void sort_and_merge(region_list *list)
{
    size_t kept = 0;

    if (list->count)
        qsort(list->all, list->count, sizeof(region), by_offset);
    for (size_t i = 0; i < list->count; i++) {
        region next = list->all[i];
        if (!kept || next.offset_bytes > end_of(list->all[kept - 1]))
            list->all[kept++] = next;
        else if (end_of(next) > end_of(list->all[kept - 1]))
            list->all[kept - 1].size_bytes = end_of(next) - list->all[kept - 1].offset_bytes;
    }
    list->count = kept;
}

/* Adds the parts of `whole` that lie outside `holes`, which must be sorted and merged. */
static void add_without(region_list *list, region whole, const region_list *holes)
{
    uint64_t from_bytes = whole.offset_bytes;

    for (size_t i = 0; i < holes->count && holes->all[i].offset_bytes < end_of(whole); i++) {
        add(list, from_bytes, holes->all[i].offset_bytes);
        if (end_of(holes->all[i]) > from_bytes)
            from_bytes = end_of(holes->all[i]);
    }
    add(list, from_bytes, end_of(whole));
}

/* Returns whether the load is sure to write or trim every block of its region. */
static bool covers_its_region(const workload *load)
{
    uint64_t size_bytes = load->region.size_bytes;
    bool takes_each_block = load->is_random ? load->has_map && load->run_length <= 1 &&
                                                  load->random_shares[load->other_op] >= 1
                                            : !load->skip_bytes && load->run_length <= 1;

    return load->read_share == 0 && takes_each_block && !load->pace.runtime_ns &&
           load->pass_bytes >= size_bytes &&
           load->most_bytes >= size_bytes - size_bytes % load->smallest_bytes &&
           load->most_requests >= size_bytes / load->smallest_bytes;
}

/*
 * Filling terabytes for a few reads would take minutes. So for a large region with few reads, this
 * adds each read's own range, and returns true. Reads at a stride get all that lies before them
 * too, since the data between them decides which dies they meet on.
 */
static bool add_sparse(region_list *list, const workload *load)
{
    request batch[BATCH];
    maker reads;
    request_source *source = maker_start(&reads, load, (job_log){0});
    const request_sizes *sizes = &load->sizes[FTL_READ];
    bool has_stride = load->skip_bytes || sizes->alignment_bytes > sizes->least_bytes;

    /* How many requests a ramp makes depends on the drive. */
    uint64_t count = load->pace.ramp_ns ? 0 : source->expected_requests;
    bool is_sparse = load->region.size_bytes > ALWAYS_FILLED_BYTES && count &&
                     count < load->region.size_bytes / SPARSE_BYTES_A_REQUEST;
    while (is_sparse && (count = source->read(source, batch, BATCH)))
        for (const request *item = batch; item < batch + count; item++)
            if (item->op == FTL_READ)
                add(list, has_stride ? load->region.offset_bytes : item->offset_bytes,
                    item->offset_bytes + item->size_bytes);
    maker_free(&reads);
    return is_sparse;
}

static void place_all(const region_list *list, ftl_drive *drive)
{
    char *text;
    size_t size;
    FILE *ranges = allocated(open_memstream(&text, &size));

    for (const region *each = list->all; each < list->all + list->count; each++)
        fprintf(ranges, "%" PRIu64 "+%" PRIu64 ";", each->offset_bytes, each->size_bytes);
    fclose(ranges);
    place_ranges(allocated(text), drive);
    free(text);
}

/* An imitation stands for a trace, so it finds only the data that the trace would: that which it
 * reads before it writes. That takes a length and an order that do not depend on the drive. */
static bool place_as_for_a_trace(const workload *load, ftl_drive *drive, const setup *chosen)
{
    maker reads;

    if (!workload_imitates(load) || !workload_requests(load) || load->pace.ramp_ns ||
        load->pace.is_limited || setup_is_zoned(chosen))
        return false;
    place_unwritten_reads(maker_start(&reads, load, (job_log){0}), drive, chosen->config);
    maker_free(&reads);
    return true;
}

static bool only_reads(const flow_set *flows)
{
    for (const flow *each = flows->all; each < flows->all + flows->count; each++)
        if (each->reading || each->clones->read_share < 1)
            return false;
    return true;
}

void lay_out_reads(const flow_set *flows, ftl_drive *drive, const setup *chosen)
{
    region_list wanted = {0}, covered = {0};
    bool may_be_sparse = only_reads(flows) && !setup_is_zoned(chosen);
    const flow *end = flows->all + flows->count;

    /* A drive from an image is left as it is. A load that writes zones reads only what it wrote. */
    if (!ftl_drive_is_new(drive) || (setup_is_zoned(chosen) && !only_reads(flows)))
        return;
    /* Groups run in turn. A flow with `reading` replays a trace, whose data place.c places. */
    for (const flow *first = flows->all, *each; first < end; first = each) {
        for (each = first; each < end && each->group == first->group; each++)
            for (size_t clone = 0; !each->reading && clone < each->clone_count; clone++)
                if (workload_makes(&each->clones[clone], FTL_READ) &&
                    !place_as_for_a_trace(&each->clones[clone], drive, chosen) &&
                    !(may_be_sparse && add_sparse(&wanted, &each->clones[clone])))
                    add_without(&wanted, workload_reach(&each->clones[clone]), &covered);
        for (const flow *done = first; done < each; done++)
            for (size_t clone = 0; !done->reading && clone < done->clone_count; clone++)
                if (!flows->exits_all && covers_its_region(&done->clones[clone]))
                    add(&covered, done->clones[clone].region.offset_bytes,
                        end_of(done->clones[clone].region));
        sort_and_merge(&covered);
    }
    sort_and_merge(&wanted);
    if (wanted.count)
        place_all(&wanted, drive);
    free(wanted.all);
    free(covered.all);
}
