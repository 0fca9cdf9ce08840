/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The drive's namespaces as the stock controller holds them, and what Identify says of each. */
#include "qemu/osdep.h"

#include "system/block-backend.h"

#include "device.h"

enum {
    DEALLOCATED_READS_ZEROES = 1 << 0,
    WRITE_ZEROES_DEALLOCATES = 1 << 3,
    ATOMIC_SIZES_VALID = 1 << 1,
    PREFERRED_SIZES_VALID = 1 << 4,
    WRITE_PROTECTED = 1 << 0,
    OUI_BYTES = 3,
    SMALL_SECTOR_BYTES = 512,
    LARGE_SECTOR_BYTES = 4096,
};

uint64_t nvme_ftl_sector_bytes(const NvmeFtl *device, uint32_t format)
{
    uint64_t own_bytes = ftl_config_number(device->config, "host.lba_size");
    uint64_t other_bytes =
        own_bytes == SMALL_SECTOR_BYTES ? LARGE_SECTOR_BYTES : SMALL_SECTOR_BYTES;

    if (format == 0) {
        return own_bytes;
    }
    return format == 1 && ftl_allows_sector(device->drive, other_bytes) ? other_bytes : 0;
}

NvmeIdNs nvme_ftl_common_identity(const NvmeFtl *device)
{
    NvmeIdNs id = {.nlbaf = nvme_ftl_sector_bytes(device, 1) > 0};

    for (uint32_t format = 0; format <= id.nlbaf; format++) {
        id.lbaf[format].ds = ctz64(nvme_ftl_sector_bytes(device, format));
    }
    return id;
}

/* A size as Identify gives it: in logical blocks, less one. */
static uint16_t preferred_size(const NvmeFtl *device, const NvmeNamespace *namespace,
                               const char *key)
{
    uint64_t lbas = ftl_config_number(device->config, key) / namespace->lbasz;

    return cpu_to_le16(MIN(MAX(lbas, 1) - 1, UINT16_MAX));
}

static void describe(NvmeFtl *device, NvmeNamespace *namespace, const ftl_namespace *kept)
{
    NvmeIdNs *id = &namespace->id_ns;

    *id = nvme_ftl_common_identity(device);
    id->flbas = kept->lba_bytes != nvme_ftl_sector_bytes(device, 0);
    namespace->size = (int64_t)kept->size_bytes;
    namespace->lbasz = kept->lba_bytes;
    namespace->lbaf = id->lbaf[id->flbas];
    namespace->nlbaf = id->nlbaf + 1;
    namespace->id_ns_ind.nstat = NVME_ID_NS_IND_NSTAT_NRDY; /* "namespace ready" */
    namespace->id_ns_ind.nsattr = id->nsattr = device->faults.is_read_only ? WRITE_PROTECTED : 0;
    namespace->id_ns_ind.endgrpid = id->endgid = cpu_to_le16(NVME_FTL_ENDURANCE_GROUP);
    namespace->csi = nvme_ftl_is_zoned(device) ? NVME_CSI_ZONED : NVME_CSI_NVM;
    namespace->id_ns_zoned = nvme_ftl_is_zoned(device) ? &device->zones.id : NULL;

    id->nsze = id->ncap = cpu_to_le64(kept->size_bytes / kept->lba_bytes);
    stq_le_p(id->nvmcap, kept->capacity_bytes);
    id->dlfeat =
        DEALLOCATED_READS_ZEROES | (nvme_ftl_is_zoned(device) ? 0 : WRITE_ZEROES_DEALLOCATES);
    id->nsfeat = PREFERRED_SIZES_VALID;
    id->npwg = id->npwa = id->npdg = id->npda = preferred_size(device, namespace, "ftl.map_unit");
    id->nows = preferred_size(device, namespace, "nand.page_size");
    if (ftl_config_number(device->config, "host.atomic_write_size")) {
        id->nsfeat |= ATOMIC_SIZES_VALID;
        id->nawun = id->nawupf = preferred_size(device, namespace, "host.atomic_write_size");
        id->nabsn = id->nabspf = id->nawun; /* the boundaries that such a write must not cross */
    }
    id->mcl = cpu_to_le32(NVME_FTL_COPY_BYTES / kept->lba_bytes);
    id->mssrl = cpu_to_le16(NVME_FTL_COPY_BYTES / kept->lba_bytes);
    id->msrc = NVME_FTL_COPY_RANGES - 1;
}

/*
 * From the serial number and the namespace's generation alone, so that they last from run to run,
 * and no two namespaces share one.
 */
static void identify(NvmeFtl *device, NvmeNamespace *namespace, uint64_t generation)
{
    const NvmeCtrl *controller = &device->controller;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    struct {
        QemuUUID uuid;
        uint8_t vendor[8], eui64[8]; /* together, an NGUID */
    } ids;
    gsize size = sizeof(ids);
    uint64_t generation_le = cpu_to_le64(generation);

    g_checksum_update(checksum, (const guchar *)controller->params.serial, -1);
    g_checksum_update(checksum, (const guchar *)&generation_le,
                      generation ? sizeof(generation_le) : 0);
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

void nvme_ftl_update_namespaces(NvmeFtl *device)
{
    NvmeCtrl *controller = &device->controller;
    uint64_t free_bytes = nvme_ftl_capacity_bytes(device);

    device->namespace_count = 0;
    for (uint32_t nsid = 1; nsid <= FTL_MAX_NAMESPACES; nsid++) {
        const ftl_namespace *kept = ftl_find_namespace(device->drive, nsid);
        NvmeNamespace *namespace = &device->namespaces[nsid - 1];

        namespace->attached = kept && kept->is_attached;
        namespace->params.detached = !namespace->attached;
        controller->subsys->namespaces[nsid] = kept ? namespace : NULL;
        controller->namespaces[nsid] = namespace->attached ? namespace : NULL;
        if (!kept) {
            namespace->features.err_rec = 0;
            continue;
        }
        namespace->blkconf.blk = device->no_backend;
        namespace->params.nsid = nsid;
        namespace->ctrl = controller;
        describe(device, namespace, kept);
        identify(device, namespace, kept->generation);
        free_bytes -= kept->capacity_bytes;
        device->namespace_count++;
    }
    stq_le_p(controller->id_ctrl.unvmcap, free_bytes);
}

uint16_t nvme_ftl_check_nsid(NvmeFtl *device, const NvmeRequest *command, bool may_be_all)
{
    uint32_t nsid = le32_to_cpu(command->cmd.nsid);

    if (nvme_ns(&device->controller, nsid) || (may_be_all && nsid == NVME_NSID_BROADCAST)) {
        return NVME_SUCCESS;
    }
    return (nvme_ftl_is_nsid(device, nsid) ? NVME_INVALID_FIELD : NVME_INVALID_NSID) | NVME_DNR;
}

uint32_t nvme_ftl_lba_at(const NvmeFtl *device, uint64_t drive_bytes, uint64_t *lba)
{
    uint32_t nsid = ftl_namespace_at(device->drive, drive_bytes, lba);

    *lba = nsid ? *lba / device->namespaces[nsid - 1].lbasz : 0;
    return nsid;
}

uint64_t nvme_ftl_used_lbas(const NvmeFtl *device, uint32_t nsid)
{
    uint64_t bytes = ftl_namespace_used_bytes(device->drive, nsid);

    return bytes ? bytes / device->namespaces[nsid - 1].lbasz : 0;
}
