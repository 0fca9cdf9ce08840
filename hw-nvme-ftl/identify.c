/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Identify data: what the profile says, and only the features that work. */
#include "qemu/osdep.h"

#include "qemu/cutils.h"

#include "device.h"
#include "guest-abi.h"

enum {
    DEALLOCATED_READS_ZEROES = 1 << 0,
    WRITE_ZEROES_DEALLOCATES = 1 << 3,
    PREFERRED_SIZES_VALID = 1 << 4,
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
    id->dlfeat = DEALLOCATED_READS_ZEROES | WRITE_ZEROES_DEALLOCATES;
    id->nsfeat = PREFERRED_SIZES_VALID;
    id->npwg = id->npwa = id->npdg = id->npda = preferred_size(device, "ftl.map_unit");
    id->nows = preferred_size(device, "nand.page_size");
}

static void init_controller(NvmeFtl *device)
{
    NvmeCtrl *controller = &device->controller;
    NvmeIdCtrl *id = &controller->id_ctrl;
    g_autofree char *model =
        g_strconcat("nvme-ftl ", ftl_config_text(device->config, "ftl.scheme"), NULL);

    strpadcpy((char *)id->mn, sizeof(id->mn), model, ' ');
    stq_le_p(id->tnvmcap, device->namespace.size);
    id->elpe = NVME_FTL_LOGGED_ERRORS - 1;
    id->nn = cpu_to_le32(1);
    id->oacs = cpu_to_le16(NVME_OACS_FORMAT);
    id->oncs = cpu_to_le16(NVME_ONCS_FEATURES | NVME_ONCS_TIMESTAMP);
    id->ocfs = 0;
    id->vwc = NVME_VWC_NSID_BROADCAST_SUPPORT;
    if (nvme_ftl_has_write_cache(device)) {
        id->vwc |= NVME_VWC_PRESENT;
    }

    controller->cse.acs[NVME_ADM_CMD_NS_ATTACHMENT] = 0;
    controller->cse.acs[NVME_ADM_CMD_DIRECTIVE_SEND] = 0;
    controller->cse.acs[NVME_ADM_CMD_DIRECTIVE_RECV] = 0;
    controller->cse.acs[FTL_ADMIN_RESET_COUNTERS] = NVME_CMD_EFF_CSUPP;
    controller->cse.acs[FTL_ADMIN_CUT_POWER] = NVME_CMD_EFF_CSUPP;
    nvme_ftl_advertise_io_commands(device);
}

void nvme_ftl_init_identify(NvmeFtl *device)
{
    init_namespace(device);
    init_controller(device);
}

uint64_t nvme_ftl_used_lbas(NvmeFtl *device)
{
    return ftl_health(device->drive, FTL_HEALTH_USED_BYTES) / device->namespace.lbasz;
}
