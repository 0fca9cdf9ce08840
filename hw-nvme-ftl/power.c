/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Power cuts and shutdowns. A cut stops the whole machine: every drive and every CPU, at the same
 * instant.
 *
 * A shutdown is a flush, but the drive rests after it, so that the machine's end is in no figure.
 * The flush is made up for when it matters: a cut saves such a drive as if it still had power, and
 * a reset has it flush first.
 */
#include "qemu/osdep.h"

#include "hw/core/cpu.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/error-report.h"
#include "system/runstate.h"

#include "device.h"

static bool parse_count(const char *text, const char *prefix, uint64_t *count)
{
    const char *rest;

    return strstart(text, prefix, &rest) && parse_uint_full(rest, 10, count) == 0;
}

bool nvme_ftl_parse_cut(NvmeFtlCut *cut, const char *text, Error **errp)
{
    ftl_error error;

    if (!text) {
        return true;
    }
    if (parse_count(text, "write:", &cut->left)) {
        cut->kind = NVME_FTL_CUT_AT_WRITE;
    } else if (parse_count(text, "flush:", &cut->left)) {
        cut->kind = NVME_FTL_CUT_AT_FLUSH;
    } else if (ftl_parse_time("power-cut", text, &cut->left, &error)) {
        cut->kind = NVME_FTL_CUT_AT_TIME;
    }
    if (cut->kind == NVME_FTL_CUT_NEVER || cut->left == 0) {
        error_setg(errp, "power-cut: '%s' is none of write:N, flush:N and a time like 1500us",
                   text);
        return false;
    }
    return true;
}

static int stop_drive(Object *object, void *unused)
{
    NvmeFtl *device = (NvmeFtl *)object_dynamic_cast(object, TYPE_NVME_FTL);

    if (device && device->drive && !device->is_cut_off) {
        ftl_run_until(device->drive, nvme_ftl_now_ns());
        device->is_cut_off = true;
    }
    return 0;
}

void nvme_ftl_cut_power(NvmeFtl *device)
{
    CPUState *cpu;

    if (device->is_cut_off) {
        return;
    }
    object_child_foreach_recursive(object_get_root(), stop_drive, NULL);
    CPU_FOREACH(cpu)
    {
        cpu_pause(cpu);
    }
    error_printf("nvme-ftl: power cut after %" PRIu64 " ns\n",
                 nvme_ftl_now_ns() - device->cut.armed_ns);
    qemu_system_shutdown_request(SHUTDOWN_CAUSE_GUEST_SHUTDOWN);
}

void nvme_ftl_shut_down(NvmeCtrl *controller)
{
    NvmeFtl *device = nvme_ftl_of(controller);

    nvme_ftl_fork_due_cuts(device);
    device->shutdown_ns = nvme_ftl_now_ns();
    nvme_ftl_history_mark(device, "shutdown");
}

void nvme_ftl_finish_shutdown(NvmeFtl *device)
{
    if (nvme_ftl_has_write_cache(device)) {
        nvme_ftl_request_own_flush(device, device->shutdown_ns);
    }
}

void nvme_ftl_arm_cut(NvmeFtl *device)
{
    NvmeFtlCut *cut = &device->cut;

    if (!cut->is_armed) {
        cut->is_armed = true;
        cut->armed_ns = nvme_ftl_now_ns();
    }
}

uint64_t nvme_ftl_cut_due_ns(const NvmeFtl *device)
{
    const NvmeFtlCut *cut = &device->cut;

    return cut->is_armed && cut->kind == NVME_FTL_CUT_AT_TIME ? cut->armed_ns + cut->left
                                                              : FTL_NEVER;
}

void nvme_ftl_count_towards_cut(NvmeFtl *device, NvmeFtlCutKind kind)
{
    NvmeFtlCut *cut = &device->cut;

    if (cut->is_armed && kind != NVME_FTL_CUT_NEVER && cut->kind == kind && --cut->left == 0) {
        nvme_ftl_cut_power(device);
    }
}
