/* SPDX-License-Identifier: MIT */
/* Makes the requests of a workload. */
#ifndef WORKLOAD_GENERATOR_H
#define WORKLOAD_GENERATOR_H

#include "request.h"
#include "workload.h"

typedef struct generator {
    request_source source;
    workload load;
    /* Separate, so that changing the mix or the rate leaves the addresses as they were. */
    random_stream addresses, sizes, directions, gaps;
    uint64_t requests, bytes; /* made so far */
    uint64_t cursor_bytes[2]; /* within the region: as in fio, reads have one of their own */
    uint64_t last_size_bytes;
    uint64_t unflushed_writes;
    uint64_t time_ns;
    double time_fraction_ns;
} generator;

generator generator_start(const workload *);

#endif
