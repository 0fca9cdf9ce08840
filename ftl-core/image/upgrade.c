/* SPDX-License-Identifier: MIT */
/* What only the images of earlier releases need. */
#include "image/format.h"

#include <string.h>

/* Format 1 has the sections that every drive has, in order and with no headers. */
bool format_1_read(struct file_stream *stream, struct image_state *state, ftl_error *error)
{
    return keys_read(stream, state, error) &&
           (!state->drive ||
            (keys_match(state->stored, &state->drive->config, error) &&
             totals_read(stream, state, error) && blocks_read(stream, state, error)));
}

/* Whether the key is as old as images are, so that an image's 0 for it was somebody's choice. */
static bool is_in_every_image(const struct option *row)
{
    static const char *const keys[] = {
        "nand.partial_programs",
        "ftl.scheme",
        "ftl.allocation",
        "ftl.split",
        "gc.span",
        "slc.blocks",
        "lsftl.log_share",
        "lsftl.ecc_size",
        "media.data",
        "fault.factory_bad_blocks",
    };
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        if (strcmp(keys[index], row->key) == 0)
            return true;
    }
    return false;
}

bool keys_follow_image(struct ftl_config *config, const struct ftl_config *stored)
{
    bool is_changed = false;
    FOR_EACH_KEY (row, &config->catalog) {
        if (!row->is_fixed || is_in_every_image(row) || row->owner || config_was_set(config, row) ||
            option_get(row, &stored->given) != 0 || option_get(row, &config->given) == 0)
            continue;
        option_put(row, &config->given, 0);
        is_changed = true;
    }
    const struct option *scale = catalog_find(&config->catalog, "ftl.full_capacity");
    if (config->given.full_capacity_bytes && !stored->given.full_capacity_bytes &&
        !config_was_set(config, scale)) {
        config->given.full_capacity_bytes = 0;
        config->given.nand.pages = stored->given.nand.pages;
        is_changed = true;
    }
    catalog_choose(&config->catalog, &config->given);
    return is_changed;
}
