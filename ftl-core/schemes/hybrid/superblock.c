/* SPDX-License-Identifier: MIT */
/*
 * `superblock` (Kang et al. 2006). N adjacent logical blocks share N blocks and up to M more, and
 * are page-mapped among them. When a group may have no more, or the drive's log blocks are used up,
 * a group gives a block back: a dead one if it can, which is a switch. Otherwise its emptiest block
 * is copied out: into the open block, a partial merge, or on into a fresh one, a full merge.
 */
#include "schemes/hybrid/hybrid.h"

#include "support/fatal.h"
#include "support/memory.h"

struct superblock_keys {
    uint64_t blocks, log_blocks;
};

static const struct option keys[] = {
    {KEY("superblock.blocks", struct superblock_keys, blocks, COUNT, "4"), .is_fixed = true,
     RANGE(1, 256), .help = "Adjacent logical blocks in a group."},
    {KEY("superblock.log_blocks", struct superblock_keys, log_blocks, COUNT, "4"), .is_fixed = true,
     RANGE(1, 256), .help = "Further blocks that a group may hold."},
    {0},
};

static const struct module superblock_module = {
    .applies = "to ftl.scheme=superblock",
    .keys = keys,
    .keys_size = sizeof(struct superblock_keys),
};

static const struct superblock_keys *own_keys(const struct settings *settings)
{
    return keys_of(settings, &superblock_module);
}

struct member {
    uint32_t next; /* in its group, packed */
    uint32_t live_pages;
};

struct block_group {
    struct list link; /* among those with more than N blocks, from least recently written */
    uint32_t first;   /* packed; its newest block */
    uint32_t blocks, pages_left;
};

struct superblock_ftl {
    struct instance instance;
    uint32_t base_blocks, most_blocks, log_blocks, log_limit;
    uint32_t *pages; /* block * block_pages + page, packed, by logical page */
    struct member *members;
    struct block_group *groups;
    struct list with_logs;
};

static struct block_group *group_of(const struct superblock_ftl *ftl, uint32_t logical)
{
    return &ftl->groups[logical / ftl->instance.shape.block_pages / ftl->base_blocks];
}

static physical_address locate(const struct instance *instance, uint32_t logical)
{
    uint32_t page = unit_unpack(((const struct superblock_ftl *)instance)->pages[logical]);
    return page == NO_UNIT ? NOWHERE
                           : instance_page(instance, page / instance->shape.block_pages,
                                           page % instance->shape.block_pages);
}

static void unmap(struct instance *instance, uint32_t logical)
{
    struct superblock_ftl *ftl = (struct superblock_ftl *)instance;
    if (!ftl->pages[logical])
        return;
    instance_invalidate(instance, locate(instance, logical));
    ftl->members[unit_unpack(ftl->pages[logical]) / instance->shape.block_pages].live_pages--;
    ftl->pages[logical] = unit_pack(NO_UNIT);
}

static void map(struct superblock_ftl *ftl, uint32_t logical, uint32_t block, uint32_t page)
{
    ftl->pages[logical] = unit_pack(block * ftl->instance.shape.block_pages + page);
    ftl->members[block].live_pages++;
}

static void add_block(struct superblock_ftl *ftl, struct block_group *group, uint32_t block,
                      uint32_t pages_left)
{
    ftl->members[block].next = group->first;
    group->first = unit_pack(block);
    group->pages_left = pages_left;
    if (++group->blocks == ftl->base_blocks + 1)
        list_append(&ftl->with_logs, &group->link);
    ftl->log_blocks += group->blocks > ftl->base_blocks;
}

static void drop_block(struct superblock_ftl *ftl, struct block_group *group, uint32_t block)
{
    uint32_t *link = &group->first;
    if (*link == unit_pack(block))
        group->pages_left = 0;
    while (*link != unit_pack(block))
        link = &ftl->members[unit_unpack(*link)].next;
    *link = ftl->members[block].next;
    ftl->log_blocks -= group->blocks > ftl->base_blocks;
    if (group->blocks-- == ftl->base_blocks + 1)
        list_remove(&group->link);
    block_pool_retire(&ftl->instance, block);
}

/* Maps the logical page to the group's next page. */
static physical_address append(struct superblock_ftl *ftl, struct block_group *group,
                               uint32_t logical)
{
    unmap(&ftl->instance, logical);
    map(ftl, logical, unit_unpack(group->first),
        ftl->instance.shape.block_pages - group->pages_left--);
    return locate(&ftl->instance, logical);
}

/* Returns the group's block with the fewest live pages. The open one counts only if it is dead. */
static uint32_t emptiest_block(const struct superblock_ftl *ftl, const struct block_group *group)
{
    uint32_t best = NO_BLOCK;
    for (uint32_t block = unit_unpack(group->first); block != NO_BLOCK;
         block = unit_unpack(ftl->members[block].next)) {
        uint32_t live = ftl->members[block].live_pages;
        bool is_open = group->pages_left > 0 && group->first == unit_pack(block);
        if ((!is_open || live == 0) && (best == NO_BLOCK || live <= ftl->members[best].live_pages))
            best = block;
    }
    return best;
}

/* Copies the victim out and gives it back, if that leaves `keep` blocks free; or else waits. */
static void empty_block(struct superblock_ftl *ftl, struct block_group *group, uint32_t victim,
                        uint32_t keep)
{
    struct instance *instance = &ftl->instance;
    uint32_t live = ftl->members[victim].live_pages;
    enum merge_kind kind = live == 0                   ? MERGE_SWITCH
                           : live <= group->pages_left ? MERGE_PARTIAL
                                                       : MERGE_FULL;
    uint32_t fresh = kind == MERGE_FULL ? block_pool_take(instance, keep) : NO_BLOCK;
    if (kind == MERGE_FULL && fresh == NO_BLOCK)
        return;

    struct op *copies = NULL;
    for (uint32_t page = 0; ftl->members[victim].live_pages > 0; page++) {
        physical_address from = instance_page(instance, victim, page);
        if (!instance_is_valid(instance, from))
            continue;
        if (group->pages_left == 0)
            add_block(ftl, group, fresh, instance->shape.block_pages);
        uint32_t logical = instance_logical_at(instance, from);
        struct op *copy = instance_copy(instance, from, append(ftl, group, logical));
        if (group->pages_left == 0 || ftl->members[victim].live_pages == 0)
            copies = op_join(copies, copy, 0); /* a block's last program stands for all */
    }
    instance->counters->merge_copies += live;
    copies = instance_end_copies(instance, copies);
    drop_block(ftl, group, victim);
    instance_finish_merge(instance, kind, copies);
}

static void merge(struct superblock_ftl *ftl, struct block_group *group, uint32_t keep)
{
    empty_block(ftl, group, emptiest_block(ftl, group), keep);
}

static void evict(struct instance *instance, uint32_t logical)
{
    struct superblock_ftl *ftl = (struct superblock_ftl *)instance;
    struct block_group *group = group_of(ftl, logical);
    uint32_t block = unit_unpack(ftl->pages[logical]) / instance->shape.block_pages;
    if (group->first == unit_pack(block))
        group->pages_left = 0; /* it cannot take its own copies */
    empty_block(ftl, group, block, RESERVED_BLOCKS - 1);
}

static bool write_page(struct instance *instance, uint32_t logical, struct host_page *page)
{
    struct superblock_ftl *ftl = (struct superblock_ftl *)instance;
    struct block_group *group = group_of(ftl, logical);
    if (group->pages_left > 0) {
        if (group->blocks > ftl->base_blocks) {
            list_remove(&group->link);
            list_append(&ftl->with_logs, &group->link);
        }
        instance_program(instance, page, append(ftl, group, logical));
        return true;
    }
    bool has_dead_block =
        group->blocks > 0 && ftl->members[emptiest_block(ftl, group)].live_pages == 0;
    if (has_dead_block || group->blocks >= ftl->most_blocks) {
        merge(ftl, group, RESERVED_BLOCKS - 1);
    } else if (group->blocks >= ftl->base_blocks && ftl->log_blocks >= ftl->log_limit) {
        merge(ftl, CONTAINER_OF(ftl->with_logs.next, struct block_group, link),
              RESERVED_BLOCKS - 1);
    } else {
        uint32_t block = block_pool_take(instance, RESERVED_BLOCKS);
        if (block != NO_BLOCK)
            add_block(ftl, group, block, instance->shape.block_pages);
    }
    return false;
}

/* A block's metadata is 0 if it is free, or else 2 x (its group + 1), plus 1 if it is open. */
static void save(const struct instance *instance, uint32_t *block_metadata)
{
    const struct superblock_ftl *ftl = (const struct superblock_ftl *)instance;
    for (uint32_t number = 0; number < divide_up(instance->shape.logical_blocks, ftl->base_blocks);
         number++) {
        const struct block_group *group = &ftl->groups[number];
        for (uint32_t link = group->first; link; link = ftl->members[unit_unpack(link)].next)
            block_metadata[instance_block(instance, unit_unpack(link))] =
                2 * (number + 1) + (link == group->first && group->pages_left > 0);
    }
}

static void recover_block(struct superblock_ftl *ftl, const uint32_t *l2p, uint32_t block,
                          uint32_t metadata)
{
    struct instance *instance = &ftl->instance;
    struct block_group *group = metadata ? &ftl->groups[metadata / 2 - 1] : NULL;
    for (uint32_t page = 0; page < instance->shape.block_pages; page++) {
        physical_address address = instance_page(instance, block, page);
        uint32_t logical = instance_recovered_at(instance, l2p, address);
        if (logical == NO_UNIT)
            continue;
        instance_validate(instance, address);
        map(ftl, logical, block, page);
        group = group_of(ftl, logical);
    }
    uint32_t unwritten =
        instance->shape.block_pages -
        instance->flash->cells.blocks[instance_block(instance, block)].started_pages;
    if (group)
        add_block(ftl, group, block, metadata % 2 ? unwritten : 0);
    else
        block_pool_retire(instance, block);
}

/* Blocks whose erase a cut prevented may be live again, and merges then restore the limits. */
static void recover(struct instance *instance, const struct recovered *recovered)
{
    struct superblock_ftl *ftl = (struct superblock_ftl *)instance;
    for (uint32_t is_open = 0; is_open < 2; is_open++) {
        for (uint32_t block = 0; block < instance->shape.blocks; block++) {
            uint32_t metadata =
                recovered->checkpoint
                    ? recovered->checkpoint->block_metadata[instance_block(instance, block)]
                    : 0;
            if (metadata % 2 == is_open)
                recover_block(ftl, recovered->l2p, block, metadata);
        }
    }
    for (uint32_t first = 0; first < instance->shape.logical_blocks; first += ftl->base_blocks) {
        struct block_group *group = &ftl->groups[first / ftl->base_blocks];
        while (group->blocks >
               (ftl->log_blocks > ftl->log_limit ? ftl->base_blocks : ftl->most_blocks))
            merge(ftl, group, 0);
    }
}

/* A page's entry names one of its group's blocks, and each block has a number. */
static void add_status(const struct instance *instance, struct scheme_status *status)
{
    const struct superblock_ftl *ftl = (const struct superblock_ftl *)instance;
    const struct instance_shape *shape = &instance->shape;
    status->entry_bits = bits_to_count((uint64_t)ftl->most_blocks * shape->block_pages);
    status->ram_bytes +=
        (uint64_t)shape->logical_blocks * shape->block_pages * divide_up(status->entry_bits, 8) +
        shape->blocks * divide_up(bits_to_count(shape->blocks), 8);
    status->free_blocks += free_blocks_count(&instance->free);
}

static void check(const struct instance *instance)
{
    const struct superblock_ftl *ftl = (const struct superblock_ftl *)instance;
    uint32_t blocks = 0;
    for (uint32_t first = 0; first < instance->shape.logical_blocks; first += ftl->base_blocks) {
        ENSURE(ftl->groups[first / ftl->base_blocks].blocks <= ftl->most_blocks);
        blocks += ftl->groups[first / ftl->base_blocks].blocks;
    }
    ENSURE(ftl->log_blocks <= ftl->log_limit &&
           blocks + free_blocks_count(&instance->free) == instance->shape.blocks);
}

static void init(struct instance *instance)
{
    struct superblock_ftl *ftl = (struct superblock_ftl *)instance;
    const struct settings *settings = instance->flash->settings;
    ftl->base_blocks = (uint32_t)own_keys(settings)->blocks;
    ftl->most_blocks = ftl->base_blocks + (uint32_t)own_keys(settings)->log_blocks;
    ftl->log_limit = (uint32_t)hybrid_keys_of(settings)->log_blocks;
    ftl->pages = table_create((size_t)instance->shape.logical_blocks * instance->shape.block_pages,
                              sizeof *ftl->pages);
    ftl->members = table_create(instance->shape.blocks, sizeof *ftl->members);
    ftl->groups = table_create(divide_up(instance->shape.logical_blocks, ftl->base_blocks),
                               sizeof *ftl->groups);
    list_init(&ftl->with_logs);
}

static void release(struct instance *instance)
{
    struct superblock_ftl *ftl = (struct superblock_ftl *)instance;
    table_destroy(ftl->pages);
    table_destroy(ftl->members);
    table_destroy(ftl->groups);
}

/* The last group may take N blocks, however few logical blocks it has. */
static uint64_t reserved_blocks(const struct settings *settings)
{
    return RESERVED_BLOCKS + own_keys(settings)->blocks - 1;
}

static bool configure(struct settings *settings, ftl_error *error)
{
    return hybrid_configure(settings, hybrid_spare_blocks(settings, reserved_blocks(settings)), 1,
                            error);
}

static uint64_t max_logical_units(const struct settings *settings)
{
    return hybrid_units_beside(settings, reserved_blocks(settings));
}

static uint64_t worst_stall_ns(const struct settings *settings)
{
    return (own_keys(settings)->blocks + 1) * hybrid_merge_ns(settings);
}

static struct scheme *create(const struct scheme_context *context)
{
    static const struct hybrid_steps steps = {
        sizeof(struct superblock_ftl),
        init,
        release,
        write_page,
        .evict = evict,
        .locate = locate,
        .unmap = unmap,
        .save = save,
        .recover = recover,
        .add_status = add_status,
        .check = check,
    };
    return hybrid_create(context, &steps);
}

const struct scheme_type superblock_scheme = {
    .name = "superblock",
    .modules = MODULES(&hybrid_module, &superblock_module),
    HYBRID_STEPS,
    .configure = configure,
    .max_logical_units = max_logical_units,
    .worst_stall_ns = worst_stall_ns,
    .create = create,
};
