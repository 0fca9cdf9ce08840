/* SPDX-License-Identifier: MIT */
/* How much a load does: fio's size, io_size, number_ios, loops and time_based. */
#ifndef WORKLOAD_LENGTH_H
#define WORKLOAD_LENGTH_H

#include "workload.h"

/* Call it once the load has its region and its pace. */
void length_choose(workload *, const word_set *);

#endif
