/* SPDX-License-Identifier: MIT */
/*
 * A request's way on a zoned drive:
 *
 *     judged and applied -> the write pointers' unit -> its turn -> link, buffer -> safe, if asked
 *
 * A writer keeps its turn until its last unit is in the buffer, so a zone's units enter in order.
 */
#include "host/zones.h"

static bool moves_pointer(ftl_op op)
{
    return op == FTL_WRITE || op == FTL_WRITE_ZEROES;
}

/* Staging */

static uint32_t units_to_page_end(const struct zones *zones, logical_address logical)
{
    const struct zone_layout *layout = &zones->ftl->layout;
    uint32_t per_page = zones->host->settings->units_per_page;
    uint32_t offset = offset_in_zone(layout, logical.unit);
    return (uint32_t)min_u64(per_page - offset % per_page, layout->capacity_units - offset);
}

/* A page that has reached its end goes at once: nothing can rewrite it, and later ones need it. */
static void stage_unit(struct buffer *buffer, struct pending_unit *unit, bool ends_page)
{
    if (ends_page)
        buffer_stage_last(buffer, unit);
    else
        buffer_stage(buffer, unit);
}

/* Up to the end of a page of flash. Returns false if it has to wait, for the link or for slots. */
static bool stage_chunk(struct zones *zones, struct request *request)
{
    struct host *host = zones->host;
    struct buffer *buffer = &host->buffer;
    logical_address first = request->to_stage->version.record.logical;
    uint32_t to_end = units_to_page_end(zones, first);
    if (request->chunk_units == 0) {
        uint32_t left = request->last_to_stage->version.record.logical.unit + 1 - first.unit;
        request->chunk_units = (uint32_t)min_u64(to_end, left);
        uint32_t bytes = request->chunk_units * (uint32_t)host->settings->unit_bytes;
        if (request->given.op == FTL_WRITE &&
            task_wait(&request->task, host_transfer(request, FROM_HOST, bytes, NULL)))
            return false;
    }
    if (buffer->slots &&
        !buffer_claim(buffer, &request->claim, request->to_stage, request->chunk_units))
        return false;
    for (; request->chunk_units > 0; request->chunk_units--) {
        struct pending_unit *unit = request_take_unit(request);
        unit->has_slot = buffer->slots > 0;
        stage_unit(buffer, unit, --to_end == 0);
    }
    buffer_end_batch(buffer);
    return true;
}

static void release(struct request *request)
{
    if (request->given.op == FTL_READ || --request->until_safe.waits == 0)
        host_complete(request);
}

/* The next in line waited for whatever held this one up. */
static void leave_line(struct zones *zones, struct request *request)
{
    struct engine *engine = zones->host->engine;
    list_remove(&request->link);
    struct request *next = LIST_FIRST(&zones->line, struct request, link);
    if (!next || --next->task.waits > 0)
        return;
    ledger_share_as_other(&next->ledger, &request->ledger, engine_now(engine));
    task_schedule(engine, &next->task);
}

HOT_PATH static void stage(struct task *task)
{
    struct request *request = CONTAINER_OF(task, struct request, task);
    struct zones *zones = request->host->zones;
    struct buffer *buffer = &request->host->buffer;
    if (request->awaits_older) {
        request->awaits_older = false;
        request->barrier.task = task;
        buffer_await_older(buffer, &request->barrier, request->to_stage->age);
        if (task->waits > 0)
            return;
    }
    while (request->to_stage) {
        if (!moves_pointer(request->given.op))
            buffer_stage_last(buffer, request_take_unit(request));
        else if (!stage_chunk(zones, request))
            return;
    }
    buffer_seal_urgent(buffer);
    leave_line(zones, request);
    release(request);
}

static void complete(struct task *task)
{
    release(CONTAINER_OF(task, struct request, task));
}

/* Applying */

static void add_unit(struct request *request, logical_address logical, const uint8_t *bytes,
                     bool must_be_safe)
{
    struct host *host = request->host;
    struct pending_unit *unit = pending_add(
        &host->pending, logical, bytes ? contents_store(&host->flash->contents, bytes) : ZEROES);
    unit->flow = owner_flow(request->task.owner);
    unit->version.host_bytes = request->given.op == FTL_WRITE ? host->settings->unit_bytes : 0;
    unit->waiter = must_be_safe ? &request->until_safe : NULL;
    request_add_unit(request, unit);
}

/* A zone has stopped being active, by the units that were added last. */
static void note_end(struct zones *zones)
{
    const struct pending *pending = &zones->host->pending;
    if (pending_safe_below(pending) >= zones->ends_sequence)
        zones->unsafe_ends = 0;
    zones->unsafe_ends++;
    zones->ends_sequence = pending->next_sequence;
}

/*
 * A cut must not leave more zones active than may be. So a zone that has taken the place of
 * another does not reach flash before that one's end does.
 */
static bool must_await_ends(const struct zones *zones, uint64_t active)
{
    const struct host *host = zones->host;
    return !buffer_is_protected(&host->buffer) && zones->ftl->keys->max_active &&
           pending_safe_below(&host->pending) < zones->ends_sequence &&
           active + zones->unsafe_ends > zones->most_active;
}

static ftl_status apply_write(struct zones *zones, struct request *request)
{
    struct host *host = zones->host;
    ftl_request *given = &request->given;
    uint64_t unit_bytes = host->settings->unit_bytes;
    uint32_t shift = zones->ftl->layout.size_shift;
    uint32_t first = (uint32_t)(given->offset_bytes / unit_bytes);
    const struct zone_state *zone = &zones->all[first >> shift];
    if (given->flags & FTL_APPEND)
        first += zone->written_units;
    uint32_t index = (uint32_t)(zone - zones->all), offset = first - (index << shift);
    uint64_t units = given->size_bytes / unit_bytes;
    uint64_t active = zones->active + (zone->state == FTL_ZONE_EMPTY);
    ftl_status status = zones_write(zones, index, offset, units);
    if (status != FTL_OK)
        return status;

    given->offset_bytes = first * unit_bytes;
    request->awaits_older = offset == 0 && must_await_ends(zones, active);
    bool must_be_safe = host->buffer.slots == 0 ||
                        ((given->flags & FTL_FUA) && !buffer_is_protected(&host->buffer));
    const uint8_t *data = host->settings->data == DATA_KEEP ? given->data : NULL;
    for (uint32_t unit = 0; unit < units; unit++)
        add_unit(request, (logical_address){first + unit}, data ? data + unit * unit_bytes : NULL,
                 must_be_safe);
    if (zone->state == FTL_ZONE_FULL)
        note_end(zones);
    return FTL_OK;
}

/* A finish and a reset are durable when they complete, whatever the host asks. */
static void apply_to_zone(struct zones *zones, struct request *request, uint32_t index, ftl_op op)
{
    struct zoned *ftl = zones->ftl;
    const struct zone_state *zone = &zones->all[index];
    bool was_full = zone->state == FTL_ZONE_FULL;
    uint32_t units = zone->written_units;
    uint64_t active = zones->active;
    zones_do(zones, index, op);
    if (op != FTL_RESET_ZONE && op != FTL_FINISH_ZONE)
        return;
    if (op == FTL_RESET_ZONE) {
        ftl->counters->resets++;
        zoned_expect_reset(ftl, index, units, &request->until_safe);
    } else {
        ftl->counters->finishes += !was_full;
        zoned_expect_finish(ftl, index, &request->until_safe);
    }
    add_unit(request, zoned_marker(ftl, index), NULL, !buffer_is_protected(&zones->host->buffer));
    if (zones->active < active)
        note_end(zones);
}

static ftl_status apply_management(struct zones *zones, struct request *request)
{
    const ftl_request *given = &request->given;
    ftl_op op = given->op == FTL_FORMAT ? FTL_RESET_ZONE : given->op;
    if (given->op != FTL_FORMAT && !(given->flags & FTL_ALL_ZONES)) {
        uint32_t index = (uint32_t)(given->offset_bytes / zones->ftl->keys->size_bytes);
        ftl_status status = zones_may(zones, index, op);
        if (status == FTL_OK)
            apply_to_zone(zones, request, index, op);
        return status;
    }
    ftl_status status = zones_may_all(zones, op);
    for (uint32_t index = 0; status == FTL_OK && index < zones->ftl->layout.zones; index++) {
        if (zones_selects(zones, index, op))
            apply_to_zone(zones, request, index, op);
    }
    return status;
}

static ftl_status judge_read(const struct zones *zones, const ftl_request *given)
{
    uint32_t shift = (uint32_t)__builtin_ctzll(zones->ftl->keys->size_bytes);
    uint64_t last = (given->offset_bytes + given->size_bytes - 1) >> shift;
    for (uint64_t index = given->offset_bytes >> shift; index <= last; index++) {
        if (zones->all[index].state == FTL_ZONE_OFFLINE)
            return FTL_ZONE_IS_OFFLINE;
    }
    return FTL_OK;
}

static uint64_t pointers_ns(const struct zoned_keys *keys, const ftl_request *given)
{
    if (!moves_pointer(given->op))
        return given->op == FTL_READ ? 0 : keys->command_ns;
    return given->flags & FTL_APPEND ? keys->append_ns : keys->write_ns;
}

OFF_THE_HOT_PATH static bool take(struct zones *zones, struct request *request)
{
    struct engine *engine = zones->host->engine;
    ftl_op op = request->given.op;
    zones_check_wear(zones);
    if (op == FTL_FLUSH && !buffer_is_protected(&zones->host->buffer))
        zoned_hurry(zones->ftl, zones->host->pending.next_sequence);
    if (op == FTL_FLUSH)
        return false;
    request->status = op == FTL_READ      ? judge_read(zones, &request->given)
                      : moves_pointer(op) ? apply_write(zones, request)
                                          : apply_management(zones, request);
    if (op == FTL_READ && request->status == FTL_OK)
        return false;

    if (request->to_stage &&
        (request->to_stage->waiter || request->awaits_older || !moves_pointer(op)))
        zoned_hurry(zones->ftl, zones->host->pending.next_sequence);
    struct task *task = &request->task;
    task->run = request->to_stage ? stage : complete;
    task->waits = request->to_stage && !list_is_empty(&zones->line);
    if (request->to_stage)
        list_append(&zones->line, &request->link);
    if (!task_wait(task, op_serve(engine, &zones->pointers,
                                  pointers_ns(zones->ftl->keys, &request->given),
                                  FTL_CAUSE_CONTROLLER, 0, NULL)))
        task_schedule(engine, task);
    return true;
}

/* Until some dies are worn out, no zone refuses a read. */
bool zones_take(struct zones *zones, struct request *request)
{
    return (request->given.op != FTL_READ || zones_are_wearing_out(zones)) && take(zones, request);
}

/* Ageing */

uint32_t zones_fill(struct zones *zones, uint32_t zone, uint32_t units)
{
    struct host *host = zones->host;
    uint32_t from = zones->all[zone].written_units;
    if (units <= from || zones_write(zones, zone, from, units - from) != FTL_OK)
        return 0;
    uint32_t start = zone << zones->ftl->layout.size_shift;
    for (logical_address logical = {start + from}; logical.unit < start + units;) {
        for (uint32_t to_end = units_to_page_end(zones, logical);
             to_end > 0 && logical.unit < start + units; logical.unit++)
            stage_unit(&host->buffer, pending_add(&host->pending, logical, ZEROES), --to_end == 0);
        engine_settle(host->engine);
    }
    return units - from;
}

void zones_reset(struct zones *zones, uint32_t zone)
{
    struct host *host = zones->host;
    if (zones_may(zones, zone, FTL_RESET_ZONE) != FTL_OK)
        return;
    zones_do(zones, zone, FTL_RESET_ZONE);
    zoned_expect_reset(zones->ftl, zone, 0, NULL);
    buffer_stage_last(&host->buffer,
                      pending_add(&host->pending, zoned_marker(zones->ftl, zone), ZEROES));
    engine_settle(host->engine);
}
