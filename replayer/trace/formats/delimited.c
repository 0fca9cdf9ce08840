/* SPDX-License-Identifier: MIT */
/* Any format with one request a line, read by its list of columns. */
#include <stdlib.h>

#include "trace/format.h"

static bool is_empty_field(const scanner *line)
{
    return line->at == line->end || (*line->at == line->separator && line->separator != ' ');
}

static void skip_field(scanner *line)
{
    const char *field = line->at;

    if (line->separator == ' ') {
        scan_word(line, "a value");
        return;
    }
    while (*line->at && *line->at != line->separator && *line->at != '"')
        line->at++;
    scan_separator(line, field, "a value");
}

/* A number, a name, or in two columns both, as a host and its disk or a major and a minor. */
static void scan_device(scanner *line, trace_event *event, word *number)
{
    const char *expected = "a device";
    word found = scan_word(line, expected);
    scanner digits = {.at = found.start};

    if (found.length > 2 && !strncmp(found.start + found.length - 2, ".0", 2))
        found.length -= 2; /* as data-frame libraries write whole numbers */
    uint64_t value = is_digit(*found.start) ? scan_digits(&digits, expected) : 0;
    if (digits.at != found.start + found.length || digits.expected) {
        event->device_name = found;
        return;
    }
    if (event->device_has_number)
        event->device_name = *number;
    *number = found;
    event->device_number = value;
    event->device_has_number = true;
}

static bool scan_scsi_opcode(scanner *line, trace_event *event)
{
    enum {
        LENGTH_GROUP = 0xe0,
        READ = 0x08,
        WRITE = 0x0a,
        WRITE_AND_VERIFY = 0x0e,
        COMPARE_AND_WRITE = 0x89,
        WRITE_SAME_10 = 0x41,
        WRITE_SAME_16 = 0x93,
        UNMAP = 0x42,
        SYNCHRONIZE_10 = 0x35,
        SYNCHRONIZE_16 = 0x91
    };
    const char *expected = "a SCSI opcode in hex, such as 28 or 2a";
    word found = scan_word(line, expected);
    char *end;
    unsigned long code = strtoul(found.start, &end, 16), group = code & LENGTH_GROUP;

    if (end != found.start + found.length || code > UINT8_MAX)
        scan_reject(line, found.start, expected);
    if (code == SYNCHRONIZE_10 || code == SYNCHRONIZE_16) {
        event->op = FTL_FLUSH;
        return true;
    }
    if (code == UNMAP)
        scan_reject(line, found.start, "an opcode other than UNMAP, whose ranges a trace lacks,");
    if (code == WRITE_SAME_10 || code == WRITE_SAME_16) {
        event->op = FTL_WRITE_ZEROES;
        return true;
    }
    event->op = code - group == READ ? FTL_READ : FTL_WRITE;
    if (code == COMPARE_AND_WRITE)
        return true;
    /* SCSI's READ and WRITE each have forms of 6, 10, 16 and 12 bytes. */
    return (code - group == READ || code - group == WRITE ||
            (group && code - group == WRITE_AND_VERIFY)) &&
           (group == 0 || group == 0x20 || group == 0x80 || group == 0xa0);
}

/* Returns false for an operation that cannot be replayed. SCSI's commonest opcodes count as names.
 */
static bool scan_operation(scanner *line, uint64_t unit, trace_event *event)
{
    static const struct {
        const char *name;
        ftl_op op;
    } names[] = {
        {"w", FTL_WRITE},
        {"r", FTL_READ},
        {"write", FTL_WRITE},
        {"read", FTL_READ},
        {"t", FTL_TRIM},
        {"trim", FTL_TRIM},
        {"discard", FTL_TRIM},
        {"unmap", FTL_TRIM},
        {"flush", FTL_FLUSH},
        {"sync", FTL_FLUSH},
        {"write_zeroes", FTL_WRITE_ZEROES},
        {"2a", FTL_WRITE},
        {"28", FTL_READ},
        {"8a", FTL_WRITE},
        {"88", FTL_READ},
    };
    const char *expected = "an operation such as R, W, Read or Write";

    if (unit == SCSI_OPCODE)
        return scan_scsi_opcode(line, event);
    if (unit == BLANK_IS_UNKNOWN && is_empty_field(line)) {
        skip_field(line);
        return false;
    }
    word found = scan_word(line, expected);
    bool is_one = word_is(found, "1") || word_is(found, "1.0") || word_is(found, "true");
    bool is_flag =
        is_one || word_is(found, "0") || word_is(found, "0.0") || word_is(found, "false");
    if (is_flag && (unit == ONE_IS_READ || unit == ONE_IS_WRITE)) {
        event->op = is_one == (unit == ONE_IS_READ) ? FTL_READ : FTL_WRITE;
        event->op_is_number = true;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (word_is(found, names[i].name)) {
            event->op = (uint8_t)names[i].op;
            return true;
        }
    }
    if (decode_zone_op(found, event))
        return true;
    if (found.length && strspn(found.start, "RWDFNSAMEZOC") == found.length) {
        if (!decode_rwbs(line, found, event) && event->op != FTL_FLUSH)
            event->op = FTL_WRITE_ZEROES;
        return true;
    }
    scan_reject(line, found.start,
                is_flag ? "R or W (for numbers, --columns takes op:1=read or op:1=write)"
                : unit == ONE_IS_READ || unit == ONE_IS_WRITE ? "0 or 1"
                                                              : expected);
    return false;
}

bool parse_columns(scanner *restrict line, format_state *state, trace_event *restrict event)
{
    const columns *layout = &state->columns;
    bool is_request = false, fractional;
    word number = {0};

    for (const column *each = layout->all; each < layout->all + layout->count; each++) {
        if (each->role == TIME) {
            event->time_unit_unknown = !state->time_unit_ns;
            event->time_ns = scan_time(line, state->time_unit_ns ? state->time_unit_ns : 1,
                                       &fractional, "a time");
        } else if (each->role == DEVICE) {
            scan_device(line, event, &number);
        } else if (each->role == ADDRESS) {
            event->offset_bytes = scan_scaled(line, each->unit, "an offset");
        } else if (each->role == SIZE) {
            event->size_bytes = scan_scaled(line, each->unit, "a size");
        } else if (each->role == OPERATION) {
            is_request = scan_operation(line, each->unit, event);
        } else {
            skip_field(line);
        }
    }
    if (!layout->may_go_on)
        scan_end(line);
    state->left_out += !is_request && !line->expected;
    event->flush_first |= event->op == FTL_FLUSH;
    return is_request && finish_block_event(event, true);
}
