/* SPDX-License-Identifier: MIT */
/*
 * Which of the requests that wait outside a full drive enters it next.
 *
 * Each flow has a queue, and those that are not empty take turns, as NVMe's submission queues do.
 * A turn is one request, or as many as the flow's weight. Under `arrival` all share one queue.
 */
#ifndef FTL_ARBITRATION_H
#define FTL_ARBITRATION_H

#include "support/list.h"

#include <stdint.h>

enum arbitration_policy { ARBITRATE_BY_ARRIVAL, ARBITRATE_ROUND_ROBIN, ARBITRATE_BY_WEIGHT };

struct arbitration {
    enum arbitration_policy policy;
    struct flow_queue *queues;
    struct list turns; /* of the queues that are not empty; the first has the turn */
    uint32_t taken;    /* in this turn */
    uint64_t *choices; /* counts the choices among several flows */
};

void arbitration_init(struct arbitration *self, enum arbitration_policy policy, uint64_t *choices);
void arbitration_destroy(struct arbitration *self);

void arbitration_add(struct arbitration *self, struct list *request, uint32_t flow,
                     uint32_t weight);

static inline bool arbitration_has_any(const struct arbitration *self)
{
    return !list_is_empty(&self->turns);
}

/* There must be one. */
struct list *arbitration_take(struct arbitration *self);

#endif
