/* SPDX-License-Identifier: MIT */
/*
 * The three merges, for every scheme with log blocks.
 *
 *     switch   a log holds a whole block in order, and becomes its data block
 *     partial  it holds a prefix in order; the rest is copied in first
 *     full     the newest copy of each page goes to a fresh block
 */
#include "schemes/hybrid/log_blocks.h"

static physical_address take_surveyed(struct log_ftl *ftl, uint32_t logical)
{
    physical_address address = instance_recovered(&ftl->instance, ftl->survey->l2p, logical);
    if (is_mapped(address))
        instance_invalidate(&ftl->instance, address);
    return address;
}

static bool is_surveyed(const struct log_ftl *ftl, uint32_t logical_block)
{
    return ftl->survey && !ftl->survey->is_settled[logical_block];
}

/* Extents that recovery found are in no map, and go when their last page does. */
static void retire_surveyed(struct log_ftl *ftl, uint32_t logical_block)
{
    struct survey *survey = ftl->survey;
    uint32_t pages = ftl->instance.shape.block_pages;
    survey->is_settled[logical_block] = true;
    for (uint32_t logical = logical_block * pages; logical < (logical_block + 1) * pages;
         logical++) {
        if (!is_mapped(instance_recovered(&ftl->instance, survey->l2p, logical)))
            continue;
        uint32_t extent = survey->extents[instance_logical(&ftl->instance, logical).unit];
        if (--survey->live_pages[extent & ~VIRTUAL] == 0)
            ftl->source->retire(ftl, extent);
    }
}

/* Copies from offset `first` on, makes `extent` the data block, and retires the old one. */
static struct op *fill_and_adopt(struct log_ftl *ftl, uint32_t logical_block, uint32_t extent,
                                 uint32_t first, bool takes_logs)
{
    struct instance *instance = &ftl->instance;
    struct data_block *block = &ftl->blocks[logical_block];
    uint32_t pages = instance->shape.block_pages;
    uint32_t old = unit_unpack(block->extent);
    uint32_t next_page = first;
    struct op *copies = NULL;
    for (uint32_t offset = first; offset < pages; offset++) {
        uint32_t logical = logical_block * pages + offset;
        if (!takes_logs && !instance_is_valid(instance, extent_page(ftl, old, offset)))
            continue;
        physical_address from = is_surveyed(ftl, logical_block) ? take_surveyed(ftl, logical)
                                                                : log_ftl_take(ftl, logical);
        if (!is_mapped(from))
            continue;
        struct op *copy = instance_copy(instance, from, extent_page(ftl, extent, offset));
        /* A plain block's programs finish in order, so the last stands for all. */
        copies = extent & VIRTUAL ? op_join(copies, copy, 0) : copy;
        block->live_pages++;
        next_page = offset + 1;
        ++*(takes_logs ? &instance->counters->merge_copies
                       : &instance->shared_counters->gc_moved_units);
    }
    copies = instance_end_copies(instance, copies);
    block->extent = unit_pack(extent);
    block->next_page = (uint16_t)(extent & VIRTUAL ? pages : next_page);
    if (is_surveyed(ftl, logical_block))
        retire_surveyed(ftl, logical_block);
    else if (old != NO_BLOCK)
        ftl->source->retire(ftl, old);
    return copies;
}

struct op *move_logical_block(struct log_ftl *ftl, uint32_t logical_block, uint32_t extent,
                              bool takes_logs)
{
    takes_logs |= is_surveyed(ftl, logical_block);
    struct op *copies = fill_and_adopt(ftl, logical_block, extent, 0, takes_logs);
    struct log *log = own_log_of(ftl, logical_block);
    if (log && takes_logs) {
        log_close(ftl, log);
        ftl->source->retire(ftl, log->extent);
    }
    return copies;
}

static void merge_fully(struct log_ftl *ftl, uint32_t logical_block)
{
    uint32_t extent = ftl->source->take(ftl, FOR_MERGE, logical_block);
    if (extent != NO_BLOCK)
        instance_finish_merge(&ftl->instance, MERGE_FULL,
                              move_logical_block(ftl, logical_block, extent, true));
}

void log_ftl_evict(struct instance *instance, uint32_t logical)
{
    merge_fully((struct log_ftl *)instance, logical / instance->shape.block_pages);
}

void merge_own_log(struct log_ftl *ftl, struct log *log)
{
    struct instance *instance = &ftl->instance;
    if (!log->is_in_order) {
        merge_fully(ftl, log->lbn);
        return;
    }
    /* The prefix stays where it is, and only changes maps. */
    for (uint32_t page = 0; page < log->used_pages; page++) {
        uint32_t logical = log_logical_at(ftl, log, page);
        if (logical == NO_UNIT)
            continue;
        instance_validate(instance, log_ftl_take(ftl, logical));
        ftl->blocks[log->lbn].live_pages++;
    }
    log_close(ftl, log);
    instance_finish_merge(
        instance, log->used_pages == instance->shape.block_pages ? MERGE_SWITCH : MERGE_PARTIAL,
        fill_and_adopt(ftl, log->lbn, log->extent, log->used_pages, true));
}

bool write_to_new_own_log(struct log_ftl *ftl, uint32_t logical, struct host_page *page)
{
    if (ftl->own_log_count == ftl->own_log_limit) {
        merge_own_log(ftl, CONTAINER_OF(ftl->own_logs.next, struct log, link));
        return false;
    }
    struct log *log = log_open(ftl, logical / ftl->instance.shape.block_pages);
    if (log)
        log_append(ftl, log, logical, page);
    return log != NULL;
}

/* One step of reclaiming `ftl->victim`: a full merge, or when none is left, its erase. */
static void merge_victim(struct log_ftl *ftl)
{
    struct log *victim = ftl->victim;
    for (uint32_t page = 0; victim->live_pages > 0; page++) {
        uint32_t logical = log_logical_at(ftl, victim, page);
        if (logical != NO_UNIT) {
            log_ftl_evict(&ftl->instance, logical);
            return;
        }
    }
    ftl->victim = NULL;
    log_close(ftl, victim);
    ftl->source->retire(ftl, victim->extent);
    ftl->instance.shared_counters->gc_runs++;
}

bool log_ftl_tidy(struct instance *instance)
{
    struct log_ftl *ftl = (struct log_ftl *)instance;
    if (ftl->full_own_log)
        merge_own_log(ftl, ftl->full_own_log);
    else if (ftl->victim)
        merge_victim(ftl);
    else
        return false;
    return true;
}
