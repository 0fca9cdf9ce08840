/* SPDX-License-Identifier: MIT */
#include "event_queue.h"
#include "harness.h"
#include "support/numbers.h"

#define TIMERS 500

static struct event_queue queue;
static struct timer timers[TIMERS];
static uint64_t due_ns[TIMERS];
static uint64_t last_key, fired;

static void fire(struct timer *timer)
{
    uint64_t index = (uint64_t)(timer - timers);
    uint64_t key = queue.now_ns * TIMERS + index + 1;
    CHECK(queue.now_ns == due_ns[index] && key > last_key && index % 3 != 0);
    last_key = key;
    fired++;
}

TEST(timers_fire_by_time_then_by_arming_and_not_once_cancelled)
{
    uint64_t random = 1;
    for (size_t index = 0; index < TIMERS; index++) {
        timers[index].fire = fire;
        due_ns[index] = random_below(&random, 40);
        timer_arm(&queue, &timers[index], due_ns[index]);
    }
    for (size_t index = 0; index < TIMERS; index += 3)
        CHECK_EQUAL(timer_cancel(&queue, &timers[index]), due_ns[index]);
    while (event_queue_next_ns(&queue) != TIME_NEVER)
        event_queue_fire_next(&queue);
    CHECK_EQUAL(fired, 333);
    event_queue_clear(&queue);
}
