/* SPDX-License-Identifier: MIT */
#include "stats/counters.h"

#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

void stats_choose_counting(struct stats *stats)
{
    stats->counts_apart = stats->activity || stats->log || flows_are_several(&stats->flows) ||
                          phases_have_begun(&stats->phases) || stats->flows.left_out;
}

static struct blame blame_for(const struct stats *stats, const ftl_completion *completion)
{
    struct blame blame = stats->host->faults ? stats->host->faults->blame : (struct blame){0};
    if (stats->meter) {
        blame.woke_from = stats->meter->woke_from;
        blame.waking_ns = min_u64(states_waking_ns(stats->meter, completion->arrival_ns),
                                  completion->causes_ns[FTL_CAUSE_CONTROLLER] - blame.added_ns);
    }
    return blame;
}

/* Returns whether the request counts at all. */
OFF_THE_HOT_PATH static bool count_apart(struct stats *stats, const ftl_request *request,
                                         const ftl_completion *completion, uint64_t owner)
{
    struct flow *flow = &stats->flows.all[owner_flow(owner)];
    if (flow->is_left_out)
        return false;
    if (flows_are_several(&stats->flows))
        tally_add(&flow->tally, request, completion, flow->counted_from_ns);
    if (phases_have_begun(&stats->phases))
        tally_add(&stats->phases.tally, request, completion,
                  max_u64(stats->resumed_ns, stats->phases.start_ns));
    if (stats->activity && !stats->pause)
        activity_add_request(stats->activity, request, completion, owner,
                             blame_for(stats, completion));
    if (completion->status != FTL_OK)
        return true;
    if (stats->activity)
        details_add_request(stats, request, completion);
    if (stats->log && !stats->pause)
        request_log_add(stats->log, flow->name, request, completion);
    return true;
}

OFF_THE_HOT_PATH void counters_add_refusal(struct stats *stats, ftl_op op, uint32_t flow)
{
    if (!op_is_counted(op))
        return;
    stats->counters.host[op].errors++;
    if (flows_are_several(&stats->flows))
        tally_of(&stats->flows.all[flow].tally, op)->errors++;
    if (phases_have_begun(&stats->phases))
        tally_of(&stats->phases.tally, op)->errors++;
}

void counters_add_request(struct stats *stats, const ftl_request *request,
                          const ftl_completion *completion, uint64_t owner)
{
    struct counters *counters = &stats->counters;
    /* Failed requests and formats keep the drive busy too, so the window includes them. */
    counters->first_arrival_ns = min_u64(counters->first_arrival_ns, completion->arrival_ns);
    counters->last_completion_ns = completion->completion_ns;
    if (!op_is_counted(request->op))
        return;
    if (!stats->counts_apart || count_apart(stats, request, completion, owner))
        op_counters_add(&counters->host[request->op], request, completion);
    if (completion->status != FTL_OK) {
        stats->health.media_errors += completion->status == FTL_UNREADABLE ||
                                      (request->op == FTL_READ && completion->status == FTL_FAILED);
        return;
    }

    stats->health.requests[request->op]++;
    stats->health.bytes[request->op] += request->size_bytes;
    if (request->op != FTL_WRITE)
        return;
    stats->health.unaligned_writes +=
        request->offset_bytes % stats->host->settings->unit_bytes != 0;
    if (counters->host[FTL_WRITE].bytes >= counters->trend.next_bytes)
        trend_add(&counters->trend, trend_sample_now(stats));
}

static uint64_t served_ns(const struct server *server, uint64_t now_ns)
{
    return server->busy_ns - (max_u64(server->free_at_ns, now_ns) - now_ns);
}

static void sample_resources(const struct stats *stats, struct usage *usage)
{
    const struct host *host = stats->host;
    uint64_t now_ns = engine_now(host->engine);
    usage->at_ns = now_ns;
    flash_sample_dies(host->flash, usage->dies_ns);
    uint64_t channels_ns = 0;
    uint64_t cores_ns = 0;
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
        channels_ns += busy_ns(&host->flash->array.all_channels, traffic, now_ns);
    for (uint64_t core = 0; core < host->keys.cores; core++)
        cores_ns += served_ns(&host->cores[core], now_ns);
    usage->channels_ns = channels_ns;
    usage->cores_ns = cores_ns;
    usage->hardware_ns = host->scheme->hardware ? served_ns(host->scheme->hardware, now_ns) : 0;
    usage->link_ns[TO_HOST] = served_ns(&host->link[TO_HOST], now_ns);
    usage->link_ns[FROM_HOST] = served_ns(&host->link[FROM_HOST], now_ns);
}

void counters_sample_usage(const struct stats *stats, struct usage *usage)
{
    sample_resources(stats, usage);
    if (stats->meter)
        meter_read(stats->meter, &usage->meter);
}

void counters_carry_usage(struct stats *stats, const struct usage *before)
{
    struct usage *samples[] = {&stats->counters.usage_at_start, &stats->counters.usage_at_end};
    for (size_t index = 0; index < COUNT_OF(samples); index++) {
        samples[index]->cores_ns -= before->cores_ns;
        samples[index]->hardware_ns -= before->hardware_ns;
        samples[index]->link_ns[TO_HOST] -= before->link_ns[TO_HOST];
        samples[index]->link_ns[FROM_HOST] -= before->link_ns[FROM_HOST];
    }
}

/* Opens the window that the figures cover. */
OFF_THE_HOT_PATH static void counters_start(struct stats *stats)
{
    struct counters *counters = &stats->counters;
    counters->has_started = true;
    counters->has_started_unmetered = !stats->meter;
    counters->started_ns = engine_now(stats->host->engine);
    counters->first_arrival_ns = TIME_NEVER;
    counters_sample_usage(stats, &counters->usage_at_start);
    if (stats->meter)
        stats->meter->reading.hottest = counters->usage_at_start.meter.hottest =
            stats->meter->reading.temperature;
    counters->usage_at_end = counters->usage_at_start;
    details_start(stats);
}

void counters_clear(struct stats *stats)
{
    pause_destroy(stats->pause);
    stats->pause = NULL;
    memset(&stats->counters, 0, sizeof stats->counters);
    memset(stats->modules.bytes, 0, stats->modules.table->counters_size);
    nand_array_reset_counters(&stats->host->flash->array);
    activity_start(stats->activity, engine_now(stats->host->engine));
    if (stats->host->outstanding > 0)
        counters_start(stats);
    request_log_empty(stats->log);
    flows_clear(&stats->flows);
    phases_restart(stats);
}

OFF_THE_HOT_PATH static void start_or_meter(struct stats *stats)
{
    if (stats->meter)
        meter_set_idle(stats->meter, false);
    if (!stats->counters.has_started)
        counters_start(stats);
}

void stats_note_busy(struct stats *stats)
{
    stats->busy_since_ns = engine_now(stats->host->engine);
    if (!stats->counters.has_started_unmetered)
        start_or_meter(stats);
}

void stats_note_idle(struct stats *stats)
{
    sample_resources(stats, &stats->counters.usage_at_end);
    stats->health.busy_ns += stats->counters.usage_at_end.at_ns - stats->busy_since_ns;
}

void stats_meter_idle(struct stats *stats)
{
    meter_read(stats->meter, &stats->counters.usage_at_end.meter);
    meter_set_idle(stats->meter, true);
}

void stats_init(struct stats *stats, const struct host *host, const struct settings *settings)
{
    stats->host = host;
    stats->meter = meter_create(settings);
    stats->modules =
        (struct counter_store){&settings->modules, allocate(1, settings->modules.counters_size)};
    stats->health.power_cycles = 1;
    flows_init(&stats->flows);
}

void stats_destroy(struct stats *stats)
{
    pause_destroy(stats->pause);
    activity_destroy(stats->activity);
    flows_destroy(&stats->flows);
    phases_destroy(&stats->phases);
    free(stats->modules.bytes);
    free(stats->meter);
}
