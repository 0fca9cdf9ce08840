/* SPDX-License-Identifier: MIT */
#include "engine/ledger.h"

#include "support/numbers.h"

void ledger_share(struct ledger *ledger, const uint64_t weights[CAUSES], ftl_cause otherwise,
                  uint64_t now_ns)
{
    uint64_t left_ns = now_ns - ledger->until_ns;
    uint64_t left_weight = 0;
    for (int cause = 0; cause < WEIGHED_CAUSES; cause++)
        left_weight += weights[cause];
    ledger->until_ns = now_ns;

    if (left_weight == left_ns) {
        for (int cause = 0; cause < WEIGHED_CAUSES; cause++)
            ledger->ns[cause] += weights[cause];
        return;
    }
    if (left_weight == 0)
        ledger->ns[otherwise] += left_ns;
    /* Each takes its share of what is left, so that rounding loses nothing. */
    for (int cause = 0; left_weight > 0 && left_ns > 0; cause++) {
        if (!weights[cause])
            continue;
        uint64_t share_ns = (uint64_t)((uint128)left_ns * weights[cause] / left_weight);
        ledger->ns[cause] += share_ns;
        left_ns -= share_ns;
        left_weight -= weights[cause];
    }
}

void ledger_share_as_other(struct ledger *ledger, const struct ledger *other, uint64_t now_ns)
{
    struct ledger seen = *other;
    seen.ns[FTL_CAUSE_HOST_IO] += seen.ns[FTL_CAUSE_CELL] + seen.ns[FTL_CAUSE_BUS];
    seen.ns[FTL_CAUSE_CELL] = seen.ns[FTL_CAUSE_BUS] = 0;
    ledger_share(ledger, seen.ns, FTL_CAUSE_HOST_IO, now_ns);
}
