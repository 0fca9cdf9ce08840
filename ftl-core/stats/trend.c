/* SPDX-License-Identifier: MIT */
#include "stats/trend.h"

enum { FIRST_STEP_BYTES = 4096, QUARTERS = 4 };

void trend_add(struct trend *trend, struct trend_sample now)
{
    trend->samples[trend->count++] = now;
    uint64_t step_bytes = (uint64_t)FIRST_STEP_BYTES << trend->halvings;
    if (trend->count == TREND_SAMPLES) {
        trend->count /= 2;
        for (uint32_t index = 0; index < trend->count; index++)
            trend->samples[index] = trend->samples[2 * index + 1];
        for (; step_bytes * trend->count < now.host_bytes; step_bytes *= 2)
            trend->halvings++;
    }
    trend->next_bytes = now.host_bytes + step_bytes;
}

static struct trend_sample first_from(const struct trend *trend, uint64_t host_bytes,
                                      struct trend_sample now)
{
    for (uint32_t index = 0; index < trend->count; index++) {
        if (trend->samples[index].host_bytes >= host_bytes)
            return trend->samples[index];
    }
    return now;
}

void trend_put(struct figures *out, const struct trend *trend, struct trend_sample now)
{
    struct trend_sample start = {0};
    for (int quarter = 1; quarter <= QUARTERS; quarter++) {
        struct trend_sample end =
            quarter == QUARTERS
                ? now
                : first_from(trend, now.host_bytes / QUARTERS * (uint64_t)quarter, now);
        figures_enter(out, "trend.quarter%d.", quarter);
        put_ratio(out, "write_amplification", end.programmed_bytes - start.programmed_bytes,
                  end.drained_bytes - start.drained_bytes);
        put_count(out, "erases", end.erases - start.erases);
        start = end;
    }
}
