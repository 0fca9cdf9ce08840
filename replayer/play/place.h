/* SPDX-License-Identifier: MIT */
/* The data that was on the traced disk before its trace began. */
#ifndef PLAY_PLACE_H
#define PLAY_PLACE_H

#include "request.h"

/* Reads the source to its end, and writes each map unit that a read is the first to touch. */
void place_unwritten_reads(request_source *, ftl_drive *, const ftl_config *);

#endif
