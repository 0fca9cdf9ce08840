/* SPDX-License-Identifier: MIT */
#include "lines.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void refuse_at(const position *self, const char *format, ...)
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
    self->at.number++;
    refuse_at(&self->at, "%s", cause);
}

static size_t read_bytes(void *context, char *into, size_t room)
{
    line_reader *self = context;
    ssize_t length = unpack_read(self->bytes, into, room);

    if (length < 0)
        refuse_coming_line(self, unpack_problem(self->bytes));
    return (size_t)length;
}

/* Appends at most half a buffer of text. Returns false at the end of the file. */
static bool read_text(line_reader *self)
{
    ssize_t length = text_read(&self->text, self->filled, LINES_BUFFER_BYTES / 2 - 1);

    if (length < 0)
        refuse_coming_line(self, "the UTF-16 text is damaged or cut short");
    self->filled += length;
    return length > 0;
}

line_reader *lines_open(unpacker *bytes, const char *name)
{
    line_reader *self = allocated(calloc(1, sizeof(*self)));

    self->at.name = name;
    self->bytes = bytes;
    self->text.read = read_bytes;
    self->text.source = self;
    self->next = self->filled = self->buffer;
    read_text(self);

    size_t length = (size_t)(self->filled - self->buffer);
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
    text_close(&self->text);
    unpack_close(self->bytes);
    free(self);
}
