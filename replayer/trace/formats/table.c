/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "trace/format.h"

enum { NS = 1, US = 1000, SECOND = 1000000000, FILETIME_TICK = 100 };

const trace_format trace_formats[] = {
    {.name = "spc", .columns = 5, .time_unit_ns = SECOND, .parse = parse_spc},
    {.name = "msr", .columns = 7, .time_unit_ns = FILETIME_TICK, .parse = parse_msr},
    {.name = "ascii", .columns = 5, .time_unit_ns = NS, .parse = parse_ascii},
    {.name = "fiu", .columns = 9, .time_unit_ns = NS, .parse = parse_fiu},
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
