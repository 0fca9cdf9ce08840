/* SPDX-License-Identifier: MIT */
#include "conformance/zone_trial.h"

#include "conformance/trial.h"
#include "conformance/zone_model.h"
#include "drive/power.h"
#include "support/fatal.h"
#include "support/memory.h"
#include "support/messages.h"

#include <stdlib.h>
#include <string.h>

enum { DEPTH = 12, US = 1000, MS = 1000 * US };
enum { UNREADABLE = INT32_MIN }; /* in place of a stamp */

struct zone_trial {
    ftl_drive *drive;
    ftl_error *failure;
    bool has_ended, has_failed;
    bool is_volatile;
    uint64_t random;
    struct zones_model model;
    struct command commands[DEPTH];
    uint32_t busy;
    uint64_t failed_offset_bytes; /* of the survey's last read, or UINT64_MAX */
    uint64_t *statuses;           /* how often each was met */
};

static bool require(struct zone_trial *trial, bool holds, const char *otherwise)
{
    /* The model knows nothing of wear, so the trial ends where the zones begin to retire. */
    const struct nand_cells *cells = &trial->drive->flash.cells;
    if (!holds && !trial->has_ended && cells->most_reserve_taken < cells->part->reserve_blocks)
        trial->has_failed = !refuse(trial->failure, "%s.", otherwise);
    trial->has_ended |= !holds;
    return holds;
}

static uint32_t below(struct zone_trial *trial, uint64_t bound)
{
    return (uint32_t)random_below(&trial->random, bound);
}

/* The host */

static int32_t stamp_at(const void *data, size_t sector)
{
    int32_t stamp;
    memcpy(&stamp, (const char *)data + sector * SECTOR, sizeof stamp);
    return stamp;
}

static void forget(struct zone_trial *trial, struct command *command)
{
    trial->busy -= command->is_busy;
    free(command->request.data);
    free(command->stamps);
    *command = (struct command){0};
}

static void on_done(void *owner, const ftl_completion *completion)
{
    struct zone_trial *trial = owner;
    struct command *command = completion->context;
    bool is_unreadable = completion->status == FTL_UNREADABLE && trial_allows_errors(trial->drive);
    uint64_t failed_offset_bytes = is_unreadable ? completion->failed_offset_bytes : UINT64_MAX;
    if (!command) {
        trial->failed_offset_bytes = failed_offset_bytes;
        return;
    }
    const ftl_request *request = &command->request;
    uint64_t causes_ns = 0;
    for (int cause = 0; cause < CAUSES; cause++)
        causes_ns += completion->causes_ns[cause];
    require(trial, causes_ns == completion->completion_ns - completion->arrival_ns,
            "a request's causes do not sum to its latency");
    require(trial, completion->status == command->expected || (is_unreadable && command->stamps),
            "a command got the wrong status");
    if (request->op == FTL_WRITE && completion->status == FTL_OK)
        require(trial, completion->offset_bytes == command->offset_bytes,
                "a write or an append did not go to the write pointer");
    for (size_t sector = 0; command->stamps && sector < request->size_bytes / SECTOR; sector++)
        require(trial,
                request->offset_bytes + sector * SECTOR >= failed_offset_bytes ||
                    stamp_at(request->data, sector) == command->stamps[sector],
                "a read returned the wrong data");
    bool is_write = request->op == FTL_WRITE || request->op == FTL_WRITE_ZEROES;
    bool is_durable = !is_write || !trial->is_volatile || (request->flags & FTL_FUA);
    for (uint32_t index = 0; index < trial->model.count; index++) {
        struct zone_model *zone = &trial->model.zones[index];
        zone->completed = (uint32_t)max_u64(zone->completed, command->reaches[index]);
        if (is_durable)
            zone->durable = (uint32_t)max_u64(zone->durable, command->reaches[index]);
    }
    forget(trial, command);
}

static ftl_request draw_request(struct zone_trial *trial)
{
    static const ftl_op rare[] = {FTL_RESET_ZONE, FTL_RESET_ZONE,   FTL_FINISH_ZONE,
                                  FTL_OPEN_ZONE,  FTL_CLOSE_ZONE,   FTL_OFFLINE_ZONE,
                                  FTL_TRIM,       FTL_WRITE_ZEROES, FTL_WRITE_ZEROES};
    uint32_t roll = below(trial, 100), index = below(trial, trial->model.count);
    /* Mostly a zone in use, so that zones get full. */
    for (int tries = 0; tries < 3 && !model_is_open(&trial->model.zones[index]); tries++)
        index = below(trial, trial->model.count);
    const struct zone_model *zone = &trial->model.zones[index];
    ftl_request request = {.op = roll < 60   ? FTL_WRITE
                                 : roll < 78 ? FTL_READ
                                 : roll < 84 ? FTL_FLUSH
                                             : rare[below(trial, COUNT_OF(rare))]};
    if (zone->now.is_full && below(trial, 3) == 0)
        request.op = below(trial, 100) ? FTL_RESET_ZONE : FTL_FORMAT;
    uint64_t sectors = 1 + below(trial, below(trial, 4) ? 6 : trial->model.capacity / 2 + 1);
    uint64_t within = request.op >= FTL_FORMAT ? 0 : zone->now.written;
    if (zone->now.written + sectors > trial->model.capacity && !zone->now.is_full &&
        below(trial, 3))
        sectors = trial->model.capacity - zone->now.written;
    if (request.op == FTL_WRITE && below(trial, 3) == 0) {
        request.flags = FTL_APPEND;
        within = 0;
    }
    if (request.op == FTL_READ || below(trial, 20) == 0)
        within = below(trial, trial->model.size + 2);
    if (request.op > FTL_FORMAT && below(trial, 12) == 0)
        request.flags = FTL_ALL_ZONES;
    request.flags |= below(trial, 8) == 0 ? FTL_FUA : 0;
    request.offset_bytes = ((uint64_t)index * trial->model.size + within) * SECTOR;
    request.size_bytes = sectors * SECTOR;
    if (request.op <= FTL_WRITE)
        request.data = allocate(sectors, SECTOR);
    return request;
}

static uint32_t any_block(struct zone_trial *trial)
{
    return below(trial, nand_block_count(&trial->drive->settings->nand));
}

static void send_one(struct zone_trial *trial)
{
    if (below(trial, 20) == 0 && !trial->drive->power.is_wiping)
        trial->drive->scheme->type->relocate(trial->drive->scheme, any_block(trial), NAND_RECLAIM);
    while (trial->busy == DEPTH || (trial->busy && below(trial, 3) == 0))
        ftl_run_until_completion(trial->drive);
    struct command *command = trial->commands;
    while (command->is_busy)
        command++;
    *command = (struct command){.request = draw_request(trial), .is_busy = true};
    command->request.context = command;
    command->expected = model_judge(&trial->model, command);
    trial->statuses[command->expected]++;
    trial->busy++;
    uint64_t gap_ns = below(trial, 60) ? below(trial, 200 * US) : below(trial, 30 * MS);
    ftl_status status =
        ftl_submit(trial->drive, &command->request, engine_now(&trial->drive->engine) + gap_ns);
    if (status == FTL_OK)
        return;
    require(trial, status == command->expected, "a command was refused with the wrong status");
    forget(trial, command);
}

static void drain(struct zone_trial *trial)
{
    while (ftl_run_until_completion(trial->drive) != FTL_NEVER)
        continue;
}

static ftl_zone report(const struct zone_trial *trial, uint32_t index)
{
    ftl_zone zone = {0};
    ftl_zone_report(trial->drive, index, &zone);
    return zone;
}

static void check_states(struct zone_trial *trial)
{
    drain(trial);
    for (uint32_t index = 0; index < trial->model.count; index++) {
        require(trial, report(trial, index).state == trial->model.zones[index].state,
                "a zone is in the wrong state");
        require(trial,
                report(trial, index).written_bytes ==
                    (uint64_t)trial->model.zones[index].now.written * SECTOR,
                "a write pointer is wrong");
    }
}

/* Power */

static bool matches(const struct contents_model *contents, ftl_zone found, const void *data,
                    uint32_t size)
{
    if (found.written_bytes != (uint64_t)contents->written * SECTOR ||
        (found.state == FTL_ZONE_FULL) != contents->is_full)
        return false;
    for (uint32_t sector = 0; sector < size; sector++) {
        int32_t stamp = stamp_at(data, sector);
        if (sector < contents->written ? stamp != contents->stamps[sector] && stamp != UNREADABLE
                                       : stamp != 0)
            return false;
    }
    return true;
}

/* Returns the zone's sectors, for the caller to free(). It goes on after each that fails. */
static char *read_zone(struct zone_trial *trial, uint32_t index)
{
    uint64_t size_bytes = (uint64_t)trial->model.size * SECTOR;
    char *data = allocate(size_bytes, 1);
    for (uint64_t done = 0; done < size_bytes; done += SECTOR) {
        ftl_request read = {FTL_READ,          0,           index * size_bytes + done,
                            size_bytes - done, data + done, NULL};
        ftl_submit(trial->drive, &read, engine_now(&trial->drive->engine));
        drain(trial);
        if (trial->failed_offset_bytes == UINT64_MAX)
            break;
        done = trial->failed_offset_bytes - index * size_bytes;
        memcpy(data + done, &(int32_t){UNREADABLE}, sizeof(int32_t));
    }
    return data;
}

static void check_survivor(struct zone_trial *trial, uint32_t index, const char *data)
{
    struct zone_model *zone = &trial->model.zones[index];
    ftl_zone found = report(trial, index);
    struct contents_model *kept = &zone->at_power_on;
    for (uint32_t length = 0;
         length < zone->durable || (length < zone->logged && zone->is_bound[length]) ||
         !matches(kept, found, data, trial->model.size);
         length++) {
        if (!require(trial, length < zone->logged,
                     "after a restart, a zone is no prefix of what was sent, or a shorter one than "
                     "was promised, or ends within an atomic write"))
            break;
        model_replay_change(kept, zone->log[length], trial->model.capacity);
    }
    zone->now = *kept;
    zone->logged = zone->completed = zone->durable = 0;
    zone->state = kept->is_full ? FTL_ZONE_FULL : kept->written ? FTL_ZONE_CLOSED : FTL_ZONE_EMPTY;
}

static void check_still_lost(struct zone_trial *trial, uint32_t index, const char *before)
{
    char *now = read_zone(trial, index);
    for (uint32_t sector = 0; sector < trial->model.size; sector++)
        require(trial,
                stamp_at(before, sector) != UNREADABLE || stamp_at(now, sector) == UNREADABLE,
                "an unreadable sector became readable by being moved");
    free(now);
}

static void check_survivors(struct zone_trial *trial)
{
    char *data[TRIAL_ZONES];
    uint32_t count = trial->model.count;
    for (uint32_t index = 0; index < count; index++)
        check_survivor(trial, index, data[index] = read_zone(trial, index));
    require(trial, model_count_in(&trial->model, FTL_ZONE_CLOSED) <= trial->model.max_active,
            "a cut left more zones active than may be");
    check_states(trial);
    ftl_run_until(trial->drive, FTL_NEVER);
    require(trial, trial_empties_block(trial->drive, any_block(trial)),
            "a block that was to be relocated still holds data");
    for (uint32_t index = 0; index < count; index++) {
        if (trial->drive->flash.has_read_faults)
            check_still_lost(trial, index, data[index]);
        free(data[index]);
    }
    ftl_run_until(trial->drive, FTL_NEVER); /* those reads may have started a reclaim */
    trial->drive->scheme->type->check(trial->drive->scheme);
}

static void cycle_power(struct zone_trial *trial)
{
    ftl_error ignored;
    ftl_cut_power(trial->drive, &ignored);
    ftl_power_on(trial->drive);
}

static void cut(struct zone_trial *trial)
{
    ftl_run_until(trial->drive, engine_now(&trial->drive->engine) + below(trial, 2 * MS));
    cycle_power(trial);
    for (struct command *command = trial->commands; command < trial->commands + DEPTH; command++)
        forget(trial, command);
    while (below(trial, 2) == 0) {
        uint64_t recovery_ns = trial->drive->recovery.log.end_ns;
        ftl_run_until(trial->drive, engine_now(&trial->drive->engine) + below(trial, recovery_ns));
        cycle_power(trial);
    }
    check_survivors(trial);
}

static void restart_cleanly(struct zone_trial *trial)
{
    check_states(trial);
    struct checkpoint checkpoint = power_shut_down(trial->drive);
    power_restart(trial->drive, &checkpoint);
    checkpoint_destroy(&checkpoint);
    for (uint32_t index = 0; index < trial->model.count; index++)
        trial->model.zones[index].durable = trial->model.zones[index].logged;
    check_survivors(trial);
}

bool zone_trial_run(const ftl_config *config, uint64_t seed, unsigned cuts,
                    uint64_t statuses[STATUSES], ftl_error *failure)
{
    struct zone_trial *trial = allocate(1, sizeof *trial);
    trial->drive = ftl_drive_create(config, seed, on_done, trial, failure);
    uint32_t max_open = (uint32_t)ftl_config_number(config, "zoned.max_open");
    uint32_t max_active = (uint32_t)ftl_config_number(config, "zoned.max_active");
    trial->failure = failure;
    trial->random = seed;
    trial->statuses = statuses;
    trial->model.count = (uint32_t)ftl_zone_count(trial->drive);
    trial->model.size = (uint32_t)(ftl_config_number(config, "zoned.size") / SECTOR);
    trial->model.capacity = (uint32_t)(ftl_config_number(config, "zoned.capacity") / SECTOR);
    trial->model.max_open = max_open ? max_open : UINT32_MAX;
    trial->model.max_active = max_active ? max_active : UINT32_MAX;
    trial->model.atomic =
        (uint32_t)max_u64(ftl_config_number(config, "host.atomic_write_size") / SECTOR, 1);
    trial->is_volatile =
        ftl_config_number(config, "buffer.size") && !ftl_config_number(config, "buffer.protected");
    trial->model.keeps_data = strcmp(ftl_config_text(config, "media.data"), "keep") == 0;
    ENSURE(trial->model.count <= TRIAL_ZONES && trial->model.size <= TRIAL_ZONE_SECTORS);
    for (; cuts > 0 && !trial->has_ended; cuts--) {
        for (uint32_t left = below(trial, below(trial, 8) ? 60 : 600);
             left > 0 && !trial->has_ended; left--)
            send_one(trial);
        if (below(trial, 10) == 0 || !trial->model.keeps_data)
            restart_cleanly(trial);
        else if (below(trial, 10) == 0)
            check_states(trial);
        if (trial->model.keeps_data)
            cut(trial);
    }
    ftl_drive_free(trial->drive);
    for (struct command *command = trial->commands; command < trial->commands + DEPTH; command++)
        forget(trial, command);
    for (uint32_t index = 0; index < trial->model.count; index++) {
        free(trial->model.zones[index].log);
        free(trial->model.zones[index].is_bound);
    }
    bool has_conformed = !trial->has_failed;
    free(trial);
    return has_conformed;
}
