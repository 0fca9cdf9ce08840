/* SPDX-License-Identifier: MIT */
/* Making a drive's data older at once. */
#include "drive/drive.h"
#include "media/ecc.h"
#include "support/messages.h"

#include <inttypes.h>

static uint64_t oldest_data_ns(const struct flash *flash)
{
    uint64_t oldest_s = 0;
    for (uint32_t block = 0; block < nand_block_count(&flash->settings->nand); block++) {
        if (flash->blocks[block].opened_at)
            oldest_s = max_u64(oldest_s, ages_of(flash->ages, block));
    }
    return oldest_s * NS_PER_SECOND;
}

bool ftl_shelve(ftl_drive *drive, uint64_t duration_ns, ftl_error *error)
{
    struct flash *flash = &drive->flash;
    if (drive->is_running)
        return refuse(error, "a drive cannot be shelved from a completion.");
    if (!flash->ecc && !drive->settings->refresh_ns)
        return refuse(error, "shelving would have no effect: it applies only with an errors.model, "
                             "or refresh.age above 0.");
    drive_finish_ageing(drive);
    uint64_t room_ns = OLDEST_NS - ages_clock_ns(flash->ages);
    if (duration_ns > room_ns)
        return refuse(error, "a drive can be shelved for 100 years in all.");
    if (!ecc_check_age(drive->settings, "shelving", oldest_data_ns(flash) + duration_ns, error))
        return false;
    ages_advance(flash->ages, duration_ns);
    if (drive->recorder.file) {
        char mark[40];
        snprintf(mark, sizeof mark, "shelve %" PRIu64, duration_ns);
        recorder_add_mark(&drive->recorder, mark, engine_now(&drive->engine));
    }
    if (drive->host.reclaim && !drive->power.is_off)
        reclaim_check_ages(drive->host.reclaim);
    return true;
}
