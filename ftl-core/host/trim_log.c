/* SPDX-License-Identifier: MIT */
#include "host/trim_log.h"

#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

#define BUFFER_PARTS 4
#define TRIMS_PER_BITMAP 32

static void run_round(struct task *task);

void trim_log_init(struct trim_log *log, struct buffer *buffer)
{
    const struct settings *settings = buffer->flash->settings;
    uint32_t regions = settings->logical_units - settings->host_units;
    *log = (struct trim_log){
        .buffer = buffer,
        .regions = table_create(regions, sizeof *log->regions),
        .region_count = regions,
        .region_units = trim_region_units(settings),
        .first_changed = NO_UNIT,
        .allocated = allocated_units_create(settings->host_units),
        .task = {.run = run_round, .ledger = &log->ledger},
        .barrier = {.task = &log->task},
    };
}

void trim_log_destroy(struct trim_log *log)
{
    for (uint32_t index = 0; index < log->region_count; index++)
        free(log->regions[index].trimmed);
    table_destroy(log->regions);
    table_destroy(log->allocated.bits);
}

static uint32_t region_words(const struct trim_log *log)
{
    return log->region_units / 64;
}

static logical_address bitmap_address(const struct trim_log *log, uint32_t index)
{
    return (logical_address){log->buffer->flash->settings->host_units + index};
}

static struct trim_region *open_region(struct trim_log *log, uint32_t index)
{
    struct trim_region *region = &log->regions[index];
    if (!region->trimmed) {
        region->trimmed = allocate(3 * (size_t)region_words(log), sizeof *region->trimmed);
        region->unlogged = region->trimmed + region_words(log);
        region->to_unmap = region->unlogged + region_words(log);
    }
    return region;
}

static void mark_changed(struct trim_log *log, uint32_t index)
{
    struct trim_region *region = &log->regions[index];
    if (region->is_changed)
        return;
    region->is_changed = true;
    log->changed_regions++;
    region->next_changed = log->first_changed;
    log->first_changed = index;
}

static void trim_in_region(struct trim_log *log, uint32_t index, uint32_t from, uint32_t to)
{
    struct trim_region *region = open_region(log, index);
    while (from < to) {
        uint32_t bits = (uint32_t)min_u64(64 - from % 64, to - from);
        uint64_t mask = UINT64_MAX >> (64 - bits) << (from % 64);
        uint64_t fresh = mask & ~region->trimmed[from / 64];
        region->trimmed[from / 64] |= fresh;
        region->unlogged[from / 64] |= fresh;
        allocated_units_remove(&log->allocated, (index * log->region_units + from) / 64, mask);
        log->unlogged_units += (uint64_t)__builtin_popcountll(fresh);
        if (fresh)
            mark_changed(log, index);
        from += bits;
    }
}

/*
 * Trimmed space is no use to GC until it is logged, but a round pads the buffer's open pages and
 * writes each changed bitmap. So a round waits until its trims outweigh both. That holds back at
 * most 32 units of a region's 32,768 (at 4 KiB), or a share of the buffer, whichever is more.
 */
static bool is_worth_a_round(const struct trim_log *log)
{
    const struct buffer *buffer = log->buffer;
    uint64_t bitmaps_worth = buffer->slots ? (uint64_t)TRIMS_PER_BITMAP * log->changed_regions : 0;
    return log->unlogged_units >
           max_u64(max_u64(buffer->hold_units, buffer->slots / BUFFER_PARTS), bitmaps_worth);
}

OFF_THE_HOT_PATH void trim_log_trim(struct trim_log *log, logical_address first, uint32_t units)
{
    for (uint32_t unit = first.unit, end = first.unit + units; unit < end;) {
        uint32_t index = unit / log->region_units;
        uint32_t from = unit % log->region_units;
        uint32_t count = (uint32_t)min_u64(log->region_units - from, end - unit);
        if (log->regions[index].was_written)
            trim_in_region(log, index, from, from + count);
        unit += count;
    }
    if (is_worth_a_round(log))
        trim_log_sync(log, NULL);
}

OFF_THE_HOT_PATH void trim_log_sync(struct trim_log *log, struct task *task)
{
    bool has_changes = log->first_changed != NO_UNIT;
    if (task && !trim_log_is_safe(log))
        task_park(has_changes ? &log->await_next_round : &log->await_this_round, task);
    log->is_wanted |= has_changes;
    if (log->is_wanted && log->step == ROUND_NONE) {
        log->step = ROUND_SNAPSHOT;
        task_schedule(log->buffer->engine, &log->task);
    }
}

static void take_snapshots(struct trim_log *log)
{
    struct buffer *buffer = log->buffer;
    size_t bytes = log->region_units / 8;
    log->task.owner = engine_new_owner(buffer->engine, NO_FLOW);
    ledger_open(&log->ledger, engine_now(buffer->engine));
    buffer_await_all(buffer, &log->barrier);

    log->first_in_round = log->first_changed;
    for (uint32_t index = log->first_changed; index != NO_UNIT;) {
        struct trim_region *region = &log->regions[index];
        struct pending_unit *snapshot =
            pending_add(buffer->pending, bitmap_address(log, index),
                        contents_store(&buffer->flash->contents, region->trimmed));
        snapshot->next_to_stage = log->snapshots;
        log->snapshots = snapshot;
        memcpy(region->to_unmap, region->unlogged, bytes);
        memset(region->unlogged, 0, bytes);
        region->is_changed = false;
        index = region->next_in_round = region->next_changed;
    }
    log->first_changed = NO_UNIT;
    log->unlogged_units = log->changed_regions = 0;
    log->is_wanted = false;
    log->await_this_round = log->await_next_round;
    log->await_next_round = (struct task_queue){0};
}

static void write_snapshots(struct trim_log *log)
{
    while (log->snapshots) {
        struct pending_unit *snapshot = log->snapshots;
        log->snapshots = snapshot->next_to_stage;
        snapshot->waiter = &log->task;
        log->task.waits++;
        buffer_stage(log->buffer, snapshot);
    }
    buffer_seal_urgent(log->buffer);
}

/*
 * Returns false if the scheme has to wait. A unit that was written again since is left alone, even
 * if it has been trimmed once more: that trim is not on flash yet.
 */
static bool unmap_region(struct trim_log *log, uint32_t index)
{
    struct scheme *scheme = log->buffer->scheme;
    struct trim_region *region = &log->regions[index];
    for (; log->unmap_word < region_words(log); log->unmap_word++) {
        uint64_t *word = &region->to_unmap[log->unmap_word];
        *word &= region->trimmed[log->unmap_word] & ~region->unlogged[log->unmap_word];
        for (; *word; *word &= *word - 1) {
            logical_address logical = {index * log->region_units + log->unmap_word * 64 +
                                       (uint32_t)__builtin_ctzll(*word)};
            struct access access = {.retry = &log->task};
            if (!scheme->type->unmap(scheme, logical, &access))
                return false;
        }
    }
    log->unmap_word = 0;
    log->regions_on_flash += !region->is_on_flash;
    region->is_on_flash = true;
    return true;
}

static void run_round(struct task *task)
{
    struct trim_log *log = CONTAINER_OF(task, struct trim_log, task);
    if (log->step == ROUND_SNAPSHOT) {
        take_snapshots(log);
        log->step = ROUND_WRITE;
        if (task->waits)
            return;
    }
    if (log->step == ROUND_WRITE) {
        write_snapshots(log);
        log->step = ROUND_WRITTEN;
        return;
    }
    log->step = ROUND_UNMAP;
    for (struct task *waiter; (waiter = task_queue_take(&log->await_this_round));)
        task_release(log->buffer->engine, waiter, &log->ledger, true);
    while (log->first_in_round != NO_UNIT) {
        if (!unmap_region(log, log->first_in_round))
            return;
        log->first_in_round = log->regions[log->first_in_round].next_in_round;
    }
    log->step = ROUND_NONE;
    if (log->is_wanted)
        trim_log_sync(log, NULL);
}

/*
 * Sets the bit of each unit that the bitmap may have cancelled, and unmaps it. After a shutdown
 * those are just the unmapped ones. Every copy of the bitmap is given up, so that a second cut in
 * the repair comes to the same answer.
 */
static void replace_unreadable(struct trim_log *log, uint32_t index, struct record bitmap,
                               uint32_t *l2p, bool was_cut)
{
    struct flash *flash = log->buffer->flash;
    uint32_t first = index * log->region_units;
    log->regions[index].is_unreadable = true;
    for (uint32_t unit = first;
         unit - first < log->region_units && unit < flash->settings->host_units; unit++) {
        if (was_cut && l2p[unit] && flash->sequences[unit_unpack(l2p[unit])] < bitmap.sequence)
            l2p[unit] = unit_pack(NO_UNIT);
        if (!l2p[unit])
            bit_set(log->regions[index].trimmed, unit - first);
    }
    for (physical_address at = {0}; was_cut && at.unit < flash->settings->physical_units;
         at.unit++) {
        if (flash_logical(flash, at).unit == bitmap.logical.unit && flash_is_readable(flash, at))
            flash_amend(flash, at, LOST);
    }
}

static void recover_region(struct trim_log *log, uint32_t index, uint32_t *l2p, bool was_cut)
{
    struct flash *flash = log->buffer->flash;
    physical_address stored = {unit_unpack(l2p[bitmap_address(log, index).unit])};
    if (!is_mapped(stored))
        return;
    struct record bitmap = flash_record(flash, stored);
    struct trim_region *region = open_region(log, index);
    region->is_on_flash = region->was_written = true;
    log->regions_on_flash++;
    bitmap.contents = flash_fetch(flash, stored);
    if (is_lost(bitmap.contents)) {
        replace_unreadable(log, index, bitmap, l2p, was_cut);
        return;
    }
    contents_copy(&flash->contents, bitmap.contents, 0, log->region_units / 8, region->trimmed);

    for (uint32_t bit = 0; bit < log->region_units; bit++) {
        if (!bit_test(region->trimmed, bit))
            continue;
        uint32_t *entry = &l2p[index * log->region_units + bit];
        /* A drive without sequence numbers was shut down cleanly, and had unmapped its trims. */
        if (*entry &&
            (!flash->sequences || flash->sequences[unit_unpack(*entry)] > bitmap.sequence))
            bit_clear(region->trimmed, bit);
        else
            *entry = unit_pack(NO_UNIT);
    }
}

void trim_log_recover(struct trim_log *log, uint32_t *l2p, bool was_cut)
{
    for (uint32_t index = 0; index < log->region_count; index++) {
        struct trim_region *region = &log->regions[index];
        uint64_t end = min_u64((index + UINT64_C(1)) * log->region_units,
                               log->buffer->flash->settings->host_units);
        for (uint32_t unit = index * log->region_units; unit < end && !region->was_written; unit++)
            region->was_written = l2p[unit] != 0;
        recover_region(log, index, l2p, was_cut);
        for (uint32_t unit = index * log->region_units; unit < end && region->was_written; unit++) {
            if (l2p[unit])
                allocated_units_add(&log->allocated, unit);
        }
    }
}

void trim_log_note_full(struct trim_log *log)
{
    for (uint32_t index = 0; index < log->region_count; index++)
        log->regions[index].was_written = true;
    allocated_units_add_all(&log->allocated);
}

/* The lost units are written as such. The new bitmap waits for them, as for any older write. */
void trim_log_repair(struct trim_log *log, bool was_cut)
{
    for (uint32_t index = 0; index < log->region_count; index++) {
        if (!log->regions[index].is_unreadable)
            continue;
        for (uint32_t bit = 0; was_cut && bit < log->region_units; bit++) {
            logical_address logical = {index * log->region_units + bit};
            if (!bit_test(log->regions[index].trimmed, bit))
                continue;
            trim_log_note_write(log, logical);
            buffer_stage(log->buffer, pending_add(log->buffer->pending, logical, LOST));
            log->buffer->flash->array.counters.lost_units++;
        }
        mark_changed(log, index);
    }
    trim_log_sync(log, NULL);
}
