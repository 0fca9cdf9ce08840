/* SPDX-License-Identifier: MIT */
#include "extents.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/nvme_ioctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BATCH = 128, SECTOR_BYTES = 512, PATH_BYTES = 128 };
enum { HAS_NO_BLOCKS = FIEMAP_EXTENT_UNKNOWN | FIEMAP_EXTENT_ENCODED | FIEMAP_EXTENT_NOT_ALIGNED };

void visit_extents(int file, uint32_t flags, ExtentVisitor *visit, void *context)
{
    static uint64_t room[(sizeof(struct fiemap) + BATCH * sizeof(struct fiemap_extent)) / 8];
    struct fiemap *map = (struct fiemap *)room;

    *map = (struct fiemap){
        .fm_length = FIEMAP_MAX_OFFSET, .fm_flags = flags, .fm_extent_count = BATCH};
    while (ioctl(file, FS_IOC_FIEMAP, map) == 0 && map->fm_mapped_extents > 0) {
        const struct fiemap_extent *last = &map->fm_extents[map->fm_mapped_extents - 1];

        for (const struct fiemap_extent *each = map->fm_extents; each <= last; each++) {
            if (!(each->fe_flags & HAS_NO_BLOCKS)) {
                visit(context, (Extent){each->fe_logical, each->fe_physical, each->fe_length});
            }
        }
        if (last->fe_flags & FIEMAP_EXTENT_LAST) {
            break;
        }
        map->fm_start = last->fe_logical + last->fe_length;
    }
}

void visit_btrfs_chunks(int file, ChunkVisitor *visit, void *context)
{
    struct btrfs_ioctl_search_args search = {
        .key = {.tree_id = BTRFS_CHUNK_TREE_OBJECTID,
                .min_objectid = BTRFS_FIRST_CHUNK_TREE_OBJECTID,
                .max_objectid = BTRFS_FIRST_CHUNK_TREE_OBJECTID,
                .min_type = BTRFS_CHUNK_ITEM_KEY,
                .max_type = BTRFS_CHUNK_ITEM_KEY,
                .max_offset = UINT64_MAX,
                .max_transid = UINT64_MAX,
                .nr_items = 1}};

    while (ioctl(file, BTRFS_IOC_TREE_SEARCH, &search) == 0 && search.key.nr_items == 1) {
        struct btrfs_ioctl_search_header found;

        memcpy(&found, search.buf, sizeof(found));
        visit(context, found.offset, (const struct btrfs_chunk *)(search.buf + sizeof(found)));
        search.key.min_offset = found.offset + 1;
    }
}

Extent extent_through(Extent extent, uint64_t from_bytes, uint64_t size_bytes, uint64_t to_bytes)
{
    uint64_t start = extent.physical_bytes > from_bytes ? extent.physical_bytes : from_bytes;
    uint64_t end = extent.physical_bytes + extent.size_bytes;

    end = end < from_bytes + size_bytes ? end : from_bytes + size_bytes;
    return (Extent){extent.file_bytes + (start - extent.physical_bytes),
                    start - from_bytes + to_bytes, start < end ? end - start : 0};
}

void find_placement(const char *device, Placement *placement)
{
    enum { GET_LOG_PAGE = 2, DWORDS_SHIFT = 16, DWORDS = sizeof(placement->entries) / 4 };
    struct nvme_admin_cmd command = {
        .opcode = GET_LOG_PAGE,
        .addr = (uintptr_t)placement->entries,
        .data_len = sizeof(placement->entries),
        .cdw10 = FTL_LOG_EXTENTS | (DWORDS - 1) << DWORDS_SHIFT,
    };
    char path[PATH_BYTES];

    snprintf(path, sizeof(path), "/dev%s", strrchr(device, '/'));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int nsid = ioctl(fd, NVME_IOCTL_ID);

    placement->nsid = nsid > 0 && ioctl(fd, NVME_IOCTL_ADMIN_CMD, &command) == 0 ? nsid : 0;
    placement->start_bytes = bytes_in_sysfs(device, "start");
    close(fd);
}

void visit_on_drive(const Placement *placement, Extent extent, ExtentVisitor *visit, void *context)
{
    extent.physical_bytes += placement->start_bytes;
    for (size_t index = 0; placement->nsid && index < FTL_EXTENTS_ENTRIES; index++) {
        const FtlExtentsEntry *entry = &placement->entries[index];
        Extent part =
            extent_through(extent, entry->namespace_bytes, entry->size_bytes, entry->drive_bytes);

        if (entry->nsid == placement->nsid && part.size_bytes) {
            visit(context, part);
        }
        if (!entry->nsid) {
            break;
        }
    }
}

uint64_t bytes_in_sysfs(const char *device, const char *name)
{
    char path[PATH_BYTES];
    char text[32] = "";

    snprintf(path, sizeof(path), "/sys/class/block%s/%s", strrchr(device, '/'), name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = read(fd, text, sizeof(text) - 1) > 0;

    close(fd);
    return is_read ? strtoull(text, NULL, 10) * SECTOR_BYTES : 0;
}
