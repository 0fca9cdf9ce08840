/* SPDX-License-Identifier: MIT */
/* Read reclaim and refresh, in every scheme. */
#include "rig.h"

#include <string.h>

#define DAY_NS (86400 * NS_PER_SECOND)
/* Zones are a block on one die, so every scheme moves 8 pages at a time. */
#define SMALL                                                                                      \
    "nand.channels=2 nand.ways=1 nand.blocks=24 nand.pages=8 ftl.spare=60%% "                      \
    "nand.partial_programs=3 "

static ftl_drive *full_drive(const struct scheme_type *scheme, const char *more)
{
    ftl_drive *drive = rig_drive(SMALL "ftl.scheme=%s %s %s", scheme->name,
                                 scheme->zones ? "host.lba_size=4096 zoned.dies=1" : "", more);
    rig_precondition(drive, "fill");
    return drive;
}

/* One block of 8 pages is read, so each 200 reads rewrite 8 pages. */
TEST(a_drive_that_is_only_read_rewrites_a_block_for_each_threshold_of_reads)
{
    for (const struct scheme_type *const *scheme = scheme_types; *scheme; scheme++) {
        ftl_drive *drive = full_drive(*scheme, "reclaim.reads=200");
        for (int read = 0; read < 200 * 10 + 190; read++)
            rig_do(drive, FTL_READ, 0, 1);
        rig_drain(drive);
        CHECK_EQUAL(figure(drive, "reclaim.runs"), 10);
        /* A merge of `vbp-fast` takes a virtual block, which has a block on each channel. */
        bool has_pairs = strcmp((*scheme)->name, "vbp-fast") == 0;
        CHECK_BETWEEN(figure(drive, "reclaim.moved_units"), 10 * 8, 10 * (has_pairs ? 16 : 8));
        CHECK_EQUAL(figure(drive, "host.read.causes_ns.gc"), 0);
        CHECK((*scheme)->is_unphysical || figure(drive, "host.read.causes_ns.reclaim") > 0);
        ftl_drive_free(drive);
    }
}

/* At 1,500 cycles the equation passes what 12 steps can correct after about 1,500 reads. */
TEST(reads_alone_end_in_errors_without_reclaim_and_never_with_it)
{
    static const char *const reclaims[] = {"", "reclaim.reads=100", "ftl.reclaim_retries=1"};
    for (const struct scheme_type *const *scheme = scheme_types; *scheme; scheme++) {
        for (size_t index = 0; index < COUNT_OF(reclaims); index++) {
            char more[128];
            snprintf(more, sizeof more, "errors.model=tlc-72 age.erases=1500 retry.steps=12 %s",
                     reclaims[index]);
            ftl_drive *drive = full_drive(*scheme, more);
            for (int read = 0; read < 2500; read++)
                rig_do(drive, FTL_READ, 0, 1);
            CHECK_EQUAL(figure(drive, "host.read.errors") > 0, index == 0);
            ftl_drive_free(drive);
        }
    }
}

TEST(refresh_rewrites_all_data_once_it_is_old_enough)
{
    for (const struct scheme_type *const *scheme = scheme_types; *scheme; scheme++) {
        ftl_error error;
        ftl_drive *drive = full_drive(*scheme, "refresh.age=30d age.data=20d");
        uint32_t units = drive->settings->host_units;
        CHECK(ftl_shelve(drive, 9 * DAY_NS, &error));
        rig_drain(drive);
        CHECK_EQUAL(figure(drive, "flash.programs"), 0);

        CHECK(ftl_shelve(drive, DAY_NS, &error));
        rig_drain(drive);
        double moved = figure(drive, "refresh.moved_units");
        CHECK(moved >= units && moved <= 1.1 * units); /* a map's pages are refreshed too */
        for (uint32_t unit = 0; unit < units; unit++) {
            uint32_t block = flash_block_of(&drive->flash, rig_locate(drive, unit));
            CHECK(ages_of(drive->flash.ages, block) < 10);
        }
        CHECK_EQUAL(figure(drive, "reclaim.runs"), 0);
        ftl_drive_free(drive);
    }
}
