/* SPDX-License-Identifier: MIT */
#include "config/messages.h"
#include "drive.h"
#include "stats/phase_log.h"
#include "support/fatal.h"
#include "support/memory.h"

struct checkpoint checkpoint_create(const struct settings *settings)
{
    return (struct checkpoint){
        table_create(divide_up(settings->physical_units, 64), sizeof(uint64_t)),
        table_create(nand_block_count(&settings->nand), sizeof(uint32_t))};
}

void checkpoint_destroy(struct checkpoint *checkpoint)
{
    table_destroy(checkpoint->valid);
    table_destroy(checkpoint->notes);
}

static bool has_unsafe_changes(const struct ftl_drive *drive)
{
    return drive->pending.count > 0 || drive->trim_log.first_changed != NO_UNIT;
}

/* Runs until every write and trim that has taken effect is on flash. */
static void write_out(struct ftl_drive *drive)
{
    struct engine *engine = &drive->engine;
    while (has_unsafe_changes(drive)) {
        buffer_seal_all(&drive->buffer);
        trim_log_sync(&drive->trim_log, NULL);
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
    idle_stop_work(drive);
    ftl_run_until(drive, FTL_NEVER);
    write_out(drive);
    ftl_run_until(drive, FTL_NEVER);
    drive->power.is_shutting_down = false;
    struct checkpoint checkpoint = checkpoint_create(drive->settings);
    drive->scheme->type->save(drive->scheme, &checkpoint);
    return checkpoint;
}

void power_forget_recovery(struct ftl_drive *drive)
{
    if (drive->power.is_recovering)
        recovery_log_destroy(&drive->power.log);
    drive->power.is_recovering = false;
}

bool ftl_cut_power(ftl_drive *drive, ftl_error *error)
{
    struct power *power = &drive->power;
    if (drive->is_running)
        return refuse(error, "the power cannot be cut from a completion.");
    if (!drive->flash.sequences)
        return refuse(error, "a power cut needs media.data=keep: with none, flash holds no "
                             "sequence numbers to recover by.");
    if (power->is_off)
        return true;
    drive_finish_ageing(drive);
    drive->health.power_cuts++;
    if (drive->settings->buffer.is_protected)
        drive->health.protected_cuts++;
    else
        drive->health.lossy_cuts += drive->buffer.slots > 0 && has_unsafe_changes(drive);
    power->is_off = true;
    front_abandon(drive);
    if (power->is_recovering)
        recovery_log_rewind(&power->log, engine_now(&drive->engine) - power->start_ns);
    else if (drive->settings->buffer.is_protected && drive->buffer.slots > 0)
        write_out(drive);
    power_forget_recovery(drive);
    flash_cut_power(&drive->flash);
    engine_clear(&drive->engine);
    return true;
}

static void finish_recovery(struct timer *timer)
{
    struct ftl_drive *drive = CONTAINER_OF(timer, struct ftl_drive, power.timer);
    power_forget_recovery(drive);
    for (struct task *task; (task = task_queue_take(&drive->power.held_back));)
        task_schedule(&drive->engine, task);
    task_schedule(&drive->engine, &drive->front.resume);
}

void power_skip_recovery(struct ftl_drive *drive)
{
    if (!drive->power.is_recovering)
        return;
    timer_cancel(&drive->engine.events, &drive->power.timer);
    finish_recovery(&drive->power.timer);
}

static void rebuild(struct ftl_drive *drive, struct findings findings)
{
    drive->engine.is_timed = false;
    trim_log_recover(&drive->trim_log, findings.newest);
    drive->scheme->type->recover(drive->scheme, &findings);
    drive->engine.is_timed = true;
    table_destroy(findings.newest);
}

static void recover(struct ftl_drive *drive)
{
    struct power *power = &drive->power;
    struct engine *engine = &drive->engine;
    recovery_log_init(&power->log, &drive->flash);
    drive->flash.recovery_log = &power->log;
    rebuild(drive, (struct findings){scan_records(drive, &power->log), NULL});
    drive->flash.recovery_log = NULL;

    power->is_recovering = true;
    power->start_ns = engine_now(engine);
    power->held_back = engine->ready;
    engine->ready = (struct task_queue){0};
    power->timer.fire = finish_recovery;
    engine->events.trail = TRAIL_OF_RECOVERY;
    timer_arm(&engine->events, &power->timer, power->log.end_ns);
}

void power_restart(struct ftl_drive *drive, const struct checkpoint *checkpoint)
{
    struct usage before;
    uint64_t next_sequence = drive->pending.next_sequence;
    counters_sample_usage(drive, &before);
    drive_stop_controller(drive);
    drive_start_controller(drive);
    counters_carry_usage(drive, &before);
    drive->power.is_off = false;
    if (!checkpoint) {
        recover(drive);
        return;
    }
    drive->pending.next_sequence = next_sequence;
    rebuild(drive, (struct findings){scan_checkpoint(drive, checkpoint), checkpoint});
}

void ftl_power_on(ftl_drive *drive)
{
    if (!drive->power.is_off)
        return;
    drive->health.power_cycles++;
    power_restart(drive, NULL);
}
