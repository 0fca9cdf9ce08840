/* SPDX-License-Identifier: MIT */
/*
 * Lists whose the blocks of each mounted drive are, for `explain`. Init runs it after the job.
 *
 * It pauses the drives' counters first, so that its own reads are not in the result. Each record is
 * "DRIVE KIND START SIZE AT MADE CHANGED NAME\0". Places are in bytes of the drive, AT is where the
 * record starts in its file, and times are in nanoseconds from its first counted request. Where
 * records overlap, cli/nvme_ftl/guest/owners.py ranks the kinds.
 */
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/fsmap.h>
#include <linux/nvme_ioctl.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "extents.h"
#include "guest-abi.h"

enum { MOST_FILES = 20000 }; /* each takes the host a fifth of a millisecond */
enum { MOST_DRIVES = 32, MOST_CHUNKS = 4096, BATCH = 128, PATH_BYTES = 128 };
enum { SUPERBLOCK_OFFSET = 1024, MOST_OPEN_FOLDERS = 32, SECOND_NS = 1000000000 };

typedef struct Times {
    int64_t made_ns, changed_ns;
} Times;

/* A stretch of btrfs's own addresses, and where it lies on the volume. */
typedef struct Chunk {
    uint64_t logical_bytes, size_bytes, physical_bytes;
} Chunk;

static int64_t epochs_ns[MOST_DRIVES]; /* the time of day at each drive's first counted request */

/* The one that is being listed. nftw() passes no context. */
static struct Volume {
    unsigned long drive;
    Placement placement;
    uint64_t size_bytes;
    int device, root;
    Times times; /* of the file system's making */
    unsigned files;
    Chunk chunks[MOST_CHUNKS];
    size_t chunk_count;
    bool has_chunks;
} volume;

typedef struct Owner {
    const char *kind, *name;
    Times times;
} Owner;

static void print_on_drive(void *context, Extent extent)
{
    const Owner *owner = context;

    printf("%lu %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %s%c", volume.drive,
           owner->kind, extent.physical_bytes, extent.size_bytes, extent.file_bytes,
           owner->times.made_ns, owner->times.changed_ns, owner->name, 0);
}

static void print(const Owner *owner, Extent extent)
{
    visit_on_drive(&volume.placement, extent, print_on_drive, (void *)owner);
}

static void print_part(const char *kind, uint64_t start_bytes, uint64_t size_bytes)
{
    print(&(Owner){kind, "", volume.times}, (Extent){0, start_bytes, size_bytes});
}

static int64_t since_epoch_ns(struct statx_timestamp time)
{
    return time.tv_sec * SECOND_NS + time.tv_nsec - epochs_ns[volume.drive];
}

static Times times_of(int fd)
{
    struct statx status = {0}; /* a file system without times of birth leaves that long ago */

    statx(fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_CTIME, &status);
    return (Times){since_epoch_ns(status.stx_btime), since_epoch_ns(status.stx_ctime)};
}

static void print_extent(void *owner, Extent extent)
{
    if (!volume.has_chunks) {
        print(owner, extent);
    }
    for (const Chunk *chunk = volume.chunks; chunk < volume.chunks + volume.chunk_count; chunk++) {
        Extent part =
            extent_through(extent, chunk->logical_bytes, chunk->size_bytes, chunk->physical_bytes);

        if (part.size_bytes) {
            print(owner, part);
        }
    }
}

static int list_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    if (++volume.files > MOST_FILES) {
        return 1;
    }
    if (type == FTW_NS || !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode))) {
        return 0;
    }
    int fd = open(path, O_RDONLY | O_NOATIME | O_CLOEXEC);
    Owner owner = {S_ISDIR(status->st_mode) ? "folder" : "file", path, times_of(fd)};

    visit_extents(fd, 0, print_extent, &owner);
    close(fd);
    return 0;
}

/* ext4 and XFS tell their free space and their fixed parts. Returns whether this one did. */
static bool list_space(void)
{
    static uint64_t room[(sizeof(struct fsmap_head) + BATCH * sizeof(struct fsmap)) / 8];
    struct fsmap_head *head = (struct fsmap_head *)room;
    const struct fsmap highest = {UINT32_MAX, UINT32_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    struct stat root;

    fstat(volume.root, &root);
    *head = (struct fsmap_head){.fmh_count = BATCH, .fmh_keys[1] = highest};
    while (ioctl(volume.root, FS_IOC_GETFSMAP, head) == 0) {
        for (const struct fsmap *each = head->fmh_recs; each < head->fmh_recs + head->fmh_entries;
             each++) {
            if (each->fmr_device != root.st_dev || !(each->fmr_flags & FMR_OF_SPECIAL_OWNER)) {
                continue;
            }
            if (each->fmr_owner == FMR_OWN_FREE) {
                print_part("free", each->fmr_physical, each->fmr_length);
            } else if (each->fmr_owner == FMR_OWNER('X', 2)) { /* XFS_FMR_OWN_LOG */
                print_part("journal", each->fmr_physical, each->fmr_length);
            } else if (each->fmr_owner != FMR_OWN_UNKNOWN) {
                print_part("metadata", each->fmr_physical, each->fmr_length);
            }
        }
        if (head->fmh_entries == 0 ||
            (head->fmh_recs[head->fmh_entries - 1].fmr_flags & FMR_OF_LAST)) {
            return true;
        }
        fsmap_advance(head);
    }
    return false;
}

/* A little-endian number of the volume's. */
static uint64_t number_at(uint64_t offset_bytes, size_t size_bytes)
{
    uint64_t number = 0;

    return pread(volume.device, &number, size_bytes, (off_t)offset_bytes) > 0 ? number : 0;
}

/* The offsets are those of Linux's Documentation/filesystems/ext4/ifork.rst. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree */
static void list_ext4_extents(uint64_t node_bytes, uint64_t block_bytes, unsigned levels_left)
{
    enum { MAGIC = 0xf30a, ENTRY_BYTES = 12 };
    bool is_leaf = number_at(node_bytes + 6, 2) == 0;
    uint64_t count = number_at(node_bytes, 2) == MAGIC ? number_at(node_bytes + 2, 2) : 0;

    for (uint64_t entry = node_bytes + ENTRY_BYTES; count-- > 0; entry += ENTRY_BYTES) {
        if (is_leaf) {
            uint64_t block = number_at(entry + 6, 2) << 32 | number_at(entry + 8, 4);
            print_part("journal", block * block_bytes, number_at(entry + 4, 2) * block_bytes);
        } else if (levels_left > 0) {
            list_ext4_extents(number_at(entry + 4, 6) * block_bytes, block_bytes, levels_left - 1);
        }
    }
}

/* The superblock keeps a copy of the root of the journal's extents. */
static void list_ext4_journal(void)
{
    enum { LOG_BLOCK_SIZE = 0x18, JOURNAL_INODE = 0xe0, JOURNAL_BLOCKS = 0x10c };

    if (number_at(SUPERBLOCK_OFFSET + JOURNAL_INODE, 4)) {
        uint64_t block_bytes = UINT64_C(1024) << number_at(SUPERBLOCK_OFFSET + LOG_BLOCK_SIZE, 1);
        list_ext4_extents(SUPERBLOCK_OFFSET + JOURNAL_BLOCKS, block_bytes, 2);
    }
}

/* All before the main area. Node blocks lie among the data, and cannot be told from free ones. */
static void list_f2fs_metadata(void)
{
    enum { MAIN_AREA_BLOCK = 0x5c, BLOCK_BYTES = 4096 };

    print_part("metadata", 0, number_at(SUPERBLOCK_OFFSET + MAIN_AREA_BLOCK, 4) * BLOCK_BYTES);
}

static void add_btrfs_chunk(void *unused, uint64_t logical_bytes, const struct btrfs_chunk *chunk)
{
    const struct btrfs_stripe *stripes = &chunk->stripe;

    for (unsigned copy = 0; copy < chunk->num_stripes; copy++) {
        if (!(chunk->type & BTRFS_BLOCK_GROUP_DATA)) {
            print_part("metadata", stripes[copy].offset, chunk->length);
        } else if (volume.chunk_count < MOST_CHUNKS) {
            volume.chunks[volume.chunk_count++] =
                (Chunk){logical_bytes, chunk->length, stripes[copy].offset};
        }
    }
}

static void list_btrfs_chunks(void)
{
    enum { FIRST_SUPERBLOCK = 1 << 16, SECOND_SUPERBLOCK = 1 << 26, SUPERBLOCK_BYTES = 4096 };
    struct btrfs_ioctl_fs_info_args info = {0};

    volume.has_chunks = true;
    print_part("metadata", FIRST_SUPERBLOCK, SUPERBLOCK_BYTES);
    print_part("metadata", SECOND_SUPERBLOCK, SUPERBLOCK_BYTES);
    if (ioctl(volume.root, BTRFS_IOC_FS_INFO, &info) == 0 && info.num_devices == 1) {
        visit_btrfs_chunks(volume.root, add_btrfs_chunk, NULL);
    }
}

static void list_volume(const struct mntent *mount, unsigned long drive)
{
    volume = (struct Volume){.drive = drive,
                             .size_bytes = bytes_in_sysfs(mount->mnt_fsname, "size"),
                             .device = open(mount->mnt_fsname, O_RDONLY | O_CLOEXEC),
                             .root = open(mount->mnt_dir, O_RDONLY | O_NOATIME | O_CLOEXEC)};
    struct stat device;
    struct stat root;
    bool is_btrfs = strcmp(mount->mnt_type, "btrfs") == 0;

    find_placement(mount->mnt_fsname, &volume.placement);
    /* Another file system may have been mounted over it. */
    if (fstat(volume.device, &device) == 0 && fstat(volume.root, &root) == 0 &&
        (is_btrfs || device.st_rdev == root.st_dev)) {
        volume.times.made_ns = volume.times.changed_ns = times_of(volume.root).made_ns;
        print(&(Owner){"volume", mount->mnt_type, volume.times}, (Extent){0, 0, volume.size_bytes});
        if (is_btrfs) {
            list_btrfs_chunks();
        } else if (strcmp(mount->mnt_type, "ext4") == 0) {
            list_ext4_journal();
        } else if (strcmp(mount->mnt_type, "f2fs") == 0) {
            list_f2fs_metadata();
        }
        bool knows_free_space = list_space();
        if (nftw(mount->mnt_dir, list_file, MOST_OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT) != 0) {
            print_part("unsearched", 0, volume.size_bytes);
        } else if (knows_free_space) {
            print_part("used", 0, volume.size_bytes);
        }
    }
    close(volume.device);
    close(volume.root);
}

static void pause_drives(void)
{
    for (int drive = 0; drive < MOST_DRIVES; drive++) {
        struct nvme_passthru_cmd64 pause = {
            .opcode = FTL_ADMIN_PAUSE_COUNTERS, .cdw10 = UINT32_MAX, .cdw11 = UINT32_MAX};
        struct timespec now;
        char path[PATH_BYTES];

        snprintf(path, sizeof(path), "/dev/nvme%d", drive);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 && ioctl(fd, NVME_IOCTL_ADMIN64_CMD, &pause) == 0) {
            clock_gettime(CLOCK_REALTIME, &now);
            epochs_ns[drive] = now.tv_sec * SECOND_NS + now.tv_nsec - (int64_t)pause.result;
        }
        close(fd);
    }
}

int main(void)
{
    static const char prefix[] = "/dev/nvme";
    FILE *mounts = setmntent("/proc/mounts", "r");
    char listed[BUFSIZ] = ""; /* the devices, each with a space behind it */
    const struct mntent *mount;

    pause_drives();
    while (mounts && (mount = getmntent(mounts))) {
        char word[PATH_BYTES];

        if (strncmp(mount->mnt_fsname, prefix, strlen(prefix)) != 0) {
            continue;
        }
        unsigned long drive = strtoul(mount->mnt_fsname + strlen(prefix), NULL, 10);
        snprintf(word, sizeof(word), "%s ", mount->mnt_fsname);
        if (drive < MOST_DRIVES && epochs_ns[drive] && !strstr(listed, word)) {
            snprintf(listed + strlen(listed), sizeof(listed) - strlen(listed), "%s", word);
            list_volume(mount, drive);
        }
    }
    return fflush(stdout) == 0 ? 0 : 1;
}
