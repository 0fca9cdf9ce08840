/* SPDX-License-Identifier: MIT */
/* A source of requests with its own queue depth, and the heap of those that wait for their time. */
#ifndef PLAY_FEED_H
#define PLAY_FEED_H

#include "request.h"
#include "zbd.h"

typedef struct feed_plan {
    request_source *source;
    uint32_t flow;
    bool has_own_flows; /* it is a recording */
    bool names_handles; /* it is that, or generated */
    /* With a depth, latency starts when a request gets a slot. With 0, when it is due. */
    uint64_t depth;
    uint64_t refill_at;                /* once it is full, it waits until so few are outstanding */
    uint64_t start_ns, stop_ns;        /* the source's time 0; nothing arrives from the second on */
    bool merges_flushes, queues_trims; /* they are system calls, which go through a call queue */
    bool has_alarms;                   /* its marks are for the player's observer */
    zbd_job *zbd;                      /* or NULL */
} feed_plan;

/* A request's context: its feed's index, whether it is blocking, and the bytes that it moves. */
enum { FEED_SHIFT = 32 };
#define BLOCKING (UINT64_C(1) << 31)

/* The threads on which a job's syncs wait. */
typedef struct sync_workers {
    uint64_t made, busy, woken_ns;
} sync_workers;

typedef struct feed {
    feed_plan plan;
    uintptr_t context; /* of its next request, but for the bytes */
    request *batch, *next, *end;
    size_t room;
    uint64_t handles; /* the drive's, if its requests name them */
    uint64_t outstanding, most_outstanding;
    uint64_t wake_below; /* outstanding requests; 0 unless it waits for that */
    uint64_t ready_ns;   /* nothing arrives sooner */
    uint64_t completed_ns;
    bool is_diverted;                /* it has zones, or uses a call queue */
    bool awaits_call, outlasts_stop; /* of a blocking call */
    sync_workers workers;
    request queued_trim;
    bool has_stopped;
    /* With a depth, when each slot was last freed: a ring. A request that the model had no room
     * for still arrived then. */
    uint64_t *freed_ns, *ring_end, *next_freed, *next_taken;
    uint64_t arrival_ns, turn; /* in the heap */
    struct feed *next_woken;
} feed;

/* The feed reads `room` requests at a time. */
void feed_start(feed *, const feed_plan *, size_t room);
void feed_free(feed *);

static inline uint64_t *feed_next_slot(const feed *of, uint64_t *slot)
{
    return slot + 1 == of->ring_end ? of->freed_ns : slot + 1;
}

/* By the next arrival, and among equals in the order of adding. */
typedef struct feed_heap {
    feed **all; /* the owner gives it room for every feed */
    size_t count;
    uint64_t turns;
} feed_heap;

void feed_heap_add(feed_heap *, feed *, uint64_t arrival_ns);
feed *feed_heap_take(feed_heap *);

#endif
