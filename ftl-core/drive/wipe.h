/* SPDX-License-Identifier: MIT */
/*
 * A sanitize, or a secure erase: the flash is overwritten if that is asked for, and then erased.
 *
 * The data is unreadable from the first instant, and the controller is made anew. Its scheme starts
 * once the flash is blank. A power cut only interrupts the work, which goes on at power-on.
 */
#ifndef FTL_WIPE_H
#define FTL_WIPE_H

#include "engine/engine.h"
#include "nvme-ftl.h"

/* What outlasts a cut. An image stores it as it is. */
struct wipe_state {
    uint64_t is_running, is_sanitize;
    uint64_t passes, passes_done; /* of overwriting */
    uint64_t row;                 /* the present pass has finished all rows below it */
    uint64_t sanitizes;           /* that have completed */
    uint64_t blocks_opened;       /* the flash's count when the last one did */
};

struct wipe {
    struct wipe_state state;
    struct task task;
    struct timer end;
    bool is_row_erased;
    uint32_t page;       /* the next to overwrite in each block of the row */
    uint32_t *next_rows; /* by plane, while erasing; else NULL */
};

/* The drive must have no request outstanding. */
void wipe_start(ftl_drive *drive, bool is_sanitize, uint64_t passes);

/* Goes on with a wipe that is running, under a new controller. */
void wipe_resume(ftl_drive *drive);
void wipe_destroy(struct wipe *wipe);

#endif
