/* SPDX-License-Identifier: MIT */
#include "media/recovery_log.h"

#include "media/ecc.h"
#include "support/memory.h"

#include <stdlib.h>

#define RECORD_BYTES 12 /* a logical address and a sequence number */

/* A program or an erase, and the block as it was before. */
struct recovery_step {
    struct recovery_step *previous;
    enum nand_kind kind;
    struct nand_address address;
    uint64_t start_ns, end_ns;
    struct nand_block cells;
    struct flash_block state;
    struct block_age age;
    uint8_t *page_states;    /* only for an erase */
    struct record records[]; /* likewise */
};

void recovery_log_init(struct recovery_log *log, struct flash *flash)
{
    *log = (struct recovery_log){
        .flash = flash,
        .die_ns = allocate(nand_die_count(&flash->settings->nand), sizeof *log->die_ns),
        .channel_ns = allocate(flash->settings->nand.channels, sizeof *log->channel_ns),
    };
}

static void drop_last_step(struct recovery_log *log)
{
    struct recovery_step *step = log->last_step;
    for (uint32_t unit = 0; step->kind == NAND_ERASE && unit < log->flash->units_per_block; unit++)
        contents_release(&log->flash->contents, step->records[unit].contents);
    log->last_step = step->previous;
    free(step->page_states);
    free(step);
}

void recovery_log_destroy(struct recovery_log *log)
{
    while (log->last_step)
        drop_last_step(log);
    free(log->die_ns);
    free(log->channel_ns);
}

static void spend(struct recovery_log *log, uint32_t block, uint64_t count, uint64_t cell_ns,
                  uint64_t bytes)
{
    const struct nand_part *part = &log->flash->settings->nand;
    uint64_t die = block % nand_plane_count(part) / part->planes;
    uint64_t bus_ns = part->command_ns + transfer_ns((uint32_t)bytes, part->bus_bytes_per_second);
    uint64_t *die_ns = &log->die_ns[part->die_interleave ? die : die - die % part->dies];
    uint64_t *channel_ns = &log->channel_ns[die / part->dies / part->ways];
    *die_ns = max_u64(*die_ns, log->stage_start_ns) + count * (cell_ns + bus_ns);
    *channel_ns = max_u64(*channel_ns, log->stage_start_ns) + count * bus_ns;
    log->end_ns = max_u64(log->end_ns, max_u64(*die_ns, *channel_ns));
}

static void spend_retries(struct recovery_log *log, struct nand_address address)
{
    const struct nand_cells *cells = &log->flash->cells;
    spend(log, address.block, faults_read(cells, address).retries, cells_read_ns(cells, address),
          0);
}

void recovery_log_scan(struct recovery_log *log, uint32_t block, uint32_t pages)
{
    const struct nand_part *part = &log->flash->settings->nand;
    uint64_t bytes =
        max_u64(part->oob_bytes, (uint64_t)RECORD_BYTES * log->flash->units_per_nand_page);
    log->operations[NAND_READ] += pages;
    for (struct nand_address type = {block, 0};
         type.page < part->bits_per_cell && type.page < pages; type.page++)
        spend(log, block, divide_up(pages - type.page, part->bits_per_cell),
              cells_read_ns(&log->flash->cells, type), bytes);
    for (uint32_t page = 0; part->faults.read_retries && page < pages; page++)
        spend_retries(log, (struct nand_address){block, page});
}

/* It takes one more read to see where a block's pages end, if they are in order. */
void recovery_log_scan_all(struct recovery_log *log)
{
    const struct nand_part *part = &log->flash->settings->nand;
    for (uint32_t block = 0; block < nand_block_count(part); block++) {
        uint32_t started = log->flash->cells.blocks[block].started_pages;
        recovery_log_scan(log, block,
                          part->any_page_order ? (uint32_t)part->pages
                                               : started + (started < part->pages));
    }
    recovery_log_end_stage(log);
}

void recovery_log_end_stage(struct recovery_log *log)
{
    log->stage_start_ns = log->end_ns;
}

static void keep_block(struct flash *flash, struct recovery_step *step)
{
    physical_address address = flash_page(flash, step->address.block, 0);
    step->page_states = allocate(flash->settings->nand.pages, 1);
    cells_get_pages(&flash->cells, step->address.block, step->page_states);
    for (uint32_t unit = 0; unit < flash->units_per_block; unit++, address.unit++) {
        step->records[unit] = flash_record(flash, address);
        contents_retain(&flash->contents, step->records[unit].contents);
    }
}

OFF_THE_HOT_PATH void recovery_log_add(struct recovery_log *log, enum nand_kind kind,
                                       struct nand_address address)
{
    struct flash *flash = log->flash;
    const struct nand_part *part = &flash->settings->nand;
    uint64_t page_bytes = part->page_bytes + part->oob_bytes;
    log->operations[kind]++;
    if (kind == NAND_READ) {
        spend_retries(log, address);
        spend(log, address.block, flash->ecc ? ecc_attempts_in_order(flash->ecc, address) : 1,
              cells_read_ns(&flash->cells, address), page_bytes);
        return;
    }
    if (kind == NAND_ERASE)
        spend(log, address.block, 1, nand_erase_ns(part), 0);
    else if (kind == NAND_COPY_BACK)
        spend(log, address.block, 1,
              cells_read_ns(&flash->cells, address) + cells_program_ns(&flash->cells, address), 0);
    else
        spend(log, address.block, 1, cells_program_ns(&flash->cells, address),
              page_bytes * nand_shot_pages(part));

    size_t records = kind == NAND_ERASE ? flash->units_per_block : 0;
    struct recovery_step *step = allocate(1, sizeof *step + records * sizeof(struct record));
    step->previous = log->last_step;
    step->kind = kind;
    step->address = address;
    step->start_ns = step->previous ? step->previous->end_ns : log->stage_start_ns;
    step->end_ns = log->end_ns;
    step->cells = flash->cells.blocks[address.block];
    step->state = flash->blocks[address.block];
    if (flash->ages)
        step->age = flash->ages->blocks[address.block];
    if (kind == NAND_ERASE)
        keep_block(flash, step);
    log->last_step = step;
}

static void take_back(struct flash *flash, const struct recovery_step *step, uint8_t *page_states)
{
    uint32_t block = step->address.block;
    cells_get_pages(&flash->cells, block, page_states);
    cells_set_block(&flash->cells, block, step->cells.erases, step->cells.started_pages,
                    step->kind == NAND_ERASE ? step->page_states : page_states);
    if (step->kind != NAND_ERASE) {
        flash_drop_unprogrammed(flash, block);
        return;
    }
    flash->blocks[block] = step->state;
    if (flash->ages)
        flash->ages->blocks[block] = step->age;
    physical_address address = flash_page(flash, block, 0);
    for (uint32_t unit = 0; unit < flash->units_per_block; unit++, address.unit++)
        flash_put(flash, address, step->records[unit]);
}

void recovery_log_rewind(struct recovery_log *log, uint64_t elapsed_ns)
{
    struct flash *flash = log->flash;
    uint8_t *page_states = allocate(flash->settings->nand.pages, 1);
    for (struct recovery_step *step; (step = log->last_step) && step->end_ns > elapsed_ns;
         drop_last_step(log)) {
        take_back(flash, step, page_states);
        if (step->start_ns >= elapsed_ns)
            continue;
        if (step->kind == NAND_ERASE)
            cells_start_erase(&flash->cells, step->address.block);
        else
            cells_start_program(&flash->cells, step->address);
    }
    free(page_states);
}
