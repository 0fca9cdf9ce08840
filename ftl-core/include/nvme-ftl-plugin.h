/* SPDX-License-Identifier: MIT */
/*
 * Policies for nvme-ftl: which block GC collects, which stream takes a unit, what a die serves
 * next, and how the map is kept. A plug-in is a C file that defines some and ends in FTL_PLUGIN().
 * The built-in victim policies, stream policies and die schedulers use this header and no other.
 *
 * Results repeat only if a policy keeps nothing in globals, and takes its random numbers from
 * ftl_policy_random(). An answer that breaks a rule stated here ends the run, with a message that
 * names the policy and the rule.
 *
 * Names here are kept from release to release, and a plug-in that was built with an earlier version
 * of this header loads in every later release. Enumerations only grow.
 *
 * A unit is what one map entry covers, and a page what one program writes. A block is what GC
 * collects at once: one in each plane of gc.span. The planes of a span form a group.
 */
#ifndef NVME_FTL_PLUGIN_H
#define NVME_FTL_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FTL_PLUGIN_VERSION 1
#define FTL_PLUGIN_API __attribute__((visibility("default")))

#define FTL_NONE UINT32_MAX /* no block, or no unit */
#define FTL_MAX_STREAMS 16

/* Any policy */

/* One policy in one drive. */
typedef struct ftl_policy ftl_policy;

typedef enum ftl_key_type {
    FTL_KEY_COUNT,
    FTL_KEY_SIZE,   /* written as 4KiB, read in bytes */
    FTL_KEY_TIME,   /* written as 50us, read in nanoseconds */
    FTL_KEY_SHARE,  /* written as 12.5%, read in parts per million */
    FTL_KEY_SWITCH, /* written as on or off, read as 1 or 0 */
} ftl_key_type;

/* A policy's key works wherever the drive's own do. An image fixes a stream policy's keys. */
typedef struct ftl_policy_key {
    const char *name; /* section.key, in lower case */
    ftl_key_type type;
    const char *fallback; /* its value unless one is given */
    uint64_t min, max;    /* a `max` of 0 is no limit */
    const char *help;
} ftl_policy_key;

typedef enum ftl_fact {
    FTL_LOGICAL_UNITS, /* the host's, and then a few of the drive's own */
    FTL_PAGE_UNITS,
    /* The rest are 0 under a hybrid scheme, and with zones. */
    FTL_BLOCKS, /* all are numbered below this */
    FTL_BLOCK_UNITS,
    FTL_GROUPS,
    FTL_STREAMS, /* up to twice FTL_MAX_STREAMS, as FDP handles may each have one for GC */
} ftl_fact;

FTL_PLUGIN_API uint64_t ftl_policy_fact(const ftl_policy *policy, ftl_fact fact);

/* These name a key or a counter by its index in the policy's `keys` or `counters`. */
FTL_PLUGIN_API uint64_t ftl_policy_value(const ftl_policy *policy, uint32_t key);
FTL_PLUGIN_API void ftl_policy_count(ftl_policy *policy, uint32_t counter, uint64_t amount);

/*
 * Its `state_bytes` of the controller's RAM: zeroes in a new drive and after a power cut, and kept
 * in the image at a shutdown. It must hold no pointers.
 */
FTL_PLUGIN_API void *ftl_policy_state(const ftl_policy *policy);

/* From 0 to `bound` - 1, by the drive's seed. */
FTL_PLUGIN_API uint64_t ftl_policy_random(ftl_policy *policy, uint64_t bound);

/* Victim policies, chosen by gc.policy */

/* The full blocks of one group, which GC may collect. A cached map's blocks are groups of their
 * own. */
typedef struct ftl_victims ftl_victims;

/* How they are kept, so that a policy need not look at them all. */
typedef enum ftl_victim_order {
    FTL_BY_VALID,  /* emptiest first; among equals, the longest unchanged */
    FTL_BY_AGE,    /* first filled first */
    FTL_UNORDERED, /* for drawing at random */
    FTL_BY_STREAM, /* stream by stream, and in each as FTL_BY_VALID */
} ftl_victim_order;

FTL_PLUGIN_API uint32_t ftl_victims_count(const ftl_victims *victims);

/* A walk in that order. It ends with FTL_NONE. */
FTL_PLUGIN_API uint32_t ftl_victims_first(ftl_victims *victims);
FTL_PLUGIN_API uint32_t ftl_victims_next(ftl_victims *victims, uint32_t block);

/* FTL_BY_VALID only: the first with more valid units than `block`, or FTL_NONE. */
FTL_PLUGIN_API uint32_t ftl_victims_next_fuller(ftl_victims *victims, uint32_t block);

/* FTL_BY_STREAM only: the emptiest of a stream, or FTL_NONE. */
FTL_PLUGIN_API uint32_t ftl_victims_first_of(ftl_victims *victims, uint32_t stream);

/*
 * FTL_BY_STREAM only: the share of a stream's valid units that the host has lately made invalid,
 * for each page written to the group. It is above 0.
 */
FTL_PLUGIN_API double ftl_victims_loss_rate(const ftl_victims *victims, uint32_t stream);

/* FTL_UNORDERED only: any, at random. */
FTL_PLUGIN_API uint32_t ftl_victims_draw(ftl_victims *victims);

typedef struct ftl_block {
    uint32_t valid_units;
    uint32_t valid_pages, pages; /* that its copies would take, and that it has */
    uint32_t stream;
    uint32_t erases;
    /* In pages written to its group: since it was filled, and since it last moved in the order. */
    uint32_t age, unchanged_for;
} ftl_block;

FTL_PLUGIN_API ftl_block ftl_victims_block(const ftl_victims *victims, uint32_t block);

typedef struct ftl_victim_steps {
    ftl_victim_order order;
    /*
     * Names one of them. It is asked only while some block's copies would take fewer pages than it
     * has. It may name others, but not for ever, or GC would gain nothing.
     */
    uint32_t (*choose)(ftl_policy *policy, ftl_victims *victims);
} ftl_victim_steps;

/* Stream policies, chosen by ftl.separation. Each stream fills blocks of its own. */

typedef struct ftl_stream_steps {
    /* From 1 to FTL_MAX_STREAMS. It may use the keys, and no other part of `policy`. */
    uint32_t (*count)(const ftl_policy *policy);
    /* The most streams among which of_copy() divides one block; 0 means 1. Each costs spare. */
    uint32_t fan_out;

    /* The rest are optional. The stream for a unit that the host has written; otherwise 0. */
    uint32_t (*of_write)(ftl_policy *policy, uint32_t unit);
    /* The stream for a unit that GC copies out of stream `from`; otherwise the last. */
    uint32_t (*of_copy)(ftl_policy *policy, uint32_t unit, uint32_t from);

    /* A stream starts to fill the block; GC starts to empty it. */
    void (*on_open)(ftl_policy *policy, uint32_t block, uint32_t stream);
    void (*on_collect)(ftl_policy *policy, uint32_t block, uint32_t stream);
    /* After a power cut, for each unit that was found on flash. */
    void (*on_recover)(ftl_policy *policy, uint32_t unit, uint32_t stream);
} ftl_stream_steps;

/* Die schedulers, chosen by nand.scheduler */

/* A die's oldest read against its oldest program or erase. Each kind keeps its own order. */
typedef struct ftl_contest ftl_contest;

typedef enum ftl_side { FTL_THE_READ, FTL_THE_WRITE } ftl_side;

typedef struct ftl_waiting {
    uint64_t waited_ns;
    uint32_t flow; /* FTL_NONE for the drive's own work */
    bool is_gc, is_erase;
} ftl_waiting;

FTL_PLUGIN_API ftl_waiting ftl_contest_side(const ftl_contest *contest, ftl_side side);
FTL_PLUGIN_API ftl_side ftl_contest_older(const ftl_contest *contest);

/* Reads that have passed this write, and whether they have reached nand.max_overtakes. */
FTL_PLUGIN_API uint32_t ftl_contest_overtakes(const ftl_contest *contest);
FTL_PLUGIN_API bool ftl_contest_is_overdue(const ftl_contest *contest);

typedef struct ftl_scheduler_steps {
    /* It may be asked again before either has started. A side that it never picks starves. */
    ftl_side (*pick)(ftl_policy *policy, const ftl_contest *contest);
    bool obeys_max_overtakes; /* so that nand.max_overtakes may be set */
} ftl_scheduler_steps;

/* Maps in RAM, chosen by ftl.scheme. The log, GC and recovery are those of `page`. */

typedef struct ftl_map_steps {
    /* An empty map. It is made anew at every power-on, and filled by set(). */
    void *(*create)(ftl_policy *policy);
    void (*destroy)(void *map);
    /* What was last set for the unit: a place on flash, or FTL_NONE, as at the start. */
    uint32_t (*get)(void *map, uint32_t unit);
    void (*set)(void *map, uint32_t unit, uint32_t place);
    /* What a controller would need for it now: map.ram_bytes in the result. */
    uint64_t (*ram_bytes)(const void *map);
} ftl_map_steps;

/* Declaring them */

typedef struct ftl_policy_type {
    const char *name; /* up to 24 of a-z, 0-9, - and _ */
    /* Exactly one of these four. */
    const ftl_victim_steps *victims;
    const ftl_stream_steps *streams;
    const ftl_scheduler_steps *scheduler;
    const ftl_map_steps *map;

    /* Optional. */
    const ftl_policy_key *keys;  /* ends with {0} */
    const char *const *counters; /* ends with NULL; each is policies.NAME.COUNTER in a result */
    uint64_t (*state_bytes)(const ftl_policy *policy); /* it may use the keys and the facts */
} ftl_policy_type;

typedef struct ftl_plugin {
    uint32_t version;
    const ftl_policy_type *const *policies; /* ends with NULL */
} ftl_plugin;

FTL_PLUGIN_API extern const ftl_plugin nvme_ftl_plugin;

/* Takes the addresses of the file's policy types. */
#define FTL_PLUGIN(...)                                                                            \
    static const ftl_policy_type *const ftl_plugin_policies[] = {__VA_ARGS__, NULL};               \
    const ftl_plugin nvme_ftl_plugin = {FTL_PLUGIN_VERSION, ftl_plugin_policies}

#ifdef __cplusplus
}
#endif

#endif
