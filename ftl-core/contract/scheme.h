/* SPDX-License-Identifier: MIT */
/*
 * What a translation scheme provides. A new scheme is one file and one row in schemes/meson.build.
 *
 * A scheme sees a flat range of logical units. Sectors, buffering, ordering, trim's durability and
 * the scan at power-on are all done for it. It finds data only through its own structures.
 */
#ifndef FTL_SCHEME_H
#define FTL_SCHEME_H

#include "contract/checkpoint.h"
#include "contract/context.h"
#include "contract/host_page.h"
#include "contract/zone_ops.h"
#include "nvme-ftl.h"

/*
 * One use of the map. A step that cannot go on changes nothing, makes `retry` wait for whatever it
 * needs, and returns false; it is then called again from the top.
 */
struct access {
    struct task *retry;
    uint64_t owner;
    struct op *after; /* out: the answer may be used only when this is done */
};

struct scheme_status {
    uint64_t mapped_units, free_blocks;
    uint64_t ram_bytes;  /* the RAM that a real controller would need for the map */
    uint64_t entry_bits; /* the width of one map entry */
};

/* Logical units at `first`, `first + stride`, and so on. Some may lie beyond the drive's last. */
struct unit_run {
    uint64_t first;
    uint32_t stride, count;
};

/* A scheme's own struct starts with this one. Its create() fills in all but `type`. */
struct scheme {
    const struct scheme_type *type;
    struct scheme_context context;
    uint32_t lanes;
    uint32_t last_stream;   /* the highest stream that a host page may belong to */
    ftl_policy *separation; /* the policy that sorts the host's units into streams, or NULL */
    size_t page_data_bytes; /* the room that the scheme wants beside each host page */
    uint64_t batch_pages;   /* pages that the buffer seals at once; above 1 needs neighbours() */
    uint64_t idle_ns;       /* the time without requests before set_idle(); 0 for never */
    const struct server *hardware; /* dedicated hardware that does the map's work, or NULL */
    /* Optional. Someone has begun to wait for pages that were written; or timing is about to start.
     */
    void (*hasten)(struct scheme *scheme);
};

struct scheme_type {
    const char *name;
    const struct module *const *modules; /* those whose keys it obeys, its own included */
    bool is_unphysical;                  /* it is an upper bound, which no real drive could reach */
    const struct zone_ops *zones;        /* NULL unless the host sees zones */

    /* Derives the scheme's own keys, and refuses what it cannot do. Spare is checked apart. */
    bool (*configure)(struct settings *settings, ftl_error *error);
    /* The most logical units that the scheme can hold without GC ever running dry. */
    uint64_t (*max_logical_units)(const struct settings *settings);
    /* The host memory that the scheme's tables take when the drive is full. */
    uint64_t (*host_bytes)(const struct settings *settings);

    struct scheme *(*create)(const struct scheme_context *context);
    void (*destroy)(struct scheme *scheme);

    /* Returns the unit's lane, which is below `lanes`. Only units of one lane may share a page. */
    uint32_t (*lane_of)(const struct scheme *scheme, logical_address logical);
    /* Sooner or later, emits the page's program and calls host_page_program(). */
    void (*write)(struct scheme *scheme, struct host_page *page);
    /*
     * Optional: for a scheme whose write() does not map the units. Maps them, from `page->mapped`
     * on, once the program has finished. It may make the page's task wait for the map's own work.
     * If it cannot go on it returns false, and is called again in PAGE_MAPPING when that wait ends.
     */
    bool (*commit)(struct scheme *scheme, struct host_page *page);
    /* Says where the unit is, or NOWHERE. Returns false if it must wait: see `struct access`. */
    bool (*lookup)(struct scheme *scheme, logical_address logical, struct access *access,
                   physical_address *found);
    /* Drops a trimmed unit, and may wait likewise. If NULL, Write Zeroes is an ordinary write. */
    bool (*unmap)(struct scheme *scheme, logical_address logical, struct access *access);
    /*
     * Asks it to move all that is live out of a block, in the background and as soon as it has
     * room. It only schedules work, so any step may call it. Returns false, and does nothing, if it
     * is too busy to take the request. The block is erased when any other empty one would be. `why`
     * is NAND_RECLAIM or NAND_REFRESH, which the work then has as its purpose and is counted under.
     * Nothing may call it while the flash is being wiped, when the scheme has not yet recovered.
     */
    bool (*relocate)(struct scheme *scheme, uint32_t block, enum nand_purpose why);
    /* Starts or stops the work that waits for idle time. Called only if `idle_ns` is set. */
    void (*set_idle)(struct scheme *scheme, bool is_idle);

    /* Fills in a zeroed checkpoint. Nothing is in flight. */
    void (*save)(const struct scheme *scheme, struct checkpoint *checkpoint);
    /* Rebuilds a newly created scheme, with timing off. */
    void (*recover)(struct scheme *scheme, struct recovered *recovered);

    struct scheme_status (*status)(const struct scheme *scheme);
    /* Stops the program if an invariant is broken. Called when nothing is in flight. */
    void (*check)(struct scheme *scheme);

    /*
     * Optional, for a scheme in which a unit's address fixes its place in a page: the units from
     * this one to that page's end. Writes then enter the buffer strictly in order, and a page is
     * sealed at its end.
     */
    uint32_t (*units_to_page_end)(const struct scheme *scheme, logical_address logical);
    /* Optional. Someone waits for the units below this sequence number, so hold none back. */
    void (*hurry)(struct scheme *scheme, uint64_t sequence);

    /*
     * Page-level schemes have this, and their write() also takes a page with no units. It pads the
     * word lines that the host's pages have begun, makes `task` wait, and returns the pages.
     */
    uint32_t (*complete_word_lines)(struct scheme *scheme, struct task *task);

    /*
     * Optional. Puts on blank flash, and in a zeroed checkpoint, a full drive that is close to the
     * steady state of uniform writes. The scheme is then made anew, and recovers from those.
     * Returns false, and does nothing, if it does not know that state for the drive's keys.
     */
    bool (*lay_out_steady)(struct scheme *scheme, struct checkpoint *checkpoint);

    /* Optional. The longest that the scheme could hold up one write. */
    uint64_t (*worst_stall_ns)(const struct settings *settings);
    /* Optional. The units that are best written along with this one, in the order to write them. */
    struct unit_run (*neighbours)(const struct scheme *scheme, logical_address logical);

    /* Optional. With timing off and nothing in flight: writes its caches back, and empties them. */
    void (*empty_caches)(struct scheme *scheme);

    /*
     * Needed for FDP. The first two give the units in a reclaim unit, and those left in the
     * handle's. The third moves the handle to a fresh one, and returns whether the old one had been
     * begun.
     */
    uint64_t (*reclaim_unit_size)(const struct scheme *scheme);
    uint64_t (*reclaim_unit_left)(const struct scheme *scheme, uint32_t handle);
    bool (*leave_reclaim_unit)(struct scheme *scheme, uint32_t handle);

    /*
     * Optional hints, which change no result. In turn: the unit is about to be used; the unit was
     * prefetched and is about to be rewritten; every unit is about to be used.
     */
    void (*prefetch)(const struct scheme *scheme, logical_address logical);
    void (*prefetch_place)(const struct scheme *scheme, logical_address logical);
    void (*expect_full)(struct scheme *scheme);
};

static inline void scheme_hasten(struct scheme *scheme)
{
    if (scheme->hasten)
        scheme->hasten(scheme);
}

/* Returns a stream policy's answer, or stops the program if that is not one of its streams. */
static inline uint32_t checked_stream(const ftl_policy *separation, uint32_t stream)
{
    if (stream >= separation->facts[FTL_STREAMS])
        policy_broke_rule(separation, "chose stream %u, and count() gave it only 0 to %u.", stream,
                          (uint32_t)separation->facts[FTL_STREAMS] - 1);
    return stream;
}

#endif
