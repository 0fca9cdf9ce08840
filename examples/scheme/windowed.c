/* SPDX-License-Identifier: MIT */
/* `windowed`: the emptiest of the oldest few blocks. A window of 1 is FIFO, and a wide one greedy.
 */
#include "space/victims/victims.h"

struct windowed_keys {
    uint64_t window;
};

struct windowed_counters {
    uint64_t blocks_compared;
};

static const struct option keys[] = {
    {KEY("gc.window", struct windowed_keys, window, COUNT, "8"), RANGE(1, 65536),
     .help = "The oldest blocks, of which the emptiest is the victim."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    (void)settings;
    const struct windowed_counters *counters = own;
    put_count(out, "gc.blocks_compared", counters->blocks_compared);
}

static const struct module windowed_module = {
    .applies = "with gc.policy=windowed",
    .keys = keys,
    .keys_size = sizeof(struct windowed_keys),
    .counters_size = sizeof(struct windowed_counters),
    .report = report,
};

/* A window of full blocks gives up its oldest, so it moves on to one that frees a page. */
static uint32_t choose(struct victims *victims)
{
    const struct victim_rules *rules = victims->rules;
    const struct windowed_keys *own = keys_of(rules->settings, &windowed_module);
    struct windowed_counters *counters = counters_of(rules->counter_store, &windowed_module);
    uint64_t window = min_u64(own->window, victims->count);
    uint32_t best = victims_oldest(victims);
    counters->blocks_compared += window;
    for (uint32_t id = best; window > 0; window--, id = rules->superblocks[id].next) {
        if (rules->superblocks[id].valid < rules->superblocks[best].valid)
            best = id;
    }
    return best;
}

const struct victim_policy windowed_policy = {
    .name = "windowed",
    .modules = MODULES(&windowed_module),
    .order = BY_AGE,
    .choose = choose,
};
