/* SPDX-License-Identifier: MIT */
#include "marks.h"

#include <string.h>

#include "report.h"

/* A host sets APST only on a drive that can sleep, so any other passes over the table. */
static bool manage_power(ftl_drive *drive, const request *mark, ftl_error *error)
{
    uint32_t state = mark->offset_bytes % POWER_STATE_LIMIT;
    uint64_t rest = mark->offset_bytes / POWER_STATE_LIMIT;
    ftl_power_state last = {.is_operational = true};

    if (mark->size_bytes == SETS_POWER_STATE)
        return ftl_set_power_state(drive, state, error);
    for (uint32_t each = 0; ftl_describe_power_state(drive, each, &last); each++)
        continue;
    return last.is_operational || ftl_set_apst(drive, state, rest % POWER_STATE_LIMIT,
                                               (uint32_t)(rest / POWER_STATE_LIMIT), error);
}

void give_order(ftl_drive *drive, const char *text)
{
    ftl_order order;

    if (!ftl_order_from_text(text, &order))
        refuse("'manage %.100s' is no order that this release knows", text);
    if (ftl_manage(drive, &order) != FTL_OK)
        refuse("the drive refused the order 'manage %.100s'. Work that manages namespaces repeats "
               "only once, on the drive and at the pace that it was recorded with",
               text);
}

void steer_figures(ftl_drive *drive, const request *mark, char *const *names)
{
    ftl_error error;
    bool is_done = true;
    bool is_fault = mark_is_fault(mark->op, mark->fua, mark->size_bytes);

    if (mark->op == MARK_FLOW)
        is_done = ftl_name_flow(drive, mark->device, names[mark->offset_bytes],
                                (uint32_t)mark->size_bytes, &error);
    else if (mark->op == MARK_PHASE && mark->size_bytes == IS_ORDER)
        give_order(drive, names[mark->offset_bytes]);
    else if (mark_sets_power(mark->op, mark->size_bytes))
        is_done = manage_power(drive, mark, &error);
    else if (is_fault && !strcmp(names[mark->offset_bytes], "clear"))
        ftl_clear_faults(drive);
    else if (is_fault)
        is_done = ftl_arm_fault(drive, names[mark->offset_bytes], &error);
    else if (mark->op == MARK_PHASE)
        is_done = ftl_start_phase(drive, names[mark->offset_bytes], &error);
    else if (mark->op == MARK_RESET)
        ftl_reset_counters(drive);
    else if (mark->op == MARK_PAUSE)
        ftl_pause_counters(drive);
    else if (mark->fua)
        is_done = ftl_shelve(drive, mark->offset_bytes, &error);
    else
        ftl_resume_counters(drive);
    if (!is_done)
        refuse("the recording: %s", error.message);
}
