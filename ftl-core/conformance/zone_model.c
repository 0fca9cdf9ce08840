/* SPDX-License-Identifier: MIT */
#include "conformance/zone_model.h"

#include "support/memory.h"

#include <string.h>

bool model_is_open(const struct zone_model *zone)
{
    return zone->state == FTL_ZONE_IMPLICITLY_OPEN || zone->state == FTL_ZONE_EXPLICITLY_OPEN;
}

uint32_t model_count_in(const struct zones_model *model, ftl_zone_state state)
{
    uint32_t count = 0;
    for (uint32_t index = 0; index < model->count; index++)
        count += model->zones[index].state == state;
    return count;
}

static uint32_t count_open(const struct zones_model *model)
{
    return model_count_in(model, FTL_ZONE_IMPLICITLY_OPEN) +
           model_count_in(model, FTL_ZONE_EXPLICITLY_OPEN);
}

void model_replay_change(struct contents_model *contents, int32_t change, uint32_t capacity)
{
    if (change == WAS_RESET)
        contents->written = 0;
    else if (change != FINISHED)
        contents->stamps[contents->written++] = change;
    contents->is_full = change == FINISHED || contents->written == capacity;
}

static void log_change(const struct zones_model *model, struct zone_model *zone, int32_t change)
{
    if (zone->logged % TRIAL_ZONE_SECTORS == 0) {
        size_t room = zone->logged + TRIAL_ZONE_SECTORS;
        zone->log = reallocate(zone->log, room, sizeof *zone->log);
        zone->is_bound = reallocate(zone->is_bound, room, sizeof *zone->is_bound);
    }
    zone->is_bound[zone->logged] = false;
    zone->log[zone->logged++] = change;
    model_replay_change(&zone->now, change, model->capacity);
}

static ftl_status take_resources(struct zones_model *model, const struct zone_model *zone)
{
    if (model_is_open(zone))
        return FTL_OK;
    if (zone->state == FTL_ZONE_EMPTY &&
        count_open(model) + model_count_in(model, FTL_ZONE_CLOSED) == model->max_active)
        return FTL_TOO_MANY_ACTIVE_ZONES;
    if (count_open(model) < model->max_open)
        return FTL_OK;
    struct zone_model *oldest = NULL;
    for (struct zone_model *each = model->zones; each < model->zones + model->count; each++) {
        if (each->state == FTL_ZONE_IMPLICITLY_OPEN &&
            (!oldest || each->last_write < oldest->last_write))
            oldest = each;
    }
    if (!oldest)
        return FTL_TOO_MANY_OPEN_ZONES;
    oldest->state = FTL_ZONE_CLOSED;
    return FTL_OK;
}

static ftl_status judge_write(struct zones_model *model, struct command *command)
{
    const ftl_request *request = &command->request;
    uint32_t first = (uint32_t)(request->offset_bytes / SECTOR);
    uint32_t sectors = (uint32_t)(request->size_bytes / SECTOR);
    struct zone_model *zone = &model->zones[first / model->size];
    if (zone->state == FTL_ZONE_FULL)
        return FTL_ZONE_IS_FULL;
    if (!(request->flags & FTL_APPEND) && first % model->size != zone->now.written)
        return FTL_ZONE_INVALID_WRITE;
    if (zone->now.written + sectors > model->capacity)
        return FTL_ZONE_BOUNDARY_ERROR;
    ftl_status status = take_resources(model, zone);
    if (status != FTL_OK)
        return status;
    command->offset_bytes = (uint64_t)(first - first % model->size + zone->now.written) * SECTOR;
    bool is_atomic =
        request->op == FTL_WRITE && zone->now.written % model->atomic + sectors <= model->atomic;
    for (size_t sector = 0; sector < sectors; sector++) {
        int32_t stamp = request->op == FTL_WRITE ? ++model->stamps : ZEROED;
        if (request->data)
            memcpy((char *)request->data + sector * SECTOR, &stamp, sizeof stamp);
        log_change(model, zone, model->keeps_data ? stamp : ZEROED);
        zone->is_bound[zone->logged - 1] = is_atomic && sector > 0;
    }
    command->reaches[first / model->size] = zone->logged;
    zone->last_write = ++model->writes;
    if (zone->now.is_full)
        zone->state = FTL_ZONE_FULL;
    else if (zone->state != FTL_ZONE_EXPLICITLY_OPEN)
        zone->state = FTL_ZONE_IMPLICITLY_OPEN;
    return FTL_OK;
}

static ftl_status judge_one(struct zones_model *model, struct command *command, uint32_t index)
{
    struct zone_model *zone = &model->zones[index];
    ftl_op op = command->request.op;
    if (op == FTL_OPEN_ZONE) {
        ftl_status status = zone->state == FTL_ZONE_FULL ? FTL_ZONE_INVALID_TRANSITION
                                                         : take_resources(model, zone);
        zone->state = status == FTL_OK ? FTL_ZONE_EXPLICITLY_OPEN : zone->state;
        return status;
    }
    if (op == FTL_CLOSE_ZONE && (model_is_open(zone) || zone->state == FTL_ZONE_CLOSED)) {
        zone->state = FTL_ZONE_CLOSED;
        return FTL_OK;
    }
    if (op == FTL_CLOSE_ZONE || op == FTL_OFFLINE_ZONE)
        return FTL_ZONE_INVALID_TRANSITION;
    log_change(model, zone, op == FTL_FINISH_ZONE ? FINISHED : WAS_RESET);
    zone->state = op == FTL_FINISH_ZONE ? FTL_ZONE_FULL : FTL_ZONE_EMPTY;
    command->reaches[index] = zone->logged;
    return FTL_OK;
}

static ftl_status judge_all(struct zones_model *model, struct command *command)
{
    ftl_op op = command->request.op;
    if (op == FTL_OPEN_ZONE &&
        count_open(model) + model_count_in(model, FTL_ZONE_CLOSED) > model->max_open)
        return FTL_TOO_MANY_OPEN_ZONES;
    for (uint32_t index = 0; index < model->count; index++) {
        const struct zone_model *zone = &model->zones[index];
        bool is_closed = zone->state == FTL_ZONE_CLOSED;
        if ((op == FTL_OPEN_ZONE && is_closed) || (op == FTL_CLOSE_ZONE && model_is_open(zone)) ||
            (op == FTL_FINISH_ZONE && (model_is_open(zone) || is_closed)) ||
            ((op == FTL_RESET_ZONE || op == FTL_FORMAT) && zone->state != FTL_ZONE_EMPTY))
            judge_one(model, command, index);
    }
    return FTL_OK;
}

/* The length of the log up to the write of a sector that the zone holds; 0 if that is older. */
static uint32_t logged_through(const struct zone_model *zone, uint32_t sector)
{
    uint32_t length = zone->logged;
    while (length > 0 && zone->log[length - 1] == FINISHED)
        length--;
    uint32_t later = zone->now.written - 1 - sector;
    return length > later ? length - later : 0;
}

ftl_status model_judge(struct zones_model *model, struct command *command)
{
    const ftl_request *request = &command->request;
    uint64_t first = request->offset_bytes / SECTOR, sectors = request->size_bytes / SECTOR;
    bool is_management = request->op > FTL_FORMAT;
    if (request->op == FTL_FORMAT || (is_management && (request->flags & FTL_ALL_ZONES)))
        return judge_all(model, command);
    if (request->op == FTL_FLUSH) {
        for (uint32_t index = 0; index < model->count; index++)
            command->reaches[index] = model->zones[index].completed;
        return FTL_OK;
    }
    uint64_t end = (uint64_t)model->count * model->size;
    if (request->op == FTL_TRIM ||
        ((is_management || (request->flags & FTL_APPEND)) && first % model->size))
        return first > end ? FTL_OUT_OF_RANGE : FTL_INVALID;
    if (first + (is_management ? 1 : sectors) > end)
        return FTL_OUT_OF_RANGE;
    if (is_management)
        return judge_one(model, command, (uint32_t)(first / model->size));
    if (request->op != FTL_READ)
        return judge_write(model, command);
    command->stamps = allocate(sectors, sizeof *command->stamps);
    for (uint64_t at = first; at < first + sectors; at++) {
        const struct zone_model *zone = &model->zones[at / model->size];
        uint32_t sector = (uint32_t)(at % model->size);
        bool is_written = sector < zone->now.written;
        command->stamps[at - first] = is_written ? zone->now.stamps[sector] : ZEROED;
        if (is_written && (request->flags & FTL_FUA))
            command->reaches[at / model->size] = logged_through(zone, sector);
    }
    return FTL_OK;
}
