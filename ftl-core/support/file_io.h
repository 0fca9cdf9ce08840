/* SPDX-License-Identifier: MIT */
/* Batches of reads and writes: through io_uring, or where that is forbidden, one by one. */
#ifndef FTL_FILE_IO_H
#define FTL_FILE_IO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FILE_IO_BATCH 64

struct file_span {
    int fd;
    void *bytes;
    size_t size;
    uint64_t offset;
};

/* Returns NULL and sets errno if io_uring cannot be used. The calls below accept that NULL. */
struct io_uring *file_io_create(void);
void file_io_destroy(struct io_uring *ring);

/* Both return 0 or an errno, and move all of their bytes. Reading past the end is ENODATA. */
int file_io_batch(struct io_uring *ring, const struct file_span *spans, size_t count,
                  bool is_write);
int file_io_plain(struct file_span span, bool is_write);

#endif
