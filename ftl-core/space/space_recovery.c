/* SPDX-License-Identifier: MIT */
/*
 * Rebuilding a space from flash, and checking one.
 *
 * Blocks that were open at the cut are closed as they stand, and blocks without valid units are
 * erased. GC needs one of the latter in every group. If it had taken the last free block, that
 * block holds only copies from one victim. So either the victim is whole and the copies are
 * redundant, or its erase had begun and all of it was copied: one of the two can always be emptied.
 */
#include "space/space.h"

#include "support/fatal.h"
#include "support/memory.h"

struct survey {
    struct space *space;
    uint32_t *newest;
    uint32_t first_logical, count;
};

static uint32_t superblock_at(const struct space *space, uint32_t group, uint32_t row)
{
    return (space->layout.first_row + row) * space->group_count + group;
}

/* The valid unit in another superblock that `address` is an equal of, or NOWHERE. */
static physical_address twin_of(const struct survey *survey, physical_address address)
{
    const struct space *space = survey->space;
    const struct flash *flash = space->flash;
    if (!flash_is_readable(flash, address))
        return NOWHERE;
    uint32_t index = flash_logical(flash, address).unit - survey->first_logical;
    physical_address twin = {index < survey->count ? unit_unpack(survey->newest[index]) : NO_UNIT};
    bool is_twin = is_mapped(twin) &&
                   flash->sequences[twin.unit] == flash->sequences[address.unit] &&
                   twin.unit / space->superblock_units != address.unit / space->superblock_units;
    return is_twin ? twin : NOWHERE;
}

static bool can_be_emptied(const struct space *space, uint32_t id, const uint32_t *twins)
{
    for (uint32_t unit = id * space->superblock_units, left = space->superblock_units; left > 0;
         unit++, left--) {
        if (space_is_valid(space, (physical_address){unit}) && !twins[unit])
            return false;
    }
    return true;
}

static void empty_a_superblock(const struct survey *survey, uint32_t group, uint32_t *twins)
{
    struct space *space = survey->space;
    for (uint32_t row = 0; row < space->layout.rows; row++) {
        uint32_t first = superblock_at(space, group, row) * space->superblock_units;
        for (uint32_t unit = first; unit < first + space->superblock_units; unit++) {
            physical_address valid = twin_of(survey, (physical_address){unit});
            if (is_mapped(valid))
                twins[valid.unit] = unit_pack(unit);
        }
    }
    uint32_t row = 0;
    while (!can_be_emptied(space, superblock_at(space, group, row), twins))
        ENSURE(++row < space->layout.rows);

    physical_address from = {superblock_at(space, group, row) * space->superblock_units};
    for (uint32_t left = space->superblock_units; left > 0; left--, from.unit++) {
        if (!space_is_valid(space, from))
            continue;
        space_move(space, from, (physical_address){unit_unpack(twins[from.unit])});
        survey->newest[flash_logical(space->flash, from).unit - survey->first_logical] =
            twins[from.unit];
    }
}

static bool has_empty_superblock(const struct space *space, uint32_t group)
{
    for (uint32_t row = 0; row < space->layout.rows; row++) {
        if (space->superblocks[superblock_at(space, group, row)].valid == 0)
            return true;
    }
    return false;
}

void space_recover(struct space *space, uint32_t *newest, uint32_t first_logical, uint32_t count)
{
    struct survey survey = {space, NULL, first_logical, count};
    survey.newest = newest;
    for (uint32_t index = 0; index < count; index++) {
        if (newest[index])
            space_validate(space, (physical_address){unit_unpack(newest[index])});
    }
    uint32_t *twins = table_create(space->flash->settings->physical_units, sizeof *twins);
    for (uint32_t group = 0; group < space->group_count; group++) {
        if (!has_empty_superblock(space, group))
            empty_a_superblock(&survey, group, twins);
        free_blocks_forget_all(&space->groups[group].free);
        for (uint32_t row = 0; row < space->layout.rows; row++) {
            uint32_t id = superblock_at(space, group, row);
            if (space->superblocks[id].valid > 0) {
                victims_add(&space->groups[group].victims, id);
                continue;
            }
            space_erase(space, id, (struct actor){.traffic = NAND_GC}, NULL);
            space_free(space, id);
        }
    }
    table_destroy(twins);
    space_wake_collectors(space);
}

static void check_group(const struct space *space, uint32_t index)
{
    const struct group *group = &space->groups[index];
    uint32_t live = 0;
    uint32_t candidates = 0;
    for (uint32_t row = 0; row < space->layout.rows; row++) {
        uint32_t id = superblock_at(space, index, row);
        uint32_t valid = 0;
        for (uint32_t offset = 0; offset < space->superblock_units; offset++)
            valid +=
                space_is_valid(space, (physical_address){id * space->superblock_units + offset});
        ENSURE(valid == space->superblocks[id].valid);
        live += valid;
        candidates += space->superblocks[id].is_candidate;
    }
    uint32_t open = (group->frontiers[STREAM_NEW].pages_left > 0) +
                    (group->frontiers[STREAM_GC].pages_left > 0);
    ENSURE(live == group->live_units && live <= space->live_limit);
    ENSURE(candidates == group->victims.count);
    ENSURE(free_blocks_count(&group->free) > 0);
    /* Idle GC may have stopped halfway, with a victim, and a block of copies not yet committed. */
    ENSURE(space->layout.rows - (candidates + open + free_blocks_count(&group->free)) <=
           (space->layout.gc.idle_blocks > 0 ? 2 : 0));
}

void space_check(const struct space *space, uint64_t mapped_units)
{
    for (uint32_t group = 0; group < space->group_count; group++)
        check_group(space, group);
    ENSURE(space_live_units(space) == mapped_units);
}
