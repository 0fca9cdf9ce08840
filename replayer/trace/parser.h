/* SPDX-License-Identifier: MIT */
/* Turns the lines of a trace, whose format detect.h has found, into events. A line it cannot read
 * is refused. */
#ifndef TRACE_PARSER_H
#define TRACE_PARSER_H

#include "blktrace.h"

typedef struct trace_parser {
    line_reader *lines; /* or NULL, if there is */
    blktrace *binary;
    position *at;
    const trace_format *format;
    format_state state;
    char separator; /* the one that last worked */
    text_line current;
    bool rereads_current; /* detection stopped at a line that is still to be parsed */
    bool guesses_bytes;   /* nothing but the look of its first record says that it counts bytes */
    phrase first_line;
    phrase header; /* the last line before the data, which joined files repeat */
} trace_parser;

void parser_close(trace_parser *);

phrase quoted_line(text_line);

/* Parses a line with each separator. Returns the scanner of the one that works, or else of the
 * likeliest. */
scanner parser_try_separators(text_line, const trace_format *, format_state *, trace_event *,
                              bool *found);

/* Returns what the last digit of the current line's time is worth. */
uint64_t parser_time_resolution_ns(const trace_parser *);

/* Refuses the current line, for the field at which `fields` failed. */
_Noreturn void parser_refuse_line(const trace_parser *, const trace_format *, const scanner *fields,
                                  const char *advice);

/* The slow path of parser_next(): tidies the current line and tries the other separators. */
bool parser_retry(trace_parser *, trace_event *);

/* Returns false at the end. The event's device name lasts until the next call. */
static inline bool parser_next(trace_parser *self, trace_event *event)
{
    if (self->binary)
        return blktrace_next(self->binary, &self->state, event);
    while (self->rereads_current || lines_next(self->lines, &self->current)) {
        scanner fields = scan_start(self->current, self->separator);
        self->rereads_current = false;
        *event = (trace_event){0};
        bool found = self->format->parse(&fields, &self->state, event);
        if (fields.expected ? parser_retry(self, event) : found)
            return true;
    }
    return false;
}

#endif
