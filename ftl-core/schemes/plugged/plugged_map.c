/* SPDX-License-Identifier: MIT */
/* Each of the plug-in's answers is checked against the flash, so that no data is lost unnoticed. */
#include "schemes/plugged/plugged_map.h"

#include "support/memory.h"

#include <stdlib.h>

/* Places. In stripe order, (row, plane, page, slot) becomes (row, page, the plane's rank, slot). */

uint32_t plugged_place_of(const struct plugged_ftl *ftl, physical_address address)
{
    const struct flash *flash = ftl->level.space.flash;
    if (!ftl->plane_ranks || !is_mapped(address))
        return address.unit;
    uint32_t planes = flash->array.plane_count, block = flash_block_of(flash, address);
    uint32_t within = address.unit % flash->units_per_block, slot = within % flash->units_per_page;
    return (block / planes * flash->units_per_block + within - slot) * planes +
           ftl->plane_ranks[block % planes] * flash->units_per_page + slot;
}

static physical_address address_of(const struct plugged_ftl *ftl, uint32_t place)
{
    const struct flash *flash = ftl->level.space.flash;
    if (!ftl->plane_ranks || place >= flash->settings->physical_units)
        return (physical_address){place};
    uint32_t planes = flash->array.plane_count, pages = flash->settings->pages_per_block;
    uint32_t page = place / flash->units_per_page, stripe = page / planes;
    uint32_t block = stripe / pages * planes + ftl->planes_by_rank[page % planes];
    return (physical_address){flash_page(flash, block, stripe % pages).unit +
                              place % flash->units_per_page};
}

/* The order in which the allocation takes the planes for sequential writes on an idle drive. */
static void rank_planes(struct plugged_ftl *ftl)
{
    const struct allocation *allocation = &ftl->level.dispatcher.chooser.allocation;
    uint32_t planes = ftl->level.space.flash->array.plane_count;
    ftl->plane_ranks = allocate(planes, sizeof *ftl->plane_ranks);
    ftl->planes_by_rank = allocate(planes, sizeof *ftl->planes_by_rank);
    for (uint32_t rank = 0; rank < planes; rank++) {
        ftl->planes_by_rank[rank] =
            plane_in_lane(allocation, rank % allocation->lanes, rank / allocation->lanes);
        ftl->plane_ranks[ftl->planes_by_rank[rank]] = rank;
    }
}

/* Steps of the map */

struct plugged_ftl *plugged_caller(const ftl_policy *policy, const char *call)
{
    if (!policy->caller)
        policy_broke_rule(policy, "called %s() outside a map's get() and set().", call);
    return policy->caller;
}

void ftl_map_charge(ftl_policy *policy, uint64_t duration_ns)
{
    struct plugged_ftl *ftl = plugged_caller(policy, __func__);
    const struct scheme_context *context = &ftl->level.scheme.context;
    if (duration_ns > LONGEST_NS)
        policy_broke_rule(policy, "charged more than 10 s at once.");
    ftl->access->after =
        op_serve(context->engine, server_first_free(context->cores, context->core_count),
                 duration_ns, FTL_CAUSE_CONTROLLER, ftl->access->owner, ftl->access->after);
}

static void begin(struct plugged_ftl *ftl, struct access *access)
{
    ftl->policy->caller = ftl;
    ftl->access = access;
    ftl->page_writes = 0;
    ftl->has_missed = false;
}

/* Returns false, and makes the access wait, if the map is not whole or its pages are queuing. */
static bool try_to_begin(struct plugged_ftl *ftl, struct access *access)
{
    if (ftl->recovered || !list_is_empty(&ftl->pages.queue)) {
        if (ftl->pages.counters)
            ftl->pages.counters->stalls++;
        task_park(&ftl->held_up, access->retry);
        return false;
    }
    begin(ftl, access);
    return true;
}

static void end_lookup(struct plugged_ftl *ftl)
{
    struct scheme_counters *counters = ftl->level.scheme.context.counters;
    ++*(ftl->has_missed ? &counters->map_misses : &counters->map_hits);
    ftl->policy->caller = NULL;
}

static physical_address get(const struct plugged_ftl *ftl, logical_address logical)
{
    const struct space *space = &ftl->level.space;
    uint32_t place = ftl->steps->get(ftl->map, logical.unit);
    physical_address address = address_of(ftl, place);
    if (!is_mapped(address) && bit_test(ftl->is_mapped, logical.unit))
        policy_broke_rule(ftl->policy, "has lost unit %u, which was last set to a place.",
                          logical.unit);
    if (is_mapped(address) &&
        (place >= space->flash->settings->physical_units || !space_is_valid(space, address) ||
         flash_logical(space->flash, address).unit != logical.unit))
        policy_broke_rule(ftl->policy, "gave place %u for unit %u, which is not what was last set.",
                          place, logical.unit);
    return address;
}

static void set(struct plugged_ftl *ftl, logical_address logical, physical_address address)
{
    ftl->steps->set(ftl->map, logical.unit, plugged_place_of(ftl, address));
    (is_mapped(address) ? bit_set : bit_clear)(ftl->is_mapped, logical.unit);
}

/* The scheme */

static bool lookup(struct scheme *scheme, logical_address logical, struct access *access,
                   physical_address *found)
{
    struct plugged_ftl *ftl = (struct plugged_ftl *)scheme;
    if (!try_to_begin(ftl, access))
        return false;
    *found = get(ftl, logical);
    end_lookup(ftl);
    return true;
}

static bool update(struct scheme *scheme, logical_address logical, physical_address address,
                   struct access *access, physical_address *old)
{
    struct plugged_ftl *ftl = (struct plugged_ftl *)scheme;
    if (!try_to_begin(ftl, access))
        return false;
    *old = get(ftl, logical);
    set(ftl, logical, address);
    end_lookup(ftl);
    return true;
}

/* The host may have rewritten a unit while GC was copying it. Then the copy is garbage. */
static bool commit_moves(void *scheme, struct move *moves, uint32_t count, struct access *access)
{
    struct plugged_ftl *ftl = scheme;
    for (struct move *move = moves; move < moves + count; move++) {
        if (move->is_done || !space_is_valid(&ftl->level.space, move->from))
            continue;
        struct access own = {.retry = access->retry};
        if (!try_to_begin(ftl, &own))
            return false;
        get(ftl, move->logical);
        set(ftl, move->logical, move->to);
        ftl->policy->caller = NULL;
        space_move(&ftl->level.space, move->from, move->to);
        move->is_done = true;
        access->after = op_join(access->after, own.after, 0);
    }
    return true;
}

static struct scheme *create(const struct scheme_context *context)
{
    static const struct page_map map = {.update = update, .gc = {.commit = commit_moves}};
    const struct settings *settings = context->settings;
    struct plugged_ftl *ftl = allocate(1, sizeof *ftl);
    list_init(&ftl->pages.queue);
    if (policy_map_has_pages(settings)) {
        page_level_init_in(&ftl->level, context, &map, cached_map_data_layout(settings));
        map_pages_init(ftl);
    } else {
        page_level_init(&ftl->level, context, &map, (uint32_t)settings->nand.blocks);
    }
    ftl->policy = &context->policies[MAP_POLICY];
    ftl->steps = ftl->policy->type->map;
    ftl->is_mapped = table_create(divide_up(settings->logical_units, 64), sizeof *ftl->is_mapped);
    if (policy_is_of_version_2(ftl->policy) && ftl->steps->is_in_stripe_order)
        rank_planes(ftl);
    ftl->map = ftl->steps->create(ftl->policy);
    if (!ftl->map)
        policy_broke_rule(ftl->policy, "returned NULL from create().");
    return &ftl->level.scheme;
}

static void destroy(struct scheme *scheme)
{
    struct plugged_ftl *ftl = (struct plugged_ftl *)scheme;
    ftl->steps->destroy(ftl->map);
    if (ftl->pages.all)
        map_pages_destroy(&ftl->pages);
    page_level_release(&ftl->level);
    table_destroy(ftl->is_mapped);
    free(ftl->plane_ranks);
    free(ftl->planes_by_rank);
    free(ftl);
}

/* With timing off. */
static void drain_pages(struct plugged_ftl *ftl)
{
    while (!list_is_empty(&ftl->pages.queue))
        engine_settle(ftl->level.scheme.context.engine);
}

static void recover(struct scheme *scheme, struct recovered *recovered)
{
    struct plugged_ftl *ftl = (struct plugged_ftl *)scheme;
    struct shared_pool *pool = ftl->level.space.pool;
    if (pool)
        shared_pool_divide(pool, recovered);
    if (ftl->pages.all)
        store_reopen(&ftl->pages.store, recovered);
    page_level_recover(&ftl->level, recovered);
    ftl->recovered = recovered->l2p;
    for (logical_address logical = {0}; logical.unit < scheme->context.settings->logical_units;
         logical.unit++) {
        if (!recovered->l2p[logical.unit])
            continue;
        struct access access = {0};
        begin(ftl, &access);
        set(ftl, logical, (physical_address){unit_unpack(recovered->l2p[logical.unit])});
        ftl->policy->caller = NULL;
        drain_pages(ftl);
    }
    ftl->recovered = NULL;
    task_wake_all(scheme->context.engine, &ftl->held_up, FTL_CAUSE_MAP);
    if (pool)
        shared_pool_start_trading(pool);
}

static struct scheme_status status(const struct scheme *scheme)
{
    const struct plugged_ftl *ftl = (const struct plugged_ftl *)scheme;
    struct scheme_status status = page_level_status(&ftl->level);
    status.ram_bytes = ftl->steps->ram_bytes(ftl->map);
    if (ftl->pages.all) {
        status.ram_bytes += cached_map_shape(scheme->context.settings).directory_bytes;
        status.free_blocks += space_free_blocks(&ftl->pages.store.space);
    }
    return status;
}

/* Asking the map may charge time and move its pages, so this turns timing off. */
static void check(struct scheme *scheme)
{
    struct plugged_ftl *ftl = (struct plugged_ftl *)scheme;
    struct engine *engine = scheme->context.engine;
    bool was_timed = engine->is_timed;
    uint64_t mapped = 0;
    engine->is_timed = false;
    for (logical_address logical = {0}; logical.unit < scheme->context.settings->logical_units;
         logical.unit++) {
        struct access access = {0};
        begin(ftl, &access);
        physical_address address = get(ftl, logical);
        ftl->policy->caller = NULL;
        if (is_mapped(address))
            page_level_check_unit(&ftl->level, logical, address);
        mapped += is_mapped(address);
        drain_pages(ftl);
    }
    if (ftl->pages.all) {
        engine_settle(engine);
        store_check(&ftl->pages.store);
    }
    space_check(&ftl->level.space, mapped);
    engine->is_timed = was_timed;
}

static bool relocate_any(struct scheme *scheme, uint32_t block, enum nand_purpose why)
{
    return cached_map_relocate_in(scheme, &((struct plugged_ftl *)scheme)->pages.store, block, why);
}

static void save_all(const struct scheme *scheme, struct checkpoint *checkpoint)
{
    page_level_save(scheme, checkpoint);
    space_save(&((const struct plugged_ftl *)scheme)->pages.store.space, checkpoint);
}

/* The plug-in is not asked, so this takes a flat table for a guess. */
static uint64_t host_bytes(const struct settings *settings)
{
    return settings->logical_units * sizeof(uint32_t);
}

#define PLUGGED_STEPS                                                                              \
    PAGE_LEVEL_STEPS, .name = "a plug-in's map", .create = create, .destroy = destroy,             \
                      .lookup = lookup, .recover = recover, .status = status, .check = check

const struct scheme_type plugged_map_scheme = {
    PLUGGED_STEPS,
    .modules = MODULES(PAGE_LEVEL_MODULES),
    .configure = space_configure,
    .max_logical_units = ram_map_max_units,
    .host_bytes = host_bytes,
    .relocate = page_level_relocate,
    .save = page_level_save,
};

const struct scheme_type plugged_paged_map_scheme = {
    PLUGGED_STEPS,
    .modules = MODULES(PAGE_LEVEL_MODULES, &cached_map_module),
    .configure = cached_map_configure,
    .max_logical_units = cached_map_max_units,
    .host_bytes = cached_map_host_bytes,
    .relocate = relocate_any,
    .save = save_all,
};
