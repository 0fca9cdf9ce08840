/* SPDX-License-Identifier: MIT */
#include "image/image.h"
#include "media/contents_file.h"
#include "support/fatal.h"
#include "support/memory.h"
#include "support/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define SMALLEST_HOLE_BYTES ((uint64_t)1 << 18)

static bool is_pinned(const struct image *image, uint32_t slot)
{
    return slot < image->pinned_limit && bit_test(image->pinned, slot);
}

static uint64_t other_area(const struct image_header *header)
{
    return IMAGE_ALIGNMENT +
           (header->state_offset == IMAGE_ALIGNMENT ? image_area_bytes(header) : 0);
}

static int write_contents(const struct image *image, struct contents *contents,
                          const uint64_t *slots, struct image_header *header)
{
    bool is_in_place = contents->file && contents->file->image_fd == image->fd;
    int failure = is_in_place ? contents_file_flush(contents->file) : 0;
    for (uint32_t slot = 1; slot < contents->slot_count && !failure; slot++) {
        if (!bit_test(slots, slot))
            continue;
        uint64_t offset = header->contents_offset + slot * contents->unit_bytes;
        header->file_bytes = offset + contents->unit_bytes;
        if (!is_in_place && !is_pinned(image, slot))
            failure = file_io_plain(
                (struct file_span){image->fd,
                                   (void *)contents_bytes(contents, (contents_handle){slot}),
                                   contents->unit_bytes, offset},
                true);
    }
    return failure;
}

/* On success, `image->header` is the new one. `slots` gets those that it names. */
static int write_image(struct image *image, struct ftl_drive *drive,
                       const struct checkpoint *checkpoint, uint64_t *slots)
{

    struct image_header header = {
        .version = IMAGE_VERSION,
        .is_clean = checkpoint != NULL,
        .state_offset = other_area(&image->header),
        .contents_offset = image->header.contents_offset,
    };
    struct file_stream state =
        stream_open(image->fd, true, header.state_offset, image_area_bytes(&header));
    struct image_state from = {
        .drive = drive, .checkpoint = checkpoint, .omits_records = image->omits_records};
    from.slots = slots;
    sections_write(&state, &from);
    header.state_checksum = stream_close(&state);
    header.state_bytes = state.offset - header.state_offset;
    header.file_bytes = state.offset;
    int failure = state.failure ? state.failure
                                : write_contents(image, &drive->flash.contents, slots, &header);
    if (!failure)
        failure = header_commit(image->fd, &header);
    if (!failure)
        image->header = header;
    return failure;
}

static uint64_t *create_slot_bits(const struct ftl_drive *drive)
{
    return allocate(drive->flash.contents.slot_count / 64 + 1, sizeof(uint64_t));
}

/* Some file systems have neither hard links nor an exclusive rename, but none lacks both. */
static int publish(const char *temporary, const char *path, bool may_replace)
{
    if (renameat2(AT_FDCWD, temporary, AT_FDCWD, path, may_replace ? 0 : RENAME_NOREPLACE) == 0)
        return 0;
    return errno == EINVAL && link(temporary, path) == 0 ? 0 : errno;
}

static int write_new(struct ftl_drive *drive, const struct checkpoint *checkpoint, const char *path,
                     bool may_replace, int (*append)(const struct image *, void *), void *context)
{
    char *temporary;
    ENSURE(asprintf(&temporary, "%s.%d.part", path, getpid()) > 0);
    uint64_t area =
        divide_up(sections_most_bytes(drive->settings), IMAGE_ALIGNMENT) * IMAGE_ALIGNMENT +
        DAMAGE_ROOM_BYTES;
    struct image image = {
        .fd = open(temporary, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666),
        .omits_records = append != NULL,
        .header = {.contents_offset = IMAGE_ALIGNMENT + 2 * area}};
    int failure = errno;
    if (image.fd >= 0) {
        uint64_t *slots = create_slot_bits(drive);
        failure = write_image(&image, drive, checkpoint, slots);
        failure = failure || !append ? failure : append(&image, context);
        failure = failure ? failure : publish(temporary, path, may_replace);
        free(slots);
        close(image.fd);
        unlink(temporary);
    }
    free(temporary);
    return failure;
}

int image_write_new(struct ftl_drive *drive, const struct checkpoint *checkpoint, const char *path,
                    bool may_replace)
{
    return write_new(drive, checkpoint, path, may_replace, NULL, NULL);
}

int image_write_without_records(struct ftl_drive *drive, const struct checkpoint *checkpoint,
                                const char *path, int (*append)(const struct image *, void *),
                                void *context)
{
    return write_new(drive, checkpoint, path, true, append, context);
}

/*
 * Holes only save room, so a file system without them is no error. Bytes that `must_go` are
 * overwritten there instead. Returns 0 or an errno.
 */
static int punch(const struct image *image, uint64_t offset, uint64_t bytes, bool must_go)
{
    static const uint8_t zeroes[IMAGE_ALIGNMENT];
    if (bytes < (must_go ? 1 : SMALLEST_HOLE_BYTES) ||
        fallocate(image->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)bytes) == 0)
        return 0;
    int failure = 0;
    for (uint64_t done = 0; must_go && !failure && done < bytes; done += sizeof zeroes)
        failure =
            file_io_plain((struct file_span){image->fd, (void *)zeroes,
                                             min_u64(sizeof zeroes, bytes - done), offset + done},
                          true);
    return failure;
}

int image_drop_unsaved(const struct image *image, size_t unit_bytes, bool must_go)
{
    const struct image_header *header = &image->header;
    int failure = punch(image, other_area(header), image_area_bytes(header), false);
    for (uint32_t first = 1, end = 1; end < image->pinned_limit && !failure; end++) {
        if (!is_pinned(image, end))
            continue;
        failure = punch(image, header->contents_offset + first * unit_bytes,
                        (end - first) * unit_bytes, must_go);
        first = end + 1;
    }
    return ftruncate(image->fd, (off_t)header->file_bytes) != 0 && must_go ? errno : failure;
}

static void repin(struct image *image, struct contents *contents, uint64_t *slots)
{
    for (contents_handle handle = {1}; handle.slot < contents->slot_count; handle.slot++) {
        if (bit_test(slots, handle.slot))
            contents_retain(contents, handle);
        if (is_pinned(image, handle.slot))
            contents_release(contents, handle);
    }
    free(image->pinned);
    image->pinned = slots;
    image->pinned_limit = contents->slot_count;
}

static bool save(struct ftl_drive *drive, const char *new_path, ftl_error *error)
{
    if (drive->is_running)
        return refuse(error, "a drive cannot be saved from a completion.");
    struct image *image = drive->image;
    struct checkpoint checkpoint =
        drive->power.is_off ? (struct checkpoint){0} : power_shut_down(drive);
    const struct checkpoint *if_clean = drive->power.is_off ? NULL : &checkpoint;
    int failure, failure_to_drop = 0;
    if (new_path) {
        failure = image_write_new(drive, if_clean, new_path, true);
    } else {
        uint64_t *slots = create_slot_bits(drive);
        failure = write_image(image, drive, if_clean, slots);
        if (failure) {
            free(slots);
        } else {
            repin(image, &drive->flash.contents, slots);
            failure_to_drop =
                image_drop_unsaved(image, drive->flash.contents.unit_bytes, drive->has_shredded);
        }
    }
    checkpoint_destroy(&checkpoint);
    if (failure_to_drop)
        return refuse(error, "the image %.500s is saved, but discarded data stays in its file: %s.",
                      image->path, strerror(failure_to_drop));
    return !failure ||
           refuse(error, "cannot save the image %.500s: %s. It still holds what it did before.",
                  new_path ? new_path : image->path, strerror(failure));
}

bool ftl_drive_save(ftl_drive *drive, ftl_error *error)
{
    const struct image *image = drive->image;
    return !image || !image->is_kept || save(drive, NULL, error);
}

bool ftl_drive_save_as(ftl_drive *drive, const char *path, ftl_error *error)
{
    int old = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_busy = old >= 0 && flock(old, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    bool is_saved = is_busy ? refuse(error, "the image %.500s is in use by a drive.", path)
                            : save(drive, path, error);
    if (old >= 0)
        close(old);
    return is_saved;
}
