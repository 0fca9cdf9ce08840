/* SPDX-License-Identifier: MIT */
/* Every scheme through many power cuts, and through failing blocks to the end of its life. */
#include "conformance/model.h"

#define CUTS_PER_TRIAL 100

static void describe(char *settings, size_t size, const char *scheme, uint64_t seed,
                     const char *more)
{
    uint64_t random = seed;
    bool is_hybrid = false;
    for (struct settings probe = {0}; scheme_name(probe.ftl.scheme); probe.ftl.scheme++)
        is_hybrid |=
            scheme_name(probe.ftl.scheme) == scheme && (scheme_of(&probe)->keys & KEYS_HYBRID);
    const char *front = any_front(&random);
    snprintf(settings, size,
             "nand.channels=2 nand.ways=1 nand.planes=2 nand.pages=8 nand.blocks=20 "
             "nand.page_size=512B nand.partial_programs=3 ftl.scheme=%s %s %s %s %s ftl.spare=%s",
             scheme,
             seed % 2    ? ""
             : is_hybrid ? "ftl.split=WC"
                         : "ftl.allocation=F",
             front, any_part(&random), more, seed % 3 ? "least" : "65%");
}

static const char *physical_scheme(uint64_t index)
{
    struct settings probe = {.ftl.scheme = index};
    return scheme_name(index) && !scheme_of(&probe)->is_unphysical ? scheme_name(index) : NULL;
}

TEST(every_scheme_recovers_from_cuts)
{
    for (uint64_t index = 0; scheme_name(index); index++) {
        for (uint64_t seed = 0;
             physical_scheme(index) && seed < effort(300, 10000) / CUTS_PER_TRIAL; seed++) {
            char settings[1000];
            describe(settings, sizeof settings, scheme_name(index), seed, "");
            check_trial((struct trial){settings, seed, 12, CUTS_PER_TRIAL, false});
        }
    }
}

TEST(no_scheme_loses_a_write_as_its_blocks_fail)
{
    static const char *const faults[] = {
        "fault.factory_bad_blocks=0% ftl.reserve_blocks=9 fault.program_failures=1% "
        "fault.erase_failures=2%",
        "fault.factory_bad_blocks=5% ftl.reserve_blocks=9 fault.wear_out=5",
        "fault.factory_bad_blocks=0% ftl.reserve_blocks=30 fault.program_failures=30%",
    };
    for (uint64_t index = 0; scheme_name(index); index++) {
        for (uint64_t seed = 0; physical_scheme(index) && seed < effort(6, 60); seed++) {
            char settings[1000];
            describe(settings, sizeof settings, scheme_name(index), seed,
                     faults[seed / 2 % COUNT_OF(faults)]);
            check_trial((struct trial){settings, seed, 200, 200, true});
        }
    }
}
