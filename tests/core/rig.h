/* SPDX-License-Identifier: MIT */
/* A drive for tests: `textbook`, changed by settings such as "nand.ways=1 buffer.size=64KiB". */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "drive/power.h"
#include "harness.h"
#include "schemes/table.h"

#define MAX_SETTINGS 4096 /* characters */

struct outcome {
    bool is_done;
    ftl_status status;
    uint64_t latency_ns, completion_ns;
    uint64_t causes_ns[CAUSES];
};

/*
 * Resolved, or NULL with the error set. "profile=NAME" first picks another profile, and
 * "ftl.spare=least" is the least legal spare.
 */
ftl_config *rig_config(const char *settings, ftl_error *error);

/* The refusal that these settings get, or "". */
const char *rig_refusal(const char *settings);

/* Its requests' contexts are outcomes, or NULL. */
ftl_drive *rig_drive(const char *format, ...) __attribute__((format(printf, 1, 2)));
ftl_drive *rig_drive_with(const char *settings, uint64_t seed, ftl_completion_fn *on_completion,
                          void *owner);

/* On an image, or NULL with the error set. The second frees the configuration. */
ftl_drive *rig_open(const char *settings, const char *path, unsigned flags, ftl_error *error);
ftl_drive *rig_open_config(ftl_config *config, const char *path, unsigned flags, ftl_error *error);

uint64_t rig_now(const ftl_drive *drive);

/* Submits a request for whole map units, without data, and does not wait. */
void rig_submit(ftl_drive *drive, ftl_op op, uint64_t unit, uint64_t units, uint64_t at_ns,
                struct outcome *outcome);

/* Submits now, and runs until the request completes. */
struct outcome rig_request(ftl_drive *drive, ftl_request request);
struct outcome rig_do(ftl_drive *drive, ftl_op op, uint64_t unit, uint64_t units);

/* Writes a unit full of `byte`. rig_byte_at() reads one and returns its last byte. */
void rig_write_byte(ftl_drive *drive, uint64_t unit, uint8_t byte);
uint8_t rig_byte_at(ftl_drive *drive, uint64_t unit);

/* One-unit requests at random addresses, `depth` at a time, until `count` are done. */
void rig_random(ftl_drive *drive, ftl_op op, uint64_t count, uint64_t depth, uint64_t *random);

/* Cuts the power and restores it. rig_recover() also waits until the drive is ready. */
void rig_power_cycle(ftl_drive *drive);
void rig_recover(ftl_drive *drive);

void rig_drain(ftl_drive *drive);
void rig_precondition(ftl_drive *drive, const char *mode);

/* Where the scheme has the unit. */
physical_address rig_locate(ftl_drive *drive, uint64_t unit);
uint32_t rig_plane_of(ftl_drive *drive, uint64_t unit);

/* Checks every cause in microseconds, as in CHECK_CAUSES(outcome, [FTL_CAUSE_CELL] = 50). */
#define CHECK_CAUSES(outcome, ...)                                                                 \
    check_causes(outcome, (const uint64_t[CAUSES]){__VA_ARGS__}, __FILE__, __LINE__)
void check_causes(struct outcome outcome, const uint64_t *expected_us, const char *file,
                  unsigned line);

/* A figure of the result, by name. */
double figure(ftl_drive *drive, const char *name);

#endif
