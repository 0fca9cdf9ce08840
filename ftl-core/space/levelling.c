/* SPDX-License-Identifier: MIT */
/*
 * Static wear levelling. With N for gc.wear_spread, and M for the most erases of any dense block, a
 * block lags by M less its own erases.
 *
 *     N / 2   a full block is emptied and erased, by turns with the group's other work
 *     N - 1   that goes first; an open block is closed for it, and a free one is erased again
 *     N       no group starts to collect
 *
 * So no lag passes N. Only collecting raises M, since levelling erases blocks that lag. It starts
 * only while every lag is at most N - 1, and its victim, with at most M erases, ends with M + 1.
 * Nor can the wait last: the group with the laggard levels it, and needs no other group for that.
 */
#include "space/space.h"

uint32_t levelling_wear(const struct space *space, uint32_t superblock)
{
    const struct nand_block *blocks =
        &space->flash->cells.blocks[(size_t)superblock * space->group_planes];
    uint32_t most = 0;
    for (uint32_t member = 0; member < space->group_planes; member++)
        most = (uint32_t)max_u64(most, blocks[member].erases);
    return most;
}

void levelling_note_candidate(struct space *space, struct group *group, uint32_t superblock)
{
    group->least_erases = (uint32_t)min_u64(group->least_erases, levelling_wear(space, superblock));
}

void levelling_note_erase(struct space *space, uint32_t superblock)
{
    if (levelling_wear(space, superblock) <= space->most_erases)
        return;
    space->most_erases = levelling_wear(space, superblock);
    space_wake_collectors(space);
}

static bool lags(const struct space *space, uint32_t erases, uint64_t by)
{
    return erases + by <= space->most_erases;
}

bool levelling_is_due(const struct space *space, const struct group *group)
{
    uint64_t bound = space->layout.gc.wear_spread;
    return lags(space, group->least_erases, bound / 2) ||
           lags(space, group->floor_erases, bound - 1);
}

bool levelling_holds_gc(const struct space *space)
{
    return lags(space, space->floor_erases, space->layout.gc.wear_spread);
}

/* A bad block's replacement is far younger, and catching it up would only wear it out. */
static bool is_all_replaced(const struct space *space, uint32_t superblock)
{
    for (uint32_t member = 0; member < space->group_planes; member++) {
        uint32_t block = superblock * space->group_planes + member;
        if (cells_home(&space->flash->cells, block) == block)
            return false;
    }
    return true;
}

static void raise_floor(struct space *space, struct group *group, uint32_t erases)
{
    bool was_lowest = group->floor_erases == space->floor_erases && erases > group->floor_erases;
    group->floor_erases = erases;
    if (!was_lowest)
        return;
    bool held_gc = levelling_holds_gc(space);
    space->floor_erases = erases;
    for (uint32_t index = 0; index < space->group_count; index++)
        space->floor_erases =
            (uint32_t)min_u64(space->floor_erases, space->groups[index].floor_erases);
    if (held_gc && !levelling_holds_gc(space))
        space_wake_collectors(space);
}

struct laggards {
    uint32_t candidate, any;
};

/* Makes the group's bounds exact. One scan for each block moved, or each rise of the least wear. */
static struct laggards find_laggards(struct space *space, struct group *group)
{
    struct laggards found = {NO_UNIT, NO_UNIT};
    uint32_t floor_erases = UINT32_MAX;
    uint32_t id = space->layout.first_row * space->group_count + (uint32_t)(group - space->groups);
    group->least_erases = UINT32_MAX;
    for (uint32_t left = space->layout.rows; left > 0; left--, id += space->group_count) {
        if (is_all_replaced(space, id))
            continue;
        uint32_t erases = levelling_wear(space, id);
        if (space->superblocks[id].is_candidate && erases < group->least_erases) {
            found.candidate = id;
            group->least_erases = erases;
        }
        if (erases < floor_erases) {
            found.any = id;
            floor_erases = erases;
        }
    }
    raise_floor(space, group, floor_erases);
    return found;
}

/* Returns NO_UNIT while the block has pages outside the map. The last wakes the collector. */
static uint32_t take(struct space *space, struct group *group, uint32_t id)
{
    struct write_pointer *open = space_open_pointer(group, space->superblocks[id].stream);
    if (open && open->superblock == id)
        space_close_write_pointer(space, group, open);
    if (space->superblocks[id].unsettled > 0)
        return NO_UNIT;
    if (space->superblocks[id].is_candidate)
        victims_remove(&group->victims, id);
    else
        free_blocks_remove(&group->free, id / space->group_count);
    return id;
}

uint32_t levelling_take_victim(struct space *space, struct group *group, bool must_yield)
{
    uint64_t near_bound = space->layout.gc.wear_spread - 1;
    uint64_t lag = must_yield ? near_bound : space->layout.gc.wear_spread / 2;
    if (!lags(space, group->least_erases, lag) && !lags(space, group->floor_erases, near_bound))
        return NO_UNIT;
    struct laggards found = find_laggards(space, group);
    if (lags(space, group->floor_erases, near_bound))
        return take(space, group, found.any);
    return lags(space, group->least_erases, lag) ? take(space, group, found.candidate) : NO_UNIT;
}
