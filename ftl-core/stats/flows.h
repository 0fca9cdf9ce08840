/* SPDX-License-Identifier: MIT */
/*
 * The flows that a drive knows, and the figures of each.
 *
 * While there is one, its figures are the host's and nothing is counted twice. A second one makes
 * the first take a copy of those.
 */
#ifndef FTL_FLOWS_H
#define FTL_FLOWS_H

#include "stats/tally.h"

struct flow {
    uint32_t weight; /* 0 until it is named or used */
    char name[FTL_MAX_NAME_BYTES + 1];
    struct tally tally;
    bool is_left_out;
    uint64_t counted_from_ns; /* when that, or a pause, last ended */
};

struct flows {
    struct flow *all;    /* FTL_MAX_FLOWS */
    uint32_t count, end; /* of those known; the highest number among them, plus one */
    uint32_t left_out;
};

struct stats;

static inline bool flows_are_several(const struct flows *flows)
{
    return flows->count > 1;
}

void flows_init(struct flows *flows);
void flows_destroy(struct flows *flows);

/* ftl_name_flow(). The second gives a flow that is not known yet its default name. */
bool flows_name(struct stats *stats, uint32_t flow, const char *name, uint32_t weight,
                ftl_error *error);
void flows_meet(struct stats *stats, uint32_t flow);

/* ftl_leave_out_flow(). */
void flows_leave_out(struct stats *stats, uint32_t flow, bool is_left_out);

void flows_clear(struct flows *flows);

/* For a pause. Restoring follows that of the host's counters, and frees the copy. */
struct saved_flows *flows_save(const struct flows *flows);
void flows_restore(struct stats *stats, struct saved_flows *saved);
void flows_drop_saved(struct saved_flows *saved);
void flows_delay(struct flows *flows, uint64_t gap_ns);

/* The result's `flows`. */
json_t *flows_to_json(const struct flows *flows);

#endif
