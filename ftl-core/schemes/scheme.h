/* SPDX-License-Identifier: MIT */
/*
 * What a translation scheme provides. A new scheme is one file and one row in meson.build.
 *
 * A scheme sees a flat range of logical units. Sectors, buffering, ordering, trim's durability and
 * the scan at power-on are all done for it. It finds data only through its own structures.
 */
#ifndef FTL_SCHEME_H
#define FTL_SCHEME_H

#include "host/buffer.h"

/* The groups of keys that a scheme obeys. */
enum {
    KEYS_PAGE_LEVEL = 1 << 0,
    KEYS_CACHED_MAP = 1 << 1,
    KEYS_TWO_LEVELS = 1 << 2,
    KEYS_HYBRID = 1 << 3,
    KEYS_SEQUENTIAL_LOGS = 1 << 4,
    KEYS_MAP_LOG = 1 << 5,
};

/*
 * One use of the map. A step that cannot go on changes nothing, makes `retry` wait for whatever it
 * needs, and returns false; it is then called again from the top.
 */
struct access {
    struct task *retry;
    uint64_t owner;
    struct op *after; /* out: the answer may be used only when this is done */
};

/* What a clean shutdown leaves beside the flash, so that the next start need not scan or repair. */
struct checkpoint {
    uint64_t *valid; /* a bit for each physical unit that a map points to */
    uint32_t *notes; /* a word for each block, of the scheme's own choosing */
};

/* What power-on has found. */
struct findings {
    /* Where each logical unit is, packed. The scheme may change it, or keep it and leave NULL. */
    uint32_t *newest;
    const struct checkpoint *checkpoint; /* NULL after a power cut */
};

struct scheme_status {
    uint64_t mapped_units, free_blocks;
    uint64_t ram_bytes;  /* that a real controller would need for the map */
    uint64_t entry_bits; /* of one map entry */
};

struct scheme {
    const struct scheme_type *type;
    struct ftl_drive *drive;
    uint32_t lanes;
    uint64_t idle_ns;              /* without requests before set_idle() is called; 0 for never */
    const struct server *hardware; /* a unit of its own that does firmware's work, or NULL */
};

struct scheme_type {
    const char *name;
    unsigned keys;
    bool is_unphysical; /* a bound, which no real drive could reach */

    /* Derives the scheme's own keys, and refuses what it cannot do. Spare is checked apart. */
    bool (*configure)(struct settings *settings, ftl_error *error);
    /* The most that it can hold without GC ever running dry. */
    uint64_t (*max_logical_units)(const struct settings *settings);
    /* The host memory that its tables take when full. */
    uint64_t (*host_bytes)(const struct settings *settings);

    struct scheme *(*create)(struct ftl_drive *drive);
    void (*destroy)(struct scheme *scheme);

    /* Units of one lane may share a page. */
    uint32_t (*lane_of)(const struct scheme *scheme, logical_address logical);
    /* Programs the page sooner or later, maps its units, and calls host_page_finish(). */
    void (*write)(struct scheme *scheme, struct host_page *page);
    bool (*lookup)(struct scheme *scheme, logical_address logical, struct access *access,
                   physical_address *found);
    bool (*unmap)(struct scheme *scheme, logical_address logical, struct access *access);
    void (*set_idle)(struct scheme *scheme, bool is_idle);

    /* Fills in a zeroed checkpoint. Nothing is in flight. */
    void (*save)(const struct scheme *scheme, struct checkpoint *checkpoint);
    /* Rebuilds a newly created scheme, with timing off. */
    void (*recover)(struct scheme *scheme, struct findings *findings);

    struct scheme_status (*status)(const struct scheme *scheme);
    /* Stops the program if an invariant is broken. Called when nothing is in flight. */
    void (*check)(struct scheme *scheme);

    /* Optional. The longest that it could hold up one write. */
    uint64_t (*worst_stall_ns)(const struct settings *settings);
    /* Optional. The buffer must let go of `oldest`: seals that, and whatever should go with it. */
    void (*seal_with)(struct scheme *scheme, struct host_page *oldest);

    /* Optional. With timing off and nothing in flight: writes its caches back, and empties them. */
    void (*empty_caches)(struct scheme *scheme);

    /* Optional hints, for speed alone: a unit is about to be used; all of them are. */
    void (*prefetch)(const struct scheme *scheme, logical_address logical);
    void (*expect_full)(struct scheme *scheme);
};

const struct scheme_type *scheme_of(const struct settings *settings);

/* NULL past the last. */
const char *scheme_name(uint64_t index);

#endif
