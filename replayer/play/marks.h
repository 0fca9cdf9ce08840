/* SPDX-License-Identifier: MIT */
/* The marks that steer a drive's figures, arm its faults or set its power state. */
#ifndef PLAY_MARKS_H
#define PLAY_MARKS_H

#include "request.h"

static inline bool op_steers_figures(unsigned op)
{
    return op >= MARK_FLOW && op <= MARK_RESUME;
}

/* Does so at the drive's present time. Refuses a name that the drive does. */
void steer_figures(ftl_drive *, const request *mark, char *const *names);

#endif
