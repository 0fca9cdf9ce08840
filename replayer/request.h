/* SPDX-License-Identifier: MIT */
/* Requests as the replayer holds them, and the interface of whatever supplies them. */
#ifndef REQUEST_H
#define REQUEST_H

#include <nvme-ftl.h>

/* Lines of a recording that travel among its requests. They continue ftl_op. */
enum {
    FIRST_MARK = 11,
    MARK_RESET = FIRST_MARK, /* the figures start afresh */
    MARK_PAUSE,              /* they leave out what follows */
    MARK_RESUME,
    MARK_DONE, /* `offset_bytes` is a request's index, and `size_bytes` its latency in ns */
    MARK_END,
};

#define REQUEST_SIZE_BITS 45 /* holds NVMe's longest trim */
#define REQUEST_MAX_SIZE ((UINT64_C(1) << REQUEST_SIZE_BITS) - 1)
#define REQUEST_DEVICE_BITS 14

/* Packed, because a whole trace is spooled in this form. */
typedef struct request {
    uint64_t time_ns;
    uint64_t offset_bytes;
    uint64_t size_bytes : REQUEST_SIZE_BITS;
    uint64_t device : REQUEST_DEVICE_BITS;
    uint64_t op : 4;
    uint64_t fua : 1;
} request;

static inline bool op_has_range(unsigned op)
{
    return (1U << FTL_READ | 1U << FTL_WRITE | 1U << FTL_TRIM | 1U << FTL_WRITE_ZEROES) >> op & 1;
}

static inline bool op_steers_figures(unsigned op)
{
    return op >= MARK_RESET && op <= MARK_RESUME;
}

static inline void steer_figures(ftl_drive *drive, unsigned mark)
{
    if (mark == MARK_RESET)
        ftl_reset_counters(drive);
    else if (mark == MARK_PAUSE)
        ftl_pause_counters(drive);
    else
        ftl_resume_counters(drive);
}

static inline ftl_request request_for_drive(const request *from)
{
    return (ftl_request){
        .op = (ftl_op)from->op,
        .flags = from->fua ? FTL_FUA : 0,
        .offset_bytes = from->offset_bytes,
        .size_bytes = from->size_bytes,
    };
}

/* Supplies requests in time order, in batches so that the cost of a call is shared. */
typedef struct request_source {
    /* Returns how many it stored, at most `room`; 0 at the end. */
    size_t (*read)(struct request_source *self, request *batch, size_t room);
    uint64_t expected_requests; /* for progress; 0 if unknown */
} request_source;

#endif
