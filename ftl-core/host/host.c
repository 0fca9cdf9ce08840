/* SPDX-License-Identifier: MIT */
#include "host/host.h"

#include "support/memory.h"

#include <stdlib.h>

static void admit(struct request *request);

void host_abandon(struct host *host)
{
    if (host->outstanding > 0)
        idle_begin(host);
    host->outstanding = 0;
}

void host_complete(struct request *request)
{
    struct host *host = request->host;
    uint64_t now_ns = engine_now(host->engine);
    if (host->power->is_off || (__builtin_expect(!!host->faults, 0) && mishap_holds_back(request)))
        return;
    ftl_completion completion = {request->given.context,     request->status,
                                 request->arrival_ns,        now_ns,
                                 request->ledger.ns,         request->failed_offset_bytes,
                                 request->given.offset_bytes};

    host->inside--;
    host->has_completed = true;
    if (arbitration_has_any(&host->outside)) {
        struct request *next = CONTAINER_OF(arbitration_take(&host->outside), struct request, link);
        /* It waited for this request's place, and so for whatever this one waited for. */
        ledger_share_as_other(&next->ledger, &request->ledger, now_ns);
        admit(next);
    }
    if (--host->outstanding == 0)
        idle_begin(host);
    host->on_done(request, &completion);
    pool_give(&host->requests, request);
}

HOT_PATH static void on_safe(struct task *task)
{
    host_complete(CONTAINER_OF(task, struct request, until_safe));
}

struct op *host_transfer(struct request *request, int direction, uint32_t bytes, struct op *after)
{
    struct host *host = request->host;
    uint64_t rate = host->keys.link_bytes_per_second;
    if (!rate)
        return after;
    if (__builtin_expect(request->given.flags & (FTL_NO_LINK | FTL_COMPARE), 0)) {
        if (request->given.flags & FTL_NO_LINK)
            return after;
        direction = FROM_HOST;
    }
    struct server *link = &host->link[host->keys.link_duplex ? direction : 0];
    return op_serve(host->engine, link, transfer_ns(bytes, rate), FTL_CAUSE_LINK,
                    request->task.owner, after);
}

OFF_THE_HOT_PATH struct op *host_use_core(struct request *request, uint64_t duration_ns)
{
    struct host *host = request->host;
    return op_serve(host->engine, server_first_free(host->cores, host->keys.cores), duration_ns,
                    FTL_CAUSE_CONTROLLER, request->task.owner, NULL);
}

/* Cores take equal times, so requests leave them in the order of admission. */
HOT_PATH static void on_decoded(struct task *task)
{
    order_add(CONTAINER_OF(task, struct request, task));
}

static void admit(struct request *request)
{
    struct host *host = request->host;
    struct server *core = server_first_free(host->cores, host->keys.cores);
    host->inside++;
    if (!task_wait(&request->task, op_serve(host->engine, core, host->keys.command_ns,
                                            FTL_CAUSE_CONTROLLER, 0, NULL)))
        task_schedule(host->engine, &request->task);
}

void host_accept(struct host *host, const ftl_request *given, uint64_t arrival_ns, uint64_t index,
                 uint32_t flow, uint32_t weight, uint8_t handle)
{
    struct request *request = pool_take(&host->requests);
    uint64_t owner = engine_new_owner(host->engine, flow);
    request->task = (struct task){.run = on_decoded, .owner = owner, .ledger = &request->ledger};
    request->host = host;
    request->given = *given;
    request->arrival_ns = arrival_ns;
    request->index = index;
    request->handle = handle;
    request->cursor_bytes = given->offset_bytes;
    request->found_data = request->awaits_older = request->is_aborted = false;
    request->status = FTL_OK;
    request->failed_offset_bytes = 0;
    request->to_stage = NULL;
    if (given->op != FTL_READ) {
        request->until_safe =
            (struct task){.run = on_safe, .waits = 1, .owner = owner, .ledger = &request->ledger};
        request->chunk_units = 0;
        request->trim_left_ns = 0;
        request->claim.task = &request->task;
        request->claim.slots = 0;
    }
    ledger_open(&request->ledger, arrival_ns);

    if (host->outstanding++ == 0)
        idle_end(host);
    if (host->inside == host->keys.queue_depth) {
        arbitration_add(&host->outside, &request->link, flow, weight);
        return;
    }
    ledger_charge(&request->ledger, FTL_CAUSE_HOST_IO, engine_now(host->engine));
    admit(request);
}

static bool knows_no_more(const ftl_request *request)
{
    (void)request;
    return false;
}

static void set_range(const struct host *host, ftl_request *request)
{
    if (request->op == FTL_FLUSH || request->op == FTL_FORMAT) {
        request->offset_bytes = 0;
        bool discards = request->op == FTL_FORMAT && !(request->flags & FTL_ONLY_WAIT);
        request->size_bytes = discards ? host->settings->capacity_bytes : 0;
    }
    if (request->op != FTL_READ && request->op != FTL_WRITE)
        request->data = NULL;
}

static uint64_t allocated_units(const struct host *host)
{
    return host->trim_log.allocated.count;
}

const struct command_set nvm_command_set = {knows_no_more, set_range, order_enter,
                                            .allocated_units = allocated_units};

void host_init(struct host *host, struct scheme *scheme, const struct power_state *power,
               request_done_fn *on_done)
{
    const struct scheme_context *context = &scheme->context;
    *host = (struct host){
        .settings = context->settings,
        .engine = context->engine,
        .flash = context->flash,
        .scheme = scheme,
        .power = power,
        .on_done = on_done,
        .keys = *host_keys_of(context->settings),
        .counters = counters_of(context->counter_store, &host_module),
        .keeps_strict_order = scheme->type->units_to_page_end != NULL,
        .cores = context->cores,
        .scratch = allocate(1, context->settings->unit_bytes),
    };
    pending_init(&host->pending, &host->flash->contents);
    buffer_init(&host->buffer, scheme, &host->pending, &host->outstanding);
    /* A unit is never torn, and a protected buffer writes out all that it has begun. */
    if (host->keys.atomic_bytes > host->settings->unit_bytes && !buffer_is_protected(&host->buffer))
        host->atom_units = (uint32_t)(host->keys.atomic_bytes / host->settings->unit_bytes);
    trim_log_init(&host->trim_log, &host->buffer);
    commit_init(&host->commit, &host->buffer);
    read_cache_init(&host->read_cache, context);
    const struct host_keys *keys = &host->keys;
    host->has_firmware_times = keys->write_ns || keys->trim_ns || keys->trim_bytes_per_second;
    host->has_read_stages =
        host->read_cache.capacity || keys->read_unit_ns || keys->read_bytes_per_second;
    idle_init(host);
    pool_init(&host->requests, sizeof(struct request));
    arbitration_init(&host->outside, host->keys.arbitration, &host->counters->choices);
    order_init(host);
    list_init(&host->writers);
    host->commands = nvm_command_set;
    zones_create(host);
    host->reclaim = reclaim_create(host);
    policies_meet_host(host);
}

void host_destroy(struct host *host)
{
    zones_destroy(host->zones);
    pool_destroy(&host->requests);
    arbitration_destroy(&host->outside);
    free(host->reclaim);
    free(host->scratch);
    read_cache_destroy(&host->read_cache);
    commit_destroy(&host->commit);
    trim_log_destroy(&host->trim_log);
    buffer_destroy(&host->buffer);
    pending_destroy(&host->pending);
}
