/* SPDX-License-Identifier: MIT */
#include "media/contents.h"

#include "media/contents_file.h"
#include "support/fatal.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

#define SLAB_BYTES ((size_t)1 << 21)

void contents_init(struct contents *contents, size_t unit_bytes, uint64_t limit_bytes)
{
    *contents = (struct contents){
        .unit_bytes = unit_bytes,
        .limit_bytes = limit_bytes,
        .slots_per_slab = (uint32_t)(SLAB_BYTES / unit_bytes),
    };
}

void contents_destroy(struct contents *contents)
{
    for (uint64_t slab = 0; slab < divide_up(contents->slot_count, contents->slots_per_slab);
         slab++)
        free(contents->slabs[slab]);
    free(contents->slabs);
    free(contents->references);
    free(contents->checksums);
    contents_file_destroy(contents->file);
}

static void add_slab(struct contents *contents)
{
    size_t slab = contents->slot_count / contents->slots_per_slab;
    if (!contents->file && (slab + 1) * SLAB_BYTES > contents->limit_bytes)
        fatal_host("the drive's contents have outgrown this machine's memory, at %.1f GB. Write "
                   "less, use an image, or set media.data=none.",
                   (double)(slab * SLAB_BYTES) / 1e9);
    if ((slab & (slab - 1)) == 0) {
        size_t slabs = slab ? 2 * slab : 1;
        contents->slabs = reallocate(contents->slabs, slabs, sizeof *contents->slabs);
        contents->references = reallocate(contents->references, slabs * contents->slots_per_slab,
                                          sizeof *contents->references);
        contents->checksums = reallocate(contents->checksums, slabs * contents->slots_per_slab,
                                         sizeof *contents->checksums);
    }
    contents->slabs[slab] =
        contents->file ? NULL : reallocate(NULL, contents->slots_per_slab, contents->unit_bytes);
}

static uint32_t add_slot(struct contents *contents)
{
    if (contents->slot_count % contents->slots_per_slab == 0)
        add_slab(contents);
    contents->references[contents->slot_count] = 0;
    return contents->slot_count++;
}

static uint32_t take_slot(struct contents *contents)
{
    uint32_t slot = contents->first_free;
    if (slot) {
        contents->first_free = contents->references[slot];
        return slot;
    }
    while (!slot)
        slot = add_slot(contents);
    return slot;
}

uint8_t *contents_slot(const struct contents *contents, uint32_t slot)
{
    return contents->slabs[slot / contents->slots_per_slab] +
           slot % contents->slots_per_slab * contents->unit_bytes;
}

contents_handle contents_store(struct contents *contents, const void *unit)
{
    const uint8_t *bytes = unit;
    if (bytes[0] == 0 && memcmp(bytes, bytes + 1, contents->unit_bytes - 1) == 0)
        return ZEROES;
    uint32_t slot = take_slot(contents);
    if (contents->file) {
        contents->checksums[slot] = unit_checksum(unit, contents->unit_bytes);
        contents_file_write(contents->file, slot, unit);
    } else {
        memcpy(contents_slot(contents, slot), unit, contents->unit_bytes);
    }
    contents->references[slot] = 1;
    contents->in_use++;
    return (contents_handle){slot};
}

const uint8_t *contents_bytes(struct contents *contents, contents_handle handle)
{
    if (!has_bytes(handle))
        return NULL;
    return contents->file
               ? contents_file_read(contents->file, handle.slot, contents->checksums[handle.slot])
               : contents_slot(contents, handle.slot);
}

void contents_copy(struct contents *contents, contents_handle handle, size_t offset, size_t bytes,
                   void *into)
{
    if (has_bytes(handle))
        memcpy(into, contents_bytes(contents, handle) + offset, bytes);
    else
        memset(into, 0, bytes);
}

void contents_release(struct contents *contents, contents_handle handle)
{
    if (!has_bytes(handle) || --contents->references[handle.slot] > 0)
        return;
    contents->references[handle.slot] = contents->first_free;
    contents->first_free = handle.slot;
    contents->in_use--;
}

uint32_t contents_checksum(struct contents *contents, contents_handle handle)
{
    if (!has_bytes(handle))
        return 0;
    return contents->file
               ? contents->checksums[handle.slot]
               : unit_checksum(contents_slot(contents, handle.slot), contents->unit_bytes);
}

void contents_adopt(struct contents *contents, contents_handle handle, uint32_t checksum)
{
    if (!has_bytes(handle))
        return;
    while (contents->slot_count <= handle.slot)
        add_slot(contents);
    contents->in_use += contents->references[handle.slot]++ == 0;
    contents->checksums[handle.slot] = checksum;
}

void contents_reuse_gaps(struct contents *contents)
{
    for (uint32_t end = contents->slot_count; end > 1; end--) {
        if (contents->references[end - 1] > 0)
            continue;
        contents->references[end - 1] = contents->first_free;
        contents->first_free = end - 1;
    }
}
