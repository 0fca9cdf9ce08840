/* SPDX-License-Identifier: MIT */
#include "media/reads.h"

#include "media/ecc.h"
#include "media/parity.h"

OFF_THE_HOT_PATH static struct op *retry(struct flash *flash, struct nand_address page,
                                         uint32_t units, uint32_t retries, struct actor actor,
                                         struct op *after)
{
    flash->read_bytes += (uint64_t)retries * units * flash->settings->unit_bytes;
    flash->array.read_retries += retries;
    flash->array.counters.read_retries += retries;
    for (; retries > 0; retries--)
        after = flash_sense(flash, page, units, actor_for(actor, NAND_RETRY), after);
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

/* `outcome` must be the last that was asked for. */
static struct op *read_page(struct flash *flash, physical_address address, uint32_t units,
                            struct read_outcome outcome, struct actor actor, struct op *after)
{
    struct nand_address page = flash_locate(flash, address);
    after = flash_sense(flash, page, units, actor, after);
    if (flash->ecc) {
        outcome.retries = ecc_attempts(flash->ecc, page, outcome.is_uncorrectable) - 1;
        if (outcome.retries)
            after = retry(flash, page, units, (uint32_t)outcome.retries, actor, after);
    }
    count_read(flash, page, outcome.retries, actor);
    return after;
}

/* Reads the same units of the stripe's other pages, all at once. */
OFF_THE_HOT_PATH static struct op *rebuild(struct flash *flash, physical_address address,
                                           uint32_t units, struct actor actor, struct op *after)
{
    struct stripe stripe = parity_stripe_of(flash->parity, address);
    struct op *all = NULL;
    flash->parity->counters->rebuilds++;
    for (uint32_t member = 0; member < stripe.members; member++) {
        physical_address other = parity_member(flash->parity, stripe, member, address);
        if (other.unit == address.unit || !flash_is_readable(flash, other) ||
            flash_die_has_failed(flash, other))
            continue;
        flash->read_bytes += units * flash->settings->unit_bytes;
        struct op *read = read_page(flash, other, units, flash_page_outcome(flash, other),
                                    actor_for(actor, NAND_REBUILD), after);
        all = op_join(all, read, actor.owner);
    }
    return all ? all : after;
}

HOT_PATH OFF_THE_HOT_PATH struct op *reads_emit(struct flash *flash, physical_address address,
                                                uint32_t units, struct actor actor,
                                                struct op *after)
{
    struct read_outcome outcome = flash_page_outcome(flash, address);
    bool needs_parity = outcome.is_uncorrectable && flash->parity;
    if (!needs_parity || !flash_die_has_failed(flash, address))
        after = read_page(flash, address, units, outcome, actor, after);
    return needs_parity ? rebuild(flash, address, units, actor, after) : after;
}
