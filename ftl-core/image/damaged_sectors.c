/* SPDX-License-Identifier: MIT */
/* The sectors that injected faults have damaged, in an image. */
#include "image/format.h"

struct stored_range {
    uint64_t start_bytes, end_bytes, is_unreadable;
};

_Static_assert(sizeof(struct stored_range) * 65536 <= DAMAGE_ROOM_BYTES, "as the manual says");

bool damaged_sectors_are_needed(const struct ftl_drive *drive)
{
    return drive->faults.damage.present.count > 0 || drive->faults.named_lba_done != AUTO;
}

void damaged_sectors_write(struct file_stream *stream, struct image_state *state)
{
    struct faults *faults = &state->drive->faults;
    const struct damaged_list *present = &faults->damage.present;
    stream_transfer(stream, &faults->named_lba_done, sizeof faults->named_lba_done);
    stream_transfer(stream, &(uint64_t){present->count}, sizeof(uint64_t));
    for (size_t index = 0; index < present->count; index++) {
        const struct damaged *range = &present->all[index];
        struct stored_range stored = {range->start_bytes, range->end_bytes, range->is_unreadable};
        stream_transfer(stream, &stored, sizeof stored);
    }
}

bool damaged_sectors_read(struct file_stream *stream, struct image_state *state, ftl_error *error)
{
    struct faults *faults = &state->drive->faults;
    const struct settings *settings = state->drive->settings;
    stream_transfer(stream, &faults->named_lba_done, sizeof faults->named_lba_done);
    uint64_t count = 0;
    stream_transfer(stream, &count, sizeof count);
    for (; count > 0; count--) {
        struct stored_range stored;
        stream_transfer(stream, &stored, sizeof stored);
        if (stream->failure || stored.start_bytes >= stored.end_bytes ||
            stored.end_bytes > settings->capacity_bytes ||
            (stored.start_bytes | stored.end_bytes) % SMALL_SECTOR_BYTES)
            return section_refuse_misfit(error);
        damage_add(&faults->damage, (struct damaged){.start_bytes = stored.start_bytes,
                                                     .end_bytes = stored.end_bytes,
                                                     .is_unreadable = stored.is_unreadable != 0});
    }
    faults_meet_host(faults, 0);
    return true;
}
