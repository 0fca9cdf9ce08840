/* SPDX-License-Identifier: MIT */
/* `greedy`: the block with the fewest valid units. */
#include "space/victims/victims.h"

const struct victim_policy greedy_policy = {
    .name = "greedy",
    .order = BY_VALID,
    .choose = victims_emptiest,
};
