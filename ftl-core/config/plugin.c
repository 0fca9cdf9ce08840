/* SPDX-License-Identifier: MIT */
/* Loading a plug-in, checking what it declares, and adding that to a configuration's catalog. */
#include "config/config.h"
#include "support/fatal.h"
#include "support/messages.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <xxhash.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

/* The length of the name that `text` starts with, or 0 if it is too long. */
static size_t name_length(const char *text)
{
    size_t length = strspn(text, NAME_LETTERS);
    return length <= MAX_POLICY_NAME ? length : 0;
}

static bool is_name(const char *text)
{
    return text && name_length(text) > 0 && !text[name_length(text)];
}

static bool check_kind(const struct policy_place *like, enum policy_kind kind, ftl_error *error)
{
    const ftl_policy_type *type = like->type;
    const ftl_map_steps *map = type->map;
    switch (kind) {
    case VICTIM_POLICY:
        return (type->victims->choose && (unsigned)type->victims->order <= FTL_BY_STREAM) ||
               refuse(error, "needs `choose`, and an `order` that is an ftl_victim_order.");
    case STREAM_POLICY:
        return type->streams->count || refuse(error, "needs `count`.");
    case SCHEDULER_POLICY:
        return !type->scheduler->pick != !(like->version >= 2 && type->scheduler->choose) ||
               refuse(error, "needs `pick` or `choose`, and not both.");
    case MAP_POLICY:
        return (map->create && map->destroy && map->get && map->set && map->ram_bytes) ||
               refuse(error, "needs all five of a map's steps.");
    case ALLOCATION_POLICY:
        return type->allocation->place || refuse(error, "needs `place`.");
    case TRIGGER_POLICY:
        return type->trigger->should_collect || refuse(error, "needs `should_collect`.");
    case BUFFER_POLICY:
        return (type->buffer->on_write && type->buffer->evict) ||
               refuse(error, "needs `on_write` and `evict`.");
    case RETRY_POLICY:
        return type->retry->next || refuse(error, "needs `next`.");
    default:
        return (type->cache->on_fill && type->cache->on_hit && type->cache->replace) ||
               refuse(error, "needs `on_fill`, `on_hit` and `replace`.");
    }
}

static bool check_steps(const struct policy_place *like, ftl_error *error)
{
    for (enum policy_kind kind = 0; kind < POLICY_KINDS; kind++) {
        if (policy_has_kind(like, kind) && !check_kind(like, kind, error))
            return false;
    }
    return policy_first_kind(like) != NO_POLICY ||
           refuse(error, "must have one or more of victims, streams, scheduler, map, allocation, "
                         "trigger, buffer, cache and retry.");
}

static bool check_keys(const struct catalog *catalog, const ftl_policy_type *type, ftl_error *error)
{
    for (const ftl_policy_key *key = type->keys; key && key->name; key++) {
        size_t section = name_length(key->name);
        if (section == 0 || key->name[section] != '.' || !is_name(key->name + section + 1))
            return refuse(error, "has the key '%.100s', which must be section.key in lower case.",
                          key->name);
        const ftl_policy_key *first = type->keys;
        while (strcmp(first->name, key->name) != 0)
            first++;
        if (first != key || catalog_find(catalog, key->name))
            return refuse(error, "has the key %s, which exists already.", key->name);
        if ((unsigned)key->type > FTL_KEY_SWITCH || !key->fallback)
            return refuse(error, "needs a type and a fallback for its key %s.", key->name);
        if (catalog->count + (size_t)(key - type->keys) >= MAX_OPTIONS)
            return refuse(error, "has too many keys: a drive may have %d in all.", MAX_OPTIONS);
    }
    return true;
}

static bool check_names(const struct ftl_config *config, const struct policy_place *like,
                        ftl_error *error)
{
    const ftl_policy_type *type = like->type;
    for (const char *const *counter = type->counters; counter && *counter; counter++) {
        const char *const *first = type->counters;
        while (strcmp(*first, *counter) != 0)
            first++;
        if (!is_name(*counter) || first != counter)
            return refuse(error,
                          "has the counter '%.100s', which repeats or is not up to %d of "
                          "a-z, 0-9, - and _.",
                          *counter, MAX_POLICY_NAME);
    }
    bool is_taken = false;
    FOR_EACH_KEY (row, &config->catalog) {
        for (uint64_t index = 0; policy_has_kind(like, row->chooses) && option_choice(row, index);
             index++)
            is_taken |= strcasecmp(option_choice(row, index), type->name) == 0;
    }
    FOR_EACH_POLICY (place, &config->given)
        is_taken |= strcmp(place->type->name, type->name) == 0;
    return !is_taken || refuse(error, "has a name that another policy or scheme has.");
}

/* Adds a policy to the catalog, with each of its keys at its fallback. */
static bool add_policy(struct ftl_config *config, const struct policy_place *like, ftl_error *error)
{
    const ftl_policy_type *type = like->type;
    for (enum policy_kind kind = 0; kind < POLICY_KINDS; kind++) {
        if (!policy_has_kind(like, kind))
            continue;
        const ftl_policy_type **free_place = catalog_chooser(&config->catalog, kind)->plugged;
        while (*free_place)
            free_place++;
        *free_place = type;
    }
    catalog_add_policy(&config->catalog, &config->given, *like);
    for (const ftl_policy_key *key = type->keys; key && key->name; key++) {
        if (!config_assign(config, key->name, key->fallback, error)) {
            message_prepend(error, "has a fallback that its key refuses: ");
            return false;
        }
    }
    return true;
}

static bool admit_policy(struct ftl_config *config, const struct policy_place *like,
                         ftl_error *error)
{
    const ftl_policy_type *type = like->type;
    size_t plugged = 0;
    FOR_EACH_POLICY (place, &config->given)
        plugged += *place->plugin != '\0';
    if (plugged == MAX_PLUGGED_POLICIES)
        return refuse(error, "is one too many: plug-ins may have %d policies in all.",
                      MAX_PLUGGED_POLICIES);
    if (!is_name(type->name))
        return refuse(error, "has a policy whose name is not up to %d of a-z, 0-9, - and _.",
                      MAX_POLICY_NAME);
    if (check_steps(like, error) && check_names(config, like, error) &&
        check_keys(&config->catalog, type, error) && add_policy(config, like, error))
        return true;
    message_prepend(error, "has a policy %s, which ", type->name);
    return false;
}

static bool digest_file(const char *path, uint64_t *digest)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    char bytes[BUFSIZ];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file)) > 0;)
        *digest = XXH3_64bits_withSeed(bytes, size, *digest);
    fclose(file);
    return true;
}

/* Loads one plug-in. The error completes "the plug-in FILE ...". */
static bool load(struct ftl_config *config, const char *path, ftl_error *error)
{
    struct policy_place like = {0};
    snprintf(like.plugin, sizeof like.plugin, "%s", basename(path));
    if (!digest_file(path, &like.digest))
        return refuse(error, "cannot be opened: %s.", strerror(errno));
    char *exact; /* dlopen() would search the system for a bare name */
    ENSURE(asprintf(&exact, "%s%s", strchr(path, '/') ? "" : "./", path) > 0);
    void *library = dlopen(exact, RTLD_LAZY | RTLD_LOCAL);
    const ftl_plugin *plugin = library ? dlsym(library, "nvme_ftl_plugin") : NULL;
    uint32_t version = plugin ? plugin->version : 0;
    bool is_known = version >= 1 && version <= FTL_PLUGIN_VERSION;
    /* A later version may call what is not here, so its calls are bound only after the check. */
    if (library && is_known) {
        dlclose(library);
        library = dlopen(exact, RTLD_NOW | RTLD_LOCAL);
        plugin = library ? dlsym(library, "nvme_ftl_plugin") : NULL;
    }
    free(exact);
    if (!library)
        return refuse(error,
                      "cannot be loaded: %.500s. It must be a shared library, as from "
                      "`cc -O2 -shared -fPIC`.",
                      dlerror());
    if (!plugin)
        return refuse(error, "declares nothing. End it with FTL_PLUGIN(&your_policy);");
    if (!is_known)
        return refuse(error,
                      "was built for version %u of nvme-ftl-plugin.h, and this release has "
                      "version %d. Build it again with this release's header.",
                      version, FTL_PLUGIN_VERSION);
    like.version = version;
    for (const ftl_policy_type *const *type = plugin->policies; *type; type++) {
        like.type = *type;
        if (!admit_policy(config, &like, error))
            return false;
    }
    return true;
}

struct ftl_config *config_create_with(const char *const *plugins, ftl_error *error)
{
    struct ftl_config *config = config_create();
    for (; plugins && *plugins; plugins++) {
        if (!load(config, *plugins, error)) {
            message_prepend(error, "the plug-in %.200s ", basename(*plugins));
            free(config);
            return NULL;
        }
    }
    return config;
}

struct ftl_config *config_create_like(const struct ftl_config *other)
{
    struct ftl_config *config = config_create();
    ftl_error error;
    FOR_EACH_POLICY (place, &other->given)
        ENSURE(!*place->plugin || add_policy(config, place, &error));
    return config;
}

bool config_plugin_is_unused(const struct ftl_config *config, const char *name)
{
    bool is_loaded = false;
    FOR_EACH_POLICY (place, &config->given) {
        if (!*name || strcmp(place->plugin, name) != 0)
            continue;
        if (policy_is_chosen(&config->given, place->type))
            return false;
        is_loaded = true;
    }
    return is_loaded;
}

bool config_uses_its_plugins(const struct ftl_config *config, ftl_error *error)
{
    FOR_EACH_POLICY (place, &config->given) {
        if (!config_plugin_is_unused(config, place->plugin))
            continue;
        const struct option *chooser = catalog_chooser(&config->catalog, policy_first_kind(place));
        const char *applies = catalog_why_unused(&config->catalog, chooser, &config->given);
        return refuse(error, "the plug-in %s would have no effect: choose it with %s=%s%s%s.",
                      place->plugin, chooser->key, place->type->name,
                      applies ? ", which applies only " : "", applies ? applies : "");
    }
    return true;
}
