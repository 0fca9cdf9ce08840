/* SPDX-License-Identifier: MIT */
#include "support/file_io.h"

#include "support/memory.h"

#include <errno.h>
#include <liburing.h>
#include <stdlib.h>
#include <unistd.h>

#define REFUSAL_PAUSE_US 1000
#define MAX_REFUSALS 10000

struct io_uring *file_io_create(void)
{
    struct io_uring *ring = allocate(1, sizeof *ring);
    int result = io_uring_queue_init(FILE_IO_BATCH, ring, 0);
    if (result == 0 && (ring->features & IORING_FEAT_RW_CUR_POS)) /* came with plain reads */
        return ring;
    if (result == 0)
        io_uring_queue_exit(ring);
    free(ring);
    errno = result ? -result : ENOSYS;
    return NULL;
}

void file_io_destroy(struct io_uring *ring)
{
    if (ring)
        io_uring_queue_exit(ring);
    free(ring);
}

static struct file_span rest_of(struct file_span span, size_t done)
{
    return (struct file_span){span.fd, (char *)span.bytes + done, span.size - done,
                              span.offset + done};
}

int file_io_plain(struct file_span span, bool is_write)
{
    while (span.size > 0) {
        ssize_t done = is_write ? pwrite(span.fd, span.bytes, span.size, (off_t)span.offset)
                                : pread(span.fd, span.bytes, span.size, (off_t)span.offset);
        if (done == 0)
            return ENODATA;
        if (done < 0 && errno != EINTR)
            return errno;
        span = rest_of(span, done < 0 ? 0 : (size_t)done);
    }
    return 0;
}

int file_io_batch(struct io_uring *ring, const struct file_span *spans, size_t count, bool is_write)
{
    int failure = 0;
    for (const struct file_span *span = spans; span < spans + count && !failure; span++) {
        if (!ring) {
            failure = file_io_plain(*span, is_write);
            continue;
        }
        struct io_uring_sqe *entry = io_uring_get_sqe(ring);
        io_uring_prep_rw(is_write ? IORING_OP_WRITE : IORING_OP_READ, entry, span->fd, span->bytes,
                         (unsigned)span->size, span->offset);
        entry->user_data = (uint64_t)(span - spans);
    }
    for (unsigned refusals = 0; ring && count > 0;) {
        int result = io_uring_submit_and_wait(ring, (unsigned)count);
        /* The kernel is short of resources: take what has completed, pause, and submit again. */
        if ((result == -EAGAIN || result == -EBUSY) && ++refusals < MAX_REFUSALS)
            usleep(REFUSAL_PAUSE_US);
        else if (result < 0 && result != -EINTR)
            return -result;
        for (struct io_uring_cqe *done; io_uring_peek_cqe(ring, &done) == 0; count--) {
            /* What is short, or failed, is tried plainly, which also gives the cause. */
            if (!failure)
                failure = file_io_plain(
                    rest_of(spans[done->user_data], done->res < 0 ? 0 : (size_t)done->res),
                    is_write);
            io_uring_cqe_seen(ring, done);
        }
    }
    return failure;
}
