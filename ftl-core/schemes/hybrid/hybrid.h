/* SPDX-License-Identifier: MIT */
/*
 * The hybrid schemes, and FTL-MM (Park et al. 2009), which runs any of them on each chip.
 *
 * An FTL instance runs a scheme on the whole drive, or under ftl.split on one chip, with its own
 * blocks and its own share of the logical pages. It takes pages in order, and stands still while it
 * merges. Its maps change as soon as work is emitted, so an erase waits for every program that the
 * instance emitted before it: one of those may supersede what the block holds.
 */
#ifndef FTL_HYBRID_H
#define FTL_HYBRID_H

#include "contract/scheme.h"
#include "space/free_blocks.h"

#define NO_BLOCK UINT32_MAX

/* Free blocks that a log or data block may not take: one for merges, and one for recovery. */
#define RESERVED_BLOCKS 2

enum merge_kind { MERGE_SWITCH, MERGE_PARTIAL, MERGE_FULL, MERGE_KINDS };
enum split { SPLIT_NONE, SPLIT_WC, SPLIT_CW, SPLIT_HWC, SPLIT_HCW };
enum erase_rule { ERASE_AT_ONCE, ERASE_IN_MERGE, ERASE_AFTER_WRITE };

struct hybrid_keys {
    uint64_t split, log_blocks, flush_pages;
    uint64_t copies_serially, erase_rule;
};

struct merge_counters {
    uint64_t merges[MERGE_KINDS];
    uint64_t merge_copies, longest_merge_ns, longest_stall_ns;
};

/* Sizes of one instance. Its blocks are numbered row by row, striped over its planes. */
struct instance_shape {
    uint32_t instances;
    uint32_t channels, planes, blocks, block_pages;
    uint32_t logical_blocks;
    bool is_split_high; /* an instance has a run of logical pages, not every nth */
};

struct instance {
    struct hybrid *hybrid;
    struct flash *flash;
    struct scheme_counters *shared_counters;
    struct merge_counters *counters;
    struct instance_shape shape;
    uint32_t number;
    uint32_t *planes; /* the drive's number for each of its own */
    uint64_t mapped_pages;
    uint32_t requested; /* packed: the drive's block that it is emptying on request */
    enum nand_purpose requested_for;
    enum nand_purpose purpose; /* of the present step's copies and erases */

    struct task task;
    bool is_running, is_stepping;            /* whether it has work, and is inside a step */
    struct list waiting;                     /* host pages */
    struct op_ref emitted;                   /* done once all its programs so far are */
    uint64_t merge_start_ns, stall_start_ns; /* or TIME_NEVER */

    struct free_blocks free;
    uint64_t *free_storage;
    struct pool erasures;
    struct task_queue awaiting_blocks;
    struct task_queue put_off; /* erasures, with hybrid.erase=after-write */
    struct op_ref last_erase;  /* with hybrid.erase=in-merge */
    struct copy *held_copies;  /* read and not yet programmed, with hybrid.copy=serial */
    uint32_t held_count;
    struct op *held_reads;
};

/* Pages are numbered within the instance. */
struct hybrid_steps {
    size_t size; /* the size of the scheme's struct, which starts with a `struct instance` */
    void (*init)(struct instance *instance);
    void (*release)(struct instance *instance);
    /* Either programs the page and returns true, or takes one step towards making room for it. */
    bool (*write)(struct instance *instance, uint32_t logical, struct host_page *page);
    /* Optional: takes one step that is due without a write, and returns whether there was one. */
    bool (*tidy)(struct instance *instance);
    /* Takes one step towards moving the page out of the block that it is in. */
    void (*evict)(struct instance *instance, uint32_t logical);
    physical_address (*locate)(const struct instance *instance, uint32_t logical);
    void (*unmap)(struct instance *instance, uint32_t logical);
    void (*set_idle)(struct instance *instance, bool is_idle); /* if init() sets `idle_ns` */
    /* Writes the metadata of its blocks, which are numbered as instance_block() gives. */
    void (*save)(const struct instance *instance, uint32_t *block_metadata);
    void (*recover)(struct instance *instance, const struct recovered *recovered);
    void (*add_status)(const struct instance *instance, struct scheme_status *status);
    void (*check)(const struct instance *instance);
};

struct hybrid {
    struct scheme scheme;
    const struct hybrid_steps *steps;
    struct instance_shape shape;
    struct instance **instances;
    const struct hybrid_keys *keys;
    uint64_t *valid; /* a bit for each page of the drive */
    uint64_t *spent; /* likewise, with nand.page_order=any: it has had a program since its erase */
};

/* hybrid_keys.c */

extern const struct module hybrid_module, sequential_logs_module;

static inline struct hybrid_keys *hybrid_keys_of(const struct settings *settings)
{
    return keys_of(settings, &hybrid_module);
}

uint32_t hybrid_sequential_logs(const struct settings *settings);

struct instance_shape hybrid_shape(const struct settings *settings);

/* Derives hybrid.*, with `room` blocks to spare for logs, and refuses fewer than `least_logs`. */
bool hybrid_configure(struct settings *settings, uint64_t room, uint64_t least_logs,
                      ftl_error *error);

/* Blocks of an instance beyond its data and `reserved`. */
uint64_t hybrid_spare_blocks(const struct settings *settings, uint64_t reserved);
uint64_t hybrid_units_beside(const struct settings *settings, uint64_t reserved);
uint64_t hybrid_max_units(const struct settings *settings);
uint64_t hybrid_host_bytes(const struct settings *settings);

/* An estimate of one full merge, with the erase that follows it. */
uint64_t hybrid_merge_ns(const struct settings *settings);

/* hybrid.c */

struct scheme *hybrid_create(const struct scheme_context *context,
                             const struct hybrid_steps *steps);

/* The drive's number for an instance's logical page, which may lie beyond the drive's last. */
logical_address instance_logical(const struct instance *instance, uint32_t logical);

/* The instance's number for the page that `address` holds, or NO_UNIT if it holds none. */
uint32_t instance_logical_at(const struct instance *instance, physical_address address);

/* As instance_logical_at(), but NO_UNIT unless the scan at power-on found that page there. */
uint32_t instance_recovered_at(const struct instance *instance, const uint32_t *l2p,
                               physical_address address);

/* Where the scan at power-on found the page. */
physical_address instance_recovered(const struct instance *instance, const uint32_t *l2p,
                                    uint32_t logical);

/* The first valid page of one of the drive's blocks, or NOWHERE. */
physical_address hybrid_first_valid(const struct hybrid *hybrid, uint32_t block);

void hybrid_destroy(struct scheme *scheme);
uint32_t hybrid_lane_of(const struct scheme *scheme, logical_address logical);
void hybrid_write(struct scheme *scheme, struct host_page *page);
bool hybrid_lookup(struct scheme *scheme, logical_address logical, struct access *access,
                   physical_address *found);
bool hybrid_unmap(struct scheme *scheme, logical_address logical, struct access *access);
bool hybrid_relocate(struct scheme *scheme, uint32_t block, enum nand_purpose why);
void hybrid_set_idle(struct scheme *scheme, bool is_idle);
struct unit_run hybrid_neighbours(const struct scheme *scheme, logical_address logical);
void hybrid_save(const struct scheme *scheme, struct checkpoint *checkpoint);
void hybrid_recover(struct scheme *scheme, struct recovered *recovered);
struct scheme_status hybrid_status(const struct scheme *scheme);
void hybrid_check(struct scheme *scheme);

#define HYBRID_STEPS                                                                               \
    .host_bytes = hybrid_host_bytes, .destroy = hybrid_destroy, .lane_of = hybrid_lane_of,         \
    .write = hybrid_write, .lookup = hybrid_lookup, .unmap = hybrid_unmap,                         \
    .set_idle = hybrid_set_idle, .neighbours = hybrid_neighbours, .save = hybrid_save,             \
    .recover = hybrid_recover, .status = hybrid_status, .check = hybrid_check,                     \
    .relocate = hybrid_relocate

/* instance.c */

void instance_init(struct instance *instance, struct hybrid *hybrid, uint32_t number);
void instance_release(struct instance *instance);
/* The page's `scheme_data` is its number within the instance. */
void instance_add_page(struct instance *instance, struct host_page *page);

/* Orders the planes so that those of each `width` channels are adjacent. */
void instance_stripe(struct instance *instance, uint32_t width);

static inline uint32_t instance_block(const struct instance *instance, uint32_t block)
{
    return block / instance->shape.planes * instance->flash->array.plane_count +
           instance->planes[block % instance->shape.planes];
}

static inline physical_address instance_page(const struct instance *instance, uint32_t block,
                                             uint32_t page)
{
    return flash_page(instance->flash, instance_block(instance, block), page);
}

static inline bool instance_is_valid(const struct instance *instance, physical_address address)
{
    return bit_test(instance->hybrid->valid, address.unit);
}

void instance_validate(struct instance *instance, physical_address address);
void instance_invalidate(struct instance *instance, physical_address address);

/* Each emits a program and makes `to` valid. The caller has invalidated the old copy. */
void instance_program(struct instance *instance, struct host_page *page, physical_address to);
struct op *instance_copy(struct instance *instance, physical_address from, physical_address to);

/*
 * Ends a run of at most a block's worth of copies. With hybrid.copy=serial, instance_copy() has
 * only read, and their programs are emitted now. Returns those, or else `copies`. Later erases
 * wait.
 */
struct op *instance_end_copies(struct instance *instance, struct op *copies);

/* Counts a merge, and holds the instance until its `copies` are done. */
void instance_finish_merge(struct instance *instance, enum merge_kind kind, struct op *copies);

/*
 * Erases `count` adjacent blocks, and calls `on_erased` when that is done. A single block that a
 * merge gives up is erased when hybrid.erase says.
 */
void instance_erase(struct instance *instance, uint32_t first, uint32_t count,
                    void (*on_erased)(struct instance *instance, uint32_t first));

/* block_pool.c */

/* An erased block, if more than `keep` are free. Otherwise NO_BLOCK, and the instance waits. */
uint32_t block_pool_take(struct instance *instance, uint32_t keep);
void block_pool_retire(struct instance *instance, uint32_t block);

#endif
