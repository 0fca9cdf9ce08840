/* SPDX-License-Identifier: MIT */
/* Where each stream writes next, and whether the host may write there now or must wait for GC. */
#include "space/space.h"

#include "space/stripe_writer.h"

#include <string.h>

bool space_has_page(const struct space *space, uint32_t plane, uint32_t stream)
{
    const struct group *group = space_group_of(space, plane);
    const struct write_pointer *write_pointer = &group->write_pointers[stream];
    return write_pointer->pages_left == 0 ||
           write_pointer->next_page[plane % space->group_planes] <
               space_block_pages(space, write_pointer->superblock);
}

static bool is_paced(const struct space *space, const struct group *group)
{
    return space->layout.gc.is_paced && group->reason == REASON_GC && !group->sleeping_collector;
}

/* Stopping within a row would split its multi-plane program in two, each as long as the whole. */
static bool is_out_of_credit(const struct space *space, const struct group *group, uint32_t stream)
{
    const struct nand_part *part = &space->flash->settings->nand;
    uint64_t row_pages = part->multi_plane ? min_u64(part->planes, space->group_planes) : 1;
    return group->credit <= 0 && group->write_pointers[stream].pages_left % row_pages == 0;
}

static bool must_wait_for_gc(struct space *space, struct group *group, uint32_t stream)
{
    if (stream == STREAM_CACHE)
        return false;
    if (group->reason != REASON_NONE &&
        (space->layout.gc.is_inline ||
         (is_paced(space, group) && is_out_of_credit(space, group, stream))))
        return true;
    if (!space_is_spent(space, group, stream) ||
        (space_is_borrower(space) && shared_pool_borrow(space->pool, group)))
        return false;
    group->is_awaited = true;
    if (space->layout.gc.is_inline || space_is_borrower(space))
        space_wake_collector(space, group);
    return true;
}

enum room space_room(struct space *space, uint32_t plane, uint32_t stream)
{
    struct group *group = space_group_of(space, plane);
    stream = space_route(space, group, stream);
    enum room room = ROOM_NOW;
    if (!space_fits_a_page(space, group)) {
        group->is_over_limit = true;
        room = ROOM_ELSEWHERE;
    } else if (!space_has_page(space, plane, stream)) {
        room = ROOM_ELSEWHERE;
    } else if (must_wait_for_gc(space, group, stream)) {
        room = ROOM_AFTER_GC;
    }
    group->is_awaited |= room != ROOM_NOW;
    return room;
}

physical_address space_next_page(const struct space *space, uint32_t plane, uint32_t stream)
{
    const struct flash *flash = space->flash;
    const struct group *group = space_group_of(space, plane);
    const struct write_pointer *write_pointer = &group->write_pointers[stream];
    uint32_t member = plane % space->group_planes;
    if (write_pointer->pages_left > 0)
        return flash_page(flash, write_pointer->superblock * space->group_planes + member,
                          write_pointer->next_page[member]);
    uint32_t row = free_blocks_peek(stream == STREAM_CACHE ? &group->free_cache : &group->free);
    return flash_page(flash, row * flash->array.plane_count + plane, 0);
}

void space_tag(struct space *space, uint32_t superblock, uint32_t stream)
{
    uint8_t tag = stream == STREAM_CACHE ? 0 : (uint8_t)stream;
    space->superblocks[superblock].stream = tag;
    for (uint32_t member = 0; member < space->group_planes; member++)
        space->flash->blocks[superblock * space->group_planes + member].label = tag;
}

OFF_THE_HOT_PATH static void open_superblock(struct space *space, struct group *group,
                                             uint32_t stream)
{
    struct write_pointer *write_pointer = &group->write_pointers[stream];
    uint32_t row = free_blocks_take(stream == STREAM_CACHE ? &group->free_cache : &group->free);
    write_pointer->superblock = row * space->group_count + (uint32_t)(group - space->groups);
    if (space->layout.borrowed_share && stream == 0)
        dynamic_cache_offer(space, group, write_pointer->superblock);
    write_pointer->pages_left = space_data_pages(space, write_pointer->superblock);
    memset(write_pointer->next_page, 0, space->group_planes * sizeof *write_pointer->next_page);
    space->superblocks[write_pointer->superblock].unsettled = 1;
    space_tag(space, write_pointer->superblock, stream);
    if (space->separation && space->separation->type->streams->on_open)
        space->separation->type->streams->on_open(space->separation, write_pointer->superblock,
                                                  stream);
    space_wake_collector(space, group);
}

static physical_address take_page(struct space *space, struct group *group, uint32_t plane,
                                  uint32_t stream)
{
    struct write_pointer *write_pointer = &group->write_pointers[stream];
    if (write_pointer->pages_left == 0)
        open_superblock(space, group, stream);
    uint32_t member = plane % space->group_planes;
    group->victims.clock++;
    if (--write_pointer->pages_left > 0)
        space->superblocks[write_pointer->superblock].unsettled++;
    if (space->stripes)
        return parity_data_page(space->flash->parity, write_pointer->superblock,
                                space->rules.pages - write_pointer->pages_left - 1);
    return flash_page(space->flash, write_pointer->superblock * space->group_planes + member,
                      write_pointer->next_page[member]++);
}

/* Planes that had filled their block can go on. The first group stands for a reclaim unit. */
OFF_THE_HOT_PATH static void note_filled(struct space *space, struct group *group, uint32_t stream)
{
    space_announce_room(space, group);
    if (space->handles && group == space->groups)
        handles_announce(space->handles,
                         (ftl_placement_event){.kind = FTL_UNIT_FILLED, .handle = stream});
}

physical_address space_take_new_page(struct space *space, uint32_t plane, uint32_t stream)
{
    struct group *group = space_group_of(space, plane);
    stream = space_route(space, group, stream);
    physical_address page = take_page(space, group, plane, stream);
    group->live_units += space->flash->units_per_page;
    if (is_paced(space, group) && stream != STREAM_CACHE)
        group->credit--;
    if (group->write_pointers[stream].pages_left == 0)
        note_filled(space, group, stream);
    return page;
}

physical_address space_take_copy_page(struct space *space, uint32_t plane, uint32_t stream)
{
    struct group *group = space_group_of(space, plane);
    physical_address page = take_page(space, group, plane, stream);
    if (group->write_pointers[stream].pages_left == 0 &&
        (space->layout.gc.is_inline || space->separation))
        space_announce_room(space, group); /* the host writes there too */
    return page;
}

/* Whether the host may write to the stream now. Pacing does not hold padding up, but counts it. */
static bool may_pad(const struct space *space, const struct group *group, uint32_t stream)
{
    bool is_of_host =
        stream == 0 || space->separation || (space->handles && stream < space->handles->count);
    const struct write_pointer *open = &group->write_pointers[stream];
    return is_of_host && open->pages_left > 0 && !space_is_borrowed(space, open->superblock) &&
           !space_is_spent(space, group, stream) &&
           !(space->layout.gc.is_inline && group->reason != REASON_NONE);
}

static void pad_page(struct space *space, uint32_t plane, uint32_t stream, struct task *task)
{
    struct flash *flash = space->flash;
    struct group *group = space_group_of(space, plane);
    physical_address page = take_page(space, group, plane, stream);
    task_wait(task,
              flash_program(flash, page, 0,
                            (struct actor){NAND_HOST, task->owner, NULL, NAND_WORD_LINE}, NULL));
    if (space->handles)
        space->handles->counters[stream].media_bytes +=
            flash->units_per_page * flash->settings->unit_bytes;
    group->credit -= is_paced(space, group);
    space_settle_copy_page(space, page);
    if (group->write_pointers[stream].pages_left == 0)
        note_filled(space, group, stream);
}

uint32_t space_complete_word_lines(struct space *space, struct task *task)
{
    const struct nand_part *part = &space->flash->settings->nand;
    uint32_t padded = 0;
    for (uint32_t plane = 0; plane < space->flash->array.plane_count; plane++) {
        const struct group *group = space_group_of(space, plane);
        for (uint32_t stream = 0; stream < space->layout.streams.count; stream++) {
            const uint16_t *next =
                &group->write_pointers[stream].next_page[plane % space->group_planes];
            for (; *next * nand_shot_pages(part) % part->bits_per_cell &&
                   may_pad(space, group, stream) && space_has_page(space, plane, stream);
                 padded++)
                pad_page(space, plane, stream, task);
        }
    }
    return padded;
}

void space_close_write_pointer(struct space *space, struct group *group,
                               struct write_pointer *write_pointer)
{
    if (space->stripes)
        stripe_writer_leave(space->stripes, (uint32_t)(write_pointer - group->write_pointers));
    write_pointer->pages_left = 0;
    if (--space->superblocks[write_pointer->superblock].unsettled == 0)
        space_file(space, write_pointer->superblock);
    space_announce_room(space, group);
}

void space_skip_pages(struct space *space, uint32_t stream, uint32_t pages)
{
    struct group *group = space->groups;
    struct write_pointer *write_pointer = &group->write_pointers[stream];
    group->victims.clock += pages;
    if (stream == 0 && is_paced(space, group))
        group->credit -= pages;
    write_pointer->pages_left -= pages;
    if (write_pointer->pages_left == 0) {
        space_close_write_pointer(space, group, write_pointer);
        space_wake_collector(space, group);
    }
}
