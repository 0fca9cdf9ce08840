/* SPDX-License-Identifier: MIT */
/* Every scheme keeps namespaces apart, and forgets what is discarded, whenever the power is cut. */
#include "conformance/management_trial.h"
#include "conformance/model.h"
#include "support/fatal.h"

static void try_drive(const struct scheme_type *scheme, const char *shape, uint64_t seed)
{
    char settings[MAX_SETTINGS];
    ftl_error error;
    snprintf(settings, sizeof settings,
             "nand.ways=1 nand.planes=2 nand.pages=8 nand.blocks=20 nand.partial_programs=3 "
             "ftl.scheme=%s %s %s",
             scheme->name, shape, scheme->zones ? "" : "ftl.spare=least");
    ftl_config *config = rig_config(settings, &error);
    if (!config)
        fatal_bug("%s: %s", settings, error.message);
    name_trial_on_abort(seed, settings);
    bool has_conformed = management_trial_run(
        &(struct trial_plan){config, scratch_path("managed.img"), .seed = seed}, &error);
    name_trial_on_abort(0, NULL);
    if (!has_conformed)
        fprintf(stderr, "%s With seed %u and %s\n", error.message, (unsigned)seed, settings);
    CHECK(has_conformed);
    ftl_config_free(config);
}

TEST(every_scheme_is_managed_through_cuts)
{
    static const char *const shapes[] = {
        "nand.page_size=4KiB buffer.size=32KiB",
        "nand.page_size=512B buffer.size=0",
        "nand.page_size=4KiB buffer.size=64KiB buffer.protected=on nand.multi_plane=on",
    };
    uint64_t seed = 0;
    for (const struct scheme_type *const *scheme = scheme_types; *scheme; scheme++) {
        for (unsigned turn = 0; turn < effort(2, 60); turn++, seed++)
            try_drive(*scheme, shapes[seed % COUNT_OF(shapes)], seed);
    }
}

TEST(parity_forgets_what_is_discarded_and_still_rebuilds_the_rest)
{
    for (uint64_t seed = 0; seed < effort(2, 60); seed++)
        try_drive(*scheme_types,
                  seed % 2 ? "nand.page_size=1KiB buffer.size=32KiB parity.stripe=1"
                           : "nand.page_size=1KiB nand.channels=3 parity.stripe=2",
                  seed);
}
