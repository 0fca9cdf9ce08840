/* SPDX-License-Identifier: MIT */
/*
 * The values of all keys. Those that several layers need are fields here, with the sizes that
 * follow from them. Every other key is in its own module's struct, which keys_of() finds.
 */
#ifndef FTL_SETTINGS_H
#define FTL_SETTINGS_H

#include "part.h"
#include "support/catalog.h"

#define SMALL_SECTOR_BYTES UINT64_C(512)
#define LARGE_SECTOR_BYTES UINT64_C(4096)

enum media_data { DATA_KEEP, DATA_NONE };
enum steady_way { STEADY_BY_SIZE, STEADY_WRITTEN, STEADY_BUILT };

struct settings {
    struct module_table modules;
    struct nand_part nand;
    uint64_t spare; /* over-provisioning, as a share of the raw capacity */
    uint64_t capacity_bytes, unit_bytes, lba_bytes, buffer_bytes;
    uint64_t full_capacity_bytes; /* below which blocks shrink; 0 if they never do */
    uint64_t data;                /* enum media_data */
    uint64_t steady_way;          /* enum steady_way */
    uint64_t data_age_ns, refresh_ns;
    uint64_t parity_stripe;

    /* Derived. A page here is what one program writes: a whole shot, on one-shot NAND. */
    const char *scheme_name;
    uint32_t pages_per_block;
    uint32_t units_per_page, units_per_block;
    uint32_t physical_units;
    uint32_t host_units;
    uint32_t logical_units; /* the host's, then the trim log's */

    uint64_t module_keys[MAX_OPTIONS];
};

_Static_assert(offsetof(struct settings, modules) == 0, "keys_of() looks for the table there");

/* Declares a key whose value is one of the fields above. */
#define SHARED_KEY(name, field, kind, initial)                                                     \
    KEY(name, struct settings, field, kind, initial), .is_shared = true

extern const struct module capacity_module;

/* The host units that one unit of the trim log describes, at a bit each. */
static inline uint32_t trim_region_units(const struct settings *settings)
{
    return (uint32_t)settings->unit_bytes * 8;
}

#endif
