/* SPDX-License-Identifier: MIT */
#include "space/victims.h"

#include "media/address.h"
#include "support/numbers.h"

static uint32_t most_gainful_units(const struct victim_rules *rules)
{
    return (rules->pages - 1) * rules->units_per_page;
}

static bool sorts_by_valid(const struct victim_rules *rules)
{
    return rules->policy == GC_GREEDY || rules->policy == GC_COST_BENEFIT;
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
    all[id].changed_at = victims->clock;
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

static uint32_t unlink_block(struct victims *victims, uint32_t id)
{
    struct superblock *all = victims->rules->superblocks;
    uint32_t *head = list_of(victims, id);
    all[all[id].previous].next = all[id].next;
    all[all[id].next].previous = all[id].previous;
    if (*head == unit_pack(id))
        *head = all[id].next == id ? 0 : unit_pack(all[id].next);
    return id;
}

void victims_add(struct victims *victims, uint32_t superblock)
{
    struct superblock *block = &victims->rules->superblocks[superblock];
    block->is_candidate = true;
    if (victims->rules->policy == GC_D_CHOICES)
        victims->index[victims->count] = superblock;
    else
        link_last(victims, superblock);
    victims->count++;
    victims->gainful += block->valid <= most_gainful_units(victims->rules);
}

void victims_lose_unit(struct victims *victims, uint32_t superblock)
{
    struct superblock *block = &victims->rules->superblocks[superblock];
    bool moves = sorts_by_valid(victims->rules);
    if (moves)
        unlink_block(victims, superblock);
    block->valid--;
    if (moves)
        link_last(victims, superblock);
    victims->gainful += block->valid == most_gainful_units(victims->rules);
}

static uint32_t emptiest(struct victims *victims)
{
    while (!victims->index[victims->lowest])
        victims->lowest++;
    return unit_unpack(victims->index[victims->lowest]);
}

static uint32_t take_greedy(struct victims *victims)
{
    return unlink_block(victims, emptiest(victims));
}

/* The highest age * (1 - u) / 2u, where u is the share of the pages that would be copied. */
static uint32_t take_cost_benefit(struct victims *victims)
{
    const struct victim_rules *rules = victims->rules;
    uint32_t best = emptiest(victims);
    uint128 best_benefit = 0;
    uint64_t best_cost = 1;
    uint32_t last = victims->lowest == 0 ? 0 : most_gainful_units(rules);
    for (uint32_t valid = victims->lowest; valid <= last; valid++) {
        if (!victims->index[valid])
            continue;
        uint32_t id = unit_unpack(victims->index[valid]);
        uint64_t cost = divide_up(valid, rules->units_per_page);
        uint32_t age = victims->clock - rules->superblocks[id].changed_at;
        uint128 benefit = (uint128)age * (rules->pages - cost);
        if (benefit * best_cost > best_benefit * cost) {
            best = id;
            best_benefit = benefit;
            best_cost = cost;
        }
    }
    return unlink_block(victims, best);
}

static uint32_t take_fifo(struct victims *victims)
{
    return unlink_block(victims, unit_unpack(victims->index[0]));
}

/* Draws on past `choices` only while nothing drawn would free a page. */
static uint32_t take_d_choices(struct victims *victims)
{
    struct victim_rules *rules = victims->rules;
    uint32_t *best = victims->index;
    uint32_t best_valid = UINT32_MAX;
    for (uint32_t draws = 0; draws < rules->choices || best_valid > most_gainful_units(rules);
         draws++) {
        uint32_t *drawn = &victims->index[random_below(&rules->random, victims->count)];
        if (rules->superblocks[*drawn].valid < best_valid) {
            best = drawn;
            best_valid = rules->superblocks[*drawn].valid;
        }
    }
    uint32_t id = *best;
    *best = victims->index[victims->count - 1];
    return id;
}

static uint32_t note_taken(struct victims *victims, uint32_t id)
{
    struct superblock *block = &victims->rules->superblocks[id];
    block->is_candidate = false;
    victims->count--;
    victims->gainful -= block->valid <= most_gainful_units(victims->rules);
    return id;
}

void victims_remove(struct victims *victims, uint32_t superblock)
{
    if (victims->rules->policy == GC_D_CHOICES) {
        uint32_t *place = victims->index;
        while (*place != superblock)
            place++;
        *place = victims->index[victims->count - 1];
    } else {
        unlink_block(victims, superblock);
    }
    note_taken(victims, superblock);
}

uint32_t victims_take(struct victims *victims)
{
    static uint32_t (*const policies[])(struct victims *) = {
        [GC_GREEDY] = take_greedy,
        [GC_COST_BENEFIT] = take_cost_benefit,
        [GC_FIFO] = take_fifo,
        [GC_D_CHOICES] = take_d_choices,
    };
    return note_taken(victims, policies[victims->rules->policy](victims));
}
