/* SPDX-License-Identifier: MIT */
/*
 * One pool of free blocks for data and translation pages.
 *
 * The data's space keeps the free blocks. The map borrows one whenever it opens a block, and gives
 * one back for each that it erases. It never holds fewer than its layout's rows, in which it can
 * always collect by itself: so the updates that the data's GC causes never wait for that GC.
 */
#include "space/space.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>

void shared_pool_init(struct shared_pool *pool, struct space *data, struct space *map)
{
    *pool = (struct shared_pool){
        .data = data,
        .map = map,
        .is_maps = table_create(space_superblock_count(map), sizeof *pool->is_maps),
        .shares = allocate(map->group_count, sizeof *pool->shares),
        .is_trading = true,
    };
    for (uint32_t id = map->layout.first_row * map->group_count; id < space_superblock_count(map);
         id++) {
        pool->is_maps[id] = true;
        pool->shares[id % map->group_count].held++;
    }
    data->pool = map->pool = pool;
}

void shared_pool_destroy(struct shared_pool *pool)
{
    table_destroy(pool->is_maps);
    free(pool->shares);
}

static void hand_over(struct shared_pool *pool, uint32_t group, struct space *from,
                      struct space *to)
{
    uint32_t row = free_blocks_take(&from->groups[group].free);
    uint32_t id = row * from->group_count + group;
    pool->is_maps[id] = to == pool->map;
    if (to == pool->map)
        pool->shares[group].held++;
    else
        pool->shares[group].held--;
    free_blocks_add(&to->groups[group].free, row, space_erases(to, id));
}

/* The map's last free block is its GC's. */
static bool has_block_to_open(const struct group *map_group)
{
    return free_blocks_count(&map_group->free) > 1;
}

OFF_THE_HOT_PATH bool shared_pool_borrow(struct shared_pool *pool, struct group *map_group)
{
    uint32_t group = (uint32_t)(map_group - pool->map->groups);
    struct group *lender = &pool->data->groups[group];
    /* A fold in progress may still need a block, and gives none back. */
    uint64_t kept = pool->data->layout.gc.foreground_blocks - POOL_SLACK_BLOCKS +
                    (lender->reason == REASON_FOLD);
    while (!has_block_to_open(map_group) && free_blocks_count(&lender->free) > kept)
        hand_over(pool, group, pool->data, pool->map);
    space_wake_collector(pool->data, lender);
    return has_block_to_open(map_group);
}

void shared_pool_return_surplus(struct shared_pool *pool, struct group *map_group)
{
    uint32_t group = (uint32_t)(map_group - pool->map->groups);
    while (has_block_to_open(map_group) && pool->shares[group].held > pool->map->layout.rows) {
        hand_over(pool, group, pool->map, pool->data);
        space_announce_room(pool->data, &pool->data->groups[group]);
    }
}

static bool is_starved(const struct group *map_group)
{
    return map_group->is_awaited && map_group->write_pointers[0].pages_left == 0 &&
           !has_block_to_open(map_group);
}

static bool is_collecting(const struct shared_pool *pool, const struct group *map_group)
{
    return map_group->reason != REASON_NONE || pool->shares[map_group - pool->map->groups].victim;
}

OFF_THE_HOT_PATH bool shared_pool_map_wants_gc(const struct shared_pool *pool,
                                               const struct group *map_group)
{
    return is_collecting(pool, map_group) || is_starved(map_group);
}

uint32_t shared_pool_take_map_victim(struct shared_pool *pool, struct group *map_group)
{
    uint32_t group = (uint32_t)(map_group - pool->map->groups);
    uint32_t victim = unit_unpack(pool->shares[group].victim);
    pool->shares[group].victim = unit_pack(NO_UNIT);
    if (victim != NO_UNIT)
        return victim;
    if (is_starved(map_group) && map_group->victims.gainful > 0)
        return victims_take(&map_group->victims);
    space_wake_collector(pool->data, &pool->data->groups[group]);
    return NO_UNIT;
}

static uint32_t policy_choice(struct group *group)
{
    return group->victims.gainful > 0 ? victims_choose(&group->victims) : NO_UNIT;
}

/* The policy names a block in each space, and the emptier goes. For greedy it is the emptiest. */
uint32_t shared_pool_take_data_victim(struct shared_pool *pool, struct group *data_group)
{
    uint32_t group = (uint32_t)(data_group - pool->data->groups);
    struct group *map_group = &pool->map->groups[group];
    if (is_collecting(pool, map_group))
        return NO_UNIT;
    uint32_t of_data = policy_choice(data_group);
    uint32_t of_map =
        pool->shares[group].held > pool->map->layout.rows ? policy_choice(map_group) : NO_UNIT;
    if (of_map != NO_UNIT && (of_data == NO_UNIT || pool->map->superblocks[of_map].valid <
                                                        pool->data->superblocks[of_data].valid)) {
        victims_remove(&map_group->victims, of_map);
        pool->shares[group].victim = unit_pack(of_map);
        space_wake_collector(pool->map, map_group);
        return NO_UNIT;
    }
    if (of_data != NO_UNIT)
        victims_remove(&data_group->victims, of_data);
    return of_data;
}

/* After a cut the map is written anew, so any superblocks without data will do for it. */
void shared_pool_divide(struct shared_pool *pool, const struct recovered *recovered)
{
    const struct space *map = pool->map;
    const struct checkpoint *checkpoint = recovered->checkpoint;
    bool *has_data = table_create(space_superblock_count(map), sizeof *has_data);
    for (uint32_t unit = 0; !checkpoint && unit < map->flash->settings->logical_units; unit++) {
        if (recovered->l2p[unit])
            has_data[unit_unpack(recovered->l2p[unit]) / map->superblock_units] = true;
    }
    pool->is_trading = false;
    for (uint32_t group = 0; group < map->group_count; group++)
        pool->shares[group].held = 0;
    for (uint32_t id = space_superblock_count(map); id-- > pool->data->cache_superblocks;) {
        struct map_share *share = &pool->shares[id % map->group_count];
        pool->is_maps[id] =
            checkpoint
                ? checkpoint->block_metadata[(size_t)id * map->group_planes] & METADATA_OF_MAP
                : !has_data[id] && share->held < map->layout.rows;
        share->held += pool->is_maps[id];
    }
    table_destroy(has_data);
}

void shared_pool_start_trading(struct shared_pool *pool)
{
    pool->is_trading = true;
    for (uint32_t group = 0; group < pool->map->group_count; group++) {
        ENSURE(pool->shares[group].held >= pool->map->layout.rows);
        shared_pool_return_surplus(pool, &pool->map->groups[group]);
    }
    space_wake_collectors(pool->data);
}
