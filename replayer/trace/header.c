/* SPDX-License-Identifier: MIT */
#include "header.h"

#include <ctype.h>
#include <limits.h>

#include "tidy.h"

enum { KIB = 1024, US = 1000, MS = 1000 * US, SECOND = 1000 * MS };

/*
 * The first row with a word of the name gives its role. So "response time" is no arrival, "size in
 * sectors" no address, and "disk offset" no device.
 */
static const struct {
    const char *words;
    column_role role;
} roles[] = {
    {" response resp latency lat duration pid process hash host hostname ", OTHER},
    {" time timestamp ts arrival ", TIME},
    {" size length len count bcount ", SIZE},
    {" offset lba lbn sector address addr blkno ", ADDRESS},
    {" sectors bytes nbytes ", SIZE},
    {" device dev disk asu lun volume vol ", DEVICE},
    {" op opcode operation type iotype rw direction read write ", OPERATION},
};

static const struct {
    const char *words;
    column_role role;
    uint64_t unit;
} units[] = {
    {" ns nsec nanos nanoseconds ", TIME, 1},
    {" us usec micros microseconds \xc2\xb5s \xce\xbcs ", TIME, US},
    {" ms msec millis milliseconds ", TIME, MS},
    {" s sec secs seconds ", TIME, SECOND},
    {" b byte bytes nbytes ", ADDRESS, 1},
    {" sector sectors ", ADDRESS, SECTOR_BYTES},
    {" kb kib ", ADDRESS, KIB},
    {" mb mib ", ADDRESS, KIB *KIB},
    {" page pages ", ADDRESS, 4 * KIB},
    {" read ", OPERATION, ONE_IS_READ},
    {" write ", OPERATION, ONE_IS_WRITE},
};

static bool is_letter(char c)
{
    return isalpha((unsigned char)c) || (unsigned char)c > SCHAR_MAX;
}

/* The next word of snake_case, CamelCase or "Time (ms)", in lower case between spaces. */
static bool next_part(const char **at, const char *end, phrase *part)
{
    size_t length = 1;

    while (*at < end && !is_letter(**at))
        ++*at;
    *part = (phrase){" "};
    while (*at < end && is_letter(**at) && length + 2 < sizeof(part->text)) {
        char c = *(*at)++;
        part->text[length++] = lower(c);
        if (islower((unsigned char)c) && isupper((unsigned char)**at) && (*at)[1] > 'Z')
            break;
    }
    part->text[length] = ' ';
    return length > 1;
}

static column_role role_of(word name)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        const char *at = name.start;
        for (phrase part; next_part(&at, name.start + name.length, &part);)
            if (strstr(roles[i].words, part.text))
                return roles[i].role;
    }
    return UNKNOWN;
}

/* Two units, as in "read/write", say nothing. */
static uint64_t unit_of(word name, column_role role)
{
    const char *at = name.start;
    uint64_t unit = 0;

    for (phrase part; next_part(&at, name.start + name.length, &part);) {
        for (size_t i = 0; i < COUNT_OF(units); i++) {
            if (units[i].role != (role == SIZE ? ADDRESS : role) ||
                !strstr(units[i].words, part.text))
                continue;
            if (unit && unit != units[i].unit)
                return 0;
            unit = units[i].unit;
        }
    }
    return unit;
}

void header_notice(header *self, text_line text)
{
    const char stops[] = {likely_separator(text), '\t', '\0'};
    const char *separators = strchr(text.start, '\t') && stops[0] == ' ' ? "\t" : stops;
    const char *at = text.start + strspn(text.start, "# \t");
    header found = {.text = quoted(text.start, (size_t)(text.end - text.start)),
                    .may_split_names = *separators == ' '};
    unsigned seen = 0;

    for (; *at && found.count < MOST_HEADER_COLUMNS; at += strspn(at, separators)) {
        word name = {at, strcspn(at, separators)};
        column_role role = role_of(name);
        found.names[found.count] = quoted(name.start, name.length);
        found.columns[found.count++] = (column){role, unit_of(name, role)};
        seen |= 1U << role;
        at += name.length;
    }
    if ((seen >> ADDRESS & seen >> SIZE & 1) || __builtin_popcount(seen >> TIME) >= 4)
        *self = found;
}

static const char *role_text(column_role role)
{
    static const char *const texts[] = {
        [TIME] = "the time", [DEVICE] = "the device",       [ADDRESS] = "the address",
        [SIZE] = "the size", [OPERATION] = "the operation", [OTHER] = "a value that it ignores",
    };

    return texts[role];
}

static const char *unit_text(column expected)
{
    if (expected.role == OPERATION)
        return "0 for a write and 1 for a read";
    return expected.unit == SECTOR_BYTES ? "512-byte sectors" : "bytes";
}

/* Where the data spell R or W under another heading, the line is a title, or another file's. */
static bool is_about_the_data(const header *self, const trace_format *format)
{
    if (!format->layout || self->count < format->columns ||
        (self->may_split_names && self->count > format->columns))
        return false;
    for (size_t i = 0; i < format->columns; i++) {
        column_role said = self->columns[i].role;
        if (format->layout[i].role == OPERATION && !format->layout[i].unit && said != OPERATION &&
            said != UNKNOWN)
            return false;
    }
    return true;
}

uint64_t header_check(const header *self, const trace_format *format, const line_reader *lines)
{
    uint64_t time_unit_ns = 0;

    for (size_t i = 0; is_about_the_data(self, format) && i < format->columns; i++) {
        column said = self->columns[i], expected = format->layout[i];
        if (said.role == UNKNOWN || (said.role == DEVICE && expected.role == OTHER) ||
            (said.role == OTHER && expected.role == DEVICE))
            continue;
        if (said.role == SIZE && expected.role == ADDRESS)
            lines_refuse(lines,
                         "the header %s puts the size before the address, and %s has them "
                         "the other way round. Reorder the columns",
                         self->text.text, format->name);
        if (said.role != expected.role)
            lines_refuse(lines,
                         "the header calls column %zu %s, and %s, which the data fit, has %s "
                         "there. Reorder the columns",
                         i + 1, self->names[i].text, format->name, role_text(expected.role));
        if (said.role == TIME)
            time_unit_ns = said.unit;
        else if (said.unit && expected.unit && said.unit != expected.unit)
            lines_refuse(lines,
                         "the header calls column %zu %s, and %s, which the data fit, has %s "
                         "there. Convert the column, and its name",
                         i + 1, self->names[i].text, format->name, unit_text(expected));
    }
    return time_unit_ns;
}
