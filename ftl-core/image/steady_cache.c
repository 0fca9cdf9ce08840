/* SPDX-License-Identifier: MIT */
/*
 * Steady states as images, named by a hash of the seed, the plug-ins and the keys. Times and rates
 * are left out, since ageing ignores them.
 */
#include "image/image.h"
#include "support/fatal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static char *path_in(const struct ftl_drive *drive, const char *folder)
{
    uint64_t hash = drive->seed;
    FOR_EACH_KEY (row, &drive->config.catalog) {
        bool is_ignored = row->owner ? !policy_is_chosen(drive->settings, row->owner)
                                     : row->type == OPTION_TIME || row->type == OPTION_RATE;
        if (is_ignored)
            continue;
        struct value_text value = option_format(row, option_get(row, drive->settings));
        hash = XXH3_64bits_withSeed(row->key, strlen(row->key), hash);
        hash = XXH3_64bits_withSeed(value.text, strlen(value.text), hash);
    }
    FOR_EACH_POLICY (place, drive->settings) {
        if (policy_is_chosen(drive->settings, place->type))
            hash = XXH3_64bits_withSeed(&place->digest, sizeof place->digest, hash);
    }
    char *path;
    ENSURE(asprintf(&path, "%s/%016" PRIx64 ".img", folder, hash) > 0);
    return path;
}

/*
 * Rebuilds the drive after a load that failed halfway. Its watchers go on to watch the new parts.
 */
static void start_afresh(struct ftl_drive *drive)
{
    struct handles handles = drive->handles;
    struct nand_array array = drive->flash.array;
    drive_dismantle(drive);
    drive_reseed(drive);
    drive_build(drive);
    ftl_watch_placement(drive, handles.on_event, handles.context);
    drive->flash.array.on_phase = array.on_phase;
    drive->flash.array.observer = array.observer;
    drive->ageing.written_units = 0;
}

static bool load(struct ftl_drive *drive, const char *folder, struct checkpoint *checkpoint)
{
    char *path = path_in(drive, folder);
    struct image image = {.fd = open(path, O_RDONLY | O_CLOEXEC)};
    free(path);
    if (image.fd < 0)
        return false;
    ftl_error error;
    struct health health = drive->stats.health;
    bool is_loaded = header_read(image.fd, &image.header, &error) && image.header.is_clean &&
                     image_load(&image, drive, checkpoint, &error);
    drive->stats.health = health;
    if (is_loaded) {
        futimens(image.fd, NULL); /* so that whoever prunes the folder sees it in use */
    } else {
        drive_add_note(drive, "the cached steady state was damaged, so the drive was aged again");
        start_afresh(drive);
    }
    close(image.fd);
    return is_loaded;
}

static void store(struct ftl_drive *drive, const char *folder, const struct checkpoint *checkpoint)
{
    char *path = path_in(drive, folder);
    int failure = image_write_new(drive, checkpoint, path, true);
    if (failure)
        drive_add_note(drive, "the steady state was not cached in %.500s: %s", folder,
                       strerror(failure));
    free(path);
}

bool ftl_precondition_cached(ftl_drive *drive, const char *mode, const char *folder,
                             ftl_progress_fn *progress, void *context, ftl_error *error)
{
    struct steady_cache cache = {folder, load, store};
    return drive_precondition(drive, mode, folder && !drive->image ? &cache : NULL, progress,
                              context, error);
}
