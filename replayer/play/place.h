/* SPDX-License-Identifier: MIT */
/* The data that was on the traced disk before its trace began. */
#ifndef PLAY_PLACE_H
#define PLAY_PLACE_H

#include "options.h"
#include "request.h"

/* Reads the source to its end, and writes each map unit that a read is the first to touch. */
void place_unwritten_reads(request_source *, ftl_drive *, const ftl_config *);

/* Writes those ranges, as ftl_place_ranges() takes them, or refuses. */
void place_ranges(const char *ranges, ftl_drive *);

/* Writes what the recorded drive was given before its first request. */
void place_as_recorded(const drive_options *recorded, ftl_drive *);

#endif
