/* SPDX-License-Identifier: MIT */
/*
 * The blocks that GC may collect, indexed so that no policy has to scan them all.
 *
 * Greedy and cost-benefit keep a list for each count of valid units, in order of the last change.
 * The best block for either is then at the head of some list. FIFO has one list, and d-choices an
 * array to draw from.
 */
#ifndef FTL_VICTIMS_H
#define FTL_VICTIMS_H

#include "config/settings.h"

/* The blocks of one row in a group of planes, which are filled and collected together. */
struct superblock {
    uint32_t valid;     /* units */
    uint32_t unsettled; /* pages not yet in the map, plus 1 while it is being filled */
    uint32_t next, previous;
    uint32_t changed_at; /* by `victims.clock`, when it last lost a unit */
    bool is_candidate;
};

/* What all groups share. */
struct victim_rules {
    struct superblock *superblocks;
    enum gc_policy policy;
    uint32_t choices;
    uint32_t units_per_page, pages; /* of a superblock */
    uint64_t random;
};

struct victims {
    struct victim_rules *rules;
    uint32_t *index; /* the heads of the lists, or the array */
    uint32_t count;
    uint32_t gainful; /* candidates whose valid units fit in fewer pages than they have */
    uint32_t lowest;  /* no list below it has a block */
    uint32_t clock;   /* pages written to the group; it may wrap */
};

/* Entries of `index` for a group of `rows` superblocks. */
uint64_t victims_index_size(const struct victim_rules *rules, uint32_t rows);

void victims_add(struct victims *victims, uint32_t superblock);

/* Takes one valid unit from a candidate. */
void victims_lose_unit(struct victims *victims, uint32_t superblock);

/* Removes and returns the policy's choice. There must be a gainful candidate. */
uint32_t victims_take(struct victims *victims);

void victims_remove(struct victims *victims, uint32_t superblock);

#endif
