/* SPDX-License-Identifier: MIT */
#include "parser.h"

#include <inttypes.h>

#include "tidy.h"

static const char separators[] = " ,;|\t";

phrase quoted_line(text_line text)
{
    return quoted(text.start, (size_t)(text.end - text.start));
}

scanner parser_try_separators(text_line text, const trace_format *format, format_state *state,
                              trace_event *event, bool *found)
{
    scanner best = {0};

    for (const char *separator = separators; *separator; separator++) {
        scanner fields = scan_start(text, *separator);
        *event = (trace_event){0};
        *found = format->parse(&fields, state, event);
        if (!fields.expected)
            return fields;
        if (*separator == likely_separator(text))
            best = fields;
    }
    return best;
}

uint64_t parser_time_resolution_ns(const trace_parser *self)
{
    format_state state = self->state;
    trace_event event;
    bool found;

    if (self->binary || self->format->signature || !state.time_unit_ns)
        return self->state.time_unit_ns;
    scanner fields = parser_try_separators(self->current, self->format, &state, &event, &found);
    /* Data-frame libraries write whole numbers as 17.0. */
    bool is_whole =
        !fields.last_digit_ns || (10 * (fields.last_digit_ns - 1) == state.time_unit_ns &&
                                  event.time_ns % state.time_unit_ns == 0);
    return is_whole ? state.time_unit_ns : fields.last_digit_ns - 1;
}

void parser_refuse_line(const trace_parser *self, const trace_format *format, const scanner *fields,
                        const char *advice)
{
    const char stops[] = {fields->separator, '\t', '\0'};
    size_t length = strcspn(fields->bad_field, stops);
    phrase found = {"nothing"};

    if (length || (!*fields->bad_field && fields->bad_field != fields->end))
        found = quoted(fields->bad_field, length ? length : 1);
    if (fields->overflowed)
        refuse_at(&self->lines->at, "%s is too large for %s, in %s", found.text, fields->expected,
                  quoted_line(self->current).text);
    refuse_at(&self->lines->at, "malformed %s line: expected %s but found %s in %s%s", format->name,
              fields->expected, found.text, quoted_line(self->current).text, advice);
}

/* fio appends to a log that exists, and starts its times again. */
static bool starts_another_log(trace_parser *self)
{
    const trace_format *format = self->format;

    if (!format->signature || format->is_recording ||
        !matches_signature(self->current, format->signature))
        return false;
    report_note("%s:%" PRIu64 ": another log starts here, and is replayed after the one before",
                self->lines->at.name, self->lines->at.number);
    self->state.origin_ns = self->state.clock_ns;
    return true;
}

bool parser_retry(trace_parser *self, trace_event *event)
{
    bool found;

    if (!tidy_line(&self->current) || !strcmp(quoted_line(self->current).text, self->header.text) ||
        starts_another_log(self))
        return false;
    scanner fields =
        parser_try_separators(self->current, self->format, &self->state, event, &found);
    if (fields.expected)
        parser_refuse_line(self, self->format, &fields, "");
    self->separator = fields.separator;
    return found;
}

void parser_close(trace_parser *self)
{
    format_state_free(&self->state);
    if (self->binary)
        blktrace_close(self->binary);
    else
        lines_close(self->lines);
}
