/* SPDX-License-Identifier: MIT */
/*
 * Leaves a stretch of time out of the figures. Counting goes on, so that a request pays nothing for
 * the feature: a pause copies the counters, and its end puts them back and closes the gap in time.
 */
#ifndef FTL_PAUSE_H
#define FTL_PAUSE_H

struct pause;
struct stats;

/* The first needs that no pause is on, and the second that one is. */
void pause_begin(struct stats *stats);
void pause_end(struct stats *stats);

/* Takes NULL. */
void pause_destroy(struct pause *pause);

#endif
