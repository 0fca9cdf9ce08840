/* SPDX-License-Identifier: MIT */
/*
 * Policies for nvme-ftl: what the write buffer and the read cache keep, which stream and plane take
 * a page, how the map is kept, when GC runs and which block it collects, what a die serves
 * next, and how a read is retried. A plug-in is a C file that defines some and ends in
 * FTL_PLUGIN(). The built-in victim policies, stream policies, GC triggers and die schedulers use
 * this header and no other.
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

#define FTL_PLUGIN_VERSION 2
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
    /* The next four are 0 under a hybrid scheme, and with zones. */
    FTL_BLOCKS, /* all are numbered below this */
    FTL_BLOCK_UNITS,
    FTL_GROUPS,
    FTL_STREAMS, /* up to twice FTL_MAX_STREAMS, as FDP handles may each have one for GC */

    /* Each within the one before. Planes are numbered across the drive, channel by channel. */
    FTL_CHANNELS,
    FTL_WAYS,
    FTL_DIES,
    FTL_PLANES,
    FTL_NAND_BLOCK_UNITS, /* in a block of one plane */
    FTL_UNIT_BYTES,
    FTL_BUFFER_UNITS,     /* buffer.size */
    FTL_READ_CACHE_UNITS, /* read_cache.size */
    /* map.page_size and map.cache_size, if the map has pages on flash; or else 0. */
    FTL_MAP_PAGE_BYTES,
    FTL_MAP_CACHE_BYTES,
    FTL_NAND_BLOCKS, /* of all planes, each counted apart */
} ftl_fact;

FTL_PLUGIN_API uint64_t ftl_policy_fact(const ftl_policy *policy, ftl_fact fact);

/* These name a key or a counter by its index in the policy's `keys` or `counters`. */
FTL_PLUGIN_API uint64_t ftl_policy_value(const ftl_policy *policy, uint32_t key);
FTL_PLUGIN_API void ftl_policy_count(ftl_policy *policy, uint32_t counter, uint64_t amount);

/*
 * Its `state_bytes` of the controller's RAM: zeroes in a new drive and after a power cut, and kept
 * in the image at a shutdown. It must hold no pointers. All the kinds of one policy share it.
 */
FTL_PLUGIN_API void *ftl_policy_state(const ftl_policy *policy);

/* From 0 to `bound` - 1, by the drive's seed. */
FTL_PLUGIN_API uint64_t ftl_policy_random(ftl_policy *policy, uint64_t bound);

/* The drive's clock. It stands still while the drive is preconditioned, or recovers. */
FTL_PLUGIN_API uint64_t ftl_policy_now_ns(const ftl_policy *policy);

typedef struct ftl_host_request {
    uint64_t offset_bytes, size_bytes;
    uint32_t flow;
    bool is_read, is_write; /* neither for a trim, a flush and the like */
} ftl_host_request;

/*
 * The request for which a step is asked: a stream policy's of_write(), a buffer's on_write(), a
 * read cache's steps, and a map's for a read. For work that the drive does later or for itself, the
 * flow is FTL_NONE and the rest is 0.
 */
FTL_PLUGIN_API ftl_host_request ftl_policy_request(const ftl_policy *policy);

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

/* GC triggers, chosen by gc.trigger. They decide when a group of data blocks collects. */

typedef struct ftl_group {
    uint32_t number, free_blocks;
    uint32_t foreground_blocks, background_blocks, idle_blocks; /* as gc.* gives them */
    bool is_idle;       /* the drive has had no request for gc.idle_time */
    bool is_collecting; /* it is part of the way through a block */
} ftl_group;

typedef struct ftl_trigger_steps {
    /*
     * Whether GC starts, or goes on. It is asked before each of GC's steps, when a page of the
     * host's has reached the group, and when the drive becomes idle. With no more than
     * `foreground_blocks` free, the host's writes wait for GC, so the answer must be true.
     */
    bool (*should_collect)(ftl_policy *policy, const ftl_group *group);
} ftl_trigger_steps;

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

/* Allocations, chosen by ftl.allocation. They place the host's pages; GC's stay in their group. */

typedef struct ftl_page {
    uint32_t first_unit, units; /* the others need not follow the first */
    uint32_t stream;
    /* Of the write that brought the first unit: FTL_NONE and 0 for the drive's own. */
    uint32_t flow, request_bytes;
} ftl_page;

typedef struct ftl_plane {
    uint32_t pages;          /* the host's, that have been given to it and are not on flash yet */
    uint32_t die_operations; /* of any kind, that wait at its die or run there */
    uint32_t free_blocks;    /* of its group */
    bool is_collecting;      /* its group is */
    bool is_channel_idle;
} ftl_plane;

typedef struct ftl_planes ftl_planes;

FTL_PLUGIN_API ftl_plane ftl_planes_at(const ftl_planes *planes, uint32_t plane);

/* The Nth plane in stripe order: across channels first, then ways, dies and planes, as in CWDP. */
FTL_PLUGIN_API uint32_t ftl_planes_in_stripe(const ftl_planes *planes, uint64_t turn);

typedef struct ftl_allocation_steps {
    /* Names a plane. The page waits there for GC, and spills only if live data fills the plane. */
    uint32_t (*place)(ftl_policy *policy, const ftl_page *page, const ftl_planes *planes);
} ftl_allocation_steps;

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

/* All that waits at one die, from the oldest on. */
typedef struct ftl_queue ftl_queue;

typedef struct ftl_operation {
    uint64_t waited_ns;
    uint32_t flow;               /* FTL_NONE for the drive's own work */
    uint32_t plane, block, page; /* the block's number in its plane, and the NAND page's in that */
    bool is_read, is_erase;      /* neither for a program */
    bool is_gc, is_map;          /* neither for the host's data */
    bool can_start;              /* false behind an older program of its block */
} ftl_operation;

FTL_PLUGIN_API uint32_t ftl_queue_count(const ftl_queue *queue);

/* It is quickest if the indexes rise. */
FTL_PLUGIN_API ftl_operation ftl_queue_at(ftl_queue *queue, uint32_t index);

#define FTL_MAX_PASSES 100000

/* It has `pick` or `choose`. Either may be asked again before anything has started. */
typedef struct ftl_scheduler_steps {
    /* It may let no more than FTL_MAX_PASSES reads in a row pass GC's programs. */
    ftl_side (*pick)(ftl_policy *policy, const ftl_contest *contest);
    bool obeys_max_overtakes; /* so that nand.max_overtakes may be set */
    /*
     * The index of an operation that can start, if two or more wait. Partners in other planes may
     * join it. It may pass over the oldest no more than FTL_MAX_PASSES times in a row.
     */
    uint32_t (*choose)(ftl_policy *policy, ftl_queue *queue);
} ftl_scheduler_steps;

/*
 * Write buffers, chosen by buffer.policy. They choose what leaves the buffer, and in what order.
 * The drive keeps the data, and decides when: past buffer.hold, for a flush, and when it is idle.
 */

typedef struct ftl_buffer ftl_buffer;

/* Whether the buffer holds a write of the unit back. */
FTL_PLUGIN_API bool ftl_buffer_holds(const ftl_buffer *buffer, uint32_t unit);

/* Once evict() has returned, this sends a held unit to flash, with the others of its page. */
FTL_PLUGIN_API void ftl_buffer_write_out(ftl_buffer *buffer, uint32_t unit);

/*
 * The same for a held unit. Any other is read from flash and written again in its turn, unless it
 * has no data there, is on its way there, or would have to wait for the map.
 */
FTL_PLUGIN_API void ftl_buffer_pad(ftl_buffer *buffer, uint32_t unit);

#define FTL_MAX_EVICTED_UNITS (1 << 22) /* in one call of evict() */

typedef struct ftl_buffer_steps {
    /* The buffer now holds the unit, whether or not it did already. */
    void (*on_write)(ftl_policy *policy, uint32_t unit);
    /* Optional. It no longer does, by evict() or because someone waits for the unit. */
    void (*on_leave)(ftl_policy *policy, uint32_t unit);
    /* Writes out one held unit or more. */
    void (*evict)(ftl_policy *policy, ftl_buffer *buffer);
} ftl_buffer_steps;

/*
 * Read caches, chosen by read_cache.policy. A slot holds one unit, and is numbered below
 * FTL_READ_CACHE_UNITS. The drive finds the units, and never returns a stale one.
 */

typedef struct ftl_cache_steps {
    /* Optional. Whether to keep a unit that is being read from flash; otherwise all are kept. */
    bool (*admits)(ftl_policy *policy, uint32_t unit);
    /* The slot has a new unit, or a new version of its own. Free slots fill in their order. */
    void (*on_fill)(ftl_policy *policy, uint32_t slot, uint32_t unit);
    void (*on_hit)(ftl_policy *policy, uint32_t slot);
    /* Names the slot that the unit takes in a full cache. */
    uint32_t (*replace)(ftl_policy *policy, uint32_t unit);
} ftl_cache_steps;

/*
 * Retry policies, chosen by retry.policy. They order a chip's read voltages, of which step 0 is the
 * default. The older and more worn a page, the later the first step that decodes it; retry.window
 * steps do so from there on. Each attempt costs a read, a transfer and a decode.
 */

#define FTL_MAX_RETRY_STEPS 63

typedef struct ftl_read {
    uint32_t block, page; /* the block is below FTL_NAND_BLOCKS, and the NAND page is in that */
    uint32_t erases;      /* of the block */
    uint32_t last_step;   /* retry.steps */
    uint32_t attempts;    /* so far */
    uint64_t tried;       /* a bit for the step of each */
} ftl_read;

typedef struct ftl_retry_steps {
    /* A step that has not been tried. It is asked for the first attempt too, and until all fail. */
    uint32_t (*next)(ftl_policy *policy, const ftl_read *read);
    /* Optional. The step has decoded the page. Both are called as the read is issued. */
    void (*on_decoded)(ftl_policy *policy, const ftl_read *read, uint32_t step);
} ftl_retry_steps;

/* Maps, chosen by ftl.scheme. The log, GC and recovery are those of `page`. */

/*
 * A map may make these calls from get() and set(). Their work runs in the order of the calls, and
 * the request or the GC that asked waits for all but the writes.
 */

/* Keeps one of the controller's cores busy, for at most 10 s. */
FTL_PLUGIN_API void ftl_map_charge(ftl_policy *policy, uint64_t duration_ns);

/*
 * Each moves FTL_MAP_PAGE_BYTES, and makes the lookup a miss if it reads flash. A page that this
 * map has never written is zeroes. A read returns false if the page is unreadable. A step may write
 * at most FTL_MAX_MAP_WRITES.
 */
FTL_PLUGIN_API bool ftl_map_read_page(ftl_policy *policy, uint32_t page, void *bytes);
FTL_PLUGIN_API void ftl_map_write_page(ftl_policy *policy, uint32_t page, const void *bytes);

#define FTL_MAX_MAP_WRITES 1024

/* For a hit: the map has the page's bytes at once, but an earlier read of it may not have ended. */
FTL_PLUGIN_API void ftl_map_await_page(ftl_policy *policy, uint32_t page);

/* After an unreadable page: finds the units' places in the records on flash, by a scan of all. */
FTL_PLUGIN_API void ftl_map_scan(ftl_policy *policy, uint32_t first_unit, uint32_t count,
                                 uint32_t *places);

typedef struct ftl_map_steps {
    /* An empty map. It is made anew at every power-on, and filled by set(). */
    void *(*create)(ftl_policy *policy);
    void (*destroy)(void *map);
    /* What was last set for the unit: a place on flash, or FTL_NONE, as at the start. */
    uint32_t (*get)(void *map, uint32_t unit);
    void (*set)(void *map, uint32_t unit, uint32_t place);
    /* What a controller would need for it now: map.ram_bytes in the result. */
    uint64_t (*ram_bytes)(const void *map);

    /*
     * Optional: how many pages it keeps on flash, which have blocks and GC as a cached map's do. It
     * may use the keys, FTL_LOGICAL_UNITS and FTL_MAP_PAGE_BYTES.
     */
    uint32_t (*pages)(const ftl_policy *policy);
    /* Places count along the planes of a stripe first, so a sequential fill has them in a row. */
    bool is_in_stripe_order;
} ftl_map_steps;

/* Declaring them */

typedef struct ftl_policy_type {
    const char *name; /* up to 24 of a-z, 0-9, - and _ */
    /* It has one or more kinds: these four, and the later pointers to steps. */
    const ftl_victim_steps *victims;
    const ftl_stream_steps *streams;
    const ftl_scheduler_steps *scheduler;
    const ftl_map_steps *map;

    /* Optional. */
    const ftl_policy_key *keys;  /* ends with {0} */
    const char *const *counters; /* ends with NULL; each is policies.NAME.COUNTER in a result */
    uint64_t (*state_bytes)(const ftl_policy *policy); /* it may use the keys and the facts */

    const ftl_allocation_steps *allocation;
    const ftl_trigger_steps *trigger;
    const ftl_buffer_steps *buffer;
    const ftl_cache_steps *cache;

    /* Optional. The controller has started, with an empty buffer and read cache, and no map yet. */
    void (*on_start)(ftl_policy *policy);
    /* Optional. The controller has taken a request in, and has done nothing for it yet. */
    void (*on_request)(ftl_policy *policy, const ftl_host_request *request);

    const ftl_retry_steps *retry;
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
