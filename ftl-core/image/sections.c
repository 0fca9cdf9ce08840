/* SPDX-License-Identifier: MIT */
/* The sections of an image's state. A feature with something to keep adds a row to the table. */
#include "image/format.h"
#include "support/messages.h"

#include <string.h>

struct section {
    char tag[sizeof(struct section_header){0}.tag];
    uint64_t flags;
    bool holds_keys;                                  /* these come first */
    bool is_apart_from_flash;                         /* so a cached steady state leaves it out */
    bool (*is_needed)(const struct ftl_drive *drive); /* NULL if every image has it */
    /* Room is set aside when an image is made, so this may depend on fixed keys only. */
    uint64_t (*most_bytes)(const struct settings *settings);
    /* Called twice, first to learn its length. NULL for a section that is only read. */
    void (*write)(struct file_stream *stream, struct image_state *state);
    bool (*read)(struct file_stream *stream, struct image_state *state, ftl_error *error);
};

static const struct section sections[] = {
    {"plugins", .holds_keys = true, .is_needed = plugins_are_needed, .write = plugins_write,
     .read = plugins_read},
    {"keys", .holds_keys = true, .write = keys_write, .read = keys_read},
    {"morekeys", .holds_keys = true, .read = keys_read}, /* format 2 had its keys in two parts */
    {"totals", .most_bytes = totals_most_bytes, .write = totals_write, .read = totals_read},
    {"blocks", .most_bytes = blocks_most_bytes, .write = blocks_write, .read = blocks_read},
    {"policies", .is_needed = policies_are_needed, .most_bytes = policies_most_bytes,
     .write = policies_write, .read = policies_read},
    {"handles", .is_needed = handles_are_needed, .most_bytes = handles_table_bytes,
     .write = handles_write, .read = handles_read},
    {"slcmodes", .is_needed = slc_modes_are_needed, .most_bytes = slc_modes_bytes,
     .write = slc_modes_write, .read = slc_modes_read},
    {"ages", .is_needed = ages_are_needed, .most_bytes = ages_bytes, .write = ages_write,
     .read = ages_read},
    {"deaddies", .is_needed = failed_dies_are_needed, .most_bytes = failed_dies_bytes,
     .write = failed_dies_write, .read = failed_dies_read},
    {"damage", .is_needed = damaged_sectors_are_needed, .write = damaged_sectors_write,
     .read = damaged_sectors_read},
    {"managed", .is_apart_from_flash = true, .is_needed = managed_is_needed, .write = managed_write,
     .read = managed_read},
    {"notes", .is_apart_from_flash = true, .is_needed = notes_are_needed, .write = notes_write,
     .read = notes_read},
};

#define END_OF_SECTIONS (sections + COUNT_OF(sections))

/* The keys take at most half of their room, which leaves enough for the headers. */
uint64_t sections_most_bytes(const struct settings *settings)
{
    uint64_t bytes = MAX_KEYS_BYTES;
    for (const struct section *section = sections; section < END_OF_SECTIONS; section++)
        bytes += section->most_bytes ? section->most_bytes(settings) : 0;
    return bytes;
}

static void write_header(struct file_stream *stream, const struct section *section,
                         struct image_state *state)
{
    struct file_stream counter = stream_counter();
    section->write(&counter, state);
    struct section_header header = {.flags = section->flags, .bytes = counter.position};
    memcpy(header.tag, section->tag, sizeof header.tag);
    stream_transfer(stream, &header, sizeof header);
}

void sections_write(struct file_stream *stream, struct image_state *state)
{
    for (const struct section *section = sections; section < END_OF_SECTIONS; section++) {
        if (!section->write || (section->is_needed && !section->is_needed(state->drive)) ||
            (section->is_apart_from_flash && state->omits_records))
            continue;
        write_header(stream, section, state);
        section->write(stream, state);
    }
}

struct reading {
    struct file_stream *stream;
    struct image_state *state;
    ftl_error *error;
    const struct section *next; /* no earlier one may follow */
    bool is_past_keys;
};

bool section_refuse_misfit(ftl_error *error)
{
    return refuse(error, "is corrupt: its tables do not fit its drive.");
}

static bool refuse_order(const struct reading *reading)
{
    return refuse(reading->error, "is corrupt: its sections are not in their places.");
}

/* Whether only sections that an image may lack lie between the last one read and `section`. */
static bool may_come_next(const struct reading *reading, const struct section *section)
{
    const struct section *passed = reading->next;
    while (passed < section && (passed->is_needed || !passed->write))
        passed++;
    return passed == section;
}

static bool has_all_wanted(const struct reading *reading)
{
    return reading->is_past_keys && !reading->state->drive;
}

static bool read_section(struct reading *reading, const struct section *section)
{
    struct image_state *state = reading->state;
    if (!may_come_next(reading, section))
        return refuse_order(reading);
    reading->next = section + 1;
    if (!section->holds_keys && !reading->is_past_keys) {
        reading->is_past_keys = true;
        if (state->drive && !keys_match(state->stored, &state->drive->config, reading->error))
            return false;
    }
    return has_all_wanted(reading) || section->read(reading->stream, state, reading->error);
}

static bool read_tagged(struct reading *reading, uint64_t state_bytes)
{
    struct file_stream *stream = reading->stream;
    struct section_header header;
    stream_transfer(stream, &header, sizeof header);
    if (stream->failure || header.bytes > state_bytes - stream->position)
        return refuse_order(reading);
    uint64_t end = reading->state->section_end = stream->position + header.bytes;
    for (const struct section *section = sections; section < END_OF_SECTIONS; section++) {
        if (memcmp(section->tag, header.tag, sizeof header.tag) == 0)
            return read_section(reading, section) &&
                   (has_all_wanted(reading) || stream->position == end || refuse_order(reading));
    }
    if (!(header.flags & SECTION_IS_OPTIONAL))
        return refuse(reading->error, "needs a newer release of nvme-ftl: it has a section '%.*s'.",
                      (int)sizeof header.tag, header.tag);
    stream_skip(stream, header.bytes);
    return true;
}

bool sections_read(struct file_stream *stream, const struct image_header *header,
                   struct image_state *state, ftl_error *error)
{
    struct reading reading = {stream, state, error, sections, false};
    if (header->version == 1)
        return format_1_read(stream, state, error);
    while (stream->position < header->state_bytes && !has_all_wanted(&reading)) {
        if (!read_tagged(&reading, header->state_bytes))
            return false;
    }
    return has_all_wanted(&reading) || may_come_next(&reading, END_OF_SECTIONS) ||
           refuse_order(&reading);
}
