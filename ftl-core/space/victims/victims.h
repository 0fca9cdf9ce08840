/* SPDX-License-Identifier: MIT */
/*
 * The blocks that GC may collect, kept in the order that the victim policy asks for.
 * nvme-ftl-plugin.h has a policy's contract. A new built-in one is one file and one row in
 * meson.build.
 */
#ifndef FTL_VICTIMS_H
#define FTL_VICTIMS_H

#include "media/flash.h"

/* The blocks of one row in a group of planes, which are filled and collected together. */
struct superblock {
    uint32_t valid;          /* units */
    uint32_t unsettled;      /* pages not yet in the map, plus 1 while it is being filled */
    uint32_t next, previous; /* in a ring of candidates; if unordered, `next` is its place */
    /* By `victims.clock`: when it was filled, and when it last joined a ring. */
    uint32_t filled_at, changed_at;
    uint8_t stream;
    bool is_candidate;
};

/* Ends with NULL. */
extern const ftl_policy_type *const victim_policies[];

/* What all groups of a space share. */
struct victim_rules {
    struct superblock *superblocks;
    const struct flash *flash;
    ftl_policy *policy;
    ftl_victim_order order;         /* the policy's */
    uint32_t units_per_page, pages; /* of a superblock */
    uint32_t gainful_units; /* a candidate with at most this many valid units frees a page */
    uint32_t group_count, group_planes, streams;
    /* A shelf is an array of rings, one for each count of valid units. 0 if they are not sorted. */
    uint32_t shelf_rings;
    uint32_t stream_shelves; /* 1 if each stream has a shelf of its own, and 0 if they share one */
    uint64_t random;
};

/* How fast a stream's candidates lose units. Both sums fade with each choice of a victim. */
struct stream_losses {
    uint32_t valid_units, newly_lost;
    double lost, exposure; /* units; and valid units times pages written */
};

/* The candidates of one group. */
struct ftl_victims {
    struct victim_rules *rules;
    uint32_t *index;              /* the first of each ring, packed; or the array */
    uint32_t *lowest;             /* by shelf: no ring below it has a block */
    struct stream_losses *losses; /* by stream; NULL unless each has a shelf */
    uint32_t group, count;
    uint32_t gainful;        /* candidates whose valid units fit in fewer pages than they have */
    uint32_t clock;          /* pages written to the group; it may wrap */
    uint32_t chosen_at;      /* by `clock`, when the last victim was chosen */
    uint32_t futile_choices; /* in a row, that free no page */
};

static inline uint32_t victims_shelves(const struct victim_rules *rules)
{
    return rules->stream_shelves ? rules->streams : 1;
}

static inline uint32_t victims_shelf_of(const struct victim_rules *rules,
                                        const struct superblock *block)
{
    return block->stream * rules->stream_shelves;
}

/* The head of the candidate's ring. */
static inline uint32_t *victims_ring_of(const struct ftl_victims *victims,
                                        const struct superblock *block)
{
    const struct victim_rules *rules = victims->rules;
    size_t shelf = (size_t)victims_shelf_of(rules, block) * rules->shelf_rings;
    return &victims->index[rules->shelf_rings ? shelf + block->valid : 0];
}

/* Derives the order and the shelves. Returns the words of storage for a group of `rows`. */
uint64_t victim_rules_finish(struct victim_rules *rules, uint32_t rows);
void victims_init(struct ftl_victims *victims, struct victim_rules *rules, uint32_t group,
                  uint32_t *storage);
void victims_destroy(struct ftl_victims *victims);

void victims_add(struct ftl_victims *victims, uint32_t superblock);

/* Takes one valid unit from a candidate. */
void victims_lose_unit(struct ftl_victims *victims, uint32_t superblock);

/* Each returns the policy's choice, and the second removes it. Some candidate must be gainful. */
uint32_t victims_choose(struct ftl_victims *victims);
uint32_t victims_take(struct ftl_victims *victims);

void victims_remove(struct ftl_victims *victims, uint32_t superblock);

#endif
