/* SPDX-License-Identifier: MIT */
/*
 * Reads a file, and decompresses it if it is gzip or zstd. libarchive does the other compressors.
 *
 * Its gzip filter does not verify the checksum, which would let a bad file replay as a different
 * trace, and its zstd filter refuses the large windows of `zstd --long`.
 */
#ifndef TRACE_INFLATE_H
#define TRACE_INFLATE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <zlib.h>
#include <zstd.h>

enum { INFLATE_BLOCK_BYTES = 1 << 16 };

/* Start with `fd` set and the rest zero. */
typedef struct inflater {
    int fd;
    uint64_t consumed_bytes; /* of the file */
    const char *problem;
    bool (*step)(struct inflater *); /* NULL for a file that is passed on as it is */
    bool inside_member;
    z_stream stream; /* its positions in `in` and `out` serve both compressors */
    ZSTD_DStream *zstd;
    unsigned char in[INFLATE_BLOCK_BYTES], out[INFLATE_BLOCK_BYTES];
} inflater;

/* Points to the next bytes and returns how many: 0 at the end, or -1 with `problem` set. */
ssize_t inflater_next(inflater *, const void **block);

void inflater_close(inflater *);

#endif
