/* SPDX-License-Identifier: MIT */
/* The conformance suite for the hybrid schemes, alone and under each split, with the least spare.
 */
#include "conformance/model.h"

static const char *const splits[] = {"none", "WC", "CW", "HWC", "HCW"};

/* A Big-page must divide a block, so vbp-fast gets the last two only. */
static const char *const geometries[] = {
    "nand.channels=3 nand.ways=1 nand.planes=5 nand.pages=7 nand.blocks=9 nand.page_size=1KiB",
    "nand.channels=2 nand.ways=3 nand.pages=6 nand.blocks=25 nand.page_size=1536B",
    "nand.channels=6 nand.ways=1 nand.planes=3 nand.pages=9 nand.blocks=15 nand.page_size=512B",
};

static void try_scheme_with(const char *scheme, const char *roomy, const char *keys,
                            unsigned trials)
{
    size_t skipped = scheme[0] == 'v';
    for (uint64_t seed = 0; seed < trials; seed++) {
        uint64_t random = seed;
        const char *geometry =
            geometries[skipped + random_below(&random, COUNT_OF(geometries) - skipped)];
        const char *interface = any_host_interface(&random);
        check_conformance(seed, seed % 7 ? 3 : effort(8, 20), seed % 7 ? 12 : 0,
                          "%s %s %s ftl.scheme=%s ftl.split=%s %s %s ftl.spare=least", geometry,
                          interface, any_part(&random), scheme, splits[seed % COUNT_OF(splits)],
                          seed % 2 ? roomy : "", keys);
    }
}

static void try_scheme(const char *scheme, const char *roomy)
{
    static const char *const papers[] = {
        "hybrid.copy=serial hybrid.erase=in-merge",
        "hybrid.erase=after-write nand.page_order=any",
        "hybrid.copy=serial hybrid.erase=after-write",
    };
    try_scheme_with(scheme, roomy, "", effort(7, 100));
    for (size_t index = 0; index < COUNT_OF(papers); index++)
        try_scheme_with(scheme, roomy, papers[index], effort(index == 1 ? 3 : 2, 100));
}

TEST(bast_conforms)
{
    try_scheme("bast", "hybrid.log_blocks=7");
}

TEST(fast_conforms)
{
    try_scheme("fast", "hybrid.log_blocks=7 hybrid.sequential_logs=3");
}

TEST(kast_conforms)
{
    try_scheme("kast", "hybrid.log_blocks=7 kast.associativity=2");
}

TEST(superblock_conforms)
{
    try_scheme("superblock", "hybrid.log_blocks=7 superblock.blocks=3 superblock.log_blocks=2");
}

TEST(vbp_fast_conforms)
{
    try_scheme("vbp-fast", "hybrid.log_blocks=7 hybrid.sequential_logs=2 vbp-fast.idle_time=300us "
                           "vbp-fast.gc_threshold=60%");
}

/* This history shuts down with a VBlock taken and empty, writes there, and shuts down again. */
TEST(vbp_fast_keeps_a_sets_kind_over_two_restarts)
{
    check_conformance(63, 20, 0,
                      "%s buffer.size=3KiB nand.die_interleave=off nand.copy_back=on "
                      "nand.copy_back_same_parity=off ftl.scheme=vbp-fast ftl.split=HWC "
                      "hybrid.log_blocks=7 hybrid.sequential_logs=2 vbp-fast.idle_time=300us "
                      "vbp-fast.gc_threshold=60%% hybrid.copy=serial hybrid.erase=in-merge "
                      "nand.cache_program=on ftl.spare=least",
                      geometries[2]);
}

#define FLUSHES_WHEN_FULL                                                                          \
    "buffer.size=24KiB buffer.hold=100% buffer.idle_flush=off buffer.protected=off "               \
    "hybrid.flush_pages=3 "

TEST(vbp_fast_conforms_with_its_papers_buffer_and_areas)
{
    try_scheme_with("vbp-fast", "hybrid.log_blocks=7 vbp-fast.gc_threshold=5%",
                    FLUSHES_WHEN_FULL "vbp-fast.areas=halves vbp-fast.sequential=block",
                    effort(6, 100));
    try_scheme_with(
        "vbp-fast", "hybrid.log_blocks=7 hybrid.sequential_logs=2",
        FLUSHES_WHEN_FULL
        "vbp-fast.areas=halves vbp-fast.sequential=flush hybrid.copy=serial hybrid.erase=in-merge",
        effort(6, 100));
    for (uint64_t seed = 0; seed < effort(3, 30); seed++) /* with data that fit in one half */
        check_conformance(seed, 6, 12,
                          "%s ftl.scheme=vbp-fast vbp-fast.areas=halves hybrid.log_blocks=5 "
                          "nand.blocks=40 ftl.spare=75%%",
                          geometries[1]);
}

TEST(the_oracle_conforms)
{
    for (uint64_t seed = 0; seed < effort(5, 100); seed++) {
        uint64_t random = seed;
        const char *interface = any_host_interface(&random);
        check_conformance(seed, 3, 0, "%s %s %s ftl.scheme=oracle ftl.spare=least",
                          geometries[seed % COUNT_OF(geometries)], interface, any_part(&random));
    }
}
