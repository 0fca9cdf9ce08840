/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Progress for whoever waits. The wall clock paces these lines, and nothing else. */
#include "qemu/osdep.h"

#include "qemu/error-report.h"
#include "qobject/qdict.h"
#include "qobject/qjson.h"
#include "qobject/qlist.h"
#include "qobject/qstring.h"

#include "device.h"

enum { REPORT_INTERVAL_MS = 500 };

static bool is_report_due(NvmeFtl *device)
{
    int64_t wall_ms = qemu_clock_get_ms(QEMU_CLOCK_REALTIME);

    if (wall_ms < device->progress.next_report_wall_ms) {
        return false;
    }
    device->progress.next_report_wall_ms = wall_ms + REPORT_INTERVAL_MS;
    return true;
}

void nvme_ftl_report_warnings(const NvmeFtl *device)
{
    if (device->options.progress) {
        return; /* the command line has shown them already */
    }
    g_autofree char *text = ftl_config_describe(device->config);
    g_autoptr(QDict) description = qobject_to(QDict, qobject_from_json(text, NULL));
    const QListEntry *warning;

    QLIST_FOREACH_ENTRY(qdict_get_qlist(description, "warnings"), warning)
    {
        warn_report("%s", qstring_get_str(qobject_to(QString, qlist_entry_obj(warning))));
    }
}

void nvme_ftl_report_preconditioning(void *device, uint64_t written_bytes, uint64_t expected_bytes)
{
    if (is_report_due(device)) {
        error_printf("nvme-ftl: preconditioning: %" PRIu64 " of %" PRIu64 " bytes\n", written_bytes,
                     expected_bytes);
    }
}

void nvme_ftl_report_found(NvmeFtl *device)
{
    if (device->options.progress && !device->progress.is_found) {
        device->progress.is_found = true;
        error_printf("nvme-ftl: the guest has found %s\n", device->controller.params.serial);
    }
}

void nvme_ftl_report_progress(const NvmeFtl *device)
{
    const NvmeFtlProgress *progress = &device->progress;
    bool is_held = device->pause.is_paused && device->pause.end_ns == FTL_NEVER;

    if (progress->timer) {
        error_printf("nvme-ftl: %s served %" PRIu64 " requests of %" PRIu64 " bytes in %" PRIu64
                     " ns%s\n",
                     device->controller.params.serial, progress->requests, progress->bytes,
                     nvme_ftl_now_ns() - progress->start_ns, is_held ? ", paused" : "");
    }
}

static void report_and_wait(void *opaque)
{
    NvmeFtl *device = opaque;

    nvme_ftl_report_progress(device);
    timer_mod(device->progress.timer, qemu_clock_get_ms(QEMU_CLOCK_REALTIME) + REPORT_INTERVAL_MS);
}

void nvme_ftl_restart_progress(NvmeFtl *device)
{
    NvmeFtlProgress *progress = &device->progress;

    progress->start_ns = nvme_ftl_now_ns();
    progress->bytes = 0;
    if (device->options.progress && !progress->timer) {
        progress->requests = 0;
        progress->timer = timer_new_ms(QEMU_CLOCK_REALTIME, report_and_wait, device);
        report_and_wait(device);
    }
}
