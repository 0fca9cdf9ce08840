/* SPDX-License-Identifier: MIT */
/*
 * A parsed trace, kept in a nameless temporary file unless it is short.
 *
 * A trace must be seen whole before it runs, to know its size and what to place, and a loop reads
 * it again. Spooling does that for a pipe too, and unpacks and parses only once.
 */
#ifndef TRACE_SPOOL_H
#define TRACE_SPOOL_H

#include "request.h"

enum { SPOOL_SORT_WINDOW = 4096 }; /* how far back a request can always be moved */

typedef struct spool {
    int fd; /* -1 while everything fits in `pending` */
    uint64_t stored_count;
    size_t pending_count;
    request pending[4 * SPOOL_SORT_WINDOW];
} spool;

spool *spool_create(void);
void spool_clear(spool *);
void spool_free(spool *);

/* Moves all but the sort window to the file. */
void spool_spill(spool *);

/* Returns a new last request, for the caller to fill. */
static inline request *spool_append(spool *self)
{
    if (self->pending_count == sizeof(self->pending) / sizeof(request))
        spool_spill(self);
    return &self->pending[self->pending_count++];
}

/* Moves the last request back to its place in time. Returns how much it had to be delayed. */
uint64_t spool_sort_last(spool *);

static inline uint64_t spool_count(const spool *self)
{
    return self->stored_count + self->pending_count;
}

/* Copies requests from index `first` on. Returns how many, which is 0 only at the end. */
size_t spool_read(const spool *, uint64_t first, request *batch, size_t room);

/* Stores a batch that spool_read() gave, once it has been changed. */
void spool_replace(spool *, uint64_t first, const request *batch, size_t count);

/* Removes the latest recent request that differs only in time, from index `first` on, if any. */
bool spool_withdraw(spool *, request like, uint64_t first);

#endif
