/* SPDX-License-Identifier: MIT */
/* Small integer helpers, bit arrays and the seeded random generator. */
#ifndef SUPPORT_NUMBERS_H
#define SUPPORT_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define GOLDEN_RATIO_64 UINT64_C(0x9e3779b97f4a7c15) /* a multiplier that scatters well */
/* Called for every request, through a pointer or from outside. All that it calls is inlined. */
#define HOT_PATH __attribute__((flatten))
#define OFF_THE_HOT_PATH __attribute__((noinline)) /* so that its callers stay small */
#define NS_PER_SECOND UINT64_C(1000000000)
#define NS_PER_MS UINT64_C(1000000)
#define MICROWATTS UINT64_C(1000000) /* in a watt */
#define MILLIDEGREES UINT64_C(1000)  /* in a degree Celsius */
#define WHOLE UINT64_C(1000000)      /* shares are in parts per million */

__extension__ typedef unsigned __int128 uint128;

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t dividend, uint64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

/* The bits that tell `count` things apart. */
static inline uint32_t bits_to_count(uint64_t count)
{
    return count > 1 ? 64 - (uint32_t)__builtin_clzll(count - 1) : 0;
}

/* The successor of `index` in a ring of `count`. */
static inline uint32_t ring_next(uint32_t index, uint32_t count)
{
    return index + 1 == count ? 0 : index + 1;
}

/* Rounded up to whole nanoseconds. A rate of 0 means that transfers take no time. */
static inline uint64_t transfer_ns(uint32_t bytes, uint64_t bytes_per_second)
{
    return bytes_per_second ? divide_up(bytes * NS_PER_SECOND, bytes_per_second) : 0;
}

static inline bool bit_test(const uint64_t *bits, uint64_t index)
{
    return bits[index / 64] >> (index % 64) & 1;
}

static inline void bit_set(uint64_t *bits, uint64_t index)
{
    bits[index / 64] |= UINT64_C(1) << (index % 64);
}

static inline void bit_clear(uint64_t *bits, uint64_t index)
{
    bits[index / 64] &= ~(UINT64_C(1) << (index % 64));
}

/* SplitMix64. Any value is a good seed. */
static inline uint64_t random_next(uint64_t *state)
{
    uint64_t mixed = *state += GOLDEN_RATIO_64;
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ (mixed >> 31);
}

static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return (uint64_t)((uint128)random_next(state) * bound >> 64);
}

#endif
