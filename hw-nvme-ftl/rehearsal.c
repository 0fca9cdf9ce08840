/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * x-rehearsal=FOLDER lets one run of a guest serve many power cuts, for `crash-test`.
 *
 * FOLDER/times lists the cuts, in order, as nanoseconds into the job. For each, a child process
 * cuts the power of its own copy of the drive, and saves the wreckage as FOLDER/TIME-BYTES.img.
 * BYTES is how much of FOLDER/console.log the guest had printed. The last cut is also a real one.
 *
 * A timer of its own would change the guest's run. So a cut is taken just before the drive next
 * moves on: nothing has reached or left the drive in between.
 */
#include "qemu/osdep.h"

#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/error-report.h"

#include <sys/wait.h>

#include "device.h"

bool nvme_ftl_load_rehearsal(NvmeFtl *device, Error **errp)
{
    if (!device->options.rehearsal) {
        return true;
    }
    g_autofree char *path = g_build_filename(device->options.rehearsal, "times", NULL);
    g_autofree char *text = NULL;
    uint64_t time_ns;

    if (!g_file_get_contents(path, &text, NULL, NULL)) {
        error_setg(errp, "x-rehearsal: cannot read %s", path);
        return false;
    }
    device->rehearsed_ns = g_array_new(false, false, sizeof(time_ns));
    for (const char *rest = text; parse_uint(rest, &rest, 10, &time_ns) == 0;) {
        g_array_append_val(device->rehearsed_ns, time_ns);
    }
    return true;
}

static bool save_wreckage(NvmeFtl *device, uint64_t time_ns)
{
    const char *folder = device->options.rehearsal;
    g_autofree char *console = g_build_filename(folder, "console.log", NULL);
    struct stat printed = {0};
    ftl_error error;

    stat(console, &printed);
    g_autofree char *path =
        g_strdup_printf("%s/%" PRIu64 "-%jd.img", folder, time_ns, (intmax_t)printed.st_size);

    device->is_cut_off = true; /* a child has none of the guest's memory to complete into */
    ftl_run_until(device->drive, device->cut.armed_ns + time_ns);
    if (ftl_cut_power(device->drive, &error) && ftl_drive_save_as(device->drive, path, &error)) {
        return true;
    }
    error_report("nvme-ftl: error: %s", error.message);
    return false;
}

static bool save_wreckage_in_child(NvmeFtl *device, uint64_t time_ns)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        _exit(save_wreckage(device, time_ns) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    return child > 0 && RETRY_ON_EINTR(waitpid(child, &status, 0)) == child && status == 0;
}

void nvme_ftl_rehearse_due_cuts(NvmeFtl *device)
{
    GArray *times_ns = device->rehearsed_ns;

    while (times_ns && device->cut.is_armed && !device->is_cut_off) {
        if (device->rehearsals_done == times_ns->len) {
            nvme_ftl_cut_power(device);
            return;
        }
        uint64_t time_ns = g_array_index(times_ns, uint64_t, device->rehearsals_done);
        if (time_ns > nvme_ftl_now_ns() - device->cut.armed_ns) {
            return;
        }
        if (!save_wreckage_in_child(device, time_ns)) {
            error_report("nvme-ftl: error: cannot save the drive as a cut would leave it");
            nvme_ftl_cut_power(device);
        }
        device->rehearsals_done++;
    }
}
