/* SPDX-License-Identifier: MIT */
/* Victim choice, free blocks, and GC under pressure. */
#include "rig.h"
#include "space/free_blocks.h"
#include "space/victims/victims.h"

#include <stdlib.h>
#include <string.h>

#define ROWS 60
#define PAGES 16

/* The candidates of one group, with the policy of a drive that has as many blocks. */
struct bench {
    ftl_drive *drive;
    struct superblock blocks[ROWS];
    uint32_t storage[ROWS + 2 * PAGES];
    struct victim_rules rules;
    struct ftl_victims victims;
};

static void set_up(struct bench *bench, const char *policy)
{
    *bench = (struct bench){.drive = rig_drive("gc.policy=%s", policy)};
    bench->rules = (struct victim_rules){
        .superblocks = bench->blocks,
        .flash = &bench->drive->flash,
        .policy = &bench->drive->policies[VICTIM_POLICY],
        .units_per_page = 1,
        .pages = PAGES,
        .gainful_units = PAGES - 1,
        .group_count = 1,
        .group_planes = 1,
        .streams = 2,
        .random = 1,
    };
    CHECK(victim_rules_finish(&bench->rules, ROWS) <= COUNT_OF(bench->storage));
    victims_init(&bench->victims, &bench->rules, 0, bench->storage);
}

/* Higher is better, by each policy's definition. */
static double merit(const char *policy, uint32_t valid, uint32_t age, uint32_t added_at)
{
    if (strcmp(policy, "fifo") == 0)
        return -(double)added_at;
    if (strcmp(policy, "greedy") == 0)
        return -(double)valid;
    return valid == 0 ? 1e18 : (double)age * (PAGES - valid) / valid;
}

static void check_against_a_scan(const char *policy)
{
    struct bench bench;
    set_up(&bench, policy);
    struct superblock *blocks = bench.blocks;
    uint32_t changed_at[ROWS] = {0};
    uint32_t added_at[ROWS] = {0};
    uint64_t random = 3;
    for (uint32_t step = 0; step < 40000; step++, bench.victims.clock++) {
        /* Skewed: low rows lose units far more often. */
        uint32_t id = (uint32_t)random_below(&random, 1 + random_below(&random, ROWS));
        if (!blocks[id].is_candidate) {
            blocks[id].valid = PAGES;
            changed_at[id] = added_at[id] = step;
            victims_add(&bench.victims, id);
        } else if (blocks[id].valid > 0) {
            changed_at[id] = step;
            victims_lose_unit(&bench.victims, id);
        }
        if (step % 12 || bench.victims.gainful == 0)
            continue;
        double merits[ROWS];
        double best = -1e18;
        for (uint32_t row = 0; row < ROWS; row++) {
            merits[row] = blocks[row].is_candidate ? merit(policy, blocks[row].valid,
                                                           step - changed_at[row], added_at[row])
                                                   : -1e18;
            best = merits[row] > best ? merits[row] : best;
        }
        CHECK_EQUAL(merits[victims_take(&bench.victims)], best);
    }
    ftl_drive_free(bench.drive);
}

TEST(under_skew_every_victim_matches_a_brute_force_scan)
{
    check_against_a_scan("greedy");
    check_against_a_scan("cost-benefit");
    check_against_a_scan("fifo");
}

/* Of ranks 0 to 9, the least of d draws has the mean (1^d + 2^d + ... + 9^d) / 10^d. */
TEST(d_choices_takes_the_emptiest_of_its_draws)
{
    struct bench bench;
    set_up(&bench, "d-choices gc.choices=3");
    for (uint32_t id = 0; id < 10; id++) {
        bench.blocks[id].valid = id;
        victims_add(&bench.victims, id);
    }
    double total = 0;
    for (int draw = 0; draw < 100000; draw++) {
        uint32_t id = victims_take(&bench.victims);
        total += id;
        victims_add(&bench.victims, id);
    }
    CHECK_BETWEEN(total / 100000, 2.025 - 0.03, 2.025 + 0.03);
    ftl_drive_free(bench.drive);
}

TEST(first_fit_goes_round_the_plane_and_wear_aware_takes_the_least_worn)
{
    static const uint32_t expected[][3] = {[FIRST_FIT] = {5, 0, 1}, [WEAR_AWARE] = {1, 5, 0}};
    for (enum block_choice choice = FIRST_FIT; choice <= WEAR_AWARE; choice++) {
        uint64_t storage[6];
        struct free_blocks blocks;
        free_blocks_init(&blocks, storage, 0, 6, choice);
        for (uint32_t row = 0; row < 6; row++)
            CHECK_EQUAL(free_blocks_take(&blocks), row);
        free_blocks_add(&blocks, 3, 1);
        CHECK_EQUAL(free_blocks_take(&blocks), 3);
        free_blocks_add(&blocks, 0, 9);
        free_blocks_add(&blocks, 1, 2);
        free_blocks_add(&blocks, 5, 4);
        for (int turn = 0; turn < 3; turn++)
            CHECK_EQUAL(free_blocks_take(&blocks), expected[choice][turn]);
    }
}

TEST(the_largest_legal_capacity_survives_twenty_overwrites_at_depth_64)
{
    const char *geometry = effort(0, 1) ? "" : "nand.blocks=32 nand.pages=16";
    char settings[100];
    snprintf(settings, sizeof settings, "%s ftl.spare=0%%", geometry);
    const char *refusal = rig_refusal(settings);
    CHECK_CONTAINS(refusal, "largest legal capacity");
    uint64_t largest = strtoull(strstr(refusal, "capacity, ") + strlen("capacity, "), NULL, 10);

    uint64_t random = 1;
    ftl_drive *drive = rig_drive("%s media.data=none ftl.spare=least", geometry);
    CHECK_EQUAL(drive->settings->capacity_bytes, largest);
    rig_precondition(drive, "fill");
    rig_random(drive, FTL_WRITE, 20 * (uint64_t)drive->settings->host_units, 64, &random);
    rig_drain(drive);
    CHECK_EQUAL(figure(drive, "host.write.bytes"), 20 * largest);
    drive->scheme->type->check(drive->scheme);
    ftl_drive_free(drive);
}

TEST(steady_iops_are_at_most_fresh_iops_over_write_amplification)
{
    uint64_t random = 1;
    ftl_drive *drive = rig_drive(" ");
    rig_precondition(drive, "steady");
    rig_random(drive, FTL_WRITE, 40000, 256, &random);
    double fresh_iops = 4 / 510e-6;
    CHECK(figure(drive, "flash.write_amplification") > 2);
    CHECK(figure(drive, "host.write.iops") <=
          fresh_iops / figure(drive, "flash.write_amplification"));
    ftl_drive_free(drive);
}

/* Every write aims at plane 0, which fills its share of each superblock first. */
TEST(a_load_on_one_plane_spills_and_loses_nothing)
{
    ftl_drive *drive = rig_drive("nand.page_size=8KiB ftl.map_unit=4KiB nand.blocks=8 nand.pages=4 "
                                 "ftl.spare=least gc.span=drive");
    for (uint64_t round = 0; round < 200; round++)
        rig_write_byte(drive, round % 4 * 8, (uint8_t)round);
    CHECK(figure(drive, "flash.spills") > 0);
    for (uint64_t turn = 0; turn < 4; turn++)
        CHECK_EQUAL(rig_byte_at(drive, turn * 8), 196 + turn);
    ftl_drive_free(drive);
}

/* A die's two planes share a superblock of 2 x 64 pages, which one of them cannot fill alone. */
TEST(a_static_plane_spills_on_an_empty_drive_only_if_its_die_fills_blocks_together)
{
    for (int by_die = 0; by_die < 2; by_die++) {
        ftl_drive *drive = rig_drive("nand.planes=2 gc.span=%s", by_die ? "die" : "plane");
        for (uint64_t turn = 0; turn < 128; turn++)
            rig_do(drive, FTL_WRITE, 8 * turn, 1);
        CHECK_EQUAL(figure(drive, "flash.spills"), by_die * 64);
        CHECK_EQUAL(rig_plane_of(drive, 8 * 127), by_die);
        ftl_drive_free(drive);
    }
}

TEST(idle_gc_frees_blocks_after_its_delay_and_spares_the_next_burst)
{
    uint64_t random = 1;
    ftl_drive *drive = rig_drive("gc.idle_blocks=12 gc.idle_time=1s");
    rig_precondition(drive, "steady");
    rig_do(drive, FTL_READ, 0, 1);
    ftl_run_until(drive, 1000 * MS);
    CHECK_EQUAL(figure(drive, "flash.programs"), 0);
    rig_drain(drive);
    CHECK_EQUAL(figure(drive, "gc.free_blocks"), 4 * 12);
    rig_random(drive, FTL_WRITE, 1500, 8, &random); /* about six blocks a plane */
    CHECK_EQUAL(figure(drive, "host.write.causes_ns.gc"), 0);
    ftl_drive_free(drive);
}

TEST(gc_uses_copy_back_for_whole_pages)
{
    uint64_t random = 1;
    ftl_drive *drive = rig_drive("nand.copy_back=on nand.copy_back_same_parity=off");
    rig_precondition(drive, "steady");
    rig_random(drive, FTL_WRITE, 2000, 8, &random);
    rig_drain(drive);
    CHECK(figure(drive, "gc.moved_units") > 0);
    CHECK_EQUAL(figure(drive, "flash.copy_backs"), figure(drive, "gc.moved_units"));
    ftl_drive_free(drive);
}

TEST(the_default_profile_keeps_its_multi_plane_commands_in_steady_state)
{
    static const char *const spans[] = {"die", "plane"};
    for (size_t index = 0; index < COUNT_OF(spans); index++) {
        uint64_t random = 1;
        ftl_drive *drive = rig_drive("profile=default gc.span=%s", spans[index]);
        rig_precondition(drive, "steady");
        rig_random(drive, FTL_WRITE, 50000, 32, &random);
        CHECK_BETWEEN(figure(drive, "parallelism.program.multiplane_share"), index ? 0 : 0.9,
                      index ? 0.1 : 1);
        ftl_drive_free(drive);
    }
}

/*
 * Four blocks of four pages. Twelve writes fill three, of which the second is dead, and the last is
 * GC's. Beside the host, GC has erased a block before the thirteenth comes.
 */
TEST(inline_gc_runs_inside_the_write_that_needs_a_block)
{
    static const uint64_t units[] = {0, 1, 2, 3, 0, 1, 2, 0, 1, 2, 0, 1};
    for (int is_inline = 0; is_inline < 2; is_inline++) {
        ftl_drive *drive = rig_drive(
            "nand.channels=1 nand.ways=1 nand.blocks=4 nand.pages=4 ftl.spare=75%% gc.inline=%d",
            is_inline);
        for (size_t index = 0; index < COUNT_OF(units); index++) {
            rig_do(drive, FTL_WRITE, units[index], 1);
            rig_drain(drive);
        }
        CHECK_EQUAL(figure(drive, "flash.erases") == 0, is_inline);
        CHECK_CAUSES(rig_do(drive, FTL_WRITE, 2, 1), [FTL_CAUSE_CELL] = 500, [FTL_CAUSE_BUS] = 10,
                     [FTL_CAUSE_GC] = is_inline ? 3000 : 0);
        ftl_drive_free(drive);
    }
}
