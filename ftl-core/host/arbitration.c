/* SPDX-License-Identifier: MIT */
#include "host/arbitration.h"

#include "nvme-ftl.h"
#include "support/memory.h"

#include <stdlib.h>

struct flow_queue {
    struct list link, requests;
    uint32_t burst; /* requests in a turn; 0 while it is empty */
};

void arbitration_init(struct arbitration *self, enum arbitration_policy policy, uint64_t *choices)
{
    *self = (struct arbitration){
        .policy = policy,
        .queues =
            allocate(policy == ARBITRATE_BY_ARRIVAL ? 1 : FTL_MAX_FLOWS, sizeof *self->queues),
    };
    self->choices = choices;
    list_init(&self->turns);
}

void arbitration_destroy(struct arbitration *self)
{
    free(self->queues);
}

void arbitration_add(struct arbitration *self, struct list *request, uint32_t flow, uint32_t weight)
{
    struct flow_queue *queue = &self->queues[self->policy == ARBITRATE_BY_ARRIVAL ? 0 : flow];
    if (!queue->burst) {
        queue->burst = self->policy == ARBITRATE_BY_WEIGHT ? weight : 1;
        list_init(&queue->requests);
        list_append(&self->turns, &queue->link);
    }
    list_append(&queue->requests, request);
}

struct list *arbitration_take(struct arbitration *self)
{
    struct flow_queue *queue = CONTAINER_OF(self->turns.next, struct flow_queue, link);
    struct list *request = queue->requests.next;
    *self->choices += queue->link.next != &self->turns;
    list_remove(request);
    if (list_is_empty(&queue->requests))
        queue->burst = 0;
    if (++self->taken >= queue->burst) {
        self->taken = 0;
        list_remove(&queue->link);
        if (queue->burst)
            list_append(&self->turns, &queue->link);
    }
    return request;
}
