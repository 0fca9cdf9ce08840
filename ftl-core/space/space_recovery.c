/* SPDX-License-Identifier: MIT */
/*
 * Saving a space, rebuilding it from flash, and checking it.
 *
 * Blocks that were open at a cut are closed as they stand, and blocks without valid units are
 * erased. GC needs one of the latter in every group. If it had taken the last free block, that
 * block holds only copies from one victim. So either the victim is whole and the copies are
 * redundant, or its erase had begun and all of it was copied: one of the two can always be emptied.
 */
#include "space/space.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>

struct survey {
    struct space *space;
    uint32_t *newest;
    uint32_t count;
};

static uint32_t superblock_at(const struct space *space, uint32_t group, uint32_t row)
{
    return (space->layout.first_row + row) * space->group_count + group;
}

/* The same, counting the cache's rows too. */
static uint32_t any_superblock_at(const struct space *space, uint32_t group, uint32_t row)
{
    return superblock_at(space, group, row) - space->cache_superblocks;
}

static uint32_t all_rows(const struct space *space)
{
    return space->layout.cache_rows + space->layout.rows;
}

/* The valid unit in another superblock that `address` is an equal of, or NOWHERE. */
static physical_address twin_of(const struct survey *survey, physical_address address)
{
    const struct space *space = survey->space;
    const struct flash *flash = space->flash;
    if (!flash_is_readable(flash, address))
        return NOWHERE;
    uint32_t index = flash_logical(flash, address).unit;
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
        survey->newest[flash_logical(space->flash, from).unit] = twins[from.unit];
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

/* 0 if it is blank. */
static uint32_t opened_at(const struct space *space, uint32_t id)
{
    uint32_t first = 0;
    for (uint32_t block = id * space->group_planes; block < (id + 1) * space->group_planes;
         block++) {
        uint32_t stamp = space->flash->blocks[block].opened_at;
        first = stamp && (!first || stamp < first) ? stamp : first;
    }
    return first;
}

static int ascending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void reopen(struct space *space, struct frontier *frontier, uint32_t id)
{
    const struct flash *flash = space->flash;
    frontier->superblock = id;
    frontier->pages_left = space_block_pages(space, id) * space->group_planes;
    for (uint32_t member = 0; member < space->group_planes; member++) {
        uint32_t started = flash->cells.blocks[id * space->group_planes + member].started_pages;
        frontier->next_page[member] = (uint16_t)(started / nand_shot_pages(flash->cells.part));
        frontier->pages_left -= frontier->next_page[member];
    }
    space->superblocks[id].unsettled = 1;
}

/* Makes each superblock free, open or a candidate. The oldest come first, as FIFO needs. */
static void sort_group(struct space *space, uint32_t index, const struct checkpoint *checkpoint)
{
    struct group *group = &space->groups[index];
    uint64_t *by_age = allocate(all_rows(space), sizeof *by_age);
    for (uint32_t row = 0; row < all_rows(space); row++) {
        uint32_t id = any_superblock_at(space, index, row);
        by_age[row] = (uint64_t)opened_at(space, id) << 32 | id;
        if (id >= space->cache_superblocks)
            space->most_erases = (uint32_t)max_u64(space->most_erases, space_erases(space, id));
    }
    qsort(by_age, all_rows(space), sizeof *by_age, ascending);

    free_blocks_forget_all(&group->free);
    free_blocks_forget_all(&group->free_cache);
    for (const uint64_t *entry = by_age; entry < by_age + all_rows(space); entry++) {
        uint32_t id = (uint32_t)*entry;
        uint32_t note = checkpoint ? checkpoint->notes[(size_t)id * space->group_planes] : 0;
        if (note > 0 && note <= STREAMS) {
            reopen(space, &group->frontiers[note - 1], id);
        } else if (checkpoint ? *entry >> 32 > 0 : space->superblocks[id].valid > 0) {
            group->victims.clock += space->rules.pages;
            space_file(space, id);
        } else {
            space_erase(space, id, (struct actor){.traffic = NAND_GC}, NULL);
            space_free(space, id);
        }
    }
    free(by_age);
}

void space_recover(struct space *space, uint32_t *newest, uint32_t count)
{
    struct survey survey = {space, NULL, count};
    survey.newest = newest;
    for (uint32_t index = 0; index < count; index++) {
        if (newest[index])
            space_validate(space, (physical_address){unit_unpack(newest[index])});
    }
    uint32_t *twins = table_create(space->flash->settings->physical_units, sizeof *twins);
    for (uint32_t group = 0; group < space->group_count; group++) {
        if (!has_empty_superblock(space, group))
            empty_a_superblock(&survey, group, twins);
        sort_group(space, group, NULL);
    }
    table_destroy(twins);
    space_wake_collectors(space);
}

/* The note of an open superblock's first block is 1 more than its stream. */
void space_save(const struct space *space, struct checkpoint *checkpoint)
{
    for (uint64_t word = 0; word < divide_up(space->flash->settings->physical_units, 64); word++) {
        if (space->valid[word])
            checkpoint->valid[word] |= space->valid[word];
    }
    for (const struct group *group = space->groups; group < space->groups + space->group_count;
         group++) {
        for (uint32_t stream = 0; stream < STREAMS; stream++) {
            const struct frontier *frontier = &group->frontiers[stream];
            if (frontier->pages_left > 0)
                checkpoint->notes[(size_t)frontier->superblock * space->group_planes] = stream + 1;
        }
    }
}

void space_resume(struct space *space, const struct checkpoint *checkpoint)
{
    for (uint32_t id = any_superblock_at(space, 0, 0);
         id < superblock_at(space, 0, space->layout.rows); id++) {
        uint64_t end = (id + UINT64_C(1)) * space->superblock_units;
        uint32_t valid = 0;
        for (uint64_t unit = end - space->superblock_units, count; unit < end; unit += count) {
            count = min_u64(64 - unit % 64, end - unit);
            uint64_t bits = checkpoint->valid[unit / 64] & UINT64_MAX >> (64 - count)
                                                                             << (unit % 64);
            if (bits)
                space->valid[unit / 64] |= bits;
            valid += (uint32_t)__builtin_popcountll(bits);
        }
        space->superblocks[id].valid = valid;
        space->groups[id % space->group_count].live_units += valid;
    }
    for (uint32_t group = 0; group < space->group_count; group++)
        sort_group(space, group, checkpoint);
    space_wake_collectors(space);
}

static void check_group(const struct space *space, uint32_t index)
{
    const struct group *group = &space->groups[index];
    uint32_t live = 0;
    uint32_t candidates = 0;
    for (uint32_t row = 0; row < all_rows(space); row++) {
        uint32_t id = any_superblock_at(space, index, row);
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
    uint32_t in_cache =
        free_blocks_count(&group->free_cache) + (group->frontiers[STREAM_CACHE].pages_left > 0);
    for (uint32_t link = group->first_to_fold; link;
         link = space->superblocks[unit_unpack(link)].next)
        in_cache++;
    ENSURE(in_cache == space->layout.cache_rows);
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
