/* SPDX-License-Identifier: MIT */
#include "ticks.h"

#include "clock.h"

enum {
    BATCH = 512,
    LEAST_TICK_NS = 100000, /* about what one request takes */
    /* With this many stamps and requests, it is no accident that all stamps are round: */
    MANY_STAMPS = 32,
    MANY_REQUESTS = 100,
};

typedef struct cursor {
    const spool *from;
    uint64_t first; /* the index of batch[0] */
    size_t count;
    request batch[BATCH];
} cursor;

/* Indices must not go back. */
static uint64_t time_at(cursor *self, uint64_t index)
{
    if (index >= self->first + self->count)
        self->count = spool_read(self->from, self->first = index, self->batch, BATCH);
    return self->batch[index - self->first].time_ns;
}

/* How many requests from `first` on share its stamp. */
static uint64_t run_from(cursor *self, uint64_t first)
{
    uint64_t time_ns = time_at(self, first), end = first + 1;

    while (end < spool_count(self->from) && time_at(self, end) == time_ns)
        end++;
    return end - first;
}

/*
 * Stamps with more digits than their clock has are known by being all round. Bursts that someone
 * made are round too, so below whole seconds the ticks must also hold different numbers of
 * requests.
 */
uint64_t ticks_find(const spool *requests, uint64_t written_ns)
{
    cursor reader = {.from = requests};
    uint64_t origin_ns = time_at(&reader, 0), step_ns = 0, stamps = 0, first_run = 0;
    bool runs_differ = false;

    for (uint64_t at = 0, run; at < spool_count(requests); at += run, stamps++) {
        step_ns = common_divisor(time_at(&reader, at) - origin_ns, step_ns);
        if (step_ns && step_ns < LEAST_TICK_NS)
            return 0;
        run = run_from(&reader, at);
        first_run = at ? first_run : run;
        runs_differ |= run != first_run && at + run < spool_count(requests);
    }
    if ((stamps >= MANY_STAMPS && runs_differ && step_ns <= NS_PER_SECOND) ||
        (step_ns == NS_PER_SECOND && spool_count(requests) >= MANY_REQUESTS))
        return step_ns;
    while (written_ns >= LEAST_TICK_NS && step_ns % written_ns)
        written_ns /= 10;
    return written_ns >= LEAST_TICK_NS ? written_ns : 0;
}

void ticks_spread(spool *requests, uint64_t tick_ns)
{
    __extension__ typedef unsigned __int128 wide;
    cursor ahead = {.from = requests};
    request batch[BATCH];
    uint64_t run = 0, place = 0;

    for (size_t count, first = 0; (count = spool_read(requests, first, batch, BATCH));
         first += count) {
        for (size_t i = 0; i < count; i++, place++) {
            if (place == run) {
                run = run_from(&ahead, first + i);
                place = 0;
            }
            batch[i].time_ns += (uint64_t)((wide)tick_ns * place / run);
        }
        spool_replace(requests, first, batch, count);
    }
}
