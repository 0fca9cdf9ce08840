/* SPDX-License-Identifier: MIT */
/* Write amplification in each quarter of the host's writes, which shows whether it has settled. */
#ifndef FTL_TREND_H
#define FTL_TREND_H

#include "support/figures.h"

#define TREND_SAMPLES 64

struct trend_sample {
    uint64_t host_bytes, drained_bytes, programmed_bytes, erases;
};

/* A trend starts zeroed. When it is full, it drops every other sample and halves its rate. */
struct trend {
    uint64_t next_bytes; /* of the host's writes, at which to call trend_add() */
    uint32_t count, halvings;
    struct trend_sample samples[TREND_SAMPLES];
};

void trend_add(struct trend *trend, struct trend_sample now);
void trend_put(struct figures *out, const struct trend *trend, struct trend_sample now);

#endif
