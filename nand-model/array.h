/* SPDX-License-Identifier: MIT */
/*
 * The timing of an array of NAND chips.
 *
 * An operation queues at its die. The die's scheduler makes it a command, alone or with partners in
 * other planes, and the command holds the die while it passes through its phases:
 *
 *     read       input (command)           cell   output (data)
 *     program    input (command and data)  cell
 *     erase      input (command)           cell
 *     copy-back  input (command)           cell   input (command)   cell
 *
 * A host read may suspend the cell phase of a program or an erase. The die then serves host reads
 * alone, and resumes when none is left.
 *
 * Input and output also need the channel, which serves commands in the order of asking. Nothing is
 * fixed at submission, so every wait is real contention, and is charged to the class that caused
 * it.
 */
#ifndef NAND_ARRAY_H
#define NAND_ARRAY_H

#include "cells.h"
#include "event_queue.h"
#include "support/list.h"

enum nand_kind {
    NAND_READ,
    NAND_PROGRAM,
    NAND_ERASE,
    NAND_COPY_BACK,
    NAND_PARTIAL_PROGRAM,
    NAND_KINDS
};

/* Whose work an operation is. Only operations of one class share a command. */
enum nand_class { NAND_HOST, NAND_GC, NAND_MAP, NAND_CLASSES };

/* Where an operation's time went. The fields sum to its time from submission to completion. */
struct nand_time {
    uint64_t cell_ns, bus_ns;
    uint64_t behind_ns[NAND_CLASSES];
};

/*
 * An owner is a request, or other work whose time is followed. Its low bits are the number of its
 * flow plus one, or 0 if it has none, so whoever sees an operation can tell whose it is.
 */
#define OWNER_FLOW_BITS 11
#define NO_FLOW UINT32_MAX

static inline uint32_t owner_flow(uint64_t owner)
{
    return (uint32_t)(owner & ((1U << OWNER_FLOW_BITS) - 1)) - 1;
}

/* What an operation is for, where its kind and class do not say. Only observers read it. */
enum nand_purpose {
    NAND_PLAIN,
    NAND_JOURNAL,
    NAND_WORD_LINE,
    NAND_READ_AHEAD,
    NAND_RETRY,
    NAND_RECLAIM,
    NAND_REFRESH,
    NAND_PARITY,
    NAND_REBUILD,
    NAND_HELD,
    NAND_PURPOSES
};

struct nand_op {
    /* Set by the submitter. */
    enum nand_kind kind;
    enum nand_class traffic;
    struct nand_address address;
    struct nand_address source; /* of a copy-back */
    uint32_t bytes;             /* to move over the channel */
    bool fails;                 /* a program that takes its time, and leaves its page unreadable */
    uint8_t purpose;            /* enum nand_purpose */
    uint64_t *meter_ns;         /* if not NULL, gains the work of a command that it leads */
    uint64_t owner;             /* if not 0, waiting behind the same owner counts as own work */

    /* Set by the array. */
    uint32_t plane;
    bool is_closed; /* its command takes no more partners */
    uint64_t ticket, submitted_ns;

    uint64_t queued_ns; /* at its die; TIME_NEVER until then */
    uint64_t trigger;   /* the event queue's trigger at that time */
    struct nand_time spent;
    struct list link;
};

/* Time in use, by class. Any number of holders may overlap. */
struct busy_clock {
    uint64_t offset_ns[NAND_CLASSES];
    uint64_t holders[NAND_CLASSES];
};

static inline uint64_t busy_ns(const struct busy_clock *clock, enum nand_class traffic,
                               uint64_t now)
{
    return clock->offset_ns[traffic] + clock->holders[traffic] * now;
}

struct nand_counters {
    uint64_t operations[NAND_KINDS];
    uint64_t work_ns; /* the cell and bus time of their commands */
    uint64_t multi_plane_commands;
    uint64_t suspensions;
    uint64_t read_retries;
    uint64_t lost_units;          /* counted by the array's owner, as it fails to move them */
    uint64_t hidden_erases;       /* erases that began and ended while another chip worked */
    uint64_t started[NAND_KINDS]; /* the total of which the next four are shares */
    uint64_t in_multi_plane[NAND_KINDS]; /* operations that shared their command */
    uint64_t interleaved[NAND_KINDS];    /* started while another die of the chip worked */
    uint64_t both[NAND_KINDS];
    uint64_t cached[NAND_KINDS]; /* overlapped the die's previous command */
    uint64_t host_operations[NAND_KINDS];
    uint64_t host_queued_ns[NAND_KINDS]; /* waiting for a die, or for a channel to start on */
};

struct nand_plane {
    struct nand_die *die; /* where its operations queue: its chip, if dies do not interleave */
    uint32_t die_number;
    uint64_t operations[NAND_KINDS];
    uint64_t uncounted_ns[NAND_CLASSES]; /* its die's busy time when the counters were reset */
};

struct nand_chip {
    uint32_t working_dies;
    uint32_t inputs; /* commands whose input has yet to cross the channel */
    uint64_t busy_since_ns;
    enum nand_class last_traffic; /* of the command that left it idle */
};

/* A stretch of a command in the cells or on the channel, for an observer. */
struct nand_phase {
    uint64_t command; /* the same in all its phases */

    uint64_t start_ns, end_ns;
    uint32_t die, row, page; /* the row is the block's number in its plane */
    uint8_t kind, traffic, purpose, planes;
    bool in_cells;
};

/* `op` is the one on the channel, or else the first. Returns the trigger of what follows. */
typedef uint64_t nand_phase_fn(void *observer, const struct nand_phase *phase,
                               const struct nand_op *op);
typedef void nand_done_fn(void *context, struct nand_op *op);
/* The chip is idle, and it or its channel has just become so. It must only schedule work. */
typedef void nand_idle_fn(void *context, uint32_t chip);

struct nand_array {
    const struct nand_part *part;
    struct nand_cells *cells;
    struct event_queue *events;
    nand_done_fn *on_done;
    void *context;
    nand_phase_fn *on_phase; /* called as each ends, unless NULL */
    void *observer;
    struct nand_supply *supply; /* optional */
    bool is_watched;            /* set it with `on_phase` or `supply` */
    nand_idle_fn *on_idle;      /* optional */
    void *idle_context;
    ftl_policy *scheduler; /* the array's owner sets it, with nand_array_schedule_by() */
    bool shows_queue;      /* the scheduler has `choose` */

    uint32_t plane_count;
    struct nand_plane *planes;
    struct nand_die *dies;
    struct nand_channel *channels;
    struct nand_chip *chips;
    uint64_t tickets;
    uint64_t random;      /* for the variation of times */
    bool has_plain_times; /* each kind of command takes its one key's time */
    bool has_plain_cells; /* and there is no supply */
    bool can_suspend;

    /* With in-order issue. */
    struct list unissued;
    struct nand_op *unstarted;
    struct timer issue_timer;
    uint64_t inherited_ns[NAND_CLASSES]; /* of its waits, those from before it was issued */
    uint64_t held_up_ns[NAND_CLASSES]; /* the waits of all issued operations before they started */

    uint64_t read_retries; /* since the drive was made */
    struct busy_clock all_dies, all_channels;
    struct nand_counters counters;
};

void nand_array_init(struct nand_array *array, struct nand_cells *cells, struct event_queue *events,
                     nand_done_fn *on_done, void *context);
void nand_array_schedule_by(struct nand_array *array, ftl_policy *scheduler);
void nand_array_destroy(struct nand_array *array);

/* Queues the operation. `on_done` is called from a timer, never from here. */
void nand_submit(struct nand_array *array, struct nand_op *op);

/* Carries an operation out at once, by the same rules, in no time and uncounted. */
void nand_apply(struct nand_array *array, enum nand_kind kind, struct nand_address address,
                struct nand_address source);

/* A power cut: every operation is abandoned where it stands. The caller clears the timers. */
void nand_array_halt(struct nand_array *array);

void nand_array_reset_counters(struct nand_array *array);

/* A copy for the caller to free(). Restoring it forgets all that was counted since. */
struct nand_saved_counters *nand_array_save_counters(const struct nand_array *array);
void nand_array_restore_counters(struct nand_array *array, const struct nand_saved_counters *saved);

/* Since the counters were reset. If dies do not interleave, it is that of the die's chip. */
uint64_t nand_die_busy_ns(const struct nand_array *array, uint32_t die, enum nand_class traffic);

bool nand_plane_is_idle(const struct nand_array *array, uint32_t plane);
/* The operations that wait at the plane's die, or run there. It counts them one by one. */
uint32_t nand_die_load(const struct nand_array *array, uint32_t plane);
bool nand_channel_is_idle(const struct nand_array *array, uint32_t channel);

static inline bool nand_chip_is_idle(const struct nand_array *array, uint32_t chip)
{
    return array->chips[chip].working_dies == 0;
}

/* Whether the chip has just begun to work, so that its other dies can still join in. */
static inline bool nand_batch_is_open(const struct nand_array *array, uint32_t chip)
{
    const struct nand_chip *state = &array->chips[chip];
    return state->inputs > 0 ||
           (state->working_dies > 0 && state->busy_since_ns == array->events->now_ns);
}

/* The address rules: whether two addresses fit one multi-plane command, or one copy-back. */
bool nand_can_pair(const struct nand_array *array, struct nand_address a, struct nand_address b);
bool nand_can_copy_back(const struct nand_array *array, struct nand_address source,
                        struct nand_address destination);

#endif
