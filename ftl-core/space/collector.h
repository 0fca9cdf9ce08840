/* SPDX-License-Identifier: MIT */
/*
 * Garbage collection of a space: the one place where page-level data is relocated.
 *
 * Each group has a job that takes a victim and repeats: read a few pages' worth of valid units,
 * program them, and, when that is done, let the map commit those that the host has not rewritten
 * meanwhile. Until then reads go to the victim. Last, it erases the victim.
 */
#ifndef FTL_COLLECTOR_H
#define FTL_COLLECTOR_H

#include "schemes/scheme.h"
#include "space/space.h"

struct move {
    logical_address logical;
    physical_address from, to;
    bool is_done; /* for the map's use; starts false */
};

struct collector_client {
    /* For each unit that the map still has at `from`: maps it to `to`, and calls space_move(). */
    bool (*commit)(void *context, struct move *moves, uint32_t count, struct access *access);
    void *context;
    enum nand_class traffic;
    bool keeps_plane; /* a unit should stay in its plane, as a static level demands */
    uint64_t *runs, *moved_units;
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
