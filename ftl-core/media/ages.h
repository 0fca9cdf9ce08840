/* SPDX-License-Identifier: MIT */
/*
 * How old each block's data is, and how often the block has been read since its erase. A drive has
 * these only if something needs them. Like the cells, they outlast a power cut.
 *
 * Data ages by a clock of its own, which shelving puts forward and heat speeds up. It counts time
 * at errors.temperature. A block's data is as old as its first page.
 */
#ifndef FTL_AGES_H
#define FTL_AGES_H

#include "engine/engine.h"
#include "media/settings.h"

#define OLDEST_NS                                                                                  \
    (NS_PER_SECOND * 86400 * 365 * 100) /* so that the clock's seconds fit 32 bits                 \
                                         */

struct block_age {
    uint32_t written_s; /* by the clock */
    uint32_t reads;
};

/* How far data has aged since the drive was opened, and how fast it does until the engine's
 * `until_ns`. */
struct ageing_pace {
    uint64_t aged_ns, until_ns;
    double speed;
};

struct ages {
    const struct engine *engine;
    struct block_age *blocks;
    /* Optional: a drive that has a temperature. Without it data ages as the engine's clock runs. */
    struct ageing_pace (*pace)(void *context);
    void *context;
    uint64_t clock_ns, set_at_ns; /* the clock's reading when `aged_ns` was the second */
    uint32_t clock_s;
    uint64_t tick_ns; /* the engine's time until which `clock_s` holds */
};

/* The clock starts at age.data, so that a block which is never stamped is that old. */
struct ages *ages_create(const struct settings *settings, const struct engine *engine);
void ages_destroy(struct ages *ages);

uint64_t ages_clock_ns(const struct ages *ages);

/* For ages_clock_s(). */
void ages_tick(struct ages *ages);

static inline uint32_t ages_clock_s(struct ages *ages)
{
    if (engine_now(ages->engine) >= ages->tick_ns)
        ages_tick(ages);
    return ages->clock_s;
}

static inline uint32_t ages_of(struct ages *ages, uint32_t block)
{
    return ages_clock_s(ages) - ages->blocks[block].written_s;
}

/* The block gets its first page, of data that is `age_ns` old. */
void ages_stamp(struct ages *ages, uint32_t block, uint64_t age_ns);

/* Makes all data older at once. */
void ages_advance(struct ages *ages, uint64_t duration_ns);

#endif
