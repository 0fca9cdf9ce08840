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
        .speed = 1,
    };
    return ages;
}

void ages_destroy(struct ages *ages)
{
    if (ages)
        table_destroy(ages->blocks);
    free(ages);
}

uint64_t ages_clock_ns(const struct ages *ages)
{
    double elapsed_ns = (double)(engine_now(ages->engine) - ages->set_at_ns) * ages->speed;
    return elapsed_ns < (double)OLDEST_NS
               ? min_u64(ages->clock_ns + (uint64_t)elapsed_ns, OLDEST_NS)
               : OLDEST_NS;
}

OFF_THE_HOT_PATH void ages_tick(struct ages *ages)
{
    uint64_t clock_ns = ages_clock_ns(ages);
    ages->clock_s = (uint32_t)(clock_ns / NS_PER_SECOND);
    ages->tick_ns = engine_now(ages->engine) +
                    (uint64_t)((double)(NS_PER_SECOND - clock_ns % NS_PER_SECOND) / ages->speed);
}

OFF_THE_HOT_PATH void ages_stamp(struct ages *ages, uint32_t block, uint64_t age_ns)
{
    ages_tick(ages);
    uint64_t clock_ns = ages_clock_ns(ages);
    ages->blocks[block] =
        (struct block_age){(uint32_t)((clock_ns - min_u64(age_ns, clock_ns)) / NS_PER_SECOND), 0};
}

void ages_advance(struct ages *ages, uint64_t duration_ns)
{
    ages->clock_ns = min_u64(ages_clock_ns(ages) + duration_ns, OLDEST_NS);
    ages->set_at_ns = ages->tick_ns = engine_now(ages->engine);
}

void ages_set_speed(struct ages *ages, double speed)
{
    ages_advance(ages, 0);
    ages->speed = speed;
}
