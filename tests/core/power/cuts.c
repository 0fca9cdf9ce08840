/* SPDX-License-Identifier: MIT */
/* Power cuts on one die of `textbook` with 8 blocks of 4 pages, worked out by hand. */
#include "rig.h"

#define TINY "nand.channels=1 nand.ways=1 nand.blocks=8 nand.pages=4 ftl.spare=60%%"

/* A scan reads a page's 12-byte record: 50 us in the cells, and 30 ns on the bus. */
#define SCAN_NS (50 * US + 30)

static void start_writing(ftl_drive *drive, uint64_t unit, uint8_t *data)
{
    ftl_request write = {FTL_WRITE, 0, unit * 4 * KIB, 4 * KIB, NULL, NULL};
    write.data = data;
    CHECK_EQUAL(ftl_submit(drive, &write, rig_now(drive)), FTL_OK);
}

TEST(a_program_counts_only_once_it_has_finished)
{
    static uint8_t twos[4 * KIB] = {[4 * KIB - 1] = 2};
    for (uint64_t cut_ns = 510 * US - 1; cut_ns <= 510 * US; cut_ns++) {
        ftl_drive *drive = rig_drive(TINY);
        rig_write_byte(drive, 0, 1);
        start_writing(drive, 0, twos);
        ftl_run_until(drive, rig_now(drive) + cut_ns);
        rig_recover(drive);
        CHECK_EQUAL(rig_byte_at(drive, 0), cut_ns == 510 * US ? 2 : 1);
        CHECK(ftl_health(drive, FTL_HEALTH_POWER_CUTS) == 1 &&
              ftl_health(drive, FTL_HEALTH_POWER_CYCLES) == 2);
        ftl_drive_free(drive);
    }
}

/* Block 0 is full and dead, block 1 has one page, and six are blank: 4 + 2 + 6 reads, and an erase.
 */
static ftl_drive *drive_with_a_dead_block(void)
{
    ftl_drive *drive = rig_drive(TINY);
    for (uint8_t byte = 1; byte <= 5; byte++)
        rig_write_byte(drive, 0, byte);
    rig_power_cycle(drive);
    return drive;
}

TEST(requests_wait_for_recovery)
{
    ftl_drive *drive = drive_with_a_dead_block();
    uint64_t recovery_ns = 12 * SCAN_NS + 3 * MS;
    struct outcome read = rig_do(drive, FTL_READ, 0, 1);
    CHECK_EQUAL(read.latency_ns, recovery_ns + 60 * US);
    CHECK_EQUAL(read.causes_ns[FTL_CAUSE_MAP], recovery_ns);
    CHECK_EQUAL(figure(drive, "recovery.ns"), recovery_ns);
    CHECK(figure(drive, "recovery.flash_reads") == 12 &&
          figure(drive, "recovery.flash_erases") == 1);
    ftl_drive_free(drive);
}

TEST(a_cut_in_recovery_leaves_its_erase_undone_or_torn)
{
    /* Before the erase, in it, and after it. A torn block is scanned in full, and a blank one is
     * not. */
    static const uint64_t cases[][3] = {
        {12 * SCAN_NS, 4, 12}, {12 * SCAN_NS + MS, 0, 12}, {12 * SCAN_NS + 3 * MS, 0, 9}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        ftl_drive *drive = drive_with_a_dead_block();
        ftl_error error;
        ftl_run_until(drive, rig_now(drive) + cases[index][0]);
        CHECK(ftl_cut_power(drive, &error));
        CHECK_EQUAL(drive->flash.cells.blocks[0].finished_pages, cases[index][1]);
        ftl_power_on(drive);
        CHECK_EQUAL(figure(drive, "recovery.flash_reads"), cases[index][2]);
        CHECK(rig_byte_at(drive, 0) == 5 && ftl_health(drive, FTL_HEALTH_TOTAL_ERASES) == 1);
        ftl_drive_free(drive);
    }
}

TEST(protection_saves_the_buffer_and_makes_flush_and_fua_free)
{
    for (int is_protected = 0; is_protected < 2; is_protected++) {
        ftl_drive *drive =
            rig_drive(TINY " buffer.size=64KiB buffer.protected=%s", is_protected ? "on" : "off");
        uint64_t cost_ns = is_protected ? 0 : 510 * US;
        CHECK_EQUAL(rig_request(drive, (ftl_request){FTL_WRITE, FTL_FUA, 0, 4 * KIB, NULL, NULL})
                        .latency_ns,
                    cost_ns);
        rig_write_byte(drive, 1, 7);
        CHECK_EQUAL(rig_do(drive, FTL_FLUSH, 0, 0).latency_ns, cost_ns);
        rig_write_byte(drive, 2, 8);
        rig_do(drive, FTL_TRIM, 1, 1);
        rig_recover(drive);
        CHECK_EQUAL(rig_byte_at(drive, 1), is_protected ? 0 : 7);
        CHECK_EQUAL(rig_byte_at(drive, 2), is_protected ? 8 : 0);
        ftl_drive_free(drive);
    }
}

TEST(a_read_with_fua_commits_the_write_or_trim_that_it_finds)
{
    ftl_request read = {FTL_READ, FTL_FUA, 0, 4 * KIB, NULL, NULL};
    ftl_drive *drive = rig_drive(TINY " buffer.size=64KiB");
    rig_write_byte(drive, 0, 7);
    CHECK_EQUAL(rig_request(drive, read).latency_ns, 510 * US); /* the program */
    CHECK_EQUAL(rig_request(drive, read).latency_ns, 60 * US);  /* an ordinary read */
    rig_recover(drive);
    CHECK_EQUAL(rig_byte_at(drive, 0), 7);
    rig_do(drive, FTL_TRIM, 0, 1);
    rig_request(drive, read);
    rig_recover(drive);
    CHECK_EQUAL(rig_byte_at(drive, 0), 0);
    ftl_drive_free(drive);
}

TEST(a_drive_without_power_takes_no_request_and_one_without_records_no_cut)
{
    ftl_error error;
    ftl_drive *drive = rig_drive(TINY);
    CHECK(ftl_cut_power(drive, &error));
    CHECK_EQUAL(ftl_submit(drive, &(ftl_request){.op = FTL_FLUSH}, 0), FTL_POWERED_OFF);
    ftl_drive_free(drive);
    drive = rig_drive(TINY " media.data=none");
    CHECK(!ftl_cut_power(drive, &error));
    CHECK_CONTAINS(error.message, "media.data=keep");
    ftl_drive_free(drive);
}
