/* SPDX-License-Identifier: MIT */
/* The marks that steer a drive's figures, arm its faults, set its power state, or manage it. */
#ifndef PLAY_MARKS_H
#define PLAY_MARKS_H

#include "request.h"

static inline bool op_steers_figures(unsigned op)
{
    return op >= MARK_FLOW && op <= MARK_RESUME;
}

/* Carries out an order in the words of ftl_order_to_text(), and refuses one that the drive does. */
void give_order(ftl_drive *, const char *text);

/* Does so at the drive's present time. Refuses a name that the drive does. */
void steer_figures(ftl_drive *, const request *mark, char *const *names);

#endif
