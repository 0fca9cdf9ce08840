/* SPDX-License-Identifier: MIT */
#include "media/bad_blocks.h"

#include "faults.h"

struct rescue {
    struct task task;
    struct op *program;
    uint32_t reserve, next_page;
    bool has_read; /* the page before `next_page` */
};

void bad_blocks_init(struct flash *flash)
{
    const struct nand_faults *faults = &flash->settings->nand.faults;
    flash->has_write_faults = faults->program_failures || faults->erase_failures ||
                              faults->wear_out || faults->failing_block != AUTO;
    pool_init(&flash->rescues, sizeof(struct rescue));
    faults_mark_factory_bad(&flash->cells);
}

static void move_page(struct rescue *rescue, enum nand_kind kind, struct nand_address address,
                      uint32_t pages)
{
    struct flash *flash = rescue->program->medium;
    const struct nand_part *part = &flash->settings->nand;
    struct nand_op like = {.kind = kind,
                           .traffic = NAND_GC,
                           .address = address,
                           .bytes = (uint32_t)(part->page_bytes + part->oob_bytes) * pages};
    task_wait(&rescue->task, flash_start_raw(flash, &like));
}

/* The replacement takes the block's number, so a unit's copy has the address that it had. */
static void lose_unreadable_units(struct flash *flash, uint32_t block)
{
    for (physical_address at = flash_page(flash, block, 0);
         flash->has_read_faults && flash_block_of(flash, at) == block; at.unit++) {
        if (is_lost(flash_fetch(flash, at)))
            flash_amend(flash, at, LOST);
    }
}

static void copy_next(struct task *task)
{
    struct rescue *rescue = CONTAINER_OF(task, struct rescue, task);
    struct op *program = rescue->program;
    struct flash *flash = program->medium;
    struct nand_address failed = program->nand.address;
    uint32_t shot = nand_shot_pages(&flash->settings->nand);
    if (rescue->has_read) {
        rescue->has_read = false;
        flash->programmed_pages++;
        move_page(rescue, NAND_PROGRAM,
                  (struct nand_address){rescue->reserve, rescue->next_page - shot}, shot);
        return;
    }
    uint32_t end_page = flash->cells.blocks[failed.block].finished_pages;
    for (; rescue->next_page < end_page && !rescue->has_read; rescue->next_page += shot) {
        struct nand_address from = {failed.block, rescue->next_page};
        rescue->has_read = cells_are_readable(&flash->cells, from);
        for (; rescue->has_read && from.page < rescue->next_page + shot; from.page++)
            move_page(rescue, NAND_READ, from, 1);
    }
    if (rescue->has_read)
        return;

    lose_unreadable_units(flash, failed.block);
    cells_replace(&flash->cells, failed.block, rescue->reserve);
    if (flash->ages)
        ages_stamp(flash->ages, failed.block, 0);
    if (program->task.ledger)
        ledger_charge(&program->ledger, FTL_CAUSE_GC, engine_now(flash->engine));
    task_schedule(flash->engine, &program->task);
    pool_give(&flash->rescues, rescue);
}

OFF_THE_HOT_PATH bool bad_blocks_intercept(struct flash *flash, struct op *op)
{
    if ((op->nand.kind != NAND_PROGRAM && op->nand.kind != NAND_COPY_BACK) ||
        !faults_fail_program(&flash->cells, op->nand.address))
        return false;
    struct rescue *rescue = pool_take(&flash->rescues);
    *rescue = (struct rescue){.task = {.run = copy_next},
                              .program = op,
                              .reserve = cells_take_reserve(&flash->cells, op->nand.address.block)};
    struct nand_op doomed = op->nand;
    doomed.fails = true;
    flash->programmed_pages++;
    task_wait(&rescue->task, flash_start_raw(flash, &doomed));
    return true;
}

OFF_THE_HOT_PATH void bad_blocks_check_erase(struct flash *flash, uint32_t block)
{
    if (faults_fail_erase(&flash->cells, block))
        cells_replace(&flash->cells, block, cells_take_reserve(&flash->cells, block));
}

uint64_t bad_blocks_grown(const struct flash *flash)
{
    return flash->cells.bad_blocks -
           faults_factory_bad_per_plane(&flash->settings->nand) * flash->array.plane_count;
}

uint64_t bad_blocks_spare_percent(const struct flash *flash)
{
    const struct nand_part *part = &flash->settings->nand;
    return divide_up(100 * (part->reserve_blocks - flash->cells.most_reserve_taken),
                     part->reserve_blocks - faults_factory_bad_per_plane(part));
}
