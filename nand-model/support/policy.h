/* SPDX-License-Identifier: MIT */
/*
 * The inside of nvme-ftl-plugin.h's ftl_policy. The settings have a table of every policy that is
 * known, built in or plugged in, and a drive has an instance of each that its keys choose.
 */
#ifndef SUPPORT_POLICY_H
#define SUPPORT_POLICY_H

#include "nvme-ftl-plugin.h"

#define MAX_PLUGGED_POLICIES 16
#define MAX_POLICIES 32
#define MAX_POLICY_NAME 24 /* so that a counter's whole name fits the device's log page */
#define MAX_PLUGIN_NAME 64
#define FACT_COUNT (FTL_NAND_BLOCKS + 1)

struct settings;
struct counter_store;

enum policy_kind {
    NO_POLICY,
    VICTIM_POLICY,
    STREAM_POLICY,
    SCHEDULER_POLICY,
    MAP_POLICY,
    ALLOCATION_POLICY,
    TRIGGER_POLICY,
    BUFFER_POLICY,
    CACHE_POLICY,
    RETRY_POLICY,
    POLICY_KINDS,
};

struct policy_place {
    const ftl_policy_type *type;
    /* Of the header that it was built with. The structs of version 1 lack their later fields. */
    uint32_t version;
    size_t keys_offset, counters_offset;
    uint32_t key_count, counter_count;
    char plugin[MAX_PLUGIN_NAME]; /* its file's name, or "" if it is built in */
    uint64_t digest;              /* a hash of that file */
};

struct policy_table {
    size_t count;
    struct policy_place places[MAX_POLICIES];
    const ftl_policy_type *chosen[POLICY_KINDS]; /* NULL for a kind that the drive has no use for */
    uint64_t facts[FACT_COUNT];                  /* derived */
};

struct ftl_policy {
    const ftl_policy_type *type; /* NULL if none of its kind is chosen */
    const struct policy_place *place;
    const uint64_t *facts, *values;
    /* These are only in a drive. */
    uint64_t *counters;
    void *state;
    uint64_t state_bytes, random;
    /* The instance of the same type that has the state, if this one is a further kind of it. */
    const struct ftl_policy *first;
    const uint64_t *now_ns;
    void *host;   /* for ftl_policy_request() */
    void *caller; /* a map's scheme, during get() and set() */
};

/* Only the catalog and resolution may write to it. */
struct policy_table *policies_of(const struct settings *settings);

#define FOR_EACH_POLICY(place, settings)                                                           \
    for (const struct policy_place *(place) = policies_of(settings)->places;                       \
         (place) < policies_of(settings)->places + policies_of(settings)->count; (place)++)

/* Whether it has that kind's steps. */
bool policy_has_kind(const struct policy_place *place, enum policy_kind kind);

/* Returns NO_POLICY if it has none. */
enum policy_kind policy_first_kind(const struct policy_place *place);

static inline bool policy_is_of_version_2(const ftl_policy *policy)
{
    return policy->type && policy->place->version >= 2;
}

/* The type must be in the table. */
const struct policy_place *policy_place_of(const struct settings *settings,
                                           const ftl_policy_type *type);

/* The first kind for which the keys choose it, or NO_POLICY. */
enum policy_kind policy_chosen_as(const struct settings *settings, const ftl_policy_type *type);

static inline bool policy_is_chosen(const struct settings *settings, const ftl_policy_type *type)
{
    return policy_chosen_as(settings, type) != NO_POLICY;
}

/* The chosen policy of a kind, with its keys and facts alone. */
ftl_policy policy_chosen(const struct settings *settings, enum policy_kind kind);
uint64_t policy_state_bytes(const ftl_policy *policy);

/* Whether the keys choose a plug-in's map that keeps pages on flash. */
bool policy_map_has_pages(const struct settings *settings);

/* The instances of a drive, by kind, with counters and state. */
void policies_create(ftl_policy policies[POLICY_KINDS], const struct settings *settings,
                     const struct counter_store *counters, const uint64_t *now_ns);
void policies_destroy(ftl_policy policies[POLICY_KINDS]);
void policies_forget_state(ftl_policy policies[POLICY_KINDS]);

/* Seeds them, and tells each type that the controller has started. */
void policies_start(ftl_policy policies[POLICY_KINDS], uint64_t seed);

/* Ends the run. The text completes "the policy NAME ...". */
_Noreturn void policy_broke_rule(const ftl_policy *policy, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

#endif
