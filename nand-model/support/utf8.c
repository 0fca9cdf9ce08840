/* SPDX-License-Identifier: MIT */
#include "support/utf8.h"

#include "support/fatal.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

/* By the byte-order mark, or else by where the zero of a first ASCII character falls. */
static const char *wide_encoding(const char *start, size_t length)
{
    if (length < 4)
        return NULL;
    if (!memcmp(start, "\xff\xfe\0\0", 4) || !memcmp(start, "\0\0\xfe\xff", 4))
        return "UTF-32";
    if (!memcmp(start, "\xff\xfe", 2) || !memcmp(start, "\xfe\xff", 2))
        return "UTF-16";
    if (!start[0] == !start[1])
        return NULL;
    return start[0] ? "UTF-16LE" : "UTF-16BE";
}

static ssize_t convert(struct utf8_reader *reader, char *into, size_t room)
{
    char *out = into;
    for (size_t fresh = 1; fresh && out == into;) {
        size_t spare = sizeof reader->raw - reader->raw_bytes;
        fresh = spare ? reader->read(reader->source, reader->raw + reader->raw_bytes, spare) : 0;
        char *raw = reader->raw;
        reader->raw_bytes += fresh;
        /* What came before a fault is passed on first, so that the error can name its line. */
        if (iconv(reader->converter, &raw, &reader->raw_bytes, &out, &room) == (size_t)-1 &&
            out == into && (errno == EILSEQ || !fresh))
            return -1;
        memmove(reader->raw, raw, reader->raw_bytes);
    }
    return out - into;
}

static ssize_t start(struct utf8_reader *reader, char *into, size_t room)
{
    size_t length = reader->read(reader->source, into, sizeof reader->raw);
    const char *encoding = wide_encoding(into, length);
    reader->has_started = true;
    if (!encoding)
        return (ssize_t)length;
    reader->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)reader->converter == -1)
        fatal_host("this system cannot convert text from %s", encoding);
    reader->converts = true;
    reader->raw_bytes = length;
    memcpy(reader->raw, into, length);
    return convert(reader, into, room);
}

ssize_t utf8_read(struct utf8_reader *reader, char *into, size_t room)
{
    ENSURE(room >= UTF8_LEAST_ROOM);
    if (!reader->has_started)
        return start(reader, into, room);
    return reader->converts ? convert(reader, into, room)
                            : (ssize_t)reader->read(reader->source, into, room);
}

void utf8_close(struct utf8_reader *reader)
{
    if (reader->converts)
        iconv_close(reader->converter);
}
