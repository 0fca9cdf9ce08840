/* SPDX-License-Identifier: MIT */
#include "spool.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report.h"

/* /tmp is often memory, which a long trace should not fill. */
static const char *temporary_folder(void)
{
    const char *chosen = getenv("TMPDIR");

    if (chosen && *chosen)
        return chosen;
    return access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
}

static _Noreturn void fail_to_spool(void)
{
    fail("cannot keep the parsed trace in %s: %s. It takes %zu bytes a request; %s",
         temporary_folder(), strerror(errno), sizeof(request),
         errno == EFBIG ? "raise the limit on a file's size, `ulimit -f`"
                        : "set TMPDIR to a folder with room");
}

static int open_temporary_file(void)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/nvme-ftl-XXXXXX", temporary_folder());
    int fd = mkstemp(path);
    if (fd < 0 || unlink(path))
        fail_to_spool();
    return fd;
}

spool *spool_create(void)
{
    spool *self = allocated(calloc(1, sizeof(*self)));

    self->fd = -1;
    return self;
}

void spool_clear(spool *self)
{
    self->stored_count = self->pending_count = 0;
}

void spool_free(spool *self)
{
    if (self->fd >= 0)
        close(self->fd);
    free(self);
}

static void store(const spool *self, uint64_t first, const request *batch, size_t count)
{
    off_t start = (off_t)(first * sizeof(request));

    for (size_t done = 0, size = count * sizeof(request); done < size;) {
        ssize_t more =
            pwrite(self->fd, (const char *)batch + done, size - done, start + (off_t)done);
        if (more <= 0)
            fail_to_spool();
        done += (size_t)more;
    }
}

void spool_spill(spool *self)
{
    size_t count = self->pending_count - SPOOL_SORT_WINDOW;

    if (self->fd < 0)
        self->fd = open_temporary_file();
    store(self, self->stored_count, self->pending, count);
    memcpy(self->pending, self->pending + count, SPOOL_SORT_WINDOW * sizeof(request));
    self->stored_count += count;
    self->pending_count = SPOOL_SORT_WINDOW;
}

uint64_t spool_sort_last(spool *self)
{
    size_t last = self->pending_count - 1;
    request late = self->pending[last];
    size_t low = 0, high = last;
    uint64_t delay_ns = 0;

    if (spool_count(self) > SPOOL_SORT_WINDOW + 1) {
        low = last > SPOOL_SORT_WINDOW ? last - SPOOL_SORT_WINDOW : 0;
        if (late.time_ns < self->pending[low].time_ns)
            delay_ns = self->pending[low].time_ns - late.time_ns;
        late.time_ns += delay_ns;
    }
    while (low < high) { /* after any of equal time, to keep the file's order among them */
        size_t middle = (low + high) / 2;
        if (self->pending[middle].time_ns <= late.time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    memmove(&self->pending[low + 1], &self->pending[low], (last - low) * sizeof(request));
    self->pending[low] = late;
    return delay_ns;
}

size_t spool_read(const spool *self, uint64_t first, request *batch, size_t room)
{
    bool in_file = first < self->stored_count;
    uint64_t left = (in_file ? self->stored_count : spool_count(self)) - first;
    size_t count = left < room ? (size_t)left : room;
    size_t size = count * sizeof(request);

    if (!in_file)
        memcpy(batch, self->pending + (first - self->stored_count), size);
    else if (pread(self->fd, batch, size, (off_t)(first * sizeof(request))) != (ssize_t)size)
        fail_to_spool();
    return count;
}

void spool_replace(spool *self, uint64_t first, const request *batch, size_t count)
{
    if (first < self->stored_count)
        store(self, first, batch, count);
    else
        memcpy(self->pending + (first - self->stored_count), batch, count * sizeof(request));
}

bool spool_withdraw(spool *self, request like, uint64_t first)
{
    /* The last request of a long trace stays, so that `pending` is never empty. */
    if (self->stored_count && self->pending_count == 1)
        return false;
    for (size_t at = self->pending_count; at-- > 0 && self->stored_count + at >= first;) {
        request *item = &self->pending[at];
        if (item->offset_bytes != like.offset_bytes || item->size_bytes != like.size_bytes ||
            item->op != like.op || item->device != like.device)
            continue;
        memmove(item, item + 1, (--self->pending_count - at) * sizeof(request));
        return true;
    }
    return false;
}
