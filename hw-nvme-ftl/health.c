/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the host of a failing drive: the error log, SMART's warnings, and their events. */
#include "qemu/osdep.h"

#include "qapi/error.h"

#include "device.h"

void nvme_ftl_log_error(NvmeFtl *device, const NvmeRequest *command, uint16_t status,
                        uint64_t drive_bytes)
{
    NvmeErrorLog *entries = device->errors; /* newest first */
    uint64_t lba;

    nvme_ftl_lba_at(device, drive_bytes, &lba);
    memmove(&entries[1], &entries[0], sizeof(device->errors) - sizeof(entries[0]));
    entries[0] = (NvmeErrorLog){
        .error_count = cpu_to_le64(++device->error_count),
        .sqid = cpu_to_le16(command->sq->sqid),
        .cid = command->cmd.cid,
        .status_field = cpu_to_le16(status << 1),
        .param_error_location = UINT16_MAX, /* no field of the command is at fault */
        .lba = cpu_to_le64(lba),
        .nsid = command->cmd.nsid,
    };
}

void nvme_ftl_update_warnings(NvmeFtl *device)
{
    uint8_t warnings =
        nvme_ftl_follow_temperature(device, device->controller.smart_critical_warning);
    bool is_read_only = ftl_health(device->drive, FTL_HEALTH_READ_ONLY);

    if (ftl_health(device->drive, FTL_HEALTH_SPARE_PERCENT) < NVME_FTL_SPARE_THRESHOLD_PERCENT) {
        warnings |= NVME_SMART_SPARE;
    }
    if (is_read_only != device->faults.is_read_only) { /* a fault's may end */
        device->faults.is_read_only = is_read_only;
        warnings &= ~NVME_SMART_MEDIA_READ_ONLY;
        nvme_ftl_update_namespaces(device);
    }
    warnings |= is_read_only ? NVME_SMART_MEDIA_READ_ONLY : 0;
    /* The stock controller sends an event for each new warning that the host has asked for. */
    if (warnings != device->controller.smart_critical_warning) {
        object_property_set_uint(OBJECT(device), "smart_critical_warning", warnings, &error_abort);
    }
}

uint64_t nvme_ftl_raw_bytes(const NvmeFtl *device)
{
    return ftl_health(device->drive, FTL_HEALTH_BLOCKS) *
           ftl_config_number(device->config, "nand.pages") *
           ftl_config_number(device->config, "nand.page_size");
}
