/* SPDX-License-Identifier: MIT */
#include "space/space.h"

#include "space/stripe_writer.h"
#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>

uint32_t space_span_planes(const struct nand_part *part, uint64_t span)
{
    return span == SPAN_PLANE ? 1
           : span == SPAN_DIE ? (uint32_t)part->planes
                              : nand_plane_count(part);
}

uint64_t space_span_pages(const struct settings *settings, uint64_t span)
{
    return settings->parity_stripe
               ? parity_row_pages(settings)
               : (uint64_t)space_span_planes(&settings->nand, span) * settings->pages_per_block;
}

/*
 * A group has R superblocks of U units, in pages of u, and N streams. When the host waits, its own
 * write pointer is closed and at most F = gc.foreground_blocks are free, or else fewer than F are.
 * So at least C = R - F - (N - 1) are candidates. One that would free no page has at least
 * U - u + 1 valid units. With fewer than C(U - u + 1) live units, then, some candidate frees a
 * page; and its copies fit in the free blocks that the host never takes. With parity, copies are
 * rounded up to a stripe, so u is a stripe's units here.
 */
static uint64_t live_limit(const struct settings *settings, const struct space_layout *layout)
{
    uint64_t set_aside = layout->gc.foreground_blocks + layout->streams.count - 1;
    uint64_t units = space_span_pages(settings, layout->gc.span) * settings->units_per_page;
    uint64_t grain = (uint64_t)parity_stripe_pages(settings) * settings->units_per_page;
    if (layout->rows <= set_aside)
        return 0;
    return (layout->rows - set_aside) * (units - grain + 1) - 1;
}

/*
 * A group with limit L refuses a page only if it has at least L - u + 1 live units. With fewer than
 * G times that in the drive, one of its G groups takes the page.
 */
uint64_t space_max_units(const struct settings *settings, const struct space_layout *layout)
{
    uint64_t groups =
        nand_plane_count(&settings->nand) / space_span_planes(&settings->nand, layout->gc.span);
    uint64_t limit = live_limit(settings, layout);
    return limit < settings->units_per_page ? 0
                                            : groups * (limit - settings->units_per_page + 1) - 1;
}

void space_init(struct space *space, const struct scheme_context *context,
                const struct space_layout *layout)
{
    struct flash *flash = context->flash;
    const struct settings *settings = flash->settings;
    uint32_t planes = space_span_planes(&settings->nand, layout->gc.span);
    uint32_t groups = nand_plane_count(&settings->nand) / planes;
    uint32_t streams = layout->streams.count;
    *space = (struct space){
        .flash = flash,
        .layout = *layout,
        .counters = context->counters,
        .group_count = groups,
        .group_planes = planes,
        .superblock_pages = planes * settings->pages_per_block,
        .superblock_units = planes * settings->units_per_block,
        .live_limit = (uint32_t)live_limit(settings, layout),
        .cache_superblocks = layout->cache_rows * groups,
        .groups = allocate(groups, sizeof *space->groups),
        .superblocks = table_create(groups * settings->nand.blocks, sizeof *space->superblocks),
        .valid = table_create(divide_up(settings->physical_units, 64), sizeof *space->valid),
        .free_storage = table_create((size_t)groups * (layout->rows + layout->cache_rows),
                                     sizeof *space->free_storage),
        .write_pointer_storage =
            allocate((size_t)groups * planes * (streams + 1), sizeof(uint16_t)),
        .separation = layout->streams.follows_separation ? &context->policies[STREAM_POLICY] : NULL,
    };
    space->rules = (struct victim_rules){
        .superblocks = space->superblocks,
        .flash = flash,
        .policy = &context->policies[VICTIM_POLICY],
        .units_per_page = settings->units_per_page,
        .pages = (uint32_t)space_span_pages(settings, layout->gc.span),
        .gainful_units = (uint32_t)(space_span_pages(settings, layout->gc.span) -
                                    parity_stripe_pages(settings)) *
                         settings->units_per_page,
        .group_count = groups,
        .group_planes = planes,
        .streams = streams,
        .random = random_next(context->random),
    };
    space->stripes = stripe_writer_create(space);
    uint64_t index_size = victim_rules_finish(&space->rules, (uint32_t)settings->nand.blocks);
    space->victim_storage = table_create(groups * index_size, sizeof *space->victim_storage);

    for (size_t index = 0; index < groups; index++) {
        struct group *group = &space->groups[index];
        free_blocks_init(&group->free, space->free_storage + index * layout->rows,
                         layout->first_row, layout->first_row + layout->rows,
                         block_choice_of(settings));
        free_blocks_init(&group->free_cache,
                         space->free_storage + (size_t)groups * layout->rows +
                             index * layout->cache_rows,
                         0, layout->cache_rows, FIRST_FIT);
        victims_init(&group->victims, &space->rules, (uint32_t)index,
                     space->victim_storage + index * index_size);
        for (size_t stream = 0; stream <= streams; stream++)
            group->write_pointers[stream < streams ? stream : STREAM_CACHE].next_page =
                space->write_pointer_storage + (index * (streams + 1) + stream) * planes;
    }
}

void space_destroy(struct space *space)
{
    for (uint32_t index = 0; index < space->group_count; index++)
        victims_destroy(&space->groups[index].victims);
    free(space->stripes);
    free(space->groups);
    free(space->write_pointer_storage);
    table_destroy(space->superblocks);
    table_destroy(space->valid);
    table_destroy(space->free_storage);
    table_destroy(space->victim_storage);
}

bool space_holds(const struct space *space, uint32_t superblock)
{
    if (space->pool)
        return space->pool->is_maps[superblock] == (space == space->pool->map);
    const struct space_layout *layout = &space->layout;
    uint32_t row = superblock / space->group_count;
    return row + layout->cache_rows >= layout->first_row && row < layout->first_row + layout->rows;
}

void space_wake_collector(struct space *space, struct group *group)
{
    if (group->sleeping_collector && space_wants_relocation(space, group)) {
        task_schedule(space->flash->engine, group->sleeping_collector);
        group->sleeping_collector = NULL;
    }
}

void space_wake_collectors(struct space *space)
{
    for (uint32_t index = 0; index < space->group_count; index++)
        space_wake_collector(space, &space->groups[index]);
}

void space_set_idle(struct space *space, bool is_idle)
{
    space->is_idle = is_idle;
    for (uint32_t index = 0; is_idle && space->layout.borrowed_share && index < space->group_count;
         index++)
        space->groups[index].may_have_dead_block = true;
    if (is_idle)
        space_wake_collectors(space);
}

void space_announce_room(struct space *space, struct group *group)
{
    if (!group->is_awaited)
        return;
    group->is_awaited = group->is_over_limit = false;
    space->on_room(space->context, (uint32_t)(group - space->groups));
}

static void lose_live_units(struct space *space, struct group *group, uint32_t units)
{
    group->live_units -= units;
    if (group->is_over_limit && space_fits_a_page(space, group))
        space_announce_room(space, group);
}

OFF_THE_HOT_PATH void space_file(struct space *space, uint32_t superblock)
{
    struct group *group = &space->groups[superblock % space->group_count];
    if (superblock >= space->cache_superblocks) {
        victims_add(&group->victims, superblock);
        if (space->layout.gc.wear_spread)
            levelling_note_candidate(space, group, superblock);
        return;
    }
    space->superblocks[superblock].next = 0;
    *(group->first_to_fold ? &space->superblocks[unit_unpack(group->last_to_fold)].next
                           : &group->first_to_fold) = unit_pack(superblock);
    group->last_to_fold = unit_pack(superblock);
}

static struct group *settle_page(struct space *space, physical_address page)
{
    uint32_t id = page.unit / space->superblock_units;
    struct group *group = &space->groups[id % space->group_count];
    if (--space->superblocks[id].unsettled == 0) {
        space_file(space, id);
        space_wake_collector(space, group);
    }
    return group;
}

void space_settle_new_page(struct space *space, physical_address page)
{
    struct group *group = settle_page(space, page);
    lose_live_units(space, group, space->flash->units_per_page);
    if (space->layout.gc.trigger)
        space_wake_collector(space, group);
}

void space_settle_copy_page(struct space *space, physical_address page)
{
    settle_page(space, page);
}

void space_validate(struct space *space, physical_address address)
{
    uint32_t id = address.unit / space->superblock_units;
    bit_set(space->valid, address.unit);
    space->superblocks[id].valid++;
    space->groups[id % space->group_count].live_units++;
}

void space_invalidate(struct space *space, physical_address address)
{
    uint32_t id = address.unit / space->superblock_units;
    struct group *group = &space->groups[id % space->group_count];
    ENSURE(space_is_valid(space, address));
    bit_clear(space->valid, address.unit);
    if (space->superblocks[id].is_candidate) {
        bool had_victim = group->victims.gainful > 0;
        victims_lose_unit(&group->victims, id);
        if (!had_victim)
            space_wake_collector(space, group);
    } else {
        space->superblocks[id].valid--;
    }
    lose_live_units(space, group, 1);
}

static bool is_blank(const struct space *space, uint32_t superblock)
{
    for (uint32_t member = 0; member < space->group_planes; member++) {
        if (!flash_is_blank(space->flash, superblock * space->group_planes + member))
            return false;
    }
    return true;
}

/* Levelling takes a superblock's wear for that of each of its blocks, so it keeps them in step. */
OFF_THE_HOT_PATH void space_erase(struct space *space, uint32_t superblock, struct actor actor,
                                  struct task *task)
{
    ENSURE(space->superblocks[superblock].valid == 0);
    bool erases_all = space->layout.gc.wear_spread && (task || !is_blank(space, superblock));
    for (uint32_t member = 0; member < space->group_planes; member++) {
        uint32_t block = superblock * space->group_planes + member;
        if (!erases_all && flash_is_blank(space->flash, block))
            continue;
        struct op *erase = flash_erase(space->flash, block, actor, NULL);
        if (task)
            task_wait(task, erase);
    }
}

OFF_THE_HOT_PATH void space_free(struct space *space, uint32_t superblock)
{
    struct group *group = &space->groups[superblock % space->group_count];
    bool is_dense = superblock >= space->cache_superblocks;
    if (group->requested == unit_pack(superblock))
        group->requested = unit_pack(NO_UNIT);
    if (space_is_borrowed(space, superblock))
        dynamic_cache_release(space, group, superblock);
    free_blocks_add(is_dense ? &group->free : &group->free_cache, superblock / space->group_count,
                    space_erases(space, superblock));
    if (space_is_borrower(space))
        shared_pool_return_surplus(space->pool, group);
    space_announce_room(space, group);
    if (is_dense && space->layout.gc.wear_spread)
        levelling_note_erase(space, superblock);
}

uint64_t space_free_blocks(const struct space *space)
{
    uint64_t count = 0;
    for (uint32_t index = 0; index < space->group_count; index++)
        count += free_blocks_count(&space->groups[index].free);
    return count * space->group_planes;
}

uint64_t space_live_units(const struct space *space)
{
    uint64_t count = 0;
    for (uint32_t index = 0; index < space->group_count; index++)
        count += space->groups[index].live_units;
    return count;
}
