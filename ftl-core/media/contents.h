/* SPDX-License-Identifier: MIT */
/*
 * The bytes of map units, counted by reference. Moving a unit moves its handle, so GC copies no
 * bytes, and yet a wrong map entry gives wrong data. Contents never change once stored. They are in
 * memory, or in a file.
 */
#ifndef FTL_CONTENTS_H
#define FTL_CONTENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t slot; /* 0 is a unit of zeroes, which takes no room */
} contents_handle;

#define ZEROES ((contents_handle){0})
/* Stands for bytes that could not be read. It is moved and stored like any other contents. */
#define LOST ((contents_handle){UINT32_MAX})

static inline bool is_lost(contents_handle handle)
{
    return handle.slot == LOST.slot;
}

/* Whether the handle has a slot: it is neither ZEROES nor LOST. */
static inline bool has_bytes(contents_handle handle)
{
    return handle.slot + 1 > 1;
}

struct contents {
    size_t unit_bytes;
    uint64_t limit_bytes;
    uint32_t slots_per_slab;
    uint8_t **slabs;
    struct contents_file *file; /* owned; if set, the slabs are empty */
    uint32_t *checksums;        /* of slots that are in a file */
    uint32_t *references;       /* by slot: its count; or if it is free, the next free slot */
    uint32_t slot_count, first_free;
    uint32_t in_use;
};

/* Growing past `limit_bytes` stops the program with a message, before the kernel kills it. */
void contents_init(struct contents *contents, size_t unit_bytes, uint64_t limit_bytes);
void contents_destroy(struct contents *contents);

/* Stores one unit. The caller holds the only reference. */
contents_handle contents_store(struct contents *contents, const void *unit);

/* The bytes last until the next call. They are NULL for ZEROES and LOST, which copy as zeroes. */
const uint8_t *contents_bytes(struct contents *contents, contents_handle handle);

void contents_copy(struct contents *contents, contents_handle handle, size_t offset, size_t bytes,
                   void *into);

static inline void contents_retain(struct contents *contents, contents_handle handle)
{
    if (has_bytes(handle))
        contents->references[handle.slot]++;
}

void contents_release(struct contents *contents, contents_handle handle);

uint32_t contents_checksum(struct contents *contents, contents_handle handle);

/*
 * Loading an empty store: take a reference for each use of a slot, fill the slots of a store in
 * memory, and last, let it reuse the gaps.
 */
void contents_adopt(struct contents *contents, contents_handle handle, uint32_t checksum);
uint8_t *contents_slot(const struct contents *contents, uint32_t slot);
void contents_reuse_gaps(struct contents *contents);

#endif
