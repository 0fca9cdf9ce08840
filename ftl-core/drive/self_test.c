/* SPDX-License-Identifier: MIT */
#include "drive/drive.h"

#include <stdlib.h>
#include <string.h>

#define SHORT_SAMPLES 4096

static bool has_more(const struct ftl_drive *drive)
{
    const struct self_test_state *state = &drive->self_test.state;
    return state->is_running && state->failed_bytes == FTL_NOWHERE &&
           state->next_unit < drive->settings->host_units;
}

static uint64_t first_unreadable(const struct ftl_drive *drive, uint64_t offset_bytes,
                                 contents_handle contents)
{
    struct damaged_list found = damage_within(&drive->faults.damage, offset_bytes,
                                              offset_bytes + drive->settings->unit_bytes);
    uint64_t first_bytes = is_lost(contents) ? offset_bytes : FTL_NOWHERE;
    for (size_t index = 0; index < found.count; index++) {
        if (found.all[index].is_unreadable)
            first_bytes = min_u64(first_bytes, found.all[index].start_bytes);
    }
    free(found.all);
    return first_bytes;
}

static bool is_tested(const struct ftl_drive *drive, uint64_t offset_bytes)
{
    uint64_t nsid = drive->self_test.state.nsid;
    bool may_fail = host_holds_data(&drive->host, offset_bytes) ||
                    (drive->faults.damage.present.count > 0 &&
                     first_unreadable(drive, offset_bytes, ZEROES) != FTL_NOWHERE);
    return may_fail && (nsid == FTL_ALL_NAMESPACES ||
                        nsid == namespaces_owner(&drive->namespaces, offset_bytes, &(uint64_t){0}));
}

static void read_round(struct task *retry)
{
    struct ftl_drive *drive = CONTAINER_OF(retry, struct ftl_drive, self_test.retry);
    struct self_test *test = &drive->self_test;
    struct self_test_state *state = &test->state;
    struct flash *flash = &drive->flash;
    uint64_t stride =
        state->is_extended ? 1 : divide_up(drive->settings->host_units, SHORT_SAMPLES);
    uint32_t last_page = UINT32_MAX;
    for (; has_more(drive); state->next_unit += stride) {
        uint64_t offset_bytes = state->next_unit * drive->settings->unit_bytes;
        struct version version;
        if (!is_tested(drive, offset_bytes))
            continue;
        if (!host_find_version(&drive->host, (logical_address){(uint32_t)state->next_unit}, retry,
                               0, &version))
            return;
        uint32_t page = version.address.unit / flash->units_per_nand_page;
        if (version.place == ON_FLASH && page != last_page) {
            if (test->reads++ >= nand_die_count(&drive->settings->nand))
                break;
            task_wait(&test->task, flash_read(flash, version.address, flash->units_per_nand_page,
                                              (struct actor){.traffic = NAND_GC}, version.after));
            last_page = page;
        }
        state->failed_bytes = first_unreadable(drive, offset_bytes, version.contents);
    }
    if (--test->task.waits == 0)
        task_schedule(&drive->engine, &test->task);
}

static void end_round(struct task *task)
{
    struct ftl_drive *drive = CONTAINER_OF(task, struct ftl_drive, self_test.task);
    drive->self_test.is_in_round = false;
    if (has_more(drive))
        self_test_resume(drive);
    else if (drive->self_test.state.failed_bytes == FTL_NOWHERE)
        self_test_end(drive, FTL_TEST_PASSED);
    else
        self_test_end(drive, FTL_TEST_FAILED);
}

void self_test_resume(ftl_drive *drive)
{
    struct self_test *test = &drive->self_test;
    if (!test->state.is_running || test->is_in_round || power_is_out(&drive->power) ||
        drive->power.is_shutting_down)
        return;
    *test = (struct self_test){test->state, .task = {.run = end_round, .waits = 1},
                               .retry = {.run = read_round}, .is_in_round = true};
    task_schedule(&drive->engine, &test->retry);
}

void self_test_start(ftl_drive *drive, bool is_extended, uint64_t nsid)
{
    struct self_test_state *state = &drive->self_test.state;
    state->is_running = true;
    state->is_extended = is_extended;
    state->nsid = nsid;
    state->next_unit = 0;
    state->failed_bytes = FTL_NOWHERE;
    self_test_resume(drive);
}

void self_test_end(ftl_drive *drive, ftl_test_outcome outcome)
{
    struct self_test_state *state = &drive->self_test.state;
    if (!state->is_running)
        return;
    ftl_test_result result = {state->is_extended, outcome,
                              ftl_health(drive, FTL_HEALTH_POWER_ON_NS), 0, 0};
    if (outcome == FTL_TEST_FAILED)
        result.failed_nsid =
            namespaces_owner(&drive->namespaces, state->failed_bytes, &result.failed_lba);
    if (result.failed_nsid)
        result.failed_lba /= drive->namespaces.all[result.failed_nsid - 1].lba_bytes;
    memmove(&state->results[1], state->results, sizeof state->results - sizeof result);
    state->results[0] = result;
    state->result_count = min_u64(state->result_count + 1, FTL_KEPT_TESTS);
    state->is_running = false;
}

void self_test_meet_reset(ftl_drive *drive)
{
    if (!drive->self_test.state.is_extended)
        self_test_end(drive, FTL_TEST_RESET);
}

ftl_test_status ftl_test_report(const ftl_drive *drive)
{
    const struct self_test_state *state = &drive->self_test.state;
    const struct nand_part *part = &drive->settings->nand;
    uint64_t units = drive->settings->host_units;
    uint64_t rounds = divide_up(units, nand_die_count(part));
    return (ftl_test_status){
        .is_running = state->is_running,
        .is_extended = state->is_extended,
        .progress = (uint32_t)(min_u64(state->next_unit, units - 1) * FTL_WHOLE_PROGRESS / units),
        .nominal_ns = rounds * nand_read_ns(part, (struct nand_address){0}),
        .result_count = (uint32_t)state->result_count,
        .results = state->results,
    };
}
