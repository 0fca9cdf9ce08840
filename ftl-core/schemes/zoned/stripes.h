/* SPDX-License-Identifier: MIT */
/*
 * Where a stripe's pages are, and the stripes that nobody holds.
 *
 * A stripe's number is row * groups + group. One that is given back stays as it is until it is
 * taken again, or the drive is idle: only then is it erased.
 */
#ifndef FTL_ZONED_STRIPES_H
#define FTL_ZONED_STRIPES_H

#include "media/flash.h"
#include "schemes/zoned/layout.h"
#include "space/free_blocks.h"

#define NO_STRIPE UINT32_MAX

struct stripe {
    struct op_ref erasing;
    uint32_t next_erased;
};

struct stripe_group {
    struct free_blocks rows;
    uint32_t first_erased, last_erased; /* a queue, which is taken from before `rows` */
};

struct stripes {
    struct flash *flash;
    const struct zone_layout *layout;
    uint32_t *planes;            /* of each group, in the order that a stripe's pages visit them */
    uint32_t starts, start_step; /* the places among those at which a stripe may start */
    struct stripe *all;
    struct stripe_group *groups;
    uint64_t *heaps;
    uint32_t count, free_count;
    struct task idle_work;
    bool is_idle;
    bool is_working;
};

void stripes_init(struct stripes *stripes, struct flash *flash, const struct zone_layout *layout);
void stripes_destroy(struct stripes *stripes);

static inline uint32_t stripe_group_of(const struct stripes *stripes, uint32_t stripe)
{
    return stripe % stripes->layout->groups;
}

/*
 * `place` is below group_planes. Each row starts at another die, or zones that are written in step
 * would all queue for one.
 */
static inline uint32_t stripe_block(const struct stripes *stripes, uint32_t stripe, uint32_t place)
{
    const struct zone_layout *layout = stripes->layout;
    uint32_t row = stripe / layout->groups;
    uint64_t scatter = row * GOLDEN_RATIO_64 >> 32;
    place += (uint32_t)(scatter * stripes->starts >> 32) * stripes->start_step;
    place -= place < layout->group_planes ? 0 : layout->group_planes;
    return row * stripes->flash->array.plane_count +
           stripes->planes[stripe % layout->groups * layout->group_planes + place];
}

static inline physical_address stripe_page(const struct stripes *stripes, uint32_t stripe,
                                           uint32_t page)
{
    uint32_t planes = stripes->layout->group_planes;
    return flash_page(stripes->flash, stripe_block(stripes, stripe, page % planes), page / planes);
}

/* Takes a stripe, which the group must have. Program it only once stripe_erasing() is NULL. */
uint32_t stripes_take(struct stripes *stripes, uint32_t group);

static inline struct op *stripe_erasing(const struct stripes *stripes, uint32_t stripe)
{
    return op_recall(stripes->all[stripe].erasing);
}

void stripes_give(struct stripes *stripes, uint32_t stripe);

/* Starts to erase those of the stripe's blocks that are not blank. */
void stripe_erase(struct stripes *stripes, uint32_t stripe, enum nand_purpose why);

/* The erases so far of the stripe that stripes_take() would give. */
uint32_t stripes_next_wear(const struct stripes *stripes, uint32_t group);

/* Whether one of the group's planes has no block left to replace a bad one. */
bool stripes_are_worn_out(const struct stripes *stripes, uint32_t group);

void stripes_set_idle(struct stripes *stripes, bool is_idle);

/* Empties the free lists, so that recovery can give back the stripes that nobody holds. */
void stripes_forget_all(struct stripes *stripes);

#endif
