/* SPDX-License-Identifier: MIT */
#include "stats/energy.h"

#include <string.h>

#define FEMTOJOULES 1e15

/* The meter's own sums come first. */
enum { WORK_CONTROLLER = SUM_SLEEP_FJ + 1, WORK_LINK, WORK_CLASSES };

static uint128 sum_between(const struct usage *start, const struct usage *end, int sum)
{
    return end->meter.sums[sum] - start->meter.sums[sum];
}

static uint128 class_fj(const struct meter *meter, const struct usage *start,
                        const struct usage *end, int work)
{
    if (work == WORK_CONTROLLER)
        return (uint128)(end->cores_ns - start->cores_ns) * meter->keys.core_uw;
    if (work == WORK_LINK)
        return (uint128)(end->link_ns[0] - start->link_ns[0] + end->link_ns[1] -
                         start->link_ns[1]) *
               meter->keys.link_uw;
    return sum_between(start, end, work);
}

static double joules_between(const struct meter *meter, const struct usage *start,
                             const struct usage *end)
{
    uint128 total_fj = 0;
    for (int work = 0; work < WORK_CLASSES; work++)
        total_fj += class_fj(meter, start, end, work);
    return (double)total_fj / FEMTOJOULES;
}

static double watts(double joules, uint64_t length_ns)
{
    return length_ns ? joules * (double)NS_PER_SECOND / (double)length_ns : 0;
}

static double celsius(uint64_t temperature)
{
    return (double)temperature / 1e6;
}

void energy_put(struct figures *out, const struct meter *meter, const struct usage *start,
                const struct usage *end)
{
    static const char *const classes[WORK_CLASSES] = {"host",  "gc",         "map", "idle",
                                                      "sleep", "controller", "link"};
    double joules = joules_between(meter, start, end);
    figures_enter(out, "energy.");
    put_real(out, "joules", joules);
    put_count(out, "metered_ns", end->at_ns - start->at_ns);
    put_real(out, "watts", watts(joules, end->at_ns - start->at_ns));
    figures_enter(out, "energy.by_class.");
    for (int work = 0; work < WORK_CLASSES; work++)
        put_real(out, classes[work], (double)class_fj(meter, start, end, work) / FEMTOJOULES);

    /* Before the first request there is no sample, so the figures are those of the present. */
    const struct meter_reading *last = end->meter.has_been_read ? &end->meter : &meter->reading;
    figures_enter(out, "power.");
    put_count(out, "state", last->state);
    put_count(out, "asleep_ns", sum_between(start, end, SUM_ASLEEP_NS));
    put_count(out, "wakes", sum_between(start, end, SUM_WAKES));
    put_count(out, "waking_ns", sum_between(start, end, SUM_WAKING_NS));
    put_count(out, "held_ns", sum_between(start, end, SUM_HELD_NS));
    if (!meter->keys.rise_per_watt)
        return;
    figures_enter(out, "thermal.");
    put_real(out, "celsius", celsius(last->temperature));
    put_real(out, "max_celsius", celsius(max_u64(end->meter.hottest, last->temperature)));
    put_count(out, "throttled_ns", sum_between(start, end, SUM_THROTTLED_NS));
}

void energy_put_phase(struct figures *out, const struct figures *start, const struct figures *now)
{
    double joules = 0;
    out->prefix[0] = '\0';
    for (size_t index = 0; index < now->count; index++) {
        const struct figure *figure = &now->all[index];
        double gained = figure->real - start->all[index].real;
        if (strcmp(figure->name, "energy.joules") == 0)
            put_real(out, figure->name, joules = gained);
        else if (strstr(figure->name, "energy.by_class.") == figure->name)
            put_real(out, figure->name, gained);
    }
    uint64_t length_ns =
        figures_count(now, "energy.metered_ns") - figures_count(start, "energy.metered_ns");
    put_count(out, "energy.metered_ns", length_ns);
    put_real(out, "energy.watts", watts(joules, length_ns));
}

void energy_sample_levels(const struct stats *stats, double levels[LEVEL_KINDS])
{
    const struct usage *start = &stats->counters.usage_at_start;
    struct usage now = stats->counters.usage_at_end;
    if (stats->host->outstanding > 0 || stats->host->changed_ns == meter_now(stats->meter))
        counters_sample_usage(stats, &now);
    levels[LEVEL_JOULES] = joules_between(stats->meter, start, &now);
    levels[LEVEL_ASLEEP_NS] = (double)sum_between(start, &now, SUM_ASLEEP_NS);
    levels[LEVEL_THROTTLED_NS] = (double)sum_between(start, &now, SUM_THROTTLED_NS);
    levels[LEVEL_CELSIUS] = celsius(now.meter.temperature);
    levels[LEVEL_POWER_STATE] = stats->meter->working_state;
}

void energy_add_to_step(json_t *step, const struct meter *meter, const double *before,
                        const double *levels)
{
    json_t *power = json_pack("{sf sf si}", "joules", levels[LEVEL_JOULES] - before[LEVEL_JOULES],
                              "asleep_ns", levels[LEVEL_ASLEEP_NS] - before[LEVEL_ASLEEP_NS],
                              "state", (int)levels[LEVEL_POWER_STATE]);
    if (meter->keys.rise_per_watt) {
        json_object_set_new(power, "celsius", json_real(levels[LEVEL_CELSIUS]));
        json_object_set_new(power, "throttled_ns",
                            json_real(levels[LEVEL_THROTTLED_NS] - before[LEVEL_THROTTLED_NS]));
    }
    json_object_set_new(step, "power", power);
}
