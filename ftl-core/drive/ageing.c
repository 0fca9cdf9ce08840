/* SPDX-License-Identifier: MIT */
/* Preconditioning: the scheme's own code, with timing off. */
#include "drive/power.h"
#include "support/memory.h"
#include "support/messages.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STEADY_TOLERANCE 0.01
#define WINDOWS_PER_WIDTH 16
#define MAX_DRIVE_FULLS 500
#define LEAST_UNITS_TO_TRY (1 << 26) /* about a minute, however small the drive */
#define USUAL_WINDOWS 4
#define LOOKAHEAD 16
#define PROGRESS_UNITS (1 << 18)
#define BUILT_ABOVE_UNITS (1 << 22) /* a smaller drive is written over in a few seconds */
/* A built state settles for this part of a drive-full, and at least so many of GC's cycles. */
#define SETTLING_PARTS 12
#define SETTLING_CYCLES 32
#define CACHED_FROM_UNITS (1 << 20) /* a smaller drive ages in under a second */

struct run {
    struct ftl_drive *drive;
    ftl_progress_fn *progress;
    void *context;
    uint64_t expected_units;
};

/* Says why the drive cannot be aged now, or returns NULL. Only a recovery's timer may be armed. */
static const char *obstacle_to_ageing(const struct ftl_drive *drive)
{
    if (drive->power.is_off)
        return "the drive has no power";
    if (drive->power.is_wiping || drive->self_test.state.is_running)
        return "the drive has a sanitize, a secure erase or a self-test to finish";
    if (drive->submitted > 0 || drive->engine.events.count > drive->power.is_recovering)
        return "the drive has begun to work, and ageing comes before that";
    return NULL;
}

static void start_ageing(struct ftl_drive *drive)
{
    if (!drive->engine.is_timed)
        return;
    power_skip_recovery(drive);
    drive->ageing.programmed_pages = drive->flash.programmed_pages;
    drive->ageing.read_bytes = drive->flash.read_bytes;
    drive->ageing.erased_blocks = drive->flash.erased_blocks;
    drive->engine.is_timed = false;
}

OFF_THE_HOT_PATH void drive_finish_ageing(struct ftl_drive *drive)
{
    if (drive->engine.is_timed)
        return;
    buffer_seal_all(&drive->host.buffer);
    engine_settle(&drive->engine);
    scheme_hasten(drive->scheme);
    engine_settle(&drive->engine);
    /* Placing looks up just what the load will read, so a cache would know the future. */
    if (drive->ageing.has_placed && drive->scheme->type->empty_caches) {
        drive->scheme->type->empty_caches(drive->scheme);
        engine_settle(&drive->engine);
    }
    commit_forget_writes(&drive->host.commit);
    drive->engine.is_timed = true;
    drive->flash.has_read_faults = flash_may_fail_reads(&drive->flash);
    drive->flash.programmed_pages = drive->ageing.programmed_pages;
    drive->flash.read_bytes = drive->ageing.read_bytes;
    drive->flash.erased_blocks = drive->ageing.erased_blocks;
    ftl_reset_counters(drive);
}

static void write_unit(struct ftl_drive *drive, logical_address logical)
{
    trim_log_note_write(&drive->host.trim_log, logical);
    buffer_stage(&drive->host.buffer, pending_add(&drive->host.pending, logical, ZEROES));
    engine_settle(&drive->engine);
}

static void report(const struct run *run)
{
    uint64_t unit_bytes = run->drive->settings->unit_bytes;
    uint64_t units = run->drive->ageing.written_units + run->drive->ageing.placed_units;
    if (run->progress)
        run->progress(run->context, units * unit_bytes,
                      max_u64(run->expected_units, units) * unit_bytes);
}

static logical_address pick_unit(struct ftl_drive *drive, bool is_random, uint64_t turn)
{
    uint64_t units = drive->settings->host_units;
    logical_address logical = {
        (uint32_t)(is_random ? random_below(&drive->random, units) : turn % units)};
    if (drive->scheme->type->prefetch)
        drive->scheme->type->prefetch(drive->scheme, logical);
    return logical;
}

/* Writes `units` units, in order or at random, and notes their write amplification. */
static void write_stretch(const struct run *run, uint64_t units, bool is_random)
{
    struct ftl_drive *drive = run->drive;
    uint64_t pages_before = drive->flash.programmed_pages;
    logical_address coming[LOOKAHEAD];
    for (uint64_t turn = 0; turn < LOOKAHEAD; turn++)
        coming[turn] = pick_unit(drive, is_random, turn);
    for (uint64_t turn = 0; turn < units; turn++) {
        if (is_random && drive->scheme->type->prefetch_place)
            drive->scheme->type->prefetch_place(drive->scheme,
                                                coming[(turn + LOOKAHEAD / 2) % LOOKAHEAD]);
        write_unit(drive, coming[turn % LOOKAHEAD]);
        coming[turn % LOOKAHEAD] = pick_unit(drive, is_random, turn + LOOKAHEAD);
        if (++drive->ageing.written_units % PROGRESS_UNITS == 0)
            report(run);
    }
    uint64_t programmed =
        (drive->flash.programmed_pages - pages_before) * drive->flash.units_per_page;
    drive->ageing.write_amplification = (double)programmed / (double)units;
}

/*
 * Windows before the first erase do not count: with much spare they agree, at 1, too early. On a
 * small drive a window holds few victims, and neighbours may differ for ever. So windows double in
 * width whenever many have failed to agree.
 */
static bool overwrite_until_steady(struct run *run, ftl_error *error)
{
    struct ftl_drive *drive = run->drive;
    uint64_t units = drive->settings->host_units;
    uint64_t most_units = max_u64(MAX_DRIVE_FULLS * units, LEAST_UNITS_TO_TRY);
    uint64_t window = divide_up(units, 2);
    double previous = 0;
    for (int counted = 0; drive->ageing.written_units < most_units;) {
        bool counts = drive->flash.erased_blocks > 0;
        /* One window more, so that progress does not say 100% of a figure that may not hold. */
        run->expected_units =
            max_u64(run->expected_units, drive->ageing.written_units + 2 * window);
        write_stretch(run, window, true);
        double latest = drive->ageing.write_amplification;
        if (previous > 0 && fabs(latest - previous) <= STEADY_TOLERANCE * previous)
            return true;
        previous = counts ? latest : 0;
        if (counts && ++counted % WINDOWS_PER_WIDTH == 0)
            window *= 2;
    }
    return refuse(error,
                  "write amplification did not settle in %llu drive-fulls of writes. Raise "
                  "ftl.capacity or ftl.spare, or use fill.",
                  (unsigned long long)(drive->ageing.written_units / units));
}

/*
 * Evenly loaded planes fill their blocks together, so GC comes in waves, one for each block in
 * every plane. Whole windows always end at the same point of that cycle, whatever the seed.
 */
static void advance_into_cycle(const struct run *run)
{
    struct ftl_drive *drive = run->drive;
    if (!drive->scheme->type->reclaim_unit_size)
        return;
    double settled = drive->ageing.write_amplification;
    uint64_t cycle_units = drive->scheme->type->reclaim_unit_size(drive->scheme);
    write_stretch(run, 1 + random_below(&drive->random, cycle_units), true);
    drive->ageing.write_amplification = settled;
}

static const char *mode_name(uint64_t index)
{
    static const char *const names[] = {"none", "fill", "steady", NULL};
    return names[index];
}

/* Returns false, and leaves the drive new, if the scheme does not know its steady state. */
static bool build_steady(struct ftl_drive *drive)
{
    if (!drive->scheme->type->lay_out_steady)
        return false;
    struct checkpoint checkpoint = checkpoint_create(drive->settings);
    bool is_built = drive->scheme->type->lay_out_steady(drive->scheme, &checkpoint);
    if (is_built) {
        power_skip_recovery(drive);
        power_replace_controller(drive);
        power_resume_full(drive, &checkpoint, scan_checkpoint(drive, &checkpoint));
        drive->ageing.written_units += drive->settings->host_units;
    }
    checkpoint_destroy(&checkpoint);
    return is_built;
}

/* The first quarter opens blocks, so write amplification is that of the rest. */
static void settle_built(struct run *run)
{
    const struct scheme *scheme = run->drive->scheme;
    uint64_t units = run->drive->settings->host_units;
    uint64_t settling_units =
        max_u64(units / SETTLING_PARTS, SETTLING_CYCLES * scheme->type->reclaim_unit_size(scheme));
    run->expected_units = units + settling_units;
    write_stretch(run, settling_units / 4, true);
    write_stretch(run, settling_units - settling_units / 4, true);
}

static bool age(struct ftl_drive *drive, bool is_steady, ftl_progress_fn *progress, void *context,
                ftl_error *error)
{
    uint64_t units = drive->settings->host_units;
    uint64_t way = is_steady ? drive->settings->steady_way : STEADY_WRITTEN;
    table_expect_full(drive->flash.logicals);
    bool is_built = (way == STEADY_BUILT || (way == STEADY_BY_SIZE && units > BUILT_ABOVE_UNITS)) &&
                    build_steady(drive);
    if (way == STEADY_BUILT && !is_built)
        return refuse(error,
                      "age.steady=built needs ftl.scheme=page or oracle, a dynamic ftl.allocation "
                      "such as F, a gc.policy of greedy, fifo, cost-benefit or hot-cold, no stream "
                      "policy, no gc.wear_spread below 32, and more than the least spare. Set "
                      "age.steady=written.");
    start_ageing(drive);
    drive->flash.has_read_faults = false; /* a run starts with all of its data */
    if (!is_built) /* built units have the sequence number 0, which takes no memory */
        table_expect_full(drive->flash.sequences);
    if (drive->scheme->type->expect_full)
        drive->scheme->type->expect_full(drive->scheme);
    if (drive->host.zones) {
        drive_age_zones(drive, is_steady, progress, context);
        return true;
    }

    struct run run = {drive, progress, context,
                      units + (is_steady ? USUAL_WINDOWS * units / 2 : 0)};
    if (is_built)
        settle_built(&run);
    else
        write_stretch(&run, units, false);
    bool is_done = !is_steady || is_built || overwrite_until_steady(&run, error);
    if (is_done && is_steady)
        advance_into_cycle(&run);
    run.expected_units = drive->ageing.written_units;
    report(&run);
    return is_done;
}

bool ftl_precondition(ftl_drive *drive, const char *mode, ftl_progress_fn *progress, void *context,
                      ftl_error *error)
{
    return drive_precondition(drive, mode, NULL, progress, context, error);
}

bool drive_precondition(struct ftl_drive *drive, const char *mode, const struct steady_cache *cache,
                        ftl_progress_fn *progress, void *context, ftl_error *error)
{
    const char *known = nearest_name(mode, mode_name);
    if (strcmp(known, mode) != 0)
        return refuse(error,
                      "precondition: '%.100s' is unknown; did you mean %s? The choices are "
                      "none, fill and steady.",
                      mode, known);
    if (strcmp(mode, "none") == 0)
        return true;
    if (!ftl_drive_is_new(drive))
        return refuse(error,
                      "precondition: %s would overwrite the data that the drive holds. "
                      "Leave it out, or use a new %s.",
                      mode, drive->ageing.is_from_image ? "image" : "drive");
    if (ftl_is_divided(drive))
        return refuse(error, "precondition: the drive is divided into namespaces, and this would "
                             "fill their spare space too. Age them with a load of your own.");
    if (obstacle_to_ageing(drive))
        return refuse(error, "precondition: %s.", obstacle_to_ageing(drive));
    if (!ftl_config_fits_in_memory(&drive->config, error)) {
        message_prepend(error, "precondition: ");
        return false;
    }

    drive->ageing.mode = known;
    bool is_steady = strcmp(mode, "steady") == 0;
    if (!is_steady || drive->settings->host_units < CACHED_FROM_UNITS || drive->host.zones)
        return age(drive, is_steady, progress, context, error);

    /* Cached or not, it restarts from a checkpoint, so that both go on alike. */
    struct checkpoint checkpoint;
    uint32_t *l2p = cache ? cache->load(drive, cache->folder, &checkpoint) : NULL;
    if (!l2p) {
        if (!age(drive, true, progress, context, error))
            return false;
        checkpoint = power_shut_down(drive);
    }
    drive_reseed(drive);
    power_replace_controller(drive);
    if (!l2p) {
        l2p = scan_checkpoint(drive, &checkpoint);
        if (cache)
            cache->store(drive, cache->folder, &checkpoint, l2p);
    }
    power_resume_full(drive, &checkpoint, l2p);
    checkpoint_destroy(&checkpoint);
    return true;
}

void ftl_count_as_ageing(ftl_drive *drive, double write_amplification)
{
    struct health *health = &drive->stats.health;
    drive_finish_ageing(drive);
    drive->ageing.mode = "load";
    drive->ageing.written_units += health->bytes[FTL_WRITE] / drive->settings->unit_bytes;
    drive->ageing.write_amplification = write_amplification;
    drive->flash.programmed_pages = drive->flash.read_bytes = drive->flash.erased_blocks = 0;
    *health = (struct health){.power_cycles = health->power_cycles};
    drive->faults.named_lba_done = AUTO; /* the load has mended it */
    ftl_reset_counters(drive);
}

static bool holds_data(struct ftl_drive *drive, logical_address logical)
{
    if (pending_find(&drive->host.pending, logical))
        return true;
    physical_address address;
    struct task retry = {.run = task_do_nothing};
    struct access access = {.retry = &retry};
    while (!drive->scheme->type->lookup(drive->scheme, logical, &access, &address))
        engine_settle(&drive->engine);
    return is_mapped(address) && !trim_log_is_trimmed(&drive->host.trim_log, logical);
}

static uint32_t first_attached(const struct ftl_drive *drive)
{
    for (uint32_t index = 0; index < FTL_MAX_NAMESPACES; index++) {
        if (drive->namespaces.all[index].is_attached)
            return index + 1;
    }
    return 0;
}

static void place(struct ftl_drive *drive, uint64_t offset_bytes, uint64_t size_bytes,
                  const struct run *run)
{
    const struct settings *settings = drive->settings;
    start_ageing(drive);
    drive->ageing.has_placed = true;
    if (drive->recorder.file)
        recorder_add_placement(&drive->recorder, offset_bytes, size_bytes);
    uint64_t end = size_bytes ? divide_up(offset_bytes + size_bytes, settings->unit_bytes) : 0;
    if (drive->host.zones) {
        drive_place_in_zones(drive, offset_bytes / settings->unit_bytes, end);
        return;
    }
    bool is_divided = ftl_is_divided(drive);
    for (uint64_t unit = offset_bytes / settings->unit_bytes; unit < end; unit++) {
        uint64_t at_bytes = unit * settings->unit_bytes;
        if (is_divided)
            at_bytes = ftl_locate(drive, first_attached(drive), at_bytes, &(uint64_t){0});
        logical_address logical = {(uint32_t)(at_bytes / settings->unit_bytes)};
        if (at_bytes == FTL_NOWHERE || holds_data(drive, logical))
            continue;
        write_unit(drive, logical);
        if (++drive->ageing.placed_units % PROGRESS_UNITS == 0 && run)
            report(run);
    }
}

static const char *obstacle_to_placing(const struct ftl_drive *drive, uint64_t offset_bytes,
                                       uint64_t size_bytes)
{
    uint64_t capacity = drive->settings->capacity_bytes;
    return offset_bytes > capacity || size_bytes > capacity - offset_bytes
               ? "its range is beyond the drive"
               : obstacle_to_ageing(drive);
}

void ftl_place(ftl_drive *drive, uint64_t offset_bytes, uint64_t size_bytes)
{
    const char *obstacle = obstacle_to_placing(drive, offset_bytes, size_bytes);
    if (obstacle)
        drive_add_note(drive, "ftl_place() was ignored: %s", obstacle);
    else
        place(drive, offset_bytes, size_bytes, NULL);
}

/* Reads "OFFSET+SIZE" and any semicolon after it. Returns what follows, or NULL if it is bad. */
static const char *read_range(const char *text, uint64_t *offset_bytes, uint64_t *size_bytes)
{
    char *end;
    *offset_bytes = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end != '+' || !isdigit((unsigned char)end[1]))
        return NULL;
    *size_bytes = strtoull(end + 1, &end, 10);
    return *end == ';' ? end + 1 : *end ? NULL : end;
}

bool ftl_place_ranges(ftl_drive *drive, const char *ranges, ftl_progress_fn *progress,
                      void *context, ftl_error *error)
{
    struct run run = {drive, progress, context, 0};
    uint64_t offset_bytes, size_bytes;
    for (const char *rest = ranges; *rest;) {
        rest = read_range(rest, &offset_bytes, &size_bytes);
        const char *obstacle = rest ? obstacle_to_placing(drive, offset_bytes, size_bytes)
                                    : "write OFFSET+SIZE in bytes, with semicolons between ranges";
        if (obstacle)
            return refuse(error, "place '%.100s': %s.", ranges, obstacle);
        run.expected_units += divide_up(size_bytes, drive->settings->unit_bytes);
    }
    if (run.expected_units > drive->settings->host_units / 2 &&
        !ftl_config_fits_in_memory(&drive->config, error)) {
        message_prepend(error, "there is no room for the data that the load reads: ");
        return false;
    }
    for (const char *rest = ranges; *rest;) {
        rest = read_range(rest, &offset_bytes, &size_bytes);
        place(drive, offset_bytes, size_bytes, &run);
    }
    return true;
}
