/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The admin commands that concern the drive. Queues and events stay with the stock controller. */
#include "qemu/osdep.h"

#include "device.h"
#include "guest-abi.h"

static bool abort_held_command(NvmeFtl *device, NvmeRequest *command, uint16_t *status)
{
    uint32_t dword10 = le32_to_cpu(command->cmd.cdw10);
    NvmeFtlRequest *request;

    QLIST_FOREACH (request, &device->requests, link) {
        if (request->command && request->command->sq->sqid == extract32(dword10, 0, 16) &&
            nvme_cid(request->command) == extract32(dword10, 16, 16)) {
            if (request->is_unanswered) {
                *status = NVME_NO_COMPLETE;
            } else {
                nvme_ftl_request_cancel(request, NVME_CMD_ABORT_REQ);
            }
            return true;
        }
    }
    return false;
}

static uint16_t cut_power(NvmeFtl *device, const NvmeRequest *command)
{
    if (le32_to_cpu(command->cmd.cdw10) != FTL_CUT_POWER_KEY) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    nvme_ftl_cut_power(device);
    return NVME_NO_COMPLETE;
}

static uint16_t shelve(NvmeFtl *device, NvmeRequest *command)
{
    char text[FTL_PHASE_TEXT_BYTES + 1] = {0};
    uint64_t duration_ns;
    uint16_t status =
        nvme_ftl_transfer(device, command, text, FTL_PHASE_TEXT_BYTES, NVME_TX_DIRECTION_TO_DEVICE);

    if (status == NVME_SUCCESS &&
        !(ftl_parse_time("the time", text, &duration_ns, &device->refusal) &&
          ftl_shelve(device->drive, duration_ns, &device->refusal))) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    return status;
}

static bool waits_for_sanitize(uint8_t opcode)
{
    return opcode == NVME_ADM_CMD_FORMAT_NVM || opcode == NVME_FTL_NAMESPACE_MANAGEMENT ||
           opcode == NVME_ADM_CMD_NS_ATTACHMENT || opcode == NVME_FTL_SANITIZE ||
           opcode == NVME_FTL_SELF_TEST || opcode == NVME_ADM_CMD_DIRECTIVE_SEND ||
           opcode == NVME_ADM_CMD_DIRECTIVE_RECV;
}

bool nvme_ftl_admin_command(NvmeCtrl *controller, NvmeRequest *command, uint16_t *status)
{
    NvmeFtl *device = nvme_ftl_of(controller);

    if (device->is_cut_off || device->faults.is_fatal) {
        *status = NVME_NO_COMPLETE;
        return true;
    }
    *status = NVME_SUCCESS;
    nvme_ftl_report_found(device);
    ftl_run_until(device->drive, nvme_ftl_now_ns());
    while (nvme_ftl_write_copies(device)) { /* so that none outlives its namespace */
    }
    nvme_ftl_log_start(device);
    if (waits_for_sanitize(command->cmd.opcode) && ftl_sanitize_report(device->drive).is_running) {
        *status = NVME_FTL_SANITIZE_IN_PROGRESS;
        return true;
    }
    switch (command->cmd.opcode) {
    case NVME_ADM_CMD_GET_LOG_PAGE:
        *status = nvme_ftl_get_log(device, command);
        return true;
    case NVME_ADM_CMD_IDENTIFY:
        return nvme_ftl_identify(device, command, status);
    case NVME_ADM_CMD_DELETE_CQ:
        nvme_ftl_forget_polling(device);
        return false;
    case NVME_ADM_CMD_ABORT:
        return abort_held_command(device, command, status);
    case NVME_ADM_CMD_GET_FEATURES:
    case NVME_ADM_CMD_SET_FEATURES:
        return nvme_ftl_feature(device, command, status);
    case NVME_ADM_CMD_DIRECTIVE_SEND:
    case NVME_ADM_CMD_DIRECTIVE_RECV:
        *status = nvme_ftl_directive(device, command);
        return true;
    case NVME_ADM_CMD_FORMAT_NVM:
        *status = nvme_ftl_format(device, command);
        return true;
    case NVME_FTL_NAMESPACE_MANAGEMENT:
        *status = nvme_ftl_manage_namespace(device, command);
        return true;
    case NVME_ADM_CMD_NS_ATTACHMENT:
        *status = nvme_ftl_attach_namespace(device, command);
        return true;
    case NVME_FTL_SANITIZE:
        *status = nvme_ftl_sanitize(device, command);
        return true;
    case NVME_FTL_SELF_TEST:
        *status = nvme_ftl_self_test(device, command);
        return true;
    case FTL_ADMIN_RESET_COUNTERS:
        ftl_reset_counters(device->drive);
        device->lateness = (NvmeFtlLateness){0};
        device->cpu_load = (NvmeFtlCpuLoad){0};
        device->pause = (NvmeFtlPause){0};
        if (!device->progress.timer) {
            nvme_ftl_restart_progress(device);
        }
        nvme_ftl_arm_cut(device);
        nvme_ftl_arm_faults(device);
        nvme_ftl_history_mark(device, "reset");
        return true;
    case FTL_ADMIN_PAUSE_COUNTERS:
        nvme_ftl_pause_counters(device, ldq_le_p(&command->cmd.cdw10));
        stq_le_p(&command->cqe, nvme_ftl_counted_for_ns(device));
        return true;
    case FTL_ADMIN_START_PHASE:
        *status = nvme_ftl_start_phase(device, command);
        return true;
    case FTL_ADMIN_REFUSAL:
        *status = nvme_ftl_send_refusal(device, command);
        return true;
    case FTL_ADMIN_FAULT:
        *status = nvme_ftl_fault_command(device, command);
        return true;
    case FTL_ADMIN_SHELVE:
        *status = shelve(device, command);
        return true;
    case FTL_ADMIN_CUT_POWER:
        *status = cut_power(device, command);
        return true;
    default:
        return false;
    }
}
