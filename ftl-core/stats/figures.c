/* SPDX-License-Identifier: MIT */
/* Every figure of a result, by name. result.json and the log page are both made from this. */
#include "drive.h"
#include "media/bad_blocks.h"

#include <math.h>
#include <stdio.h>

struct writer {
    ftl_counter_fn *visit;
    void *context;
    char section[48];
};

static void enter(struct writer *out, const char *section, const char *part)
{
    snprintf(out->section, sizeof out->section, "%s%s.", section, part);
}

static void put(struct writer *out, const char *name, ftl_counter counter)
{
    char path[96];
    snprintf(path, sizeof path, "%s%s", out->section, name);
    counter.name = path;
    out->visit(out->context, &counter);
}

static void put_real(struct writer *out, const char *name, double value)
{
    put(out, name, (ftl_counter){.is_real = true, .real = value});
}

/* The summed latency of an overloaded drive can pass what JSON readers take for an integer. */
static void put_count(struct writer *out, const char *name, uint128 value)
{
    if (value > INT64_MAX)
        put_real(out, name, (double)value);
    else
        put(out, name, (ftl_counter){.integer = (uint64_t)value});
}

static void put_ratio(struct writer *out, const char *name, uint128 dividend, uint128 divisor)
{
    put_real(out, name, divisor ? (double)dividend / (double)divisor : 0);
}

static uint64_t virtual_ns(const struct counters *counters)
{
    return counters->last_completion_ns -
           min_u64(counters->first_arrival_ns, counters->last_completion_ns);
}

static void put_host(struct writer *out, const struct counters *counters, ftl_op op)
{
    static const struct {
        const char *name;
        uint64_t per_million;
    } percentiles[] = {{"p50", 500000}, {"p99", 990000}, {"p999", 999000}, {"p9999", 999900}};

    const struct host_counters *host = &counters->host[op];
    const struct histogram *latency = &host->latency_ns;
    char section[24];
    snprintf(section, sizeof section, "host.%s", counted_op_name(op));
    enter(out, section, "");
    put_count(out, "requests", latency->count);
    put_count(out, "bytes", host->bytes);
    put_ratio(out, "iops", (uint128)latency->count * NS_PER_SECOND, virtual_ns(counters));
    put_count(out, "errors", host->errors);
    if (op == FTL_READ)
        put_count(out, "unmapped", counters->unmapped_reads);

    enter(out, section, ".latency_ns");
    put_count(out, "min", latency->min);
    put_ratio(out, "mean", latency->total, latency->count);
    for (size_t index = 0; index < COUNT_OF(percentiles); index++)
        put_count(out, percentiles[index].name,
                  histogram_percentile(latency, percentiles[index].per_million));
    put_count(out, "max", latency->max);
    put_count(out, "total", latency->total);

    enter(out, section, ".causes_ns");
    for (int cause = 0; cause < CAUSES; cause++)
        put_count(out, cause_name(cause), host->causes_ns[cause]);
}

/* A copy-back is both a read and a program. */
static uint64_t pages_of(const uint64_t by_kind[NAND_KINDS], enum nand_kind kind)
{
    return by_kind[kind] + by_kind[NAND_COPY_BACK];
}

static void put_parallelism(struct writer *out, const struct nand_array *array, enum nand_kind kind)
{
    const struct nand_counters *counters = &array->counters;
    uint128 total = pages_of(counters->operations, kind);
    uint128 squares = 0;
    for (uint32_t plane = 0; plane < array->plane_count; plane++) {
        uint128 pages = pages_of(array->planes[plane].operations, kind);
        squares += pages * pages;
    }
    enter(out, "parallelism", kind == NAND_READ ? ".read" : ".program");
    put_real(out, "plane_stddev",
             sqrt((double)(squares * array->plane_count - total * total)) / array->plane_count);
    uint64_t started = pages_of(counters->started, kind);
    put_ratio(out, "interleaved_share", pages_of(counters->interleaved, kind), started);
    put_ratio(out, "multiplane_share", pages_of(counters->in_multi_plane, kind), started);
    put_ratio(out, "both_share", pages_of(counters->both, kind), started);
    put_ratio(out, "cached_share", counters->cached[kind], started);
    put_ratio(out, "mean_wait_ns", counters->host_queued_ns[kind], counters->host_operations[kind]);
}

static void put_erases_per_chip(struct writer *out, const struct nand_array *array)
{
    uint64_t chip_planes = array->part->dies * array->part->planes;
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (uint64_t first = 0; first < array->plane_count; first += chip_planes) {
        uint64_t erases = 0;
        for (uint64_t plane = first; plane < first + chip_planes; plane++)
            erases += array->planes[plane].operations[NAND_ERASE];
        least = min_u64(least, erases);
        most = max_u64(most, erases);
    }
    enter(out, "flash", ".erases_per_chip");
    put_count(out, "min", least);
    put_ratio(out, "mean", array->counters.operations[NAND_ERASE],
              array->plane_count / chip_planes);
    put_count(out, "max", most);
}

static void put_flash(struct writer *out, const struct ftl_drive *drive)
{
    const struct nand_counters *nand = &drive->flash.array.counters;
    uint64_t programs =
        pages_of(nand->operations, NAND_PROGRAM) * drive->settings->nand.one_shot_pages;
    enter(out, "flash", "");
    put_count(out, "reads", pages_of(nand->operations, NAND_READ));
    put_count(out, "programs", programs);
    put_count(out, "erases", nand->operations[NAND_ERASE]);
    put_count(out, "multiplane_ops", nand->multi_plane_commands);
    put_ratio(out, "write_amplification", (uint128)programs * drive->settings->nand.page_bytes,
              drive->counters.host[FTL_WRITE].bytes);
    put_count(out, "copy_backs", nand->operations[NAND_COPY_BACK]);
    put_count(out, "partial_programs", nand->operations[NAND_PARTIAL_PROGRAM]);
    put_count(out, "work_ns", nand->work_ns);
    put_count(out, "read_modify_writes", drive->counters.read_modify_writes);
    put_count(out, "spills", drive->counters.spills);
    put_count(out, "suspensions", nand->suspensions);
    put_count(out, "hidden_erases", nand->hidden_erases);
    put_erases_per_chip(out, &drive->flash.array);
}

static void put_utilisation(struct writer *out, const struct ftl_drive *drive)
{
    const struct settings *settings = drive->settings;
    const struct usage *start = &drive->counters.usage_at_start;
    struct usage end = drive->counters.usage_at_end;
    if (drive->front.outstanding > 0)
        counters_sample_usage(drive, &end);
    /* This is virtual_ns, widened to the requests that are in flight, or that a cut ended. */
    uint128 window_ns = end.at_ns - min_u64(start->at_ns, drive->counters.first_arrival_ns);
    uint64_t dies_ns = 0;
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
        dies_ns += end.dies_ns[traffic] - start->dies_ns[traffic];

    enter(out, "utilisation", "");
    put_ratio(out, "link",
              max_u64(end.link_ns[0] - start->link_ns[0], end.link_ns[1] - start->link_ns[1]),
              window_ns);
    put_ratio(out, "controller", end.cores_ns - start->cores_ns,
              window_ns * settings->controller.cores);
    put_ratio(out, "map_unit", end.hardware_ns - start->hardware_ns, window_ns);
    put_ratio(out, "channels", end.channels_ns - start->channels_ns,
              window_ns * settings->nand.channels);
    /* FTL-MM's CU: the host's bytes as a share of what the channels could have carried. */
    const struct host_counters *host = drive->counters.host;
    put_ratio(out, "channel_goodput",
              (uint128)(host[FTL_READ].bytes + host[FTL_WRITE].bytes) * NS_PER_SECOND,
              window_ns * settings->nand.channels * settings->nand.bus_bytes_per_second);
    put_ratio(out, "dies", dies_ns, window_ns * nand_die_count(&settings->nand));
}

static void put_translation(struct writer *out, const struct ftl_drive *drive)
{
    const struct counters *counters = &drive->counters;
    struct scheme_status status = drive->scheme->type->status(drive->scheme);
    enter(out, "gc", "");
    put_count(out, "runs", counters->gc_runs);
    put_count(out, "moved_units", counters->gc_moved_units);
    put_count(out, "free_blocks", status.free_blocks);

    enter(out, "map", "");
    put_count(out, "hits", counters->map_hits);
    put_count(out, "misses", counters->map_misses);
    put_count(out, "loads", counters->map_loads);
    put_count(out, "updates", counters->map_updates);
    put_count(out, "ram_bytes", status.ram_bytes);
    put_count(out, "entry_bits", status.entry_bits);
    put_ratio(out, "hit_ratio", counters->map_hits, counters->map_hits + counters->map_misses);
    put_count(out, "second_level_hits", counters->map_second_hits);
    put_count(out, "merged_misses", counters->map_merged_misses);
    put_count(out, "stalls", counters->map_stalls);
    put_count(out, "appends", counters->map_appends);
    put_count(out, "gc_runs", counters->map_gc_runs);
    put_count(out, "gc_moved_pages", counters->map_gc_moved_units / drive->flash.units_per_page);

    uint64_t map_ns = counters->map_load_ns + counters->map_update_ns + counters->map_gc_ns;
    put_ratio(out, "time_share", map_ns, drive->flash.array.counters.work_ns);
    enter(out, "map", ".time_ns");
    put_count(out, "load", counters->map_load_ns);
    put_count(out, "update", counters->map_update_ns);
    put_count(out, "gc", counters->map_gc_ns);
    put_count(out, "total", map_ns);

    const struct histogram *entries = &counters->map_update_entries;
    enter(out, "map", ".entries_per_update");
    put_ratio(out, "mean", entries->total, entries->count);
    put_count(out, "p50", histogram_percentile(entries, 500000));
    put_count(out, "p90", histogram_percentile(entries, 900000));
    put_count(out, "p99", histogram_percentile(entries, 990000));
    put_count(out, "max", entries->max);

    enter(out, "merges", "");
    put_count(out, "switch", counters->switch_merges);
    put_count(out, "partial", counters->partial_merges);
    put_count(out, "full", counters->full_merges);
    put_count(out, "copied_pages", counters->merge_copies);
    put_count(out, "longest_ns", counters->longest_merge_ns);
    put_count(out, "longest_stall_ns", counters->longest_stall_ns);
}

static void put_mishaps(struct writer *out, const struct ftl_drive *drive)
{
    const struct flash *flash = &drive->flash;
    enter(out, "faults", "");
    put_count(out, "bad_blocks", flash->cells.bad_blocks);
    put_count(out, "grown_bad_blocks", bad_blocks_grown(flash));
    put_count(out, "read_retries", flash->array.counters.read_retries);
    put_count(out, "read_only", flash->cells.is_reserve_spent);

    const struct recovery_log *log = &drive->power.log;
    enter(out, "recovery", "");
    put_count(out, "ns", log->end_ns);
    put_count(out, "flash_reads", pages_of(log->operations, NAND_READ));
    put_count(out, "flash_programs",
              pages_of(log->operations, NAND_PROGRAM) * drive->settings->nand.one_shot_pages);
    put_count(out, "flash_erases", log->operations[NAND_ERASE]);
}

void ftl_visit_counters(ftl_drive *drive, ftl_counter_fn *visit, void *context)
{
    drive_finish_ageing(drive);
    struct writer out = {visit, context, ""};
    put_count(&out, "virtual_ns", virtual_ns(&drive->counters));
    for (ftl_op op = 0; op < COUNTED_OPS; op++)
        put_host(&out, &drive->counters, op);
    put_flash(&out, drive);
    put_translation(&out, drive);

    struct nand_wear wear = cells_wear(&drive->flash.cells);
    enter(&out, "wear", "");
    put_count(&out, "min", wear.min);
    put_real(&out, "mean", wear.mean);
    put_count(&out, "max", wear.max);
    put_real(&out, "stddev", wear.stddev);
    put_count(&out, "levelling_runs", drive->counters.levelling_runs);
    put_count(&out, "levelled_units", drive->counters.levelled_units);

    enter(&out, "slc", "");
    put_count(&out, "folds", drive->counters.folds);
    put_count(&out, "folded_units", drive->counters.folded_units);

    enter(&out, "buffer", "");
    put_count(&out, "read_hits", drive->counters.buffer_read_hits);
    put_count(&out, "rewrites", drive->counters.buffer_rewrites);

    put_parallelism(&out, &drive->flash.array, NAND_READ);
    put_parallelism(&out, &drive->flash.array, NAND_PROGRAM);
    put_utilisation(&out, drive);
    put_mishaps(&out, drive);
}
