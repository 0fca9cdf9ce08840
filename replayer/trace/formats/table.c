/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "trace/format.h"

enum { NS = 1, US = 1000, SECOND = 1000000000, FILETIME_TICK = 100 };

static const column spc[] = {
    {DEVICE, 0}, {ADDRESS, SECTOR_BYTES}, {SIZE, 1}, {OPERATION, 0}, {TIME, 0},
};
static const column msr[] = {
    {TIME, 0}, {OTHER, 0}, {DEVICE, 0}, {OPERATION, 0}, {ADDRESS, 1}, {SIZE, 1}, {OTHER, 0},
};
static const column ascii[] = {
    {TIME, 0}, {DEVICE, 0}, {ADDRESS, SECTOR_BYTES}, {SIZE, SECTOR_BYTES}, {OPERATION, ONE_IS_READ},
};
static const column fiu[] = {
    {TIME, 0},
    {OTHER, 0},
    {OTHER, 0},
    {ADDRESS, SECTOR_BYTES},
    {SIZE, SECTOR_BYTES},
    {OPERATION, 0},
    {DEVICE, 0},
    {DEVICE, 0},
    {OTHER, 0},
};

#define COLUMNS(list) .columns = COUNT_OF(list), .layout = (list)

const trace_format trace_formats[] = {
    {.name = "spc", COLUMNS(spc), .time_unit_ns = SECOND, .parse = parse_spc},
    {.name = "msr", COLUMNS(msr), .time_unit_ns = FILETIME_TICK, .parse = parse_msr},
    {
        .name = "ascii",
        COLUMNS(ascii),
        .time_unit_ns = NS,
        .parse = parse_ascii,
        .is_easily_mistaken = true,
    },
    {.name = "fiu", COLUMNS(fiu), .time_unit_ns = NS, .parse = parse_fiu},
    {.name = "blkparse", .columns = 11, .time_unit_ns = SECOND, .parse = parse_blkparse},
    {
        .name = "iolog2",
        .signature = "fio version 2 iolog",
        .time_unit_ns = US,
        .parse = parse_iolog2,
        .may_lack_times = true,
    },
    {
        .name = "iolog3",
        .signature = "fio version 3 iolog",
        .time_unit_ns = US,
        .parse = parse_iolog3,
    },
    {
        .name = "record",
        .signature = "nvme-ftl-record 1",
        .time_unit_ns = NS,
        .parse = parse_recording,
        .is_recording = true,
    },
};

const size_t trace_format_count = COUNT_OF(trace_formats);

format_state format_state_start(const trace_format *format, uint64_t time_unit_ns)
{
    return (format_state){
        .time_unit_ns = time_unit_ns ? time_unit_ns : format->time_unit_ns,
        .time_unit_given = time_unit_ns != 0,
    };
}

void format_state_free(format_state *state)
{
    drive_options *recorded = &state->recorded;

    for (size_t i = 0; i < recorded->setting_count; i++)
        free((char *)recorded->settings[i]);
    free(recorded->settings);
    free((char *)recorded->seed);
    free((char *)recorded->precondition);
}
