/* SPDX-License-Identifier: MIT */
#include "unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inflate.h"
#include "report.h"

struct unpacker {
    inflater file;
    uint64_t file_bytes;   /* 0 for a pipe */
    uint64_t passed_bytes; /* to libarchive */
    uint64_t data_end;     /* of those, without the zeroes that pad the last */
    struct archive *archive;
    bool ended;
    char peeked[UNPACK_MOST_PEEKED];
    size_t peeked_bytes;
    phrase problem;
};

static void set_problem(unpacker *self, const char *cause)
{
    if (!self->problem.text[0])
        snprintf(self->problem.text, sizeof(self->problem.text),
                 "the archive is truncated or damaged (%s)", cause ? cause : "it ends early");
}

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
    unpacker *self = context;
    ssize_t length = inflater_next(&self->file, block);

    if (length < 0) {
        set_problem(self, self->file.problem);
        archive_set_error(archive, EIO, "%s", self->file.problem);
    }
    ssize_t used = length;
    while (used > 0 && !((const char *)*block)[used - 1])
        used--;
    if (used > 0)
        self->data_end = self->passed_bytes + (uint64_t)used;
    self->passed_bytes += length > 0 ? (uint64_t)length : 0;
    report_progress("reading the trace", "B", self->file.consumed_bytes, self->file_bytes);
    return length;
}

/* Moves to the next file of the archive. Returns a libarchive status. */
static int next_member(unpacker *self)
{
    struct archive_entry *entry;
    int status;

    do {
        status = archive_read_next_header(self->archive, &entry);
        if (status == ARCHIVE_WARN) /* such as for a name in another encoding */
            status = ARCHIVE_OK;
    } while (status == ARCHIVE_OK && archive_entry_filetype(entry) != AE_IFREG);
    return status;
}

unpacker *unpack_open(const char *path, const char *name)
{
    int fd = strcmp(path, "-") ? open(path, O_RDONLY) : dup(STDIN_FILENO);
    struct stat status;

    if (fd < 0 || fstat(fd, &status))
        refuse("cannot read %s: %s", name, strerror(errno));
    if (S_ISDIR(status.st_mode))
        refuse("%s is a folder; name a file", name);
    if (isatty(fd))
        refuse("%s is a terminal; name a trace file, or pipe one in", name);

    unpacker *self = allocated(calloc(1, sizeof(*self)));
    self->file.fd = fd;
    self->file_bytes = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    self->archive = allocated(archive_read_new());
    archive_read_support_filter_bzip2(self->archive);
    archive_read_support_filter_gzip(self->archive);
    archive_read_support_filter_lz4(self->archive);
    archive_read_support_filter_xz(self->archive);
    archive_read_support_filter_zstd(self->archive);
    archive_read_support_format_empty(self->archive);
    archive_read_support_format_raw(self->archive);
    archive_read_support_format_tar(self->archive);
    archive_read_support_format_zip_streamable(self->archive);

    int opened = archive_read_open(self->archive, self, NULL, read_block, NULL);
    if (opened == ARCHIVE_OK)
        opened = next_member(self);
    self->ended = opened != ARCHIVE_OK;
    if (opened < 0)
        set_problem(self, archive_error_string(self->archive));
    return self;
}

/* Makes sure that nothing follows the one file, and that the checksum at the very end holds. */
static void finish(unpacker *self)
{
    const void *ignored;
    int status = next_member(self);

    if (status == ARCHIVE_OK)
        self->problem = (phrase){"the archive holds more than one file; unpack it and name one"};
    else if (status != ARCHIVE_EOF)
        set_problem(self, archive_error_string(self->archive));
    while (!self->problem.text[0] && read_block(self->archive, self, &ignored) > 0)
        continue;
    /* libarchive takes a later stream whose start is damaged for the end of the file. */
    if (archive_format(self->archive) == ARCHIVE_FORMAT_RAW &&
        (uint64_t)archive_filter_bytes(self->archive, -1) < self->data_end)
        set_problem(self, "what follows its last whole stream is not compressed alike");
}

static ssize_t read_on(unpacker *self, char *buffer, size_t room)
{
    if (!self->ended) {
        la_ssize_t length = archive_read_data(self->archive, buffer, room);
        if (length > 0)
            return length;
        if (length < 0)
            set_problem(self, archive_error_string(self->archive));
        else
            finish(self);
        self->ended = true;
    }
    return self->problem.text[0] ? -1 : 0;
}

ssize_t unpack_read(unpacker *self, char *buffer, size_t room)
{
    if (self->peeked_bytes) {
        size_t length = self->peeked_bytes;
        memcpy(buffer, self->peeked, length);
        self->peeked_bytes = 0;
        ssize_t more = read_on(self, buffer + length, room - length);
        return (ssize_t)length + (more > 0 ? more : 0);
    }
    return read_on(self, buffer, room);
}

size_t unpack_peek(unpacker *self, char start[UNPACK_MOST_PEEKED])
{
    for (ssize_t more = 1; more > 0 && self->peeked_bytes < UNPACK_MOST_PEEKED;) {
        more = read_on(self, self->peeked + self->peeked_bytes,
                       UNPACK_MOST_PEEKED - self->peeked_bytes);
        self->peeked_bytes += more > 0 ? (size_t)more : 0;
    }
    memcpy(start, self->peeked, self->peeked_bytes);
    return self->peeked_bytes;
}

const char *unpack_problem(const unpacker *self)
{
    return self->problem.text;
}

void unpack_close(unpacker *self)
{
    archive_read_free(self->archive);
    inflater_close(&self->file);
    free(self);
}
