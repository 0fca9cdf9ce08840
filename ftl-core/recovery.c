/* SPDX-License-Identifier: MIT */
/* After a power cut: the newest readable record of each unit wins, unless a trim cancels it. */
#include "drive.h"

#include "support/fatal.h"
#include "support/memory.h"

static void scan_page(struct ftl_drive *drive, physical_address page, uint32_t *newest)
{
    const struct flash *flash = &drive->flash;
    for (uint32_t unit = page.unit; unit < page.unit + flash->units_per_page; unit++) {
        struct record record = flash_record(flash, (physical_address){unit});
        if (record.logical.unit >= drive->settings->logical_units)
            continue;
        uint32_t *best = &newest[record.logical.unit];
        if (!*best || record.sequence > flash->sequences[unit_unpack(*best)])
            *best = unit_pack(unit);
        drive->pending.next_sequence = max_u64(drive->pending.next_sequence, record.sequence + 1);
    }
}

static void scan(struct ftl_drive *drive, uint32_t *newest)
{
    const struct flash *flash = &drive->flash;
    for (uint32_t block = 0; block < nand_block_count(&drive->settings->nand); block++) {
        for (uint32_t page = 0; page < drive->settings->pages_per_block; page++) {
            if (flash_is_readable(flash, flash_page(flash, block, page)))
                scan_page(drive, flash_page(flash, block, page), newest);
        }
    }
}

void drive_cut_power(struct ftl_drive *drive)
{
    ENSURE(drive->flash.sequences && !drive->is_running);
    drive_finish_ageing(drive);
    drive->health.power_cuts++;
    flash_cut_power(&drive->flash);
    drive_power_off(drive);
    drive_power_on(drive);

    uint32_t *newest = table_create(drive->settings->logical_units, sizeof *newest);
    drive->engine.is_timed = false;
    scan(drive, newest);
    trim_log_recover(&drive->trim_log, newest);
    drive->scheme->type->recover(drive->scheme, newest);
    drive->engine.is_timed = true;
    table_destroy(newest);
}
