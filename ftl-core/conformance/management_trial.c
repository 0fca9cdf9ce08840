/* SPDX-License-Identifier: MIT */
#include "conformance/management_trial.h"

#include "drive/drive.h"
#include "support/fatal.h"
#include "support/memory.h"
#include "support/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TENANTS 4
#define STEPS 600
#define LONGEST 24        /* sectors of a request */
#define MOST_UNFLUSHED 3  /* changes of one sector */
#define STAMP_BYTES 512   /* each part of this size says whose it is */
#define LARGE_SECTOR 4096 /* the other size is STAMP_BYTES */
#define SECTOR_ROOM ((size_t)LONGEST * LARGE_SECTOR)
#define MAGIC UINT64_C(0x746e616e65742121)
#define UNREADABLE UINT64_MAX
#define TORN (UINT64_MAX - 1)

/* A value is 0 for zeroes, UNREADABLE, or a life's number above a count of the sectors written. */
struct sector {
    uint64_t values[1 + MOST_UNFLUSHED]; /* the one that is safe, and then each since */
    unsigned unflushed;
};

struct tenant {
    struct sector *sectors; /* NULL if there is no such namespace */
    uint64_t count, lba_bytes;
    uint64_t life; /* from 1; each discard starts another */
};

struct model {
    const struct trial_plan *plan;
    ftl_config *config;
    ftl_drive *drive;
    ftl_error *failure;
    uint64_t random, lives, written;
    struct tenant tenants[TENANTS + 1]; /* by NSID */
    uint32_t most;
    bool is_done, was_cut, has_failed;
    ftl_completion completion;
    uint64_t data[SECTOR_ROOM / sizeof(uint64_t)];
};

static void expect(struct model *model, bool holds, const char *what)
{
    if (!holds && !model->has_failed)
        refuse(model->failure, "with namespaces, it is untrue that %s.", what);
    model->has_failed |= !holds;
}

static uint64_t draw(struct model *model, uint64_t bound)
{
    return random_below(&model->random, bound);
}

static uint64_t now_of(const struct model *model)
{
    return engine_now(&model->drive->engine);
}

static void on_completion(void *owner, const ftl_completion *completion)
{
    struct model *model = owner;
    model->completion = *completion;
    model->is_done = true;
}

/* A scrambled copy of the value keeps the parity of several stamps from looking like one. */
static void stamp(uint64_t *words, uint64_t bytes, uint64_t value)
{
    const uint64_t pattern[] = {MAGIC, value, random_next(&(uint64_t){value}), value};
    for (size_t index = 0; index < bytes / sizeof *words; index++)
        words[index] = value ? pattern[index % COUNT_OF(pattern)] : 0;
}

static uint64_t value_in(const uint64_t *words, uint64_t bytes)
{
    uint64_t expected[LARGE_SECTOR / sizeof *words];
    stamp(expected, bytes, words[1]);
    return memcmp(words, expected, bytes) == 0 ? words[1] : TORN;
}

static void cut(struct model *model)
{
    ENSURE(ftl_cut_power(model->drive, model->failure));
    model->was_cut = true;
}

/* Runs a few events, or all that the request needs. Returns its status, if no cut came first. */
static ftl_status perform(struct model *model, ftl_request request, bool may_cut)
{
    uint64_t events = may_cut && draw(model, 40) == 0 ? draw(model, 8) : UINT64_MAX;
    model->is_done = false;
    ftl_status status = ftl_submit(model->drive, &request, now_of(model));
    for (; status == FTL_OK && !model->is_done && events > 0; events--)
        ftl_run_until(model->drive, ftl_next_event(model->drive));
    if (status == FTL_OK && !model->is_done)
        cut(model);
    return model->is_done ? model->completion.status : status;
}

static void note_flushed(struct sector *sector)
{
    *sector = (struct sector){{sector->values[sector->unflushed]}, 0};
}

static void flush(struct model *model)
{
    expect(model, perform(model, (ftl_request){.op = FTL_FLUSH}, false) == FTL_OK, "a flush works");
    for (struct tenant *each = model->tenants; each <= model->tenants + TENANTS; each++) {
        for (uint64_t lba = 0; lba < each->count; lba++)
            note_flushed(&each->sectors[lba]);
    }
}

/* The request covers as many of the sectors as lie together in the drive, which `count` becomes. */
static ftl_request request_for(struct model *model, ftl_op op, uint32_t nsid, uint64_t lba,
                               uint64_t *count)
{
    uint64_t lba_bytes = model->tenants[nsid].lba_bytes;
    uint64_t run_bytes;
    uint64_t at = ftl_locate(model->drive, nsid, lba * lba_bytes, &run_bytes);
    ENSURE(at != FTL_NOWHERE && run_bytes >= lba_bytes);
    *count = min_u64(*count, run_bytes / lba_bytes);
    return (ftl_request){op, 0, at, *count * lba_bytes, model->data, NULL};
}

/* Returns the sectors that it has checked, of which only the last may have been unreadable. */
static uint64_t read_and_check(struct model *model, uint32_t nsid, uint64_t lba, uint64_t count,
                               uint32_t flags)
{
    struct tenant *tenant = &model->tenants[nsid];
    ftl_request read = request_for(model, FTL_READ, nsid, lba, &count);
    read.flags = flags;
    ftl_status status = perform(model, read, false);
    expect(model, status == FTL_OK || status == FTL_UNREADABLE, "a read is taken");
    if (status == FTL_UNREADABLE)
        count = (model->completion.failed_offset_bytes - read.offset_bytes) / tenant->lba_bytes + 1;
    for (uint64_t index = 0; index < count; index++) {
        struct sector *sector = &tenant->sectors[lba + index];
        uint64_t found = status != FTL_OK && index == count - 1
                             ? UNREADABLE
                             : value_in(model->data + index * tenant->lba_bytes / sizeof(uint64_t),
                                        tenant->lba_bytes);
        bool is_allowed = false;
        for (unsigned age = model->was_cut ? 0 : sector->unflushed; age <= sector->unflushed; age++)
            is_allowed |= sector->values[age] == found;
        expect(model, is_allowed, "a sector holds what it was given");
        if (model->was_cut)
            *sector = (struct sector){{found}, 0};
    }
    return count;
}

static bool is_alive(const struct model *model, uint64_t value)
{
    for (uint32_t nsid = 1; nsid <= TENANTS; nsid++) {
        if (model->tenants[nsid].life == value >> 32)
            return true;
    }
    return false;
}

static void search_and_reopen_image(struct model *model)
{
    const char *path = model->plan->image_path;
    uint64_t words[STAMP_BYTES / sizeof(uint64_t)];
    FILE *file = ftl_drive_save_as(model->drive, path, model->failure) ? fopen(path, "re") : NULL;
    if (!file)
        fatal_host("%s", model->failure->message);
    while (fread(words, sizeof words, 1, file) == 1)
        expect(model,
               words[0] != MAGIC || value_in(words, sizeof words) == TORN ||
                   is_alive(model, words[1]),
               "discarded data has left the image");
    fclose(file);
    ftl_drive_free(model->drive);
    model->drive = ftl_drive_open(model->config, model->random, path, FTL_IMAGE_IN_MEMORY,
                                  on_completion, model, model->failure);
    if (!model->drive)
        fatal_host("%s", model->failure->message);
}

static void restore_power(struct model *model)
{
    if (draw(model, 8) == 0)
        search_and_reopen_image(model);
    ftl_power_on(model->drive);
}

static void survey(struct model *model)
{
    for (uint32_t nsid = 1; nsid <= TENANTS; nsid++) {
        const struct tenant *tenant = &model->tenants[nsid];
        const ftl_namespace *kept = ftl_find_namespace(model->drive, nsid);
        expect(model,
               kept ? kept->lba_bytes == tenant->lba_bytes &&
                          kept->size_bytes == tenant->count * tenant->lba_bytes
                    : !tenant->sectors,
               "each namespace is as it was made");
        for (uint64_t lba = 0; lba < tenant->count && !model->has_failed;)
            lba += read_and_check(model, nsid, lba,
                                  min_u64(SECTOR_ROOM / tenant->lba_bytes, tenant->count - lba), 0);
    }
    model->was_cut = false;
}

/* On a zoned drive a change goes to the first zone's write pointer, and a full zone is reset. */
static bool follow_zone(struct model *model, struct tenant *tenant, uint64_t *lba, uint64_t *count)
{
    ftl_zone zone;
    if (!ftl_zone_report(model->drive, 0, &zone))
        return true;
    *lba = zone.written_bytes / tenant->lba_bytes;
    *count = min_u64(*count, zone.capacity_bytes / tenant->lba_bytes - *lba);
    if (zone.state != FTL_ZONE_FULL)
        return true;
    expect(model, perform(model, (ftl_request){.op = FTL_RESET_ZONE}, false) == FTL_OK,
           "a zone is reset");
    memset(tenant->sectors, 0, zone.capacity_bytes / tenant->lba_bytes * sizeof *tenant->sectors);
    return false;
}

/* With FTL_NO_LINK it is the write of a copy, whose data has just been read. */
static void change(struct model *model, uint32_t nsid, uint64_t count, ftl_op op, uint32_t flags)
{
    struct tenant *tenant = &model->tenants[nsid];
    uint64_t lba = draw(model, tenant->count);
    if (!follow_zone(model, tenant, &lba, &count))
        return;
    ftl_request request = request_for(model, op, nsid, lba, &count);
    request.flags = flags;
    for (uint64_t index = 0; index < count; index++) {
        if (tenant->sectors[lba + index].unflushed == MOST_UNFLUSHED)
            flush(model);
    }
    for (uint64_t index = 0; index < count; index++) {
        struct sector *sector = &tenant->sectors[lba + index];
        uint64_t *words = model->data + index * tenant->lba_bytes / sizeof *words;
        if (flags != FTL_NO_LINK)
            stamp(words, tenant->lba_bytes,
                  op == FTL_WRITE ? tenant->life << 32 | ++model->written : 0);
        sector->values[++sector->unflushed] = flags == FTL_UNCORRECTABLE ? UNREADABLE : words[1];
    }
    expect(model, perform(model, request, true) == FTL_OK, "a change is taken");
}

static void use(struct model *model, uint32_t nsid)
{
    struct tenant *tenant = &model->tenants[nsid];
    uint64_t lba = draw(model, ftl_zone_count(model->drive) ? LONGEST : tenant->count);
    uint64_t count = 1 + draw(model, LONGEST);
    uint64_t roll = draw(model, 20);
    if (roll < 11) {
        change(model, nsid, count, FTL_WRITE, 0);
    } else if (roll < 14) {
        change(model, nsid, count, FTL_WRITE_ZEROES, roll == 11 ? 0 : FTL_UNCORRECTABLE);
    } else if (roll < 17) {
        count = read_and_check(model, nsid, lba, count, FTL_NO_LINK);
        if (model->completion.status == FTL_OK)
            change(model, nsid, count, FTL_WRITE, FTL_NO_LINK);
    } else if (roll < 19) {
        read_and_check(model, nsid, lba, count, FTL_COMPARE);
    } else {
        flush(model);
    }
}

static void start_life(struct model *model, uint32_t nsid, uint64_t size_bytes, uint64_t lba_bytes)
{
    struct tenant *tenant = &model->tenants[nsid];
    free(tenant->sectors);
    *tenant = (struct tenant){0};
    if (size_bytes)
        *tenant = (struct tenant){allocate(size_bytes / lba_bytes, sizeof *tenant->sectors),
                                  size_bytes / lba_bytes, lba_bytes, ++model->lives};
}

static uint64_t any_sector_size(struct model *model)
{
    return draw(model, 2) && ftl_allows_sector(model->drive, LARGE_SECTOR) ? LARGE_SECTOR
                                                                           : STAMP_BYTES;
}

/* However the free space is scattered, all of it can be had. */
static void create(struct model *model, uint32_t nsid)
{
    uint64_t capacity_bytes = model->config->resolved.capacity_bytes;
    uint64_t free_bytes = capacity_bytes;
    for (uint32_t other = 1; other <= TENANTS; other++) {
        if (model->tenants[other].sectors)
            free_bytes -= ftl_find_namespace(model->drive, other)->capacity_bytes;
    }
    ftl_order order = {FTL_CREATE_NAMESPACE, nsid, .lba_bytes = any_sector_size(model)};
    uint64_t bytes =
        model->most == 1 || draw(model, 4) == 0 ? free_bytes : draw(model, capacity_bytes / 2);
    order.size_bytes = max_u64(bytes - bytes % order.lba_bytes, order.lba_bytes);
    bool fits = order.size_bytes <= free_bytes;
    expect(model, ftl_manage(model->drive, &order) == (fits ? FTL_OK : FTL_NO_CAPACITY),
           "a namespace is made if and only if it fits");
    start_life(model, nsid, fits ? order.size_bytes : 0, order.lba_bytes);
}

static void discard(struct model *model, uint32_t nsid)
{
    const struct tenant *tenant = &model->tenants[nsid];
    uint64_t size_bytes = tenant->count * tenant->lba_bytes;
    ftl_order order = {draw(model, 3) ? FTL_DELETE_NAMESPACE : FTL_FORMAT_NAMESPACE, nsid,
                       .lba_bytes =
                           size_bytes < LARGE_SECTOR ? STAMP_BYTES : any_sector_size(model)};
    expect(model, ftl_manage(model->drive, &order) == FTL_OK, "a namespace can be discarded");
    start_life(model, nsid, order.action == FTL_DELETE_NAMESPACE ? 0 : size_bytes, order.lba_bytes);
}

static void sanitize(struct model *model)
{
    ftl_order order = {FTL_SANITIZE, .passes = draw(model, 4) == 0};
    uint64_t completed = ftl_sanitize_report(model->drive).completed;
    expect(model, ftl_manage(model->drive, &order) == FTL_OK, "a sanitize starts");
    for (uint32_t nsid = 1; nsid <= TENANTS; nsid++) {
        const struct tenant *tenant = &model->tenants[nsid];
        start_life(model, nsid, tenant->count * tenant->lba_bytes, tenant->lba_bytes);
    }
    for (unsigned cuts = 0; ftl_sanitize_report(model->drive).is_running;) {
        if (cuts < 2 && draw(model, 30) == 0) {
            cuts++;
            cut(model);
            restore_power(model);
            expect(model, ftl_sanitize_report(model->drive).is_running,
                   "a sanitize outlives a cut");
        }
        ftl_status status = ftl_submit(model->drive, &(ftl_request){.op = FTL_FLUSH}, 0);
        expect(model, status == FTL_SANITIZING || !ftl_sanitize_report(model->drive).is_running,
               "a sanitize refuses requests");
        if (status == FTL_OK)
            ftl_run_until_completion(model->drive);
        else
            ftl_run_until(model->drive, ftl_next_event(model->drive));
    }
    ftl_sanitize_status after = ftl_sanitize_report(model->drive);
    expect(model, after.completed == completed + 1 && after.passes_done == order.passes,
           "a sanitize completes");
    survey(model);
}

/* Left alone, an extended test finds the namespace's first unreadable sector, or none. */
static void test_to_the_end(struct model *model, uint32_t nsid)
{
    const struct tenant *tenant = &model->tenants[nsid];
    uint64_t lba = 0;
    flush(model);
    while (lba < tenant->count && tenant->sectors[lba].values[0] != UNREADABLE)
        lba++;
    ftl_manage(model->drive, &(ftl_order){.action = FTL_ABORT_TEST});
    expect(model,
           ftl_manage(model->drive, &(ftl_order){FTL_START_EXTENDED_TEST, .nsid = nsid}) == FTL_OK,
           "a self-test starts");
    ftl_run_until(model->drive, now_of(model) + draw(model, 1000000));
    if (draw(model, 2)) {
        cut(model);
        restore_power(model);
    }
    ftl_run_until(model->drive, FTL_NEVER);
    const ftl_test_result *result = ftl_test_report(model->drive).results;
    expect(model,
           lba == tenant->count ? result->outcome == FTL_TEST_PASSED
                                : result->outcome == FTL_TEST_FAILED &&
                                      result->failed_nsid == nsid && result->failed_lba == lba,
           "a self-test finds what is unreadable");
}

static void step(struct model *model)
{
    uint32_t nsid = 1 + (uint32_t)draw(model, model->most);
    uint64_t roll = draw(model, 200);
    if (!model->tenants[nsid].sectors || roll < 6) {
        (model->tenants[nsid].sectors ? discard : create)(model, nsid);
        if (ftl_zone_count(model->drive))
            perform(model, (ftl_request){.op = FTL_FORMAT}, true);
        else if (draw(model, 4) == 0)
            cut(model);
    } else if (roll == 6) {
        sanitize(model);
    } else if (roll < 9) {
        test_to_the_end(model, nsid);
    } else if (roll < 12) {
        ftl_manage(model->drive, &(ftl_order){.action = roll == 9 ? FTL_START_SHORT_TEST
                                                                  : FTL_START_EXTENDED_TEST});
    } else {
        use(model, nsid);
    }
    if (model->was_cut) {
        if (model->drive->power.is_off)
            restore_power(model);
        perform(model, (ftl_request){.op = FTL_FLUSH}, false); /* which waits for the recovery */
        survey(model);
    }
}

bool management_trial_run(const struct trial_plan *plan, ftl_error *failure)
{
    struct model *model = allocate(1, sizeof *model);
    *model = (struct model){plan, trial_sound_config(plan->config), .failure = failure,
                            .random = plan->seed};
    model->drive = ftl_drive_create(model->config, plan->seed, on_completion, model, failure);
    model->most = (uint32_t)min_u64(ftl_most_namespaces(model->drive), TENANTS);
    if (model->most > 1)
        ENSURE(ftl_precondition(model->drive, "fill", NULL, NULL, failure));
    start_life(model, 1, model->config->resolved.capacity_bytes, STAMP_BYTES);
    for (unsigned turn = 0; turn < STEPS && !model->has_failed; turn++) {
        if (turn == STEPS / 2 && model->drive->flash.parity) /* which must have stayed true */
            flash_fail_die(&model->drive->flash, 0);
        step(model);
    }
    search_and_reopen_image(model);
    survey(model);

    bool has_conformed = !model->has_failed;
    for (uint32_t nsid = 1; nsid <= TENANTS; nsid++)
        free(model->tenants[nsid].sectors);
    ftl_drive_free(model->drive);
    free(model->config);
    free(model);
    return has_conformed;
}
