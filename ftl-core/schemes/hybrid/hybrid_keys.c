/* SPDX-License-Identifier: MIT */
/* The sizes of a hybrid scheme, and what makes them illegal. */
#include "schemes/hybrid/hybrid.h"

#include "config/messages.h"

#include <inttypes.h>

#define AUTO_SEQUENTIAL_PARTS 8
#define AUTO_SEQUENTIAL_MOST 4
#define HOST_BYTES_PER_LOG_PAGE 12
#define HOST_BYTES_PER_BLOCK 96

struct chip_shape hybrid_shape(const struct settings *settings)
{
    const struct nand_part *part = &settings->nand;
    bool is_split = settings->ftl.split != SPLIT_NONE;
    uint32_t instances = is_split ? (uint32_t)(part->channels * part->ways) : 1;
    return (struct chip_shape){
        .instances = instances,
        .channels = is_split ? 1 : (uint32_t)part->channels,
        .planes = nand_plane_count(part) / instances,
        .blocks = (uint32_t)(nand_block_count(part) / instances),
        .block_pages = (uint32_t)part->pages,
        .logical_blocks =
            (uint32_t)divide_up(divide_up(settings->logical_units, instances), part->pages),
    };
}

uint64_t hybrid_spare_blocks(const struct settings *settings, uint64_t reserved)
{
    struct chip_shape shape = hybrid_shape(settings);
    return shape.blocks - min_u64(shape.logical_blocks + reserved, shape.blocks);
}

bool hybrid_configure(struct settings *settings, uint64_t room, uint64_t least_logs,
                      ftl_error *error)
{
    uint64_t *logs = &settings->hybrid.log_blocks;
    uint64_t *sequential = &settings->hybrid.sequential_logs;
    bool has_sequential = scheme_of(settings)->keys & KEYS_SEQUENTIAL_LOGS;
    if (has_sequential && *sequential != AUTO)
        least_logs = *sequential + 1;
    if (*logs == AUTO)
        *logs = max_u64(room, least_logs);
    if (*logs < least_logs)
        return refuse(error,
                      "%s needs a random log beside its sequential ones. Set hybrid.log_blocks to "
                      "at least %" PRIu64 ".",
                      scheme_of(settings)->name, least_logs);
    if (has_sequential && *sequential == AUTO)
        *sequential = min_u64(max_u64(*logs / AUTO_SEQUENTIAL_PARTS, 1), AUTO_SEQUENTIAL_MOST);
    if (settings->hybrid.flush_pages == AUTO)
        settings->hybrid.flush_pages = 1;
    return true;
}

uint64_t hybrid_units_beside(const struct settings *settings, uint64_t reserved)
{
    struct chip_shape shape = hybrid_shape(settings);
    uint64_t blocks = shape.blocks - min_u64(settings->hybrid.log_blocks + reserved, shape.blocks);
    return blocks * shape.block_pages * shape.instances;
}

uint64_t hybrid_max_units(const struct settings *settings)
{
    return hybrid_units_beside(settings, RESERVED_BLOCKS);
}

/* At most: a log map, or the superblock scheme's page table. */
uint64_t hybrid_host_bytes(const struct settings *settings)
{
    uint64_t log_pages =
        settings->hybrid.log_blocks * hybrid_shape(settings).instances * settings->nand.pages;
    return max_u64(log_pages * HOST_BYTES_PER_LOG_PAGE,
                   settings->logical_units * sizeof(uint32_t)) +
           nand_block_count(&settings->nand) * HOST_BYTES_PER_BLOCK;
}

uint64_t hybrid_merge_ns(const struct settings *settings)
{
    const struct nand_part *part = &settings->nand;
    uint64_t bus_ns = part->command_ns + transfer_ns((uint32_t)(part->page_bytes + part->oob_bytes),
                                                     part->bus_bytes_per_second);
    uint64_t merge_ns = part->erase_ns;
    for (struct nand_address address = {0, 0}; address.page < part->pages; address.page++)
        merge_ns += nand_read_ns(part, address) + nand_program_ns(part, address) + 2 * bus_ns;
    return merge_ns;
}
