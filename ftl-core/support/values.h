/* SPDX-License-Identifier: MIT */
/* Keys' values as text. */
#ifndef FTL_VALUES_H
#define FTL_VALUES_H

#include "nvme-ftl.h"
#include "support/module.h"

#define MAX_VALUE_TEXT 48

bool option_parse(const struct option *option, const char *text, uint64_t *value, ftl_error *error);

/* For a key of OPTION_NAME. */
bool option_parse_name(const struct option *option, const char *text, struct name_value *value,
                       ftl_error *error);

struct value_text {
    char text[MAX_VALUE_TEXT];
};

/* Text that parses back to exactly the key's value there, or to `value`, which is no name's. */
struct value_text option_spell(const struct option *option, const struct settings *settings);
struct value_text option_format(const struct option *option, uint64_t value);
struct value_text format_value(enum option_type type, uint64_t value);

/* For a message's arguments. */
#define SIZE_TEXT(bytes) format_value(OPTION_BYTES, bytes).text

#endif
