/* SPDX-License-Identifier: MIT */
#include "space/victims/victims.h"

#include "support/fatal.h"

static bool sorts_by_valid(const struct victim_rules *rules)
{
    return rules->order == BY_VALID;
}

uint64_t victims_index_size(const struct victim_rules *rules, uint32_t rows)
{
    return sorts_by_valid(rules) ? (uint64_t)rules->pages * rules->units_per_page + 1 : rows;
}

static uint32_t *list_of(const struct victims *victims, uint32_t id)
{
    const struct victim_rules *rules = victims->rules;
    return &victims->index[sorts_by_valid(rules) ? rules->superblocks[id].valid : 0];
}

static void link_last(struct victims *victims, uint32_t id)
{
    struct superblock *all = victims->rules->superblocks;
    uint32_t *head = list_of(victims, id);
    if (all[id].valid < victims->lowest)
        victims->lowest = all[id].valid;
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

static void unlink_block(struct victims *victims, uint32_t id)
{
    struct superblock *all = victims->rules->superblocks;
    uint32_t *head = list_of(victims, id);
    all[all[id].previous].next = all[id].next;
    all[all[id].next].previous = all[id].previous;
    if (*head == unit_pack(id))
        *head = all[id].next == id ? 0 : unit_pack(all[id].next);
}

static void put_in_array(struct victims *victims, uint32_t id, uint32_t place)
{
    victims->index[place] = id;
    victims->rules->superblocks[id].next = place;
}

void victims_add(struct victims *victims, uint32_t superblock)
{
    struct superblock *block = &victims->rules->superblocks[superblock];
    block->is_candidate = true;
    block->changed_at = victims->clock;
    if (victims->rules->order == UNORDERED)
        put_in_array(victims, superblock, victims->count);
    else
        link_last(victims, superblock);
    victims->count++;
    victims->gainful += block->valid <= victims_gainful_units(victims->rules);
}

void victims_lose_unit(struct victims *victims, uint32_t superblock)
{
    struct superblock *block = &victims->rules->superblocks[superblock];
    bool moves = sorts_by_valid(victims->rules);
    if (moves)
        unlink_block(victims, superblock);
    block->valid--;
    if (moves) {
        block->changed_at = victims->clock;
        link_last(victims, superblock);
    }
    victims->gainful += block->valid == victims_gainful_units(victims->rules);
}

uint32_t victims_emptiest(struct victims *victims)
{
    while (!victims->index[victims->lowest])
        victims->lowest++;
    return victims_first_with(victims, victims->lowest);
}

void victims_remove(struct victims *victims, uint32_t superblock)
{
    struct superblock *block = &victims->rules->superblocks[superblock];
    victims->count--;
    if (victims->rules->order == UNORDERED)
        put_in_array(victims, victims->index[victims->count], block->next);
    else
        unlink_block(victims, superblock);
    block->is_candidate = false;
    victims->gainful -= block->valid <= victims_gainful_units(victims->rules);
}

uint32_t victims_take(struct victims *victims)
{
    uint32_t victim = victims->rules->policy->choose(victims);
    ENSURE(victims->rules->superblocks[victim].is_candidate);
    victims_remove(victims, victim);
    return victim;
}
