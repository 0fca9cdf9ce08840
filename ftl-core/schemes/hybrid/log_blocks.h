/* SPDX-License-Identifier: MIT */
/*
 * What BAST, FAST, KAST and VBP-FAST share: a block map for data blocks, in which a page's place is
 * its offset, and a page map for a fixed number of log blocks. A page is in a log if the log map
 * has it, and otherwise in its data block if that page is valid.
 *
 * Where this says extent, it means a block's worth of pages: a plain block, or VBP-FAST's VBlock.
 */
#ifndef FTL_LOG_BLOCKS_H
#define FTL_LOG_BLOCKS_H

#include "schemes/hybrid/hybrid.h"

#define VIRTUAL (UINT32_C(1) << 31) /* marks an extent as a VBlock */

struct log {
    struct list link;
    uint32_t extent;
    uint32_t used_pages, live_pages;
    uint32_t lbn;     /* the logical block that has it to itself, or NO_BLOCK if shared */
    bool is_in_order; /* it holds a prefix of that block, each page at its offset */
};

struct data_block {
    uint32_t extent;                /* packed */
    uint16_t next_page, live_pages; /* the latter wherever they are */
    uint32_t own_log;               /* packed */
};

enum extent_use { FOR_DATA, FOR_OWN_LOG, FOR_SHARED_LOG, FOR_MERGE };

struct log_ftl;

/* What recovery has found. Until a logical block is merged, `l2p` is its map. */
struct survey {
    uint32_t *l2p;
    uint32_t *live_pages; /* by the index of the extent */
    uint32_t *lbns;       /* likewise: the logical block that has it to itself, or NO_BLOCK */
    uint32_t *extents;    /* by the drive's logical units: the extent that `l2p` lies in */
    bool *is_settled;     /* by logical block */
};

/* Where extents come from. */
struct extent_source {
    /* NO_BLOCK if none can be had yet; the instance has then been made to wait. */
    uint32_t (*take)(struct log_ftl *ftl, enum extent_use use, uint32_t logical_block);
    void (*retire)(struct log_ftl *ftl, uint32_t extent);
    /* For recovery: the extent of this index; and taking stock once valid pages are marked. */
    uint32_t (*extent_at)(const struct log_ftl *ftl, uint32_t index);
    void (*take_stock)(struct log_ftl *ftl);
    /* Optional: the first and the last step of a repair. */
    void (*find_room)(struct log_ftl *ftl);
    void (*restore_reserve)(struct log_ftl *ftl);
};

struct log_ftl {
    struct instance instance;
    const struct extent_source *source;
    uint32_t stripe; /* blocks that a VBlock is spread over */
    struct data_block *blocks;

    struct log *logs;
    uint32_t log_count, never_used_logs;
    struct list unused_logs, own_logs; /* the latter from least recently written */
    uint32_t own_log_count, own_log_limit;
    struct log *full_own_log; /* to be merged next */
    uint32_t least_run_pages; /* the least flush that opens a sequential log; 0 is any */

    struct list shared_logs; /* oldest first */
    uint32_t shared_log_count;
    struct log *victim; /* a shared log that is being reclaimed */
    /* Optional: a checkpoint's logs are back; a page of a shared log is no longer live. */
    void (*on_resumed)(struct log_ftl *ftl);
    void (*on_log_page_lost)(struct log_ftl *ftl, struct log *log, uint32_t logical);

    /* The log map: a hash table over the pages of all logs. All are packed. */
    uint32_t *log_logicals, *log_chains, *log_buckets;

    struct survey *survey; /* only during recovery */
};

/* log_blocks.c */

void log_ftl_init(struct log_ftl *ftl, uint32_t own_log_limit);
void log_ftl_release(struct instance *instance);
physical_address log_ftl_locate(const struct instance *instance, uint32_t logical);
void log_ftl_unmap(struct instance *instance, uint32_t logical);
void log_ftl_add_status(const struct instance *instance, struct scheme_status *status);
void log_ftl_check(const struct instance *instance);

physical_address extent_page(const struct log_ftl *ftl, uint32_t extent, uint32_t offset);

/* The lowest offset that a first write may take. A VBlock is written whole, and has none. */
static inline uint16_t extent_next_page(const struct log_ftl *ftl, uint32_t extent)
{
    const struct instance *instance = &ftl->instance;
    return extent & VIRTUAL
               ? (uint16_t)instance->shape.block_pages
               : instance->flash->cells.blocks[instance_block(instance, extent)].started_pages;
}

/* Takes the page out of the maps, and says where it was. */
physical_address log_ftl_take(struct log_ftl *ftl, uint32_t logical);

/* The logical page that is live at that page of the log, or NO_UNIT. */
uint32_t log_logical_at(const struct log_ftl *ftl, const struct log *log, uint32_t page);

static inline struct log *own_log_of(const struct log_ftl *ftl, uint32_t logical_block)
{
    uint32_t packed = ftl->blocks[logical_block].own_log;
    return packed ? &ftl->logs[unit_unpack(packed)] : NULL;
}

/* A first write needs no log, if nand.page_order still lets the data block take it. */
bool fits_in_place(const struct log_ftl *ftl, uint32_t logical);
bool write_in_place(struct log_ftl *ftl, uint32_t logical, struct host_page *page);

/* Opens a log, or returns NULL if the instance must wait. The caller keeps to the limits. */
struct log *log_open(struct log_ftl *ftl, uint32_t lbn);
void log_append(struct log_ftl *ftl, struct log *log, uint32_t logical, struct host_page *page);

/* The parts of those two that change only the maps. */
struct log *log_adopt(struct log_ftl *ftl, uint32_t extent, uint32_t lbn);
void log_note_page(struct log_ftl *ftl, struct log *log, uint32_t logical, bool is_live);

/* Forgets a log whose pages are all gone. Its extent is the caller's. */
void log_close(struct log_ftl *ftl, struct log *log);

/* merge.c */

/* Merges a log of one block by a switch, a partial merge or a full one, as its contents allow. */
void merge_own_log(struct log_ftl *ftl, struct log *log);

/* Gives the block's own log to a new write, merging the least recently written if it must. */
bool write_to_new_own_log(struct log_ftl *ftl, uint32_t logical, struct host_page *page);

/*
 * Copies a logical block's pages to `extent`, which becomes its data block: all of them, or only
 * those in its old data block. Returns the copies.
 */
struct op *move_logical_block(struct log_ftl *ftl, uint32_t logical_block, uint32_t extent,
                              bool takes_logs);

bool log_ftl_tidy(struct instance *instance);
void log_ftl_evict(struct instance *instance, uint32_t logical);

/* log_recovery.c */

void log_ftl_recover(struct instance *instance, const struct recovered *recovered);

/* log_checkpoint.c */

void log_ftl_save(const struct instance *instance, uint32_t *block_metadata);

/* Rebuilds the maps and the logs as they were, and fills in `ftl->survey`. */
void log_ftl_resume(struct log_ftl *ftl, const struct checkpoint *checkpoint);

/* fast.c, which kast and vbp-fast build on */

enum write_outcome { WRITTEN, NOT_YET, FOR_SHARED_LOGS };
enum write_outcome fast_write_unshared(struct log_ftl *ftl, uint32_t logical,
                                       struct host_page *page);
bool fast_write(struct instance *instance, uint32_t logical, struct host_page *page);
bool fast_configure(struct settings *settings, ftl_error *error);

static inline bool has_shared_log_to_spare(const struct log_ftl *ftl)
{
    return ftl->shared_log_count + ftl->own_log_limit < ftl->log_count;
}

#define LOG_FTL_STEPS                                                                              \
    .tidy = log_ftl_tidy, .evict = log_ftl_evict, .locate = log_ftl_locate,                        \
    .unmap = log_ftl_unmap, .save = log_ftl_save, .recover = log_ftl_recover,                      \
    .check = log_ftl_check

#endif
