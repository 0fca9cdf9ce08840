/* SPDX-License-Identifier: MIT */
#include "drive/power.h"

#include "media/parity.h"
#include "stats/phase_log.h"
#include "support/fatal.h"
#include "support/memory.h"
#include "support/messages.h"

static bool has_unsafe_changes(const struct ftl_drive *drive)
{
    return drive->host.pending.count > 0 || !trim_log_is_safe(&drive->host.trim_log);
}

/* Runs until every write and trim that has been applied is on flash. */
static void write_out(struct ftl_drive *drive)
{
    struct engine *engine = &drive->engine;
    while (has_unsafe_changes(drive)) {
        buffer_seal_all(&drive->host.buffer);
        trim_log_sync(&drive->host.trim_log, NULL);
        if (!engine->ready.first) {
            ENSURE(engine->events.count > 0);
            event_queue_fire_next(&engine->events);
        }
        engine_settle(engine);
    }
}

struct checkpoint power_shut_down(struct ftl_drive *drive)
{
    ENSURE(!drive->power.is_off);
    drive->power.is_shutting_down = true;
    idle_stop_work(&drive->host);
    ftl_run_until(drive, FTL_NEVER);
    write_out(drive);
    ftl_run_until(drive, FTL_NEVER);
    drive->power.is_shutting_down = false;
    faults_catch_up(&drive->faults);
    damage_confirm(&drive->faults.damage, 0, UINT64_MAX, true);
    struct checkpoint checkpoint = checkpoint_create(drive->settings);
    drive->scheme->type->save(drive->scheme, &checkpoint);
    self_test_resume(drive);
    return checkpoint;
}

void power_forget_recovery(struct ftl_drive *drive)
{
    if (drive->power.is_recovering)
        recovery_log_destroy(&drive->recovery.log);
    drive->power.is_recovering = false;
}

bool ftl_cut_power(ftl_drive *drive, ftl_error *error)
{
    struct power_state *power = &drive->power;
    struct recovery *recovery = &drive->recovery;
    if (drive->is_running)
        return refuse(error, "the power cannot be cut from a completion.");
    if (!drive->flash.sequences)
        return refuse(error, "a power cut needs media.data=keep: with none, flash holds no "
                             "sequence numbers to recover by.");
    if (power->is_off)
        return true;
    drive_finish_ageing(drive);
    drive->stats.health.power_cuts++;
    if (drive->host.buffer.keys->is_protected)
        drive->stats.health.protected_cuts++;
    else
        drive->stats.health.lossy_cuts += drive->host.buffer.slots > 0 && has_unsafe_changes(drive);
    power->is_off = true;
    if (drive->host.outstanding > 0 && drive->stats.meter)
        stats_meter_idle(&drive->stats);
    if (drive->host.outstanding > 0)
        stats_note_idle(&drive->stats);
    host_abandon(&drive->host);
    if (power->is_recovering)
        recovery_log_rewind(&recovery->log, engine_now(&drive->engine) - recovery->start_ns);
    else if (buffer_is_protected(&drive->host.buffer))
        write_out(drive);
    power_forget_recovery(drive);
    faults_cut_power(&drive->faults);
    flash_cut_power(&drive->flash);
    engine_clear(&drive->engine);
    if (drive->stats.meter)
        meter_switch(drive->stats.meter, false);
    return true;
}

static void finish_recovery(struct timer *timer)
{
    struct ftl_drive *drive = CONTAINER_OF(timer, struct ftl_drive, recovery.timer);
    power_forget_recovery(drive);
    for (struct task *task; (task = task_queue_take(&drive->recovery.held_back));)
        task_schedule(&drive->engine, task);
    task_schedule(&drive->engine, &drive->host.resume);
    drive_free_spare_space(drive);
    self_test_resume(drive);
}

void power_skip_recovery(struct ftl_drive *drive)
{
    if (!drive->power.is_recovering)
        return;
    timer_cancel(&drive->engine.events, &drive->recovery.timer);
    finish_recovery(&drive->recovery.timer);
}

static void rebuild_scheme(struct ftl_drive *drive, struct recovered recovered)
{
    drive->engine.is_timed = false;
    drive->scheme->type->recover(drive->scheme, &recovered);
    if (drive->host.commands.on_recovered)
        drive->host.commands.on_recovered(&drive->host);
    drive->engine.is_timed = true;
    trim_log_repair(&drive->host.trim_log, !recovered.checkpoint);
    table_destroy(recovered.l2p);
}

static void rebuild(struct ftl_drive *drive, struct recovered recovered)
{
    if (recovered.l2p)
        trim_log_recover(&drive->host.trim_log, recovered.l2p, !recovered.checkpoint);
    rebuild_scheme(drive, recovered);
}

/* Requests, and the scheme's own work, wait this long. The recovery's log must have been begun. */
static void hold_back(struct ftl_drive *drive, uint64_t length_ns)
{
    struct recovery *recovery = &drive->recovery;
    struct engine *engine = &drive->engine;
    drive->power.is_recovering = true;
    recovery->start_ns = engine_now(engine);
    recovery->held_back = engine->ready;
    engine->ready = (struct task_queue){0};
    recovery->timer.fire = finish_recovery;
    engine->events.trigger = TRIGGER_IS_RECOVERY;
    timer_arm(&engine->events, &recovery->timer, length_ns);
}

static void recover(struct ftl_drive *drive)
{
    struct recovery_log *log = &drive->recovery.log;
    recovery_log_init(log, &drive->flash);
    drive->flash.recovery_log = log;
    if (drive->flash.parity)
        parity_discard_torn(drive->flash.parity);
    rebuild(drive, (struct recovered){scan_records(drive, log), NULL});
    drive->flash.recovery_log = NULL;
    if (drive->stats.meter)
        meter_add_untimed(drive->stats.meter, NAND_MAP, log->operations);
    hold_back(drive, log->end_ns);
}

static void replace_controller(struct ftl_drive *drive, bool keeps_policies)
{
    struct usage before;
    counters_sample_usage(&drive->stats, &before);
    drive_stop_controller(drive);
    if (!keeps_policies)
        policies_forget_state(drive->policies);
    drive_start_controller(drive);
    counters_carry_usage(&drive->stats, &before);
}

void power_replace_controller(struct ftl_drive *drive)
{
    uint64_t next_sequence = drive->host.pending.next_sequence;
    replace_controller(drive, true);
    drive->host.pending.next_sequence = next_sequence;
}

void power_resume_full(struct ftl_drive *drive, const struct checkpoint *checkpoint, uint32_t *l2p)
{
    trim_log_note_full(&drive->host.trim_log);
    rebuild_scheme(drive, (struct recovered){l2p, checkpoint});
}

void power_restart(struct ftl_drive *drive, const struct checkpoint *checkpoint)
{
    if (drive->power.is_off && drive->stats.meter)
        meter_switch(drive->stats.meter, true);
    drive->power.is_off = false;
    self_test_meet_reset(drive);
    if (checkpoint) {
        power_replace_controller(drive);
        rebuild(drive, (struct recovered){scan_checkpoint(drive, checkpoint), checkpoint});
        self_test_resume(drive);
        return;
    }
    replace_controller(drive, false);
    if (drive->wipe.state.is_running)
        wipe_resume(drive);
    else
        recover(drive);
}

void power_drop_controller(struct ftl_drive *drive)
{
    power_forget_recovery(drive);
    flash_cut_power(&drive->flash); /* which ends the work of GC */
    engine_clear(&drive->engine);
    replace_controller(drive, false);
}

void power_start_blank(struct ftl_drive *drive)
{
    uint32_t *l2p =
        drive->host.zones ? NULL : table_create(drive->settings->logical_units, sizeof *l2p);
    rebuild(drive, (struct recovered){l2p, NULL});
    task_schedule(&drive->engine, &drive->host.resume);
}

void power_erase_if_asked(struct ftl_drive *drive, const ftl_request *format)
{
    if ((format->flags & FTL_SECURE_ERASE) && !drive->is_running && drive->host.outstanding == 0 &&
        !drive->flash.cells.is_reserve_spent && !drive->power.is_wiping)
        wipe_start(drive, false, 0);
}

void ftl_power_on(ftl_drive *drive)
{
    if (!drive->power.is_off)
        return;
    drive->stats.health.power_cycles++;
    power_restart(drive, NULL);
}
