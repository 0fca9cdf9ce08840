/* SPDX-License-Identifier: MIT */
#include "call_queue.h"

#include <stdlib.h>
#include <string.h>

#include "report.h"

enum { IO_URING_WORKERS = 4 }; /* for each CPU */

void call_queue_start(call_queue *self, size_t feed_count)
{
    self->pending.all = allocated(calloc(feed_count * IO_URING_WORKERS, sizeof(feed *)));
    self->running.all = allocated(calloc(feed_count * IO_URING_WORKERS, sizeof(feed *)));
    self->done.all = allocated(calloc(feed_count * IO_URING_WORKERS, sizeof(feed *)));
}

void call_queue_free(call_queue *self)
{
    free(self->pending.all);
    free(self->running.all);
    free(self->done.all);
    *self = (call_queue){0};
}

static void swap(feed_list *a, feed_list *b)
{
    feed_list was = *a;

    *a = *b;
    *b = was;
}

static void dispatch_first(call_queue *self)
{
    feed_list *pending = &self->pending;

    self->running.all[self->running.count++] = *pending->all;
    memmove(pending->all, pending->all + 1, --pending->count * sizeof(feed *));
    self->send(self->context, self->carrier, *self->running.all);
}

static void dispatch(call_queue *self)
{
    feed_list *pending = &self->pending;

    if (self->running.count || !pending->count || self->awaits_worker)
        return;
    if (!self->merges) {
        dispatch_first(self);
        return;
    }
    swap(&self->running, pending);
    self->send(self->context, self->carrier, *self->running.all);
}

static void enter(call_queue *self, feed *from)
{
    self->pending.all[self->pending.count++] = from;
    dispatch(self);
}

/*
 * Returns whether a worker takes the sync now. io_uring makes workers as they are needed. Once all
 * are made, it wakes only one of them for the syncs that are submitted together.
 */
static bool finds_worker(sync_workers *pool, uint64_t now_ns)
{
    bool wakes_one = pool->busy < pool->made && (!pool->busy || pool->woken_ns != now_ns);

    if (!wakes_one && pool->made == IO_URING_WORKERS)
        return false;
    pool->made += !wakes_one;
    pool->busy++;
    pool->woken_ns = now_ns;
    return true;
}

bool call_queue_add(call_queue *self, feed *from, bool by_worker, uint64_t now_ns)
{
    bool is_held = by_worker && !self->running.count && !self->awaits_worker;

    self->awaits_worker |= is_held;
    from->plan.source->syncs_in_flight += self->merges;
    if (!self->merges || finds_worker(&from->workers, now_ns))
        enter(self, from);
    return is_held;
}

bool call_queue_go_on(call_queue *self)
{
    if (self->awaits_worker) {
        self->awaits_worker = false;
        dispatch_first(self);
        return false;
    }
    self->done.count = 0;
    swap(&self->done, &self->running);
    /* The next flush goes from the interrupt, but the lock passes on once its holder has run. */
    self->awaits_worker = !self->merges && self->pending.count;
    dispatch(self);
    for (size_t i = 0; i < self->done.count; i++) {
        feed *of = self->done.all[i];
        if (self->merges && --of->plan.source->syncs_in_flight >= of->workers.busy)
            enter(self, of); /* its worker takes the next */
        else
            of->workers.busy -= self->merges;
        self->release(self->context, of);
    }
    return self->awaits_worker;
}
