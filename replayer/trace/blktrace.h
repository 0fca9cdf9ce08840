/* SPDX-License-Identifier: MIT */
/* blktrace's binary files, one for each CPU, merged by time. Stages count as for blkparse's text.
 */
#ifndef TRACE_BLKTRACE_H
#define TRACE_BLKTRACE_H

#include "format.h"

typedef struct blktrace blktrace;

/* Whether the file starts as one does, in either byte order. */
bool blktrace_is(unpacker *);

/* `first` is the first of `files`, open already. It keeps `at` on the latest event. */
blktrace *blktrace_open(unpacker *first, const texts *files, const char *first_name, position **at);
void blktrace_close(blktrace *);

/* Returns false at the end. Refuses a file that is damaged or cut short. */
bool blktrace_next(blktrace *, format_state *, trace_event *);

#endif
