/* SPDX-License-Identifier: MIT */
#include "schemes/page-level/page_level.h"

#include "config/messages.h"
#include "support/fatal.h"

#include <inttypes.h>

#define PACING_BLOCKS 3 /* the two open blocks swing the free count by up to 2 */
#define LEAST_WEAR_SPREAD 4

bool page_level_configure(struct settings *settings, ftl_error *error)
{
    struct gc_settings *gc = &settings->gc;
    if (gc->background_blocks == AUTO)
        gc->background_blocks = gc->foreground_blocks + (gc->is_paced ? PACING_BLOCKS : 0);
    if (gc->wear_spread && gc->wear_spread < LEAST_WEAR_SPREAD)
        return refuse(error,
                      "gc.wear_spread must be 0 or at least %d, or levelling would never rest.",
                      LEAST_WEAR_SPREAD);
    if (gc->background_blocks < gc->foreground_blocks)
        return refuse(error,
                      "gc.background_blocks (%" PRIu64 ") must be at least gc.foreground_blocks "
                      "(%" PRIu64 "): GC has to start before the host stops.",
                      gc->background_blocks, gc->foreground_blocks);
    return true;
}

static struct space_layout data_layout(const struct settings *settings, uint32_t rows)
{
    uint32_t cache_rows = (uint32_t)min_u64(settings->nand.slc_rows, rows);
    return (struct space_layout){cache_rows, rows - cache_rows, settings->gc, cache_rows};
}

/* A threshold that GC could never get above would keep it copying nearly full blocks for ever. */
uint64_t page_level_max_units(const struct settings *settings, uint32_t rows)
{
    struct space_layout layout = data_layout(settings, rows);
    uint64_t kept_rows = max_u64(settings->gc.background_blocks + 1, settings->gc.idle_blocks);
    uint64_t row_units = (uint64_t)nand_plane_count(&settings->nand) * settings->units_per_block;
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

static void commit_page(struct task *task)
{
    struct host_page *page = CONTAINER_OF(task, struct host_page, task);
    struct page_level *level = (struct page_level *)page->drive->scheme;
    struct op *mapped = NULL;
    for (; page->cursor < page->count; page->cursor++) {
        struct pending_unit *unit = page->units[page->cursor];
        if (unit->is_superseded)
            continue;
        struct access access = {.retry = task, .owner = task->owner};
        if (!remap(level, unit->record.logical,
                   (physical_address){page->address.unit + page->cursor}, &access))
            return;
        pending_supersede_older(unit);
        mapped = op_join(mapped, access.after, task->owner);
    }
    space_settle_page(&level->space, page->address, STREAM_NEW);
    task->run = host_page_finish;
    if (!task_wait(task, mapped))
        host_page_finish(task);
}

static void on_programmed(struct task *task)
{
    struct host_page *page = CONTAINER_OF(task, struct host_page, task);
    placement_note_programmed(&((struct page_level *)page->drive->scheme)->placement, page);
    page->cursor = 0;
    task->run = commit_page;
    commit_page(task);
}

static bool has_static_level_in_span(const struct allocation *allocation, uint64_t span)
{
    if (span == SPAN_DIE)
        return level_is_static(allocation, PLANE);
    return span == SPAN_DRIVE && allocation->lanes > 1;
}

void page_level_init(struct page_level *level, struct ftl_drive *drive, const struct page_map *map,
                     uint32_t rows)
{
    const struct settings *settings = drive->settings;
    struct space_layout layout = data_layout(settings, rows);
    space_init(&level->space, &drive->flash, &layout, random_next(&drive->random));
    placement_init(&level->placement, drive, &level->space, on_programmed);

    const struct allocation *allocation = &level->placement.chooser.allocation;
    struct collector_client client = {
        .map = map->gc,
        .context = level,
        .actor = {.traffic = NAND_GC},
        .keeps_plane = has_static_level_in_span(allocation, settings->gc.span),
        .counts =
            {
                [CHORE_COLLECT] = {&drive->counters.gc_runs, &drive->counters.gc_moved_units},
                [CHORE_FOLD] = {&drive->counters.folds, &drive->counters.folded_units},
                [CHORE_LEVEL] = {&drive->counters.levelling_runs, &drive->counters.levelled_units},
            },
    };
    collector_init(&level->collector, &level->space, &client);
    level->map = map;
    level->scheme = (struct scheme){
        .type = scheme_of(settings),
        .drive = drive,
        .lanes = allocation->lanes,
        .idle_ns = settings->gc.idle_blocks || settings->nand.slc_rows ? settings->gc.idle_ns : 0,
    };
}

void page_level_release(struct page_level *level)
{
    collector_destroy(&level->collector);
    placement_destroy(&level->placement);
    space_destroy(&level->space);
}

uint32_t page_level_lane_of(const struct scheme *scheme, logical_address logical)
{
    return logical.unit / scheme->drive->flash.units_per_page % scheme->lanes;
}

void page_level_write(struct scheme *scheme, struct host_page *page)
{
    placement_add(&((struct page_level *)scheme)->placement, page);
}

bool page_level_unmap(struct scheme *scheme, logical_address logical, struct access *access)
{
    return remap((struct page_level *)scheme, logical, NOWHERE, access);
}

void page_level_set_idle(struct scheme *scheme, bool is_idle)
{
    space_set_idle(&((struct page_level *)scheme)->space, is_idle);
}

void page_level_save(const struct scheme *scheme, struct checkpoint *checkpoint)
{
    space_save(&((const struct page_level *)scheme)->space, checkpoint);
}

void page_level_recover(struct page_level *level, struct findings *findings)
{
    if (findings->checkpoint)
        space_resume(&level->space, findings->checkpoint);
    else
        space_recover(&level->space, findings->newest);
}

struct scheme_status page_level_status(const struct page_level *level)
{
    const struct settings *settings = level->scheme.drive->settings;
    return (struct scheme_status){
        .mapped_units = space_live_units(&level->space),
        .free_blocks = space_free_blocks(&level->space),
        .entry_bits = allocation_entry_bits(&level->placement.chooser.allocation, &settings->nand) +
                      bits_to_count(level->space.flash->units_per_read),
    };
}

void page_level_check_unit(const struct page_level *level, logical_address logical,
                           physical_address address)
{
    const struct flash *flash = level->space.flash;
    ENSURE(space_is_valid(&level->space, address));
    ENSURE(flash_is_readable(flash, address));
    ENSURE(flash_logical(flash, address).unit == logical.unit);
}

uint64_t ram_map_max_units(const struct settings *settings)
{
    return page_level_max_units(settings, (uint32_t)settings->nand.blocks);
}

void ram_map_check(struct scheme *scheme)
{
    const struct page_level *level = (struct page_level *)scheme;
    uint64_t hits = scheme->drive->counters.map_hits;
    uint64_t mapped = 0;
    for (logical_address logical = {0}; logical.unit < scheme->drive->settings->logical_units;
         logical.unit++) {
        physical_address address;
        ENSURE(scheme->type->lookup(scheme, logical, &(struct access){0}, &address));
        if (is_mapped(address))
            page_level_check_unit(level, logical, address);
        mapped += is_mapped(address);
    }
    space_check(&level->space, mapped);
    scheme->drive->counters.map_hits = hits;
}
