/* SPDX-License-Identifier: MIT */
/*
 * Reads the fields of one line, left to right. Each scan_*() takes a field and the separator
 * after it. The first one that fails is remembered, and the values of later ones mean nothing,
 * so a format reads all its fields and then asks once whether they were good.
 *
 * The common spelling is handled inline, eight digits at a time; scan.c has the rest.
 */
#ifndef TRACE_SCAN_H
#define TRACE_SCAN_H

#include <endian.h>

#include "lines.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define COLD __attribute__((cold))

typedef struct scanner {
    const char *at, *end;
    char separator;       /* ' ' stands for any run of blanks */
    const char *expected; /* what the first bad field should have been; NULL if none */
    const char *bad_field;
    uint64_t last_digit_ns; /* of a time with a fraction: what its last digit is worth, plus 1 */
    bool overflowed;        /* it is a number, but beyond 64 bits of bytes or nanoseconds */
} scanner;

typedef struct word {
    const char *start;
    size_t length;
} word;

ALWAYS_INLINE bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

ALWAYS_INLINE bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

ALWAYS_INLINE char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

ALWAYS_INLINE scanner scan_start(text_line text, char separator)
{
    while (is_blank(*text.start))
        text.start++;
    return (scanner){.at = text.start, .end = text.end, .separator = separator};
}

/* Marks the field at `field` as bad, unless an earlier one is. */
COLD void scan_reject(scanner *, const char *field, const char *expected);
COLD void scan_reject_overflow(scanner *, const char *field, const char *expected);

void scan_untidy_separator(scanner *, const char *field, const char *expected);
uint64_t scan_long_digits(scanner *, const char *expected);
uint64_t scan_fraction(scanner *, const char *field, uint64_t unit_ns, const char *expected);

/* Requires that only empty fields are left. */
COLD void scan_trailing(scanner *);

ALWAYS_INLINE void scan_separator(scanner *self, const char *field, const char *expected)
{
    if (__builtin_expect(*self->at == self->separator && self->at[1] > ' ', true))
        self->at++;
    else if (self->at != self->end)
        scan_untidy_separator(self, field, expected);
}

/* Takes up to eight digits at `at`, and returns how many. */
ALWAYS_INLINE unsigned eight_digits(const char *at, uint64_t *value)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t bytes;

    memcpy(&bytes, at, sizeof(bytes));
    bytes = le64toh(bytes) ^ (each * '0');
    uint64_t above_nine = ((bytes + each * (0x80 - 10)) | bytes) & (each * 0x80);
    unsigned count = above_nine ? (unsigned)__builtin_ctzll(above_nine) / 8 : 8;
    bytes = count ? bytes << (64 - 8 * count) : 0;
    /* Neighbours merge into two-digit numbers, those into four digits, and those into eight. */
    bytes = (bytes * 10 + (bytes >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    bytes = (bytes * 100 + (bytes >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *value = (bytes * 10000 + (bytes >> 32)) & UINT32_MAX;
    return count;
}

extern const uint64_t powers_of_ten[20];

/* Digits alone, without the separator. */
ALWAYS_INLINE uint64_t scan_digits(scanner *self, const char *expected)
{
    uint64_t value, rest;

    if (is_digit(self->at[0]) && !is_digit(self->at[1]))
        return (uint64_t)(*self->at++ - '0');
    unsigned count = eight_digits(self->at, &value);
    if (count == 8) {
        unsigned more = eight_digits(self->at + 8, &rest);
        if (more == 8)
            return scan_long_digits(self, expected);
        value = value * powers_of_ten[more] + rest;
        count += more;
    } else if (!count) {
        scan_reject(self, self->at, expected);
    }
    self->at += count;
    return value;
}

/* A whole number, times `scale`. */
ALWAYS_INLINE uint64_t scan_scaled(scanner *self, uint64_t scale, const char *expected)
{
    const char *field = self->at;
    uint64_t value;

    if (__builtin_mul_overflow(scan_digits(self, expected), scale, &value))
        scan_reject_overflow(self, field, expected);
    scan_separator(self, field, expected);
    return value;
}

ALWAYS_INLINE uint64_t scan_number(scanner *self, const char *expected)
{
    return scan_scaled(self, 1, expected);
}

/* A time that may have a fraction or an exponent, exact to the nanosecond. */
ALWAYS_INLINE uint64_t scan_time(scanner *self, uint64_t unit_ns, bool *fractional,
                                 const char *expected)
{
    const char *field = self->at;
    uint64_t time_ns;

    if (__builtin_mul_overflow(scan_digits(self, expected), unit_ns, &time_ns))
        scan_reject_overflow(self, field, expected);
    *fractional = *self->at != self->separator &&
                  (*self->at == '.' || *self->at == ',' || lower(*self->at) == 'e');
    if (*fractional)
        time_ns = scan_fraction(self, field, unit_ns, expected);
    scan_separator(self, field, expected);
    return time_ns;
}

ALWAYS_INLINE word scan_word(scanner *self, const char *expected)
{
    const char *field = self->at;

    while ((unsigned char)*self->at > ' ' && *self->at != self->separator && *self->at != '"')
        self->at++;
    word found = {field, (size_t)(self->at - field)};
    /* U+FEFF would make a device's name another one's. Rejecting it has the line tidied. */
    if (!found.length || (*field == '\xef' && !strncmp(field, "\xef\xbb\xbf", 3)))
        scan_reject(self, field, expected);
    scan_separator(self, field, expected);
    return found;
}

ALWAYS_INLINE void scan_end(scanner *self)
{
    if (self->at != self->end)
        scan_trailing(self);
}

/* Whatever its case. `name` is in lower case. */
ALWAYS_INLINE bool word_is(word found, const char *name)
{
    if (found.length != strlen(name))
        return false;
    for (size_t i = 0; i < found.length; i++)
        if (lower(found.start[i]) != name[i])
            return false;
    return true;
}

#endif
