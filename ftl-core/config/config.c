/* SPDX-License-Identifier: MIT */
#include "config/config.h"

#include "energy/keys.h"
#include "host/host.h"
#include "media/ecc.h"
#include "schemes/table.h"
#include "space/free_blocks.h"
#include "support/fatal.h"
#include "support/memory.h"
#include "support/messages.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The modules that every drive has. The others are found from these. */
static void gather_keys(struct ftl_config *config)
{
    static const struct module *const roots[] = {
        &capacity_module,     &scheme_counters_module, &free_blocks_module,
        &scheme_table_module, &buffer_module,          &host_module,
        &commit_module,       &read_cache_module,      &ecc_module,
        &reclaim_module,      &energy_module,
    };
    struct catalog *catalog = &config->catalog;
    catalog->free_offset = offsetof(struct settings, module_keys);
    catalog->end_offset = catalog->free_offset + sizeof config->given.module_keys;
    catalog_add(catalog, &config->given, &nand_module, offsetof(struct settings, nand));
    for (size_t index = 0; index < COUNT_OF(roots); index++)
        catalog_add(catalog, &config->given, roots[index], 0);
    catalog_group_by_section(catalog);
}

const struct option *config_assign(struct ftl_config *config, const char *key, const char *text,
                                   ftl_error *error)
{
    const struct option *option = catalog_find(&config->catalog, key);
    if (!option) {
        refuse(error, "unknown key '%.100s'; did you mean %s?", key,
               nearest_key(key, &config->catalog));
        return NULL;
    }
    if (option->type == OPTION_NAME) {
        void *name = (char *)&config->given + option->offset;
        return option_parse_name(option, text, name, error) ? option : NULL;
    }
    uint64_t value;
    if (!option_parse(option, text, &value, error))
        return NULL;
    option_put(option, &config->given, value);
    if (option->offset == offsetof(struct settings, nand.blocks))
        config->given.capacity_bytes = AUTO;
    if (option->offset == offsetof(struct settings, nand.pages))
        config->given.full_capacity_bytes = 0;
    if (option->modules_of || option->chooses)
        catalog_choose(&config->catalog, &config->given);
    config->is_resolved = false;
    return option;
}

struct ftl_config *config_create(void)
{
    struct ftl_config *config = allocate(1, sizeof *config);
    gather_keys(config);
    ftl_error error;
    FOR_EACH_KEY (row, &config->catalog) {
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
        config->was_set[option - config->catalog.options] = true;
    return option != NULL;
}

bool config_is_unused(const struct ftl_config *config, const struct option *option)
{
    /* Turning a profile's feature off is how it comes to suit a scheme that lacks it. */
    bool is_turned_off = option->is_feature && option_get(option, &config->given) == 0;
    return config_was_set(config, option) && !is_turned_off &&
           catalog_why_unused(&config->catalog, option, &config->given);
}

bool ftl_config_is_unused(const ftl_config *config, const char *key)
{
    const struct option *option = catalog_find(&config->catalog, key);
    return option ? config_is_unused(config, option) : config_plugin_is_unused(config, key);
}

uint64_t ftl_config_number(const ftl_config *config, const char *key)
{
    const struct option *option =
        catalog_find(&config->catalog, strcmp(key, "capacity_bytes") ? key : "ftl.capacity");
    return option && config->is_resolved ? option_get(option, &config->resolved) : UINT64_MAX;
}

const char *ftl_config_text(const ftl_config *config, const char *key)
{
    const struct option *option = catalog_find(&config->catalog, key);
    if (option && option->type == OPTION_NAME && config->is_resolved)
        return (const char *)&config->resolved + option->offset + offsetof(struct name_value, text);
    if (!option || option->type != OPTION_CHOICE || !config->is_resolved)
        return NULL;
    return option_choice(option, option_get(option, &config->resolved));
}

void ftl_config_free(ftl_config *config)
{
    free(config);
}
