/* SPDX-License-Identifier: MIT */
/* Finds a trace's format and turns its lines into events. A line it cannot read is refused. */
#ifndef TRACE_PARSER_H
#define TRACE_PARSER_H

#include "format.h"

typedef struct trace_parser {
    line_reader *lines;
    const trace_format *format;
    format_state state;
    char separator; /* the one that last worked */
    text_line current;
    bool rereads_current; /* detection stopped at a line that is still to be parsed */
    phrase first_line;
    phrase header; /* the last line before the data, which joined files repeat */
} trace_parser;

/* Reads up to the first line that shows the format. */
trace_parser parser_open(const options *);
void parser_close(trace_parser *);

/* Refuses the trace for holding no requests, and quotes its first line. */
_Noreturn void parser_refuse_empty(const trace_parser *);

/* The slow path of parser_next(): tidies the current line and tries the other separators. */
bool parser_retry(trace_parser *, trace_event *);

/* Returns false at the end. The event's device name lasts until the next call. */
static inline bool parser_next(trace_parser *self, trace_event *event)
{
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
