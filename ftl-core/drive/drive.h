/* SPDX-License-Identifier: MIT */
/* A drive: the parts of the core, and what they share. */
#ifndef FTL_DRIVE_H
#define FTL_DRIVE_H

#include "config/config.h"
#include "drive/self_test.h"
#include "drive/wipe.h"
#include "host/namespaces.h"
#include "stats/counters.h"
#include "stats/recorder.h"

struct ageing {
    const char *mode;
    bool is_from_image, has_placed;
    uint64_t written_units, placed_units;
    double write_amplification;                           /* in the last stretch of writes */
    uint64_t programmed_pages, read_bytes, erased_blocks; /* the flash's totals before it */
};

/* The latest recovery. Its figures outlive a reset of the counters. */
struct recovery {
    struct recovery_log log;
    struct timer timer;
    uint64_t start_ns;
    struct task_queue held_back; /* what the scheme wants to do once it is over */
};

struct ftl_drive {
    struct ftl_config config;
    const struct settings *settings;
    ftl_completion_fn *on_completion;
    void *caller;
    uint64_t seed, random;
    uint64_t submitted;
    uint64_t sector_bytes; /* the smallest of any namespace */
    bool is_running;

    struct engine engine;
    struct flash flash;
    struct handles handles;
    ftl_policy policies[POLICY_KINDS]; /* a shutdown keeps their state, and a cut does not */
    struct power_state power;
    struct recovery recovery;
    struct faults faults;
    void *image; /* or NULL; the layer above keeps it here */
    void (*close_image)(void *image);
    ftl_error note;

    /* The controller's RAM, which a power cut wipes. */
    struct server *cores;
    struct scheme *scheme;
    struct host host;

    struct ageing ageing;
    struct recorder recorder;
    struct stats stats;

    /* What the controller keeps outside the flash that the scheme manages. */
    struct namespaces namespaces;
    struct wipe wipe;
    struct self_test self_test;
    bool has_shredded; /* so the image's file may hold bytes that must go */
    _Alignas(uint64_t) uint8_t owners_notes[FTL_NOTES_BYTES];
};

/* Creates and drops the flash, the policies and the controller. */
void drive_build(struct ftl_drive *drive);
void drive_dismantle(struct ftl_drive *drive);

/* Creates and drops everything in the controller's RAM. */
void drive_start_controller(struct ftl_drive *drive);
void drive_stop_controller(struct ftl_drive *drive);

/* Adds to what ftl_drive_note() says. */
void drive_add_note(struct ftl_drive *drive, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Starts the drive's random numbers afresh. */
void drive_reseed(struct ftl_drive *drive);

/* faults.c */

json_t *drive_faults_to_json(const struct ftl_drive *drive);

/* fdp.c */

/* With FDP: counts a request for its handle, and carries out FTL_NEXT_UNIT. */
void drive_note_placed(struct ftl_drive *drive, const struct request *request);

/* management.c */

/* Turns every copy of the range's data into zeroes, and mends its damage. */
void drive_shred(struct ftl_drive *drive, uint64_t start_bytes, uint64_t end_bytes);

/* Trims what lies in no namespace, since a cut may have lost the trim that followed a deletion. */
void drive_free_spare_space(struct ftl_drive *drive);

/* zones.c */

/* With timing off: what preconditioning and ftl_place() do to zones. */
void drive_age_zones(struct ftl_drive *drive, bool is_steady, ftl_progress_fn *progress,
                     void *context);
void drive_place_in_zones(struct ftl_drive *drive, uint64_t first_unit, uint64_t end_unit);

/* ageing.c */

/* Where steady states are kept. A cache that is missing, damaged or full only costs time. */
struct steady_cache {
    const char *folder;
    /* Loads the flash and its checkpoint, and returns scan_checkpoint()'s table; or else NULL. */
    uint32_t *(*load)(struct ftl_drive *drive, const char *folder, struct checkpoint *checkpoint);
    void (*store)(struct ftl_drive *drive, const char *folder, const struct checkpoint *checkpoint,
                  uint32_t *l2p);
};

/* ftl_precondition(), through a cache unless that is NULL. */
bool drive_precondition(struct ftl_drive *drive, const char *mode, const struct steady_cache *cache,
                        ftl_progress_fn *progress, void *context, ftl_error *error);

/* Puts what ageing wrote on flash, turns timing on and clears the figures. Harmless otherwise. */
void drive_finish_ageing(struct ftl_drive *drive);

#endif
