/* SPDX-License-Identifier: MIT */
/* All that a scheme is given of the drive. */
#ifndef FTL_CONTEXT_H
#define FTL_CONTEXT_H

#include "contract/handles.h"

/* The requests to relocate a block that a scheme has carried out. */
struct relocations {
    uint64_t runs, moved_units;
};

/* What every scheme counts. Anything more belongs in a module of the scheme's own. */
struct scheme_counters {
    uint64_t map_hits, map_misses;
    uint64_t gc_runs, gc_moved_units;
    uint64_t unplaced_ns; /* the time that pages waited for a place on flash */
    struct relocations reclaim, refresh;
};

static inline struct relocations *relocations_for(struct scheme_counters *counters,
                                                  enum nand_purpose why)
{
    return why == NAND_REFRESH ? &counters->refresh : &counters->reclaim;
}

extern const struct module scheme_counters_module;

struct scheme_context {
    const struct settings *settings;
    struct engine *engine;
    struct flash *flash;
    struct server *cores; /* the controller's, which decode requests too */
    uint32_t core_count;
    uint64_t *random; /* the drive's seeded generator */
    struct scheme_counters *counters;
    const struct counter_store *counter_store;
    ftl_policy *policies; /* by kind */
    struct handles *handles;
};

#endif
