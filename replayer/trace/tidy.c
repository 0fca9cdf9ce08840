/* SPDX-License-Identifier: MIT */
#include "tidy.h"

#include "scan.h"

static const char separators[] = " \t,;|";

/* The length of an unusual space, such as U+FEFF where `cat` joined two files, or of DOS's
 * end-of-file mark; or 0. */
static size_t invisible_length(const char *at)
{
    static const char *const marks[] = {
        "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x8b", "\xef\xbb\xbf", "\x1a", "\f", "\r",
    };

    if (*at >= ' ' && *at <= '~')
        return 0;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (!strncmp(at, marks[i], strlen(marks[i])))
            return strlen(marks[i]);
    return 0;
}

/* Such a cell starts as a comment does, and would silently drop its line. */
static bool is_spreadsheet_error(const char *at)
{
    static const char *const errors[] = {"#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"};

    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (!strncmp(at, errors[i], strlen(errors[i])))
            return true;
    return false;
}

bool tidy_line(text_line *text)
{
    bool has_quotes = strchr(text->start, '"') && !strpbrk(text->start, ";\t");
    bool in_quotes = false, has_content = false;
    char *out = text->start;

    for (const char *in = text->start; in < text->end; in++) {
        size_t invisible = invisible_length(in);
        if (*in == '#' && (!has_content || is_blank(out[-1])) && !is_spreadsheet_error(in))
            break;
        if (!has_content && (*in == '%' || !strncmp(in, "//", 2)))
            break;
        if (*in == '"') {
            in_quotes = !in_quotes;
        } else if (invisible) {
            *out++ = ' ';
            in += invisible - 1;
        } else {
            has_content |= !*in || !strchr(separators, *in);
            /* Once the quotes are gone, the commas inside them must differ from those between. */
            *out++ = (char)(*in == ',' && has_quotes && !in_quotes ? ';' : *in);
        }
    }
    while (out > text->start && is_blank(out[-1]))
        out--;
    *out = '\0';
    text->end = out;
    return has_content;
}

static bool next_word(const char **at, word *found)
{
    *at += strspn(*at, separators);
    *found = (word){*at, strcspn(*at, separators)};
    *at += found->length;
    return found->length > 0;
}

typedef struct census {
    size_t words, numbers;
    bool starts_with_number;
} census;

static census census_of(text_line text)
{
    census of = {0};
    const char *at = text.start;

    for (word found; next_word(&at, &found); of.words++) {
        const char *digits = found.start + (*found.start == '-');
        bool is_number = is_digit(*digits) && strspn(digits, "0123456789.") >=
                                                  found.length - (size_t)(digits - found.start);
        of.numbers += is_number;
        of.starts_with_number |= is_number && !of.words;
    }
    return of;
}

bool resembles_data(text_line text)
{
    census of = census_of(text);

    return of.numbers * 2 >= of.words && of.numbers >= (of.starts_with_number ? 2U : 3U);
}

bool resembles_row(text_line text, size_t columns)
{
    /* The bad field may be empty, and so go uncounted. */
    return resembles_data(text) ||
           (census_of(text).numbers >= 2 && count_columns(text) + 1 >= columns);
}

char likely_separator(text_line text)
{
    const char *strong = strpbrk(text.start, ";|");

    if (strong)
        return *strong;
    return strchr(text.start, ',') != strrchr(text.start, ',') ? ',' : ' ';
}

size_t count_columns(text_line text)
{
    const char stops[] = {likely_separator(text), '\t', '\0'};
    size_t count = 0;

    for (const char *at = text.start + strspn(text.start, stops); *at; at += strspn(at, stops)) {
        at += strcspn(at, stops);
        count++;
    }
    return count;
}

bool matches_signature(text_line text, const char *signature)
{
    const char *at = text.start;
    word found, wanted;

    while (next_word(&signature, &wanted))
        if (!next_word(&at, &found) || found.length != wanted.length ||
            strncasecmp(found.start, wanted.start, wanted.length) != 0)
            return false;
    return !next_word(&at, &found);
}
