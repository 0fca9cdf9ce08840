/* SPDX-License-Identifier: MIT */
/*
 * Virtual time. Timers fire in order of time, and timers of one instant in the order of arming.
 *
 * A drive uses few different delays, and timers of one delay fire in the order of arming. So they
 * are chained, and only the head of each chain is in the heap, which stays tiny for any number of
 * dies.
 */
#ifndef NAND_EVENT_QUEUE_H
#define NAND_EVENT_QUEUE_H

#include <stdint.h>

#define TIME_NEVER UINT64_MAX
#define CHAIN_BITS 6

struct timer {
    void (*fire)(struct timer *timer);
    struct timer *next; /* in its chain */
    uint64_t ticket, time_ns;
    struct timer **chain_end;
    uint64_t trigger;
};

struct event {
    uint64_t ticket, time_ns;
    struct timer *timer;
};

/* A zeroed queue is empty, and stands at time 0. */
struct event_queue {
    uint64_t now_ns;
    uint64_t tickets;
    /* The observer's number for what led to the present event. Timers armed now inherit it. */
    uint64_t trigger;
    struct event *heap;
    uint32_t count, capacity;
    struct timer *chain_ends[1 << CHAIN_BITS]; /* by a hash of the delay */
};

/* The timer must not be armed already. */
void timer_arm(struct event_queue *queue, struct timer *timer, uint64_t delay_ns);

/* Disarms an armed timer and returns the time that it had left. Linear in the armed timers. */
uint64_t timer_cancel(struct event_queue *queue, struct timer *timer);

static inline uint64_t event_queue_next_ns(const struct event_queue *queue)
{
    return queue->count ? queue->heap[0].time_ns : TIME_NEVER;
}

/* Advances to the next timer, which must exist, and fires it. */
void event_queue_fire_next(struct event_queue *queue);

/* Forgets every timer and releases the queue's memory. The time stands. */
void event_queue_clear(struct event_queue *queue);

#endif
