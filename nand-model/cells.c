/* SPDX-License-Identifier: MIT */
#include "cells.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void cells_init(struct nand_cells *cells, const struct nand_part *part, uint64_t seed)
{
    uint64_t blocks = nand_block_count(part) + part->reserve_blocks * nand_plane_count(part);
    *cells = (struct nand_cells){
        .part = part,
        .blocks = table_create(blocks, sizeof *cells->blocks),
        .skipped = table_create(divide_up(blocks * part->pages, 64), sizeof *cells->skipped),
        .holes = table_create(part->any_page_order ? divide_up(blocks * part->pages, 64) : 0,
                              sizeof *cells->holes),
        .partials = table_create(part->partial_programs ? blocks * part->pages : 0, 1),
        .slc_modes =
            table_create(part->has_slc_mode ? divide_up(blocks, 64) : 0, sizeof *cells->slc_modes),
        .seed = random_next(&seed),
        .homes = table_create(blocks, sizeof *cells->homes),
        .reserve_taken = allocate(nand_plane_count(part), sizeof *cells->reserve_taken),
    };
    for (uint32_t block = 0; part->first_erases && block < nand_block_count(part); block++)
        cells_set_block(cells, block, (uint32_t)part->first_erases, 0, NULL);
}

void cells_destroy(struct nand_cells *cells)
{
    table_destroy(cells->blocks);
    table_destroy(cells->skipped);
    table_destroy(cells->holes);
    table_destroy(cells->partials);
    table_destroy(cells->slc_modes);
    table_destroy(cells->homes);
    free(cells->reserve_taken);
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

static bool is_hole(const struct nand_cells *cells, struct nand_address address)
{
    return cells->part->any_page_order &&
           bit_test(cells->holes, page_number(cells, address.block, address.page));
}

bool cells_are_programmable(const struct nand_cells *cells, struct nand_address address)
{
    return address.page >= cells->blocks[address.block].started_pages || is_hole(cells, address);
}

void cells_read(const struct nand_cells *cells, struct nand_address address)
{
    if (!cells_are_readable(cells, address))
        cells_breach(cells, address, "an erased page cannot be read as data");
}

static void skip_pages(struct nand_cells *cells, uint32_t block, uint32_t from, uint32_t to)
{
    for (uint32_t page = from; page < to; page++) {
        bit_set(cells->skipped, page_number(cells, block, page));
        cells->blocks[block].has_skips = true;
    }
}

static void leave_holes(struct nand_cells *cells, uint32_t block, uint32_t from, uint32_t to)
{
    skip_pages(cells, block, from, to);
    for (uint32_t page = from; page < to && cells->part->any_page_order; page++)
        bit_set(cells->holes, page_number(cells, block, page));
}

static void close_holes(struct nand_cells *cells, uint32_t block)
{
    for (uint32_t page = 0; cells->part->any_page_order && page < cells->part->pages; page++)
        bit_clear(cells->holes, page_number(cells, block, page));
}

/* The page stays among the skipped, and so unreadable, until its program has finished. */
OFF_THE_HOT_PATH static void start_filling_hole(struct nand_cells *cells,
                                                struct nand_address address)
{
    if (!is_hole(cells, address))
        cells_breach(cells, address,
                     cells->part->any_page_order ? "pages are programmed once"
                                                 : "pages are programmed once, in ascending order");
    bit_clear(cells->holes, page_number(cells, address.block, address.page));
}

void cells_set_slc_mode(struct nand_cells *cells, uint32_t block, bool is_slc)
{
    if (is_slc)
        bit_set(cells->slc_modes, block);
    else
        bit_clear(cells->slc_modes, block);
}

void cells_start_program(struct nand_cells *cells, struct nand_address address)
{
    struct nand_block *block = &cells->blocks[address.block];
    if (address.page >=
        (cells_are_slc(cells, address.block) ? nand_slc_pages(cells->part) : cells->part->pages))
        cells_breach(cells, address, "the block has no such page");
    if (address.page < block->started_pages) {
        start_filling_hole(cells, address);
        return;
    }
    if (address.page % nand_shot_pages(cells->part))
        cells_breach(cells, address, "a one-shot program starts at the first page of its group");
    leave_holes(cells, address.block, block->started_pages, address.page);
    block->started_pages = (uint16_t)(address.page + nand_shot_pages(cells->part));
}

void cells_finish_program(struct nand_cells *cells, struct nand_address address)
{
    struct nand_block *block = &cells->blocks[address.block];
    if (block->has_skips)
        bit_clear(cells->skipped, page_number(cells, address.block, address.page));
    if (address.page >= block->finished_pages)
        block->finished_pages = (uint16_t)(address.page + nand_shot_pages(cells->part));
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
    close_holes(cells, block);
}

static void make_blank(struct nand_cells *cells, uint32_t block, uint32_t erases)
{
    struct nand_block *state = &cells->blocks[block];
    for (uint32_t page = 0; state->has_skips && page < cells->part->pages; page++)
        bit_clear(cells->skipped, page_number(cells, block, page));
    close_holes(cells, block);
    if (state->has_partials)
        memset(&cells->partials[page_number(cells, block, 0)], 0, cells->part->pages);
    uint64_t old = state->erases;
    *state = (struct nand_block){.erases = erases & (UINT32_MAX >> 2)};
    cells->total_erases = cells->total_erases - old + erases;
    cells->squared_erases = cells->squared_erases - (uint128)old * old + (uint128)erases * erases;
    if (erases > cells->max_erases)
        cells->max_erases = erases;
}

void cells_finish_erase(struct nand_cells *cells, uint32_t block)
{
    make_blank(cells, block, cells->blocks[block].erases + 1U);
}

void cells_tear(struct nand_cells *cells, uint32_t block)
{
    skip_pages(cells, block, cells->blocks[block].finished_pages,
               cells->blocks[block].started_pages);
}

void cells_discard(struct nand_cells *cells, struct nand_address address)
{
    if (cells_are_readable(cells, address))
        skip_pages(cells, address.block, address.page, address.page + nand_shot_pages(cells->part));
}

void cells_note_reserve(struct nand_cells *cells, uint32_t plane)
{
    if (cells->reserve_taken[plane] > cells->most_reserve_taken)
        cells->most_reserve_taken = cells->reserve_taken[plane];
    if (!cells->outlives_a_plane)
        cells->is_reserve_spent = cells->most_reserve_taken >= cells->part->reserve_blocks;
}

uint32_t cells_take_reserve(struct nand_cells *cells, uint32_t block)
{
    const struct nand_part *part = cells->part;
    uint32_t plane = block % nand_plane_count(part);
    uint32_t row = (uint32_t)part->blocks + cells->reserve_taken[plane]++;
    ENSURE(cells->reserve_taken[plane] <= part->reserve_blocks);
    cells_note_reserve(cells, plane);
    return row * nand_plane_count(part) + plane;
}

void cells_replace(struct nand_cells *cells, uint32_t block, uint32_t reserve)
{
    uint8_t *states = allocate(cells->part->pages, 1);
    cells_get_pages(cells, reserve, states);
    cells_set_block(cells, block, 0, cells->blocks[reserve].started_pages, states);
    free(states);
    cells->homes[block] = reserve;
    cells->bad_blocks++;
}

void cells_get_pages(const struct nand_cells *cells, uint32_t block, uint8_t *states)
{
    const struct nand_block *state = &cells->blocks[block];
    for (uint32_t page = 0; page < state->started_pages; page++) {
        states[page] = cells_are_readable(cells, (struct nand_address){block, page});
        if (state->has_partials && states[page])
            states[page] += cells->partials[page_number(cells, block, page)];
        if (is_hole(cells, (struct nand_address){block, page}))
            states[page] = PAGE_IS_HOLE;
    }
}

void cells_set_block(struct nand_cells *cells, uint32_t block, uint32_t erases,
                     uint32_t started_pages, const uint8_t *states)
{
    struct nand_block *state = &cells->blocks[block];
    make_blank(cells, block, erases);
    state->started_pages = (uint16_t)started_pages;
    for (uint32_t page = 0; page < started_pages; page++) {
        if (states[page] == PAGE_IS_HOLE && cells->part->any_page_order) {
            leave_holes(cells, block, page, page + 1);
            continue;
        }
        if (states[page] == 0)
            skip_pages(cells, block, page, page + 1);
        else
            state->finished_pages = (uint16_t)(page + 1);
        if (states[page] > 1 && cells->part->partial_programs) {
            cells->partials[page_number(cells, block, page)] = states[page] - 1;
            state->has_partials = true;
        }
    }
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

uint64_t cells_percent_used(const struct nand_cells *cells)
{
    const struct nand_part *part = cells->part;
    uint64_t slc_blocks = part->slc_rows * nand_plane_count(part);
    uint64_t slc_erases = 0;
    for (uint64_t block = 0; block < slc_blocks; block++)
        slc_erases += cells->blocks[block].erases;
    uint64_t dense = 100 * (cells->total_erases - slc_erases) /
                     (nand_block_count(part) - slc_blocks) / part->rated_erases;
    return slc_blocks ? max_u64(dense, 100 * slc_erases / slc_blocks / part->rated_erases /
                                           part->slc_endurance)
                      : dense;
}
