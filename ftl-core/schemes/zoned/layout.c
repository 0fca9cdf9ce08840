/* SPDX-License-Identifier: MIT */
#include "schemes/zoned/layout.h"

#include "support/messages.h"
#include "support/values.h"

#include <inttypes.h>

#define MAX_ZONES (1 << 20)
#define LARGEST_ZONE_BYTES (1024 * GIB)

static const struct option keys[] = {
    {KEY("zoned.size", struct zoned_keys, size_bytes, BYTES, "auto"), .is_fixed = true,
     RANGE(512, LARGEST_ZONE_BYTES),
     .help = "A zone's addresses, a power of two. Auto is the least that holds zoned.capacity, or "
             "a block on each plane of zoned.dies."},
    {KEY("zoned.capacity", struct zoned_keys, capacity_bytes, BYTES, "auto"), .is_fixed = true,
     RANGE(512, LARGEST_ZONE_BYTES), .help = "How much of a zone can be written; auto is all."},
    {KEY("zoned.dies", struct zoned_keys, dies, COUNT, "auto"), .is_fixed = true, RANGE(1, 65536),
     .help = "Dies that a zone spans, a divisor of the drive's; auto is all."},
    {KEY("zoned.max_open", struct zoned_keys, max_open, COUNT, "0"), RANGE(0, MAX_ZONES),
     .help = "Zones that may be open at once; 0 is as many as may be active."},
    {KEY("zoned.max_active", struct zoned_keys, max_active, COUNT, "0"), RANGE(0, MAX_ZONES),
     .help = "Zones that may be open or closed at once; 0 is all."},
    {KEY("zoned.write_time", struct zoned_keys, write_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .help =
         "The time to check a write and move its zone's write pointer. One unit does this for all "
         "zones, after controller.command_time."},
    {KEY("zoned.append_time", struct zoned_keys, append_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .help = "The time to check an append and move its write pointer."},
    {KEY("zoned.command_time", struct zoned_keys, command_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .help = "The time to check an open, close, finish, reset or offline command."},
    {KEY("zoned.reset_time", struct zoned_keys, reset_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .help = "Time on one core for each zone that is reset, whatever it holds."},
    {KEY("zoned.unmap_rate", struct zoned_keys, unmap_bytes_per_second, RATE, "unlimited"),
     RANGE(1000, FASTEST), .help = "The rate at which a reset unmaps what the zone held."},
    {KEY("zoned.reset_pads", struct zoned_keys, reset_pads, SWITCH, "off"),
     .help = "A reset first closes each partly programmed block with a page of padding."},
    {KEY("zoned.idle_time", struct zoned_keys, idle_ns, TIME, "10ms"), RANGE(0, 360 * LONGEST_NS),
     .help = "Time without a request before free blocks are erased. With 0, a block is erased only "
             "when a zone is about to need it."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    const struct zoned_counters *counters = own;
    put_count(out, "zones.resets", counters->resets);
    put_count(out, "zones.finishes", counters->finishes);
    put_count(out, "zones.padded_bytes", counters->padded_units * settings->unit_bytes);
    put_count(out, "zones.journal_bytes",
              counters->journal_pages * settings->units_per_page * settings->unit_bytes);
}

const struct module zoned_module = {
    .applies = "to ftl.scheme=zoned",
    .keys = keys,
    .keys_size = sizeof(struct zoned_keys),
    .counters_size = sizeof(struct zoned_counters),
    .report = report,
};

static uint64_t stripe_bytes(const struct settings *s, const struct zoned_keys *own)
{
    return own->dies * s->nand.planes * s->nand.pages * s->nand.page_bytes;
}

static bool derive_zone(const struct settings *s, struct zoned_keys *own, ftl_error *error)
{
    uint64_t dies = nand_die_count(&s->nand);
    if (own->dies == AUTO)
        own->dies = dies;
    if (dies % own->dies)
        return refuse(error, "zoned.dies (%" PRIu64 ") must divide the drive's %" PRIu64 " dies.",
                      own->dies, dies);
    uint64_t least_bytes = stripe_bytes(s, own);
    if (own->size_bytes == AUTO)
        own->size_bytes = UINT64_C(1) << bits_to_count(
                              own->capacity_bytes == AUTO ? least_bytes : own->capacity_bytes);
    if (own->size_bytes & (own->size_bytes - 1))
        return refuse(error,
                      "zoned.size (%s) must be a power of two, as Linux requires. To write less "
                      "of a zone, set zoned.capacity.",
                      SIZE_TEXT(own->size_bytes));
    const char *to_blame = own->capacity_bytes == AUTO ? "zoned.size" : "zoned.capacity";
    if (own->capacity_bytes == AUTO)
        own->capacity_bytes = own->size_bytes;
    if (own->capacity_bytes > own->size_bytes || own->capacity_bytes % s->lba_bytes)
        return refuse(error,
                      "zoned.capacity (%s) must be whole sectors, and at most zoned.size (%s). "
                      "Setting it to auto works.",
                      SIZE_TEXT(own->capacity_bytes), SIZE_TEXT(own->size_bytes));
    if (own->capacity_bytes < least_bytes)
        return refuse(error,
                      "%s (%s) must be at least %s, which is a block on each plane of a zone's "
                      "%" PRIu64 " dies. Raise it, or lower zoned.dies or nand.pages.",
                      to_blame, SIZE_TEXT(own->capacity_bytes), SIZE_TEXT(least_bytes), own->dies);
    return true;
}

static bool derive_limits(struct zoned_keys *own, ftl_error *error)
{
    if (!own->max_open)
        own->max_open = own->max_active;
    return !own->max_active || own->max_open <= own->max_active ||
           refuse(error,
                  "zoned.max_open (%" PRIu64 ") must be at most zoned.max_active (%" PRIu64
                  "), since an open zone is active.",
                  own->max_open, own->max_active);
}

/*
 * A segment starts with a copy of all that the journal knows: a page for each zone's tail, and the
 * table of notes. Twice that leaves at least half of it for new pages.
 */
static uint64_t segment_stripes(const struct settings *s, const struct zoned_keys *own,
                                uint64_t zones)
{
    uint64_t notes_per_page = notes_per_unit(s) * s->units_per_page;
    uint64_t pages = (s->units_per_page > 1 ? zones : 0) + zones / notes_per_page + 1;
    return divide_up(2 * pages, own->dies * s->nand.planes * s->pages_per_block);
}

/*
 * The zones' rows with their spare, and then the drive's own: two segments, whose stripes go round
 * the groups, and one stripe for recovery to copy into.
 */
static uint64_t rows_for(const struct settings *s, const struct zoned_keys *own, uint64_t zones)
{
    uint64_t groups = nand_die_count(&s->nand) / own->dies;
    uint64_t rows = divide_up(zones, groups) * divide_up(own->capacity_bytes, stripe_bytes(s, own));
    return divide_up(rows * WHOLE, WHOLE - s->spare) +
           divide_up(2 * segment_stripes(s, own, zones), groups) + 1;
}

/* Returns how many zones nand.blocks holds, or MAX_ZONES + 1 if it holds more. */
static uint64_t zones_that_fit(const struct settings *s, const struct zoned_keys *own)
{
    uint64_t low = 0;
    for (uint64_t high = MAX_ZONES + 1; low < high;) {
        uint64_t middle = (low + high + 1) / 2;
        if (rows_for(s, own, middle) <= s->nand.blocks)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

bool zoned_derive_capacity(struct settings *s, ftl_error *error)
{
    struct zoned_keys *own = keys_of(s, &zoned_module);
    if (!derive_zone(s, own, error) || !derive_limits(own, error))
        return false;
    bool by_capacity = s->capacity_bytes != AUTO;
    const char *sizing_key = by_capacity ? "ftl.capacity" : "nand.blocks";
    if (by_capacity && s->capacity_bytes < own->size_bytes)
        return refuse(error, "ftl.capacity (%s) must be at least zoned.size (%s).",
                      SIZE_TEXT(s->capacity_bytes), SIZE_TEXT(own->size_bytes));
    uint64_t zones =
        by_capacity ? divide_up(s->capacity_bytes, own->size_bytes) : zones_that_fit(s, own);
    if (zones == 0)
        return refuse(error,
                      "nand.blocks (%" PRIu64 ") holds no zone. One needs %" PRIu64
                      ", with ftl.spare and the drive's own blocks.",
                      s->nand.blocks, rows_for(s, own, 1));
    if (zones > MAX_ZONES)
        return refuse(error, "the drive would have over %d zones. Raise zoned.size, or lower %s.",
                      MAX_ZONES, sizing_key);
    if (by_capacity)
        s->nand.blocks = rows_for(s, own, zones);

    uint128 physical_units =
        (uint128)s->nand.blocks * nand_plane_count(&s->nand) * s->units_per_block;
    uint64_t host_units = zones * (own->size_bytes / s->unit_bytes);
    uint64_t logical_units = host_units + divide_up(host_units, trim_region_units(s));
    /* Each zone has one more address, for its marker. */
    if (physical_units >= UINT32_MAX || logical_units + zones >= UINT32_MAX)
        return refuse(error, "a zoned drive has under 2^32 sectors, on flash too. Lower %s%s.",
                      sizing_key, s->lba_bytes < 4096 ? ", or set host.lba_size=4096" : "");
    s->capacity_bytes = zones * own->size_bytes;
    s->physical_units = (uint32_t)physical_units;
    s->host_units = (uint32_t)host_units;
    s->logical_units = (uint32_t)logical_units;
    return true;
}

struct zone_layout zone_layout_of(const struct settings *s)
{
    const struct zoned_keys *own = keys_of(s, &zoned_module);
    uint64_t zones = s->capacity_bytes / own->size_bytes;
    uint64_t groups = nand_die_count(&s->nand) / own->dies;
    uint64_t capacity_units = own->capacity_bytes / s->unit_bytes;
    return (struct zone_layout){
        .zones = (uint32_t)zones,
        .size_shift = bits_to_count(own->size_bytes / s->unit_bytes),
        .capacity_units = (uint32_t)capacity_units,
        .capacity_pages = (uint32_t)divide_up(capacity_units, s->units_per_page),
        .groups = (uint32_t)groups,
        .group_planes = (uint32_t)(own->dies * s->nand.planes),
        .stripe_pages = (uint32_t)(own->dies * s->nand.planes * s->pages_per_block),
        .zone_stripes = (uint32_t)divide_up(own->capacity_bytes, stripe_bytes(s, own)),
        .zones_per_group = (uint32_t)divide_up(zones, groups),
        .segment_stripes = (uint32_t)segment_stripes(s, own, zones),
    };
}
