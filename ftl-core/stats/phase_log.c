/* SPDX-License-Identifier: MIT */
#include "stats/phase_log.h"

#include "support/memory.h"

#include <stdlib.h>

#define RING_PHASES (2 * (uint64_t)PHASE_LOG_REACH)

void phase_log_init(struct phase_log *log, const struct nand_array *array)
{
    *log = (struct phase_log){
        .array = array,
        .ring = table_create(RING_PHASES, sizeof *log->ring),
        .last_at_die = allocate(nand_die_count(array->part), sizeof *log->last_at_die),
    };
}

void phase_log_destroy(struct phase_log *log)
{
    table_destroy(log->ring);
    free(log->last_at_die);
}

static struct logged_phase *numbered(const struct phase_log *log, uint64_t number)
{
    return &log->ring[number % RING_PHASES];
}

uint64_t phase_log_add(struct phase_log *log, const struct nand_phase *phase,
                       const struct nand_op *op, uint64_t owner)
{
    const struct nand_part *part = log->array->part;
    uint64_t *last = &log->last_at_die[part->die_interleave ? phase->die : phase->die / part->dies];
    *numbered(log, ++log->count) =
        (struct logged_phase){*phase, owner, op->queued_ns, op->trigger, *last};
    return *last = log->count;
}

/* The phase, if it ended after `since_ns` and the chain can take it. */
static const struct logged_phase *reach(const struct phase_log *log, const struct chain_end *end,
                                        uint64_t number, uint64_t since_ns, struct chain *chain)
{
    uint64_t oldest = end->logged - min_u64(end->logged, PHASE_LOG_REACH - 1);
    /* A phase that is out of reach ended no later than the oldest within it. */
    if (!number || number >= TRIGGER_IS_RECOVERY || chain->is_cut_short ||
        numbered(log, max_u64(number, oldest))->phase.end_ns <= since_ns)
        return NULL;
    chain->is_cut_short = number < oldest || chain->count == MOST_LINKS;
    return chain->is_cut_short ? NULL : numbered(log, number);
}

void phase_log_follow(const struct phase_log *log, const struct chain_end *end, struct chain *chain)
{
    chain->count = 0;
    chain->is_cut_short = false;
    const struct logged_phase *awaited;
    uint64_t trigger = end->trigger;
    for (; (awaited = reach(log, end, trigger, end->arrival_ns, chain));
         trigger = awaited->trigger) {
        uint32_t first = chain->count;
        uint64_t since_ns = 0;
        for (const struct logged_phase *at = awaited; at;
             at = reach(log, end, at->previous, since_ns, chain)) {
            bool is_own = at->owner == end->owner;
            /* Of the operations that share a command, the request's own is the one to follow. */
            if (is_own && awaited->owner != end->owner &&
                at->phase.command == awaited->phase.command)
                awaited = at;
            since_ns = max_u64(awaited->queued_ns, end->arrival_ns);
            chain->links[chain->count++] = (struct chain_link){
                .phase = at->phase, .flow = owner_flow(at->owner), .is_own = is_own};
        }
        for (uint32_t index = first; index < chain->count; index++)
            chain->links[index].reached_ns = since_ns;
    }
    chain->follows_recovery = !chain->is_cut_short && trigger == TRIGGER_IS_RECOVERY;
    chain->is_cut_short |=
        chain->follows_recovery || trigger > (TRIGGER_IS_ARRIVAL | end->arrival_ns);
}
