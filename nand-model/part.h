/* SPDX-License-Identifier: MIT */
/*
 * What a datasheet would say: geometry, times and commands. Also how everything is numbered.
 *
 * Chips, dies and planes are numbered across the drive, channel by channel. Blocks are numbered
 * row by row: block 0 of every plane, then block 1 of every plane, and so on.
 */
#ifndef NAND_PART_H
#define NAND_PART_H

#include <stdint.h>

enum nand_order { NAND_ARRIVAL_ORDER, NAND_READS_FIRST };

#define WHOLE UINT64_C(1000000) /* shares are in parts per million */

/* How the part fails. UINT64_MAX names no block. */
struct nand_faults {
    uint64_t factory_bad_blocks, program_failures, erase_failures, read_failures; /* shares */
    uint64_t wear_out, read_retries, failing_block;
};

/* Every field is 64 bits wide, so that one option table can fill them all. */
struct nand_part {
    uint64_t channels, ways, dies, planes, blocks, pages; /* each within the one before */
    uint64_t page_bytes, oob_bytes;
    uint64_t reserve_blocks; /* of each plane, in rows beyond `blocks` */
    uint64_t rated_erases;
    struct nand_faults faults;

    uint64_t read_ns, program_ns, erase_ns;
    uint64_t command_ns; /* on the channel, for each plane that a command addresses */
    uint64_t bus_bytes_per_second;

    uint64_t die_interleave; /* the dies of a chip work at the same time */
    uint64_t multi_plane, multi_plane_same_block;
    uint64_t copy_back, copy_back_same_parity;
    uint64_t cache_read, cache_program;
    uint64_t partial_programs; /* further programs that a programmed page can take */
    uint64_t one_shot_pages;   /* that a program must write together; 0 and 1 are the same */

    uint64_t order;           /* enum nand_order */
    uint64_t issues_in_order; /* a host operation is issued only once the one before has started */
    uint64_t max_overtakes;   /* reads served in a row while an older write waits */
};

struct nand_address {
    uint32_t block, page;
};

static inline uint32_t nand_shot_pages(const struct nand_part *part)
{
    return part->one_shot_pages > 1 ? (uint32_t)part->one_shot_pages : 1;
}

static inline uint32_t nand_die_count(const struct nand_part *part)
{
    return (uint32_t)(part->channels * part->ways * part->dies);
}

static inline uint32_t nand_plane_count(const struct nand_part *part)
{
    return (uint32_t)(nand_die_count(part) * part->planes);
}

static inline uint64_t nand_block_count(const struct nand_part *part)
{
    return nand_plane_count(part) * part->blocks;
}

#endif
