/* SPDX-License-Identifier: MIT */
#include "media/ages.h"

#include "support/memory.h"

#include <stdlib.h>

struct ages *ages_create(const struct settings *settings, const struct engine *engine)
{
    struct ages *ages = allocate(1, sizeof *ages);
    *ages = (struct ages){
        .engine = engine,
        .blocks = table_create(nand_block_count(&settings->nand), sizeof *ages->blocks),
        .clock_ns = settings->data_age_ns,
        .set_at_ns = engine_now(engine),
    };
    return ages;
}

void ages_destroy(struct ages *ages)
{
    if (ages)
        table_destroy(ages->blocks);
    free(ages);
}

static struct ageing_pace pace_of(const struct ages *ages)
{
    return ages->pace ? ages->pace(ages->context)
                      : (struct ageing_pace){engine_now(ages->engine), TIME_NEVER, 1};
}

uint64_t ages_clock_ns(const struct ages *ages)
{
    return min_u64(ages->clock_ns + (pace_of(ages).aged_ns - ages->set_at_ns), OLDEST_NS);
}

OFF_THE_HOT_PATH void ages_tick(struct ages *ages)
{
    struct ageing_pace pace = pace_of(ages);
    uint64_t clock_ns = ages_clock_ns(ages);
    uint64_t left_ns = (uint64_t)((double)(NS_PER_SECOND - clock_ns % NS_PER_SECOND) / pace.speed);
    ages->clock_s = (uint32_t)(clock_ns / NS_PER_SECOND);
    ages->tick_ns = min_u64(engine_now(ages->engine) + left_ns, pace.until_ns);
}

OFF_THE_HOT_PATH void ages_stamp(struct ages *ages, uint32_t block, uint64_t age_ns)
{
    uint64_t clock_ns = ages_clock_ns(ages);
    ages->blocks[block] =
        (struct block_age){(uint32_t)((clock_ns - min_u64(age_ns, clock_ns)) / NS_PER_SECOND), 0};
    ages->tick_ns = 0;
}

void ages_advance(struct ages *ages, uint64_t duration_ns)
{
    ages->clock_ns = min_u64(ages_clock_ns(ages) + duration_ns, OLDEST_NS);
    ages->set_at_ns = pace_of(ages).aged_ns;
    ages->tick_ns = 0;
}
