/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Get Features and Set Features: which features exist, and those that concern the drive. */
#include "qemu/osdep.h"

#include "device.h"

enum { TIME_LIMIT_MASK = 0xffff, SANITIZE_CONFIG = 0x17 };

static uint16_t write_cache(NvmeFtl *device, NvmeRequest *command)
{
    uint32_t dword10 = le32_to_cpu(command->cmd.cdw10);

    if (!nvme_ftl_has_write_cache(device)) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    if (command->cmd.opcode == NVME_ADM_CMD_GET_FEATURES) {
        uint32_t select = NVME_GETFEAT_SELECT(dword10);
        bool is_enabled = select != NVME_GETFEAT_SELECT_CURRENT || !device->write_through;

        command->cqe.result =
            cpu_to_le32(select == NVME_GETFEAT_SELECT_CAP ? NVME_FEAT_CAP_CHANGE : is_enabled);
        return NVME_SUCCESS;
    }
    if (NVME_SETFEAT_SAVE(dword10)) {
        return NVME_FID_NOT_SAVEABLE | NVME_DNR;
    }
    /* With the cache off a Flush has no effect (Base 7.2), so nothing may stay in it. */
    device->write_through = !(le32_to_cpu(command->cmd.cdw11) & 1);
    return device->write_through ? nvme_ftl_request_whole_drive(device, command, FTL_FLUSH)
                                 : NVME_SUCCESS;
}

/* The stock controller drops the time limit unless reads of deallocated blocks can be errors. */
static uint16_t set_error_recovery(NvmeFtl *device, const NvmeRequest *command)
{
    uint32_t value = le32_to_cpu(command->cmd.cdw11);
    uint32_t nsid = le32_to_cpu(command->cmd.nsid);
    uint16_t status = nvme_ftl_check_nsid(device, command, true);

    if (NVME_SETFEAT_SAVE(le32_to_cpu(command->cmd.cdw10))) {
        return NVME_FID_NOT_SAVEABLE | NVME_DNR;
    }
    if (status != NVME_SUCCESS || NVME_ERR_REC_DULBE(value)) {
        return status ?: NVME_INVALID_FIELD | NVME_DNR;
    }
    for (uint32_t each = 1; each <= FTL_MAX_NAMESPACES; each++) {
        if (nsid == each || nsid == NVME_NSID_BROADCAST) {
            device->namespaces[each - 1].features.err_rec = value & TIME_LIMIT_MASK;
        }
    }
    return NVME_SUCCESS;
}

bool nvme_ftl_feature(NvmeFtl *device, NvmeRequest *command, uint16_t *status)
{
    switch (NVME_GETSETFEAT_FID(le32_to_cpu(command->cmd.cdw10))) {
    case NVME_POWER_MANAGEMENT:
    case NVME_TEMPERATURE_THRESHOLD:
    case NVME_FTL_FEATURE_APST:
        return nvme_ftl_power_feature(device, command, status);
    case NVME_ARBITRATION:
    case NVME_NUMBER_OF_QUEUES:
    case NVME_INTERRUPT_COALESCING:
    case NVME_INTERRUPT_VECTOR_CONF:
    case NVME_WRITE_ATOMICITY:
    case NVME_ASYNCHRONOUS_EVENT_CONF:
    case NVME_TIMESTAMP:
    case NVME_HOST_BEHAVIOR_SUPPORT:
    case NVME_COMMAND_SET_PROFILE:
        return false;
    case NVME_ERROR_RECOVERY:
        if (command->cmd.opcode == NVME_ADM_CMD_GET_FEATURES) {
            return false;
        }
        *status = set_error_recovery(device, command);
        return true;
    case SANITIZE_CONFIG: /* 0: a sanitize that must not deallocate is an error */
        *status = command->cmd.opcode == NVME_ADM_CMD_GET_FEATURES
                      ? NVME_SUCCESS
                      : NVME_FEAT_NOT_CHANGEABLE | NVME_DNR;
        return true;
    case NVME_FDP_MODE:
    case NVME_FDP_EVENTS:
        *status = nvme_ftl_fdp_feature(device, command);
        return true;
    case NVME_VOLATILE_WRITE_CACHE:
        *status = write_cache(device, command);
        return true;
    default:
        *status = NVME_INVALID_FIELD | NVME_DNR;
        return true;
    }
}

void nvme_ftl_reset_features(NvmeFtl *device)
{
    nvme_ftl_reset_power_states(device);
    device->write_through = false;
    for (size_t i = 0; i < FTL_MAX_NAMESPACES; i++) {
        device->namespaces[i].features.err_rec = 0;
    }
}
