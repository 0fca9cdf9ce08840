/* SPDX-License-Identifier: MIT */
/* A trace as numbered lines of UTF-8, whatever its packing, encoding and line ends. */
#ifndef TRACE_LINES_H
#define TRACE_LINES_H

#include <stdbool.h>
#include <string.h>

#include "report.h"
#include "support/text.h"
#include "unpack.h"

enum {
    LINES_BUFFER_BYTES = 1 << 17, /* half of it is the longest line */
    LINES_PADDING_BYTES = 16,     /* readable beyond the end of any line */
};

typedef struct text_line {
    char *start;
    char *end; /* at a NUL */
} text_line;

typedef struct position {
    const char *name; /* of the file */
    uint64_t number;  /* of the line, or the binary record, last returned */
} position;

typedef struct line_reader {
    char *next, *filled;
    char terminator;
    position at;
    unpacker *bytes;
    struct text_reader text;
    char buffer[LINES_BUFFER_BYTES + LINES_PADDING_BYTES];
} line_reader;

/* Closes `bytes` too. */
line_reader *lines_open(unpacker *bytes, const char *name);
void lines_close(line_reader *);

/* Refuses the file, naming it and the line. */
PRINTF_LIKE(2) _Noreturn void refuse_at(const position *, const char *format, ...);

/* Reads on until a line is whole, and returns its terminator; NULL at the end of the file. */
char *lines_refill(line_reader *);

/* The line may be edited in place, and lasts until the next call. */
static inline bool lines_next(line_reader *self, text_line *out)
{
    char *end = memchr(self->next, self->terminator, (size_t)(self->filled - self->next));

    if (!end && !(end = lines_refill(self)))
        return false;
    out->start = self->next;
    self->next = end + 1;
    self->at.number++;
    while (end > out->start && end[-1] == '\r')
        end--;
    *end = '\0';
    out->end = end;
    return true;
}

#endif
