/* SPDX-License-Identifier: MIT */
/* The flows of a replay: its traces, its workloads and its fio jobs, in that order. */
#ifndef PLAY_FLOWS_H
#define PLAY_FLOWS_H

#include "setup.h"
#include "trace/layout.h"
#include "workload/job_file.h"
#include "workload/workload.h"

typedef struct flow {
    char name[FTL_MAX_NAME_BYTES + 1];
    uint32_t weight;
    size_t group;      /* a stonewall starts one, which waits for all before it */
    size_t exit_group; /* so does new_group: those that exitall stops together */
    enum { EXIT_GROUP, EXIT_RUNNING, EXIT_ALL } exit_what;
    region region;

    /* A trace has the first of these, a workload or a job the second, and a read_iolog both. */
    const trace_options *reading;
    const word_set *words;

    trace *trace; /* once it is open */
    layout layout;
    workload *clones; /* numjobs of them, once they are fitted */
    size_t clone_count;
    uint64_t first_job_number;
} flow;

typedef struct flow_set {
    const options *chosen;
    flow *all;
    size_t count, group_count;
    job_file jobs;
    word_set *specs;
    size_t spec_count;
    bool exits_all; /* exitall, which holds for every job if any has it */
    texts owned;
} flow_set;

/* Names and groups them. Refuses a bad word or name, and opens no trace. */
flow_set flows_list(const options *);
void flows_free(flow_set *);

/* Opens each trace, and returns the drive of a recording, or NULL. */
const drive_options *flows_open_traces(flow_set *);

/* Refuses or warns of what would have no effect on this drive, and says what replay leaves out. */
void flows_check(const flow_set *, const setup *);

/* Gives the drive their names and weights, unless they are a recording, which has its own. */
void flows_name(const flow_set *, ftl_drive *);

/* The phase of a group is named after its first flow. */
const char *flows_phase_name(const flow_set *, size_t group);

static inline bool flow_is_trace(const flow *self)
{
    return self->reading && !self->words;
}

#endif
