/* SPDX-License-Identifier: MIT */
/* The keys, counters and sizes of a hybrid scheme, and what makes the sizes illegal. */
#include "schemes/hybrid/hybrid.h"

#include "support/messages.h"

#include <inttypes.h>

#define AUTO_SEQUENTIAL_PARTS 8
#define AUTO_SEQUENTIAL_MOST 4
#define HOST_BYTES_PER_LOG_PAGE 12
#define HOST_BYTES_PER_BLOCK 96

CHOICES(splits, "none", "WC", "CW", "HWC", "HCW")
CHOICES(copy_rules, "pipelined", "serial")
CHOICES(erase_rules, "at-once", "in-merge", "after-write")
CONDITION(buffered_hybrid, struct hybrid_keys, settings->buffer_bytes > 0,
          "to hybrid schemes with buffer.size above 0");

static const struct option keys[] = {
    {KEY("ftl.split", struct hybrid_keys, split, CHOICE, "none"), .is_fixed = true,
     .choice = splits,
     .help = "Gives each chip an FTL of its own. The letters are address fields, high to low, so "
             "WC stripes channels first; H puts them above the block number."},
    {KEY("hybrid.log_blocks", struct hybrid_keys, log_blocks, COUNT, "auto"), .is_fixed = true,
     .takes_blocks = true, RANGE(1, MOST),
     .help = "The log blocks of the drive, or of each chip if it is split; auto is all of the "
             "spare, or half for "
             "vbp-fast."},
    {KEY("hybrid.flush_pages", struct hybrid_keys, flush_pages, COUNT, "auto"), RANGE(1, 65536),
     .condition = &buffered_hybrid,
     .help = "Pages that the buffer lets go at once. Above 1, a logical block's pages go together. "
             "Auto is a Big-page for vbp-fast, and otherwise 1."},
    {KEY("hybrid.copy", struct hybrid_keys, copies_serially, CHOICE, "pipelined"),
     .choice = copy_rules,
     .help = "A merge programs each page as soon as it has been read, by copy-back if it can; or "
             "reads all into RAM first."},
    {KEY("hybrid.erase", struct hybrid_keys, erase_rule, CHOICE, "at-once"), .choice = erase_rules,
     .help = "When the blocks that a merge empties are erased: queued at once, while the FTL goes "
             "on; one by one, while it waits; or queued behind the write that caused the merge."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    (void)settings;
    const struct merge_counters *counters = own;
    figures_enter(out, "merges.");
    put_count(out, "switch", counters->merges[MERGE_SWITCH]);
    put_count(out, "partial", counters->merges[MERGE_PARTIAL]);
    put_count(out, "full", counters->merges[MERGE_FULL]);
    put_count(out, "copied_pages", counters->merge_copies);
    put_count(out, "longest_ns", counters->longest_merge_ns);
    put_count(out, "longest_stall_ns", counters->longest_stall_ns);
}

const struct module hybrid_module = {
    .applies = "to bast, fast, kast, superblock and vbp-fast",
    .keys = keys,
    .keys_size = sizeof(struct hybrid_keys),
    .counters_size = sizeof(struct merge_counters),
    .report = report,
};

struct sequential_keys {
    uint64_t logs;
};

static const struct option sequential_options[] = {
    {KEY("hybrid.sequential_logs", struct sequential_keys, logs, COUNT, "auto"), .is_fixed = true,
     RANGE(1, MOST),
     .help = "The log blocks that take sequential writes; auto is an eighth, from 1 to 4."},
    {0},
};

const struct module sequential_logs_module = {
    .applies = "to fast, kast and vbp-fast",
    .keys = sequential_options,
    .keys_size = sizeof(struct sequential_keys),
};

static uint64_t *sequential_logs_of(const struct settings *settings)
{
    struct sequential_keys *own = keys_of(settings, &sequential_logs_module);
    return &own->logs;
}

uint32_t hybrid_sequential_logs(const struct settings *settings)
{
    return (uint32_t)*sequential_logs_of(settings);
}

struct instance_shape hybrid_shape(const struct settings *settings)
{
    const struct nand_part *part = &settings->nand;
    uint64_t split = hybrid_keys_of(settings)->split;
    bool is_split = split != SPLIT_NONE;
    uint32_t instances = is_split ? (uint32_t)(part->channels * part->ways) : 1;
    return (struct instance_shape){
        .instances = instances,
        .channels = is_split ? 1 : (uint32_t)part->channels,
        .planes = nand_plane_count(part) / instances,
        .blocks = (uint32_t)(nand_block_count(part) / instances),
        .block_pages = (uint32_t)part->pages,
        .logical_blocks =
            (uint32_t)divide_up(divide_up(settings->logical_units, instances), part->pages),
        .is_split_high = split == SPLIT_HWC || split == SPLIT_HCW,
    };
}

uint64_t hybrid_spare_blocks(const struct settings *settings, uint64_t reserved)
{
    struct instance_shape shape = hybrid_shape(settings);
    return shape.blocks - min_u64(shape.logical_blocks + reserved, shape.blocks);
}

bool hybrid_configure(struct settings *settings, uint64_t room, uint64_t least_logs,
                      ftl_error *error)
{
    uint64_t *logs = &hybrid_keys_of(settings)->log_blocks;
    uint64_t *sequential = sequential_logs_of(settings);
    bool has_sequential = settings_use(settings, &sequential_logs_module);
    if (has_sequential && *sequential != AUTO)
        least_logs = *sequential + 1;
    if (*logs == AUTO)
        *logs = max_u64(room, least_logs);
    if (*logs < least_logs)
        return refuse(error,
                      "%s needs a random log beside its sequential ones. Set hybrid.log_blocks to "
                      "at least %" PRIu64 ".",
                      settings->scheme_name, least_logs);
    if (has_sequential && *sequential == AUTO)
        *sequential = min_u64(max_u64(*logs / AUTO_SEQUENTIAL_PARTS, 1), AUTO_SEQUENTIAL_MOST);
    if (hybrid_keys_of(settings)->flush_pages == AUTO)
        hybrid_keys_of(settings)->flush_pages = 1;
    return true;
}

uint64_t hybrid_units_beside(const struct settings *settings, uint64_t reserved)
{
    struct instance_shape shape = hybrid_shape(settings);
    uint64_t blocks =
        shape.blocks - min_u64(hybrid_keys_of(settings)->log_blocks + reserved, shape.blocks);
    return blocks * shape.block_pages * shape.instances;
}

uint64_t hybrid_max_units(const struct settings *settings)
{
    return hybrid_units_beside(settings, RESERVED_BLOCKS);
}

/* At most: a log map, or the superblock scheme's page table. */
uint64_t hybrid_host_bytes(const struct settings *settings)
{
    uint64_t log_pages = hybrid_keys_of(settings)->log_blocks * hybrid_shape(settings).instances *
                         settings->nand.pages;
    return max_u64(log_pages * HOST_BYTES_PER_LOG_PAGE,
                   settings->logical_units * sizeof(uint32_t)) +
           nand_block_count(&settings->nand) * HOST_BYTES_PER_BLOCK;
}

uint64_t hybrid_merge_ns(const struct settings *settings)
{
    const struct nand_part *part = &settings->nand;
    uint64_t bus_ns = part->command_ns + transfer_ns((uint32_t)(part->page_bytes + part->oob_bytes),
                                                     part->bus_bytes_per_second);
    uint64_t merge_ns = nand_erase_ns(part);
    for (struct nand_address address = {0, 0}; address.page < part->pages; address.page++)
        merge_ns += nand_read_ns(part, address) + nand_program_ns(part, address) + 2 * bus_ns;
    return merge_ns;
}
