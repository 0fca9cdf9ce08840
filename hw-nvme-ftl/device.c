/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The device's properties, its life cycle, and the timer that drives it. */
#include "qemu/osdep.h"

#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/config-file.h"
#include "qemu/error-report.h"
#include "qemu/option.h"
#include "system/block-backend.h"
#include "system/system.h"

#include "device.h"

/* The stock controller asserts if a guest falls back to the interrupt pin with a higher vector. */
enum { MAX_PIN_SAFE_VECTORS = 32 };

/* After a shutdown the drive rests, so the result does not depend on when QEMU gets to exit. */
static bool is_resting(NvmeFtl *device)
{
    return nvme_ftl_is_shut_down(device) && QLIST_EMPTY(&device->requests);
}

static void on_timer(void *opaque)
{
    NvmeFtl *device = opaque;
    MemReentrancyGuard *guard = &DEVICE(device)->mem_reentrancy_guard;
    bool was_engaged = guard->engaged_in_io;

    guard->engaged_in_io = true;
    device->in_timer = true;
    do {
        nvme_ftl_rehearse_due_cuts(device);
        if (nvme_ftl_now_ns() >= nvme_ftl_cut_due_ns(device)) {
            nvme_ftl_cut_power(device);
        }
        if (!is_resting(device) && !device->is_cut_off) {
            ftl_run_until(device->drive, nvme_ftl_now_ns());
            nvme_ftl_update_warnings(device);
        }
    } while (!device->is_cut_off && nvme_run_kicked_queues(&device->controller));
    device->in_timer = false;
    device->kicked_ns = FTL_NEVER;
    guard->engaged_in_io = was_engaged;

    uint64_t next_ns = MIN(ftl_next_event(device->drive), nvme_ftl_cut_due_ns(device));
    if (next_ns != FTL_NEVER && !is_resting(device) && !device->is_cut_off) {
        timer_mod_ns(device->timer, (int64_t)next_ns);
    }
}

static void on_kick(NvmeCtrl *controller)
{
    NvmeFtl *device = nvme_ftl_of(controller);

    if (!device->in_timer) {
        device->kicked_ns = MIN(device->kicked_ns, nvme_ftl_now_ns());
        timer_mod_anticipate_ns(device->timer, (int64_t)device->kicked_ns);
    }
}

static void on_reset(NvmeCtrl *controller)
{
    NvmeFtl *device = nvme_ftl_of(controller);
    NvmeFtlRequest *request;

    QLIST_FOREACH (request, &device->requests, link) {
        nvme_ftl_request_cancel(request, NVME_CMD_ABORT_SQ_DEL);
    }
    device->write_through = false;
    if (nvme_ftl_is_shut_down(device) && !device->is_cut_off) { /* the guest reboots */
        nvme_ftl_save_image(device, false);
    }
}

static const NvmeHooks hooks = {
    .io_cmd = nvme_ftl_io_command,
    .admin_cmd = nvme_ftl_admin_command,
    .kick = on_kick,
    .reset = on_reset,
};

/* QEMU would keep the last of several set= and silently drop the rest. */
static int refuse_repeated_set(void *opaque, QemuOpts *options, Error **errp)
{
    QemuOptsIter values;

    qemu_opt_iter_init(&values, options, "set");
    if (g_strcmp0(qemu_opt_get(options, "driver"), TYPE_NVME_FTL) == 0 &&
        qemu_opt_iter_next(&values) && qemu_opt_iter_next(&values)) {
        error_setg(errp, "give 'set' once, with semicolons between its assignments");
        return -1;
    }
    return 0;
}

static bool check_inherited_properties(const NvmeCtrl *controller, Error **errp)
{
    const NvmeParams *params = &controller->params;
    const BlockConf *block = &controller->namespace.blkconf;
    const struct {
        const char *name;
        bool is_used;
    } refused[] = {
        {"drive", block->blk != NULL},
        {"logical_block_size", block->logical_block_size != 0},
        {"physical_block_size", block->physical_block_size != 0},
        {"min_io_size", block->min_io_size != 0},
        {"opt_io_size", block->opt_io_size != 0},
        {"discard_granularity", block->discard_granularity != UINT32_MAX},
        {"write-cache", block->wce != ON_OFF_AUTO_AUTO},
        {"subsys", controller->subsys != NULL},
        {"sriov_max_vfs", params->sriov_max_vfs != 0},
        {"ioeventfd", params->ioeventfd},
        {"dbcs", params->dbcs},
        {"zoned.zasl", params->zasl != 0},
        {"atomic.awun", params->atomic_awun != 0},
        {"atomic.awupf", params->atomic_awupf != 0},
        {"atomic.dn", params->atomic_dn},
    };

    for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
        if (refused[i].is_used) {
            error_setg(errp, "nvme-ftl does not support '%s': its profile describes the drive",
                       refused[i].name);
            return false;
        }
    }
    return qemu_opts_foreach(qemu_find_opts("device"), refuse_repeated_set, NULL, errp) == 0;
}

static bool load_config(NvmeFtl *device, ftl_error *error)
{
    g_auto(GStrv) assignments = g_strsplit(device->options.set ?: "", ";", -1);
    const char *image = device->options.image;
    bool is_saved = image && g_file_test(image, G_FILE_TEST_EXISTS);

    device->config = is_saved && !device->options.profile
                         ? ftl_config_load_image(image, error)
                         : ftl_config_load(device->options.profile, error);
    if (!device->config) {
        return false;
    }
    for (char **assignment = assignments; *assignment; assignment++) {
        if (**assignment && !ftl_config_set(device->config, *assignment, error)) {
            return false;
        }
    }
    return ftl_config_resolve(device->config, false, error);
}

static ftl_drive *open_drive(NvmeFtl *device, ftl_error *error)
{
    unsigned flags = (device->options.throw_away ? FTL_IMAGE_THROW_AWAY : 0) |
                     (device->options.rehearsal ? FTL_IMAGE_IN_MEMORY : 0);

    if (!device->options.image) {
        return ftl_drive_create(device->config, device->options.seed, nvme_ftl_request_completed,
                                device, error);
    }
    ftl_drive *drive = ftl_drive_open(device->config, device->options.seed, device->options.image,
                                      flags, nvme_ftl_request_completed, device, error);
    if (drive && ftl_drive_note(drive)) {
        error_printf("nvme-ftl: %s\n", ftl_drive_note(drive));
    }
    return drive;
}

static bool start_drive(NvmeFtl *device, ftl_error *error)
{
    if (!load_config(device, error)) {
        return false;
    }
    nvme_ftl_report_warnings(device);
    device->drive = open_drive(device, error);
    return device->drive &&
           ftl_precondition_cached(device->drive, device->options.precondition ?: "none",
                                   device->options.steady_cache, nvme_ftl_report_preconditioning,
                                   device, error) &&
           (!device->options.record ||
            ftl_record_start(device->drive, device->options.record, error));
}

static void on_exit_notified(Notifier *notifier, void *unused)
{
    nvme_ftl_save_files(container_of(notifier, NvmeFtl, on_exit));
}

static void release(NvmeFtl *device)
{
    g_clear_pointer(&device->drive, ftl_drive_free);
    nvme_ftl_request_free_all(device);
    g_clear_pointer(&device->config, ftl_config_free);
    g_clear_pointer(&device->timer, timer_free);
    g_clear_pointer(&device->counters_page, g_byte_array_unref);
    g_clear_pointer(&device->namespace.blkconf.blk, blk_unref);
    g_clear_pointer(&device->rehearsed_ns, g_array_unref);
    nvme_ftl_close_files(device);
}

static PCIDeviceClass *stock_class(void)
{
    return PCI_DEVICE_CLASS(object_class_by_name(TYPE_NVME));
}

static void attach_namespace(NvmeFtl *device)
{
    NvmeCtrl *controller = &device->controller;
    NvmeNamespace *namespace = &device->namespace;

    /* The stock controller drains and flushes a backend, for which an empty one does. */
    namespace->blkconf.blk = blk_new(qemu_get_aio_context(), 0, BLK_PERM_ALL);
    namespace->params.nsid = NVME_FTL_NSID;
    namespace->ctrl = controller;
    controller->subsys->namespaces[NVME_FTL_NSID] = namespace;
    qbus_mark_full(BUS(&controller->bus)); /* no -device nvme-ns beside it */
}

static void realize(PCIDevice *pci, Error **errp)
{
    ERRP_GUARD();
    static unsigned unnamed_drives;
    NvmeFtl *device = NVME_FTL(pci);
    NvmeCtrl *controller = &device->controller;
    ftl_error error;

    if (!check_inherited_properties(controller, errp) ||
        !nvme_ftl_parse_cut(&device->cut, device->options.power_cut, errp) ||
        !nvme_ftl_load_rehearsal(device, errp) || !nvme_ftl_open_files(device, errp)) {
        release(device);
        return;
    }
    if (device->options.throw_away && !device->options.image) {
        error_setg(errp, "throw-away needs an image");
        release(device);
        return;
    }
    if (!controller->params.serial) {
        controller->params.serial = g_strdup_printf("FTL%04u", ++unnamed_drives);
    }
    if (start_drive(device, &error)) {
        stock_class()->realize(pci, errp);
    } else {
        error_setg(errp, "%s", error.message);
    }
    if (*errp) {
        release(device);
        return;
    }

    if (device->details_file.is_open) {
        ftl_observe(device->drive, 0, 0);
    }
    controller->hooks = &hooks;
    attach_namespace(device);
    nvme_ftl_init_identify(device);
    nvme_ftl_update_warnings(device);
    device->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, on_timer, device);
    if (!device->options.cut_from_reset) {
        nvme_ftl_arm_cut(device);
        on_kick(controller); /* sets the timer for the cut */
    }
    device->on_exit.notify = on_exit_notified;
    qemu_add_exit_notifier(&device->on_exit);
}

static void unplug(PCIDevice *pci)
{
    NvmeFtl *device = NVME_FTL(pci);

    qemu_remove_exit_notifier(&device->on_exit);
    nvme_ftl_save_files(device);
    stock_class()->exit(pci);
    release(device);
}

static const Property properties[] = {
    DEFINE_PROP_STRING("profile", NvmeFtl, options.profile),
    DEFINE_PROP_STRING("set", NvmeFtl, options.set),
    DEFINE_PROP_UINT64("seed", NvmeFtl, options.seed, 1),
    DEFINE_PROP_STRING("precondition", NvmeFtl, options.precondition),
    DEFINE_PROP_STRING("steady-cache", NvmeFtl, options.steady_cache),
    DEFINE_PROP_STRING("image", NvmeFtl, options.image),
    DEFINE_PROP_BOOL("throw-away", NvmeFtl, options.throw_away, false),
    DEFINE_PROP_STRING("result", NvmeFtl, result_file.path),
    DEFINE_PROP_STRING("details", NvmeFtl, details_file.path),
    DEFINE_PROP_STRING("lateness", NvmeFtl, lateness_file.path),
    DEFINE_PROP_STRING("record", NvmeFtl, options.record),
    DEFINE_PROP_STRING("power-cut", NvmeFtl, options.power_cut),
    DEFINE_PROP_BOOL("power-cut-from-reset", NvmeFtl, options.cut_from_reset, false),
    DEFINE_PROP_STRING("x-rehearsal", NvmeFtl, options.rehearsal),
    DEFINE_PROP_BOOL("x-progress", NvmeFtl, options.progress, false),
};

static void instance_init(Object *object)
{
    NvmeFtl *device = NVME_FTL(object);

    device->kicked_ns = FTL_NEVER;
    device->controller.params.dbcs = false; /* shadow doorbells hide when a command arrived */
    device->controller.params.msix_qsize = MAX_PIN_SAFE_VECTORS;
}

static void class_init(ObjectClass *class, void *data)
{
    PCI_DEVICE_CLASS(class)->realize = realize;
    PCI_DEVICE_CLASS(class)->exit = unplug;
    DEVICE_CLASS(class)->desc = "NVMe SSD with a flash translation layer";
    device_class_set_props(DEVICE_CLASS(class), properties);
}

static const TypeInfo types[] = {{
    .name = TYPE_NVME_FTL,
    .parent = TYPE_NVME,
    .instance_size = sizeof(NvmeFtl),
    .instance_init = instance_init,
    .class_init = class_init,
}};

DEFINE_TYPES(types)
