/* SPDX-License-Identifier: MIT */
/*
 * Makes the requests of a fio job, by the rules of fio 3.39's loop.
 *
 * A job works in passes. Each starts at the region's start, and ends with a drain when it has moved
 * `size` bytes, has met the job's limits, or has nowhere left to go. Another follows while loops,
 * bytes or time remain. A job with a log makes one pass, through the log.
 */
#ifndef WORKLOAD_JOB_H
#define WORKLOAD_JOB_H

#include "job_addresses.h"
#include "request.h"

/* The log of a read_iolog. */
typedef struct job_log {
    request_source *source; /* or NULL */
    /* A log's times are those at which requests are due, from the job's start, less this. Otherwise
     * each is a pause after the request before, however late that went. */
    bool has_deadlines;
    int64_t shift_ns;
    request batch[LEAST_ROOM];
    size_t count, given;
    uint64_t last_stamp_ns, last_issue_ns;
} job_log;

typedef struct job {
    request_source source;
    const workload *load;
    enum { JOB_IN_PASS, JOB_ENDING_PASS, JOB_ENDED } stage;
    bool is_plain; /* nothing comes between its requests */
    job_addresses addresses;
    job_log log;
    fio_random mix, gaps[DIRECTIONS], handles;

    uint64_t loops_left, most_requests;
    uint64_t limited_bytes; /* that count towards io_size */
    /* The following counts start again when the ramp ends. */
    uint64_t requests, bytes, issues[DIRECTIONS];
    uint64_t epoch_ns;
    bool is_ramping;

    uint64_t pass_requests, pass_bytes; /* the second, of those that did not block */
    bool ran_out, is_stopping;          /* of addresses; of time */
    bool has_timed_out;                 /* a sleep has reached the end of its runtime */
    unsigned turns;                     /* of the loop, for gtod_reduce */

    ftl_op mix_op;
    uint64_t mix_until; /* issues of that kind before the next draw */
    uint64_t read_percent;
    ftl_op last_op;
    uint64_t placed_writes;

    /* fio reaps only when its queue is full, so it knows of fewer completions than there are. */
    uint64_t unreaped, unreaped_syncs, unreaped_drops; /* the first includes the others */
    uint64_t unsubmitted;                              /* of a batch that is not yet full */
    uint64_t thought_at;                               /* requests, at the last thinktime */
    uint64_t paced_bytes[DIRECTIONS], due_us[DIRECTIONS];
    uint64_t time_ns;
} job;

/* The workload, and the log's source, must outlive it. */
void job_start(job *, const workload *, job_log);
void job_free(job *);

#endif
