/* SPDX-License-Identifier: MIT */
/* Dies, channels and commands in progress. Private to the NAND model. */
#ifndef NAND_DIE_H
#define NAND_DIE_H

#include "array.h"
#include "schedulers/die_scheduler.h"

enum phase {
    PHASE_INPUT,
    PHASE_REDIRECT, /* a copy-back's second command */
    PHASE_OUTPUT,
    /* The rest are in the cells. */
    PHASE_FETCH, /* a copy-back's read */
    PHASE_CELL,
    PHASE_SUSPEND, /* of a program or an erase, until the cells are free for reads */
};

/* An unbroken stretch in which a die or a channel served one owner. */
struct run {
    uint64_t owner, start_ns, end_ns;
    uint64_t cell_ns;
};

struct command {
    struct timer timer;
    struct nand_die *die;
    struct nand_array *array; /* the die's, and its queue: every phase needs them */
    struct event_queue *events;
    struct list ops;
    uint32_t op_count;
    enum nand_kind kind;
    enum nand_class traffic;
    enum phase phase;
    uint64_t owner, ticket; /* of its first operation */
    bool holds_channel;
    bool is_parked; /* its next phase needs the cells or the register of the command ahead */
    bool is_interleaved, is_cached, is_hidden;
    uint32_t suspensions;
    uint64_t cell_left_ns;             /* when the cell phase began, or was suspended */
    uint64_t hold_left_ns;             /* of that, the wait for power with which it starts */
    uint64_t since_ns;                 /* of the present phase or wait */
    uint64_t channel_ns[NAND_CLASSES]; /* the channel's clock when the wait began */
    struct list channel_link;
};

struct nand_channel {
    bool is_held;
    struct list waiting;
    struct busy_clock clock;
    struct run run;
};

struct nand_die {
    struct nand_array *array;
    struct nand_channel *channel;
    struct nand_chip *chip;
    struct list reads, writes; /* waiting; erases and copy-backs are among the writes */
    uint32_t overtakes;
    uint32_t waiting_host_reads; /* counted only if the part can suspend */
    /* `next` overlaps `current` in a cache read or a cache program. */
    struct command *current, *next;
    struct command *suspended; /* never beside a `next` */
    uint32_t reads_in_suspension;
    struct busy_clock clock;
    struct run run;
    struct command commands[2];
    struct passing passing; /* under a scheduler that sees the whole queue */
};

/* command.c */

/* Starts the die's next command, if it has one and is free to. */
void die_dispatch(struct nand_die *die);

/* The `fire` of a command's timer. */
void command_end_phase(struct timer *timer);

/* Suspends the die's program or erase, if a host read waits and the part allows it. */
void die_consider_suspending(struct nand_die *die);

/* chip.c */

/* With nand.die_batches: whether the die has to wait for the others of its chip. */
bool chip_holds_back(const struct nand_die *die);
/* Adds the time that an operation was held back to its waits. Its die has just taken it. */
void chip_charge_wait(const struct nand_die *die, struct nand_op *op);
/* Ends the chip's batch: the die's command, of that class, was its last. */
void chip_end_batch(struct nand_die *die, enum nand_class traffic);
/* Tells the array's listener of each idle chip on the die's channel. */
void chip_announce_channel(const struct nand_die *die);

/* channel.c */

/* Starts the transfer of the command's phase, now or once the channel is free. */
void channel_ask(struct command *command);
/* For a command that holds the channel already, or whose phase takes no time. */
void channel_transfer(struct command *command);
/* Passes the channel on, if the command holds it. */
void channel_release(struct command *command);

/* cell_time.c */

/* The time of the cell phase that the command enters. Draws the variation, and counts retries. */
uint64_t varied_cell_time_ns(const struct command *command);

/* supply.c. All need the array to have a supply. */

/* Returns how long the command must wait for power before its cells work for `work_ns`. */
uint64_t supply_hold_cells(struct command *command, uint64_t work_ns);

/* Takes the wait for power out of a phase that has been counted as work, and returns it. */
uint64_t supply_take_wait(struct command *command);

/* Counts the energy of so much of the present phase. */
void supply_add_work(const struct command *command, uint64_t length_ns);

/* scheduler.c */

/* The waiting operation to serve next, or NULL. */
struct nand_op *scheduler_peek(struct nand_die *die);

/* Takes the operation that scheduler_peek() named out of its queue. */
void scheduler_take(struct nand_die *die, struct nand_op *op);

/* Takes out a waiting operation that can join the command in another plane. NULL if none can. */
struct nand_op *scheduler_take_partner(struct command *command);

/* Whether `op` may start under the die's current command, by cache read or cache program. */
bool scheduler_can_overlap(const struct nand_die *die, const struct nand_op *op);

/* array.c */

/* Says that `op` has its die, and its channel if it needs that first. */
void note_started(struct nand_array *array, const struct nand_op *op);

void start_in_cells(struct nand_array *array, enum nand_kind kind, struct nand_address address,
                    const struct nand_address *source);
void finish_in_cells(struct nand_array *array, enum nand_kind kind, struct nand_address address);

static inline void busy_start(struct busy_clock *clock, enum nand_class traffic, uint64_t now_ns)
{
    clock->offset_ns[traffic] -= now_ns;
    clock->holders[traffic]++;
}

static inline void busy_stop(struct busy_clock *clock, enum nand_class traffic, uint64_t now_ns)
{
    clock->offset_ns[traffic] += now_ns;
    clock->holders[traffic]--;
}

static inline uint64_t now_of(const struct command *command)
{
    return command->events->now_ns;
}

static inline struct nand_op *first_op(const struct command *command)
{
    return CONTAINER_OF(command->ops.next, struct nand_op, link);
}

static inline struct nand_op *last_op(const struct command *command)
{
    return CONTAINER_OF(command->ops.previous, struct nand_op, link);
}

/* Continues the run if `owner` follows itself without a gap, and starts a new one otherwise. */
static inline void run_serve(struct run *run, uint64_t owner, uint64_t now_ns)
{
    if (run->owner != owner || run->end_ns < now_ns)
        *run = (struct run){.owner = owner, .start_ns = now_ns};
    run->end_ns = TIME_NEVER;
}

/* How much of a wait that began at `since_ns` was spent behind the waiter's own owner. */
static inline uint64_t run_own_wait(const struct run *run, uint64_t owner, uint64_t since_ns,
                                    uint64_t now)
{
    return owner && run->owner == owner ? now - max_u64(run->start_ns, since_ns) : 0;
}

static inline bool takes_data(const struct command *command)
{
    return command->kind == NAND_PROGRAM || command->kind == NAND_PARTIAL_PROGRAM;
}

#define FOR_EACH_OP(op, head)                                                                      \
    for (struct nand_op * (op) = CONTAINER_OF((head)->next, struct nand_op, link);                 \
         &(op)->link != (head); (op) = CONTAINER_OF((op)->link.next, struct nand_op, link))

/* The same for a command's operations, and quicker, since it always has one. */
#define FOR_EACH_OP_OF(op, command)                                                                \
    for (struct nand_op * (op) = first_op(command), *seen = NULL;                                  \
         !seen || &(op)->link != &(command)->ops;                                                  \
         seen = (op), (op) = CONTAINER_OF((op)->link.next, struct nand_op, link))

#endif
