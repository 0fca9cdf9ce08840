/* SPDX-License-Identifier: MIT */
/* The configuration, the profiles and the option table as JSON. */
#include "config/config.h"
#include "schemes/table.h"
#include "support/fatal.h"
#include "support/host_memory.h"
#include "support/memory.h"

#include <string.h>

#define REAL_DIGITS 12
#define LINUX_TIMEOUT_NS (30 * NS_PER_SECOND)

char *json_to_text(json_t *json)
{
    char *text = json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(REAL_DIGITS));
    ENSURE(text);
    json_decref(json);
    size_t length = strlen(text);
    text = reallocate(text, length + 2, 1);
    memcpy(text + length, "\n", 2);
    return text;
}

static json_t *value_to_json(const struct option *option, const struct settings *settings)
{
    uint64_t value = option_get(option, settings);
    switch (option->type) {
    case OPTION_CHOICE:
    case OPTION_NAME:
        return json_string(option_spell(option, settings).text);
    case OPTION_SWITCH:
        return json_boolean(value);
    case OPTION_SHARE:
    case OPTION_POWER: /* in millionths too */
        return json_real((double)value / (double)WHOLE);
    case OPTION_TEMPERATURE:
        return json_real((double)value / (double)MILLIDEGREES);
    default:
        return value == AUTO ? json_string(option->fallback) : json_integer((json_int_t)value);
    }
}

json_t *config_to_json(const struct ftl_config *config)
{
    const struct settings *settings = &config->resolved;
    json_t *drive = json_object();
    FOR_EACH_KEY (row, &config->catalog)
        json_object_set_new(drive, row->key, value_to_json(row, settings));
    json_object_set_new(drive, "capacity_bytes",
                        json_integer((json_int_t)settings->capacity_bytes));
    return drive;
}

static json_t *limits_to_json(const struct ftl_config *config)
{
    const struct settings *s = &config->resolved;
    struct settings largest = *s;
    uint64_t least_spare = config_least_spare(config, &largest);
    uint64_t raw_bytes = s->physical_units * s->unit_bytes;
    return json_pack(
        "{sI ss sI sI}", "raw_bytes", (json_int_t)raw_bytes, "least_spare",
        format_value(OPTION_SHARE, least_spare < s->spare ? least_spare : s->spare).text,
        "capacity_at_least_spare_bytes", (json_int_t)largest.capacity_bytes, "max_transfer_bytes",
        (json_int_t)FTL_MAX_TRANSFER_BYTES);
}

static json_t *warnings_to_json(const struct ftl_config *config)
{
    json_t *warnings = json_array();
    const struct settings *s = &config->resolved;
    uint64_t room = host_memory_bytes() - settings_table_bytes(s);
    ftl_error shortage;
    if (!ftl_config_fits_in_memory(config, &shortage))
        json_array_append_new(warnings, json_string(shortage.message));
    else if (settings_contents_bytes(s) > room)
        json_array_append_new(
            warnings, json_sprintf("without an image, contents are kept in memory, so the run "
                                   "stops if more than about %.1f GB of non-zero data is written; "
                                   "an image or media.data=none lifts that limit",
                                   (double)room / 1e9));
    const struct scheme_type *scheme = scheme_of(s);
    if (scheme->is_unphysical)
        json_array_append_new(
            warnings,
            json_sprintf("%s is unphysical: its GC takes no time, so it is an upper bound",
                         scheme->name));
    uint64_t stall_ns = scheme->worst_stall_ns ? scheme->worst_stall_ns(s) : 0;
    if (stall_ns > LINUX_TIMEOUT_NS)
        json_array_append_new(
            warnings,
            json_sprintf(
                "one write could wait %.0f s for merges, and Linux resets the drive after 30 s; "
                "use fewer nand.pages, or boot the guest with a higher nvme_core.io_timeout",
                (double)stall_ns / 1e9));
    return warnings;
}

char *ftl_config_describe(const ftl_config *config)
{
    if (!config->is_resolved)
        return NULL;
    const struct settings *s = &config->resolved;
    json_t *text = json_object();
    json_t *unused = json_array();
    FOR_EACH_KEY (row, &config->catalog) {
        json_object_set_new(text, row->key, json_string(option_spell(row, s).text));
        if (config_is_unused(config, row))
            json_array_append_new(unused, json_string(row->key));
    }
    FOR_EACH_POLICY (place, s) {
        if (config_plugin_is_unused(config, place->plugin))
            json_array_append_new(unused, json_string(place->plugin));
    }
    json_t *memory = json_pack("{sI sI sI}", "tables_bytes", (json_int_t)settings_table_bytes(s),
                               "contents_bytes", (json_int_t)settings_contents_bytes(s),
                               "available_bytes", (json_int_t)host_memory_bytes());
    return json_to_text(json_pack("{so so so so so so}", "drive", config_to_json(config), "text",
                                  text, "limits", limits_to_json(config), "memory", memory,
                                  "unused", unused, "warnings", warnings_to_json(config)));
}

static json_t *option_to_json(const struct option *option, const char *applies)
{
    static const char *const types[] = {"count",  "size",   "time",  "rate",        "share",
                                        "switch", "choice", "power", "temperature", "name"};
    json_t *row = json_pack("{ss ss ss ss}", "key", option->key, "type", types[option->type],
                            "default", option->fallback, "help", option->help);
    json_object_set_new(row, "fixed", json_boolean(option->is_fixed));
    if (option->type == OPTION_CHOICE) {
        json_t *choices = json_array();
        for (uint64_t index = 0; option_choice(option, index); index++)
            json_array_append_new(choices, json_string(option_choice(option, index)));
        json_object_set_new(row, "choices", choices);
    } else if (option->type != OPTION_SWITCH && option->type != OPTION_NAME) {
        json_object_set_new(row, "min", json_string(format_value(option->type, option->min).text));
        json_object_set_new(row, "max", json_string(format_value(option->type, option->max).text));
    }
    if (applies)
        json_object_set_new(row, "applies", json_string(applies));
    return row;
}

const char *ftl_version(void)
{
    return PROJECT_VERSION;
}

char *ftl_catalog(void)
{
    json_t *profiles = json_array();
    for (const struct builtin_profile *profile = builtin_profiles; profile->name; profile++) {
        const char *summary = profile->text + strspn(profile->text, "# "); /* its first line */
        json_array_append_new(profiles, json_pack("{ss ss%}", "name", profile->name, "summary",
                                                  summary, strcspn(summary, "\n")));
    }
    json_t *options = json_array();
    struct ftl_config *config = config_create();
    FOR_EACH_KEY (row, &config->catalog)
        json_array_append_new(
            options, option_to_json(row, catalog_applies(&config->catalog, row, &config->given)));
    ftl_config_free(config);
    return json_to_text(json_pack("{so so}", "profiles", profiles, "options", options));
}
