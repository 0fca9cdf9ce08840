/* SPDX-License-Identifier: MIT */
/* The sizes of a cached map, and what makes them illegal. */
#include "schemes/cached-map/cached_map.h"

#include "config/messages.h"

#include <inttypes.h>

#define LOG_COUNTER_BYTES 3 /* of each directory entry: the log's tail, and its units */
#define AUTO_CACHE_PAGES 9
#define AUTO_FIRST_LEVEL_PARTS 17
#define POOL_WORKING_BLOCKS 3

static bool has_log(const struct settings *s)
{
    return scheme_of(s)->keys & KEYS_MAP_LOG;
}

static bool has_two_levels(const struct settings *s)
{
    return scheme_of(s)->keys & KEYS_TWO_LEVELS;
}

static struct store_shape store_shape_of(const struct settings *s)
{
    uint32_t log_bytes =
        has_log(s) ? (uint32_t)(s->map.page_bytes * s->lsftl.log_share / WHOLE) : 0;
    uint32_t entries = (uint32_t)(s->map.page_bytes - log_bytes) / ENTRY_BYTES;
    return (struct store_shape){entries, log_bytes, (uint32_t)s->lsftl.ecc_bytes,
                                (uint32_t)divide_up(s->logical_units, entries)};
}

static uint64_t counter_bytes(const struct settings *s)
{
    return has_log(s) ? (uint64_t)LOG_COUNTER_BYTES * store_shape_of(s).pages : 0;
}

/* Of the first level. The second level's tags are too small a part of its lines to count. */
static uint64_t line_bytes(const struct settings *s)
{
    return LINE_TAG_BYTES + s->map.line_entries * ENTRY_BYTES;
}

/* Lines beyond what the whole map needs would never be used. */
static struct cache_shape cache_shape_of(const struct settings *s, uint64_t lines,
                                         uint64_t line_entries)
{
    struct store_shape store = store_shape_of(s);
    uint64_t set_lines = max_u64(s->map.ways, 1);
    uint64_t needed = store.pages * divide_up(store.page_entries, line_entries);
    uint64_t sets = min_u64(lines / set_lines, divide_up(needed, set_lines));
    return (struct cache_shape){(uint32_t)(sets * set_lines), (uint32_t)s->map.ways,
                                (uint32_t)line_entries, store.page_entries, store.pages};
}

struct map_shape cached_map_shape(const struct settings *s)
{
    struct store_shape store = store_shape_of(s);
    uint64_t first_bytes =
        has_two_levels(s) ? s->map.first_level_bytes : s->map.cache_bytes - counter_bytes(s);
    uint64_t pages = has_two_levels(s) ? (s->map.cache_bytes - first_bytes) / s->map.page_bytes : 0;
    return (struct map_shape){
        .store = store,
        .lines = cache_shape_of(s, first_bytes / line_bytes(s), s->map.line_entries),
        .pages = cache_shape_of(s, pages, store.page_entries),
        .directory_bytes = (uint64_t)store.pages * ENTRY_BYTES,
    };
}

static bool configure_pages(struct settings *s, ftl_error *error)
{
    if (s->map.page_bytes == AUTO)
        s->map.page_bytes = min_u64(s->nand.page_bytes, option_find("map.page_size")->max);
    if (s->map.page_bytes > s->nand.page_bytes)
        return refuse(error, "map.page_size must be at most nand.page_size (%s).",
                      SIZE_TEXT(s->nand.page_bytes));
    struct store_shape store = store_shape_of(s);
    if (has_log(s) && store.log_bytes < store_log_unit_bytes(&store, 1))
        return refuse(error,
                      "lsftl.log_share leaves a log area of %u bytes, and one entry needs %u. "
                      "Set it to at least %s, or raise map.page_size.",
                      store.log_bytes, store_log_unit_bytes(&store, 1),
                      format_value(OPTION_SHARE, divide_up(store_log_unit_bytes(&store, 1) * WHOLE,
                                                           s->map.page_bytes))
                          .text);
    if (s->map.line_entries > store.page_entries)
        return refuse(error,
                      "map.line_entries must be at most the %u entries of a translation page.",
                      store.page_entries);
    if ((uint64_t)s->logical_units + store.pages >= NO_UNIT)
        return refuse(error, "the drive has too many map units. Lower ftl.capacity.");
    return true;
}

static bool configure_pool(struct settings *s, ftl_error *error)
{
    uint64_t pages = store_shape_of(s).pages;
    uint64_t row_pages = (uint64_t)nand_plane_count(&s->nand) * s->pages_per_block;
    struct space_layout layout = store_layout(s);
    layout.rows = (uint32_t)(pages / row_pages);
    while (space_max_units(s, &layout) < pages * s->units_per_page)
        layout.rows++;
    if (s->map.blocks == AUTO)
        s->map.blocks = max_u64(divide_up(2 * pages, row_pages) + POOL_WORKING_BLOCKS, layout.rows);
    if (s->map.blocks < layout.rows)
        return refuse(error,
                      "map.blocks cannot hold and collect %" PRIu64
                      " translation pages. Set it to at least %u.",
                      pages, layout.rows);
    return true;
}

static bool configure_cache(struct settings *s, ftl_error *error)
{
    uint64_t set_lines = max_u64(s->map.ways, 1);
    uint64_t least_first = set_lines * line_bytes(s);
    uint64_t least_rest = has_two_levels(s) ? set_lines * s->map.page_bytes : counter_bytes(s);
    bool derives_first = s->map.first_level_bytes == AUTO || !has_two_levels(s);
    if (!derives_first && s->map.first_level_bytes < least_first)
        return refuse(
            error, "map.first_level_size is too small for one set of lines. Set it to at least %s.",
            SIZE_TEXT(least_first));

    uint64_t least = (derives_first ? least_first : s->map.first_level_bytes) + least_rest;
    if (s->map.cache_bytes == AUTO)
        s->map.cache_bytes =
            max_u64(max_u64(s->host_units / s->units_per_block * (uint64_t)ENTRY_BYTES,
                            AUTO_CACHE_PAGES * s->map.page_bytes),
                    least);
    if (s->map.cache_bytes < least)
        return refuse(error, "map.cache_size is too small to make progress. Set it to at least %s.",
                      SIZE_TEXT(least));
    if (derives_first && has_two_levels(s))
        s->map.first_level_bytes =
            min_u64(max_u64(s->map.cache_bytes / AUTO_FIRST_LEVEL_PARTS, least_first),
                    s->map.cache_bytes - least_rest);
    return true;
}

bool cached_map_configure(struct settings *settings, ftl_error *error)
{
    if (settings->map.line_entries == AUTO)
        settings->map.line_entries = 1;
    if (settings->map.ways == AUTO)
        settings->map.ways = 0;
    return page_level_configure(settings, error) && configure_pages(settings, error) &&
           configure_pool(settings, error) && configure_cache(settings, error);
}

uint64_t cached_map_max_units(const struct settings *settings)
{
    uint64_t blocks = settings->nand.blocks;
    return page_level_max_units(settings,
                                (uint32_t)(blocks - min_u64(settings->map.blocks, blocks)));
}

/* Old translation pages keep their contents until they are erased. */
uint64_t cached_map_host_bytes(const struct settings *settings)
{
    struct map_shape shape = cached_map_shape(settings);
    uint64_t pool_pages =
        settings->map.blocks * nand_plane_count(&settings->nand) * settings->pages_per_block;
    return cache_host_bytes(shape.lines) + cache_host_bytes(shape.pages) +
           shape.store.pages * sizeof(struct directory_entry) +
           pool_pages * max_u64(settings->map.page_bytes, settings->ftl.unit_bytes);
}
