/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Namespace Management, Namespace Attachment and Format NVM. */
#include "qemu/osdep.h"

#include "qemu/error-report.h"

#include "device.h"

enum { CREATE, DELETE };
enum { USER_DATA_ERASE = 1, CRYPTOGRAPHIC_ERASE };

/* Where a new namespace's placement handles are, in the data of Namespace Management. */
enum { HANDLE_COUNT_OFFSET = 392, HANDLES_OFFSET = 512 };

uint16_t nvme_ftl_order(NvmeFtl *device, ftl_order order)
{
    switch (ftl_manage(device->drive, &order)) {
    case FTL_OK:
        nvme_ftl_history_order(device, &order);
        nvme_ftl_update_namespaces(device);
        return NVME_SUCCESS;
    case FTL_NO_SUCH_NAMESPACE:
        return NVME_INVALID_NSID | NVME_DNR;
    case FTL_NO_SUCH_FORMAT:
        return NVME_INVALID_FORMAT | NVME_DNR;
    case FTL_NO_CAPACITY:
        return NVME_FTL_INSUFFICIENT_CAPACITY | NVME_DNR;
    case FTL_READ_ONLY:
        return NVME_FTL_WRITE_PROTECTED | NVME_DNR;
    case FTL_BUSY:
        return NVME_CMD_SEQ_ERROR;
    case FTL_NOT_READY:
        return NVME_FTL_MEDIA_NOT_READY;
    case FTL_SANITIZING:
        return NVME_FTL_SANITIZE_IN_PROGRESS;
    case FTL_TEST_IS_RUNNING:
        return NVME_FTL_SELF_TEST_IN_PROGRESS;
    default:
        return NVME_INVALID_FIELD | NVME_DNR;
    }
}

/*
 * Holds the command until its discards are on flash. If they leave no data anywhere, the whole
 * drive is formatted, which is what resets zones and what can erase.
 */
static uint16_t await_discards(NvmeFtl *device, NvmeRequest *command, bool leaves_no_data,
                               uint32_t flags)
{
    NvmeFtlRequest *request = nvme_ftl_request_begin(device, command);

    request->is_format = command->cmd.opcode == NVME_ADM_CMD_FORMAT_NVM;
    nvme_ftl_request_submit(
        request, (ftl_request){.op = FTL_FORMAT, .flags = leaves_no_data ? flags : FTL_ONLY_WAIT});
    return nvme_ftl_request_end(request);
}

/* With no list from the host, a namespace gets one handle, and one of its own if any is left. */
static uint16_t choose_handles(const NvmeFtl *device, const uint8_t *data, ftl_order *order)
{
    uint32_t listed = 0;

    order->handle_count = lduw_le_p(data + HANDLE_COUNT_OFFSET);
    if (order->handle_count > device->fdp.handles) {
        return NVME_INVALID_PHID_LIST | NVME_DNR;
    }
    for (uint32_t i = 0; i < order->handle_count; i++) {
        uint64_t handle = lduw_le_p(data + HANDLES_OFFSET + i * sizeof(uint16_t));

        if (handle >= device->fdp.handles || (listed >> handle & 1)) {
            return NVME_INVALID_PHID_LIST | NVME_DNR;
        }
        listed |= 1U << handle;
        order->handles |= handle << 4 * i;
    }
    if (!listed) {
        order->handle_count = 1;
        order->handles = cto32(nvme_ftl_handles_in_use(device)) % device->fdp.handles;
    }
    return NVME_SUCCESS;
}

static uint16_t check_new(const NvmeFtl *device, const NvmeRequest *command, const NvmeIdNs *wanted,
                          const ftl_order *order)
{
    uint64_t lbas = le64_to_cpu(wanted->nsze);
    uint8_t own_set = nvme_ftl_is_zoned(device) ? NVME_CSI_ZONED : NVME_CSI_NVM;

    if (le32_to_cpu(command->cmd.cdw11) >> 24 != own_set) {
        return NVME_IOCS_NOT_SUPPORTED | NVME_DNR;
    }
    if (!order->lba_bytes || NVME_ID_NS_DPS_TYPE(wanted->dps)) {
        return NVME_INVALID_FORMAT | NVME_DNR;
    }
    if (lbas == 0 || le64_to_cpu(wanted->ncap) > lbas ||
        le16_to_cpu(wanted->endgid) > NVME_FTL_ENDURANCE_GROUP) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    if (le64_to_cpu(wanted->ncap) < lbas) {
        return NVME_FTL_NO_THIN_PROVISIONING | NVME_DNR;
    }
    if (!nvme_ftl_is_nsid(device, order->nsid)) {
        return NVME_FTL_NO_NSID_LEFT | NVME_DNR;
    }
    if (lbas > nvme_ftl_capacity_bytes(device) / order->lba_bytes) {
        return NVME_FTL_INSUFFICIENT_CAPACITY | NVME_DNR;
    }
    if (own_set == NVME_CSI_ZONED && order->size_bytes < nvme_ftl_capacity_bytes(device)) {
        error_printf("nvme-ftl: a zoned drive has one namespace, which takes its whole capacity\n");
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    return NVME_SUCCESS;
}

static uint16_t create(NvmeFtl *device, NvmeRequest *command)
{
    NvmeIdNs wanted;
    uint16_t status =
        nvme_ftl_transfer(device, command, &wanted, sizeof(wanted), NVME_TX_DIRECTION_TO_DEVICE);

    if (status != NVME_SUCCESS) {
        return status;
    }
    uint32_t format = extract32(wanted.flbas, 0, 4) | extract32(wanted.flbas, 5, 2) << 4;
    ftl_order order = {FTL_CREATE_NAMESPACE, 1, .lba_bytes = nvme_ftl_sector_bytes(device, format)};

    order.size_bytes = le64_to_cpu(wanted.nsze) * order.lba_bytes;
    while (ftl_find_namespace(device->drive, order.nsid)) {
        order.nsid++;
    }
    status = check_new(device, command, &wanted, &order);
    if (status == NVME_SUCCESS && device->fdp.handles) {
        status = choose_handles(device, (const uint8_t *)&wanted, &order);
    }
    if (status != NVME_SUCCESS || (status = nvme_ftl_order(device, order)) != NVME_SUCCESS) {
        return status;
    }
    command->cqe.result = cpu_to_le32(order.nsid);
    device->fdp.is_directive_off[order.nsid - 1] = false;
    nvme_ftl_log_namespace_change(device, CREATE, order.nsid);
    return await_discards(device, command, nvme_ftl_is_zoned(device), 0);
}

static uint16_t delete (NvmeFtl *device, NvmeRequest *command)
{
    NvmeCtrl *controller = &device->controller;
    uint32_t nsid = le32_to_cpu(command->cmd.nsid);
    bool is_all = nsid == NVME_NSID_BROADCAST;
    DECLARE_BITMAP(attached, FTL_MAX_NAMESPACES + 1) = {0};

    if (!is_all && !ftl_find_namespace(device->drive, nsid)) {
        return nvme_ftl_check_nsid(device, command, false);
    }
    for (uint32_t each = 1; each <= FTL_MAX_NAMESPACES; each++) {
        if ((is_all || each == nsid) && nvme_ns(controller, each)) {
            set_bit(each, attached);
        }
    }
    uint16_t status = nvme_ftl_order(
        device, (ftl_order){FTL_DELETE_NAMESPACE, .nsid = is_all ? FTL_ALL_NAMESPACES : nsid});
    if (status != NVME_SUCCESS) {
        return status;
    }
    bitmap_or(controller->changed_nsids, controller->changed_nsids, attached,
              FTL_MAX_NAMESPACES + 1);
    nvme_ftl_log_namespace_change(device, DELETE, nsid);
    return await_discards(device, command, nvme_ftl_is_zoned(device), 0);
}

uint16_t nvme_ftl_manage_namespace(NvmeFtl *device, NvmeRequest *command)
{
    switch (extract32(le32_to_cpu(command->cmd.cdw10), 0, 4)) {
    case CREATE:
        return create(device, command);
    case DELETE:
        return delete (device, command);
    default:
        return NVME_INVALID_FIELD | NVME_DNR;
    }
}

uint16_t nvme_ftl_attach_namespace(NvmeFtl *device, NvmeRequest *command)
{
    NvmeCtrl *controller = &device->controller;
    uint32_t nsid = le32_to_cpu(command->cmd.nsid);
    const NvmeNamespace *before = nvme_ns(controller, nsid);

    if (nsid != NVME_NSID_BROADCAST && !nvme_ftl_is_nsid(device, nsid)) {
        return NVME_INVALID_NSID | NVME_DNR;
    }
    uint16_t status = nvme_ns_attachment(controller, command);
    if (nvme_ns(controller, nsid) != before) {
        nvme_ftl_order(device, (ftl_order){before ? FTL_DETACH_NAMESPACE : FTL_ATTACH_NAMESPACE,
                                           .nsid = nsid});
    }
    return status;
}

/* With all namespaces named, those that are detached keep their data. */
static bool is_formatted(NvmeFtl *device, const NvmeRequest *command, uint32_t nsid)
{
    uint32_t named = le32_to_cpu(command->cmd.nsid);

    return nvme_ns(&device->controller, nsid) && (named == nsid || named == NVME_NSID_BROADCAST);
}

uint16_t nvme_ftl_format(NvmeFtl *device, NvmeRequest *command)
{
    uint32_t dword10 = le32_to_cpu(command->cmd.cdw10);
    uint64_t lba_bytes =
        nvme_ftl_sector_bytes(device, extract32(dword10, 0, 4) | extract32(dword10, 12, 2) << 4);
    uint32_t erase = extract32(dword10, 9, 3);
    uint16_t status = nvme_ftl_check_nsid(device, command, true);
    uint32_t count = 0;

    if (status != NVME_SUCCESS) {
        return status;
    }
    for (uint32_t nsid = 1; nsid <= FTL_MAX_NAMESPACES; nsid++) {
        if (is_formatted(device, command, nsid)) {
            count++;
            lba_bytes = lba_bytes <= device->namespaces[nsid - 1].size ? lba_bytes : 0;
        }
    }
    if (!lba_bytes || extract32(dword10, 5, 3)) { /* protection needs metadata */
        return NVME_INVALID_FORMAT | NVME_DNR;
    }
    if (erase > CRYPTOGRAPHIC_ERASE) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    bool is_everything = count == device->namespace_count;
    if ((is_everything || count > 1) && !QLIST_EMPTY(&device->requests)) {
        return NVME_CMD_SEQ_ERROR; /* which NVMe allows while I/O is being processed */
    }
    for (uint32_t nsid = 1; nsid <= FTL_MAX_NAMESPACES && status == NVME_SUCCESS; nsid++) {
        if (is_formatted(device, command, nsid)) {
            status = nvme_ftl_order(
                device, (ftl_order){FTL_FORMAT_NAMESPACE, nsid, .lba_bytes = lba_bytes});
        }
    }
    if (status != NVME_SUCCESS) {
        return status;
    }
    nvme_ftl_log_format_start(device, command);
    return await_discards(device, command, is_everything,
                          erase == USER_DATA_ERASE ? FTL_SECURE_ERASE : 0);
}
