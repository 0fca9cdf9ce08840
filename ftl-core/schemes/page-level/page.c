/* SPDX-License-Identifier: MIT */
/*
 * `page`: one map entry for each unit, all of them in RAM.
 * `oracle`: the same with ideal striping and GC that takes no time, as an upper bound.
 */
#include "schemes/page-level/page_level.h"

#include "support/memory.h"
#include "support/sparse_table.h"

#include <stdlib.h>

struct page_ftl {
    struct page_level level;
    struct sparse_table map;
    uint64_t writes_until_fault;
    logical_address last_written;
};

static physical_address entry_of(const struct page_ftl *ftl, logical_address logical)
{
    return (physical_address){unit_unpack(sparse_table_get(&ftl->map, logical.unit))};
}

static void set_entry(struct page_ftl *ftl, logical_address logical, physical_address address)
{
    sparse_table_set(&ftl->map, logical.unit, unit_pack(address.unit));
}

static bool lookup(struct scheme *scheme, logical_address logical, struct access *access,
                   physical_address *found)
{
    (void)access;
    scheme->drive->counters.map_hits++;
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
    if (ftl->writes_until_fault && is_mapped(address) && scheme->drive->engine.is_timed)
        plant_fault(ftl, logical);
    return true;
}

static void prefetch(const struct scheme *scheme, logical_address logical)
{
    sparse_table_prefetch(&((const struct page_ftl *)scheme)->map, logical.unit);
}

static bool commit_moves(void *scheme, struct move *moves, uint32_t count, struct access *access)
{
    (void)access;
    struct page_ftl *ftl = scheme;
    for (uint32_t index = 0; index < count; index++)
        prefetch(scheme, moves[index].logical);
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

static struct scheme *create(struct ftl_drive *drive)
{
    static const struct page_map map = {.update = update, .gc = {.commit = commit_moves}};
    const struct settings *settings = drive->settings;
    struct page_ftl *ftl = allocate(1, sizeof *ftl);
    page_level_init(&ftl->level, drive, &map, (uint32_t)settings->nand.blocks);
    sparse_table_init(&ftl->map, settings->logical_units);
    drive->flash.gc_is_instant = scheme_of(settings)->is_unphysical;
    ftl->writes_until_fault = settings->fault.wrong_map_entry;
    ftl->last_written.unit = NO_UNIT;
    return &ftl->level.scheme;
}

static void destroy(struct scheme *scheme)
{
    struct page_ftl *ftl = (struct page_ftl *)scheme;
    page_level_release(&ftl->level);
    sparse_table_destroy(&ftl->map);
    free(ftl);
}

static void expect_full(struct scheme *scheme)
{
    struct page_ftl *ftl = (struct page_ftl *)scheme;
    sparse_table_make_dense(&ftl->map);
    table_expect_full(ftl->level.space.valid);
}

static void recover(struct scheme *scheme, struct findings *findings)
{
    struct page_ftl *ftl = (struct page_ftl *)scheme;
    page_level_recover(&ftl->level, findings);
    sparse_table_adopt(&ftl->map, findings->newest);
    findings->newest = NULL;
}

static struct scheme_status status(const struct scheme *scheme)
{
    struct scheme_status status = page_level_status((const struct page_level *)scheme);
    status.ram_bytes = scheme->drive->settings->host_units * divide_up(status.entry_bits, 8);
    return status;
}

static bool configure_oracle(struct settings *settings, ftl_error *error)
{
    settings->ftl.allocation = ALLOCATION_F;
    return page_level_configure(settings, error);
}

#define FLAT_MAP_STEPS                                                                             \
    RAM_MAP_STEPS, .host_bytes = host_bytes, .create = create, .destroy = destroy,                 \
                   .lookup = lookup, .recover = recover, .status = status, .prefetch = prefetch,   \
                   .expect_full = expect_full

const struct scheme_type page_scheme = {
    .name = "page",
    FLAT_MAP_STEPS,
    .configure = page_level_configure,
};

const struct scheme_type oracle_scheme = {
    .name = "oracle",
    FLAT_MAP_STEPS,
    .is_unphysical = true,
    .configure = configure_oracle,
};
