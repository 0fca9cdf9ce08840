/* SPDX-License-Identifier: MIT */
#include "flush_queue.h"

#include <stdlib.h>

#include "report.h"

void flush_queue_start(flush_queue *self, size_t feed_count)
{
    *self = (flush_queue){0};
    self->pending.all = allocated(calloc(feed_count * IO_URING_WORKERS, sizeof(feed *)));
    self->running.all = allocated(calloc(feed_count * IO_URING_WORKERS, sizeof(feed *)));
    self->done.all = allocated(calloc(feed_count * IO_URING_WORKERS, sizeof(feed *)));
}

void flush_queue_free(flush_queue *self)
{
    free(self->pending.all);
    free(self->running.all);
    free(self->done.all);
    *self = (flush_queue){0};
}

static void swap(feed_list *a, feed_list *b)
{
    feed_list was = *a;

    *a = *b;
    *b = was;
}

static void dispatch(flush_queue *self, const flush_host *host)
{
    if (self->running.count || !self->pending.count)
        return;
    swap(&self->running, &self->pending);
    host->send(host->context, self->running.all[0]);
}

void flush_queue_add(flush_queue *self, feed *from, const flush_host *host)
{
    if (from->plan.source->syncs_in_flight++ >= IO_URING_WORKERS)
        return;
    self->pending.all[self->pending.count++] = from;
    dispatch(self, host);
}

void flush_queue_complete(flush_queue *self, const flush_host *host)
{
    self->done.count = 0;
    swap(&self->done, &self->running);
    dispatch(self, host); /* from the interrupt, before any thread has woken */
    for (size_t i = 0; i < self->done.count; i++) {
        feed *of = self->done.all[i];
        if (--of->plan.source->syncs_in_flight >= IO_URING_WORKERS) {
            self->pending.all[self->pending.count++] = of;
            dispatch(self, host);
        }
        host->release(host->context, of);
    }
}
