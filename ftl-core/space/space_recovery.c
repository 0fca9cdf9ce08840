/* SPDX-License-Identifier: MIT */
/*
 * Saving a space, and rebuilding it from flash.
 *
 * Blocks that were open at a cut are closed as they stand, and blocks without valid units are
 * erased. GC needs one of the latter in every group.
 */
#include "space/space.h"

#include "media/parity.h"
#include "space/duplicates.h"
#include "support/memory.h"

#include <stdlib.h>

/* The superblocks that a space holds in one group, the SLC cache's first. */
struct holding {
    const struct space *space;
    uint64_t *ids;
    uint32_t count;
};

/* Lists a group's superblocks. The caller frees `ids`. */
static struct holding holding_of(const struct space *space, uint32_t group)
{
    struct holding holding = {
        space, allocate(space->flash->settings->nand.blocks, sizeof *holding.ids), 0};
    for (uint32_t id = group; id < space_superblock_count(space); id += space->group_count) {
        if (space_holds(space, id))
            holding.ids[holding.count++] = id;
    }
    return holding;
}

static uint32_t block_in_row(const void *context, uint32_t row, uint32_t member)
{
    const struct holding *holding = context;
    const struct space *space = holding->space;
    return (uint32_t)holding->ids[space->layout.cache_rows + row] * space->group_planes + member;
}

/* Returns when the superblock's first block was opened, or 0 if it is blank. */
static uint32_t opened_at(const struct space *space, uint32_t id)
{
    uint32_t first = 0;
    for (uint32_t block = id * space->group_planes; block < (id + 1) * space->group_planes;
         block++) {
        uint32_t stamp = space->flash->blocks[block].opened_at;
        first = stamp && (!first || stamp < first) ? stamp : first;
    }
    return first;
}

static int ascending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Reads the stream from a programmed block: a blank one may keep the other space's label. */
static uint32_t stream_of(const struct space *space, uint32_t id)
{
    for (uint32_t block = id * space->group_planes; block < (id + 1) * space->group_planes;
         block++) {
        if (space->flash->blocks[block].opened_at)
            return space->flash->blocks[block].label % space->layout.streams.count;
    }
    return 0;
}

/* The metadata of an open superblock's first block. Format 1 gave the SLC cache the third. */
static uint32_t metadata_of(uint32_t stream)
{
    return stream == STREAM_CACHE ? 3 : stream + 1 + (stream >= 2);
}

/* Returns the stream in which a checkpoint has the superblock open, or NO_UNIT. */
static uint32_t stream_in(const struct space *space, uint32_t metadata)
{
    for (uint32_t stream = 0; stream < space->layout.streams.count; stream++) {
        if (metadata_of(stream) == metadata)
            return stream;
    }
    return metadata == metadata_of(STREAM_CACHE) ? STREAM_CACHE : NO_UNIT;
}

static void reopen(struct space *space, struct group *group, uint32_t stream, uint32_t id)
{
    struct write_pointer *write_pointer = &group->write_pointers[stream];
    const struct flash *flash = space->flash;
    write_pointer->superblock = id;
    write_pointer->pages_left = space_data_pages(space, id);
    if (space->stripes)
        write_pointer->pages_left -= parity_pages_used(flash->parity, id);
    for (uint32_t member = 0; !space->stripes && member < space->group_planes; member++) {
        uint32_t started = flash->cells.blocks[id * space->group_planes + member].started_pages;
        write_pointer->next_page[member] = (uint16_t)(started / nand_shot_pages(flash->cells.part));
        write_pointer->pages_left -= write_pointer->next_page[member];
    }
    space->superblocks[id].unsettled = 1;
    space_tag(space, id, stream);
}

/* Makes each superblock free, open or a candidate. The oldest come first, as FIFO needs. */
static void sort_group(struct space *space, uint32_t index, const struct checkpoint *checkpoint)
{
    struct group *group = &space->groups[index];
    struct holding holding = holding_of(space, index);
    uint64_t *by_age = holding.ids;
    for (uint32_t row = 0; row < holding.count; row++) {
        uint32_t id = (uint32_t)holding.ids[row];
        by_age[row] = (uint64_t)opened_at(space, id) << 32 | id;
        group->borrowed += space_is_borrowed(space, id);
        if (id >= space->cache_superblocks)
            space->most_erases = (uint32_t)max_u64(space->most_erases, levelling_wear(space, id));
    }
    qsort(by_age, holding.count, sizeof *by_age, ascending);

    free_blocks_forget_all(&group->free);
    free_blocks_forget_all(&group->free_cache);
    for (const uint64_t *entry = by_age; entry < by_age + holding.count; entry++) {
        uint32_t id = (uint32_t)*entry;
        uint32_t metadata =
            checkpoint
                ? checkpoint->block_metadata[(size_t)id * space->group_planes] & ~METADATA_OF_MAP
                : 0;
        space->superblocks[id].stream = (uint8_t)stream_of(space, id);
        if (metadata > 0 && stream_in(space, metadata) != NO_UNIT) {
            reopen(space, group, stream_in(space, metadata), id);
        } else if (checkpoint ? *entry >> 32 > 0 : space->superblocks[id].valid > 0) {
            group->victims.clock += space->rules.pages;
            space_file(space, id);
        } else {
            space_erase(space, id, (struct actor){.traffic = NAND_GC}, NULL);
            space_free(space, id);
        }
    }
    free(by_age);
}

static void remind_separation(const struct space *space, const uint32_t *l2p)
{
    for (uint32_t unit = 0; l2p && unit < space->flash->settings->logical_units; unit++) {
        if (l2p[unit])
            space->separation->type->streams->on_recover(
                space->separation, unit,
                space->superblocks[unit_unpack(l2p[unit]) / space->superblock_units].stream);
    }
}

void space_recover(struct space *space, uint32_t *l2p)
{
    for (uint32_t group = 0; l2p && group < space->group_count; group++) {
        struct holding holding = holding_of(space, group);
        struct erase_sets sets = {space->layout.rows, space->group_planes, block_in_row, &holding};
        duplicates_empty_a_set(space->flash, &sets, l2p);
        free(holding.ids);
    }
    for (uint32_t unit = 0; l2p && unit < space->flash->settings->logical_units; unit++) {
        if (l2p[unit])
            space_validate(space, (physical_address){unit_unpack(l2p[unit])});
    }
    for (uint32_t group = 0; group < space->group_count; group++)
        sort_group(space, group, NULL);
    if (space->separation && space->separation->type->streams->on_recover)
        remind_separation(space, l2p);
    space_wake_collectors(space);
}

void space_save_as_open(const struct space *space, struct checkpoint *checkpoint,
                        uint32_t superblock, uint32_t stream)
{
    checkpoint->block_metadata[(size_t)superblock * space->group_planes] = metadata_of(stream);
}

void space_save(const struct space *space, struct checkpoint *checkpoint)
{
    for (uint64_t word = 0; word < divide_up(space->flash->settings->physical_units, 64); word++) {
        if (space->valid[word])
            checkpoint->valid[word] |= space->valid[word];
    }
    for (const struct group *group = space->groups; group < space->groups + space->group_count;
         group++) {
        for (uint32_t stream = 0; stream <= STREAM_CACHE; stream++) {
            const struct write_pointer *write_pointer = &group->write_pointers[stream];
            if (write_pointer->pages_left > 0)
                space_save_as_open(space, checkpoint, write_pointer->superblock, stream);
        }
    }
    for (uint32_t id = 0; space_is_borrower(space) && id < space_superblock_count(space); id++) {
        if (space_holds(space, id))
            checkpoint->block_metadata[(size_t)id * space->group_planes] |= METADATA_OF_MAP;
    }
}

void space_resume(struct space *space, const struct checkpoint *checkpoint)
{
    for (uint32_t id = 0; id < space_superblock_count(space); id++) {
        if (!space_holds(space, id))
            continue;
        uint64_t end = (id + UINT64_C(1)) * space->superblock_units;
        uint32_t valid = 0;
        for (uint64_t unit = end - space->superblock_units, count; unit < end; unit += count) {
            count = min_u64(64 - unit % 64, end - unit);
            uint64_t bits = checkpoint->valid[unit / 64] & UINT64_MAX >> (64 - count)
                                                                             << (unit % 64);
            if (bits)
                space->valid[unit / 64] |= bits;
            valid += (uint32_t)__builtin_popcountll(bits);
        }
        space->superblocks[id].valid = valid;
        space->groups[id % space->group_count].live_units += valid;
    }
    for (uint32_t group = 0; group < space->group_count; group++)
        sort_group(space, group, checkpoint);
    space_wake_collectors(space);
}
