/* SPDX-License-Identifier: MIT */
/* result.json. It holds nothing from the wall clock and no path, so two runs compare with cmp. */
#include "drive.h"

#include <string.h>

#define RESULT_FORMAT 1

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

char *ftl_result(ftl_drive *drive)
{
    const struct ageing *ageing = &drive->ageing;
    uint64_t written_bytes = ageing->written_units * drive->settings->ftl.unit_bytes;
    uint64_t placed_bytes = ageing->placed_units * drive->settings->ftl.unit_bytes;
    json_t *precondition =
        json_pack("{ss sI sf sI}", "mode", ageing->mode, "written_bytes", (json_int_t)written_bytes,
                  "write_amplification", ageing->write_amplification, "placed_bytes",
                  (json_int_t)placed_bytes);
    json_object_set_new(precondition, "from_image", json_boolean(ageing->is_from_image));
    json_t *root = json_pack("{si so so so}", "format", RESULT_FORMAT, "drive",
                             config_to_json(drive->settings), "seed", seed_to_json(drive->seed),
                             "precondition", precondition);
    json_object_set_new(root, "unphysical", json_boolean(drive->scheme->type->is_unphysical));
    ftl_visit_counters(drive, add_counter, root);
    return json_to_text(root);
}
