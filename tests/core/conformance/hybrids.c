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

static void try_scheme(const char *scheme, const char *roomy)
{
    size_t skipped = scheme[0] == 'v';
    for (uint64_t seed = 0; seed < effort(15, 100); seed++) {
        uint64_t random = seed;
        const char *geometry =
            geometries[skipped + random_below(&random, COUNT_OF(geometries) - skipped)];
        const char *interface = any_host_interface(&random);
        check_conformance(seed, seed % 7 ? 3 : effort(8, 20), seed % 7 ? 12 : 0,
                          "%s %s %s ftl.scheme=%s ftl.split=%s %s ftl.spare=least", geometry,
                          interface, any_part(&random), scheme, splits[seed % COUNT_OF(splits)],
                          seed % 2 ? roomy : "");
    }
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

TEST(the_oracle_conforms)
{
    for (uint64_t seed = 0; seed < effort(10, 100); seed++) {
        uint64_t random = seed;
        const char *interface = any_host_interface(&random);
        check_conformance(seed, 3, 0, "%s %s %s ftl.scheme=oracle ftl.spare=least",
                          geometries[seed % COUNT_OF(geometries)], interface, any_part(&random));
    }
}
