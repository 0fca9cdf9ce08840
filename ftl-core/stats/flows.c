/* SPDX-License-Identifier: MIT */
#include "stats/flows.h"

#include "stats/counters.h"
#include "stats/names.h"
#include "support/memory.h"
#include "support/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(FTL_MAX_FLOWS < 1 << OWNER_FLOW_BITS, "an owner holds its flow");

struct saved_flows {
    uint32_t count, end;
    struct tally tallies[];
};

void flows_init(struct flows *flows)
{
    *flows = (struct flows){.all = table_create(FTL_MAX_FLOWS, sizeof *flows->all)};
}

void flows_destroy(struct flows *flows)
{
    flows_clear(flows);
    table_destroy(flows->all);
}

void flows_clear(struct flows *flows)
{
    for (uint32_t flow = 0; flow < flows->end; flow++)
        tally_clear(&flows->all[flow].tally);
}

/* Gives the host's totals so far to the only flow that there has been. */
static void take_hosts_figures(struct flow *only, const struct counters *counters)
{
    if (counters->has_started && counters->first_arrival_ns != TIME_NEVER)
        only->tally = (struct tally){
            .has_window = true, counters_window_start_ns(counters), counters->last_completion_ns};
    for (ftl_op op = 0; op < COUNTED_OPS; op++) {
        if (counters->host[op].latency_ns.count || counters->host[op].errors)
            *tally_of(&only->tally, op) = counters->host[op];
    }
}

static bool is_taken(const struct flows *flows, const char *name)
{
    for (uint32_t flow = 0; flow < flows->end; flow++) {
        if (strcmp(flows->all[flow].name, name) == 0)
            return true;
    }
    return false;
}

static void add(struct stats *stats, uint32_t flow, const char *name, uint32_t weight)
{
    struct flows *flows = &stats->flows;
    if (flows->count++ == 1)
        take_hosts_figures(&flows->all[flows->end - 1], &stats->counters);
    flows->end = (uint32_t)max_u64(flows->end, flow + 1);
    flows->all[flow].weight = weight;
    snprintf(flows->all[flow].name, sizeof flows->all[flow].name, "%s", name);
    stats_choose_counting(stats);
}

bool flows_name(struct stats *stats, uint32_t flow, const char *name, uint32_t weight,
                ftl_error *error)
{
    if (flow >= FTL_MAX_FLOWS)
        return refuse(error, "a drive takes at most %d flows.", FTL_MAX_FLOWS);
    if (!name_check("flow", name, error))
        return false;
    if (weight < 1 || weight > FTL_MAX_WEIGHT)
        return refuse(error, "the weight of the flow '%s' must be from 1 to %d.", name,
                      FTL_MAX_WEIGHT);
    if (stats->flows.all[flow].weight)
        return refuse(error, "flow %u has been named or used already.", flow);
    if (is_taken(&stats->flows, name))
        return refuse(error, "two flows are named '%s'.", name);
    add(stats, flow, name, weight);
    return true;
}

OFF_THE_HOT_PATH void flows_meet(struct stats *stats, uint32_t flow)
{
    char name[FTL_MAX_NAME_BYTES + 1];
    snprintf(name, sizeof name, "flow%u", flow + 1);
    for (unsigned attempt = 2; is_taken(&stats->flows, name); attempt++)
        snprintf(name, sizeof name, "flow%u-%u", flow + 1, attempt);
    add(stats, flow, name, 1);
}

void flows_leave_out(struct stats *stats, uint32_t flow, bool is_left_out)
{
    struct flows *flows = &stats->flows;
    if (flow >= flows->end || flows->all[flow].is_left_out == is_left_out)
        return;
    flows->all[flow].is_left_out = is_left_out;
    flows->all[flow].counted_from_ns = engine_now(stats->host->engine);
    flows->left_out = is_left_out ? flows->left_out + 1 : flows->left_out - 1;
    stats_choose_counting(stats);
}

struct saved_flows *flows_save(const struct flows *flows)
{
    struct saved_flows *saved = allocate(1, sizeof *saved + flows->end * sizeof *saved->tallies);
    saved->count = flows->count;
    saved->end = flows->end;
    for (uint32_t flow = 0; flow < flows->end; flow++)
        saved->tallies[flow] = tally_copy(&flows->all[flow].tally);
    return saved;
}

void flows_restore(struct stats *stats, struct saved_flows *saved)
{
    struct flows *flows = &stats->flows;
    flows_clear(flows);
    for (uint32_t flow = 0; flow < saved->end; flow++)
        flows->all[flow].tally = saved->tallies[flow];
    if (saved->count == 1 && flows_are_several(flows))
        take_hosts_figures(&flows->all[saved->end - 1], &stats->counters);
    free(saved);
}

void flows_drop_saved(struct saved_flows *saved)
{
    for (uint32_t flow = 0; saved && flow < saved->end; flow++)
        tally_clear(&saved->tallies[flow]);
    free(saved);
}

void flows_delay(struct flows *flows, uint64_t gap_ns)
{
    for (uint32_t flow = 0; flow < flows->end; flow++)
        tally_delay(&flows->all[flow].tally, gap_ns);
}

json_t *flows_to_json(const struct flows *flows)
{
    json_t *by_name = json_object();
    for (const struct flow *flow = flows->all; flow < flows->all + flows->end; flow++) {
        if (!flow->weight)
            continue;
        struct figures figures = {0};
        put_count(&figures, "weight", flow->weight);
        tally_put(&figures, "", &flow->tally);
        json_object_set_new(by_name, flow->name, figures_into_json(figures, json_object()));
    }
    return by_name;
}
