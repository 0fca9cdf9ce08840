/* SPDX-License-Identifier: MIT */
/* The drive's keys in an image, as lines of "section.key=value". */
#include "config/messages.h"
#include "image/format.h"
#include "support/fatal.h"
#include "support/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What shapes the flash is stored as resolved, so that a later release's `auto` cannot change it.
 */
void keys_write(struct file_stream *stream, const struct ftl_config *config)
{
    char *text = allocate(1, MAX_KEYS_BYTES);
    uint32_t length = 0;
    for (const struct option *row = option_table; row < option_table + option_count; row++) {
        bool is_resolved =
            row->shapes_flash && row->offset != offsetof(struct settings, ftl.capacity_bytes);
        uint64_t value = option_get(row, is_resolved ? &config->resolved : &config->given);
        length += (uint32_t)snprintf(text + length, MAX_KEYS_BYTES - length, "%s=%s\n", row->key,
                                     option_format(row, value).text);
        ENSURE(length < MAX_KEYS_BYTES);
    }
    stream_transfer(stream, &length, sizeof length);
    stream_transfer(stream, text, length);
    free(text);
}

struct ftl_config *keys_read(struct file_stream *stream, ftl_error *error)
{
    uint32_t length;
    stream_transfer(stream, &length, sizeof length);
    char *text = allocate(1, MAX_KEYS_BYTES + 1);
    stream_transfer(stream, text, min_u64(length, MAX_KEYS_BYTES));
    struct ftl_config *config = config_create();
    bool is_valid = true;
    char *rest = text;
    for (char *line; is_valid && (line = strtok_r(rest, "\n", &rest));)
        is_valid = ftl_config_set(config, line, error);
    free(text);
    memset(config->was_set, 0, sizeof config->was_set);
    if (is_valid)
        return config;
    message_prepend(error, "needs a newer release of nvme-ftl: ");
    free(config);
    return NULL;
}

bool keys_match(struct file_stream *stream, const struct settings *settings, ftl_error *error)
{
    struct ftl_config *stored = keys_read(stream, error);
    if (!stored)
        return false;
    bool is_match = ftl_config_resolve(stored, true, error);
    if (!is_match)
        message_prepend(error, "cannot be used: ");
    for (const struct option *row = option_table; is_match && row < option_table + option_count;
         row++) {
        uint64_t theirs = option_get(row, &stored->resolved);
        if (row->shapes_flash && theirs != option_get(row, settings) &&
            (!row->condition || row->condition->holds(settings)))
            is_match = refuse(error,
                              "was made with %s=%s, and this drive has %s. Give no profile to use "
                              "the image's own keys.",
                              row->key, option_format(row, theirs).text,
                              option_format(row, option_get(row, settings)).text);
    }
    free(stored);
    return is_match;
}
