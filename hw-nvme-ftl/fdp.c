/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Flexible Data Placement's commands and features. There is one endurance group and one reclaim
 * group, so placement identifier N is placement handle N of its namespace.
 */
#include "qemu/osdep.h"

#include "qemu/error-report.h"

#include "device.h"

enum {
    DIRECTIVE_ENABLE = 1, /* an operation of Directive Send */
    MOST_FEATURE_EVENTS = 256,
};

static const uint8_t supported_events[] = {FDP_EVT_RU_NOT_FULLY_WRITTEN, FDP_EVT_INVALID_PID,
                                           FDP_EVT_MEDIA_REALLOC, FDP_EVT_RUH_IMPLICIT_RU_CHANGE};

/* Returns the event's bit in `enabled_events`, or 0 if the drive never has such an event. */
static uint8_t bit_of(uint8_t type)
{
    const uint8_t *found = memchr(supported_events, type, sizeof(supported_events));

    return found ? 1 << (found - supported_events) : 0;
}

uint32_t nvme_ftl_handle_count(const NvmeFtl *device, uint32_t nsid)
{
    const ftl_namespace *namespace = ftl_find_namespace(device->drive, nsid);

    return namespace ? MIN_NON_ZERO(namespace->handle_count, device->fdp.handles) : 0;
}

/* Returns the reclaim unit handle of one of the namespace's placement handles. */
static uint8_t handle_at(const NvmeFtl *device, uint32_t nsid, uint32_t index)
{
    return ftl_namespace_handle(ftl_find_namespace(device->drive, nsid), index) %
           device->fdp.handles;
}

uint32_t nvme_ftl_handles_in_use(const NvmeFtl *device)
{
    uint32_t bits = 0;

    for (uint32_t nsid = 1; nsid <= FTL_MAX_NAMESPACES; nsid++) {
        for (uint32_t i = 0; i < nvme_ftl_handle_count(device, nsid); i++) {
            bits |= 1U << handle_at(device, nsid, i);
        }
    }
    return bits;
}

/* Names the namespace that has the event's handle: the one of `wanted`, or if 0, the first. */
static void name_placement(const NvmeFtl *device, NvmeFdpEvent *event, uint32_t wanted)
{
    for (uint32_t nsid = FTL_MAX_NAMESPACES; nsid > 0; nsid--) {
        for (uint32_t i = 0; i < nvme_ftl_handle_count(device, nsid); i++) {
            if ((!wanted || wanted == nsid) && handle_at(device, nsid, i) == event->ruhid) {
                event->flags |= FDPEF_PIV | FDPEF_NSIDV;
                event->pid = cpu_to_le16(i);
                event->nsid = cpu_to_le32(nsid);
            }
        }
    }
}

/* NULL if the host has not asked for it. The oldest event makes way. */
static NvmeFdpEvent *add_event(NvmeFtl *device, uint8_t type, uint8_t handle, uint32_t nsid)
{
    NvmeFtlFdpEvents *log = &device->fdp.events[type < FDP_EVT_MEDIA_REALLOC];

    if (!(device->fdp.enabled_events[handle] & bit_of(type))) {
        return NULL;
    }
    if (log->count == ARRAY_SIZE(log->all)) {
        memmove(log->all, log->all + 1, --log->count * sizeof(log->all[0]));
    }
    log->all[log->count] = (NvmeFdpEvent){
        .type = type,
        .flags = FDPEF_LV,
        .timestamp = cpu_to_le64(nvme_ftl_timestamp(device)),
        .ruhid = handle,
    };
    name_placement(device, &log->all[log->count], nsid);
    return &log->all[log->count++];
}

static void on_event(void *context, const ftl_placement_event *happened)
{
    static const uint8_t types[] = {[FTL_UNIT_NOT_FILLED] = FDP_EVT_RU_NOT_FULLY_WRITTEN,
                                    [FTL_UNIT_FILLED] = FDP_EVT_RUH_IMPLICIT_RU_CHANGE,
                                    [FTL_DATA_MOVED] = FDP_EVT_MEDIA_REALLOC};
    NvmeFtl *device = context;
    uint64_t lba = 0;
    uint32_t nsid = happened->kind == FTL_DATA_MOVED
                        ? nvme_ftl_lba_at(device, happened->offset_bytes, &lba)
                        : 0;
    NvmeFdpEvent *event = add_event(device, types[happened->kind], happened->handle, nsid);

    if (event && happened->kind == FTL_DATA_MOVED) {
        uint8_t *own = (uint8_t *)event + offsetof(NvmeFdpEvent, type_specific);
        uint64_t lba_bytes =
            nsid ? device->namespaces[nsid - 1].lbasz : nvme_ftl_sector_bytes(device, 0);

        own[0] = nsid > 0; /* the LBA is valid */
        stw_le_p(own + 2, MIN(happened->moved_bytes / lba_bytes, UINT16_MAX));
        stq_le_p(own + 4, lba);
    }
}

void nvme_ftl_init_fdp(NvmeFtl *device)
{
    NvmeCtrl *controller = &device->controller;
    NvmeIdCtrl *id = &controller->id_ctrl;

    device->fdp.handles = ftl_config_number(device->config, "fdp.handles");
    controller->cse.iocs.nvm[NVME_CMD_IO_MGMT_RECV] =
        controller->cse.iocs.nvm[NVME_CMD_IO_MGMT_SEND] =
            device->fdp.handles ? NVME_CMD_EFF_CSUPP : 0;
    if (!device->fdp.handles) {
        return;
    }
    ftl_watch_placement(device->drive, on_event, device);
    id->ctratt |= cpu_to_le32(NVME_CTRATT_FDPS);
    id->oacs |= cpu_to_le16(NVME_OACS_DIRECTIVES);
    controller->cse.acs[NVME_ADM_CMD_DIRECTIVE_SEND] = NVME_CMD_EFF_CSUPP;
    controller->cse.acs[NVME_ADM_CMD_DIRECTIVE_RECV] = NVME_CMD_EFF_CSUPP;
}

uint8_t nvme_ftl_handle_of(NvmeFtl *device, const NvmeRequest *write)
{
    uint32_t directive = extract32(le32_to_cpu(write->cmd.cdw12), 20, 4);
    uint16_t identifier = le32_to_cpu(write->cmd.cdw13) >> 16;
    uint32_t nsid = le32_to_cpu(write->cmd.nsid);

    if (!device->fdp.handles) {
        return 0;
    }
    uint8_t first = handle_at(device, nsid, 0);

    if (directive != NVME_DIRECTIVE_DATA_PLACEMENT || device->fdp.is_directive_off[nsid - 1]) {
        return first;
    }
    if (identifier < nvme_ftl_handle_count(device, nsid)) {
        return handle_at(device, nsid, identifier);
    }
    NvmeFdpEvent *event = add_event(device, FDP_EVT_INVALID_PID, first, nsid);
    if (event) {
        event->pid = cpu_to_le16(identifier);
    }
    return first;
}

/* Sends as much as the host has room for, and zeroes after it. */
static uint16_t send_dwords(NvmeFtl *device, NvmeRequest *command, const void *data,
                            size_t size_bytes, uint32_t dwords_less_one)
{
    uint64_t room_bytes = (dwords_less_one + UINT64_C(1)) * sizeof(uint32_t);

    if (room_bytes > nvme_ftl_max_transfer_bytes(device)) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    g_autofree uint8_t *padded = g_malloc0(room_bytes);
    memcpy(padded, data, MIN(room_bytes, size_bytes));
    return nvme_ftl_transfer(device, command, padded, room_bytes, NVME_TX_DIRECTION_FROM_DEVICE);
}

uint16_t nvme_ftl_io_management_receive(NvmeFtl *device, NvmeRequest *command)
{
    uint32_t operation = FIELD_EX32(le32_to_cpu(command->cmd.cdw10), NVME_IOMR, MO);
    uint32_t nsid = le32_to_cpu(command->cmd.nsid);
    uint32_t count = nvme_ftl_handle_count(device, nsid);
    struct QEMU_PACKED {
        NvmeRuhStatus header;
        NvmeRuhStatusDescr handles[FTL_MAX_HANDLES];
    } status = {.header.nruhsd = cpu_to_le16(count)};

    if (!device->fdp.handles) {
        return NVME_INVALID_OPCODE | NVME_DNR;
    }
    if (operation != NVME_IOMR_MO_RUH_STATUS) {
        return operation == NVME_IOMR_MO_NOP ? NVME_SUCCESS : NVME_INVALID_FIELD | NVME_DNR;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint8_t handle = handle_at(device, nsid, i);
        uint64_t left_bytes = ftl_reclaim_unit_left_bytes(device->drive, handle);

        status.handles[i].pid = cpu_to_le16(i);
        status.handles[i].ruhid = cpu_to_le16(handle);
        status.handles[i].ruamw = cpu_to_le64(left_bytes / command->ns->lbasz);
    }
    return send_dwords(device, command, &status, sizeof(status), le32_to_cpu(command->cmd.cdw11));
}

uint16_t nvme_ftl_io_management_send(NvmeFtl *device, NvmeRequest *command)
{
    uint32_t dword10 = le32_to_cpu(command->cmd.cdw10);
    uint32_t operation = FIELD_EX32(dword10, NVME_IOMS, MO);
    uint32_t count = FIELD_EX32(dword10, NVME_IOMS, MOS) + 1;
    uint32_t nsid = le32_to_cpu(command->cmd.nsid);
    uint16_t identifiers[FTL_MAX_HANDLES];

    if (!device->fdp.handles) {
        return NVME_INVALID_OPCODE | NVME_DNR;
    }
    if (operation != NVME_IOMS_MO_RUH_UPDATE || count > device->fdp.handles) {
        return operation == NVME_IOMS_MO_NOP ? NVME_SUCCESS : NVME_INVALID_FIELD | NVME_DNR;
    }
    uint16_t status = nvme_ftl_transfer(
        device, command, identifiers, count * sizeof(identifiers[0]), NVME_TX_DIRECTION_TO_DEVICE);
    for (uint32_t i = 0; i < count && status == NVME_SUCCESS; i++) {
        if (le16_to_cpu(identifiers[i]) >= nvme_ftl_handle_count(device, nsid)) {
            status = NVME_INVALID_FIELD | NVME_DNR;
        }
    }
    if (status != NVME_SUCCESS) {
        return status;
    }
    NvmeFtlRequest *request = nvme_ftl_request_begin(device, command);
    for (uint32_t i = 0; i < count; i++) {
        request->handle = handle_at(device, nsid, le16_to_cpu(identifiers[i]));
        nvme_ftl_request_submit(request, (ftl_request){.op = FTL_FLUSH, .flags = FTL_NEXT_UNIT});
    }
    return nvme_ftl_request_end(request);
}

uint16_t nvme_ftl_directive(NvmeFtl *device, NvmeRequest *command)
{
    uint32_t dword11 = le32_to_cpu(command->cmd.cdw11);
    uint32_t dword12 = le32_to_cpu(command->cmd.cdw12);
    bool is_send = command->cmd.opcode == NVME_ADM_CMD_DIRECTIVE_SEND;
    uint8_t placement = 1 << NVME_DIRECTIVE_DATA_PLACEMENT;
    uint32_t nsid = le32_to_cpu(command->cmd.nsid);

    if (!device->fdp.handles) {
        return NVME_INVALID_OPCODE | NVME_DNR;
    }
    if (!nvme_ns(&device->controller, nsid) ||
        extract32(dword11, 8, 8) != NVME_DIRECTIVE_IDENTIFY ||
        extract32(dword11, 0, 8) != (is_send ? DIRECTIVE_ENABLE : NVME_DIRECTIVE_RETURN_PARAMS) ||
        (is_send && extract32(dword12, 8, 8) != NVME_DIRECTIVE_DATA_PLACEMENT)) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    bool *is_off = &device->fdp.is_directive_off[nsid - 1];

    if (!is_send) {
        NvmeDirectiveIdentify parameters = {
            .supported = 1 << NVME_DIRECTIVE_IDENTIFY | placement,
            .enabled = 1 << NVME_DIRECTIVE_IDENTIFY | (*is_off ? 0 : placement),
            .persistent = placement,
        };

        return send_dwords(device, command, &parameters, sizeof(parameters),
                           le32_to_cpu(command->cmd.cdw10));
    }
    *is_off = !(dword12 & 1);
    return NVME_SUCCESS;
}

static uint16_t get_events(NvmeFtl *device, NvmeRequest *command, uint8_t enabled, uint32_t room)
{
    NvmeFdpEventDescr events[ARRAY_SIZE(supported_events)];
    size_t count = MIN(room, ARRAY_SIZE(events));

    for (size_t i = 0; i < count; i++) {
        events[i] = (NvmeFdpEventDescr){supported_events[i], enabled >> i & 1};
    }
    command->cqe.result = cpu_to_le32(ARRAY_SIZE(events));
    return count ? nvme_ftl_transfer(device, command, events, count * sizeof(events[0]),
                                     NVME_TX_DIRECTION_FROM_DEVICE)
                 : NVME_SUCCESS;
}

/* Time limits and resets never change a handle here, so asking for their events does nothing. */
static uint16_t set_events(NvmeFtl *device, NvmeRequest *command, uint8_t *enabled, uint32_t count)
{
    uint8_t types[MOST_FEATURE_EVENTS];
    uint16_t status =
        count ? nvme_ftl_transfer(device, command, types, count, NVME_TX_DIRECTION_TO_DEVICE)
              : NVME_SUCCESS;

    for (uint32_t i = 0; i < count && status == NVME_SUCCESS; i++) {
        *enabled = le32_to_cpu(command->cmd.cdw12) & 1 ? *enabled | bit_of(types[i])
                                                       : *enabled & ~bit_of(types[i]);
    }
    return status;
}

/* Scripts enable FDP between deleting and making namespaces, which changes nothing here. */
static uint16_t set_mode(const NvmeFtl *device, uint32_t dword12)
{
    if (device->namespace_count > 0) {
        return NVME_CMD_SEQ_ERROR | NVME_DNR;
    }
    if (!(dword12 & R_FEAT_FDP_FDPE_MASK)) {
        error_printf("nvme-ftl: FDP is part of this drive. For one without, set fdp.handles=0\n");
        return NVME_FEAT_NOT_CHANGEABLE | NVME_DNR;
    }
    return dword12 == R_FEAT_FDP_FDPE_MASK ? NVME_SUCCESS : NVME_INVALID_FIELD | NVME_DNR;
}

uint16_t nvme_ftl_fdp_feature(NvmeFtl *device, NvmeRequest *command)
{
    uint32_t dword10 = le32_to_cpu(command->cmd.cdw10);
    uint32_t dword11 = le32_to_cpu(command->cmd.cdw11);
    uint32_t subject = extract32(dword11, 0, 16); /* an endurance group, or a handle */
    uint32_t nsid = le32_to_cpu(command->cmd.nsid);
    bool is_get = command->cmd.opcode == NVME_ADM_CMD_GET_FEATURES;
    bool is_mode = NVME_GETSETFEAT_FID(dword10) == NVME_FDP_MODE;

    if (!device->fdp.handles) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    if (is_get && NVME_GETFEAT_SELECT(dword10) == NVME_GETFEAT_SELECT_CAP) {
        command->cqe.result = cpu_to_le32(NVME_FEAT_CAP_CHANGE | (is_mode ? 0 : NVME_FEAT_CAP_NS));
        return NVME_SUCCESS;
    }
    if (is_mode ? subject != NVME_FTL_ENDURANCE_GROUP
                : subject >= nvme_ftl_handle_count(device, nsid)) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    if (is_mode) {
        command->cqe.result = cpu_to_le32(is_get ? R_FEAT_FDP_FDPE_MASK : 0);
        return is_get ? NVME_SUCCESS : set_mode(device, le32_to_cpu(command->cmd.cdw12));
    }
    uint8_t *enabled = &device->fdp.enabled_events[handle_at(device, nsid, subject)];
    bool is_default = NVME_GETFEAT_SELECT(dword10) == NVME_GETFEAT_SELECT_DEFAULT;
    return is_get
               ? get_events(device, command, is_default ? 0 : *enabled, extract32(dword11, 16, 8))
               : set_events(device, command, enabled, extract32(dword11, 16, 8));
}
