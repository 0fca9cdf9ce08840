/* SPDX-License-Identifier: MIT */
/* The figures of energy, power states and heat. All of this is for a drive with a meter. */
#ifndef FTL_STATS_ENERGY_H
#define FTL_STATS_ENERGY_H

#include "stats/counters.h"

/* Reports the energy, the time in states and the heat between two samples. */
void energy_put(struct figures *out, const struct meter *meter, const struct usage *start,
                const struct usage *end);

/* Reports the energy of a phase, given the run's figures at its start and now. */
void energy_put_phase(struct figures *out, const struct figures *start, const struct figures *now);

/* Fills in the levels from LEVEL_JOULES on. */
void energy_sample_levels(const struct stats *stats, double levels[LEVEL_KINDS]);

/* Adds them to a step of details.json, given the levels at its start and at its end. */
void energy_add_to_step(json_t *step, const struct meter *meter, const double *before,
                        const double *levels);

#endif
