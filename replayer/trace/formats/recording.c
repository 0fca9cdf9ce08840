/* SPDX-License-Identifier: MIT */
/* What ftl_record_start() writes. docs/reference/traces.md describes it. */
#include <stdlib.h>

#include "trace/format.h"

enum { MOST_KEYS = 4096 };

static void parse_drive_line(scanner *line, drive_options *drive)
{
    const char *expected = "seed, precondition, set or a time";
    word kind = scan_word(line, expected);
    word value = scan_word(line, "a value");
    const char **slot = NULL;

    scan_end(line);
    if (!drive->settings)
        drive->settings = allocated(calloc(MOST_KEYS, sizeof(char *)));
    if (word_is(kind, "seed") && strspn(value.start, "0123456789") == value.length)
        slot = &drive->seed;
    else if (word_is(kind, "precondition"))
        slot = &drive->precondition;
    else if (word_is(kind, "set") && drive->setting_count < MOST_KEYS)
        slot = &drive->settings[drive->setting_count];

    if (!slot || *slot) {
        scan_reject(line, kind.start, expected);
    } else if (!line->expected) {
        *slot = allocated(strndup(value.start, value.length));
        drive->setting_count += word_is(kind, "set");
    }
}

static uint8_t scan_kind(scanner *line)
{
    static const char *const names[] = {
        [FTL_READ] = "read",    [FTL_WRITE] = "write",    [FTL_TRIM] = "trim",
        [FTL_FLUSH] = "flush",  [FTL_FORMAT] = "format",  [FTL_WRITE_ZEROES] = "write_zeroes",
        [MARK_RESET] = "reset", [MARK_DONE] = "done",     [MARK_END] = "end",
        [MARK_PAUSE] = "pause", [MARK_RESUME] = "resume",
    };
    const char *expected = "an operation, done, reset, pause, resume or end";
    word kind = scan_word(line, expected);

    for (size_t op = 0; op < COUNT_OF(names); op++)
        if (names[op] && word_is(kind, names[op]))
            return (uint8_t)op;
    scan_reject(line, kind.start, expected);
    return MARK_RESET;
}

bool parse_recording(scanner *line, format_state *state, trace_event *event)
{
    const char *field = line->at;

    if (state->ended) {
        scan_reject(line, field, "nothing after the end line");
        return false;
    }
    if (!is_digit(*field) && !state->recorded_requests) {
        parse_drive_line(line, &state->recorded);
        return false;
    }
    event->time_ns = scan_scaled(line, state->time_unit_ns, "a time in nanoseconds");
    if (event->time_ns < state->clock_ns || event->time_ns > FTL_MAX_TIME_NS)
        scan_reject(line, field, "a time no earlier than the one before");
    event->op = scan_kind(line);
    field = line->at;
    if (event->op == MARK_END) {
        if (scan_number(line, "a count") != state->recorded_requests)
            scan_reject(line, field, "the number of requests above (are lines missing?)");
    } else if (event->op == MARK_DONE) {
        event->offset_bytes = scan_number(line, "a request's index");
        event->size_bytes = scan_number(line, "a latency in nanoseconds");
    } else if (event->op < FIRST_MARK) {
        event->offset_bytes = scan_number(line, "an offset in bytes");
        event->size_bytes = scan_number(line, "a size in bytes");
        word flags = scan_word(line, "- or fua");
        event->fua = word_is(flags, "fua");
        if (!event->fua && !word_is(flags, "-"))
            scan_reject(line, flags.start, "- or fua");
    }
    scan_end(line);
    if (!line->expected) {
        state->clock_ns = event->time_ns;
        state->recorded_requests += event->op < FIRST_MARK;
        state->ended = event->op == MARK_END;
    }
    return true;
}
