/* SPDX-License-Identifier: MIT */
/*
 * What a datasheet would say: geometry, times and commands. Also how everything is numbered.
 *
 * Chips, dies and planes are numbered across the drive, channel by channel. Blocks are numbered
 * row by row: block 0 of every plane, then block 1 of every plane, and so on.
 */
#ifndef NAND_PART_H
#define NAND_PART_H

#include "support/module.h"

#define MAX_BITS_PER_CELL 4
#define PARTIAL_READ_BYTES 4096 /* the part of a page that can be sensed alone */

/* How the part fails. UINT64_MAX names no block. */
struct nand_faults {
    uint64_t factory_bad_blocks, program_failures, erase_failures, read_failures; /* shares */
    uint64_t wear_out, read_retries, failing_block;
};

/* Every field is 64 bits wide, so that keys can fill them all. */
struct nand_part {
    uint64_t channels, ways, dies, planes, blocks, pages; /* each within the one before */
    uint64_t page_bytes, oob_bytes;
    uint64_t reserve_blocks; /* of each plane, in rows beyond `blocks` */
    uint64_t rated_erases;
    uint64_t first_erases; /* that each block but the reserve's has when the drive is made */
    struct nand_faults faults;

    uint64_t read_ns, program_ns, erase_ns;
    uint64_t full_pages;      /* of the block that `erase_ns` is for; 0 if that is `pages` */
    uint64_t partial_read_ns; /* of a read of up to PARTIAL_READ_BYTES; 0 if it is no faster */
    /* Page n has type n % bits_per_cell. The times above are type 0's, and these the others'. */
    uint64_t bits_per_cell, upper_read_ns[MAX_BITS_PER_CELL - 1],
        upper_program_ns[MAX_BITS_PER_CELL - 1];
    uint64_t time_variation; /* a share, by which a cell time may be shorter or longer */
    /* The first rows may store one bit in a cell: fewer pages, and faster ones. */
    uint64_t slc_rows, slc_read_ns, slc_program_ns;
    uint64_t has_slc_mode;  /* so may any other block, from one erase to the next */
    uint64_t slc_endurance; /* erases that wear such a block as much as one wears a dense block */
    uint64_t erase_suspend, program_suspend, suspend_ns, resume_ns, max_suspensions;
    uint64_t command_ns; /* on the channel, for each plane that a command addresses */
    uint64_t bus_bytes_per_second;

    uint64_t die_interleave; /* the dies of a chip work at the same time */
    uint64_t die_batches;    /* but only if they start together */
    uint64_t any_page_order; /* a page that was passed over can still be programmed */
    uint64_t multi_plane, multi_plane_same_block;
    uint64_t copy_back, copy_back_same_parity;
    uint64_t cache_read, cache_program;
    uint64_t partial_programs; /* further programs that a programmed page can take */
    uint64_t one_shot_pages;   /* the pages that one program writes together; at least 1 */

    uint64_t scheduler;       /* its place among the choices */
    uint64_t issues_in_order; /* a host operation is issued only once the one before has started */
    uint64_t max_overtakes;   /* reads served in a row while an older write waits */
};

/* keys.c */
extern const struct module nand_module;

struct nand_address {
    uint32_t block, page;
};

static inline uint32_t nand_shot_pages(const struct nand_part *part)
{
    return (uint32_t)part->one_shot_pages;
}

static inline uint32_t nand_die_count(const struct nand_part *part)
{
    return (uint32_t)(part->channels * part->ways * part->dies);
}

static inline uint32_t nand_plane_count(const struct nand_part *part)
{
    return (uint32_t)(nand_die_count(part) * part->planes);
}

/* The dies in an order that goes across channels first, then ways, and then the dies of a chip. */
static inline uint32_t nand_die_in_turn(const struct nand_part *part, uint64_t turn)
{
    uint64_t chip = turn % part->channels * part->ways + turn / part->channels % part->ways;
    return (uint32_t)(chip * part->dies + turn / part->channels / part->ways);
}

static inline uint64_t nand_block_count(const struct nand_part *part)
{
    return nand_plane_count(part) * part->blocks;
}

static inline bool nand_has_slc(const struct nand_part *part)
{
    return part->slc_rows || part->has_slc_mode;
}

/* Whether the block lies in the rows that always store one bit in a cell. */
static inline bool nand_is_slc(const struct nand_part *part, uint32_t block)
{
    return part->slc_rows && block < part->slc_rows * nand_plane_count(part);
}

/* The erases of this block that wear it as much as one erase wears a dense block. */
static inline uint64_t nand_endurance(const struct nand_part *part, uint32_t block)
{
    return nand_is_slc(part, block) ? part->slc_endurance : 1;
}

/* The pages that a block has at one bit a cell, rounded down to whole shots. */
static inline uint32_t nand_slc_pages(const struct nand_part *part)
{
    return (uint32_t)(part->pages / nand_shot_pages(part) / part->bits_per_cell) *
           nand_shot_pages(part);
}

static inline uint64_t nand_page_type(const struct nand_part *part, struct nand_address address)
{
    return part->bits_per_cell > 1 ? address.page % part->bits_per_cell : 0;
}

/* This and nand_program_ns() are for dense blocks. cells.h has those for any. */
static inline uint64_t nand_read_ns(const struct nand_part *part, struct nand_address address)
{
    uint64_t type = nand_page_type(part, address);
    return type ? part->upper_read_ns[type - 1] : part->read_ns;
}

static inline uint64_t nand_erase_ns(const struct nand_part *part)
{
    return part->full_pages ? part->erase_ns * part->pages / part->full_pages : part->erase_ns;
}

/* The time to program a whole shot of a dense block. */
static inline uint64_t nand_program_ns(const struct nand_part *part, struct nand_address address)
{
    uint64_t type = part->one_shot_pages > 1 ? 0 : nand_page_type(part, address);
    return type ? part->upper_program_ns[type - 1] : part->program_ns;
}

#endif
