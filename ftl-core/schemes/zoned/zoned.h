/* SPDX-License-Identifier: MIT */
/*
 * `zoned`: a map from each zone to its stripes, and nothing finer. The host writes a zone in order,
 * so a unit's page follows from its offset, and there is no GC. host/zone_states.c has NVMe's
 * rules.
 *
 * A zone is a lane of the buffer. Its pages arrive in order, never cross a page of flash, and are
 * served in that order. One counts as safe only when all before it are, so a flush or a FUA write
 * leaves a prefix with no hole.
 *
 * A page of flash is programmed once, so one that must be safe before it is whole cannot go to its
 * place yet. This tail goes to the journal, and is read back when the rest comes. The journal also
 * keeps a note for each zone of what its pages cannot tell: that it was reset, finished or retired.
 *
 * A finish or a reset travels in the zone's lane as a marker: a unit that ends its page, and that
 * is safe once the note is. So it keeps its order among writes, flushes and capacitors alike.
 */
#ifndef FTL_ZONED_H
#define FTL_ZONED_H

#include "contract/scheme.h"
#include "schemes/zoned/stripes.h"

#define NO_GROUP UINT32_MAX

enum zone_flags { ZONE_IS_FINISHED = 1, ZONE_IS_READ_ONLY = 2, ZONE_IS_OFFLINE = 4 };

/* What a marker stands for. */
struct zone_job {
    struct list link;
    enum { JOB_FINISH, JOB_PAD, JOB_RESET, JOB_VOID, JOB_UNMAP, JOB_FREE } step;
    uint32_t units;      /* what the zone held, for a reset */
    struct task *waiter; /* or NULL */
    struct ledger ledger;
};

struct zone {
    struct zoned *ftl;
    struct list pages, jobs; /* oldest first */
    struct task task;        /* serves them */
    bool is_waiting;
    ftl_cause wait_cause; /* what the zone's last wait is charged to */
    uint32_t page_count;

    /* These are in use while the zone's pages wait for partners in a multi-plane program. */
    struct list gathering_link;
    struct timer multi_plane_timeout;
    bool is_gathering, has_timed_out;

    uint32_t group, stripe_count;
    uint32_t next_page;    /* earlier pages have been emitted, as data or as padding */
    uint32_t placed_units; /* the units of data in those pages */
    uint32_t tail_units;   /* the units that follow, which are in the journal */
    physical_address tail;
    /* Done when all that the zone has emitted is safe, its padding apart. */
    struct op_ref safe;
    struct op_ref padding;

    uint32_t void_until; /* blocks that were opened up to this count are from before its reset */
    uint32_t flags;
    uint32_t resets_due; /* while there is one, all that it has on flash is out of date */
    bool owes_note;
};

struct zone_group {
    uint32_t zones, unfilled_zones;
};

struct journal {
    uint32_t *stripes, *older_stripes; /* of this segment and the one before; or NO_STRIPE */
    uint32_t segment, next_page, next_group;
    bool is_erasing; /* the new segment */
    struct op_ref safe, committed;
    uint8_t *scratch;        /* one unit */
    struct task note_writer; /* writes the notes that retired zones owe */
    uint32_t owed_notes;
};

/* A relocation in progress. The journal's needs only the first two fields. */
struct stripe_move {
    struct task task;
    bool is_busy;
    struct zone *zone;
    uint32_t *entry; /* in the zone's map */
    uint32_t fresh, next_page, pages;
    enum nand_purpose why;
};

struct zoned {
    struct scheme scheme;
    struct flash *flash;
    const struct zoned_keys *keys;
    struct zoned_counters *counters;
    struct zone_layout layout;
    struct stripes stripes;
    struct journal journal;
    struct stripe_move relocation;

    struct zone *zones;
    uint32_t *map; /* zone_stripes entries for each zone */
    struct zone_group *groups;
    uint32_t next_group;
    struct pool jobs;
    struct list gathering; /* zones */
    uint64_t gathering_count, most_gathering;
    uint64_t hurry_below;
    uint64_t worn_placements; /* counts zones given to a group that was worn out already */
};

static inline uint32_t zone_index(const struct zone *zone)
{
    return (uint32_t)(zone - zone->ftl->zones);
}

static inline uint32_t *zone_map(const struct zone *zone)
{
    return &zone->ftl->map[(size_t)zone_index(zone) * zone->ftl->layout.zone_stripes];
}

/* The steps of contract/scheme.h and contract/zone_ops.h that zoned.c does not hold. */
void zoned_expect_finish(struct scheme *scheme, uint32_t zone, bool was_full, struct task *waiter);
void zoned_expect_reset(struct scheme *scheme, uint32_t zone, uint32_t units, struct task *waiter);
bool zoned_relocate(struct scheme *scheme, uint32_t block, enum nand_purpose why);
void zoned_hurry(struct scheme *scheme, uint64_t sequence);
void zoned_retire(struct scheme *scheme, uint32_t zone, ftl_zone_state state);
enum zone_home zoned_home(const struct scheme *scheme, uint32_t zone);

/* For a step that has made the zone's task wait: says why, and returns false. */
static inline bool zone_stall(struct zone *zone, ftl_cause cause)
{
    zone->wait_cause = cause;
    return false;
}

static inline physical_address zone_page_address(const struct zone *zone, uint32_t page)
{
    const struct zoned *ftl = zone->ftl;
    return stripe_page(&ftl->stripes, zone_map(zone)[page / ftl->layout.stripe_pages],
                       page % ftl->layout.stripe_pages);
}

/* groups.c */

/* Whether `next_page` has an erased stripe. If not, the zone has stalled. */
bool zone_can_program(struct zone *zone);

/* Programs `next_page`, which is at `address`, and moves on. */
struct op *zone_program_next(struct zone *zone, physical_address address, uint32_t units,
                             struct actor actor, struct op *after);

/* Gives the zone's stripes back to its group. */
void zone_leave_group(struct zone *zone);

/* pages.c */

void gathering_init(struct zoned *ftl);

/* For the zone's first page, which has no marker. Returns false if it has to wait. */
bool zone_write_page(struct zone *zone, struct host_page *page);

/* Takes the page out of the zone's queue, and returns whose work its programs are. */
struct actor zone_take_page(struct zone *zone, struct host_page *page);

/* Programs the tail and then `count` of the page's units, at their place. */
void zone_place(struct zone *zone, const struct host_page *page, uint32_t count,
                struct actor actor);

/* The page is safe when all that the zone has emitted is. */
void zone_release_page(const struct zone *zone, struct host_page *page);

/* jobs.c */

/* Returns false if it has to wait. `page` has the job's marker, in the steps before its note. */
bool zone_take_step(struct zone *zone, struct zone_job *job, struct host_page *page);

/* journal.c */

struct note {
    uint32_t zone, void_until, placed_units, flags;
};

/* Starts each unit of notes. A page with a tail has one such unit, with one note, and then that. */
struct journal_header {
    uint32_t segment, page;
    uint16_t notes, tail_units;
    uint32_t is_commit; /* the last page of the copy that starts a segment */
};

void journal_init(struct zoned *ftl);
void journal_destroy(struct journal *journal);

/* Whether one page can be added now. If not, `retry` runs when that may have changed. */
bool journal_has_room(struct zoned *ftl, struct task *retry);

/*
 * Adds a page with the zone's note and its tail, which first gains the `count` units. It follows
 * all that the zone has emitted, and `zone->safe` then covers it.
 */
void journal_add(struct zone *zone, struct unit_version *const *units, uint32_t count,
                 struct actor actor);

/* Puts the zone's tail at `to`, and returns the reads that this takes. */
struct op *journal_copy_tail(const struct zone *zone, physical_address to, struct actor actor);

static inline uint32_t journal_pages(const struct zoned *ftl)
{
    return ftl->layout.segment_stripes * ftl->layout.stripe_pages;
}

/* relocation.c */

/* Copies one page to the same place in another stripe, and returns its program. */
struct op *stripe_copy_page(struct stripes *stripes, uint32_t from, uint32_t to, uint32_t page,
                            enum nand_purpose why);

/* recovery.c. It needs no checkpoint: after a clean shutdown it finds nothing to repair. */
void zoned_recover(struct scheme *scheme, struct recovered *recovered);

#endif
