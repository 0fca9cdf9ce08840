/* SPDX-License-Identifier: MIT */
/* Busy and idle time, and the work that waits for the latter. */
#include "drive.h"

static void check_idle(struct timer *timer)
{
    struct idle_watch *watch = CONTAINER_OF(timer, struct idle_watch, timer);
    struct ftl_drive *drive = watch->drive;
    uint64_t idle_ns = engine_now(&drive->engine) - drive->front.changed_ns;
    watch->is_armed = drive->front.outstanding == 0 && idle_ns < watch->delay_ns;
    if (watch->is_armed)
        timer_arm(&drive->engine.events, timer, watch->delay_ns - idle_ns);
    else if (drive->front.outstanding == 0)
        watch->on_idle(drive);
}

static void watch_for_idle(struct idle_watch *watch)
{
    if (watch->delay_ns && !watch->is_armed) {
        watch->is_armed = true;
        timer_arm(&watch->drive->engine.events, &watch->timer, watch->delay_ns);
    }
}

static void write_out_buffer(struct ftl_drive *drive)
{
    buffer_seal_all(&drive->buffer);
    trim_log_sync(&drive->trim_log, NULL);
}

static void start_idle_work(struct ftl_drive *drive)
{
    if (drive->power.is_shutting_down || power_is_out(&drive->power))
        return;
    drive->front.scheme_is_idle = true;
    drive->scheme->type->set_idle(drive->scheme, true);
}

void idle_stop_work(struct ftl_drive *drive)
{
    if (drive->front.scheme_is_idle)
        drive->scheme->type->set_idle(drive->scheme, false);
    drive->front.scheme_is_idle = false;
}

void idle_end(struct ftl_drive *drive)
{
    drive->front.changed_ns = engine_now(&drive->engine);
    idle_stop_work(drive);
}

void idle_begin(struct ftl_drive *drive)
{
    struct front *front = &drive->front;
    drive->health.busy_ns += engine_now(&drive->engine) - front->changed_ns;
    front->changed_ns = engine_now(&drive->engine);
    counters_sample_usage(drive, &drive->counters.usage_at_end);
    watch_for_idle(&front->buffer_watch);
    watch_for_idle(&front->gc_watch);
}

void idle_init(struct ftl_drive *drive)
{
    const struct settings *settings = drive->settings;
    struct front *front = &drive->front;
    uint64_t buffer_ns = settings->buffer.bytes ? settings->buffer.idle_ns : 0;
    front->changed_ns = engine_now(&drive->engine);
    front->buffer_watch =
        (struct idle_watch){{.fire = check_idle}, drive, buffer_ns, write_out_buffer, false};
    front->gc_watch = (struct idle_watch){
        {.fire = check_idle}, drive, drive->scheme->idle_ns, start_idle_work, false};
}
