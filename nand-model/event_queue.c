/* SPDX-License-Identifier: MIT */
#include "event_queue.h"

#include "support/fatal.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <stdlib.h>

/* One wide comparison, which compiles without a branch. */
static bool is_before(const struct event *a, const struct event *b)
{
    return ((uint128)a->time_ns << 64 | a->ticket) < ((uint128)b->time_ns << 64 | b->ticket);
}

static void sift_up(struct event *heap, uint32_t hole, struct event event)
{
    while (hole > 0 && is_before(&event, &heap[(hole - 1) / 2])) {
        heap[hole] = heap[(hole - 1) / 2];
        hole = (hole - 1) / 2;
    }
    heap[hole] = event;
}

static void fill_hole(struct event_queue *queue, uint32_t hole, struct event event)
{
    struct event *heap = queue->heap;
    for (uint32_t child = 2 * hole + 1; child < queue->count; child = 2 * hole + 1) {
        if (child + 1 < queue->count)
            child += is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &event))
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = event;
}

static void drop_spent_root(struct event_queue *queue)
{
    if (!queue->root_is_spent)
        return;
    queue->root_is_spent = false;
    queue->count--;
    fill_hole(queue, 0, queue->heap[queue->count]);
}

void timer_arm(struct event_queue *queue, struct timer *timer, uint64_t delay_ns)
{
    struct event event = {queue->tickets++, queue->now_ns + delay_ns, timer};
    if (queue->root_is_spent) {
        queue->root_is_spent = false;
        fill_hole(queue, 0, event);
        return;
    }
    if (queue->count == queue->capacity) {
        queue->capacity = queue->capacity ? 2 * queue->capacity : 64;
        queue->heap = reallocate(queue->heap, queue->capacity, sizeof *queue->heap);
    }
    sift_up(queue->heap, queue->count++, event);
}

uint64_t timer_cancel(struct event_queue *queue, struct timer *timer)
{
    drop_spent_root(queue);
    uint32_t index = 0;
    while (index < queue->count && queue->heap[index].timer != timer)
        index++;
    ENSURE(index < queue->count);
    uint64_t left_ns = queue->heap[index].time_ns - queue->now_ns;

    /* Pull its ancestors down over it, which leaves the hole at the root. */
    for (; index > 0; index = (index - 1) / 2)
        queue->heap[index] = queue->heap[(index - 1) / 2];
    queue->root_is_spent = true;
    drop_spent_root(queue);
    return left_ns;
}

void event_queue_fire_next(struct event_queue *queue)
{
    struct timer *timer = queue->heap[0].timer;
    queue->now_ns = queue->heap[0].time_ns;
    queue->root_is_spent = true;
    timer->fire(timer);
    drop_spent_root(queue);
}

void event_queue_clear(struct event_queue *queue)
{
    free(queue->heap);
    *queue = (struct event_queue){.now_ns = queue->now_ns};
}
