/* SPDX-License-Identifier: MIT */
/* `page`: one map entry for each unit, all of them in RAM. */
#include "schemes/page-level/page_level.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

struct page_ftl {
    struct page_level level;
    uint32_t *map;
    uint64_t writes_until_fault;
    logical_address last_written;
};

static physical_address entry_of(const struct page_ftl *ftl, logical_address logical)
{
    return (physical_address){unit_unpack(ftl->map[logical.unit])};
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
    } else if (other.unit != NO_UNIT && other.unit != logical.unit && ftl->map[other.unit]) {
        physical_address here = entry_of(ftl, logical);
        physical_address there = entry_of(ftl, other);
        ftl->map[logical.unit] = unit_pack(there.unit);
        ftl->map[other.unit] = unit_pack(here.unit);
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
    if (old->unit != address.unit) /* an entry that is never written takes no memory */
        ftl->map[logical.unit] = unit_pack(address.unit);
    if (ftl->writes_until_fault && is_mapped(address) && scheme->drive->engine.is_timed)
        plant_fault(ftl, logical);
    return true;
}

static void prefetch(const struct scheme *scheme, logical_address logical)
{
    __builtin_prefetch(&((const struct page_ftl *)scheme)->map[logical.unit]);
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
        ftl->map[move->logical.unit] = unit_pack(move->to.unit);
        space_move(&ftl->level.space, move->from, move->to);
    }
    return true;
}

static uint64_t max_logical_units(const struct settings *settings)
{
    return page_level_max_units(settings, (uint32_t)settings->nand.blocks);
}

static uint64_t host_bytes(const struct settings *settings)
{
    return settings->logical_units * sizeof(uint32_t);
}

static struct scheme *create(struct ftl_drive *drive)
{
    static const struct page_map map = {update, commit_moves};
    const struct settings *settings = drive->settings;
    struct page_ftl *ftl = allocate(1, sizeof *ftl);
    page_level_init(&ftl->level, drive, &map, (uint32_t)settings->nand.blocks);
    ftl->map = table_create(settings->logical_units, sizeof *ftl->map);
    ftl->writes_until_fault = settings->fault.wrong_map_entry;
    ftl->last_written.unit = NO_UNIT;
    return &ftl->level.scheme;
}

static void destroy(struct scheme *scheme)
{
    struct page_ftl *ftl = (struct page_ftl *)scheme;
    page_level_release(&ftl->level);
    table_destroy(ftl->map);
    free(ftl);
}

static void expect_full(struct scheme *scheme)
{
    struct page_ftl *ftl = (struct page_ftl *)scheme;
    table_expect_full(ftl->map);
    table_expect_full(ftl->level.space.valid);
}

static void recover(struct scheme *scheme, uint32_t *newest)
{
    struct page_ftl *ftl = (struct page_ftl *)scheme;
    uint32_t units = scheme->drive->settings->logical_units;
    space_recover(&ftl->level.space, newest, 0, units);
    for (uint32_t unit = 0; unit < units; unit++) {
        if (newest[unit])
            ftl->map[unit] = newest[unit];
    }
}

static struct scheme_status status(const struct scheme *scheme)
{
    struct scheme_status status = page_level_status((const struct page_level *)scheme);
    status.ram_bytes = scheme->drive->settings->host_units * divide_up(status.entry_bits, 8);
    return status;
}

static void check(struct scheme *scheme)
{
    const struct page_ftl *ftl = (struct page_ftl *)scheme;
    uint64_t mapped = 0;
    for (logical_address logical = {0}; logical.unit < scheme->drive->settings->logical_units;
         logical.unit++) {
        if (!is_mapped(entry_of(ftl, logical)))
            continue;
        page_level_check_unit(&ftl->level, logical, entry_of(ftl, logical));
        mapped++;
    }
    space_check(&ftl->level.space, mapped);
}

const struct scheme_type page_scheme = {
    .name = "page",
    .keys = KEYS_PAGE_LEVEL | KEYS_FLAT_MAP,
    PAGE_LEVEL_STEPS,
    .configure = page_level_configure,
    .max_logical_units = max_logical_units,
    .host_bytes = host_bytes,
    .create = create,
    .destroy = destroy,
    .lookup = lookup,
    .recover = recover,
    .status = status,
    .check = check,
    .prefetch = prefetch,
    .expect_full = expect_full,
};
