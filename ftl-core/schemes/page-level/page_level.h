/* SPDX-License-Identifier: MIT */
/*
 * What all page-level schemes share: a log of data blocks, with its dispatcher and its GC. Such a
 * scheme embeds `struct page_level` first, and adds only its map.
 *
 * A unit enters the map when its program has finished, never before. So the old version stays valid
 * until the new one is safe, and no erase can destroy the only copy.
 */
#ifndef FTL_PAGE_LEVEL_H
#define FTL_PAGE_LEVEL_H

#include "space/collector.h"
#include "space/dispatcher.h"

struct page_map {
    /* Maps the unit to `address`, which may be NOWHERE, and says where it was. */
    bool (*update)(struct scheme *scheme, logical_address logical, physical_address address,
                   struct access *access, physical_address *old);
    struct collector_map gc; /* its context is the scheme */
};

struct page_level {
    struct scheme scheme;
    const struct page_map *map;
    struct space space;
    struct dispatcher dispatcher;
    struct collector collector;
};

/* Data takes the first `rows` blocks of each plane. */
void page_level_init(struct page_level *level, const struct scheme_context *context,
                     const struct page_map *map, uint32_t rows);
void page_level_release(struct page_level *level);

/* A scheme that changes the layout first uses these in place of page_level_init(). */
struct space_layout page_level_layout(const struct settings *settings, uint32_t rows);
void page_level_init_in(struct page_level *level, const struct scheme_context *context,
                        const struct page_map *map, struct space_layout layout);
uint64_t page_level_max_units(const struct settings *settings, struct space_layout layout);

/* Rebuilds the log. Afterwards `recovered->l2p` is the map. */
void page_level_recover(struct page_level *level, struct recovered *recovered);

/* Returns the scheme's status, except for `ram_bytes`, which the map adds. */
struct scheme_status page_level_status(const struct page_level *level);

/* Stops unless `address` is valid and holds `logical`. */
void page_level_check_unit(const struct page_level *level, logical_address logical,
                           physical_address address);

/* For `struct scheme_type`. */
uint32_t page_level_lane_of(const struct scheme *scheme, logical_address logical);
void page_level_write(struct scheme *scheme, struct host_page *page);
bool page_level_commit(struct scheme *scheme, struct host_page *page);
bool page_level_unmap(struct scheme *scheme, logical_address logical, struct access *access);
bool page_level_relocate(struct scheme *scheme, uint32_t block, enum nand_purpose why);
uint32_t page_level_complete_word_lines(struct scheme *scheme, struct task *task);
void page_level_set_idle(struct scheme *scheme, bool is_idle);
uint64_t page_level_reclaim_unit_size(const struct scheme *scheme);
uint64_t page_level_reclaim_unit_left(const struct scheme *scheme, uint32_t handle);
bool page_level_leave_reclaim_unit(struct scheme *scheme, uint32_t handle);

void page_level_save(const struct scheme *scheme, struct checkpoint *checkpoint);

#define LOG_MODULES &space_module, &streams_module, &fdp_module
#define PAGE_LEVEL_MODULES LOG_MODULES, &allocation_module

#define PAGE_LEVEL_STEPS                                                                           \
    .lane_of = page_level_lane_of, .write = page_level_write, .commit = page_level_commit,         \
    .unmap = page_level_unmap, .set_idle = page_level_set_idle,                                    \
    .complete_word_lines = page_level_complete_word_lines,                                         \
    .reclaim_unit_size = page_level_reclaim_unit_size,                                             \
    .reclaim_unit_left = page_level_reclaim_unit_left,                                             \
    .leave_reclaim_unit = page_level_leave_reclaim_unit

/* Further steps, for a map that takes no blocks and never waits. */
uint64_t ram_map_max_units(const struct settings *settings);
void ram_map_check(struct scheme *scheme);

#define RAM_MAP_STEPS                                                                              \
    PAGE_LEVEL_STEPS, .max_logical_units = ram_map_max_units, .save = page_level_save,             \
                      .relocate = page_level_relocate, .check = ram_map_check

#endif
