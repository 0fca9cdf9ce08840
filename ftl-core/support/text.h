/* SPDX-License-Identifier: MIT */
/* Reads a user's file, of UTF-8 or UTF-16, as UTF-8 with no byte-order mark. */
#ifndef FTL_TEXT_H
#define FTL_TEXT_H

#include <iconv.h>
#include <stdbool.h>
#include <sys/types.h>

enum { TEXT_LEAST_ROOM = 1 << 15 };

/* Start with `read` and `source` set, and the rest zero. */
struct text_reader {
    size_t (*read)(void *source, char *into, size_t room); /* returns 0 at the end */
    void *source;
    bool has_started;
    iconv_t from_utf16; /* NULL for UTF-8 */
    size_t raw_bytes;
    char raw[TEXT_LEAST_ROOM]; /* UTF-16 that waits for conversion */
};

/*
 * `room` is at least TEXT_LEAST_ROOM. Returns the bytes stored: 0 at the end, or -1 once UTF-16
 * turns out damaged or cut short. The text before the damage is returned first.
 */
ssize_t text_read(struct text_reader *reader, char *into, size_t room);
void text_close(struct text_reader *reader);

#endif
