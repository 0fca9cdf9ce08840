/* SPDX-License-Identifier: MIT */
/* Keeping a drive in a file. format.h has the layout. */
#ifndef FTL_IMAGE_H
#define FTL_IMAGE_H

#include "image/format.h"

struct image {
    char *path;
    int fd, scratch_fd; /* the latter is -1 unless the drive is thrown away */
    bool is_kept;
    bool omits_records; /* as a cached steady state does: see steady_cache.c */
    struct image_header header;
    /* The slots that the saved state names. Each is referenced, so that it is not reused. */
    uint64_t *pinned;
    uint32_t pinned_limit;
};

/* open.c */

/*
 * Reads a verified image into a new drive's flash, and its contents too unless they stay in a file.
 * If the image is clean, `checkpoint` is the caller's to destroy.
 */
bool image_load(struct image *image, struct ftl_drive *drive, struct checkpoint *checkpoint,
                ftl_error *error);

/* save.c */

/* Makes a whole new image beside `path`, and moves it there. Returns 0 or an errno. */
int image_write_new(struct ftl_drive *drive, const struct checkpoint *checkpoint, const char *path,
                    bool may_replace);

/* The same for a state without the units' records. `append` adds to the file before it is moved. */
int image_write_without_records(struct ftl_drive *drive, const struct checkpoint *checkpoint,
                                const char *path, int (*append)(const struct image *, void *),
                                void *context);

/*
 * Gives back the disk space that the saved state does not need, such as what a killed run wrote.
 * With `must_go`, no such contents stay in the file. Returns 0 or an errno.
 */
int image_drop_unsaved(const struct image *image, size_t unit_bytes, bool must_go);

/* The image's keys, with the plug-ins that `like` has; or NULL with the error set. */
struct ftl_config *image_load_keys(const struct ftl_config *like, const char *path,
                                   ftl_error *error);

#endif
