/* SPDX-License-Identifier: MIT */
#include "support/text.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

/* Returns iconv's name for a text that starts with UTF-16's mark or its ASCII; or else NULL. */
static const char *utf16_form(const char start[2])
{
    if (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0)
        return "UTF-16";
    return !start[0] == !start[1] ? NULL : start[0] ? "UTF-16LE" : "UTF-16BE";
}

ssize_t text_read(struct text_reader *reader, char *into, size_t room)
{
    if (!reader->has_started) {
        size_t length = reader->read(reader->source, into, sizeof reader->raw);
        reader->has_started = true;
        const char *encoding = length < 2 ? NULL : utf16_form(into);
        if (!encoding) {
            size_t mark = length >= 3 && memcmp(into, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
            memmove(into, into + mark, length - mark);
            return (ssize_t)(length - mark);
        }
        iconv_t converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)converter == -1)
            return -1;
        reader->from_utf16 = converter;
        memcpy(reader->raw, into, reader->raw_bytes = length);
    }
    if (!reader->from_utf16)
        return (ssize_t)reader->read(reader->source, into, room);

    char *out = into;
    for (size_t fresh = 1; fresh && out == into;) {
        char *raw = reader->raw;
        size_t spare = sizeof reader->raw - reader->raw_bytes;
        fresh = spare ? reader->read(reader->source, raw + reader->raw_bytes, spare) : 0;
        reader->raw_bytes += fresh;
        if (iconv(reader->from_utf16, &raw, &reader->raw_bytes, &out, &room) == (size_t)-1 &&
            out == into && (errno == EILSEQ || !fresh))
            return -1;
        memmove(reader->raw, raw, reader->raw_bytes);
    }
    return out - into;
}

void text_close(struct text_reader *reader)
{
    if (reader->from_utf16)
        iconv_close(reader->from_utf16);
}
