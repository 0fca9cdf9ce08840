/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Identify data: what the profile says, and only the features that work. */
#include "qemu/osdep.h"

#include "qemu/cutils.h"

#include "device.h"
#include "guest-abi.h"

enum {
    SELF_TEST_SUPPORTED = 1 << 4,
    TELEMETRY_SUPPORTED = 1 << 3,
    EVENT_LOG_SUPPORTED = 1 << 4,
    EVENT_LOG_SIZE_OFFSET = 352, /* of PELS, in units of 64 KiB */
    CRYPTO_ERASE_SUPPORTED = 1 << 2,
    ALL_SANITIZE_ACTIONS = 7,
    NO_DEALLOCATE_INHIBITED = 1 << 29,
    MEDIA_UNCHANGED_AFTER_SANITIZE = 1 << 30,
    NO_OTHER_COMMAND_TO_ITS_NAMESPACE = 1 << 16,
    NO_OTHER_COMMAND = 2 << 16,
};

static void advertise_management(NvmeFtl *device)
{
    NvmeIdCtrl *id = &device->controller.id_ctrl;
    uint32_t *effects = device->controller.cse.acs;
    uint64_t test_ns = ftl_test_report(device->drive).nominal_ns;

    id->nn = cpu_to_le32(ftl_most_namespaces(device->drive));
    id->oacs = cpu_to_le16(NVME_OACS_FORMAT | NVME_OACS_NMS | SELF_TEST_SUPPORTED);
    id->fna = CRYPTO_ERASE_SUPPORTED;
    id->sanicap = cpu_to_le32(ALL_SANITIZE_ACTIONS | NO_DEALLOCATE_INHIBITED |
                              MEDIA_UNCHANGED_AFTER_SANITIZE);
    id->edstt = cpu_to_le16(MIN(DIV_ROUND_UP(60 * test_ns, NVME_FTL_HOUR_NS), UINT16_MAX));
    id->lpa |= TELEMETRY_SUPPORTED | EVENT_LOG_SUPPORTED;
    stl_le_p((uint8_t *)id + EVENT_LOG_SIZE_OFFSET, 1);
    id->ctratt |= cpu_to_le32(NVME_CTRATT_ENDGRPS);
    id->endgidmax = cpu_to_le16(NVME_FTL_ENDURANCE_GROUP);

    effects[NVME_FTL_SELF_TEST] = NVME_CMD_EFF_CSUPP;
    effects[NVME_FTL_SANITIZE] = NVME_CMD_EFF_CSUPP | NVME_CMD_EFF_LBCC | NO_OTHER_COMMAND;
    effects[NVME_ADM_CMD_FORMAT_NVM] |= NVME_CMD_EFF_NCC | NO_OTHER_COMMAND_TO_ITS_NAMESPACE;
    effects[NVME_ADM_CMD_NS_ATTACHMENT] = NVME_CMD_EFF_CSUPP | NVME_CMD_EFF_NIC;
    effects[NVME_FTL_NAMESPACE_MANAGEMENT] = NVME_CMD_EFF_CSUPP | NVME_CMD_EFF_LBCC |
                                             NVME_CMD_EFF_NIC | NO_OTHER_COMMAND_TO_ITS_NAMESPACE;
}

static void init_controller(NvmeFtl *device)
{
    NvmeCtrl *controller = &device->controller;
    NvmeIdCtrl *id = &controller->id_ctrl;
    const char *model = ftl_config_text(device->config, "host.model");
    g_autofree char *by_scheme =
        g_strconcat("nvme-ftl ", ftl_config_text(device->config, "ftl.scheme"), NULL);

    strpadcpy((char *)id->mn, sizeof(id->mn), g_str_equal(model, "auto") ? by_scheme : model, ' ');
    strpadcpy((char *)id->fr, sizeof(id->fr), ftl_version(), ' ');
    stq_le_p(id->tnvmcap, ftl_config_number(device->config, "capacity_bytes"));
    id->elpe = NVME_FTL_LOGGED_ERRORS - 1;
    id->oncs = cpu_to_le16(NVME_ONCS_FEATURES | NVME_ONCS_TIMESTAMP);
    id->ocfs = cpu_to_le16(NVME_OCFS_COPY_FORMAT_0);
    id->ctratt &= ~cpu_to_le32(NVME_CTRATT_ELBAS);
    id->sgls &= ~cpu_to_le32(NVME_CTRL_SGLS_MPTR_SGL);
    controller->params.vsl = 0; /* Verify moves no data, and so has no limit */
    id->vwc = NVME_VWC_NSID_BROADCAST_SUPPORT;
    if (nvme_ftl_has_write_cache(device)) {
        id->vwc |= NVME_VWC_PRESENT;
    }

    advertise_management(device);
    controller->cse.acs[NVME_ADM_CMD_DIRECTIVE_SEND] = 0;
    controller->cse.acs[NVME_ADM_CMD_DIRECTIVE_RECV] = 0;
    controller->cse.acs[FTL_ADMIN_RESET_COUNTERS] = NVME_CMD_EFF_CSUPP;
    controller->cse.acs[FTL_ADMIN_PAUSE_COUNTERS] = NVME_CMD_EFF_CSUPP;
    controller->cse.acs[FTL_ADMIN_START_PHASE] = NVME_CMD_EFF_CSUPP;
    controller->cse.acs[FTL_ADMIN_REFUSAL] = NVME_CMD_EFF_CSUPP;
    controller->cse.acs[FTL_ADMIN_FAULT] = NVME_CMD_EFF_CSUPP;
    controller->cse.acs[FTL_ADMIN_SHELVE] = NVME_CMD_EFF_CSUPP;
    controller->cse.acs[FTL_ADMIN_CUT_POWER] = NVME_CMD_EFF_CSUPP;
    nvme_ftl_advertise_io_commands(device);
}

void nvme_ftl_init_identify(NvmeFtl *device)
{
    init_controller(device);
    nvme_ftl_init_zones(device);
    nvme_ftl_init_fdp(device);
    nvme_ftl_update_namespaces(device);
}

/* A structure that is zero but for its first byte. */
static uint16_t send_list(NvmeFtl *device, NvmeRequest *command, uint8_t first)
{
    uint8_t list[NVME_IDENTIFY_DATA_SIZE] = {first};

    return nvme_ftl_transfer(device, command, list, sizeof(list), NVME_TX_DIRECTION_FROM_DEVICE);
}

/* A count, and then those from the identifier in the command up. */
static uint16_t send_endurance_groups(NvmeFtl *device, NvmeRequest *command)
{
    bool is_listed = extract32(le32_to_cpu(command->cmd.cdw11), 0, 16) <= NVME_FTL_ENDURANCE_GROUP;
    uint8_t list[NVME_IDENTIFY_DATA_SIZE] = {is_listed, 0, is_listed * NVME_FTL_ENDURANCE_GROUP};

    return nvme_ftl_transfer(device, command, list, sizeof(list), NVME_TX_DIRECTION_FROM_DEVICE);
}

static bool is_about_a_command_set(uint8_t structure)
{
    return structure == NVME_ID_CNS_CS_NS || structure == NVME_ID_CNS_CS_CTRL ||
           structure == NVME_ID_CNS_CS_NS_ACTIVE_LIST || structure == NVME_ID_CNS_CS_NS_PRESENT ||
           structure == NVME_ID_CNS_CS_NS_PRESENT_LIST;
}

static bool is_about_a_namespace(uint8_t structure)
{
    return structure == NVME_ID_CNS_NS || structure == NVME_ID_CNS_NS_DESCR_LIST ||
           structure == NVME_ID_CNS_CS_NS || structure == NVME_ID_CNS_CS_IND_NS ||
           structure == NVME_ID_CNS_NS_PRESENT || structure == NVME_ID_CNS_CS_NS_PRESENT ||
           structure == NVME_ID_CNS_CS_IND_NS_ALLOCATED;
}

/* The stock controller always answers for zones and 256 namespaces, and has no endurance group. */
bool nvme_ftl_identify(NvmeFtl *device, NvmeRequest *command, uint16_t *status)
{
    const NvmeIdentify *fields = (const NvmeIdentify *)&command->cmd;
    uint32_t nsid = le32_to_cpu(fields->nsid);
    bool is_common = nsid == NVME_NSID_BROADCAST && fields->cns == NVME_ID_CNS_NS;

    if (is_about_a_command_set(fields->cns) && !nvme_ftl_has_command_set(device, fields->csi)) {
        *status = NVME_INVALID_FIELD | NVME_DNR;
    } else if (is_common) {
        NvmeIdNs common = nvme_ftl_common_identity(device);

        *status = nvme_ftl_transfer(device, command, &common, sizeof(common),
                                    NVME_TX_DIRECTION_FROM_DEVICE);
    } else if (is_about_a_namespace(fields->cns) && !nvme_ftl_is_nsid(device, nsid)) {
        *status = NVME_INVALID_NSID | NVME_DNR;
    } else if (fields->cns == NVME_ID_CNS_IO_COMMAND_SET) {
        *status = send_list(device, command,
                            1 << NVME_CSI_NVM | nvme_ftl_is_zoned(device) << NVME_CSI_ZONED);
    } else if (fields->cns == NVME_ID_CNS_CS_CTRL && nvme_ftl_is_zoned(device)) {
        *status = send_list(device, command, 0); /* Linux takes a limit on trims for support */
    } else if (fields->cns == NVME_ID_CNS_ENDURANCE_GROUP_LIST) {
        *status = send_endurance_groups(device, command);
    } else {
        if (is_about_a_namespace(fields->cns)) {
            device->namespaces[nsid - 1].id_ns.nuse = cpu_to_le64(nvme_ftl_used_lbas(device, nsid));
        }
        return false;
    }
    return true;
}
