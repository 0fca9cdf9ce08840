/* SPDX-License-Identifier: MIT */
/*
 * The conformance run: seeded random reads, writes, trims, flushes and power cuts, many at a time,
 * checked sector by sector against a plain array.
 *
 * A read must return what was submitted last before it. After a cut, a sector must hold what was
 * last made safe, or something submitted since. Every request's causes must sum to its latency.
 * Cuts also strike during recovery, and the drive is restarted from checkpoints and from images.
 */
#ifndef TESTS_CONFORMANCE_MODEL_H
#define TESTS_CONFORMANCE_MODEL_H

#include "rig.h"

struct trial {
    const char *settings; /* as for rig_config() */
    uint64_t seed;
    unsigned drive_fulls; /* of writes, on top of a first fill */
    unsigned cuts;
    bool must_wear_out; /* it writes until the drive turns read-only */
};

#define PICK(random, choices) (choices)[random_below(random, COUNT_OF(choices))]

/* Settings drawn at random. */
const char *any_host_interface(uint64_t *random);
const char *any_part(uint64_t *random);

/* Returns NULL if the drive conformed, or else what went wrong. */
const char *conformance_run(struct trial trial);

/* Until it is called with NULL, an abort prints the seed and the settings. */
void name_trial_on_abort(uint64_t seed, const char *settings);

/* These run a trial, and fail the present test with the settings and the seed if it goes wrong. */
void check_trial(struct trial trial);
void check_conformance(uint64_t seed, unsigned drive_fulls, unsigned cuts, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
