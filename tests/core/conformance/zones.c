/* SPDX-License-Identifier: MIT */
/* The zones' conformance trials, on tiny and awkward drives. */
#include "conformance/model.h"
#include "conformance/zone_trial.h"

#define CUTS_PER_TRIAL 100

static void try_drives(unsigned trials, const char *more)
{
    /* Stripes of 8, 16, 96, 72 and 24 sectors; zones of one stripe, of several, and of a part. */
    static const char *const shapes[] = {
        "nand.page_size=512B nand.pages=2 zoned.size=16KiB ftl.capacity=80KiB",
        "nand.page_size=2KiB nand.pages=4 zoned.dies=1 zoned.size=8KiB ftl.capacity=104KiB",
        ("nand.page_size=2KiB nand.planes=2 nand.pages=3 zoned.size=128KiB zoned.capacity=107KiB "
         "ftl.capacity=768KiB"),
        ("nand.page_size=1KiB nand.planes=3 nand.pages=6 nand.one_shot_pages=3 nand.copy_back=off "
         "zoned.dies=2 zoned.size=128KiB zoned.capacity=73KiB ftl.capacity=896KiB"),
        ("nand.page_size=1KiB nand.channels=3 nand.ways=1 nand.dies=2 nand.pages=4 zoned.dies=3 "
         "zoned.size=32KiB zoned.capacity=24KiB ftl.capacity=288KiB"),
    };
    static const char *const limits[] = {"", "zoned.max_active=1", "zoned.max_open=2",
                                         "zoned.max_open=2 zoned.max_active=4",
                                         "zoned.max_active=3"};
    static const char *const firmware[] = {
        "",
        "zoned.write_time=20us zoned.reset_time=1ms zoned.unmap_rate=50MB/s zoned.reset_pads=on",
        "zoned.append_time=90us zoned.command_time=5us zoned.idle_time=0",
        "zoned.idle_time=50us zoned.reset_pads=on ftl.block_choice=wear-aware",
    };
    uint64_t statuses[STATUSES] = {0};
    for (uint64_t seed = 0, random = 0; trials > 0; seed++) {
        char settings[MAX_SETTINGS];
        const char *interface = any_host_interface(&random), *part = any_part(&random);
        const char *limit = PICK(&random, limits);
        snprintf(settings, sizeof settings, "ftl.scheme=zoned ftl.spare=%s %s %s %s %s %s %s %s",
                 seed % 3 ? "0%" : "30%", interface, part, shapes[seed % COUNT_OF(shapes)], limit,
                 PICK(&random, firmware), seed % 4 ? "" : "fault.read_failures=2%", more);
        ftl_error failure = {""};
        ftl_config *config = rig_config(settings, &failure);
        if (!config)
            continue; /* a part's keys that mean nothing with one-shot programs */
        name_trial_on_abort(seed, settings);
        bool has_conformed = zone_trial_run(config, seed, CUTS_PER_TRIAL, statuses, &failure);
        name_trial_on_abort(0, NULL);
        if (!has_conformed)
            printf("seed %llu, %s: %s\n", (unsigned long long)seed, settings, failure.message);
        CHECK(has_conformed);
        ftl_config_free(config);
        trials--;
    }
    static const ftl_status of_any_drive[] = {
        FTL_OK,
        FTL_OUT_OF_RANGE,
        FTL_INVALID,
        FTL_ZONE_BOUNDARY_ERROR,
        FTL_ZONE_IS_FULL,
        FTL_ZONE_INVALID_WRITE,
        FTL_TOO_MANY_ACTIVE_ZONES,
        FTL_TOO_MANY_OPEN_ZONES,
        FTL_ZONE_INVALID_TRANSITION,
    };
    for (size_t index = 0; index < COUNT_OF(of_any_drive); index++)
        CHECK(statuses[of_any_drive[index]] > 0);
}

TEST(zones_follow_the_command_set_and_a_cut_leaves_each_a_prefix)
{
    try_drives(effort(3000, 200000) / CUTS_PER_TRIAL, "");
}

TEST(zones_restart_cleanly_without_contents)
{
    try_drives(effort(10, 100), "media.data=none");
}
