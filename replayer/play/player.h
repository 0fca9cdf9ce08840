/* SPDX-License-Identifier: MIT */
/*
 * The replay loop: feeds a drive from any number of sources, in the order of their arrivals.
 *
 * A feed is one source with its own queue depth. It is always in one place: being served, waiting
 * for completions, woken by one, in the heap until its next arrival, or ended. Time goes no further
 * than the next completion while any feed waits, since that feed's request may come next.
 */
#ifndef PLAY_PLAYER_H
#define PLAY_PLAYER_H

#include "call_queue.h"
#include "setup.h"

enum { MOST_FEEDS = 4096 };

/* Hears what happens to the feeds. */
typedef struct feed_observer {
    /* All of the feed's requests are done. The time is later than the drive's if it last slept. */
    void (*ended)(void *context, size_t index, uint64_t time_ns);
    void (*alarm)(void *context, uint64_t time_ns);
    void *context;
} feed_observer;

typedef struct player {
    ftl_drive *drive;
    uint64_t handles; /* fdp.handles */
    uint64_t now_ns;
    uint64_t submitted, completed;
    uint64_t refused_read_only, unreadable; /* of those completed */
    uint64_t most_outstanding;
    uint64_t lag_ns; /* by how much a recent request was submitted after it was due */

    uint64_t capacity_bytes;
    zbd_table zones; /* for the feeds that follow them */

    /* Optional: called every few thousand requests, in place of showing progress. False stops all
     * feeds. */
    bool (*watch)(void *context);
    void *watch_context;

    const feed_observer *observer; /* or NULL */

    /* The rest is the player's own. */
    call_queue syncs, discards; /* their carriers are the last feeds */
    request_source no_requests; /* the carriers' source */
    uint64_t call_ns;           /* the time of what a call queue is doing */
    feed *feeds, *first_woken, *last_woken;
    size_t feed_count;
    feed_heap due;
    size_t waiting;   /* feeds, the woken ones too */
    uint64_t backlog; /* of a feed with no depth */
    bool arbitrates;
    uint64_t outstanding_bytes, most_outstanding_bytes;
    uint64_t expected_requests, checked_requests, checked_ns, requests_in_no_time;
    bool has_played; /* a round, so that a recording's names and resets are behind it */
} player;

/* Makes the drive, and preconditions it. */
void player_start(player *, const setup *);

/* Drains the drive, and replaces the feeds. */
void player_set_feeds(player *, const feed_plan *, size_t count);

/* Submits all that the sources have, and leaves the last requests in flight. It may be repeated. */
void player_play(player *);

/* Nothing more of that feed arrives from then on, but what it must end with. */
void player_stop_feed(player *, size_t index, uint64_t stop_ns);

/* Runs until the last request completes. */
void player_drain(player *);

/* Drains the drive, and returns what setup_finish() does. */
char *player_finish(player *, const drive_options *);

#endif
