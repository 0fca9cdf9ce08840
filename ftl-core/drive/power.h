/* SPDX-License-Identifier: MIT */
/* Losing power, shutting down, and starting from what is on flash. */
#ifndef FTL_POWER_H
#define FTL_POWER_H

#include "drive/drive.h"

/* Completes all requests, writes everything out, and describes the maps. The drive stays usable. */
struct checkpoint power_shut_down(struct ftl_drive *drive);

/* Replaces the controller's RAM with what flash gives: from the checkpoint at once, or by a
 * recovery. */
void power_restart(struct ftl_drive *drive, const struct checkpoint *checkpoint);

/* Ends a recovery without waiting for its time. */
void power_skip_recovery(struct ftl_drive *drive);
void power_forget_recovery(struct ftl_drive *drive);

/* Erases the flash, and starts the controller afresh. A busy or read-only drive is left as it is.
 */
void power_erase_if_asked(struct ftl_drive *drive, const ftl_request *format);

/* scan.c */

/* Each returns a table of where every logical unit is, packed; or NULL for zones, which have none.
 */
uint32_t *scan_records(struct ftl_drive *drive, struct recovery_log *log);
uint32_t *scan_checkpoint(const struct ftl_drive *drive, const struct checkpoint *checkpoint);

#endif
