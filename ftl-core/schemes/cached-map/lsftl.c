/* SPDX-License-Identifier: MIT */
/*
 * `lsftl`: DFTL with log-aware translation pages (Li et al.). An update is appended to its page's
 * own log area by a partial program, which needs no read and no new page.
 */
#include "schemes/cached-map/cached_map.h"

#include "support/messages.h"

#include <inttypes.h>

struct lsftl_keys {
    struct firmware_costs costs;
    uint64_t log_share, appends, ecc_bytes;
};

static const struct option keys[] = {
    {KEY("lsftl.log_share", struct lsftl_keys, log_share, SHARE, "25%"), .is_fixed = true,
     RANGE(0, WHOLE * 3 / 4), .help = "The log area's share of a translation page."},
    {KEY("lsftl.appends", struct lsftl_keys, appends, COUNT, "3"), .is_fixed = true, RANGE(1, 254),
     .help = "Log units that a translation page may take before it is rewritten."},
    {KEY("lsftl.ecc_size", struct lsftl_keys, ecc_bytes, BYTES, "13B"), .is_fixed = true,
     RANGE(0, KIB), .help = "Room for each log unit's error-correcting code."},
    HIT_COST("lsftl", struct lsftl_keys),
    MISS_COST("lsftl", struct lsftl_keys),
    FLUSH_COST("lsftl", struct lsftl_keys),
    SCAN_COST("lsftl", struct lsftl_keys),
    {0},
};

static const struct module lsftl_module = {
    .applies = "to ftl.scheme=lsftl",
    .keys = keys,
    .keys_size = sizeof(struct lsftl_keys),
};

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
    uint32_t appends_left = dftl->most_appends - entry->log_units;
    uint32_t bytes_left = store->shape.log_bytes - entry->log_bytes;
    if (!entry->address || appends_left == 0 || store_is_unreadable(store, page) ||
        store_log_unit_bytes(&store->shape, count) > bytes_left)
        return false;

    uint32_t quota = bytes_left / appends_left;
    struct line *line;
    while ((line = cache_first_dirty(&map->lines, page)) &&
           store_log_unit_bytes(&store->shape, count + line->dirty_entries) <= quota)
        count = dftl_take_changes(dftl, line, count);
    map->counters->appends++;
    *after = store_append(store, page, dftl->changes, count,
                          cached_map_start_update(map, count, owner), *after);
    return true;
}

static bool configure(struct settings *settings, ftl_error *error)
{
    const struct lsftl_keys *own = keys_of(settings, &lsftl_module);
    if (settings->nand.partial_programs < own->appends)
        return refuse(error,
                      "lsftl appends to programmed pages, which needs NAND with partial "
                      "programming. Set nand.partial_programs to at least %" PRIu64 "%s.",
                      own->appends,
                      settings->nand.partial_programs ? ", or lower lsftl.appends" : "");
    struct map_keys *map = map_keys_of(settings);
    map->has_log = true;
    map->log_share = own->log_share;
    map->ecc_bytes = own->ecc_bytes;
    return cached_map_configure(settings, error);
}

static struct scheme *create(const struct scheme_context *context)
{
    const struct lsftl_keys *own = keys_of(context->settings, &lsftl_module);
    struct dftl *dftl = dftl_create(context, &own->costs);
    dftl->most_appends = (uint32_t)own->appends;
    dftl->try_log = try_log;
    return &dftl->map.level.scheme;
}

const struct scheme_type lsftl_scheme = {
    .name = "lsftl",
    .modules = MODULES(CACHED_MAP_MODULES, &software_map_module, &lsftl_module),
    CACHED_MAP_STEPS,
    .configure = configure,
    .create = create,
};
