/* SPDX-License-Identifier: MIT */
#include "host/front.h"

#include "drive.h"
#include "support/memory.h"

#include <stdlib.h>

static void admit(struct request *request);

/* Idleness */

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

void front_end_idle_work(struct ftl_drive *drive)
{
    if (drive->front.scheme_is_idle)
        drive->scheme->type->set_idle(drive->scheme, false);
    drive->front.scheme_is_idle = false;
}

static void become_busy(struct ftl_drive *drive)
{
    drive->front.changed_ns = engine_now(&drive->engine);
    front_end_idle_work(drive);
}

static void become_idle(struct ftl_drive *drive)
{
    struct front *front = &drive->front;
    drive->health.busy_ns += engine_now(&drive->engine) - front->changed_ns;
    front->changed_ns = engine_now(&drive->engine);
    counters_sample_usage(drive, &drive->counters.usage_at_end);
    watch_for_idle(&front->buffer_watch);
    watch_for_idle(&front->gc_watch);
}

void front_abandon(struct ftl_drive *drive)
{
    if (drive->front.outstanding > 0)
        become_idle(drive);
    drive->front.outstanding = 0;
}

/* Completion */

static void complete(struct request *request)
{
    struct ftl_drive *drive = request->drive;
    struct front *front = &drive->front;
    uint64_t now_ns = engine_now(&drive->engine);
    if (drive->power.is_off)
        return;
    ftl_completion completion = {request->given.context, request->status,
                                 request->arrival_ns,    now_ns,
                                 request->ledger.ns,     request->failed_offset_bytes};
    counters_add_request(drive, &request->given, &completion);
    activity_add_request(drive->activity, &request->given, &completion, request->task.owner);
    if (drive->recorder.file)
        recorder_add_completion(&drive->recorder, request->index, &completion);

    front->inside--;
    struct request *next = LIST_FIRST(&front->outside, struct request, link);
    if (next) {
        /* It waited for this request's place, and so for whatever this one waited for. */
        list_remove(&next->link);
        ledger_share_as_other(&next->ledger, &request->ledger, now_ns);
        admit(next);
    }
    if (--front->outstanding == 0)
        become_idle(drive);
    if (drive->on_completion)
        drive->on_completion(drive->owner, &completion);
    pool_give(&front->requests, request);
}

static void on_done(struct task *task)
{
    complete(CONTAINER_OF(task, struct request, task));
}

static void on_safe(struct task *task)
{
    complete(CONTAINER_OF(task, struct request, until_safe));
}

/* Staging */

struct op *front_transfer(struct request *request, int direction, uint32_t bytes, struct op *after)
{
    struct ftl_drive *drive = request->drive;
    uint64_t rate = drive->settings->host.link_bytes_per_second;
    if (!rate)
        return after;
    struct server *link = &drive->front.link[drive->settings->host.link_duplex ? direction : 0];
    return op_serve(&drive->engine, link, transfer_ns(bytes, rate), FTL_CAUSE_LINK,
                    request->task.owner, after);
}

static bool must_be_safe(const struct request *request)
{
    const struct ftl_drive *drive = request->drive;
    if (request->status != FTL_OK)
        return false;
    bool is_asked = (request->given.flags & FTL_FUA) || request->given.op == FTL_FLUSH;
    return drive->buffer.slots == 0 || request->given.op == FTL_FORMAT ||
           (is_asked && !drive->settings->buffer.is_protected);
}

/* Data crosses the link a logical page at a time, so that programs start before all has come. */
static struct op *fetch_chunk(struct request *request)
{
    const struct settings *settings = request->drive->settings;
    const ftl_request *given = &request->given;
    request->chunk_units = 1;
    if (given->op != FTL_WRITE)
        return NULL;
    uint64_t unit_bytes = settings->ftl.unit_bytes;
    uint32_t first = request->to_stage->record.logical.unit;
    uint32_t to_page_end = settings->units_per_page - first % settings->units_per_page;
    uint32_t end = (uint32_t)min_u64((uint64_t)first + to_page_end,
                                     request->last_to_stage->record.logical.unit + 1);
    request->chunk_units = end - first;
    uint64_t bytes = min_u64(end * unit_bytes, given->offset_bytes + given->size_bytes) -
                     max_u64(first * unit_bytes, given->offset_bytes);
    return front_transfer(request, FROM_HOST, (uint32_t)bytes, NULL);
}

static void stage_chunk(struct request *request)
{
    struct buffer *buffer = &request->drive->buffer;
    for (; request->chunk_units > 0; request->chunk_units--) {
        struct pending_unit *unit = request->to_stage;
        request->to_stage = unit->next_to_stage;
        unit->has_slot = buffer->slots > 0;
        if (unit->waiter)
            unit->waiter->waits++;
        buffer_stage(buffer, unit);
    }
    buffer_end_batch(buffer);
}

/*
 * Writers take turns, from their first chunk until their last is on its way. Otherwise the chunks
 * of a sequential stream would reach the scheme shuffled, and look like random writes.
 */
static bool take_turn(struct request *request)
{
    struct front *front = &request->drive->front;
    if (!front->writer)
        front->writer = request;
    if (front->writer != request)
        list_append(&front->writers, &request->link);
    return front->writer == request;
}

/* The next writer waited for whatever held this one up. */
static void pass_turn(struct request *request)
{
    struct engine *engine = &request->drive->engine;
    struct front *front = &request->drive->front;
    struct request *next = front->writer = LIST_FIRST(&front->writers, struct request, link);
    if (!next)
        return;
    const uint64_t *spent_ns = request->ledger.ns;
    const uint64_t weights[CAUSES] = {
        [FTL_CAUSE_LINK] = spent_ns[FTL_CAUSE_LINK],
        [FTL_CAUSE_BUFFER] = spent_ns[FTL_CAUSE_BUFFER],
        [FTL_CAUSE_GC] = spent_ns[FTL_CAUSE_GC],
        [FTL_CAUSE_MAP] = spent_ns[FTL_CAUSE_MAP],
    };
    list_remove(&next->link);
    ledger_share(&next->ledger, weights, FTL_CAUSE_LINK, engine_now(engine));
    task_schedule(engine, &next->task);
}

/* Returns false if the request has to wait, for its turn or for the link. */
static bool bring_chunk(struct request *request)
{
    bool needs_turn = request->drive->front.writer || request->to_stage != request->last_to_stage;
    if (needs_turn && !take_turn(request))
        return false;
    struct op *transfer = fetch_chunk(request);
    const struct pending_unit *last = request->to_stage;
    for (uint32_t more = request->chunk_units - 1; more > 0; more--)
        last = last->next_to_stage;
    if (needs_turn && last == request->last_to_stage)
        pass_turn(request);
    return !task_wait(&request->task, transfer);
}

static void stage(struct task *task)
{
    struct request *request = CONTAINER_OF(task, struct request, task);
    struct ftl_drive *drive = request->drive;
    struct buffer *buffer = &drive->buffer;
    while (request->to_stage) {
        if (request->chunk_units == 0 && !bring_chunk(request))
            return;
        if (buffer->slots &&
            !buffer_claim(buffer, &request->claim, request->to_stage, request->chunk_units))
            return;
        stage_chunk(request);
    }
    buffer_seal_urgent(buffer);
    if (request->given.op != FTL_WRITE && must_be_safe(request)) {
        request->barrier.task = &request->until_safe;
        buffer_await_all(buffer, &request->barrier);
        trim_log_sync(&drive->trim_log, &request->until_safe);
    }
    if (--request->until_safe.waits == 0)
        complete(request);
}

/* Taking effect */

/* Returns false if the request has to wait, and with it everything behind it. */
static bool take_effect(struct request *request)
{
    struct engine *engine = &request->drive->engine;
    ledger_charge(&request->ledger, FTL_CAUSE_MAP, engine_now(engine));
    if ((power_is_out(&request->drive->power) && !request_has_begun(request)) ||
        !request_take_effect(request))
        return false;

    request->task.run = request->given.op == FTL_READ ? on_done : stage;
    if (request->given.op == FTL_WRITE && must_be_safe(request)) {
        for (struct pending_unit *unit = request->to_stage; unit; unit = unit->next_to_stage)
            unit->waiter = &request->until_safe;
    }
    if (--request->task.waits == 0)
        task_schedule(engine, &request->task);
    return true;
}

static void resume_line(struct task *task)
{
    struct front *front = CONTAINER_OF(task, struct front, resume);
    struct request *request;
    while ((request = LIST_FIRST(&front->in_line, struct request, link)) && take_effect(request))
        list_remove(&request->link);
}

/* Cores take equal times, so requests leave them in the order of admission. */
static void on_decoded(struct task *task)
{
    struct request *request = CONTAINER_OF(task, struct request, task);
    struct front *front = &request->drive->front;
    task->waits = 1; /* until all of it has taken effect */
    if (!list_is_empty(&front->in_line) || !take_effect(request))
        list_append(&front->in_line, &request->link);
}

static void admit(struct request *request)
{
    struct ftl_drive *drive = request->drive;
    const struct settings *settings = drive->settings;
    struct server *core = drive->front.cores;
    for (uint64_t index = 1; index < settings->controller.cores; index++) {
        if (drive->front.cores[index].free_at_ns < core->free_at_ns)
            core = &drive->front.cores[index];
    }
    drive->front.inside++;
    if (!task_wait(&request->task, op_serve(&drive->engine, core, settings->controller.command_ns,
                                            FTL_CAUSE_CONTROLLER, 0, NULL)))
        task_schedule(&drive->engine, &request->task);
}

void front_accept(struct ftl_drive *drive, const ftl_request *given, uint64_t arrival_ns,
                  uint64_t index)
{
    struct front *front = &drive->front;
    struct request *request = pool_take(&front->requests);
    uint64_t owner = drive_new_owner(drive);
    request->task = (struct task){.run = on_decoded, .owner = owner, .ledger = &request->ledger};
    request->until_safe =
        (struct task){.run = on_safe, .waits = 1, .owner = owner, .ledger = &request->ledger};
    request->drive = drive;
    request->given = *given;
    request->arrival_ns = arrival_ns;
    request->index = index;
    request->cursor_bytes = given->offset_bytes;
    request->found_data = false;
    request->status = FTL_OK;
    request->failed_offset_bytes = 0;
    request->to_stage = NULL;
    request->chunk_units = 0;
    request->claim.task = &request->task;
    request->claim.slots = 0;
    ledger_open(&request->ledger, arrival_ns);

    if (front->outstanding++ == 0)
        become_busy(drive);
    if (front->inside == drive->settings->host.queue_depth) {
        list_append(&front->outside, &request->link);
        return;
    }
    ledger_charge(&request->ledger, FTL_CAUSE_HOST_IO, engine_now(&drive->engine));
    admit(request);
}

void front_init(struct ftl_drive *drive)
{
    const struct settings *settings = drive->settings;
    struct front *front = &drive->front;
    *front = (struct front){
        .resume = {.run = resume_line},
        .cores = allocate(settings->controller.cores, sizeof *front->cores),
        .scratch = allocate(1, settings->ftl.unit_bytes),
        .changed_ns = engine_now(&drive->engine),
        .buffer_watch = {{.fire = check_idle},
                         drive,
                         settings->buffer.bytes ? settings->buffer.idle_ns : 0,
                         write_out_buffer,
                         false},
        .gc_watch = {{.fire = check_idle}, drive, drive->scheme->idle_ns, start_idle_work, false},
    };
    pool_init(&front->requests, sizeof(struct request));
    list_init(&front->outside);
    list_init(&front->in_line);
    list_init(&front->writers);
}

void front_destroy(struct front *front)
{
    pool_destroy(&front->requests);
    free(front->cores);
    free(front->scratch);
}
