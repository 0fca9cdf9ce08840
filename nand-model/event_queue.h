/* SPDX-License-Identifier: MIT */
/* Virtual time. Timers fire in order of time, and timers of one instant in the order of arming. */
#ifndef NAND_EVENT_QUEUE_H
#define NAND_EVENT_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

#define TIME_NEVER UINT64_MAX

struct timer {
    void (*fire)(struct timer *timer);
};

struct event {
    uint64_t ticket, time_ns;
    struct timer *timer;
};

/* All zeroes is an empty queue at time 0. */
struct event_queue {
    uint64_t now_ns;
    uint64_t tickets;
    struct event *heap;
    uint32_t count, capacity;
    /* The root has fired, and stays until the timer armed next takes its place. */
    bool root_is_spent;
};

/* The timer must not be armed already. */
void timer_arm(struct event_queue *queue, struct timer *timer, uint64_t delay_ns);

/* Disarms an armed timer and returns the time that it had left. Linear in the armed timers. */
uint64_t timer_cancel(struct event_queue *queue, struct timer *timer);

/* Not for use from a timer. */
static inline uint64_t event_queue_next_ns(const struct event_queue *queue)
{
    return queue->count ? queue->heap[0].time_ns : TIME_NEVER;
}

/* Advances to the next timer, which must exist, and fires it. */
void event_queue_fire_next(struct event_queue *queue);

/* Forgets every timer and releases the queue's memory. The time stands. */
void event_queue_clear(struct event_queue *queue);

#endif
