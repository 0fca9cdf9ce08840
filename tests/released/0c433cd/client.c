/* SPDX-License-Identifier: MIT */
/*
 * A user's program, written against the header beside it. It calls every function there.
 *
 *     client calls                      checks each call, with scratch files in the current folder
 *     client store CLEAN CUT KEY=V...   wears a small drive, and saves it shut down and cut off
 *     client check IMAGE                reads all that `store` wrote
 */
#include <nvme-ftl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)

enum { SECTOR = 512, PAGE = 4096, WRITES = 3000, USED_ZONES = 4, US = 1000 };

static ftl_error error;
static ftl_completion last;
static uint64_t causes_ns[FTL_CAUSE_LINK + 1], now_ns, aged_bytes;

static void expect(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: not %s. %s\n", line, condition, error.message);
    exit(1);
}

static void expect_in(char *json, const char *part)
{
    expect(strstr(json, part) != NULL, part, __LINE__);
    free(json);
}

static void on_completion(void *owner, const ftl_completion *completion)
{
    EXPECT(owner == &last);
    last = *completion;
    memcpy(causes_ns, completion->causes_ns, sizeof causes_ns);
}

static void on_progress(void *context, uint64_t written_bytes, uint64_t expected_bytes)
{
    EXPECT(written_bytes <= expected_bytes);
    *(uint64_t *)context = written_bytes;
}

static void on_counter(void *context, const ftl_counter *counter)
{
    if (!strcmp(counter->name, "host.write.bytes") && !counter->is_real)
        ((double *)context)[0] = (double)counter->integer;
    if (!strcmp(counter->name, "flash.write_amplification") && counter->is_real)
        ((double *)context)[1] = counter->real;
}

/* Returns the latency. */
static uint64_t perform(ftl_drive *drive, ftl_op op, uint64_t offset, uint64_t size, void *data)
{
    ftl_request request = {op, op == FTL_READ ? 0 : FTL_FUA, offset, size, data, &request};
    EXPECT(ftl_submit(drive, &request, now_ns) == FTL_OK);
    now_ns = ftl_run_until_completion(drive);
    EXPECT(last.context == &request && last.completion_ns == now_ns);
    return last.completion_ns - last.arrival_ns;
}

static ftl_config *textbook(const char *const *settings)
{
    ftl_config *config = ftl_config_load("textbook", &error);
    EXPECT(config != NULL);
    for (; *settings; settings++)
        EXPECT(ftl_config_set(config, *settings, &error));
    EXPECT(ftl_config_resolve(config, true, &error));
    return config;
}

/* The textbook drive senses in 50 us, programs in 500 us and moves a page in 10 us. */
static void check_requests(const ftl_config *config)
{
    char page[PAGE] = "kept", back[PAGE];
    double figures[2] = {0};
    ftl_drive *drive = ftl_drive_create(config, 1, on_completion, &last, &error);
    EXPECT(drive && ftl_drive_is_new(drive) && ftl_next_event(drive) == FTL_NEVER);
    ftl_observe(drive, 0, 1000 * US);
    EXPECT(ftl_record_start(drive, "recording", &error));
    ftl_prefetch(drive, 0);

    EXPECT(perform(drive, FTL_WRITE, 0, PAGE, page) == 510 * US);
    EXPECT(perform(drive, FTL_READ, 0, PAGE, back) == 60 * US && !strcmp(back, "kept"));
    EXPECT(causes_ns[FTL_CAUSE_CELL] == 50 * US && causes_ns[FTL_CAUSE_BUS] == 10 * US);
    ftl_visit_counters(drive, on_counter, figures);
    EXPECT(figures[0] == PAGE && figures[1] == 1);
    expect_in(ftl_result(drive), "\"virtual_ns\": 570000");
    expect_in(ftl_details(drive), "\"slowest\"");

    perform(drive, FTL_READ, PAGE + SECTOR, SECTOR, NULL);
    EXPECT(last.status == FTL_OK);
    perform(drive, FTL_WRITE, PAGE, PAGE, NULL);
    perform(drive, FTL_READ, PAGE, PAGE, NULL);
    EXPECT(last.status == FTL_UNREADABLE && last.failed_offset_bytes == PAGE + SECTOR);
    ftl_request bad = {.op = FTL_READ, .offset_bytes = UINT64_C(1) << 40, .size_bytes = PAGE};
    EXPECT(ftl_submit(drive, &bad, now_ns) == FTL_OUT_OF_RANGE);
    bad.offset_bytes = 1;
    EXPECT(ftl_submit(drive, &bad, now_ns) == FTL_INVALID);
    ftl_reset_counters(drive);
    expect_in(ftl_result(drive), "\"virtual_ns\": 0");
    EXPECT(ftl_record_finish(drive, &error));

    EXPECT(ftl_cut_power(drive, &error));
    EXPECT(ftl_submit(drive, &bad, now_ns) == FTL_POWERED_OFF);
    ftl_power_on(drive);
    perform(drive, FTL_READ, 0, PAGE, back);
    EXPECT(!strcmp(back, "kept"));
    EXPECT(ftl_health(drive, FTL_HEALTH_HOST_WRITES) == 2);
    EXPECT(ftl_health(drive, FTL_HEALTH_USED_BYTES) == 2 * PAGE);
    EXPECT(ftl_health(drive, FTL_HEALTH_BLOCKS) == 4 * 32);
    EXPECT(ftl_health(drive, FTL_HEALTH_POWER_CUTS) == 1);
    EXPECT(ftl_health(drive, FTL_HEALTH_MEDIA_ERRORS) == 1);
    EXPECT(ftl_health(drive, FTL_HEALTH_SPARE_PERCENT) == 100);

    static const ftl_op erasing[] = {FTL_TRIM, FTL_WRITE_ZEROES, FTL_FORMAT};
    for (size_t index = 0; index < sizeof erasing / sizeof *erasing; index++) {
        perform(drive, FTL_WRITE, 0, PAGE, page);
        perform(drive, erasing[index], 0, PAGE, NULL);
        perform(drive, FTL_FLUSH, 0, 0, NULL);
        perform(drive, FTL_READ, 0, PAGE, back);
        EXPECT(!back[0]);
    }
    ftl_run_until(drive, FTL_NEVER);
    ftl_drive_free(drive);
}

static void check_ageing(const ftl_config *config)
{
    uint64_t capacity = ftl_config_number(config, "capacity_bytes");
    ftl_drive *drive = ftl_drive_open(config, 1, "image", 0, on_completion, &last, &error);
    EXPECT(drive && !ftl_precondition(drive, "ful", NULL, NULL, &error));
    EXPECT(ftl_precondition_cached(drive, "fill", NULL, on_progress, &aged_bytes, &error));
    EXPECT(aged_bytes == capacity && ftl_drive_save(drive, &error));
    ftl_drive_free(drive);

    drive = ftl_drive_open(config, 1, "image", FTL_IMAGE_IN_MEMORY, on_completion, &last, &error);
    EXPECT(drive && !ftl_drive_is_new(drive) && !ftl_drive_note(drive));
    EXPECT(ftl_health(drive, FTL_HEALTH_USED_BYTES) == capacity);
    ftl_drive_free(drive);

    drive = ftl_drive_create(config, 1, on_completion, &last, &error);
    ftl_place(drive, 0, 3 * PAGE);
    EXPECT(ftl_health(drive, FTL_HEALTH_USED_BYTES) == 3 * PAGE);
    ftl_drive_free(drive);
}

static void send(ftl_drive *drive, ftl_request request, uint32_t flow, uint64_t handle)
{
    ftl_sized_request sized = {sizeof sized, flow, request, handle};
    EXPECT(ftl_submit_sized(drive, &sized, now_ns) == FTL_OK);
    now_ns = ftl_run_until_completion(drive);
}

static void check_flows_and_phases(const ftl_config *config)
{
    const ftl_request write = {.op = FTL_WRITE, .size_bytes = PAGE};
    double figures[2] = {0};
    ftl_drive *drive = ftl_drive_create(config, 1, on_completion, &last, &error);
    now_ns = 0;
    EXPECT(ftl_name_flow(drive, 1, "log", 3, &error) && !ftl_name_flow(drive, 2, "a.b", 1, &error));
    EXPECT(ftl_log_start(drive, "log.csv", &error) && ftl_start_phase(drive, "load", &error));
    send(drive, write, 0, 0);
    ftl_pause_counters(drive);
    send(drive, write, 0, 0);
    ftl_resume_counters(drive);
    send(drive, write, 1, 0);
    ftl_visit_counters(drive, on_counter, figures);
    EXPECT(figures[0] == 2 * PAGE && ftl_log_finish(drive, &error));
    expect_in(ftl_result(drive), "\"log\": {");
    expect_in(ftl_result(drive), "\"load\": {");
    ftl_count_as_ageing(drive, 1);
    EXPECT(ftl_health(drive, FTL_HEALTH_HOST_WRITES) == 0);
    expect_in(ftl_result(drive), "\"mode\": \"load\"");
    ftl_drive_free(drive);
}

static void on_placement(void *context, const ftl_placement_event *event)
{
    *(uint32_t *)context = event->kind == FTL_UNIT_NOT_FILLED ? event->handle : 0;
}

/* A reclaim unit is one block of 64 pages in each of the 4 planes. */
static void check_placement(void)
{
    ftl_config *config = textbook((const char *[]){"fdp.handles=2", NULL});
    ftl_drive *drive = ftl_drive_create(config, 1, on_completion, &last, &error);
    uint32_t left_handle = 0;
    now_ns = 0;
    ftl_watch_placement(drive, on_placement, &left_handle);
    EXPECT(ftl_reclaim_unit_bytes(drive) == 4 * 64 * PAGE);
    send(drive, (ftl_request){.op = FTL_WRITE, .size_bytes = PAGE}, 0, 1);
    EXPECT(ftl_reclaim_unit_left_bytes(drive, 1) == (4 * 64 - 1) * PAGE);
    send(drive, (ftl_request){.op = FTL_FLUSH, .flags = FTL_NEXT_UNIT}, 0, 1);
    EXPECT(left_handle == 1 && ftl_reclaim_unit_left_bytes(drive, 1) == 4 * 64 * PAGE);
    ftl_drive_free(drive);
    ftl_config_free(config);
}

static void expect_zone(const ftl_drive *drive, ftl_zone_state state, uint64_t written_bytes)
{
    ftl_zone zone;
    EXPECT(ftl_zone_report(drive, 1, &zone));
    EXPECT(zone.state == state && zone.written_bytes == written_bytes);
}

static void check_zones(void)
{
    ftl_config *config = textbook((const char *[]){"ftl.scheme=zoned", "zoned.size=1MiB", NULL});
    ftl_drive *drive = ftl_drive_create(config, 1, on_completion, &last, &error);
    const uint64_t start = 1 << 20;
    now_ns = 0;
    EXPECT(ftl_zone_count(drive) == ftl_config_number(config, "capacity_bytes") / start);
    perform(drive, FTL_WRITE, start, PAGE, NULL);
    send(drive, (ftl_request){FTL_WRITE, FTL_APPEND, start, PAGE}, 0, 0);
    EXPECT(last.status == FTL_OK && last.offset_bytes == start + PAGE);
    perform(drive, FTL_WRITE, start, PAGE, NULL);
    EXPECT(last.status == FTL_ZONE_INVALID_WRITE);
    perform(drive, FTL_CLOSE_ZONE, start, 0, NULL);
    expect_zone(drive, FTL_ZONE_CLOSED, 2 * PAGE);
    perform(drive, FTL_OPEN_ZONE, start, 0, NULL);
    expect_zone(drive, FTL_ZONE_EXPLICITLY_OPEN, 2 * PAGE);
    perform(drive, FTL_FINISH_ZONE, start, 0, NULL);
    expect_zone(drive, FTL_ZONE_FULL, 2 * PAGE);
    send(drive, (ftl_request){.op = FTL_RESET_ZONE, .flags = FTL_ALL_ZONES}, 0, 0);
    expect_zone(drive, FTL_ZONE_EMPTY, 0);
    ftl_drive_free(drive);
    ftl_config_free(config);
}

static void on_trial(void *context, const char *changes, uint32_t cuts)
{
    *(bool *)context = changes && cuts > 0;
}

static void check_the_rest(const ftl_config *config)
{
    uint64_t time_ns;
    bool has_tried = false;
    EXPECT(*ftl_version() && ftl_config_fits_in_memory(config, &error));
    EXPECT(ftl_parse_time("wait", "1.5ms", &time_ns, &error) && time_ns == 1500 * US);
    EXPECT(ftl_conform(config, 0, "scratch", on_trial, &has_tried, &error) == FTL_CONFORMS);
    EXPECT(has_tried);

    ftl_config *other = ftl_config_load_with("textbook", NULL, &error);
    EXPECT(ftl_config_set(other, "gc.choices=4", &error) &&
           ftl_config_resolve(other, true, &error));
    EXPECT(ftl_config_is_unused(other, "gc.choices"));
    ftl_config_free(other);
    other = ftl_config_load_image_with("image", (const char *[]){NULL}, &error);
    EXPECT(other && ftl_config_resolve(other, false, &error));
    EXPECT(ftl_config_number(other, "nand.blocks") == 32);
    ftl_config_free(other);
}

static void calls(void)
{
    ftl_config *config =
        textbook((const char *[]){"nand.blocks=32", "fault.unreadable_lba=9", NULL});
    EXPECT(ftl_config_number(config, "capacity_bytes") == 4 * 32 * 64 * PAGE / 4 * 3);
    EXPECT(!strcmp(ftl_config_text(config, "ftl.scheme"), "page"));
    expect_in(ftl_config_describe(config), "\"limits\"");
    expect_in(ftl_catalog(), "\"textbook\"");
    check_requests(config);
    check_ageing(config);
    check_flows_and_phases(config);
    check_placement();
    check_zones();
    check_the_rest(config);
    EXPECT(!ftl_config_set(config, "nand.chanels=2", &error) && strstr(error.message, "channels"));
    ftl_config_free(config);
}

/*
 * Each sector holds the number of its last write. Every 7th request is a trim, which leaves 0. On
 * zones, a write goes to the write pointer, and a reset takes the trim's place.
 */
static void play(ftl_drive *drive, const ftl_config *config, uint32_t *holds)
{
    uint64_t sectors = ftl_config_number(config, "capacity_bytes") / SECTOR;
    bool is_zoned = !strcmp(ftl_config_text(config, "ftl.scheme"), "zoned");
    uint64_t span = is_zoned ? ftl_config_number(config, "zoned.size") / SECTOR : 1;
    uint64_t handles = ftl_config_number(config, "fdp.handles");
    uint64_t random = 1;
    for (uint32_t number = 1; number <= WRITES; number++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        uint64_t start = (random >> 33) % (is_zoned ? USED_ZONES : sectors) * span, sector = start;
        while (is_zoned && sector < start + span && holds[sector])
            sector++;
        if (number % 7 == 0 || sector == start + span) {
            memset(holds + start, 0, span * sizeof *holds);
            if (drive)
                perform(drive, is_zoned ? FTL_RESET_ZONE : FTL_TRIM, start * SECTOR, SECTOR, NULL);
            sector = start;
        }
        if (number % 7 == 0)
            continue;
        uint32_t data[SECTOR / sizeof(uint32_t)] = {holds[sector] = number};
        if (drive) {
            send(drive, (ftl_request){FTL_WRITE, FTL_FUA, sector * SECTOR, SECTOR, data}, 0,
                 handles ? number % handles : 0);
            EXPECT(last.status == FTL_OK);
        }
    }
}

static void store(char **settings, const char *path, bool is_cut)
{
    const char *all[32] = {"nand.channels=1",        "nand.pages=8",   "nand.page_size=512B",
                           "ftl.map_unit=512B",      "nand.blocks=64", "ftl.spare=50%",
                           "nand.partial_programs=4"};
    for (size_t count = 7; *settings; count++)
        all[count] = *settings++;
    ftl_config *config = textbook(all);
    uint32_t *holds = calloc(ftl_config_number(config, "capacity_bytes") / SECTOR, sizeof *holds);
    ftl_drive *drive = ftl_drive_create(config, 1, on_completion, &last, &error);
    now_ns = 0;
    play(drive, config, holds);
    EXPECT((!is_cut || ftl_cut_power(drive, &error)) && ftl_drive_save_as(drive, path, &error));
    ftl_drive_free(drive);
    ftl_config_free(config);
    free(holds);
}

static void check(const char *path)
{
    ftl_config *config = ftl_config_load_image(path, &error);
    EXPECT(config && ftl_config_resolve(config, false, &error));
    ftl_drive *drive =
        ftl_drive_open(config, 1, path, FTL_IMAGE_THROW_AWAY, on_completion, &last, &error);
    EXPECT(drive && ftl_health(drive, FTL_HEALTH_HOST_WRITES) == WRITES - WRITES / 7);
    uint64_t sectors = ftl_config_number(config, "capacity_bytes") / SECTOR;
    uint32_t *holds = calloc(sectors, sizeof *holds);
    play(NULL, config, holds);
    for (uint64_t sector = 0; sector < sectors; sector++) {
        uint32_t data[SECTOR / sizeof(uint32_t)];
        perform(drive, FTL_READ, sector * SECTOR, SECTOR, data);
        EXPECT(last.status == FTL_OK && data[0] == holds[sector]);
    }
    play(drive, config, holds); /* it can still be written, and collected */
    ftl_drive_free(drive);
    ftl_config_free(config);
    free(holds);
}

int main(int count, char **words)
{
    if (count >= 5 && !strcmp(words[1], "store")) {
        store(words + 4, words[2], false);
        store(words + 4, words[3], true);
    } else if (count == 3 && !strcmp(words[1], "check")) {
        check(words[2]);
    } else {
        EXPECT(count == 2 && !strcmp(words[1], "calls"));
        calls();
    }
    return 0;
}
