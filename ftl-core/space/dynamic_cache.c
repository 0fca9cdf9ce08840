/* SPDX-License-Identifier: MIT */
/*
 * An SLC cache that borrows free blocks. It is the host's own stream, whose next superblock is
 * opened at one bit a cell while the group can spare it. So it adds no open block and keeps none
 * from GC, and a full one is a candidate like any other, which always gains pages: GC's bound holds
 * as it is. A fold is a collection of the oldest of them.
 */
#include "space/space.h"

/* The cache may borrow its share of the blocks without dense data, beyond GC's threshold. */
static uint32_t quota(const struct space *space, const struct group *group)
{
    uint64_t unneeded = (uint64_t)free_blocks_count(&group->free) + group->borrowed;
    uint64_t kept = space->layout.gc.background_blocks + 1;
    return (uint32_t)((unneeded - min_u64(kept, unneeded)) * space->layout.borrowed_share / WHOLE);
}

static void set_mode(struct space *space, uint32_t superblock, bool is_slc)
{
    for (uint32_t member = 0; member < space->group_planes; member++)
        cells_set_slc_mode(&space->flash->cells, superblock * space->group_planes + member, is_slc);
}

/* Preconditioning bypasses the SLC cache, which idle time would empty. */
void dynamic_cache_offer(struct space *space, struct group *group, uint32_t superblock)
{
    if (!space->flash->engine->is_timed)
        return;
    group->borrowed++;
    if (group->borrowed <= quota(space, group) &&
        free_blocks_count(&group->free) > space->layout.gc.background_blocks)
        set_mode(space, superblock, true);
    else
        group->borrowed--;
}

void dynamic_cache_release(struct space *space, struct group *group, uint32_t superblock)
{
    set_mode(space, superblock, false);
    group->borrowed--;
}

bool dynamic_cache_has_work(const struct space *space, const struct group *group)
{
    bool is_due = space->is_idle ? group->borrowed > 0 || group->may_have_dead_block
                                 : group->borrowed > quota(space, group);
    return is_due && free_blocks_count(&group->free) > space->layout.gc.foreground_blocks;
}

/* This scans the group's rows once for each block that is folded or erased. */
uint32_t dynamic_cache_take_victim(struct space *space, struct group *group)
{
    if (space->layout.gc.wear_spread && levelling_holds_gc(space))
        return NO_UNIT;
    uint32_t oldest = NO_UNIT;
    uint32_t dead = NO_UNIT;
    const struct superblock *all = space->superblocks;
    uint32_t now = group->victims.clock;
    for (uint32_t id = (uint32_t)(group - space->groups); id < space_superblock_count(space);
         id += space->group_count) {
        if (!space_holds(space, id) || !all[id].is_candidate)
            continue;
        if (!space_is_borrowed(space, id))
            dead = all[id].valid == 0 ? id : dead;
        else if (oldest == NO_UNIT || now - all[id].filled_at > now - all[oldest].filled_at)
            oldest = id;
    }
    group->may_have_dead_block = space->is_idle && dead != NO_UNIT;
    uint32_t victim = oldest == NO_UNIT && space->is_idle ? dead : oldest;
    if (victim != NO_UNIT) {
        victims_remove(&group->victims, victim);
        group->reason = victim == oldest ? REASON_FOLD : REASON_GC;
    }
    return victim;
}
