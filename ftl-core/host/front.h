/* SPDX-License-Identifier: MIT */
/*
 * A request's way through the drive:
 *
 *     wait outside -> controller -> take effect -> read:  flash, link      -> complete
 *                                               -> write: link, buffer, and flash if it must be
 * safe
 *
 * Requests take effect one at a time, in submission order, and in no time: a read gets its bytes
 * and a write enters the pending table. All that follows is timing, and may overlap freely.
 */
#ifndef FTL_FRONT_H
#define FTL_FRONT_H

#include "host/buffer.h"

struct request {
    struct list link; /* outside, in line to take effect, or among the writers */
    struct task task;
    struct task until_safe; /* waits for its units, while `task` is still staging others */
    struct ftl_drive *drive;
    ftl_request given;
    uint64_t arrival_ns, index;
    struct ledger ledger;

    uint64_t cursor_bytes; /* how far it has taken effect */
    bool found_data;
    ftl_status status;
    uint64_t failed_offset_bytes;
    struct pending_unit *to_stage, *last_to_stage;
    uint32_t chunk_units; /* at the head of `to_stage`, and across the link already */
    struct slot_claim claim;
    struct barrier barrier;
};

static inline bool request_has_begun(const struct request *request)
{
    return request->cursor_bytes > request->given.offset_bytes;
}

/* Calls `on_idle` once the drive has had no request for `delay_ns`. */
struct idle_watch {
    struct timer timer;
    struct ftl_drive *drive;
    uint64_t delay_ns;
    void (*on_idle)(struct ftl_drive *drive);
    bool is_armed;
};

enum { TO_HOST, FROM_HOST };

struct front {
    struct pool requests;
    struct list outside, in_line, writers;
    struct request *writer; /* whose turn it is to bring data */
    struct task resume;     /* of the line, when the scheme made it wait */
    uint64_t outstanding, inside;
    bool has_completed; /* a request, since this was last cleared */
    struct server *cores;
    struct server link[2];
    uint8_t *scratch; /* one unit */

    uint64_t changed_ns; /* when the drive last became busy or idle */
    struct idle_watch buffer_watch, gc_watch;
    bool scheme_is_idle;
};

void front_init(struct ftl_drive *drive);
void front_destroy(struct front *front);

/* The request is known to be valid. */
void front_accept(struct ftl_drive *drive, const ftl_request *given, uint64_t arrival_ns,
                  uint64_t index);

/* A power cut: no request is outstanding any more. */
void front_abandon(struct ftl_drive *drive);
void front_complete(struct request *request);

struct op *front_transfer(struct request *request, int direction, uint32_t bytes, struct op *after);

/* effect.c */

/* Returns false if the scheme has to wait; `front.resume` is then run, and calls this again. */
bool request_take_effect(struct request *request);

/* staging.c */

/* Makes staging the next step of a request, other than a read, that has taken effect. */
void request_plan_staging(struct request *request);

/* idle.c */

void idle_init(struct ftl_drive *drive);
/* The last request has left the drive; a first one has come. */
void idle_begin(struct ftl_drive *drive);
void idle_end(struct ftl_drive *drive);
/* Tells the scheme that it is no longer idle. */
void idle_stop_work(struct ftl_drive *drive);

#endif
