/* SPDX-License-Identifier: MIT */
/* The keys and counters that all cached maps share. */
#ifndef FTL_CACHED_MAP_KEYS_H
#define FTL_CACHED_MAP_KEYS_H

#include "media/settings.h"
#include "support/histogram.h"

struct map_keys {
    uint64_t cache_bytes, line_entries, ways, page_bytes, blocks, shares_pool;
    /* No keys: a scheme whose translation pages have a log area sets these in configure(). */
    uint64_t has_log, log_share, ecc_bytes;
};

struct map_counters {
    uint64_t loads, rebuilds, updates, appends;
    uint64_t second_hits, merged_misses, stalls;
    uint64_t gc_runs, gc_moved_units;
    uint64_t load_ns, update_ns, gc_ns;
    struct histogram update_entries;
};

/* The keys of the cached maps that run on the controller's cores. */
struct software_map_keys {
    uint64_t gc_looks_up, scans_all;
};

/* A scheme that lists the second one too gets a second level of cache. */
extern const struct module cached_map_module, two_level_module, software_map_module;

static inline struct map_keys *map_keys_of(const struct settings *settings)
{
    return keys_of(settings, &cached_map_module);
}

/* What each step costs the firmware. A scheme's keys have these as `costs`, and declare some. */
struct firmware_costs {
    uint64_t hit_ns, second_hit_ns, miss_ns, flush_ns, scan_ns;
};

#define COST(key, keys, field, text)                                                               \
    {                                                                                              \
        KEY(key, keys, costs.field, TIME, "0"), RANGE(0, LONGEST_NS),                              \
            .help = "Firmware time " text "."                                                      \
    }
#define HIT_COST(section, keys)                                                                    \
    COST(section ".hit_time", keys, hit_ns, "for an entry that is in the cache")
#define SECOND_HIT_COST(section, keys)                                                             \
    COST(section ".second_hit_time", keys, second_hit_ns,                                          \
         "for an entry that is only in the second level")
#define MISS_COST(section, keys)                                                                   \
    COST(section ".miss_time", keys, miss_ns, "for an entry that has to be read from flash")
#define FLUSH_COST(section, keys)                                                                  \
    COST(section ".flush_time", keys, flush_ns, "to write a translation page's dirty lines back")
#define SCAN_COST(section, keys)                                                                   \
    COST(section ".scan_time", keys, scan_ns, "for each line that a core looks at to find those")

#endif
