/* SPDX-License-Identifier: MIT */
/*
 * Slots of contents in a sparse file, behind a small write-back cache. A drive that must leave its
 * image alone reads the image's slots from there, and writes further ones to a scratch file.
 *
 * A failure in mid-run stops the program. What was last saved is never written over, so it is safe.
 */
#ifndef FTL_CONTENTS_FILE_H
#define FTL_CONTENTS_FILE_H

#include "support/file_io.h"

struct contents_file {
    int image_fd, scratch_fd; /* not owned; they may be the same */
    uint32_t first_scratch_slot;
    uint64_t offset; /* where slot 0 lies, in both files */
    size_t unit_bytes;
    struct io_uring *ring;
    int ring_errno; /* why there is none */

    uint32_t line_count, dirty_count;
    struct cached_slot *lines;
    uint8_t *cache; /* a unit for each line, and one for reads */
    struct file_span dirty[FILE_IO_BATCH];
};

uint32_t unit_checksum(const void *unit, size_t bytes);

struct contents_file *contents_file_create(int image_fd, int scratch_fd, uint64_t offset,
                                           size_t unit_bytes);
void contents_file_destroy(struct contents_file *file);

void contents_file_write(struct contents_file *file, uint32_t slot, const void *unit);

/*
 * Returns the slot's bytes, which last until the next call. Stops the program if they are corrupt.
 */
const uint8_t *contents_file_read(struct contents_file *file, uint32_t slot, uint32_t checksum);

/* Returns 0 or an errno. */
int contents_file_flush(struct contents_file *file);

#endif
