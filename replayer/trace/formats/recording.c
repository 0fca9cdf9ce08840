/* SPDX-License-Identifier: MIT */
/* What ftl_record_start() writes. docs/reference/traces.md describes it. */
#include <stdlib.h>

#include "trace/format.h"

enum { MOST_KEYS = 4096, MOST_PHASES = 1 << 16 };

static void parse_drive_line(scanner *line, drive_options *drive)
{
    const char *expected = "release, seed, precondition, set, place or a time";
    word kind = scan_word(line, expected);
    word value = scan_word(line, "a value");
    const char **slot = NULL;

    while (word_is(kind, "set") && line->at < line->end && !line->expected) { /* a name's spaces */
        word more = scan_word(line, "a value");
        value.length = (size_t)(more.start - value.start) + more.length;
    }
    scan_end(line);
    if (word_is(kind, "place") || (word_is(kind, "set") && drive->settings.count < MOST_KEYS)) {
        if (!line->expected)
            texts_add(word_is(kind, "set") ? &drive->settings : &drive->placed,
                      allocated(strndup(value.start, value.length)));
        return;
    }
    if (word_is(kind, "seed") && strspn(value.start, "0123456789") == value.length)
        slot = &drive->seed;
    else if (word_is(kind, "precondition"))
        slot = &drive->precondition;
    else if (word_is(kind, "release"))
        slot = &drive->release;

    if (!slot || *slot)
        scan_reject(line, kind.start, expected);
    else if (!line->expected)
        *slot = allocated(strndup(value.start, value.length));
}

static uint64_t scan_below(scanner *line, uint64_t limit, const char *expected)
{
    const char *field = line->at;
    uint64_t number = scan_number(line, expected);

    if (number >= limit)
        scan_reject(line, field, expected);
    return number;
}

static uint16_t scan_flow(scanner *line)
{
    return (uint16_t)scan_below(line, FTL_MAX_FLOWS, "a flow's number");
}

static void scan_power(scanner *line, trace_event *event)
{
    event->offset_bytes = scan_below(line, POWER_STATE_LIMIT, "a power state");
    if (event->size_bytes != SETS_APST)
        return;
    uint64_t to = scan_below(line, POWER_STATE_LIMIT, "a power state");
    uint64_t idle_ms = scan_below(line, FTL_MAX_APST_MS + 1, "an idle time in milliseconds");
    event->offset_bytes += (idle_ms * POWER_STATE_LIMIT + to) * POWER_STATE_LIMIT;
}

/* The rest of the line. Returns its index among the state's names. */
static uint64_t scan_name(scanner *line, format_state *state)
{
    const char *name = line->at;
    size_t length = (size_t)(line->end - name);

    while (length && is_blank(name[length - 1]))
        length--;
    if (!length || state->name_count == FTL_MAX_FLOWS + MOST_PHASES)
        scan_reject(line, name, "a name");
    line->at = line->end;
    if (line->expected)
        return 0;
    state->names = allocated(reallocarray(state->names, state->name_count + 1, sizeof(char *)));
    state->names[state->name_count] = allocated(strndup(name, length));
    return state->name_count++;
}

/* A zone operation is a PACKED_COMMAND, with its own in `zone_op`. */
static uint8_t scan_kind(scanner *line, trace_event *event)
{
    static const char *const names[] = {
        [FTL_READ] = "read",    [FTL_WRITE] = "write",    [FTL_TRIM] = "trim",
        [FTL_FLUSH] = "flush",  [FTL_FORMAT] = "format",  [FTL_WRITE_ZEROES] = "write_zeroes",
        [MARK_RESET] = "reset", [MARK_DONE] = "done",     [MARK_END] = "end",
        [MARK_PAUSE] = "pause", [MARK_RESUME] = "resume", [MARK_FLOW] = "flow",
        [MARK_PHASE] = "phase",
    };
    const char *expected = "an operation, done, abort, fault, flow, phase, power_state, apst, "
                           "manage, reset, pause, resume, shelve or end";
    word kind = scan_word(line, expected);

    for (size_t op = 0; op < COUNT_OF(names); op++)
        if (names[op] && word_is(kind, names[op]))
            return (uint8_t)op;
    if (decode_zone_op(kind, event))
        return event->op;
    if (word_is(kind, "power_state") || word_is(kind, "apst")) {
        event->size_bytes = word_is(kind, "apst") ? SETS_APST : SETS_POWER_STATE;
        return MARK_PHASE;
    }
    if (word_is(kind, "abort") || word_is(kind, "fault") || word_is(kind, "manage")) {
        event->size_bytes = word_is(kind, "manage") ? IS_ORDER : 0;
        event->fua = true; /* which is what tells them from a completion and a phase */
        return word_is(kind, "abort") ? MARK_DONE : MARK_PHASE;
    }
    if (word_is(kind, "shelve")) {
        event->fua = true;
        return MARK_RESUME;
    }
    scan_reject(line, kind.start, expected);
    return MARK_RESET;
}

/* Returns whether it knows them. */
static bool decode_flags(word found, trace_event *event)
{
    static const char *const spellings[] = {"fua",     "append",        "all",      "no_link",
                                            "compare", "uncorrectable", "only_wait"};
    const char *end = found.start + found.length;
    unsigned flags = 0;

    for (const char *at = found.start; !word_is(found, "-") && at <= end;) {
        const char *plus = memchr(at, '+', (size_t)(end - at));
        word part = {at, (size_t)((plus ? plus : end) - at)};
        size_t bit = 0;

        while (!word_is(part, spellings[bit]))
            if (++bit == COUNT_OF(spellings))
                return false;
        flags |= 1U << bit;
        at += part.length + 1;
    }
    event->fua = flags & FTL_FUA;
    event->zone_flags = (uint8_t)(flags & ~(unsigned)FTL_FUA);
    return true;
}

/* Reads a request's flag, and then its flow and its handle if it has them. */
static void scan_request_end(scanner *line, format_state *state, trace_event *event)
{
    const char *expected = event->op == FTL_FLUSH ? "-, fua or next_unit" : "- or fua";
    word flags = scan_word(line, expected);

    if (event->op == FTL_FLUSH && word_is(flags, "next_unit"))
        event->size_bytes = NEXT_UNIT_BYTES;
    else if (!decode_flags(flags, event))
        scan_reject(line, flags.start, expected);
    pack_zone_event(event);
    if (is_digit(*line->at))
        event->flow = scan_flow(line);
    const char *field = line->at;
    uint64_t handle = is_digit(*field) ? scan_number(line, "a handle") : 0;
    if (handle >= FTL_MAX_HANDLES)
        scan_reject(line, field, "a handle");
    event->flow |= (uint16_t)(handle << REQUEST_HANDLE_SHIFT);
    if (!line->expected && handle > state->last_handle)
        state->last_handle = handle;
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
    event->op = scan_kind(line, event);
    field = line->at;
    if (event->op == MARK_END) {
        if (scan_number(line, "a count") != state->recorded_requests)
            scan_reject(line, field, "the number of requests above (are lines missing?)");
    } else if (event->op == MARK_DONE) {
        event->offset_bytes = scan_number(line, "a request's index");
        event->size_bytes = event->fua ? 0 : scan_number(line, "a latency in nanoseconds");
    } else if (event->op == MARK_FLOW) {
        event->flow = scan_flow(line);
        event->size_bytes = scan_number(line, "a weight");
        event->offset_bytes = scan_name(line, state);
    } else if (mark_sets_power(event->op, event->size_bytes)) {
        scan_power(line, event);
    } else if (event->op == MARK_PHASE) {
        event->offset_bytes = scan_name(line, state);
    } else if (event->op == MARK_RESUME && event->fua) {
        event->offset_bytes = scan_number(line, "a time in nanoseconds");
    } else if (event->op < FIRST_MARK) {
        event->offset_bytes = scan_number(line, "an offset in bytes");
        event->size_bytes = scan_number(line, "a size in bytes");
        scan_request_end(line, state, event);
    }
    scan_end(line);
    if (!line->expected) {
        state->clock_ns = event->time_ns;
        state->recorded_requests += event->op < FIRST_MARK;
        state->ended = event->op == MARK_END;
    }
    return true;
}
