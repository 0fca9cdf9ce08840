/* SPDX-License-Identifier: MIT */
/* Energy, by hand: watts times microseconds are microjoules. */
#include "powered.h"

#include <stdlib.h>
#include <string.h>

TEST(a_drive_without_power_figures_reports_no_energy)
{
    ftl_drive *drive = rig_drive("%s", "");
    rig_do(drive, FTL_WRITE, 0, 1);
    char *result = ftl_result(drive);
    CHECK(!strstr(result, "joules") && !strstr(result, "celsius"));
    CHECK_CONTAINS(rig_refusal("power.read=1W"), "applies only with power.idle above 0");
    free(result);
    ftl_drive_free(drive);
}

TEST(each_part_takes_its_power_for_as_long_as_it_works)
{
    ftl_drive *drive = rig_drive(POWERED "controller.command_time=2us power.core=3W "
                                         "host.link_rate=819.2MB/s power.link=2W");
    rig_do(drive, FTL_WRITE, 0, 1); /* 2 + 5 + 10 + 500 us */
    rig_do(drive, FTL_READ, 0, 1);  /* 2 + 50 + 10 + 5 us */
    CHECK_MICROJOULES(drive, "energy.by_class.host", 500 * 1 + 50 * 0.5 + 2 * 10 * 0.2);
    CHECK_MICROJOULES(drive, "energy.by_class.controller", 2 * 2 * 3);
    CHECK_MICROJOULES(drive, "energy.by_class.link", 2 * 5 * 2);
    CHECK_MICROJOULES(drive, "energy.by_class.idle", 517 + 67);
    CHECK_MICROJOULES(drive, "energy.joules", 529 + 12 + 20 + 584);
    CHECK_NEAR(figure(drive, "energy.watts"), 1145.0 / 584, 1e-9);
    ftl_drive_free(drive);
}

/* The figures of the flash say what was done, and the energy must be the price of that. */
TEST(the_flash_takes_the_price_of_its_operations_under_every_scheme)
{
    for (uint64_t scheme = 0; scheme_name(scheme); scheme++) {
        if (scheme_types[scheme]->zones || scheme_types[scheme]->is_unphysical ||
            strcmp(scheme_name(scheme), "lsftl") == 0) /* which needs another part */
            continue;
        ftl_drive *drive = rig_drive("power.idle=1W power.read=500mW power.program=1W "
                                     "power.erase=800mW nand.blocks=32 nand.pages=16 "
                                     "ftl.spare=50%% ftl.scheme=%s",
                                     scheme_name(scheme));
        uint64_t random = 1;
        rig_precondition(drive, "fill");
        rig_random(drive, FTL_WRITE, 3000, 4, &random);
        rig_drain(drive);
        rig_do(drive, FTL_FLUSH, 0, 0);
        double expected = figure(drive, "flash.reads") * 50 * 0.5 +
                          figure(drive, "flash.programs") * 500 +
                          figure(drive, "flash.erases") * 3000 * 0.8;
        double flash = figure(drive, "energy.by_class.host") + figure(drive, "energy.by_class.gc") +
                       figure(drive, "energy.by_class.map");
        CHECK_NEAR(1e6 * flash, expected, 1e-9);
        CHECK(figure(drive, "energy.by_class.gc") > 0);
        ftl_drive_free(drive);
    }
}

TEST(planes_that_share_a_command_each_take_their_power)
{
    ftl_drive *drive =
        rig_drive(POWERED "nand.channels=1 nand.ways=1 nand.planes=2 nand.multi_plane=on");
    CHECK_EQUAL(rig_do(drive, FTL_WRITE, 0, 2).latency_ns, 520 * US);
    CHECK_MICROJOULES(drive, "energy.by_class.host", 2 * 500 * 1 + 20 * 0.2);
    ftl_drive_free(drive);
}

TEST(ageing_pauses_and_time_without_power_take_no_energy)
{
    ftl_drive *drive = rig_drive(POWERED);
    rig_precondition(drive, "fill");
    rest(drive, SECOND);
    rig_do(drive, FTL_READ, 0, 1);
    ftl_pause_counters(drive);
    rig_do(drive, FTL_WRITE, 0, 1);
    rest(drive, SECOND);
    ftl_resume_counters(drive);
    rig_do(drive, FTL_READ, 0, 1);
    rest(drive, SECOND);
    CHECK_MICROJOULES(drive, "energy.joules", 2 * (60 + 25 + 2));

    ftl_reset_counters(drive);
    rig_do(drive, FTL_READ, 0, 1);
    ftl_error error;
    CHECK(ftl_cut_power(drive, &error));
    rest(drive, SECOND);
    ftl_power_on(drive);
    double after_us = (double)rig_do(drive, FTL_READ, 0, 1).latency_ns / 1000;
    CHECK_MICROJOULES(drive, "energy.by_class.idle", 60 + after_us);
    CHECK(figure(drive, "recovery.flash_reads") > 0);
    CHECK_MICROJOULES(drive, "energy.by_class.map",
                      figure(drive, "recovery.flash_reads") * 25 +
                          figure(drive, "recovery.flash_programs") * 500 +
                          figure(drive, "recovery.flash_erases") * 2400);
    ftl_drive_free(drive);
}

TEST(a_secure_erase_takes_the_energy_of_its_erases)
{
    ftl_drive *drive = rig_drive(POWERED);
    rig_do(drive, FTL_WRITE, 0, 4); /* which opens a block in each plane */
    ftl_reset_counters(drive);
    rig_request(drive, (ftl_request){.op = FTL_FORMAT, .flags = FTL_SECURE_ERASE});
    CHECK_MICROJOULES(drive, "energy.by_class.gc", 4 * 3000 * 0.8);
    ftl_drive_free(drive);
}

TEST(a_phase_has_its_own_energy)
{
    ftl_drive *drive = rig_drive(POWERED);
    ftl_error error;
    CHECK(ftl_start_phase(drive, "load", &error));
    rig_do(drive, FTL_WRITE, 0, 1);
    CHECK(ftl_start_phase(drive, "query", &error));
    rig_do(drive, FTL_READ, 0, 1);
    json_t *phases = phases_to_json(&drive->stats);
    double load, query, watts;
    CHECK(!json_unpack(phases, "{s{s{sf}} s{s{sf sf}}}", "load", "energy", "joules", &load, "query",
                       "energy", "joules", &query, "watts", &watts));
    CHECK_NEAR(1e6 * load, 510 + 500 + 2, 1e-9);
    CHECK_NEAR(1e6 * query, 60 + 25 + 2, 1e-9);
    CHECK_NEAR(watts, 87.0 / 60, 1e-9);
    json_decref(phases);
    ftl_drive_free(drive);
}
