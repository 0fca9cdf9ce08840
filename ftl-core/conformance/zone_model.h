/* SPDX-License-Identifier: MIT */
/* The Zoned Namespace command set's rules, put plainly. It shares no code with the drive. */
#ifndef FTL_ZONE_MODEL_H
#define FTL_ZONE_MODEL_H

#include "nvme-ftl.h"

enum { SECTOR = 512, TRIAL_ZONES = 16, TRIAL_ZONE_SECTORS = 1024 };
enum { ZEROED = 0, FINISHED = -1, WAS_RESET = -2 }; /* in a log; any other is a sector's stamp */

struct contents_model {
    uint32_t written;
    bool is_full;
    int32_t stamps[TRIAL_ZONE_SECTORS];
};

struct zone_model {
    ftl_zone_state state;
    uint64_t last_write; /* to find the least recently written */
    struct contents_model now, at_power_on;
    int32_t *log;
    bool *is_bound;                      /* by entry: to the one before, by an atomic write */
    uint32_t logged, completed, durable; /* lengths of the log */
};

struct command {
    ftl_request request;
    ftl_status expected;
    uint64_t offset_bytes;
    int32_t *stamps;               /* that a read must find */
    uint32_t reaches[TRIAL_ZONES]; /* of each log; for a flush, what had completed */
    bool is_busy;
};

struct zones_model {
    uint32_t count, size, capacity; /* of zones; and of each, in sectors */
    uint32_t max_open, max_active;
    uint32_t atomic; /* sectors, at least 1 */
    bool keeps_data;
    uint64_t writes;
    int32_t stamps;
    struct zone_model zones[TRIAL_ZONES];
};

/* Carries the command's request out, and stamps its data. Returns the status that it must get. */
ftl_status model_judge(struct zones_model *model, struct command *command);

/* Applies one entry of a zone's log. */
void model_replay_change(struct contents_model *contents, int32_t change, uint32_t capacity);

bool model_is_open(const struct zone_model *zone);
uint32_t model_count_in(const struct zones_model *model, ftl_zone_state state);

#endif
