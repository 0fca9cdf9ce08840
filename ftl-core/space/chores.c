/* SPDX-License-Identifier: MIT */
/*
 * What a group's collector does next. Each chore empties one superblock.
 *
 *     collect  when the group is short of free blocks: the policy's victim
 *     fold     when the SLC cache is full, or the drive is idle: the cache's oldest block
 *     level    when a block lags half of gc.wear_spread behind the most worn: that block
 *
 * Levelling takes turns with the others, and goes first only when a lag is about to reach the
 * bound.
 */
#include "space/space.h"

static bool is_short(const struct space *space, const struct group *group)
{
    uint32_t free_count = free_blocks_count(&group->free);
    return free_count <= space->layout.gc.background_blocks ||
           (space->is_idle && free_count < space->layout.gc.idle_blocks);
}

/* A fold frees no dense block, so like new data it must leave GC its own. */
static bool should_fold(const struct space *space, const struct group *group)
{
    return group->first_to_fold &&
           (space->is_idle || (free_blocks_count(&group->free_cache) == 0 &&
                               group->frontiers[STREAM_CACHE].pages_left == 0)) &&
           free_blocks_count(&group->free) > space->layout.gc.foreground_blocks;
}

static bool lags(const struct space *space, const struct group *group, uint64_t erases)
{
    return space->layout.gc.wear_spread && group->least_erases + erases <= space->most_erases;
}

bool space_has_chore(const struct space *space, const struct group *group)
{
    return is_short(space, group) || should_fold(space, group) ||
           lags(space, group, space->layout.gc.wear_spread / 2);
}

/* One scan for each block that is moved, or each time that the least wear rises. */
static uint32_t find_coldest(const struct space *space, struct group *group)
{
    uint32_t coldest = NO_UNIT;
    uint32_t id = space->layout.first_row * space->group_count + (uint32_t)(group - space->groups);
    group->least_erases = UINT32_MAX;
    for (uint32_t left = space->layout.rows; left > 0; left--, id += space->group_count) {
        /* A bad block's replacement is far younger, and catching it up would only wear it out. */
        uint32_t block = id * space->group_planes;
        if (space->superblocks[id].is_candidate && space_erases(space, id) < group->least_erases &&
            cells_home(&space->flash->cells, block) == block) {
            coldest = id;
            group->least_erases = space_erases(space, id);
        }
    }
    return coldest;
}

OFF_THE_HOT_PATH uint32_t space_start_chore(struct space *space, struct group *group)
{
    uint64_t bound = space->layout.gc.wear_spread;
    bool can_collect = group->victims.gainful > 0 && is_short(space, group);
    bool has_other = can_collect || should_fold(space, group);
    uint64_t lag = has_other && group->last_chore == CHORE_LEVEL ? bound - 1 : bound / 2;
    uint32_t victim = lags(space, group, lag) ? find_coldest(space, group) : NO_UNIT;
    group->chore = CHORE_NONE;
    if (lags(space, group, lag)) {
        group->chore = CHORE_LEVEL;
        victims_remove(&group->victims, victim);
    } else if (can_collect) {
        group->chore = CHORE_COLLECT;
        victim = victims_take(&group->victims);
    } else if (has_other) {
        group->chore = CHORE_FOLD;
        victim = unit_unpack(group->first_to_fold);
        group->first_to_fold = space->superblocks[victim].next;
    }
    if (group->chore != CHORE_NONE)
        group->last_chore = group->chore;
    return victim;
}

void space_grant(struct space *space, struct group *group, uint32_t pages)
{
    group->credit += pages;
    if (group->credit > space->rules.pages)
        group->credit = space->rules.pages;
    if (group->credit > 0)
        space_announce_room(space, group);
}
