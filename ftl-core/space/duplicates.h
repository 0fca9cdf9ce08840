/* SPDX-License-Identifier: MIT */
/*
 * Room for recovery to start in, when a cut has left no erased block.
 *
 * Whoever took the last free set of blocks was copying one victim into it, and erases nothing until
 * that is all copied. So either the victim is whole and the copies are redundant, or all of it was
 * copied: one of the two sets holds only units that have a duplicate copy elsewhere.
 */
#ifndef FTL_DUPLICATES_H
#define FTL_DUPLICATES_H

#include "media/flash.h"

/* Blocks that are erased together, in `count` sets among which units move. */
struct erase_sets {
    uint32_t count, blocks_in_each;
    uint32_t (*block)(const void *context, uint32_t set, uint32_t member);
    const void *context;
};

/* Unless some set holds no unit of `l2p` already, points one set's units to their duplicates. */
void duplicates_empty_a_set(const struct flash *flash, const struct erase_sets *sets,
                            uint32_t *l2p);

#endif
