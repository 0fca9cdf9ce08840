/* SPDX-License-Identifier: MIT */
#include "stats/phases.h"

#include "stats/counters.h"
#include "stats/energy.h"
#include "stats/names.h"
#include "support/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void forget_start(struct phases *phases)
{
    tally_clear(&phases->tally);
    free(phases->at_start.all);
    free(phases->erases_at_start);
}

void phases_destroy(struct phases *phases)
{
    forget_start(phases);
    json_decref(phases->ended_figures);
    json_decref(phases->ended_details);
}

bool phases_check(const struct phases *phases, const char *name, ftl_error *error)
{
    if (!name_check("phase", name, error))
        return false;
    if (strcmp(name, phases->name) == 0 || json_object_get(phases->ended_figures, name))
        return refuse(error, "there is a phase named '%s' already.", name);
    if (json_object_size(phases->ended_figures) + 1 >= FTL_MAX_PHASES)
        return refuse(error, "the phase '%s' is beyond the limit of %d.", name, FTL_MAX_PHASES);
    return true;
}

static struct figures run_figures(const struct stats *stats)
{
    return stats_figures(stats, &(struct recovery_log){0});
}

static bool starts_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static void put_work(struct figures *out, const struct stats *stats)
{
    const struct phases *phases = &stats->phases;
    struct figures now = run_figures(stats);
    for (size_t index = 0; index < now.count; index++) {
        const char *name = now.all[index].name;
        uint64_t value = now.all[index].integer;
        if (strcmp(name, "flash.write_amplification") == 0) {
            uint128 programs = figures_count(out, "flash.programs");
            put_ratio(out, name, programs * stats->host->settings->nand.page_bytes,
                      figures_count(&now, "flash.drained_bytes") -
                          figures_count(&phases->at_start, "flash.drained_bytes"));
        } else if (strcmp(name, "gc.free_blocks") == 0) {
            put_count(out, name, value);
        } else if (!now.all[index].is_real && !starts_with(name, "flash.erases_per_chip.") &&
                   (starts_with(name, "flash.") || starts_with(name, "gc.") ||
                    strcmp(name, "host.read.unmapped") == 0)) {
            put_count(out, name, value - figures_count(&phases->at_start, name));
        }
    }
    if (stats->meter)
        energy_put_phase(out, &phases->at_start, &now);
    free(now.all);
    put_erases_per_chip(out, &stats->host->flash->array, phases->erases_at_start);
}

static json_t *present_figures(const struct stats *stats)
{
    struct figures figures = {0};
    tally_put(&figures, "host.", &stats->phases.tally);
    put_work(&figures, stats);
    return figures_into_json(figures, json_object());
}

static json_t *present_details(const struct stats *stats)
{
    const struct counters *counters = &stats->counters;
    const struct tally *tally = &stats->phases.tally;
    uint64_t start_ns = tally->has_window ? tally->start_ns : counters->last_completion_ns;
    return json_pack("{ss sI so}", "name", stats->phases.name, "start_ns",
                     (json_int_t)(start_ns - min_u64(start_ns, counters->details.start_ns)),
                     "slowest",
                     activity_slowest_to_json(stats->activity, OF_THE_PHASE, &stats->flows));
}

void phases_restart(struct stats *stats)
{
    struct phases *phases = &stats->phases;
    if (!phases_have_begun(phases))
        return;
    forget_start(phases);
    phases->at_start = run_figures(stats);
    phases->erases_at_start = erases_by_chip(&stats->host->flash->array);
    activity_start_phase(stats->activity);
}

void phases_start(struct stats *stats, const char *name)
{
    struct phases *phases = &stats->phases;
    if (phases_have_begun(phases)) {
        json_object_set_new(phases->ended_figures, phases->name, present_figures(stats));
        json_array_append_new(phases->ended_details, present_details(stats));
    } else {
        phases->ended_figures = json_object();
        phases->ended_details = json_array();
    }
    snprintf(phases->name, sizeof phases->name, "%s", name);
    phases->start_ns = engine_now(stats->host->engine);
    phases_restart(stats);
    stats_choose_counting(stats);
}

void phases_forget_ended(struct phases *phases)
{
    json_object_clear(phases->ended_figures);
    json_array_clear(phases->ended_details);
}

json_t *phases_to_json(const struct stats *stats)
{
    json_t *all = json_copy(stats->phases.ended_figures);
    json_object_set_new(all, stats->phases.name, present_figures(stats));
    return all;
}

json_t *phases_details_to_json(const struct stats *stats)
{
    if (!phases_have_begun(&stats->phases))
        return json_array();
    json_t *all = json_copy(stats->phases.ended_details);
    json_array_append_new(all, present_details(stats));
    return all;
}
