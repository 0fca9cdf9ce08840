/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Holds a command while the drive works on it, and lets the controller take it back. */
#include "qemu/osdep.h"

#include "qemu/units.h"

#include "device.h"

/*
 * The controller cancels through an AIOCB, and waits until that is released. The drive cannot
 * finish while it waits, so the AIOCB is an object of its own, which goes with the command.
 */
static void cancel_aiocb(BlockAIOCB *aiocb)
{
    /* Abort and reset have hooks of their own, which leaves the deletion of a queue. */
    nvme_ftl_request_cancel(aiocb->opaque, NVME_CMD_ABORT_SQ_DEL);
}

static const AIOCBInfo aiocb_info = {
    .aiocb_size = sizeof(BlockAIOCB),
    .cancel_async = cancel_aiocb,
};

static void complete_command(NvmeFtlRequest *request, uint16_t status)
{
    NvmeRequest *command = g_steal_pointer(&request->command);

    qemu_aio_unref(g_steal_pointer(&command->aiocb));
    command->opaque = NULL;
    command->status = status;
    nvme_complete_req(command);
}

static void free_request(NvmeFtlRequest *request)
{
    QLIST_REMOVE(request, link);
    g_free(request->data);
    g_free(request);
}

static void finish_one(NvmeFtlRequest *request)
{
    if (--request->unfinished > 0) {
        return;
    }
    /* A replay can repeat only what is submitted outside a completion. */
    if (request->then.size_bytes && request->command && request->status == NVME_SUCCESS) {
        request->unfinished = 1;
        QSIMPLEQ_INSERT_TAIL(&request->device->copies_read, request, next_copy);
        return;
    }
    nvme_ftl_history_complete(request);
    if (request->command) {
        const uint8_t *data = request->data;
        uint16_t status = request->status;

        if (request->is_format) {
            nvme_ftl_log_format_end(request->device, request->command, status);
        }
        if (status == NVME_SUCCESS && request->compared_bytes &&
            memcmp(data, data + request->compared_bytes, request->compared_bytes) != 0) {
            status = NVME_CMP_FAILURE | NVME_DNR;
        }
        if (status == NVME_SUCCESS && request->read_bytes) {
            status = nvme_ftl_transfer(request->device, request->command, request->data,
                                       request->read_bytes, NVME_TX_DIRECTION_FROM_DEVICE);
        }
        complete_command(request, status);
    }
    free_request(request);
}

static uint16_t status_of_failed(const NvmeFtlRequest *request)
{
    switch (request->command ? request->command->cmd.opcode : NVME_CMD_FLUSH) {
    case NVME_CMD_READ:
    case NVME_CMD_COMPARE:
    case NVME_CMD_VERIFY:
        return NVME_UNRECOVERED_READ;
    case NVME_CMD_COPY:
        return request->then.size_bytes ? NVME_UNRECOVERED_READ : NVME_WRITE_FAULT;
    case NVME_CMD_WRITE_UNCOR:
    case NVME_CMD_WRITE:
    case NVME_CMD_WRITE_ZEROES:
    case NVME_CMD_ZONE_APPEND:
        return NVME_WRITE_FAULT;
    default:
        return NVME_INTERNAL_DEV_ERROR;
    }
}

static void note_status(NvmeFtlRequest *request, ftl_status status, uint64_t offset_bytes)
{
    NvmeFtl *device = request->device;

    if (request->status != NVME_SUCCESS) {
        return;
    }
    switch (status) {
    case FTL_OK:
        break;
    case FTL_OUT_OF_RANGE:
        request->status = NVME_LBA_RANGE | NVME_DNR;
        break;
    case FTL_INVALID:
        request->status = NVME_INVALID_FIELD | NVME_DNR;
        break;
    case FTL_UNREADABLE:
        request->status = NVME_UNRECOVERED_READ | NVME_DNR | NVME_MORE;
        break;
    case FTL_READ_ONLY:
        request->status = NVME_WRITE_TO_RO | NVME_DNR | NVME_MORE;
        break;
    case FTL_SANITIZING:
        request->status = NVME_FTL_SANITIZE_IN_PROGRESS;
        break;
    case FTL_FAILED:
    case FTL_FAILED_FOR_NOW:
        request->status =
            status_of_failed(request) | NVME_MORE | (status == FTL_FAILED ? NVME_DNR : 0);
        break;
    case FTL_ZONE_BOUNDARY_ERROR ... FTL_ZONE_INVALID_TRANSITION:
        request->status = nvme_ftl_zone_status(status);
        request->is_refused_by_zone = true;
        break;
    default:
        request->status = NVME_INTERNAL_DEV_ERROR | NVME_DNR;
        break;
    }
    if ((request->status & NVME_MORE) && request->command) {
        nvme_ftl_log_error(device, request->command, request->status, offset_bytes);
        nvme_ftl_update_warnings(device);
    }
}

NvmeFtlRequest *nvme_ftl_request_begin(NvmeFtl *device, NvmeRequest *command)
{
    NvmeFtlRequest *request = g_new(NvmeFtlRequest, 1);

    *request = (NvmeFtlRequest){.device = device, .command = command, .unfinished = 1};
    if (device->kicked_ns != FTL_NEVER) {
        request->fetch_delay_ns = nvme_ftl_now_ns() - device->kicked_ns;
    }
    QLIST_INSERT_HEAD(&device->requests, request, link);
    command->aiocb = qemu_aio_get(&aiocb_info, NULL, NULL, request);
    command->opaque = request;
    return request;
}

static void name_flow(NvmeFtl *device, uint32_t flow, const char *stem, uint32_t number)
{
    g_autofree char *name = g_strdup_printf("%s%u", stem, number);
    ftl_error error;

    device->is_flow_named[flow] |= ftl_name_flow(device->drive, flow, name, 1, &error);
}

/*
 * Each submission queue is a flow; or with several namespaces, each of those is. A format, from the
 * admin queue, goes with the first.
 */
static uint32_t flow_of(NvmeFtl *device, const NvmeRequest *command)
{
    enum { QUEUE_FLOWS = FTL_MAX_FLOWS - FTL_MAX_NAMESPACES };

    if (device->namespace_count < 2) {
        uint32_t flow = (MAX(command->sq->sqid, 1) - 1) % QUEUE_FLOWS;

        if (!device->is_flow_named[flow]) {
            name_flow(device, flow, "queue", flow + 1);
        }
        return flow;
    }
    const NvmeNamespace *namespace = command->sq->sqid ? command->ns : NULL;
    uint32_t nsid = namespace ? namespace->params.nsid : 1;

    while (!namespace && !ftl_find_namespace(device->drive, nsid)) {
        nsid++;
    }
    if (!device->is_flow_named[QUEUE_FLOWS + nsid - 1]) {
        name_flow(device, QUEUE_FLOWS + nsid - 1, "ns", nsid);
    }
    return QUEUE_FLOWS + nsid - 1;
}

void nvme_ftl_request_submit(NvmeFtlRequest *request, ftl_request work)
{
    work.context = request;
    nvme_ftl_note_arrival(request->device);
    nvme_ftl_sample_cpu_load(request->device);
    request->device->progress.requests++;
    request->device->progress.bytes += work.size_bytes;
    ftl_sized_request sized = {sizeof(sized), flow_of(request->device, request->command), work,
                               request->handle};
    ftl_status status = ftl_submit_sized(request->device->drive, &sized, nvme_ftl_now_ns());

    note_status(request, status, work.offset_bytes);
    if (status == FTL_OK) {
        request->unfinished++;
        nvme_ftl_history_add(request, &work);
    }
}

void nvme_ftl_request_submit_range(NvmeFtlRequest *request, ftl_request work)
{
    NvmeFtl *device = request->device;

    if (!nvme_ftl_is_in_range(request->command, work)) { /* for the drive to refuse and count */
        work.offset_bytes = nvme_ftl_capacity_bytes(device);
        nvme_ftl_request_submit(request, work);
        return;
    }
    while (work.size_bytes > 0) {
        ftl_request part = work;

        part.offset_bytes = ftl_locate(device->drive, request->command->ns->params.nsid,
                                       work.offset_bytes, &part.size_bytes);
        part.size_bytes = MIN(part.size_bytes, work.size_bytes);
        g_assert(part.size_bytes > 0);
        nvme_ftl_request_submit(request, part);
        work.offset_bytes += part.size_bytes;
        work.size_bytes -= part.size_bytes;
        work.data = work.data ? (uint8_t *)work.data + part.size_bytes : NULL;
    }
}

uint16_t nvme_ftl_request_end(NvmeFtlRequest *request)
{
    finish_one(request);
    return NVME_NO_COMPLETE;
}

uint16_t nvme_ftl_request_whole_drive(NvmeFtl *device, NvmeRequest *command, ftl_op op)
{
    NvmeFtlRequest *request = nvme_ftl_request_begin(device, command);

    nvme_ftl_request_submit(request, (ftl_request){.op = op});
    return nvme_ftl_request_end(request);
}

void nvme_ftl_request_own_flush(NvmeFtl *device, uint64_t arrival_ns)
{
    NvmeFtlRequest *request = g_new(NvmeFtlRequest, 1);
    ftl_request flush = {.op = FTL_FLUSH, .context = request};

    *request = (NvmeFtlRequest){.device = device, .unfinished = 1};
    QLIST_INSERT_HEAD(&device->requests, request, link);
    request->unfinished += ftl_submit(device->drive, &flush, arrival_ns) == FTL_OK;
    while (request->unfinished > 1) {
        ftl_run_until_completion(device->drive);
    }
    finish_one(request);
}

void nvme_ftl_request_completed(void *owner, const ftl_completion *completion)
{
    NvmeFtl *device = owner;
    NvmeFtlRequest *request = completion->context;

    if (device->is_cut_off) {
        return;
    }
    nvme_ftl_lateness_add(&device->lateness, request->fetch_delay_ns, completion);
    nvme_ftl_sample_cpu_load(device);
    note_status(request, completion->status, completion->failed_offset_bytes);
    request->offset_bytes = completion->offset_bytes;
    if (request->is_append && request->command && completion->status == FTL_OK) {
        stq_le_p(&request->command->cqe, completion->offset_bytes / request->command->ns->lbasz);
    }
    if ((completion->status == FTL_UNANSWERED || device->faults.is_fatal) && request->command &&
        !request->is_unanswered) {
        request->is_unanswered = true;
        return;
    }
    finish_one(request);
}

void nvme_ftl_request_cancel(NvmeFtlRequest *request, uint16_t status)
{
    if (!request->command) {
        return;
    }
    if (!request->device->is_cut_off) {
        ftl_abort(request->device->drive, request);
    }
    complete_command(request, status);
    if (request->is_unanswered) {
        finish_one(request);
    }
}

void nvme_ftl_request_free_all(NvmeFtl *device)
{
    NvmeFtlRequest *request;
    NvmeFtlRequest *next;

    QLIST_FOREACH_SAFE (request, &device->requests, link, next) {
        free_request(request);
    }
}

uint32_t nvme_ftl_max_transfer_bytes(const NvmeFtl *device)
{
    return (uint32_t)(4 * KiB) << device->controller.params.mdts;
}

uint16_t nvme_ftl_transfer(NvmeFtl *device, NvmeRequest *command, void *data, uint32_t size_bytes,
                           NvmeTxDirection direction)
{
    NvmeCtrl *controller = &device->controller;
    uint16_t status = nvme_map_dptr(controller, &command->sg, size_bytes, &command->cmd);

    if (status == NVME_SUCCESS) {
        command->ns = command->ns ?: device->namespaces; /* which says only: no metadata */
        status = nvme_bounce_data(controller, data, size_bytes, direction, command);
    }
    return status == NVME_SUCCESS ? status : status | NVME_DNR;
}
