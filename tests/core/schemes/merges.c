/* SPDX-License-Identifier: MIT */
/*
 * Merges, worked out by hand on a full drive with blocks of four pages. A read takes 60 us, a
 * program 510 us and an erase 3 ms, and one die serves them in the order of arrival.
 */
#include "rig.h"

#define SMALL "nand.ways=1 nand.pages=4 nand.blocks=40 ftl.spare=60%"
#define BAST "nand.channels=1 ftl.scheme=bast hybrid.log_blocks=2"
#define FAST "nand.channels=1 ftl.scheme=fast hybrid.log_blocks=3"
#define KAST "nand.channels=1 ftl.scheme=kast hybrid.log_blocks=3 kast.associativity=2"
#define SUPERBLOCK                                                                                 \
    "nand.channels=1 ftl.scheme=superblock superblock.blocks=2 superblock.log_blocks=1 "           \
    "hybrid.log_blocks=1"
#define VBP "nand.channels=2 ftl.scheme=vbp-fast hybrid.log_blocks=2 vbp-fast.idle_time=0"

enum { PROGRAM = 510, COPY = 60 + PROGRAM, ERASE = 3000, END = -1 };

struct expected {
    const char *kind;
    unsigned merges, copies, erases;
    unsigned stall_us; /* of the last write, before its own program */
};

static ftl_drive *after_writes(const char *settings, const int *pages, struct expected expected)
{
    ftl_drive *drive = rig_drive("%s %s", SMALL, settings);
    rig_precondition(drive, "fill");
    struct outcome last = {0};
    unsigned writes = 0;
    for (; pages[writes] != END; writes++) {
        last = rig_do(drive, FTL_WRITE, (uint64_t)pages[writes], 1);
        rig_drain(drive);
    }
    CHECK_EQUAL(figure(drive, expected.kind), expected.merges);
    CHECK_EQUAL(figure(drive, "merges.switch") + figure(drive, "merges.partial") +
                    figure(drive, "merges.full"),
                expected.merges);
    CHECK_EQUAL(figure(drive, "merges.copied_pages"), expected.copies);
    CHECK_EQUAL(figure(drive, "flash.reads"), expected.copies);
    CHECK_EQUAL(figure(drive, "flash.programs"), writes + expected.copies);
    CHECK_EQUAL(figure(drive, "flash.erases"), expected.erases);
    CHECK_EQUAL(figure(drive, "flash.work_ns"),
                (writes * PROGRAM + expected.copies * COPY + expected.erases * ERASE) * US);
    CHECK_CAUSES(
        last, [FTL_CAUSE_CELL] = 500, [FTL_CAUSE_BUS] = 10, [FTL_CAUSE_GC] = expected.stall_us);
    return drive;
}

#define PAGES(...) ((const int[]){__VA_ARGS__, END})
#define CHECK_MERGE(settings, pages, ...)                                                          \
    ftl_drive_free(after_writes(settings, pages, (struct expected){__VA_ARGS__}))

TEST(a_log_that_holds_its_block_in_order_is_switched)
{
    CHECK_MERGE(BAST, PAGES(0, 1, 2, 3), "merges.switch", 1, 0, 1, 0);
    CHECK_MERGE(FAST, PAGES(0, 1, 2, 3), "merges.switch", 1, 0, 1, 0);
    CHECK_MERGE(KAST, PAGES(0, 1, 2, 3), "merges.switch", 1, 0, 1, 0);
    CHECK_MERGE(VBP, PAGES(0, 1, 2, 3), "merges.switch", 1, 0, 1, 0);
}

/* The last write needs the log that holds pages 0 and 1. */
TEST(a_prefix_is_completed_by_a_partial_merge)
{
    CHECK_MERGE(BAST, PAGES(0, 1, 4, 8), "merges.partial", 1, 2, 1, 2 * COPY + ERASE);
    CHECK_MERGE(FAST, PAGES(0, 1, 4), "merges.partial", 1, 2, 1, 2 * COPY + ERASE);
    CHECK_MERGE(KAST, PAGES(0, 1, 4), "merges.partial", 1, 2, 1, 2 * COPY + ERASE);
}

/* PBlocks alternate between two dies, so the next log does not wait for the old block's erase. */
TEST(vbp_fast_keeps_partial_merges)
{
    CHECK_MERGE(VBP, PAGES(0, 1, 4), "merges.partial", 1, 2, 1, 2 * COPY);
}

TEST(bast_merges_its_least_recently_written_log_fully_if_it_is_out_of_order)
{
    CHECK_MERGE(BAST, PAGES(4, 2, 1, 5, 8), "merges.full", 1, 4, 2, 4 * COPY + 2 * ERASE);
}

/* The oldest random log has pages of blocks 0 and 1. Both old blocks are erased, and the log. */
TEST(fast_merges_every_block_in_its_oldest_random_log)
{
    CHECK_MERGE(FAST, PAGES(1, 5, 1, 5, 9, 9, 9, 9, 13), "merges.full", 2, 8, 3,
                8 * COPY + 3 * ERASE);
}

/* With K = 2 the first log is closed to block 2, and the second, which serves one, is the victim.
 */
TEST(kast_merges_the_log_that_serves_fewest_blocks)
{
    CHECK_MERGE(KAST, PAGES(1, 5, 9, 9, 9, 9, 13), "merges.full", 1, 4, 2, 4 * COPY + 2 * ERASE);
}

TEST(a_superblock_gives_back_its_emptiest_block)
{
    CHECK_MERGE(SUPERBLOCK, PAGES(3, 1, 2, 0, 4), "merges.switch", 1, 0, 1, ERASE);
    CHECK_MERGE(SUPERBLOCK, PAGES(0, 1, 2, 8), "merges.partial", 1, 1, 1, COPY + ERASE);
    CHECK_MERGE(SUPERBLOCK, PAGES(0, 1, 2, 4, 5), "merges.full", 1, 1, 1, COPY + ERASE);
}

/* Each of two dies copies two pages. The last write is on die 0, behind the old block's erase. */
TEST(vbp_fast_merges_fully_in_parallel)
{
    ftl_drive *drive = after_writes(VBP, PAGES(1, 2, 3, 1, 5),
                                    (struct expected){"merges.full", 1, 4, 1, 2 * COPY + ERASE});
    CHECK_EQUAL(figure(drive, "merges.longest_ns"), US * 2 * COPY);
    ftl_drive_free(drive);
}

/* Two channels of two ways: chips 0 and 1 share channel 0. Each chip has 4 * 17 logical pages. */
TEST(a_split_names_its_address_fields_from_high_to_low)
{
    static const struct {
        const char *split;
        uint64_t stride;
        uint32_t chips[4];
    } cases[] = {{"WC", 1, {0, 2, 1, 3}},
                 {"CW", 1, {0, 1, 2, 3}},
                 {"HWC", 68, {0, 2, 1, 3}},
                 {"HCW", 68, {0, 1, 2, 3}}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        ftl_drive *drive =
            rig_drive("%s nand.ways=2 ftl.scheme=bast ftl.split=%s", SMALL, cases[index].split);
        rig_precondition(drive, "fill");
        for (uint64_t turn = 0; turn < 4; turn++)
            CHECK_EQUAL(rig_plane_of(drive, turn * cases[index].stride), cases[index].chips[turn]);
        ftl_drive_free(drive);
    }
}

TEST(the_oracle_collects_in_no_time)
{
    ftl_drive *drive = rig_drive("ftl.scheme=oracle");
    uint64_t random = 1;
    rig_precondition(drive, "steady");
    rig_random(drive, FTL_WRITE, 2000, 1, &random);
    CHECK(figure(drive, "gc.moved_units") > 0);
    CHECK_EQUAL(figure(drive, "host.write.latency_ns.max"), PROGRAM * US);
    ftl_drive_free(drive);
}

TEST(every_scheme_suits_the_textbook_and_default_drives)
{
    for (uint64_t index = 0; scheme_name(index); index++) {
        for (int is_default = 0; is_default < 2; is_default++) {
            char settings[100];
            snprintf(settings, sizeof settings, "profile=%s ftl.scheme=%s nand.partial_programs=3",
                     is_default ? "default" : "textbook", scheme_name(index));
            CHECK(*rig_refusal(settings) == '\0');
        }
    }
}

TEST(hybrids_that_cannot_work_are_refused_with_the_reason)
{
    CHECK_CONTAINS(rig_refusal("ftl.scheme=fast hybrid.log_blocks=1"),
                   "hybrid.log_blocks to at least 2");
    CHECK_CONTAINS(rig_refusal("ftl.scheme=vbp-fast nand.channels=4 vbp-fast.channels=3"),
                   "must divide the 4 channels");
    CHECK_CONTAINS(rig_refusal("ftl.split=WC"), "applies only to bast");
}

/*
 * 40 blocks of 4 pages hold 64 units and the trim log's, so 17 logical blocks. Every number fits a
 * byte, and the 160 valid bits take 20.
 */
TEST(a_hybrids_ram_counts_all_that_a_lookup_reads)
{
    static const struct {
        const char *settings;
        unsigned bytes;
    } cases[] = {
        {BAST, 17 + 2 + 2 * 4 + 20}, {FAST, 17 + 3 + 3 * 4 + 20}, {SUPERBLOCK, 17 * 4 + 40}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        ftl_drive *drive = rig_drive("%s %s", SMALL, cases[index].settings);
        CHECK_EQUAL(figure(drive, "map.ram_bytes"), cases[index].bytes);
        ftl_drive_free(drive);
    }
}
