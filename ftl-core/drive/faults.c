/* SPDX-License-Identifier: MIT */
/* The calls that inject faults, and what a result says of them. */
#include "drive/drive.h"
#include "schemes/table.h"
#include "support/messages.h"

#include <stdlib.h>

static bool parse(const char *text, const struct settings *settings, struct fault_spec *spec,
                  ftl_error *error)
{
    if (!fault_spec_parse(text, settings, spec, error))
        return false;
    if (spec->kind != FAULT_MISDIRECTED || !scheme_of(settings)->zones)
        return true;
    free(spec->ranges);
    refuse(error, "the fault '%.200s': a zoned drive cannot store a write elsewhere.", text);
    return false;
}

bool ftl_check_fault(const ftl_config *config, const char *spec, ftl_error *error)
{
    struct fault_spec parsed;
    if (!config->is_resolved)
        return refuse(error, "the configuration has not been resolved.");
    if (!parse(spec, &config->resolved, &parsed, error))
        return false;
    free(parsed.ranges);
    return true;
}

static void record(struct ftl_drive *drive, const char *text)
{
    if (drive->recorder.file)
        recorder_add_fault(&drive->recorder, text, engine_now(&drive->engine));
}

static bool refuse_range(struct fault_spec *spec, const char *text, ftl_error *error)
{
    free(spec->ranges);
    refuse(error, "the fault '%.200s': the drive has no namespace %u with that range.", text,
           (unsigned)spec->nsid);
    return false;
}

/* Turns the range and the target of a fault that names a namespace into the drive's own. */
static bool locate(const struct ftl_drive *drive, struct fault_spec *spec, const char *text,
                   ftl_error *error)
{
    if (spec->nsid && spec->to_bytes != AUTO) {
        spec->to_bytes =
            namespaces_locate(&drive->namespaces, spec->nsid, spec->to_bytes, &(uint64_t){0});
        if (spec->to_bytes == FTL_NOWHERE)
            return refuse_range(spec, text, error);
    }
    if (!spec->nsid || !spec->range_count)
        return true;
    struct fault_range left = spec->ranges[0];
    spec->range_count = 0;
    for (uint64_t bytes; left.start_bytes < left.end_bytes; left.start_bytes += bytes) {
        uint64_t at = namespaces_locate(&drive->namespaces, spec->nsid, left.start_bytes, &bytes);
        if (at == FTL_NOWHERE)
            return refuse_range(spec, text, error);
        bytes = min_u64(bytes, left.end_bytes - left.start_bytes);
        spec->ranges = reallocate(spec->ranges, spec->range_count + 1, sizeof left);
        spec->ranges[spec->range_count++] = (struct fault_range){at, at + bytes};
    }
    return true;
}

bool ftl_arm_fault(ftl_drive *drive, const char *spec, ftl_error *error)
{
    struct fault_spec parsed;
    if (drive->is_running)
        return refuse(error, "a fault cannot be armed from a completion.");
    if (!parse(spec, drive->settings, &parsed, error) || !locate(drive, &parsed, spec, error))
        return false;
    drive_finish_ageing(drive);
    faults_arm(&drive->faults, &parsed, spec, drive->seed);
    faults_meet_host(&drive->faults, drive->submitted);
    record(drive, spec);
    return true;
}

void ftl_clear_faults(ftl_drive *drive)
{
    if (list_is_empty(&drive->faults.armed))
        return;
    faults_disarm(&drive->faults);
    record(drive, "clear");
}

uint64_t ftl_next_fault(const ftl_drive *drive)
{
    return faults_next_change_ns(&drive->faults);
}

ftl_failure ftl_take_failure(ftl_drive *drive)
{
    faults_catch_up(&drive->faults);
    ftl_failure failure = drive->faults.failure;
    drive->faults.failure = FTL_NO_FAILURE;
    return failure;
}

static json_t *strike_to_json(const struct strike *strike, json_int_t origin_ns)
{
    json_t *row = json_pack("{sI}", "time_ns", (json_int_t)strike->time_ns - origin_ns);
    if (strike->has_request)
        json_object_update_new(row, json_pack("{ss sI sI}", "op", counted_op_name(strike->op),
                                              "offset_bytes", (json_int_t)strike->offset_bytes,
                                              "size_bytes", (json_int_t)strike->size_bytes));
    return row;
}

static json_t *fault_to_json(const struct fault *fault, bool leaves_damage, json_int_t origin_ns)
{
    json_t *strikes = json_array();
    for (uint64_t index = 0; index < min_u64(fault->strikes, STRIKES_KEPT); index++)
        json_array_append_new(strikes, strike_to_json(&fault->first_strikes[index], origin_ns));
    json_t *last_ns =
        fault->strikes ? json_integer((json_int_t)fault->last_strike_ns - origin_ns) : json_null();
    return json_pack("{ss sI sb sI so so}", "spec", fault->text, "strikes",
                     (json_int_t)fault->strikes, "missed", !fault->strikes && !leaves_damage,
                     "requests_seen", (json_int_t)fault->seen, "first_strikes", strikes,
                     "last_strike_ns", last_ns);
}

json_t *drive_faults_to_json(const struct ftl_drive *drive)
{
    const struct faults *faults = &drive->faults;
    const struct damaged_list *present = &faults->damage.present;
    bool *leaves_damage = allocate(faults->count + 1, sizeof *leaves_damage);
    for (size_t index = 0; faults->is_damage_kept && index < present->count; index++)
        leaves_damage[present->all[index].fault] = true;
    /* Figures that have had no request yet would start now. */
    const struct counters *counters = &drive->stats.counters;
    uint64_t origin_ns = counters->has_started ? counters->started_ns : engine_now(&drive->engine);
    json_t *rows = json_array();
    for (uint32_t index = 0; index < faults->count; index++)
        json_array_append_new(rows, fault_to_json(faults->all[index], leaves_damage[index + 1],
                                                  (json_int_t)origin_ns));
    free(leaves_damage);
    return rows;
}
