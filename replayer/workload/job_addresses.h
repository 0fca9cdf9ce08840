/* SPDX-License-Identifier: MIT */
/*
 * Where each request of a fio job goes, and how large it is.
 *
 * fio does not steer a request back into its region. One that would start beyond it ends the pass,
 * and one of a fixed size may run over the region's end. Offsets here count from its start.
 */
#ifndef WORKLOAD_JOB_ADDRESSES_H
#define WORKLOAD_JOB_ADDRESSES_H

#include "random_map.h"
#include "workload.h"

typedef struct size_share {
    uint64_t bytes, percent;
} size_share;

typedef struct job_direction {
    uint64_t last_start_bytes, last_end_bytes;
    uint64_t blocks;         /* that a random offset is drawn from */
    uint64_t random_percent; /* percentage_random */
    fio_random sizes, jumps;
    size_t share_count; /* of bssplit, the rarest first */
    size_share shares[MOST_SHARES];
} job_direction;

typedef struct job_addresses {
    const workload *load;
    /* The commonest jobs take a short way. Each has one size for each kind of request. */
    enum { ANY_WAY, ALL_IN_ORDER, ALL_DRAWN, ALL_FROM_MAP } way;
    job_direction ways[DIRECTIONS];
    fio_random offsets, hot_zones;
    random_stream own; /* for the draws in which we do not follow fio's numbers */
    distribution skewed;
    random_map map;
    uint64_t shuffled; /* blocks that random_generator=lfsr has given */
    uint64_t run_left; /* of rw=randread:N */
} job_addresses;

void job_addresses_start(job_addresses *, const workload *);
void job_addresses_free(job_addresses *);

/* Starts the random numbers again. */
void job_addresses_reseed(job_addresses *);

/* Goes back to the region's start, and clears the random map. */
void job_addresses_rewind(job_addresses *);

/* Returns the next request's size, or 0 if the pass has nowhere left to go. */
uint64_t job_addresses_next(job_addresses *, ftl_op, uint64_t *offset_bytes);

/* For trimwrite: whether a trim is next. */
static inline bool job_addresses_want_trim(const job_addresses *self)
{
    return self->ways[FTL_TRIM].last_start_bytes == self->ways[FTL_WRITE].last_start_bytes;
}

#endif
