/* SPDX-License-Identifier: MIT */
/* Pages that cannot be read, and blocks that are relocated on request, in every scheme. */
#include "conformance/trial.h"
#include "rig.h"

#define SMALL "nand.blocks=24 nand.pages=8 ftl.spare=60%% nand.partial_programs=3 "
#define ONE_DIE "nand.channels=1 nand.ways=1 nand.blocks=16 nand.pages=4 ftl.spare=70%% "

enum { WRITTEN = 6 };

/* Its first units hold 1, 2 and so on. A zoned drive's unit is a sector. */
static ftl_drive *written_drive(const struct scheme_type *scheme, const char *more)
{
    ftl_drive *drive = rig_drive(SMALL "ftl.scheme=%s %s %s", scheme->name,
                                 scheme->zones ? "host.lba_size=4096" : "", more);
    for (unsigned unit = 0; unit < WRITTEN; unit++)
        rig_write_byte(drive, unit, (uint8_t)(unit + 1));
    return drive;
}

static void fail_all_reads(ftl_drive *drive, bool fails)
{
    drive->config.resolved.nand.faults.read_failures = fails ? WHOLE : 0;
    drive->flash.has_read_faults = fails;
}

static void move_unit(ftl_drive *drive, uint64_t unit)
{
    physical_address before = rig_locate(drive, unit);
    CHECK(trial_empties_block(drive, flash_block_of(&drive->flash, before)));
    CHECK(rig_locate(drive, unit).unit != before.unit);
}

static bool is_unreadable(ftl_drive *drive, uint64_t unit)
{
    return rig_do(drive, FTL_READ, unit, 1).status == FTL_UNREADABLE;
}

static ftl_drive *through_an_image(ftl_drive *drive)
{
    ftl_error error;
    const char *path = scratch_path("lost.img");
    CHECK(ftl_drive_save_as(drive, path, &error));
    ftl_drive_free(drive);
    ftl_config *config = ftl_config_load_image(path, &error);
    CHECK(ftl_config_resolve(config, false, &error));
    return rig_open_config(config, path, FTL_IMAGE_IN_MEMORY, &error);
}

TEST(every_scheme_relocates_a_block_with_its_data)
{
    for (const struct scheme_type *const *scheme = scheme_types; *scheme; scheme++) {
        ftl_drive *drive = written_drive(*scheme, "");
        move_unit(drive, 0);
        rig_recover(drive);
        for (unsigned unit = 0; unit < WRITTEN; unit++)
            CHECK_EQUAL(rig_byte_at(drive, unit), unit + 1);
        ftl_drive_free(drive);
    }
}

TEST(a_block_of_the_slc_cache_and_a_tail_in_the_journal_are_relocated)
{
    ftl_drive *drives[] = {rig_drive(SMALL "nand.bits_per_cell=2 slc.blocks=3 gc.idle_time=100s"),
                           rig_drive(SMALL "ftl.scheme=zoned")};
    for (size_t index = 0; index < COUNT_OF(drives); index++) {
        ftl_drive *drive = drives[index];
        physical_address before, after;
        rig_write_byte(drive, 0, 7);
        drive->scheme->type->lookup(drive->scheme, (logical_address){0}, NULL, &before);
        CHECK(drive->scheme->type->relocate(drive->scheme, flash_block_of(&drive->flash, before),
                                            NAND_RECLAIM));
        ftl_run_until(drive, rig_now(drive) + 9000 * US); /* before idle time does anything */
        drive->scheme->type->lookup(drive->scheme, (logical_address){0}, NULL, &after);
        CHECK(after.unit != before.unit && rig_byte_at(drive, 0) == 7);
        ftl_drive_free(drive);
    }
}

/* Reads fail only during the first move, so nothing but that move can be the cause. */
TEST(a_unit_that_a_move_cannot_read_stays_lost_until_it_is_rewritten)
{
    for (const struct scheme_type *const *scheme = scheme_types; *scheme; scheme++) {
        for (int has_data = 0; has_data < 2; has_data++) {
            ftl_drive *drive = written_drive(*scheme, has_data ? "" : "media.data=none");
            fail_all_reads(drive, true);
            move_unit(drive, 0);
            fail_all_reads(drive, false);
            CHECK(is_unreadable(drive, 0) && figure(drive, "faults.lost_units") > 0);
            move_unit(drive, 0);
            if (has_data)
                rig_recover(drive);
            drive = through_an_image(drive);
            CHECK(is_unreadable(drive, 0) && !is_unreadable(drive, WRITTEN));
            rig_do(drive,
                   (*scheme)->zones ? FTL_RESET_ZONE
                   : has_data       ? FTL_WRITE
                                    : FTL_TRIM,
                   0, 1);
            CHECK(!is_unreadable(drive, 0));
            ftl_drive_free(drive);
        }
    }
}

TEST(a_write_to_part_of_an_unreadable_unit_fails_and_leaves_it_lost)
{
    ftl_drive *drive = written_drive(scheme_types[0], "");
    fail_all_reads(drive, true);
    CHECK_EQUAL(rig_request(drive, (ftl_request){FTL_WRITE, 0, 512, 512, NULL, NULL}).status,
                FTL_UNREADABLE);
    fail_all_reads(drive, false);
    CHECK(is_unreadable(drive, 0) && rig_byte_at(drive, 1) == 2);
    ftl_drive_free(drive);
}

/* The third program of block 0 fails, and the rescue copies the first two pages. */
TEST(the_rescue_of_a_bad_block_loses_what_it_cannot_read)
{
    ftl_drive *drive = rig_drive(ONE_DIE "fault.failing_block=0");
    fail_all_reads(drive, true);
    for (uint64_t unit = 0; unit < 3; unit++)
        rig_write_byte(drive, unit, 9);
    fail_all_reads(drive, false);
    CHECK(is_unreadable(drive, 0) && is_unreadable(drive, 1) && rig_byte_at(drive, 2) == 9);
    ftl_drive_free(drive);
}

/*
 * The scan reads a record of each of the two programmed pages, and one more in each of 16 blocks.
 * Each takes 50 us, and 12 bytes on the bus take 30 ns. A whole page's read takes 60 us.
 */
TEST(an_unreadable_translation_page_is_rebuilt_once_in_the_time_of_a_scan)
{
    ftl_drive *drive = rig_drive(ONE_DIE "ftl.scheme=dftl");
    rig_write_byte(drive, 0, 5);
    rig_recover(drive); /* which writes the translation page, and leaves the cache empty */
    fail_all_reads(drive, true);
    struct outcome read = rig_do(drive, FTL_READ, 1, 1);
    CHECK(read.status == FTL_OK && read.causes_ns[FTL_CAUSE_MAP] == read.latency_ns);
    CHECK_EQUAL(read.latency_ns, 60 * US + (2 + 16) * (50 * US + 30));
    fail_all_reads(drive, false);
    CHECK(rig_byte_at(drive, 0) == 5 && figure(drive, "map.rebuilds") == 1);
    ftl_drive_free(drive);
}

TEST(an_unreadable_trim_bitmap_loses_the_units_that_are_older_after_a_cut_alone)
{
    for (int is_cut = 0; is_cut < 2; is_cut++) {
        ftl_drive *drive = written_drive(scheme_types[0], "");
        rig_do(drive, FTL_TRIM, 0, 1);
        rig_write_byte(drive, 1, 9);
        flash_amend(&drive->flash, rig_locate(drive, drive->settings->host_units), LOST);
        if (!is_cut)
            drive = through_an_image(drive);
        for (int cuts = 0; cuts < 2; cuts++) {
            rig_drain(drive);
            rig_recover(drive);
            CHECK_EQUAL(rig_byte_at(drive, 1), 9);
            CHECK(is_cut ? is_unreadable(drive, 0) && is_unreadable(drive, 2)
                         : rig_byte_at(drive, 0) == 0 && rig_byte_at(drive, 2) == 3);
        }
        ftl_drive_free(drive);
    }
}

/* At half of its rated life, block 0 needs 2 of the 4 retries. A fresh block needs none. */
TEST(read_reclaim_moves_data_out_of_a_block_that_needs_enough_retries)
{
    for (unsigned least = 2; least <= 3; least++) {
        ftl_drive *drive = rig_drive(
            ONE_DIE "nand.rated_erases=1000 fault.read_retries=4 ftl.reclaim_retries=%u", least);
        cells_set_block(&drive->flash.cells, 0, 500, 0, NULL);
        rig_write_byte(drive, 0, 1);
        CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 1).latency_ns, 160 * US);
        rig_drain(drive);
        CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 1).latency_ns, least == 2 ? 60 * US : 160 * US);
        CHECK_EQUAL(figure(drive, "reclaim.runs"), least == 2);
        ftl_drive_free(drive);
    }
}

/* At its rated life, each of the 16 blocks takes 4 retries for the one record that a scan reads. */
TEST(recovery_pays_for_its_retries)
{
    ftl_drive *drive = rig_drive(ONE_DIE "nand.rated_erases=1000 fault.read_retries=4");
    for (uint32_t block = 0; block < 16; block++)
        cells_set_block(&drive->flash.cells, block, 1000, 0, NULL);
    rig_recover(drive);
    CHECK_EQUAL(figure(drive, "recovery.ns"), 16 * (5 * 50 * US + 30));
    ftl_drive_free(drive);
}
