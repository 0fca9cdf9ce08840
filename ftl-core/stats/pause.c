/* SPDX-License-Identifier: MIT */
#include "stats/pause.h"

#include "drive.h"
#include "support/memory.h"

#include <stdlib.h>

struct pause {
    struct counters counters;
    struct nand_saved_counters *flash;
};

void pause_destroy(struct pause *pause)
{
    if (pause)
        free(pause->flash);
    free(pause);
}

void ftl_pause_counters(ftl_drive *drive)
{
    drive_finish_ageing(drive);
    if (drive->pause)
        return;
    uint64_t now_ns = engine_now(&drive->engine);
    struct pause *pause = drive->pause = allocate(1, sizeof *pause);
    pause->counters = drive->counters;
    pause->flash = nand_array_save_counters(&drive->flash.array);
    if (drive->front.outstanding > 0) {
        pause->counters.last_completion_ns = now_ns;
        counters_sample_usage(drive, &pause->counters.usage_at_end);
    }
    if (drive->recorder.file)
        recorder_add_mark(&drive->recorder, "pause", now_ns);
}

/* Moves the window's start on by all the busy time since its end. */
static void skip_usage(struct usage *start, const struct usage *end, const struct usage *now)
{
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
        start->dies_ns[traffic] += now->dies_ns[traffic] - end->dies_ns[traffic];
    for (size_t way = 0; way < COUNT_OF(start->link_ns); way++)
        start->link_ns[way] += now->link_ns[way] - end->link_ns[way];
    start->at_ns += now->at_ns - end->at_ns;
    start->channels_ns += now->channels_ns - end->channels_ns;
    start->cores_ns += now->cores_ns - end->cores_ns;
    start->hardware_ns += now->hardware_ns - end->hardware_ns;
}

/* As if everything that was counted had ended just now. */
static void close_gap(ftl_drive *drive)
{
    struct counters *counters = &drive->counters;
    uint64_t gap_ns = engine_now(&drive->engine) - counters->last_completion_ns;
    struct usage now;

    counters_sample_usage(drive, &now);
    skip_usage(&counters->usage_at_start, &counters->usage_at_end, &now);
    counters->usage_at_end = now;
    counters->first_arrival_ns += gap_ns;
    counters->last_completion_ns += gap_ns;
    counters->details.start_ns += gap_ns;
    counters->details.step_end_ns += gap_ns;
    counters->details.sampled_ns += gap_ns;
}

void ftl_resume_counters(ftl_drive *drive)
{
    struct pause *pause = drive->pause;
    if (!pause)
        return;
    if (pause->counters.has_started && pause->counters.first_arrival_ns != TIME_NEVER) {
        drive->counters = pause->counters;
        nand_array_restore_counters(&drive->flash.array, pause->flash);
        close_gap(drive);
        pause_destroy(pause);
        drive->pause = NULL;
    } else {
        counters_clear(drive);
    }
    if (drive->recorder.file)
        recorder_add_mark(&drive->recorder, "resume", engine_now(&drive->engine));
}
