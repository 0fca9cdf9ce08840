/* SPDX-License-Identifier: MIT */
/* The part of the drive that a load works on: fio's offset, size and filesize. */
#ifndef WORKLOAD_REGION_H
#define WORKLOAD_REGION_H

#include "workload.h"

/* The capacity that every clone's region fits in, as far as the words give it in bytes. */
uint64_t region_needed_bytes(const word_set *, uint64_t clone_count);

/* Call it once the load has its sizes and zones. Refuses a region that does not fit. */
void region_choose(workload *, const word_set *, const surroundings *);

#endif
