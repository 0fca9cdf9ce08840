/* SPDX-License-Identifier: MIT */
#include "stats/pause.h"

#include "stats/counters.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

struct pause {
    struct counters counters;
    void *modules; /* the modules' counters */
    struct nand_saved_counters *flash;
    struct saved_flows *flows;
    struct tally phase;
};

void pause_destroy(struct pause *pause)
{
    if (!pause)
        return;
    flows_drop_saved(pause->flows);
    tally_clear(&pause->phase);
    free(pause->flash);
    free(pause->modules);
    free(pause);
}

void pause_begin(struct stats *stats)
{
    uint64_t now_ns = engine_now(stats->host->engine);
    struct pause *pause = stats->pause = allocate(1, sizeof *pause);
    pause->counters = stats->counters;
    size_t size = stats->modules.table->counters_size;
    pause->modules = memcpy(allocate(1, size), stats->modules.bytes, size);
    pause->flash = nand_array_save_counters(&stats->host->flash->array);
    pause->flows = flows_save(&stats->flows);
    pause->phase = tally_copy(&stats->phases.tally);
    if (stats->host->outstanding > 0) {
        pause->counters.last_completion_ns = now_ns;
        counters_sample_usage(stats, &pause->counters.usage_at_end);
    }
}

/* Moves the window's start on by all the busy time since its end. */
static void skip_usage(struct usage *start, const struct usage *end, const struct usage *now)
{
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
        start->dies_ns[traffic] += now->dies_ns[traffic] - end->dies_ns[traffic];
    for (size_t way = 0; way < COUNT_OF(start->link_ns); way++)
        start->link_ns[way] += now->link_ns[way] - end->link_ns[way];
    for (int sum = 0; sum < METER_SUMS; sum++)
        start->meter.sums[sum] += now->meter.sums[sum] - end->meter.sums[sum];
    start->at_ns += now->at_ns - end->at_ns;
    start->channels_ns += now->channels_ns - end->channels_ns;
    start->cores_ns += now->cores_ns - end->cores_ns;
    start->hardware_ns += now->hardware_ns - end->hardware_ns;
}

/* Shifts the window so that all that was counted seems to have ended just now. */
static void close_gap(struct stats *stats)
{
    struct counters *counters = &stats->counters;
    uint64_t gap_ns = engine_now(stats->host->engine) - counters->last_completion_ns;
    struct usage now = {0};

    counters_sample_usage(stats, &now);
    skip_usage(&counters->usage_at_start, &counters->usage_at_end, &now);
    counters->usage_at_end = now;
    counters->first_arrival_ns = counters_window_start_ns(counters) + gap_ns;
    counters->earliest_ns = counters->first_arrival_ns;
    counters->last_completion_ns += gap_ns;
    counters->details.start_ns += gap_ns;
    counters->details.step_end_ns += gap_ns;
    counters->details.sampled_ns += gap_ns;
    flows_delay(&stats->flows, gap_ns);
    tally_delay(&stats->phases.tally, gap_ns);
}

void pause_end(struct stats *stats)
{
    struct pause *pause = stats->pause;
    stats->resumed_ns = engine_now(stats->host->engine);
    for (uint32_t flow = 0; flow < stats->flows.end; flow++)
        stats->flows.all[flow].counted_from_ns = stats->resumed_ns;
    if (pause->counters.has_started && pause->counters.first_arrival_ns != TIME_NEVER) {
        stats->counters = pause->counters;
        memcpy(stats->modules.bytes, pause->modules, stats->modules.table->counters_size);
        nand_array_restore_counters(&stats->host->flash->array, pause->flash);
        flows_restore(stats, pause->flows);
        pause->flows = NULL;
        tally_clear(&stats->phases.tally);
        stats->phases.tally = tally_copy(&pause->phase);
        close_gap(stats);
        pause_destroy(pause);
        stats->pause = NULL;
    } else {
        counters_clear(stats);
        stats->counters.earliest_ns = engine_now(stats->host->engine);
    }
}
