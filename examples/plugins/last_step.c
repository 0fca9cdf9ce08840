/* SPDX-License-Identifier: MIT */
/*
 * A retry policy that remembers. The pages of a block have much the same wear and age, so a read
 * starts at the step that last decoded one of them, and searches outwards from there.
 */
#include <nvme-ftl-plugin.h>

typedef struct memory {
    uint32_t erases; /* of the block, when the step was good */
    uint32_t step;
} memory;

static uint64_t state_bytes(const ftl_policy *policy)
{
    return ftl_policy_fact(policy, FTL_NAND_BLOCKS) * sizeof(memory);
}

static memory *memory_of(const ftl_policy *policy, const ftl_read *read)
{
    return (memory *)ftl_policy_state(policy) + read->block;
}

static bool is_left(const ftl_read *read, uint32_t step)
{
    return step <= read->last_step && !(read->tried >> step & 1);
}

static uint32_t next(ftl_policy *policy, const ftl_read *read)
{
    const memory *last = memory_of(policy, read);
    uint32_t start = last->erases == read->erases ? last->step : 0;
    for (uint32_t distance = 0;; distance++) {
        if (is_left(read, start + distance))
            return start + distance;
        if (distance <= start && is_left(read, start - distance))
            return start - distance;
    }
}

static void on_decoded(ftl_policy *policy, const ftl_read *read, uint32_t step)
{
    *memory_of(policy, read) = (memory){read->erases, step};
}

static const ftl_policy_type last_step = {
    .name = "last-step",
    .retry = &(const ftl_retry_steps){next, on_decoded},
    .state_bytes = state_bytes,
};

FTL_PLUGIN(&last_step);
