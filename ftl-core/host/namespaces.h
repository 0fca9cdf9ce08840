/* SPDX-License-Identifier: MIT */
/*
 * Which ranges of the drive each namespace has. What is in none is never written, and so is spare.
 *
 * A namespace takes one range if a gap is large enough, and otherwise several, so that a deletion
 * never leaves space that cannot be used. An image stores these structs as they are.
 */
#ifndef FTL_NAMESPACES_H
#define FTL_NAMESPACES_H

#include "host/host.h"

#define MAX_EXTENTS 128

struct extent {
    uint64_t nsid, start_bytes, end_bytes;
};

struct namespaces {
    uint64_t made; /* since the drive was new */
    uint64_t extent_count;
    ftl_namespace all[FTL_MAX_NAMESPACES]; /* by NSID less one; the size is 0 if there is none */
    struct extent extents[MAX_EXTENTS];    /* by rising address, as a namespace's own follow too */
};

#define FOR_EACH_EXTENT(extent, table)                                                             \
    for (const struct extent *(extent) = (table)->extents;                                         \
         (extent) < (table)->extents + (table)->extent_count; (extent)++)

/* Whether an order for this NSID concerns that namespace. */
static inline bool nsid_names(uint64_t nsid, uint64_t candidate)
{
    return nsid == FTL_ALL_NAMESPACES || nsid == candidate;
}

/* As a new drive has them: one, which takes the whole capacity. */
void namespaces_init(struct namespaces *table, const struct settings *settings);

/* Returns NULL if there is no such namespace. */
const ftl_namespace *namespaces_find(const struct namespaces *table, uint64_t nsid);

/* Whether the drive's own addresses are anything but those of one namespace. */
bool namespaces_divide_drive(const struct namespaces *table, const struct settings *settings);

/* The smallest sector that a request may address. */
uint64_t namespaces_least_sector(const struct namespaces *table, const struct settings *settings);

/* Whether a namespace can have such sectors: the map must be able to keep each one whole. */
bool namespaces_allow_sector(const struct host *host, uint64_t lba_bytes);

/* The space before an extent, or with the count for an index, after the last. */
struct extent namespaces_gap_before(const struct namespaces *table, const struct settings *settings,
                                    uint64_t index);

/* Gives a free NSID its space. Returns false, and changes nothing, if there is too little. */
bool namespaces_add(struct namespaces *table, const struct settings *settings, uint64_t nsid,
                    ftl_namespace wanted);
void namespaces_remove(struct namespaces *table, uint64_t nsid);

/* ftl_locate() and ftl_namespace_at(). */
uint64_t namespaces_locate(const struct namespaces *table, uint64_t nsid, uint64_t offset_bytes,
                           uint64_t *run_bytes);
uint32_t namespaces_owner(const struct namespaces *table, uint64_t drive_bytes,
                          uint64_t *offset_bytes);

/* For a table from a file: whether it could be this drive's. */
bool namespaces_are_sound(const struct namespaces *table, const struct settings *settings);

#endif
