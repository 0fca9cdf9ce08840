/* SPDX-License-Identifier: MIT */
/* What a result is made from. figures.c names and derives the figures. */
#ifndef FTL_COUNTERS_H
#define FTL_COUNTERS_H

#include "energy/meter.h"
#include "host/faults.h"
#include "media/recovery_log.h"
#include "stats/activity.h"
#include "stats/details.h"
#include "stats/flows.h"
#include "stats/pause.h"
#include "stats/phases.h"
#include "stats/request_log.h"
#include "stats/trend.h"

/* Busy time so far, summed over the resources of each kind. */
struct usage {
    uint64_t at_ns;
    uint64_t dies_ns[NAND_CLASSES];
    uint64_t channels_ns, cores_ns, hardware_ns, link_ns[2];
    struct meter_reading meter; /* only if the drive has one */
};

struct counters {
    struct op_counters host[COUNTED_OPS];
    bool has_started, has_started_unmetered;
    uint64_t started_ns; /* which no pause moves */
    uint64_t first_arrival_ns, last_completion_ns;
    uint64_t earliest_ns; /* the window starts no sooner, though a request arrived in a pause */
    struct usage usage_at_start, usage_at_end;
    struct trend trend;
    struct details details;
};

/* Totals that a reset of the counters leaves alone. */
struct health {
    uint64_t requests[COUNTED_OPS], bytes[COUNTED_OPS];
    uint64_t unaligned_writes, busy_ns, power_cuts, power_cycles, media_errors;
    uint64_t protected_cuts, lossy_cuts;
    uint64_t earlier_power_on_ns; /* before this drive's time 0 */
};

/* What the drive counts itself, and where it looks for the rest. */
struct stats {
    const struct host *host;
    struct meter *meter; /* NULL if the drive has no power figures */
    struct counter_store modules;
    struct health health;
    uint64_t busy_since_ns;    /* while requests are outstanding */
    struct activity *activity; /* NULL unless the drive is observed */
    struct pause *pause;       /* or NULL */
    uint64_t resumed_ns;       /* when the last pause ended */
    struct request_log *log;   /* or NULL */
    struct flows flows;
    struct phases phases;
    bool counts_apart; /* a request has more to it than the host's counters */
    struct counters counters;
};

/* `stats` must be zeroed. `host` need not be initialised yet. */
void stats_init(struct stats *stats, const struct host *host, const struct settings *settings);
void stats_destroy(struct stats *stats);

/* Call the first before an idle drive accepts a request, and the second when the last has left. */
void stats_note_busy(struct stats *stats);
void stats_note_idle(struct stats *stats);
/* A drive with a meter calls this too, before stats_note_idle(). */
void stats_meter_idle(struct stats *stats);

static inline uint64_t counters_window_start_ns(const struct counters *counters)
{
    return max_u64(counters->first_arrival_ns, counters->earliest_ns);
}

/* `owner` is that of the request's operations. */
void counters_add_request(struct stats *stats, const ftl_request *request,
                          const ftl_completion *completion, uint64_t owner);
void counters_sample_usage(const struct stats *stats, struct usage *usage);

/* Counts a request that the drive would not take as an error. */
void counters_add_refusal(struct stats *stats, ftl_op op, uint32_t flow);

/* Call it when the flows, phases, log or activity have changed. */
void stats_choose_counting(struct stats *stats);

/* Carries the busy times over to a new controller, given the old one's last sample. */
void counters_carry_usage(struct stats *stats, const struct usage *before);

/* Forgets all that was counted, and any pause. */
void counters_clear(struct stats *stats);

/* figures.c */

/* All figures, the modules' too, in the order of a result. The caller frees `all`. */
struct figures stats_figures(const struct stats *stats, const struct recovery_log *recovery);

struct trend_sample trend_sample_now(const struct stats *stats);

/* Returns each chip's erases, for the caller to free(). */
uint64_t *erases_by_chip(const struct nand_array *array);

/* Reports the erases since erases_by_chip() gave `before`, or all of them if that is NULL. */
void put_erases_per_chip(struct figures *out, const struct nand_array *array,
                         const uint64_t *before);

#endif
