/* SPDX-License-Identifier: MIT */
/* The replayer's flags. They mirror those of `nvme-ftl replay`, which checks their syntax. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NULL means not given. */
typedef struct drive_options {
    const char *profile;
    const char *precondition;
    const char *seed;
    const char *image;
    const char *steady_cache; /* a folder */
    bool throw_away;
    const char **settings;
    size_t setting_count;
    bool allow_unused;
    const char *details; /* where to save details.json */
    uint64_t timeline_from_ns, timeline_to_ns;
} drive_options;

typedef struct options {
    drive_options drive;
    const char *workload;
    const char *trace;      /* a path, or "-" */
    const char *trace_name; /* for messages */
    const char *format;
    const char *device;
    uint64_t time_unit_ns; /* 0: the format's own */
    double time_scale;
    uint64_t queue_depth; /* 0: keep arrival times */
    uint64_t loops;       /* 0: not given */
    bool until_settled;
    bool overlay;
    bool wrap;
    bool no_place;
} options;

options options_parse(int count, char **words);
void options_free(options *);

/* Whether any flag asks for something other than a recording's own drive and timing. */
bool options_alter_recording(const options *);

#endif
