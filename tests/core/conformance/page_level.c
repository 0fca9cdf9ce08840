/* SPDX-License-Identifier: MIT */
/* The conformance suite for page-level schemes, on tiny awkward drives with the least legal spare.
 */
#include "conformance/model.h"
#include "space/allocation.h"

#include <string.h>

static const char *const geometries[] = {
    "nand.channels=3 nand.ways=1 nand.planes=5 nand.pages=7 nand.blocks=9 nand.page_size=1KiB",
    "nand.channels=2 nand.ways=3 nand.dies=2 nand.planes=2 nand.pages=4 nand.blocks=9 "
    "nand.page_size=3KiB ftl.map_unit=1KiB",
    "nand.channels=1 nand.ways=1 nand.pages=9 nand.blocks=23 nand.page_size=2KiB ftl.map_unit=512B",
    /* Large enough for two regions of the trim log. */
    "nand.channels=3 nand.ways=1 nand.planes=2 nand.pages=11 nand.blocks=31 nand.page_size=2KiB "
    "ftl.map_unit=512B",
};

static const char *const collectors[] = {
    "",
    "gc.policy=cost-benefit gc.span=die ftl.block_choice=wear-aware",
    "gc.policy=fifo gc.step_pages=1",
    "gc.policy=d-choices gc.choices=2 gc.span=drive",
    "gc.span=die gc.background_blocks=2 gc.idle_blocks=4 gc.idle_time=200us",
    "gc.span=drive gc.foreground_blocks=2 gc.step_pages=50",
    "gc.span=die gc.pacing=on gc.wear_spread=4 nand.blocks=17 gc.policy=d-choices",
    "nand.bits_per_cell=2 slc.blocks=2 gc.idle_time=300us nand.blocks=17",
    ("nand.bits_per_cell=3 slc.blocks=1 gc.span=drive gc.pacing=on gc.wear_spread=5 "
     "gc.idle_blocks=6 gc.idle_time=1ms nand.blocks=19"),
};

static const char *const dynamic_caches[] = {
    "nand.bits_per_cell=2 slc.dynamic=on slc.dynamic_share=100% gc.idle_time=300us",
    "nand.bits_per_cell=2 slc.dynamic=on slc.dynamic_share=50%",
};

static void try_a_drive(const char *scheme, const char *allocation, uint64_t seed)
{
    uint64_t random = seed;
    const char *geometry = PICK(&random, geometries);
    const char *interface = any_host_interface(&random);
    const char *part = any_part(&random);
    const char *collector = PICK(&random, collectors);
    bool batches = strstr(scheme, "idle-chip") && !strstr(part, "die_interleave=off") && seed % 3;
    bool borrows = !strstr(scheme, "inline") && random_below(&random, 4) == 0;
    check_conformance(seed, 3, seed % 4 ? 12 : 0,
                      "%s %s %s %s %s %s %s %s ftl.allocation=%s ftl.spare=least", geometry,
                      interface, part, borrows ? PICK(&random, dynamic_caches) : "", collector,
                      scheme, strstr(scheme, "pool=shared") ? "gc.wear_spread=0" : "",
                      batches ? "nand.die_batches=on" : "", allocation);
}

/* The trial fails a die every few dozen requests, and at half of the cuts. */
TEST(parity_keeps_all_flushed_data_whichever_die_fails_and_whenever)
{
    static const char *const arrays[] = {
        "nand.channels=2 nand.ways=1 nand.pages=7 nand.page_size=1KiB parity.stripe=1",
        "nand.channels=3 nand.ways=1 nand.planes=2 nand.pages=5 nand.page_size=2KiB "
        "ftl.map_unit=512B parity.stripe=2",
        /* The row ends in one column that no stripe covers, and in a narrower stripe. */
        "nand.channels=2 nand.ways=2 nand.pages=4 nand.page_size=1KiB parity.stripe=2",
        "nand.channels=2 nand.ways=1 nand.dies=3 nand.pages=7 nand.page_size=1KiB parity.stripe=3",
        "nand.channels=3 nand.ways=1 nand.pages=8 nand.one_shot_pages=2 nand.page_size=1KiB "
        "parity.stripe=2",
    };
    static const char *const others[] = {
        "",
        "gc.policy=cost-benefit parity.timeout=0",
        "gc.policy=fifo gc.step_pages=1",
        "gc.policy=hot-cold gc.pacing=on gc.wear_spread=4",
        "gc.background_blocks=2 gc.idle_blocks=4 gc.idle_time=200us reclaim.reads=60",
        "ftl.scheme=oracle",
        "fault.read_failures=5%",
    };
    for (uint64_t seed = 0; seed < effort(14, 700); seed++) {
        uint64_t random = seed;
        const char *array = PICK(&random, arrays);
        const char *interface = any_host_interface(&random);
        const char *part = any_part_without_copy_back(&random);
        if (strstr(array, "one_shot") && strstr(part, "program_time_2"))
            part = ""; /* that key would have no effect */
        check_conformance(seed, 3, 20, "nand.blocks=13 %s %s %s %s ftl.spare=least", array,
                          interface, part, others[seed % COUNT_OF(others)]);
    }
}

TEST(page_conforms_under_static_and_dynamic_allocation)
{
    for (uint64_t seed = 0; seed < effort(12, 200); seed++) {
        try_a_drive("ftl.scheme=page", "CWDP", seed);
        try_a_drive("ftl.scheme=page", "F", seed);
    }
}

TEST(commits_and_read_ahead_conform_with_cuts)
{
    static const char *const schemes[] = {
        "ftl.allocation=F",
        "ftl.allocation=CWDP",
        "ftl.allocation=F gc.inline=on",
        "ftl.separation=sepbit nand.blocks=40",
        "fdp.handles=3 nand.blocks=30",
        "ftl.scheme=dftl map.page_size=64B map.cache_size=512B nand.blocks=40"};
    for (uint64_t seed = 0; seed < effort(12, 300); seed++) {
        uint64_t random = seed;
        const char *geometry = PICK(&random, geometries);
        const char *part = any_part(&random);
        const char *scheme = schemes[seed % COUNT_OF(schemes)];
        const char *collector = seed % COUNT_OF(schemes) < 2 ? PICK(&random, collectors) : "";
        check_conformance(seed, 2, 12,
                          "%s %s nand.bits_per_cell=3 %s %s buffer.size=24KiB flush.time=100us "
                          "flush.fua_time=30us flush.journal_pages=2 flush.word_lines=on "
                          "read_cache.size=40KiB read_cache.ahead=8KiB controller.trim_rate=50MB/s "
                          "ftl.spare=least",
                          geometry, part, collector, scheme);
    }
}

static const char *const streams[] = {
    "ftl.separation=dac dac.regions=3",
    "ftl.separation=sepbit",
    "fdp.handles=4",
    "fdp.handles=3 fdp.isolation=persistent",
    "ftl.separation=dac dac.regions=15 nand.blocks=40",
    "fdp.handles=16 fdp.isolation=persistent nand.blocks=80",
};

TEST(streams_conform_with_cuts_and_faults_at_the_least_spare)
{
    static const char *const schemes[] = {
        "ftl.scheme=page",
        "ftl.scheme=page gc.wear_spread=5",
        "ftl.scheme=dftl map.page_size=64B map.pool=shared",
        "ftl.scheme=cdftl map.page_size=64B map.pool=own map.gc=lookup",
        "ftl.scheme=fmmu map.page_size=128B",
    };
    static const char *const victims[] = {
        "gc.policy=hot-cold",
        "gc.policy=hot-cold gc.span=drive gc.pacing=on gc.background_blocks=2",
        "gc.policy=fifo gc.span=die gc.step_pages=1",
        "gc.idle_blocks=7 gc.idle_time=200us",
    };
    for (uint64_t seed = 0; seed < effort(12, 900); seed++) {
        uint64_t random = seed;
        const char *geometry = geometries[random_below(&random, 3)];
        const char *interface = any_host_interface(&random);
        const char *part = any_part(&random);
        const char *victim = PICK(&random, victims);
        check_conformance(seed, 3, seed % 5 ? 12 : 0,
                          "%s nand.blocks=30 %s %s %s %s %s ftl.allocation=%s ftl.spare=least",
                          geometry, interface, part, victim, schemes[seed % COUNT_OF(schemes)],
                          streams[seed % COUNT_OF(streams)], random % 2 ? "F" : "CWDP");
    }
}

TEST(streams_lose_no_write_as_their_blocks_fail)
{
    for (uint64_t seed = 0; seed < effort(4, 60); seed++) {
        char settings[MAX_SETTINGS];
        snprintf(settings, sizeof settings,
                 "%s nand.blocks=30 %s fault.factory_bad_blocks=5%% ftl.reserve_blocks=9 "
                 "fault.program_failures=1%% fault.wear_out=6 ftl.spare=least",
                 geometries[2], streams[seed % 4]);
        check_trial((struct trial){settings, seed, 200, 200, true});
    }
}

TEST(inline_gc_conforms)
{
    for (uint64_t seed = 0; seed < effort(6, 200); seed++)
        try_a_drive(seed % 3 ? "gc.inline=on"
                             : "gc.inline=on ftl.scheme=dftl map.page_size=64B nand.blocks=17",
                    seed % 2 ? "CWDP" : "F", seed);
}

/* Small translation pages, so that these drives have many. Each first cache is the least legal. */
static void try_caches_with(const char *scheme, const char *const caches[3], const char *keys,
                            unsigned trials)
{
    for (uint64_t seed = 0; seed < trials; seed++) {
        char settings[300];
        snprintf(settings, sizeof settings, "nand.blocks=15 ftl.scheme=%s %s %s", scheme,
                 caches[seed % 3], keys);
        try_a_drive(settings, seed % 2 ? "CWDP" : "F", seed);
    }
}

static void try_caches(const char *scheme, const char *const caches[3])
{
    bool is_hardware = strcmp(scheme, "fmmu") == 0;
    try_caches_with(scheme, caches, "", effort(6, 90));
    try_caches_with(scheme, caches, "map.pool=shared", effort(3, 90));
    try_caches_with(scheme, caches, "map.pool=shared gc.inline=on", effort(3, 90));
    try_caches_with(scheme, caches,
                    is_hardware ? "fmmu.units=2 fmmu.flush_candidates=0 map.pool=shared"
                                : "map.gc=lookup map.scan=all-lines",
                    effort(3, 90));
}

TEST(dftl_conforms)
{
    static const char *const caches[] = {
        "map.page_size=64B map.cache_size=8B",
        "map.page_size=100B map.cache_size=300B map.line_entries=7",
        "map.cache_size=1KiB map.ways=2 dftl.hit_time=1us dftl.miss_time=3us dftl.scan_time=5ns",
    };
    try_caches("dftl", caches);
}

TEST(cdftl_conforms)
{
    static const char *const caches[] = {
        "map.page_size=64B map.cache_size=72B",
        "map.page_size=100B map.cache_size=900B map.line_entries=7 map.first_level_size=200B",
        ("map.page_size=256B map.ways=2 cdftl.second_hit_time=4us cdftl.miss_time=7us "
         "cdftl.flush_time=1us"),
    };
    try_caches("cdftl", caches);
}

TEST(lsftl_conforms)
{
    static const char *const caches[] = {
        "nand.partial_programs=3 lsftl.log_share=2.1% map.page_size=1000B map.cache_size=40B",
        ("nand.partial_programs=7 lsftl.appends=7 lsftl.log_share=70% lsftl.ecc_size=0 "
         "map.page_size=200B map.cache_size=1KiB map.line_entries=4"),
        "nand.partial_programs=3 map.cache_size=512B lsftl.miss_time=2us",
    };
    try_caches("lsftl", caches);
}

TEST(fmmu_conforms)
{
    static const char *const caches[] = {
        "map.page_size=64B map.ways=1 map.line_entries=1 map.cache_size=72B",
        "map.page_size=128B map.cache_size=2KiB map.first_level_size=600B fmmu.low_watermark=0%",
        ("map.page_size=256B fmmu.hit_time=1us fmmu.second_hit_time=2us fmmu.miss_time=3us "
         "fmmu.flush_time=9us"),
    };
    try_caches("fmmu", caches);
}

TEST(one_shot_programs_conform)
{
    static const char *const schemes[] = {"page", "dftl", "fmmu"};
    for (uint64_t seed = 0; seed < effort(6, 60); seed++)
        check_conformance(
            seed, 3, 12,
            "nand.planes=2 nand.pages=12 nand.blocks=11 nand.page_size=1KiB ftl.map_unit=512B "
            "nand.one_shot_pages=3 %s %s ftl.allocation=%s ftl.scheme=%s ftl.spare=least",
            seed % 5 ? "" : "nand.bits_per_cell=3 slc.blocks=2 nand.blocks=15",
            seed % 4 ? "buffer.size=24KiB nand.multi_plane=on" : "", seed % 2 ? "F" : "CWDP",
            schemes[seed % 3]);
}

TEST(all_65_allocations_conform)
{
    uint64_t index = 0;
    for (; allocation_name(index); index++) {
        for (uint64_t round = 0; round < effort(index % 3 == 0, 4); round++)
            try_a_drive("ftl.scheme=page", allocation_name(index), 10000 + 100 * index + round);
    }
    CHECK_EQUAL(index, 65);
}

TEST(allocations_conform_under_the_idle_chip_rule)
{
    for (uint64_t index = 0; allocation_name(index); index++) {
        if (effort(index % 12 == 4, true))
            try_a_drive("ftl.dynamic_rule=idle-chip nand.dies=2", allocation_name(index),
                        20000 + index);
    }
}

/* A rewrite can heal the entry before anything reads it, so not every seed catches it. */
TEST(a_wrong_map_entry_fails_the_suite)
{
    const char *settings = "nand.blocks=8 nand.pages=8 ftl.spare=50% fault.wrong_map_entry=400";
    const char *failure = NULL;
    for (uint64_t seed = 0; seed < 10 && !failure; seed++)
        failure = conformance_run((struct trial){settings, seed, 1, 0, false});
    CHECK_CONTAINS(failure ? failure : "", "holds write");
}
