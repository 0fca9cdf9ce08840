/* SPDX-License-Identifier: MIT */
/* Losing power, shutting down, and starting from what is on flash. */
#ifndef FTL_POWER_H
#define FTL_POWER_H

#include "drive/drive.h"

/* Completes all requests, writes everything out, and describes the maps. The drive stays usable. */
struct checkpoint power_shut_down(struct ftl_drive *drive);

/* Rebuilds the controller's RAM from flash: at once from a checkpoint, or else by a recovery. */
void power_restart(struct ftl_drive *drive, const struct checkpoint *checkpoint);

/*
 * The same from a checkpoint in two steps, for a drive that has every unit written and none
 * trimmed. The second takes over scan_checkpoint()'s table, and reads no more of it than the scheme
 * does.
 */
void power_replace_controller(struct ftl_drive *drive);
void power_resume_full(struct ftl_drive *drive, const struct checkpoint *checkpoint, uint32_t *l2p);

/* Ends a recovery without waiting for its time. */
void power_skip_recovery(struct ftl_drive *drive);
void power_forget_recovery(struct ftl_drive *drive);

/* Around a wipe: ends all work and makes the controller anew; and starts that on blank flash. */
void power_drop_controller(struct ftl_drive *drive);
void power_start_blank(struct ftl_drive *drive);

/* For a secure erase: starts a wipe. Leaves a busy or read-only drive as it is. */
void power_erase_if_asked(struct ftl_drive *drive, const ftl_request *format);

/* scan.c */

/* Each returns a packed table of where every logical unit is; or NULL for a zoned drive. */
uint32_t *scan_records(struct ftl_drive *drive, struct recovery_log *log);
uint32_t *scan_checkpoint(const struct ftl_drive *drive, const struct checkpoint *checkpoint);

#endif
