/* SPDX-License-Identifier: MIT */
/*
 * Repeats a trace until its figures settle, by the rule of Tavakkol et al. (2016): replay until GC
 * starts, then until the average GC rate and the average response time have each varied by less
 * than 1% over five rounds. The averages, and the result, leave out the rounds until GC started.
 */
#ifndef PLAY_SETTLE_H
#define PLAY_SETTLE_H

#include "rounds.h"

/* Fails if `most_rounds` (0: no limit) are not enough. Sets the trace's counts of rounds. */
void play_until_settled(rounds *, uint64_t most_rounds);

#endif
