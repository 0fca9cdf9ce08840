/* SPDX-License-Identifier: MIT */
/*
 * Faults that are injected at the host interface, so that a replay and a guest meet the same ones.
 *
 * A fault picks its requests as they enter the drive. Those that it slows, or whose data it spoils,
 * do their usual work, and are changed as they complete. Faults and damage outlast a power cut.
 */
#ifndef FTL_FAULTS_H
#define FTL_FAULTS_H

#include "host/damage.h"
#include "host/fault_spec.h"
#include "host/host.h"
#include "host/namespaces.h"

#define STRIKES_KEPT 16

struct strike {
    uint64_t time_ns;
    bool has_request; /* a drive that fails as its time comes strikes none */
    ftl_op op;
    uint64_t offset_bytes, size_bytes;
};

struct fault {
    struct list link; /* among the armed, until it is over */
    struct fault_spec spec;
    char *text;
    uint32_t number;
    uint64_t armed_ns, random;
    uint64_t seen, chosen; /* of the requests that it could strike */
    uint64_t end_ns;       /* FTL_NEVER until it has begun */
    bool has_begun;
    uint64_t strikes, last_strike_ns;
    struct strike first_strikes[STRIKES_KEPT];
};

/* The part that a fault, and waking from sleep, had in a request's latency. */
struct blame {
    const char *fault; /* or NULL */
    uint64_t added_ns;
    uint64_t waking_ns;
    uint32_t woke_from; /* a power state */
};

struct faults {
    struct host *host;
    const struct namespaces *namespaces;
    void (*enter_unharmed)(struct request *request); /* the command set's own */
    uint64_t first_index;                            /* earlier requests pass untouched */
    uint64_t entries;
    struct fault **all;
    uint32_t count;
    struct list armed, mishaps;
    uint64_t strikes;
    ftl_failure failure; /* that the owner has yet to take */
    struct blame blame;  /* of the request that is completing */

    struct damage damage;
    bool is_damage_asked_for; /* by Write Uncorrectable */
    bool is_damage_kept;      /* by an image, for a later run to meet */
    uint64_t named_lba_done;  /* the fault.unreadable_lba that has gone bad already, or AUTO */
};

void faults_init(struct faults *faults, struct host *host, const struct namespaces *namespaces);
void faults_destroy(struct faults *faults);

/* Steps in front of a host's command set, once there is anything to do. Others pay nothing. */
void faults_meet_host(struct faults *faults, uint64_t next_index);

/* Call it before the host goes. */
void faults_leave_host(struct faults *faults);

/* Takes over the spec's ranges. */
void faults_arm(struct faults *faults, const struct fault_spec *spec, const char *text,
                uint64_t seed);
void faults_disarm(struct faults *faults);

/* Begins and ends the faults whose time has come. */
void faults_catch_up(struct faults *faults);

/* When faults_catch_up() will next change the drive's state, or FTL_NEVER. */
uint64_t faults_next_change_ns(const struct faults *faults);
bool faults_refuse_writes(struct faults *faults);

/* Brings back the damage that only lost changes had mended. Call it while the buffer is there. */
void faults_cut_power(struct faults *faults);

#endif
