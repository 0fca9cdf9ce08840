/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The log pages whose contents are our own: the counters, the namespaces' places, and telemetry. */
#include "qemu/osdep.h"

#include "qemu/cutils.h"

#include "device.h"
#include "guest-abi.h"

enum { TELEMETRY_BLOCK_BYTES = 512, TELEMETRY_AREAS = 3, CAPTURE_TELEMETRY = 1 << 8 };

typedef struct QEMU_PACKED TelemetryHeader {
    uint8_t id, reserved1[4], ieee[3];
    uint16_t last_blocks[TELEMETRY_AREAS];
    uint8_t reserved14[367], host_generation, reserved382[130];
} TelemetryHeader;

QEMU_BUILD_BUG_ON(sizeof(TelemetryHeader) != TELEMETRY_BLOCK_BYTES);

static void append_counter(void *page, const ftl_counter *counter)
{
    FtlCountersEntry entry = {
        .type = cpu_to_le32(counter->is_real ? FTL_COUNTER_REAL : FTL_COUNTER_INTEGER),
    };
    uint64_t bits = counter->integer;

    if (counter->is_real) {
        memcpy(&bits, &counter->real, sizeof(bits));
    }
    entry.value = cpu_to_le64(bits);
    g_assert(strlen(counter->name) < sizeof(entry.name));
    pstrcpy(entry.name, sizeof(entry.name), counter->name);
    g_byte_array_append(page, (const guint8 *)&entry, sizeof(entry));
}

void nvme_ftl_build_counters(NvmeFtl *device, GByteArray *page)
{
    FtlCountersHeader header = {
        .version = cpu_to_le32(FTL_COUNTERS_VERSION),
        .header_bytes = cpu_to_le32(sizeof(header)),
        .entry_bytes = cpu_to_le32(sizeof(FtlCountersEntry)),
    };

    g_byte_array_set_size(page, sizeof(header));
    ftl_visit_counters(device->drive, append_counter, page);
    memcpy(header.magic, FTL_COUNTERS_MAGIC, sizeof(header.magic));
    header.entry_count = cpu_to_le32((page->len - sizeof(header)) / sizeof(FtlCountersEntry));
    memcpy(page->data, &header, sizeof(header));
}

void nvme_ftl_build_extents(NvmeFtl *device, GByteArray *page)
{
    FtlExtentsEntry entries[FTL_EXTENTS_ENTRIES] = {0};
    size_t count = 0;

    for (uint32_t nsid = 1; nsid <= FTL_MAX_NAMESPACES; nsid++) {
        uint64_t drive_bytes;
        uint64_t size_bytes;

        for (uint64_t at = 0;
             (drive_bytes = ftl_locate(device->drive, nsid, at, &size_bytes)) != FTL_NOWHERE;
             at += size_bytes) {
            g_assert(count < ARRAY_SIZE(entries));
            entries[count++] = (FtlExtentsEntry){cpu_to_le64(nsid), cpu_to_le64(at),
                                                 cpu_to_le64(drive_bytes), cpu_to_le64(size_bytes)};
        }
    }
    NVME_FTL_APPEND(page, entries);
}

/* The first data area is the counters page, as of the capture. The controller captures none. */
void nvme_ftl_build_telemetry(NvmeFtl *device, GByteArray *page)
{
    static const uint8_t padding[TELEMETRY_BLOCK_BYTES];
    NvmeFtlTelemetry *captured = &device->telemetry;
    uint32_t dword10 = le32_to_cpu(device->log_command->cdw10);
    TelemetryHeader header = {.id = extract32(dword10, 0, 8)};
    bool is_the_hosts = header.id == NVME_FTL_LOG_HOST_TELEMETRY;

    if (le32_to_cpu(device->log_command->cdw12) % TELEMETRY_BLOCK_BYTES ||
        ((dword10 >> 16) + 1) * sizeof(uint32_t) % TELEMETRY_BLOCK_BYTES) {
        return;
    }
    if (is_the_hosts && (dword10 & CAPTURE_TELEMETRY)) {
        g_clear_pointer(&captured->data, g_byte_array_unref);
        captured->data = g_byte_array_new();
        captured->generation++;
        nvme_ftl_build_counters(device, captured->data);
        g_byte_array_append(captured->data, padding, -captured->data->len % sizeof(padding));
    }
    const GByteArray *data = is_the_hosts ? captured->data : NULL;

    memcpy(header.ieee, device->controller.id_ctrl.ieee, sizeof(header.ieee));
    header.host_generation = is_the_hosts ? captured->generation : 0;
    for (size_t area = 0; data && area < TELEMETRY_AREAS; area++) {
        header.last_blocks[area] = cpu_to_le16(data->len / TELEMETRY_BLOCK_BYTES);
    }
    NVME_FTL_APPEND(page, header);
    if (data) {
        g_byte_array_append(page, data->data, data->len);
    }
}
