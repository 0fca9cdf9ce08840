/* SPDX-License-Identifier: MIT */
#include "media/reads.h"

#include "media/ecc.h"

/* Work that has a purpose of its own keeps it. */
static struct actor with_purpose(struct actor actor, enum nand_purpose purpose)
{
    actor.purpose = actor.purpose == NAND_PLAIN ? purpose : actor.purpose;
    return actor;
}

/* Each attempt senses the page, moves its units over the channel, and decodes them. */
static struct op *read_and_decode(struct flash *flash, struct nand_address page, uint32_t units,
                                  uint32_t attempts, struct actor actor, struct op *after)
{
    uint32_t bytes = units * (uint32_t)flash->settings->unit_bytes;
    flash->read_bytes += (uint64_t)(attempts - 1) * bytes;
    flash->array.read_retries += attempts - 1;
    flash->array.counters.read_retries += attempts - 1;
    for (; attempts > 0; attempts--) {
        after = ecc_decode(flash->ecc, flash_sense(flash, page, units, actor, after), bytes);
        actor = with_purpose(actor, NAND_RETRY);
    }
    return after;
}

/* GC's own reads ask for nothing, since their block is being emptied. */
static void count_read(struct flash *flash, struct nand_address page, uint64_t retries,
                       struct actor actor)
{
    const struct read_watch *watch = &flash->watch;
    uint32_t reads = 0;
    if (flash->ages) {
        uint32_t *count = &flash->ages->blocks[page.block].reads;
        reads = *count += *count < UINT32_MAX;
    }
    if (watch->on_weak && actor.traffic != NAND_GC &&
        (reads >= watch->reads || retries >= watch->retries))
        watch->on_weak(watch->context, page.block);
}

static struct op *read_page(struct flash *flash, physical_address address, uint32_t units,
                            struct actor actor, struct op *after)
{
    struct nand_address page = flash_locate(flash, address);
    struct read_outcome outcome = flash_outcome(flash, address);
    if (flash->ecc) {
        uint32_t attempts = ecc_attempts(flash->ecc, page, outcome.is_uncorrectable);
        outcome.retries = attempts - 1;
        after = read_and_decode(flash, page, units, attempts, actor, after);
    } else {
        after = flash_sense(flash, page, units, actor, after);
    }
    count_read(flash, page, outcome.retries, actor);
    return after;
}

OFF_THE_HOT_PATH struct op *reads_emit(struct flash *flash, physical_address address,
                                       uint32_t units, struct actor actor, struct op *after)
{
    return read_page(flash, address, units, actor, after);
}
