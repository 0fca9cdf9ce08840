/* SPDX-License-Identifier: MIT */
/* The option table. It drives profiles, --set, describe, the result and the reference page. */
#ifndef FTL_OPTIONS_H
#define FTL_OPTIONS_H

#include "config/settings.h"
#include "nvme-ftl.h"

#define MAX_OPTIONS 192
#define MAX_VALUE_TEXT 48

enum option_type {
    OPTION_COUNT,
    OPTION_BYTES,
    OPTION_TIME,
    OPTION_RATE,
    OPTION_SHARE,
    OPTION_SWITCH,
    OPTION_CHOICE,
};

/* When a key has an effect. */
struct condition {
    bool (*holds)(const struct settings *settings);
    const char *text; /* completes "it applies only ..." */
};

struct option {
    const char *key;
    size_t offset;
    enum option_type type;
    bool unit_is_optional;
    bool is_feature;      /* a scheme that lacks it refuses any value but 0, even from a profile */
    bool shapes_flash;    /* a drive's image makes sense with one value of it only */
    const char *fallback; /* its value where a profile is silent */
    uint64_t min, max;
    const char *help;
    const char *(*choice)(uint64_t index); /* NULL past the last */
    const char *rule;                      /* said in place of a long list of choices */
    const struct condition *condition;
};

extern const struct option option_table[];
extern const size_t option_count;

/* NULL if there is no such key. */
const struct option *option_find(const char *key);

static inline uint64_t option_get(const struct option *option, const struct settings *settings)
{
    return *(const uint64_t *)((const char *)settings + option->offset);
}

static inline void option_put(const struct option *option, struct settings *into, uint64_t value)
{
    *(uint64_t *)((char *)into + option->offset) = value;
}

/* values.c */

bool option_parse(const struct option *option, const char *text, uint64_t *value, ftl_error *error);

struct value_text {
    char text[MAX_VALUE_TEXT];
};

/* Text that parses back to exactly `value`. */
struct value_text option_format(const struct option *option, uint64_t value);
struct value_text format_value(enum option_type type, uint64_t value);

/* For a message's arguments. */
#define SIZE_TEXT(bytes) format_value(OPTION_BYTES, bytes).text

#endif
