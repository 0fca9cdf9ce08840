/* SPDX-License-Identifier: MIT */
/* The free blocks of one plane, or of a group of planes, by their row. */
#ifndef FTL_FREE_BLOCKS_H
#define FTL_FREE_BLOCKS_H

#include "media/settings.h"

enum block_choice { FIRST_FIT, WEAR_AWARE };

extern const struct module free_blocks_module;

/* ftl.block_choice */
enum block_choice block_choice_of(const struct settings *settings);

struct free_blocks {
    uint64_t *heap; /* of rank << 32 | row */
    uint32_t heap_count;
    uint32_t next_unused, end_unused; /* rows that were never written need no entry */
    uint64_t last_taken;
    enum block_choice choice;
};

/* All rows from `first` up to `end` are free. `storage` has room for one entry each. */
void free_blocks_init(struct free_blocks *blocks, uint64_t *storage, uint32_t first, uint32_t end,
                      enum block_choice choice);

static inline uint32_t free_blocks_count(const struct free_blocks *blocks)
{
    return blocks->heap_count + blocks->end_unused - blocks->next_unused;
}

/* There must be one. */
uint32_t free_blocks_peek(const struct free_blocks *blocks);
uint32_t free_blocks_take(struct free_blocks *blocks);

void free_blocks_add(struct free_blocks *blocks, uint32_t row, uint32_t erases);

/* Takes a free row out of turn, in linear time. */
void free_blocks_remove(struct free_blocks *blocks, uint32_t row);

/* For recovery, which then adds those that it finds erased. */
void free_blocks_forget_all(struct free_blocks *blocks);

#endif
