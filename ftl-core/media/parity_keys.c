/* SPDX-License-Identifier: MIT */
/* The keys and counters of parity. */
#include "media/parity.h"

#include "support/messages.h"

#include <inttypes.h>

CONDITION(has_parity, struct parity_keys, settings->parity_stripe, "with parity.stripe above 0");

static const struct option keys[] = {
    {SHARED_KEY("parity.stripe", parity_stripe, COUNT, "0"), .is_fixed = true, .is_feature = true,
     RANGE(0, 65535),
     .help = "Data pages for each parity page, all on different dies; 0 is none. ftl.spare is "
             "then a share of the flash that parity leaves."},
    {KEY("parity.timeout", struct parity_keys, timeout_ns, TIME, "10ms"), RANGE(0, LONGEST_NS),
     .condition = &has_parity,
     .help = "How long a stripe that nobody waits for stays open after its last program."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    (void)settings;
    const struct parity_counters *counters = own;
    figures_enter(out, "parity.");
    put_count(out, "programs", counters->programs);
    put_count(out, "short_stripes", counters->short_stripes);
    put_count(out, "skipped_pages", counters->skipped_pages);
    put_count(out, "rebuilds", counters->rebuilds);
}

const struct module parity_module = {
    .applies = "to ftl.scheme=page and oracle",
    .keys = keys,
    .keys_size = sizeof(struct parity_keys),
    .counters_size = sizeof(struct parity_counters),
    .report = report,
};

bool parity_check_stripe(const struct settings *settings, ftl_error *error)
{
    uint32_t dies = nand_die_count(&settings->nand);
    return settings->parity_stripe < dies ||
           refuse(error,
                  "parity.stripe=%" PRIu64 " needs %" PRIu64 " dies, with its parity, and the "
                  "drive has %u. It must be from 0 to %u.",
                  settings->parity_stripe, settings->parity_stripe + 1, dies, dies - 1);
}
