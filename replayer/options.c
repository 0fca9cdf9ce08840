/* SPDX-License-Identifier: MIT */
#include "options.h"

#include <stdlib.h>
#include <string.h>

#include "report.h"

/* Exactly one of the pointers is set. */
typedef struct flag {
    const char *name;
    const char **text;
    texts *list;
    uint64_t *number;
    double *real;
    bool *present;
} flag;

void texts_add(texts *self, const char *text)
{
    self->all = allocated(reallocarray(self->all, self->count + 2, sizeof(char *)));
    self->all[self->count++] = text;
    self->all[self->count] = NULL;
}

void texts_free_all(texts *self)
{
    for (size_t i = 0; i < self->count; i++)
        free((char *)self->all[i]);
    free(self->all);
}

static void apply(options *chosen, const char *word)
{
    trace_options *every = &chosen->every_trace;

    chosen->trace_count += !strncmp(word, "--trace=", strlen("--trace="));
    trace_options *last = &chosen->traces[chosen->trace_count ? chosen->trace_count - 1 : 0];
    const flag flags[] = {
        {"--profile=", .text = &chosen->drive.profile},
        {"--set=", .list = &chosen->drive.settings},
        {"--plugin=", .list = &chosen->drive.plugins},
        {"--fault=", .list = &chosen->drive.faults},
        {"--precondition=", .text = &chosen->drive.precondition},
        {"--seed=", .text = &chosen->drive.seed},
        {"--image=", .text = &chosen->drive.image},
        {"--throw-away", .present = &chosen->drive.throw_away},
        {"--steady-cache=", .text = &chosen->drive.steady_cache},
        {"--allow-unused", .present = &chosen->drive.allow_unused},
        {"--details=", .text = &chosen->drive.details},
        {"--log-requests=", .text = &chosen->drive.log_requests},
        {"--timeline-from-ns=", .number = &chosen->drive.timeline_from_ns},
        {"--timeline-to-ns=", .number = &chosen->drive.timeline_to_ns},
        {"--workload=", .list = &chosen->workloads},
        {"--fio=", .text = &chosen->fio},
        {"--env=", .list = &chosen->variables},
        {"--weight=", .list = &chosen->weights},
        {"--fairness", .present = &chosen->fairness},
        {"--data=", .text = &chosen->data},
        {"--save-as=", .text = &chosen->save_as},
        {"--namespace=", .number = &chosen->nsid},
        {"--time=", .text = &chosen->time},
        {"--trace=", .list = &last->files},
        {"--trace-part=", .list = &last->files},
        {"--trace-name=", .text = &last->trace_name},
        {"--format=", .text = &every->format},
        {"--columns=", .text = &every->columns},
        {"--device=", .list = &every->devices},
        {"--time-unit-ns=", .number = &every->time_unit_ns},
        {"--time-scale=", .real = &every->time_scale},
        {"--start-at=", .real = &every->start_share},
        {"--window-from-ns=", .number = &every->window_from_ns},
        {"--window-to-ns=", .number = &every->window_to_ns},
        {"--queue-depth=", .number = &every->queue_depth},
        {"--loop=", .number = &every->loops},
        {"--exact-times", .present = &every->exact_times},
        {"--until-settled", .present = &every->until_settled},
        {"--overlay", .present = &every->overlay},
        {"--wrap", .present = &every->wrap},
        {"--no-place", .present = &every->no_place},
    };

    for (const flag *f = flags; f < flags + COUNT_OF(flags); f++) {
        if (strncmp(word, f->name, strlen(f->name)) != 0)
            continue;
        const char *value = word + strlen(f->name);
        if (f->text)
            *f->text = value;
        else if (f->list)
            texts_add(f->list, value);
        else if (f->number)
            *f->number = strtoull(value, NULL, 10);
        else if (f->real)
            *f->real = strtod(value, NULL);
        else
            *f->present = true;
        return;
    }
    refuse("the replayer has no flag %s", word);
}

static bool alters_recording(const drive_options *drive, const trace_options *trace)
{
    return drive->profile || drive->precondition || drive->seed || drive->settings.count ||
           trace->queue_depth || trace->time_scale != 1 || trace->loops > 1 ||
           trace->until_settled || trace->window_to_ns || trace->no_place ||
           trace->start_share > 0 || drive->faults.count;
}

options options_parse(int count, char **words)
{
    options chosen = {.every_trace.time_scale = 1};

    chosen.traces = allocated(calloc((size_t)count + 1, sizeof(trace_options)));
    for (int i = 0; i < count; i++)
        apply(&chosen, words[i]);
    chosen.every_trace.alters_recording = alters_recording(&chosen.drive, &chosen.every_trace);
    for (trace_options *each = chosen.traces; each < chosen.traces + chosen.trace_count; each++) {
        trace_options own = *each;
        const char *path = own.files.all[0];
        *each = chosen.every_trace;
        each->files = own.files;
        each->trace_name = own.trace_name      ? own.trace_name
                           : strcmp(path, "-") ? path
                                               : "standard input";
    }
    return chosen;
}

void options_free(options *chosen)
{
    for (size_t i = 0; i < chosen->trace_count; i++)
        free(chosen->traces[i].files.all);
    free(chosen->traces);
    free(chosen->every_trace.devices.all);
    free(chosen->drive.settings.all);
    free(chosen->drive.plugins.all);
    free(chosen->drive.faults.all);
    free(chosen->workloads.all);
    free(chosen->variables.all);
    free(chosen->weights.all);
}
