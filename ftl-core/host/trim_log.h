/* SPDX-License-Identifier: MIT */
/*
 * Makes Trim and Write Zeroes survive a power cut, for every scheme.
 *
 * A trim sets bits in RAM, and from then on reads see zeroes. Each region's bitmap is itself a
 * logical unit, beyond the host's, so it is written, collected and recovered like any other. A set
 * bit cancels every version of its unit that is older than the bitmap.
 *
 * The log works in rounds: snapshot the changed bitmaps; wait for all older writes, since a bit
 * that one of them cleared would otherwise bring still older data back; write the snapshots; and
 * only then unmap the units, which lets GC erase them.
 *
 * No record tells of a trim, so a bitmap that cannot be read after a cut cannot be rebuilt. Every
 * unit of its region that has not been written since is then lost: it may have been trimmed.
 */
#ifndef FTL_TRIM_LOG_H
#define FTL_TRIM_LOG_H

#include "host/allocated.h"
#include "host/buffer.h"

struct trim_region {
    /* Three bitmaps in one allocation, made at the region's first trim. */
    uint64_t *trimmed;  /* trimmed, and not written since */
    uint64_t *unlogged; /* trimmed since the last snapshot */
    uint64_t *to_unmap; /* trimmed before that snapshot */
    uint32_t next_changed, next_in_round;
    bool was_written, is_changed, is_on_flash;
    bool is_unreadable; /* its bitmap could not be read at power-on */
};

struct trim_log {
    struct buffer *buffer;
    struct trim_region *regions;
    uint32_t region_count, region_units, regions_on_flash;
    uint32_t first_changed, first_in_round; /* lists of regions, ending in NO_UNIT */
    uint32_t changed_regions;
    uint64_t unlogged_units;
    struct allocated_units allocated;
    bool is_wanted; /* another round is due */

    enum { ROUND_NONE, ROUND_SNAPSHOT, ROUND_WRITE, ROUND_WRITTEN, ROUND_UNMAP } step;
    struct task task;
    struct ledger ledger;
    struct barrier barrier;
    struct pending_unit *snapshots;
    uint32_t unmap_word;
    struct task_queue await_this_round, await_next_round;
};

void trim_log_init(struct trim_log *log, struct buffer *buffer);
void trim_log_destroy(struct trim_log *log);

static inline bool trim_log_is_trimmed(const struct trim_log *log, logical_address logical)
{
    const uint64_t *trimmed = log->regions[logical.unit / log->region_units].trimmed;
    return trimmed && bit_test(trimmed, logical.unit % log->region_units);
}

static inline void trim_log_note_write(struct trim_log *log, logical_address logical)
{
    struct trim_region *region = &log->regions[logical.unit / log->region_units];
    region->was_written = true;
    allocated_units_add(&log->allocated, logical.unit);
    if (region->trimmed)
        bit_clear(region->trimmed, logical.unit % log->region_units);
}

/* Whether every trim so far is on flash. A round that is being written still holds some. */
static inline bool trim_log_is_safe(const struct trim_log *log)
{
    return log->first_changed == NO_UNIT && log->step != ROUND_WRITE && log->step != ROUND_WRITTEN;
}

void trim_log_trim(struct trim_log *log, logical_address first, uint32_t units);

/* Starts logging the trims so far. If they are not all safe yet, adds a wait to `task`, if any. */
void trim_log_sync(struct trim_log *log, struct task *task);

/* Recovery: reloads the bitmaps, and removes from `l2p` the units that they cancel. */
void trim_log_recover(struct trim_log *log, uint32_t *l2p, bool was_cut);

/* In place of that, for a drive that has every unit written and none trimmed. */
void trim_log_note_full(struct trim_log *log);

/* Once the scheme has recovered: starts to replace unreadable bitmaps, and the units they lost. */
void trim_log_repair(struct trim_log *log, bool was_cut);

#endif
