/* SPDX-License-Identifier: MIT */
/*
 * blkparse's default text:  8,16  3  5  0.000026421  3645  D  R 4938888 + 256 [java]
 *
 * A request is logged when it is queued (Q), inserted (I), dispatched (D) and completed (C).
 * Dispatches are what the drive sees, after merging. A trace without them falls back on Q, I or C.
 * A requeue (R) takes a dispatch back.
 */
#include <strings.h>

#include "trace/format.h"

static int stage_of(char action)
{
    switch (lower(action)) {
    case 'c':
        return STAGE_COMPLETED;
    case 'i':
        return STAGE_INSERTED;
    case 'q':
        return STAGE_QUEUED;
    case 'd':
        return STAGE_DISPATCHED;
    case 'r':
        return STAGE_REQUEUED;
    default:
        return -1;
    }
}

/* The tool's own remarks, and its summaries for each processor and process. */
static bool is_commentary(const scanner *line)
{
    static const char *const openings[] = {
        "cpu",    "total",  "read",       "write",      "io unplugs",    "pc ",        "throughput",
        "events", "skips:", "input file", "allocation", "trace started", "dispatch w", "completion",
    };

    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (!strncasecmp(line->at, openings[i], strlen(openings[i])))
            return true;
    return line->at != line->end && line->end[-1] == ')' && strstr(line->at, " (");
}

bool decode_zone_op(word name, trace_event *event)
{
    static const char *const names[] = {"zone_reset", "zone_finish", "zone_open", "zone_close",
                                        "zone_offline"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (word_is(name, names[i])) {
            event->op = PACKED_COMMAND;
            event->zone_op = (uint8_t)(FTL_RESET_ZONE + i);
            return true;
        }
    }
    return false;
}

void pack_zone_event(trace_event *event)
{
    if (event->op != PACKED_COMMAND && !event->zone_flags)
        return;
    event->size_bytes = packed_size(event->op == PACKED_COMMAND ? event->zone_op : event->op,
                                    event->zone_flags, event->size_bytes);
    event->op = PACKED_COMMAND;
}

/* After a Z: A is an append, R a reset, RA one of all zones, and F, O and C finish, open and close.
 * Returns the last letter that it took, or NULL. */
static const char *decode_zone_letters(const char *letter, const char *end, trace_event *event)
{
    static const char letters[] = "rfoc"; /* from FTL_RESET_ZONE on */
    const char *found = letter < end ? strchr(letters, lower(*letter)) : NULL;

    if (letter < end && lower(*letter) == 'a') {
        event->op = FTL_WRITE;
        event->zone_flags = FTL_APPEND;
        return letter;
    }
    if (!found || !*found)
        return NULL;
    event->op = PACKED_COMMAND;
    event->zone_op = (uint8_t)(FTL_RESET_ZONE + (found - letters));
    if (found == letters && letter + 1 < end && lower(letter[1]) == 'a') {
        event->zone_flags = FTL_ALL_ZONES;
        letter++;
    }
    return letter;
}

/* RWBS is an optional F (flush first), the operation, and flags, of which F is FUA. Write Zeroes
 * is WZ in recent kernels, and before them N, which is any operation with no letter of its own. */
bool decode_rwbs(scanner *line, word rwbs, trace_event *event)
{
    const char *letter = rwbs.start, *end = rwbs.start + rwbs.length;

    event->flush_first = lower(*letter) == 'f';
    letter += event->flush_first;
    switch (letter < end ? lower(*letter) : 'f') {
    case 'r':
        event->op = FTL_READ;
        break;
    case 'w':
        event->op = letter + 1 < end && lower(letter[1]) == 'z' ? FTL_WRITE_ZEROES : FTL_WRITE;
        break;
    case 'd':
        event->op = FTL_TRIM;
        break;
    case 'z':
        if ((letter = decode_zone_letters(letter + 1, end, event)))
            break;
        scan_reject(line, rwbs.start, "a zone operation: ZA, ZR, ZRA, ZF, ZO or ZC");
        return false;
    case 'f':
        event->op = FTL_FLUSH;
        return false;
    default:
        if (!event->flush_first && lower(*rwbs.start) != 'n')
            scan_reject(line, rwbs.start, "RWBS flags such as R, WS or FN");
        return false;
    }
    while (++letter < end)
        event->fua |= lower(*letter) == 'f';
    return true;
}

bool finish_block_event(trace_event *event, bool has_operation)
{
    if (event->op == PACKED_COMMAND || event->zone_flags) {
        pack_zone_event(event);
        return true;
    }
    if (event->flush_first && (!event->size_bytes || event->op == FTL_FLUSH)) {
        event->op = FTL_FLUSH;
        event->flush_first = event->fua = false;
        event->offset_bytes = event->size_bytes = 0;
        return true;
    }
    if (!has_operation)
        event->op = FTL_WRITE_ZEROES;
    return has_operation || event->size_bytes;
}

/* Flushes and pass-through commands have no "sector + length". */
static bool scan_range(scanner *line, trace_event *event)
{
    bool has_range = false;

    if (is_digit(*line->at)) {
        event->offset_bytes = scan_scaled(line, SECTOR_BYTES, "a sector number");
        has_range = *line->at == '+';
    }
    if (has_range) {
        scan_word(line, "+");
        event->size_bytes = scan_scaled(line, SECTOR_BYTES, "a length in sectors");
    }
    if (*line->at != '[' && *line->at != '(')
        scan_reject(line, line->at, has_range ? "a [process]" : "sector + length, or a [process]");
    return has_range;
}

bool parse_blkparse(scanner *line, format_state *state, trace_event *event)
{
    const char *expected_device = "a device such as 8,16";
    const char *device = line->at;
    bool fractional;

    if (!is_digit(*device) && is_commentary(line))
        return false;
    scan_digits(line, expected_device);
    event->device_name = (word){device, (size_t)(line->at - device)};
    line->at += strspn(line->at, ",; \t");
    event->device_number = scan_number(line, expected_device);
    event->device_has_number = true;
    scan_number(line, "a processor number");
    scan_number(line, "a sequence number");
    event->time_ns = scan_time(line, state->time_unit_ns, &fractional, "a time in seconds");
    scan_number(line, "a process number");
    word action = scan_word(line, "an action");
    if (action.length > 2 || lower(*action.start) < 'a' || lower(*action.start) > 'z')
        scan_reject(line, action.start, "an action such as Q, D or C");
    word rwbs = scan_word(line, "RWBS flags");

    int stage = action.length == 1 ? stage_of(*action.start) : -1;
    if (stage < 0 || line->expected)
        return false;
    event->stage = (uint8_t)stage;
    bool has_operation = decode_rwbs(line, rwbs, event);
    const char *range = line->at;
    bool has_range = scan_range(line, event);
    /* blkparse may give a request with no data its sector only on completion, which then counts. */
    if (event->op == PACKED_COMMAND && !event->zone_flags && !line->expected) {
        if (!is_digit(*range)) {
            state->zone_stage = event->stage > state->zone_stage ? event->stage : state->zone_stage;
            return false;
        }
        if (event->stage == STAGE_COMPLETED)
            event->stage = state->zone_stage;
    }
    /* A pass-through command has its bytes where the sector would be. */
    state->left_out += !has_range && *line->at == '(' && event->offset_bytes &&
                       event->stage == STAGE_DISPATCHED && !line->expected;
    return finish_block_event(event, has_operation && has_range);
}
