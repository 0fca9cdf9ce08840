/* SPDX-License-Identifier: MIT */
#include "support/policy.h"

#include "support/fatal.h"
#include "support/memory.h"
#include "support/module.h"

#include <stdarg.h>
#include <stdio.h>

struct policy_table *policies_of(const struct settings *settings)
{
    return &((struct module_table *)settings)->policies;
}

bool policy_has_kind(const struct policy_place *place, enum policy_kind kind)
{
    const ftl_policy_type *type = place->type;
    if (kind > MAP_POLICY && place->version < 2)
        return false;
    switch (kind) {
    case VICTIM_POLICY:
        return type->victims;
    case STREAM_POLICY:
        return type->streams;
    case SCHEDULER_POLICY:
        return type->scheduler;
    case MAP_POLICY:
        return type->map;
    case ALLOCATION_POLICY:
        return type->allocation;
    case TRIGGER_POLICY:
        return type->trigger;
    case BUFFER_POLICY:
        return type->buffer;
    case CACHE_POLICY:
        return type->cache;
    case RETRY_POLICY:
        return type->retry;
    default:
        return false;
    }
}

enum policy_kind policy_first_kind(const struct policy_place *place)
{
    for (enum policy_kind kind = 0; kind < POLICY_KINDS; kind++) {
        if (policy_has_kind(place, kind))
            return kind;
    }
    return NO_POLICY;
}

enum policy_kind policy_chosen_as(const struct settings *settings, const ftl_policy_type *type)
{
    for (enum policy_kind kind = 0; kind < POLICY_KINDS; kind++) {
        if (policies_of(settings)->chosen[kind] == type)
            return kind;
    }
    return NO_POLICY;
}

const struct policy_place *policy_place_of(const struct settings *settings,
                                           const ftl_policy_type *type)
{
    FOR_EACH_POLICY (place, settings) {
        if (place->type == type)
            return place;
    }
    fatal_bug("the policy %s is not in the catalog", type->name);
}

ftl_policy policy_chosen(const struct settings *settings, enum policy_kind kind)
{
    const struct policy_table *table = policies_of(settings);
    if (!table->chosen[kind])
        return (ftl_policy){0};
    const struct policy_place *place = policy_place_of(settings, table->chosen[kind]);
    return (ftl_policy){
        .type = place->type,
        .place = place,
        .facts = table->facts,
        .values = (const uint64_t *)((const char *)settings + place->keys_offset),
    };
}

uint64_t policy_state_bytes(const ftl_policy *policy)
{
    return policy->type && policy->type->state_bytes ? policy->type->state_bytes(policy) : 0;
}

bool policy_map_has_pages(const struct settings *settings)
{
    ftl_policy map = policy_chosen(settings, MAP_POLICY);
    return policy_is_of_version_2(&map) && map.type->map->pages;
}

void policies_create(ftl_policy policies[POLICY_KINDS], const struct settings *settings,
                     const struct counter_store *counters, const uint64_t *now_ns)
{
    for (enum policy_kind kind = 0; kind < POLICY_KINDS; kind++) {
        ftl_policy *policy = &policies[kind];
        *policy = policy_chosen(settings, kind);
        if (!policy->type)
            continue;
        enum policy_kind first = policy_chosen_as(settings, policy->type);
        policy->first = first < kind ? &policies[first] : NULL;
        policy->counters = (uint64_t *)((char *)counters->bytes + policy->place->counters_offset);
        policy->state_bytes = policy->first ? 0 : policy_state_bytes(policy);
        policy->now_ns = now_ns;
    }
    policies_forget_state(policies);
}

void policies_destroy(ftl_policy policies[POLICY_KINDS])
{
    for (ftl_policy *policy = policies; policy < policies + POLICY_KINDS; policy++) {
        if (!policy->first)
            table_destroy(policy->state);
    }
}

void policies_forget_state(ftl_policy policies[POLICY_KINDS])
{
    policies_destroy(policies);
    for (ftl_policy *policy = policies; policy < policies + POLICY_KINDS; policy++)
        policy->state = policy->first         ? policy->first->state
                        : policy->state_bytes ? table_create(policy->state_bytes, 1)
                                              : NULL;
}

void policies_start(ftl_policy policies[POLICY_KINDS], uint64_t seed)
{
    for (enum policy_kind kind = 0; kind < POLICY_KINDS; kind++) {
        ftl_policy *policy = &policies[kind];
        policy->random = seed + kind;
        if (policy_is_of_version_2(policy) && !policy->first && policy->type->on_start)
            policy->type->on_start(policy);
    }
}

void policy_broke_rule(const ftl_policy *policy, const char *format, ...)
{
    char rule[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(rule, sizeof rule, format, arguments);
    va_end(arguments);
    if (!*policy->place->plugin)
        fatal_bug("the policy %s %s", policy->type->name, rule);
    fatal_host("the policy %s, of the plug-in %s, %s", policy->type->name, policy->place->plugin,
               rule);
}

uint64_t ftl_policy_fact(const ftl_policy *policy, ftl_fact fact)
{
    if ((unsigned)fact >= FACT_COUNT)
        policy_broke_rule(policy, "asked for fact %u, and there is no such ftl_fact.", fact);
    return policy->facts[fact];
}

uint64_t ftl_policy_value(const ftl_policy *policy, uint32_t key)
{
    if (key >= policy->place->key_count)
        policy_broke_rule(policy, "asked for key %u, and declares %u.", key,
                          policy->place->key_count);
    return policy->values[key];
}

void ftl_policy_count(ftl_policy *policy, uint32_t counter, uint64_t amount)
{
    if (counter >= policy->place->counter_count)
        policy_broke_rule(policy, "added to counter %u, and declares %u.", counter,
                          policy->place->counter_count);
    policy->counters[counter] += amount;
}

void *ftl_policy_state(const ftl_policy *policy)
{
    if (!policy->state)
        policy_broke_rule(policy, "asked for its state, and has none: see state_bytes.");
    return policy->state;
}

uint64_t ftl_policy_now_ns(const ftl_policy *policy)
{
    return policy->now_ns ? *policy->now_ns : 0;
}

uint64_t ftl_policy_random(ftl_policy *policy, uint64_t bound)
{
    return random_below(&policy->random, bound);
}
