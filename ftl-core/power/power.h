/* SPDX-License-Identifier: MIT */
/* Losing power, shutting down, and starting from what is on flash. */
#ifndef FTL_POWER_H
#define FTL_POWER_H

#include "media/recovery_log.h"
#include "schemes/scheme.h"

struct power {
    bool is_off, is_recovering, is_shutting_down;

    /* The latest recovery. Its figures outlive a reset of the counters. */
    struct recovery_log log;
    struct timer timer;
    uint64_t start_ns;
    struct task_queue held_back; /* what the scheme wants to do once it is over */
};

/* Whether requests have to wait before they take effect. */
static inline bool power_is_out(const struct power *power)
{
    return power->is_off || power->is_recovering;
}

/* Completes all requests, writes everything out, and describes the maps. The drive stays usable. */
struct checkpoint power_shut_down(struct ftl_drive *drive);

struct checkpoint checkpoint_create(const struct settings *settings);
void checkpoint_destroy(struct checkpoint *checkpoint);

/* Replaces the controller's RAM with what flash gives: from the checkpoint at once, or by a
 * recovery. */
void power_restart(struct ftl_drive *drive, const struct checkpoint *checkpoint);

/* Ends a recovery without waiting for its time. */
void power_skip_recovery(struct ftl_drive *drive);
void power_forget_recovery(struct ftl_drive *drive);

/* scan.c */

/* Each returns a table of where every logical unit is, packed. */
uint32_t *scan_records(struct ftl_drive *drive, struct recovery_log *log);
uint32_t *scan_checkpoint(const struct ftl_drive *drive, const struct checkpoint *checkpoint);

#endif
