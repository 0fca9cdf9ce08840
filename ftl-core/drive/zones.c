/* SPDX-License-Identifier: MIT */
/* The calls that differ on a zoned drive: its reports and ageing. */
#include "drive/drive.h"

static struct zone_rules rules_of(const struct ftl_drive *drive)
{
    return drive->scheme->type->zones->rules(drive->scheme);
}

uint64_t ftl_zone_count(const ftl_drive *drive)
{
    return drive->scheme->type->zones ? rules_of(drive).count : 0;
}

bool ftl_zone_report(const ftl_drive *drive, uint64_t index, ftl_zone *zone)
{
    if (index >= ftl_zone_count(drive))
        return false;
    *zone = zones_report(drive->host.zones, (uint32_t)index);
    return true;
}

/*
 * With no GC, all that use leaves behind is blocks to erase. So for the steady state, zones are
 * reset and filled again until they have been through the spare stripes too.
 */
void drive_age_zones(struct ftl_drive *drive, bool is_steady, ftl_progress_fn *progress,
                     void *context)
{
    struct zones *zones = drive->host.zones;
    struct zone_rules rules = rules_of(drive);
    uint64_t unit_bytes = drive->settings->unit_bytes;
    uint64_t pages_before = drive->flash.programmed_pages;
    uint64_t fills = is_steady ? rules.fills_to_use_all_blocks : rules.count;
    for (uint64_t turn = 0; turn < fills; turn++) {
        uint32_t zone = (uint32_t)(turn % rules.count);
        if (turn >= rules.count)
            zones_reset(zones, zone);
        drive->ageing.written_units += zones_fill(zones, zone, rules.capacity_units);
        if (progress)
            progress(context, drive->ageing.written_units * unit_bytes,
                     fills * rules.capacity_units * unit_bytes);
    }
    drive->ageing.write_amplification =
        (double)((drive->flash.programmed_pages - pages_before) * drive->flash.units_per_page) /
        (double)drive->ageing.written_units;
}

void drive_place_in_zones(struct ftl_drive *drive, uint64_t first_unit, uint64_t end_unit)
{
    struct zone_rules rules = rules_of(drive);
    for (uint64_t zone = first_unit >> rules.size_shift; zone << rules.size_shift < end_unit;
         zone++) {
        uint64_t units = min_u64(end_unit - (zone << rules.size_shift), rules.capacity_units);
        drive->ageing.placed_units +=
            zones_fill(drive->host.zones, (uint32_t)zone, (uint32_t)units);
    }
}
