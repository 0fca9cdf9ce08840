/* SPDX-License-Identifier: MIT */
#include "host/namespaces.h"

#include <string.h>

void namespaces_init(struct namespaces *table, const struct settings *settings)
{
    uint64_t bytes = settings->capacity_bytes;
    *table = (struct namespaces){
        .extent_count = 1,
        .all = {{bytes, bytes, .lba_bytes = settings->lba_bytes, .is_attached = true}},
        .extents = {{1, 0, bytes}},
    };
}

const ftl_namespace *namespaces_find(const struct namespaces *table, uint64_t nsid)
{
    bool exists = nsid >= 1 && nsid <= FTL_MAX_NAMESPACES && table->all[nsid - 1].size_bytes;
    return exists ? &table->all[nsid - 1] : NULL;
}

bool namespaces_divide_drive(const struct namespaces *table, const struct settings *settings)
{
    return table->extent_count != 1 ||
           table->all[table->extents[0].nsid - 1].size_bytes != settings->capacity_bytes;
}

uint64_t namespaces_least_sector(const struct namespaces *table, const struct settings *settings)
{
    uint64_t bytes = settings->lba_bytes;
    FOR_EACH_EXTENT (extent, table)
        bytes = min_u64(bytes, table->all[extent->nsid - 1].lba_bytes);
    return bytes;
}

/* Where writes go in order there is no read-modify-write, so the sector is the map unit. */
bool namespaces_allow_sector(const struct host *host, uint64_t lba_bytes)
{
    const struct settings *settings = host->settings;
    if (lba_bytes == settings->lba_bytes)
        return true;
    bool is_kept_whole = settings->unit_bytes % LARGE_SECTOR_BYTES == 0 ||
                         host->keys.atomic_bytes >= LARGE_SECTOR_BYTES;
    return !host->commands.write_pointer &&
           (lba_bytes == SMALL_SECTOR_BYTES || (lba_bytes == LARGE_SECTOR_BYTES && is_kept_whole));
}

/* Ranges start at multiples of this, so that none splits a page, a sector or an atomic write. */
static uint64_t granule_bytes(const struct settings *settings)
{
    uint64_t whole_bytes = max_u64(LARGE_SECTOR_BYTES, host_keys_of(settings)->atomic_bytes);
    uint64_t bytes = settings->nand.page_bytes;
    while (bytes % whole_bytes)
        bytes *= 2;
    return bytes;
}

struct extent namespaces_gap_before(const struct namespaces *table, const struct settings *settings,
                                    uint64_t index)
{
    return (struct extent){0, index ? table->extents[index - 1].end_bytes : 0,
                           index < table->extent_count ? table->extents[index].start_bytes
                                                       : settings->capacity_bytes};
}

bool namespaces_add(struct namespaces *table, const struct settings *settings, uint64_t nsid,
                    ftl_namespace wanted)
{
    uint64_t first = 0;
    for (uint64_t index = table->extent_count + 1; index-- > 0;) {
        struct extent gap = namespaces_gap_before(table, settings, index);
        if (gap.end_bytes - gap.start_bytes >= wanted.size_bytes)
            first = index;
    }
    struct namespaces grown = *table;
    uint64_t granule = granule_bytes(settings);
    wanted.capacity_bytes = 0;
    for (uint64_t index = first; wanted.capacity_bytes < wanted.size_bytes; index++) {
        if (index > grown.extent_count || grown.extent_count == MAX_EXTENTS)
            return false;
        struct extent gap = namespaces_gap_before(&grown, settings, index);
        uint64_t left = min_u64(wanted.size_bytes - wanted.capacity_bytes, gap.end_bytes);
        uint64_t bytes =
            min_u64(gap.end_bytes - gap.start_bytes, divide_up(left, granule) * granule);
        if (bytes == 0)
            continue;
        memmove(&grown.extents[index + 1], &grown.extents[index],
                (grown.extent_count++ - index) * sizeof gap);
        grown.extents[index] = (struct extent){nsid, gap.start_bytes, gap.start_bytes + bytes};
        wanted.capacity_bytes += bytes;
    }
    wanted.generation = ++grown.made;
    grown.all[nsid - 1] = wanted;
    *table = grown;
    return true;
}

void namespaces_remove(struct namespaces *table, uint64_t nsid)
{
    uint64_t kept = 0;
    FOR_EACH_EXTENT (extent, table) {
        if (nsid_names(nsid, extent->nsid))
            table->all[extent->nsid - 1] = (ftl_namespace){0};
        else
            table->extents[kept++] = *extent;
    }
    table->extent_count = kept;
}

uint64_t namespaces_locate(const struct namespaces *table, uint64_t nsid, uint64_t offset_bytes,
                           uint64_t *run_bytes)
{
    const ftl_namespace *namespace = namespaces_find(table, nsid);
    *run_bytes = 0;
    if (!namespace || offset_bytes >= namespace->size_bytes)
        return FTL_NOWHERE;
    uint64_t left_bytes = namespace->size_bytes - offset_bytes;
    FOR_EACH_EXTENT (extent, table) {
        uint64_t bytes = extent->nsid == nsid ? extent->end_bytes - extent->start_bytes : 0;
        if (offset_bytes < bytes) {
            *run_bytes = min_u64(bytes - offset_bytes, left_bytes);
            return extent->start_bytes + offset_bytes;
        }
        offset_bytes -= bytes;
    }
    return FTL_NOWHERE;
}

uint32_t namespaces_owner(const struct namespaces *table, uint64_t drive_bytes,
                          uint64_t *offset_bytes)
{
    uint64_t before_bytes[FTL_MAX_NAMESPACES + 1] = {0};
    *offset_bytes = 0;
    FOR_EACH_EXTENT (extent, table) {
        if (drive_bytes >= extent->start_bytes && drive_bytes < extent->end_bytes) {
            *offset_bytes = before_bytes[extent->nsid] + drive_bytes - extent->start_bytes;
            return (uint32_t)extent->nsid;
        }
        before_bytes[extent->nsid] += extent->end_bytes - extent->start_bytes;
    }
    return 0;
}

bool namespaces_are_sound(const struct namespaces *table, const struct settings *settings)
{
    uint64_t held_bytes[FTL_MAX_NAMESPACES] = {0};
    uint64_t end_bytes = 0;
    FOR_EACH_EXTENT (extent, table) {
        if (!namespaces_find(table, extent->nsid) || extent->start_bytes < end_bytes ||
            extent->end_bytes <= extent->start_bytes ||
            extent->end_bytes > settings->capacity_bytes ||
            (extent->start_bytes | extent->end_bytes) % SMALL_SECTOR_BYTES)
            return false;
        end_bytes = extent->end_bytes;
        held_bytes[extent->nsid - 1] += extent->end_bytes - extent->start_bytes;
    }
    for (size_t index = 0; index < FTL_MAX_NAMESPACES; index++) {
        const ftl_namespace *each = &table->all[index];
        bool has_sector =
            each->lba_bytes == SMALL_SECTOR_BYTES || each->lba_bytes == LARGE_SECTOR_BYTES;
        if (each->capacity_bytes != held_bytes[index] || each->size_bytes > each->capacity_bytes ||
            each->handle_count > FTL_MAX_HANDLES ||
            (each->size_bytes && (!has_sector || each->size_bytes % each->lba_bytes)))
            return false;
    }
    return true;
}
