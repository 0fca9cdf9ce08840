/* SPDX-License-Identifier: MIT */
/* The value of every key, and what follows from them. options.c documents the keys. */
#ifndef FTL_SETTINGS_H
#define FTL_SETTINGS_H

#include "part.h"

#include <stdbool.h>

#define AUTO UINT64_MAX /* a key that resolution derives, or that names nothing */

enum block_choice { FIRST_FIT, WEAR_AWARE };
enum gc_policy { GC_GREEDY, GC_COST_BENEFIT, GC_FIFO, GC_D_CHOICES };
enum gc_span { SPAN_PLANE, SPAN_DIE, SPAN_DRIVE };
enum split { SPLIT_NONE, SPLIT_WC, SPLIT_CW, SPLIT_HWC, SPLIT_HCW };
enum media_data { DATA_KEEP, DATA_NONE };

struct gc_settings {
    uint64_t policy, choices, span, step_pages;
    uint64_t foreground_blocks, background_blocks, idle_blocks, idle_ns;
    uint64_t is_paced, wear_spread;
};

/* What each step of a cached map costs the firmware. */
struct firmware_costs {
    uint64_t hit_ns, second_hit_ns, miss_ns, flush_ns, scan_ns;
};

struct settings {
    struct nand_part nand;

    struct {
        uint64_t scheme, spare, capacity_bytes, unit_bytes, allocation, block_choice, split;
    } ftl;
    struct gc_settings gc;
    struct {
        uint64_t cache_bytes, first_level_bytes, line_entries, ways, page_bytes, blocks;
    } map;
    struct firmware_costs dftl, cdftl;
    uint64_t dftl_batches;
    struct {
        struct firmware_costs costs;
        uint64_t log_share, appends, ecc_bytes;
    } lsftl;
    struct {
        struct firmware_costs costs;
        uint64_t low_watermark, high_watermark;
    } fmmu;
    struct {
        uint64_t log_blocks, sequential_logs, flush_pages;
    } hybrid;
    struct {
        uint64_t associativity;
    } kast;
    struct {
        uint64_t blocks, log_blocks;
    } superblock;
    struct {
        uint64_t channels, gc_threshold, idle_ns;
    } vbp;
    struct {
        uint64_t bytes, hold, idle_ns, is_protected;
    } buffer;
    struct {
        uint64_t cores, command_ns;
    } controller;
    struct {
        uint64_t lba_bytes, link_bytes_per_second, link_duplex, queue_depth;
    } host;
    struct {
        uint64_t data;
    } media;
    struct {
        uint64_t wrong_map_entry, unreadable_lba;
    } fault;

    /* Derived. A page here is what one program writes: a whole shot, on one-shot NAND. */
    uint32_t pages_per_block;
    uint32_t units_per_page, units_per_block;
    uint32_t physical_units;
    uint32_t host_units;
    uint32_t logical_units; /* the host's, then the trim log's */
};

/* The host units that one unit of the trim log describes, at a bit each. */
static inline uint32_t trim_region_units(const struct settings *settings)
{
    return (uint32_t)settings->ftl.unit_bytes * 8;
}

#endif
