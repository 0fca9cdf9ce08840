/* SPDX-License-Identifier: MIT */
/*
 * The kernel's block events, as ftrace, trace-cmd and `perf script` print them:
 *
 *     fio-101 [000] .....  10.000100: block_rq_issue: 259,0 WS 8192 () 2048 + 16 none,0,0 [fio]
 *     fio 101 [000]        10.000100: block:block_rq_issue: 259,0 WS 8192 () 2048 + 16 [fio]
 *
 * Stages count as in blkparse.c. Other events are passed over.
 */
#include <stdlib.h>

#include "trace/format.h"

static const char digits[] = "0123456789";

static const char *const stage_names[] = {
    [STAGE_COMPLETED] = "block_rq_complete:", [STAGE_INSERTED] = "block_rq_insert:",
    [STAGE_QUEUED] = "block_bio_queue:",      [STAGE_DISPATCHED] = "block_rq_issue:",
    [STAGE_REQUEUED] = "block_rq_requeue:",
};

/* The columns before it differ from tool to tool, and a task's name may hold anything. */
static const char *find_time(const char *at)
{
    for (; *(at += strspn(at, " \t")); at += strcspn(at, " \t")) {
        const char *point = at + strspn(at, digits);
        if (point > at && *point == '.' && is_digit(point[1]) &&
            point[1 + strspn(point + 1, digits)] == ':')
            return at;
    }
    return NULL;
}

/* The tools' own remarks, and the frames of a call stack. */
static bool is_commentary(const char *text, format_state *state)
{
    static const char *const openings[] = {"cpus=", "version", "CPU", "=>", "Warning"};
    const char *lost = strstr(text, "[LOST ");

    if (lost)
        state->left_out += strtoull(lost + strlen("[LOST "), NULL, 10);
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (!strncmp(text, openings[i], strlen(openings[i])))
            return true;
    size_t address = strspn(text, "0123456789abcdef");
    return address && text[address] == ' ' && text[strlen(text) - 1] == ')';
}

static bool scan_request(scanner *line, format_state *state, trace_event *event)
{
    const char *expected_device = "a device such as 259,0", *major = line->at;

    scan_digits(line, expected_device);
    event->device_name = (word){major, (size_t)(line->at - major)};
    line->at += strspn(line->at, ",;\t");
    event->device_number = scan_number(line, expected_device);
    event->device_has_number = true;
    word rwbs = scan_word(line, "RWBS flags");
    if (line->expected)
        return false;
    bool has_operation = decode_rwbs(line, rwbs, event);

    /* All but a bio have a command in brackets, and some a number of bytes before that. */
    const char *command_end = event->stage == STAGE_QUEUED ? NULL : strstr(line->at, ") ");
    bool has_bytes = is_digit(*line->at) && *line->at != '0';
    if (command_end)
        line->at = command_end + 2;
    const char *field = line->at;
    uint64_t sector = scan_number(line, "a sector number");
    if (!word_is(scan_word(line, "sector + length"), "+"))
        scan_reject(line, field, "sector + length");
    event->size_bytes = scan_scaled(line, SECTOR_BYTES, "a length in sectors");
    if (!strchr(line->at, '['))
        scan_reject(line, line->at, "a [process]");
    if (event->stage == STAGE_DISPATCHED && !event->size_bytes && !event->flush_first &&
        event->op != PACKED_COMMAND) {
        if (!has_operation && !has_bytes && sector && sector != UINT64_MAX)
            scan_reject(line, rwbs.start,
                        "the letters of a zone's operation, which this kernel "
                        "does not trace (use `nvme-ftl run --record`),");
        state->left_out += has_bytes && !line->expected; /* a pass-through command */
    }
    /* A flush's sector is all ones. */
    if ((event->size_bytes || (event->op == PACKED_COMMAND && !event->zone_flags)) &&
        __builtin_mul_overflow(sector, SECTOR_BYTES, &event->offset_bytes))
        scan_reject_overflow(line, field, "a sector number");
    return finish_block_event(event, has_operation);
}

bool parse_ftrace(scanner *line, format_state *state, trace_event *event)
{
    const char *time = *line->at == '#' ? NULL : find_time(line->at);
    bool fractional;

    if (!time) {
        if (!is_commentary(line->at, state))
            scan_reject(line, line->at, "an event, with a time such as 10.000100:");
        return false;
    }
    line->at = time;
    line->separator = ':';
    event->time_ns = scan_time(line, state->time_unit_ns, &fractional, "a time in seconds");
    line->separator = ' ';
    line->at += strspn(line->at, " 0123456789"); /* perf's period */
    line->at += strncmp(line->at, "block:", strlen("block:")) ? 0 : strlen("block:");
    word name = scan_word(line, "an event's name");
    if (name.length && name.start[name.length - 1] != ':' && line->at == line->end &&
        *name.start != '<')
        scan_reject(line, name.start, "an event's name");
    for (size_t stage = 0; stage < COUNT_OF(stage_names); stage++) {
        event->stage = (uint8_t)stage;
        if (word_is(name, stage_names[stage]))
            return scan_request(line, state, event);
    }
    return false;
}
