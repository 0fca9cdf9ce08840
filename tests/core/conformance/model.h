/* SPDX-License-Identifier: MIT */
/* Conformance trials, as tests. conformance/trial.h says what one checks. */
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
/* It is what bit errors and parity need. The text lasts until the next call. */
const char *any_part_without_copy_back(uint64_t *random);

/* Returns NULL if the drive conformed, or else what went wrong. */
const char *conformance_run(struct trial trial);

/* Until it is called with NULL, an abort prints the seed and the settings. */
void name_trial_on_abort(uint64_t seed, const char *settings);

/* These run a trial, and fail the present test with the settings and the seed if it goes wrong. */
void check_trial(struct trial trial);
void check_conformance(uint64_t seed, unsigned drive_fulls, unsigned cuts, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
