/* SPDX-License-Identifier: MIT */
#include "schemes/hybrid/block_sets.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>

#define EMPTIED (NO_BLOCK - 2) /* in place of the LBN of an extent that is in `emptied` */

/* The reserve, the open sets of both kinds, and part-filled sets at both ends of the logs. */
uint32_t block_sets_overhead(uint32_t groups)
{
    return RESERVED_SETS + groups + 1 + 2 + 1;
}

/* GC */

static struct block_set *emptiest_in(const struct block_sets *sets, const struct list *victims)
{
    for (uint32_t live = 0; live < sets->ftl.stripe; live++) {
        if (!list_is_empty(&victims[live]))
            return CONTAINER_OF(victims[live].next, struct block_set, link);
    }
    return NULL;
}

struct block_set *sets_emptiest(const struct block_sets *sets)
{
    struct block_set *set = emptiest_in(sets, sets->victims);
    struct block_set *plain =
        sets->rules.has_halves ? emptiest_in(sets, sets->pblock_victims) : NULL;
    return plain && (!set || plain->live < set->live) ? plain : set;
}

/* Whether more than the threshold of their half is taken, and GC can mend that. */
static bool crowds_its_half(const struct block_sets *sets)
{
    uint64_t most_sets = sets->set_count / 2 * (WHOLE - sets->rules.gc_threshold) / WHOLE;
    return sets->rules.has_halves && sets->vblock_sets > most_sets &&
           sets->live_vblocks < most_sets * sets->ftl.stripe;
}

/* Returns the set to collect next, or NULL if GC is not due. */
static struct block_set *next_victim(const struct block_sets *sets)
{
    struct block_set *victim = sets_emptiest(sets);
    if (!victim || sets->free_sets < RESERVED_SETS)
        return NULL;
    uint64_t stripe = sets->ftl.stripe;
    uint64_t room = sets->set_count * stripe - sets->live_extents;
    if ((sets->is_awaited && sets->free_sets == RESERVED_SETS) ||
        sets->free_sets * stripe * WHOLE < room * sets->rules.gc_threshold ||
        (sets->is_idle && victim->kind == SET_VBLOCKS && 2 * victim->live <= stripe))
        return victim;
    return crowds_its_half(sets) ? emptiest_in(sets, sets->victims) : NULL;
}

static void wake_collector(struct block_sets *sets)
{
    if (sets->is_collecting || sets->ftl.survey || !next_victim(sets))
        return;
    sets->is_collecting = true;
    task_schedule(sets->ftl.instance.flash->engine, &sets->collector);
}

static bool has_bad_block(const struct block_sets *sets, uint32_t first)
{
    const struct instance *instance = &sets->ftl.instance;
    for (uint32_t index = first; index < first + sets->ftl.stripe; index++) {
        if (cells_home(&instance->flash->cells, instance_block(instance, index)) !=
            instance_block(instance, index))
            return true;
    }
    return false;
}

static void on_set_erased(struct instance *instance, uint32_t first)
{
    struct block_sets *sets = (struct block_sets *)instance;
    uint32_t number = first / sets->ftl.stripe;
    if (has_bad_block(sets, first))
        list_append(&sets->free_flawed, &sets->sets[number].link);
    else
        free_blocks_add(&sets->free[number % sets->group_count], number / sets->group_count,
                        instance->flash->cells.blocks[instance_block(instance, first)].erases);
    sets->free_sets++;
    sets->vblock_sets -= sets->sets[number].kind != SET_PBLOCKS;
    sets->is_awaited = false;
    if (sets->victim == &sets->sets[number]) {
        sets->victim = NULL;
        task_wake_all(instance->flash->engine, &sets->awaiting_victim, FTL_CAUSE_GC);
    }
    wake_collector(sets);
}

static void withdraw_spare_pblocks(struct block_sets *sets, struct block_set *set)
{
    if (set->spare > 0)
        list_remove(&set->spare_link);
    for (uint32_t slot = 0; slot < sets->ftl.stripe; slot++)
        sets->is_spare[first_extent(sets, set) + slot] = false;
    sets->spare_pblocks -= set->spare;
    set->spare = 0;
}

void sets_review(struct block_sets *sets, struct block_set *set)
{
    if (set->is_listed)
        list_remove(&set->link);
    set->is_listed = false;
    if (set->is_open)
        return;
    if (set->live == 0 && set->erasing == 0) {
        withdraw_spare_pblocks(sets, set);
        instance_erase(&sets->ftl.instance, first_extent(sets, set), sets->ftl.stripe,
                       on_set_erased);
    } else if (set->kind != SET_LOGS && set != sets->victim && set->live > 0) {
        bool is_apart = sets->rules.has_halves && set->kind == SET_PBLOCKS;
        list_append(&(is_apart ? sets->pblock_victims : sets->victims)[set->live], &set->link);
        set->is_listed = true;
        wake_collector(sets);
    }
}

/* Taking extents */

static struct block_set *take_free_set(struct block_sets *sets, enum set_kind kind, uint32_t group)
{
    struct list *flawed = &sets->free_flawed;
    for (uint32_t empty = 0;
         empty < sets->group_count && (kind != SET_PBLOCKS || list_is_empty(flawed));) {
        if (free_blocks_count(&sets->free[group]) == 0) {
            group = ring_next(group, sets->group_count);
            empty++;
            continue;
        }
        struct block_set *set =
            &sets->sets[free_blocks_take(&sets->free[group]) * sets->group_count + group];
        if (!has_bad_block(sets, first_extent(sets, set)))
            return set;
        list_append(flawed, &set->link);
    }
    struct block_set *set = CONTAINER_OF(flawed->next, struct block_set, link);
    list_remove(&set->link);
    return set;
}

void sets_open_as(struct block_sets *sets, struct block_set *set, enum set_kind kind)
{
    struct instance *instance = &sets->ftl.instance;
    *set = (struct block_set){.kind = kind, .is_open = true};
    sets->vblock_sets += kind != SET_PBLOCKS;
    for (uint32_t slot = 0; slot < sets->ftl.stripe; slot++)
        instance->flash->blocks[instance_block(instance, first_extent(sets, set) + slot)].label =
            (uint8_t)kind;
}

static struct block_set *open_set(struct block_sets *sets, enum set_kind kind, uint32_t group,
                                  uint32_t keep)
{
    if (sets->free_sets <= keep)
        return NULL;
    struct block_set *set = take_free_set(sets, kind, group);
    sets_open_as(sets, set, kind);
    sets->free_sets--;
    return set;
}

uint32_t sets_claim(struct block_sets *sets, uint32_t index, uint32_t lbn)
{
    struct block_set *set = set_of(sets, index);
    sets->lbns[index] = unit_pack(lbn);
    set->live++;
    sets->live_extents++;
    sets->live_vblocks += set->kind != SET_PBLOCKS;
    sets_review(sets, set);
    wake_collector(sets);
    return set->kind == SET_PBLOCKS ? index : index | VIRTUAL;
}

uint32_t sets_take_vblock(struct block_sets *sets, enum set_kind kind, uint32_t group,
                          uint32_t keep, uint32_t lbn)
{
    struct set_write_pointer *write_pointer =
        kind == SET_LOGS ? &sets->log_write_pointer : &sets->data_write_pointers[group];
    if (write_pointer->left == 0) {
        write_pointer->set = open_set(sets, kind, group, keep);
        if (!write_pointer->set)
            return NO_BLOCK;
        write_pointer->left = sets->ftl.stripe;
    }
    uint32_t index =
        first_extent(sets, write_pointer->set) + sets->ftl.stripe - write_pointer->left--;
    write_pointer->set->is_open = write_pointer->left > 0;
    return sets_claim(sets, index, lbn);
}

static void add_spare_pblock(struct block_sets *sets, uint32_t block)
{
    struct block_set *set = set_of(sets, block);
    sets->is_spare[block] = true;
    sets->spare_pblocks++;
    if (set->spare++ == 0)
        list_append(&sets->with_spare, &set->spare_link);
}

static uint32_t take_pblock(struct block_sets *sets, uint32_t group, uint32_t lbn)
{
    if (list_is_empty(&sets->with_spare)) {
        struct block_set *fresh = open_set(sets, SET_PBLOCKS, group, RESERVED_SETS);
        if (!fresh)
            return NO_BLOCK;
        for (uint32_t slot = 0; slot < sets->ftl.stripe; slot++)
            add_spare_pblock(sets, first_extent(sets, fresh) + slot);
    }
    struct block_set *set = CONTAINER_OF(sets->with_spare.next, struct block_set, spare_link);
    uint32_t block = first_extent(sets, set);
    while (!sets->is_spare[block])
        block++;
    sets->is_spare[block] = false;
    sets->spare_pblocks--;
    if (--set->spare == 0) {
        list_remove(&set->spare_link);
        set->is_open = false;
    }
    return sets_claim(sets, block, lbn);
}

static void release_extent(struct block_sets *sets, uint32_t extent);

/* An extent that is a block's own log cannot be moved as it is, so that block is merged. */
void sets_collect(struct block_sets *sets, struct block_set *victim, uint32_t keep)
{
    struct log_ftl *ftl = &sets->ftl;
    uint32_t first = first_extent(sets, victim);
    uint32_t group = (uint32_t)(victim - sets->sets) % sets->group_count;
    sets->victim = victim;
    withdraw_spare_pblocks(sets, victim);
    sets_review(sets, victim);
    for (uint32_t index = first; index < first + ftl->stripe && sets->victim; index++) {
        uint32_t block = unit_unpack(sets->lbns[index]);
        if (block == NO_BLOCK || block == EMPTIED)
            continue;
        const struct log *log = own_log_of(ftl, block);
        uint32_t extent = sets_take_vblock(sets, SET_VBLOCKS, group, keep, block);
        ENSURE(extent != NO_BLOCK);
        move_logical_block(ftl, block, extent, log && log->extent == index);
    }
    while (sets->emptied_count > 0)
        release_extent(sets, sets->emptied[--sets->emptied_count]);
    ftl->instance.shared_counters->gc_runs++;
}

static void run_collector(struct task *task)
{
    struct block_sets *sets = CONTAINER_OF(task, struct block_sets, collector);
    for (struct block_set *victim; !sets->victim && (victim = next_victim(sets));)
        sets_collect(sets, victim, RESERVED_SETS - 1);
    if (sets->victim)
        task_park(&sets->awaiting_victim, task);
    else
        sets->is_collecting = false;
}

static uint32_t take(struct log_ftl *ftl, enum extent_use use, uint32_t logical_block)
{
    struct block_sets *sets = (struct block_sets *)ftl;
    if (ftl->survey)
        return sets_take_in_recovery(sets, logical_block);

    /* Keep off the channels that GC is using. */
    uint32_t group = sets->next_group = ring_next(sets->next_group, sets->group_count);
    if (sets->victim && (uint32_t)(sets->victim - sets->sets) % sets->group_count == group)
        group = ring_next(group, sets->group_count);
    uint32_t extent;
    if (use == FOR_MERGE)
        extent = sets_take_vblock(sets, SET_VBLOCKS, group, RESERVED_SETS, logical_block);
    else if (use == FOR_SHARED_LOG)
        extent = sets_take_vblock(sets, SET_LOGS, group, RESERVED_SETS, SHARED);
    else
        extent = take_pblock(sets, group, logical_block);
    if (extent == NO_BLOCK) {
        sets->is_awaited = true;
        task_park(&ftl->instance.awaiting_blocks, &ftl->instance.task);
        wake_collector(sets);
    }
    return extent;
}

/* Giving them back */

void sets_on_pblock_erased(struct instance *instance, uint32_t block)
{
    struct block_sets *sets = (struct block_sets *)instance;
    struct block_set *set = set_of(sets, block);
    set->erasing--;
    if (set != sets->victim)
        add_spare_pblock(sets, block);
    sets_review(sets, set);
}

static void release_extent(struct block_sets *sets, uint32_t extent)
{
    struct block_set *set = set_of(sets, extent);
    sets->lbns[extent & ~VIRTUAL] = unit_pack(NO_BLOCK);
    set->live--;
    sets->live_extents--;
    sets->live_vblocks -= set->kind != SET_PBLOCKS;
    set->erasing += set->kind == SET_PBLOCKS;
    sets_review(sets, set);
    if (!(extent & VIRTUAL))
        instance_erase(&sets->ftl.instance, extent, 1, sets_on_pblock_erased);
}

static void retire(struct log_ftl *ftl, uint32_t extent)
{
    struct block_sets *sets = (struct block_sets *)ftl;
    if (!ftl->survey || !sets->victim) {
        release_extent(sets, extent);
        return;
    }
    sets->lbns[extent & ~VIRTUAL] = unit_pack(EMPTIED);
    sets->emptied[sets->emptied_count++] = extent;
}

void block_sets_set_idle(struct block_sets *sets, bool is_idle)
{
    sets->is_idle = is_idle;
    wake_collector(sets);
}

void block_sets_init(struct block_sets *sets, uint32_t width, uint32_t stripe,
                     struct set_rules rules)
{
    static const struct extent_source source = {
        take, retire, sets_extent_at, sets_take_stock, sets_find_room, sets_restore_reserve};
    struct instance *instance = &sets->ftl.instance;
    uint32_t rows = instance->shape.blocks / instance->shape.planes;
    instance_stripe(instance, width);
    free_blocks_forget_all(&instance->free);
    sets->ftl.source = &source;
    sets->ftl.stripe = stripe;
    sets->rules = rules;
    sets->group_count = instance->shape.planes / stripe;
    sets->set_count = sets->free_sets = instance->shape.blocks / stripe;
    sets->sets = table_create(sets->set_count, sizeof *sets->sets);
    sets->lbns = table_create(instance->shape.blocks, sizeof *sets->lbns);
    sets->emptied = table_create(instance->shape.blocks, sizeof *sets->emptied);
    sets->is_spare = table_create(instance->shape.blocks, sizeof *sets->is_spare);
    sets->free = allocate(sets->group_count, sizeof *sets->free);
    sets->data_write_pointers = allocate(sets->group_count, sizeof *sets->data_write_pointers);
    sets->victims = allocate(2 * ((size_t)stripe + 1), sizeof *sets->victims);
    sets->pblock_victims = sets->victims + stripe + 1;
    sets->collector.run = run_collector;
    list_init(&sets->with_spare);
    list_init(&sets->free_flawed);
    for (uint32_t index = 0; index < 2 * (stripe + 1); index++)
        list_init(&sets->victims[index]);
    for (size_t group = 0; group < sets->group_count; group++)
        free_blocks_init(&sets->free[group], instance->free_storage + group * rows, 0, rows,
                         instance->free.choice);
}

void block_sets_release(struct block_sets *sets)
{
    table_destroy(sets->sets);
    table_destroy(sets->lbns);
    table_destroy(sets->is_spare);
    table_destroy(sets->emptied);
    free(sets->free);
    free(sets->data_write_pointers);
    free(sets->victims);
}
