/* SPDX-License-Identifier: MIT */
/*
 * What every scheme in the table must pass, a new one included: many power cuts, unreadable pages,
 * and failing blocks to the end of its life. NVME_FTL_SCHEME picks one, and NVME_FTL_KEYS adds
 * settings. Zones have a model of their own, in zones.c.
 */
#include "conformance/model.h"

#include "schemes/hybrid/hybrid.h"

#include <stdlib.h>
#include <string.h>

#define CUTS_PER_TRIAL 100

static bool is_hybrid(const struct scheme_type *scheme)
{
    const struct module *const *used = scheme->modules;
    while (used && *used && *used != &hybrid_module)
        used++;
    return used && *used;
}

static void try_drive(const struct scheme_type *scheme, struct trial trial)
{
    /* A Big-page must divide a block. */
    bool is_awkward = trial.seed % 4 == 2 && strcmp(scheme->name, "vbp-fast") != 0;
    const char *parallel = is_hybrid(scheme) ? "ftl.split=WC" : "ftl.allocation=F";
    uint64_t random = trial.seed;
    const char *interface = any_host_interface(&random);
    const char *keys = getenv("NVME_FTL_KEYS");
    char settings[MAX_SETTINGS];
    snprintf(
        settings, sizeof settings,
        "nand.ways=1 %s nand.page_size=512B nand.partial_programs=3 ftl.scheme=%s %s %s %s %s "
        "%s ftl.spare=%s",
        is_awkward ? "nand.channels=3 nand.planes=5 nand.pages=7 nand.blocks=12"
                   : "nand.planes=2 nand.pages=8 nand.blocks=20",
        scheme->name, trial.seed % 2 && !scheme->is_unphysical ? parallel : "", interface,
        (strstr(trial.settings, "errors.model") ? any_part_without_copy_back : any_part)(&random),
        trial.settings, keys ? keys : "", trial.seed % 3 ? "least" : "65%");
    trial.settings = settings;
    check_trial(trial);
}

static void for_each_scheme(void (*try_scheme)(const struct scheme_type *scheme))
{
    const char *only = getenv("NVME_FTL_SCHEME");
    unsigned tried = 0;
    for (const struct scheme_type *const *scheme = scheme_types; *scheme; scheme++) {
        if ((*scheme)->zones || (only && strcmp(only, (*scheme)->name) != 0))
            continue;
        try_scheme(*scheme);
        tried++;
    }
    CHECK(tried > 0);
}

static void cut_often(const struct scheme_type *scheme)
{
    /* The higher rate is for the trim bitmap, which is a single page. */
    static const char *const reads[] = {"", "", "fault.read_failures=2%",
                                        "fault.read_failures=20%"};
    for (uint64_t seed = 0; seed < effort(200, 10000) / CUTS_PER_TRIAL; seed++)
        try_drive(scheme,
                  (struct trial){reads[seed % COUNT_OF(reads)], seed, 12, CUTS_PER_TRIAL, false});
}

TEST(every_scheme_recovers_from_cuts)
{
    for_each_scheme(cut_often);
}

/* The trial shelves the drive now and then. With 4 steps, the oldest data becomes unreadable. */
static void grow_old(const struct scheme_type *scheme)
{
    static const char *const ages[] = {
        "errors.model=tlc-48 fault.read_retries=0 age.erases=2000 reclaim.reads=40 refresh.age=20d",
        "errors.model=tlc-48 fault.read_retries=0 age.erases=1700 retry.steps=4 "
        "ftl.reclaim_retries=4",
    };
    for (uint64_t seed = 0; seed < effort(2, 60); seed++)
        try_drive(scheme, (struct trial){ages[seed % COUNT_OF(ages)], seed, 3, 20, false});
}

TEST(every_scheme_conforms_with_bit_errors_reclaim_and_refresh)
{
    for_each_scheme(grow_old);
}

static void wear_out(const struct scheme_type *scheme)
{
    static const char *const faults[] = {
        ("fault.factory_bad_blocks=0% ftl.reserve_blocks=9 fault.program_failures=1% "
         "fault.erase_failures=2%"),
        "fault.factory_bad_blocks=5% ftl.reserve_blocks=9 fault.wear_out=5",
        ("fault.factory_bad_blocks=0% ftl.reserve_blocks=30 fault.program_failures=30% "
         "fault.read_failures=5%"),
    };
    for (uint64_t seed = 0; seed < effort(6, 60); seed++)
        try_drive(scheme,
                  (struct trial){faults[seed / 2 % COUNT_OF(faults)], seed, 200, 200, true});
}

/* In this history a flush completes before the refusal of the write that came ahead of it. */
TEST(refusals_may_complete_out_of_order)
{
    check_trial((struct trial){
        "nand.ways=1 nand.planes=2 nand.pages=8 nand.blocks=20 nand.page_size=512B "
        "ftl.scheme=fast ftl.split=WC buffer.size=24KiB flush.time=200us flush.fua_time=1ms "
        "controller.write_time=3us controller.trim_time=70us controller.trim_rate=100MB/s "
        "nand.read_time=0 nand.program_time=0 nand.erase_time=0 nand.bus_rate=unlimited "
        "ftl.reserve_blocks=9 fault.program_failures=1% fault.erase_failures=2% ftl.spare=least",
        31, 200, 200, true});
}

TEST(no_scheme_loses_a_write_as_its_blocks_fail)
{
    for_each_scheme(wear_out);
}
