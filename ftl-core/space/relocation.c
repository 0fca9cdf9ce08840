/* SPDX-License-Identifier: MIT */
/*
 * What a group's collector does next. For each of four reasons, it relocates one superblock.
 *
 *     GC       when the trigger finds the group short of free blocks: the policy's victim
 *     fold     when the SLC cache is full, or the drive is idle: the cache's oldest block;
 *              with slc.dynamic, when dynamic_cache.c says: the oldest block that it borrowed
 *     level    when a block lags behind the most worn, as levelling.c says: that block
 *     request  when the scheme was asked to: that block. One of the cache is folded in its turn
 */
#include "space/space.h"

OFF_THE_HOT_PATH static bool ask_trigger(const struct space *space, const struct group *group)
{
    const struct gc_keys *gc = &space->layout.gc;
    ftl_group facts = {
        .number = (uint32_t)(group - space->groups),
        .free_blocks = free_blocks_count(&group->free),
        .foreground_blocks = (uint32_t)gc->foreground_blocks,
        .background_blocks = (uint32_t)gc->background_blocks,
        .idle_blocks = (uint32_t)gc->idle_blocks,
        .is_idle = space->is_idle,
        .is_collecting = group->has_victim,
    };
    if (space->trigger->type->trigger->should_collect(space->trigger, &facts))
        return true;
    if (facts.free_blocks <= facts.foreground_blocks)
        policy_broke_rule(space->trigger,
                          "would starve GC: group %u has %u free blocks, and with no more than "
                          "`foreground_blocks` it must collect.",
                          facts.number, facts.free_blocks);
    return false;
}

/* The built-in trigger is not asked when the rule leaves it no choice, which is most of GC's time.
 */
static bool is_short(const struct space *space, const struct group *group)
{
    uint32_t free_count = free_blocks_count(&group->free);
    const struct gc_keys *gc = &space->layout.gc;
    if (gc->is_inline && gc->background_blocks == gc->foreground_blocks)
        return (space->is_idle && free_count < gc->idle_blocks) ||
               (group->is_awaited && space_is_spent(space, group, 0));
    if (!gc->trigger && free_count <= gc->foreground_blocks)
        return true;
    return space->trigger && ask_trigger(space, group);
}

/* A fold frees no dense block, so like new data it must leave GC its own. */
static bool should_fold(const struct space *space, const struct group *group)
{
    return group->first_to_fold &&
           (space->is_idle || unit_unpack(group->requested) < space->cache_superblocks ||
            (free_blocks_count(&group->free_cache) == 0 &&
             group->write_pointers[STREAM_CACHE].pages_left == 0)) &&
           free_blocks_count(&group->free) > space->layout.gc.foreground_blocks;
}

bool space_request_relocation(struct space *space, uint32_t block, enum nand_purpose why)
{
    uint32_t id = block / space->group_planes;
    struct group *group = &space->groups[id % space->group_count];
    if (flash_is_blank(space->flash, block))
        return true;
    if (group->requested)
        return false;
    group->requested = unit_pack(id);
    group->requested_for = why;
    space_wake_collector(space, group);
    return true;
}

/* Returns NO_UNIT while the block has pages outside the map. The last wakes the collector. */
static uint32_t take_requested(struct space *space, struct group *group)
{
    uint32_t id = unit_unpack(group->requested);
    if (id == NO_UNIT || (space->layout.gc.wear_spread && levelling_holds_gc(space)))
        return NO_UNIT;
    struct write_pointer *open = space_open_pointer(
        group, id < space->cache_superblocks ? STREAM_CACHE : space->superblocks[id].stream);
    if (open && open->superblock == id)
        space_close_write_pointer(space, group, open);
    if (!space->superblocks[id].is_candidate)
        return NO_UNIT;
    victims_remove(&group->victims, id);
    return id;
}

bool space_wants_relocation(const struct space *space, const struct group *group)
{
    if (group->requested)
        return true;
    if (space_is_borrower(space))
        return shared_pool_map_wants_gc(space->pool, group);
    return is_short(space, group) || should_fold(space, group) ||
           (space->layout.borrowed_share && dynamic_cache_has_work(space, group)) ||
           (space->layout.gc.wear_spread && levelling_is_due(space, group));
}

/* Takes GC's next victim, or returns NO_UNIT if GC is not due or has nothing to gain. */
static uint32_t take_gc_victim(struct space *space, struct group *group)
{
    if (space_is_borrower(space))
        return shared_pool_take_map_victim(space->pool, group);
    if (!is_short(space, group))
        return NO_UNIT;
    if (space->pool && space->pool->is_trading)
        return shared_pool_take_data_victim(space->pool, group);
    if (group->victims.gainful == 0 || (space->layout.gc.wear_spread && levelling_holds_gc(space)))
        return NO_UNIT;
    return victims_take(&group->victims);
}

OFF_THE_HOT_PATH uint32_t space_start_relocation(struct space *space, struct group *group)
{
    bool levels = space->layout.gc.wear_spread > 0;
    bool has_other =
        (group->victims.gainful > 0 && is_short(space, group)) || should_fold(space, group);
    uint32_t victim =
        levels
            ? levelling_take_victim(space, group, has_other && group->last_reason == REASON_LEVEL)
            : NO_UNIT;
    group->reason = REASON_NONE;
    if (victim != NO_UNIT) {
        group->reason = REASON_LEVEL;
    } else if ((victim = take_requested(space, group)) != NO_UNIT) {
        group->reason = REASON_REQUEST;
    } else if ((victim = take_gc_victim(space, group)) != NO_UNIT) {
        group->reason = REASON_GC;
    } else if (should_fold(space, group)) {
        group->reason = REASON_FOLD;
        victim = unit_unpack(group->first_to_fold);
        group->first_to_fold = space->superblocks[victim].next;
    } else if (space->layout.borrowed_share && dynamic_cache_has_work(space, group)) {
        victim = dynamic_cache_take_victim(space, group);
    }
    if (group->reason != REASON_NONE)
        group->last_reason = group->reason;
    group->has_victim = group->reason != REASON_NONE;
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
