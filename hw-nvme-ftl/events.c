/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The persistent event log. The drive's notes hold its events, newest first, as NVMe lays them out.
 */
#include "qemu/osdep.h"

#include "device.h"

enum {
    POWER_ON_OR_RESET = 4,
    NAMESPACE_CHANGE = 6,
    FORMAT_START,
    FORMAT_END,
    SANITIZE_START,
    SANITIZE_END,
};
enum { READ_CONTEXT, ESTABLISH_CONTEXT, RELEASE_CONTEXT, ESTABLISH_AND_READ_HEADER };
enum { CONTEXT_EXISTS = 1 << 18, THROUGH_A_PORT = 1 << 16, FORMAT_FAILED = 1 << 0 };

typedef struct QEMU_PACKED EventHeader {
    uint8_t type, revision, header_bytes, additional;
    uint16_t controller;
    uint64_t timestamp;
    uint8_t reserved[6];
    uint16_t vendor_bytes, bytes;
} EventHeader;

typedef struct QEMU_PACKED LogHeader {
    uint8_t id, reserved1[3];
    uint32_t count;
    uint64_t total_bytes;
    uint8_t revision, reserved17;
    uint16_t header_bytes;
    uint64_t timestamp, power_on_hours[2], power_cycles;
    uint16_t vendor, subsystem_vendor;
    uint8_t serial[20], model[40], subsystem[256];
    uint16_t generation;
    uint32_t context;
    uint8_t reserved378[102], supported[32];
} LogHeader;

QEMU_BUILD_BUG_ON(sizeof(EventHeader) != 24 || sizeof(LogHeader) != 512);
QEMU_BUILD_BUG_ON(sizeof(NvmeFtlNotes) != FTL_NOTES_BYTES);

/* Returns the bytes of the whole events that start in `room_bytes`, and counts them. */
static size_t measure(const uint8_t *events, size_t room_bytes, uint32_t *count)
{
    size_t end = 0;

    for (*count = 0; end + sizeof(EventHeader) <= room_bytes && events[end]; ++*count) {
        size_t bytes = sizeof(EventHeader) + lduw_le_p(events + end + offsetof(EventHeader, bytes));

        if (bytes > room_bytes - end) {
            break;
        }
        end += bytes;
    }
    return end;
}

/* The oldest events make way. */
static void add(NvmeFtl *device, uint8_t type, const void *data, size_t size_bytes)
{
    NvmeFtlNotes *notes = nvme_ftl_notes(device);
    size_t added = sizeof(EventHeader) + size_bytes;
    size_t kept = measure(notes->events, sizeof(notes->events) - added, &(uint32_t){0});
    EventHeader header = {
        .type = type,
        .revision = 1,
        .header_bytes = sizeof(header) - offsetof(EventHeader, additional),
        .controller = cpu_to_le16(device->controller.cntlid),
        .timestamp = cpu_to_le64(nvme_ftl_timestamp(device)),
        .bytes = cpu_to_le16(size_bytes),
    };

    memmove(notes->events + added, notes->events, kept);
    memset(notes->events + added + kept, 0, sizeof(notes->events) - added - kept);
    memcpy(notes->events, &header, sizeof(header));
    memcpy(notes->events + sizeof(header), data, size_bytes);
    device->events.has_new = true;
}

void nvme_ftl_log_start(NvmeFtl *device)
{
    if (device->events.has_logged_start) {
        return;
    }
    struct QEMU_PACKED {
        uint8_t firmware[8];
        uint16_t controller;
        uint8_t reserved[14];
        uint32_t power_cycles;
        uint64_t power_on_ms, timestamp;
    } event = {
        .controller = cpu_to_le16(device->controller.cntlid),
        .power_cycles = cpu_to_le32(ftl_health(device->drive, FTL_HEALTH_POWER_CYCLES)),
        .power_on_ms = cpu_to_le64(ftl_health(device->drive, FTL_HEALTH_POWER_ON_NS) / SCALE_MS),
        .timestamp = cpu_to_le64(nvme_ftl_timestamp(device)),
    };

    memcpy(event.firmware, device->controller.id_ctrl.fr, sizeof(event.firmware));
    add(device, POWER_ON_OR_RESET, &event, sizeof(event));
    device->events.has_logged_start = true;
}

/* A namespace that was deleted is still described in the device. */
void nvme_ftl_log_namespace_change(NvmeFtl *device, uint32_t dword10, uint32_t nsid)
{
    struct QEMU_PACKED {
        uint32_t dword10, reserved4;
        uint64_t size, reserved16, capacity;
        uint8_t format, reserved33[11];
        uint32_t nsid;
    } event = {.dword10 = cpu_to_le32(dword10), .nsid = cpu_to_le32(nsid)};

    if (nsid != NVME_NSID_BROADCAST) {
        event.size = event.capacity = device->namespaces[nsid - 1].id_ns.nsze;
        event.format = device->namespaces[nsid - 1].id_ns.flbas;
    }
    add(device, NAMESPACE_CHANGE, &event, sizeof(event));
}

void nvme_ftl_log_format_start(NvmeFtl *device, const NvmeRequest *command)
{
    uint32_t event[] = {command->cmd.nsid, cpu_to_le32(device->controller.id_ctrl.fna),
                        command->cmd.cdw10};

    add(device, FORMAT_START, event, sizeof(event));
}

void nvme_ftl_log_format_end(NvmeFtl *device, const NvmeRequest *command, uint16_t status)
{
    uint32_t event[] = {command->cmd.nsid, cpu_to_le32((status ? FORMAT_FAILED : 0) << 8),
                        cpu_to_le32(status << 1)};

    add(device, FORMAT_END, event, sizeof(event));
}

void nvme_ftl_log_sanitize_start(NvmeFtl *device, const NvmeRequest *command)
{
    uint32_t event[] = {device->controller.id_ctrl.sanicap, command->cmd.cdw10, command->cmd.cdw11};

    add(device, SANITIZE_START, event, sizeof(event));
}

void nvme_ftl_log_sanitize_end(NvmeFtl *device, uint16_t status_field)
{
    uint16_t event[] = {UINT16_MAX, cpu_to_le16(status_field), 0, 0};

    add(device, SANITIZE_END, event, sizeof(event));
}

static GByteArray *snapshot(NvmeFtl *device)
{
    const NvmeIdCtrl *id = &device->controller.id_ctrl;
    NvmeFtlNotes *notes = nvme_ftl_notes(device);
    uint32_t count;
    size_t bytes = measure(notes->events, sizeof(notes->events), &count);

    notes->generation = cpu_to_le16(le16_to_cpu(notes->generation) + device->events.has_new);
    device->events.has_new = false;
    LogHeader header = {
        .id = NVME_FTL_LOG_EVENTS,
        .count = cpu_to_le32(count),
        .total_bytes = cpu_to_le64(sizeof(header) + bytes),
        .revision = 2,
        .header_bytes = cpu_to_le16(sizeof(header) - offsetof(LogHeader, timestamp)),
        .timestamp = cpu_to_le64(nvme_ftl_timestamp(device)),
        .power_on_hours = {cpu_to_le64(ftl_health(device->drive, FTL_HEALTH_POWER_ON_NS) /
                                       NVME_FTL_HOUR_NS)},
        .power_cycles = cpu_to_le64(ftl_health(device->drive, FTL_HEALTH_POWER_CYCLES)),
        .vendor = id->vid,
        .subsystem_vendor = id->ssvid,
        .generation = notes->generation,
    };
    GByteArray *page = g_byte_array_new();

    memcpy(header.serial, id->sn, sizeof(header.serial));
    memcpy(header.model, id->mn, sizeof(header.model));
    memcpy(header.subsystem, id->subnqn, sizeof(header.subsystem));
    stw_le_p(header.supported,
             1 << POWER_ON_OR_RESET |
                 MAKE_64BIT_MASK(NAMESPACE_CHANGE, SANITIZE_END - NAMESPACE_CHANGE + 1));
    NVME_FTL_APPEND(page, header);
    return g_byte_array_append(page, notes->events, bytes);
}

void nvme_ftl_release_events(NvmeFtl *device)
{
    g_clear_pointer(&device->events.context, g_byte_array_unref);
}

uint16_t nvme_ftl_act_on_events(NvmeFtl *device, uint32_t action)
{
    GByteArray **context = &device->events.context;

    if (action == (*context ? ESTABLISH_CONTEXT : READ_CONTEXT)) {
        return NVME_CMD_SEQ_ERROR | NVME_DNR;
    }
    if (action == RELEASE_CONTEXT) {
        nvme_ftl_release_events(device);
    } else if (*context) {
        stl_le_p((*context)->data + offsetof(LogHeader, context), CONTEXT_EXISTS | THROUGH_A_PORT);
    } else {
        *context = snapshot(device);
    }
    return NVME_SUCCESS;
}

/* A release returns no data, which is zeroes here. */
void nvme_ftl_build_event_log(NvmeFtl *device, GByteArray *page)
{
    const GByteArray *context = device->events.context;
    LogHeader nothing = {0};

    if (context) {
        g_byte_array_append(page, context->data, context->len);
    } else {
        NVME_FTL_APPEND(page, nothing);
    }
}
