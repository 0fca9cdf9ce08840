/* SPDX-License-Identifier: MIT */
/* Power states, sleep and APST. A read takes 60 us when the drive is awake. */
#include "powered.h"

static ftl_drive *sleepy(const char *settings)
{
    ftl_drive *drive = rig_drive(SLEEPY "%s", settings);
    rig_do(drive, FTL_WRITE, 0, 1);
    return drive;
}

static uint64_t waking_us_after(ftl_drive *drive, uint64_t idle_ns)
{
    rest(drive, idle_ns);
    struct outcome read = rig_do(drive, FTL_READ, 0, 1);
    CHECK_EQUAL(read.latency_ns, 60 * US + read.causes_ns[FTL_CAUSE_CONTROLLER]);
    return read.causes_ns[FTL_CAUSE_CONTROLLER] / US;
}

TEST(the_first_request_after_a_sleep_pays_its_exit_and_the_rest_of_its_entry)
{
    ftl_drive *drive = sleepy("power.apst_time=100ms");
    CHECK_EQUAL(waking_us_after(drive, 99 * MS), 0);
    CHECK_EQUAL(waking_us_after(drive, 500 * MS), 9000);
    CHECK_EQUAL(waking_us_after(drive, 0), 0);
    CHECK_EQUAL(waking_us_after(drive, 100 * MS + 300 * US), 700 + 9000);
    CHECK_EQUAL(figure(drive, "power.wakes"), 2);
    CHECK_EQUAL(figure(drive, "power.waking_ns"), 18700 * US);
    CHECK_EQUAL(figure(drive, "power.asleep_ns"), 399 * MS);
    CHECK_MICROJOULES(drive, "energy.by_class.sleep", 399000 * 0.01);
    CHECK_MICROJOULES(drive, "energy.by_class.idle", figure(drive, "virtual_ns") / 1000 - 399000);
    ftl_drive_free(drive);
}

TEST(apst_steps_through_its_table_and_returns_to_the_last_operational_state)
{
    ftl_drive *drive = sleepy("");
    ftl_error error;
    CHECK_EQUAL(waking_us_after(drive, SECOND), 0);
    CHECK(ftl_set_power_state(drive, 1, &error) && ftl_set_apst(drive, 1, 2, 10, &error) &&
          ftl_set_apst(drive, 2, 3, 50, &error));
    CHECK_EQUAL(waking_us_after(drive, 59 * MS), 1000);
    rest(drive, 60 * MS);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_POWER_STATE), 3);
    CHECK_EQUAL(waking_us_after(drive, MS), 9000);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_POWER_STATE), 1);
    ftl_drive_free(drive);
}

TEST(a_state_that_the_drive_lacks_is_refused)
{
    ftl_drive *drive = sleepy("");
    ftl_error error;
    CHECK(!ftl_set_power_state(drive, 4, &error));
    CHECK_CONTAINS(error.message, "its last is 3");
    CHECK(!ftl_set_apst(drive, 0, 1, 10, &error) && !ftl_set_apst(drive, 3, 2, 10, &error));
    ftl_drive_free(drive);
    drive = rig_drive("%s", "");
    CHECK(ftl_set_power_state(drive, 0, &error) && !ftl_set_power_state(drive, 1, &error));
    ftl_drive_free(drive);
}

TEST(a_host_can_put_the_drive_to_sleep_and_a_power_cut_restores_the_first_state)
{
    ftl_drive *drive = sleepy("power.state=1");
    ftl_error error;
    CHECK(ftl_set_power_state(drive, 2, &error));
    CHECK_EQUAL(waking_us_after(drive, 500 * US), 1500 + 1000);
    CHECK(ftl_set_power_state(drive, 3, &error));
    struct outcome lost = {0};
    rig_submit(drive, FTL_WRITE, 0, 1, rig_now(drive), &lost);
    rest(drive, MS);
    rig_recover(drive);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_POWER_STATE), 1);
    CHECK_EQUAL(waking_us_after(drive, SECOND), 0);
    CHECK(!lost.is_done);
    ftl_drive_free(drive);
}

/* The buffer programs its page 200 ms after the write, in 500 us. */
TEST(cells_that_work_in_a_sleep_take_idle_power)
{
    ftl_drive *drive = rig_drive(SLEEPY "power.apst_time=100ms buffer.size=64KiB "
                                        "nand.page_size=8KiB ftl.map_unit=4KiB "
                                        "buffer.idle_time=200ms");
    rig_do(drive, FTL_WRITE, 0, 1);
    rest(drive, SECOND);
    rig_do(drive, FTL_READ, 0, 1);
    CHECK_EQUAL(figure(drive, "flash.programs"), 1);
    CHECK_EQUAL(figure(drive, "power.asleep_ns"), SECOND - 101 * MS - 500 * US);
    ftl_drive_free(drive);
}
