/* SPDX-License-Identifier: MIT */
/*
 * The orders that manage a drive, and what it says of its namespaces.
 *
 * An order takes effect at once and for good. One that discards data first shreds it, as a drive
 * does by dropping a key: every copy, stale ones too, turns to zeroes. So whatever a later cut
 * brings back, nobody can read it. The trim that follows only frees the space.
 */
#include "drive/drive.h"
#include "media/shred.h"

void drive_shred(struct ftl_drive *drive, uint64_t start_bytes, uint64_t end_bytes)
{
    struct flash *flash = &drive->flash;
    struct pending *pending = &drive->host.pending;
    uint64_t first = start_bytes / drive->settings->unit_bytes;
    uint64_t units = end_bytes / drive->settings->unit_bytes - first;
    flash_shred(flash, (logical_address){(uint32_t)first}, (uint32_t)units);
    for (struct list *link = pending->by_age.next; link != &pending->by_age; link = link->next) {
        struct record *record = &CONTAINER_OF(link, struct pending_unit, age_link)->version.record;
        if (record->logical.unit - first < units) {
            contents_release(&flash->contents, record->contents);
            record->contents = ZEROES;
        }
    }
    damage_forget(&drive->faults.damage, start_bytes, end_bytes);
    drive->has_shredded = true;
}

/* A zone is freed by a reset, which only a request can carry out. */
static void trim(struct ftl_drive *drive, uint64_t start_bytes, uint64_t end_bytes)
{
    uint64_t unit_bytes = drive->settings->unit_bytes;
    if (drive->host.zones || start_bytes == end_bytes)
        return;
    trim_log_trim(&drive->host.trim_log, (logical_address){(uint32_t)(start_bytes / unit_bytes)},
                  (uint32_t)((end_bytes - start_bytes) / unit_bytes));
    trim_log_sync(&drive->host.trim_log, NULL);
}

static uint64_t used_bytes(const struct ftl_drive *drive, uint64_t start_bytes, uint64_t end_bytes)
{
    uint64_t unit_bytes = drive->settings->unit_bytes;
    if (end_bytes - start_bytes == drive->settings->capacity_bytes)
        return drive->host.commands.allocated_units(&drive->host) * unit_bytes;
    return unit_bytes * allocated_units_between(&drive->host.trim_log.allocated,
                                                start_bytes / unit_bytes, end_bytes / unit_bytes);
}

void drive_free_spare_space(struct ftl_drive *drive)
{
    const struct namespaces *table = &drive->namespaces;
    for (uint64_t index = 0; index <= table->extent_count; index++) {
        struct extent gap = namespaces_gap_before(table, drive->settings, index);
        if (used_bytes(drive, gap.start_bytes, gap.end_bytes) > 0)
            trim(drive, gap.start_bytes, gap.end_bytes);
    }
}

static void discard(struct ftl_drive *drive, uint64_t nsid)
{
    FOR_EACH_EXTENT (extent, &drive->namespaces) {
        if (nsid_names(nsid, extent->nsid)) {
            drive_shred(drive, extent->start_bytes, extent->end_bytes);
            trim(drive, extent->start_bytes, extent->end_bytes);
        }
    }
}

struct search {
    const struct namespaces *table;
    uint64_t nsid;
    bool is_found;
};

static void look_at_request(void *object, void *context)
{
    const ftl_request *given = &((const struct request *)object)->given;
    struct search *search = context;
    FOR_EACH_EXTENT (extent, search->table)
        search->is_found |= nsid_names(search->nsid, extent->nsid) &&
                            given->offset_bytes < extent->end_bytes &&
                            given->offset_bytes + given->size_bytes > extent->start_bytes;
}

static bool is_in_use(const struct ftl_drive *drive, uint64_t nsid)
{
    struct search search = {&drive->namespaces, nsid, false};
    pool_visit_taken(&drive->host.requests, look_at_request, &search);
    return search.is_found;
}

static ftl_status create(struct ftl_drive *drive, const ftl_order *order)
{
    const struct settings *settings = drive->settings;
    if (order->nsid < 1 || order->nsid > ftl_most_namespaces(drive) ||
        namespaces_find(&drive->namespaces, order->nsid))
        return FTL_NO_SUCH_NAMESPACE;
    if (!namespaces_allow_sector(&drive->host, order->lba_bytes))
        return FTL_NO_SUCH_FORMAT;
    if (order->size_bytes == 0 || order->size_bytes % order->lba_bytes ||
        order->handle_count > drive->handles.count ||
        (drive->host.zones && order->size_bytes < settings->capacity_bytes))
        return FTL_INVALID;
    ftl_namespace wanted = {order->size_bytes, .lba_bytes = order->lba_bytes,
                            .handle_count = order->handle_count, .handles = order->handles};
    for (uint32_t index = 0; index < wanted.handle_count; index++) {
        if (ftl_namespace_handle(&wanted, index) >= drive->handles.count)
            return FTL_INVALID;
    }
    if (!namespaces_add(&drive->namespaces, settings, order->nsid, wanted))
        return FTL_NO_CAPACITY;
    discard(drive, order->nsid); /* a C program may have written where no namespace was */
    return FTL_OK;
}

/* A namespace keeps its capacity, and has as many of the new sectors as fit into its size. */
static ftl_status format(struct ftl_drive *drive, const ftl_order *order)
{
    struct namespaces formatted = drive->namespaces;
    if (!namespaces_allow_sector(&drive->host, order->lba_bytes))
        return FTL_NO_SUCH_FORMAT;
    FOR_EACH_EXTENT (extent, &formatted) {
        ftl_namespace *namespace = &formatted.all[extent->nsid - 1];
        if (!nsid_names(order->nsid, extent->nsid))
            continue;
        namespace->lba_bytes = order->lba_bytes;
        namespace->size_bytes -= namespace->size_bytes % order->lba_bytes;
        if (namespace->size_bytes == 0)
            return FTL_NO_SUCH_FORMAT;
    }
    drive->namespaces = formatted;
    discard(drive, order->nsid);
    return FTL_OK;
}

static ftl_status discard_namespaces(struct ftl_drive *drive, const ftl_order *order)
{
    uint64_t tested = drive->self_test.state.nsid;
    bool is_format = order->action == FTL_FORMAT_NAMESPACE;
    if (is_in_use(drive, order->nsid))
        return FTL_BUSY;
    if (is_format) {
        ftl_status status = format(drive, order);
        if (status != FTL_OK)
            return status;
    } else {
        discard(drive, order->nsid);
        namespaces_remove(&drive->namespaces, order->nsid);
    }
    if (nsid_names(order->nsid, tested) || (is_format && tested == FTL_ALL_NAMESPACES))
        self_test_end(drive, is_format ? FTL_TEST_FORMATTED : FTL_TEST_NAMESPACE_REMOVED);
    return FTL_OK;
}

static ftl_status carry_out(struct ftl_drive *drive, const ftl_order *order)
{
    switch (order->action) {
    case FTL_CREATE_NAMESPACE:
        return create(drive, order);
    case FTL_DELETE_NAMESPACE:
    case FTL_FORMAT_NAMESPACE:
        return discard_namespaces(drive, order);
    case FTL_ATTACH_NAMESPACE:
    case FTL_DETACH_NAMESPACE:
        if (order->nsid == FTL_ALL_NAMESPACES)
            return FTL_NO_SUCH_NAMESPACE;
        drive->namespaces.all[order->nsid - 1].is_attached = order->action == FTL_ATTACH_NAMESPACE;
        return FTL_OK;
    case FTL_SANITIZE:
        if (order->passes > FTL_MAX_OVERWRITES || drive->host.outstanding > 0)
            return order->passes > FTL_MAX_OVERWRITES ? FTL_INVALID : FTL_BUSY;
        wipe_start(drive, true, order->passes);
        return FTL_OK;
    case FTL_START_SHORT_TEST:
    case FTL_START_EXTENDED_TEST:
        if (drive->self_test.state.is_running)
            return FTL_TEST_IS_RUNNING;
        self_test_start(drive, order->action == FTL_START_EXTENDED_TEST, order->nsid);
        return FTL_OK;
    case FTL_ABORT_TEST:
        self_test_end(drive, FTL_TEST_ABORTED);
        return FTL_OK;
    case FTL_RESET_CONTROLLER:
        self_test_meet_reset(drive);
        return FTL_OK;
    }
    return FTL_INVALID;
}

/* What stands in the way of an order, whatever its details. */
static ftl_status obstacle_to(struct ftl_drive *drive, const ftl_order *order)
{
    bool changes_flash = order->action <= FTL_SANITIZE;
    if (drive->is_running)
        return FTL_INVALID;
    if (drive->power.is_off)
        return FTL_POWERED_OFF;
    drive_finish_ageing(drive);
    if (drive->power.is_sanitizing)
        return FTL_SANITIZING;
    if (order->action != FTL_CREATE_NAMESPACE && order->nsid != FTL_ALL_NAMESPACES &&
        !namespaces_find(&drive->namespaces, order->nsid))
        return FTL_NO_SUCH_NAMESPACE;
    if (changes_flash && ftl_health(drive, FTL_HEALTH_READ_ONLY))
        return FTL_READ_ONLY;
    return changes_flash && power_is_out(&drive->power) ? FTL_NOT_READY : FTL_OK;
}

ftl_status ftl_manage(ftl_drive *drive, const ftl_order *order)
{
    ftl_status status = obstacle_to(drive, order);
    if (status == FTL_OK)
        status = carry_out(drive, order);
    if (status != FTL_OK)
        return status;
    drive->sector_bytes = namespaces_least_sector(&drive->namespaces, drive->settings);
    if (drive->recorder.file)
        recorder_add_order(&drive->recorder, order, engine_now(&drive->engine));
    return FTL_OK;
}

uint32_t ftl_most_namespaces(const ftl_drive *drive)
{
    return drive->host.zones ? 1 : FTL_MAX_NAMESPACES;
}

bool ftl_allows_sector(const ftl_drive *drive, uint64_t lba_bytes)
{
    return namespaces_allow_sector(&drive->host, lba_bytes);
}

const ftl_namespace *ftl_find_namespace(const ftl_drive *drive, uint32_t nsid)
{
    return namespaces_find(&drive->namespaces, nsid);
}

bool ftl_is_divided(const ftl_drive *drive)
{
    return namespaces_divide_drive(&drive->namespaces, drive->settings);
}

uint64_t ftl_namespace_used_bytes(const ftl_drive *drive, uint32_t nsid)
{
    const ftl_namespace *namespace = ftl_find_namespace(drive, nsid);
    uint64_t bytes = 0;
    FOR_EACH_EXTENT (extent, &drive->namespaces)
        bytes +=
            extent->nsid == nsid ? used_bytes(drive, extent->start_bytes, extent->end_bytes) : 0;
    return namespace ? min_u64(bytes, namespace->size_bytes) : 0;
}

uint64_t ftl_locate(const ftl_drive *drive, uint32_t nsid, uint64_t offset_bytes,
                    uint64_t *run_bytes)
{
    return namespaces_locate(&drive->namespaces, nsid, offset_bytes, run_bytes);
}

uint32_t ftl_namespace_at(const ftl_drive *drive, uint64_t drive_bytes, uint64_t *offset_bytes)
{
    return namespaces_owner(&drive->namespaces, drive_bytes, offset_bytes);
}

uint8_t *ftl_owners_notes(ftl_drive *drive)
{
    return drive->owners_notes;
}
