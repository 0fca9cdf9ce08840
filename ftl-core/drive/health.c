/* SPDX-License-Identifier: MIT */
/* What SMART reports. A device asks for some items after every event, so each costs only itself. */
#include "drive/drive.h"
#include "media/bad_blocks.h"

static uint64_t used_bytes(const struct ftl_drive *drive)
{
    uint64_t units = drive->scheme->type->status(drive->scheme).mapped_units;
    units -= min_u64(drive->host.trim_log.regions_on_flash, units);
    return min_u64(units, drive->settings->host_units) * drive->settings->unit_bytes;
}

static uint64_t busy_so_far_ns(const struct ftl_drive *drive)
{
    uint64_t since_change_ns = engine_now(&drive->engine) - drive->stats.busy_since_ns;
    return drive->stats.health.busy_ns + (drive->host.outstanding ? since_change_ns : 0);
}

static uint64_t of_meter(struct meter *meter, ftl_health_item item)
{
    if (!meter)
        return 0;
    meter_catch_up(meter);
    switch (item) {
    case FTL_HEALTH_POWER_STATE:
        return meter->reading.state;
    case FTL_HEALTH_MILLIKELVIN:
        return meter->keys.rise_per_watt ? meter_temperature(meter) + FTL_ZERO_CELSIUS : 0;
    case FTL_HEALTH_IS_THROTTLED:
        return meter->is_throttled;
    case FTL_HEALTH_THROTTLES:
        return meter->throttles;
    case FTL_HEALTH_THROTTLED_NS:
        return (uint64_t)meter->reading.sums[SUM_THROTTLED_NS];
    case FTL_HEALTH_WARNING_NS:
        return meter->warning_ns;
    default:
        return meter->critical_ns;
    }
}

uint64_t ftl_health(ftl_drive *drive, ftl_health_item item)
{
    drive_finish_ageing(drive);
    const struct health *health = &drive->stats.health;
    const struct settings *settings = drive->settings;
    const struct flash *flash = &drive->flash;
    switch (item) {
    case FTL_HEALTH_POWER_STATE:
    case FTL_HEALTH_MILLIKELVIN:
    case FTL_HEALTH_IS_THROTTLED:
    case FTL_HEALTH_THROTTLES:
    case FTL_HEALTH_THROTTLED_NS:
    case FTL_HEALTH_WARNING_NS:
    case FTL_HEALTH_CRITICAL_NS:
        return of_meter(drive->stats.meter, item);
    case FTL_HEALTH_HOST_READS:
        return health->requests[FTL_READ];
    case FTL_HEALTH_HOST_WRITES:
        return health->requests[FTL_WRITE];
    case FTL_HEALTH_HOST_BYTES_READ:
        return health->bytes[FTL_READ];
    case FTL_HEALTH_HOST_BYTES_WRITTEN:
        return health->bytes[FTL_WRITE];
    case FTL_HEALTH_MEDIA_BYTES_READ:
        return flash->read_bytes;
    case FTL_HEALTH_MEDIA_BYTES_WRITTEN:
        return flash->programmed_pages * flash->units_per_page * settings->unit_bytes;
    case FTL_HEALTH_MEDIA_BYTES_ERASED:
        return flash->erased_blocks * flash->units_per_block * settings->unit_bytes;
    case FTL_HEALTH_UNALIGNED_WRITES:
        return health->unaligned_writes;
    case FTL_HEALTH_BUSY_NS:
        return busy_so_far_ns(drive);
    case FTL_HEALTH_USED_BYTES:
        return used_bytes(drive);
    case FTL_HEALTH_BLOCKS:
        return nand_block_count(&settings->nand);
    case FTL_HEALTH_FREE_BLOCKS:
        return drive->scheme->type->status(drive->scheme).free_blocks;
    case FTL_HEALTH_MIN_ERASES:
        return cells_wear(&flash->cells).min;
    case FTL_HEALTH_MAX_ERASES:
        return flash->cells.max_erases;
    case FTL_HEALTH_TOTAL_ERASES:
        return flash->cells.total_erases;
    case FTL_HEALTH_RATED_ERASES:
        return settings->nand.rated_erases;
    case FTL_HEALTH_POWER_CUTS:
        return health->power_cuts;
    case FTL_HEALTH_POWER_CYCLES:
        return health->power_cycles;
    case FTL_HEALTH_POWER_ON_NS:
        return health->earlier_power_on_ns + engine_now(&drive->engine);
    case FTL_HEALTH_MEDIA_ERRORS:
        return health->media_errors;
    case FTL_HEALTH_BAD_BLOCKS:
        return flash->cells.bad_blocks;
    case FTL_HEALTH_GROWN_BAD_BLOCKS:
        return bad_blocks_grown(flash);
    case FTL_HEALTH_SPARE_PERCENT:
        return bad_blocks_spare_percent(flash);
    case FTL_HEALTH_READ_ONLY:
        return flash->cells.is_reserve_spent || faults_refuse_writes(&drive->faults);
    case FTL_HEALTH_PERCENT_USED:
        return cells_percent_used(&flash->cells);
    case FTL_HEALTH_READ_RETRIES:
        return flash->array.read_retries;
    case FTL_HEALTH_ALLOCATED_BYTES:
        return drive->host.commands.allocated_units(&drive->host) * settings->unit_bytes;
    case FTL_HEALTH_PROTECTED_CUTS:
        return health->protected_cuts;
    case FTL_HEALTH_STRIKES:
        return drive->faults.strikes;
    case FTL_HEALTH_LOSSY_CUTS:
        return health->lossy_cuts;
    }
    return 0;
}
