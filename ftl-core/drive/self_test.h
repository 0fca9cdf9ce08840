/* SPDX-License-Identifier: MIT */
/*
 * A device self-test reads the host's data through the map, a page for each die at a time, while
 * requests go on. The extended one reads all of it, and the short one samples. It ends at the first
 * sector that cannot be read.
 */
#ifndef FTL_SELF_TEST_H
#define FTL_SELF_TEST_H

#include "engine/engine.h"
#include "nvme-ftl.h"

/* What outlasts a cut. An image stores it as it is. */
struct self_test_state {
    uint64_t is_running, is_extended, nsid;
    uint64_t next_unit;
    uint64_t failed_bytes; /* the drive's own address, or FTL_NOWHERE */
    uint64_t result_count;
    ftl_test_result results[FTL_KEPT_TESTS]; /* newest first */
};

struct self_test {
    struct self_test_state state;
    struct task task;  /* waits for a round of reads */
    struct task retry; /* waits for the scheme */
    bool is_in_round;  /* a test that is ended leaves its round to finish */
    uint32_t reads;    /* in this round */
};

void self_test_start(ftl_drive *drive, bool is_extended, uint64_t nsid);

/* Ends the test that is running, if there is one. */
void self_test_end(ftl_drive *drive, ftl_test_outcome outcome);

/* A reset or a power cycle ends a short test, and only interrupts an extended one. */
void self_test_meet_reset(ftl_drive *drive);

/* Goes on with the test that is running, if there is one, after a shutdown or a recovery. */
void self_test_resume(ftl_drive *drive);

#endif
