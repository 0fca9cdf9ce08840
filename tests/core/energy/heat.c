/* SPDX-License-Identifier: MIT */
/* Temperature, against the closed form of a body that is heated and cooled. */
#include "powered.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Idle, it rests at 35 C. Writing on all planes takes 1 + 4 * 502 / 510 W. */
#define WARM "thermal.rise_per_watt=10C thermal.time_constant=1s ftl.allocation=F "
#define WRITING_WATTS (1 + 4 * 502.0 / 510)

static double celsius(ftl_drive *drive)
{
    return (double)(ftl_health(drive, FTL_HEALTH_MILLIKELVIN) - FTL_ZERO_CELSIUS) / 1000;
}

static void write_for(ftl_drive *drive, uint64_t count)
{
    uint64_t random = 1;
    rig_random(drive, FTL_WRITE, count, 32, &random);
}

TEST(the_temperature_follows_power_with_its_time_constant)
{
    ftl_drive *drive = rig_drive(POWERED WARM);
    CHECK_EQUAL(celsius(drive), 35);
    write_for(drive, 8000);
    double rise = 10 * (WRITING_WATTS - 1) * (1 - exp(-(double)rig_now(drive) / 1e9));
    CHECK_NEAR(celsius(drive) - 35, rise, 0.01);
    CHECK_NEAR(figure(drive, "thermal.max_celsius"), 35 + rise, 0.01);
    rest(drive, 2 * SECOND);
    CHECK_NEAR(celsius(drive) - 35, rise * exp(-2), 0.02);
    rest(drive, FTL_MAX_TIME_NS / 2);
    CHECK_NEAR(celsius(drive), 35, 1e-4);
    ftl_drive_free(drive);
}

/* At 55 C it sheds 3 W, of which 2 are left for writes of 502 uJ. */
TEST(a_hot_drive_draws_only_what_it_can_shed)
{
    ftl_drive *drive =
        rig_drive(POWERED WARM "thermal.throttle=55C thermal.warning=50C thermal.critical=60C");
    write_for(drive, 12000);
    double cool_s = -log(1 - 20 / (10 * (WRITING_WATTS - 1)));
    double hot_s = (double)rig_now(drive) / 1e9 - cool_s;
    CHECK_NEAR(figure(drive, "thermal.throttled_ns") / 1e9, hot_s, 0.02);
    CHECK(ftl_health(drive, FTL_HEALTH_WARNING_NS) > figure(drive, "thermal.throttled_ns"));
    ftl_reset_counters(drive);
    write_for(drive, 8000);
    CHECK_NEAR(figure(drive, "host.write.iops"), 2 / 502e-6, 0.01);
    CHECK_NEAR(figure(drive, "thermal.max_celsius"), 55, 0.01);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_THROTTLES), 1);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_CRITICAL_NS), 0);
    rest(drive, 10 * SECOND);
    ftl_reset_counters(drive);
    write_for(drive, 1000);
    CHECK_EQUAL(figure(drive, "thermal.throttled_ns"), 0);
    CHECK(figure(drive, "thermal.max_celsius") < 45);
    ftl_drive_free(drive);
}

static char *result_when_looked_at(uint64_t looks)
{
    ftl_drive *drive = rig_drive(SLEEPY WARM "thermal.throttle=40C power.apst_time=70ms");
    for (uint64_t idle_ns = 60 * MS; idle_ns < 100 * SECOND; idle_ns *= 4) {
        write_for(drive, 1500);
        for (uint64_t look = 0; look < looks; look++) {
            rest(drive, idle_ns / looks);
            if (looks > 1)
                celsius(drive);
        }
    }
    write_for(drive, 1);
    char *result = ftl_result(drive);
    ftl_drive_free(drive);
    return result;
}

TEST(reading_the_temperature_changes_no_result)
{
    char *alone = result_when_looked_at(1), *watched = result_when_looked_at(1000);
    CHECK(strcmp(alone, watched) == 0);
    free(alone);
    free(watched);
}

TEST(a_drive_that_would_be_too_hot_at_rest_is_refused)
{
    CHECK_CONTAINS(rig_refusal(POWERED WARM "thermal.throttle=35C"), "must be at least 35.44C");
}
