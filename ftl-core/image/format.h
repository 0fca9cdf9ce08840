/* SPDX-License-Identifier: MIT */
/*
 * An image file, as docs/images.md describes it: a header, two areas for the state, and the
 * contents.
 *
 * A save writes the area that is not in use, and only slots that the saved state does not name.
 * Then it replaces the header, which fits in one sector. So the file always holds one whole state.
 */
#ifndef FTL_IMAGE_FORMAT_H
#define FTL_IMAGE_FORMAT_H

#include "drive/power.h"
#include "image/stream.h"

#define IMAGE_MAGIC "nvme-ftl image\n"
#define IMAGE_VERSION 1
#define IMAGE_ALIGNMENT 4096
#define MAX_KEYS_BYTES 16384

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "images are little-endian");

struct image_header {
    char magic[16];
    uint32_t version;
    uint32_t is_clean; /* shut down, not cut */
    uint64_t state_offset, state_bytes, state_checksum;
    uint64_t contents_offset, file_bytes;
    uint64_t checksum; /* of the fields above */
};

/* header.c. Their messages complete "the image FILE ...". */

/* Reads the header, and verifies it, the file's length and the state's checksum. */
bool header_read(int fd, struct image_header *header, ftl_error *error);

/* Returns 0 or an errno. Everything before it is made durable first. */
int header_commit(int fd, struct image_header *header);

/* keys.c */

void keys_write(struct file_stream *stream, const struct ftl_config *config);

/* On top of the fallbacks, so that keys of later releases are off. NULL if it fails. */
struct ftl_config *keys_read(struct file_stream *stream, ftl_error *error);

/* Whether the stream's keys agree with the drive's on all that shapes the flash. */
bool keys_match(struct file_stream *stream, const struct ftl_config *config, ftl_error *error);

/* Notes the keys that the drive has from its image alone, and that a run could change. */
void keys_announce(struct ftl_drive *drive);

/* state.c */

uint64_t state_most_bytes(const struct settings *settings);

/* `checkpoint` is NULL after a cut. Sets the bit of every slot that flash refers to. */
void state_write(struct file_stream *stream, struct ftl_drive *drive,
                 const struct checkpoint *checkpoint, uint64_t *slots);

/* Into a new drive, adopting slots below `slot_limit`. Returns false if the state makes no sense.
 */
bool state_read(struct file_stream *stream, struct ftl_drive *drive,
                const struct checkpoint *checkpoint, uint64_t slot_limit);

#endif
