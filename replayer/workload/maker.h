/* SPDX-License-Identifier: MIT */
/* Makes any load's requests: by a workload's rules, or by those of fio's loop. */
#ifndef WORKLOAD_MAKER_H
#define WORKLOAD_MAKER_H

#include "generator.h"
#include "job.h"

typedef struct maker {
    bool is_job;
    union {
        generator generated;
        job job;
    };
} maker;

/* The workload, and the log's source if it has one, must outlive it. */
static inline request_source *maker_start(maker *self, const workload *load, job_log log)
{
    if ((self->is_job = load->follows_fio)) {
        job_start(&self->job, load, log);
        return &self->job.source;
    }
    generator_start(&self->generated, load);
    return &self->generated.source;
}

/* The maker may also be all zeroes. */
static inline void maker_free(maker *self)
{
    if (self->is_job)
        job_free(&self->job);
    else
        generator_free(&self->generated);
}

#endif
