/* SPDX-License-Identifier: MIT */
/*
 * Recovery for schemes with log blocks. An extent that holds all of a logical block's newest pages,
 * each at its offset, is its data block. Every other logical block is merged, which empties the
 * logs.
 *
 * Of two copies the scan picks the source, so a block that was being filled is empty. Those merges
 * therefore always find a block. One is kept back for them; a logical block that has an extent to
 * itself frees that by its merge; and one that has none had a data block, which is now empty.
 */
#include "schemes/hybrid/log_blocks.h"

#include "support/fatal.h"
#include "support/memory.h"

/* The one logical block that the extent's pages belong to, each at its offset, or NO_BLOCK. */
static uint32_t block_in_place(const struct log_ftl *ftl, uint32_t extent)
{
    uint32_t pages = ftl->chip.shape.block_pages;
    uint32_t block = NO_BLOCK;
    for (uint32_t offset = 0; offset < pages; offset++) {
        uint32_t logical = chip_logical_at(&ftl->chip, extent_page(ftl, extent, offset));
        if (logical == NO_UNIT)
            continue;
        if (logical % pages != offset || (block != NO_BLOCK && block != logical / pages))
            return NO_BLOCK;
        block = logical / pages;
    }
    return block;
}

static bool holds_all_newest(const struct log_ftl *ftl, uint32_t extent, uint32_t block)
{

    uint32_t pages = ftl->chip.shape.block_pages;
    bool holds_any = false;
    for (uint32_t offset = 0; offset < pages; offset++) {
        physical_address newest =
            chip_newest(&ftl->chip, ftl->survey->newest, block * pages + offset);
        if (is_mapped(newest) && newest.unit != extent_page(ftl, extent, offset).unit)
            return false;
        holds_any |= is_mapped(newest);
    }
    return holds_any;
}

static void try_to_adopt(struct log_ftl *ftl, uint32_t extent)
{
    struct chip *chip = &ftl->chip;
    struct survey *survey = ftl->survey;
    uint32_t pages = chip->shape.block_pages;
    uint32_t block = block_in_place(ftl, extent);
    if (block == NO_BLOCK || survey->is_settled[block] || !holds_all_newest(ftl, extent, block))
        return;
    survey->is_settled[block] = true;
    struct data_block *data = &ftl->blocks[block];
    data->extent = unit_pack(extent);
    data->next_page = extent_next_page(ftl, extent);
    for (uint32_t offset = 0; offset < pages; offset++)
        data->live_pages += is_mapped(chip_newest(chip, survey->newest, block * pages + offset));
}

/* Marks the extent's valid pages. Returns the logical block that has it to itself, if one does. */
static uint32_t survey_extent(struct log_ftl *ftl, uint32_t extent)
{
    struct chip *chip = &ftl->chip;
    struct survey *survey = ftl->survey;
    uint32_t *live = &survey->live_pages[extent & ~VIRTUAL];
    uint32_t owner = NO_BLOCK;
    for (uint32_t offset = 0; offset < chip->shape.block_pages; offset++) {
        physical_address address = extent_page(ftl, extent, offset);
        uint32_t logical = chip_logical_at(chip, address);
        if (logical == NO_UNIT || chip_newest(chip, survey->newest, logical).unit != address.unit)
            continue;
        chip_validate(chip, address);
        survey->extents[chip_logical(chip, logical).unit] = extent;
        uint32_t block = logical / chip->shape.block_pages;
        owner = (*live)++ == 0 || owner == block ? block : NO_BLOCK;
    }
    return owner;
}

static void settle(struct log_ftl *ftl, uint32_t block)
{
    if (block == NO_BLOCK || ftl->survey->is_settled[block])
        return;
    uint32_t extent = ftl->source->take(ftl, FOR_MERGE, block);
    ENSURE(extent != NO_BLOCK);
    move_logical_block(ftl, block, extent, true);
}

static bool has_pages(const struct log_ftl *ftl, uint32_t block)
{
    uint32_t pages = ftl->chip.shape.block_pages;
    for (uint32_t logical = block * pages; logical < (block + 1) * pages; logical++) {
        if (is_mapped(chip_newest(&ftl->chip, ftl->survey->newest, logical)))
            return true;
    }
    return false;
}

static void repair(struct log_ftl *ftl)
{
    const struct chip_shape *shape = &ftl->chip.shape;
    uint32_t *owners = ftl->survey->owners;
    if (ftl->source->find_room)
        ftl->source->find_room(ftl);
    for (uint32_t index = 0; index < shape->blocks; index++)
        try_to_adopt(ftl, ftl->source->extent_at(ftl, index));
    for (uint32_t index = 0; index < shape->blocks; index++)
        owners[index] = survey_extent(ftl, ftl->source->extent_at(ftl, index));
    ftl->source->take_stock(ftl);

    for (uint32_t index = 0; index < shape->blocks; index++)
        settle(ftl, owners[index]);
    for (uint32_t block = 0; block < shape->logical_blocks; block++)
        settle(ftl, has_pages(ftl, block) ? block : NO_BLOCK);
    if (ftl->source->restore_reserve)
        ftl->source->restore_reserve(ftl);
}

void log_ftl_recover(struct chip *chip, const struct findings *findings)
{
    struct log_ftl *ftl = (struct log_ftl *)chip;
    const struct chip_shape *shape = &chip->shape;
    struct survey survey = {
        .live_pages = table_create(shape->blocks, sizeof *survey.live_pages),
        .owners = table_create(shape->blocks, sizeof *survey.owners),
        .extents = table_create(chip->flash->settings->logical_units, sizeof *survey.extents),
        .is_settled = table_create(shape->logical_blocks, sizeof *survey.is_settled),
    };
    survey.newest = findings->newest;
    ftl->survey = &survey;
    if (findings->checkpoint)
        log_ftl_resume(ftl, findings->checkpoint);
    else
        repair(ftl);
    ftl->survey = NULL;
    table_destroy(survey.live_pages);
    table_destroy(survey.owners);
    table_destroy(survey.extents);
    table_destroy(survey.is_settled);
}
