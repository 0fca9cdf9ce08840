/* SPDX-License-Identifier: MIT */
#include "conformance/fault_trial.h"

#include "drive/drive.h"
#include "support/fatal.h"
#include "support/messages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SECTOR UINT64_C(512)
#define MOST_SECTORS 24
#define DELAY_NS (3600 * NS_PER_SECOND) /* longer than any request's own work */

enum { FAULTS = 60, REQUESTS_A_FAULT = 25 };
enum kind {
    ERROR,
    RETRY,
    UNREADABLE,
    CORRUPT,
    LOST_WRITE,
    MISDIRECTED,
    SLOW,
    HANG,
    READ_ONLY,
    NONE
};

static const char *const spellings[] = {
    "error",       "error,retry=on", "unreadable", "corrupt",   "lost",
    "misdirected", "slow,delay=1h",  "hang",       "read-only",
};

struct sector {
    uint8_t byte; /* that it is full of */
    enum kind damage;
};

struct model {
    const struct trial_plan *plan;
    const ftl_config *config;
    ftl_drive *drive;
    ftl_error *failure;
    uint64_t random, sector_count;
    struct sector *sectors;
    ftl_completion last;
    ftl_error spec;

    /* The armed fault strikes the requests from the `nth` on, `count` in all. */
    enum kind kind;
    ftl_op op;
    uint64_t first, end, nth, count, seen;
    bool has_range;
};

static void on_completion(void *owner, const ftl_completion *completion)
{
    ((struct model *)owner)->last = *completion;
}

static uint64_t draw(struct model *model, uint64_t bound)
{
    return random_below(&model->random, bound);
}

static void damage(struct model *model, uint64_t first, uint64_t end)
{
    for (uint64_t sector = first; sector < end; sector++)
        model->sectors[sector].damage = model->kind;
}

static bool does_damage(enum kind kind)
{
    return kind == UNREADABLE || kind == CORRUPT;
}

static bool arm(struct model *model)
{
    static const char *const ops[] = {"read", "write", "trim", "flush"};
    enum kind kind = model->kind = (enum kind)draw(model, NONE);
    model->op = kind == LOST_WRITE || kind == MISDIRECTED ? FTL_WRITE
                : kind == READ_ONLY                       ? (ftl_op)(FTL_WRITE + draw(model, 2))
                                    : (ftl_op)draw(model, does_damage(kind) ? 2 : COUNT_OF(ops));
    model->has_range = model->op != FTL_FLUSH && draw(model, 2);
    model->first = model->has_range ? draw(model, model->sector_count / 2) : 0;
    model->end = model->has_range ? model->first + 1 + draw(model, model->sector_count / 2)
                                  : model->sector_count;
    model->nth = 1 + draw(model, 3);
    model->count = 1 + draw(model, 3);
    model->seen = 0;

    refuse(&model->spec, "%s", spellings[kind]);
    if (model->has_range)
        message_append(&model->spec, ",offset=%" PRIu64 ",size=%" PRIu64, model->first * SECTOR,
                       (model->end - model->first) * SECTOR);
    if (does_damage(kind) && model->has_range && draw(model, 2)) {
        damage(model, model->first, model->end);
        model->count = 0;
    } else {
        message_append(&model->spec, ",op=%s,nth=%" PRIu64 ",count=%" PRIu64, ops[model->op],
                       model->nth, model->count);
    }
    ftl_clear_faults(model->drive);
    return ftl_arm_fault(model->drive, model->spec.message, model->failure);
}

static enum kind strike_on(struct model *model, ftl_op op, uint64_t first, uint64_t end)
{
    if (op != model->op || (model->has_range && (end <= model->first || first >= model->end)))
        return NONE;
    return ++model->seen - model->nth < model->count ? model->kind : NONE;
}

static ftl_status refusal_by(enum kind strike)
{
    static const ftl_status statuses[NONE + 1] = {[ERROR] = FTL_FAILED,
                                                  [RETRY] = FTL_FAILED_FOR_NOW,
                                                  [HANG] = FTL_UNANSWERED,
                                                  [READ_ONLY] = FTL_READ_ONLY};
    return statuses[strike];
}

static void change(struct model *model, enum kind strike, uint64_t first, uint64_t end,
                   uint8_t byte)
{
    uint64_t count = end - first;
    if (strike == MISDIRECTED)
        first = end + count <= model->sector_count ? end : first - min_u64(count, first);
    for (uint64_t sector = first; sector < first + count && strike != LOST_WRITE; sector++)
        model->sectors[sector] = (struct sector){byte, NONE};
    if (does_damage(strike))
        damage(model, max_u64(first, model->first), min_u64(end, model->end));
}

static bool differs(const struct model *model, const char *how, uint64_t sector)
{
    return refuse(model->failure, "under the fault '%s', %s at sector %" PRIu64,
                  model->spec.message, how, sector);
}

static bool check_read(const struct model *model, const uint8_t *data, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++, data += SECTOR) {
        const struct sector *sector = &model->sectors[number];
        if (sector->damage == UNREADABLE)
            return (model->last.status == FTL_UNREADABLE &&
                    model->last.failed_offset_bytes == number * SECTOR) ||
                   differs(model, "a read did not fail", number);
        int flipped = 0;
        for (size_t index = 0; index < SECTOR; index++)
            flipped += __builtin_popcount(data[index] ^ sector->byte);
        if (flipped != (sector->damage == CORRUPT))
            return differs(model, "a read gave the wrong bytes", number);
    }
    return model->last.status == FTL_OK || differs(model, "a read failed", first);
}

static bool perform(struct model *model, ftl_op op, uint64_t first, uint64_t end)
{
    uint8_t data[MOST_SECTORS * SECTOR];
    uint8_t byte = op == FTL_WRITE ? (uint8_t)(1 + draw(model, UINT8_MAX)) : 0;
    ftl_request request = {op, 0, first * SECTOR, (end - first) * SECTOR, data, NULL};
    memset(data, byte, sizeof data);
    ENSURE(ftl_submit(model->drive, &request, engine_now(&model->drive->engine)) == FTL_OK);
    ftl_run_until_completion(model->drive);

    enum kind strike = strike_on(model, op, first, end);
    if ((model->last.completion_ns - model->last.arrival_ns >= DELAY_NS) != (strike == SLOW))
        return differs(model, "the wrong request was slow", first);
    if (op == FTL_READ && does_damage(strike))
        damage(model, model->has_range ? model->first : first, model->has_range ? model->end : end);
    if (op == FTL_READ && refusal_by(strike) == FTL_OK)
        return check_read(model, data, first, end);
    if (op != FTL_FLUSH && refusal_by(strike) == FTL_OK)
        change(model, strike, first, end, byte);
    return model->last.status == refusal_by(strike) ||
           differs(model, "a request had the wrong status", first);
}

static bool perform_something(struct model *model)
{
    static const ftl_op mix[] = {FTL_READ,  FTL_READ,  FTL_READ, FTL_WRITE, FTL_WRITE,
                                 FTL_WRITE, FTL_WRITE, FTL_TRIM, FTL_FLUSH};
    uint64_t first = draw(model, model->sector_count);
    return perform(model, mix[draw(model, COUNT_OF(mix))], first,
                   min_u64(first + 1 + draw(model, MOST_SECTORS), model->sector_count));
}

/* After a flush, a cut may change nothing. */
static bool restart(struct model *model)
{
    ftl_error *error = model->failure;
    const char *path = model->plan->image_path;
    ftl_clear_faults(model->drive);
    model->count = 0;
    if (!perform(model, FTL_FLUSH, 0, 0) || (draw(model, 2) && !ftl_cut_power(model->drive, error)))
        return false;
    if (draw(model, 2)) {
        ftl_power_on(model->drive);
        return true;
    }
    if (!ftl_drive_save_as(model->drive, path, error))
        return false;
    ftl_drive_free(model->drive);
    model->drive = ftl_drive_open(model->config, model->random, path, FTL_IMAGE_IN_MEMORY,
                                  on_completion, model, error);
    return model->drive != NULL;
}

static bool run(struct model *model)
{
    bool is_well = ftl_precondition(model->drive, "fill", NULL, NULL, model->failure);
    for (unsigned fault = 0; is_well && fault < FAULTS; fault++) {
        is_well = arm(model);
        for (unsigned request = 0; is_well && request < REQUESTS_A_FAULT; request++)
            is_well = perform_something(model);
        is_well = is_well && (draw(model, 10) > 0 || restart(model));
    }
    return is_well;
}

bool fault_trial_run(const struct trial_plan *plan, ftl_error *failure)
{
    struct ftl_config *config = trial_sound_config(plan->config);
    struct model model = {.plan = plan, .config = config, .failure = failure, .random = plan->seed};
    model.drive = ftl_drive_create(config, plan->seed, on_completion, &model, failure);
    model.sector_count = config->resolved.capacity_bytes / SECTOR;
    model.sectors = allocate(model.sector_count, sizeof *model.sectors);
    for (uint64_t sector = 0; sector < model.sector_count; sector++)
        model.sectors[sector].damage = NONE;
    bool has_conformed = run(&model);
    ftl_drive_free(model.drive);
    free(model.sectors);
    free(config);
    return has_conformed;
}
