/* SPDX-License-Identifier: MIT */
#include "drive/drive.h"

#include "drive/power.h"
#include "schemes/table.h"
#include "stats/phase_log.h"
#include "support/fatal.h"
#include "support/memory.h"
#include "support/messages.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

HOT_PATH static void on_request_done(const struct request *request,
                                     const ftl_completion *completion)
{
    struct ftl_drive *drive = CONTAINER_OF(request->host, struct ftl_drive, host);
    counters_add_request(&drive->stats, &request->given, completion, request->task.owner);
    if (drive->handles.count)
        drive_note_placed(drive, request);
    if (drive->host.outstanding == 0)
        stats_note_idle(&drive->stats);
    if (drive->recorder.file)
        recorder_add_completion(&drive->recorder, request->index, completion);
    if (drive->on_completion)
        drive->on_completion(drive->caller, completion);
}

static void on_metered_request_done(const struct request *request, const ftl_completion *completion)
{
    if (request->host->outstanding == 0)
        stats_meter_idle(&CONTAINER_OF(request->host, struct ftl_drive, host)->stats);
    on_request_done(request, completion);
}

void drive_start_controller(struct ftl_drive *drive)
{
    uint32_t core_count = (uint32_t)host_keys_of(drive->settings)->cores;
    drive->cores = allocate(core_count, sizeof *drive->cores);
    struct scheme_context context = {
        .settings = drive->settings,
        .engine = &drive->engine,
        .flash = &drive->flash,
        .cores = drive->cores,
        .core_count = core_count,
        .random = &drive->random,
        .counters = counters_of(&drive->stats.modules, &scheme_counters_module),
        .counter_store = &drive->stats.modules,
        .policies = drive->policies,
        .handles = &drive->handles,
    };
    policies_start(drive->policies, ~drive->random);
    const struct scheme_type *type = scheme_of(drive->settings);
    drive->scheme = type->create(&context);
    drive->scheme->type = type;
    host_init(&drive->host, drive->scheme, &drive->power,
              drive->stats.meter ? on_metered_request_done : on_request_done);
    if (drive->stats.meter)
        meter_meet_host(drive->stats.meter, &drive->host);
    faults_meet_host(&drive->faults, 0);
}

void drive_stop_controller(struct ftl_drive *drive)
{
    faults_leave_host(&drive->faults);
    host_destroy(&drive->host);
    drive->scheme->type->destroy(drive->scheme);
    free(drive->cores);
    engine_clear(&drive->engine);
    drive->self_test.is_in_round = false;
}

void drive_build(struct ftl_drive *drive)
{
    const struct counter_store *counters = &drive->stats.modules;
    policies_create(drive->policies, drive->settings, counters, &drive->engine.events.now_ns);
    handles_init(&drive->handles, drive->settings, counters);
    flash_init(&drive->flash, drive->settings, &drive->engine, drive->policies, counters,
               drive->seed);
    drive_start_controller(drive);
}

void drive_dismantle(struct ftl_drive *drive)
{
    drive_stop_controller(drive);
    flash_destroy(&drive->flash);
    handles_destroy(&drive->handles);
    policies_destroy(drive->policies);
}

/* The seed is scrambled, so that a workload with the same seed does not repeat the ageing. */
void drive_reseed(struct ftl_drive *drive)
{
    uint64_t state = ~drive->seed;
    drive->random = random_next(&state);
}

ftl_drive *ftl_drive_create(const ftl_config *config, uint64_t seed,
                            ftl_completion_fn *on_completion, void *owner, ftl_error *error)
{
    if (!config->is_resolved) {
        refuse(error, "the configuration has not been resolved.");
        return NULL;
    }
    struct ftl_drive *drive = allocate(1, sizeof *drive);
    drive->config = *config;
    drive->settings = &drive->config.resolved;
    drive->on_completion = on_completion;
    drive->caller = owner;
    drive->seed = seed;
    drive_reseed(drive);
    stats_init(&drive->stats, &drive->host, drive->settings);
    drive->ageing.mode = "none";
    drive->sector_bytes = drive->settings->lba_bytes;
    namespaces_init(&drive->namespaces, drive->settings);
    engine_init(&drive->engine);
    faults_init(&drive->faults, &drive->host, &drive->namespaces);
    drive_build(drive);
    return drive;
}

void ftl_drive_free(ftl_drive *drive)
{
    if (!drive)
        return;
    ftl_error ignored;
    ftl_record_finish(drive, &ignored);
    ftl_log_finish(drive, &ignored);
    power_forget_recovery(drive);
    drive_dismantle(drive);
    if (drive->image)
        drive->close_image(drive->image);
    faults_destroy(&drive->faults);
    wipe_destroy(&drive->wipe);
    stats_destroy(&drive->stats);
    free(drive);
}

bool ftl_drive_is_new(const ftl_drive *drive)
{
    return drive->flash.blocks_opened == 0;
}

void drive_add_note(struct ftl_drive *drive, const char *format, ...)
{
    ftl_error added;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(added.message, sizeof added.message, format, arguments);
    va_end(arguments);
    if (!strstr(drive->note.message, added.message))
        message_append(&drive->note, "%s%s", *drive->note.message ? "; " : "", added.message);
}

const char *ftl_drive_note(const ftl_drive *drive)
{
    return *drive->note.message ? drive->note.message : NULL;
}

static ftl_status validate(const ftl_drive *drive, const ftl_request *request)
{
    if (drive->power.is_sanitizing)
        return FTL_SANITIZING;
    if (request->op == FTL_FLUSH)
        return FTL_OK;
    uint64_t capacity = drive->settings->capacity_bytes;
    if (request->offset_bytes > capacity || request->size_bytes > capacity - request->offset_bytes)
        return FTL_OUT_OF_RANGE;
    bool moves_data = request->op == FTL_READ || request->op == FTL_WRITE;
    if (request->size_bytes == 0)
        return request->op == FTL_FORMAT ? FTL_OK : FTL_INVALID;
    if (((request->offset_bytes | request->size_bytes) & (drive->sector_bytes - 1)) ||
        (moves_data && request->size_bytes > FTL_MAX_TRANSFER_BYTES))
        return FTL_INVALID;
    return FTL_OK;
}

/* Whether the request takes that flag, which is not FUA. No request takes two such. */
OFF_THE_HOT_PATH static bool takes_flag(const ftl_drive *drive, ftl_op op, uint32_t flag)
{
    switch (flag) {
    case FTL_NO_LINK:
        return op == FTL_READ || op == FTL_WRITE;
    case FTL_COMPARE:
        return op == FTL_READ;
    case FTL_UNCORRECTABLE:
        return op == FTL_WRITE_ZEROES;
    case FTL_ONLY_WAIT:
        return op == FTL_FORMAT && !drive->host.commands.write_pointer;
    case FTL_NEXT_UNIT:
        return op == FTL_FLUSH && drive->handles.count > 0;
    default:
        return false;
    }
}

/* For a request other than a plain read or write: what it needs before it is checked. */
OFF_THE_HOT_PATH static void prepare(ftl_drive *drive, ftl_request *request, uint64_t index)
{
    if (request->op == FTL_FORMAT)
        power_erase_if_asked(drive, request);
    if (request->flags & FTL_UNCORRECTABLE) {
        drive->faults.is_damage_asked_for = true;
        faults_meet_host(&drive->faults, index);
    }
    drive->host.commands.set_range(&drive->host, request);
}

static bool knows_flags(const ftl_drive *drive, const ftl_request *request)
{
    uint32_t others = request->flags & ~(uint32_t)FTL_FUA;
    return !others || takes_flag(drive, request->op, others);
}

static inline ftl_status submit(ftl_drive *drive, const ftl_request *request, uint32_t flow,
                                uint8_t handle, uint64_t arrival_ns)
{
    uint64_t latest_ns = drive->is_running ? engine_now(&drive->engine) : FTL_MAX_TIME_NS;
    if (((request->op > FTL_FORMAT || !knows_flags(drive, request)) &&
         !drive->host.commands.knows(request)) ||
        arrival_ns > latest_ns)
        return FTL_INVALID;
    if (drive->power.is_off)
        return FTL_POWERED_OFF;
    if (!drive->is_running) {
        /* A closed loop submits at the instant of a completion, when nothing else is due. */
        uint64_t now_ns = engine_now(&drive->engine);
        if (arrival_ns > now_ns || ftl_next_event(drive) <= now_ns || !drive->engine.is_timed)
            ftl_run_until(drive, max_u64(arrival_ns, now_ns));
        drive->engine.events.trigger = TRIGGER_IS_ARRIVAL | engine_now(&drive->engine);
    }
    const struct flow *known = &drive->stats.flows.all[flow];
    if (!known->weight)
        flows_meet(&drive->stats, flow);
    if (drive->recorder.file)
        recorder_add_request(&drive->recorder, request, flow, handle, arrival_ns);
    uint64_t index = drive->submitted++;

    ftl_request plain = *request;
    if (plain.op > FTL_WRITE || plain.flags)
        prepare(drive, &plain, index);
    ftl_status status = validate(drive, &plain);
    if (status != FTL_OK) {
        counters_add_refusal(&drive->stats, plain.op, flow);
        return status;
    }
    if (drive->host.outstanding == 0)
        stats_note_busy(&drive->stats);
    host_accept(&drive->host, &plain, arrival_ns, index, flow, known->weight, handle);
    return FTL_OK;
}

HOT_PATH ftl_status ftl_submit(ftl_drive *drive, const ftl_request *request, uint64_t arrival_ns)
{
    return submit(drive, request, 0, 0, arrival_ns);
}

HOT_PATH ftl_status ftl_submit_sized(ftl_drive *drive, const ftl_sized_request *request,
                                     uint64_t arrival_ns)
{
    if (request->size < offsetof(ftl_sized_request, handle) || request->flow >= FTL_MAX_FLOWS)
        return FTL_INVALID;
    uint64_t handle = request->size >= sizeof *request ? request->handle : 0;
    if (handle && handle >= drive->handles.count)
        return FTL_INVALID;
    for (size_t at = sizeof *request; at < request->size; at++) {
        if (((const char *)request)[at])
            return FTL_INVALID;
    }
    return submit(drive, &request->request, request->flow, (uint8_t)handle, arrival_ns);
}

static void count_abort(const struct request *request)
{
    struct ftl_drive *drive = CONTAINER_OF(request->host, struct ftl_drive, host);
    counters_add_refusal(&drive->stats, request->given.op, owner_flow(request->task.owner));
    if (drive->recorder.file) {
        char mark[32];
        snprintf(mark, sizeof mark, "abort %llu", (unsigned long long)request->index);
        recorder_add_mark(&drive->recorder, mark, engine_now(&drive->engine));
    }
}

void ftl_abort(ftl_drive *drive, const void *context)
{
    if (drive->is_running)
        drive_add_note(drive, "an abort was ignored: it came from a completion");
    else if (!drive->power.is_off)
        host_abort(&drive->host, context, count_abort);
}

static bool start_running(struct ftl_drive *drive)
{
    if (drive->is_running) {
        drive_add_note(drive, "a call that advances time was ignored: it came from a completion");
        return false;
    }
    if (!drive->engine.is_timed)
        drive_finish_ageing(drive);
    drive->is_running = true;
    return true;
}

static void stop_running(struct ftl_drive *drive)
{
    drive->is_running = false;
    if (drive->host.outstanding > 0 && drive->engine.events.count == 0)
        fatal_bug("%llu requests are outstanding, and nothing is left to happen",
                  (unsigned long long)drive->host.outstanding);
}

/* This is not inlined, or each submission would hold the whole event loop. */
HOT_PATH __attribute__((noinline)) void ftl_run_until(ftl_drive *drive, uint64_t now_ns)
{
    if (!start_running(drive))
        return;
    engine_run_until(&drive->engine, now_ns);
    stop_running(drive);
}

HOT_PATH uint64_t ftl_run_until_completion(ftl_drive *drive)
{
    struct engine *engine = &drive->engine;
    if (drive->host.outstanding == 0 || !start_running(drive))
        return FTL_NEVER;
    drive->host.has_completed = false;
    engine_settle(engine);
    while (engine->events.count && (!drive->host.has_completed ||
                                    event_queue_next_ns(&engine->events) == engine_now(engine))) {
        event_queue_fire_next(&engine->events);
        engine_settle(engine);
    }
    stop_running(drive);
    return engine_now(engine);
}

uint64_t ftl_next_event(const ftl_drive *drive)
{
    const struct engine *engine = &drive->engine;
    return engine->ready.first ? engine_now(engine) : event_queue_next_ns(&engine->events);
}

void ftl_prefetch(const ftl_drive *drive, uint64_t offset_bytes)
{
    const struct scheme *scheme = drive->scheme;
    if (!scheme->type->prefetch || offset_bytes >= drive->settings->capacity_bytes)
        return;
    logical_address logical = {(uint32_t)(offset_bytes / drive->settings->unit_bytes)};
    allocated_units_prefetch(&drive->host.trim_log.allocated, logical.unit);
    scheme->type->prefetch(scheme, logical);
}
