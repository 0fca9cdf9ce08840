/* SPDX-License-Identifier: MIT */
/*
 * A conformance trial: seeded random reads, writes, trims, flushes and power cuts, many at a time,
 * checked sector by sector against a plain array.
 *
 * A read must return what was submitted last before it. After a cut, a sector must hold what was
 * last made safe, or something submitted since. Every request's causes must sum to its latency.
 * Cuts also strike during recovery, and the drive is restarted from checkpoints and from images.
 * Blocks are relocated on request, under load and at rest. A drive with bit errors is shelved now
 * and then.
 *
 * With parity, one die at a time fails at any moment, also while the power is off, and nothing may
 * change.
 *
 * With fault.read_failures or errors.model, no die fails, and a read may fail instead. That sector
 * must then go on failing until it is changed, or until a cut, after which recovery may choose
 * another copy of the right data.
 */
#ifndef FTL_TRIAL_H
#define FTL_TRIAL_H

#include "config/config.h"

struct trial_plan {
    const ftl_config *config; /* resolved, with sectors of 512 bytes and media.data=keep */
    const char *image_path;   /* a file that it may replace */
    uint64_t seed;
    unsigned drive_fulls; /* of writes, on top of a first fill */
    unsigned cuts;
    bool must_wear_out; /* it writes until the drive turns read-only */
};

/* Whether the drive conformed. A broken invariant of the drive's own stops the program. */
bool trial_run(const struct trial_plan *plan, ftl_error *failure);

/* Whether the drive's keys let a read fail. */
bool trial_allows_errors(const ftl_drive *drive);

/* Returns a copy, for the caller to free, whose flash never fails. */
ftl_config *trial_sound_config(const ftl_config *config);

/* For a drive at rest: whether the scheme, asked to relocate the block, leaves no unit in it. */
bool trial_empties_block(ftl_drive *drive, uint32_t block);

#endif
