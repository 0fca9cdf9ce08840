/* SPDX-License-Identifier: MIT */
/*
 * What the schemes with their map on flash share. None of them has the whole map in RAM: a miss
 * gets its answer from the translation page that it reads, and whoever uses the answer waits for
 * that read.
 *
 * A scheme supplies `fetch`, which brings an entry into the first level of its cache.
 */
#ifndef FTL_CACHED_MAP_H
#define FTL_CACHED_MAP_H

#include "engine/arbiter.h"
#include "schemes/cached-map/line_cache.h"
#include "schemes/cached-map/translation_store.h"
#include "schemes/page-level/page_level.h"

struct slot {
    uint32_t page, offset;
};

/* The inputs of a hardware unit's arbiter. */
enum work { HOST_WORK, GC_WORK, RESPONSE_WORK, FLUSH_WORK };

struct cached_map {
    struct page_level level;
    struct translation_store store;
    struct line_cache lines;
    struct line_cache pages; /* the second level, if there is one */
    struct scheme_counters *shared_counters;
    struct map_counters *counters;
    const struct firmware_costs *costs;
    struct shared_pool pool;   /* with map.pool=shared */
    uint64_t scanned_lines;    /* in a flush */
    struct arbiter *unit;      /* does the firmware's work, if not NULL; otherwise the cores do */
    struct arbiter *page_unit; /* does the second level's part of it, if not NULL */

    /* Returns the entry's line and sets `access->after`; or returns NULL if it has to wait. */
    struct line *(*fetch)(struct cached_map *map, struct slot slot, struct access *access);
    /* Optional: GC has made a line dirty. */
    void (*on_moved)(struct cached_map *map);
};

/* cached_map_keys.c */

struct map_shape {
    struct store_shape store;
    struct cache_shape lines, pages;
    uint64_t directory_bytes; /* in the controller's RAM */
};

/* A scheme's `configure` derives its own keys, and then calls this. */
bool cached_map_configure(struct settings *settings, ftl_error *error);
struct map_shape cached_map_shape(const struct settings *settings);
struct space_layout cached_map_data_layout(const struct settings *settings);
uint64_t cached_map_max_units(const struct settings *settings);
uint64_t cached_map_host_bytes(const struct settings *settings);

/* cached_map.c */

/* With map.gc=lookup, GC takes no account of `steps`. */
void cached_map_init(struct cached_map *map, const struct scheme_context *context,
                     const struct page_map *steps, const struct firmware_costs *costs);

static inline struct slot slot_of(const struct cached_map *map, logical_address logical)
{
    uint32_t entries = map->store.shape.page_entries;
    return (struct slot){logical.unit / entries, logical.unit % entries};
}

/* Firmware time. Translation pages are divided among the cores. */
struct op *cached_map_work(struct cached_map *map, enum work work, uint32_t page,
                           uint64_t duration_ns, uint64_t owner, struct op *after);

/* Firmware time to find and write back a page's dirty lines. */
struct op *cached_map_flush_work(struct cached_map *map, uint32_t page, uint64_t owner,
                                 struct op *after);

/* Counts and times an access to a line that is cached, or already being loaded. */
struct line *cached_map_hit(struct cached_map *map, struct line *line, struct access *access);

/* Returns the line to evict; or NULL, with `retry` waiting, if every candidate is pinned. */
struct line *cached_map_victim(struct cached_map *map, struct line_cache *cache, struct slot slot,
                               struct task *retry);

/* Reuses `line` for the slot, and fills it from flash. */
struct op *cached_map_load(struct cached_map *map, struct line_cache *cache, struct line *line,
                           struct slot slot, uint64_t owner, struct op *after);

/* Counts an update of a translation page, and says whom its operations are for. */
struct actor cached_map_start_update(struct cached_map *map, uint32_t entries, uint64_t owner);

/* Orders GC's moves by translation page, and commits those whose entries are in the first level. */
void cached_map_commit_cached(struct cached_map *map, struct move *moves, uint32_t count,
                              struct access *access);

/* For `struct collector_map`: FMMU's Lookup and CondUpdate. */
bool cached_map_gc_lookup(void *scheme, logical_address logical, struct access *access,
                          physical_address *found);
bool cached_map_cond_update(void *scheme, struct move *moves, uint32_t count,
                            struct access *access);

/* For `struct page_map` and `struct scheme_type`. */
bool cached_map_update(struct scheme *scheme, logical_address logical, physical_address address,
                       struct access *access, physical_address *old);
bool cached_map_lookup(struct scheme *scheme, logical_address logical, struct access *access,
                       physical_address *found);
bool cached_map_relocate(struct scheme *scheme, uint32_t block, enum nand_purpose why);
bool cached_map_relocate_in(struct scheme *scheme, struct translation_store *store, uint32_t block,
                            enum nand_purpose why);
void cached_map_destroy(struct scheme *scheme);
void cached_map_save(const struct scheme *scheme, struct checkpoint *checkpoint);
void cached_map_recover(struct scheme *scheme, struct recovered *recovered);
struct scheme_status cached_map_status(const struct scheme *scheme);
void cached_map_check(struct scheme *scheme);
void cached_map_empty_caches(struct scheme *scheme);

#define CACHED_MAP_MODULES PAGE_LEVEL_MODULES, &cached_map_module

#define CACHED_MAP_STEPS                                                                           \
    PAGE_LEVEL_STEPS,                                                                              \
        .max_logical_units = cached_map_max_units, .host_bytes = cached_map_host_bytes,            \
        .destroy = cached_map_destroy, .lookup = cached_map_lookup, .save = cached_map_save,       \
        .recover = cached_map_recover, .status = cached_map_status, .check = cached_map_check,     \
        .relocate = cached_map_relocate, .empty_caches = cached_map_empty_caches

/* dftl.c, which lsftl builds on */

struct dftl {
    struct cached_map map;
    uint32_t most_appends;   /* to one page, for try_log() */
    bool spares_other_lines; /* a rewritten page leaves them dirty */

    /* Optional: tries to save the first `count` changes without rewriting the page. */
    bool (*try_log)(struct dftl *dftl, uint32_t page, uint32_t count, uint64_t owner,
                    struct op **after);
    struct change changes[]; /* room for a page of them */
};

struct dftl *dftl_create(const struct scheme_context *context, const struct firmware_costs *costs);

/* Appends the line's dirty entries to the `count` changes, cleans it, and returns the new count. */
uint32_t dftl_take_changes(struct dftl *dftl, struct line *line, uint32_t count);

/* cdftl.c, which fmmu builds on. Each returns false or NULL if it has made `retry` wait. */

/* Moves the page's dirty lines into the second level. */
bool two_level_flush_lines(struct cached_map *map, uint32_t page, struct access *access);
bool two_level_write_page(struct cached_map *map, struct line *page, struct access *access);

/* Reuses a clean first-level `line` for the slot, and fills it from the second level. */
struct line *two_level_fill(struct cached_map *map, struct line *line, struct slot slot,
                            struct access *access);

#endif
