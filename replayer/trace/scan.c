/* SPDX-License-Identifier: MIT */
#include "scan.h"

const uint64_t powers_of_ten[20] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

void scan_reject(scanner *self, const char *field, const char *expected)
{
    if (!self->expected) {
        self->expected = expected;
        self->bad_field = field;
    }
}

void scan_reject_overflow(scanner *self, const char *field, const char *expected)
{
    self->overflowed |= !self->expected;
    scan_reject(self, field, expected);
}

static void skip_blanks(scanner *self)
{
    while (*self->at == ' ' || (*self->at == '\t' && self->separator != '\t'))
        self->at++;
}

void scan_untidy_separator(scanner *self, const char *field, const char *expected)
{
    /* Data-frame libraries write a column of whole numbers as 4096.0. */
    if (self->at[0] == '.' && self->at[1] == '0' && !is_digit(self->at[2]))
        self->at += 2;

    const char *after_field = self->at;
    skip_blanks(self);
    if (self->at == self->end || (self->separator == ' ' && self->at > after_field))
        return;
    if (*self->at != self->separator) {
        scan_reject(self, field, expected);
        return;
    }
    self->at++;
    skip_blanks(self);
}

void scan_trailing(scanner *self)
{
    while (is_blank(*self->at) || *self->at == self->separator)
        self->at++;
    if (self->at != self->end)
        scan_reject(self, self->at, "the end of the line");
}

uint64_t scan_long_digits(scanner *self, const char *expected)
{
    const char *field = self->at;
    uint64_t value = 0, group;
    unsigned count;

    do {
        count = eight_digits(self->at, &group);
        self->at += count;
        if (__builtin_mul_overflow(value, powers_of_ten[count], &value) ||
            __builtin_add_overflow(value, group, &value))
            scan_reject_overflow(self, field, expected);
    } while (count == 8);
    return value;
}

/* Reads the number again from its start, as digits times a power of ten. */
uint64_t scan_fraction(scanner *self, const char *field, uint64_t unit_ns, const char *expected)
{
    const int most_digits = (int)COUNT_OF(powers_of_ten) - 1;
    uint64_t digits;
    int exponent = 0;

    self->at = field;
    digits = scan_digits(self, expected);
    if (*self->at != self->separator && (*self->at == '.' || *self->at == ',')) {
        for (self->at++; is_digit(*self->at); self->at++) {
            if (digits < UINT64_MAX / 10) {
                digits = digits * 10 + (uint64_t)(*self->at - '0');
                exponent--;
            }
        }
    }
    if (lower(*self->at) == 'e') {
        bool negative = *++self->at == '-';
        self->at += negative || *self->at == '+';
        uint64_t size = scan_digits(self, expected);
        if (size > 999)
            scan_reject(self, field, expected);
        else
            exponent += negative ? -(int)size : (int)size;
    }
    for (; unit_ns >= 1000; unit_ns /= 1000)
        exponent += 3;
    for (; unit_ns >= 10; unit_ns /= 10)
        exponent++;

    self->last_digit_ns =
        1 + (exponent < 0 || exponent > most_digits ? 0 : powers_of_ten[exponent]);
    if (exponent < -most_digits)
        return 0;
    if (exponent < 0) { /* to the nearest nanosecond */
        uint64_t divisor = powers_of_ten[-exponent];
        return digits / divisor + (digits % divisor >= divisor / 2);
    }
    if (exponent > most_digits || __builtin_mul_overflow(digits, powers_of_ten[exponent], &digits))
        scan_reject_overflow(self, field, expected);
    return digits;
}
