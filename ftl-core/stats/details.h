/* SPDX-License-Identifier: MIT */
/* What a report draws beyond a result's totals. Its memory is fixed, however long the run. */
#ifndef FTL_DETAILS_H
#define FTL_DETAILS_H

#include "array.h"
#include "engine/ledger.h"

#define SERIES_STEPS 512
#define DETAILED_OPS (FTL_FLUSH + 1)
#define LATENCY_BAND_BITS 4 /* each power of two is cut into 16 bands */
#define LATENCY_BANDS ((64 - LATENCY_BAND_BITS + 1) << LATENCY_BAND_BITS)

/* The requests that completed in one step. Sums of latencies are real, as they can pass 2^64. */
struct step_traffic {
    uint64_t requests, bytes, max_latency_ns;
    double latency_ns;
};

/* The drive at one instant. */
enum level_kind {
    LEVEL_PROGRAMS,
    LEVEL_GC_BUSY_NS,
    LEVEL_FREE_BLOCKS,
    /* The rest need a meter. */
    LEVEL_JOULES,
    LEVEL_ASLEEP_NS,
    LEVEL_THROTTLED_NS,
    LEVEL_CELSIUS,
    LEVEL_POWER_STATE,
    LEVEL_KINDS
};

struct step {
    struct step_traffic traffic[DETAILED_OPS];
    double levels[LEVEL_KINDS]; /* at its end */
};

struct latency_band {
    uint64_t requests;
    double causes_ns[CAUSES];
};

/* When the steps run out, each pair becomes one of twice the length. */
struct details {
    uint64_t start_ns, step_ns, step_end_ns;
    uint32_t step;
    uint64_t sampled_ns;
    double sampled[LEVEL_KINDS];
    struct step steps[SERIES_STEPS];
    struct latency_band bands[DETAILED_OPS][LATENCY_BANDS];
};

struct stats;

/* The details must be zeroed. */
void details_start(struct stats *stats);
void details_add_request(struct stats *stats, const ftl_request *request,
                         const ftl_completion *completion);

/* details.json, for the caller to free(). */
char *details_to_text(const struct stats *stats);

#endif
