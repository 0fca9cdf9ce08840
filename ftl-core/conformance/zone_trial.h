/* SPDX-License-Identifier: MIT */
/*
 * A conformance trial for zones: seeded commands, legal and not, against zone_model.h.
 *
 * The model judges each command as it is sent. It also logs each zone's changes sector by sector,
 * and after a cut the zone must be as some prefix of that log leaves it, no shorter than the drive
 * has promised. Cuts also strike during recovery. Blocks are relocated on request, and with
 * fault.read_failures a read may fail, but a relocation must not heal it.
 */
#ifndef FTL_ZONE_TRIAL_H
#define FTL_ZONE_TRIAL_H

#include "nvme-ftl.h"

enum { STATUSES = FTL_ZONE_INVALID_TRANSITION + 1 };

/*
 * Whether the drive conformed. It is resolved, with sectors of 512 bytes, and no larger than the
 * model holds. With media.data=none, clean restarts stand for the cuts. `statuses` counts those
 * met.
 */
bool zone_trial_run(const ftl_config *config, uint64_t seed, unsigned cuts,
                    uint64_t statuses[STATUSES], ftl_error *failure);

#endif
