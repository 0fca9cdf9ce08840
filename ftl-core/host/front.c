/* SPDX-License-Identifier: MIT */
#include "host/front.h"

#include "drive.h"
#include "support/memory.h"

#include <stdlib.h>

static void admit(struct request *request);

void front_abandon(struct ftl_drive *drive)
{
    if (drive->front.outstanding > 0)
        idle_begin(drive);
    drive->front.outstanding = 0;
}

void front_complete(struct request *request)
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
    if (drive->activity && !drive->pause)
        activity_add_request(drive->activity, &request->given, &completion, request->task.owner);
    if (drive->recorder.file)
        recorder_add_completion(&drive->recorder, request->index, &completion);

    front->inside--;
    front->has_completed = true;
    struct request *next = LIST_FIRST(&front->outside, struct request, link);
    if (next) {
        /* It waited for this request's place, and so for whatever this one waited for. */
        list_remove(&next->link);
        ledger_share_as_other(&next->ledger, &request->ledger, now_ns);
        admit(next);
    }
    if (--front->outstanding == 0)
        idle_begin(drive);
    if (drive->on_completion)
        drive->on_completion(drive->owner, &completion);
    pool_give(&front->requests, request);
}

static void on_done(struct task *task)
{
    front_complete(CONTAINER_OF(task, struct request, task));
}

static void on_safe(struct task *task)
{
    front_complete(CONTAINER_OF(task, struct request, until_safe));
}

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

/* Returns false if the request has to wait, and with it everything behind it. */
static bool take_effect(struct request *request)
{
    struct engine *engine = &request->drive->engine;
    ledger_charge(&request->ledger, FTL_CAUSE_MAP, engine_now(engine));
    if ((power_is_out(&request->drive->power) && !request_has_begun(request)) ||
        !request_take_effect(request))
        return false;

    if (request->given.op == FTL_READ)
        request->task.run = on_done;
    else
        request_plan_staging(request);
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
        idle_end(drive);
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
    };
    idle_init(drive);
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
