/* SPDX-License-Identifier: MIT */
#include "conformance/trial.h"

#include "image/image.h"
#include "media/parity.h"
#include "support/fatal.h"
#include "support/memory.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECTOR 512
#define MAX_DEPTH 24
#define PHASE_REQUESTS 150
#define WRONG UINT32_MAX
#define UNREADABLE (UINT32_MAX - 1)
#define US UINT64_C(1000)
#define MS (1000 * US)
#define SHELF_NS (NS_PER_SECOND * 86400 * 10)

/* Requests that change data are numbered from 1. */
struct sector {
    uint32_t holds;       /* the write that it holds, 0 for zeroes, or UNREADABLE */
    uint32_t last_change; /* the last request that changed it */
    uint32_t last_zeroing;
    uint32_t safe_change; /* the last one known to be safe */
    bool is_unseen; /* it could not be read after the last cut, so what survived is not known */
};

struct flight {
    bool is_busy;
    ftl_request request;
    uint32_t number, changes_before;
    uint32_t *expected;    /* a read's sectors' `holds` */
    uint32_t *commits;     /* `last_change` of the sectors of a flush, or of a read with FUA */
    struct sector *before; /* a change's sectors as they were before it */
    bool is_void;          /* it counted on a change that was refused */
};

struct model {
    const struct trial_plan *plan;
    ftl_drive *drive;
    uint64_t random;

    struct sector *sectors;
    uint64_t sector_count, written_sectors;
    uint32_t changes, changes_at_cut;
    struct flight flights[MAX_DEPTH];
    unsigned busy;
    bool is_read_only;

    /* The load changes its mix every few requests. */
    unsigned depth, trim_percent, longest;
    uint64_t range_start, range_size, stride;
    bool has_failed;
    ftl_error *failure;
};

__attribute__((format(printf, 2, 3))) static void fail(struct model *model, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!model->has_failed)
        vsnprintf(model->failure->message, sizeof model->failure->message, format, arguments);
    va_end(arguments);
    model->has_failed = true;
}

static void stamp(uint64_t *words, uint64_t sector, uint32_t number)
{
    for (size_t index = 0; index < SECTOR / sizeof *words; index++)
        words[index] = number ? (sector << 40 | index << 32 | number) : 0;
}

/* The write that made these bytes, or WRONG if they are torn or belong elsewhere. */
static uint32_t author_of(const ftl_request *request, uint64_t index)
{
    const uint64_t *words = (const uint64_t *)request->data + index * (SECTOR / sizeof *words);
    uint64_t expected[SECTOR / sizeof *words];
    stamp(expected, request->offset_bytes / SECTOR + index, (uint32_t)words[0]);
    return memcmp(words, expected, SECTOR) == 0 ? (uint32_t)words[0] : WRONG;
}

static void forget_request(struct model *model, struct flight *flight)
{
    free(flight->request.data);
    free(flight->expected);
    free(flight->commits);
    free(flight->before);
    *flight = (struct flight){0};
    model->busy--;
}

static void make_safe(struct sector *sector, uint32_t change)
{
    sector->safe_change = (uint32_t)max_u64(sector->safe_change, change);
}

/* A read that expects nothing is the survey after a cut. */
static void check_read(struct model *model, const struct flight *flight, uint64_t index)
{
    uint64_t number = flight->request.offset_bytes / SECTOR + index;
    struct sector *sector = &model->sectors[number];
    uint32_t found = author_of(&flight->request, index);
    if (flight->expected) {
        if (found != flight->expected[index])
            fail(model, "sector %" PRIu64 " holds write %u, not %u", number, found,
                 flight->expected[index]);
        return;
    }
    uint32_t change = found ? found : sector->last_zeroing;
    bool is_since =
        change > sector->safe_change && (change > model->changes_at_cut || sector->is_unseen);
    if (found == WRONG || (change != sector->safe_change && !is_since))
        fail(model, "after a cut, sector %" PRIu64 " holds write %u, though change %u was safe",
             number, found, sector->safe_change);
    *sector = (struct sector){found, change, found ? 0 : change, change, false};
}

/* The survey reads a unit at a time. Any other read says nothing beyond its first failure. */
static void note_unreadable(struct sector *sector, const struct flight *flight, bool is_first)
{
    if (!flight->expected)
        *sector = (struct sector){UNREADABLE, sector->safe_change, sector->last_zeroing,
                                  sector->safe_change, true};
    else if (is_first && sector->last_change <= flight->changes_before)
        sector->holds = UNREADABLE;
}

/*
 * Once one change is refused, all later ones are. Takes them back, the last first. Refusals need
 * not complete in order, so an earlier one may come to light afterwards.
 */
static void turn_read_only(struct model *model, uint32_t first_refused)
{
    model->is_read_only = true;
    for (; model->changes >= first_refused; model->changes--) {
        for (struct flight *flight = model->flights; flight < model->flights + MAX_DEPTH;
             flight++) {
            flight->is_void = flight->is_busy && (flight->expected || flight->commits);
            for (uint64_t index = 0;
                 flight->number == model->changes && index < flight->request.size_bytes / SECTOR;
                 index++) {
                struct sector *sector =
                    &model->sectors[flight->request.offset_bytes / SECTOR + index];
                flight->before[index].safe_change = sector->safe_change;
                *sector = flight->before[index];
            }
        }
    }
}

/* A refusal takes the firmware's time, so a read or a flush that came later can complete first. */
static bool may_count_on_a_refused_change(const struct model *model, const struct flight *flight)
{
    if (!model->drive->flash.cells.is_reserve_spent || !(flight->expected || flight->commits))
        return false;
    for (const struct flight *other = model->flights; other < model->flights + MAX_DEPTH; other++) {
        if (other->before && other->number <= flight->changes_before)
            return true;
    }
    return false;
}

bool trial_allows_errors(const ftl_drive *drive)
{
    return drive->settings->nand.faults.read_failures || drive->flash.ecc;
}

static void on_completion(void *owner, const ftl_completion *completion)
{
    struct model *model = owner;
    struct flight *flight = completion->context;
    const ftl_request *request = &flight->request;
    uint64_t latency_ns = completion->completion_ns - completion->arrival_ns;
    uint128 explained_ns = 0;
    for (int cause = 0; cause < CAUSES; cause++)
        explained_ns += completion->causes_ns[cause];

    bool is_refused = completion->status == FTL_READ_ONLY;
    if (is_refused)
        turn_read_only(model, flight->number);
    flight->is_void |= may_count_on_a_refused_change(model, flight);
    bool is_unreadable = completion->status == FTL_UNREADABLE && trial_allows_errors(model->drive);
    if (explained_ns != latency_ns ||
        (completion->status != FTL_OK && !is_refused && !is_unreadable))
        fail(model, "a request of kind %d took %" PRIu64 " ns with causes of %" PRIu64, request->op,
             latency_ns, (uint64_t)explained_ns);

    bool is_safe = (request->flags & FTL_FUA) || model->drive->settings->buffer_bytes == 0 ||
                   model->drive->host.buffer.keys->is_protected;
    for (uint64_t index = 0;
         !is_refused && !flight->is_void && index < request->size_bytes / SECTOR; index++) {
        struct sector *sector = &model->sectors[request->offset_bytes / SECTOR + index];
        uint64_t offset_bytes = request->offset_bytes + index * SECTOR;
        if (request->op == FTL_READ && is_unreadable &&
            offset_bytes >= completion->failed_offset_bytes)
            note_unreadable(sector, flight, offset_bytes == completion->failed_offset_bytes);
        else if (request->op == FTL_READ)
            check_read(model, flight, index);
        if (flight->commits)
            make_safe(sector, flight->commits[index]);
        else if (flight->before && is_safe)
            make_safe(sector, flight->number);
    }
    forget_request(model, flight);
}

static uint64_t now_of(const struct model *model)
{
    return engine_now(&model->drive->engine);
}

static bool one_in(struct model *model, uint64_t chances)
{
    return random_below(&model->random, chances) == 0;
}

static void advance(struct model *model)
{
    ftl_run_until(model->drive, ftl_next_event(model->drive));
}

static struct flight *prepare_request(struct model *model, ftl_op op, uint64_t first,
                                      uint64_t count)
{
    while (model->busy >= model->depth)
        advance(model);
    struct flight *flight = model->flights;
    while (flight->is_busy)
        flight++;
    flight->is_busy = true;
    flight->request = (ftl_request){op, 0, first * SECTOR, count * SECTOR, NULL, flight};
    if (op == FTL_READ || op == FTL_WRITE)
        flight->request.data = memset(allocate(count, SECTOR), UINT8_MAX, count * SECTOR);
    model->busy++;
    return flight;
}

static void send(struct model *model, const struct flight *flight)
{
    ftl_sized_request sized = {.size = sizeof sized, .request = flight->request};
    if (model->drive->handles.count) {
        sized.handle = random_below(&model->random, model->drive->handles.count);
        if (sized.request.op == FTL_FLUSH && one_in(model, 2))
            sized.request.flags |= FTL_NEXT_UNIT;
    }
    ENSURE(ftl_submit_sized(model->drive, &sized, now_of(model)) == FTL_OK);
}

static void submit(struct model *model, ftl_op op, uint64_t first, uint64_t count, bool is_fua)
{
    struct flight *flight = prepare_request(model, op, first, count);
    if (model->is_read_only && op != FTL_READ && op != FTL_FLUSH) {
        forget_request(model, flight);
        return;
    }
    flight->request.flags = is_fua ? FTL_FUA : 0;
    if (op == FTL_FLUSH || (op == FTL_READ && is_fua))
        flight->commits = allocate(count, sizeof *flight->commits);
    if (op == FTL_READ)
        flight->expected = allocate(count, sizeof *flight->expected);
    else if (op != FTL_FLUSH)
        flight->before = memcpy(allocate(count, sizeof *flight->before), &model->sectors[first],
                                count * sizeof *flight->before);
    flight->changes_before = model->changes;
    flight->number = flight->before ? ++model->changes : 0;

    for (uint64_t index = 0; index < count; index++) {
        struct sector *sector = &model->sectors[first + index];
        if (flight->commits)
            flight->commits[index] = sector->last_change;
        if (flight->expected)
            flight->expected[index] = sector->holds;
        if (!flight->before)
            continue;
        sector->last_change = flight->number;
        sector->holds = op == FTL_WRITE ? flight->number : 0;
        if (op == FTL_WRITE)
            stamp((void *)((char *)flight->request.data + index * SECTOR), first + index,
                  flight->number);
        else
            sector->last_zeroing = flight->number;
    }
    model->written_sectors += op == FTL_WRITE ? count : 0;
    send(model, flight);
}

static uint32_t any_block(struct model *model)
{
    return (uint32_t)random_below(&model->random, nand_block_count(&model->drive->settings->nand));
}

/*
 * The die that had failed works again, so that one trial tries many. Each failure thus meets
 * whatever was written while another die, or none, was down.
 */
static void maybe_fail_a_die(struct model *model, uint64_t chances)
{
    struct flash *flash = &model->drive->flash;
    uint32_t dies = nand_die_count(&flash->settings->nand);
    if (!flash->parity || trial_allows_errors(model->drive) || !one_in(model, chances))
        return;
    for (uint32_t die = 0; flash->failed_dies && die < dies; die++)
        bit_clear(flash->failed_dies, die);
    flash_fail_die(flash, (uint32_t)random_below(&model->random, dies));
}

static void vary_load(struct model *model)
{
    const struct settings *settings = model->drive->settings;
    uint64_t page_sectors = settings->nand.page_bytes / SECTOR;
    model->depth = one_in(model, 4) ? 1 : 1 + (unsigned)random_below(&model->random, MAX_DEPTH);
    model->trim_percent = one_in(model, 4) ? 15 : one_in(model, 2);
    model->longest = (unsigned)(page_sectors * (one_in(model, 5) ? 2 * settings->nand.pages : 2));
    model->range_size =
        one_in(model, 4) ? min_u64(6 * page_sectors, model->sector_count) : model->sector_count;
    model->range_start = random_below(&model->random, model->sector_count - model->range_size + 1);
    model->stride = 1;
    if (one_in(model, 5)) { /* every write aims at one plane */
        model->stride = page_sectors * nand_plane_count(&settings->nand);
        model->longest = (unsigned)page_sectors;
    } else if (one_in(model, 5)) { /* at the start of a block */
        model->stride = page_sectors * settings->nand.pages;
    }
}

static void submit_something(struct model *model)
{
    uint64_t first = model->range_start + random_below(&model->random, model->range_size);
    first -= first % model->stride;
    uint64_t count =
        min_u64(1 + random_below(&model->random, model->longest), model->sector_count - first);
    uint64_t roll = random_below(&model->random, 100);
    if (roll < model->trim_percent)
        submit(model, one_in(model, 2) ? FTL_TRIM : FTL_WRITE_ZEROES, first, count,
               one_in(model, 8));
    else if (roll >= 98)
        submit(model, FTL_FLUSH, 0, model->sector_count, false);
    else
        submit(model, roll >= 72 ? FTL_READ : FTL_WRITE, first, count, one_in(model, 12));
    maybe_fail_a_die(model, 40);
    if (model->drive->flash.ecc && one_in(model, 100))
        ftl_shelve(model->drive, SHELF_NS, &(ftl_error){0}); /* which may be refused */
    if (one_in(model, 60))
        model->drive->scheme->type->relocate(model->drive->scheme, any_block(model), NAND_RECLAIM);
    if (one_in(model, 6))
        ftl_run_until(model->drive,
                      now_of(model) +
                          random_below(&model->random, one_in(model, 20) ? 30 * MS : 600 * US));
}

/* The drive goes on from an image of itself, in memory. */
static void reopen(struct model *model)
{
    ftl_error error;
    const char *path = model->plan->image_path;
    ftl_config *config = NULL;
    if (ftl_drive_save_as(model->drive, path, &error) &&
        (config = image_load_keys(model->plan->config, path, &error)) &&
        ftl_config_resolve(config, true, &error)) {
        ftl_drive_free(model->drive);
        model->drive = ftl_drive_open(config, model->random, path, FTL_IMAGE_IN_MEMORY,
                                      on_completion, model, &error);
    }
    if (!config || !config->is_resolved || !model->drive)
        fatal_host("%s", error.message);
    ftl_config_free(config);
}

/* Sectors for each of the reads that cover the drive, so that one failure hides no other unit. */
static uint64_t survey_sectors(const struct model *model)
{
    const struct settings *settings = model->drive->settings;
    return trial_allows_errors(model->drive) ? settings->unit_bytes / SECTOR : model->sector_count;
}

static void cut_power(struct model *model)
{
    for (uint64_t events = random_below(&model->random, 12); events > 0 && model->busy; events--)
        advance(model);
    ftl_error error;
    ENSURE(ftl_cut_power(model->drive, &error));
    maybe_fail_a_die(model, 2);
    if (one_in(model, 40))
        reopen(model);
    ftl_power_on(model->drive);
    while (one_in(model, 3)) { /* again: in the repairs that follow the scan, or just after them */
        const struct recovery_log *log = &model->drive->recovery.log;
        uint64_t span_ns = log->end_ns - log->stage_start_ns + (one_in(model, 4) ? 4 * MS : 1);
        ftl_run_until(model->drive,
                      now_of(model) + log->stage_start_ns + random_below(&model->random, span_ns));
        ENSURE(ftl_cut_power(model->drive, &error));
        maybe_fail_a_die(model, 2);
        ftl_power_on(model->drive);
    }
    maybe_fail_a_die(model, 4);
    for (struct flight *flight = model->flights; flight < model->flights + MAX_DEPTH; flight++) {
        if (flight->is_busy)
            forget_request(model, flight);
    }
    for (uint64_t first = 0; first < model->sector_count; first += survey_sectors(model))
        send(model, prepare_request(model, FTL_READ, first, survey_sectors(model)));
    while (model->busy)
        advance(model);
    model->changes_at_cut = model->changes;
}

bool trial_empties_block(ftl_drive *drive, uint32_t block)
{
    struct scheme *scheme = drive->scheme;
    const struct flash *flash = &drive->flash;
    uint32_t opened_at = flash->blocks[block].opened_at;
    uint32_t units = flash->cells.blocks[block].started_pages * flash->units_per_nand_page;
    /* A block of the SLC cache waits for room to fold it into, and its group waits with it. */
    if (!scheme->type->relocate(scheme, block, NAND_RECLAIM))
        return drive->settings->nand.slc_rows > 0;
    ftl_run_until(drive, FTL_NEVER);
    if (flash->blocks[block].opened_at != opened_at || nand_is_slc(flash->cells.part, block))
        return true;
    for (physical_address at = flash_page(flash, block, 0); units > 0; units--, at.unit++) {
        struct task retry = {.run = task_do_nothing};
        physical_address found = NOWHERE;
        while (flash_logical(flash, at).unit < drive->settings->host_units &&
               !scheme->type->lookup(scheme, flash_logical(flash, at),
                                     &(struct access){.retry = &retry}, &found))
            ftl_run_until(drive, FTL_NEVER);
        if (found.unit == at.unit)
            return false;
    }
    return true;
}

static void check_at_rest(struct model *model)
{
    for (uint64_t first = 0; first < model->sector_count; first += survey_sectors(model))
        submit(model, FTL_READ, first, survey_sectors(model), false);
    const struct buffer_keys *buffer = model->drive->host.buffer.keys;
    if (!buffer->flushes_when_idle) /* rest would never write it out */
        submit(model, FTL_FLUSH, 0, model->sector_count, false);
    ftl_run_until(model->drive, FTL_NEVER);
    if (!trial_empties_block(model->drive, any_block(model)))
        fail(model, "a block that was to be relocated still holds data");
    model->drive->scheme->type->check(model->drive->scheme);
    if (buffer->is_protected && !buffer->flushes_when_idle) /* nor would a flush */
        return;
    if (model->drive->host.pending.count > 0)
        fail(model, "%u units never reached flash", model->drive->host.pending.count);
    if (model->drive->host.trim_log.first_changed == NO_UNIT &&
        ftl_health(model->drive, FTL_HEALTH_ALLOCATED_BYTES) !=
            ftl_health(model->drive, FTL_HEALTH_USED_BYTES))
        fail(model, "the units in use are not those on flash");
}

static void restart_cleanly(struct model *model)
{
    struct checkpoint checkpoint = power_shut_down(model->drive);
    if (one_in(model, 8))
        reopen(model);
    else
        power_restart(model->drive, &checkpoint);
    checkpoint_destroy(&checkpoint);
    check_at_rest(model);
}

/* Every stored unit must be referred to by flash, once the controller holds none. */
static void check_no_contents_leak(struct model *model)
{
    struct flash *flash = &model->drive->flash;
    ftl_run_until(model->drive, FTL_NEVER);
    drive_stop_controller(model->drive);
    if (flash->parity)
        parity_forget_rebuilt(flash->parity);
    for (uint32_t unit = 0; unit < flash->settings->physical_units; unit++)
        contents_release(&flash->contents, flash->unit_contents[unit]);
    if (flash->contents.in_use > 0)
        fail(model, "%u units of contents leaked", flash->contents.in_use);
    drive_start_controller(model->drive);
}

ftl_config *trial_sound_config(const ftl_config *config)
{
    static const char *const soundness[] = {"fault.read_failures=0",    "fault.program_failures=0",
                                            "fault.erase_failures=0",   "fault.wear_out=0",
                                            "fault.failing_block=none", "fault.unreadable_lba=none",
                                            "errors.model=none"};
    struct ftl_config *sound = allocate(1, sizeof *sound);
    ftl_error error;
    *sound = *config;
    for (size_t index = 0; index < COUNT_OF(soundness); index++)
        ENSURE(ftl_config_set(sound, soundness[index], &error));
    ENSURE(ftl_config_resolve(sound, true, &error));
    return sound;
}

bool trial_run(const struct trial_plan *plan, ftl_error *failure)
{
    struct model model = {.plan = plan, .random = plan->seed, .depth = 1, .failure = failure};
    model.drive = ftl_drive_create(plan->config, plan->seed, on_completion, &model, failure);
    model.sector_count = model.drive->settings->capacity_bytes / SECTOR;
    model.sectors = allocate(model.sector_count, sizeof *model.sectors);
    if (one_in(&model, 3))
        ENSURE(ftl_precondition(model.drive, "fill", NULL, NULL, failure));
    else if (one_in(&model, 2))
        submit(&model, FTL_WRITE, 0, model.sector_count, false);

    uint64_t goal = (plan->drive_fulls + 1) * model.sector_count;
    unsigned cuts = 0;
    for (uint64_t turn = 0; !model.has_failed && !model.is_read_only; turn++) {
        /* Cuts can swallow so many writes that it takes longer to reach GC. */
        if (model.written_sectors >= (model.drive->flash.erased_blocks > 0 ? goal : 10 * goal))
            break;
        if (turn % PHASE_REQUESTS == 0)
            vary_load(&model);
        submit_something(&model);
        for (; (cuts + 1) * goal <= plan->cuts * min_u64(model.written_sectors, goal); cuts++) {
            submit_something(&model);
            cut_power(&model);
        }
        if (one_in(&model, 1000))
            check_at_rest(&model);
        if (one_in(&model, 400))
            restart_cleanly(&model);
    }
    check_at_rest(&model);
    if (model.is_read_only) {
        submit(&model, FTL_FLUSH, 0, model.sector_count, false);
        ftl_run_until(model.drive, FTL_NEVER);
        cut_power(&model);
    } else if (plan->must_wear_out) {
        fail(&model, "the drive never turned read-only");
    }
    if (model.drive->flash.erased_blocks == 0 && !model.is_read_only)
        fail(&model, "the run never reached garbage collection");
    check_no_contents_leak(&model);
    ftl_drive_free(model.drive);
    free(model.sectors);
    return !model.has_failed;
}
