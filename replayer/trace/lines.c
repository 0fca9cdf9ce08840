/* SPDX-License-Identifier: MIT */
#include "lines.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void lines_refuse(const line_reader *self, const char *format, ...)
{
    char cause[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    refuse("%s:%" PRIu64 ": %s", self->name, self->number, cause);
}

/* For a fault in the line that is still being read. */
static _Noreturn void refuse_coming_line(line_reader *self, const char *cause)
{
    self->number++;
    lines_refuse(self, "%s", cause);
}

static size_t read_bytes(line_reader *self, char *into, size_t room)
{
    ssize_t length = unpack_read(self->bytes, into, room);

    if (length < 0)
        refuse_coming_line(self, unpack_problem(self->bytes));
    return (size_t)length;
}

/* Appends at most half a buffer of text. Returns false at the end of the file. */
static bool read_text(line_reader *self)
{
    size_t room = LINES_BUFFER_BYTES / 2 - 1;

    if (!self->converts) {
        size_t length = read_bytes(self, self->filled, room);
        self->filled += length;
        return length > 0;
    }
    size_t fresh = 0;
    if (self->raw_bytes < sizeof(self->raw))
        fresh = read_bytes(self, self->raw + self->raw_bytes, sizeof(self->raw) - self->raw_bytes);
    char *raw = self->raw;
    self->raw_bytes += fresh;
    if (iconv(self->converter, &raw, &self->raw_bytes, &self->filled, &room) == (size_t)-1 &&
        raw == self->raw && (errno == EILSEQ || !fresh))
        refuse_coming_line(self, "the UTF-16 or UTF-32 text is damaged or cut short");
    memmove(self->raw, raw, self->raw_bytes);
    return fresh || raw != self->raw;
}

/* By the byte-order mark, or else by where the zeroes of ASCII characters fall. */
static const char *wide_encoding(const char *start, size_t length)
{
    if (length < 4)
        return NULL;
    if (!memcmp(start, "\xff\xfe\0\0", 4) || !memcmp(start, "\0\0\xfe\xff", 4))
        return "UTF-32";
    if (!memcmp(start, "\xff\xfe", 2) || !memcmp(start, "\xfe\xff", 2))
        return "UTF-16";
    if (start[0] && !start[1] && start[2] && !start[3])
        return "UTF-16LE";
    if (!start[0] && start[1] && !start[2] && start[3])
        return "UTF-16BE";
    return NULL;
}

line_reader *lines_open(const char *path, const char *name)
{
    line_reader *self = allocated(calloc(1, sizeof(*self)));

    self->name = name;
    self->bytes = unpack_open(path, name);
    self->next = self->filled = self->buffer;

    size_t length = read_bytes(self, self->raw, sizeof(self->raw));
    const char *encoding = wide_encoding(self->raw, length);
    if (encoding) {
        self->converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)self->converter == -1)
            fail("this system cannot convert %s from %s", name, encoding);
        self->converts = true;
        self->raw_bytes = length;
        read_text(self);
    } else {
        memcpy(self->buffer, self->raw, length);
        self->filled += length;
    }
    length = (size_t)(self->filled - self->buffer);
    bool only_cr = !memchr(self->buffer, '\n', length) && memchr(self->buffer, '\r', length);
    self->terminator = only_cr ? '\r' : '\n';
    return self;
}

char *lines_refill(line_reader *self)
{
    size_t kept = (size_t)(self->filled - self->next);

    memmove(self->buffer, self->next, kept);
    self->next = self->buffer;
    self->filled = self->buffer + kept;
    for (;;) {
        char *fresh = self->filled;
        if (fresh - self->buffer > LINES_BUFFER_BYTES / 2)
            refuse_coming_line(self, "the line is longer than 64 KiB; is this a text trace?");
        if (!read_text(self))
            return self->filled == self->buffer ? NULL : self->filled++;
        char *end = memchr(fresh, self->terminator, (size_t)(self->filled - fresh));
        if (end)
            return end;
    }
}

void lines_close(line_reader *self)
{
    if (self->converts)
        iconv_close(self->converter);
    unpack_close(self->bytes);
    free(self);
}
