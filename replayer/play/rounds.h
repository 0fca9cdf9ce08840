/* SPDX-License-Identifier: MIT */
/* Plays a trace round after round, and keeps its response time and GC rate for the result. */
#ifndef PLAY_ROUNDS_H
#define PLAY_ROUNDS_H

#include <jansson.h>

#include "player.h"
#include "trace/layout.h"

enum { MOST_ROUND_ROWS = 256 };

typedef struct totals {
    double requests, latency_ns, programs;
    double erases; /* measure GC in any scheme, be it by copies or by merges */
} totals;

/* Once the rows are full, each pair becomes one, so any number of rounds takes the same memory. */
typedef struct rounds {
    player *through;
    layout *on_drive; /* the player's one feed */
    uint64_t start_ns;
    totals before_reset;
    unsigned halvings;
    size_t count;
    struct round_row {
        uint64_t round, end_ns;
        totals so_far;
    } rows[MOST_ROUND_ROWS];
} rounds;

/* Submits one more round, and counts it in the trace's figures. */
void rounds_play(rounds *);

/* The figures cover the requests completed since the drive's figures were last reset. */
totals rounds_totals(const rounds *);

/* Starts the drive's figures afresh. The rows go on. */
void rounds_reset_figures(rounds *);

/* Completes the requests in flight, which count in the last round. */
void rounds_finish(rounds *);

/* The trace's `by_round`. */
json_t *rounds_to_json(const rounds *);

#endif
