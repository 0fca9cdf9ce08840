/* SPDX-License-Identifier: MIT */
#include "config/config.h"

#include "config/messages.h"
#include "support/fatal.h"
#include "support/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *key_name(uint64_t index)
{
    return index < option_count ? option_table[index].key : NULL;
}

const struct option *config_assign(struct ftl_config *config, const char *key, const char *text,
                                   ftl_error *error)
{
    const struct option *option = option_find(key);
    if (!option) {
        refuse(error, "unknown key '%.100s'; did you mean %s?", key, nearest_name(key, key_name));
        return NULL;
    }
    uint64_t value;
    if (!option_parse(option, text, &value, error))
        return NULL;
    option_put(option, &config->given, value);
    if (option->offset == offsetof(struct settings, nand.blocks))
        config->given.ftl.capacity_bytes = AUTO;
    config->is_resolved = false;
    return option;
}

struct ftl_config *config_create(void)
{
    struct ftl_config *config = allocate(1, sizeof *config);
    ftl_error error;
    for (const struct option *row = option_table; row < option_table + option_count; row++) {
        if (!config_assign(config, row->key, row->fallback, &error))
            fatal_bug("%s", error.message);
    }
    return config;
}

static char *trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

bool ftl_config_set(ftl_config *config, const char *assignment, ftl_error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return refuse(error, "'%.100s' is not of the form section.key=value.", assignment);
    size_t size = strlen(assignment) + 1;
    char *key = memcpy(allocate(1, size), assignment, size);
    char *value = key + (equals - assignment);
    *value++ = '\0';
    const struct option *option = config_assign(config, trim(key), trim(value), error);
    free(key);
    if (option)
        config->was_set[option - option_table] = true;
    return option != NULL;
}

bool config_is_unused(const struct ftl_config *config, size_t index)
{
    const struct condition *condition = option_table[index].condition;
    /* Turning a profile's feature off is how it comes to suit a scheme that lacks it. */
    bool is_turned_off =
        option_table[index].is_feature && option_get(&option_table[index], &config->given) == 0;
    return config->was_set[index] && condition && !condition->holds(&config->given) &&
           !is_turned_off;
}

bool ftl_config_is_unused(const ftl_config *config, const char *key)
{
    const struct option *option = option_find(key);
    return option && config_is_unused(config, (size_t)(option - option_table));
}

uint64_t ftl_config_number(const ftl_config *config, const char *key)
{
    const struct option *option = option_find(strcmp(key, "capacity_bytes") ? key : "ftl.capacity");
    return option && config->is_resolved ? option_get(option, &config->resolved) : UINT64_MAX;
}

const char *ftl_config_text(const ftl_config *config, const char *key)
{
    const struct option *option = option_find(key);
    if (!option || !option->choice || !config->is_resolved)
        return NULL;
    return option->choice(option_get(option, &config->resolved));
}

void ftl_config_free(ftl_config *config)
{
    free(config);
}
