/* SPDX-License-Identifier: MIT */
/* A whole trace, read once: checked, put in time order, measured and spooled. */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include "clock.h"
#include "detect.h"
#include "devices.h"
#include "spool.h"

/* The `trace` part of a result. */
typedef struct trace_figures {
    uint64_t requests; /* in one round */
    uint64_t devices;
    uint64_t zero_length;
    uint64_t out_of_order;
    uint64_t wild_timestamps;
    uint64_t widened;
    uint64_t wrapped;
    uint64_t rounds;
    uint64_t measured_rounds;
} trace_figures;

enum { COMPLETION_SLOTS = 256 };

/* The latest completion at an offset, before which no request there can be requeued. */
typedef struct completion_slot {
    uint64_t offset_bytes, request_count;
} completion_slot;

typedef struct trace {
    const trace_options *chosen;
    trace_parser parser;
    /* A recording that no flag alters keeps its own times, refused requests and marks. */
    bool verbatim;
    bool has_zone_commands;
    spool *requests;
    device_table *devices;
    trace_clock clock;
    trace_figures figures;
    uint64_t first_ns, span_ns;
    uint64_t largest_bytes;
    uint64_t address_bits; /* of every offset and size together, which shows their alignment */
    uint64_t previous_ns;
    uint64_t outside_window; /* requests */
    uint64_t recorded_capacity_bytes;
    uint64_t longest_step_back_ns, longest_step_back_line;
    uint64_t resolution_ns; /* of the first time, as it is written */
    uint8_t stage;
    completion_slot completions[COMPLETION_SLOTS];
    trace_event ahead; /* the first event, which trace_open() has read */
} trace;

/* Reads as far as the first event, by when a recording's drive is known. */
void trace_open(trace *, const trace_options *);

/* The recorded drive, or NULL if the trace is no recording. */
const drive_options *trace_recorded_drive(const trace *);

/* Reads the rest. Refuses a trace that is malformed, cut short or empty. A recording's drive may
 * need the `plugins`. */
void trace_read(trace *, const texts *plugins);

/* Whether it has to run by queue depth. Call it after trace_read(). */
bool trace_lacks_times(const trace *);

/* The unit in which a role's values were read; its `unit` is 0 if there is none. */
column trace_unit(const trace *, column_role);

void trace_close(trace *);

#endif
