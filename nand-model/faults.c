/* SPDX-License-Identifier: MIT */
#include "faults.h"

#define LIFE_SPREAD (WHOLE / 5)
#define ROOT_OF_3 1.7320508075688772

enum question { FACTORY, PROGRAM, ERASE, READ, RETRIES, LIFE, QUESTIONS };

static uint64_t state_of(const struct nand_cells *cells, enum question question, uint32_t block,
                         uint64_t page, uint64_t erases)
{
    uint64_t state = cells->seed + ((uint64_t)cells_home(cells, block) * QUESTIONS + question);
    return random_next(&state) ^ (page << 32 | erases);
}

/* Returns a number that is evenly spread from 0 to WHOLE. */
static uint64_t draw(const struct nand_cells *cells, enum question question, uint32_t block,
                     uint64_t page, uint64_t erases)
{
    uint64_t state = state_of(cells, question, block, page, erases);
    return random_below(&state, WHOLE);
}

static uint64_t draw_for_page(const struct nand_cells *cells, enum question question,
                              struct nand_address address)
{
    return draw(cells, question, address.block, address.page, cells->blocks[address.block].erases);
}

uint64_t faults_factory_bad_per_plane(const struct nand_part *part)
{
    return divide_up(part->blocks * part->faults.factory_bad_blocks, WHOLE);
}

void faults_mark_factory_bad(struct nand_cells *cells)
{
    const struct nand_part *part = cells->part;
    uint32_t planes = nand_plane_count(part);
    for (uint32_t plane = 0; plane < planes; plane++) {
        uint64_t left = faults_factory_bad_per_plane(part);
        for (uint32_t row = 0; left > 0; row++) {
            uint32_t block = row * planes + plane;
            if (draw(cells, FACTORY, block, 0, 0) * (part->blocks - row) >= left * WHOLE)
                continue;
            cells_replace(cells, block, cells_take_reserve(cells, block));
            left--;
        }
    }
}

/* A drive at the end of its life has to write out what it has acknowledged. */
static bool can_fail(const struct nand_cells *cells, uint32_t block)
{
    const struct nand_part *part = cells->part;
    return !cells->is_reserve_spent && block < nand_block_count(part) &&
           cells->reserve_taken[block % nand_plane_count(part)] < part->reserve_blocks;
}

bool faults_fail_program(const struct nand_cells *cells, struct nand_address address)
{
    const struct nand_faults *faults = &cells->part->faults;
    return can_fail(cells, address.block) &&
           (draw_for_page(cells, PROGRAM, address) < faults->program_failures ||
            (cells_home(cells, address.block) == faults->failing_block &&
             address.page >= cells->part->pages / 2));
}

bool faults_fail_erase(const struct nand_cells *cells, uint32_t block)
{
    const struct nand_faults *faults = &cells->part->faults;
    uint64_t erases = cells->blocks[block].erases;
    uint64_t life = WHOLE - LIFE_SPREAD + draw(cells, LIFE, block, 0, 0) * 2 * LIFE_SPREAD / WHOLE;
    return can_fail(cells, block) &&
           (draw(cells, ERASE, block, 0, erases) < faults->erase_failures ||
            (faults->wear_out &&
             erases * WHOLE >= faults->wear_out * nand_endurance(cells->part, block) * life));
}

/* The mean of the retries is in proportion to wear, and the draw rounds it up or down. */
OFF_THE_HOT_PATH struct read_outcome faults_read(const struct nand_cells *cells,
                                                 struct nand_address address)
{
    const struct nand_part *part = cells->part;
    uint64_t mean = part->faults.read_retries * cells->blocks[address.block].erases * WHOLE /
                    (part->rated_erases * nand_endurance(part, address.block));
    return (struct read_outcome){(mean + draw_for_page(cells, RETRIES, address)) / WHOLE,
                                 draw_for_page(cells, READ, address) < part->faults.read_failures};
}

/* The sum of four even draws of 16 bits, which have a variance of 1/12 each. */
double faults_page_deviation(const struct nand_cells *cells, struct nand_address address)
{
    uint64_t state =
        state_of(cells, RETRIES, address.block, address.page, cells->blocks[address.block].erases);
    uint64_t bits = random_next(&state);
    int64_t sum = 0;
    for (int part = 0; part < 4; part++)
        sum += (uint16_t)(bits >> 16 * part);
    return ((double)sum / UINT16_MAX - 2) * ROOT_OF_3;
}
