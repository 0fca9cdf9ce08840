/* SPDX-License-Identifier: MIT */
/*
 * The sectors that a fault has made unreadable or corrupt, until the host rewrites them.
 *
 * They are kept by the host's addresses, so GC and recovery cannot lose them, and one sector of a
 * map unit can be damaged or mended alone.
 */
#ifndef FTL_DAMAGE_H
#define FTL_DAMAGE_H

#include "media/settings.h"

struct damaged {
    uint64_t start_bytes, end_bytes;
    bool is_unreadable; /* else corrupt */
    bool is_answered;   /* among the mended: the mending request has completed */
    uint32_t fault;     /* the number of the one that did it, from 1; or 0 */
    uint64_t mender;    /* among the mended: that request's number, in the order of entry */
};

struct damaged_list {
    struct damaged *all;
    size_t count, room;
};

struct damage {
    struct damaged_list present; /* by rising address, and none overlaps another */
    struct damaged_list mended;  /* by changes that a power cut could still undo, oldest first */
};

void damage_destroy(struct damage *damage);

/* Replaces any damage that the range had. */
void damage_add(struct damage *damage, struct damaged range);

/* Returns the damaged parts of a range. The caller frees `all`. */
struct damaged_list damage_within(const struct damage *damage, uint64_t start_bytes,
                                  uint64_t end_bytes);

/* A request has rewritten the range. Returns whether any of it was damaged. */
bool damage_mend(struct damage *damage, uint64_t start_bytes, uint64_t end_bytes, uint64_t mender);

/* Ends the damage in a range that was discarded for good, so that no cut brings it back. */
void damage_forget(struct damage *damage, uint64_t start_bytes, uint64_t end_bytes);

/* The requests from `first` to `last` have completed. If `are_safe`, no cut can undo them. */
void damage_confirm(struct damage *damage, uint64_t first, uint64_t last, bool are_safe);

/* Flips one bit in each 512 bytes of the range. `data` holds the bytes from `offset_bytes` on. */
void damage_flip_bits(const struct damaged *range, uint8_t *data, uint64_t offset_bytes);

#endif
