/* SPDX-License-Identifier: MIT */
/*
 * The keys of a zoned drive, and how its zones lie on flash.
 *
 * The dies are split into groups of zoned.dies. A stripe is one row of blocks across a group's
 * planes, and a zone is a few stripes of one group. A map unit is one sector, since no unit is ever
 * rewritten and none has a map entry.
 */
#ifndef FTL_ZONED_LAYOUT_H
#define FTL_ZONED_LAYOUT_H

#include "media/settings.h"
#include "nvme-ftl.h"

struct zoned_keys {
    uint64_t size_bytes, capacity_bytes, dies, max_open, max_active;
    uint64_t write_ns, append_ns, command_ns;
    uint64_t reset_ns, unmap_bytes_per_second, reset_pads;
    uint64_t idle_ns;
};

struct zoned_counters {
    uint64_t resets, finishes, padded_units, journal_pages;
};

extern const struct module zoned_module;

/* A journal's unit: this header, and then notes. The sizes decide how much room it needs. */
enum { JOURNAL_HEADER_BYTES = 16, NOTE_BYTES = 16 };

static inline uint64_t notes_per_unit(const struct settings *settings)
{
    return (settings->unit_bytes - JOURNAL_HEADER_BYTES) / NOTE_BYTES;
}

struct zone_layout {
    uint32_t zones;
    uint32_t size_shift; /* a zone's addresses are 2 to this power of units */
    uint32_t capacity_units, capacity_pages;
    uint32_t groups, group_planes;
    uint32_t stripe_pages, zone_stripes;
    uint32_t zones_per_group; /* the most zones that a group has room for */
    uint32_t segment_stripes; /* the stripes in one segment of the journal */
};

/* How many units lie between the start of a zone and this logical unit. */
static inline uint32_t offset_in_zone(const struct zone_layout *layout, uint32_t unit)
{
    return unit & ((1U << layout->size_shift) - 1);
}

/* Derives the zones' keys, and from them the capacity and nand.blocks; or refuses. */
bool zoned_derive_capacity(struct settings *settings, ftl_error *error);

/* Call after zoned_derive_capacity(). */
struct zone_layout zone_layout_of(const struct settings *settings);

#endif
