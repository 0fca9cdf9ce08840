/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Arms the drive's faults, and acts out those that take the whole controller down. */
#include "qemu/osdep.h"

#include "chardev/char.h"
#include "qemu/cutils.h"
#include "qemu/error-report.h"
#include "system/system.h"

#include "device.h"
#include "guest-abi.h"

static GStrv given_specs(const NvmeFtl *device)
{
    return g_strsplit(device->options.fault ?: "", ";", -1);
}

bool nvme_ftl_check_faults(NvmeFtl *device, ftl_error *error)
{
    g_auto(GStrv) specs = given_specs(device);

    for (char **spec = specs; *spec; spec++) {
        if (!ftl_check_fault(device->config, *spec, error)) {
            return false;
        }
    }
    return true;
}

void nvme_ftl_arm_faults(NvmeFtl *device)
{
    g_auto(GStrv) specs = given_specs(device);
    ftl_error error;

    for (char **spec = specs; *spec && !device->faults.are_armed; spec++) {
        if (ftl_arm_fault(device->drive, *spec, &error)) {
            device->faults.has_had_any = true;
        } else {
            error_report("nvme-ftl: error: %s", error.message);
        }
    }
    device->faults.are_armed = true;
}

uint16_t nvme_ftl_fault_command(NvmeFtl *device, NvmeRequest *command)
{
    char spec[FTL_FAULT_TEXT_BYTES + 1] = {0};
    uint16_t status =
        nvme_ftl_transfer(device, command, spec, FTL_FAULT_TEXT_BYTES, NVME_TX_DIRECTION_TO_DEVICE);

    if (status != NVME_SUCCESS) {
        return status;
    }
    if (strcmp(spec, "clear") == 0) {
        ftl_clear_faults(device->drive);
    } else if (ftl_arm_fault(device->drive, spec, &device->refusal)) {
        device->faults.has_had_any = true;
    } else {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    return NVME_SUCCESS;
}

static uint64_t read_all_ones(void *opaque, hwaddr offset, unsigned size)
{
    return UINT64_MAX;
}

static void ignore_write(void *opaque, hwaddr offset, uint64_t value, unsigned size)
{
}

/* Without its link the drive answers nothing, and reads from it give all ones, as on a real bus. */
void nvme_ftl_set_link(NvmeFtl *device, bool is_up)
{
    static const MemoryRegionOps nobody = {.read = read_all_ones, .write = ignore_write};
    MemoryRegion *bar = &device->controller.bar0;
    MemoryRegion *absence = &device->faults.absence;

    if (!absence->container) {
        memory_region_init_io(absence, OBJECT(device), &nobody, NULL, "absence",
                              memory_region_size(bar));
        memory_region_add_subregion_overlap(bar, 0, absence, 1);
    }
    memory_region_set_enabled(absence, !is_up);
    PCI_DEVICE(device)->enabled = is_up;
    device->faults.is_fatal = true;
    if (is_up) {
        pci_device_reset(PCI_DEVICE(device));
    }
}

/* The drive loses its power too. With no slot to tell Linux, our own guest's init removes it. */
static void unplug(NvmeFtl *device)
{
    device->is_cut_off = true;
    nvme_ftl_set_link(device, false);
    if (!nvme_ftl_leave_slot(device) && object_resolve_path_type("", "nvme-ftl-port", NULL) &&
        serial_hd(1)) {
        qemu_chr_be_write(serial_hd(1), (const uint8_t[]){FTL_LINE_UNPLUGGED, '\n'}, 2);
    }
}

void nvme_ftl_act_out_failure(NvmeFtl *device)
{
    NvmeBar *registers = &device->controller.bar;
    ftl_failure failure = ftl_take_failure(device->drive);

    if (failure == FTL_FATAL) {
        device->faults.is_fatal = true;
        stl_le_p(&registers->csts, ldl_le_p(&registers->csts) | NVME_CSTS_FAILED);
    } else if (failure == FTL_UNPLUGGED) {
        unplug(device);
    }
}

void nvme_ftl_cut_if_struck(NvmeFtl *device)
{
    if (device->options.cut_after_fault && ftl_health(device->drive, FTL_HEALTH_STRIKES) > 0) {
        nvme_ftl_cut_power(device);
    }
}

static int end_faults(Object *object, void *unused)
{
    NvmeFtl *device = (NvmeFtl *)object_dynamic_cast(object, TYPE_NVME_FTL);

    if (device && device->drive && !device->is_cut_off) {
        if (device->faults.has_had_any) { /* so that a recording has the time at which they ended */
            ftl_run_until(device->drive, nvme_ftl_now_ns());
        }
        ftl_clear_faults(device->drive);
        nvme_ftl_cut_if_struck(device);
    }
    return 0;
}

void nvme_ftl_end_all_faults(void)
{
    object_child_foreach_recursive(object_get_root(), end_faults, NULL);
}
