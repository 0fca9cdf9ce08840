/* SPDX-License-Identifier: MIT */
/* What a cap does to a load. */
#include "powered.h"

static ftl_drive *loaded(const char *settings, ftl_op op, uint64_t count)
{
    ftl_drive *drive = rig_drive(POWERED "%s", settings);
    uint64_t random = 1;
    if (op == FTL_READ)
        rig_precondition(drive, "fill");
    rig_random(drive, op, count, 32, &random);
    return drive;
}

TEST(a_cap_that_leaves_no_power_is_refused_with_the_limit)
{
    CHECK_CONTAINS(rig_refusal(POWERED "power.cap_0=900mW"), "must be at least 1.044W");
    CHECK_CONTAINS(rig_refusal(POWERED "power.cap_0=3W power.cap_1=1W"), "power.cap_1 (1W)");
    CHECK_CONTAINS(rig_refusal(POWERED "power.cap_0=3W power.cap_1=4W"), "at most power.cap_0");
    CHECK_CONTAINS(rig_refusal(POWERED "power.sleep_1=2W"), "at most power.idle (1W)");
    CHECK_CONTAINS(rig_refusal(SLEEPY "power.state=4"), "whose last is 3");
    CHECK_CONTAINS(rig_refusal("power.idle=3"), "has no unit");
}

TEST(a_cap_above_the_peak_changes_no_time)
{
    ftl_drive *unlimited = loaded("", FTL_WRITE, 500);
    ftl_drive *capped = loaded("power.cap_0=5.4W", FTL_WRITE, 500);
    CHECK_EQUAL(figure(capped, "virtual_ns"), figure(unlimited, "virtual_ns"));
    CHECK_EQUAL(figure(capped, "power.held_ns"), 0);
    ftl_drive_free(unlimited);
    ftl_drive_free(capped);
}

/* 2.2 W of the 4.4 above idle is half, so 2 of the 4 planes program, for 500 us each. */
TEST(a_cap_lets_its_share_of_the_planes_program)
{
    ftl_drive *drive = loaded("power.cap_0=3.2W ftl.allocation=F", FTL_WRITE, 4000);
    CHECK_NEAR(figure(drive, "host.write.iops"), 2 / 500e-6, 0.01);
    CHECK_NEAR(figure(drive, "energy.watts"), 1 + 4000 * 502e-6, 0.01);
    CHECK(figure(drive, "host.write.causes_ns.controller") > 0);
    ftl_drive_free(drive);
}

TEST(a_lone_write_does_not_wait_for_a_cap_that_it_fits)
{
    ftl_drive *drive = rig_drive(POWERED "power.cap_0=3.2W");
    for (uint64_t unit = 0; unit < 100; unit++)
        CHECK_EQUAL(rig_do(drive, FTL_WRITE, unit, 1).latency_ns, 510 * US);
    ftl_drive_free(drive);
}

/* An eighth of the 4.4 W is half a plane, so a program waits for as long as it takes. */
TEST(the_wait_for_power_is_the_controllers)
{
    ftl_drive *drive = rig_drive(POWERED "power.cap_0=1.55W");
    CHECK_CAUSES(rig_do(drive, FTL_WRITE, 0, 1), [FTL_CAUSE_CELL] = 500, [FTL_CAUSE_BUS] = 10,
                 [FTL_CAUSE_CONTROLLER] = 500);
    CHECK_EQUAL(figure(drive, "power.held_ns"), 500 * US);
    CHECK_MICROJOULES(drive, "energy.by_class.host", 502);
    ftl_drive_free(drive);
}

/* A read takes 27 uJ, and the cap leaves 0.54 W. */
TEST(reads_keep_to_the_cap_on_average)
{
    ftl_drive *drive = loaded("power.cap_0=1.54W", FTL_READ, 40000);
    CHECK_NEAR(figure(drive, "host.read.iops"), 0.54 / 27e-6, 0.01);
    CHECK_NEAR(figure(drive, "energy.watts"), 1.54, 0.005);
    ftl_drive_free(drive);
}

/* Each takes 10 us of a core at 2 W. */
TEST(requests_that_reach_no_flash_keep_to_the_cap_too)
{
    ftl_drive *drive = rig_drive("power.idle=1W power.core=2W controller.command_time=10us "
                                 "power.cap_0=1.5W");
    uint64_t random = 1;
    rig_random(drive, FTL_READ, 50000, 32, &random);
    CHECK_NEAR(figure(drive, "host.read.iops"), 0.5 / 20e-6, 0.01);
    ftl_drive_free(drive);
}
