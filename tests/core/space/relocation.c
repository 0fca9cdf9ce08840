/* SPDX-License-Identifier: MIT */
/* The SLC cache, pacing and wear levelling. */
#include "rig.h"

/* Two blocks of 12 / 3 pages. */
#define CACHED                                                                                     \
    "nand.channels=1 nand.ways=1 nand.blocks=16 nand.pages=12 ftl.spare=50%% "                     \
    "nand.bits_per_cell=3 slc.blocks=2"
#define CACHE_PAGES 8

static void fill_cache(ftl_drive *drive, uint64_t first)
{
    for (uint64_t unit = first; unit < first + CACHE_PAGES; unit++)
        CHECK_CAUSES(
            rig_do(drive, FTL_WRITE, unit, 1), [FTL_CAUSE_CELL] = 100, [FTL_CAUSE_BUS] = 10);
}

/* It waits for the four reads that start the first fold, and goes to a dense block. */
TEST(the_first_write_past_the_slc_cache_is_the_first_slow_one)
{
    ftl_drive *drive = rig_drive(CACHED);
    fill_cache(drive, 0);
    CHECK_CAUSES(rig_do(drive, FTL_WRITE, CACHE_PAGES, 1), [FTL_CAUSE_CELL] = 500,
                 [FTL_CAUSE_BUS] = 10, [FTL_CAUSE_GC] = 4 * 35);
    ftl_drive_free(drive);
}

TEST(a_rest_folds_the_cache_into_dense_cells)
{
    ftl_drive *drive = rig_drive(CACHED);
    for (uint8_t unit = 0; unit < CACHE_PAGES / 2; unit++)
        rig_write_byte(drive, unit, unit + 1);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 1).latency_ns, 35 * US);
    rig_drain(drive);
    CHECK(figure(drive, "slc.folds") == 1 && figure(drive, "slc.folded_units") == 4 &&
          figure(drive, "gc.runs") == 0);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 1).latency_ns, 60 * US);
    CHECK_EQUAL(rig_byte_at(drive, 3), 4);
    fill_cache(drive, 20);
    rig_drain(drive);
    CHECK_EQUAL(figure(drive, "flash.write_amplification"), 2);
    ftl_drive_free(drive);
}

/* Unpaced, a write can wait for a whole victim, with over a hundred copies. Paced, for an erase and
 * a few steps of four. */
TEST(pacing_spreads_gc_over_the_writes)
{
    double longest_us[2];
    double iops[2];
    for (int is_paced = 0; is_paced < 2; is_paced++) {
        ftl_drive *drive = rig_drive("nand.channels=1 nand.ways=1 nand.pages=256 nand.blocks=512 "
                                     "ftl.spare=15%% gc.pacing=%s",
                                     is_paced ? "on" : "off");
        uint64_t random = 1;
        rig_precondition(drive, "steady");
        rig_random(drive, FTL_WRITE, 5000, 1, &random);
        ftl_reset_counters(drive);
        rig_random(drive, FTL_WRITE, 20000, 1, &random);
        longest_us[is_paced] = figure(drive, "host.write.latency_ns.max") / US;
        iops[is_paced] = figure(drive, "host.write.iops");
        ftl_drive_free(drive);
    }
    CHECK(longest_us[0] > 100 * 570);
    CHECK_BETWEEN(longest_us[1], 510, 510 + 3000 + 4 * 4 * 570);
    CHECK_BETWEEN(iops[1] / iops[0], 0.9, 1.02); /* it keeps three more blocks free */
}

static double worst_spread(const char *settings, uint64_t bound)
{
    ftl_drive *drive =
        rig_drive("nand.blocks=64 nand.pages=16 nand.planes=2 media.data=none gc.wear_spread=%d %s",
                  (int)bound, settings);
    uint64_t units = drive->settings->host_units;
    uint64_t random = 1;
    double worst = 0;
    rig_precondition(drive, "fill");
    for (uint64_t turn = 0; turn < effort(40, 200) * units; turn++) {
        /* A third of the drive is never written again. */
        bool is_hot = random_below(&random, 10) < 9;
        rig_do(drive, FTL_WRITE,
               is_hot ? random_below(&random, units / 10)
                      : units / 10 + random_below(&random, units * 17 / 30),
               1);
        struct nand_wear wear = turn % 16 ? (struct nand_wear){0} : cells_wear(&drive->flash.cells);
        worst = (double)max_u64((uint64_t)worst, wear.max - wear.min);
    }
    ftl_drive_free(drive);
    return worst;
}

TEST(levelling_keeps_the_erase_spread_within_its_bound_when_a_tenth_is_hot)
{
    CHECK(worst_spread("", 0) > 40);
    CHECK_BETWEEN(worst_spread("", 8), 4, 8);
    CHECK_BETWEEN(worst_spread("ftl.allocation=F gc.span=die ftl.block_choice=wear-aware", 4), 2,
                  4);
    CHECK_BETWEEN(worst_spread("gc.span=drive gc.policy=cost-benefit gc.pacing=on", 20), 10, 20);
}

/*
 * Plane 0 takes every write, and has no cold data to hold it up. The others are blank, half open,
 * or full and so slow to read that they cannot keep up.
 */
TEST(levelling_keeps_its_bound_when_one_page_is_hot)
{
    static const uint64_t cold_ends[] = {0, 10, 1536};
    for (size_t index = 0; index < COUNT_OF(cold_ends); index++) {
        ftl_drive *drive =
            rig_drive("nand.blocks=32 nand.pages=16 nand.read_time=5ms gc.wear_spread=8");
        for (uint64_t unit = 1; unit < cold_ends[index]; unit += 4)
            ftl_place(drive, unit * 4 * KIB, 12 * KIB);
        uint64_t worst = 0;
        for (uint64_t turn = 0; turn < effort(15000, 2000000); turn++) {
            rig_do(drive, FTL_WRITE, 0, 1);
            struct nand_wear wear = cells_wear(&drive->flash.cells);
            worst = max_u64(worst, wear.max - wear.min);
        }
        CHECK(figure(drive, "wear.max") > 3 * 8);
        CHECK_BETWEEN(worst, 4, 8);
        ftl_drive_free(drive);
    }
}

/* Each round erases both cache blocks once. A life is within a fifth of its rating. */
TEST(slc_blocks_have_an_endurance_of_their_own)
{
    ftl_drive *drive = rig_drive(CACHED " fault.wear_out=50 nand.rated_erases=50 slc.endurance=2");
    for (uint64_t round = 1; round <= 121; round++) {
        fill_cache(drive, 0);
        rig_drain(drive);
        if (round == 80) {
            CHECK_EQUAL(figure(drive, "faults.grown_bad_blocks"), 0);
            CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_PERCENT_USED), 80);
        }
    }
    CHECK_EQUAL(figure(drive, "faults.grown_bad_blocks"), 2);
    ftl_drive_free(drive);
}

/* Block 0 is replaced during the fill, and then holds cold data. The others are 100 erases older.
 */
TEST(levelling_leaves_a_replacement_alone)
{
    ftl_drive *drive = rig_drive("nand.channels=1 nand.ways=1 nand.blocks=16 nand.pages=4 "
                                 "ftl.spare=50%% gc.wear_spread=20 fault.failing_block=0");
    for (uint32_t block = 0; block < 16; block++)
        cells_set_block(&drive->flash.cells, block, 100, 0, NULL);
    rig_do(drive, FTL_WRITE, 0, 32);
    for (int turn = 0; turn < 100; turn++)
        rig_do(drive, FTL_WRITE, 31, 1);
    CHECK(figure(drive, "gc.runs") > 0 && figure(drive, "wear.min") == 0);
    CHECK_EQUAL(figure(drive, "wear.levelling_runs"), 0);
    ftl_drive_free(drive);
}

TEST(hybrids_refuse_what_they_lack_by_name)
{
    ftl_error error;
    static const char *const features[][2] = {{"gc.pacing=on", "gc.pacing=off"},
                                              {"gc.wear_spread=9", "gc.wear_spread=0"},
                                              {"slc.blocks=2", "slc.blocks=0"}};
    for (size_t index = 0; index < COUNT_OF(features); index++) {
        ftl_config *config = ftl_config_load("textbook", &error);
        CHECK(ftl_config_set(config, "ftl.scheme=fast", &error) &&
              ftl_config_set(config, features[index][0], &error));
        CHECK(!ftl_config_resolve(config, true, &error));
        CHECK_CONTAINS(error.message, features[index][1]);
        CHECK(ftl_config_set(config, features[index][1], &error) &&
              ftl_config_resolve(config, false, &error));
        ftl_config_free(config);
    }
    CHECK_CONTAINS(rig_refusal("slc.blocks=2"), "nand.bits_per_cell above 1");
    CHECK_CONTAINS(rig_refusal("gc.wear_spread=3"), "at least 4");
}
