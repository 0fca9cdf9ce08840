/* SPDX-License-Identifier: MIT */
/* The calls that give out figures, details and recordings. */
#include "drive/drive.h"
#include "support/messages.h"

#include <stdlib.h>
#include <string.h>

#define RESULT_FORMAT 1

void ftl_visit_counters(ftl_drive *drive, ftl_counter_fn *visit, void *context)
{
    drive_finish_ageing(drive);
    struct figures figures = stats_figures(&drive->stats, &drive->recovery.log);
    for (const struct figure *figure = figures.all; figure < figures.all + figures.count; figure++)
        visit(context,
              &(ftl_counter){figure->name, figure->is_real, figure->integer, figure->real});
    free(figures.all);
}

static void record_mark(struct ftl_drive *drive, const char *mark)
{
    if (drive->recorder.file)
        recorder_add_mark(&drive->recorder, mark, engine_now(&drive->engine));
}

void ftl_reset_counters(ftl_drive *drive)
{
    drive_finish_ageing(drive);
    counters_clear(&drive->stats);
    record_mark(drive, "reset");
}

void ftl_pause_counters(ftl_drive *drive)
{
    drive_finish_ageing(drive);
    if (drive->stats.pause)
        return;
    pause_begin(&drive->stats);
    record_mark(drive, "pause");
}

void ftl_resume_counters(ftl_drive *drive)
{
    if (!drive->stats.pause)
        return;
    pause_end(&drive->stats);
    record_mark(drive, "resume");
}

static void add_counter(void *root, const ftl_counter *counter)
{
    json_t *parent = root;
    const char *name = counter->name;
    for (const char *dot; (dot = strchr(name, '.')); name = dot + 1) {
        size_t length = (size_t)(dot - name);
        if (!json_object_getn(parent, name, length))
            json_object_setn_new(parent, name, length, json_object());
        parent = json_object_getn(parent, name, length);
    }
    json_object_set_new(parent, name,
                        counter->is_real ? json_real(counter->real)
                                         : json_integer((json_int_t)counter->integer));
}

/* JSON readers stop at 2^63, and a seed need not. */
static json_t *seed_to_json(uint64_t seed)
{
    return seed <= INT64_MAX ? json_integer((json_int_t)seed)
                             : json_sprintf("%llu", (unsigned long long)seed);
}

/* It holds nothing from the wall clock and no path, so two runs compare with cmp. */
char *ftl_result(ftl_drive *drive)
{
    const struct ageing *ageing = &drive->ageing;
    uint64_t written_bytes = ageing->written_units * drive->settings->unit_bytes;
    uint64_t placed_bytes = ageing->placed_units * drive->settings->unit_bytes;
    json_t *precondition =
        json_pack("{ss sI sf sI}", "mode", ageing->mode, "written_bytes", (json_int_t)written_bytes,
                  "write_amplification", ageing->write_amplification, "placed_bytes",
                  (json_int_t)placed_bytes);
    json_object_set_new(precondition, "from_image", json_boolean(ageing->is_from_image));
    json_t *root =
        json_pack("{si so so so}", "format", RESULT_FORMAT, "drive", config_to_json(&drive->config),
                  "seed", seed_to_json(drive->seed), "precondition", precondition);
    json_object_set_new(root, "unphysical", json_boolean(drive->scheme->type->is_unphysical));
    ftl_visit_counters(drive, add_counter, root);
    return json_to_text(root);
}

void ftl_observe(ftl_drive *drive, uint64_t from_ns, uint64_t to_ns)
{
    struct stats *stats = &drive->stats;
    activity_destroy(stats->activity);
    stats->activity = activity_create(&drive->flash.array, from_ns, to_ns);
    activity_start(stats->activity, stats->counters.details.start_ns);
}

char *ftl_details(ftl_drive *drive)
{
    drive_finish_ageing(drive);
    return details_to_text(&drive->stats);
}

bool ftl_record_start(ftl_drive *drive, const char *path, ftl_error *error)
{
    drive_finish_ageing(drive);
    if (drive->recorder.file || drive->submitted > 0)
        return refuse(error, "a recording must start once, before the first request.");
    return recorder_start(&drive->recorder, path, &drive->config, drive->seed, drive->ageing.mode,
                          error);
}

bool ftl_record_finish(ftl_drive *drive, ftl_error *error)
{
    return recorder_finish(&drive->recorder, engine_now(&drive->engine), drive->submitted, error);
}
