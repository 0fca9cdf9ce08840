/* SPDX-License-Identifier: MIT */
/* What dropping a key does to flash: data turns to zeroes where it lies, and that takes no time. */
#ifndef FTL_SHRED_H
#define FTL_SHRED_H

#include "media/flash.h"

/* Shreds every copy of these logical units, stale ones too, and their share of any parity. */
void flash_shred(struct flash *flash, logical_address first, uint32_t units);

#endif
