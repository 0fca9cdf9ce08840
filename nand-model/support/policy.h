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

struct settings;
struct counter_store;

enum policy_kind {
    NO_POLICY,
    VICTIM_POLICY,
    STREAM_POLICY,
    SCHEDULER_POLICY,
    MAP_POLICY,
    POLICY_KINDS,
};

struct policy_place {
    const ftl_policy_type *type;
    size_t keys_offset, counters_offset;
    uint32_t key_count, counter_count;
    char plugin[MAX_PLUGIN_NAME]; /* its file's name, or "" if it is built in */
    uint64_t digest;              /* a hash of that file */
};

struct policy_table {
    size_t count;
    struct policy_place places[MAX_POLICIES];
    const ftl_policy_type *chosen[POLICY_KINDS]; /* NULL for a kind that the drive has no use for */
    uint64_t facts[FTL_STREAMS + 1];             /* derived */
};

struct ftl_policy {
    const ftl_policy_type *type; /* NULL if none of its kind is chosen */
    const struct policy_place *place;
    const uint64_t *facts, *values;
    /* These are only in a drive. */
    uint64_t *counters;
    void *state;
    uint64_t state_bytes, random;
};

/* Only the catalog and resolution may write to it. */
struct policy_table *policies_of(const struct settings *settings);

#define FOR_EACH_POLICY(place, settings)                                                           \
    for (const struct policy_place *(place) = policies_of(settings)->places;                       \
         (place) < policies_of(settings)->places + policies_of(settings)->count; (place)++)

/* NO_POLICY unless it has the steps of exactly one kind. */
enum policy_kind policy_kind_of(const ftl_policy_type *type);

/* The type must be in the table. */
const struct policy_place *policy_place_of(const struct settings *settings,
                                           const ftl_policy_type *type);

static inline bool policy_is_chosen(const struct settings *settings, const ftl_policy_type *type)
{
    return policies_of(settings)->chosen[policy_kind_of(type)] == type;
}

/* The chosen policy of a kind, with its keys and facts alone. */
ftl_policy policy_chosen(const struct settings *settings, enum policy_kind kind);
uint64_t policy_state_bytes(const ftl_policy *policy);

/* The same for a drive, with counters and state. */
ftl_policy policy_create(const struct settings *settings, enum policy_kind kind,
                         const struct counter_store *counters);
void policy_destroy(ftl_policy *policy);
void policy_forget_state(ftl_policy *policy);

/* Ends the run. The text completes "the policy NAME ...". */
_Noreturn void policy_broke_rule(const ftl_policy *policy, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

#endif
