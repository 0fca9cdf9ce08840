/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copy: a read of each source range, and then one write. None of them crosses the link. */
#include "qemu/osdep.h"

#include "device.h"

static ftl_request read_of(NvmeFtl *device, const NvmeRequest *command,
                           const NvmeCopySourceRangeFormat0_2 *range)
{
    ftl_request read = nvme_ftl_range(device, command, FTL_READ, le64_to_cpu(range->slba),
                                      le16_to_cpu(range->nlb) + 1U);

    read.flags = FTL_NO_LINK;
    return read;
}

uint16_t nvme_ftl_copy(NvmeFtl *device, NvmeRequest *command)
{
    const NvmeCopyCmd *fields = (const NvmeCopyCmd *)&command->cmd;
    uint32_t dword12 = le32_to_cpu(command->cmd.cdw12);
    NvmeCopySourceRangeFormat0_2 ranges[NVME_FTL_COPY_RANGES];
    unsigned count = fields->nr + 1U;
    uint64_t lbas = 0;

    if (extract32(dword12, 8, 4) != NVME_COPY_FORMAT_0) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    if (count > ARRAY_SIZE(ranges)) {
        return NVME_CMD_SIZE_LIMIT | NVME_DNR;
    }
    uint16_t status = nvme_ftl_transfer(device, command, ranges, count * sizeof(ranges[0]),
                                        NVME_TX_DIRECTION_TO_DEVICE);
    for (unsigned i = 0; i < count && status == NVME_SUCCESS; i++) {
        lbas += le16_to_cpu(ranges[i].nlb) + 1U;
        if (nvme_l2b(command->ns, lbas) > NVME_FTL_COPY_BYTES) {
            status = NVME_CMD_SIZE_LIMIT | NVME_DNR;
        } else if (!nvme_ftl_is_in_range(command, read_of(device, command, &ranges[i]))) {
            status = NVME_LBA_RANGE | NVME_DNR;
        }
    }
    ftl_request write =
        nvme_ftl_range(device, command, FTL_WRITE, le64_to_cpu(fields->sdlba), lbas);
    if (status != NVME_SUCCESS || !nvme_ftl_is_in_range(command, write)) {
        return status ?: NVME_LBA_RANGE | NVME_DNR;
    }

    NvmeFtlRequest *request = nvme_ftl_request_begin(device, command);
    uint8_t *next = request->data = write.data = g_malloc(write.size_bytes);

    write.flags |= FTL_NO_LINK | (dword12 >> 16 & NVME_RW_FUA ? FTL_FUA : 0);
    request->then = write;
    for (unsigned i = 0; i < count; i++) {
        ftl_request read = read_of(device, command, &ranges[i]);

        read.data = next;
        next += read.size_bytes;
        nvme_ftl_request_submit_range(request, read);
    }
    return nvme_ftl_request_end(request);
}

bool nvme_ftl_write_copies(NvmeFtl *device)
{
    NvmeFtlRequest *request = QSIMPLEQ_FIRST(&device->copies_read);

    if (!request) {
        return false;
    }
    ftl_request write = request->then;

    QSIMPLEQ_REMOVE_HEAD(&device->copies_read, next_copy);
    request->then.size_bytes = 0;
    if (request->command) {
        request->handle = nvme_ftl_handle_of(device, request->command);
        nvme_ftl_request_submit_range(request, write);
    }
    nvme_ftl_request_end(request);
    return true;
}
