/* SPDX-License-Identifier: MIT */
/*
 * Reads a file, and inflates it if it is gzip.
 *
 * libarchive's own gzip filter does not verify the checksum, and zlib's gzread() can take a cut
 * or a damaged later member for the end. Either would let a bad file replay as a different trace.
 */
#ifndef TRACE_GUNZIP_H
#define TRACE_GUNZIP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <zlib.h>

enum { GUNZIP_BLOCK_BYTES = 1 << 16 };

/* Start with `fd` set and the rest zero. */
typedef struct gunzip {
    int fd;
    uint64_t consumed_bytes; /* of the file */
    const char *problem;
    bool is_gzip, inside_member;
    z_stream stream;
    unsigned char in[GUNZIP_BLOCK_BYTES], out[GUNZIP_BLOCK_BYTES];
} gunzip;

/* Points to the next bytes and returns how many: 0 at the end, or -1 with `problem` set. */
ssize_t gunzip_next(gunzip *, const void **block);

void gunzip_close(gunzip *);

#endif
