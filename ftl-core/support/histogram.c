/* SPDX-License-Identifier: MIT */
#include "support/histogram.h"

#define FINE_BUCKETS (UINT64_C(1) << HISTOGRAM_FINE_BITS)
#define MILLION 1000000

void histogram_add(struct histogram *histogram, uint64_t value)
{
    int shift = 63 - HISTOGRAM_FINE_BITS - __builtin_clzll(value | FINE_BUCKETS);
    histogram->buckets[(uint64_t)shift * FINE_BUCKETS + (value >> shift)]++;
    histogram->min = histogram->count++ ? min_u64(histogram->min, value) : value;
    histogram->max = max_u64(histogram->max, value);
    histogram->total += value;
}

uint64_t histogram_percentile(const struct histogram *histogram, uint64_t per_million)
{
    uint64_t rank = (uint64_t)(((uint128)histogram->count * per_million + MILLION - 1) / MILLION);
    if (rank == histogram->count)
        return histogram->max;
    uint64_t bucket = 0;
    for (uint64_t seen = histogram->buckets[0]; seen < rank;)
        seen += histogram->buckets[++bucket];
    uint64_t shift = bucket < FINE_BUCKETS ? 0 : bucket / FINE_BUCKETS - 1;
    uint64_t middle = ((bucket - shift * FINE_BUCKETS) << shift) + (UINT64_C(1) << shift) / 2;
    return min_u64(max_u64(middle, histogram->min), histogram->max);
}
