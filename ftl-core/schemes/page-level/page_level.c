/* SPDX-License-Identifier: MIT */
#include "schemes/page-level/page_level.h"

#include "space/stripe_writer.h"
#include "support/fatal.h"

struct space_layout page_level_layout(const struct settings *settings, uint32_t rows)
{
    uint32_t cache_rows = (uint32_t)min_u64(settings->nand.slc_rows, rows);
    struct gc_keys gc = *(const struct gc_keys *)keys_of(settings, &space_module);
    struct stream_layout streams = streams_layout(settings);
    gc.foreground_blocks += streams_reserve(streams);
    gc.background_blocks += streams_reserve(streams);
    return (struct space_layout){
        .first_row = cache_rows,
        .rows = rows - cache_rows,
        .gc = gc,
        .cache_rows = cache_rows,
        .streams = streams,
        .borrowed_share = settings->nand.has_slc_mode ? (uint32_t)gc.borrowed_share : 0,
    };
}

/* A threshold that GC could never get above would keep it copying nearly full blocks for ever. */
uint64_t page_level_max_units(const struct settings *settings, struct space_layout layout)
{
    uint64_t kept_rows = max_u64(layout.gc.background_blocks + 1, layout.gc.idle_blocks) +
                         max_u64(layout.streams.count, 2) - 2;
    uint64_t row_units = parity_row_pages(settings) * settings->units_per_page;
    return min_u64(space_max_units(settings, &layout),
                   (layout.rows - min_u64(kept_rows, layout.rows)) * row_units);
}

static bool remap(struct page_level *level, logical_address logical, physical_address address,
                  struct access *access)
{
    physical_address old;
    if (!level->map->update(&level->scheme, logical, address, access, &old))
        return false;
    if (is_mapped(old))
        space_invalidate(&level->space, old);
    if (is_mapped(address))
        space_validate(&level->space, address);
    return true;
}

HOT_PATH bool page_level_commit(struct scheme *scheme, struct host_page *page)
{
    struct op *map_work = NULL;
    struct page_level *level = (struct page_level *)scheme;
    if (page->state == PAGE_PROGRAMMING)
        dispatcher_note_programmed(&level->dispatcher, page);
    for (; page->mapped < page->count; page->mapped++) {
        struct unit_version *unit = page->units[page->mapped];
        if (unit->is_superseded)
            continue;
        struct access access = {.retry = &page->task, .owner = page->task.owner};
        if (!remap(level, unit->record.logical,
                   (physical_address){page->address.unit + page->mapped}, &access))
            return false;
        unit_supersede_older(unit);
        map_work = op_join(map_work, access.after, page->task.owner);
    }
    space_settle_new_page(&level->space, page->address);
    task_wait(&page->task, map_work);
    return true;
}

static bool has_static_level_in_span(const struct allocation *allocation, uint64_t span)
{
    if (span == SPAN_DIE)
        return level_is_static(allocation, PLANE);
    return span == SPAN_DRIVE && allocation->lanes > 1;
}

static void hasten(struct scheme *scheme)
{
    stripe_writer_hasten(((struct page_level *)scheme)->space.stripes);
}

void page_level_init(struct page_level *level, const struct scheme_context *context,
                     const struct page_map *map, uint32_t rows)
{
    page_level_init_in(level, context, map, page_level_layout(context->settings, rows));
}

void page_level_init_in(struct page_level *level, const struct scheme_context *context,
                        const struct page_map *map, struct space_layout layout)
{
    const struct settings *settings = context->settings;
    struct space_counters *counters = counters_of(context->counter_store, &space_module);
    space_init(&level->space, context, &layout);
    level->space.handles = context->handles->count ? context->handles : NULL;
    level->space.trigger = &context->policies[TRIGGER_POLICY];
    dispatcher_init(&level->dispatcher, context, &level->space);

    const struct allocation *allocation = &level->dispatcher.chooser.allocation;
    struct collector_client client = {
        .map = map->gc,
        .context = level,
        .actor = {.traffic = NAND_GC},
        .keeps_plane = has_static_level_in_span(allocation, layout.gc.span),
        .stream_counters = counters_of(context->counter_store, &streams_module),
        .counts =
            {
                [REASON_GC] = {&context->counters->gc_runs, &context->counters->gc_moved_units},
                [REASON_FOLD] = {&counters->folds, &counters->folded_units},
                [REASON_LEVEL] = {&counters->levelling_runs, &counters->levelled_units},
            },
    };
    collector_init(&level->collector, &level->space, &client);
    level->map = map;
    ftl_policy *separation = level->space.separation;
    level->scheme = (struct scheme){
        .context = *context,
        .page_data_bytes = sizeof(struct placing),
        .lanes = level->dispatcher.planes.policy ? 1 : allocation->lanes,
        .hasten = level->space.stripes ? hasten : NULL,
        .last_stream = layout.streams.count - 1,
        .separation = separation && separation->type->streams->of_write ? separation : NULL,
        .idle_ns = layout.gc.idle_blocks || nand_has_slc(&settings->nand) || layout.gc.trigger
                       ? layout.gc.idle_ns
                       : 0,
    };
}

void page_level_release(struct page_level *level)
{
    collector_destroy(&level->collector);
    dispatcher_destroy(&level->dispatcher);
    space_destroy(&level->space);
}

uint32_t page_level_lane_of(const struct scheme *scheme, logical_address logical)
{
    return logical.unit / scheme->context.flash->units_per_page % scheme->lanes;
}

HOT_PATH void page_level_write(struct scheme *scheme, struct host_page *page)
{
    dispatcher_add(&((struct page_level *)scheme)->dispatcher, page);
}

bool page_level_unmap(struct scheme *scheme, logical_address logical, struct access *access)
{
    return remap((struct page_level *)scheme, logical, NOWHERE, access);
}

bool page_level_relocate(struct scheme *scheme, uint32_t block, enum nand_purpose why)
{
    return space_request_relocation(&((struct page_level *)scheme)->space, block, why);
}

uint32_t page_level_complete_word_lines(struct scheme *scheme, struct task *task)
{
    return space_complete_word_lines(&((struct page_level *)scheme)->space, task);
}

void page_level_set_idle(struct scheme *scheme, bool is_idle)
{
    space_set_idle(&((struct page_level *)scheme)->space, is_idle);
}

uint64_t page_level_reclaim_unit_size(const struct scheme *scheme)
{
    const struct space *space = &((const struct page_level *)scheme)->space;
    return (uint64_t)space->group_count * space->rules.pages * space->flash->units_per_page;
}

uint64_t page_level_reclaim_unit_left(const struct scheme *scheme, uint32_t handle)
{
    const struct space *space = &((const struct page_level *)scheme)->space;
    uint64_t pages = 0;
    for (uint32_t group = 0; group < space->group_count; group++) {
        const struct write_pointer *open = space_open_pointer(&space->groups[group], handle);
        pages += open ? open->pages_left : space->rules.pages;
    }
    return pages * space->flash->units_per_page;
}

bool page_level_leave_reclaim_unit(struct scheme *scheme, uint32_t handle)
{
    struct space *space = &((struct page_level *)scheme)->space;
    bool was_begun = false;
    for (struct group *group = space->groups; group < space->groups + space->group_count; group++) {
        struct write_pointer *open = space_open_pointer(group, handle);
        if (!open)
            continue;
        space_close_write_pointer(space, group, open);
        space_wake_collector(space, group);
        was_begun = true;
    }
    return was_begun;
}

void page_level_save(const struct scheme *scheme, struct checkpoint *checkpoint)
{
    space_save(&((const struct page_level *)scheme)->space, checkpoint);
}

void page_level_recover(struct page_level *level, struct recovered *recovered)
{
    if (recovered->checkpoint)
        space_resume(&level->space, recovered->checkpoint);
    else
        space_recover(&level->space, recovered->l2p);
}

struct scheme_status page_level_status(const struct page_level *level)
{
    const struct settings *settings = level->scheme.context.settings;
    struct allocation allocation = level->dispatcher.planes.policy
                                       ? allocation_of(&settings->nand, ALLOCATION_F)
                                       : level->dispatcher.chooser.allocation;
    return (struct scheme_status){
        .mapped_units = space_live_units(&level->space),
        .free_blocks = space_free_blocks(&level->space),
        .entry_bits = allocation_entry_bits(&allocation, &settings->nand) +
                      bits_to_count(level->space.flash->units_per_nand_page),
    };
}

void page_level_check_unit(const struct page_level *level, logical_address logical,
                           physical_address address)
{
    const struct flash *flash = level->space.flash;
    ENSURE(space_is_valid(&level->space, address));
    ENSURE(flash_is_readable(flash, address));
    ENSURE(!flash->parity || parity_covers(flash->parity, address));
    ENSURE(flash_logical(flash, address).unit == logical.unit);
}

uint64_t ram_map_max_units(const struct settings *settings)
{
    return page_level_max_units(settings,
                                page_level_layout(settings, (uint32_t)settings->nand.blocks));
}

void ram_map_check(struct scheme *scheme)
{
    const struct page_level *level = (struct page_level *)scheme;
    uint64_t hits = scheme->context.counters->map_hits;
    uint64_t mapped = 0;
    for (logical_address logical = {0}; logical.unit < scheme->context.settings->logical_units;
         logical.unit++) {
        physical_address address;
        ENSURE(scheme->type->lookup(scheme, logical, &(struct access){0}, &address));
        if (is_mapped(address))
            page_level_check_unit(level, logical, address);
        mapped += is_mapped(address);
    }
    space_check(&level->space, mapped);
    scheme->context.counters->map_hits = hits;
}
