/* SPDX-License-Identifier: MIT */
/* Trace formats. A new one is a parse function and a row in formats/table.c. */
#ifndef TRACE_FORMAT_H
#define TRACE_FORMAT_H

#include "options.h"
#include "request.h"
#include "scan.h"

enum { SECTOR_BYTES = 512 };

/* What one line says. It starts zeroed. */
typedef struct trace_event {
    uint64_t time_ns; /* from any origin */
    uint64_t offset_bytes;
    uint64_t size_bytes;
    /* The device is called "name", "number" or "name_number". */
    word device_name;
    uint64_t device_number;
    bool device_has_number;
    uint8_t op;
    bool fua;
    bool flush_first;
    /* Where a trace logs each request at several stages, only the highest stage found counts. */
    uint8_t stage;
    bool time_unit_unknown;
} trace_event;

/* What a format carries from line to line. A line that is rejected must leave it unchanged. */
typedef struct format_state {
    uint64_t time_unit_ns;
    bool time_unit_given;
    uint64_t clock_ns;      /* the time of the latest line, for formats that need it */
    uint64_t origin_ns;     /* of a log that was appended to another */
    drive_options recorded; /* of a recording; the strings are allocated */
    uint64_t recorded_requests;
    bool ended;
} format_state;

typedef enum column_role { UNKNOWN, TIME, DEVICE, ADDRESS, SIZE, OPERATION, OTHER } column_role;
enum { ONE_IS_READ = 1, ONE_IS_WRITE }; /* the units of an operation that is a number */

typedef struct column {
    column_role role;
    uint64_t unit; /* in bytes or nanoseconds; 0 if there is none */
} column;

typedef struct trace_format {
    const char *name;
    const char *signature; /* its first line, if it has a fixed one */
    size_t columns;        /* in a typical line, for a format with no signature */
    const column *layout;  /* of those columns, for a header to be held to; or NULL */
    uint64_t time_unit_ns;
    /* Returns whether the line holds an event. A bad line is reported through the scanner. */
    bool (*parse)(scanner *, format_state *, trace_event *);
    bool may_lack_times;
    bool is_easily_mistaken; /* all its columns are numbers, so other layouts parse too */
    bool is_recording;
} trace_format;

extern const trace_format trace_formats[];
extern const size_t trace_format_count;

bool parse_spc(scanner *, format_state *, trace_event *);
bool parse_msr(scanner *, format_state *, trace_event *);
bool parse_ascii(scanner *, format_state *, trace_event *);
bool parse_fiu(scanner *, format_state *, trace_event *);
bool parse_blkparse(scanner *, format_state *, trace_event *);
bool parse_iolog2(scanner *, format_state *, trace_event *);
bool parse_iolog3(scanner *, format_state *, trace_event *);
bool parse_recording(scanner *, format_state *, trace_event *);

format_state format_state_start(const trace_format *, uint64_t time_unit_ns);
void format_state_free(format_state *);

#endif
