/* SPDX-License-Identifier: MIT */
/*
 * A cache of map entries, in lines that never span translation pages. It is either one LRU list, or
 * sets with second chance. The dirty lines of each translation page are linked, and the pages that
 * have any are listed in the order in which they became dirty: FMMU's Dirty Translation List.
 */
#ifndef FTL_LINE_CACHE_H
#define FTL_LINE_CACHE_H

#include "engine/engine.h"

#define LINE_TAG_BYTES 4

struct line {
    struct list use_link, dirty_link;
    struct line *next_in_bucket;
    uint32_t page, first, count; /* its entries' place in their translation page */
    uint32_t dirty_entries;
    bool is_referenced;
    struct op_ref filled; /* it is pinned, and hits wait, until this is done */
    uint32_t queued_misses;
    uint64_t last_miss_owner;
    uint32_t *entries;
    bool *is_dirty;
};

struct dirty_page {
    struct list link, lines;
    uint32_t line_count;
    uint64_t listed_at; /* by `listings` */
    bool was_updated;
};

struct cache_shape {
    uint32_t lines, ways; /* 0 ways is one LRU list */
    uint32_t line_entries, page_entries, pages;
};

struct line_cache {
    struct cache_shape shape;
    uint32_t lines_per_page, sets;
    struct line *lines;
    uint32_t *tags; /* packed */
    uint32_t *entry_storage;
    bool *dirty_storage;

    struct list by_use;
    struct line **buckets;
    uint32_t used_lines;
    uint8_t *hands;

    struct dirty_page *pages;
    struct list dirty_pages;
    uint32_t dirty_lines;
    uint64_t listings;
};

void cache_init(struct line_cache *cache, struct cache_shape shape);
void cache_destroy(struct line_cache *cache);
uint64_t cache_host_bytes(struct cache_shape shape);

/* The line that holds the entry, or NULL. */
struct line *cache_find(const struct line_cache *cache, uint32_t page, uint32_t offset);
void cache_touch(struct line_cache *cache, struct line *line);

/*
 * The line to replace for that entry. It is pinned only if all candidates are. With `wants_clean`,
 * it is dirty only if all that are not pinned are.
 */
struct line *cache_victim(struct line_cache *cache, uint32_t page, uint32_t offset,
                          bool wants_clean);

/* Gives a clean victim to that entry. The caller fills it. */
void cache_reuse(struct line_cache *cache, struct line *line, uint32_t page, uint32_t offset);

static inline uint32_t line_get(const struct line *line, uint32_t offset)
{
    return line->entries[offset - line->first];
}

void cache_set(struct line_cache *cache, struct line *line, uint32_t offset, uint32_t entry);
void cache_clean(struct line_cache *cache, struct line *line);

/* Returns the first of the translation page's dirty lines, or NULL if it has none. */
struct line *cache_first_dirty(const struct line_cache *cache, uint32_t page);

#endif
