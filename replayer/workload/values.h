/* SPDX-License-Identifier: MIT */
/* Values as fio spells them. Each call refuses a bad one, naming the word that it belongs to. */
#ifndef WORKLOAD_VALUES_H
#define WORKLOAD_VALUES_H

#include <stdbool.h>

#include "distribution.h"
#include "report.h"

typedef struct setting {
    const char *name;
    const char *value; /* "" if the word stands alone */
} setting;

PRINTF_LIKE(2) _Noreturn void refuse_setting(setting, const char *format, ...);

/* A whole number, which may end in k, m, g or t for a power of 1024. */
uint64_t value_amount(setting);

/* As value_amount(), or a percentage of `whole`. */
uint64_t value_amount_of(setting, uint64_t whole);

/* Seconds, or a number with ns, us, ms, s, m, h or d. */
uint64_t value_duration_ns(setting);

double value_percentage(setting);
bool value_switch(setting);

/* "4k/70:64k/30". Parts with no percentage share what is left. */
split value_size_split(setting);

/* "random", "zipf:1.2", "pareto:0.2" or "zoned:80/20:20/80". */
distribution value_distribution(setting);

#endif
