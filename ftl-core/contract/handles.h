/* SPDX-License-Identifier: MIT */
/*
 * Flexible Data Placement's reclaim unit handles: their keys, and whose writes the flash's are.
 * Handle N writes to stream N. What is here is measurement, so it outlives a power cut.
 */
#ifndef FTL_HANDLES_H
#define FTL_HANDLES_H

#include "contract/host_page.h"
#include "nvme-ftl.h"

struct fdp_keys {
    uint64_t handles, is_persistent;
};

extern const struct module fdp_module;

static inline struct fdp_keys *fdp_keys_of(const struct settings *settings)
{
    return keys_of(settings, &fdp_module);
}

struct handle_counters {
    uint64_t host_bytes, drained_bytes, media_bytes;
};

struct handles {
    const struct settings *settings;
    uint32_t count;        /* 0 without FDP */
    uint8_t *last_writers; /* by logical unit: the handle that last wrote it to flash */
    struct handle_counters *counters;
    ftl_placement_fn *on_event; /* or NULL */
    void *context;
};

void handles_init(struct handles *handles, const struct settings *settings,
                  const struct counter_store *counters);
void handles_destroy(struct handles *handles);

/* The size of `struct handles`' table of last writers; 0 without FDP. */
uint64_t handles_table_bytes(const struct settings *settings);

/* These count a page's program. Its padding counts for the handle of its last unit. */
void handles_note_write(struct handles *handles, const struct host_page *page);
void handles_note_copy(struct handles *handles, const struct flash *flash, physical_address page,
                       uint32_t units);

void handles_announce(const struct handles *handles, ftl_placement_event event);

#endif
