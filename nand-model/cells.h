/* SPDX-License-Identifier: MIT */
/*
 * The state of the cells, and the rules that real NAND imposes on it. This is all of the model that
 * survives a power cut. A broken rule is a bug in a scheme: it stops the program with the address.
 *
 * A bad block is replaced by one of its plane's reserve, which takes over its number. So nothing
 * above sees a gap, but the replacement lies in another row, and wears on its own.
 */
#ifndef NAND_CELLS_H
#define NAND_CELLS_H

#include "part.h"
#include "support/numbers.h"

struct nand_block {
    uint32_t erases : 30;
    uint32_t has_partials : 1;
    uint32_t has_skips : 1;
    uint16_t started_pages;  /* one past the highest page whose program started */
    uint16_t finished_pages; /* likewise, finished */
};

/* With nand.page_order=any, the state of a page that was passed over and can be programmed. */
#define PAGE_IS_HOLE UINT8_MAX

struct nand_cells {
    const struct nand_part *part;
    struct nand_block *blocks;
    uint64_t *skipped;   /* a bit for each page that was passed over */
    uint64_t *holes;     /* with nand.page_order=any: for those of them that are still erased */
    uint8_t *partials;   /* for each page, its partial programs */
    uint64_t *slc_modes; /* with slc.dynamic: a bit for each block that is in that mode */
    uint64_t total_erases;
    uint128 squared_erases;
    uint32_t max_erases;

    uint64_t seed;           /* decides which operations fail */
    uint32_t *homes;         /* by block: 0, or the reserve block that has replaced it */
    uint32_t *reserve_taken; /* by plane */
    uint64_t bad_blocks;
    uint32_t most_reserve_taken;
    bool is_reserve_spent; /* in some plane */
    bool outlives_a_plane; /* the drive goes on without it, and sets the above itself */
};

struct nand_wear {
    uint64_t min, max;
    double mean, stddev;
};

void cells_init(struct nand_cells *cells, const struct nand_part *part, uint64_t seed);
void cells_destroy(struct nand_cells *cells);

static inline bool cells_are_in_slc_mode(const struct nand_cells *cells, uint32_t block)
{
    return cells->part->has_slc_mode && bit_test(cells->slc_modes, block);
}

/* Sets the mode of an erased block. In either mode it wears as a dense block does. */
void cells_set_slc_mode(struct nand_cells *cells, uint32_t block, bool is_slc);

/* Whether the block stores one bit in a cell, by its row or by its mode. */
static inline bool cells_are_slc(const struct nand_cells *cells, uint32_t block)
{
    return nand_is_slc(cells->part, block) || cells_are_in_slc_mode(cells, block);
}

static inline uint64_t cells_read_ns(const struct nand_cells *cells, struct nand_address address)
{
    return cells_are_slc(cells, address.block) ? cells->part->slc_read_ns
                                               : nand_read_ns(cells->part, address);
}

/* The time to program a whole shot. At one bit a cell, its pages go one after the other. */
static inline uint64_t cells_program_ns(const struct nand_cells *cells, struct nand_address address)
{
    return cells_are_slc(cells, address.block)
               ? cells->part->slc_program_ns * nand_shot_pages(cells->part)
               : nand_program_ns(cells->part, address);
}

bool cells_are_readable(const struct nand_cells *cells, struct nand_address address);
bool cells_are_programmable(const struct nand_cells *cells, struct nand_address address);
void cells_read(const struct nand_cells *cells, struct nand_address address);

/* Programs one shot of pages. If the program never finishes, they are unreadable and used up. */
void cells_start_program(struct nand_cells *cells, struct nand_address address);
void cells_finish_program(struct nand_cells *cells, struct nand_address address);

void cells_program_partly(struct nand_cells *cells, struct nand_address address);

/* An erase that starts and never finishes leaves its block unreadable and unwritable. */
void cells_start_erase(struct nand_cells *cells, uint32_t block);
void cells_finish_erase(struct nand_cells *cells, uint32_t block);

/* A power cut: pages that were being programmed, or erased, stay unreadable. */
void cells_tear(struct nand_cells *cells, uint32_t block);

/* Makes a shot of pages unreadable, if it was not. */
void cells_discard(struct nand_cells *cells, struct nand_address address);

/* Call it after setting a plane's `reserve_taken`. */
void cells_note_reserve(struct nand_cells *cells, uint32_t plane);

/* Takes an erased reserve block from the same plane, which must have one left. */
uint32_t cells_take_reserve(struct nand_cells *cells, uint32_t block);
void cells_replace(struct nand_cells *cells, uint32_t block, uint32_t reserve);

static inline uint32_t cells_home(const struct nand_cells *cells, uint32_t block)
{
    return cells->bad_blocks && cells->homes[block] ? cells->homes[block] : block;
}

/* A page's state is PAGE_IS_HOLE, 0 if it is unreadable, or 1 more than its partial programs. */
void cells_get_pages(const struct nand_cells *cells, uint32_t block, uint8_t *states);

/* Only the first `started_pages` states are read. */
void cells_set_block(struct nand_cells *cells, uint32_t block, uint32_t erases,
                     uint32_t started_pages, const uint8_t *states);

struct nand_wear cells_wear(const struct nand_cells *cells);

/* Mean erases as a percentage of rated life, in the dense or the SLC blocks, whichever is more. */
uint64_t cells_percent_used(const struct nand_cells *cells);

_Noreturn void cells_breach(const struct nand_cells *cells, struct nand_address address,
                            const char *rule);

#endif
