/* SPDX-License-Identifier: MIT */
/*
 * Garbage collection, folding and levelling: the one place where page-level data is relocated.
 *
 * Each group has a job that takes a victim and repeats: read a few pages' worth of valid units,
 * program them, and, when that is done, let the map commit those that the host has not rewritten
 * meanwhile. Until then reads go to the victim. Last, it erases the victim.
 */
#ifndef FTL_COLLECTOR_H
#define FTL_COLLECTOR_H

#include "contract/scheme.h"
#include "space/space.h"

struct move {
    logical_address logical;
    physical_address from, to;
    bool is_done;     /* for the map's use; starts false */
    bool starts_page; /* at `to` */
};

/* How a map takes part in GC. All but `commit` are optional. */
struct collector_map {
    /* For each unit that the map still has at `from`: maps it to `to`, and calls space_move(). */
    bool (*commit)(void *context, struct move *moves, uint32_t count, struct access *access);
    enum {
        COMMIT_EACH_STEP,
        COMMIT_EACH_VICTIM, /* so that the map can batch its updates */
        COMMIT_AT_ONCE,     /* before the program is done, for data that recovery does not need */
    } when;
    /* If set, GC reads all of a victim and asks where each unit is, not trusting its valid bits. */
    bool (*lookup)(void *context, logical_address logical, struct access *access,
                   physical_address *found);
    /* If set, it puts each moved page that can be read, and may change its contents. */
    void (*put_page)(void *context, physical_address from, physical_address to);
    void (*on_victim)(void *context, uint32_t valid_units, uint32_t units);

    /* For speed alone: a page's moves will be committed. Their misses then overlap the copying. */
    void (*prefetch)(const void *context, const struct move *moves, uint32_t count);
};

struct job_counts {
    uint64_t *runs, *moved_units;
};

struct collector_client {
    struct collector_map map;
    void *context;
    struct actor actor;
    bool keeps_plane; /* a unit should stay in its plane, as a static level demands */
    struct job_counts counts[REASON_REQUEST]; /* by reason; requests are counted by purpose */
    struct stream_counters *stream_counters;  /* if the space follows a stream policy */
};

struct collector {
    struct space *space;
    struct collector_client client;
    struct gc_job *jobs;
    uint32_t most_units; /* in one step */
};

void collector_init(struct collector *collector, struct space *space,
                    const struct collector_client *client);
void collector_destroy(struct collector *collector);

#endif
