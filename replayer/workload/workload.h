/* SPDX-License-Identifier: MIT */
/* A generated load, described in fio's words. docs/reference/workloads.md lists them. */
#ifndef WORKLOAD_WORKLOAD_H
#define WORKLOAD_WORKLOAD_H

#include "distribution.h"
#include "setup.h"

#define UNLIMITED UINT64_MAX

typedef struct workload {
    bool is_random;
    double read_share;
    ftl_op other_op; /* of the requests that are not reads */
    split sizes;     /* in bytes */
    uint64_t smallest_bytes, alignment_bytes;
    uint64_t offset_bytes, size_bytes; /* the region */
    distribution addresses;
    uint64_t most_requests, most_bytes; /* may be UNLIMITED */
    uint64_t runtime_ns;                /* 0: no limit */
    uint64_t iodepth;                   /* 0: no limit */
    uint64_t rate_iops;                 /* 0: as fast as the drive allows */
    bool poisson;
    uint64_t writes_per_flush; /* 0: no flushes */
    bool fua;
    uint64_t seed;
} workload;

/* Refuses a load that is malformed or does not fit. `queue_depth`, unless 0, is the iodepth. */
workload workload_parse(const char *text, const setup *drive, uint64_t queue_depth);

#endif
