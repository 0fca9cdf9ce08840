/* SPDX-License-Identifier: MIT */
/*
 * An image file, as docs/reference/image-format.md describes it: a header, two areas for the state,
 * and the contents.
 *
 * A save writes the area that is not in use, and only slots that the saved state does not name.
 * Then it replaces the header, which fits in one sector. So the file always holds one whole state.
 */
#ifndef FTL_IMAGE_FORMAT_H
#define FTL_IMAGE_FORMAT_H

#include "drive/power.h"
#include "image/stream.h"

#define IMAGE_MAGIC "nvme-ftl image\n"
#define IMAGE_VERSION 3 /* the format that is written, and the newest that can be read */
#define IMAGE_ALIGNMENT 4096
#define MAX_KEYS_BYTES 16384
#define DAMAGE_ROOM_BYTES (2 * MIB) /* beyond sections_most_bytes(), in a new image */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "images are little-endian");

struct image_header {
    char magic[16];
    uint32_t version;
    uint32_t is_clean; /* shut down, not cut */
    uint64_t state_offset, state_bytes, state_checksum;
    uint64_t contents_offset, file_bytes;
    uint64_t checksum; /* of the fields above */
};

static inline uint64_t image_area_bytes(const struct image_header *header)
{
    return (header->contents_offset - IMAGE_ALIGNMENT) / 2;
}

/* The state is a row of sections, each behind one of these. */
struct section_header {
    char tag[8]; /* padded with zeroes */
    uint64_t flags, bytes;
};

enum { SECTION_IS_OPTIONAL = 1 }; /* a release that does not know the tag may pass over it */

/* What the sections are written from, or read into. */
struct image_state {
    struct ftl_drive *drive;             /* NULL to read the keys alone */
    const struct checkpoint *checkpoint; /* NULL after a cut */
    uint64_t *slots;           /* writing: gains a bit for every slot that flash refers to */
    uint64_t slot_limit;       /* reading: slots lie below this */
    bool omits_records;        /* the units' records are kept elsewhere in the file */
    struct ftl_config *stored; /* reading: a new configuration, which gets the image's keys */
    uint64_t section_end;      /* while reading: the position after the present section */
};

/* sections.c */

/* The room that the state may need. */
uint64_t sections_most_bytes(const struct settings *settings);

void sections_write(struct file_stream *stream, struct image_state *state);

/* Into a new drive, whose keys must match. Its messages complete "the image FILE ...". */
bool sections_read(struct file_stream *stream, const struct image_header *header,
                   struct image_state *state, ftl_error *error);

/* For the reader of a section. Returns false. */
bool section_refuse_misfit(ftl_error *error);

/* header.c. Their messages complete "the image FILE ...". */

/* Reads the header, and verifies it, the file's length and the state's checksum. */
bool header_read(int fd, struct image_header *header, ftl_error *error);

/* Returns 0 or an errno. Everything before it is made durable first. */
int header_commit(int fd, struct image_header *header);

/* ages.c */

bool ages_are_needed(const struct ftl_drive *drive);
uint64_t ages_bytes(const struct settings *settings);
void ages_write(struct file_stream *stream, struct image_state *state);
bool ages_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

/* damaged_sectors.c */

bool damaged_sectors_are_needed(const struct ftl_drive *drive);
void damaged_sectors_write(struct file_stream *stream, struct image_state *state);
bool damaged_sectors_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

/* failed_dies.c */

bool failed_dies_are_needed(const struct ftl_drive *drive);
uint64_t failed_dies_bytes(const struct settings *settings);
void failed_dies_write(struct file_stream *stream, struct image_state *state);
bool failed_dies_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

/* keys.c */

void keys_write(struct file_stream *stream, struct image_state *state);

/* Keys that an image lacks keep their fallbacks. */
bool keys_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

/* Whether the stored keys agree with the drive's on all that shapes the flash. */
bool keys_match(struct ftl_config *stored, const struct ftl_config *config, ftl_error *error);

/* Notes the keys that the drive has from its image alone, and that a run could change. */
void keys_announce(struct ftl_drive *drive);

/* managed.c */

bool managed_is_needed(const struct ftl_drive *drive);
void managed_write(struct file_stream *stream, struct image_state *state);
bool managed_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

bool notes_are_needed(const struct ftl_drive *drive);
void notes_write(struct file_stream *stream, struct image_state *state);
bool notes_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

/* upgrade.c */

bool format_1_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

/*
 * A profile may gain a key that shapes the flash after images were made with it. This turns off
 * each such key that is off in the image, unless the user set it, and returns whether there was
 * one.
 */
bool keys_follow_image(struct ftl_config *config, const struct ftl_config *stored);

/* policies.c */

/* The plug-ins that the keys name, so that a reader without them can say which. */
bool plugins_are_needed(const struct ftl_drive *drive);
void plugins_write(struct file_stream *stream, struct image_state *state);
bool plugins_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

/* The policies' saved state, and the streams that they made. */
bool policies_are_needed(const struct ftl_drive *drive);
uint64_t policies_most_bytes(const struct settings *settings);
void policies_write(struct file_stream *stream, struct image_state *state);
bool policies_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

/* With FDP: each unit's handle. */
bool handles_are_needed(const struct ftl_drive *drive);
void handles_write(struct file_stream *stream, struct image_state *state);
bool handles_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

/* slc_modes.c */

bool slc_modes_are_needed(const struct ftl_drive *drive);
uint64_t slc_modes_bytes(const struct settings *settings);
void slc_modes_write(struct file_stream *stream, struct image_state *state);
bool slc_modes_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

/* state.c */

uint64_t totals_most_bytes(const struct settings *settings);
void totals_write(struct file_stream *stream, struct image_state *state);
bool totals_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

uint64_t blocks_most_bytes(const struct settings *settings);
void blocks_write(struct file_stream *stream, struct image_state *state);
bool blocks_read(struct file_stream *stream, struct image_state *state, ftl_error *error);

#endif
