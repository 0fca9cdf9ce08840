/* SPDX-License-Identifier: MIT */
#include "parser.h"

#include <inttypes.h>
#include <strings.h>

#include "foreign.h"
#include "header.h"
#include "tidy.h"

static const char separators[] = " ,;|";

enum { MOST_TITLE_LINES = 100 };

static phrase quoted_line(text_line text)
{
    return quoted(text.start, (size_t)(text.end - text.start));
}

static phrase format_names(void)
{
    phrase names = {""};

    for (size_t i = 0; i < trace_format_count; i++)
        phrase_list(&names, trace_formats[i].name);
    return names;
}

static const trace_format *format_named(const char *name)
{
    for (size_t i = 0; i < trace_format_count; i++)
        if (!strcasecmp(name, trace_formats[i].name))
            return &trace_formats[i];
    refuse("--format: there is no format '%s'. The formats are %s", name, format_names().text);
}

/* Returns the scanner of the separator that works, or else of the likeliest. */
static scanner try_separators(text_line text, const trace_format *format, format_state *state,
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

static _Noreturn void refuse_line(const trace_parser *self, const trace_format *format,
                                  const scanner *fields, const char *advice)
{
    const char stops[] = {fields->separator, '\t', '\0'};
    size_t length = strcspn(fields->bad_field, stops);
    phrase found = {"nothing"};

    if (length || (!*fields->bad_field && fields->bad_field != fields->end))
        found = quoted(fields->bad_field, length ? length : 1);
    if (fields->overflowed)
        lines_refuse(self->lines, "%s is too large for %s, in %s", found.text, fields->expected,
                     quoted_line(self->current).text);
    lines_refuse(self->lines, "malformed %s line: expected %s but found %s in %s%s", format->name,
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
                self->lines->name, self->lines->number);
    self->state.origin_ns = self->state.clock_ns;
    return true;
}

bool parser_retry(trace_parser *self, trace_event *event)
{
    bool found;

    if (!tidy_line(&self->current) || !strcmp(quoted_line(self->current).text, self->header.text) ||
        starts_another_log(self))
        return false;
    scanner fields = try_separators(self->current, self->format, &self->state, event, &found);
    if (fields.expected)
        refuse_line(self, self->format, &fields, "");
    self->separator = fields.separator;
    return found;
}

static bool detect_signature(trace_parser *self, const trace_format *asked)
{
    for (const trace_format *f = trace_formats; f < trace_formats + trace_format_count; f++) {
        if (!f->signature || !matches_signature(self->current, f->signature))
            continue;
        if (asked && asked != f)
            lines_refuse(self->lines, "this is %s, but --format says %s", f->name, asked->name);
        self->format = f;
        return true;
    }
    const char *text = scan_start(self->current, ' ').at;
    if (!strncasecmp(text, "fio version ", 12) || !strncasecmp(text, "nvme-ftl-record ", 16))
        lines_refuse(self->lines, "%s is a version that this release cannot read",
                     quoted_line(self->current).text);
    return false;
}

/* How near a bad line is to a format: by its number of columns, then by how much was good. */
static size_t likeness(text_line text, const trace_format *format, const scanner *fields)
{
    size_t good_bytes = (size_t)(fields->bad_field - text.start);

    return good_bytes + (count_columns(text) == format->columns ? LINES_BUFFER_BYTES : 0);
}

/* Returns false for a title or a header. */
static bool detect_record(trace_parser *self, const trace_format *asked)
{
    bool is_data = resembles_data(self->current);
    const trace_format *nearest = NULL;
    scanner nearest_fields = {0};
    size_t best_likeness = 0;

    for (const trace_format *f = trace_formats; f < trace_formats + trace_format_count; f++) {
        if (asked ? f != asked : f->signature != NULL)
            continue;
        format_state state = format_state_start(f, 0);
        trace_event event;
        bool found;
        scanner fields = try_separators(self->current, f, &state, &event, &found);
        format_state_free(&state);
        if (!fields.expected && (found || is_data || f->signature)) {
            if (self->format)
                lines_refuse(self->lines, "this could be %s or %s; say which with --format",
                             self->format->name, f->name);
            self->format = f;
        } else if (fields.expected && likeness(self->current, f, &fields) >= best_likeness) {
            best_likeness = likeness(self->current, f, &fields) + 1;
            nearest = f;
            nearest_fields = fields;
        }
    }
    if (!self->format && is_data && nearest)
        refuse_line(self, nearest, &nearest_fields,
                    asked ? "" : ". No other format fits better; --format names one");
    return self->format != NULL;
}

void parser_refuse_empty(const trace_parser *self)
{
    if (!self->first_line.text[0])
        refuse("%s holds no requests: it is empty", self->lines->name);
    if (self->format)
        refuse("%s holds no requests when read as %s. Its first line is %s", self->lines->name,
               self->format->name, self->first_line.text);
    refuse("%s:1: no requests found in any known format (%s). The first line is %s",
           self->lines->name, format_names().text, self->first_line.text);
}

static void refuse_binary(const trace_parser *self)
{
    text_line text = self->current;

    if (text.end - text.start > 4 &&
        (!memcmp(text.start + 1, "tae", 3) || !memcmp(text.start, "eat", 3)))
        lines_refuse(self->lines, "this is blktrace's binary form; pipe it through blkparse");
    lines_refuse(self->lines, "this is not text: %s", quoted_line(text).text);
}

trace_parser parser_open(const options *chosen)
{
    const trace_format *asked = chosen->format ? format_named(chosen->format) : NULL;
    trace_parser self = {.lines = lines_open(chosen->trace, chosen->trace_name), .separator = ' '};
    unsigned titles = 0;
    header names = {0};

    while (titles < MOST_TITLE_LINES && lines_next(self.lines, &self.current)) {
        if (!self.first_line.text[0] && self.current.start != self.current.end)
            self.first_line = quoted_line(self.current);
        if (self.current.start + strlen(self.current.start) != self.current.end)
            refuse_binary(&self);
        if (*self.current.start == '#')
            header_notice(&names, self.current);
        if (!tidy_line(&self.current))
            continue;
        if (!asked)
            refuse_if_foreign(self.lines, self.current);
        if (detect_signature(&self, asked) || (self.rereads_current = detect_record(&self, asked)))
            break;
        self.header = quoted_line(self.current);
        header_notice(&names, self.current);
        titles += strncmp(self.current.start, "Input file ", 11) != 0; /* blkparse: one a CPU */
    }
    if (!self.format) {
        self.format = asked;
        parser_refuse_empty(&self);
    }
    uint64_t unit_ns = header_check(&names, self.format, self.lines);
    if (titles)
        report_note("%s: skipped %u title or header line%s, ending with %s", chosen->trace_name,
                    titles, titles > 1 ? "s" : "", self.header.text);
    if (unit_ns && !chosen->time_unit_ns && unit_ns != self.format->time_unit_ns)
        report_note("%s: times are in the unit that the header names", chosen->trace_name);
    self.state =
        format_state_start(self.format, chosen->time_unit_ns ? chosen->time_unit_ns : unit_ns);
    return self;
}

void parser_close(trace_parser *self)
{
    format_state_free(&self->state);
    lines_close(self->lines);
}
