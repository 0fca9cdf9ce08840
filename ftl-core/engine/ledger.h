/* SPDX-License-Identifier: MIT */
/*
 * The causes of a latency. A ledger accounts for all the time from its opening to `until_ns`, and
 * every function here brings it up to `now_ns`, so the causes always sum to the time exactly.
 */
#ifndef FTL_LEDGER_H
#define FTL_LEDGER_H

#include "nvme-ftl.h"

#define CAUSES (FTL_CAUSE_RECLAIM + 1)
/* Reclaim's part is taken out of GC's only as a request completes, so no weight is ever of it. */
#define WEIGHED_CAUSES FTL_CAUSE_RECLAIM

struct ledger {
    uint64_t until_ns;
    uint64_t ns[CAUSES];
};

static inline void ledger_open(struct ledger *ledger, uint64_t now_ns)
{
    *ledger = (struct ledger){.until_ns = now_ns};
}

static inline void ledger_charge(struct ledger *ledger, ftl_cause cause, uint64_t now_ns)
{
    ledger->ns[cause] += now_ns - ledger->until_ns;
    ledger->until_ns = now_ns;
}

/* Shares the time out in proportion to `weights`. If they are all 0, `otherwise` takes it. */
void ledger_share(struct ledger *ledger, const uint64_t weights[CAUSES], ftl_cause otherwise,
                  uint64_t now_ns);

/* Shares the time out as another request's was: that one's own work counts as host I/O. */
void ledger_share_as_other(struct ledger *ledger, const struct ledger *other, uint64_t now_ns);

#endif
