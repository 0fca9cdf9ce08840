/* SPDX-License-Identifier: MIT */
#include "image/image.h"
#include "media/contents_file.h"
#include "support/fatal.h"
#include "support/host_memory.h"
#include "support/memory.h"
#include "support/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Contents beyond this are verified only when read, so that a large image opens quickly. */
#define VERIFIED_AT_OPEN_BYTES (UINT64_C(4) << 30)

static void image_close(void *own)
{
    struct image *image = own;
    if (image->fd >= 0)
        close(image->fd);
    if (image->scratch_fd >= 0)
        close(image->scratch_fd);
    free(image->pinned);
    free(image->path);
    free(image);
}

/* Whether the file starts as an image does. */
static bool image_is_at(const char *path)
{
    char magic[sizeof IMAGE_MAGIC] = "";
    struct stat status;
    int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    file_io_plain((struct file_span){fd, magic, sizeof magic, 0}, false);
    close(fd);
    return memcmp(magic, IMAGE_MAGIC, sizeof magic) == 0;
}

static bool open_locked(struct image *image, const char *path, ftl_error *error)
{
    image->fd = open(path, (image->is_kept ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
    if (image->fd < 0)
        return refuse(error, "cannot be opened: %s.", strerror(errno));
    fcntl(image->fd, F_SETFL, 0); /* it was only not to hang on a pipe */
    if (flock(image->fd, (image->is_kept ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? refuse(error,
                            "is in use by another drive. Only throw-away runs can share an image.")
                   : refuse(error, "cannot be locked: %s.", strerror(errno));
    return header_read(image->fd, &image->header, error);
}

static struct file_stream open_state(const struct image *image)
{
    return stream_open(image->fd, false, image->header.state_offset, image->header.state_bytes);
}

static void close_early(struct file_stream *state)
{
    state->end = state->offset;
    stream_close(state);
}

/* Returns the new configuration that it is given, or frees that and returns NULL. */
static struct ftl_config *with_image_keys(struct ftl_config *config, const char *path,
                                          ftl_error *error)
{
    struct image image = {0};
    bool is_read = open_locked(&image, path, error);
    if (is_read) {
        struct file_stream state = open_state(&image);
        is_read =
            sections_read(&state, &image.header, &(struct image_state){.stored = config}, error);
        close_early(&state);
    }
    if (image.fd >= 0)
        close(image.fd);
    if (is_read)
        return config;
    message_prepend(error, "the image %.500s ", path);
    ftl_config_free(config);
    return NULL;
}

struct ftl_config *image_load_keys(const struct ftl_config *like, const char *path,
                                   ftl_error *error)
{
    return with_image_keys(config_create_like(like), path, error);
}

static bool read_contents(const struct image *image, struct contents *contents, ftl_error *error)
{
    uint8_t *scratch = allocate(1, contents->unit_bytes);
    uint64_t left = contents->file ? VERIFIED_AT_OPEN_BYTES / contents->unit_bytes : UINT64_MAX;
    bool is_whole = true;
    for (uint32_t slot = 1; slot < contents->slot_count && is_whole && left > 0; slot++) {
        if (contents->references[slot] == 0)
            continue;
        struct file_span span = {
            image->fd, contents->file ? scratch : contents_slot(contents, slot),
            contents->unit_bytes, image->header.contents_offset + slot * contents->unit_bytes};
        int failure = file_io_plain(span, false);
        if (failure)
            is_whole = refuse(error, "cannot be read: %s.", strerror(failure));
        else if (unit_checksum(span.bytes, span.size) != contents->checksums[slot])
            is_whole = refuse(error, "is corrupt: the contents at byte %llu fail their checksum.",
                              (unsigned long long)span.offset);
        left--;
    }
    free(scratch);
    return is_whole;
}

static void pin_all(struct image *image, struct contents *contents)
{
    image->pinned_limit = contents->slot_count;
    image->pinned = allocate(contents->slot_count / 64 + 1, sizeof *image->pinned);
    for (uint32_t slot = 1; slot < contents->slot_count; slot++) {
        if (contents->references[slot] > 0) {
            bit_set(image->pinned, slot);
            contents_retain(contents, (contents_handle){slot});
        }
    }
}

bool image_load(struct image *image, struct ftl_drive *drive, struct checkpoint *checkpoint,
                ftl_error *error)
{
    const struct image_header *header = &image->header;
    struct contents *contents = &drive->flash.contents;
    if (header->state_bytes > host_memory_bytes())
        return refuse(error, "has %.1f GB of tables, and this machine has %.1f GB of memory.",
                      (double)header->state_bytes / 1e9, (double)host_memory_bytes() / 1e9);
    uint64_t slot_limit =
        (header->file_bytes - min_u64(header->contents_offset, header->file_bytes)) /
        contents->unit_bytes;
    *checkpoint = header->is_clean ? checkpoint_create(drive->settings) : (struct checkpoint){0};
    struct file_stream state = open_state(image);
    struct image_state into = {.drive = drive,
                               .checkpoint = header->is_clean ? checkpoint : NULL,
                               .slot_limit = slot_limit,
                               .omits_records = image->omits_records,
                               .stored = config_create_like(&drive->config)};
    bool is_loaded =
        sections_read(&state, header, &into, error) && read_contents(image, contents, error);
    ftl_config_free(into.stored);
    close_early(&state);
    if (!is_loaded) {
        checkpoint_destroy(checkpoint);
        return false;
    }
    if (image->is_kept || contents->file)
        pin_all(image, contents);
    if (image->is_kept || !contents->file)
        contents_reuse_gaps(contents);
    else
        contents->file->first_scratch_slot = contents->slot_count;
    return true;
}

static bool open_scratch(struct image *image, ftl_error *error)
{
    const char *folder = getenv("TMPDIR");
    char *name;
    ENSURE(asprintf(&name, "%s/nvme-ftl-XXXXXX", folder && *folder ? folder : "/var/tmp") > 0);
    image->scratch_fd = mkostemp(name, O_CLOEXEC);
    if (image->scratch_fd < 0)
        refuse(error, "needs a scratch file, and %.300s cannot be made: %s. Set TMPDIR.", name,
               strerror(errno));
    else
        unlink(name);
    free(name);
    return image->scratch_fd >= 0;
}

/* A timing-only drive has no contents but its maps, which are faster in memory. */
static bool attach_contents(struct image *image, struct ftl_drive *drive, unsigned flags,
                            ftl_error *error)
{
    struct contents *contents = &drive->flash.contents;
    if (drive->settings->data != DATA_KEEP || (flags & FTL_IMAGE_IN_MEMORY))
        return true;
    if (!image->is_kept && !open_scratch(image, error))
        return false;
    contents->file = contents_file_create(image->fd, image->is_kept ? image->fd : image->scratch_fd,
                                          image->header.contents_offset, contents->unit_bytes);
    if (!contents->file->ring)
        drive_add_note(drive,
                       "io_uring is not available (%s), so the image uses plain reads and writes",
                       strerror(contents->file->ring_errno));
    return true;
}

/* Room is set aside when an image is made, and a policy that was chosen since may need more. */
static bool has_room_for_policies(const struct image *image, const struct ftl_drive *drive,
                                  ftl_error *error)
{
    return !image->is_kept || settings_policy_bytes(drive->settings) == 0 ||
           sections_most_bytes(drive->settings) <= image_area_bytes(&image->header) ||
           refuse(error, "has no room for the state of the chosen policies. Make a new image with "
                         "them, or use this one in a throw-away run.");
}

static bool make_if_absent(struct ftl_drive *drive, const char *path, bool *is_made,
                           ftl_error *error)
{
    if (access(path, F_OK) == 0 || errno != ENOENT)
        return true;
    struct checkpoint blank = checkpoint_create(drive->settings);
    int failure = image_write_new(drive, &blank, path, false);
    checkpoint_destroy(&blank);
    *is_made = !failure;
    return !failure || failure == EEXIST || refuse(error, "cannot be made: %s.", strerror(failure));
}

static struct ftl_drive *create_for_image(const ftl_config *config, uint64_t seed, const char *path,
                                          ftl_completion_fn *on_completion, void *owner,
                                          ftl_error *error)
{
    ftl_error ignored; /* opening the image will say what is wrong with it */
    struct ftl_config *stored = config->is_resolved && !config->is_from_image
                                    ? image_load_keys(config, path, &ignored)
                                    : NULL;
    struct ftl_config *own = allocate(1, sizeof *own);
    *own = *config;
    bool is_older =
        stored && keys_follow_image(own, stored) && ftl_config_resolve(own, true, &ignored);
    struct ftl_drive *drive =
        ftl_drive_create(is_older ? own : config, seed, on_completion, owner, error);
    if (drive && is_older)
        drive_add_note(
            drive,
            "the image was made without a feature that the profile has, and keeps its own layout");
    ftl_config_free(stored);
    free(own);
    return drive;
}

ftl_drive *ftl_drive_open(const ftl_config *config, uint64_t seed, const char *path, unsigned flags,
                          ftl_completion_fn *on_completion, void *owner, ftl_error *error)
{
    if (flags & ~(unsigned)(FTL_IMAGE_THROW_AWAY | FTL_IMAGE_IN_MEMORY)) {
        refuse(error, "ftl_drive_open() was given the flags %#x, which this release does not know.",
               flags);
        return NULL;
    }
    struct ftl_drive *drive = create_for_image(config, seed, path, on_completion, owner, error);
    if (!drive)
        return NULL;
    struct image *image = drive->image = allocate(1, sizeof *image);
    drive->close_image = image_close;
    *image =
        (struct image){.path = strdup(path), .fd = -1, .scratch_fd = -1, .is_kept = flags == 0};
    drive->faults.is_damage_kept = image->is_kept;
    struct checkpoint checkpoint;
    bool is_made = false;
    if ((image->is_kept && !make_if_absent(drive, path, &is_made, error)) ||
        !open_locked(image, path, error) || !attach_contents(image, drive, flags, error) ||
        !has_room_for_policies(image, drive, error) ||
        !image_load(image, drive, &checkpoint, error)) {
        message_prepend(error, "the image %.500s ", path);
        ftl_drive_free(drive);
        return NULL;
    }
    if (image->is_kept)
        image_drop_unsaved(image, drive->settings->unit_bytes, false);
    if (config->is_from_image)
        keys_announce(drive);
    drive->stats.health.power_cycles += !is_made;
    drive->ageing = (struct ageing){.mode = "none", .is_from_image = !ftl_drive_is_new(drive)};
    /* A new image's drive goes on as it was created, and so ages as one without an image does. */
    if (!ftl_drive_is_new(drive) || !image->header.is_clean) {
        drive_reseed(drive);
        power_restart(drive, image->header.is_clean ? &checkpoint : NULL);
    }
    checkpoint_destroy(&checkpoint);
    if (!image->is_kept && !drive->flash.contents.file) {
        image_close(image);
        drive->image = NULL;
    }
    return drive;
}

ftl_config *ftl_config_load_image_with(const char *path, const char *const *plugins,
                                       ftl_error *error)
{
    struct ftl_config *config = config_create_with(plugins, error);
    return config ? with_image_keys(config, path, error) : NULL;
}

ftl_config *ftl_config_load_with(const char *profile, const char *const *plugins, ftl_error *error)
{
    if (!profile)
        profile = "default";
    if (!config_is_builtin(profile) && image_is_at(profile))
        return ftl_config_load_image_with(profile, plugins, error);
    struct ftl_config *config = config_create_with(plugins, error);
    if (config && config_read_profile(config, profile, error))
        return config;
    ftl_config_free(config);
    return NULL;
}

ftl_config *ftl_config_load_image(const char *path, ftl_error *error)
{
    return ftl_config_load_image_with(path, NULL, error);
}

ftl_config *ftl_config_load(const char *profile, ftl_error *error)
{
    return ftl_config_load_with(profile, NULL, error);
}
