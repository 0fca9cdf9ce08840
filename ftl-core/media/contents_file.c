/* SPDX-License-Identifier: MIT */
#include "media/contents_file.h"

#include "support/fatal.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define CACHE_BYTES ((size_t)1 << 22)

struct cached_slot {
    uint32_t slot;
    bool is_dirty;
};

uint32_t unit_checksum(const void *unit, size_t bytes)
{
    return (uint32_t)XXH3_64bits(unit, bytes);
}

struct contents_file *contents_file_create(int image_fd, int scratch_fd, uint64_t offset,
                                           size_t unit_bytes)
{
    struct contents_file *file = allocate(1, sizeof *file);
    file->image_fd = image_fd;
    file->scratch_fd = scratch_fd;
    file->offset = offset;
    file->unit_bytes = unit_bytes;
    file->ring = file_io_create();
    file->ring_errno = file->ring ? 0 : errno;
    file->line_count = (uint32_t)(CACHE_BYTES / unit_bytes);
    file->lines = allocate(file->line_count, sizeof *file->lines);
    file->cache = allocate(file->line_count + 1, unit_bytes);
    return file;
}

void contents_file_destroy(struct contents_file *file)
{
    if (!file)
        return;
    file_io_destroy(file->ring);
    free(file->lines);
    free(file->cache);
    free(file);
}

static struct file_span span_of(const struct contents_file *file, uint32_t slot, uint32_t line)
{
    return (struct file_span){slot < file->first_scratch_slot ? file->image_fd : file->scratch_fd,
                              file->cache + line * file->unit_bytes, file->unit_bytes,
                              file->offset + slot * file->unit_bytes};
}

int contents_file_flush(struct contents_file *file)
{
    int failure = file_io_batch(file->ring, file->dirty, file->dirty_count, true);
    for (; !failure && file->dirty_count > 0; file->dirty_count--) {
        const struct file_span *span = &file->dirty[file->dirty_count - 1];
        size_t first = (size_t)((uint8_t *)span->bytes - file->cache) / file->unit_bytes;
        for (size_t line = first; line < first + span->size / file->unit_bytes; line++)
            file->lines[line].is_dirty = false;
    }
    return failure;
}

OFF_THE_HOT_PATH void contents_file_write(struct contents_file *file, uint32_t slot,
                                          const void *unit)
{
    uint32_t line = slot % file->line_count;
    if (file->lines[line].is_dirty || file->dirty_count == FILE_IO_BATCH) {
        int failure = contents_file_flush(file);
        if (failure)
            fatal_host("cannot write the drive's contents: %s. The image still holds its last "
                       "saved state.",
                       strerror(failure));
    }
    struct file_span span = span_of(file, slot, line);
    memcpy(span.bytes, unit, span.size);
    file->lines[line] = (struct cached_slot){slot, true};
    struct file_span *last = &file->dirty[file->dirty_count - (file->dirty_count > 0)];
    if (file->dirty_count > 0 && line > 0 && last->offset + last->size == span.offset)
        last->size += span.size;
    else
        file->dirty[file->dirty_count++] = span;
}

OFF_THE_HOT_PATH const uint8_t *contents_file_read(struct contents_file *file, uint32_t slot,
                                                   uint32_t checksum)
{
    if (file->lines[slot % file->line_count].slot == slot)
        return span_of(file, slot, slot % file->line_count).bytes;
    struct file_span span = span_of(file, slot, file->line_count);
    int failure = file_io_batch(file->ring, &span, 1, false);
    if (failure || unit_checksum(span.bytes, span.size) != checksum)
        fatal_host("cannot read the drive's contents at byte %llu of its image: %s.",
                   (unsigned long long)span.offset,
                   failure ? strerror(failure) : "they are corrupt");
    return span.bytes;
}
