/* SPDX-License-Identifier: MIT */
#include "schemes/cached-map/cached_map.h"

#include "support/memory.h"

#include <stdlib.h>

void cached_map_init(struct cached_map *map, const struct scheme_context *context,
                     const struct page_map *steps, const struct firmware_costs *costs)
{
    const struct settings *settings = context->settings;
    struct map_shape shape = cached_map_shape(settings);
    static const struct page_map by_lookup = {
        cached_map_update, {.commit = cached_map_cond_update, .lookup = cached_map_gc_lookup}};
    struct software_map_keys software = {0};
    if (settings_use(settings, &software_map_module))
        software = *(struct software_map_keys *)keys_of(settings, &software_map_module);
    page_level_init_in(&map->level, context, software.gc_looks_up ? &by_lookup : steps,
                       cached_map_data_layout(settings));
    store_init(&map->store, context, shape.store);
    map->store.data = &map->level.space;
    if (map_keys_of(settings)->shares_pool)
        shared_pool_init(&map->pool, &map->level.space, &map->store.space);
    map->scanned_lines = divide_up(shape.lines.lines, software.scans_all ? 1 : context->core_count);
    cache_init(&map->lines, shape.lines);
    cache_init(&map->pages, shape.pages);
    map->shared_counters = context->counters;
    map->counters = counters_of(context->counter_store, &cached_map_module);
    map->costs = costs;
}

void cached_map_destroy(struct scheme *scheme)
{
    struct cached_map *map = (struct cached_map *)scheme;
    cache_destroy(&map->pages);
    cache_destroy(&map->lines);
    shared_pool_destroy(&map->pool);
    store_destroy(&map->store);
    page_level_release(&map->level);
    free(map);
}

struct op *cached_map_work(struct cached_map *map, enum work work, uint32_t page,
                           uint64_t duration_ns, uint64_t owner, struct op *after)
{
    const struct scheme_context *context = &map->store.context;
    if (duration_ns == 0)
        return after;
    if (map->unit)
        return op_arbitrate(context->engine, map->unit,
                            work == HOST_WORK && !owner ? GC_WORK : work, duration_ns, owner,
                            after);
    struct server *core = &context->cores[page % context->core_count];
    return op_serve(context->engine, core, duration_ns, FTL_CAUSE_CONTROLLER, owner, after);
}

struct op *cached_map_flush_work(struct cached_map *map, uint32_t page, uint64_t owner,
                                 struct op *after)
{
    return cached_map_work(map, FLUSH_WORK, page,
                           map->costs->flush_ns + map->scanned_lines * map->costs->scan_ns, owner,
                           after);
}

struct line *cached_map_hit(struct cached_map *map, struct line *line, struct access *access)
{
    struct op *filling = op_recall(line->filled);
    map->shared_counters->map_hits += !filling;
    map->shared_counters->map_misses += filling != NULL;
    map->counters->merged_misses += filling != NULL;
    cache_touch(&map->lines, line);
    struct op *work =
        cached_map_work(map, HOST_WORK, line->page, map->costs->hit_ns, access->owner, NULL);
    access->after = op_join(work, filling, access->owner);
    return line;
}

struct line *cached_map_victim(struct cached_map *map, struct line_cache *cache, struct slot slot,
                               struct task *retry)
{
    struct line *victim = cache_victim(cache, slot.page, slot.offset, map->unit != NULL);
    struct op *filling = op_recall(victim->filled);
    if (!filling)
        return victim;
    map->counters->stalls++;
    task_wait(retry, filling);
    return NULL;
}

/* If there is no room just now, the page stays as it is, and the next load rebuilds it again. */
OFF_THE_HOT_PATH static void rewrite_rebuilt(struct cached_map *map, uint32_t page, struct op *scan)
{
    struct translation_store *store = &map->store;
    if (!store_reserve(store, NULL))
        return;
    store_decode(store, page, 0, store->shape.page_entries, store->image);
    store_write(store, page, store->image,
                (struct actor){NAND_MAP, 0, &map->counters->update_ns, NAND_PLAIN}, scan);
}

struct op *cached_map_load(struct cached_map *map, struct line_cache *cache, struct line *line,
                           struct slot slot, uint64_t owner, struct op *after)
{
    cache_reuse(cache, line, slot.page, slot.offset);
    store_decode(&map->store, slot.page, line->first, line->count, line->entries);
    map->counters->loads += map->store.directory[slot.page].address != 0;
    struct op *read =
        store_read(&map->store, slot.page,
                   (struct actor){NAND_MAP, owner, &map->counters->load_ns, NAND_PLAIN}, after);
    if (store_is_unreadable(&map->store, slot.page))
        rewrite_rebuilt(map, slot.page, read);
    line->filled = op_remember(read);
    return read;
}

struct actor cached_map_start_update(struct cached_map *map, uint32_t entries, uint64_t owner)
{
    map->counters->updates++;
    histogram_add(&map->counters->update_entries, entries);
    return (struct actor){NAND_MAP, owner, &map->counters->update_ns, NAND_PLAIN};
}

bool cached_map_lookup(struct scheme *scheme, logical_address logical, struct access *access,
                       physical_address *found)
{
    struct cached_map *map = (struct cached_map *)scheme;
    struct slot slot = slot_of(map, logical);
    const struct line *line = map->fetch(map, slot, access);
    if (line)
        found->unit = unit_unpack(line_get(line, slot.offset));
    return line != NULL;
}

bool cached_map_update(struct scheme *scheme, logical_address logical, physical_address address,
                       struct access *access, physical_address *old)
{
    struct cached_map *map = (struct cached_map *)scheme;
    struct slot slot = slot_of(map, logical);
    struct line *line = map->fetch(map, slot, access);
    if (!line)
        return false;
    old->unit = unit_unpack(line_get(line, slot.offset));
    cache_set(&map->lines, line, slot.offset, unit_pack(address.unit));
    return true;
}

bool cached_map_gc_lookup(void *scheme, logical_address logical, struct access *access,
                          physical_address *found)
{
    return cached_map_lookup(scheme, logical, access, found);
}

bool cached_map_cond_update(void *scheme, struct move *moves, uint32_t count, struct access *access)
{
    struct cached_map *map = scheme;
    for (struct move *move = moves; move < moves + count; move++) {
        if (move->is_done)
            continue;
        struct slot slot = slot_of(map, move->logical);
        struct access own = {.retry = access->retry};
        struct line *line = map->fetch(map, slot, &own);
        if (!line)
            return false;
        if (line_get(line, slot.offset) == unit_pack(move->from.unit)) {
            cache_set(&map->lines, line, slot.offset, unit_pack(move->to.unit));
            space_move(&map->level.space, move->from, move->to);
            if (map->on_moved)
                map->on_moved(map);
        }
        move->is_done = true;
        access->after = op_join(access->after, own.after, 0);
    }
    return true;
}

static int by_logical(const void *left, const void *right)
{
    uint32_t a = ((const struct move *)left)->logical.unit;
    uint32_t b = ((const struct move *)right)->logical.unit;
    return (a > b) - (a < b);
}

void cached_map_commit_cached(struct cached_map *map, struct move *moves, uint32_t count,
                              struct access *access)
{
    /* A retry finds them in order, and must not pay for another sort. */
    for (uint32_t index = 1; index < count; index++) {
        if (by_logical(&moves[index - 1], &moves[index]) > 0)
            qsort(moves, count, sizeof *moves, by_logical);
    }
    for (struct move *move = moves; move < moves + count; move++) {
        move->is_done |= !space_is_valid(&map->level.space, move->from);
        struct slot slot = slot_of(map, move->logical);
        struct line *line = move->is_done ? NULL : cache_find(&map->lines, slot.page, slot.offset);
        if (!line)
            continue;
        cache_set(&map->lines, line, slot.offset, unit_pack(move->to.unit));
        space_move(&map->level.space, move->from, move->to);
        move->is_done = true;
        task_wait(access->retry, cached_map_work(map, GC_WORK, slot.page, map->costs->hit_ns, 0,
                                                 op_recall(line->filled)));
    }
}

static void take_dirty_entries(struct line_cache *cache, uint32_t page, uint32_t *entries)
{
    for (struct line *line; (line = cache_first_dirty(cache, page));) {
        for (uint32_t index = 0; index < line->count; index++) {
            if (line->is_dirty[index])
                entries[line->first + index] = line->entries[index];
        }
        cache_clean(cache, line);
    }
}

static void empty_cache(struct line_cache *cache)
{
    struct cache_shape shape = cache->shape;
    cache_destroy(cache);
    cache_init(cache, shape);
}

/* The first level's entries are the newer, so they go on top. */
void cached_map_empty_caches(struct scheme *scheme)
{
    struct cached_map *map = (struct cached_map *)scheme;
    uint32_t *entries = allocate(map->store.shape.page_entries, sizeof *entries);
    for (uint32_t page = 0; page < map->store.shape.pages; page++) {
        if (!cache_first_dirty(&map->pages, page) && !cache_first_dirty(&map->lines, page))
            continue;
        store_decode(&map->store, page, 0, map->store.shape.page_entries, entries);
        take_dirty_entries(&map->pages, page, entries);
        take_dirty_entries(&map->lines, page, entries);
        store_write_untimed(&map->store, page, entries);
    }
    free(entries);
    empty_cache(&map->pages);
    empty_cache(&map->lines);
}

bool cached_map_relocate(struct scheme *scheme, uint32_t block, enum nand_purpose why)
{
    return cached_map_relocate_in(scheme, &((struct cached_map *)scheme)->store, block, why);
}

bool cached_map_relocate_in(struct scheme *scheme, struct translation_store *store, uint32_t block,
                            enum nand_purpose why)
{
    struct space *pool = &store->space;
    return space_holds(pool, block / pool->group_planes)
               ? space_request_relocation(pool, block, why)
               : page_level_relocate(scheme, block, why);
}

void cached_map_save(const struct scheme *scheme, struct checkpoint *checkpoint)
{
    page_level_save(scheme, checkpoint);
    space_save(&((const struct cached_map *)scheme)->store.space, checkpoint);
}

/* The pool resumes first: its GC may have to run, and the data's must wait for a whole map. */
void cached_map_recover(struct scheme *scheme, struct recovered *recovered)
{
    struct cached_map *map = (struct cached_map *)scheme;
    if (map->level.space.pool)
        shared_pool_divide(&map->pool, recovered);
    if (recovered->checkpoint)
        store_recover(&map->store, recovered);
    page_level_recover(&map->level, recovered);
    if (!recovered->checkpoint)
        store_recover(&map->store, recovered);
    if (map->level.space.pool)
        shared_pool_start_trading(&map->pool);
}

struct scheme_status cached_map_status(const struct scheme *scheme)
{
    const struct cached_map *map = (const struct cached_map *)scheme;
    const struct settings *settings = scheme->context.settings;
    struct scheme_status status = page_level_status(&map->level);
    status.free_blocks += space_free_blocks(&map->store.space);
    status.ram_bytes =
        map_keys_of(settings)->cache_bytes + cached_map_shape(settings).directory_bytes;
    status.entry_bits = (uint64_t)ENTRY_BYTES * 8;
    return status;
}

void cached_map_check(struct scheme *scheme)
{
    struct cached_map *map = (struct cached_map *)scheme;
    uint32_t *stored = allocate(map->store.shape.page_entries, sizeof *stored);
    uint64_t mapped = 0;
    for (logical_address logical = {0}; logical.unit < scheme->context.settings->logical_units;
         logical.unit++) {
        struct slot slot = slot_of(map, logical);
        if (slot.offset == 0)
            store_decode(&map->store, slot.page, 0, map->store.shape.page_entries, stored);
        const struct line *line = cache_find(&map->lines, slot.page, slot.offset);
        if (!line && map->pages.shape.lines)
            line = cache_find(&map->pages, slot.page, 0);
        physical_address address = {
            unit_unpack(line ? line_get(line, slot.offset) : stored[slot.offset])};
        if (is_mapped(address))
            page_level_check_unit(&map->level, logical, address);
        mapped += is_mapped(address);
    }
    free(stored);
    space_check(&map->level.space, mapped);
    store_check(&map->store);
}
