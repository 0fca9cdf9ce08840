/* SPDX-License-Identifier: MIT */
/*
 * Leaves each job's ramp_time out of the figures, and nothing of the other jobs.
 *
 * While only ramping jobs are at work, all of the drive's figures pause. Beside a job that counts,
 * only the ramping job's requests are left out, since the flash works for both.
 */
#ifndef PLAY_RAMPS_H
#define PLAY_RAMPS_H

#include "request.h"

typedef struct ramp_span {
    uint32_t flow;
    uint64_t start_ns, counted_ns; /* the same, if it has no ramp */
    bool has_ended;
} ramp_span;

typedef struct ramps {
    request_source alarms; /* a mark at each time that ramps_update() has to be called for */
    ftl_drive *drive;
    ramp_span *spans; /* one for each feed */
    size_t count;
    uint64_t next_ns;
} ramps;

ramps ramps_start(ftl_drive *, ramp_span *, size_t count);

/* Also call it when a span has ended. */
void ramps_update(const ramps *, uint64_t now_ns);

#endif
