/* SPDX-License-Identifier: MIT */
/* Gathers the drive's own figures and its modules', for result.json and the log page. */
#include "media/bad_blocks.h"
#include "stats/counters.h"
#include "stats/energy.h"
#include "support/memory.h"

#include <math.h>
#include <stdlib.h>

static uint64_t virtual_ns(const struct counters *counters)
{
    return counters->last_completion_ns -
           min_u64(counters_window_start_ns(counters), counters->last_completion_ns);
}

/* A copy-back is both a read and a program. */
static uint64_t pages_of(const uint64_t by_kind[NAND_KINDS], enum nand_kind kind)
{
    return by_kind[kind] + by_kind[NAND_COPY_BACK];
}

static void put_parallelism(struct figures *out, const struct nand_array *array,
                            enum nand_kind kind, uint64_t unplaced_ns)
{
    const struct nand_counters *counters = &array->counters;
    uint128 total = pages_of(counters->operations, kind);
    uint128 squares = 0;
    for (uint32_t plane = 0; plane < array->plane_count; plane++) {
        uint128 pages = pages_of(array->planes[plane].operations, kind);
        squares += pages * pages;
    }
    figures_enter(out, "parallelism.%s.", kind == NAND_READ ? "read" : "program");
    put_real(out, "plane_stddev",
             sqrt((double)(squares * array->plane_count - total * total)) / array->plane_count);
    uint64_t started = pages_of(counters->started, kind);
    put_ratio(out, "interleaved_share", pages_of(counters->interleaved, kind), started);
    put_ratio(out, "multiplane_share", pages_of(counters->in_multi_plane, kind), started);
    put_ratio(out, "both_share", pages_of(counters->both, kind), started);
    put_ratio(out, "cached_share", counters->cached[kind], started);
    put_ratio(out, "mean_wait_ns", counters->host_queued_ns[kind] + unplaced_ns,
              counters->host_operations[kind]);
}

static uint64_t chip_count(const struct nand_array *array)
{
    return array->part->channels * array->part->ways;
}

uint64_t *erases_by_chip(const struct nand_array *array)
{
    uint64_t *erases = allocate(chip_count(array), sizeof *erases);
    for (uint32_t plane = 0; plane < array->plane_count; plane++)
        erases[plane / (array->part->dies * array->part->planes)] +=
            array->planes[plane].operations[NAND_ERASE];
    return erases;
}

void put_erases_per_chip(struct figures *out, const struct nand_array *array,
                         const uint64_t *before)
{
    uint64_t *now = erases_by_chip(array);
    uint64_t least = UINT64_MAX, most = 0, total = 0;
    for (uint64_t chip = 0; chip < chip_count(array); chip++) {
        uint64_t erases = now[chip] - (before ? before[chip] : 0);
        least = min_u64(least, erases);
        most = max_u64(most, erases);
        total += erases;
    }
    free(now);
    figures_enter(out, "flash.erases_per_chip.");
    put_count(out, "min", least);
    put_ratio(out, "mean", total, chip_count(array));
    put_count(out, "max", most);
}

struct trend_sample trend_sample_now(const struct stats *stats)
{
    const uint64_t *operations = stats->host->flash->array.counters.operations;
    const struct nand_part *part = &stats->host->settings->nand;
    return (struct trend_sample){
        stats->counters.host[FTL_WRITE].bytes, stats->host->buffer.counters->drained_bytes,
        pages_of(operations, NAND_PROGRAM) * part->one_shot_pages * part->page_bytes,
        operations[NAND_ERASE]};
}

static void put_flash(struct figures *out, const struct stats *stats)
{
    const struct nand_counters *nand = &stats->host->flash->array.counters;
    uint64_t programs =
        pages_of(nand->operations, NAND_PROGRAM) * stats->host->settings->nand.one_shot_pages;
    figures_enter(out, "flash.");
    put_count(out, "reads", pages_of(nand->operations, NAND_READ));
    put_count(out, "programs", programs);
    put_count(out, "erases", nand->operations[NAND_ERASE]);
    put_count(out, "multiplane_ops", nand->multi_plane_commands);
    put_ratio(out, "write_amplification",
              (uint128)programs * stats->host->settings->nand.page_bytes,
              stats->host->buffer.counters->drained_bytes);
    put_count(out, "drained_bytes", stats->host->buffer.counters->drained_bytes);
    put_count(out, "host_programs",
              nand->host_operations[NAND_PROGRAM] * stats->host->settings->nand.one_shot_pages);
    put_count(out, "copy_backs", nand->operations[NAND_COPY_BACK]);
    put_count(out, "partial_programs", nand->operations[NAND_PARTIAL_PROGRAM]);
    put_count(out, "work_ns", nand->work_ns);
    put_count(out, "suspensions", nand->suspensions);
    put_count(out, "hidden_erases", nand->hidden_erases);
    put_erases_per_chip(out, &stats->host->flash->array, NULL);
}

static void put_utilisation(struct figures *out, const struct stats *stats)
{
    const struct settings *settings = stats->host->settings;
    const struct usage *start = &stats->counters.usage_at_start;
    struct usage end = stats->counters.usage_at_end;
    if (stats->host->outstanding > 0)
        counters_sample_usage(stats, &end);
    /* This is virtual_ns, widened to the requests that are in flight, or that a cut ended. */
    uint128 window_ns =
        end.at_ns - min_u64(start->at_ns, counters_window_start_ns(&stats->counters));
    uint64_t dies_ns = 0;
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
        dies_ns += end.dies_ns[traffic] - start->dies_ns[traffic];

    figures_enter(out, "utilisation.");
    put_ratio(out, "link",
              max_u64(end.link_ns[0] - start->link_ns[0], end.link_ns[1] - start->link_ns[1]),
              window_ns);
    put_ratio(out, "controller", end.cores_ns - start->cores_ns,
              window_ns * stats->host->keys.cores);
    put_ratio(out, "map_unit", end.hardware_ns - start->hardware_ns, window_ns);
    put_ratio(out, "channels", end.channels_ns - start->channels_ns,
              window_ns * settings->nand.channels);
    /* FTL-MM's CU: the host's bytes as a share of what the channels could have carried. */
    const struct op_counters *host = stats->counters.host;
    put_ratio(out, "channel_goodput",
              (uint128)(host[FTL_READ].bytes + host[FTL_WRITE].bytes) * NS_PER_SECOND,
              window_ns * settings->nand.channels * settings->nand.bus_bytes_per_second);
    put_ratio(out, "dies", dies_ns, window_ns * nand_die_count(&settings->nand));
    if (stats->meter)
        energy_put(out, stats->meter, start, &end);
}

static void put_state(struct figures *out, const struct host *host)
{
    struct scheme_status status = host->scheme->type->status(host->scheme);
    struct nand_wear wear = cells_wear(&host->flash->cells);
    out->prefix[0] = '\0';
    put_count(out, "gc.free_blocks", status.free_blocks);
    put_count(out, "map.ram_bytes", status.ram_bytes);
    put_count(out, "map.entry_bits", status.entry_bits);
    put_count(out, "wear.min", wear.min);
    put_real(out, "wear.mean", wear.mean);
    put_count(out, "wear.max", wear.max);
    put_real(out, "wear.stddev", wear.stddev);
}

static void put_faults_and_recovery(struct figures *out, const struct host *host,
                                    const struct recovery_log *log)
{
    const struct flash *flash = host->flash;
    figures_enter(out, "faults.");
    put_count(out, "bad_blocks", flash->cells.bad_blocks);
    put_count(out, "grown_bad_blocks", bad_blocks_grown(flash));
    put_count(out, "read_retries", flash->array.counters.read_retries);
    put_count(out, "lost_units", flash->array.counters.lost_units);
    put_count(out, "read_only", flash->cells.is_reserve_spent);
    put_count(out, "strikes", host->faults ? host->faults->strikes : 0);

    figures_enter(out, "recovery.");
    put_count(out, "ns", log->end_ns);
    put_count(out, "flash_reads", pages_of(log->operations, NAND_READ));
    put_count(out, "flash_programs",
              pages_of(log->operations, NAND_PROGRAM) * flash->settings->nand.one_shot_pages);
    put_count(out, "flash_erases", log->operations[NAND_ERASE]);
}

static void put_policies(struct figures *out, const struct stats *stats)
{
    FOR_EACH_POLICY (place, stats->host->settings) {
        const uint64_t *counters =
            (const uint64_t *)((const char *)stats->modules.bytes + place->counters_offset);
        figures_enter(out, "policies.%s.", place->type->name);
        for (uint32_t index = 0; index < place->counter_count; index++)
            put_count(out, place->type->counters[index], counters[index]);
    }
}

struct figures stats_figures(const struct stats *stats, const struct recovery_log *recovery)
{
    const struct host *host = stats->host;
    struct figures out = {0};
    put_count(&out, "virtual_ns", virtual_ns(&stats->counters));
    for (ftl_op op = 0; op < COUNTED_OPS; op++)
        op_counters_put(&out, "host.", &stats->counters.host[op], op, virtual_ns(&stats->counters));
    put_flash(&out, stats);
    put_state(&out, host);
    put_parallelism(&out, &host->flash->array, NAND_READ, 0);
    put_parallelism(&out, &host->flash->array, NAND_PROGRAM,
                    host->scheme->context.counters->unplaced_ns);
    put_utilisation(&out, stats);
    put_faults_and_recovery(&out, host, recovery);
    trend_put(&out, &stats->counters.trend, trend_sample_now(stats));

    for (size_t index = 0; index < stats->modules.table->count; index++) {
        const struct module *module = stats->modules.table->places[index].module;
        out.prefix[0] = '\0';
        if (module->report)
            module->report(&out, counters_of(&stats->modules, module), host->settings);
    }
    put_policies(&out, stats);
    return out;
}
