/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * -device nvme-ftl: QEMU's NVMe controller, with namespaces that libnvme-ftl serves.
 *
 * Everything happens in one timer of the virtual clock: it advances the drive, fetches commands
 * and posts completions. No bottom half or thread takes part, so under -icount a run repeats.
 */
#ifndef HW_NVME_FTL_DEVICE_H
#define HW_NVME_FTL_DEVICE_H

#include "nvme-numbers.h"
#include "state.h"

#define NVME_FTL_HOUR_NS (3600 * NANOSECONDS_PER_SECOND)
#define NVME_FTL_APPEND(page, value)                                                               \
    g_byte_array_append(page, (const guint8 *)&(value), sizeof(value))

static inline NvmeFtl *nvme_ftl_of(NvmeCtrl *controller)
{
    return container_of(controller, NvmeFtl, controller);
}

static inline uint64_t nvme_ftl_now_ns(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static inline bool nvme_ftl_has_write_cache(const NvmeFtl *device)
{
    return ftl_config_number(device->config, "buffer.size") > 0 &&
           !ftl_config_number(device->config, "buffer.protected");
}

static inline bool nvme_ftl_is_zoned(const NvmeFtl *device)
{
    return ftl_zone_count(device->drive) > 0;
}

static inline bool nvme_ftl_has_command_set(const NvmeFtl *device, unsigned identifier)
{
    return identifier == NVME_CSI_NVM ||
           (identifier == NVME_CSI_ZONED && nvme_ftl_is_zoned(device));
}

/* Whether the host has told the controller that the power is about to go. */
static inline bool nvme_ftl_is_shut_down(const NvmeFtl *device)
{
    return ldl_le_p(&device->controller.bar.csts) & NVME_CSTS_SHST_COMPLETE;
}

/* Whether a namespace has that NSID, or could have it. */
static inline bool nvme_ftl_is_nsid(const NvmeFtl *device, uint64_t nsid)
{
    return nsid >= 1 && nsid <= ftl_most_namespaces(device->drive);
}

static inline uint64_t nvme_ftl_capacity_bytes(const NvmeFtl *device)
{
    return ldq_le_p(device->controller.id_ctrl.tnvmcap);
}

static inline NvmeFtlNotes *nvme_ftl_notes(NvmeFtl *device)
{
    return (NvmeFtlNotes *)ftl_owners_notes(device->drive);
}

/* Returns NVMe's Timestamp structure. */
static inline uint64_t nvme_ftl_timestamp(const NvmeFtl *device)
{
    const NvmeCtrl *controller = &device->controller;
    uint64_t time_ms = controller->host_timestamp + qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL) -
                       controller->timestamp_set_qemu_clock_ms;

    return deposit64(extract64(time_ms, 0, 48), 49, 1, !!controller->host_timestamp);
}

/* start.c. After a failure, the caller releases whatever was made. */
bool nvme_ftl_start(NvmeFtl *device, Error **errp);

/* request.c: begin, submit any number of times, then return what end returns. */
NvmeFtlRequest *nvme_ftl_request_begin(NvmeFtl *device, NvmeRequest *command);
void nvme_ftl_request_submit(NvmeFtlRequest *request, ftl_request work);
uint16_t nvme_ftl_request_end(NvmeFtlRequest *request);

/* Submits work whose offset is in the command's namespace, in as many parts as that takes. */
void nvme_ftl_request_submit_range(NvmeFtlRequest *request, ftl_request work);

/* The three steps above, for an operation on the whole drive. */
uint16_t nvme_ftl_request_whole_drive(NvmeFtl *device, NvmeRequest *command, ftl_op op);

/* Submits a flush that no command waits for, and runs the drive until that is done. */
void nvme_ftl_request_own_flush(NvmeFtl *device, uint64_t arrival_ns);

/* Completes the command now, and counts it as aborted. The drive still does the work that it has
 * accepted. */
void nvme_ftl_request_cancel(NvmeFtlRequest *request, uint16_t status);

/* Call these only once the drive has gone, and on a completion from it, respectively. */
void nvme_ftl_request_free_all(NvmeFtl *device);
ftl_completion_fn nvme_ftl_request_completed;

/* Copies between `data` and the memory that the command points to. Returns an NVMe status. */
uint16_t nvme_ftl_transfer(NvmeFtl *device, NvmeRequest *command, void *data, uint32_t size_bytes,
                           NvmeTxDirection direction);
uint32_t nvme_ftl_max_transfer_bytes(const NvmeFtl *device);

/* Commands, each in its own file. A false leaves the command to the stock controller. */
uint16_t nvme_ftl_io_command(NvmeCtrl *controller, NvmeRequest *command);
void nvme_ftl_advertise_io_commands(NvmeFtl *device);
bool nvme_ftl_admin_command(NvmeCtrl *controller, NvmeRequest *command, uint16_t *status);
bool nvme_ftl_identify(NvmeFtl *device, NvmeRequest *command, uint16_t *status);
bool nvme_ftl_feature(NvmeFtl *device, NvmeRequest *command, uint16_t *status);
uint16_t nvme_ftl_get_log(NvmeFtl *device, NvmeRequest *command);

/* io.c. The range is in the command's namespace. */
ftl_request nvme_ftl_range(const NvmeFtl *device, const NvmeRequest *command, ftl_op op,
                           uint64_t first_lba, uint64_t lbas);

static inline bool nvme_ftl_is_in_range(const NvmeRequest *command, ftl_request work)
{
    return work.offset_bytes + work.size_bytes <= (uint64_t)command->ns->size;
}

/* copy.c. The second submits one write that is due, and returns whether there was one. */
uint16_t nvme_ftl_copy(NvmeFtl *device, NvmeRequest *command);
bool nvme_ftl_write_copies(NvmeFtl *device);

/* namespaces.c. Call the first whenever the drive's namespaces have changed. */
void nvme_ftl_update_namespaces(NvmeFtl *device);
NvmeIdNs nvme_ftl_common_identity(const NvmeFtl *device);
uint64_t nvme_ftl_used_lbas(const NvmeFtl *device, uint32_t nsid);
/* Returns 0 if there is no such LBA format. */
uint64_t nvme_ftl_sector_bytes(const NvmeFtl *device, uint32_t format);
/* Returns the status of a command that needs an attached namespace. */
uint16_t nvme_ftl_check_nsid(NvmeFtl *device, const NvmeRequest *command, bool may_be_all);
/* Returns the NSID at one of the drive's own addresses, or 0, and gives the LBA there. */
uint32_t nvme_ftl_lba_at(const NvmeFtl *device, uint64_t drive_bytes, uint64_t *lba);

/* management.c. The first gives the drive an order, and returns NVMe's status for it. */
uint16_t nvme_ftl_order(NvmeFtl *device, ftl_order order);
uint16_t nvme_ftl_manage_namespace(NvmeFtl *device, NvmeRequest *command);
uint16_t nvme_ftl_attach_namespace(NvmeFtl *device, NvmeRequest *command);
uint16_t nvme_ftl_format(NvmeFtl *device, NvmeRequest *command);

/* sanitize.c. Call the second whenever the drive has run. */
uint16_t nvme_ftl_sanitize(NvmeFtl *device, NvmeRequest *command);
void nvme_ftl_follow_sanitize(NvmeFtl *device);
void nvme_ftl_build_sanitize_log(NvmeFtl *device, GByteArray *page);

/* self-test.c */
uint16_t nvme_ftl_self_test(NvmeFtl *device, NvmeRequest *command);
void nvme_ftl_build_self_test_log(NvmeFtl *device, GByteArray *page);

/* events.c. The first logs once after each reset. Act before the page is built. */
void nvme_ftl_log_start(NvmeFtl *device);
void nvme_ftl_log_namespace_change(NvmeFtl *device, uint32_t dword10, uint32_t nsid);
void nvme_ftl_log_format_start(NvmeFtl *device, const NvmeRequest *command);
void nvme_ftl_log_format_end(NvmeFtl *device, const NvmeRequest *command, uint16_t status);
void nvme_ftl_log_sanitize_start(NvmeFtl *device, const NvmeRequest *command);
void nvme_ftl_log_sanitize_end(NvmeFtl *device, uint16_t status_field);
uint16_t nvme_ftl_act_on_events(NvmeFtl *device, uint32_t action);
void nvme_ftl_build_event_log(NvmeFtl *device, GByteArray *page);
void nvme_ftl_release_events(NvmeFtl *device);

/* vendor-logs.c: our own pages, and telemetry, which holds the counters. */
void nvme_ftl_build_counters(NvmeFtl *device, GByteArray *page);
void nvme_ftl_build_extents(NvmeFtl *device, GByteArray *page);
void nvme_ftl_build_telemetry(NvmeFtl *device, GByteArray *page);

/* fdp.c. Without fdp.handles, each command is refused. */
void nvme_ftl_init_fdp(NvmeFtl *device);
uint32_t nvme_ftl_handle_count(const NvmeFtl *device, uint32_t nsid);
uint32_t nvme_ftl_handles_in_use(const NvmeFtl *device); /* a bit for each */
uint8_t nvme_ftl_handle_of(NvmeFtl *device, const NvmeRequest *write);
uint16_t nvme_ftl_io_management_receive(NvmeFtl *device, NvmeRequest *command);
uint16_t nvme_ftl_io_management_send(NvmeFtl *device, NvmeRequest *command);
uint16_t nvme_ftl_directive(NvmeFtl *device, NvmeRequest *command);
uint16_t nvme_ftl_fdp_feature(NvmeFtl *device, NvmeRequest *command);

/* group-logs.c. The page stays empty if the command names another endurance group. */
void nvme_ftl_build_group_log(NvmeFtl *device, GByteArray *page);

/* zones.c. All but the first are for a zoned drive only. */
void nvme_ftl_init_zones(NvmeFtl *device);
uint16_t nvme_ftl_zone_status(ftl_status status);
uint16_t nvme_ftl_zone_send(NvmeFtl *device, NvmeRequest *command);
uint16_t nvme_ftl_zone_receive(NvmeFtl *device, NvmeRequest *command);
void nvme_ftl_build_changed_zones(NvmeFtl *device, GByteArray *page);
void nvme_ftl_clear_changed_zones(NvmeFtl *device);

/* features.c */
void nvme_ftl_reset_features(NvmeFtl *device);

/* identify.c */
void nvme_ftl_init_identify(NvmeFtl *device);

/* power.c. Parsing NULL gives no cut. Counting may cut the power, so check `is_cut_off` after. */
bool nvme_ftl_parse_cut(NvmeFtlCut *cut, const char *text, Error **errp);
void nvme_ftl_arm_cut(NvmeFtl *device);
uint64_t nvme_ftl_cut_due_ns(const NvmeFtl *device);
void nvme_ftl_count_towards_cut(NvmeFtl *device, NvmeFtlCutKind kind);
void nvme_ftl_cut_power(NvmeFtl *device);
/* Call the second before a drive that was shut down works again. */
void nvme_ftl_shut_down(NvmeCtrl *controller);
void nvme_ftl_finish_shutdown(NvmeFtl *device);

/* power-states.c */
void nvme_ftl_init_power_states(NvmeFtl *device);
void nvme_ftl_reset_power_states(NvmeFtl *device);
/* Serves Power Management, APST and Temperature Threshold, or leaves them to the stock controller.
 */
bool nvme_ftl_power_feature(NvmeFtl *device, NvmeRequest *command, uint16_t *status);
/* Gives the controller the drive's temperature. Returns SMART's `warnings`, brought up to date. */
uint8_t nvme_ftl_follow_temperature(NvmeFtl *device, uint8_t warnings);
void nvme_ftl_log_hot_minutes(NvmeFtl *device, NvmeSmartLog *log);
uint16_t nvme_ftl_throttling_status(NvmeFtl *device); /* for OCP's page */

/* faults.c. Only the first call of the second arms those of the property. */
bool nvme_ftl_check_faults(NvmeFtl *device, ftl_error *error);
void nvme_ftl_arm_faults(NvmeFtl *device);
uint16_t nvme_ftl_fault_command(NvmeFtl *device, NvmeRequest *command);
void nvme_ftl_act_out_failure(NvmeFtl *device);
void nvme_ftl_cut_if_struck(NvmeFtl *device);
void nvme_ftl_end_all_faults(void);
void nvme_ftl_set_link(NvmeFtl *device, bool is_up);

/* slot.c. Tells the guest that the drive has gone, unless it is in no such slot. */
bool nvme_ftl_leave_slot(NvmeFtl *device);

/* pause.c. Run the drive up to the present first. */
void nvme_ftl_pause_counters(NvmeFtl *device, uint64_t length_ns);
uint64_t nvme_ftl_resume_due_ns(const NvmeFtl *device);
void nvme_ftl_resume_counters(NvmeFtl *device);
void nvme_ftl_note_arrival(NvmeFtl *device);
uint64_t nvme_ftl_counted_for_ns(const NvmeFtl *device);

/* phases.c */
uint16_t nvme_ftl_start_phase(NvmeFtl *device, NvmeRequest *command);
uint16_t nvme_ftl_send_refusal(NvmeFtl *device, NvmeRequest *command);

/* polling.c. Notice a queue with each command, and forget them all before any goes. */
void nvme_ftl_notice_polling(NvmeFtl *device, const NvmeCQueue *queue);
void nvme_ftl_forget_polling(NvmeFtl *device);

/* history.c. Each does nothing without x-history. */
bool nvme_ftl_open_history(NvmeFtl *device, Error **errp);
void nvme_ftl_history_add(NvmeFtlRequest *request, const ftl_request *work);
void nvme_ftl_history_complete(const NvmeFtlRequest *request);
void nvme_ftl_history_order(NvmeFtl *device, const ftl_order *order);
void nvme_ftl_history_mark(NvmeFtl *device, const char *mark);
void nvme_ftl_close_history(NvmeFtl *device);

/* forked-cuts.c. Fork the due cuts before a drive moves on, and the last before any is saved. */
bool nvme_ftl_load_forked_cuts(NvmeFtl *device, Error **errp);
void nvme_ftl_fork_due_cuts(NvmeFtl *device);
void nvme_ftl_fork_last_cuts(NvmeFtl *device);

/* health.c */
void nvme_ftl_log_error(NvmeFtl *device, const NvmeRequest *command, uint16_t status,
                        uint64_t drive_bytes);
void nvme_ftl_update_warnings(NvmeFtl *device);
uint64_t nvme_ftl_raw_bytes(const NvmeFtl *device); /* of all flash, spare included */

/* files.c */
bool nvme_ftl_open_files(NvmeFtl *device, Error **errp);
void nvme_ftl_save_files(NvmeFtl *device);
void nvme_ftl_save_image(NvmeFtl *device, bool lost_power);
void nvme_ftl_close_files(NvmeFtl *device);

/* lateness.c */
void nvme_ftl_lateness_add(NvmeFtlLateness *lateness, uint64_t fetch_delay_ns,
                           const ftl_completion *completion);
char *nvme_ftl_lateness_json(const NvmeFtlLateness *lateness);
void nvme_ftl_lateness_warn(const NvmeFtlLateness *lateness, const char *serial);

/* cpu-load.c. Sample as each request arrives and completes. */
void nvme_ftl_sample_cpu_load(NvmeFtl *device);
char *nvme_ftl_cpu_load_json(const NvmeFtlCpuLoad *load);

/* progress.c: lines on standard error, a few a second at most. */
ftl_progress_fn nvme_ftl_report_preconditioning;
void nvme_ftl_report_warnings(const NvmeFtl *device);
void nvme_ftl_report_found(NvmeFtl *device);
void nvme_ftl_restart_progress(NvmeFtl *device);
void nvme_ftl_report_progress(const NvmeFtl *device);

#endif
