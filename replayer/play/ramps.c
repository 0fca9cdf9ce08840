/* SPDX-License-Identifier: MIT */
#include "ramps.h"

static uint64_t sooner_from(uint64_t from_ns, uint64_t best_ns, uint64_t other_ns)
{
    return other_ns >= from_ns && other_ns < best_ns ? other_ns : best_ns;
}

static size_t next_alarm(request_source *source, request *batch, size_t room)
{
    ramps *self = (ramps *)source;
    uint64_t time_ns = FTL_NEVER;

    (void)room;
    for (const ramp_span *each = self->spans; each < self->spans + self->count; each++)
        if (!each->has_ended)
            time_ns =
                sooner_from(self->next_ns, sooner_from(self->next_ns, time_ns, each->start_ns),
                            each->counted_ns);
    if (time_ns == FTL_NEVER)
        return 0;
    self->next_ns = time_ns + 1;
    *batch = (request){.time_ns = time_ns, .op = MARK_PAUSE};
    return 1;
}

ramps ramps_start(ftl_drive *drive, ramp_span *spans, size_t count)
{
    /* A source that expects no count of requests would leave the whole run's progress unknown. */
    return (ramps){{.read = next_alarm, .expected_requests = 1}, drive, spans, count, 0};
}

void ramps_update(const ramps *self, uint64_t now_ns)
{
    bool any_ramps = false, any_counts = false, flow_ramps = false;

    for (const ramp_span *each = self->spans; each < self->spans + self->count; each++) {
        bool is_at_work = !each->has_ended && each->start_ns <= now_ns;
        flow_ramps |= is_at_work && now_ns < each->counted_ns;
        any_counts |= is_at_work && now_ns >= each->counted_ns;
        if (each + 1 < self->spans + self->count && each[1].flow == each->flow)
            continue;
        ftl_leave_out_flow(self->drive, each->flow, flow_ramps);
        any_ramps |= flow_ramps;
        flow_ramps = false;
    }
    (any_ramps && !any_counts ? ftl_pause_counters : ftl_resume_counters)(self->drive);
}
