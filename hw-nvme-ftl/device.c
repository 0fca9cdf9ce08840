/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The device's properties, its life cycle, and the timer that drives it. */
#include "qemu/osdep.h"

#include "hw/pci/msix.h"
#include "hw/qdev-properties.h"
#include "migration/vmstate.h"
#include "qapi/error.h"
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
        nvme_ftl_fork_due_cuts(device);
        if (nvme_ftl_now_ns() >= nvme_ftl_cut_due_ns(device)) {
            nvme_ftl_cut_power(device);
        }
        if (!is_resting(device) && !device->is_cut_off) {
            ftl_run_until(device->drive, nvme_ftl_now_ns());
            nvme_ftl_update_warnings(device);
            nvme_ftl_follow_sanitize(device);
            nvme_ftl_act_out_failure(device);
        }
        if (nvme_ftl_now_ns() >= nvme_ftl_resume_due_ns(device)) {
            nvme_ftl_resume_counters(device);
        }
    } while (!device->is_cut_off &&
             (nvme_ftl_write_copies(device) || nvme_run_kicked_queues(&device->controller)));
    device->in_timer = false;
    device->kicked_ns = FTL_NEVER;
    guard->engaged_in_io = was_engaged;

    uint64_t next_ns = MIN(ftl_next_event(device->drive), nvme_ftl_cut_due_ns(device));
    next_ns = MIN(next_ns, MIN(nvme_ftl_resume_due_ns(device), ftl_next_fault(device->drive)));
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
    NvmeFtlRequest *next;

    nvme_ftl_fork_due_cuts(device);
    device->faults.is_fatal = false;
    QLIST_FOREACH_SAFE (request, &device->requests, link, next) {
        nvme_ftl_request_cancel(request, NVME_CMD_ABORT_SQ_DEL);
    }
    nvme_ftl_forget_polling(device);
    nvme_ftl_reset_features(device);
    nvme_ftl_release_events(device);
    device->events.has_logged_start = false;
    if (ftl_test_report(device->drive).is_running && !device->is_cut_off) {
        nvme_ftl_order(device, (ftl_order){.action = FTL_RESET_CONTROLLER});
    }
    if (nvme_ftl_is_shut_down(device) && !device->is_cut_off) { /* a reboot, or a new driver */
        nvme_ftl_finish_shutdown(device);
        nvme_ftl_save_image(device, false);
    }
}

static const NvmeHooks hooks = {
    .io_cmd = nvme_ftl_io_command,
    .admin_cmd = nvme_ftl_admin_command,
    .kick = on_kick,
    .reset = on_reset,
    .shutdown = nvme_ftl_shut_down,
};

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
    g_clear_pointer(&device->progress.timer, timer_free);
    g_clear_pointer(&device->counters_page, g_byte_array_unref);
    g_clear_pointer(&device->telemetry.data, g_byte_array_unref);
    nvme_ftl_release_events(device);
    g_clear_pointer(&device->no_backend, blk_unref);
    g_clear_pointer(&device->zones.is_change_known, g_free);
    nvme_ftl_close_files(device);
}

static PCIDeviceClass *stock_class(void)
{
    return PCI_DEVICE_CLASS(object_class_by_name(TYPE_NVME));
}

static void realize(PCIDevice *pci, Error **errp)
{
    ERRP_GUARD();
    static unsigned unnamed_drives;
    NvmeFtl *device = NVME_FTL(pci);
    NvmeCtrl *controller = &device->controller;

    if (!controller->params.serial) {
        controller->params.serial = g_strdup_printf("FTL%04u", ++unnamed_drives);
    }
    if (nvme_ftl_start(device, errp)) {
        stock_class()->realize(pci, errp);
    }
    if (*errp) {
        release(device);
        return;
    }

    controller->hooks = &hooks;
    device->no_backend = blk_new(qemu_get_aio_context(), 0, BLK_PERM_ALL);
    qbus_mark_full(BUS(&controller->bus)); /* no -device nvme-ns beside it */
    nvme_ftl_init_identify(device);
    nvme_ftl_init_power_states(device);
    nvme_ftl_update_warnings(device);
    device->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, on_timer, device);
    if (!device->options.cut_from_reset) {
        nvme_ftl_arm_cut(device);
        nvme_ftl_arm_faults(device);
        on_kick(controller); /* sets the timer for them */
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
    DEFINE_PROP_STRING("plugin", NvmeFtl, options.plugin),
    DEFINE_PROP_UINT64("seed", NvmeFtl, options.seed, 1),
    DEFINE_PROP_STRING("precondition", NvmeFtl, options.precondition),
    DEFINE_PROP_STRING("place", NvmeFtl, options.place),
    DEFINE_PROP_STRING("steady-cache", NvmeFtl, options.steady_cache),
    DEFINE_PROP_STRING("image", NvmeFtl, options.image),
    DEFINE_PROP_BOOL("throw-away", NvmeFtl, options.throw_away, false),
    DEFINE_PROP_STRING("result", NvmeFtl, result_file.path),
    DEFINE_PROP_STRING("details", NvmeFtl, details_file.path),
    DEFINE_PROP_UINT64("timeline-from-ns", NvmeFtl, options.timeline_from_ns, 0),
    DEFINE_PROP_UINT64("timeline-to-ns", NvmeFtl, options.timeline_to_ns, 0),
    DEFINE_PROP_STRING("lateness", NvmeFtl, lateness_file.path),
    DEFINE_PROP_STRING("x-cpu-load", NvmeFtl, cpu_load_file.path),
    DEFINE_PROP_STRING("record", NvmeFtl, options.record),
    DEFINE_PROP_STRING("log", NvmeFtl, options.log),
    DEFINE_PROP_STRING("power-cut", NvmeFtl, options.power_cut),
    DEFINE_PROP_BOOL("power-cut-from-reset", NvmeFtl, options.cut_from_reset, false),
    DEFINE_PROP_STRING("fault", NvmeFtl, options.fault),
    DEFINE_PROP_BOOL("x-cut-after-fault", NvmeFtl, options.cut_after_fault, false),
    DEFINE_PROP_STRING("x-save-as", NvmeFtl, options.save_as),
    DEFINE_PROP_STRING("x-history", NvmeFtl, options.history),
    DEFINE_PROP_STRING("x-forked-cuts", NvmeFtl, options.forked_cuts),
    DEFINE_PROP_BOOL("x-progress", NvmeFtl, options.progress, false),
};

/* For a saved boot alone, which leaves the controller's own state out. */
static const VMStateDescription place_on_the_bus = {
    .name = TYPE_NVME_FTL,
    .unmigratable = true,
    .fields =
        (const VMStateField[]){
            VMSTATE_PCI_DEVICE(controller.parent_obj, NvmeFtl),
            VMSTATE_MSIX(controller.parent_obj, NvmeFtl),
            VMSTATE_END_OF_LIST(),
        },
};

static void instance_init(Object *object)
{
    NvmeFtl *device = NVME_FTL(object);

    QSIMPLEQ_INIT(&device->copies_read);
    device->kicked_ns = FTL_NEVER;
    device->controller.params.dbcs = false; /* shadow doorbells hide when a command arrived */
    device->controller.params.msix_qsize = MAX_PIN_SAFE_VECTORS;
}

static void class_init(ObjectClass *class, void *data)
{
    PCI_DEVICE_CLASS(class)->realize = realize;
    PCI_DEVICE_CLASS(class)->exit = unplug;
    DEVICE_CLASS(class)->vmsd = &place_on_the_bus;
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
