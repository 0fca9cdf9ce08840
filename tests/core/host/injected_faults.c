/* SPDX-License-Identifier: MIT */
/* Faults that are armed by a spec. On `textbook` a lone write takes 510 us, and a read 60. */
#include "conformance/fault_trial.h"
#include "rig.h"

#include <stdlib.h>
#include <string.h>

#define BUFFERED "buffer.size=64KiB"

static ftl_drive *armed(const char *settings, const char *spec)
{
    ftl_error error;
    ftl_drive *drive = rig_drive("%s", settings);
    CHECK(ftl_arm_fault(drive, spec, &error));
    return drive;
}

static const char *refusal(const char *settings, const char *spec)
{
    static ftl_error error;
    ftl_config *config = rig_config(settings, &error);
    bool is_taken = ftl_check_fault(config, spec, &error);
    ftl_config_free(config);
    return is_taken ? "" : error.message;
}

static ftl_status sector_status(ftl_drive *drive, ftl_op op, uint64_t sector)
{
    return rig_request(drive, (ftl_request){op, 0, sector * 512, 512, NULL, NULL}).status;
}

TEST(drawn_faults_agree_with_a_plain_array_in_every_scheme)
{
    static const char *const interfaces[] = {"", BUFFERED, BUFFERED " buffer.protected=on"};
    uint64_t seed = 0;
    for (const struct scheme_type *const *scheme = scheme_types; *scheme; scheme++) {
        for (size_t index = 0; index < COUNT_OF(interfaces) && !(*scheme)->zones; index++) {
            char settings[MAX_SETTINGS];
            ftl_error error = {""};
            snprintf(settings, sizeof settings,
                     "nand.ways=1 nand.pages=8 nand.blocks=24 nand.partial_programs=3 "
                     "ftl.spare=65%% ftl.scheme=%s %s",
                     (*scheme)->name, interfaces[index]);
            ftl_config *config = rig_config(settings, &error);
            struct trial_plan plan = {config, scratch_path("faults.img"), .seed = ++seed};
            bool has_conformed = config && fault_trial_run(&plan, &error);
            if (!has_conformed)
                fprintf(stderr, "%s: %s\n", settings, error.message);
            CHECK(has_conformed);
            ftl_config_free(config);
        }
    }
}

TEST(a_spec_that_could_not_strike_is_refused_by_name)
{
    static const char *const cases[][2] = {
        {"eror", "did you mean error?"},
        {"", "the kind '' is unknown"},
        {"error,nht=3", "did you mean nth?"},
        {"error,nth=0", "out of range"},
        {"error,nth=1,nth=2", "give nth once"},
        {"error,nth", "nth=VALUE"},
        {"error,delay=1ms", "error takes no delay="},
        {"lost,op=read", "lost cannot affect op=read"},
        {"error,op=flush,offset=0", "a flush has no address"},
        {"error,offset=192MiB", "beyond the drive's 201326592 bytes"},
        {"error,file=/mnt/log", "ftl-stats --fault"},
        {"error,ranges=0+1:5", "'5' is not OFFSET+SIZE"},
        {"slow", "needs delay=TIME or factor=N"},
        {"slow,factor=0.5", "above 1"},
        {"error,rate=2", "percentage"},
        {"lying-flush", "no volatile buffer"},
        {"misdirected,to=100", "not the start of a sector"},
        {"error\n", "on one line"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        CHECK_CONTAINS(refusal(" ", cases[index][0]), cases[index][1]);
    CHECK_CONTAINS(refusal("profile=zoned-small", "misdirected"), "a zoned drive");
}

TEST(a_slow_request_takes_its_delay_or_its_factor_in_the_controller)
{
    ftl_drive *drive = armed(" ", "slow,op=write,delay=2ms");
    ftl_error error;
    CHECK(ftl_arm_fault(drive, "slow,op=read,nth=2,factor=2.5", &error));
    CHECK_CAUSES(rig_do(drive, FTL_WRITE, 0, 1), [FTL_CAUSE_CELL] = 500, [FTL_CAUSE_BUS] = 10,
                 [FTL_CAUSE_CONTROLLER] = 2000);
    CHECK_EQUAL(rig_do(drive, FTL_WRITE, 1, 1).latency_ns, 510 * US);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 1).latency_ns, 60 * US);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 1).latency_ns, 150 * US);
    CHECK_EQUAL(figure(drive, "faults.strikes"), 2);
    ftl_drive_free(drive);
}

TEST(a_strike_before_a_reset_lies_before_the_figures_though_no_request_follows)
{
    ftl_drive *drive = armed("", "slow,delay=1ms");
    rig_do(drive, FTL_WRITE, 0, 1);
    ftl_reset_counters(drive);
    char *result = ftl_result(drive);
    CHECK_CONTAINS(result, "\"last_strike_ns\": -1510000");
    free(result);
    ftl_drive_free(drive);
}

TEST(a_window_opens_at_its_time_and_closes_after_its_length)
{
    ftl_drive *drive = armed(" ", "read-only,at=10ms,for=5ms");
    for (uint64_t now_ms = 0; now_ms < 20; now_ms++) {
        bool is_inside = now_ms >= 10 && now_ms < 15;
        ftl_run_until(drive, now_ms * MS);
        CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_READ_ONLY), is_inside);
        CHECK_EQUAL(ftl_next_fault(drive), now_ms < 10 ? 10 * MS : is_inside ? 15 * MS : FTL_NEVER);
        CHECK_EQUAL(rig_do(drive, FTL_WRITE, 0, 1).status, is_inside ? FTL_READ_ONLY : FTL_OK);
    }
    ftl_drive_free(drive);
}

/* Of 10,000 requests, 10% is 1,000, with a standard deviation of 30. */
TEST(a_rate_strikes_that_share)
{
    ftl_drive *drive = armed(" ", "error,rate=0.1");
    for (unsigned count = 0; count < 10000; count++)
        rig_do(drive, FTL_READ, 0, 1);
    CHECK_BETWEEN(figure(drive, "host.read.errors"), 1000 - 120, 1000 + 120);
    CHECK_EQUAL(figure(drive, "faults.strikes"), figure(drive, "host.read.errors"));
    ftl_drive_free(drive);
}

TEST(a_failure_of_the_drive_is_handed_over_once)
{
    ftl_drive *drive = armed(" ", "fatal,at=1ms");
    ftl_error error;
    CHECK_EQUAL(ftl_take_failure(drive), FTL_NO_FAILURE);
    ftl_run_until(drive, ftl_next_fault(drive));
    CHECK(rig_now(drive) == MS && ftl_take_failure(drive) == FTL_FATAL);
    CHECK(ftl_arm_fault(drive, "unplug,op=flush", &error));
    CHECK_EQUAL(ftl_take_failure(drive), FTL_NO_FAILURE);
    CHECK_EQUAL(rig_do(drive, FTL_FLUSH, 0, 0).status, FTL_UNANSWERED);
    CHECK_EQUAL(ftl_take_failure(drive), FTL_UNPLUGGED);
    ftl_drive_free(drive);
}

TEST(a_cut_loses_what_a_lying_flush_or_fua_acknowledged)
{
    for (int is_fua = 0; is_fua < 2; is_fua++) {
        ftl_drive *drive = armed(BUFFERED " nand.page_size=16KiB ftl.map_unit=4KiB", "lying-flush");
        uint8_t unit[4096];
        for (uint8_t byte = 1; byte <= 2; byte++) { /* only the first is lied about */
            memset(unit, byte, sizeof unit);
            rig_request(drive,
                        (ftl_request){FTL_WRITE, is_fua ? FTL_FUA : 0, 0, sizeof unit, unit, NULL});
            if (!is_fua)
                CHECK_EQUAL(rig_do(drive, FTL_FLUSH, 0, 0).status, FTL_OK);
            rig_recover(drive);
            CHECK_EQUAL(rig_byte_at(drive, 0), byte == 1 ? 0 : 2);
        }
        ftl_drive_free(drive);
    }
}

TEST(damage_comes_back_if_a_cut_loses_the_write_that_mended_it)
{
    ftl_drive *drive =
        armed(BUFFERED " nand.page_size=16KiB ftl.map_unit=4KiB", "unreadable,offset=4KiB");
    for (int is_flushed = 0; is_flushed < 2; is_flushed++) {
        CHECK_EQUAL(sector_status(drive, FTL_READ, 8), FTL_UNREADABLE);
        CHECK_EQUAL(sector_status(drive, FTL_WRITE, 8), FTL_OK);
        CHECK_EQUAL(sector_status(drive, FTL_READ, 8), FTL_OK);
        if (is_flushed)
            rig_do(drive, FTL_FLUSH, 0, 0);
        sector_status(drive, FTL_WRITE, 9); /* which puts the unit back in the buffer */
        rig_recover(drive);
    }
    CHECK_EQUAL(sector_status(drive, FTL_READ, 8), FTL_OK);
    ftl_drive_free(drive);
}

TEST(the_named_sector_is_mended_by_a_rewrite_and_stays_so_in_its_image)
{
    static const ftl_status found[] = {FTL_UNREADABLE, FTL_UNREADABLE, FTL_OK};
    for (size_t boot = 0; boot < COUNT_OF(found); boot++) {
        ftl_error error;
        ftl_drive *drive = rig_open("fault.unreadable_lba=9", scratch_path("named.img"), 0, &error);
        if (boot == 0)
            rig_do(drive, FTL_WRITE, 1, 1);
        CHECK_EQUAL(sector_status(drive, FTL_READ, 9), found[boot]);
        if (boot == 1)
            sector_status(drive, FTL_WRITE, 9);
        CHECK(ftl_drive_save(drive, &error));
        ftl_drive_free(drive);
    }
}

TEST(a_zone_takes_a_lost_write_as_zeroes_and_is_mended_by_its_reset)
{
    ftl_drive *drive = armed("profile=zoned-small", "lost,nth=2");
    ftl_error error;
    for (uint8_t unit = 0; unit < 3; unit++)
        rig_write_byte(drive, unit, 7);
    CHECK(rig_byte_at(drive, 0) == 7 && rig_byte_at(drive, 1) == 0 && rig_byte_at(drive, 2) == 7);
    CHECK(ftl_arm_fault(drive, "unreadable,offset=0", &error));
    CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 1).status, FTL_UNREADABLE);
    CHECK_EQUAL(rig_do(drive, FTL_RESET_ZONE, 0, 0).status, FTL_OK);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 1).status, FTL_OK);
    ftl_drive_free(drive);
}

TEST(a_request_in_flight_is_spared_and_one_that_is_held_may_be_cut)
{
    ftl_drive *drive = rig_drive(" ");
    struct outcome early = {0}, held = {0};
    ftl_error error;
    rig_submit(drive, FTL_WRITE, 0, 1, 0, &early);
    CHECK(ftl_arm_fault(drive, "slow,delay=1s", &error));
    rig_submit(drive, FTL_WRITE, 1, 1, 0, &held);
    ftl_run_until(drive, 500 * MS);
    rig_recover(drive);
    CHECK(early.latency_ns == 510 * US && !held.is_done);
    ftl_drive_free(drive);
}
