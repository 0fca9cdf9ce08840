/* SPDX-License-Identifier: MIT */
/* A byte for each die, which is 1 if it has failed. */
#include "image/format.h"

bool failed_dies_are_needed(const struct ftl_drive *drive)
{
    return drive->flash.failed_dies != NULL;
}

uint64_t failed_dies_bytes(const struct settings *settings)
{
    return nand_die_count(&settings->nand);
}

void failed_dies_write(struct file_stream *stream, struct image_state *state)
{
    for (uint32_t die = 0; die < failed_dies_bytes(state->drive->settings); die++)
        stream_transfer(stream, &(uint8_t){bit_test(state->drive->flash.failed_dies, die)}, 1);
}

bool failed_dies_read(struct file_stream *stream, struct image_state *state, ftl_error *error)
{
    for (uint32_t die = 0; die < failed_dies_bytes(state->drive->settings); die++) {
        uint8_t has_failed = 0;
        stream_transfer(stream, &has_failed, 1);
        if (has_failed)
            flash_fail_die(&state->drive->flash, die);
    }
    return !stream->failure || section_refuse_misfit(error);
}
