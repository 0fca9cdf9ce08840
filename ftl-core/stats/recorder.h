/* SPDX-License-Identifier: MIT */
/* Saves a run's requests and latencies, so that it can be replayed exactly. */
#ifndef FTL_RECORDER_H
#define FTL_RECORDER_H

#include "config/config.h"

#include <stdio.h>

struct recorder {
    FILE *file; /* NULL unless recording */
    int first_errno;
};

bool recorder_start(struct recorder *recorder, const char *path, const struct ftl_config *config,
                    uint64_t seed, const char *precondition, ftl_error *error);

/* Harmless if it is not recording. Reports any write that failed since the start. */
bool recorder_finish(struct recorder *recorder, uint64_t now_ns, uint64_t requests,
                     ftl_error *error);

void recorder_add_request(struct recorder *recorder, const ftl_request *request, uint32_t flow,
                          uint32_t handle, uint64_t now_ns);
void recorder_add_completion(struct recorder *recorder, uint64_t index,
                             const ftl_completion *completion);
void recorder_add_placement(struct recorder *recorder, uint64_t offset_bytes, uint64_t size_bytes);
void recorder_add_mark(struct recorder *recorder, const char *mark, uint64_t now_ns);
void recorder_add_flow(struct recorder *recorder, uint32_t flow, const char *name, uint32_t weight,
                       uint64_t now_ns);
void recorder_add_fault(struct recorder *recorder, const char *spec, uint64_t now_ns);
void recorder_add_order(struct recorder *recorder, const ftl_order *order, uint64_t now_ns);
void recorder_add_phase(struct recorder *recorder, const char *name, uint64_t now_ns);
void recorder_add_power_state(struct recorder *recorder, uint32_t state, uint64_t now_ns);
void recorder_add_apst(struct recorder *recorder, uint32_t from, uint32_t to, uint32_t idle_ms,
                       uint64_t now_ns);

#endif
