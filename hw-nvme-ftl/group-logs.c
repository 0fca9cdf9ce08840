/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The log pages of the one endurance group: its own, and those of Flexible Data Placement. */
#include "qemu/osdep.h"

#include "device.h"

enum { ENDURANCE_UNIT_BYTES = 1000000000, EVENTS_PAGE_BYTES = 4096 };
enum { GROUP_WARNINGS = NVME_SMART_SPARE | NVME_SMART_RELIABILITY | NVME_SMART_MEDIA_READ_ONLY };

static uint64_t health_le(NvmeFtl *device, ftl_health_item item, uint64_t unit)
{
    return cpu_to_le64(DIV_ROUND_UP(ftl_health(device->drive, item), unit));
}

static void build_endurance_group(NvmeFtl *device, GByteArray *page)
{
    const NvmeIdCtrl *id = &device->controller.id_ctrl;
    uint64_t raw_bytes = nvme_ftl_raw_bytes(device);
    NvmeEndGrpLog log = {
        .critical_warning = device->controller.smart_critical_warning & GROUP_WARNINGS,
        .end_estimate = {cpu_to_le64(muldiv64(
            raw_bytes, ftl_health(device->drive, FTL_HEALTH_RATED_ERASES), ENDURANCE_UNIT_BYTES))},
        .avail_spare = ftl_health(device->drive, FTL_HEALTH_SPARE_PERCENT),
        .avail_spare_thres = NVME_FTL_SPARE_THRESHOLD_PERCENT,
        .percet_used = MIN(ftl_health(device->drive, FTL_HEALTH_PERCENT_USED), UINT8_MAX),
        .data_units_read = {health_le(device, FTL_HEALTH_HOST_BYTES_READ, ENDURANCE_UNIT_BYTES)},
        .data_units_written = {health_le(device, FTL_HEALTH_HOST_BYTES_WRITTEN,
                                         ENDURANCE_UNIT_BYTES)},
        .media_units_written = {health_le(device, FTL_HEALTH_MEDIA_BYTES_WRITTEN,
                                          ENDURANCE_UNIT_BYTES)},
        .host_read_commands = {health_le(device, FTL_HEALTH_HOST_READS, 1)},
        .host_write_commands = {health_le(device, FTL_HEALTH_HOST_WRITES, 1)},
        .media_integrity_errors = {health_le(device, FTL_HEALTH_MEDIA_ERRORS, 1)},
        .no_err_info_log_entries = {cpu_to_le64(device->error_count)},
    };

    memcpy(log.rsvd2, id->tnvmcap, sizeof(id->tnvmcap));
    memcpy(log.rsvd2 + sizeof(id->tnvmcap), id->unvmcap, sizeof(id->unvmcap));
    NVME_FTL_APPEND(page, log);
}

static void build_configurations(NvmeFtl *device, GByteArray *page)
{
    uint32_t handles = device->fdp.handles;
    bool is_persistent =
        g_str_equal(ftl_config_text(device->config, "fdp.isolation"), "persistent");
    NvmeRuhDescr handle = {.ruht = is_persistent ? NVME_RUHT_PERSISTENTLY_ISOLATED
                                                 : NVME_RUHT_INITIALLY_ISOLATED};
    size_t size_bytes = ROUND_UP(sizeof(NvmeFdpDescrHdr) + handles * sizeof(handle), 8);
    NvmeFdpConfsHdr header = {.size = cpu_to_le32(sizeof(header) + size_bytes)};
    NvmeFdpDescrHdr configuration = {
        .descr_size = cpu_to_le16(size_bytes),
        .fdpa = R_FDPA_VALID_MASK | (nvme_ftl_has_write_cache(device) ? R_FDPA_VWC_MASK : 0),
        .nrg = cpu_to_le32(1),
        .nruh = cpu_to_le16(handles),
        .maxpids = cpu_to_le16(handles - 1),
        .nnss = cpu_to_le32(FTL_MAX_NAMESPACES),
        .runs = cpu_to_le64(ftl_reclaim_unit_bytes(device->drive)),
    };

    NVME_FTL_APPEND(page, header);
    NVME_FTL_APPEND(page, configuration);
    for (uint32_t i = 0; i < handles; i++) {
        NVME_FTL_APPEND(page, handle);
    }
}

static void build_usage(NvmeFtl *device, GByteArray *page)
{
    NvmeRuhuLog header = {.nruh = cpu_to_le16(device->fdp.handles)};
    uint32_t in_use = nvme_ftl_handles_in_use(device);

    NVME_FTL_APPEND(page, header);
    for (uint32_t i = 0; i < device->fdp.handles; i++) {
        NvmeRuhuDescr handle = {.ruha = in_use >> i & 1 ? NVME_RUHA_HOST : NVME_RUHA_UNUSED};

        NVME_FTL_APPEND(page, handle);
    }
}

static void build_statistics(NvmeFtl *device, GByteArray *page)
{
    NvmeFdpStatsLog log = {
        .hbmw = {health_le(device, FTL_HEALTH_HOST_BYTES_WRITTEN, 1)},
        .mbmw = {health_le(device, FTL_HEALTH_MEDIA_BYTES_WRITTEN, 1)},
        .mbe = {health_le(device, FTL_HEALTH_MEDIA_BYTES_ERASED, 1)},
    };

    NVME_FTL_APPEND(page, log);
}

static void build_events(const NvmeFtlFdpEvents *events, GByteArray *page)
{
    NvmeFdpEventsLog header = {.num_events = cpu_to_le32(events->count)};

    QEMU_BUILD_BUG_ON(sizeof(header) + sizeof(events->all) != EVENTS_PAGE_BYTES);
    NVME_FTL_APPEND(page, header);
    NVME_FTL_APPEND(page, events->all);
}

void nvme_ftl_build_group_log(NvmeFtl *device, GByteArray *page)
{
    uint32_t dword10 = le32_to_cpu(device->log_command->cdw10);

    if (le32_to_cpu(device->log_command->cdw11) >> 16 != NVME_FTL_ENDURANCE_GROUP) {
        return;
    }
    switch (extract32(dword10, 0, 8)) {
    case NVME_LOG_ENDGRP:
        build_endurance_group(device, page);
        break;
    case NVME_LOG_FDP_CONFS:
        build_configurations(device, page);
        break;
    case NVME_LOG_FDP_RUH_USAGE:
        build_usage(device, page);
        break;
    case NVME_LOG_FDP_STATS:
        build_statistics(device, page);
        break;
    default:
        build_events(&device->fdp.events[extract32(dword10, 8, 1)], page);
    }
}
