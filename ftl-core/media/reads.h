/* SPDX-License-Identifier: MIT */
/* Reads that are more than one operation, or that someone counts. Only flash.c includes this. */
#ifndef FTL_READS_H
#define FTL_READS_H

#include "media/flash.h"

/* flash_read() with timing on, for flash that has `has_long_reads`. */
struct op *reads_emit(struct flash *flash, physical_address address, uint32_t units,
                      struct actor actor, struct op *after);

/* flash.c: one read of a NAND page, as an operation on its die, and with its decoding. */
struct op *flash_sense(struct flash *flash, struct nand_address page, uint32_t units,
                       struct actor actor, struct op *after);

#endif
