/* SPDX-License-Identifier: MIT */
/* Users' text as UTF-8, though Windows tools save it as UTF-16 or UTF-32. */
#ifndef SUPPORT_UTF8_H
#define SUPPORT_UTF8_H

#include <iconv.h>
#include <stdbool.h>
#include <sys/types.h>

enum { UTF8_LEAST_ROOM = 1 << 15 };

/* Start with `read` and `source` set, and the rest zero. */
struct utf8_reader {
    size_t (*read)(void *source, char *into, size_t room); /* returns 0 at the end */
    void *source;
    bool has_started, converts;
    iconv_t converter;
    size_t raw_bytes;
    char raw[UTF8_LEAST_ROOM]; /* waits for conversion */
};

/* Returns the bytes stored: 0 at the end, or -1 if wide text is damaged or cut short. */
ssize_t utf8_read(struct utf8_reader *reader, char *into, size_t room);

void utf8_close(struct utf8_reader *reader);

#endif
