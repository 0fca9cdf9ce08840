/* SPDX-License-Identifier: MIT */
/* Parity across dies: its space, its programs, its contents, and what a failed die costs. */
#include "media/parity.h"
#include "rig.h"

/* Four dies with a channel each, so that a stripe's pages all move at once. */
#define FOUR "nand.channels=4 nand.ways=1 nand.blocks=32 nand.pages=12 "

static void fail_die_of(ftl_drive *drive, uint64_t unit)
{
    flash_fail_die(&drive->flash,
                   rig_plane_of(drive, unit) / (uint32_t)drive->settings->nand.planes);
}

/* Units 0, 1 and 2 hold 1, 2 and 4, in one stripe. */
static ftl_drive *one_stripe(const char *more)
{
    ftl_drive *drive = rig_drive(FOUR "parity.stripe=3 buffer.size=64KiB %s", more);
    for (unsigned unit = 0; unit < 3; unit++)
        rig_write_byte(drive, unit, (uint8_t)(1 << unit));
    rig_do(drive, FTL_FLUSH, 0, 0);
    return drive;
}

TEST(parity_takes_its_share_of_the_capacity)
{
    ftl_drive *drive = rig_drive(FOUR "parity.stripe=3");
    CHECK_EQUAL(drive->settings->host_units, 4 * 32 * 12 * 3 / 4 * 3 / 4); /* and 25% spare */
    ftl_drive_free(drive);
}

/* The drive is written over three times, so GC erases but copies nothing. */
TEST(sequential_writes_amplify_by_one_parity_page_a_stripe)
{
    for (unsigned stripe = 1; stripe <= 3; stripe++) {
        ftl_drive *drive = rig_drive(
            FOUR "nand.planes=2 nand.multi_plane=on buffer.size=256KiB parity.stripe=%u", stripe);
        for (uint32_t unit = 0; unit < 3 * drive->settings->host_units; unit++)
            rig_do(drive, FTL_WRITE, unit % drive->settings->host_units, 1);
        rig_drain(drive);
        CHECK(figure(drive, "flash.erases") > 0);
        CHECK_BETWEEN(figure(drive, "flash.write_amplification") * stripe / (stripe + 1), 0.999,
                      1.001);
        ftl_drive_free(drive);
    }
}

TEST(a_parity_page_is_the_exclusive_or_of_its_stripe_and_is_what_rebuilds)
{
    ftl_drive *drive = one_stripe("");
    struct flash *flash = &drive->flash;
    physical_address first = rig_locate(drive, 0);
    physical_address sum =
        parity_member(flash->parity, parity_stripe_of(flash->parity, first), 3, first);
    CHECK_EQUAL(contents_bytes(&flash->contents, flash_contents(flash, sum))[4095], 1 ^ 2 ^ 4);
    fail_die_of(drive, 0);
    CHECK_EQUAL(rig_byte_at(drive, 0), 1);
    flash_amend(flash, sum, ZEROES);
    CHECK_EQUAL(rig_byte_at(drive, 0), 2 ^ 4);
    ftl_drive_free(drive);
}

/* On one channel the three reads share 50 us in the cells, and take 10 us each on the bus. */
TEST(a_read_of_a_failed_die_reads_the_rest_of_its_stripe)
{
    ftl_drive *drive = one_stripe("nand.channels=1 nand.ways=4");
    fail_die_of(drive, 1);
    ftl_reset_counters(drive);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 1).latency_ns, 60 * US);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 1, 1).latency_ns, 80 * US);
    CHECK(figure(drive, "flash.reads") == 1 + 3 && figure(drive, "parity.rebuilds") == 1);
    ftl_drive_free(drive);
}

TEST(a_second_failed_die_or_one_without_parity_gives_errors)
{
    ftl_drive *drives[] = {one_stripe(""), one_stripe("parity.stripe=0")};
    fail_die_of(drives[0], 1);
    for (size_t index = 0; index < COUNT_OF(drives); index++) {
        fail_die_of(drives[index], 0);
        CHECK_EQUAL(rig_do(drives[index], FTL_READ, 0, 1).status, FTL_UNREADABLE);
        CHECK_EQUAL(rig_byte_at(drives[index], 2), 4);
        ftl_drive_free(drives[index]);
    }
}

/* A page is lost if it is unreadable, and so is one of three others: 10% * (1 - 0.9^3) = 2.7%. */
TEST(parity_rebuilds_an_unreadable_page_unless_its_stripe_has_another)
{
    ftl_drive *drive = rig_drive(FOUR "nand.blocks=400 parity.stripe=3 fault.read_failures=10%%");
    uint32_t units = drive->settings->host_units;
    rig_precondition(drive, "fill");
    for (uint32_t unit = 0; unit < units; unit++)
        rig_do(drive, FTL_READ, unit, 1);
    CHECK_BETWEEN(figure(drive, "parity.rebuilds") / units, 0.09, 0.11);
    CHECK_BETWEEN(figure(drive, "host.read.errors") / units, 0.022, 0.032);
    ftl_drive_free(drive);
}

/* The page takes 510 us, and then so does its parity. */
TEST(a_lone_write_that_must_be_safe_closes_its_stripe)
{
    ftl_drive *drive = rig_drive(FOUR "parity.stripe=3");
    CHECK_CAUSES(rig_do(drive, FTL_WRITE, 0, 1), [FTL_CAUSE_CELL] = 1000, [FTL_CAUSE_BUS] = 20);
    CHECK(figure(drive, "parity.programs") == 1 && figure(drive, "parity.skipped_pages") == 2);
    ftl_drive_free(drive);
}

/* The second write's page is on flash at the cut, and its parity is not. */
TEST(a_page_without_its_parity_is_not_recovered)
{
    ftl_drive *drive = rig_drive(FOUR "parity.stripe=3");
    rig_write_byte(drive, 0, 7);
    rig_submit(drive, FTL_WRITE, 0, 1, rig_now(drive), NULL);
    ftl_run_until(drive, rig_now(drive) + 600 * US);
    rig_recover(drive);
    CHECK_EQUAL(rig_byte_at(drive, 0), 7);
    ftl_drive_free(drive);
}

TEST(a_built_steady_state_amplifies_as_a_written_one_does)
{
    double amplification[2];
    for (int is_built = 0; is_built < 2; is_built++) {
        ftl_drive *drive = rig_drive(FOUR "nand.blocks=100 nand.pages=61 parity.stripe=2 "
                                          "buffer.size=256KiB media.data=none age.steady=%s",
                                     is_built ? "built" : "written");
        rig_precondition(drive, "steady");
        flash_fail_die(&drive->flash, 2);
        rig_random(drive, FTL_WRITE, 8000, 16, &(uint64_t){1});
        rig_drain(drive);
        drive->scheme->type->check(drive->scheme);
        CHECK_EQUAL(figure(drive, "faults.lost_units"), 0);
        amplification[is_built] = figure(drive, "flash.write_amplification");
        ftl_drive_free(drive);
    }
    CHECK_BETWEEN(amplification[1] / amplification[0], 0.95, 1.05);
}

TEST(what_cannot_go_with_parity_is_refused_by_name)
{
    CHECK_CONTAINS(rig_refusal("parity.stripe=4"),
                   "needs 5 dies, with its parity, and the drive has 4. It must be from 0 to 3");
    CHECK_CONTAINS(rig_refusal("parity.stripe=3 ftl.scheme=dftl"), "only to ftl.scheme=page");
    CHECK_CONTAINS(rig_refusal("parity.stripe=3 fdp.handles=2"), "needs fdp.handles=0");
    CHECK_CONTAINS(rig_refusal("parity.stripe=3 gc.span=die"), "parity.stripe=0");
}
