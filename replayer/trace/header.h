/* SPDX-License-Identifier: MIT */
/* Holds a format to the header above its data. Columns are read by position, whatever it says. */
#ifndef TRACE_HEADER_H
#define TRACE_HEADER_H

#include "format.h"

enum { MOST_HEADER_COLUMNS = 16 };

/* What the names in a line say of their columns. */
typedef struct header {
    phrase text;
    bool may_split_names; /* it has only spaces between them */
    size_t count;
    column columns[MOST_HEADER_COLUMNS];
    phrase names[MOST_HEADER_COLUMNS];
} header;

/* Takes a line or a comment above the data, if it names columns. Start from zeroes. */
void header_notice(header *, text_line);

/*
 * Refuses the trace if the header contradicts the format. A unit of time is believed instead, and
 * returned; 0 if it names none.
 */
uint64_t header_check(const header *, const trace_format *, const line_reader *);

#endif
