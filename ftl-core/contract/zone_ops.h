/* SPDX-License-Identifier: MIT */
/*
 * What a zoned scheme provides besides scheme.h. The host interface keeps the zones' states and
 * refuses what NVMe forbids, so the scheme sees each zone's units in order, and never a trim.
 *
 * A finish or a reset reaches the scheme as a marker: one unit at `logical_units` plus the zone's
 * number, which follows the zone's earlier writes through the buffer.
 */
#ifndef FTL_ZONE_OPS_H
#define FTL_ZONE_OPS_H

#include "engine/engine.h"
#include "media/settings.h"

struct scheme;

struct zone_rules {
    uint32_t count;
    uint32_t size_shift; /* a zone's addresses are 2 to this power of units */
    uint32_t capacity_units;
    uint64_t max_open, max_active;            /* 0 is no limit */
    uint64_t write_ns, append_ns, command_ns; /* to check a request and move a write pointer */
    uint64_t fills_to_use_all_blocks;         /* for a steady state: zones to fill, by turns */
};

/* Whether a zone has dies, and whether they have a block left to replace a bad one. */
enum zone_home { ZONE_HAS_NO_DIES, ZONE_ON_SOUND_DIES, ZONE_ON_WORN_DIES };

struct zone_ops {
    /* Derives the capacity and nand.blocks from the zones' keys, or refuses them. */
    bool (*derive_capacity)(struct settings *settings, ftl_error *error);
    struct zone_rules (*rules)(const struct scheme *scheme);

    /*
     * Each says what the zone's next marker stands for. `waiter`, unless NULL, gains a wait that
     * ends with the scheme's work, which may be before the marker is safe.
     */
    void (*expect_finish)(struct scheme *scheme, uint32_t zone, bool was_full, struct task *waiter);
    void (*expect_reset)(struct scheme *scheme, uint32_t zone, uint32_t written_units,
                         struct task *waiter);
    /* Records for good that the zone is FTL_ZONE_READ_ONLY or FTL_ZONE_OFFLINE. Nobody waits. */
    void (*retire)(struct scheme *scheme, uint32_t zone, ftl_zone_state state);
    /* After recover(): the zone's state, which is never an open one, and its write pointer. */
    ftl_zone_state (*recovered)(const struct scheme *scheme, uint32_t zone,
                                uint32_t *written_units);

    enum zone_home (*home)(const struct scheme *scheme, uint32_t zone);
    /* How many zones the sound dies have room for. */
    uint64_t (*sound_room)(const struct scheme *scheme);
    /* A count that grows whenever wear may have changed one of those two answers. */
    uint64_t (*wear_events)(const struct scheme *scheme);
};

#endif
