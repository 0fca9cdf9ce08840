/* SPDX-License-Identifier: MIT */
/*
 * fio's random map, which lets a pass touch each block once. A draw that hits a taken block moves
 * on to the next free one, so a pass grows more sequential towards its end, as fio's does.
 */
#ifndef WORKLOAD_RANDOM_MAP_H
#define WORKLOAD_RANDOM_MAP_H

#include <stdint.h>

enum { MOST_MAP_LEVELS = 11 };

/* A bit a block, and on each level above, a bit for each full word of the one below. */
typedef struct random_map {
    uint64_t blocks, free_blocks;
    unsigned level_count;
    uint64_t *levels[MOST_MAP_LEVELS];
} random_map;

/* Start from zeroes. Makes all `blocks` free. */
void random_map_reset(random_map *, uint64_t blocks);
void random_map_free(random_map *);

/* The first free block from `block` on, round the end if need be. One must be free. */
uint64_t random_map_find(const random_map *, uint64_t block);

/* Takes a free block, and the free ones after it up to `most` in all. Returns how many. */
uint64_t random_map_take(random_map *, uint64_t first, uint64_t most);

#endif
