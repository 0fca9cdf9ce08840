/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Identify data: what the profile says, and only the features that work. */
#include "qemu/osdep.h"

#include "qemu/cutils.h"

#include "device.h"
#include "guest-abi.h"

enum {
    DEALLOCATED_READS_ZEROES = 1 << 0,
    WRITE_ZEROES_DEALLOCATES = 1 << 3,
    ATOMIC_SIZES_VALID = 1 << 1,
    PREFERRED_SIZES_VALID = 1 << 4,
    OUI_BYTES = 3,
};

/* A size as Identify gives it: in logical blocks, less one. */
static uint16_t preferred_size(const NvmeFtl *device, const char *key)
{
    uint64_t lbas = ftl_config_number(device->config, key) / device->namespace.lbasz;

    return cpu_to_le16(MIN(MAX(lbas, 1) - 1, UINT16_MAX));
}

static void init_namespace(NvmeFtl *device)
{
    NvmeNamespace *namespace = &device->namespace;
    NvmeIdNs *id = &namespace->id_ns;
    uint64_t capacity_bytes = ftl_config_number(device->config, "capacity_bytes");

    namespace->csi = NVME_CSI_NVM;
    namespace->size = (int64_t)capacity_bytes;
    namespace->lbasz = ftl_config_number(device->config, "host.lba_size");
    namespace->lbaf.ds = ctz64(namespace->lbasz);
    namespace->nlbaf = 1;
    namespace->id_ns_ind.nstat = NVME_ID_NS_IND_NSTAT_NRDY; /* "namespace ready" */

    id->lbaf[0] = namespace->lbaf;
    id->nsze = id->ncap = cpu_to_le64(capacity_bytes / namespace->lbasz);
    stq_le_p(id->nvmcap, capacity_bytes);
    id->dlfeat =
        DEALLOCATED_READS_ZEROES | (nvme_ftl_is_zoned(device) ? 0 : WRITE_ZEROES_DEALLOCATES);
    id->nsfeat = PREFERRED_SIZES_VALID;
    id->npwg = id->npwa = id->npdg = id->npda = preferred_size(device, "ftl.map_unit");
    id->nows = preferred_size(device, "nand.page_size");
    if (ftl_config_number(device->config, "host.atomic_write_size")) {
        id->nsfeat |= ATOMIC_SIZES_VALID;
        id->nawun = id->nawupf = preferred_size(device, "host.atomic_write_size");
        id->nabsn = id->nabspf = id->nawun; /* the boundaries that such a write must not cross */
    }
}

/* From the serial number alone, so that they last from run to run, and no two drives share one. */
static void init_identifiers(NvmeFtl *device)
{
    const NvmeCtrl *controller = &device->controller;
    NvmeNamespace *namespace = &device->namespace;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    struct {
        QemuUUID uuid;
        uint8_t vendor[8], eui64[8]; /* together, an NGUID */
    } ids;
    gsize size = sizeof(ids);

    g_checksum_update(checksum, (const guchar *)controller->params.serial, -1);
    g_checksum_get_digest(checksum, (guint8 *)&ids, &size);
    ids.uuid.data[6] = deposit32(ids.uuid.data[6], 4, 4, 8); /* RFC 9562's version for a hash */
    ids.uuid.data[8] = deposit32(ids.uuid.data[8], 6, 2, 2); /* and its variant */
    for (size_t i = 0; i < OUI_BYTES; i++) {
        ids.eui64[i] = controller->id_ctrl.ieee[OUI_BYTES - 1 - i];
    }

    memcpy(namespace->id_ns.nguid, ids.vendor, sizeof(ids.vendor));
    memcpy(namespace->id_ns.nguid + sizeof(ids.vendor), ids.eui64, sizeof(ids.eui64));
    memcpy(&namespace->id_ns.eui64, ids.eui64, sizeof(ids.eui64));
    memcpy(namespace->params.nguid.data, namespace->id_ns.nguid, sizeof(namespace->id_ns.nguid));
    namespace->params.eui64 = ldq_be_p(ids.eui64);
    namespace->params.uuid = ids.uuid;
}

static void init_controller(NvmeFtl *device)
{
    NvmeCtrl *controller = &device->controller;
    NvmeIdCtrl *id = &controller->id_ctrl;
    g_autofree char *model =
        g_strconcat("nvme-ftl ", ftl_config_text(device->config, "ftl.scheme"), NULL);

    strpadcpy((char *)id->mn, sizeof(id->mn), model, ' ');
    strpadcpy((char *)id->fr, sizeof(id->fr), ftl_version(), ' ');
    stq_le_p(id->tnvmcap, device->namespace.size);
    id->elpe = NVME_FTL_LOGGED_ERRORS - 1;
    id->nn = cpu_to_le32(1);
    id->oacs = cpu_to_le16(NVME_OACS_FORMAT);
    id->oncs = cpu_to_le16(NVME_ONCS_FEATURES | NVME_ONCS_TIMESTAMP);
    id->ocfs = 0;
    id->ctratt &= ~cpu_to_le32(NVME_CTRATT_ELBAS);
    id->sgls &= ~cpu_to_le32(NVME_CTRL_SGLS_MPTR_SGL);
    controller->params.vsl = 0; /* or Identify would give a size for Verify */
    id->vwc = NVME_VWC_NSID_BROADCAST_SUPPORT;
    if (nvme_ftl_has_write_cache(device)) {
        id->vwc |= NVME_VWC_PRESENT;
    }

    controller->cse.acs[NVME_ADM_CMD_NS_ATTACHMENT] = 0;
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
    init_namespace(device);
    nvme_ftl_init_zones(device);
    init_identifiers(device);
    init_controller(device);
    nvme_ftl_init_fdp(device);
}

uint64_t nvme_ftl_used_lbas(NvmeFtl *device)
{
    return ftl_health(device->drive, FTL_HEALTH_ALLOCATED_BYTES) / device->namespace.lbasz;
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
    bool is_listed = device->fdp.handles &&
                     extract32(le32_to_cpu(command->cmd.cdw11), 0, 16) <= NVME_FTL_ENDURANCE_GROUP;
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

/* The stock controller always answers for zones, an endurance group and 256 namespaces. */
bool nvme_ftl_identify(NvmeFtl *device, NvmeRequest *command, uint16_t *status)
{
    const NvmeIdentify *fields = (const NvmeIdentify *)&command->cmd;

    if (is_about_a_command_set(fields->cns) && !nvme_ftl_has_command_set(device, fields->csi)) {
        *status = NVME_INVALID_FIELD | NVME_DNR;
    } else if (is_about_a_namespace(fields->cns) && !nvme_ftl_is_addressed(command)) {
        *status = NVME_INVALID_NSID | NVME_DNR;
    } else if (fields->cns == NVME_ID_CNS_IO_COMMAND_SET) {
        *status = send_list(device, command, 1 << NVME_CSI_NVM | 1 << device->namespace.csi);
    } else if (fields->cns == NVME_ID_CNS_CS_CTRL && nvme_ftl_is_zoned(device)) {
        *status = send_list(device, command, 0); /* Linux takes a limit on trims for support */
    } else if (fields->cns == NVME_ID_CNS_ENDURANCE_GROUP_LIST) {
        *status = send_endurance_groups(device, command);
    } else {
        device->namespace.id_ns.nuse = cpu_to_le64(nvme_ftl_used_lbas(device));
        return false;
    }
    return true;
}
