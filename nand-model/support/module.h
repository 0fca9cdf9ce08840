/* SPDX-License-Identifier: MIT */
/*
 * How a module declares its keys and counters, beside its code, and finds their values.
 *
 * A module has a struct for each: keys are uint64_t or names, and counters start as zeroes.
 * Declaring a key gives it parsing, profiles, --set, describe, images, recordings and the reference
 * page.
 *
 * The catalog finds modules by following choices: ftl.scheme leads to each scheme's modules, and
 * their gc.policy to each policy's keys. A module is in use if the chosen values lead to it. Every
 * module's keys and figures are in every result, in use or not, so that results can be compared.
 */
#ifndef SUPPORT_MODULE_H
#define SUPPORT_MODULE_H

#include "support/figures.h"
#include "support/numbers.h"
#include "support/policy.h"

#include <stddef.h>

#define AUTO UINT64_MAX /* a key that resolution derives, or that names nothing */
#define MAX_MODULES 64

/* The values of all keys. It starts with a `struct module_table`; the rest is not known here. */
struct settings;

enum option_type {
    OPTION_COUNT,
    OPTION_BYTES,
    OPTION_TIME,
    OPTION_RATE,
    OPTION_SHARE,
    OPTION_SWITCH,
    OPTION_CHOICE,
    OPTION_POWER,
    OPTION_TEMPERATURE,
    OPTION_NAME,
};

#define MAX_NAME_TEXT 40

/* The value of a key that holds a name. Its digest stands for it wherever values are compared. */
struct name_value {
    uint64_t digest; /* AUTO for the key's fallback */
    char text[MAX_NAME_TEXT + sizeof(uint64_t)];
};

/* When a key of a module that is in use has an effect. `keys` is that module's struct. */
struct condition {
    bool (*holds)(const void *keys, const struct settings *settings);
    const char *text; /* completes "it applies only ..." */
};

struct module;

struct option {
    const char *key;
    size_t offset; /* in its module's struct, or if `is_shared`, in `struct settings` */
    enum option_type type;
    enum policy_kind chooses; /* if it is a choice among policies */
    bool is_shared;
    bool unit_is_optional;
    bool is_feature;      /* a drive without its module refuses any value but 0, even a profile's */
    bool is_fixed;        /* it shapes the flash, so an image makes sense with one value only */
    bool takes_blocks;    /* lowering it is a remedy for too little spare */
    const char *fallback; /* its value where a profile is silent: a new feature is off */
    uint64_t min, max;
    const char *help;
    const char *(*choice)(uint64_t index); /* NULL past the last */
    /* Optional: what a choice uses. */
    const struct module *const *(*modules_of)(uint64_t index, const struct settings *settings);
    const char *rule; /* said in place of a long list of choices */
    const struct condition *condition;

    /* What it `chooses` among: those of `choice`, these built-in policies, and then plug-ins'. */
    const ftl_policy_type *const *policies;

    /* Set by the catalog. */
    const ftl_policy_type *plugged[MAX_PLUGGED_POLICIES + 1];
    const ftl_policy_type *owner; /* the policy that declared the key, if any */
};

/* The name of a choice, or NULL past the last; and its policy, or NULL if it is none. */
const char *option_choice(const struct option *option, uint64_t index);
const ftl_policy_type *option_policy(const struct option *option, uint64_t index);

struct module {
    const char *applies;       /* completes "it applies only ..."; NULL if it is always in use */
    const struct option *keys; /* optional; ends with {0} */
    size_t keys_size, counters_size;
    /* Optional: adds its figures to a result. */
    void (*report)(struct figures *out, const void *counters, const struct settings *settings);
};

/* For declarations. */

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)
#define LONGEST_NS (10 * NS_PER_SECOND)
#define FASTEST UINT64_C(1000000000000000)
#define MOST UINT32_MAX

#define KEY(name, keys, field, kind, initial)                                                      \
    .key = (name), .offset = offsetof(keys, field), .type = OPTION_##kind, .fallback = (initial)
#define RANGE(low, high) .min = (low), .max = (high)
#define MODULES(...) ((const struct module *const[]){__VA_ARGS__, NULL})

#define CHOICES(name, ...)                                                                         \
    static const char *name(uint64_t index)                                                        \
    {                                                                                              \
        static const char *const names[] = {__VA_ARGS__};                                          \
        return index < COUNT_OF(names) ? names[index] : NULL;                                      \
    }

/* `test` may use `keys`, which points to a `type`, and `settings`. */
#define CONDITION(name, type, test, text)                                                          \
    static bool name##_holds(const void *own, const struct settings *settings)                     \
    {                                                                                              \
        const type *keys = own;                                                                    \
        (void)keys, (void)settings;                                                                \
        return test;                                                                               \
    }                                                                                              \
    static const struct condition name = {name##_holds, text}

/* For finding values. Each call is a short search, so keep the pointer if it is needed often. */

struct module_place {
    const struct module *module;
    size_t keys_offset, counters_offset;
    bool is_used;
};

struct module_table {
    size_t count, counters_size;
    struct module_place places[MAX_MODULES];
    struct policy_table policies;
};

/* The counters of all modules of one drive. */
struct counter_store {
    const struct module_table *table;
    void *bytes;
};

/* Returns where the module's keys and counters are, or NULL if it is not in the table. */
struct module_place *module_find(const struct module_table *table, const struct module *module);

/* The module must be in the catalog. Only resolution may write its keys. */
void *keys_of(const struct settings *settings, const struct module *module);
void *counters_of(const struct counter_store *store, const struct module *module);
bool settings_use(const struct settings *settings, const struct module *module);

#endif
