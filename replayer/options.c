/* SPDX-License-Identifier: MIT */
#include "options.h"

#include <stdlib.h>
#include <string.h>

#include "report.h"

/* Exactly one of the pointers is set. */
typedef struct flag {
    const char *name;
    const char **text;
    uint64_t *number;
    double *real;
    bool *present;
} flag;

static void apply(options *chosen, const char *word)
{
    const char *setting = NULL;
    const flag flags[] = {
        {"--profile=", .text = &chosen->drive.profile},
        {"--set=", .text = &setting},
        {"--precondition=", .text = &chosen->drive.precondition},
        {"--seed=", .text = &chosen->drive.seed},
        {"--image=", .text = &chosen->drive.image},
        {"--throw-away", .present = &chosen->drive.throw_away},
        {"--steady-cache=", .text = &chosen->drive.steady_cache},
        {"--allow-unused", .present = &chosen->drive.allow_unused},
        {"--workload=", .text = &chosen->workload},
        {"--trace=", .text = &chosen->trace},
        {"--trace-name=", .text = &chosen->trace_name},
        {"--format=", .text = &chosen->format},
        {"--device=", .text = &chosen->device},
        {"--details=", .text = &chosen->drive.details},
        {"--timeline-from-ns=", .number = &chosen->drive.timeline_from_ns},
        {"--timeline-to-ns=", .number = &chosen->drive.timeline_to_ns},
        {"--time-unit-ns=", .number = &chosen->time_unit_ns},
        {"--time-scale=", .real = &chosen->time_scale},
        {"--queue-depth=", .number = &chosen->queue_depth},
        {"--loop=", .number = &chosen->loops},
        {"--until-settled", .present = &chosen->until_settled},
        {"--overlay", .present = &chosen->overlay},
        {"--wrap", .present = &chosen->wrap},
        {"--no-place", .present = &chosen->no_place},
    };

    for (const flag *f = flags; f < flags + COUNT_OF(flags); f++) {
        if (strncmp(word, f->name, strlen(f->name)) != 0)
            continue;
        const char *value = word + strlen(f->name);
        if (f->text)
            *f->text = value;
        else if (f->number)
            *f->number = strtoull(value, NULL, 10);
        else if (f->real)
            *f->real = strtod(value, NULL);
        else
            *f->present = true;
        if (setting)
            chosen->drive.settings[chosen->drive.setting_count++] = setting;
        return;
    }
    refuse("the replayer has no flag %s", word);
}

options options_parse(int count, char **words)
{
    options chosen = {.time_scale = 1};

    chosen.drive.settings = allocated(calloc((size_t)count + 1, sizeof(char *)));
    for (int i = 0; i < count; i++)
        apply(&chosen, words[i]);
    if (chosen.trace && !chosen.trace_name)
        chosen.trace_name = strcmp(chosen.trace, "-") ? chosen.trace : "standard input";
    return chosen;
}

void options_free(options *chosen)
{
    free(chosen->drive.settings);
}

bool options_alter_recording(const options *chosen)
{
    const drive_options *drive = &chosen->drive;

    return drive->profile || drive->precondition || drive->seed || drive->setting_count ||
           chosen->queue_depth || chosen->time_scale != 1 || chosen->loops > 1 ||
           chosen->until_settled;
}
