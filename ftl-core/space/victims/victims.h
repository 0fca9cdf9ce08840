/* SPDX-License-Identifier: MIT */
/*
 * The blocks that GC may collect, and what a victim policy provides. A new policy is one file and
 * one row in meson.build.
 *
 * A policy names the order in which the candidates are kept, so that it need not scan them all.
 */
#ifndef FTL_VICTIMS_H
#define FTL_VICTIMS_H

#include "media/address.h"
#include "support/module.h"

/* The blocks of one row in a group of planes, which are filled and collected together. */
struct superblock {
    uint32_t valid;          /* units */
    uint32_t unsettled;      /* pages not yet in the map, plus 1 while it is being filled */
    uint32_t next, previous; /* in a ring of candidates; if UNORDERED, `next` is its place */
    uint32_t changed_at; /* by `victims.clock`: when it was filled, or if BY_VALID, lost a unit */
    bool is_candidate;
};

enum victim_order {
    BY_VALID,  /* a ring for each count of valid units, longest unchanged first */
    BY_AGE,    /* one ring, first filled first */
    UNORDERED, /* `index` is an array of `count` candidates */
};

struct victims;

struct victim_policy {
    const char *name;
    const struct module *const *modules; /* optional: its own keys and counters */
    enum victim_order order;
    /*
     * Names a candidate, and leaves it in place. It is asked only while one is gainful. It may name
     * others, but not for ever, or GC would gain nothing.
     */
    uint32_t (*choose)(struct victims *victims);
};

/* Ends with NULL. */
extern const struct victim_policy *const victim_policies[];

/* What all groups share. */
struct victim_rules {
    struct superblock *superblocks;
    const struct victim_policy *policy;
    enum victim_order order;        /* the policy's */
    uint32_t units_per_page, pages; /* of a superblock */
    uint64_t random;
    const struct settings *settings;
    const struct counter_store *counter_store;
};

/* The candidates of one group. */
struct victims {
    struct victim_rules *rules;
    uint32_t *index; /* the first of each ring, packed; or the array */
    uint32_t count;
    uint32_t gainful; /* candidates whose valid units fit in fewer pages than they have */
    uint32_t lowest;  /* no ring below it has a block */
    uint32_t clock;   /* pages written to the group; it may wrap */
};

/* For policies. */

/* A candidate with at most this many valid units frees a page. */
static inline uint32_t victims_gainful_units(const struct victim_rules *rules)
{
    return (rules->pages - 1) * rules->units_per_page;
}

/* BY_VALID: the longest unchanged with so many valid units, or NO_UNIT; and with the fewest. */
static inline uint32_t victims_first_with(const struct victims *victims, uint32_t valid)
{
    return unit_unpack(victims->index[valid]);
}

uint32_t victims_emptiest(struct victims *victims);

/* BY_AGE. Each candidate's `next` is the one that was filled after it. */
static inline uint32_t victims_oldest(const struct victims *victims)
{
    return unit_unpack(victims->index[0]);
}

/* For the space. */

/* Entries of `index` for a group of `rows` superblocks. */
uint64_t victims_index_size(const struct victim_rules *rules, uint32_t rows);

void victims_add(struct victims *victims, uint32_t superblock);

/* Takes one valid unit from a candidate. */
void victims_lose_unit(struct victims *victims, uint32_t superblock);

/* Removes and returns the policy's choice. There must be a gainful candidate. */
uint32_t victims_take(struct victims *victims);

void victims_remove(struct victims *victims, uint32_t superblock);

#endif
