/* SPDX-License-Identifier: MIT */
/*
 * The latest phases of all dies, and the chain of them that a request waited for.
 *
 * Each phase leaves its number as the event queue's trigger, so an operation knows the phase whose
 * end let it join its die, and a request the one that completed it. A chain goes back from there:
 * through what that operation queued behind at its die, then to the phase that let it join its die,
 * on whichever die, and so on until the request's arrival.
 */
#ifndef FTL_PHASE_LOG_H
#define FTL_PHASE_LOG_H

#include "array.h"

#define PHASE_LOG_REACH 65536 /* how far back a chain may go; the log holds twice as many */
#define MOST_LINKS 1024

/* Triggers that are no phase. An arrival's has the time of its submission in the lower bits. */
#define TRIGGER_IS_ARRIVAL (UINT64_C(1) << 63)
#define TRIGGER_IS_RECOVERY (UINT64_C(1) << 62)

struct logged_phase {
    struct nand_phase phase;
    uint64_t owner, queued_ns, trigger; /* of its operation */
    uint64_t previous;                  /* at its die */
};

/* Phases are numbered from 1. */
struct phase_log {
    const struct nand_array *array;
    struct logged_phase *ring;
    uint64_t count;
    uint64_t *last_at_die;
};

/* What is known of a request when it completes. */
struct chain_end {
    uint64_t owner, arrival_ns, trigger;
    uint64_t logged; /* the log's count */
};

struct chain_link {
    struct nand_phase phase;
    uint64_t reached_ns; /* when the chain came to its die, which may be after the phase began */
    uint32_t flow;       /* whose work it is, or NO_FLOW */
    bool is_own;
};

/* The phases that a request waited for, the latest first. */
struct chain {
    uint32_t count;
    bool is_cut_short;     /* the request also waited before the chain begins */
    bool follows_recovery; /* the wait before the chain was for a recovery */
    struct chain_link links[MOST_LINKS];
};

void phase_log_init(struct phase_log *log, const struct nand_array *array);
void phase_log_destroy(struct phase_log *log);

/* Logs a phase that has ended, and returns its number. */
uint64_t phase_log_add(struct phase_log *log, const struct nand_phase *phase,
                       const struct nand_op *op, uint64_t owner);

/* Call it before PHASE_LOG_REACH more phases have been added. */
void phase_log_follow(const struct phase_log *log, const struct chain_end *end,
                      struct chain *chain);

#endif
