/* SPDX-License-Identifier: MIT */
#include "support/figures.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FIRST_CAPACITY 256

void figures_enter(struct figures *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out->prefix, sizeof out->prefix, format, arguments);
    va_end(arguments);
}

static void put(struct figures *out, const char *name, struct figure figure)
{
    if (out->count == out->capacity) {
        out->capacity = out->capacity ? 2 * out->capacity : FIRST_CAPACITY;
        out->all = reallocate(out->all, out->capacity, sizeof *out->all);
    }
    ENSURE(snprintf(figure.name, sizeof figure.name, "%s%s", out->prefix, name) < MAX_FIGURE_NAME);
    out->all[out->count++] = figure;
}

void put_real(struct figures *out, const char *name, double value)
{
    put(out, name, (struct figure){.is_real = true, .real = value});
}

/* The summed latency of an overloaded drive can pass what JSON readers take for an integer. */
void put_count(struct figures *out, const char *name, uint128 value)
{
    if (value > INT64_MAX)
        put_real(out, name, (double)value);
    else
        put(out, name, (struct figure){.integer = (uint64_t)value});
}

void put_ratio(struct figures *out, const char *name, uint128 dividend, uint128 divisor)
{
    put_real(out, name, divisor ? (double)dividend / (double)divisor : 0);
}

uint64_t figures_count(const struct figures *out, const char *name)
{
    for (const struct figure *figure = out->all; figure < out->all + out->count; figure++) {
        if (strcmp(figure->name, name) == 0)
            return figure->is_real ? (uint64_t)figure->real : figure->integer;
    }
    fatal_bug("no figure is named %s yet", name);
}
