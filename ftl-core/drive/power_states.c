/* SPDX-License-Identifier: MIT */
/* The calls by which a host manages the drive's power. A recording keeps each change. */
#include "drive/drive.h"
#include "support/messages.h"

#include <inttypes.h>

bool ftl_describe_power_state(const ftl_drive *drive, uint32_t state, ftl_power_state *description)
{
    const struct meter *meter = drive->stats.meter;
    if (!meter || state >= meter->state_count)
        return false;
    *description = meter->states[state];
    return true;
}

static bool has_state(const struct ftl_drive *drive, uint32_t state, ftl_error *error)
{
    const struct meter *meter = drive->stats.meter;
    uint32_t last = meter ? meter->state_count - 1 : 0;
    return state <= last ||
           refuse(error, "the drive has no power state %" PRIu32 ": its last is %" PRIu32 ".",
                  state, last);
}

bool ftl_set_power_state(ftl_drive *drive, uint32_t state, ftl_error *error)
{
    struct meter *meter = drive->stats.meter;
    if (!has_state(drive, state, error))
        return false;
    if (!meter)
        return true;
    meter_catch_up(meter);
    if (drive->recorder.file && state != meter->reading.state)
        recorder_add_power_state(&drive->recorder, state, meter->read_ns);
    states_enter(meter, state);
    return true;
}

bool ftl_set_apst(ftl_drive *drive, uint32_t from, uint32_t to, uint32_t idle_ms, ftl_error *error)
{
    struct meter *meter = drive->stats.meter;
    if (!has_state(drive, from, error) || (idle_ms && !has_state(drive, to, error)))
        return false;
    if (idle_ms && (!meter || to <= from || meter->states[to].is_operational))
        return refuse(error,
                      "APST cannot go from power state %" PRIu32 " to %" PRIu32
                      ", which must be a deeper, non-operational one.",
                      from, to);
    if (idle_ms > FTL_MAX_APST_MS)
        return refuse(error, "APST's idle time must be at most %d ms.", FTL_MAX_APST_MS);
    if (!meter ||
        (idle_ms == meter->apst[from].idle_ms && (!idle_ms || to == meter->apst[from].state)))
        return true;
    meter_catch_up(meter);
    meter->apst[from] = (struct apst_entry){idle_ms, to};
    meter_plan(meter);
    if (drive->recorder.file)
        recorder_add_apst(&drive->recorder, from, idle_ms ? to : 0, idle_ms, meter->read_ns);
    return true;
}
