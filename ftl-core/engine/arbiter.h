/* SPDX-License-Identifier: MIT */
/* A resource with several input queues, which it serves by weighted round robin. */
#ifndef FTL_ARBITER_H
#define FTL_ARBITER_H

#include "engine/engine.h"

#define ARBITER_INPUTS 4

/* An idle arbiter is zeroed but for its weights, which are at least 1 and may always change. */
struct arbiter {
    struct task_queue inputs[ARBITER_INPUTS];
    uint32_t weights[ARBITER_INPUTS];
    uint32_t turn, served_in_turn;
    struct server *usage; /* optional: counts the time in which any arbiter that names it works */
    bool is_busy;
};

/* As op_serve(), with the wait and the work both charged to the controller. */
struct op *op_arbitrate(struct engine *engine, struct arbiter *arbiter, uint32_t input,
                        uint64_t duration_ns, uint64_t owner, struct op *after);

#endif
