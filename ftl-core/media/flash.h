/* SPDX-License-Identifier: MIT */
/*
 * Flash as a scheme sees it: what each unit holds, and operations that take time.
 *
 * A unit's record is written when its program is emitted, and counts only once the cells say that
 * the program finished. Three orderings are enforced here, so that no scheme can forget them:
 * programs of a block reach the die in order; a read waits for the program of its page; and an
 * erase waits for every operation on its block.
 *
 * A read has two parts. flash_read() takes its time, and flash_fetch() says what it delivers, which
 * is LOST if the page is uncorrectable and parity cannot rebuild it. Records have a stronger code,
 * and can always be read.
 */
#ifndef FTL_FLASH_H
#define FTL_FLASH_H

#include "engine/engine.h"
#include "faults.h"
#include "media/address.h"
#include "media/ages.h"
#include "media/contents.h"
#include "media/settings.h"

/* The out-of-band record of a unit, and its contents. */
struct record {
    logical_address logical; /* NO_UNIT in padding */
    contents_handle contents;
    uint64_t sequence; /* given once, in host order; relocation keeps it */
};

struct flash_block {
    struct op *last_write; /* the newest unfinished program, or the erase */
    uint32_t holds;
    /* Counts blocks as they get their first page, which carries it out of band. */
    uint32_t opened_at;
    bool has_contents;
    uint8_t label; /* a scheme's word for the block's use, which its pages carry out of band */
};

/* Who is told of a block that a read finds to have had this many reads, or to need these retries.
 */
struct read_watch {
    uint64_t reads, retries;
    void (*on_weak)(void *context, uint32_t block); /* it must only schedule work */
    void *context;
};

/* The cell and bus time of GC's finished operations, and of those that reclaim or refresh asked
 * for. */
struct moving_work {
    uint64_t all_ns, asked_ns;
    bool was_last_asked;
};

struct flash {
    const struct settings *settings;
    struct engine *engine;
    struct nand_cells cells;
    struct nand_array array;
    struct contents contents;
    struct flash_block *blocks;
    /* Above this layer a page is what one program writes: a whole shot, on one-shot NAND. */
    uint32_t units_per_page, units_per_block;
    uint32_t units_per_nand_page; /* in one NAND page */
    uint32_t unit_transfer_bytes;
    bool gc_is_instant; /* for the oracle */

    /* One array for each field of the records, so that a run pays only for those it needs. */
    uint32_t *logicals;
    contents_handle *unit_contents;
    uint64_t *sequences; /* NULL if the drive need not recover */

    uint32_t blocks_opened;
    bool has_contents; /* whether any block ever had */
    bool has_write_faults, has_read_faults;
    logical_address hardened; /* its contents have the records' code; NO_UNIT if there is none */
    struct parity *parity;    /* or NULL */
    uint64_t *failed_dies;    /* a bit for each; NULL until one fails */
    bool has_long_reads;      /* it has ages or a watch, or a read may need parity */
    struct ages *ages;        /* or NULL */
    struct ecc *ecc;          /* NULL without errors.model */
    struct read_watch watch;
    struct moving_work moves; /* only with a watch */
    struct pool rescues;
    struct recovery_log *recovery_log; /* during recovery */

    uint64_t programmed_pages, read_bytes, erased_blocks; /* as emitted, since the drive was made */
};

void flash_init(struct flash *flash, const struct settings *settings, struct engine *engine,
                ftl_policy policies[POLICY_KINDS], const struct counter_store *counters,
                uint64_t seed);
void flash_destroy(struct flash *flash);

/* Has the flash keep its blocks' ages and reads from now on, if it does not yet. */
void flash_keep_ages(struct flash *flash);

/* Replaces the watch, and starts to count `moves`. */
void flash_watch_reads(struct flash *flash, struct read_watch watch);

/*
 * From now on nothing on the die can be read. It still takes programs and erases, so the layout
 * stays as it is, and what is written there lives on in parity alone.
 */
void flash_fail_die(struct flash *flash, uint32_t die);

/* Whether anything can make a read fail. Preconditioning clears `has_read_faults` for a while. */
bool flash_may_fail_reads(const struct flash *flash);

/* A power cut: programs and erases in progress are torn, and those still waiting never happen. */
void flash_cut_power(struct flash *flash);

/* Reads `units` units of the NAND page that holds `address`. Only they cross the bus. */
struct op *flash_read(struct flash *flash, physical_address address, uint32_t units,
                      struct actor actor, struct op *after);

/*
 * How a read of the unit's page ends, before any help from parity. This is the one place that
 * decides it, for every reader. Under errors.model the retries are left out, since they depend on a
 * policy.
 */
struct read_outcome flash_page_outcome(const struct flash *flash, physical_address address);

/* For flash_fetch(), on flash that has `has_read_faults`. */
contents_handle flash_fetch_with_faults(const struct flash *flash, physical_address address);

/* Fills in one unit of a page that is about to be programmed. */
void flash_put(struct flash *flash, physical_address address, struct record record);

/* For flash_put_copy(), on flash that has `has_read_faults`. */
void flash_put_copy_with_faults(struct flash *flash, physical_address from, physical_address to);

/* Programs the page that starts at `page`, whose first `units` were put. The rest is padding. */
struct op *flash_program(struct flash *flash, physical_address page, uint32_t units,
                         struct actor actor, struct op *after);

/* Replaces a unit's contents, and leaves its parity to the caller. */
void flash_replace_contents(struct flash *flash, physical_address address,
                            contents_handle contents);

/* Replaces a programmed unit's contents. If they add to the old, a partial program must follow. */
void flash_amend(struct flash *flash, physical_address address, contents_handle contents);
struct op *flash_program_partly(struct flash *flash, physical_address page, uint32_t bytes,
                                struct actor actor, struct op *after);

/* Moves a whole page inside its plane. */
bool flash_can_copy_back(const struct flash *flash, physical_address from, physical_address to);
struct op *flash_copy_back(struct flash *flash, physical_address from, physical_address to,
                           struct actor actor, struct op *after);

/* The block may be used again, and its contents are released, when the operation is done. */
struct op *flash_erase(struct flash *flash, uint32_t block, struct actor actor, struct op *after);

/* The dies' busy time so far, by class. */
void flash_sample_dies(const struct flash *flash, uint64_t sample_ns[NAND_CLASSES]);

/* Shares a wait out by what has kept the dies busy since the sample. Host work is `host_cause`. */
void flash_share_by_dies(const struct flash *flash, struct ledger *ledger,
                         const uint64_t sample_ns[NAND_CLASSES], ftl_cause host_cause);

/* Forgets the contents of the block's pages that are not programmed. */
void flash_drop_unprogrammed(struct flash *flash, uint32_t block);

/*
 * For bad_blocks.c: starts an operation on the cells alone, which waits for none and cannot fail.
 */
struct op *flash_start_raw(struct flash *flash, const struct nand_op *like);

static inline uint32_t flash_block_of(const struct flash *flash, physical_address address)
{
    return address.unit / flash->units_per_block;
}

static inline struct nand_address flash_locate(const struct flash *flash, physical_address address)
{
    return (struct nand_address){address.unit / flash->units_per_block,
                                 address.unit % flash->units_per_block /
                                     flash->units_per_nand_page};
}

static inline bool flash_is_readable(const struct flash *flash, physical_address address)
{
    return cells_are_readable(&flash->cells, flash_locate(flash, address));
}

/* Whether no program has reached the block since its erase, and none is on its way. */
static inline bool flash_is_blank(const struct flash *flash, uint32_t block)
{
    return flash->cells.blocks[block].started_pages == 0 && !flash->blocks[block].last_write;
}

static inline physical_address flash_page(const struct flash *flash, uint32_t block, uint32_t page)
{
    return (physical_address){block * flash->units_per_block + page * flash->units_per_page};
}

static inline logical_address flash_logical(const struct flash *flash, physical_address address)
{
    return (logical_address){unit_unpack(flash->logicals[address.unit])};
}

/* The unit's contents as they were stored, whether or not a read could get them. */
static inline contents_handle flash_contents(const struct flash *flash, physical_address address)
{
    bool has_any =
        flash->has_contents && flash->blocks[flash_block_of(flash, address)].has_contents;
    return has_any ? flash->unit_contents[address.unit] : ZEROES;
}

static inline struct record flash_record(const struct flash *flash, physical_address address)
{
    return (struct record){flash_logical(flash, address), flash_contents(flash, address),
                           flash->sequences ? flash->sequences[address.unit] : 0};
}

static inline bool flash_die_has_failed(const struct flash *flash, physical_address address)
{
    return flash->failed_dies &&
           bit_test(flash->failed_dies,
                    flash->array.planes[flash_block_of(flash, address) % flash->array.plane_count]
                        .die_number);
}

/* The contents that a read of the unit delivers. Retain them before the next fetch or copy. */
static inline contents_handle flash_fetch(const struct flash *flash, physical_address address)
{
    return __builtin_expect(flash->has_read_faults, false) ? flash_fetch_with_faults(flash, address)
                                                           : flash_contents(flash, address);
}

/* As flash_put(), with what a read of `from` delivers. Whatever moves a unit must use this. */
static inline void flash_put_copy(struct flash *flash, physical_address from, physical_address to)
{
    if (flash->has_read_faults)
        flash_put_copy_with_faults(flash, from, to);
    else
        flash_put(flash, to, flash_record(flash, from));
}

#endif
