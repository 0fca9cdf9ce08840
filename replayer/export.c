/* SPDX-License-Identifier: MIT */
#include "export.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report.h"
#include "setup.h"

enum { CHUNK_BYTES = 1 << 18, HOLE_BYTES = 4096, SECTOR_BYTES = 512 };

typedef struct exporter {
    ftl_drive *drive;
    int disk;
    uint32_t nsid;
    uint64_t now_ns, capacity_bytes, data_bytes;
    ftl_completion last;
    char chunk[CHUNK_BYTES];
} exporter;

static void note_completion(void *owner, const ftl_completion *completion)
{
    ((exporter *)owner)->last = *completion;
}

static bool is_zero(const char *bytes, size_t size)
{
    return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

/* Zeroes are left as holes. */
static void write_chunk(exporter *self, uint64_t offset_bytes, size_t size)
{
    for (size_t start = 0, end = 0; start < size; start = end + HOLE_BYTES) {
        for (end = start; end < size;) {
            size_t step = size - end < HOLE_BYTES ? size - end : HOLE_BYTES;
            if (is_zero(self->chunk + end, step))
                break;
            end += step;
        }
        errno = ENOSPC; /* a short write sets none */
        if (end > start && pwrite(self->disk, self->chunk + start, end - start,
                                  (off_t)(offset_bytes + start)) != (ssize_t)(end - start))
            fail("cannot write the disk: %s", strerror(errno));
        self->data_bytes += end - start;
    }
}

/* The bytes come through the scheme's own map, as a guest would get them. */
static void copy_range(void *context, uint64_t offset_bytes, uint64_t size_bytes)
{
    exporter *self = context;
    uint64_t end_bytes = offset_bytes + size_bytes;

    for (uint64_t at = offset_bytes, size; at < end_bytes; at += size) {
        uint64_t disk_bytes;

        if (ftl_namespace_at(self->drive, at, &disk_bytes) != self->nsid ||
            ftl_locate(self->drive, self->nsid, disk_bytes, &size) == FTL_NOWHERE) {
            size = SECTOR_BYTES;
            continue;
        }
        size = size < CHUNK_BYTES ? size : CHUNK_BYTES;
        size = size < end_bytes - at ? size : end_bytes - at;
        ftl_request read = {FTL_READ, 0, at, size, self->chunk, NULL};

        if (ftl_submit(self->drive, &read, self->now_ns) != FTL_OK)
            fail("the drive refused to read %" PRIu64 " bytes at %" PRIu64, size, at);
        self->now_ns = ftl_run_until_completion(self->drive);
        if (self->last.status != FTL_OK)
            fail("the drive cannot read byte %" PRIu64 ", and a raw disk has no way to say so. "
                 "Copy what is left in a guest, with `shell --image IMAGE --throw-away`",
                 self->last.status == FTL_UNREADABLE ? self->last.failed_offset_bytes : at);
        write_chunk(self, disk_bytes, size);
        report_progress("exporting", "B", disk_bytes, self->capacity_bytes);
    }
}

static uint32_t choose_namespace(const ftl_drive *drive, uint64_t wanted)
{
    uint32_t count = 0, chosen = 0;

    for (uint32_t nsid = 1; nsid <= FTL_MAX_NAMESPACES; nsid++) {
        if (ftl_find_namespace(drive, nsid) && (!wanted || wanted == nsid)) {
            count++;
            chosen = nsid;
        }
    }
    if (count == 0)
        refuse(wanted ? "--namespace: the image has no such namespace"
                      : "the image has no namespace");
    if (count > 1)
        refuse("the image has %u namespaces. Choose one with --namespace", count);
    return chosen;
}

char *export_disk(const options *chosen)
{
    setup drive = setup_resolve(&chosen->drive, NULL);
    exporter *self = allocated(calloc(1, sizeof(*self)));
    char *json = NULL;

    if (!strcmp(ftl_config_text(drive.config, "media.data"), "none"))
        refuse("the image has media.data=none, so it keeps no contents to export");
    self->drive = setup_drive(&drive, note_completion, self);
    self->nsid = choose_namespace(self->drive, chosen->nsid);
    self->capacity_bytes = ftl_find_namespace(self->drive, self->nsid)->size_bytes;
    self->disk = open(chosen->save_as, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (self->disk < 0 || ftruncate(self->disk, (off_t)self->capacity_bytes))
        fail("cannot make a disk of %" PRIu64 " bytes: %s", self->capacity_bytes, strerror(errno));
    ftl_visit_data(self->drive, copy_range, self);
    if (close(self->disk))
        fail("cannot write the disk: %s", strerror(errno));
    if (asprintf(&json, "{\"data_bytes\": %" PRIu64 "}", self->data_bytes) < 0)
        json = NULL;
    ftl_drive_free(self->drive);
    ftl_config_free(drive.config);
    free(self);
    return json;
}
