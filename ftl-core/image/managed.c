/* SPDX-License-Identifier: MIT */
/* What management leaves in an image: namespaces, a wipe, self-tests, and the owner's notes. */
#include "image/format.h"

#include <string.h>

bool managed_is_needed(const struct ftl_drive *drive)
{
    const struct self_test_state *test = &drive->self_test.state;
    const struct wipe_state *wipe = &drive->wipe.state;
    struct namespaces as_new;
    namespaces_init(&as_new, drive->settings);
    return memcmp(&drive->namespaces, &as_new, sizeof as_new) != 0 || wipe->is_running ||
           wipe->sanitizes || test->is_running || test->result_count;
}

/* Returns false if the stream has more extents than there is room for. */
static bool transfer(struct file_stream *stream, struct ftl_drive *drive)
{
    struct namespaces *table = &drive->namespaces;
    stream_transfer(stream, &drive->wipe.state, sizeof drive->wipe.state);
    stream_transfer(stream, &drive->self_test.state, sizeof drive->self_test.state);
    stream_transfer(stream, table, offsetof(struct namespaces, extents));
    if (table->extent_count > MAX_EXTENTS)
        return false;
    stream_transfer(stream, table->extents, table->extent_count * sizeof *table->extents);
    return true;
}

void managed_write(struct file_stream *stream, struct image_state *state)
{
    transfer(stream, state->drive);
}

bool managed_read(struct file_stream *stream, struct image_state *state, ftl_error *error)
{
    struct ftl_drive *drive = state->drive;
    const struct wipe_state *wipe = &drive->wipe.state;
    uint64_t rows = nand_block_count(&drive->settings->nand) / drive->flash.array.plane_count;
    if (!transfer(stream, drive) || !namespaces_are_sound(&drive->namespaces, drive->settings) ||
        wipe->passes > FTL_MAX_OVERWRITES || wipe->passes_done > wipe->passes ||
        wipe->row + (wipe->passes_done < wipe->passes) > rows ||
        (wipe->is_running && state->checkpoint) ||
        drive->self_test.state.result_count > FTL_KEPT_TESTS)
        return section_refuse_misfit(error);
    drive->sector_bytes = namespaces_least_sector(&drive->namespaces, drive->settings);
    return true;
}

/* Without their trailing zeroes. */
static size_t notes_bytes(const struct ftl_drive *drive)
{
    size_t bytes = sizeof drive->owners_notes;
    while (bytes > 0 && !drive->owners_notes[bytes - 1])
        bytes--;
    return bytes;
}

bool notes_are_needed(const struct ftl_drive *drive)
{
    return notes_bytes(drive) > 0;
}

void notes_write(struct file_stream *stream, struct image_state *state)
{
    stream_transfer(stream, state->drive->owners_notes, notes_bytes(state->drive));
}

bool notes_read(struct file_stream *stream, struct image_state *state, ftl_error *error)
{
    uint64_t bytes = state->section_end - stream->position;
    if (bytes > sizeof state->drive->owners_notes)
        return section_refuse_misfit(error);
    stream_transfer(stream, state->drive->owners_notes, bytes);
    return true;
}
