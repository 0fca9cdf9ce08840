/* SPDX-License-Identifier: MIT */
/* Saves a run's requests and latencies, so that it can be replayed exactly. */
#ifndef FTL_RECORDER_H
#define FTL_RECORDER_H

#include "nvme-ftl.h"

#include <stdio.h>

struct recorder {
    FILE *file; /* NULL unless recording */
    int first_errno;
};

void recorder_add_request(struct recorder *recorder, const ftl_request *request, uint64_t now_ns);
void recorder_add_completion(struct recorder *recorder, uint64_t index,
                             const ftl_completion *completion);
void recorder_add_mark(struct recorder *recorder, const char *mark, uint64_t now_ns);

#endif
