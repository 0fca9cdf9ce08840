/* SPDX-License-Identifier: MIT */
/*
 * What recovery does to flash, and how long that takes.
 *
 * Recovery is straight-line code, and runs at once. Each operation is timed here as if all dies and
 * channels worked in parallel, and enough is kept to take it back. So a second cut can leave flash
 * as it would have been at that instant.
 */
#ifndef FTL_RECOVERY_LOG_H
#define FTL_RECOVERY_LOG_H

#include "media/flash.h"

struct recovery_log {
    struct flash *flash;
    uint64_t *die_ns, *channel_ns;
    uint64_t stage_start_ns, end_ns; /* since power-on */
    uint64_t operations[NAND_KINDS];
    struct recovery_step *last_step;
};

void recovery_log_init(struct recovery_log *log, struct flash *flash);
void recovery_log_destroy(struct recovery_log *log);

/* Reads the records of `pages` pages. */
void recovery_log_scan(struct recovery_log *log, uint32_t block, uint32_t pages);

/* Reads every record of the drive, as one stage. */
void recovery_log_scan_all(struct recovery_log *log);

/* Makes all later operations start once the earlier ones have ended. */
void recovery_log_end_stage(struct recovery_log *log);

/* Times an operation, and keeps what undoes it. Call it before the operation changes anything. */
void recovery_log_add(struct recovery_log *log, enum nand_kind kind, struct nand_address address);

/* Takes back what had not ended `elapsed_ns` after power-on, and tears the first of that. */
void recovery_log_rewind(struct recovery_log *log, uint64_t elapsed_ns);

#endif
