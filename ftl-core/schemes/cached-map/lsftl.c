/* SPDX-License-Identifier: MIT */
/*
 * `lsftl`: DFTL with log-aware translation pages (Li et al.). An update is appended to its page's
 * own log area by a partial program, which needs no read and no new page.
 */
#include "schemes/cached-map/cached_map.h"

#include "config/messages.h"

#include <inttypes.h>

/*
 * The log-aware flush-back. The quota spreads the log's room over the appends that are left. The
 * page's other dirty lines come along while the unit stays within it; the victim alone may pass it.
 */
static bool try_log(struct dftl *dftl, uint32_t page, uint32_t count, uint64_t owner,
                    struct op **after)
{
    struct cached_map *map = &dftl->map;
    struct translation_store *store = &map->store;
    const struct directory_entry *entry = &store->directory[page];
    uint32_t appends_left = (uint32_t)store->drive->settings->lsftl.appends - entry->log_units;
    uint32_t bytes_left = store->shape.log_bytes - entry->log_bytes;
    if (!entry->address || appends_left == 0 ||
        store_log_unit_bytes(&store->shape, count) > bytes_left)
        return false;

    uint32_t quota = bytes_left / appends_left;
    struct line *line;
    while ((line = cache_first_dirty(&map->lines, page)) &&
           store_log_unit_bytes(&store->shape, count + line->dirty_entries) <= quota)
        count = dftl_take_changes(dftl, line, count);
    map->counters->map_appends++;
    *after = store_append(store, page, dftl->changes, count,
                          cached_map_start_update(map, count, owner), *after);
    return true;
}

static bool configure(struct settings *settings, ftl_error *error)
{
    if (settings->nand.partial_programs < settings->lsftl.appends)
        return refuse(error,
                      "lsftl appends to programmed pages, which needs NAND with partial "
                      "programming. Set nand.partial_programs to at least %" PRIu64 "%s.",
                      settings->lsftl.appends,
                      settings->nand.partial_programs ? ", or lower lsftl.appends" : "");
    return cached_map_configure(settings, error);
}

static struct scheme *create(struct ftl_drive *drive)
{
    struct dftl *dftl = dftl_create(drive, &drive->settings->lsftl.costs);
    dftl->try_log = try_log;
    return &dftl->map.level.scheme;
}

const struct scheme_type lsftl_scheme = {
    .name = "lsftl",
    .keys = KEYS_PAGE_LEVEL | KEYS_CACHED_MAP | KEYS_MAP_LOG,
    CACHED_MAP_STEPS,
    .configure = configure,
    .create = create,
};
