/* SPDX-License-Identifier: MIT */
/* The figures of a result, as they are gathered. A name is a path, such as "map.hits". */
#ifndef SUPPORT_FIGURES_H
#define SUPPORT_FIGURES_H

#include "support/numbers.h"

#include <stddef.h>

#define MAX_FIGURE_NAME 96

struct figure {
    char name[MAX_FIGURE_NAME];
    bool is_real;
    uint64_t integer;
    double real;
};

/* A list of figures, empty when zeroed. The owner frees `all`. */
struct figures {
    struct figure *all;
    size_t count, capacity;
    char prefix[MAX_FIGURE_NAME / 2]; /* of the names that are put next */
};

void figures_enter(struct figures *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void put_count(struct figures *out, const char *name, uint128 value);
void put_real(struct figures *out, const char *name, double value);

/* Adds the quotient as a figure, or 0 if the divisor is 0. */
void put_ratio(struct figures *out, const char *name, uint128 dividend, uint128 divisor);

/* A count that has been put. The drive's own figures come before any module's. */
uint64_t figures_count(const struct figures *out, const char *name);

#endif
