/* SPDX-License-Identifier: MIT */
#include "schemes/cached-map/line_cache.h"

#include "media/address.h"
#include "support/memory.h"

#include <string.h>

void cache_init(struct line_cache *cache, struct cache_shape shape)
{
    size_t entries = (size_t)shape.lines * shape.line_entries;
    *cache = (struct line_cache){
        .shape = shape,
        .lines_per_page = (uint32_t)divide_up(shape.page_entries, shape.line_entries),
        .sets = shape.ways ? shape.lines / shape.ways : 0,
        .lines = table_create(shape.lines, sizeof *cache->lines),
        .tags = table_create(shape.lines, sizeof *cache->tags),
        .entry_storage = table_create(entries, sizeof *cache->entry_storage),
        .dirty_storage = table_create(entries, sizeof *cache->dirty_storage),
        .buckets = table_create(shape.ways ? 0 : shape.lines, sizeof(struct line *)),
        .hands = table_create(shape.lines, sizeof *cache->hands),
        .pages = table_create(shape.pages, sizeof *cache->pages),
    };
    list_init(&cache->by_use);
    list_init(&cache->dirty_pages);
}

void cache_destroy(struct line_cache *cache)
{
    void *tables[] = {cache->lines,   cache->tags,  cache->entry_storage, cache->dirty_storage,
                      cache->buckets, cache->hands, cache->pages};
    for (size_t index = 0; index < COUNT_OF(tables); index++)
        table_destroy(tables[index]);
}

uint64_t cache_host_bytes(struct cache_shape shape)
{
    uint64_t line_bytes =
        sizeof(struct line) + 2 * sizeof(uint64_t) + shape.line_entries * (sizeof(uint32_t) + 1);
    return shape.lines * line_bytes + shape.pages * sizeof(struct dirty_page);
}

static uint32_t tag_of(const struct line_cache *cache, uint32_t page, uint32_t offset)
{
    return unit_pack(page * cache->lines_per_page + offset / cache->shape.line_entries);
}

static struct line **bucket_of(const struct line_cache *cache, uint32_t tag)
{
    return &cache->buckets[(tag * GOLDEN_RATIO_64 >> 32) * cache->shape.lines >> 32];
}

struct line *cache_find(const struct line_cache *cache, uint32_t page, uint32_t offset)
{
    uint32_t tag = tag_of(cache, page, offset);
    if (!cache->sets) {
        struct line *line = *bucket_of(cache, tag);
        while (line && cache->tags[line - cache->lines] != tag)
            line = line->next_in_bucket;
        return line;
    }
    uint32_t first = unit_unpack(tag) % cache->sets * cache->shape.ways;
    for (uint32_t index = first; index < first + cache->shape.ways; index++) {
        if (cache->tags[index] == tag)
            return &cache->lines[index];
    }
    return NULL;
}

void cache_touch(struct line_cache *cache, struct line *line)
{
    line->is_referenced = true;
    if (!cache->sets) {
        list_remove(&line->use_link);
        list_append(&cache->by_use, &line->use_link);
    }
}

static struct line *least_recently_used(struct line_cache *cache)
{
    if (cache->used_lines < cache->shape.lines)
        return &cache->lines[cache->used_lines];
    for (struct list *link = cache->by_use.next; link != &cache->by_use; link = link->next) {
        struct line *line = CONTAINER_OF(link, struct line, use_link);
        if (!op_recall(line->filled))
            return line;
    }
    return CONTAINER_OF(cache->by_use.next, struct line, use_link);
}

/* The hand stays on the victim until it is reused, so that a retry finds the same one. */
static struct line *by_second_chance(struct line_cache *cache, uint32_t set, bool wants_clean)
{
    struct line *lines = &cache->lines[(size_t)set * cache->shape.ways];
    uint8_t *hand = &cache->hands[set];
    struct line *fallback = &lines[*hand];
    for (uint32_t left = 2 * cache->shape.ways; left > 0;
         left--, *hand = (uint8_t)ring_next(*hand, cache->shape.ways)) {
        struct line *line = &lines[*hand];
        if (op_recall(line->filled))
            continue;
        if (wants_clean && line->dirty_entries)
            fallback = op_recall(fallback->filled) ? line : fallback;
        else if (line->is_referenced)
            line->is_referenced = false;
        else
            return line;
    }
    return fallback;
}

struct line *cache_victim(struct line_cache *cache, uint32_t page, uint32_t offset,
                          bool wants_clean)
{
    if (!cache->sets)
        return least_recently_used(cache);
    return by_second_chance(cache, unit_unpack(tag_of(cache, page, offset)) % cache->sets,
                            wants_clean);
}

static void rehash(struct line_cache *cache, struct line *line, uint32_t old_tag, uint32_t tag)
{
    if (old_tag) {
        struct line **place = bucket_of(cache, old_tag);
        while (*place != line)
            place = &(*place)->next_in_bucket;
        *place = line->next_in_bucket;
    } else {
        cache->used_lines++;
        list_append(&cache->by_use, &line->use_link);
    }
    line->next_in_bucket = *bucket_of(cache, tag);
    *bucket_of(cache, tag) = line;
}

void cache_reuse(struct line_cache *cache, struct line *line, uint32_t page, uint32_t offset)
{
    const struct cache_shape *shape = &cache->shape;
    size_t index = (size_t)(line - cache->lines);
    uint32_t tag = tag_of(cache, page, offset);
    if (cache->sets)
        cache->hands[index / shape->ways] =
            (uint8_t)ring_next((uint32_t)(index % shape->ways), shape->ways);
    else
        rehash(cache, line, cache->tags[index], tag);
    cache->tags[index] = tag;
    line->page = page;
    line->first = offset - offset % shape->line_entries;
    line->count = (uint32_t)min_u64(shape->line_entries, shape->page_entries - line->first);
    line->entries = &cache->entry_storage[index * shape->line_entries];
    line->is_dirty = &cache->dirty_storage[index * shape->line_entries];
    line->queued_misses = 0;
    cache_touch(cache, line);
}

void cache_set(struct line_cache *cache, struct line *line, uint32_t offset, uint32_t entry)
{
    struct dirty_page *page = &cache->pages[line->page];
    offset -= line->first;
    if (line->entries[offset] == entry)
        return;
    line->entries[offset] = entry;
    page->was_updated = true;
    if (line->is_dirty[offset])
        return;
    line->is_dirty[offset] = true;
    if (line->dirty_entries++ > 0)
        return;
    if (page->line_count++ == 0) {
        list_init(&page->lines);
        list_append(&cache->dirty_pages, &page->link);
        page->listed_at = cache->listings++;
    }
    list_append(&page->lines, &line->dirty_link);
    cache->dirty_lines++;
}

void cache_clean(struct line_cache *cache, struct line *line)
{
    struct dirty_page *page = &cache->pages[line->page];
    memset(line->is_dirty, 0, line->count * sizeof *line->is_dirty);
    line->dirty_entries = 0;
    list_remove(&line->dirty_link);
    cache->dirty_lines--;
    if (--page->line_count == 0)
        list_remove(&page->link);
}

struct line *cache_first_dirty(const struct line_cache *cache, uint32_t page)
{
    const struct dirty_page *dirty = &cache->pages[page];
    return dirty->line_count ? CONTAINER_OF(dirty->lines.next, struct line, dirty_link) : NULL;
}
