/* SPDX-License-Identifier: MIT */
/* The free blocks of a hybrid scheme that uses plain blocks only. */
#include "schemes/hybrid/hybrid.h"

uint32_t pool_take_block(struct chip *chip, uint32_t keep)
{
    if (free_blocks_count(&chip->free) > keep)
        return free_blocks_take(&chip->free);
    task_park(&chip->awaiting_blocks, &chip->task);
    return NO_BLOCK;
}

static void add_block(struct chip *chip, uint32_t block)
{
    free_blocks_add(&chip->free, block, chip->flash->cells.blocks[chip_block(chip, block)].erases);
}

void pool_retire_block(struct chip *chip, uint32_t block)
{
    chip_erase(chip, block, 1, add_block);
}
