/* SPDX-License-Identifier: MIT */
#include "replay.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "place.h"
#include "settle.h"
#include "verify.h"
#include "workload/generator.h"

/* Spliced in as text, so that the library's figures keep their exact spelling. */
static char *add_trace_figures(char *result, const trace_figures *figures, const rounds *played)
{
#define FIGURE(name)                                                                               \
    {                                                                                              \
#name, figures->name                                                                       \
    }
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {
        FIGURE(requests),     FIGURE(devices),         FIGURE(zero_length),
        FIGURE(out_of_order), FIGURE(wild_timestamps), FIGURE(widened),
        FIGURE(wrapped),      FIGURE(rounds),          FIGURE(measured_rounds),
    };
#undef FIGURE
    char *text, *end = strrchr(allocated(result), '}');
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));

    while (end[-1] == '\n' || end[-1] == ' ')
        end--;
    fprintf(out, "%.*s,\n  \"trace\": {", (int)(end - result), result);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fprintf(out, "\n    \"%s\": %" PRIu64 ",", fields[i].name, fields[i].value);
    fputs("\n    \"by_round\": ", out);
    rounds_print(played, out);
    fputs("\n  }\n}\n", out);
    free(result);
    return fclose(out) ? NULL : text;
}

static char *play_trace(trace *from, const setup *drive)
{
    const options *chosen = from->chosen;
    layout on_drive = layout_plan(from, drive->config);
    uint64_t queue_depth = chosen->queue_depth;
    player through;

    if (!queue_depth && from->parser.format->may_lack_times && !from->parser.state.clock_ns) {
        report_note("%s has no times, so it runs at --queue-depth 1", chosen->trace_name);
        queue_depth = 1;
    }
    player_start(&through, drive, queue_depth);
    if (trace_recorded_drive(from))
        report_note("the flags alter the recorded run, so latencies are not checked against it");
    else if (!chosen->no_place && !strcmp(drive->precondition, "none"))
        place_unwritten_reads(&on_drive.source, through.drive, drive->config);

    rounds played = {.through = &through, .on_drive = &on_drive};
    if (chosen->until_settled) {
        play_until_settled(&played, chosen->loops);
    } else {
        do
            rounds_play(&played);
        while (from->figures.rounds < chosen->loops);
        from->figures.measured_rounds = from->figures.rounds;
    }
    rounds_finish(&played);
    return add_trace_figures(player_finish(&through, chosen), &from->figures, &played);
}

static char *replay_trace(const options *chosen)
{
    trace from;

    trace_open(&from, chosen);
    setup drive = setup_resolve(&chosen->drive, trace_recorded_drive(&from));
    trace_read(&from);
    char *result = from.verbatim ? verify_recording(&from, &drive) : play_trace(&from, &drive);
    ftl_config_free(drive.config);
    trace_close(&from);
    return result;
}

static char *replay_workload(const options *chosen)
{
    setup drive = setup_resolve(&chosen->drive, NULL);
    workload spec = workload_parse(chosen->workload, &drive, chosen->queue_depth);
    generator load = generator_start(&spec);
    player through;

    player_start(&through, &drive, spec.iodepth);
    if (spec.runtime_ns)
        through.stop_ns = spec.runtime_ns;
    player_play(&through, &load.source);
    ftl_config_free(drive.config);
    return player_finish(&through, chosen);
}

char *replay(const options *chosen)
{
    if (!chosen->trace && !chosen->workload)
        refuse("give a trace or a workload");
    return chosen->trace ? replay_trace(chosen) : replay_workload(chosen);
}

static void ignore(void *owner, const ftl_completion *completion)
{
    (void)owner;
    (void)completion;
}

char *replay_nothing(const options *chosen)
{
    setup drive = setup_resolve(&chosen->drive, NULL);
    ftl_error error;
    player idle = {.drive = ftl_drive_create(drive.config, drive.seed, ignore, NULL, &error)};

    if (!idle.drive)
        refuse("%s", error.message);
    ftl_config_free(drive.config);
    char *result = player_finish(&idle, chosen);
    return chosen->trace ? add_trace_figures(result, &(trace_figures){0}, &(rounds){0}) : result;
}

char *replay_check(const options *chosen)
{
    trace from;

    if (chosen->trace)
        trace_open(&from, chosen);
    setup drive = setup_resolve(&chosen->drive, chosen->trace ? trace_recorded_drive(&from) : NULL);
    if (chosen->workload)
        workload_parse(chosen->workload, &drive, chosen->queue_depth);
    setup_check_image(&drive);
    char *description = ftl_config_describe(drive.config);
    ftl_config_free(drive.config);
    if (chosen->trace)
        trace_close(&from);
    return description;
}
