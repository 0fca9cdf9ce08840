/* SPDX-License-Identifier: MIT */
/*
 * System calls of which Linux gives a drive one at a time, on a host with one CPU.
 *
 * The syncs that arrive during a flush share the next one. io_uring runs each sync on a worker
 * thread, and has only a few of those for each job. Blocking discards hold the device's lock, and
 * so go in turn.
 */
#ifndef PLAY_CALL_QUEUE_H
#define PLAY_CALL_QUEUE_H

#include "feed.h"

/* A feed appears once for each of its calls. */
typedef struct feed_list {
    feed **all;
    size_t count;
} feed_list;

typedef struct call_queue {
    bool merges; /* it is for syncs */
    bool awaits_worker;
    feed *carrier;                    /* the feed that takes its requests to the drive, or NULL */
    feed_list pending, running, done; /* those that wait, are at the drive, and were there last */
    void (*send)(void *context, feed *carrier, const feed *first); /* in that feed's name */
    void (*release)(void *context, feed *);                        /* one of its calls is done */
    void *context;
} call_queue;

/* Makes room in one whose other fields are set. */
void call_queue_start(call_queue *, size_t feed_count);
void call_queue_free(call_queue *);

/*
 * A worker thread runs only once its job has submitted all it can. If the queue is idle, a call
 * `by_worker` therefore waits for call_queue_go_on(), and this returns true.
 */
bool call_queue_add(call_queue *, feed *, bool by_worker, uint64_t now_ns);

/* Call it for that, and when the request that was sent has completed. Returns whether to call
 * it again, once the feeds that it has released have run. */
bool call_queue_go_on(call_queue *);

#endif
