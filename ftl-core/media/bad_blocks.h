/* SPDX-License-Identifier: MIT */
/*
 * Programs and erases that fail, handled below every scheme. The block is replaced from its plane's
 * reserve: its pages are copied over, the reserve block takes its number, and the program is tried
 * again there. Until then reads go to the old block, and later programs wait.
 */
#ifndef FTL_BAD_BLOCKS_H
#define FTL_BAD_BLOCKS_H

#include "media/flash.h"

void bad_blocks_init(struct flash *flash);

/* If the operation is a program that will fail, takes it over, and later starts it again. */
bool bad_blocks_intercept(struct flash *flash, struct op *op);

void bad_blocks_check_erase(struct flash *flash, uint32_t block);

uint64_t bad_blocks_grown(const struct flash *flash);
uint64_t bad_blocks_spare_percent(const struct flash *flash);

#endif
