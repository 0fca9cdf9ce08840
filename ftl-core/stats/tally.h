/* SPDX-License-Identifier: MIT */
/* The host's requests, counted by kind: all of them, or those of one flow or phase. */
#ifndef FTL_TALLY_H
#define FTL_TALLY_H

#include "engine/ledger.h"
#include "support/figures.h"
#include "support/histogram.h"

#include <jansson.h>

#define COUNTED_OPS (FTL_FINISH_ZONE + 1) /* all below this, except FTL_FORMAT */

static inline bool op_is_counted(ftl_op op)
{
    return op < FTL_FORMAT || op == FTL_RESET_ZONE || op == FTL_FINISH_ZONE;
}

/* The names that a result uses for a kind of request, and for a cause of latency. */
const char *counted_op_name(ftl_op op);
const char *cause_name(ftl_cause cause);

struct op_counters {
    uint64_t bytes, errors;
    /* Each cause's total is the sum of the two. The second are quick to add to, and never wrap. */
    uint128 earlier_ns[CAUSES];
    uint64_t recent_ns[CAUSES], recent_total_ns;
    struct histogram latency_ns;
};

void op_counters_carry(struct op_counters *self);

static inline void op_counters_add(struct op_counters *restrict self, const ftl_request *request,
                                   const ftl_completion *completion)
{
    if (completion->status != FTL_OK) {
        self->errors++;
        return;
    }
    self->bytes += request->size_bytes;
    uint64_t latency_ns = completion->completion_ns - completion->arrival_ns;
    histogram_add(&self->latency_ns, latency_ns);
    const uint64_t *restrict causes_ns = completion->causes_ns;
    for (int cause = 0; cause < CAUSES; cause++)
        self->recent_ns[cause] += causes_ns[cause];
    if ((self->recent_total_ns += latency_ns) > INT64_MAX)
        op_counters_carry(self);
}

/* Reports one kind, under `prefix` and the op's name; or nothing, if the op is not counted. */
void op_counters_put(struct figures *out, const char *prefix, const struct op_counters *self,
                     ftl_op op, uint64_t window_ns);

/* A share of the requests. It starts zeroed, and a kind takes memory at its first request. */
struct tally {
    struct op_counters *ops[COUNTED_OPS];
    bool has_window;
    uint64_t start_ns, end_ns; /* from the first arrival to the last completion */
};

struct op_counters *tally_of(struct tally *self, ftl_op op);

/* Counts one completed request. The tally's window starts no sooner than `earliest_ns`. */
void tally_add(struct tally *self, const ftl_request *request, const ftl_completion *completion,
               uint64_t earliest_ns);

struct tally tally_copy(const struct tally *self);
void tally_clear(struct tally *self);

/* Shifts the tally's window `gap_ns` later, which leaves a pause out of it. */
void tally_delay(struct tally *self, uint64_t gap_ns);

/* Reports `virtual_ns`, and each kind's figures under `prefix`. */
void tally_put(struct figures *out, const char *prefix, const struct tally *self);

/* Adds each figure to the tree at its path, and frees the list. Returns `root`. */
json_t *figures_into_json(struct figures figures, json_t *root);

#endif
