/* SPDX-License-Identifier: MIT */
#include "detect.h"

#include <regex.h>
#include <strings.h>

#include "header.h"
#include "tidy.h"

enum { MOST_TITLE_LINES = 100 };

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

static bool detect_signature(trace_parser *self, const trace_format *asked)
{
    for (const trace_format *f = trace_formats; f < trace_formats + trace_format_count; f++) {
        if (!f->signature || !matches_signature(self->current, f->signature))
            continue;
        if (asked && asked != f)
            refuse_at(&self->lines->at, "this is %s, but --format says %s", f->name, asked->name);
        self->format = f;
        return true;
    }
    const char *text = scan_start(self->current, ' ').at;
    if (!strncasecmp(text, "fio version ", 12) || !strncasecmp(text, "nvme-ftl-record ", 16))
        refuse_at(&self->lines->at, "%s is a version that this release cannot read",
                  quoted_line(self->current).text);
    return false;
}

/* How near a bad line is to a format: by its number of columns, then by how much was good. */
static size_t likeness(text_line text, const trace_format *format, const scanner *fields)
{
    size_t good_bytes = (size_t)(fields->bad_field - text.start);

    return good_bytes + (count_columns(text) == format->columns ? LINES_BUFFER_BYTES : 0);
}

static bool matches_pattern(text_line text, const trace_format *format)
{
    regex_t pattern;

    if (regcomp(&pattern, format->pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB))
        fail("out of memory");
    bool matches = !regexec(&pattern, text.start, 0, NULL, 0);
    regfree(&pattern);
    return matches;
}

static void choose(trace_parser *self, const trace_format *format)
{
    if (self->format)
        refuse_at(self->at, "this could be %s or %s; say which with --format", self->format->name,
                  format->name);
    self->format = format;
}

/* The format that a bad line comes nearest to, and where it failed. */
typedef struct near_miss {
    const trace_format *format;
    scanner fields;
} near_miss;

/* Sets the format if the current line is a record of one. */
static near_miss detect_record(trace_parser *self, const trace_format *asked)
{
    bool is_data = resembles_data(self->current);
    near_miss nearest = {0};
    size_t best_likeness = 0;

    for (const trace_format *f = trace_formats; f < trace_formats + trace_format_count; f++)
        if (f->pattern && (!asked || asked == f) && matches_pattern(self->current, f))
            choose(self, f);
    if (self->format)
        return nearest;
    for (const trace_format *f = trace_formats; f < trace_formats + trace_format_count; f++) {
        if (asked ? f != asked : f->signature || !f->parse || (f->pattern && !f->layout))
            continue;
        format_state state = format_state_start(f, 0);
        trace_event event;
        bool found;
        scanner fields = parser_try_separators(self->current, f, &state, &event, &found);
        format_state_free(&state);
        if (!fields.expected && (asked || !f->pattern) && (found || is_data || f->signature)) {
            choose(self, f);
        } else if (is_data && fields.expected &&
                   likeness(self->current, f, &fields) >= best_likeness) {
            best_likeness = likeness(self->current, f, &fields) + 1;
            nearest = (near_miss){f, fields};
        }
    }
    return nearest;
}

/* The unit in which the stamp would be a date of 2001 to 2033, or 0. */
static uint64_t unit_of_date_ns(uint64_t stamp)
{
    for (uint64_t unit_ns = 1, first = powers_of_ten[18]; unit_ns <= powers_of_ten[9];
         unit_ns *= 1000, first /= 1000)
        if (stamp >= first && stamp < 2 * first)
            return unit_ns;
    return 0;
}

/* Whether the current line is a record of these columns. Stores its time as it is written, or 0. */
static bool read_stamp(const trace_parser *self, const columns *layout, uint64_t *stamp)
{
    format_state state = {.time_unit_ns = 1, .columns = *layout};
    trace_event event;
    bool found;
    bool is_record =
        !parser_try_separators(self->current, &format_of_columns, &state, &event, &found).expected;

    *stamp = is_record ? event.time_ns : 0;
    return is_record;
}

/* Returns false for a title or a header. */
static bool take_columns(trace_parser *self, columns layout, uint64_t given_unit_ns)
{
    const column *time = columns_find(&layout, TIME);
    uint64_t stamp;

    if (!read_stamp(self, &layout, &stamp) && !resembles_row(self->current, layout.count))
        return false;
    self->format = &format_of_columns;
    self->state = format_state_start(self->format, given_unit_ns);
    self->state.columns = layout;
    if (time && !given_unit_ns)
        self->state.time_unit_ns = time->unit ? time->unit : unit_of_date_ns(stamp);
    return true;
}

static void take_format(trace_parser *self, const header *names, const trace_options *chosen)
{
    const trace_format *format = self->format;
    objection against = header_objection(names, format);
    uint64_t unit_ns =
                 chosen->time_unit_ns ? chosen->time_unit_ns : header_time_unit_ns(names, format),
             stamp;

    if (against.text[0])
        refuse_at(self->at, "%s. Say what the columns are with --columns", against.text);
    self->state = format_state_start(format, unit_ns);
    if (format->parse != parse_columns || chosen->format)
        return;
    self->guesses_bytes = true;
    read_stamp(self, &self->state.columns, &stamp);
    uint64_t of_date_ns = unit_of_date_ns(stamp);
    /* Smaller stamps, in a finer unit, may well count from the trace's start. */
    if (!unit_ns && of_date_ns && of_date_ns < format->time_unit_ns)
        refuse_at(
            self->at,
            "this looks like %s, but its time is a date in %s. Give --time-unit, or --columns",
            format->name, unit_name((column){TIME, of_date_ns}).text);
}

/* Returns false for a title or a header. */
static bool take_record(trace_parser *self, const trace_format *asked, const header *names,
                        const trace_options *chosen)
{
    near_miss nearest = detect_record(self, asked);
    const trace_format *fitted = self->format;

    if (!asked && header_is_complete(names) &&
        (!fitted || header_objection(names, fitted).text[0])) {
        bool guesses_bytes = false;
        if (take_columns(self, header_columns(names, fitted, &guesses_bytes),
                         chosen->time_unit_ns)) {
            self->guesses_bytes = guesses_bytes;
            return true;
        }
    }
    if (fitted)
        take_format(self, names, chosen);
    else if (nearest.format)
        parser_refuse_line(
            self, nearest.format, &nearest.fields,
            asked
                ? ""
                : ". No other format fits better; --format names one, and --columns describes any");
    return fitted != NULL;
}

void parser_refuse_empty(const trace_parser *self)
{
    if (self->binary)
        refuse("%s holds no requests when read as blktrace", self->at->name);
    if (!self->first_line.text[0])
        refuse("%s holds no requests: it is empty", self->at->name);
    if (self->format)
        refuse("%s holds no requests when read as %s. Its first line is %s", self->at->name,
               self->format->name, self->first_line.text);
    refuse("%s:1: no requests found in any known format (%s). The first line is %s", self->at->name,
           format_names().text, self->first_line.text);
}

/* A bare `op` that is a number follows DiskSim. */
static columns columns_given(const char *spec)
{
    columns layout = columns_parse(spec);

    for (column *each = layout.all; each < layout.all + layout.count; each++)
        if (each->role == OPERATION && !each->unit)
            each->unit = ONE_IS_READ;
    return layout;
}

static void detect_text(trace_parser *self, const trace_format *asked, const trace_options *chosen)
{
    columns layout = chosen->columns ? columns_given(chosen->columns) : (columns){0};
    unsigned titles = 0;
    header names = {0};

    while (titles < MOST_TITLE_LINES && lines_next(self->lines, &self->current)) {
        if (!self->first_line.text[0] && self->current.start != self->current.end)
            self->first_line = quoted_line(self->current);
        if (self->current.start + strlen(self->current.start) != self->current.end)
            refuse_at(self->at, "this is not text: %s", quoted_line(self->current).text);
        if (*self->current.start == '#')
            header_notice(&names, self->current);
        if (!tidy_line(&self->current))
            continue;
        if (!chosen->columns && detect_signature(self, asked)) {
            self->state = format_state_start(self->format, chosen->time_unit_ns);
            self->state.is_read_iolog = chosen->is_read_iolog;
            break;
        }
        self->rereads_current = chosen->columns ? take_columns(self, layout, chosen->time_unit_ns)
                                                : take_record(self, asked, &names, chosen);
        if (self->rereads_current)
            break;
        self->header = quoted_line(self->current);
        header_notice(&names, self->current);
        titles += strncmp(self->current.start, "Input file ", 11) != 0; /* blkparse: one a CPU */
    }
    if (!self->format) {
        self->format = chosen->columns ? &format_of_columns : asked;
        parser_refuse_empty(self);
    }
    if (titles)
        report_note("%s: skipped %u title or header line%s, ending with %s", chosen->trace_name,
                    titles, titles > 1 ? "s" : "", self->header.text);
}

trace_parser parser_open(const trace_options *chosen)
{
    const trace_format *asked = chosen->format ? format_named(chosen->format) : NULL;
    const trace_format *binary = format_named("blktrace");
    unpacker *bytes = unpack_open(chosen->files.all[0], chosen->trace_name);
    trace_parser self = {.separator = ' '};

    if (asked != binary && chosen->files.count == 1 && !blktrace_is(bytes)) {
        self.lines = lines_open(bytes, chosen->trace_name);
        self.at = &self.lines->at;
        detect_text(&self, asked, chosen);
        return self;
    }
    if ((asked && asked != binary) || chosen->columns || chosen->time_unit_ns)
        refuse(
            "%s is blktrace's binary form, which takes no other --format, --columns or --time-unit",
            chosen->trace_name);
    self.format = binary;
    self.state = format_state_start(binary, 0);
    self.binary = blktrace_open(bytes, &chosen->files, chosen->trace_name, &self.at);
    return self;
}
