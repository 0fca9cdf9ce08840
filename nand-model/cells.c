/* SPDX-License-Identifier: MIT */
#include "cells.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

void cells_init(struct nand_cells *cells, const struct nand_part *part)
{
    uint64_t blocks = nand_block_count(part);
    *cells = (struct nand_cells){
        .part = part,
        .blocks = table_create(blocks, sizeof *cells->blocks),
        .skipped = table_create(divide_up(blocks * part->pages, 64), sizeof *cells->skipped),
        .partials = table_create(part->partial_programs ? blocks * part->pages : 0, 1),
    };
}

void cells_destroy(struct nand_cells *cells)
{
    table_destroy(cells->blocks);
    table_destroy(cells->skipped);
    table_destroy(cells->partials);
}

void cells_breach(const struct nand_cells *cells, struct nand_address address, const char *rule)
{
    const struct nand_part *part = cells->part;
    uint64_t plane = address.block % nand_plane_count(part);
    uint64_t die = plane / part->planes;
    uint64_t chip = die / part->dies;
    fatal_bug("NAND rule broken at channel %" PRIu64 " way %" PRIu64 " die %" PRIu64
              " plane %" PRIu64 " block %u page %u: %s",
              chip / part->ways, chip % part->ways, die % part->dies, plane % part->planes,
              address.block / nand_plane_count(part), address.page, rule);
}

static uint64_t page_number(const struct nand_cells *cells, uint32_t block, uint32_t page)
{
    return block * cells->part->pages + page;
}

bool cells_are_readable(const struct nand_cells *cells, struct nand_address address)
{
    const struct nand_block *block = &cells->blocks[address.block];
    return address.page < block->finished_pages &&
           !(block->has_skips &&
             bit_test(cells->skipped, page_number(cells, address.block, address.page)));
}

void cells_read(const struct nand_cells *cells, struct nand_address address)
{
    if (!cells_are_readable(cells, address))
        cells_breach(cells, address, "an erased page cannot be read as data");
}

void cells_start_program(struct nand_cells *cells, struct nand_address address)
{
    struct nand_block *block = &cells->blocks[address.block];
    if (address.page >= cells->part->pages)
        cells_breach(cells, address, "the block has no such page");
    if (address.page < block->started_pages)
        cells_breach(cells, address, "pages are programmed once, in ascending order");
    if (address.page % nand_shot_pages(cells->part))
        cells_breach(cells, address, "a one-shot program starts at the first page of its group");
    for (uint32_t page = block->started_pages; page < address.page; page++) {
        bit_set(cells->skipped, page_number(cells, address.block, page));
        block->has_skips = true;
    }
    block->started_pages = (uint16_t)(address.page + nand_shot_pages(cells->part));
}

void cells_finish_program(struct nand_cells *cells, struct nand_address address)
{
    cells->blocks[address.block].finished_pages =
        (uint16_t)(address.page + nand_shot_pages(cells->part));
}

void cells_program_partly(struct nand_cells *cells, struct nand_address address)
{
    uint64_t page = page_number(cells, address.block, address.page);
    if (!cells_are_readable(cells, address))
        cells_breach(cells, address, "a partial program adds to a programmed page");
    if (!cells->part->partial_programs || ++cells->partials[page] > cells->part->partial_programs)
        cells_breach(cells, address,
                     "the page has had all the partial programs that the part allows");
    cells->blocks[address.block].has_partials = true;
}

void cells_start_erase(struct nand_cells *cells, uint32_t block)
{
    cells->blocks[block].started_pages = (uint16_t)cells->part->pages;
    cells->blocks[block].finished_pages = 0;
}

void cells_finish_erase(struct nand_cells *cells, uint32_t block)
{
    struct nand_block *state = &cells->blocks[block];
    for (uint32_t page = 0; state->has_skips && page < cells->part->pages; page++)
        bit_clear(cells->skipped, page_number(cells, block, page));
    if (state->has_partials)
        memset(&cells->partials[page_number(cells, block, 0)], 0, cells->part->pages);
    uint32_t erases = state->erases + 1U;
    *state = (struct nand_block){.erases = erases & (UINT32_MAX >> 2)};
    cells->total_erases++;
    cells->squared_erases += 2 * (uint64_t)erases - 1;
    if (erases > cells->max_erases)
        cells->max_erases = erases;
}

struct nand_wear cells_wear(const struct nand_cells *cells)
{
    uint64_t blocks = nand_block_count(cells->part);
    uint128 total = cells->total_erases;
    struct nand_wear wear = {
        .min = cells->max_erases,
        .max = cells->max_erases,
        .mean = (double)total / (double)blocks,
        .stddev = sqrt((double)(cells->squared_erases * blocks - total * total)) / (double)blocks,
    };
    /* From the end, where a young drive has an unused block at once. */
    for (uint64_t block = blocks; block > 0 && wear.min > 0; block--)
        wear.min = min_u64(wear.min, cells->blocks[block - 1].erases);
    return wear;
}
