/* SPDX-License-Identifier: MIT */
/* A configuration: the keys as given, and as resolved. */
#ifndef FTL_CONFIG_H
#define FTL_CONFIG_H

#include "media/settings.h"
#include "support/values.h"

#include <jansson.h>

struct ftl_config {
    struct catalog catalog;
    struct settings given, resolved;
    bool is_resolved, is_from_image;
    bool was_set[MAX_OPTIONS]; /* by ftl_config_set(), as opposed to the profile */
};

/* Every key at its fallback. */
struct ftl_config *config_create(void);

static inline bool config_was_set(const struct ftl_config *config, const struct option *option)
{
    return config->was_set[option - config->catalog.options];
}

/* Returns the key's row, or NULL with the error set. */
const struct option *config_assign(struct ftl_config *config, const char *key, const char *text,
                                   ftl_error *error);

/* Whether the key was set explicitly and has no effect on this drive. */
bool config_is_unused(const struct ftl_config *config, const struct option *option);

/* plugin.c */

/* config_create(), with the policies of these plug-ins; or NULL with the error set. */
struct ftl_config *config_create_with(const char *const *plugins, ftl_error *error);

/* The same with those that `other` has, so that both have one catalog. */
struct ftl_config *config_create_like(const struct ftl_config *other);

/* Whether this plug-in has none of its policies chosen. The second refuses any such plug-in. */
bool config_plugin_is_unused(const struct ftl_config *config, const char *name);
bool config_uses_its_plugins(const struct ftl_config *config, ftl_error *error);

/* profile.c */

struct builtin_profile {
    const char *name, *text;
};

/* Generated from profiles/. Ends with a NULL name. */
extern const struct builtin_profile builtin_profiles[];

bool config_is_builtin(const char *name);

/* Into a new configuration: a built-in profile by name, or else a profile file. */
bool config_read_profile(struct ftl_config *config, const char *profile, ftl_error *error);

/* The built-in profile that differs from the configuration in the fewest keys. Free the result. */
struct ftl_config *config_nearest_profile(const struct ftl_config *config, const char **name);

/* resolve.c */

/* The least ftl.spare at which the drive works, other keys being equal. AUTO if there is none. */
uint64_t config_least_spare(const struct ftl_config *config, struct settings *at_least_spare);

/* The state of the chosen policies. */
uint64_t settings_policy_bytes(const struct settings *settings);

/* Host memory for the tables of a full drive, and for its contents. */
uint64_t settings_table_bytes(const struct settings *settings);
uint64_t settings_contents_bytes(const struct settings *settings);

/* scaling.c */

/* With ftl.full_capacity, derives nand.pages from nand.full_pages and the capacity. */
bool config_scale_blocks(struct settings *settings, ftl_error *error);

/* describe.c */

/* The "drive" object of a result. */
json_t *config_to_json(const struct ftl_config *config);

/* Consumes `json`. The caller frees the text, which ends with a newline. */
char *json_to_text(json_t *json);

#endif
