/* SPDX-License-Identifier: MIT */
#include "space/victims/victims.h"

#include "support/memory.h"

#include <stdlib.h>

uint64_t victim_rules_finish(struct victim_rules *rules, uint32_t rows)
{
    rules->order = rules->policy->type->victims->order;
    rules->stream_shelves = rules->order == FTL_BY_STREAM;
    if (rules->order == FTL_BY_VALID || rules->order == FTL_BY_STREAM)
        rules->shelf_rings = rules->pages * rules->units_per_page + 1;
    return victims_shelves(rules) +
           (rules->shelf_rings ? (uint64_t)victims_shelves(rules) * rules->shelf_rings : rows);
}

void victims_init(struct ftl_victims *victims, struct victim_rules *rules, uint32_t group,
                  uint32_t *storage)
{
    *victims = (struct ftl_victims){.rules = rules, .group = group};
    victims->lowest = storage;
    victims->index = storage + victims_shelves(rules);
    if (rules->stream_shelves)
        victims->losses = allocate(rules->streams, sizeof *victims->losses);
}

void victims_destroy(struct ftl_victims *victims)
{
    free(victims->losses);
}

static uint32_t *list_of(const struct ftl_victims *victims, uint32_t id)
{
    return victims_ring_of(victims, &victims->rules->superblocks[id]);
}

static void link_last(struct ftl_victims *victims, uint32_t id)
{
    struct superblock *all = victims->rules->superblocks;
    uint32_t *head = list_of(victims, id);
    uint32_t *lowest = &victims->lowest[victims_shelf_of(victims->rules, &all[id])];
    if (all[id].valid < *lowest)
        *lowest = all[id].valid;
    if (!*head) {
        *head = unit_pack(id);
        all[id].next = all[id].previous = id;
        return;
    }
    uint32_t first = unit_unpack(*head);
    all[id].next = first;
    all[id].previous = all[first].previous;
    all[all[id].previous].next = id;
    all[first].previous = id;
}

static void unlink_block(struct ftl_victims *victims, uint32_t id)
{
    struct superblock *all = victims->rules->superblocks;
    uint32_t *head = list_of(victims, id);
    all[all[id].previous].next = all[id].next;
    all[all[id].next].previous = all[id].previous;
    if (*head == unit_pack(id))
        *head = all[id].next == id ? 0 : unit_pack(all[id].next);
}

static void put_in_array(struct ftl_victims *victims, uint32_t id, uint32_t place)
{
    victims->index[place] = id;
    victims->rules->superblocks[id].next = place;
}

void victims_add(struct ftl_victims *victims, uint32_t superblock)
{
    struct superblock *block = &victims->rules->superblocks[superblock];
    block->is_candidate = true;
    block->filled_at = block->changed_at = victims->clock;
    if (victims->rules->order == FTL_UNORDERED)
        put_in_array(victims, superblock, victims->count);
    else
        link_last(victims, superblock);
    victims->count++;
    if (victims->losses)
        victims->losses[block->stream].valid_units += block->valid;
    victims->gainful += block->valid <= victims->rules->gainful_units;
}

void victims_lose_unit(struct ftl_victims *victims, uint32_t superblock)
{
    struct superblock *block = &victims->rules->superblocks[superblock];
    bool moves = victims->rules->shelf_rings > 0;
    if (moves)
        unlink_block(victims, superblock);
    block->valid--;
    if (victims->losses) {
        victims->losses[block->stream].valid_units--;
        victims->losses[block->stream].newly_lost++;
    }
    if (moves) {
        block->changed_at = victims->clock;
        link_last(victims, superblock);
    }
    victims->gainful += block->valid == victims->rules->gainful_units;
}

void victims_remove(struct ftl_victims *victims, uint32_t superblock)
{
    struct superblock *block = &victims->rules->superblocks[superblock];
    victims->count--;
    if (victims->losses)
        victims->losses[block->stream].valid_units -= block->valid;
    if (victims->rules->order == FTL_UNORDERED)
        put_in_array(victims, victims->index[victims->count], block->next);
    else
        unlink_block(victims, superblock);
    block->is_candidate = false;
    victims->gainful -= block->valid <= victims->rules->gainful_units;
}

uint32_t victims_take(struct ftl_victims *victims)
{
    uint32_t victim = victims_choose(victims);
    victims_remove(victims, victim);
    return victim;
}
