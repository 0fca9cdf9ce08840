/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Zoned Namespace command set's structures. Its rules are the library's. */
#include "qemu/osdep.h"

#include "device.h"

enum {
    SEQUENTIAL_WRITE_REQUIRED = 2,
    STATE_SHIFT = 4,
    PARTIAL_REPORT = 1 << 16,
    REPORT_HEADER_BYTES = 64,
    MOST_CHANGED_ZONES = 511,
};

/* By ftl_zone_state: its number in a descriptor, and the filter of a report that asks for it. */
static const struct {
    uint8_t number, filter;
} states[] = {
    [FTL_ZONE_EMPTY] = {NVME_ZONE_STATE_EMPTY, NVME_ZONE_REPORT_EMPTY},
    [FTL_ZONE_IMPLICITLY_OPEN] = {NVME_ZONE_STATE_IMPLICITLY_OPEN,
                                  NVME_ZONE_REPORT_IMPLICITLY_OPEN},
    [FTL_ZONE_EXPLICITLY_OPEN] = {NVME_ZONE_STATE_EXPLICITLY_OPEN,
                                  NVME_ZONE_REPORT_EXPLICITLY_OPEN},
    [FTL_ZONE_CLOSED] = {NVME_ZONE_STATE_CLOSED, NVME_ZONE_REPORT_CLOSED},
    [FTL_ZONE_FULL] = {NVME_ZONE_STATE_FULL, NVME_ZONE_REPORT_FULL},
    [FTL_ZONE_READ_ONLY] = {NVME_ZONE_STATE_READ_ONLY, NVME_ZONE_REPORT_READ_ONLY},
    [FTL_ZONE_OFFLINE] = {NVME_ZONE_STATE_OFFLINE, NVME_ZONE_REPORT_OFFLINE},
};

static uint64_t zone_lbas(const NvmeFtl *device)
{
    return ftl_config_number(device->config, "zoned.size") / nvme_ftl_sector_bytes(device, 0);
}

void nvme_ftl_init_zones(NvmeFtl *device)
{
    NvmeIdNsZoned *id = &device->zones.id;

    if (!nvme_ftl_is_zoned(device)) {
        return;
    }
    /* The limits count from 0, so that none is all ones. */
    id->mar = cpu_to_le32((uint32_t)ftl_config_number(device->config, "zoned.max_active") - 1);
    id->mor = cpu_to_le32((uint32_t)ftl_config_number(device->config, "zoned.max_open") - 1);
    id->ozcs = cpu_to_le16(NVME_ID_NS_ZONED_OZCS_RAZB);
    id->lbafe[0].zsze = cpu_to_le64(zone_lbas(device));
    device->zones.is_change_known = g_new0(bool, ftl_zone_count(device->drive));
}

uint16_t nvme_ftl_zone_status(ftl_status status)
{
    static const uint16_t numbers[] = {
        [FTL_ZONE_BOUNDARY_ERROR] = NVME_ZONE_BOUNDARY_ERROR,
        [FTL_ZONE_IS_FULL] = NVME_ZONE_FULL,
        [FTL_ZONE_IS_READ_ONLY] = NVME_ZONE_READ_ONLY,
        [FTL_ZONE_IS_OFFLINE] = NVME_ZONE_OFFLINE,
        [FTL_ZONE_INVALID_WRITE] = NVME_ZONE_INVALID_WRITE,
        [FTL_TOO_MANY_ACTIVE_ZONES] = NVME_ZONE_TOO_MANY_ACTIVE,
        [FTL_TOO_MANY_OPEN_ZONES] = NVME_ZONE_TOO_MANY_OPEN,
        [FTL_ZONE_INVALID_TRANSITION] = NVME_ZONE_INVAL_TRANSITION,
    };

    return numbers[status] | NVME_DNR;
}

/* There are no descriptor extensions, and no random write area. */
uint16_t nvme_ftl_zone_send(NvmeFtl *device, NvmeRequest *command)
{
    static const ftl_op actions[] = {
        [NVME_ZONE_ACTION_CLOSE] = FTL_CLOSE_ZONE,     [NVME_ZONE_ACTION_FINISH] = FTL_FINISH_ZONE,
        [NVME_ZONE_ACTION_OPEN] = FTL_OPEN_ZONE,       [NVME_ZONE_ACTION_RESET] = FTL_RESET_ZONE,
        [NVME_ZONE_ACTION_OFFLINE] = FTL_OFFLINE_ZONE,
    };
    const NvmeZoneSendCmd *fields = (const NvmeZoneSendCmd *)&command->cmd;
    NvmeNamespace *namespace = command->ns;
    uint64_t lba = MIN(le64_to_cpu(fields->slba), le64_to_cpu(namespace->id_ns.nsze));

    if (fields->zsa == NVME_ZONE_ACTION_RSD || fields->zsa >= ARRAY_SIZE(actions) ||
        (fields->zsflags & NVME_ZSFLAG_ZRWA_ALLOC)) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    NvmeFtlRequest *request = nvme_ftl_request_begin(device, command);
    nvme_ftl_request_submit(
        request, (ftl_request){
                     .op = actions[fields->zsa],
                     .flags = fields->zsflags & NVME_ZSFLAG_SELECT_ALL ? FTL_ALL_ZONES : 0,
                     .offset_bytes = nvme_l2b(namespace, lba),
                 });
    return nvme_ftl_request_end(request);
}

static NvmeZoneDescr describe(ftl_zone zone, uint64_t lba_bytes)
{
    uint64_t pointer_bytes = zone.state == FTL_ZONE_FULL ? zone.capacity_bytes : zone.written_bytes;

    return (NvmeZoneDescr){
        .zt = SEQUENTIAL_WRITE_REQUIRED,
        .zs = states[zone.state].number << STATE_SHIFT,
        .zcap = cpu_to_le64(zone.capacity_bytes / lba_bytes),
        .zslba = cpu_to_le64(zone.offset_bytes / lba_bytes),
        .wp = cpu_to_le64((zone.offset_bytes + pointer_bytes) / lba_bytes),
    };
}

/* A report comes from the controller's memory, and takes no time. */
uint16_t nvme_ftl_zone_receive(NvmeFtl *device, NvmeRequest *command)
{
    uint64_t lba = ldq_le_p(&command->cmd.cdw10);
    uint64_t size_bytes = (le32_to_cpu(command->cmd.cdw12) + UINT64_C(1)) * sizeof(uint32_t);
    uint32_t dword13 = le32_to_cpu(command->cmd.cdw13);
    uint8_t filter = extract32(dword13, 8, 8);
    uint64_t matches = 0;
    ftl_zone zone;

    if (lba >= le64_to_cpu(command->ns->id_ns.nsze)) {
        return NVME_LBA_RANGE | NVME_DNR;
    }
    if (extract32(dword13, 0, 8) != NVME_ZONE_REPORT || filter > NVME_ZONE_REPORT_OFFLINE ||
        size_bytes > nvme_ftl_max_transfer_bytes(device)) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    g_autofree uint8_t *report = g_malloc0(size_bytes + REPORT_HEADER_BYTES);
    for (uint64_t index = lba / zone_lbas(device); ftl_zone_report(device->drive, index, &zone);
         index++) {
        uint64_t at = REPORT_HEADER_BYTES + matches * sizeof(NvmeZoneDescr);

        if (filter != NVME_ZONE_REPORT_ALL && filter != states[zone.state].filter) {
            continue;
        }
        if (at < size_bytes) {
            NvmeZoneDescr descriptor = describe(zone, command->ns->lbasz);
            memcpy(report + at, &descriptor, sizeof(descriptor));
        }
        if ((dword13 & PARTIAL_REPORT) && at + sizeof(NvmeZoneDescr) > size_bytes) {
            break;
        }
        matches++;
    }
    stq_le_p(report, matches);
    return nvme_ftl_transfer(device, command, report, size_bytes, NVME_TX_DIRECTION_FROM_DEVICE);
}

static bool has_changed(const NvmeFtl *device, uint64_t index, ftl_zone zone)
{
    return zone.state >= FTL_ZONE_READ_ONLY && !device->zones.is_change_known[index];
}

/* The drive changes a zone by itself only to retire it. With too many, the list is left empty. */
void nvme_ftl_build_changed_zones(NvmeFtl *device, GByteArray *page)
{
    uint64_t entries[1 + MOST_CHANGED_ZONES] = {0};
    uint64_t count = 0;
    ftl_zone zone;

    for (uint64_t index = 0; ftl_zone_report(device->drive, index, &zone); index++) {
        if (has_changed(device, index, zone) && ++count <= MOST_CHANGED_ZONES) {
            entries[count] = cpu_to_le64(zone.offset_bytes / nvme_ftl_sector_bytes(device, 0));
        }
    }
    if (count > MOST_CHANGED_ZONES) {
        memset(entries, 0, sizeof(entries));
        count = UINT16_MAX;
    }
    entries[0] = cpu_to_le64(count);
    g_byte_array_append(page, (const guint8 *)entries, sizeof(entries));
}

void nvme_ftl_clear_changed_zones(NvmeFtl *device)
{
    ftl_zone zone;

    for (uint64_t index = 0; ftl_zone_report(device->drive, index, &zone); index++) {
        device->zones.is_change_known[index] |= has_changed(device, index, zone);
    }
}
