/* SPDX-License-Identifier: MIT */
/*
 * `fmmu`: the Flash Map Management Unit (Woo and Min), a two-level cache in hardware.
 *
 * Only clean lines are replaced, and a flusher at each level keeps enough of them. Misses queue
 * inside the line that they wait for (its in-cache MSHRs), so they block nobody. GC trusts no valid
 * bits: it checks each unit by Lookup, and commits it by CondUpdate.
 */
#include "schemes/cached-map/cached_map.h"

#include "support/memory.h"
#include "support/messages.h"

#define AUTO_LINE_ENTRIES 16
#define AUTO_WAYS 4
#define QUEUED_MISS_BYTES 8
#define REQUEST_WEIGHTS 16 /* shared between the host and GC */

struct fmmu_keys {
    struct firmware_costs costs;
    uint64_t low_watermark, high_watermark;
    uint64_t units, flush_candidates;
};

static const struct option keys[] = {
    {KEY("fmmu.low_watermark", struct fmmu_keys, low_watermark, SHARE, "50%"), RANGE(0, WHOLE),
     .help = "A level starts to flush when less than this share of its lines is clean."},
    {KEY("fmmu.high_watermark", struct fmmu_keys, high_watermark, SHARE, "62.5%"), RANGE(0, WHOLE),
     .help = "A level stops flushing when this share is clean."},
    {KEY("fmmu.flush_candidates", struct fmmu_keys, flush_candidates, COUNT, "16"), RANGE(0, MOST),
     .help = "The oldest dirty translation pages that a flush chooses among; 0 is all."},
    {KEY("fmmu.units", struct fmmu_keys, units, COUNT, "1"), RANGE(1, 2),
     .help = "With 2, each level is a state machine with its own arbiter, and they work at once."},
    HIT_COST("fmmu", struct fmmu_keys),
    SECOND_HIT_COST("fmmu", struct fmmu_keys),
    MISS_COST("fmmu", struct fmmu_keys),
    FLUSH_COST("fmmu", struct fmmu_keys),
    {0},
};

static const struct module fmmu_module = {
    .applies = "to ftl.scheme=fmmu",
    .keys = keys,
    .keys_size = sizeof(struct fmmu_keys),
};

struct flusher {
    struct task task;
    struct fmmu *fmmu;
    struct line_cache *cache;
    uint32_t start_above, stop_at; /* dirty lines */
    bool is_active;
};

struct fmmu {
    struct cached_map map;
    struct arbiter arbiter, page_arbiter;
    struct server either; /* is busy while either unit is */
    uint64_t flush_candidates;
    struct flusher line_flusher, page_flusher;
};

static void watch(struct flusher *flusher)
{
    if (flusher->is_active || flusher->cache->dirty_lines <= flusher->start_above)
        return;
    flusher->is_active = true;
    task_schedule(flusher->fmmu->map.store.context.engine, &flusher->task);
}

/* Many dirty lines, a long time in the list, and no update since the last look all score. */
static uint32_t choose_page_to_flush(struct line_cache *cache, uint64_t candidates)
{
    struct dirty_page *best = NULL;
    uint64_t best_score = 0;
    struct list *link = cache->dirty_pages.next;
    for (uint64_t left = candidates; left > 0 && link != &cache->dirty_pages;
         left--, link = link->next) {
        struct dirty_page *page = CONTAINER_OF(link, struct dirty_page, link);
        uint64_t score =
            page->line_count * (cache->listings - page->listed_at) * (page->was_updated ? 1 : 2);
        page->was_updated = false;
        if (score > best_score) {
            best = page;
            best_score = score;
        }
    }
    return (uint32_t)(best - cache->pages);
}

/* The flusher queues for the hardware after each page, and so alternates with requests. */
static void flush_lines(struct task *task)
{
    struct flusher *flusher = CONTAINER_OF(task, struct flusher, task);
    struct cached_map *map = &flusher->fmmu->map;
    while (map->lines.dirty_lines > flusher->stop_at) {
        uint32_t page = choose_page_to_flush(&map->lines, flusher->fmmu->flush_candidates);
        if (!two_level_flush_lines(map, page, &(struct access){.retry = task}))
            return;
        watch(&flusher->fmmu->page_flusher);
        if (task_wait(task, cached_map_flush_work(map, page, 0, NULL)))
            return;
    }
    flusher->is_active = false;
}

/* Writes dirty translation pages back, first in, first out. */
static void flush_pages(struct task *task)
{
    struct flusher *flusher = CONTAINER_OF(task, struct flusher, task);
    struct cached_map *map = &flusher->fmmu->map;
    while (map->pages.dirty_lines > flusher->stop_at) {
        const struct dirty_page *oldest =
            CONTAINER_OF(map->pages.dirty_pages.next, struct dirty_page, link);
        struct line *page = cache_first_dirty(&map->pages, (uint32_t)(oldest - map->pages.pages));
        if (!two_level_write_page(map, page, &(struct access){.retry = task}))
            return;
    }
    flusher->is_active = false;
}

/* The units of one request that fall in a line take one place in it. */
static bool queue_miss(struct cached_map *map, struct line *line, struct access *access)
{
    struct op *filling = op_recall(line->filled);
    if (!filling || (line->queued_misses > 0 && line->last_miss_owner == access->owner))
        return true;
    if (line->queued_misses >=
        max_u64(map->lines.shape.line_entries * ENTRY_BYTES / QUEUED_MISS_BYTES, 1)) {
        map->counters->stalls++;
        task_wait(access->retry, filling);
        return false;
    }
    line->queued_misses++;
    line->last_miss_owner = access->owner;
    return true;
}

/* The whole set is dirty: the request is held until a flush has made room. */
static bool stall_for_flush(struct cached_map *map, uint32_t page, struct task *retry)
{
    struct access flush = {.retry = retry};
    if (!two_level_flush_lines(map, page, &flush))
        return false;
    map->counters->stalls++;
    struct op *flushed = cached_map_flush_work(map, page, 0, flush.after);
    task_wait(retry, flushed);
    return !flushed;
}

static struct line *fetch(struct cached_map *map, struct slot slot, struct access *access)
{
    struct line *line = cache_find(&map->lines, slot.page, slot.offset);
    if (line)
        return queue_miss(map, line, access) ? cached_map_hit(map, line, access) : NULL;
    line = cached_map_victim(map, &map->lines, slot, access->retry);
    if (!line || (line->dirty_entries && !stall_for_flush(map, line->page, access->retry)) ||
        !two_level_fill(map, line, slot, access))
        return NULL;
    queue_miss(map, line, access);
    return line;
}

static bool update(struct scheme *scheme, logical_address logical, physical_address address,
                   struct access *access, physical_address *old)
{
    struct fmmu *fmmu = (struct fmmu *)scheme;
    bool is_done = cached_map_update(scheme, logical, address, access, old);
    watch(&fmmu->line_flusher);
    watch(&fmmu->page_flusher);
    return is_done;
}

static void on_moved(struct cached_map *map)
{
    watch(&((struct fmmu *)map)->line_flusher);
}

/* A fuller victim needs more of the hardware's time for each page that it frees. */
static void reweigh(void *scheme, uint32_t valid_units, uint32_t units)
{
    uint32_t *weights = ((struct fmmu *)scheme)->arbiter.weights;
    weights[GC_WORK] = 1 + (uint32_t)((uint64_t)(REQUEST_WEIGHTS - 2) * valid_units / units);
    weights[HOST_WORK] = REQUEST_WEIGHTS - weights[GC_WORK];
}

static bool configure(struct settings *settings, ftl_error *error)
{
    const struct fmmu_keys *own = keys_of(settings, &fmmu_module);
    struct map_keys *map = map_keys_of(settings);
    if (map->line_entries == AUTO)
        map->line_entries = min_u64(AUTO_LINE_ENTRIES, map->page_bytes / ENTRY_BYTES);
    if (map->ways == AUTO)
        map->ways = AUTO_WAYS;
    if (map->ways == 0)
        return refuse(error, "fmmu is set-associative. Set map.ways to at least 1.");
    if (own->high_watermark < own->low_watermark)
        return refuse(error, "fmmu.high_watermark must be at least fmmu.low_watermark.");
    return cached_map_configure(settings, error);
}

static struct flusher flusher_of(struct fmmu *fmmu, struct line_cache *cache,
                                 void (*run)(struct task *))
{
    const struct fmmu_keys *own = keys_of(fmmu->map.store.context.settings, &fmmu_module);
    return (struct flusher){
        .task = {.run = run},
        .fmmu = fmmu,
        .cache = cache,
        .start_above = (uint32_t)(cache->shape.lines * (WHOLE - own->low_watermark) / WHOLE),
        .stop_at = (uint32_t)(cache->shape.lines * (WHOLE - own->high_watermark) / WHOLE),
    };
}

static struct scheme *create(const struct scheme_context *context)
{
    static const struct page_map steps = {
        update,
        {.commit = cached_map_cond_update, .lookup = cached_map_gc_lookup, .on_victim = reweigh}};
    struct fmmu *fmmu = allocate(1, sizeof *fmmu);
    const struct fmmu_keys *own = keys_of(context->settings, &fmmu_module);
    cached_map_init(&fmmu->map, context, &steps, &own->costs);
    fmmu->map.fetch = fetch;
    fmmu->map.unit = &fmmu->arbiter;
    fmmu->map.page_unit = own->units == 2 ? &fmmu->page_arbiter : NULL;
    fmmu->map.on_moved = on_moved;
    fmmu->map.level.scheme.hardware = &fmmu->either;
    fmmu->flush_candidates = own->flush_candidates ? own->flush_candidates : UINT64_MAX;
    fmmu->arbiter = fmmu->page_arbiter = (struct arbiter){
        .weights = {[HOST_WORK] = REQUEST_WEIGHTS / 2,
                    [GC_WORK] = 1,
                    [RESPONSE_WORK] = REQUEST_WEIGHTS,
                    [FLUSH_WORK] = 1},
        .usage = &fmmu->either,
    };
    reweigh(fmmu, 0, 1);
    fmmu->line_flusher = flusher_of(fmmu, &fmmu->map.lines, flush_lines);
    fmmu->page_flusher = flusher_of(fmmu, &fmmu->map.pages, flush_pages);
    return &fmmu->map.level.scheme;
}

const struct scheme_type fmmu_scheme = {
    .name = "fmmu",
    .modules = MODULES(CACHED_MAP_MODULES, &two_level_module, &fmmu_module),
    CACHED_MAP_STEPS,
    .configure = configure,
    .create = create,
};
