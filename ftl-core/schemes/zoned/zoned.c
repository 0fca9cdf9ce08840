/* SPDX-License-Identifier: MIT */
#include "schemes/zoned/zoned.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>

HOT_PATH static bool lookup(struct scheme *scheme, logical_address logical, struct access *access,
                            physical_address *found)
{
    (void)access;
    const struct zoned *ftl = (struct zoned *)scheme;
    const struct zone *zone = &ftl->zones[logical.unit >> ftl->layout.size_shift];
    uint32_t offset = offset_in_zone(&ftl->layout, logical.unit);
    uint32_t per_page = ftl->flash->units_per_page;
    scheme->context.counters->map_hits++;
    if (zone->resets_due || offset >= zone->placed_units + zone->tail_units)
        *found = NOWHERE;
    else if (offset < zone->placed_units)
        found->unit = zone_page_address(zone, offset / per_page).unit + offset % per_page;
    else
        found->unit = zone->tail.unit + offset - zone->placed_units;
    return true;
}

/* Takes the pages in order. One with a marker starts a job, and the rest wait until that ends. */
static void serve(struct task *task)
{
    struct zone *zone = CONTAINER_OF(task, struct zone, task);
    const struct flash *flash = zone->ftl->flash;
    for (bool goes_on = true; goes_on;) {
        struct host_page *page = LIST_FIRST(&zone->pages, struct host_page, link);
        bool is_in_job = task->ledger != NULL;
        if (!is_in_job && !page)
            break;
        if (!is_in_job &&
            page->units[page->count - 1]->record.logical.unit < flash->settings->host_units) {
            goes_on = zone_write_page(zone, page);
            continue;
        }
        struct zone_job *job = CONTAINER_OF(zone->jobs.next, struct zone_job, link);
        if (!is_in_job) {
            task->ledger = &job->ledger;
            job->ledger = page->ledger;
            ledger_charge(&job->ledger, zone->wait_cause, engine_now(flash->engine));
        }
        goes_on = zone_take_step(zone, job, page);
    }
    zone->is_waiting = task->waits > 0;
}

static void write(struct scheme *scheme, struct host_page *page)
{
    struct zone *zone = &((struct zoned *)scheme)->zones[page->lane];
    list_append(&zone->pages, &page->link);
    zone->page_count++;
    if (!zone->is_waiting)
        serve(&zone->task);
}

static struct scheme *create(const struct scheme_context *context)
{
    struct zoned *ftl = allocate(1, sizeof *ftl);
    struct zone_layout layout = zone_layout_of(context->settings);
    const struct zoned_keys *keys = keys_of(context->settings, &zoned_module);
    *ftl = (struct zoned){
        .scheme = {.context = *context, .lanes = layout.zones, .idle_ns = keys->idle_ns},
        .flash = context->flash,
        .keys = keys,
        .counters = counters_of(context->counter_store, &zoned_module),
        .layout = layout,
        .zones = allocate(layout.zones, sizeof *ftl->zones),
        .map = table_create((size_t)layout.zones * layout.zone_stripes, sizeof *ftl->map),
        .groups = allocate(layout.groups, sizeof *ftl->groups),
    };
    for (struct zone *zone = ftl->zones; zone < ftl->zones + layout.zones; zone++) {
        *zone = (struct zone){.ftl = ftl, .task = {.run = serve}, .group = NO_GROUP};
        list_init(&zone->pages);
        list_init(&zone->jobs);
    }
    gathering_init(ftl);
    ftl->flash->cells.outlives_a_plane = true;
    stripes_init(&ftl->stripes, ftl->flash, &ftl->layout);
    journal_init(ftl);
    pool_init(&ftl->jobs, sizeof(struct zone_job));
    return &ftl->scheme;
}

static void destroy(struct scheme *scheme)
{
    struct zoned *ftl = (struct zoned *)scheme;
    pool_destroy(&ftl->jobs);
    journal_destroy(&ftl->journal);
    stripes_destroy(&ftl->stripes);
    free(ftl->zones);
    table_destroy(ftl->map);
    free(ftl->groups);
    free(ftl);
}

static uint32_t lane_of(const struct scheme *scheme, logical_address logical)
{
    uint32_t first_marker = scheme->context.settings->logical_units;
    return logical.unit >= first_marker
               ? logical.unit - first_marker
               : logical.unit >> ((const struct zoned *)scheme)->layout.size_shift;
}

static uint32_t units_to_page_end(const struct scheme *scheme, logical_address logical)
{
    const struct zoned *ftl = (const struct zoned *)scheme;
    uint32_t per_page = ftl->flash->units_per_page;
    uint32_t offset = offset_in_zone(&ftl->layout, logical.unit);
    return (uint32_t)min_u64(per_page - offset % per_page, ftl->layout.capacity_units - offset);
}

static void set_idle(struct scheme *scheme, bool is_idle)
{
    stripes_set_idle(&((struct zoned *)scheme)->stripes, is_idle);
}

static void save(const struct scheme *scheme, struct checkpoint *checkpoint)
{
    (void)scheme, (void)checkpoint;
}

static struct scheme_status status(const struct scheme *scheme)
{
    const struct zoned *ftl = (const struct zoned *)scheme;
    const struct zone_layout *layout = &ftl->layout;
    struct scheme_status status = {
        .free_blocks = (uint64_t)ftl->stripes.free_count * layout->group_planes,
        .entry_bits = bits_to_count(ftl->stripes.count + UINT64_C(1)),
    };
    status.ram_bytes =
        layout->zones * (layout->zone_stripes * divide_up(status.entry_bits, 8) + NOTE_BYTES);
    for (const struct zone *zone = ftl->zones; zone < ftl->zones + layout->zones; zone++)
        status.mapped_units += zone->placed_units + zone->tail_units;
    return status;
}

static void check(struct scheme *scheme)
{
    struct zoned *ftl = (struct zoned *)scheme;
    uint32_t held = 0;
    for (uint32_t index = 0; index < ftl->layout.segment_stripes; index++)
        held += (ftl->journal.stripes[index] != NO_STRIPE ? 1U : 0U) +
                (ftl->journal.older_stripes[index] != NO_STRIPE ? 1U : 0U);
    for (const struct zone *zone = ftl->zones; zone < ftl->zones + ftl->layout.zones; zone++) {
        ENSURE(list_is_empty(&zone->pages) && list_is_empty(&zone->jobs));
        held += zone->stripe_count;
        for (uint32_t offset = 0; offset < zone->placed_units + zone->tail_units; offset++) {
            logical_address logical = {(zone_index(zone) << ftl->layout.size_shift) + offset};
            physical_address address;
            lookup(scheme, logical, NULL, &address);
            ENSURE(flash_is_readable(ftl->flash, address) &&
                   flash_logical(ftl->flash, address).unit == logical.unit);
        }
    }
    ENSURE(held + ftl->stripes.free_count == ftl->stripes.count);
}

/* zoned_derive_capacity() has derived and checked every key already. */
static bool configure(struct settings *settings, ftl_error *error)
{
    (void)settings, (void)error;
    return true;
}

static uint64_t max_logical_units(const struct settings *settings)
{
    return settings->logical_units;
}

static uint64_t host_bytes(const struct settings *settings)
{
    struct zone_layout layout = zone_layout_of(settings);
    return layout.zones * (sizeof(struct zone) + layout.zone_stripes * sizeof(uint32_t)) +
           settings->nand.blocks * layout.groups * (sizeof(struct stripe) + sizeof(uint64_t));
}

static struct zone_rules rules(const struct scheme *scheme)
{
    const struct zoned *ftl = (const struct zoned *)scheme;
    const struct zone_layout *layout = &ftl->layout;
    return (struct zone_rules){
        layout->zones,
        layout->size_shift,
        layout->capacity_units,
        ftl->keys->max_open,
        ftl->keys->max_active,
        ftl->keys->write_ns,
        ftl->keys->append_ns,
        ftl->keys->command_ns,
        layout->groups * divide_up(ftl->flash->settings->nand.blocks, layout->zone_stripes)};
}

static ftl_zone_state recovered_state(const struct scheme *scheme, uint32_t index, uint32_t *units)
{
    const struct zoned *ftl = (const struct zoned *)scheme;
    const struct zone *zone = &ftl->zones[index];
    *units = zone->placed_units + zone->tail_units;
    bool is_full = (zone->flags & ZONE_IS_FINISHED) || *units == ftl->layout.capacity_units;
    return zone->flags & ZONE_IS_OFFLINE     ? FTL_ZONE_OFFLINE
           : zone->flags & ZONE_IS_READ_ONLY ? FTL_ZONE_READ_ONLY
           : is_full                         ? FTL_ZONE_FULL
           : *units > 0                      ? FTL_ZONE_CLOSED
                                             : FTL_ZONE_EMPTY;
}

static uint64_t sound_room(const struct scheme *scheme)
{
    const struct zoned *ftl = (const struct zoned *)scheme;
    uint64_t room = 0;
    for (uint32_t group = 0; group < ftl->layout.groups; group++)
        room += stripes_are_worn_out(&ftl->stripes, group) ? 0 : ftl->layout.zones_per_group;
    return room;
}

/* A reserve block is taken some time before it replaces another, so both are counted. */
static uint64_t wear_events(const struct scheme *scheme)
{
    const struct zoned *ftl = (const struct zoned *)scheme;
    return ftl->flash->cells.most_reserve_taken + ftl->flash->cells.bad_blocks +
           ftl->worn_placements;
}

static const struct zone_ops zone_ops = {
    zoned_derive_capacity, rules,      zoned_expect_finish, zoned_expect_reset, zoned_retire,
    recovered_state,       zoned_home, sound_room,          wear_events,
};

const struct scheme_type zoned_scheme = {
    .name = "zoned",
    .modules = MODULES(&zoned_module),
    .zones = &zone_ops,
    .configure = configure,
    .max_logical_units = max_logical_units,
    .host_bytes = host_bytes,
    .create = create,
    .destroy = destroy,
    .lane_of = lane_of,
    .write = write,
    .lookup = lookup,
    .relocate = zoned_relocate,
    .set_idle = set_idle,
    .units_to_page_end = units_to_page_end,
    .hurry = zoned_hurry,
    .save = save,
    .recover = zoned_recover,
    .status = status,
    .check = check,
};
