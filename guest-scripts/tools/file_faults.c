/* SPDX-License-Identifier: MIT */
#include "file_faults.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fiemap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "extents.h"

enum { BAD_INPUT = 2, MOST_SPEC_BYTES = 4000, THOUSAND = 1000, KIBI = 1024 };

typedef struct Search {
    PlacedFault *placed;
    const char *path;
    int file;
    uint64_t offset_bytes, size_bytes; /* of the file's part that is wanted */
    char device[PATH_MAX];             /* empty on btrfs, where each stripe names its own */
    Extent extent;                     /* whose chunks are being visited */
    size_t range_count;
} Search;

int drive_number(const char *device)
{
    const char *name = strrchr(device, '/') ? strrchr(device, '/') + 1 : device;

    return strncmp(name, "nvme", 4) == 0 ? (int)strtol(name + 4, NULL, 10) : -1;
}

/* Returns the word's value, for the caller to free; or NULL. */
static char *value_of(const char *spec, const char *word)
{
    const char *found = strstr(spec, word);

    return found ? strndup(found + strlen(word), strcspn(found + strlen(word), ",")) : NULL;
}

static uint64_t bytes_of(const char *spec, const char *word, uint64_t otherwise)
{
    static const char prefixes[] = "KMGTP";
    char *text = value_of(spec, word), *unit;

    if (!text) {
        return otherwise;
    }
    double bytes = strtod(text, &unit);

    unit += strspn(unit, " "); /* the drive refuses a unit that is misspelt */
    for (const char *each = prefixes; strchr(each, *unit & ~' ') && *unit && *each; each++) {
        bytes *= (unit[1] & ~' ') == 'I' ? KIBI : THOUSAND;
    }
    free(text);
    return bytes > 0 && bytes < (double)INT64_MAX ? (uint64_t)bytes : 0;
}

static void spell_range(void *context, Extent extent)
{
    Search *search = context;
    PlacedFault *placed = search->placed;
    size_t length = strlen(placed->spec);

    length += snprintf(
        placed->spec + length, sizeof(placed->spec) - length, "%s%" PRIu64 "+%" PRIu64,
        search->range_count++ ? ":" : ",ranges=", extent.physical_bytes, extent.size_bytes);
    if (length > MOST_SPEC_BYTES) {
        errx(BAD_INPUT, "--fault: %s has too many extents; name a part of it with offset and size",
             search->path);
    }
}

static void add_range(Search *search, const char *device, Extent extent)
{
    PlacedFault *placed = search->placed;
    Placement placement;

    if (drive_number(device) < 0) {
        errx(BAD_INPUT,
             "--fault: %s is on %s, which is not a drive. Below md or the device mapper, give the "
             "drive's own offset and size",
             search->path, device);
    }
    placed->drive = placed->drive < 0 ? drive_number(device) : placed->drive;
    if (!extent.size_bytes || drive_number(device) != placed->drive) {
        return;
    }
    find_placement(device, &placement);
    visit_on_drive(&placement, extent, spell_range, search);
}

static void add_stripes(void *context, uint64_t logical_bytes, const struct btrfs_chunk *chunk)
{
    Search *search = context;
    const struct btrfs_stripe *stripes = &chunk->stripe;

    for (unsigned copy = 0; copy < chunk->num_stripes; copy++) {
        struct btrfs_ioctl_dev_info_args device = {.devid = stripes[copy].devid};
        Extent part =
            extent_through(search->extent, logical_bytes, chunk->length, stripes[copy].offset);

        if (part.size_bytes && (chunk->type & (BTRFS_BLOCK_GROUP_RAID0 | BTRFS_BLOCK_GROUP_RAID10 |
                                               BTRFS_BLOCK_GROUP_RAID56_MASK))) {
            errx(BAD_INPUT, "--fault: btrfs has striped %s, so give a drive's own offset and size",
                 search->path);
        }
        if (part.size_bytes && ioctl(search->file, BTRFS_IOC_DEV_INFO, &device) == 0) {
            add_range(search, (const char *)device.path, part);
        }
    }
}

static void add_extent(void *context, Extent extent)
{
    Search *search = context;
    Extent in_file = {0, extent.file_bytes, extent.size_bytes};

    search->extent =
        extent_through(in_file, search->offset_bytes, search->size_bytes,
                       extent.physical_bytes - extent.file_bytes + search->offset_bytes);
    if (*search->device) {
        add_range(search, search->device, search->extent);
    } else if (search->extent.size_bytes) {
        visit_btrfs_chunks(search->file, add_stripes, search);
    }
}

static void find_device(Search *search)
{
    struct btrfs_ioctl_fs_info_args of_btrfs = {0};
    char link[PATH_MAX];
    struct stat status;

    if (search->file < 0 || fstat(search->file, &status) != 0) {
        err(BAD_INPUT, "--fault: %s", search->path);
    }
    snprintf(link, sizeof(link), "/sys/dev/block/%u:%u", major(status.st_dev),
             minor(status.st_dev));
    if (readlink(link, search->device, sizeof(search->device) - 1) > 0) {
        const char *name = strrchr(search->device, '/');

        memmove(search->device, name, strlen(name) + 1);
    } else if (ioctl(search->file, BTRFS_IOC_FS_INFO, &of_btrfs) != 0) {
        errx(BAD_INPUT, "--fault: %s is not on a drive. Is its file system mounted?", search->path);
    }
}

void place_fault(PlacedFault *placed, const char *spec, int drive)
{
    char *path = value_of(spec, ",file=");

    *placed = (PlacedFault){.drive = drive};
    if (snprintf(placed->spec, sizeof(placed->spec), "%s", spec) > MOST_SPEC_BYTES) {
        errx(BAD_INPUT, "--fault: a spec may have at most %d bytes", MOST_SPEC_BYTES);
    }
    if (!path) {
        return;
    }
    Search search = {.placed = placed,
                     .path = path,
                     .file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
                     .offset_bytes = bytes_of(spec, ",offset=", 0),
                     .size_bytes =
                         bytes_of(spec, ",size=", strstr(spec, ",offset=") ? 1 : INT64_MAX)};

    find_device(&search);
    visit_extents(search.file, FIEMAP_FLAG_SYNC, add_extent, &search);
    if (search.range_count == 0) {
        errx(BAD_INPUT, "--fault: that part of %s has no blocks on the drive", path);
    }
    close(search.file);
    free(path);
}
