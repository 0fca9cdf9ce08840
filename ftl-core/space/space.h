/* SPDX-License-Identifier: MIT */
/*
 * Rows of blocks written as a log: which pages are free, which units are valid, and when GC is due.
 *
 * Planes form groups (gc.span). A group fills one superblock for each stream, and GC moves data
 * only inside its group. GC cannot run dry, because of two rules. New data never takes the group's
 * last gc.foreground_blocks free blocks, nor pages of one that GC has opened from them. And a group
 * takes new data only while its live units are so few that, with those blocks and the open ones set
 * aside, some block must have a page to gain.
 *
 * A unit is invalidated only once what supersedes it is on flash, so a block without valid units is
 * always safe to erase.
 *
 * With gc.inline, GC starts when a write finds no room, no write goes on until it stops, and its
 * copies follow the host's pages at the one write pointer.
 *
 * An SLC cache is rows of its own before the others. New data goes there while it has a page. Its
 * units count as live in their group, so they always fit when they are folded into dense blocks.
 */
#ifndef FTL_SPACE_H
#define FTL_SPACE_H

#include "contract/scheme.h"
#include "space/free_blocks.h"
#include "space/streams.h"
#include "space/victims/victims.h"
#include "support/memory.h"

enum gc_span { SPAN_PLANE, SPAN_DIE, SPAN_DRIVE };

struct gc_keys {
    uint64_t policy, span, step_pages;
    uint64_t foreground_blocks, background_blocks, idle_blocks, idle_ns;
    uint64_t is_paced, wear_spread, is_inline;
    uint64_t borrowed_share;
    uint64_t trigger; /* its place among the choices; 0 is the built-in one */
};

struct space_counters {
    uint64_t spills;
    uint64_t folds, folded_units, levelling_runs, levelled_units;
};

/* space_keys.c */

extern const struct module space_module;

/* Derives gc.*, and refuses what cannot work. */
bool space_configure(struct settings *settings, ftl_error *error);

/* The write pointer of the SLC cache, which stands in for stream 0 while it has a page. */
#define STREAM_CACHE MAX_STREAMS

/* Why a group's collector is emptying a block. */
enum relocation_reason { REASON_NONE, REASON_GC, REASON_FOLD, REASON_LEVEL, REASON_REQUEST };

enum room {
    ROOM_NOW,
    ROOM_AFTER_GC,
    ROOM_ELSEWHERE, /* waiting might never help */
};

/* Where a stream writes next: its open superblock. */
struct write_pointer {
    uint32_t superblock;
    uint32_t pages_left; /* 0 if none is open */
    uint16_t *next_page; /* for each plane of the group */
};

struct group {
    struct free_blocks free;
    struct ftl_victims victims;
    uint32_t live_units; /* valid, or on their way to flash */
    bool is_awaited, is_over_limit;
    bool has_victim; /* until it has been freed */
    struct task *sleeping_collector;
    enum relocation_reason reason, last_reason;
    uint32_t requested; /* packed: the superblock to relocate on request, until it is erased */
    enum nand_purpose requested_for;

    struct free_blocks free_cache;
    uint32_t first_to_fold, last_to_fold; /* packed; a queue, linked by `next` */
    uint32_t borrowed;                    /* superblocks in SLC mode, with slc.dynamic */
    bool may_have_dead_block; /* a candidate with no valid unit, which idle time can give back */
    /* For levelling, lower bounds on erases: of its candidates, and of all its dense blocks. */
    uint32_t least_erases, floor_erases;
    int64_t credit; /* pages that GC has gained and the host has not taken, with gc.pacing */
    struct write_pointer write_pointers[STREAM_CACHE + 1];
};

struct space_layout {
    uint32_t first_row, rows;
    struct gc_keys gc;
    uint32_t cache_rows; /* just before `first_row` */
    struct stream_layout streams;
    uint32_t borrowed_share; /* slc.dynamic_share; 0 if it lends the cache no blocks */
};

struct space {
    struct flash *flash;
    struct space_layout layout;
    uint32_t group_count, group_planes;
    uint32_t superblock_pages, superblock_units; /* with their parity; `rules.pages` is without */
    uint32_t live_limit;
    uint32_t cache_superblocks; /* they have the lowest numbers */
    /* For levelling: the most erases of a dense superblock, and the lowest floor of a group. */
    uint32_t most_erases, floor_erases;
    struct group *groups;
    struct superblock *superblocks; /* numbered as blocks are, divided by `group_planes` */
    uint64_t *valid;
    struct victim_rules rules;
    ftl_policy *separation;  /* NULL unless the layout follows it */
    struct handles *handles; /* NULL unless it holds the data of FDP's handles */
    ftl_policy *trigger; /* NULL for a map's blocks, which are collected only when they must be */
    struct scheme_counters *counters;
    bool is_idle;
    struct stripe_writer *stripes; /* NULL without parity */
    struct shared_pool *pool;      /* NULL if its rows are its own */

    /* Called when a group that had no room may have some. It must only schedule work. */
    void (*on_room)(void *context, uint32_t group);
    void *context;

    uint64_t *free_storage;
    uint32_t *victim_storage;
    uint16_t *write_pointer_storage;
};

uint32_t space_span_planes(const struct nand_part *part, uint64_t span);
/* The pages of a dense superblock that can hold data. */
uint64_t space_span_pages(const struct settings *settings, uint64_t span);
uint64_t space_max_units(const struct settings *settings, const struct space_layout *layout);

void space_init(struct space *space, const struct scheme_context *context,
                const struct space_layout *layout);
void space_destroy(struct space *space);

static inline struct group *space_group_of(const struct space *space, uint32_t plane)
{
    return &space->groups[plane / space->group_planes];
}

/* Whether one more page of live units leaves GC sure of a gain. */
static inline bool space_fits_a_page(const struct space *space, const struct group *group)
{
    return group->live_units + space->flash->units_per_page <= space->live_limit;
}

/* Whether the stream has all that gc.foreground_blocks allows. A fold may still need a block. */
static inline bool space_is_spent(const struct space *space, const struct group *group,
                                  uint32_t stream)
{
    bool is_open = group->write_pointers[stream].pages_left > 0;
    uint64_t kept = space->layout.gc.foreground_blocks + (group->reason == REASON_FOLD);
    bool may_hold_reserve = space->layout.gc.is_inline || space->separation;
    return (may_hold_reserve || !is_open) && free_blocks_count(&group->free) + is_open <= kept;
}

/*
 * Returns where new data goes: its stream, or STREAM_CACHE. Preconditioning bypasses the SLC cache,
 * which idle time would empty.
 */
static inline uint32_t space_route(const struct space *space, const struct group *group,
                                   uint32_t stream)
{
    bool is_cached = space->cache_superblocks && space->flash->engine->is_timed &&
                     (group->write_pointers[STREAM_CACHE].pages_left > 0 ||
                      free_blocks_count(&group->free_cache) > 0);
    return is_cached ? STREAM_CACHE : stream;
}

/* Call one of these for each page that was taken, once its units are mapped or given up. */
void space_settle_new_page(struct space *space, physical_address page);
void space_settle_copy_page(struct space *space, physical_address page);

static inline bool space_is_valid(const struct space *space, physical_address address)
{
    return bit_test(space->valid, address.unit);
}

void space_validate(struct space *space, physical_address address);
void space_invalidate(struct space *space, physical_address address);

/* For speed alone: the unit is about to be invalidated. */
static inline void space_prefetch(const struct space *space, physical_address address)
{
    prefetch_memory(&space->valid[address.unit / 64]);
    prefetch_memory(&space->superblocks[address.unit / space->superblock_units]);
}

/* A valid unit of a victim has been copied. */
static inline void space_move(struct space *space, physical_address from, physical_address to)
{
    bit_clear(space->valid, from.unit);
    bit_set(space->valid, to.unit);
    space->superblocks[from.unit / space->superblock_units].valid--;
    space->superblocks[to.unit / space->superblock_units].valid++;
}

/* A superblock that is full, and all in the map, becomes a candidate or waits to be folded. */
void space_file(struct space *space, uint32_t superblock);
void space_announce_room(struct space *space, struct group *group);

static inline uint32_t space_erases(const struct space *space, uint32_t superblock)
{
    return space->flash->cells.blocks[(size_t)superblock * space->group_planes].erases;
}

/* Counts the whole drive's superblocks, whichever space holds them. */
static inline uint32_t space_superblock_count(const struct space *space)
{
    return (uint32_t)space->flash->settings->nand.blocks * space->group_count;
}

/* Whether the superblock is this space's now. Those of its SLC cache are. */
bool space_holds(const struct space *space, uint32_t superblock);

static inline bool space_is_borrowed(const struct space *space, uint32_t superblock)
{
    return cells_are_in_slc_mode(&space->flash->cells, superblock * space->group_planes);
}

/* The pages in each block of the superblock, which are fewer at one bit a cell. */
static inline uint32_t space_block_pages(const struct space *space, uint32_t superblock)
{
    const struct settings *settings = space->flash->settings;
    return superblock < space->cache_superblocks || space_is_borrowed(space, superblock)
               ? nand_slc_pages(&settings->nand) / nand_shot_pages(&settings->nand)
               : settings->pages_per_block;
}

/* The pages of the superblock that can hold data. */
static inline uint32_t space_data_pages(const struct space *space, uint32_t superblock)
{
    return space->stripes ? space->rules.pages
                          : space_block_pages(space, superblock) * space->group_planes;
}

/* Wakes the group's collector if it sleeps and has something to do. */
void space_wake_collector(struct space *space, struct group *group);
void space_wake_collectors(struct space *space);
void space_set_idle(struct space *space, bool is_idle);

/* Returns the stream's write pointer, or NULL if it has no superblock open. */
static inline struct write_pointer *space_open_pointer(struct group *group, uint32_t stream)
{
    return group->write_pointers[stream].pages_left > 0 ? &group->write_pointers[stream] : NULL;
}

/* Erases those blocks of a superblock that need it. `task`, if any, waits for that. */
void space_erase(struct space *space, uint32_t superblock, struct actor actor, struct task *task);
void space_free(struct space *space, uint32_t superblock);

uint64_t space_free_blocks(const struct space *space);
uint64_t space_live_units(const struct space *space);

/* write_pointers.c */

/* Whether the plane can take a page of the stream's new data. */
enum room space_room(struct space *space, uint32_t plane, uint32_t stream);

/* Whether the stream's open superblock, if there is one, has a page left in the plane. */
bool space_has_page(const struct space *space, uint32_t plane, uint32_t stream);

/* The page that the stream would take next. */
physical_address space_next_page(const struct space *space, uint32_t plane, uint32_t stream);

/* Each page taken must be settled. */
physical_address space_take_new_page(struct space *space, uint32_t plane, uint32_t stream);
physical_address space_take_copy_page(struct space *space, uint32_t plane, uint32_t stream);

/* The superblock's pages carry their stream out of band, so that it survives a power cut. */
void space_tag(struct space *space, uint32_t superblock, uint32_t stream);

/* For a scheme's complete_word_lines(). Blocks at one bit a cell have none to complete. */
uint32_t space_complete_word_lines(struct space *space, struct task *task);

/* Gives up the pages that are left in an open superblock. */
void space_close_write_pointer(struct space *space, struct group *group,
                               struct write_pointer *write_pointer);

/* With parity: passes over the stream's next pages. */
void space_skip_pages(struct space *space, uint32_t stream, uint32_t pages);

/* relocation.c */

/* For a scheme's relocate(). A group takes one request at a time. */
bool space_request_relocation(struct space *space, uint32_t block, enum nand_purpose why);

bool space_wants_relocation(const struct space *space, const struct group *group);

/* Sets `group->reason`, and unless that is REASON_NONE, takes and returns its victim. */
uint32_t space_start_relocation(struct space *space, struct group *group);

/* With gc.pacing: lets the host have pages that GC has gained. */
void space_grant(struct space *space, struct group *group, uint32_t pages);

/* dynamic_cache.c. Only with slc.dynamic. */

/* The host has just taken this free superblock. Puts it in SLC mode if the group can spare it. */
void dynamic_cache_offer(struct space *space, struct group *group, uint32_t superblock);
/* A borrowed superblock has been erased. */
void dynamic_cache_release(struct space *space, struct group *group, uint32_t superblock);

/* Whether the cache may have to shrink; or, in idle time, to fold or to get dead blocks back. */
bool dynamic_cache_has_work(const struct space *space, const struct group *group);
/* Takes the block that this work starts with and sets `group->reason`, or returns NO_UNIT. */
uint32_t dynamic_cache_take_victim(struct space *space, struct group *group);

/* levelling.c. Only with gc.wear_spread. */

/* The erases of the superblock's most worn block. */
uint32_t levelling_wear(const struct space *space, uint32_t superblock);
void levelling_note_candidate(struct space *space, struct group *group, uint32_t superblock);
void levelling_note_erase(struct space *space, uint32_t superblock);

/* Whether the group may have a block to level. */
bool levelling_is_due(const struct space *space, const struct group *group);

/* Takes a superblock that lags, or returns NO_UNIT. If `must_yield`, only one near the bound. */
uint32_t levelling_take_victim(struct space *space, struct group *group, bool must_yield);

/* Whether one more erase of the most worn block would break the bound, so that GC has to wait. */
bool levelling_holds_gc(const struct space *space);

/*
 * shared_pool.c: two spaces with the same gc.span, for data and for translation pages, that draw on
 * one pool of free blocks and make one choice of victim. docs/internals/gc-bound.md has the proof
 * that neither runs dry.
 */

/* Free blocks that the host leaves beyond gc.foreground_blocks, for the updates that GC causes. */
#define POOL_SLACK_BLOCKS 1

/* Marks the map's superblocks in a checkpoint's metadata. */
#define METADATA_OF_MAP 0x100

struct shared_pool {
    struct space *data, *map;
    bool *is_maps; /* by superblock */
    struct map_share {
        uint32_t held;   /* superblocks; never fewer than the rows of the map's layout */
        uint32_t victim; /* packed: chosen by the data's collector, for the map's */
    } * shares;          /* by group */
    bool is_trading;     /* false while the spaces are being rebuilt */
};

/* Joins two new spaces. The data's thresholds must include POOL_SLACK_BLOCKS. */
void shared_pool_init(struct shared_pool *pool, struct space *data, struct space *map);
void shared_pool_destroy(struct shared_pool *pool);

static inline bool space_is_borrower(const struct space *space)
{
    return space->pool && space->pool->is_trading && space == space->pool->map;
}

/* Lends the map a free block if it needs one. Returns whether it may now open a block. */
bool shared_pool_borrow(struct shared_pool *pool, struct group *map_group);
void shared_pool_return_surplus(struct shared_pool *pool, struct group *map_group);
bool shared_pool_map_wants_gc(const struct shared_pool *pool, const struct group *map_group);

/* Each removes and returns the victim for that space's collector, or NO_UNIT if it should rest. */
uint32_t shared_pool_take_map_victim(struct shared_pool *pool, struct group *map_group);
uint32_t shared_pool_take_data_victim(struct shared_pool *pool, struct group *data_group);

/* At power-on, call the first before both spaces are rebuilt, and the second after. */
void shared_pool_divide(struct shared_pool *pool, const struct recovered *recovered);
void shared_pool_start_trading(struct shared_pool *pool);

/* space_recovery.c */

void space_save(const struct space *space, struct checkpoint *checkpoint);
/* Notes in the checkpoint that the stream is filling the superblock. */
void space_save_as_open(const struct space *space, struct checkpoint *checkpoint,
                        uint32_t superblock, uint32_t stream);
void space_resume(struct space *space, const struct checkpoint *checkpoint);

/* After a cut: adopts the units in `l2p`, if any, and may point some to equal copies. */
void space_recover(struct space *space, uint32_t *l2p);

/* steady.c */

/* For a scheme's lay_out_steady(). It knows the steady state of only some policies. */
bool space_lay_out_steady(struct space *space, uint64_t *random, struct checkpoint *checkpoint);

/* space_check.c */

/* With nothing in flight: stops unless the counts agree, and `mapped_units` are valid. */
void space_check(const struct space *space, uint64_t mapped_units);

#endif
