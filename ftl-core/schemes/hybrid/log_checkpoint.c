/* SPDX-License-Identifier: MIT */
/*
 * A clean shutdown keeps the logs. The metadata of an extent holds its use in the top two bits, and
 * below them a data block's logical block, or a log's place in order.
 */
#include "schemes/hybrid/log_blocks.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>

#define USE_SHIFT 30
#define NUMBER_MASK ((UINT32_C(1) << USE_SHIFT) - 1)

enum saved_use { UNUSED, DATA, OWN_LOG, SHARED_LOG };

static void describe_extent(const struct instance *instance, uint32_t *block_metadata,
                            uint32_t extent, enum saved_use use, uint32_t number)
{
    block_metadata[instance_block(instance, extent & ~VIRTUAL)] =
        (uint32_t)use << USE_SHIFT | number;
}

void log_ftl_save(const struct instance *instance, uint32_t *block_metadata)
{
    const struct log_ftl *ftl = (const struct log_ftl *)instance;
    for (uint32_t block = 0; block < instance->shape.logical_blocks; block++) {
        if (ftl->blocks[block].extent)
            describe_extent(instance, block_metadata, unit_unpack(ftl->blocks[block].extent), DATA,
                            block);
    }
    uint32_t place = 0;
    for (enum saved_use use = OWN_LOG; use <= SHARED_LOG; use++) {
        const struct list *logs = use == OWN_LOG ? &ftl->own_logs : &ftl->shared_logs;
        for (struct list *link = logs->next; link != logs; link = link->next)
            describe_extent(instance, block_metadata, CONTAINER_OF(link, struct log, link)->extent,
                            use, place++);
    }
}

static bool revalidate(struct log_ftl *ftl, const struct checkpoint *checkpoint,
                       physical_address address)
{
    bool is_valid = bit_test(checkpoint->valid, address.unit);
    if (is_valid)
        instance_validate(&ftl->instance, address);
    return is_valid;
}

static void resume_data(struct log_ftl *ftl, const struct checkpoint *checkpoint, uint32_t index,
                        uint32_t logical_block)
{
    ENSURE(logical_block < ftl->instance.shape.logical_blocks);
    struct data_block *block = &ftl->blocks[logical_block];
    uint32_t extent = ftl->source->extent_at(ftl, index);
    block->extent = unit_pack(extent);
    block->next_page = extent_next_page(ftl, extent);
    for (uint32_t offset = 0; offset < ftl->instance.shape.block_pages; offset++)
        block->live_pages += revalidate(ftl, checkpoint, extent_page(ftl, extent, offset));
    ftl->survey->lbns[index] = logical_block;
}

static void resume_log(struct log_ftl *ftl, const struct checkpoint *checkpoint, uint32_t index)
{
    struct instance *instance = &ftl->instance;
    uint32_t extent = ftl->source->extent_at(ftl, index);
    uint32_t lbn = NO_BLOCK;
    if (checkpoint->block_metadata[instance_block(instance, index)] >> USE_SHIFT == OWN_LOG)
        lbn = instance_logical_at(instance, extent_page(ftl, extent, 0)) /
              instance->shape.block_pages;
    struct log *log = log_adopt(ftl, extent, ftl->survey->lbns[index] = lbn);
    while (log->used_pages < instance->shape.block_pages) {
        physical_address address = extent_page(ftl, extent, log->used_pages);
        if (!flash_is_readable(instance->flash, address))
            break;
        log_note_page(ftl, log, instance_logical_at(instance, address),
                      revalidate(ftl, checkpoint, address));
    }
}

void log_ftl_resume(struct log_ftl *ftl, const struct checkpoint *checkpoint)
{
    uint32_t *logs = allocate(ftl->log_count, sizeof *logs);
    for (uint32_t index = 0; index < ftl->instance.shape.blocks; index++) {
        uint32_t word = checkpoint->block_metadata[instance_block(&ftl->instance, index)];
        ftl->survey->live_pages[index] = word != 0;
        if (word >> USE_SHIFT == DATA) {
            resume_data(ftl, checkpoint, index, word & NUMBER_MASK);
        } else if (word) {
            ENSURE((word & NUMBER_MASK) < ftl->log_count);
            logs[word & NUMBER_MASK] = unit_pack(index);
        }
    }
    for (uint32_t place = 0; place < ftl->log_count && logs[place]; place++)
        resume_log(ftl, checkpoint, unit_unpack(logs[place]));
    free(logs);
    ftl->source->take_stock(ftl);
    if (ftl->on_resumed)
        ftl->on_resumed(ftl);
}
