/* SPDX-License-Identifier: MIT */
/* Fits a trace onto a drive: its devices into the capacity, and its times onto the clock. */
#ifndef TRACE_LAYOUT_H
#define TRACE_LAYOUT_H

#include "trace.h"

typedef struct layout {
    request_source source; /* yields one round */
    trace *from;
    uint64_t capacity_bytes, lba_bytes;
    bool fits_as_is; /* no request has to be moved, widened or wrapped */
    uint64_t position;
    uint64_t round;
} layout;

/* Refuses a trace that does not fit, naming the capacity that it needs. */
layout layout_plan(trace *, const ftl_config *);

/* Makes `source` yield the trace from its start, at the times of that round (from 0). */
void layout_start_round(layout *, uint64_t round);

#endif
