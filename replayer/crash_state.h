/* SPDX-License-Identifier: MIT */
/*
 * Makes a drive's contents, and looks at them, for `crash-test`. Each line of standard input is a
 * JSON object: a `step`, its `offset_bytes` and `size_bytes`, and `data_at`, which is an offset in
 * the file of --data. A range with no `data_at` stands for zeroes.
 *
 *     write                            gives the range those bytes
 *     spoil                            makes the range unreadable, as Write Uncorrectable does
 *     manage                           gives the drive the `order`, and lets it finish
 *     probe                            says whether the range holds them
 *     digest                           adds the range to the digest
 *     reset, finish, finish if active  change the zone at that offset
 *     save                             saves the drive as --save-as
 */
#ifndef CRASH_STATE_H
#define CRASH_STATE_H

#include "options.h"

/* JSON for the caller to free(): `digest`, which covers namespaces and zones' states too, or null
 * if a read failed; and `held`, which has an answer for each probe. */
char *crash_state(const options *);

#endif
