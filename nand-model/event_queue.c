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

static void fill_root(struct event_queue *queue, struct event event)
{
    uint32_t hole = 0;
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

static struct event event_of(struct timer *timer)
{
    return (struct event){timer->ticket, timer->time_ns, timer};
}

static void start_chain(struct event_queue *queue, struct timer *timer)
{
    if (queue->count == queue->capacity) {
        queue->capacity = queue->capacity ? 2 * queue->capacity : 64;
        queue->heap = reallocate(queue->heap, queue->capacity, sizeof *queue->heap);
    }
    /* It has the highest ticket, so only its time can bring it forward. */
    struct event *heap = queue->heap;
    size_t hole = queue->count++;
    for (; hole > 0 && timer->time_ns < heap[(hole - 1) / 2].time_ns; hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = event_of(timer);
}

void timer_arm(struct event_queue *queue, struct timer *timer, uint64_t delay_ns)
{
    struct timer **end = &queue->chain_ends[delay_ns * GOLDEN_RATIO_64 >> (64 - CHAIN_BITS)];
    timer->next = NULL;
    timer->ticket = ++queue->tickets;
    timer->time_ns = queue->now_ns + delay_ns;
    timer->chain_end = end;
    timer->trigger = queue->trigger;
    if (*end && (*end)->time_ns <= timer->time_ns)
        (*end)->next = timer;
    else
        start_chain(queue, timer);
    *end = timer;
}

static struct timer *take_root(struct event_queue *queue)
{
    struct timer *timer = queue->heap[0].timer;
    if (*timer->chain_end == timer)
        *timer->chain_end = NULL;
    fill_root(queue, timer->next ? event_of(timer->next) : queue->heap[--queue->count]);
    return timer;
}

/* Returns whether the timer was behind `head`. */
static bool unchain(struct timer *head, const struct timer *timer)
{
    while (head && head->next != timer)
        head = head->next;
    if (!head)
        return false;
    head->next = timer->next;
    if (*timer->chain_end == timer)
        *timer->chain_end = head;
    return true;
}

uint64_t timer_cancel(struct event_queue *queue, struct timer *timer)
{
    for (uint32_t index = 0;; index++) {
        ENSURE(index < queue->count);
        if (queue->heap[index].timer == timer) {
            for (; index > 0; index = (index - 1) / 2)
                queue->heap[index] = queue->heap[(index - 1) / 2];
            queue->heap[0].timer = timer;
            take_root(queue);
            break;
        }
        if (unchain(queue->heap[index].timer, timer))
            break;
    }
    return timer->time_ns - queue->now_ns;
}

void event_queue_fire_next(struct event_queue *queue)
{
    struct timer *timer = take_root(queue);
    queue->now_ns = timer->time_ns;
    queue->trigger = timer->trigger;
    timer->fire(timer);
}

void event_queue_clear(struct event_queue *queue)
{
    free(queue->heap);
    *queue = (struct event_queue){.now_ns = queue->now_ns};
}
