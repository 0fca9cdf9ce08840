/* SPDX-License-Identifier: MIT */
/* Requests as the replayer holds them, and the interface of whatever supplies them. */
#ifndef REQUEST_H
#define REQUEST_H

#include <nvme-ftl.h>

/* Control markers, which travel among requests. They are numbered after FTL_FORMAT. */
enum {
    PACKED_COMMAND =
        FTL_FORMAT + 1, /* a zone's, or one with a flag other than FUA: see packed_size() */
    FIRST_MARK,
    /* From a job, for the player: */
    MARK_SLEEP = FIRST_MARK, /* until `size_bytes` requests are left, then for `offset_bytes` ns */
    /* The next request is a system call that returns when it is done. With `fua`, it ends a pass,
     * and is made even after the job's time is up. */
    MARK_BLOCKING,
    /* Lines of a recording. A name is the index, in `offset_bytes`, of one that it keeps. */
    MARK_FLOW,   /* names the flow in `device`, whose weight is in `size_bytes` */
    MARK_PHASE,  /* names a phase that starts; or with `fua`, a fault that is armed; or see below */
    MARK_RESET,  /* the figures start afresh */
    MARK_PAUSE,  /* they leave out what follows */
    MARK_RESUME, /* or with `fua`, the drive is shelved for `offset_bytes` ns */
    /* `offset_bytes` is a request's index, and `size_bytes` its latency in ns. With `fua`, the
     * host aborted that request. */
    MARK_DONE,
    MARK_END,
};

_Static_assert(MARK_END < 16, "a request's `op` has four bits");

/*
 * A MARK_PHASE whose `size_bytes` is one of the first two has no name. Its `offset_bytes` is the
 * state; and for APST, above that, the state to go to and the idle time. With IS_ORDER, its name is
 * an order of ftl_manage().
 */
enum { SETS_POWER_STATE = 1, SETS_APST, IS_ORDER };
enum { POWER_STATE_LIMIT = 32 };

static inline bool mark_is_fault(unsigned op, bool fua, uint64_t size_bytes)
{
    return op == MARK_PHASE && fua && size_bytes == 0;
}

static inline bool mark_sets_power(unsigned op, uint64_t size_bytes)
{
    return op == MARK_PHASE && (size_bytes == SETS_POWER_STATE || size_bytes == SETS_APST);
}

#define REQUEST_SIZE_BITS 45 /* holds NVMe's longest trim */
#define REQUEST_MAX_SIZE ((UINT64_C(1) << REQUEST_SIZE_BITS) - 1)
#define REQUEST_DEVICE_BITS 14
/* From a recording or a job, `device` is a flow, and above it an FDP handle. */
#define REQUEST_HANDLE_SHIFT 10
#define NEXT_UNIT_BYTES REQUEST_MAX_SIZE /* as a flush's size, it stands for FTL_NEXT_UNIT */

/* Packed, because a whole trace is spooled in this form. */
typedef struct request {
    uint64_t time_ns;
    uint64_t offset_bytes;
    uint64_t size_bytes : REQUEST_SIZE_BITS;
    uint64_t device : REQUEST_DEVICE_BITS;
    uint64_t op : 4;
    uint64_t fua : 1;
} request;

static inline request mark_wait(uint64_t most_left, uint64_t sleep_ns)
{
    return (request){0, sleep_ns, most_left & REQUEST_MAX_SIZE, .op = MARK_SLEEP};
}

static inline uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static inline bool op_has_range(unsigned op)
{
    return (1U << FTL_READ | 1U << FTL_WRITE | 1U << FTL_TRIM | 1U << FTL_WRITE_ZEROES) >> op & 1;
}

enum { PACKED_OP_SHIFT = 32, PACKED_FLAGS_SHIFT = 36 };

/* The size of a PACKED_COMMAND also holds its operation, and its flags other than FUA. */
static inline uint64_t packed_size(ftl_op op, uint32_t flags, uint64_t size_bytes)
{
    return (size_bytes < UINT32_MAX ? size_bytes : UINT32_MAX) | (uint64_t)op << PACKED_OP_SHIFT |
           (uint64_t)flags << PACKED_FLAGS_SHIFT;
}

static inline void request_pack(request *item, ftl_op op, uint32_t flags, uint64_t size_bytes)
{
    item->op = PACKED_COMMAND;
    item->size_bytes = packed_size(op, flags, size_bytes) & REQUEST_MAX_SIZE;
}

static inline void request_unpack(ftl_request *packed)
{
    packed->op = (ftl_op)(packed->size_bytes >> PACKED_OP_SHIFT & 15U);
    packed->flags |= (uint32_t)(packed->size_bytes >> PACKED_FLAGS_SHIFT);
    packed->size_bytes &= UINT32_MAX;
}

static inline ftl_sized_request request_for_drive(const request *from, uint32_t flow,
                                                  uintptr_t context)
{
    ftl_sized_request command = {
        .size = sizeof(ftl_sized_request),
        .flow = flow,
        .request =
            {
                .op = (ftl_op)from->op,
                .flags = from->fua ? FTL_FUA : 0,
                .offset_bytes = from->offset_bytes,
                .size_bytes = from->size_bytes,
                .context = (void *)context, // NOLINT(performance-no-int-to-ptr)
            },
    };

    if (from->op == PACKED_COMMAND)
        request_unpack(&command.request);
    return command;
}

static inline uint32_t request_flow(const request *recorded)
{
    return recorded->device % FTL_MAX_FLOWS;
}

/* For a drive with so many handles. As in NVMe, one that it lacks means the first. */
static inline void request_place(const request *from, ftl_sized_request *command, uint64_t handles)
{
    uint64_t handle = from->device >> REQUEST_HANDLE_SHIFT;

    command->handle = handle < handles ? handle : 0;
    if (from->op == FTL_FLUSH && from->size_bytes == NEXT_UNIT_BYTES && handle < handles)
        command->request.flags |= FTL_NEXT_UNIT;
}

enum { LEAST_ROOM = 8 };

/* Supplies requests in time order, in batches so that the cost of a call is shared. */
typedef struct request_source {
    /* Returns how many it stored, at most `room`, which is LEAST_ROOM or more; 0 at the end. */
    size_t (*read)(struct request_source *self, request *batch, size_t room);
    uint64_t expected_requests; /* for progress; 0 if unknown */
    char *const *names;         /* a recording's, or NULL */
    /* Set by the player before it reads: */
    uint64_t now_ns; /* from the source's start, when the next request could go */
    uint64_t syncs_in_flight;
    bool is_stopped; /* its time is up: it drops the rest, and gives only what it must end with */
} request_source;

#endif
