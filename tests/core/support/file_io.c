/* SPDX-License-Identifier: MIT */
/* The linker sends the library's submissions here, so that the kernel can seem to refuse them. */
#include "support/file_io.h"

#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int refusals_left;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
int __real_io_uring_submit_and_wait(struct io_uring *ring, unsigned count);
int __wrap_io_uring_submit_and_wait(struct io_uring *ring, unsigned count);

int __wrap_io_uring_submit_and_wait(struct io_uring *ring, unsigned count)
{
    if (refusals_left == 0)
        return __real_io_uring_submit_and_wait(ring, count);
    return --refusals_left % 2 ? -EAGAIN : -EBUSY;
}
/* NOLINTEND(bugprone-reserved-identifier) */

TEST(a_submission_that_the_kernel_refuses_for_now_is_tried_again)
{
    struct io_uring *ring = file_io_create();
    int fd = open(scratch_path("spans"), O_RDWR | O_CREAT, 0600);
    char written[] = "flash";
    char found[sizeof written] = "";
    refusals_left = ring ? 3 : 0; /* where io_uring is forbidden, nothing is submitted */
    CHECK_EQUAL(file_io_batch(ring, &(struct file_span){fd, written, sizeof written, 9}, 1, true),
                0);
    CHECK_EQUAL(refusals_left, 0);
    CHECK(pread(fd, found, sizeof found, 9) == sizeof found && strcmp(found, written) == 0);
    close(fd);
    file_io_destroy(ring);
}
