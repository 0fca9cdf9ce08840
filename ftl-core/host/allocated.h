/* SPDX-License-Identifier: MIT */
/*
 * Which of the host's units are allocated: written, and not trimmed since.
 *
 * The map cannot tell, since it learns of a write only after its program, and of a trim only once
 * that is logged. This is the host's view, which changes as each request is applied.
 */
#ifndef FTL_ALLOCATED_H
#define FTL_ALLOCATED_H

#include "support/memory.h"
#include "support/numbers.h"

struct allocated_units {
    uint64_t *bits;
    uint32_t count, most;
};

static inline struct allocated_units allocated_units_create(uint32_t host_units)
{
    uint64_t *bits = table_create(divide_up(host_units, 64), sizeof *bits);
    table_expect_scattered(bits);
    return (struct allocated_units){bits, 0, host_units};
}

static inline void allocated_units_add(struct allocated_units *set, uint32_t unit)
{
    /* A full drive's writes then cost no cache miss. */
    if (set->count == set->most || bit_test(set->bits, unit))
        return;
    bit_set(set->bits, unit);
    set->count++;
}

static inline void allocated_units_add_all(struct allocated_units *set)
{
    for (uint32_t word = 0; word < set->most / 64; word++)
        set->bits[word] = UINT64_MAX;
    if (set->most % 64)
        set->bits[set->most / 64] = UINT64_MAX >> (64 - set->most % 64);
    set->count = set->most;
}

static inline void allocated_units_prefetch(const struct allocated_units *set, uint32_t unit)
{
    if (set->count < set->most)
        prefetch_memory(&set->bits[unit / 64]);
}

static inline uint64_t allocated_units_between(const struct allocated_units *set, uint64_t first,
                                               uint64_t end)
{
    uint64_t count = 0;
    for (uint64_t bits; first < end; first += bits) {
        bits = min_u64(64 - first % 64, end - first);
        count += (uint64_t)__builtin_popcountll(set->bits[first / 64] >> first % 64 << (64 - bits));
    }
    return count;
}

/* Removes the units of `mask`, among the 64 that start at 64 x `word`. */
static inline void allocated_units_remove(struct allocated_units *set, uint64_t word, uint64_t mask)
{
    set->count -= (uint32_t)__builtin_popcountll(set->bits[word] & mask);
    set->bits[word] &= ~mask;
}

#endif
