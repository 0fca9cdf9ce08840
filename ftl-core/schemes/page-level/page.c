/* SPDX-License-Identifier: MIT */
/*
 * `page`: a logical-to-physical (L2P) table with an entry for each unit, all in RAM.
 * `oracle`: the same with ideal striping and GC that takes no time, as an upper bound.
 */
#include "media/parity.h"
#include "schemes/page-level/page_level.h"

#include "support/memory.h"
#include "support/messages.h"
#include "support/sparse_table.h"

#include <stdlib.h>

struct page_keys {
    uint64_t wrong_map_entry;
};

static const struct option keys[] = {
    {KEY("fault.wrong_map_entry", struct page_keys, wrong_map_entry, COUNT, "0"),
     RANGE(0, INT64_MAX),
     .help = "Swaps the map entry of the Nth unit that the host writes with the one before, to "
             "prove that a data check can fail; 0 is never."},
    {0},
};

static const struct module page_module = {
    .applies = "to ftl.scheme=page",
    .keys = keys,
    .keys_size = sizeof(struct page_keys),
};

struct page_ftl {
    struct page_level level;
    struct sparse_table l2p;
    uint64_t writes_until_fault;
    logical_address last_written;
};

static physical_address entry_of(const struct page_ftl *ftl, logical_address logical)
{
    return (physical_address){unit_unpack(sparse_table_get(&ftl->l2p, logical.unit))};
}

static void set_entry(struct page_ftl *ftl, logical_address logical, physical_address address)
{
    sparse_table_set(&ftl->l2p, logical.unit, unit_pack(address.unit));
}

static bool lookup(struct scheme *scheme, logical_address logical, struct access *access,
                   physical_address *found)
{
    (void)access;
    scheme->context.counters->map_hits++;
    *found = entry_of((struct page_ftl *)scheme, logical);
    return true;
}

/* fault.wrong_map_entry. The records are swapped too, so that nothing but the data is wrong. */
static void plant_fault(struct page_ftl *ftl, logical_address logical)
{
    struct flash *flash = ftl->level.space.flash;
    logical_address other = ftl->last_written;
    ftl->last_written = logical;
    if (ftl->writes_until_fault > 1) {
        ftl->writes_until_fault--;
    } else if (other.unit != NO_UNIT && other.unit != logical.unit &&
               is_mapped(entry_of(ftl, other))) {
        physical_address here = entry_of(ftl, logical);
        physical_address there = entry_of(ftl, other);
        set_entry(ftl, logical, there);
        set_entry(ftl, other, here);
        flash->logicals[there.unit] = unit_pack(logical.unit);
        flash->logicals[here.unit] = unit_pack(other.unit);
        ftl->writes_until_fault = 0;
    }
}

static bool update(struct scheme *scheme, logical_address logical, physical_address address,
                   struct access *access, physical_address *old)
{
    struct page_ftl *ftl = (struct page_ftl *)scheme;
    lookup(scheme, logical, access, old);
    set_entry(ftl, logical, address);
    if (ftl->writes_until_fault && is_mapped(address) && scheme->context.engine->is_timed)
        plant_fault(ftl, logical);
    return true;
}

static void prefetch(const struct scheme *scheme, logical_address logical)
{
    sparse_table_prefetch(&((const struct page_ftl *)scheme)->l2p, logical.unit);
}

static void prefetch_place(const struct scheme *scheme, logical_address logical)
{
    const struct page_ftl *ftl = (const struct page_ftl *)scheme;
    physical_address place = entry_of(ftl, logical);
    if (is_mapped(place))
        space_prefetch(&ftl->level.space, place);
}

static void prefetch_moves(const void *scheme, const struct move *moves, uint32_t count)
{
    for (uint32_t index = 0; index < count; index++)
        prefetch(scheme, moves[index].logical);
}

static bool commit_moves(void *scheme, struct move *moves, uint32_t count, struct access *access)
{
    (void)access;
    struct page_ftl *ftl = scheme;
    for (const struct move *move = moves; move < moves + count; move++) {
        if (entry_of(ftl, move->logical).unit != move->from.unit)
            continue;
        set_entry(ftl, move->logical, move->to);
        space_move(&ftl->level.space, move->from, move->to);
    }
    return true;
}

static uint64_t host_bytes(const struct settings *settings)
{
    return settings->logical_units * sizeof(uint32_t);
}

static struct scheme *create(const struct scheme_context *context)
{
    static const struct page_map map = {.update = update,
                                        .gc = {.commit = commit_moves, .prefetch = prefetch_moves}};
    const struct settings *settings = context->settings;
    struct page_ftl *ftl = allocate(1, sizeof *ftl);
    page_level_init(&ftl->level, context, &map, (uint32_t)settings->nand.blocks);
    sparse_table_init(&ftl->l2p, settings->logical_units);
    const struct page_keys *own = keys_of(settings, &page_module);
    ftl->writes_until_fault = own->wrong_map_entry;
    ftl->last_written.unit = NO_UNIT;
    return &ftl->level.scheme;
}

static void destroy(struct scheme *scheme)
{
    struct page_ftl *ftl = (struct page_ftl *)scheme;
    page_level_release(&ftl->level);
    sparse_table_destroy(&ftl->l2p);
    free(ftl);
}

static void expect_full(struct scheme *scheme)
{
    struct page_ftl *ftl = (struct page_ftl *)scheme;
    sparse_table_make_dense(&ftl->l2p);
    table_expect_full(ftl->level.space.valid);
}

/* With static allocation a unit's address fixes its plane, which a random layout would ignore. */
static bool lay_out_steady(struct scheme *scheme, struct checkpoint *checkpoint)
{
    return scheme->lanes == 1 && !scheme->context.policies[ALLOCATION_POLICY].type &&
           space_lay_out_steady(&((struct page_level *)scheme)->space, scheme->context.random,
                                checkpoint);
}

static void recover(struct scheme *scheme, struct recovered *recovered)
{
    struct page_ftl *ftl = (struct page_ftl *)scheme;
    page_level_recover(&ftl->level, recovered);
    sparse_table_adopt(&ftl->l2p, recovered->l2p);
    recovered->l2p = NULL;
}

static struct scheme_status status(const struct scheme *scheme)
{
    struct scheme_status status = page_level_status((const struct page_level *)scheme);
    status.ram_bytes = scheme->context.settings->host_units * divide_up(status.entry_bits, 8);
    return status;
}

static bool configure_oracle(struct settings *settings, ftl_error *error)
{
    struct allocation_keys *allocation = keys_of(settings, &allocation_module);
    allocation->strategy = ALLOCATION_F;
    if (!space_configure(settings, error))
        return false;
    struct space_layout layout = page_level_layout(settings, 0);
    return !(layout.gc.is_inline || layout.streams.follows_separation) ||
           refuse(error,
                  "oracle needs %s: its copies take no time, so they cannot share a block with "
                  "the host's programs.",
                  layout.gc.is_inline ? "gc.inline=off" : "ftl.separation=host-gc");
}

static struct scheme *create_oracle(const struct scheme_context *context)
{
    context->flash->gc_is_instant = true;
    return create(context);
}

#define FLAT_MAP_STEPS                                                                             \
    RAM_MAP_STEPS, .host_bytes = host_bytes, .destroy = destroy, .lookup = lookup,                 \
                   .recover = recover, .status = status, .prefetch = prefetch,                     \
                   .prefetch_place = prefetch_place, .expect_full = expect_full,                   \
                   .lay_out_steady = lay_out_steady

const struct scheme_type page_scheme = {
    .name = "page",
    .modules = MODULES(PAGE_LEVEL_MODULES, &page_module, &parity_module),
    FLAT_MAP_STEPS,
    .configure = space_configure,
    .create = create,
};

const struct scheme_type oracle_scheme = {
    .name = "oracle",
    .modules = MODULES(LOG_MODULES, &parity_module),
    FLAT_MAP_STEPS,
    .is_unphysical = true,
    .configure = configure_oracle,
    .create = create_oracle,
};
