/* SPDX-License-Identifier: MIT */
#include "contract/context.h"

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    (void)settings;
    const struct scheme_counters *counters = own;
    put_count(out, "gc.runs", counters->gc_runs);
    put_count(out, "gc.moved_units", counters->gc_moved_units);
    put_count(out, "reclaim.runs", counters->reclaim.runs);
    put_count(out, "reclaim.moved_units", counters->reclaim.moved_units);
    put_count(out, "refresh.runs", counters->refresh.runs);
    put_count(out, "refresh.moved_units", counters->refresh.moved_units);
    put_count(out, "map.hits", counters->map_hits);
    put_count(out, "map.misses", counters->map_misses);
    put_ratio(out, "map.hit_ratio", counters->map_hits, counters->map_hits + counters->map_misses);
}

const struct module scheme_counters_module = {
    .counters_size = sizeof(struct scheme_counters),
    .report = report,
};
