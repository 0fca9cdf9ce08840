/* SPDX-License-Identifier: MIT */
/*
 * Emptying a block on request. A zone's block goes with its whole stripe, into the spare stripe
 * that its group keeps for recovery, so the drive moves one at a time. The zone's writes wait
 * meanwhile. A cut leaves two copies, and recovery takes the longer. The journal just starts a new
 * segment.
 */
#include "schemes/zoned/zoned.h"

struct op *stripe_copy_page(struct stripes *stripes, uint32_t from, uint32_t to, uint32_t page,
                            enum nand_purpose why)
{
    struct actor mover = {.traffic = NAND_GC, .purpose = why};
    struct flash *flash = stripes->flash;
    physical_address source = stripe_page(stripes, from, page);
    physical_address target = stripe_page(stripes, to, page);
    struct op *reads = NULL;
    for (uint32_t slot = 0; slot < flash->units_per_page; slot++, source.unit++) {
        if (slot % flash->units_per_nand_page == 0)
            reads = op_join(reads,
                            flash_read(flash, source, flash->units_per_nand_page, mover, NULL), 0);
        flash_put_copy(flash, source, (physical_address){target.unit + slot});
    }
    return flash_program(flash, target, flash->units_per_page, mover, reads);
}

static void restart_journal(struct task *task)
{
    struct zoned *ftl = CONTAINER_OF(task, struct zoned, relocation.task);
    ftl->relocation.is_busy = !journal_has_room(ftl, task);
}

/* Copies a page on each plane at a time. Reads go to the old stripe until all is on flash. */
static void move_stripe(struct task *task)
{
    struct zoned *ftl = CONTAINER_OF(task, struct zoned, relocation.task);
    struct stripe_move *move = &ftl->relocation;
    if (task_wait(task, stripe_erasing(&ftl->stripes, move->fresh)))
        return;
    while (move->next_page < move->pages) {
        task_wait(task, stripe_copy_page(&ftl->stripes, *move->entry, move->fresh,
                                         move->next_page++, move->why));
        if (task->waits > 0 &&
            (move->next_page % ftl->layout.group_planes == 0 || move->next_page == move->pages))
            return;
    }
    stripe_erase(&ftl->stripes, *move->entry, move->why);
    stripes_give(&ftl->stripes, *move->entry);
    *move->entry = move->fresh;
    move->is_busy = false;
    relocations_for(ftl->scheme.context.counters, move->why)->moved_units +=
        (uint64_t)move->pages * ftl->flash->units_per_page;
    task_schedule(ftl->flash->engine, &move->zone->task);
}

bool zoned_relocate(struct scheme *scheme, uint32_t block, enum nand_purpose why)
{
    struct zoned *ftl = (struct zoned *)scheme;
    const struct zone_layout *layout = &ftl->layout;
    uint32_t per_page = ftl->flash->units_per_page;
    physical_address first = flash_page(ftl->flash, block, 0);
    uint32_t unit = flash_logical(ftl->flash, first).unit;
    if (flash_is_blank(ftl->flash, block) || unit == NO_UNIT)
        return true;
    if (ftl->relocation.is_busy)
        return false;
    if (unit == ftl->flash->settings->logical_units) {
        ftl->journal.next_page = journal_pages(ftl);
        ftl->relocation = (struct stripe_move){{.run = restart_journal}, .is_busy = true};
    } else {
        struct zone *zone = &ftl->zones[unit >> layout->size_shift];
        uint32_t offset = offset_in_zone(layout, unit);
        if (offset >= zone->placed_units ||
            zone_page_address(zone, offset / per_page).unit != first.unit)
            return true; /* it is from before a reset */
        if (zone->is_waiting || zone->page_count > 0)
            return false;
        uint32_t index = offset / per_page / layout->stripe_pages;
        uint64_t pages =
            divide_up(zone->placed_units, per_page) - (uint64_t)index * layout->stripe_pages;
        zone->is_waiting = true;
        zone->wait_cause = FTL_CAUSE_GC;
        ftl->relocation = (struct stripe_move){
            .task = {.run = move_stripe},
            .is_busy = true,
            .zone = zone,
            .why = why,
            .entry = &zone_map(zone)[index],
            .fresh = stripes_take(&ftl->stripes, zone->group),
            .pages = (uint32_t)min_u64(pages, layout->stripe_pages),
        };
    }
    relocations_for(scheme->context.counters, why)->runs++;
    task_schedule(ftl->flash->engine, &ftl->relocation.task);
    return true;
}
