/* SPDX-License-Identifier: MIT */
#include "stats/counters.h"

#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

const char *counted_op_name(ftl_op op)
{
    static const char *const names[COUNTED_OPS] = {"read", "write", "trim", "flush",
                                                   "write_zeroes"};
    return names[op];
}

const char *cause_name(ftl_cause cause)
{
    static const char *const names[CAUSES] = {"cell", "bus",    "host_io",    "gc",
                                              "map",  "buffer", "controller", "link"};
    return names[cause];
}

void counters_add_request(struct stats *stats, const ftl_request *request,
                          const ftl_completion *completion, uint64_t owner)
{
    if (stats->activity && !stats->pause)
        activity_add_request(stats->activity, request, completion, owner);
    struct counters *counters = &stats->counters;
    /* Failed requests and formats keep the drive busy too, so the window includes them. */
    counters->first_arrival_ns = min_u64(counters->first_arrival_ns, completion->arrival_ns);
    counters->last_completion_ns = completion->completion_ns;
    if (request->op >= COUNTED_OPS)
        return;
    struct op_counters *host = &counters->host[request->op];
    if (completion->status != FTL_OK) {
        host->errors++;
        stats->health.media_errors += completion->status == FTL_UNREADABLE;
        return;
    }
    host->bytes += request->size_bytes;
    histogram_add(&host->latency_ns, completion->completion_ns - completion->arrival_ns);
    for (int cause = 0; cause < CAUSES; cause++)
        host->causes_ns[cause] += completion->causes_ns[cause];
    if (stats->activity)
        details_add_request(stats, request, completion);

    stats->health.requests[request->op]++;
    stats->health.bytes[request->op] += request->size_bytes;
    stats->health.unaligned_writes +=
        request->op == FTL_WRITE && request->offset_bytes % stats->host->settings->unit_bytes != 0;
}

static uint64_t served_ns(const struct server *server, uint64_t now_ns)
{
    return server->busy_ns - (max_u64(server->free_at_ns, now_ns) - now_ns);
}

void counters_sample_usage(const struct stats *stats, struct usage *usage)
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
static void counters_start(struct stats *stats)
{
    struct counters *counters = &stats->counters;
    counters->has_started = true;
    counters->first_arrival_ns = TIME_NEVER;
    counters_sample_usage(stats, &counters->usage_at_start);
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
}

void stats_note_busy(struct stats *stats)
{
    stats->busy_since_ns = engine_now(stats->host->engine);
    if (!stats->counters.has_started)
        counters_start(stats);
}

void stats_note_idle(struct stats *stats)
{
    counters_sample_usage(stats, &stats->counters.usage_at_end);
    stats->health.busy_ns += stats->counters.usage_at_end.at_ns - stats->busy_since_ns;
}

void stats_init(struct stats *stats, const struct host *host, const struct settings *settings)
{
    stats->host = host;
    stats->modules =
        (struct counter_store){&settings->modules, allocate(1, settings->modules.counters_size)};
    stats->health.power_cycles = 1;
}

void stats_destroy(struct stats *stats)
{
    pause_destroy(stats->pause);
    activity_destroy(stats->activity);
    free(stats->modules.bytes);
}
