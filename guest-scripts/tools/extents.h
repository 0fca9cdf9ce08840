/* SPDX-License-Identifier: MIT */
/* Where a file's bytes lie on the block devices below its file system. */
#ifndef NVME_FTL_EXTENTS_H
#define NVME_FTL_EXTENTS_H

#include <linux/btrfs.h>
#include <linux/btrfs_tree.h>
#include <stdbool.h>
#include <stdint.h>

#include "guest-abi.h"

typedef struct Extent {
    uint64_t file_bytes, physical_bytes, size_bytes;
} Extent;

typedef void ExtentVisitor(void *context, Extent extent);

/* Leaves out the extents that have no blocks of their own. `flags` are FIEMAP's. */
void visit_extents(int file, uint32_t flags, ExtentVisitor *visit, void *context);

/* btrfs's extents have addresses of its own, which its chunks map to its devices. */
typedef void ChunkVisitor(void *context, uint64_t logical_bytes, const struct btrfs_chunk *chunk);

void visit_btrfs_chunks(int file, ChunkVisitor *visit, void *context);

/* Returns the part of the extent that lies in a range of `physical_bytes`, moved to `to_bytes`. */
Extent extent_through(Extent extent, uint64_t from_bytes, uint64_t size_bytes, uint64_t to_bytes);

/* Where a block device, or a partition of one, lies in its drive's own addresses. */
typedef struct Placement {
    uint64_t start_bytes; /* in its namespace */
    uint64_t nsid;        /* 0 if the drive does not tell, as another maker's does not */
    FtlExtentsEntry entries[FTL_EXTENTS_ENTRIES];
} Placement;

void find_placement(const char *device, Placement *placement);

/* Visits the parts of one of the device's extents, with the drive's own addresses. */
void visit_on_drive(const Placement *placement, Extent extent, ExtentVisitor *visit, void *context);

/* Reads a partition's `start` or `size`, in bytes. A whole drive has no start. */
uint64_t bytes_in_sysfs(const char *device, const char *name);

#endif
