/* SPDX-License-Identifier: MIT */
#include "feed.h"

#include <stdlib.h>

#include "report.h"

void feed_start(feed *self, const feed_plan *plan, size_t room)
{
    *self = (feed){
        .plan = *plan,
        .room = room,
        .is_diverted = plan->zbd || plan->merges_flushes || plan->queues_trims,
        .most_outstanding = plan->depth,
        .ready_ns = plan->start_ns,
    };
    self->batch = self->next = self->end = allocated(calloc(room, sizeof(request)));
    if (!plan->depth)
        return;
    self->freed_ns = self->next_freed = self->next_taken =
        allocated(calloc(plan->depth, sizeof(uint64_t)));
    self->ring_end = self->freed_ns + plan->depth;
}

void feed_free(feed *self)
{
    free(self->batch);
    free(self->freed_ns);
}

static bool comes_before(const feed *a, const feed *b)
{
    return a->arrival_ns != b->arrival_ns ? a->arrival_ns < b->arrival_ns : a->turn < b->turn;
}

void feed_heap_add(feed_heap *self, feed *added, uint64_t arrival_ns)
{
    size_t at = self->count++;

    added->arrival_ns = arrival_ns;
    added->turn = self->turns++;
    for (; at && comes_before(added, self->all[(at - 1) / 2]); at = (at - 1) / 2)
        self->all[at] = self->all[(at - 1) / 2];
    self->all[at] = added;
}

feed *feed_heap_take(feed_heap *self)
{
    feed *first = self->all[0], *last = self->all[--self->count];
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < self->count; at = child) {
        child += child + 1 < self->count && comes_before(self->all[child + 1], self->all[child]);
        if (comes_before(last, self->all[child]))
            break;
        self->all[at] = self->all[child];
    }
    self->all[at] = last;
    return first;
}
