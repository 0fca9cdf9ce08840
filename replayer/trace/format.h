/* SPDX-License-Identifier: MIT */
/* Trace formats. A new one is a parse function and a row in formats/table.c. */
#ifndef TRACE_FORMAT_H
#define TRACE_FORMAT_H

#include "columns.h"
#include "options.h"
#include "request.h"
#include "scan.h"

/* One line of a trace, parsed. It starts zeroed. */
typedef struct trace_event {
    uint64_t time_ns; /* from any origin */
    uint64_t offset_bytes;
    uint64_t size_bytes;
    /* The device is called "name", "number" or "name_number". */
    word device_name;
    uint64_t device_number;
    bool device_has_number;
    uint8_t op;
    uint8_t zone_op, zone_flags; /* until pack_zone_event() */
    uint16_t flow;               /* of a recording, with the handle as in `request.device` */
    bool fua;
    bool flush_first;
    /* Where a trace logs each request at several stages, only the highest stage found counts. */
    uint8_t stage;
    bool time_unit_unknown;
    bool op_is_number;
} trace_event;

/* What a format carries from line to line. A line that is rejected must leave it unchanged. */
typedef struct format_state {
    uint64_t time_unit_ns;
    bool time_unit_given;
    bool is_read_iolog;
    uint64_t clock_ns;      /* the time of the latest line, for formats that need it */
    uint64_t origin_ns;     /* of a log that was appended to another */
    drive_options recorded; /* of a recording; the strings are allocated */
    uint64_t last_handle;   /* the highest that a recording has named */
    uint64_t recorded_requests;
    char **names; /* of its flows and phases */
    size_t name_count;
    columns columns;    /* for parse_columns() */
    uint64_t left_out;  /* records that say too little to replay, or that the tracer lost */
    uint8_t zone_stage; /* the highest at which a zone operation had no sector */
    bool ended;
} format_state;

typedef struct trace_format {
    const char *name;
    const char *signature; /* its first line, if it has a fixed one */
    const char *pattern; /* if not NULL, a first record that matches this is its, and no other is */
    size_t columns;      /* in a typical line, for a format with no signature */
    const column *layout; /* of those columns, for a header to be held to; or NULL */
    uint64_t time_unit_ns;
    uint64_t offset_unit, size_unit; /* in bytes, if it has no layout */
    /* Returns whether the line holds an event. A bad line is reported through the scanner. */
    bool (*parse)(scanner *, format_state *, trace_event *);
    bool may_lack_times;
    bool is_easily_mistaken; /* all its columns are numbers, so other layouts parse too */
    bool is_recording;
} trace_format;

extern const trace_format trace_formats[];
extern const size_t trace_format_count;
/* The format whose columns come from --columns, or from a header. */
extern const trace_format format_of_columns;

bool parse_spc(scanner *, format_state *, trace_event *);
bool parse_msr(scanner *, format_state *, trace_event *);
bool parse_ascii(scanner *, format_state *, trace_event *);
bool parse_fiu(scanner *, format_state *, trace_event *);
bool parse_columns(scanner *, format_state *, trace_event *);
bool parse_ftrace(scanner *, format_state *, trace_event *);
bool parse_blkparse(scanner *, format_state *, trace_event *);
bool parse_iolog2(scanner *, format_state *, trace_event *);
bool parse_iolog3(scanner *, format_state *, trace_event *);
bool parse_recording(scanner *, format_state *, trace_event *);

/* Where the kernel logs a request, from the stage least wanted to the most. */
enum { STAGE_COMPLETED, STAGE_INSERTED, STAGE_QUEUED, STAGE_DISPATCHED };

/* The driver gave a request back, to be inserted and dispatched again. */
enum { STAGE_REQUEUED = STAGE_DISPATCHED + 1 };

/* Sets the operation and flags from the kernel's letters. Returns false if they name none. */
bool decode_rwbs(scanner *, word rwbs, trace_event *);

/*
 * Makes a flush of a block event that has one and no data, and Write Zeroes of one with a length
 * and no operation. Returns whether it is a request.
 */
bool finish_block_event(trace_event *, bool has_operation);

/* Takes zone_reset and its like, as recordings and logs of requests spell them. */
bool decode_zone_op(word name, trace_event *);

/* Once its size is known: makes a PACKED_COMMAND of an event with a zone's operation or flags. */
void pack_zone_event(trace_event *);

format_state format_state_start(const trace_format *, uint64_t time_unit_ns);
void format_state_free(format_state *);

#endif
