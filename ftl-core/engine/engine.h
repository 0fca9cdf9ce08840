/* SPDX-License-Identifier: MIT */
/*
 * Runs a graph of operations in time. All waiting in the core happens here.
 *
 * A task is a step of ordinary sequential code. It changes state, emits operations, names those it
 * waits for, and returns; it is run again when they are done. An operation is timed work: on flash,
 * on the link or on a core. It may name an earlier one that it must follow, and holds nothing while
 * it waits. Tasks run one at a time from a queue, so no code is ever re-entered.
 *
 * A NULL operation is one that is already done. With timing off every operation is, so the same
 * code runs straight through. A pointer to an operation is good until the present step returns;
 * keep an op_ref for longer.
 */
#ifndef FTL_ENGINE_H
#define FTL_ENGINE_H

#include "array.h"
#include "engine/ledger.h"
#include "support/pool.h"

struct task {
    struct task *next; /* in the ready queue or a wait queue */
    void (*run)(struct task *task);
    uint32_t waits;
    uint64_t owner;        /* the request that it works for, or 0 */
    struct ledger *ledger; /* charged for its waits, or NULL */
};

struct task_queue {
    struct task *first, *last;
};

/* A resource that serves in order of arrival: a controller core, or a direction of the link. */
struct server {
    uint64_t free_at_ns, busy_ns;
};

static inline struct server *server_first_free(struct server *servers, uint64_t count)
{
    struct server *first = servers;
    for (uint64_t index = 1; index < count; index++) {
        if (servers[index].free_at_ns < first->free_at_ns)
            first = &servers[index];
    }
    return first;
}

/* The class of work that an operation counts as, and the request that it serves. */
struct actor {
    enum nand_class traffic;
    uint64_t owner;
    uint64_t *meter_ns; /* if not NULL, gains its part of flash.work_ns */
    enum nand_purpose purpose;
};

/* Gives the work a purpose, unless it has one already. */
static inline struct actor actor_for(struct actor actor, enum nand_purpose purpose)
{
    actor.purpose = actor.purpose == NAND_PLAIN ? purpose : actor.purpose;
    return actor;
}

struct edge {
    struct edge *next;
    struct task *task;
};

struct op {
    struct task task; /* starts it */
    struct engine *engine;
    uint64_t serial; /* 0 once it is done */
    /* What another owner's wait for it is charged to. With CELL, it counts as the waiter's own. */
    ftl_cause cause;
    struct task *first_waiter;
    struct edge *more_waiters, *last_waiter;
    struct ledger ledger; /* only if it has an owner */
    union {
        struct {
            struct timer timer;
            struct server *server;
            uint64_t duration_ns;
            struct arbiter *arbiter;
            uint32_t input;
        };
        struct {
            void *medium; /* whoever carries it out */
            struct nand_op nand;
        };
    };
};

struct op_ref {
    struct op *op;
    uint64_t serial;
};

struct engine {
    struct event_queue events;
    bool is_timed;
    struct task_queue ready;
    struct pool ops, edges;
    uint64_t serials, owners;
};

void engine_init(struct engine *engine);

/* Drops every timer, task and operation. The time stands, and the engine can be used again. */
void engine_clear(struct engine *engine);

/* Runs the ready tasks, and those that they make ready, without advancing time. */
void engine_settle(struct engine *engine);
void engine_run_until(struct engine *engine, uint64_t until_ns);

static inline uint64_t engine_now(const struct engine *engine)
{
    return engine->events.now_ns;
}

/* Returns a new owner, which is greater than any before and never 0. `flow` may be NO_FLOW. */
static inline uint64_t engine_new_owner(struct engine *engine, uint32_t flow)
{
    return ++engine->owners << OWNER_FLOW_BITS | (uint32_t)(flow + 1);
}

/* Tasks */

static inline void task_queue_append(struct task_queue *queue, struct task *task)
{
    task->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = task;
    queue->last = task;
}

static inline struct task *task_queue_take(struct task_queue *queue)
{
    struct task *task = queue->first;
    if (task)
        queue->first = task->next;
    return task;
}

/* The task must not be ready or waiting already. */
static inline void task_schedule(struct engine *engine, struct task *task)
{
    task_queue_append(&engine->ready, task);
}

/* For code that runs with timing off, and calls engine_settle() where a task would wait. */
void task_do_nothing(struct task *task);

/* Returns whether the task now has anything to wait for; if so, it runs when all that is done. */
bool task_wait(struct task *task, struct op *op);

/*
 * Ends one of the waits that were counted in `waits` by hand. If it was the last, the task runs,
 * and its time is shared out as `source`'s was: as its own work, or as another request's.
 */
void task_release(struct engine *engine, struct task *task, const struct ledger *source,
                  bool is_own_work);

/* Makes the task wait until task_wake_all(), which charges that wait to `cause`. */
static inline void task_park(struct task_queue *queue, struct task *task)
{
    task->waits++;
    task_queue_append(queue, task);
}

void task_wake_all(struct engine *engine, struct task_queue *queue, ftl_cause cause);

/* Operations */

/* To add a kind of operation: create it, fill it in and launch it. `start` leads to op_finish(). */
struct op *op_create(struct engine *engine, void (*start)(struct task *), uint64_t owner,
                     ftl_cause cause);
struct op *op_launch(struct op *op, struct op *after);
void op_finish(struct op *op);
/* A timer's `fire`, for an operation that was all service: charges its time, and finishes it. */
void op_finish_service(struct timer *timer);

/* Returns an operation that is done when both of these are. */
struct op *op_join(struct op *a, struct op *b, uint64_t owner);

/* Queues work at a server. Work that takes no time makes no operation, and returns `after`. */
struct op *op_serve(struct engine *engine, struct server *server, uint64_t duration_ns,
                    ftl_cause cause, uint64_t owner, struct op *after);

static inline struct op_ref op_remember(struct op *op)
{
    return (struct op_ref){op, op ? op->serial : 0};
}

/* Returns the remembered operation, or NULL once it is done. */
static inline struct op *op_recall(struct op_ref ref)
{
    return ref.op && ref.op->serial == ref.serial ? ref.op : NULL;
}

#endif
