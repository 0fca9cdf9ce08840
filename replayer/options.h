/* SPDX-License-Identifier: MIT */
/* The replayer's flags. They mirror those of `nvme-ftl replay`, which checks their syntax. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The values of a flag that may be repeated. If there are any, NULL follows them. */
typedef struct texts {
    const char **all;
    size_t count;
} texts;

void texts_add(texts *, const char *text);

/* Frees the list and each text. */
void texts_free_all(texts *);

/* NULL means not given. */
typedef struct drive_options {
    const char *profile;
    const char *precondition;
    const char *seed;
    const char *image;
    const char *steady_cache; /* a folder */
    bool throw_away;
    const char *release; /* only a recording has these two: what made it, */
    texts placed;        /* and the ranges that were placed, as OFFSET+SIZE */
    texts settings;
    texts plugins;
    texts faults;
    bool allow_unused;
    const char *details;      /* where to save details.json */
    const char *log_requests; /* and the log */
    uint64_t timeline_from_ns, timeline_to_ns;
} drive_options;

/* How to read and play one trace. */
typedef struct trace_options {
    texts files;            /* a path or "-"; or blktrace's, one for each CPU */
    const char *trace_name; /* for messages */
    const char *format;
    const char *columns;
    texts devices;
    uint64_t time_unit_ns; /* 0: the format's own */
    double time_scale;
    double start_share;                    /* of its requests, which go to the end of each round */
    uint64_t window_from_ns, window_to_ns; /* the second is 0 if there is no window */
    uint64_t queue_depth;                  /* 0: keep arrival times */
    uint64_t loops;                        /* 0: not given */
    bool until_settled;
    bool exact_times;
    bool overlay;
    bool wrap;
    bool no_place;
    bool is_read_iolog;    /* a job names it, so its waits mean what they do to fio */
    bool alters_recording; /* a flag asks for other than a recording's own drive and timing */
} trace_options;

typedef struct options {
    drive_options drive;
    trace_options every_trace; /* with no files */
    trace_options *traces;
    size_t trace_count;
    texts workloads;
    const char *fio;
    texts variables; /* NAME=VALUE, for the job file */
    texts weights;   /* NAME=WEIGHT */
    bool fairness;
    const char *data, *save_as; /* see crash_state.h and export.h */
    uint64_t nsid;              /* to export, or 0 for the only one */
    const char *time;           /* for the action of that name */
} options;

/* --trace starts a trace, to which --trace-part and --trace-name then apply. */
options options_parse(int count, char **words);
void options_free(options *);

#endif
