/* SPDX-License-Identifier: MIT */
/*
 * `cost-benefit`: the highest age * (1 - u) / 2u, where u is the share of the pages that would be
 * copied. Among blocks with as many valid units the oldest wins, so only each ring's first counts.
 */
#include "space/victims/victims.h"

static uint32_t choose(struct victims *victims)
{
    const struct victim_rules *rules = victims->rules;
    uint32_t best = victims_emptiest(victims);
    uint128 best_benefit = 0;
    uint64_t best_cost = 1;
    uint32_t last = victims->lowest == 0 ? 0 : victims_gainful_units(rules);
    for (uint32_t valid = victims->lowest; valid <= last; valid++) {
        uint32_t id = victims_first_with(victims, valid);
        if (id == NO_UNIT)
            continue;
        uint64_t cost = divide_up(valid, rules->units_per_page);
        uint32_t age = victims->clock - rules->superblocks[id].changed_at;
        uint128 benefit = (uint128)age * (rules->pages - cost);
        if (benefit * best_cost > best_benefit * cost) {
            best = id;
            best_benefit = benefit;
            best_cost = cost;
        }
    }
    return best;
}

const struct victim_policy cost_benefit_policy = {
    .name = "cost-benefit",
    .order = BY_VALID,
    .choose = choose,
};
