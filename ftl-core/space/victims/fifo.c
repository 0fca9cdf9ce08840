/* SPDX-License-Identifier: MIT */
/* `fifo`: the block that was filled first. */
#include "space/victims/victims.h"

static uint32_t choose(struct victims *victims)
{
    return victims_oldest(victims);
}

const struct victim_policy fifo_policy = {
    .name = "fifo",
    .order = BY_AGE,
    .choose = choose,
};
