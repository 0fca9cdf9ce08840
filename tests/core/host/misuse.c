/* SPDX-License-Identifier: MIT */
/* A call that breaks a rule of nvme-ftl.h changes nothing, and says so. */
#include "rig.h"

#include <unistd.h>

static const ftl_request first_unit = {.op = FTL_WRITE, .size_bytes = 4 * KIB};
static ftl_error error;

static void misuse_from_completion(void *owner, const ftl_completion *completion)
{
    ftl_drive *drive = *(ftl_drive **)owner;
    uint64_t now_ns = completion->completion_ns;
    CHECK_EQUAL(ftl_submit(drive, &first_unit, now_ns + 1), FTL_INVALID);
    if (now_ns == 510 * US)
        CHECK_EQUAL(ftl_submit(drive, &first_unit, now_ns), FTL_OK);
    CHECK(ftl_run_until_completion(drive) == FTL_NEVER);
    ftl_run_until(drive, FTL_NEVER);
    CHECK_EQUAL(rig_now(drive), now_ns);
    CHECK(!ftl_cut_power(drive, &error));
    CHECK_CONTAINS(error.message, "from a completion");
    CHECK(!ftl_drive_save_as(drive, scratch_path("never.img"), &error));
    CHECK_CONTAINS(error.message, "from a completion");
}

TEST(a_completion_can_submit_for_now_and_do_nothing_else)
{
    ftl_drive *drive = rig_drive_with("", 1, misuse_from_completion, &drive);
    CHECK_EQUAL(ftl_submit(drive, &first_unit, 0), FTL_OK);
    rig_drain(drive);
    CHECK_EQUAL(figure(drive, "virtual_ns"), 2 * 510 * US);
    CHECK_CONTAINS(ftl_drive_note(drive), "was ignored");
    ftl_drive_free(drive);
}

TEST(ageing_is_refused_after_a_request_without_power_and_beyond_the_drive)
{
    ftl_drive *drive = rig_drive(" ");
    ftl_place(drive, 192 * KIB * KIB, 1);
    CHECK_CONTAINS(ftl_drive_note(drive), "beyond the drive");
    CHECK(ftl_cut_power(drive, &error) && !ftl_precondition(drive, "fill", NULL, NULL, &error));
    CHECK_CONTAINS(error.message, "no power");
    ftl_power_on(drive);
    rig_do(drive, FTL_READ, 0, 1);
    CHECK(!ftl_precondition(drive, "fill", NULL, NULL, &error));
    CHECK_CONTAINS(error.message, "has begun to work");
    ftl_place(drive, 0, 4 * KIB);
    CHECK_CONTAINS(ftl_drive_note(drive), "has begun to work");
    CHECK(ftl_drive_is_new(drive));
    ftl_drive_free(drive);
}

TEST(unknown_flags_are_refused)
{
    CHECK(!rig_open("", scratch_path("flags.img"), 4, &error));
    CHECK_CONTAINS(error.message, "flags 0x4");
    CHECK(access(scratch_path("flags.img"), F_OK) != 0);
    ftl_drive *drive = rig_drive(" ");
    ftl_request request = first_unit;
    request.flags = FTL_FUA << 1;
    CHECK_EQUAL(ftl_submit(drive, &request, 0), FTL_INVALID);
    CHECK(ftl_next_event(drive) == FTL_NEVER);
    ftl_drive_free(drive);
}

TEST(a_configuration_answers_only_once_resolved_and_for_keys_that_exist)
{
    ftl_config *config = ftl_config_load("textbook", &error);
    CHECK(ftl_config_number(config, "nand.ways") == UINT64_MAX &&
          !ftl_config_text(config, "ftl.scheme") && !ftl_config_describe(config));
    CHECK(ftl_config_resolve(config, false, &error));
    CHECK(ftl_config_number(config, "nand.wayz") == UINT64_MAX &&
          !ftl_config_text(config, "nand.ways"));
    CHECK_EQUAL(ftl_config_number(config, "nand.ways"), 2);
    ftl_config_free(config);
}

TEST(the_clock_stops_at_its_end_and_never_wraps)
{
    ftl_drive *drive = rig_drive(" ");
    ftl_run_until(drive, FTL_NEVER - 1);
    CHECK(rig_now(drive) == FTL_MAX_TIME_NS);
    CHECK_EQUAL(rig_do(drive, FTL_WRITE, 0, 1).latency_ns, 510 * US);
    ftl_drive_free(drive);
}
