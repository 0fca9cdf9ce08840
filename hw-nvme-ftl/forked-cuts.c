/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * x-forked-cuts=FOLDER lets one run of a guest serve many power cuts, for `crash-test`.
 *
 * FOLDER/times lists the cuts, in order, as nanoseconds into the first drive's job. For each, a
 * child process cuts the power of its own copy of every drive that has this property, and saves
 * drive N as FOLDER/TIME-BYTES-N.img. BYTES is how much of FOLDER/console.log the guest had
 * printed. The last cut is also a real one.
 *
 * A timer of its own would change the guest's run. So a cut is taken just before any drive next
 * moves on, or the machine ends: nothing has reached or left one in between.
 */
#include "qemu/osdep.h"

#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/error-report.h"

#include <sys/wait.h>

#include "device.h"

/* One for the machine, as its power is. */
static struct {
    GPtrArray *devices;
    GArray *times_ns;
    unsigned done;
} forked_cuts;

bool nvme_ftl_load_forked_cuts(NvmeFtl *device, Error **errp)
{
    if (!device->options.forked_cuts) {
        return true;
    }
    if (!forked_cuts.devices) {
        g_autofree char *path = g_build_filename(device->options.forked_cuts, "times", NULL);
        g_autofree char *text = NULL;
        uint64_t time_ns;

        if (!g_file_get_contents(path, &text, NULL, NULL)) {
            error_setg(errp, "x-forked-cuts: cannot read %s", path);
            return false;
        }
        forked_cuts.devices = g_ptr_array_new();
        forked_cuts.times_ns = g_array_new(false, false, sizeof(time_ns));
        for (const char *rest = text; parse_uint(rest, &rest, 10, &time_ns) == 0;) {
            g_array_append_val(forked_cuts.times_ns, time_ns);
        }
    }
    g_ptr_array_add(forked_cuts.devices, device);
    return true;
}

static bool save_post_cut_images(const NvmeFtl *first, uint64_t time_ns)
{
    const char *folder = first->options.forked_cuts;
    g_autofree char *console = g_build_filename(folder, "console.log", NULL);
    struct stat printed = {0};
    ftl_error error;

    stat(console, &printed);
    for (unsigned i = 0; i < forked_cuts.devices->len; i++) {
        NvmeFtl *device = g_ptr_array_index(forked_cuts.devices, i);
        g_autofree char *path = g_strdup_printf("%s/%" PRIu64 "-%jd-%u.img", folder, time_ns,
                                                (intmax_t)printed.st_size, i);

        device->is_cut_off = true; /* a child has none of the guest's memory to complete into */
        ftl_run_until(device->drive, first->cut.armed_ns + time_ns);
        if ((!nvme_ftl_is_shut_down(device) && !ftl_cut_power(device->drive, &error)) ||
            !ftl_drive_save_as(device->drive, path, &error)) {
            error_report("nvme-ftl: error: %s", error.message);
            return false;
        }
    }
    return true;
}

static bool save_post_cut_images_in_child(const NvmeFtl *first, uint64_t time_ns)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        _exit(save_post_cut_images(first, time_ns) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    return child > 0 && RETRY_ON_EINTR(waitpid(child, &status, 0)) == child && status == 0;
}

/* Returns whether the run has no more to give: all cuts are saved, or one could not be. */
static bool save_due_cuts(const NvmeFtl *device)
{
    NvmeFtl *first = device->options.forked_cuts ? g_ptr_array_index(forked_cuts.devices, 0) : NULL;

    if (!first || !first->cut.is_armed || device->is_cut_off) {
        return false;
    }
    for (; forked_cuts.done < forked_cuts.times_ns->len; forked_cuts.done++) {
        uint64_t time_ns = g_array_index(forked_cuts.times_ns, uint64_t, forked_cuts.done);

        if (time_ns > nvme_ftl_now_ns() - first->cut.armed_ns) {
            return false;
        }
        if (!save_post_cut_images_in_child(first, time_ns)) {
            error_report("nvme-ftl: error: cannot save the drive as a cut would leave it");
            break;
        }
    }
    return true;
}

void nvme_ftl_fork_due_cuts(NvmeFtl *device)
{
    if (save_due_cuts(device)) {
        nvme_ftl_cut_power(g_ptr_array_index(forked_cuts.devices, 0));
    }
}

void nvme_ftl_fork_last_cuts(NvmeFtl *device)
{
    save_due_cuts(device);
}
