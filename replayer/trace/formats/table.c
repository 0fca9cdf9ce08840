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
static const column alibaba[] = {{DEVICE, 0}, {OPERATION, 0}, {ADDRESS, 1}, {SIZE, 1}, {TIME, 0}};
static const column tencent[] = {
    {TIME, 0},   {ADDRESS, SECTOR_BYTES}, {SIZE, SECTOR_BYTES}, {OPERATION, ONE_IS_WRITE},
    {DEVICE, 0},
};
static const column systor[] = {
    {TIME, 0}, {OTHER, 0}, {OPERATION, BLANK_IS_UNKNOWN}, {DEVICE, 0}, {ADDRESS, 1}, {SIZE, 1},
};
static const column cloudphysics[] = {
    {OTHER, 0}, {TIME, 0}, {OPERATION, SCSI_OPCODE}, {SIZE, 1}, {ADDRESS, SECTOR_BYTES},
};

#define NEXT "[ \t,;|]+"
#define WHOLE "[0-9]+(\\.0)?"
#define DECIMAL "[0-9]+([.,][0-9]+)?(e[-+]?[0-9]+)?"
#define LINE(fields) "^[ \t]*" fields "[ \t,;|]*$"

#define IN_BYTES .offset_unit = 1, .size_unit = 1
#define IN_SECTORS .offset_unit = SECTOR_BYTES, .size_unit = SECTOR_BYTES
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
    {
        .name = "alibaba",
        .pattern = LINE(WHOLE NEXT "[rw]" NEXT WHOLE NEXT WHOLE NEXT DECIMAL),
        COLUMNS(alibaba),
        .time_unit_ns = US,
        .parse = parse_columns,
    },
    {
        .name = "tencent",
        /* A time of 2001 to 2033 in seconds. With spaces between, it would be an ascii line. */
        .pattern =
            LINE("1[0-9]{9}(\\.0)? *[\t,;|] *" WHOLE NEXT WHOLE NEXT "[01](\\.0)?" NEXT WHOLE),
        COLUMNS(tencent),
        .time_unit_ns = SECOND,
        .parse = parse_columns,
    },
    {
        .name = "systor",
        .pattern = LINE(DECIMAL "(" NEXT DECIMAL NEXT
                                "[rw]|[\t,;|]{2}[rw]?)" NEXT WHOLE NEXT WHOLE NEXT WHOLE),
        COLUMNS(systor),
        .time_unit_ns = SECOND,
        .parse = parse_columns,
    },
    {
        .name = "cloudphysics",
        .pattern = LINE("[12]" NEXT WHOLE NEXT "(0x)?[028a][8a]" NEXT WHOLE NEXT
                        "([0-9]{2,}|[2-9])(\\.0)?"),
        COLUMNS(cloudphysics),
        .time_unit_ns = SECOND,
        .parse = parse_columns,
    },
    {.name = "blkparse",
     .columns = 11,
     .time_unit_ns = SECOND,
     IN_SECTORS,
     .parse = parse_blkparse},
    {.name = "blktrace", .time_unit_ns = NS, .offset_unit = SECTOR_BYTES, .size_unit = 1},
    {
        .name = "ftrace",
        .pattern = "[0-9]\\.[0-9]+: +([0-9]+ +)?[a-z0-9_:]+: ",
        .time_unit_ns = SECOND,
        IN_SECTORS,
        .parse = parse_ftrace,
    },
    {
        .name = "iolog2",
        .signature = "fio version 2 iolog",
        .time_unit_ns = US,
        IN_BYTES,
        .parse = parse_iolog2,
        .may_lack_times = true,
    },
    {
        .name = "iolog3",
        .signature = "fio version 3 iolog",
        .time_unit_ns = US,
        IN_BYTES,
        .parse = parse_iolog3,
    },
    {
        .name = "record",
        .signature = "nvme-ftl-record 1",
        .time_unit_ns = NS,
        IN_BYTES,
        .parse = parse_recording,
        .is_recording = true,
    },
};

const size_t trace_format_count = COUNT_OF(trace_formats);

const trace_format format_of_columns = {.name = "columns", .parse = parse_columns};

format_state format_state_start(const trace_format *format, uint64_t time_unit_ns)
{
    format_state state = {
        .time_unit_ns = time_unit_ns ? time_unit_ns : format->time_unit_ns,
        .time_unit_given = time_unit_ns != 0,
    };

    while (format->layout && state.columns.count < format->columns) {
        state.columns.all[state.columns.count] = format->layout[state.columns.count];
        state.columns.count++;
    }
    return state;
}

void format_state_free(format_state *state)
{
    drive_options *recorded = &state->recorded;

    for (size_t i = 0; i < state->name_count; i++)
        free(state->names[i]);
    free(state->names);
    texts_free_all(&recorded->settings);
    texts_free_all(&recorded->placed);
    free((char *)recorded->release);
    free((char *)recorded->seed);
    free((char *)recorded->precondition);
}
