/* SPDX-License-Identifier: MIT */
#include "schemes/zoned/stripes.h"

#include "support/memory.h"

#include <stdlib.h>

static void erase_while_idle(struct task *task);

/*
 * Dies are taken across the channels first. A die's planes are neighbours if they can share a
 * program, and otherwise as far apart as can be.
 */
static void order_planes(struct stripes *stripes)
{
    const struct nand_part *part = &stripes->flash->settings->nand;
    uint64_t group_planes = stripes->layout->group_planes;
    uint64_t group_dies = group_planes / part->planes;
    stripes->start_step = part->multi_plane ? (uint32_t)part->planes : 1;
    stripes->starts = (uint32_t)group_planes / stripes->start_step;
    for (uint64_t index = 0; index < nand_plane_count(part); index++) {
        uint64_t place = index % group_planes;
        uint64_t plane = part->multi_plane ? place % part->planes : place / group_dies;
        uint64_t turn = index / group_planes * group_dies +
                        (part->multi_plane ? place / part->planes : place % group_dies);
        stripes->planes[index] = (uint32_t)(nand_die_in_turn(part, turn) * part->planes + plane);
    }
}

void stripes_init(struct stripes *stripes, struct flash *flash, const struct zone_layout *layout)
{
    uint32_t rows = (uint32_t)flash->settings->nand.blocks;
    uint32_t count = rows * layout->groups;
    *stripes = (struct stripes){
        .flash = flash,
        .layout = layout,
        .planes = allocate(flash->array.plane_count, sizeof *stripes->planes),
        .all = table_create(count, sizeof *stripes->all),
        .groups = allocate(layout->groups, sizeof *stripes->groups),
        .heaps = table_create(count, sizeof *stripes->heaps),
        .count = count,
        .free_count = count,
        .idle_work = {.run = erase_while_idle},
    };
    order_planes(stripes);
    for (uint32_t group = 0; group < layout->groups; group++) {
        free_blocks_init(&stripes->groups[group].rows, stripes->heaps + (size_t)group * rows, 0,
                         rows, block_choice_of(flash->settings));
        stripes->groups[group].first_erased = NO_STRIPE;
    }
}

void stripes_destroy(struct stripes *stripes)
{
    free(stripes->planes);
    table_destroy(stripes->all);
    free(stripes->groups);
    table_destroy(stripes->heaps);
}

void stripe_erase(struct stripes *stripes, uint32_t stripe, enum nand_purpose why)
{
    struct op *done = NULL;
    for (uint32_t place = 0; place < stripes->layout->group_planes; place++) {
        uint32_t block = stripe_block(stripes, stripe, place);
        if (!flash_is_blank(stripes->flash, block))
            done = op_join(done,
                           flash_erase(stripes->flash, block,
                                       (struct actor){.traffic = NAND_GC, .purpose = why}, NULL),
                           0);
    }
    stripes->all[stripe].erasing = op_remember(done);
}

static uint32_t wear_of(const struct stripes *stripes, uint32_t stripe)
{
    return stripes->flash->cells.blocks[stripe_block(stripes, stripe, 0)].erases;
}

static void add_erased(struct stripes *stripes, uint32_t stripe)
{
    struct stripe_group *group = &stripes->groups[stripe_group_of(stripes, stripe)];
    stripes->all[stripe].next_erased = NO_STRIPE;
    *(group->first_erased == NO_STRIPE ? &group->first_erased
                                       : &stripes->all[group->last_erased].next_erased) = stripe;
    group->last_erased = stripe;
}

static uint32_t erase_next(struct stripes *stripes, uint32_t group)
{
    uint32_t stripe =
        free_blocks_take(&stripes->groups[group].rows) * stripes->layout->groups + group;
    stripe_erase(stripes, stripe, NAND_PLAIN);
    return stripe;
}

uint32_t stripes_take(struct stripes *stripes, uint32_t group)
{
    uint32_t stripe = stripes->groups[group].first_erased;
    stripes->free_count--;
    if (stripe == NO_STRIPE)
        return erase_next(stripes, group);
    stripes->groups[group].first_erased = stripes->all[stripe].next_erased;
    return stripe;
}

static bool is_blank(const struct stripes *stripes, uint32_t stripe)
{
    for (uint32_t place = 0; place < stripes->layout->group_planes; place++) {
        if (!flash_is_blank(stripes->flash, stripe_block(stripes, stripe, place)))
            return false;
    }
    return true;
}

/* A stripe that was never written is the next to be taken, or it would miss its turn to wear. */
void stripes_give(struct stripes *stripes, uint32_t stripe)
{
    stripes->free_count++;
    if (stripe_erasing(stripes, stripe) || is_blank(stripes, stripe))
        add_erased(stripes, stripe);
    else
        free_blocks_add(&stripes->groups[stripe_group_of(stripes, stripe)].rows,
                        stripe / stripes->layout->groups, wear_of(stripes, stripe));
}

uint32_t stripes_next_wear(const struct stripes *stripes, uint32_t group)
{
    const struct stripe_group *own = &stripes->groups[group];
    if (own->first_erased != NO_STRIPE)
        return wear_of(stripes, own->first_erased);
    uint32_t stripe = free_blocks_peek(&own->rows) * stripes->layout->groups + group;
    return wear_of(stripes, stripe) + !is_blank(stripes, stripe);
}

bool stripes_are_worn_out(const struct stripes *stripes, uint32_t group)
{
    const struct nand_cells *cells = &stripes->flash->cells;
    if (cells->most_reserve_taken < cells->part->reserve_blocks)
        return false;
    for (uint32_t place = 0; place < stripes->layout->group_planes; place++) {
        if (cells->reserve_taken[stripe_block(stripes, group, place)] >=
            cells->part->reserve_blocks)
            return true;
    }
    return false;
}

/* Erases one stripe of each group at a time, so that a request waits for one erase at most. */
static void erase_while_idle(struct task *task)
{
    struct stripes *stripes = CONTAINER_OF(task, struct stripes, idle_work);
    for (uint32_t group = 0; stripes->is_idle && group < stripes->layout->groups; group++) {
        struct op *erasing = NULL;
        while (!erasing && free_blocks_count(&stripes->groups[group].rows) > 0) {
            uint32_t stripe = erase_next(stripes, group);
            add_erased(stripes, stripe);
            erasing = stripe_erasing(stripes, stripe);
        }
        task_wait(task, erasing);
    }
    stripes->is_working = task->waits > 0;
}

void stripes_set_idle(struct stripes *stripes, bool is_idle)
{
    stripes->is_idle = is_idle;
    if (!is_idle || stripes->is_working)
        return;
    stripes->is_working = true;
    task_schedule(stripes->flash->engine, &stripes->idle_work);
}

void stripes_forget_all(struct stripes *stripes)
{
    for (uint32_t group = 0; group < stripes->layout->groups; group++)
        free_blocks_forget_all(&stripes->groups[group].rows);
    stripes->free_count = 0;
}
