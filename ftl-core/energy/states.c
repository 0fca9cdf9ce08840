/* SPDX-License-Identifier: MIT */
/* NVMe's power states, and the autonomous transitions (APST) that put an idle drive to sleep. */
#include "energy/meter.h"

#include <string.h>

void states_enter(struct meter *meter, uint32_t state)
{
    uint64_t now_ns = meter->read_ns;
    if (state == meter->reading.state)
        return;
    if (meter->states[state].is_operational) {
        states_wake(meter);
        meter->working_state = state;
    } else {
        meter->entered_ns = max_u64(now_ns, meter->wake_end_ns) + meter->states[state].entry_ns;
        meter->supply.working_until_ns = max_u64(meter->supply.working_until_ns, meter->entered_ns);
    }
    meter->reading.state = state;
    meter->idle_since_ns = now_ns;
    caps_update(meter);
}

void states_reset(struct meter *meter)
{
    uint32_t deepest = meter->state_count - 1;
    memset(meter->apst, 0, sizeof meter->apst);
    for (uint32_t state = 0; state < deepest && !meter->states[deepest].is_operational; state++)
        meter->apst[state] =
            (struct apst_entry){(uint32_t)(meter->keys.apst_ns / NS_PER_MS), deepest};
    meter->reading.state = (uint32_t)meter->keys.state;
    meter->working_state = meter_is_asleep(meter) ? 0 : meter->reading.state;
    meter->idle_since_ns = meter->entered_ns = meter->read_ns;
    caps_update(meter);
}

uint64_t states_next_change_ns(const struct meter *meter)
{
    uint64_t idle_ms = meter->apst[meter->reading.state].idle_ms;
    if (!idle_ms || !meter->is_idle || meter->is_off)
        return TIME_NEVER;
    return max_u64(meter->idle_since_ns + idle_ms * NS_PER_MS, meter->supply.working_until_ns);
}

/* A drive cannot turn back while it enters a state, so the rest of the entry comes first. */
void states_wake(struct meter *meter)
{
    if (!meter_is_asleep(meter))
        return;
    meter->woke_from = meter->reading.state;
    meter->wake_start_ns = meter->read_ns;
    meter->wake_end_ns =
        max_u64(meter->read_ns, meter->entered_ns) + meter->states[meter->woke_from].exit_ns;
    meter->reading.sums[SUM_WAKES]++;
    meter->reading.sums[SUM_WAKING_NS] += meter->wake_end_ns - meter->wake_start_ns;
    meter->reading.state = meter->working_state;
    meter->next_settling_ns = 0;
    meter_plan(meter);
}

uint64_t states_waking_ns(const struct meter *meter, uint64_t arrival_ns)
{
    uint64_t end_ns = min_u64(meter->wake_end_ns, meter_now(meter));
    return end_ns - min_u64(max_u64(arrival_ns, meter->wake_start_ns), end_ns);
}
