/* SPDX-License-Identifier: MIT */
/* Namespaces, sanitize, self-tests, and the requests that stay off the link. */
#include "rig.h"
#include "support/fatal.h"

#include <stdlib.h>
#include <string.h>

#define UNIT UINT64_C(4096)

static ftl_error error;

static ftl_status order(ftl_drive *drive, ftl_action action, uint64_t nsid, uint64_t units)
{
    return ftl_manage(drive, &(ftl_order){action, nsid, units * UNIT, .lba_bytes = UNIT});
}

static uint64_t unit_of(ftl_drive *drive, uint32_t nsid, uint64_t unit)
{
    return ftl_locate(drive, nsid, unit * UNIT, &(uint64_t){0}) / UNIT;
}

static double steady_amplification(ftl_drive *drive, uint64_t units)
{
    uint64_t random = 1;
    for (uint64_t turn = 0; turn < 9 * units; turn++) {
        if (turn == 6 * units)
            ftl_reset_counters(drive);
        rig_do(drive, FTL_WRITE, turn < units ? turn : random_below(&random, units), 1);
    }
    double amplification = figure(drive, "flash.write_amplification");
    ftl_drive_free(drive);
    return amplification;
}

TEST(space_in_no_namespace_is_spare)
{
    /* Of 16,384 raw units, 90% x 70% is 63%. */
    ftl_drive *drive = rig_drive("nand.blocks=64 ftl.spare=10%%");
    uint64_t units = drive->settings->host_units * 7 / 10;
    rig_precondition(drive, "steady");
    CHECK_EQUAL(order(drive, FTL_DELETE_NAMESPACE, 1, 0), FTL_OK);
    CHECK_EQUAL(order(drive, FTL_CREATE_NAMESPACE, 1, units), FTL_OK);
    double by_namespace = steady_amplification(drive, units);
    double by_key = steady_amplification(rig_drive("nand.blocks=64 ftl.spare=37%%"), units);
    CHECK_BETWEEN(by_namespace / by_key, 0.97, 1.03);
    CHECK(by_key > 1.3);
}

TEST(a_namespace_takes_scattered_space_and_a_refused_order_changes_nothing)
{
    ftl_drive *drive = rig_drive("nand.blocks=64"); /* 12,288 units */
    CHECK_EQUAL(order(drive, FTL_CREATE_NAMESPACE, 2, 1), FTL_NO_CAPACITY);
    CHECK_EQUAL(order(drive, FTL_CREATE_NAMESPACE, 1, 1), FTL_NO_SUCH_NAMESPACE);
    CHECK_EQUAL(order(drive, FTL_DELETE_NAMESPACE, 2, 0), FTL_NO_SUCH_NAMESPACE);
    CHECK_EQUAL(ftl_manage(drive, &(ftl_order){FTL_FORMAT_NAMESPACE, 1, .lba_bytes = 1024}),
                FTL_NO_SUCH_FORMAT);
    rig_write_byte(drive, 5, 7);
    rig_submit(drive, FTL_WRITE, 0, 1, rig_now(drive), NULL);
    CHECK_EQUAL(order(drive, FTL_DELETE_NAMESPACE, 1, 0), FTL_BUSY);
    CHECK_EQUAL(order(drive, FTL_SANITIZE, 0, 0), FTL_BUSY);
    CHECK(rig_byte_at(drive, 5) == 7 && !ftl_is_divided(drive));

    rig_drain(drive);
    order(drive, FTL_DELETE_NAMESPACE, FTL_ALL_NAMESPACES, 0);
    for (uint64_t nsid = 1; nsid <= 3; nsid++)
        order(drive, FTL_CREATE_NAMESPACE, nsid, 4096);
    order(drive, FTL_DELETE_NAMESPACE, 1, 0);
    order(drive, FTL_DELETE_NAMESPACE, 3, 0);
    CHECK_EQUAL(order(drive, FTL_CREATE_NAMESPACE, 1, 8193), FTL_NO_CAPACITY);
    CHECK_EQUAL(order(drive, FTL_CREATE_NAMESPACE, 1, 8192), FTL_OK);
    CHECK(unit_of(drive, 1, 4095) == 4095 && unit_of(drive, 1, 4096) == 8192);
    rig_do(drive, FTL_WRITE, 4090, 10);
    CHECK_EQUAL(ftl_namespace_used_bytes(drive, 1), 6 * UNIT);
    CHECK_EQUAL(ftl_namespace_used_bytes(drive, 2), 4 * UNIT);
    ftl_drive_free(drive);
}

TEST(a_cut_that_loses_a_deletions_trim_does_not_cost_the_spare)
{
    ftl_drive *drive = rig_drive("nand.blocks=64 buffer.size=1MiB");
    rig_precondition(drive, "fill");
    order(drive, FTL_DELETE_NAMESPACE, 1, 0);
    rig_recover(drive);
    rig_drain(drive);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_USED_BYTES), 0);
    ftl_drive_free(drive);
}

static size_t units_of_byte_in(const char *path, uint8_t byte)
{
    uint8_t unit[UNIT];
    size_t count = 0;
    FILE *file = fopen(path, "r");
    ENSURE(file);
    while (fread(unit, sizeof unit, 1, file) == 1)
        count += unit[0] == byte && memcmp(unit, unit + 1, sizeof unit - 1) == 0;
    fclose(file);
    return count;
}

TEST(a_deleted_namespace_leaves_the_images_own_file_and_its_neighbour_stays)
{
    char *path = strdup(scratch_path("deleted.img"));
    ftl_drive *drive = rig_open("nand.blocks=64", path, 0, &error);
    order(drive, FTL_DELETE_NAMESPACE, 1, 0);
    for (uint32_t nsid = 1; nsid <= 2; nsid++)
        order(drive, FTL_CREATE_NAMESPACE, nsid, 100);
    for (uint32_t turn = 0; turn < 400; turn++) /* interleaved, and each twice */
        rig_write_byte(drive, unit_of(drive, 1 + turn % 2, turn / 4), 0xa1 + turn % 2);
    CHECK(ftl_drive_save(drive, &error));
    CHECK_EQUAL(units_of_byte_in(path, 0xa1), 200);
    order(drive, FTL_DELETE_NAMESPACE, 1, 0);
    CHECK(ftl_drive_save(drive, &error));
    ftl_drive_free(drive);
    CHECK(units_of_byte_in(path, 0xa1) == 0 && units_of_byte_in(path, 0xa2) == 200);

    drive = rig_open("nand.blocks=64", path, 0, &error);
    CHECK(!ftl_find_namespace(drive, 1) && rig_byte_at(drive, unit_of(drive, 2, 99)) == 0xa2);
    ftl_drive_free(drive);
    free(path);
}

TEST(an_overwrite_takes_the_time_of_its_programs_and_erases)
{
    ftl_drive *drive = rig_drive("nand.channels=1 nand.ways=1 nand.blocks=32");
    rig_do(drive, FTL_WRITE, 0, 1);
    uint64_t start_ns = rig_now(drive);
    CHECK_EQUAL(ftl_manage(drive, &(ftl_order){FTL_SANITIZE, .passes = 2}), FTL_OK);
    /* A pass programs 32 x 64 pages at 510 us. The erases are 1 + 32 + 32, at 3 ms. */
    uint64_t whole_ns = 510 * US * 2 * 32 * 64 + 65 * (3 * MS);
    ftl_run_until(drive, start_ns + whole_ns / 2);
    ftl_sanitize_status halfway = ftl_sanitize_report(drive);
    CHECK(halfway.is_running && halfway.passes_done == 1 && !halfway.is_untouched);
    CHECK_BETWEEN(halfway.progress, 0.3 * FTL_WHOLE_PROGRESS, 0.6 * FTL_WHOLE_PROGRESS);
    rig_drain(drive);
    CHECK_EQUAL(rig_now(drive) - start_ns, whole_ns);
    CHECK(ftl_sanitize_report(drive).is_untouched);
    rig_do(drive, FTL_WRITE, 0, 1);
    CHECK(!ftl_sanitize_report(drive).is_untouched);
    ftl_drive_free(drive);
}

TEST(a_self_test_reads_each_page_and_gets_in_the_way)
{
    ftl_drive *drive = rig_drive("nand.channels=1 nand.ways=1 nand.blocks=32");
    rig_do(drive, FTL_WRITE, 0, 100);
    uint64_t start_ns = rig_now(drive);
    CHECK_EQUAL(order(drive, FTL_START_EXTENDED_TEST, 1, 0), FTL_OK);
    CHECK_EQUAL(order(drive, FTL_START_SHORT_TEST, 1, 0), FTL_TEST_IS_RUNNING);
    ftl_run_until(drive, start_ns + 10 * US);
    CHECK_CAUSES(rig_do(drive, FTL_READ, 7, 1), [FTL_CAUSE_CELL] = 50, [FTL_CAUSE_BUS] = 10,
                 [FTL_CAUSE_GC] = 50);
    rig_drain(drive);
    CHECK_EQUAL(rig_now(drive) - start_ns, 101 * (60 * US));
    CHECK_EQUAL(ftl_test_report(drive).results->outcome, FTL_TEST_PASSED);
    ftl_drive_free(drive);
}

TEST(a_self_test_says_what_ended_it)
{
    static const struct {
        ftl_action test, other;
        ftl_test_outcome outcome;
    } cases[] = {
        {FTL_START_SHORT_TEST, FTL_RESET_CONTROLLER, FTL_TEST_RESET},
        {FTL_START_EXTENDED_TEST, FTL_RESET_CONTROLLER, FTL_TEST_PASSED},
        {FTL_START_EXTENDED_TEST, FTL_ABORT_TEST, FTL_TEST_ABORTED},
        {FTL_START_EXTENDED_TEST, FTL_DELETE_NAMESPACE, FTL_TEST_NAMESPACE_REMOVED},
        {FTL_START_SHORT_TEST, FTL_FORMAT_NAMESPACE, FTL_TEST_FORMATTED},
        {FTL_START_SHORT_TEST, FTL_SANITIZE, FTL_TEST_SANITIZED},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        ftl_drive *drive = rig_drive("nand.blocks=32");
        rig_do(drive, FTL_WRITE, 0, 100);
        order(drive, cases[index].test, 1, 0);
        ftl_run_until(drive, rig_now(drive) + 100 * US);
        CHECK_EQUAL(order(drive, cases[index].other, 1, 0), FTL_OK);
        rig_drain(drive);
        CHECK_EQUAL(ftl_test_report(drive).result_count, 1);
        CHECK_EQUAL(ftl_test_report(drive).results->outcome, cases[index].outcome);
        ftl_drive_free(drive);
    }
}

TEST(a_copy_and_a_verify_stay_off_the_link_and_a_compare_crosses_it)
{
    ftl_drive *drive = rig_drive("host.link_rate=40.96MB/s"); /* 100 us a unit */
    CHECK_CAUSES(rig_request(drive, (ftl_request){FTL_WRITE, FTL_NO_LINK, .size_bytes = UNIT}),
                 [FTL_CAUSE_CELL] = 500, [FTL_CAUSE_BUS] = 10);
    CHECK_CAUSES(rig_request(drive, (ftl_request){FTL_READ, FTL_NO_LINK, .size_bytes = UNIT}),
                 [FTL_CAUSE_CELL] = 50, [FTL_CAUSE_BUS] = 10);
    CHECK_CAUSES(rig_request(drive, (ftl_request){FTL_READ, FTL_COMPARE, .size_bytes = UNIT}),
                 [FTL_CAUSE_CELL] = 50, [FTL_CAUSE_BUS] = 10, [FTL_CAUSE_LINK] = 100);
    CHECK(drive->host.link[FROM_HOST].busy_ns == 100 * US && !drive->host.link[TO_HOST].busy_ns);
    ftl_drive_free(drive);
}

TEST(a_cut_while_a_trim_is_being_logged_brings_back_no_spoiled_data)
{
    ftl_drive *drive = rig_drive("buffer.size=1MiB");
    ftl_request read = {FTL_READ, .size_bytes = UNIT};
    rig_write_byte(drive, 0, 7);
    rig_do(drive, FTL_FLUSH, 0, 0);
    rig_request(drive, (ftl_request){FTL_WRITE_ZEROES, FTL_UNCORRECTABLE, .size_bytes = UNIT});
    rig_recover(drive); /* which loses its trim, so the 7 is still on flash */
    CHECK_EQUAL(rig_request(drive, read).status, FTL_UNREADABLE);
    rig_do(drive, FTL_TRIM, 0, 1);
    rig_submit(drive, FTL_FLUSH, 0, 0, rig_now(drive), NULL);
    ftl_run_until(drive, rig_now(drive) + 100 * US); /* of the bitmap's 510 */
    rig_recover(drive);
    CHECK_EQUAL(rig_request(drive, read).status, FTL_UNREADABLE);
    ftl_drive_free(drive);
}

static ftl_drive *two_namespaces_of_100_units(void)
{
    ftl_drive *drive = rig_drive("nand.blocks=32");
    order(drive, FTL_DELETE_NAMESPACE, 1, 0);
    for (uint32_t nsid = 1; nsid <= 2; nsid++)
        order(drive, FTL_CREATE_NAMESPACE, nsid, 100);
    return drive;
}

TEST(a_fault_keeps_to_its_namespace)
{
    ftl_drive *drive = two_namespaces_of_100_units();
    CHECK(!ftl_arm_fault(drive, "unreadable,namespace=2,offset=400KiB", &error));
    CHECK_CONTAINS(error.message, "no namespace 2 with that range");
    CHECK(ftl_arm_fault(drive, "unreadable,namespace=2,offset=8KiB", &error));
    CHECK(ftl_arm_fault(drive, "error,op=write,namespace=2", &error));
    CHECK_EQUAL(rig_do(drive, FTL_READ, 2, 1).status, FTL_OK);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 102, 1).status, FTL_UNREADABLE);
    CHECK_EQUAL(rig_do(drive, FTL_WRITE, 99, 1).status, FTL_OK);
    CHECK_EQUAL(rig_do(drive, FTL_WRITE, 100, 1).status, FTL_FAILED);
    ftl_drive_free(drive);
}

TEST(a_write_is_misdirected_to_an_offset_of_its_own_namespace)
{
    ftl_drive *drive = two_namespaces_of_100_units();
    CHECK(!ftl_arm_fault(drive, "misdirected,namespace=2,to=400KiB", &error));
    CHECK(ftl_arm_fault(drive, "misdirected,namespace=2,to=8KiB", &error));
    rig_write_byte(drive, 150, 7);
    CHECK_EQUAL(rig_byte_at(drive, 102), 7);
    CHECK_EQUAL(rig_byte_at(drive, 2), 0);
    ftl_drive_free(drive);
}

TEST(a_model_name_is_what_identify_and_a_profile_can_hold)
{
    CHECK_CONTAINS(rig_refusal("host.model=a;b"), "ASCII letters");
    CHECK_CONTAINS(rig_refusal("host.model=12345678901234567890123456789012345678901"), "1 to 40");
    ftl_config *config = rig_config("profile=samsung-980-pro", &error);
    CHECK_CONTAINS(ftl_config_text(config, "host.model"), "nvme-ftl model of Samsung 980 PRO");
    ftl_config_free(config);
}
