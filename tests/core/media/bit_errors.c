/* SPDX-License-Identifier: MIT */
/* Bit errors against their equations, what retries cost, and how a drive is made old. */
#include "media/ecc.h"
#include "rig.h"

#include <math.h>
#include <string.h>

#define DAY_NS (SECONDS_PER_DAY * NS_PER_SECOND)
#define SMALL "nand.blocks=24 nand.pages=16 ftl.spare=50%% media.data=none "

static bool is_near(double found, double expected, double tolerance)
{
    return fabs(found - expected) <= tolerance * expected;
}

static double tlc_rate(double cycles, double days, double reads)
{
    return 1.48e-3 + 3.90e-10 * pow(cycles, 2.05) + 6.28e-5 * pow(cycles, 0.14) * pow(days, 0.54) +
           3.73e-9 * pow(cycles, 0.33) * pow(reads, 1.71);
}

static ftl_drive *filled(ftl_drive *drive)
{
    rig_precondition(drive, "fill");
    return drive;
}

static double rate_of_a_read(ftl_drive *drive, uint64_t unit)
{
    ftl_reset_counters(drive);
    rig_do(drive, FTL_READ, unit, 1);
    return figure(drive, "errors.bit_error_rate");
}

TEST(the_tlc_rate_follows_its_equation_in_wear_age_and_reads)
{
    static const unsigned points[][3] = {{1, 0, 0}, {2000, 0, 0}, {1000, 365, 0}, {5000, 30, 700}};
    for (size_t index = 0; index < COUNT_OF(points); index++) {
        const unsigned *point = points[index];
        ftl_drive *drive = filled(
            rig_drive(SMALL "errors.model=tlc-72 age.erases=%u age.data=%ud", point[0], point[1]));
        for (unsigned read = 0; read < point[2]; read++)
            rig_do(drive, FTL_READ, 0, 1);
        CHECK(is_near(rate_of_a_read(drive, 0), tlc_rate(point[0], point[1], point[2]), 1e-6));
        ftl_drive_free(drive);
    }
}

/* With four planes, units 0 and 4 are the first two pages of a block. */
TEST(the_mlc_rate_follows_the_equation_of_each_page_type)
{
    ftl_drive *drive = filled(rig_drive(SMALL "errors.model=mlc-3d age.erases=3000 age.data=24d"));
    double log_age = log(24 * 86400);
    CHECK(is_near(rate_of_a_read(drive, 0),
                  exp((7.92e-6 * 3000 + 0.25) * log_age + 3.28e-5 * 3000 - 12.72), 1e-9));
    CHECK(is_near(rate_of_a_read(drive, 4),
                  exp((5.49e-6 * 3000 + 0.16) * log_age + 1.33e-4 * 3000 - 13.11), 1e-9));
    ftl_drive_free(drive);
}

TEST(a_year_at_25_degrees_is_97_65_hours_at_60_and_11_16_at_80)
{
    static const char *const bakes[] = {"errors.temperature=60C age.data=97.65h",
                                        "errors.temperature=80C age.data=11.16h"};
    for (size_t index = 0; index < COUNT_OF(bakes); index++) {
        ftl_drive *drive =
            filled(rig_drive(SMALL "errors.model=tlc-72 age.erases=1000 %s", bakes[index]));
        CHECK(is_near(rate_of_a_read(drive, 0), tlc_rate(1000, 365, 0), 0.002));
        ftl_drive_free(drive);
    }
}

/* At rest, 1 W holds the drive 35 degrees above the air's 25. */
TEST(data_ages_at_the_drives_own_temperature_if_it_has_one)
{
    ftl_drive *drive = filled(rig_drive(
        SMALL "errors.model=tlc-72 age.erases=1000 power.idle=1W thermal.rise_per_watt=35C"));
    ftl_run_until(drive, (uint64_t)(97.65 * 3600) * NS_PER_SECOND);
    CHECK(is_near(rate_of_a_read(drive, 0), tlc_rate(1000, 365, 0), 0.002));
    ftl_drive_free(drive);
}

static double mean_retries(const char *age)
{
    ftl_drive *drive = filled(rig_drive(SMALL "errors.model=tlc-48 %s", age));
    rig_do(drive, FTL_READ, 0, drive->settings->host_units);
    double retries = figure(drive, "errors.retries_per_read");
    CHECK_EQUAL(figure(drive, "errors.uncorrectable_reads"), 0);
    ftl_drive_free(drive);
    return retries;
}

/* The chip's scale and retry.gain were fitted to the last two, so this only guards the fit. */
TEST(the_48_layer_chip_needs_the_retries_that_park_measured)
{
    CHECK(mean_retries("") < 0.01);
    CHECK(is_near(mean_retries("age.erases=2000"), 2, 0.25));
    CHECK(is_near(mean_retries("age.erases=2000 age.data=1y"), 19.9, 0.05));
}

/* A page takes 50 us in the cells, 10 us on the bus, and 4 codewords of 2 us in the decoder. */
TEST(each_retry_costs_a_read_a_transfer_and_a_decode)
{
    ftl_drive *drive =
        filled(rig_drive(SMALL "errors.model=tlc-48 age.erases=2000 age.data=1y ecc.time=2us"));
    struct outcome read = rig_do(drive, FTL_READ, 0, 1);
    uint64_t attempts = 1 + (uint64_t)figure(drive, "errors.retries");
    CHECK(attempts > 10 && ftl_health(drive, FTL_HEALTH_READ_RETRIES) == attempts - 1);
    CHECK_CAUSES(read, [FTL_CAUSE_CELL] = 50 * attempts, [FTL_CAUSE_BUS] = 10 * attempts,
                 [FTL_CAUSE_CONTROLLER] = 8 * attempts);
    ftl_drive_free(drive);
}

TEST(a_page_that_no_step_decodes_is_unreadable_after_all_of_them)
{
    ftl_drive *drive = filled(rig_drive(
        SMALL "errors.model=tlc-48 age.erases=2000 age.data=1y retry.steps=5 ecc.time=0"));
    struct outcome read = rig_do(drive, FTL_READ, 0, 1);
    CHECK(read.status == FTL_UNREADABLE && read.latency_ns == 6 * (60 * US));
    ftl_drive_free(drive);
}

TEST(shelving_ages_old_and_new_data_alike_within_the_range)
{
    ftl_error error;
    ftl_drive *drive = filled(rig_drive(SMALL "errors.model=tlc-72 age.erases=500 age.data=100d"));
    rig_do(drive, FTL_WRITE, 0, 64); /* the last of these open new blocks */
    CHECK(ftl_shelve(drive, 30 * DAY_NS, &error));
    CHECK(is_near(rate_of_a_read(drive, 63), tlc_rate(500, 30, 0), 1e-6));
    CHECK(is_near(rate_of_a_read(drive, 100), tlc_rate(500, 130, 0), 1e-6));
    CHECK(!ftl_shelve(drive, 1700 * DAY_NS, &error));
    CHECK_CONTAINS(error.message, "1830 days old, and the most is 1825 days");
    ftl_drive_free(drive);

    drive = rig_drive(SMALL);
    CHECK(!ftl_shelve(drive, DAY_NS, &error) && strstr(error.message, "no effect"));
    ftl_drive_free(drive);
}

static ftl_drive *reopened(ftl_drive *drive, const char *assignment)
{
    ftl_error error;
    const char *path = scratch_path("old.img");
    CHECK(ftl_drive_save_as(drive, path, &error));
    ftl_drive_free(drive);
    ftl_config *config = ftl_config_load_image(path, &error);
    CHECK(ftl_config_set(config, assignment, &error) && ftl_config_resolve(config, false, &error));
    return rig_open_config(config, path, FTL_IMAGE_IN_MEMORY, &error);
}

TEST(ages_and_reads_outlast_a_cut_and_an_image)
{
    ftl_drive *drive =
        filled(rig_drive(SMALL "media.data=keep errors.model=tlc-72 age.erases=500 age.data=10d"));
    for (int read = 0; read < 300; read++)
        rig_do(drive, FTL_READ, 0, 1);
    rig_recover(drive);
    drive = reopened(drive, "errors.model=none"); /* which keeps them for a later run */
    drive = reopened(drive, "errors.model=tlc-72");
    CHECK(is_near(rate_of_a_read(drive, 0), tlc_rate(500, 10, 300), 1e-6));
    drive = reopened(drive, "age.data=50d");
    CHECK(is_near(rate_of_a_read(drive, 0), tlc_rate(500, 50, 301), 1e-6));
    CHECK_EQUAL(figure(drive, "wear.min"), 500);
    ftl_drive_free(drive);
}

TEST(an_image_without_ages_opens_as_fresh_data)
{
    ftl_drive *drive = reopened(filled(rig_drive(SMALL)), "errors.model=tlc-72");
    CHECK(is_near(rate_of_a_read(drive, 0), tlc_rate(1, 0, 0), 1e-6));
    ftl_drive_free(drive);
}

TEST(ages_beyond_a_model_are_refused_with_its_limits)
{
    CHECK_CONTAINS(rig_refusal("errors.model=tlc-48 age.erases=3001"), "from 0 to 3000");
    CHECK_CONTAINS(rig_refusal("errors.model=tlc-72 age.data=6y"), "the most is 1825 days");
    /* Five times the 11.16 hours that stand for a year. */
    CHECK_CONTAINS(rig_refusal("errors.model=tlc-72 errors.temperature=80C age.data=3d"),
                   "the most is 2.3");
    CHECK_CONTAINS(rig_refusal("age.data=1d"), "no effect");
}
