/* SPDX-License-Identifier: MIT */
/* The drive's keys in an image, as lines of "section.key=value". */
#include "image/format.h"
#include "support/fatal.h"
#include "support/memory.h"
#include "support/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A key that shapes the flash is stored as resolved, so that no later `auto` can change it. */
static struct value_text stored_value(const struct ftl_config *config, const struct option *row)
{
    bool is_resolved = row->is_fixed && row->offset != offsetof(struct settings, capacity_bytes);
    return option_spell(row, is_resolved ? &config->resolved : &config->given);
}

void keys_write(struct file_stream *stream, struct image_state *state)
{
    const struct ftl_config *config = &state->drive->config;
    char *text = allocate(1, MAX_KEYS_BYTES);
    uint32_t length = 0;
    FOR_EACH_KEY (row, &config->catalog) {
        if (!row->owner || policy_is_chosen(&config->given, row->owner))
            length += (uint32_t)snprintf(text + length, MAX_KEYS_BYTES - length, "%s=%s\n",
                                         row->key, stored_value(config, row).text);
        ENSURE(length < MAX_KEYS_BYTES / 2);
    }
    stream_transfer(stream, &length, sizeof length);
    stream_transfer(stream, text, length);
    free(text);
}

bool keys_read(struct file_stream *stream, struct image_state *state, ftl_error *error)
{
    struct ftl_config *config = state->stored;
    uint32_t length;
    stream_transfer(stream, &length, sizeof length);
    char *text = allocate(1, MAX_KEYS_BYTES + 1);
    stream_transfer(stream, text, min_u64(length, MAX_KEYS_BYTES));
    bool is_valid = true;
    char *rest = text;
    for (char *line; is_valid && (line = strtok_r(rest, "\n", &rest));)
        is_valid = ftl_config_set(config, line, error);
    free(text);
    memset(config->was_set, 0, sizeof config->was_set);
    config->is_from_image = true;
    if (!is_valid)
        message_prepend(error, "needs a newer release of nvme-ftl: ");
    return is_valid;
}

static const struct option *first_mismatch(const struct settings *stored,
                                           const struct ftl_config *config)
{
    const struct settings *settings = &config->resolved;
    FOR_EACH_KEY (row, &config->catalog) {
        if (!row->is_fixed || option_get(row, stored) == option_get(row, settings) ||
            catalog_why_unused(&config->catalog, row, settings))
            continue;
        bool follows_spare = row == catalog_find(&config->catalog, "nand.blocks") ||
                             row == catalog_find(&config->catalog, "ftl.capacity");
        return follows_spare && stored->spare != settings->spare
                   ? catalog_find(&config->catalog, "ftl.spare")
                   : row;
    }
    return NULL;
}

bool keys_match(struct ftl_config *stored, const struct ftl_config *config, ftl_error *error)
{
    bool is_usable = ftl_config_resolve(stored, true, error);
    const struct option *row = is_usable ? first_mismatch(&stored->resolved, config) : NULL;
    if (!is_usable)
        message_prepend(error, "cannot be used: ");
    if (row)
        refuse(error, "was made with %s=%s, and this drive has %s. %s", row->key,
               option_format(row, option_get(row, &stored->resolved)).text,
               option_format(row, option_get(row, &config->resolved)).text,
               config->is_from_image || config_was_set(config, row)
                   ? "That shapes the flash: leave it as it is, or make a new image."
                   : "Give no profile to use the image's own keys.");
    return is_usable && !row;
}

/* Last key first, so that the faults survive if the note is cut short. */
void keys_announce(struct ftl_drive *drive)
{
    const struct ftl_config *config = &drive->config;
    const char *name;
    struct ftl_config *profile = config_nearest_profile(config, &name);
    ftl_error list = {""};
    for (size_t index = config->catalog.count; index-- > 0;) {
        const struct option *row = &config->catalog.options[index];
        uint64_t value = option_get(row, &config->given);
        if (!row->is_fixed && row->type != OPTION_NAME && !config->was_set[index] &&
            value != option_get(row, &profile->given))
            message_append(&list, "%s%s=%s", *list.message ? ", " : "", row->key,
                           option_spell(row, &config->given).text);
    }
    if (*list.message)
        drive_add_note(drive, "the image carries keys that the profile %s does not have: %s", name,
                       list.message);
    free(profile);
}
