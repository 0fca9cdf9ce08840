/* SPDX-License-Identifier: MIT */
/* A drive: the parts of the core, and what they share. */
#ifndef FTL_DRIVE_H
#define FTL_DRIVE_H

#include "config/config.h"
#include "host/front.h"
#include "host/trim_log.h"
#include "power/power.h"
#include "schemes/scheme.h"
#include "stats/activity.h"
#include "stats/counters.h"
#include "stats/pause.h"
#include "stats/recorder.h"

struct ageing {
    const char *mode;
    bool is_from_image, has_placed;
    uint64_t written_units, placed_units;
    double write_amplification;            /* of the last stretch */
    uint64_t programmed_pages, read_bytes; /* the flash's totals before it */
};

struct ftl_drive {
    struct ftl_config config;
    const struct settings *settings;
    ftl_completion_fn *on_completion;
    void *owner;
    uint64_t seed, random;
    uint64_t submitted, owners;
    bool is_running;

    struct engine engine;
    struct flash flash;
    struct power power;
    struct image *image; /* or NULL */
    ftl_error note;

    /* The controller's RAM, which a power cut wipes. */
    struct scheme *scheme;
    struct pending pending;
    struct buffer buffer;
    struct trim_log trim_log;
    struct front front;

    struct ageing ageing;
    struct health health;
    struct recorder recorder;
    struct activity *activity;
    struct pause *pause; /* or NULL */
    struct counters counters;
};

/* A name for a request, or for other work whose time is followed. */
static inline uint64_t drive_new_owner(struct ftl_drive *drive)
{
    return ++drive->owners;
}

void drive_sample_dies(const struct ftl_drive *drive, uint64_t sample_ns[NAND_CLASSES]);

/* Shares a wait out by what has kept the dies busy since the sample. Host work is `host_cause`. */
void drive_share_by_dies(const struct ftl_drive *drive, struct ledger *ledger,
                         const uint64_t sample_ns[NAND_CLASSES], ftl_cause host_cause);

/* Creates and drops everything in the controller's RAM. */
void drive_start_controller(struct ftl_drive *drive);
void drive_stop_controller(struct ftl_drive *drive);

/* Adds to what ftl_drive_note() says. */
void drive_add_note(struct ftl_drive *drive, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Starts the drive's random numbers afresh. */
void drive_reseed(struct ftl_drive *drive);

/* ageing.c */

/* Puts what ageing wrote on flash, turns timing on and clears the figures. Harmless otherwise. */
void drive_finish_ageing(struct ftl_drive *drive);

#endif
