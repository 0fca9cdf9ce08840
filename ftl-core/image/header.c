/* SPDX-License-Identifier: MIT */
#include "image/format.h"
#include "support/file_io.h"
#include "support/messages.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static uint64_t checksum_of(const struct image_header *header)
{
    return XXH3_64bits(header, offsetof(struct image_header, checksum));
}

bool header_read(int fd, struct image_header *header, ftl_error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse(error, "is not a regular file.");
    if (status.st_size == 0)
        return refuse(error, "is empty. To make a new image, name a file that does not exist.");
    *header = (struct image_header){0};
    int failure = file_io_plain((struct file_span){fd, header, sizeof *header, 0}, false);
    if (failure && failure != ENODATA)
        return refuse(error, "cannot be read: %s.", strerror(failure));
    if (memcmp(header->magic, IMAGE_MAGIC,
               min_u64(sizeof header->magic, (uint64_t)status.st_size)) != 0)
        return refuse(error, "is not an nvme-ftl image.");
    if (failure)
        return refuse(error, "is truncated inside its header.");
    if (header->version > IMAGE_VERSION)
        return refuse(error,
                      "has format %u, which is newer than this release's %d. Upgrade nvme-ftl.",
                      header->version, IMAGE_VERSION);
    if (header->checksum != checksum_of(header))
        return refuse(error, "is corrupt: its header fails its checksum.");
    if ((uint64_t)status.st_size < header->file_bytes)
        return refuse(error, "is truncated: it has %" PRIu64 " of its %" PRIu64 " bytes.",
                      (uint64_t)status.st_size, header->file_bytes);

    struct file_stream state = stream_open(fd, false, header->state_offset, header->state_bytes);
    uint64_t checksum = stream_close(&state);
    if (state.failure)
        return refuse(error, "cannot be read: %s.", strerror(state.failure));
    return checksum == header->state_checksum ||
           refuse(error, "is corrupt: its tables fail their checksum.");
}

int header_commit(int fd, struct image_header *header)
{
    struct stat status;
    memcpy(header->magic, IMAGE_MAGIC, sizeof header->magic);
    header->checksum = checksum_of(header);
    if (fstat(fd, &status) != 0 ||
        ((uint64_t)status.st_size < header->file_bytes &&
         ftruncate(fd, (off_t)header->file_bytes) != 0) ||
        fdatasync(fd) != 0)
        return errno;
    int failure = file_io_plain((struct file_span){fd, header, sizeof *header, 0}, true);
    return failure || fdatasync(fd) == 0 ? failure : errno;
}
