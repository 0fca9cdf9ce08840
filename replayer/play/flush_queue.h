/* SPDX-License-Identifier: MIT */
/*
 * Merges fsyncs as Linux's block layer does, for a host with one CPU and so one hardware queue.
 *
 * The drive has at most one flush at a time. The syncs that arrive meanwhile share the next one.
 * io_uring runs each sync on a worker thread, and has only a few of those for each job.
 */
#ifndef PLAY_FLUSH_QUEUE_H
#define PLAY_FLUSH_QUEUE_H

#include "feed.h"

enum { IO_URING_WORKERS = 4 }; /* for each CPU */

/* A feed appears once for each of its syncs. */
typedef struct feed_list {
    feed **all;
    size_t count;
} feed_list;

typedef struct flush_queue {
    feed_list pending, running, done; /* for the next flush, in this one, and in the last */
} flush_queue;

typedef struct flush_host {
    void (*send)(void *context, feed *first); /* a flush to the drive, in this feed's name */
    void (*release)(void *context, feed *);   /* one of its syncs is done */
    void *context;
} flush_host;

void flush_queue_start(flush_queue *, size_t feed_count);
void flush_queue_free(flush_queue *);

/* Adds one of the feed's syncs. */
void flush_queue_add(flush_queue *, feed *, const flush_host *);

/* Call it when the flush that was sent has completed. */
void flush_queue_complete(flush_queue *, const flush_host *);

#endif
