/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The NVM command set: each command becomes one drive request, or one for each trimmed range. */
#include "qemu/osdep.h"

#include "device.h"

enum { MAX_DSM_RANGES = 256 };

typedef uint16_t IoHandler(NvmeFtl *device, NvmeRequest *command);

ftl_request nvme_ftl_range(const NvmeFtl *device, const NvmeRequest *command, ftl_op op,
                           uint64_t first_lba, uint64_t lbas)
{
    /* An address past the end stays so, without overflowing, for the drive to refuse and count. */
    first_lba = MIN(first_lba, le64_to_cpu(command->ns->id_ns.nsze));

    return (ftl_request){
        .op = op,
        .flags = device->write_through && op != FTL_READ ? FTL_FUA : 0,
        .offset_bytes = nvme_l2b(command->ns, first_lba),
        .size_bytes = nvme_l2b(command->ns, lbas),
    };
}

static uint16_t read_or_write(NvmeFtl *device, NvmeRequest *command, ftl_op op, uint32_t flags)
{
    const NvmeRwCmd *fields = (const NvmeRwCmd *)&command->cmd;
    ftl_request work = nvme_ftl_range(device, command, op, le64_to_cpu(fields->slba),
                                      le16_to_cpu(fields->nlb) + 1U);
    bool is_compare = flags == FTL_COMPARE;

    work.flags |= flags;
    if ((le16_to_cpu(fields->control) & NVME_RW_FUA) && flags != FTL_UNCORRECTABLE) {
        work.flags |= FTL_FUA;
    }
    if (op != FTL_WRITE_ZEROES && flags != FTL_NO_LINK) {
        if (work.size_bytes > nvme_ftl_max_transfer_bytes(device)) {
            return NVME_INVALID_FIELD | NVME_DNR;
        }
        work.data = g_malloc(work.size_bytes << is_compare);
    }
    if (op == FTL_WRITE || is_compare) {
        uint16_t status =
            nvme_ftl_transfer(device, command, (uint8_t *)work.data + is_compare * work.size_bytes,
                              work.size_bytes, NVME_TX_DIRECTION_TO_DEVICE);
        if (status != NVME_SUCCESS) {
            g_free(work.data);
            return status;
        }
    }

    NvmeFtlRequest *request = nvme_ftl_request_begin(device, command);
    request->data = work.data;
    request->handle = op == FTL_WRITE ? nvme_ftl_handle_of(device, command) : 0;
    request->is_append = flags == FTL_APPEND;
    request->read_bytes = op == FTL_READ && !flags ? work.size_bytes : 0;
    request->compared_bytes = is_compare ? work.size_bytes : 0;
    nvme_ftl_request_submit_range(request, work);
    return nvme_ftl_request_end(request);
}

static uint16_t flush_command(NvmeFtl *device, NvmeRequest *command)
{
    return nvme_ftl_request_whole_drive(device, command, FTL_FLUSH);
}

static ftl_request trim_request(NvmeFtl *device, const NvmeRequest *command,
                                const NvmeDsmRange *range)
{
    return nvme_ftl_range(device, command, FTL_TRIM, le64_to_cpu(range->slba),
                          le32_to_cpu(range->nlb));
}

static uint16_t dataset_management_command(NvmeFtl *device, NvmeRequest *command)
{
    const NvmeDsmCmd *fields = (const NvmeDsmCmd *)&command->cmd;
    unsigned count = le32_to_cpu(fields->nr) % MAX_DSM_RANGES + 1;
    NvmeDsmRange ranges[MAX_DSM_RANGES];

    if (!(le32_to_cpu(fields->attributes) & NVME_DSMGMT_AD)) {
        return NVME_SUCCESS; /* the other attributes are hints */
    }
    uint16_t status = nvme_ftl_transfer(device, command, ranges, count * sizeof(ranges[0]),
                                        NVME_TX_DIRECTION_TO_DEVICE);
    if (status != NVME_SUCCESS) {
        return status;
    }

    /* A command with a bad range trims nothing. */
    NvmeFtlRequest *request = nvme_ftl_request_begin(device, command);
    for (unsigned i = 0; i < count; i++) {
        ftl_request work = trim_request(device, command, &ranges[i]);
        if (!nvme_ftl_is_in_range(command, work)) {
            nvme_ftl_request_submit_range(request, work);
            return nvme_ftl_request_end(request);
        }
    }
    for (unsigned i = 0; i < count; i++) {
        if (ranges[i].nlb) {
            nvme_ftl_request_submit_range(request, trim_request(device, command, &ranges[i]));
        }
    }
    return nvme_ftl_request_end(request);
}

#define ONE_RANGE(kind, flag) .has_one_range = true, .op = (kind), .flags = (flag)

static const struct {
    IoHandler *run;        /* unless it has one range */
    uint16_t optional_bit; /* in Identify's ONCS */
    NvmeFtlCutKind counts_towards;
    enum { ANY_DRIVE, WITH_ZONES, WITHOUT_ZONES } suits;
    bool has_one_range;
    ftl_op op;
    uint32_t flags;
} io_commands[UINT8_MAX + 1] = {
    [NVME_CMD_FLUSH] = {flush_command, .counts_towards = NVME_FTL_CUT_AT_FLUSH},
    [NVME_CMD_WRITE] = {ONE_RANGE(FTL_WRITE, 0), .counts_towards = NVME_FTL_CUT_AT_WRITE},
    [NVME_CMD_READ] = {ONE_RANGE(FTL_READ, 0)},
    [NVME_CMD_WRITE_UNCOR] = {NULL, NVME_ONCS_WRITE_UNCORR,
                              ONE_RANGE(FTL_WRITE_ZEROES, FTL_UNCORRECTABLE)},
    [NVME_CMD_COMPARE] = {NULL, NVME_ONCS_COMPARE, ONE_RANGE(FTL_READ, FTL_COMPARE)},
    [NVME_CMD_WRITE_ZEROES] = {NULL, NVME_ONCS_WRITE_ZEROES, ONE_RANGE(FTL_WRITE_ZEROES, 0)},
    [NVME_CMD_VERIFY] = {NULL, NVME_ONCS_VERIFY, ONE_RANGE(FTL_READ, FTL_NO_LINK)},
    [NVME_CMD_COPY] = {nvme_ftl_copy, NVME_ONCS_COPY, NVME_FTL_CUT_AT_WRITE},
    [NVME_CMD_DSM] = {dataset_management_command, NVME_ONCS_DSM, .suits = WITHOUT_ZONES},
    [NVME_CMD_ZONE_MGMT_SEND] = {nvme_ftl_zone_send, .suits = WITH_ZONES},
    [NVME_CMD_ZONE_MGMT_RECV] = {nvme_ftl_zone_receive, .suits = WITH_ZONES},
    [NVME_CMD_ZONE_APPEND] = {ONE_RANGE(FTL_WRITE, FTL_APPEND),
                              .counts_towards = NVME_FTL_CUT_AT_WRITE, .suits = WITH_ZONES},
    [NVME_CMD_IO_MGMT_RECV] = {nvme_ftl_io_management_receive, .suits = WITHOUT_ZONES},
    [NVME_CMD_IO_MGMT_SEND] = {nvme_ftl_io_management_send, .suits = WITHOUT_ZONES},
};

static bool is_supported(const NvmeFtl *device, size_t opcode)
{
    bool is_zoned = nvme_ftl_is_zoned(device);

    return (io_commands[opcode].run || io_commands[opcode].has_one_range) &&
           io_commands[opcode].suits != (is_zoned ? WITHOUT_ZONES : WITH_ZONES);
}

void nvme_ftl_advertise_io_commands(NvmeFtl *device)
{
    NvmeCtrl *controller = &device->controller;

    for (size_t opcode = 0; opcode < ARRAY_SIZE(io_commands); opcode++) {
        if (is_supported(device, opcode)) {
            controller->id_ctrl.oncs |= cpu_to_le16(io_commands[opcode].optional_bit);
            if (opcode == NVME_CMD_WRITE_UNCOR) { /* which the stock controller lacks */
                controller->cse.iocs.nvm[opcode] = controller->cse.iocs.zoned[opcode] =
                    NVME_CMD_EFF_CSUPP | NVME_CMD_EFF_LBCC;
            }
        } else {
            controller->cse.iocs.nvm[opcode] = controller->cse.iocs.zoned[opcode] = 0;
        }
    }
}

static bool is_forced(const NvmeFtl *device, const NvmeRequest *write)
{
    return device->write_through ||
           (le16_to_cpu(((const NvmeRwCmd *)&write->cmd)->control) & NVME_RW_FUA);
}

uint16_t nvme_ftl_io_command(NvmeCtrl *controller, NvmeRequest *command)
{
    NvmeFtl *device = nvme_ftl_of(controller);
    uint8_t opcode = command->cmd.opcode;

    nvme_ftl_notice_polling(device, nvme_cq(command));
    if (!is_supported(device, opcode)) {
        return NVME_INVALID_OPCODE | NVME_DNR;
    }
    command->ns = nvme_ns(controller, le32_to_cpu(command->cmd.nsid));
    if (!command->ns && (opcode != NVME_CMD_FLUSH || command->cmd.nsid != NVME_NSID_BROADCAST)) {
        return nvme_ftl_check_nsid(device, command, false);
    }
    if (NVME_CMD_FLAGS_FUSE(command->cmd.flags)) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    nvme_ftl_count_towards_cut(device, io_commands[opcode].counts_towards);
    if (opcode == NVME_CMD_FLUSH || (io_commands[opcode].counts_towards == NVME_FTL_CUT_AT_WRITE &&
                                     is_forced(device, command))) {
        nvme_ftl_cut_if_struck(device);
    }
    if (device->is_cut_off || device->faults.is_fatal) {
        return NVME_NO_COMPLETE;
    }
    if (io_commands[opcode].has_one_range) {
        return read_or_write(device, command, io_commands[opcode].op, io_commands[opcode].flags);
    }
    if (opcode != NVME_CMD_FLUSH && ftl_sanitize_report(device->drive).is_running) {
        return NVME_FTL_SANITIZE_IN_PROGRESS;
    }
    return io_commands[opcode].run(device, command);
}
