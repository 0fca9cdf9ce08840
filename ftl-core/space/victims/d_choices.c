/* SPDX-License-Identifier: MIT */
/* `d-choices`: the emptiest of a few blocks that are drawn at random. */
#include "space/victims/victims.h"

struct d_choices_keys {
    uint64_t choices;
};

static const struct option keys[] = {
    {KEY("gc.choices", struct d_choices_keys, choices, COUNT, "8"), RANGE(1, 1024),
     .help = "Blocks drawn at random, of which the emptiest is the victim."},
    {0},
};

static const struct module d_choices_module = {
    .applies = "with gc.policy=d-choices",
    .keys = keys,
    .keys_size = sizeof(struct d_choices_keys),
};

/* Draws on past gc.choices only while nothing drawn would free a page. */
static uint32_t choose(struct victims *victims)
{
    struct victim_rules *rules = victims->rules;
    const struct d_choices_keys *own = keys_of(rules->settings, &d_choices_module);
    uint32_t best = NO_UNIT;
    uint32_t best_valid = UINT32_MAX;
    for (uint64_t draws = 0; draws < own->choices || best_valid > victims_gainful_units(rules);
         draws++) {
        uint32_t drawn = victims->index[random_below(&rules->random, victims->count)];
        if (rules->superblocks[drawn].valid < best_valid) {
            best = drawn;
            best_valid = rules->superblocks[drawn].valid;
        }
    }
    return best;
}

const struct victim_policy d_choices_policy = {
    .name = "d-choices",
    .modules = MODULES(&d_choices_module),
    .order = UNORDERED,
    .choose = choose,
};
