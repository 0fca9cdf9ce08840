/* SPDX-License-Identifier: MIT */
/* The replay loop: feeds a drive from a source, by arrival time, by queue depth or by both. */
#ifndef PLAY_PLAYER_H
#define PLAY_PLAYER_H

#include "request.h"
#include "setup.h"

typedef struct player {
    ftl_drive *drive;
    uint64_t most_outstanding;
    bool holds_depth; /* a request's latency starts when it gets a slot, not when it is due */
    uint64_t stop_ns; /* nothing arrives from then on */
    uint64_t submitted, completed;
    uint64_t refused_read_only, unreadable; /* of those completed */
    uint64_t outstanding_bytes, most_outstanding_bytes;
    uint64_t *freed_ns; /* with `holds_depth`, when each slot was last freed: a ring */
    size_t next_freed, next_taken;
    uint64_t now_ns, last_arrival_ns;
    uint64_t lag_ns; /* by how much the last request was submitted after it was due */
    bool was_reset;
} player;

/* Makes and ages the drive. A `queue_depth` of 0 keeps arrival times, however long the backlog. */
void player_start(player *, const setup *, uint64_t queue_depth);

/* Submits all that the source has, and leaves the last requests in flight. */
void player_play(player *, request_source *);

/* Runs until the last request completes. */
void player_drain(player *);

/* Drains the drive, and returns what setup_finish() does. */
char *player_finish(player *, const options *);

#endif
