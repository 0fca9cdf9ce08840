/* SPDX-License-Identifier: MIT */
#include "marks.h"

#include <string.h>

#include "report.h"

void steer_figures(ftl_drive *drive, const request *mark, char *const *names)
{
    ftl_error error;
    bool is_done = true;

    if (mark->op == MARK_FLOW)
        is_done = ftl_name_flow(drive, mark->device, names[mark->offset_bytes],
                                (uint32_t)mark->size_bytes, &error);
    else if (mark->op == MARK_PHASE && mark->fua && !strcmp(names[mark->offset_bytes], "clear"))
        ftl_clear_faults(drive);
    else if (mark->op == MARK_PHASE && mark->fua)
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
