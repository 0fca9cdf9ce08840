/* SPDX-License-Identifier: MIT */
/*
 * fio's write_iolog: "FILE ACTION [OFFSET LENGTH]". Version 3 puts microseconds in front of each
 * line. Version 2 has no times, unless someone added "wait" lines. Each file is a device.
 */
#include "trace/format.h"

enum { NS_PER_MS = 1000000 };

/* fio's manual has it as a pause in microseconds. fio itself waits until that millisecond. */
static void scan_wait(scanner *line, format_state *state)
{
    const char *expected = "a delay in microseconds", *delay = line->at;
    uint64_t clock_ns =
        scan_scaled(line, state->is_read_iolog ? NS_PER_MS : state->time_unit_ns, expected);

    if (state->is_read_iolog)
        clock_ns = clock_ns > state->clock_ns ? clock_ns : state->clock_ns;
    else if (__builtin_add_overflow(clock_ns, state->clock_ns, &clock_ns))
        scan_reject(line, delay, expected);
    if (is_digit(*line->at))
        scan_number(line, "a number");
    scan_end(line);
    if (!line->expected)
        state->clock_ns = clock_ns;
}

static bool parse_action(scanner *line, format_state *state, trace_event *event, bool may_wait)
{
    const char *expected = "an action such as open, read, write, trim or sync";

    event->device_name = scan_word(line, "a file name");
    word action = scan_word(line, expected);
    if (word_is(action, "read")) {
        event->op = FTL_READ;
    } else if (word_is(action, "write")) {
        event->op = FTL_WRITE;
    } else if (word_is(action, "trim")) {
        event->op = FTL_TRIM;
    } else if (word_is(action, "sync") || word_is(action, "datasync") ||
               word_is(action, "syncfs") || word_is(action, "sync_file_range")) {
        event->op = FTL_FLUSH;
        while (is_digit(*line->at) && !line->expected) /* fio logs a range that means nothing */
            scan_number(line, "a number");
        scan_end(line);
        return !word_is(action, "sync_file_range"); /* which never flushes a drive's cache */
    } else if (may_wait && word_is(action, "wait")) {
        scan_wait(line, state);
        return false;
    } else {
        if (!word_is(action, "add") && !word_is(action, "open") && !word_is(action, "close"))
            scan_reject(line, action.start, expected);
        scan_end(line);
        return false;
    }
    event->offset_bytes = scan_number(line, "an offset in bytes");
    event->size_bytes = scan_number(line, "a length in bytes");
    scan_end(line);
    return true;
}

bool parse_iolog2(scanner *line, format_state *state, trace_event *event)
{
    if (*line->at == '#') /* a comment would pass as a file name */
        scan_reject(line, line->at, "a file name");
    event->time_ns = state->clock_ns;
    return parse_action(line, state, event, true);
}

bool parse_iolog3(scanner *line, format_state *state, trace_event *event)
{
    event->time_ns =
        state->origin_ns + scan_scaled(line, state->time_unit_ns, "a time in microseconds");
    bool found = parse_action(line, state, event, false);
    if (!line->expected)
        state->clock_ns = event->time_ns;
    return found;
}
