/* SPDX-License-Identifier: MIT */
/*
 * Steady states in files, named by a hash of the seed, the plug-ins and the keys. Times, rates and
 * the keys of flushes, the read cache and bit errors are left out, since ageing ignores them.
 *
 * A file is an image without the units' records. Those and the L2P table follow it as they lie in
 * memory, and are mapped: a run reads only the parts that it uses. So their checksum cannot be
 * verified at each start. In its place the file's time of change stands for it, as in Git's index:
 * a file that has any other time than its seal says is verified in full.
 */
#include "image/image.h"
#include "support/fatal.h"
#include "support/file_io.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define TABLE_ALIGNMENT ((uint64_t)1 << 16) /* the largest page of a host */
#define PIECE_BYTES ((size_t)1 << 18)

enum { LOGICALS, SEQUENCES, L2P, TABLES };

/* It follows the tables, and ends the file. */
struct seal {
    uint64_t checksum; /* of the tables */
    int64_t changed_s; /* the time of change that the file was given */
};

/* Where the tables and the seal are in the file. */
struct places {
    uint64_t offsets[TABLES], bytes[TABLES];
    uint64_t seal_offset;
};

struct tables {
    const struct settings *settings;
    void *each[TABLES];
};

static struct places places_in(const struct image *image, const struct settings *settings)
{
    struct places places = {
        .bytes = {settings->physical_units * sizeof(uint32_t),
                  settings->data == DATA_KEEP ? settings->physical_units * sizeof(uint64_t) : 0,
                  settings->logical_units * sizeof(uint32_t)},
        .seal_offset = image->header.file_bytes};
    for (int table = 0; table < TABLES; table++) {
        places.offsets[table] = divide_up(places.seal_offset, TABLE_ALIGNMENT) * TABLE_ALIGNMENT;
        places.seal_offset = places.offsets[table] + TABLE_HEADER_BYTES + places.bytes[table];
    }
    return places;
}

static uint64_t checksum_of(const struct tables *tables, const struct places *places)
{
    uint64_t checksum = 0;
    for (int table = 0; table < TABLES; table++)
        checksum = XXH3_64bits_withSeed(tables->each[table], places->bytes[table], checksum);
    return checksum;
}

static bool is_unknown_to_ageing(const struct option *row)
{
    static const char *const sections[] = {"flush.", "read_cache.", "errors.", "ecc.",
                                           "retry.", "reclaim.",    "power.",  "thermal."};
    for (size_t index = 0; index < COUNT_OF(sections); index++) {
        if (strncmp(row->key, sections[index], strlen(sections[index])) == 0)
            return true;
    }
    return row->type == OPTION_TIME || row->type == OPTION_RATE || row->type == OPTION_NAME;
}

static char *path_in(const struct ftl_drive *drive, const char *folder)
{
    uint64_t hash = drive->seed;
    FOR_EACH_KEY (row, &drive->config.catalog) {
        bool is_ignored =
            row->owner ? !policy_is_chosen(drive->settings, row->owner) : is_unknown_to_ageing(row);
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
    ENSURE(asprintf(&path, "%s/%016" PRIx64 ".steady", folder, hash) > 0);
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
    drive->flash.array.is_watched = array.is_watched;
    drive->ageing.written_units = 0;
}

/* Also marks the file as used now, for whoever prunes the folder. */
static int stamp(int fd, const struct seal *seal)
{
    struct timespec times[] = {{.tv_nsec = UTIME_NOW}, {.tv_sec = seal->changed_s}};
    return futimens(fd, times) == 0 ? 0 : errno;
}

/* Gives the flash its records, and returns the L2P table; or NULL if they are damaged. */
static uint32_t *map_tables(const struct image *image, struct flash *flash)
{
    struct places places = places_in(image, flash->settings);
    struct seal seal;
    struct stat status;
    if (fstat(image->fd, &status) != 0 ||
        file_io_plain((struct file_span){image->fd, &seal, sizeof seal, places.seal_offset}, false))
        return NULL;
    struct tables tables = {0};
    bool is_whole = true;
    for (int table = 0; table < TABLES; table++) {
        if (places.bytes[table])
            tables.each[table] = table_map(image->fd, places.offsets[table], places.bytes[table]);
        is_whole &= tables.each[table] || !places.bytes[table];
    }
    bool is_untouched = status.st_mtim.tv_sec == seal.changed_s && status.st_mtim.tv_nsec == 0;
    if (!is_whole || !(is_untouched || checksum_of(&tables, &places) == seal.checksum)) {
        for (int table = 0; table < TABLES; table++)
            table_destroy(tables.each[table]);
        return NULL;
    }
    stamp(image->fd, &seal);
    table_destroy(flash->logicals);
    table_destroy(flash->sequences);
    flash->logicals = tables.each[LOGICALS];
    flash->sequences = tables.each[SEQUENCES];
    return tables.each[L2P];
}

static uint32_t *load(struct ftl_drive *drive, const char *folder, struct checkpoint *checkpoint)
{
    char *path = path_in(drive, folder);
    struct image image = {.fd = open(path, O_RDONLY | O_CLOEXEC), .omits_records = true};
    free(path);
    if (image.fd < 0)
        return NULL;
    ftl_error error;
    struct health health = drive->stats.health;
    bool is_loaded = header_read(image.fd, &image.header, &error) && image.header.is_clean &&
                     image_load(&image, drive, checkpoint, &error);
    drive->stats.health = health;
    uint32_t *l2p = is_loaded ? map_tables(&image, &drive->flash) : NULL;
    if (is_loaded && !l2p)
        checkpoint_destroy(checkpoint);
    if (!l2p) {
        drive_add_note(drive, "the cached steady state was damaged, so the drive was aged again");
        start_afresh(drive);
    }
    close(image.fd);
    return l2p;
}

/* Pieces of zeroes stay holes, as most of a built state's sequence numbers do. */
static int write_table(int fd, uint8_t *table, uint64_t bytes, uint64_t offset)
{
    int failure = 0;
    for (uint64_t done = 0; done < bytes && !failure; done += PIECE_BYTES) {
        uint8_t *piece = table + done;
        size_t size = min_u64(PIECE_BYTES, bytes - done);
        if (piece[0] || memcmp(piece, piece + 1, size - 1) != 0)
            failure = file_io_plain((struct file_span){fd, piece, size, offset + done}, true);
    }
    return failure;
}

/* The seal's time lies in the past, so that no later write can leave the file with the same. */
static int append_tables(const struct image *image, void *context)
{
    const struct tables *tables = context;
    struct places places = places_in(image, tables->settings);
    struct stat status;
    if (fstat(image->fd, &status) != 0)
        return errno;
    struct seal seal = {checksum_of(tables, &places), status.st_mtim.tv_sec - 2};
    int failure = 0;
    for (int table = 0; table < TABLES && !failure; table++)
        failure = write_table(image->fd, tables->each[table], places.bytes[table],
                              places.offsets[table] + TABLE_HEADER_BYTES);
    if (!failure)
        failure = file_io_plain(
            (struct file_span){image->fd, &seal, sizeof seal, places.seal_offset}, true);
    if (!failure && fdatasync(image->fd) != 0)
        failure = errno;
    if (!failure)
        stamp(image->fd, &seal); /* without it, the next run only verifies the tables */
    return failure;
}

static void store(struct ftl_drive *drive, const char *folder, const struct checkpoint *checkpoint,
                  uint32_t *l2p)
{
    char *path = path_in(drive, folder);
    struct tables tables = {drive->settings, {drive->flash.logicals, drive->flash.sequences}};
    tables.each[L2P] = l2p;
    int failure = image_write_without_records(drive, checkpoint, path, append_tables, &tables);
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
