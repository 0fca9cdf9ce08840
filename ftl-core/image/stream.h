/* SPDX-License-Identifier: MIT */
/* Buffered, checksummed bytes at an offset of a file. After a failure, every call does nothing. */
#ifndef FTL_STREAM_H
#define FTL_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct file_stream {
    int fd;
    bool is_write;
    uint64_t offset, end; /* of what has not passed through the buffer yet */
    uint64_t position;    /* bytes transferred so far */
    int failure;          /* an errno; ENODATA if more was asked for than there is */
    uint8_t *buffer;
    size_t used, filled;
    struct XXH3_state_s *hash;
};

struct file_stream stream_open(int fd, bool is_write, uint64_t offset, uint64_t most_bytes);

/* A stream that only counts what is written to it, and needs no closing. */
static inline struct file_stream stream_counter(void)
{
    return (struct file_stream){.fd = -1, .is_write = true};
}

/* Writes or reads, as the stream does. A failed read gives zeroes. */
void stream_transfer(struct file_stream *stream, void *bytes, size_t size);

/* Reads, and keeps nothing. */
void stream_skip(struct file_stream *stream, uint64_t bytes);

/* Writes out what is buffered, or reads to the end. Returns the checksum of all of it. */
uint64_t stream_close(struct file_stream *stream);

#endif
