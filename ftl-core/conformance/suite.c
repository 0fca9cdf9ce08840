/* SPDX-License-Identifier: MIT */
/*
 * Conformance trials for a user's drive. It is shrunk until a trial can overwrite it many times,
 * and then varied, wherever it stays legal and the user has not set the key.
 */
#include "conformance/fault_trial.h"
#include "conformance/management_trial.h"
#include "conformance/trial.h"
#include "conformance/zone_model.h"
#include "conformance/zone_trial.h"
#include "schemes/table.h"
#include "support/memory.h"
#include "support/messages.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_BLOCKS 20
#define MOST_BLOCKS 640
#define MOST_PAGES 64
#define MOST_KEPT_BLOCKS 3 /* of a key that takes blocks */
#define MOST_STRIPE 3
#define DRIVE_FULLS 6
#define CUTS 50

static const char *const variations[] = {
    "buffer.size=0",
    "buffer.protected=on",
    "buffer.idle_time=5ms",
    "flush.time=100us",
    "flush.journal_pages=2",
    "flush.word_lines=on",
    "read_cache.size=256KiB",
    "read_cache.ahead=16KiB",
    "controller.trim_rate=100MB/s",
    "host.queue_depth=5",
    "nand.multi_plane=on",
    "nand.copy_back=on",
    "nand.cache_program=on",
    "nand.erase_suspend=on",
    "gc.span=die",
    "gc.pacing=on",
    "gc.wear_spread=6",
    "ftl.allocation=F",
    "ftl.map_unit=1KiB",
    "fault.program_failures=1%",
    "fault.erase_failures=3%",
    "fault.factory_bad_blocks=10%",
    "fault.read_failures=2%",
    "parity.stripe=1",
    "errors.model=tlc-48",
    "age.erases=2000",
    "reclaim.reads=200",
};

static uint64_t *value_of(struct ftl_config *config, const char *key)
{
    return (uint64_t *)((char *)&config->given + catalog_find(&config->catalog, key)->offset);
}

static void cap(uint64_t *value, uint64_t most)
{
    if (*value != AUTO)
        *value = min_u64(*value, most);
}

static void shrink(struct ftl_config *small, uint64_t *random)
{
    struct settings *given = &small->given;
    struct nand_part *part = &given->nand;
    cap(&given->parity_stripe, MOST_STRIPE);
    cap(&part->channels, 2);
    part->channels = max_u64(part->channels, given->parity_stripe + 1);
    cap(&part->ways, 1);
    cap(&part->dies, 1 + random_below(random, 2));
    part->planes = 1 + random_below(random, 2);
    part->pages = 8 * part->one_shot_pages;
    part->reserve_blocks = 500;
    given->capacity_bytes = AUTO;
    given->full_capacity_bytes = 0;
    given->lba_bytes = 512;
    given->data = DATA_KEEP;
    given->buffer_bytes = part->page_bytes * part->one_shot_pages * (2 + random_below(random, 12));
    FOR_EACH_KEY (row, &small->catalog) {
        if (row->takes_blocks && option_get(row, given) != AUTO)
            option_put(row, given,
                       strcmp(row->fallback, "auto") == 0
                           ? AUTO
                           : min_u64(option_get(row, given), MOST_KEPT_BLOCKS));
    }
    /* These name a place, which the small drive may not have. */
    *value_of(small, "fault.unreadable_lba") = part->faults.failing_block = AUTO;
}

/* Zones of a stripe and a quarter, and few enough that their limits are met. */
static void shrink_zones(struct ftl_config *small)
{
    struct settings *given = &small->given;
    uint64_t *dies = value_of(small, "zoned.dies");
    struct nand_part *part = &given->nand;
    part->page_bytes = KIB;
    cap(value_of(small, "host.atomic_write_size"), part->page_bytes);
    part->pages = 3 * part->one_shot_pages;
    given->buffer_bytes = 12 * part->page_bytes * part->one_shot_pages;
    *dies = *dies == AUTO ? nand_die_count(part) : 1;
    uint64_t capacity_bytes = *dies * part->planes * part->pages * part->page_bytes / 2 * 5 / 2;
    capacity_bytes -= capacity_bytes % given->lba_bytes;
    uint64_t size_bytes = UINT64_C(1) << bits_to_count(capacity_bytes);
    *value_of(small, "zoned.capacity") = capacity_bytes;
    *value_of(small, "zoned.size") = size_bytes;
    given->capacity_bytes = TRIAL_ZONES / 2 * size_bytes;
    cap(value_of(small, "zoned.max_open"), 2);
    cap(value_of(small, "zoned.max_active"), 4);
}

/* The least spare is where GC has most to prove. */
static bool fit(struct ftl_config *small, bool has_least_spare, ftl_error *error)
{
    if (scheme_of(&small->given)->zones)
        return ftl_config_resolve(small, true, error);
    for (uint64_t blocks = LEAST_BLOCKS; blocks <= MOST_BLOCKS; blocks *= 2) {
        struct settings unused;
        small->given.nand.blocks = blocks;
        uint64_t least = config_least_spare(small, &unused);
        if (least != AUTO)
            small->given.spare = has_least_spare ? least : least + (WHOLE - least) / 3;
        if (ftl_config_resolve(small, true, error) && small->given.spare < WHOLE * 3 / 4)
            return true;
    }
    return small->is_resolved;
}

/* Some keys tie a scheme to the drive's channels, and to blocks of many pages. */
static bool fit_larger(struct ftl_config *small, const struct ftl_config *config,
                       bool has_least_spare)
{
    ftl_error ignored;
    small->given.nand.channels = config->given.nand.channels;
    for (; small->given.nand.pages <= MOST_PAGES; small->given.nand.pages *= 2) {
        if (fit(small, has_least_spare, &ignored))
            return true;
    }
    return false;
}

static void vary(struct ftl_config *small, const char *assignment, bool has_least_spare)
{
    struct ftl_config *varied = allocate(1, sizeof *varied);
    ftl_error ignored;
    *varied = *small;
    ftl_config_set(varied, assignment, &ignored);
    bool is_users = memcmp(varied->was_set, small->was_set, sizeof small->was_set) == 0;
    if (!is_users && fit(varied, has_least_spare, &ignored))
        *small = *varied;
    free(varied);
}

static ftl_error changes_of(const struct ftl_config *small, const struct ftl_config *config)
{
    ftl_error changes = {""};
    FOR_EACH_KEY (row, &small->catalog) {
        uint64_t value = option_get(row, &small->given);
        if (value != option_get(row, &config->given) &&
            !catalog_why_unused(&small->catalog, row, &small->given))
            message_append(&changes, "%s%s=%s", *changes.message ? " " : "", row->key,
                           option_format(row, value).text);
    }
    return changes;
}

ftl_verdict ftl_conform(const ftl_config *config, uint64_t trial, const char *scratch,
                        ftl_trial_fn *on_start, void *context, ftl_error *error)
{
    if (!config->is_resolved) {
        refuse(error, "the configuration has not been resolved.");
        return FTL_CANNOT_BE_TRIED;
    }
    struct ftl_config *small = allocate(1, sizeof *small);
    *small = *config;
    uint64_t random = trial;
    bool has_least_spare = trial % 3 != 1;
    bool is_zoned = scheme_of(&small->given)->zones != NULL;
    shrink(small, &random);
    if (is_zoned)
        shrink_zones(small);
    if (!fit(small, has_least_spare, error) && !fit_larger(small, config, has_least_spare)) {
        message_prepend(error, "the drive cannot be shrunk for the suite: ");
        free(small);
        return FTL_CANNOT_BE_TRIED;
    }
    for (size_t index = 0; trial > 0 && index < COUNT_OF(variations); index++) {
        if (random_below(&random, 3) == 0)
            vary(small, variations[index], has_least_spare);
    }
    struct trial_plan plan = {small, scratch, trial, DRIVE_FULLS, CUTS, false};
    on_start(context, changes_of(small, config).message, plan.cuts);
    bool has_conformed = is_zoned
                             ? zone_trial_run(small, trial, CUTS, (uint64_t[STATUSES]){0}, error)
                             : trial_run(&plan, error) && fault_trial_run(&plan, error);
    has_conformed = has_conformed && management_trial_run(&plan, error);
    free(small);
    return has_conformed ? FTL_CONFORMS : FTL_DOES_NOT_CONFORM;
}
