/* SPDX-License-Identifier: MIT */
/* Faults on one die of `textbook`: a read takes 60 us, a program 510 us and an erase 3 ms. */
#include "rig.h"

#define ONE_DIE "nand.channels=1 nand.ways=1 nand.blocks=16 nand.pages=4 ftl.spare=50%%"

TEST(a_failed_program_moves_its_blocks_pages_and_is_tried_again)
{
    ftl_drive *drive = rig_drive(ONE_DIE " fault.failing_block=0 ftl.reserve_blocks=2");
    rig_write_byte(drive, 0, 1);
    rig_write_byte(drive, 1, 2);
    CHECK_CAUSES(rig_do(drive, FTL_WRITE, 2, 1), [FTL_CAUSE_CELL] = 500, [FTL_CAUSE_BUS] = 10,
                 [FTL_CAUSE_GC] = 510 + 2 * 570);
    CHECK(figure(drive, "flash.programs") == 3 + 1 + 2 &&
          figure(drive, "faults.grown_bad_blocks") == 1);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_SPARE_PERCENT), 50);
    rig_recover(drive);
    CHECK(rig_byte_at(drive, 0) == 1 && rig_byte_at(drive, 1) == 2);
    ftl_drive_free(drive);
}

TEST(a_replaced_block_no_longer_pairs_with_its_row)
{
    ftl_drive *drive =
        rig_drive(ONE_DIE " nand.planes=2 nand.multi_plane=on fault.failing_block=0");
    CHECK_EQUAL(rig_do(drive, FTL_WRITE, 0, 2).latency_ns, 520 * US);
    rig_do(drive, FTL_WRITE, 2, 4);
    CHECK_EQUAL(rig_do(drive, FTL_WRITE, 6, 2).latency_ns, 1020 * US);
    ftl_drive_free(drive);
}

TEST(the_drive_turns_read_only_when_a_planes_reserve_is_spent)
{
    ftl_drive *drive = rig_drive(ONE_DIE " ftl.reserve_blocks=3 fault.erase_failures=100%%");
    rig_write_byte(drive, 1, 9);
    unsigned writes = 0;
    while (writes++ < 1000 && rig_do(drive, FTL_WRITE, 0, 1).status == FTL_OK)
        continue;
    CHECK(ftl_health(drive, FTL_HEALTH_READ_ONLY) &&
          ftl_health(drive, FTL_HEALTH_SPARE_PERCENT) == 0);
    CHECK(figure(drive, "faults.grown_bad_blocks") == 3 && figure(drive, "host.write.errors") == 1);
    CHECK_EQUAL(rig_do(drive, FTL_TRIM, 1, 1).status, FTL_READ_ONLY);
    CHECK_EQUAL(rig_do(drive, FTL_FLUSH, 0, 0).status, FTL_OK);
    CHECK_EQUAL(rig_byte_at(drive, 1), 9);
    ftl_drive_free(drive);
}

TEST(blocks_wear_out_within_a_fifth_of_their_life)
{
    ftl_drive *drive = rig_drive(ONE_DIE " ftl.reserve_blocks=1 fault.wear_out=100");
    for (unsigned writes = 0; writes < 100000 && rig_do(drive, FTL_WRITE, 0, 1).status == FTL_OK;
         writes++)
        continue;
    CHECK_BETWEEN(figure(drive, "wear.max"), 80, 120);
    ftl_drive_free(drive);
}

TEST(factory_bad_blocks_are_replaced_from_the_start)
{
    ftl_drive *drive = rig_drive("fault.factory_bad_blocks=2%%"); /* 6 of 256, in 4 planes */
    CHECK(ftl_health(drive, FTL_HEALTH_BAD_BLOCKS) == 24 &&
          ftl_health(drive, FTL_HEALTH_GROWN_BAD_BLOCKS) == 0);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_SPARE_PERCENT), 100);
    ftl_drive_free(drive);
    CHECK_CONTAINS(rig_refusal("fault.factory_bad_blocks=2% ftl.reserve_blocks=6"), "at least 7");
    CHECK_CONTAINS(rig_refusal("fault.failing_block=1024"), "below 1024");
    CHECK_CONTAINS(rig_refusal("fault.unreadable_lba=393216"), "below 393216");
}

TEST(read_retries_grow_with_wear)
{
    for (uint32_t erases = 0; erases <= 1000; erases += 500) {
        ftl_drive *drive = rig_drive(ONE_DIE " nand.rated_erases=1000 fault.read_retries=4");
        cells_set_block(&drive->flash.cells, 0, erases, 0, NULL);
        rig_write_byte(drive, 0, 1);
        CHECK_CAUSES(rig_do(drive, FTL_READ, 0, 1), [FTL_CAUSE_CELL] = 50 + erases / 5,
                     [FTL_CAUSE_BUS] = 10);
        CHECK_EQUAL(figure(drive, "faults.read_retries"), erases / 250);
        ftl_drive_free(drive);
    }
}

TEST(a_named_sector_is_unreadable_and_its_neighbours_are_not)
{
    ftl_drive *drive = rig_drive(ONE_DIE " fault.unreadable_lba=9");
    rig_do(drive, FTL_WRITE, 0, 3);
    for (uint64_t sector = 8; sector <= 10; sector++)
        CHECK_EQUAL(
            rig_request(drive, (ftl_request){FTL_READ, 0, sector * 512, 512, NULL, NULL}).status,
            sector == 9 ? FTL_UNREADABLE : FTL_OK);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 3).status, FTL_UNREADABLE);
    CHECK(figure(drive, "host.read.errors") == 2 &&
          ftl_health(drive, FTL_HEALTH_MEDIA_ERRORS) == 2);
    ftl_drive_free(drive);
}

/* Of 49,152 pages, 1% is 492, with a standard deviation of 22. */
TEST(pages_are_unreadable_at_the_given_rate)
{
    ftl_drive *drive = rig_drive("fault.read_failures=1%%");
    rig_precondition(drive, "fill");
    for (uint64_t unit = 0; unit < drive->settings->host_units; unit++)
        rig_do(drive, FTL_READ, unit, 1);
    CHECK_BETWEEN(figure(drive, "host.read.errors"), 492 - 88, 492 + 88);
    ftl_drive_free(drive);
}

/* Sets of two blocks. Block 0 fails during the first fill, and its set is later free again. */
TEST(vbp_fast_keeps_vblocks_out_of_a_set_with_a_bad_block)
{
    ftl_drive *drive = rig_drive("nand.ways=1 nand.pages=4 nand.blocks=40 ftl.spare=60%% "
                                 "ftl.scheme=vbp-fast hybrid.log_blocks=2 fault.failing_block=0");
    uint64_t random = 1;
    rig_do(drive, FTL_WRITE, 0, drive->settings->host_units);
    rig_random(drive, FTL_WRITE, 3000, 1, &random);
    CHECK(figure(drive, "faults.bad_blocks") == 1 && figure(drive, "wear.mean") > 10);
    CHECK(drive->flash.blocks[0].label == 0 && drive->flash.cells.blocks[0].erases > 0);
    ftl_drive_free(drive);
}
