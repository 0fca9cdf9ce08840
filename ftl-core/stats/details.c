/* SPDX-License-Identifier: MIT */
#include "stats/details.h"

#include "config/config.h"
#include "stats/counters.h"
#include "stats/energy.h"
#include "support/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DETAILS_FORMAT 1
#define FIRST_STEP_NS 10000
#define PERCENTILES_A_DECADE 10
#define MILLION 1000000

/* These are cheap enough to read at every completion. */
static void sample_work(const struct stats *stats, double levels[LEVEL_KINDS])
{
    const struct nand_array *array = &stats->host->flash->array;
    const uint64_t *operations = array->counters.operations;
    uint64_t programs = operations[NAND_PROGRAM] + operations[NAND_COPY_BACK];
    uint64_t gc_ns = busy_ns(&array->all_dies, NAND_GC, engine_now(stats->host->engine));
    levels[LEVEL_PROGRAMS] = (double)(programs * stats->host->settings->nand.one_shot_pages);
    levels[LEVEL_GC_BUSY_NS] = (double)(gc_ns - stats->counters.usage_at_start.dies_ns[NAND_GC]);
    if (stats->meter)
        energy_sample_levels(stats, levels);
}

static void sample(const struct stats *stats, double levels[LEVEL_KINDS])
{
    sample_work(stats, levels);
    levels[LEVEL_FREE_BLOCKS] =
        (double)stats->host->scheme->type->status(stats->host->scheme).free_blocks;
}

void details_start(struct stats *stats)
{
    struct details *details = &stats->counters.details;
    details->start_ns = details->sampled_ns = engine_now(stats->host->engine);
    details->step_ns = FIRST_STEP_NS;
    details->step_end_ns = details->start_ns + FIRST_STEP_NS;
    sample(stats, details->sampled);
    activity_start(stats->activity, details->start_ns);
}

static void halve(struct details *details)
{
    for (size_t index = 0; index < SERIES_STEPS / 2; index++) {
        struct step both = details->steps[2 * index + 1];
        for (int op = 0; op < DETAILED_OPS; op++) {
            const struct step_traffic *first = &details->steps[2 * index].traffic[op];
            struct step_traffic *sum = &both.traffic[op];
            sum->requests += first->requests;
            sum->bytes += first->bytes;
            sum->latency_ns += first->latency_ns;
            sum->max_latency_ns = max_u64(sum->max_latency_ns, first->max_latency_ns);
        }
        details->steps[index] = both;
    }
    details->step = SERIES_STEPS / 2;
    details->step_ns *= 2;
    memset(&details->steps[details->step], 0, sizeof details->steps / 2);
}

/* The drive is looked at only when a request completes, so work in between is spread evenly. */
static void advance(struct stats *stats, uint64_t now_ns)
{
    struct details *details = &stats->counters.details;
    double levels[LEVEL_KINDS] = {0};
    sample(stats, levels);
    details->sampled[LEVEL_POWER_STATE] = levels[LEVEL_POWER_STATE];
    details->sampled[LEVEL_FREE_BLOCKS] = levels[LEVEL_FREE_BLOCKS];
    while (now_ns > details->step_end_ns) {
        double share = (double)(details->step_end_ns - details->sampled_ns) /
                       (double)(now_ns - details->sampled_ns);
        for (int kind = 0; kind < LEVEL_KINDS; kind++)
            details->steps[details->step].levels[kind] =
                details->sampled[kind] + share * (levels[kind] - details->sampled[kind]);
        if (++details->step == SERIES_STEPS)
            halve(details);
        details->step_end_ns += details->step_ns;
    }
}

void details_add_request(struct stats *stats, const ftl_request *request,
                         const ftl_completion *completion)
{
    if (request->op >= DETAILED_OPS)
        return;
    struct details *details = &stats->counters.details;
    if (completion->completion_ns > details->step_end_ns)
        advance(stats, completion->completion_ns);
    details->sampled_ns = completion->completion_ns;
    sample_work(stats, details->sampled);
    uint64_t latency_ns = completion->completion_ns - completion->arrival_ns;
    struct step_traffic *traffic = &details->steps[details->step].traffic[request->op];
    traffic->requests++;
    traffic->bytes += request->size_bytes;
    traffic->latency_ns += (double)(int64_t)latency_ns;
    traffic->max_latency_ns = max_u64(traffic->max_latency_ns, latency_ns);

    struct latency_band *band =
        &details->bands[request->op][bucket_of(latency_ns, LATENCY_BAND_BITS)];
    band->requests++;
    for (int cause = 0; cause < WEIGHED_CAUSES; cause++)
        band->causes_ns[cause] += (double)(int64_t)completion->causes_ns[cause];
    if (completion->causes_ns[FTL_CAUSE_RECLAIM]) /* seldom, and the test is cheaper than the sum */
        band->causes_ns[FTL_CAUSE_RECLAIM] += (double)completion->causes_ns[FTL_CAUSE_RECLAIM];
}

static json_t *series_to_json(const struct stats *stats)
{
    const struct details *details = &stats->counters.details;
    json_t *steps = json_array();
    double before[LEVEL_KINDS] = {0}, now[LEVEL_KINDS] = {0};
    sample(stats, now);
    for (uint32_t index = 0; stats->counters.has_started && index <= details->step; index++) {
        const struct step *step = &details->steps[index];
        const double *levels = index < details->step ? step->levels : now;
        json_t *row =
            json_pack("{sf sf sf}", "programs", levels[LEVEL_PROGRAMS] - before[LEVEL_PROGRAMS],
                      "gc_busy_ns", levels[LEVEL_GC_BUSY_NS] - before[LEVEL_GC_BUSY_NS],
                      "free_blocks", levels[LEVEL_FREE_BLOCKS]);
        for (int op = 0; op < DETAILED_OPS; op++) {
            const struct step_traffic *traffic = &step->traffic[op];
            json_object_set_new(
                row, counted_op_name(op),
                json_pack("{sI sI sf sI}", "requests", (json_int_t)traffic->requests, "bytes",
                          (json_int_t)traffic->bytes, "latency_ns", traffic->latency_ns,
                          "max_latency_ns", (json_int_t)traffic->max_latency_ns));
        }
        if (stats->meter)
            energy_add_to_step(row, stats->meter, before, levels);
        json_array_append_new(steps, row);
        memcpy(before, levels, sizeof before);
    }
    uint64_t end_ns = max_u64(stats->counters.last_completion_ns, details->start_ns);
    return json_pack("{sI sI sI so}", "start_ns", (json_int_t)details->start_ns, "step_ns",
                     (json_int_t)details->step_ns, "length_ns",
                     (json_int_t)(end_ns - details->start_ns), "steps", steps);
}

static json_t *bands_to_json(const struct latency_band *bands)
{
    json_t *rows = json_array();
    for (uint64_t index = 0; index < LATENCY_BANDS; index++) {
        if (bands[index].requests == 0)
            continue;
        uint64_t from_ns = bucket_start(index, LATENCY_BAND_BITS);
        json_t *causes = json_object();
        for (int cause = 0; cause < CAUSES; cause++)
            json_object_set_new(causes, cause_name(cause),
                                json_real(bands[index].causes_ns[cause]));
        json_array_append_new(rows,
                              json_pack("{sI sI so}", "from_ns", (json_int_t)from_ns, "requests",
                                        (json_int_t)bands[index].requests, "causes_ns", causes));
    }
    return rows;
}

/* Evenly spaced in the logarithm of the share that is slower, for as long as one request is. */
static json_t *percentiles_to_json(const struct histogram *latency)
{
    json_t *rows = json_array();
    for (int point = 0;; point++) {
        uint64_t slower = (uint64_t)round(MILLION * pow(10, -(double)point / PERCENTILES_A_DECADE));
        if ((uint128)slower * latency->count < MILLION)
            return rows;
        uint64_t value_ns = point ? histogram_percentile(latency, MILLION - slower) : latency->min;
        json_array_append_new(
            rows, json_pack("[fI]", (double)(MILLION - slower) / MILLION, (json_int_t)value_ns));
        if (slower == 1)
            return rows;
    }
}

static json_t *dies_to_json(const struct stats *stats)
{
    const struct nand_part *part = &stats->host->settings->nand;
    json_t *rows = json_array();
    for (uint32_t die = 0; die < nand_die_count(part); die++) {
        json_int_t ns[NAND_CLASSES];
        for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
            ns[traffic] = (json_int_t)nand_die_busy_ns(&stats->host->flash->array, die, traffic);
        json_array_append_new(rows,
                              json_pack("{sI sI sI s{sI sI sI}}", "channel",
                                        (json_int_t)(die / part->dies / part->ways), "way",
                                        (json_int_t)(die / part->dies % part->ways), "die",
                                        (json_int_t)(die % part->dies), "busy_ns", "host",
                                        ns[NAND_HOST], "gc", ns[NAND_GC], "map", ns[NAND_MAP]));
    }
    return rows;
}

static json_t *wear_to_json(const struct nand_cells *cells)
{
    uint64_t *blocks = allocate((size_t)cells->max_erases + 1, sizeof *blocks);
    for (uint64_t block = 0; block < nand_block_count(cells->part); block++)
        blocks[cells->blocks[block].erases]++;
    json_t *rows = json_array();
    for (uint32_t erases = 0; erases <= cells->max_erases; erases++) {
        if (blocks[erases])
            json_array_append_new(
                rows, json_pack("[II]", (json_int_t)erases, (json_int_t)blocks[erases]));
    }
    free(blocks);
    return rows;
}

char *details_to_text(const struct stats *stats)
{
    const struct counters *counters = &stats->counters;
    json_t *latency = json_object();
    for (int op = 0; op < DETAILED_OPS; op++)
        json_object_set_new(latency, counted_op_name(op),
                            json_pack("{so so}", "percentiles",
                                      percentiles_to_json(&counters->host[op].latency_ns), "bands",
                                      bands_to_json(counters->details.bands[op])));
    return json_to_text(json_pack(
        "{si sb sb sb so so so so so so so}", "format", DETAILS_FORMAT, "is_zoned",
        stats->host->zones != NULL, "has_commits", stats->host->commit.is_on, "has_caps",
        stats->meter && stats->meter->has_been_capped, "series", series_to_json(stats), "latency",
        latency, "dies", dies_to_json(stats), "wear", wear_to_json(&stats->host->flash->cells),
        "slowest", activity_slowest_to_json(stats->activity, OF_THE_RUN, &stats->flows), "phases",
        phases_details_to_json(stats), "timeline", activity_timeline_to_json(stats->activity)));
}
