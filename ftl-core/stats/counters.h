/* SPDX-License-Identifier: MIT */
/* What a result is made from. figures.c names and derives the figures. */
#ifndef FTL_COUNTERS_H
#define FTL_COUNTERS_H

#include "array.h"
#include "engine/ledger.h"
#include "stats/details.h"
#include "stats/histogram.h"

#define COUNTED_OPS FTL_FORMAT /* those before it */

struct host_counters {
    uint64_t bytes, errors;
    uint128 causes_ns[CAUSES];
    struct histogram latency_ns;
};

/* Busy time so far, summed over the resources of each kind. */
struct usage {
    uint64_t at_ns;
    uint64_t dies_ns[NAND_CLASSES];
    uint64_t channels_ns, cores_ns, hardware_ns, link_ns[2];
};

struct counters {
    struct host_counters host[COUNTED_OPS];
    bool has_started;
    uint64_t first_arrival_ns, last_completion_ns;
    struct usage usage_at_start, usage_at_end;

    uint64_t unmapped_reads, read_modify_writes;
    uint64_t buffer_read_hits, buffer_rewrites;
    uint64_t spills;
    uint64_t gc_runs, gc_moved_units;
    uint64_t folds, folded_units, levelling_runs, levelled_units;
    uint64_t map_hits, map_misses, map_loads, map_updates;
    uint64_t map_second_hits, map_merged_misses, map_stalls, map_appends;
    uint64_t map_gc_runs, map_gc_moved_units;
    uint64_t map_load_ns, map_update_ns, map_gc_ns;
    struct histogram map_update_entries;
    uint64_t switch_merges, partial_merges, full_merges;
    uint64_t merge_copies, longest_merge_ns, longest_stall_ns;
    struct details details;
};

/* Totals that a reset of the counters leaves alone. */
struct health {
    uint64_t requests[COUNTED_OPS], bytes[COUNTED_OPS];
    uint64_t unaligned_writes, busy_ns, power_cuts, power_cycles, media_errors;
    uint64_t protected_cuts, lossy_cuts;
    uint64_t earlier_power_on_ns; /* before this drive's time 0 */
};

void counters_add_request(ftl_drive *drive, const ftl_request *request,
                          const ftl_completion *completion);
void counters_sample_usage(const ftl_drive *drive, struct usage *usage);

/* As a result spells them. */
const char *counted_op_name(ftl_op op);
const char *cause_name(ftl_cause cause);

/* A new controller's busy times start from 0. Makes up for that, given the old one's last sample.
 */
void counters_carry_usage(ftl_drive *drive, const struct usage *before);

/* Opens the window that the figures cover. */
void counters_start(ftl_drive *drive);

/* Forgets all that was counted, and any pause. */
void counters_clear(ftl_drive *drive);

#endif
