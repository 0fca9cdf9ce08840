/* SPDX-License-Identifier: MIT */
/*
 * The host interface. A request's way through it:
 *
 *     wait outside -> controller -> apply -> read:  flash, link                      -> complete
 *                                         -> write: link, buffer; flash and a commit if it must be
 * safe
 *
 * A request is applied in no time: a read gets its bytes and a write enters the pending table.
 * Those that overlap are applied in the order of entry. All that follows is timing, and may overlap
 * freely.
 */
#ifndef FTL_HOST_H
#define FTL_HOST_H

#include "host/arbitration.h"
#include "host/commit.h"
#include "host/read_cache.h"
#include "host/reclaim.h"
#include "host/trim_log.h"

struct host_keys {
    uint64_t cores, command_ns, read_unit_ns, read_bytes_per_second, write_ns;
    uint64_t trim_ns, trim_bytes_per_second;
    uint64_t link_bytes_per_second, link_duplex, queue_depth, arbitration;
    uint64_t atomic_bytes;
    struct name_value model;
    uint64_t unreadable_lba;
};

struct host_counters {
    uint64_t unmapped_reads, read_modify_writes, choices;
    uint64_t aborted[FTL_OFFLINE_ZONE + 1]; /* by ftl_op */
};

extern const struct module host_module;

static inline const struct host_keys *host_keys_of(const struct settings *settings)
{
    return keys_of(settings, &host_module);
}

struct power_state {
    bool is_off, is_recovering;
    bool is_wiping, is_sanitizing; /* the second is a wipe that refuses requests */
    bool is_shutting_down;
};

/* Whether requests have to wait before they are applied. */
static inline bool power_is_out(const struct power_state *power)
{
    return power->is_off || power->is_recovering || power->is_wiping;
}

struct request {
    struct list link; /* outside, in line to be applied, or among the writers */
    struct task task;
    struct task until_safe; /* not of a read: waits for its units, while `task` stages others */
    struct task retry;      /* applies more of it, once the scheme or its last blocker lets it */
    uint32_t blockers;      /* requests ahead of it in the line that it depends on */
    struct host *host;
    ftl_request given;
    uint64_t arrival_ns, index;
    struct ledger ledger;

    uint64_t cursor_bytes; /* how far it has been applied */
    uint64_t trim_left_ns; /* of a trim: the work that a core has yet to do for it */
    uint8_t handle;        /* FDP's reclaim unit handle */
    bool found_data;
    /* It must not reach flash before older writes, since it has copied part of an atomic one. */
    bool awaits_older;
    bool is_aborted;
    ftl_status status;
    uint64_t failed_offset_bytes;
    struct pending_unit *to_stage, *last_to_stage;
    uint32_t chunk_units; /* at the head of `to_stage`, and across the link already */
    bool chunk_ends_page; /* by the scheme's units_to_page_end() */
    struct slot_claim claim;
    struct barrier barrier;
    struct mishap *mishap;             /* only on a host with faults */
    struct moving_work moves_at_entry; /* only on a host with reclaim */
};

static inline bool request_has_begun(const struct request *request)
{
    return request->cursor_bytes > request->given.offset_bytes;
}

/* Appends a unit to those that the request has yet to stage. */
static inline void request_add_unit(struct request *request, struct pending_unit *unit)
{
    *(request->to_stage ? &request->last_to_stage->next_to_stage : &request->to_stage) = unit;
    request->last_to_stage = unit;
}

/* Calls `on_idle` once the drive has had no request for `delay_ns`. */
struct idle_watch {
    struct timer timer;
    struct host *host;
    uint64_t delay_ns;
    void (*on_idle)(struct host *host);
    bool is_armed;
};

enum { TO_HOST, FROM_HOST };

#define MOST_READERS 16

/* Reads that follow on from each other, as read_ahead.c tracks them. */
struct reader {
    struct host *host; /* NULL until it is first used */
    struct task task;
    uint64_t start_bytes, end_bytes; /* what the host has read of it */
    uint64_t seen_at;                /* `reads_seen` at its latest read */
    logical_address next;            /* to be read ahead */
    uint32_t wanted_end;             /* a unit; 0 until a second read has followed the first */
    bool is_waiting;                 /* for the scheme to look `next` up */
};

/* The newest version of a unit. */
struct version {
    enum { UNWRITTEN, PENDING, ON_FLASH } place;
    contents_handle contents;
    physical_address address;
    struct op *after; /* what must be done before it can be fetched */
};

/* The request has left the drive, and `outstanding` no longer counts it. */
typedef void request_done_fn(const struct request *request, const ftl_completion *completion);

/*
 * What differs between NVMe's command sets: the NVM one in host.c, and the Zoned Namespace one in
 * zone_states.c. Both apply and stage a write by the same code.
 */
struct command_set {
    /* Whether it takes a request whose operation or flags the NVM command set does not know. */
    bool (*knows)(const ftl_request *request);
    /* Gives a request, other than a read or write with no flag, the range that it acts on. */
    void (*set_range)(const struct host *host, ftl_request *request);
    /* Takes a decoded request, and sooner or later completes it. Most go to order_enter(). */
    void (*enter)(struct request *request);
    /* Optional. Whether a unit that is pending has not been discarded since. */
    bool (*holds)(const struct host *host, logical_address logical);
    /* Optional. The scheme has recovered. */
    void (*on_recovered)(struct host *host);
    uint64_t (*allocated_units)(const struct host *host);
    /* Only if writes go in order: where the next one lands in the stretch that has this offset. */
    uint64_t (*write_pointer)(const struct host *host, uint64_t offset_bytes);
};

extern const struct command_set nvm_command_set;

struct host {
    const struct settings *settings;
    struct engine *engine;
    struct flash *flash;
    struct scheme *scheme;
    const struct power_state *power;
    request_done_fn *on_done, *on_done_before_aborts;
    struct host_keys keys;
    struct host_counters *counters;

    struct pending pending;
    struct buffer buffer;
    struct trim_log trim_log;
    struct command_set commands;
    struct faults *faults;   /* NULL until there is a fault, or damage */
    struct reclaim *reclaim; /* NULL without read reclaim and refresh */
    struct zones *zones;     /* the zoned command set's state, or NULL */

    struct pool requests;
    struct arbitration outside;
    struct list awaiting_power, in_line, writers;
    uint64_t changes_in_line, blocked_in_line;
    bool keeps_strict_order; /* among the writers, as staging.c says */
    struct request *writer;  /* whose turn it is to bring data */
    struct task resume;      /* to be scheduled when the drive has recovered */
    uint64_t outstanding, inside;
    bool has_completed; /* a request, since this was last cleared */
    struct server *cores;
    struct server link[2];
    uint32_t atom_units; /* the units that must share a page to be atomic, or 0 */
    uint8_t *scratch;    /* one unit */

    uint64_t changed_ns; /* when the drive last became busy or idle */
    struct idle_watch buffer_watch, gc_watch;
    bool scheme_is_idle;

    bool has_firmware_times; /* for writes or trims, beyond controller.command_time */
    bool has_read_stages;    /* a read cache, or any time or limit that only reads meet */
    struct commit commit;
    struct server read_path; /* at controller.read_rate */
    struct read_cache read_cache;
    struct reader readers[MOST_READERS];
    uint64_t reads_seen;

    const struct request *serving; /* while it is applied or staged, for a plug-in to ask about */
    void (*enter_untold)(struct request *request); /* the command set's own */
};

void host_init(struct host *host, struct scheme *scheme, const struct power_state *power,
               request_done_fn *on_done);
void host_destroy(struct host *host);

/* Whether the request puts each unit of its range in the buffer. */
static inline bool request_writes_units(const struct request *request)
{
    return request->given.op == FTL_WRITE ||
           (request->given.op == FTL_WRITE_ZEROES && !request->host->scheme->type->unmap);
}

/* Takes a request that is known to be valid. `on_done` is called when it completes. */
void host_accept(struct host *host, const ftl_request *given, uint64_t arrival_ns, uint64_t index,
                 uint32_t flow, uint32_t weight, uint8_t handle);

/* Whether the host has written there, and not discarded it since. */
static inline bool host_holds_data(const struct host *host, uint64_t offset_bytes)
{
    if (host->commands.write_pointer)
        return offset_bytes < host->commands.write_pointer(host, offset_bytes);
    return bit_test(host->trim_log.allocated.bits, offset_bytes / host->settings->unit_bytes);
}

/* A power cut: no request is outstanding any more. */
void host_abandon(struct host *host);
void host_complete(struct request *request);

/* Queues work for the request on the first free core. Returns NULL if it takes no time. */
struct op *host_use_core(struct request *request, uint64_t duration_ns);

struct op *host_transfer(struct request *request, int direction, uint32_t bytes, struct op *after);

/* abort.c */

typedef void request_abort_fn(const struct request *request);

/* Marks the outstanding requests with this context, and tells `on_abort` of each. */
void host_abort(struct host *host, const void *context, request_abort_fn *on_abort);

/* mishaps.c */

/* On a host with faults: whether the request is delayed, and will be completed again later. */
bool mishap_holds_back(struct request *request);

/* order.c */

void order_init(struct host *host);
/* Hands a decoded request to the command set, once the drive has power. */
void order_add(struct request *request);

/* Applies the request, now or when it can be, and then runs its task. */
void order_enter(struct request *request);

/* apply.c */

/* Applies a request. Returns false if the scheme must wait; `retry` then calls this again. */
bool request_apply(struct request *request);

/* Finds where a unit is. Returns false if the scheme has made `retry` wait. */
bool host_find_version(struct host *host, logical_address logical, struct task *retry,
                       uint64_t owner, struct version *version);

/* policy_requests.c */

/* Call it once the host has its command set. */
void policies_meet_host(struct host *host);

/* read_ahead.c */

/* Call it for each read once that has been applied, if read_cache.ahead is set. */
void read_ahead_of(const struct request *request);

/* staging.c */

/* Makes staging the next step of a request, other than a read, that has been applied. */
void request_plan_staging(struct request *request);

/* Brings the request's data into the buffer. It is the `run` of the request's task. */
void request_stage(struct task *task);

/* Whether the request may complete only once its effect would survive a power cut. */
bool request_must_be_safe(const struct request *request);

/* Queues the request among the writers. Unless it has the turn at once, its task gains a wait. */
bool request_take_turn(struct request *request);

/* Gives up the turn, if the request has it, and completes it once nothing else is awaited. */
void request_end_staging(struct request *request);

/* zone_states.c */

/* If the scheme has zones, gives the host their states and their command set. */
void zones_create(struct host *host);
void zones_destroy(struct zones *zones);
ftl_zone zones_report(const struct zones *zones, uint32_t zone);

/*
 * With timing off: writes zeroes until the zone holds `units`, and returns how many that took. Like
 * the host's own write, it may be refused. The second empties the zone.
 */
uint32_t zones_fill(struct zones *zones, uint32_t zone, uint32_t units);
void zones_reset(struct zones *zones, uint32_t zone);

/* idle.c */

void idle_init(struct host *host);
/* Call the first when the last request has left the drive, and the second when a new one comes. */
void idle_begin(struct host *host);
void idle_end(struct host *host);
/* Tells the scheme that it is no longer idle. */
void idle_stop_work(struct host *host);

#endif
