/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The log pages: which there are, the basic ones of NVMe, and OCP's extension of SMART. */
#include "qemu/osdep.h"

#include "device.h"
#include "guest-abi.h"

enum {
    SMART_DATA_UNIT_BYTES = 1000 * 512,
    LOG_SUPPORTED_PAGES = 0x00,
    LOG_CHANGED_ZONES = 0xbf,
    CHANGED_NAMESPACES_BYTES = 4096,
    OCP_MAJOR_VERSION = 2, /* of the Datacenter NVMe SSD Specification */
    OCP_PAGE_VERSION = 3,  /* as that version numbers the page */
    OCP_NO_CAPACITOR = 0xffff,
    OCP_NORMALIZED_SHIFT = 48,
};

#define MINUTE_NS (60 * NANOSECONDS_PER_SECOND)

static const uint8_t ocp_guid[16] = {0xc5, 0xaf, 0x10, 0x28, 0xea, 0xbf, 0xf2, 0xa4,
                                     0x9c, 0x4f, 0x6f, 0x7c, 0xc9, 0x14, 0xd5, 0xaf};

typedef void PageBuilder(NvmeFtl *device, GByteArray *page);

static uint64_t health_le(NvmeFtl *device, ftl_health_item item)
{
    return cpu_to_le64(ftl_health(device->drive, item));
}

static uint64_t data_units_le(NvmeFtl *device, ftl_health_item item)
{
    return cpu_to_le64(DIV_ROUND_UP(ftl_health(device->drive, item), SMART_DATA_UNIT_BYTES));
}

static uint8_t percentage_used(ftl_drive *drive)
{
    return MIN(ftl_health(drive, FTL_HEALTH_PERCENT_USED), UINT8_MAX);
}

static void build_smart(NvmeFtl *device, GByteArray *page)
{
    const NvmeCtrl *controller = &device->controller;
    NvmeSmartLog log = {
        .critical_warning = controller->smart_critical_warning,
        .temperature = cpu_to_le16(controller->temperature),
        .available_spare = ftl_health(device->drive, FTL_HEALTH_SPARE_PERCENT),
        .available_spare_threshold = NVME_FTL_SPARE_THRESHOLD_PERCENT,
        .percentage_used = percentage_used(device->drive),
        .data_units_read = {data_units_le(device, FTL_HEALTH_HOST_BYTES_READ)},
        .data_units_written = {data_units_le(device, FTL_HEALTH_HOST_BYTES_WRITTEN)},
        .host_read_commands = {health_le(device, FTL_HEALTH_HOST_READS)},
        .host_write_commands = {health_le(device, FTL_HEALTH_HOST_WRITES)},
        .controller_busy_time = {cpu_to_le64(ftl_health(device->drive, FTL_HEALTH_BUSY_NS) /
                                             MINUTE_NS)},
        .power_cycles = {health_le(device, FTL_HEALTH_POWER_CYCLES)},
        .power_on_hours = {cpu_to_le64(ftl_health(device->drive, FTL_HEALTH_POWER_ON_NS) /
                                       (60 * MINUTE_NS))},
        .unsafe_shutdowns = {health_le(device, FTL_HEALTH_POWER_CUTS)},
        .media_errors = {health_le(device, FTL_HEALTH_MEDIA_ERRORS)},
        .number_of_error_log_entries = {cpu_to_le64(device->error_count)},
    };

    nvme_ftl_log_hot_minutes(device, &log);
    if (controller->temperature >= controller->features.temp_thresh_hi ||
        controller->temperature <= controller->features.temp_thresh_low) {
        log.critical_warning |= NVME_SMART_TEMPERATURE;
    }
    g_byte_array_append(page, (const guint8 *)&log, sizeof(log));
}

static uint64_t all_used_lbas(const NvmeFtl *device)
{
    uint64_t lbas = 0;

    for (uint32_t nsid = 1; nsid <= FTL_MAX_NAMESPACES; nsid++) {
        lbas += nvme_ftl_used_lbas(device, nsid);
    }
    return lbas;
}

static void build_ocp_smart(NvmeFtl *device, GByteArray *page)
{
    ftl_drive *drive = device->drive;
    uint64_t blocks = ftl_health(drive, FTL_HEALTH_BLOCKS);
    uint64_t raw_bytes = nvme_ftl_raw_bytes(device);
    uint64_t no_bad_blocks = cpu_to_le64(UINT64_C(100) << OCP_NORMALIZED_SHIFT);
    uint64_t endurance_low;
    uint64_t endurance_high;

    mulu64(&endurance_low, &endurance_high, raw_bytes, ftl_health(drive, FTL_HEALTH_RATED_ERASES));
    NvmeSmartLogExtended log = {
        .physical_media_units_written = {health_le(device, FTL_HEALTH_MEDIA_BYTES_WRITTEN)},
        .physical_media_units_read = {health_le(device, FTL_HEALTH_MEDIA_BYTES_READ)},
        .bad_user_blocks =
            cpu_to_le64(ftl_health(drive, FTL_HEALTH_SPARE_PERCENT) << OCP_NORMALIZED_SHIFT |
                        ftl_health(drive, FTL_HEALTH_GROWN_BAD_BLOCKS)),
        .bad_system_nand_blocks = no_bad_blocks,
        .uncorrectable_read_error_count = health_le(device, FTL_HEALTH_MEDIA_ERRORS),
        .soft_ecc_error_count = health_le(device, FTL_HEALTH_READ_RETRIES),
        .user_data_erase_counts = cpu_to_le64(ftl_health(drive, FTL_HEALTH_MAX_ERASES) |
                                              ftl_health(drive, FTL_HEALTH_MIN_ERASES) << 32),
        .thermal_throttling_stat_and_count = cpu_to_le16(nvme_ftl_throttling_status(device)),
        .dssd_spec_version = {[2] = cpu_to_le16(OCP_MAJOR_VERSION << 8)}, /* in the last byte */
        .incomplete_shutdowns = cpu_to_le32(ftl_health(drive, FTL_HEALTH_LOSSY_CUTS)),
        .capacity_health = cpu_to_le16(
            ftl_config_number(device->config, "buffer.protected") ? 100 : OCP_NO_CAPACITOR),
        .plp_start_count = {health_le(device, FTL_HEALTH_PROTECTED_CUTS)},
        .percent_free_blocks = 100 * ftl_health(drive, FTL_HEALTH_FREE_BLOCKS) / blocks,
        .unaligned_io = health_le(device, FTL_HEALTH_UNALIGNED_WRITES),
        .total_nuse = cpu_to_le64(all_used_lbas(device)),
        .endurance_estimate = {cpu_to_le64(endurance_low), cpu_to_le64(endurance_high)},
        .log_page_version = cpu_to_le16(OCP_PAGE_VERSION),
    };

    memcpy(log.log_page_guid, ocp_guid, sizeof(ocp_guid));
    g_byte_array_append(page, (const guint8 *)&log, sizeof(log));
}

static void build_errors(NvmeFtl *device, GByteArray *page)
{
    g_byte_array_append(page, (const guint8 *)device->errors, sizeof(device->errors));
}

static void build_firmware_slots(NvmeFtl *device, GByteArray *page)
{
    NvmeFwSlotInfoLog log = {.afi = 1};

    memcpy(log.frs1, device->controller.id_ctrl.fr, sizeof(log.frs1));
    g_byte_array_append(page, (const guint8 *)&log, sizeof(log));
}

static void build_changed_namespaces(NvmeFtl *device, GByteArray *page)
{
    uint32_t list[CHANGED_NAMESPACES_BYTES / sizeof(uint32_t)] = {0};
    size_t count = 0;

    for (uint32_t nsid = 1; nsid <= FTL_MAX_NAMESPACES; nsid++) {
        if (test_and_clear_bit(nsid, device->controller.changed_nsids)) {
            list[count++] = cpu_to_le32(nsid);
        }
    }
    NVME_FTL_APPEND(page, list);
}

static void build_effects(NvmeFtl *device, GByteArray *page)
{
    const NvmeCtrl *controller = &device->controller;
    const uint32_t *io = le32_to_cpu(device->log_command->cdw14) >> 24 == NVME_CSI_ZONED
                             ? controller->cse.iocs.zoned
                             : controller->cse.iocs.nvm;
    NvmeEffectsLog log = {0};

    for (size_t opcode = 0; opcode <= UINT8_MAX; opcode++) {
        log.acs[opcode] = cpu_to_le32(controller->cse.acs[opcode]);
        log.iocs[opcode] = cpu_to_le32(io[opcode]);
    }
    g_byte_array_append(page, (const guint8 *)&log, sizeof(log));
}

static PageBuilder build_supported_pages;

static PageBuilder *const builders[UINT8_MAX + 1] = {
    [LOG_SUPPORTED_PAGES] = build_supported_pages,
    [NVME_LOG_ERROR_INFO] = build_errors,
    [NVME_LOG_SMART_INFO] = build_smart,
    [NVME_LOG_FW_SLOT_INFO] = build_firmware_slots,
    [NVME_LOG_CHANGED_NSLIST] = build_changed_namespaces,
    [NVME_LOG_CMD_EFFECTS] = build_effects,
    [NVME_FTL_LOG_SELF_TEST] = nvme_ftl_build_self_test_log,
    [NVME_FTL_LOG_HOST_TELEMETRY] = nvme_ftl_build_telemetry,
    [NVME_FTL_LOG_CONTROLLER_TELEMETRY] = nvme_ftl_build_telemetry,
    [NVME_LOG_ENDGRP] = nvme_ftl_build_group_log,
    [NVME_FTL_LOG_EVENTS] = nvme_ftl_build_event_log,
    [NVME_LOG_FDP_CONFS... NVME_LOG_FDP_EVENTS] = nvme_ftl_build_group_log,
    [NVME_FTL_LOG_SANITIZE] = nvme_ftl_build_sanitize_log,
    [LOG_CHANGED_ZONES] = nvme_ftl_build_changed_zones,
    [NVME_OCP_EXTENDED_SMART_INFO] = build_ocp_smart,
    [FTL_LOG_COUNTERS] = nvme_ftl_build_counters,
    [FTL_LOG_EXTENTS] = nvme_ftl_build_extents,
};

static bool has_page(const NvmeFtl *device, size_t id)
{
    if (id >= NVME_LOG_FDP_CONFS && id <= NVME_LOG_FDP_EVENTS) {
        return device->fdp.handles > 0;
    }
    return builders[id] && (id != LOG_CHANGED_ZONES || nvme_ftl_is_zoned(device));
}

static void build_supported_pages(NvmeFtl *device, GByteArray *page)
{
    for (size_t id = 0; id < ARRAY_SIZE(builders); id++) {
        uint32_t entry = cpu_to_le32(has_page(device, id));

        g_byte_array_append(page, (const guint8 *)&entry, sizeof(entry));
    }
}

/* The counters take several reads, which must all see the same instant. */
static GByteArray *page_to_read(NvmeFtl *device, uint8_t id, uint64_t offset_bytes)
{
    if (id == FTL_LOG_COUNTERS && offset_bytes > 0 && device->counters_page) {
        return g_byte_array_ref(device->counters_page);
    }
    GByteArray *page = g_byte_array_new();
    builders[id](device, page);
    if (id == FTL_LOG_COUNTERS) {
        g_clear_pointer(&device->counters_page, g_byte_array_unref);
        device->counters_page = g_byte_array_ref(page);
    }
    return page;
}

static uint16_t send_page(NvmeFtl *device, NvmeRequest *command, uint8_t id, uint32_t size_bytes)
{
    const NvmeCmd *fields = &command->cmd;
    uint64_t offset_bytes = (uint64_t)le32_to_cpu(fields->cdw13) << 32 | le32_to_cpu(fields->cdw12);
    uint16_t status = fields->nsid ? nvme_ftl_check_nsid(device, command, true) : NVME_SUCCESS;

    if (status == NVME_SUCCESS && id == NVME_FTL_LOG_EVENTS) {
        status = nvme_ftl_act_on_events(device, extract32(le32_to_cpu(fields->cdw10), 8, 2));
    }
    if (status != NVME_SUCCESS) {
        return status;
    }
    device->log_command = fields;
    g_autoptr(GByteArray) page = page_to_read(device, id, offset_bytes);
    if (offset_bytes % sizeof(uint32_t) || offset_bytes >= page->len) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    g_autofree uint8_t *padded = g_malloc0(size_bytes);
    memcpy(padded, page->data + offset_bytes, MIN(size_bytes, page->len - offset_bytes));
    return nvme_ftl_transfer(device, command, padded, size_bytes, NVME_TX_DIRECTION_FROM_DEVICE);
}

uint16_t nvme_ftl_get_log(NvmeFtl *device, NvmeRequest *command)
{
    uint32_t dword10 = le32_to_cpu(command->cmd.cdw10);
    uint32_t dword14 = le32_to_cpu(command->cmd.cdw14);
    uint8_t id = extract32(dword10, 0, 8);
    bool retain_event = extract32(dword10, 15, 1);
    bool offset_is_index = extract32(dword14, 23, 1);
    bool is_of_other_command_set = (id == LOG_SUPPORTED_PAGES || id == NVME_LOG_CMD_EFFECTS) &&
                                   !nvme_ftl_has_command_set(device, extract32(dword14, 24, 8));
    uint64_t dwords = deposit32(dword10 >> 16, 16, 16, le32_to_cpu(command->cmd.cdw11));
    uint64_t size_bytes = (dwords + 1) * sizeof(uint32_t);

    if (size_bytes > nvme_ftl_max_transfer_bytes(device) || offset_is_index ||
        is_of_other_command_set) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    if (!has_page(device, id)) {
        return NVME_INVALID_LOG_ID | NVME_DNR;
    }
    uint16_t status = send_page(device, command, id, size_bytes);
    if (status == NVME_SUCCESS && id == NVME_LOG_SMART_INFO && !retain_event) {
        nvme_clear_events(&device->controller, NVME_AER_TYPE_SMART);
    } else if (status == NVME_SUCCESS && id == NVME_LOG_ERROR_INFO && !retain_event) {
        nvme_clear_events(&device->controller, NVME_AER_TYPE_ERROR);
    } else if (status == NVME_SUCCESS && id == NVME_LOG_CHANGED_NSLIST && !retain_event) {
        nvme_clear_events(&device->controller, NVME_AER_TYPE_NOTICE);
    } else if (status == NVME_SUCCESS && id == NVME_FTL_LOG_SANITIZE && !retain_event) {
        nvme_clear_events(&device->controller, NVME_AER_TYPE_IO_SPECIFIC);
    } else if (status == NVME_SUCCESS && id == LOG_CHANGED_ZONES && !retain_event) {
        nvme_ftl_clear_changed_zones(device);
    }
    return status;
}
