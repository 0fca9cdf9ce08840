/* SPDX-License-Identifier: MIT */
/*
 * libnvme-ftl: a flash translation layer over a timing-accurate NAND model.
 *
 * A drive is passive. It has no thread and no clock: its owner submits requests, asks when the
 * next event is due, and advances virtual time, in integer nanoseconds. The same calls give the
 * same completions. Drives share nothing, and one drive must be used by one thread at a time.
 *
 * A call that breaks a rule stated here changes nothing, and says so by its result. One that has no
 * result says so in ftl_drive_note(). Pointers may be NULL only where that is said.
 *
 * Names here are kept from release to release. Enumerations and ftl_completion only grow.
 */
#ifndef NVME_FTL_H
#define NVME_FTL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FTL_API __attribute__((visibility("default")))

/* Filled by a call that fails: one sentence or two for the user, with the cause and the remedy. */
typedef struct ftl_error {
    char message[1024];
} ftl_error;

/* This library's release, such as "0.1.0". */
FTL_API const char *ftl_version(void);

/* Configuration */

typedef struct ftl_config ftl_config;

/* Loads a built-in profile by name, a profile file, or an image's keys. NULL means "default". */
FTL_API ftl_config *ftl_config_load(const char *profile, ftl_error *error);

/* The same for a file that has to be an image, so that a damaged one is refused as such. */
FTL_API ftl_config *ftl_config_load_image(const char *path, ftl_error *error);

/*
 * Both again, with the policies and keys of plug-ins: shared libraries built against
 * nvme-ftl-plugin.h. `plugins` ends with NULL, or is NULL. They stay loaded for good, and need this
 * library's symbols to be global, as they are in a program that links it.
 */
FTL_API ftl_config *ftl_config_load_with(const char *profile, const char *const *plugins,
                                         ftl_error *error);
FTL_API ftl_config *ftl_config_load_image_with(const char *path, const char *const *plugins,
                                               ftl_error *error);

/* Applies one "section.key=value". */
FTL_API bool ftl_config_set(ftl_config *config, const char *assignment, ftl_error *error);

/*
 * Derives the dependent keys and refuses a drive that cannot work. Also
 * refuses a key given to ftl_config_set() that the chosen scheme ignores, and a plug-in with no
 * policy chosen, unless `allow_unused`.
 * Call it after the last ftl_config_set(), and before any use of the configuration below.
 */
FTL_API bool ftl_config_resolve(ftl_config *config, bool allow_unused, ftl_error *error);

/*
 * Whether the key was given to ftl_config_set(), and the resolved drive ignores it. A plug-in's
 * file name, without its folder, may stand for the key.
 */
FTL_API bool ftl_config_is_unused(const ftl_config *config, const char *key);

/* A whole-number key (bytes, nanoseconds or a count) or "capacity_bytes"; else UINT64_MAX. */
FTL_API uint64_t ftl_config_number(const ftl_config *config, const char *key);

/* A key that holds a name, such as "ftl.scheme"; else NULL. */
FTL_API const char *ftl_config_text(const ftl_config *config, const char *key);

/*
 * JSON for the caller to free(): "drive" as in a result; "text", the same keys as a profile would
 * spell them; "limits"; "memory"; "unused", the keys and plug-ins that it ignores; "warnings".
 */
FTL_API char *ftl_config_describe(const ftl_config *config);

/*
 * Whether the tables of the full drive fit in this machine's memory. If not, the drive still
 * starts, since they grow as it is written, and `error` is a warning to show.
 */
FTL_API bool ftl_config_fits_in_memory(const ftl_config *config, ftl_error *error);

FTL_API void ftl_config_free(ftl_config *config);

/* JSON for the caller to free(): "profiles" (name, summary) and "options" (the option table). */
FTL_API char *ftl_catalog(void);

/* Reads a time as a profile spells it, such as "1.5ms". The error calls it `name`. */
FTL_API bool ftl_parse_time(const char *name, const char *text, uint64_t *time_ns,
                            ftl_error *error);

/* Requests */

typedef enum ftl_op {
    FTL_READ,
    FTL_WRITE,
    FTL_TRIM,
    FTL_FLUSH,
    FTL_WRITE_ZEROES,
    FTL_FORMAT, /* discards everything, durably; takes no range and is left out of host.* */
    /*
     * Only with ftl.scheme=zoned, which has no FTL_TRIM. The offset is a zone's start, and the size
     * is ignored. The first two are durable once they complete; the others are left out of host.*.
     */
    FTL_RESET_ZONE,
    FTL_FINISH_ZONE,
    FTL_OPEN_ZONE,
    FTL_CLOSE_ZONE,
    FTL_OFFLINE_ZONE,
} ftl_op;

enum {
    FTL_FUA = 1,       /* complete only once the effect would survive a power cut */
    FTL_APPEND = 2,    /* a write that names a zone's start, and goes to its write pointer */
    FTL_ALL_ZONES = 4, /* a zone operation on every zone that it applies to, whatever the offset */
    /* A read or write whose data stays in the drive, as that of Verify or Copy does. */
    FTL_NO_LINK = 8,
    FTL_COMPARE = 16, /* a read whose data is compared with the host's, which crosses the link */
    FTL_UNCORRECTABLE = 32, /* Write Zeroes, after which reads of the range fail until a change */
    FTL_ONLY_WAIT = 64, /* a format that discards nothing, but waits for what ftl_manage() did */
    /* Of a flush, with FDP: write the buffer out, and then give the handle a fresh reclaim unit. */
    FTL_NEXT_UNIT = 1 << 8,
    /*
     * A format with FUA also erases the flash, and leaves the drive as new but for its wear. That
     * needs a drive with no request outstanding, and a call from outside a completion.
     */
    FTL_SECURE_ERASE = FTL_FUA,
};

typedef enum ftl_status {
    FTL_OK,
    FTL_OUT_OF_RANGE,
    /* Empty, unaligned to a sector, larger than FTL_MAX_TRANSFER_BYTES, of an unknown kind,
     * with an unknown flag, or arriving later than is allowed. */
    FTL_INVALID,
    FTL_POWERED_OFF,
    /* These two come with a completion. */
    FTL_UNREADABLE, /* a read failed; or a write or trim of part of a map unit that is lost */
    FTL_READ_ONLY,  /* the drive has run out of good blocks */
    /* So do these, which are the Zoned Namespace command set's. The request has changed nothing. */
    FTL_ZONE_BOUNDARY_ERROR, /* a write beyond the zone's capacity */
    FTL_ZONE_IS_FULL,
    FTL_ZONE_IS_READ_ONLY,
    FTL_ZONE_IS_OFFLINE,
    FTL_ZONE_INVALID_WRITE, /* not at the write pointer */
    FTL_TOO_MANY_ACTIVE_ZONES,
    FTL_TOO_MANY_OPEN_ZONES,
    FTL_ZONE_INVALID_TRANSITION,
    FTL_ABORTED, /* comes with the completion of a request that ftl_abort() named */
    /* These come with the completion of a request that a fault has struck. It has changed nothing.
     */
    FTL_FAILED,
    FTL_FAILED_FOR_NOW, /* the host may try again */
    FTL_UNANSWERED, /* a host must get no answer, not even to an abort, until it resets the drive */
    FTL_SANITIZING, /* no request or order is taken until the sanitize has ended */
    /* Only ftl_manage() gives these. */
    FTL_NO_SUCH_NAMESPACE, /* or for a new one, the NSID is taken or out of range */
    FTL_NO_SUCH_FORMAT,
    FTL_NO_CAPACITY,
    FTL_BUSY,      /* requests to what it would discard are outstanding */
    FTL_NOT_READY, /* a recovery or a secure erase has yet to end */
    FTL_TEST_IS_RUNNING,
} ftl_status;

#define FTL_MAX_TRANSFER_BYTES (UINT64_C(1) << 28) /* of one read or write */

typedef struct ftl_request {
    ftl_op op;
    uint32_t flags;
    uint64_t offset_bytes;
    uint64_t size_bytes;
    /* Valid until completion. NULL writes zeroes or discards what is read, in the same time. */
    void *data;
    void *context; /* handed back on completion */
} ftl_request;

#define FTL_MAX_FLOWS 1024
#define FTL_MAX_HANDLES 16

/* A request that later releases may add fields to. Whatever is not set must be zero. */
typedef struct ftl_sized_request {
    uint32_t size; /* sizeof(ftl_sized_request) */
    uint32_t flow; /* whose it is: a tenant, a job or a queue. Below FTL_MAX_FLOWS */
    ftl_request request;
    uint64_t handle; /* of FDP, for a write or FTL_NEXT_UNIT: 0, or below fdp.handles */
} ftl_sized_request;

typedef enum ftl_cause {
    FTL_CAUSE_CELL,
    FTL_CAUSE_BUS,
    FTL_CAUSE_HOST_IO,
    FTL_CAUSE_GC,
    FTL_CAUSE_MAP,
    FTL_CAUSE_BUFFER,
    FTL_CAUSE_CONTROLLER,
    FTL_CAUSE_LINK,
    FTL_CAUSE_RECLAIM, /* read reclaim and refresh */
} ftl_cause;

typedef struct ftl_completion {
    void *context;
    ftl_status status;
    uint64_t arrival_ns;
    uint64_t completion_ns;
    const uint64_t *causes_ns;    /* indexed by ftl_cause; sums to the latency */
    uint64_t failed_offset_bytes; /* with FTL_UNREADABLE: the first sector that failed */
    uint64_t offset_bytes;        /* the request's; or where an append has put its data */
} ftl_completion;

/* A completion may change the drive only by ftl_submit(), with an arrival no later than now. */
typedef void ftl_completion_fn(void *owner, const ftl_completion *completion);

/* The drive */

typedef struct ftl_drive ftl_drive;

#define FTL_NEVER UINT64_MAX
#define FTL_MAX_TIME_NS (UINT64_C(1) << 62) /* no arrival may be later */

/* An empty drive at time 0. It keeps its own copy of the resolved configuration. */
FTL_API ftl_drive *ftl_drive_create(const ftl_config *config, uint64_t seed,
                                    ftl_completion_fn *on_completion, void *owner,
                                    ftl_error *error);

/* Requests still in flight never complete. */
FTL_API void ftl_drive_free(ftl_drive *drive);

/*
 * Advances to `arrival_ns` and accepts the request. Overlapping requests take effect in the order
 * of submission. An arrival in the past counts the time since as waiting outside the drive, so an
 * owner with a long backlog need not submit it all at once.
 *
 * A request that is refused is counted as an error and never completes. One that is accepted
 * completes from a later ftl_run_until() or ftl_submit(), never from this call.
 */
FTL_API ftl_status ftl_submit(ftl_drive *drive, const ftl_request *request, uint64_t arrival_ns);

/*
 * The same for any flow; ftl_submit() uses flow 0. Where host.arbitration lets one flow's request
 * pass another's, they take effect in the order in which they enter the drive. A field that this
 * release does not know makes the request FTL_INVALID, unless it is zero.
 */
FTL_API ftl_status ftl_submit_sized(ftl_drive *drive, const ftl_sized_request *request,
                                    uint64_t arrival_ns);

/*
 * The host has given up on the outstanding requests with this context, if there are any. Each
 * counts at once as an error, and as aborted. The drive still does their work, and needs their
 * data.
 */
FTL_API void ftl_abort(ftl_drive *drive, const void *context);

#define FTL_MAX_NAME_BYTES 64
#define FTL_MAX_WEIGHT 65535

/*
 * Names a flow before its first request, and gives it a weight from 1 up, which is its share under
 * host.arbitration=weighted. Otherwise flow 0 is "flow1", and so on, with a weight of 1. Once two
 * flows have been named or used, the result has the figures of each.
 *
 * A name is unique, and is UTF-8 with no dot, no control character and no space at either end.
 */
FTL_API bool ftl_name_flow(ftl_drive *drive, uint32_t flow, const char *name, uint32_t weight,
                           ftl_error *error);

/* Runs every event due at or before `now_ns`. FTL_NEVER runs until none is left. */
FTL_API void ftl_run_until(ftl_drive *drive, uint64_t now_ns);

/* Runs through the next instant at which a request completes, and returns it; FTL_NEVER if none is
 * outstanding. */
FTL_API uint64_t ftl_run_until_completion(ftl_drive *drive);

/* When the next event is due, or FTL_NEVER. */
FTL_API uint64_t ftl_next_event(const ftl_drive *drive);

/* A hint that a request at this offset comes soon. It speeds up the host and changes no result. */
FTL_API void ftl_prefetch(const ftl_drive *drive, uint64_t offset_bytes);

/* Flexible Data Placement, with fdp.handles above 0 */

/* A reclaim unit is one block in each plane. Both are 0 without FDP, or for no such handle. */
FTL_API uint64_t ftl_reclaim_unit_bytes(const ftl_drive *drive);
FTL_API uint64_t ftl_reclaim_unit_left_bytes(const ftl_drive *drive, uint32_t handle);

typedef struct ftl_placement_event {
    enum {
        FTL_UNIT_NOT_FILLED, /* FTL_NEXT_UNIT left a reclaim unit that had been begun */
        FTL_UNIT_FILLED,     /* so the handle has moved on by itself */
        FTL_DATA_MOVED,      /* by GC, out of an initially isolated handle's reclaim unit */
    } kind;
    uint32_t handle;
    uint64_t moved_bytes, offset_bytes; /* of FTL_DATA_MOVED: how much, and one place in it */
} ftl_placement_event;

/* The callback for FDP's events. It must not use the drive. */
typedef void ftl_placement_fn(void *context, const ftl_placement_event *event);

/* Reports each event from now on. `on_event` may be NULL. */
FTL_API void ftl_watch_placement(ftl_drive *drive, ftl_placement_fn *on_event, void *context);

/* Zones */

typedef enum ftl_zone_state {
    FTL_ZONE_EMPTY,
    FTL_ZONE_IMPLICITLY_OPEN,
    FTL_ZONE_EXPLICITLY_OPEN,
    FTL_ZONE_CLOSED,
    FTL_ZONE_FULL,
    FTL_ZONE_READ_ONLY,
    FTL_ZONE_OFFLINE,
} ftl_zone_state;

typedef struct ftl_zone {
    uint64_t offset_bytes, capacity_bytes;
    /* From its start to its write pointer; a finish adds nothing. The rest reads as zeroes. */
    uint64_t written_bytes;
    ftl_zone_state state;
} ftl_zone;

/* The number of zones, each of zoned.size; 0 unless ftl.scheme=zoned. */
FTL_API uint64_t ftl_zone_count(const ftl_drive *drive);

/* Describes a zone after the requests decoded so far. Returns false if there is no such zone. */
FTL_API bool ftl_zone_report(const ftl_drive *drive, uint64_t index, ftl_zone *zone);

/*
 * Namespaces and management
 *
 * A request has the drive's own addresses. A new drive is one namespace with those same addresses;
 * once it is divided, ftl_locate() gives them.
 */

#define FTL_MAX_NAMESPACES 32
#define FTL_ALL_NAMESPACES 0
#define FTL_NOWHERE UINT64_MAX
#define FTL_MAX_OVERWRITES 16
#define FTL_WHOLE_PROGRESS 65536

typedef struct ftl_namespace {
    uint64_t size_bytes;
    uint64_t capacity_bytes; /* what it takes of the drive: its size, rounded up */
    uint64_t lba_bytes;
    uint64_t generation; /* tells it from earlier ones with its NSID */
    uint64_t is_attached;
    /* With FDP: its reclaim unit handles, at four bits each. A count of 0 stands for all. */
    uint64_t handle_count, handles;
} ftl_namespace;

static inline uint32_t ftl_namespace_handle(const ftl_namespace *self, uint32_t index)
{
    return self->handle_count ? (uint32_t)(self->handles >> 4 * index & 15) : index;
}

typedef enum ftl_action {
    FTL_CREATE_NAMESPACE, /* takes all fields but `passes`; on a zoned drive, the whole capacity */
    FTL_DELETE_NAMESPACE,
    FTL_FORMAT_NAMESPACE, /* takes `lba_bytes` */
    FTL_SANITIZE,         /* overwrites the flash `passes` times, and then erases it */
    FTL_ATTACH_NAMESPACE,
    FTL_DETACH_NAMESPACE,
    FTL_START_SHORT_TEST,
    FTL_START_EXTENDED_TEST,
    FTL_ABORT_TEST,
    FTL_RESET_CONTROLLER, /* which ends a short test */
} ftl_action;

typedef struct ftl_order {
    ftl_action action;
    uint64_t nsid; /* or FTL_ALL_NAMESPACES */
    uint64_t size_bytes, lba_bytes, passes, handle_count, handles;
} ftl_order;

/*
 * Carries out an order at the drive's present time, or refuses it and changes nothing. No power cut
 * undoes it. Discarded data can never be read again, and the next save takes it out of the image.
 * A sanitize or a self-test only starts. On a zoned drive, follow the first three with FTL_FORMAT,
 * which resets the zones.
 */
FTL_API ftl_status ftl_manage(ftl_drive *drive, const ftl_order *order);

/* An order as one line of text, as a recording has it. The second returns false for other text. */
#define FTL_ORDER_TEXT_BYTES 160
FTL_API void ftl_order_to_text(const ftl_order *order, char text[FTL_ORDER_TEXT_BYTES]);
FTL_API bool ftl_order_from_text(const char *text, ftl_order *order);

FTL_API uint32_t ftl_most_namespaces(const ftl_drive *drive);
FTL_API bool ftl_allows_sector(const ftl_drive *drive, uint64_t lba_bytes);

/* Whether the drive has anything but one namespace of its whole capacity. */
FTL_API bool ftl_is_divided(const ftl_drive *drive);

/* NULL if there is no such namespace. What it points to lasts until the next order. */
FTL_API const ftl_namespace *ftl_find_namespace(const ftl_drive *drive, uint32_t nsid);
FTL_API uint64_t ftl_namespace_used_bytes(const ftl_drive *drive, uint32_t nsid);

/* The drive's address of a namespace's byte, or FTL_NOWHERE; and how many follow on there. */
FTL_API uint64_t ftl_locate(const ftl_drive *drive, uint32_t nsid, uint64_t offset_bytes,
                            uint64_t *run_bytes);

/* The reverse. Returns the NSID, or 0 if the byte is in no namespace. */
FTL_API uint32_t ftl_namespace_at(const ftl_drive *drive, uint64_t drive_bytes,
                                  uint64_t *offset_bytes);

typedef struct ftl_sanitize_status {
    uint64_t completed; /* in the drive's life */
    bool is_running;
    bool is_untouched; /* nothing was written since the last one, or since the drive was new */
    uint32_t progress; /* below FTL_WHOLE_PROGRESS */
    uint32_t passes_done;
} ftl_sanitize_status;

FTL_API ftl_sanitize_status ftl_sanitize_report(const ftl_drive *drive);

typedef enum ftl_test_outcome {
    FTL_TEST_PASSED,
    FTL_TEST_FAILED,
    /* The test was ended early: */
    FTL_TEST_ABORTED,
    FTL_TEST_RESET,
    FTL_TEST_NAMESPACE_REMOVED,
    FTL_TEST_FORMATTED,
    FTL_TEST_SANITIZED,
} ftl_test_outcome;

typedef struct ftl_test_result {
    uint64_t is_extended, outcome, power_on_ns;
    uint64_t failed_nsid, failed_lba; /* with FTL_TEST_FAILED */
} ftl_test_result;

#define FTL_KEPT_TESTS 20

typedef struct ftl_test_status {
    bool is_running, is_extended;
    uint32_t progress;   /* below FTL_WHOLE_PROGRESS */
    uint64_t nominal_ns; /* about what an extended test of a full drive takes */
    uint32_t result_count;
    const ftl_test_result *results; /* newest first; they last until the drive next runs */
} ftl_test_status;

FTL_API ftl_test_status ftl_test_report(const ftl_drive *drive);

/* Bytes for the owner's own use, such as a log of events. They start as zeroes; images keep them.
 */
#define FTL_NOTES_BYTES 3072
FTL_API uint8_t *ftl_owners_notes(ftl_drive *drive);

/* Images */

enum {
    FTL_IMAGE_THROW_AWAY = 1, /* never change the image, which other such drives may share */
    FTL_IMAGE_IN_MEMORY = 2,  /* the same, and read all of it in, so that the drive may be forked */
};

/*
 * As ftl_drive_create(), for a drive that lives in an image file, which is made if it is absent.
 * An image that is damaged, newer, in use or of another geometry or scheme is refused, and left as
 * it is. If the image was saved after a power cut, the drive starts by recovering.
 */
FTL_API ftl_drive *ftl_drive_open(const ftl_config *config, uint64_t seed, const char *path,
                                  unsigned flags, ftl_completion_fn *on_completion, void *owner,
                                  ftl_error *error);

/* Whether nothing was ever written to it. Only such a drive can be preconditioned. */
FTL_API bool ftl_drive_is_new(const ftl_drive *drive);

/* Something to tell the user, such as the keys that the image carries, or NULL. */
FTL_API const char *ftl_drive_note(const ftl_drive *drive);

/*
 * Saves the drive to its image, if it has one to keep. Whatever happens, the file holds either this
 * state or the last. A drive with power first completes its requests and writes its buffer out,
 * which takes virtual time.
 */
FTL_API bool ftl_drive_save(ftl_drive *drive, ftl_error *error);

/* The same for any drive, to a new image that replaces whatever is at `path`. */
FTL_API bool ftl_drive_save_as(ftl_drive *drive, const char *path, ftl_error *error);

typedef void ftl_range_fn(void *context, uint64_t offset_bytes, uint64_t size_bytes);

/*
 * Visits ranges, in rising order, outside which an idle drive with an empty buffer holds only
 * zeroes. The time that it takes follows the data on flash, and not the capacity. `visit` may read.
 */
FTL_API void ftl_visit_data(ftl_drive *drive, ftl_range_fn *visit, void *context);

/* Power */

/*
 * Cuts the power at the drive's present time. Requests in flight never complete, programs and
 * erases in progress are torn, and an unprotected buffer is lost. Refused with media.data=none.
 */
FTL_API bool ftl_cut_power(ftl_drive *drive, ftl_error *error);

/* After a cut: recovers from what is on flash. Requests wait for the time that this takes. */
FTL_API void ftl_power_on(ftl_drive *drive);

/*
 * Makes all data older at once, as if the drive had lain on a shelf at errors.temperature. It is
 * refused if nothing depends on age, or if data would pass the range of errors.model.
 */
FTL_API bool ftl_shelve(ftl_drive *drive, uint64_t duration_ns, ftl_error *error);

/* One of NVMe's power states. In one that is not operational, the first request wakes the drive. */
typedef struct ftl_power_state {
    uint64_t max_microwatts, entry_ns, exit_ns;
    bool is_operational;
} ftl_power_state;

/* Returns false if there is no such state. A drive without power.idle describes none. */
FTL_API bool ftl_describe_power_state(const ftl_drive *drive, uint32_t state,
                                      ftl_power_state *description);

/* Enters a state at the drive's present time. Every drive takes state 0. */
FTL_API bool ftl_set_power_state(ftl_drive *drive, uint32_t state, ftl_error *error);

#define FTL_MAX_APST_MS 0xffffff

/*
 * Sets one entry of the table of autonomous transitions: after `idle_ms` with no request in state
 * `from`, the drive enters `to`, a deeper and non-operational one. A time of 0 clears the entry.
 */
FTL_API bool ftl_set_apst(ftl_drive *drive, uint32_t from, uint32_t to, uint32_t idle_ms,
                          ftl_error *error);

#define FTL_ZERO_CELSIUS 273150 /* in millikelvin */

/* Injected faults */

#define FTL_MAX_FAULT_BYTES 4000

/* Whether a drive of the resolved configuration would take a spec such as "error,op=flush,nth=3".
 */
FTL_API bool ftl_check_fault(const ftl_config *config, const char *spec, ftl_error *error);

/* Arms a fault for the requests that are submitted from now on. Its times count from now. */
FTL_API bool ftl_arm_fault(ftl_drive *drive, const char *spec, ftl_error *error);

/* Ends all faults. The sectors that they have damaged stay so until they are rewritten. */
FTL_API void ftl_clear_faults(ftl_drive *drive);

typedef enum ftl_failure { FTL_NO_FAILURE, FTL_FATAL, FTL_UNPLUGGED } ftl_failure;

/* Returns, once, a failure of the whole drive. The owner has to act it out towards its host. */
FTL_API ftl_failure ftl_take_failure(ftl_drive *drive);

/* When a fault will next fail the drive or change its health with no request; or FTL_NEVER. */
FTL_API uint64_t ftl_next_fault(const ftl_drive *drive);

/* Ageing. These run with timing off, before the first request, and are left out of the figures. */

/* `expected_bytes` is an estimate and may grow. It must not use the drive. */
typedef void ftl_progress_fn(void *context, uint64_t written_bytes, uint64_t expected_bytes);

/*
 * `mode` is "none", "fill" or "steady". The data written is zeroes. `progress` may be NULL. Refused
 * if the full drive's tables would not fit in memory.
 */
FTL_API bool ftl_precondition(ftl_drive *drive, const char *mode, ftl_progress_fn *progress,
                              void *context, ftl_error *error);

/*
 * The same, with the same outcome. A large drive's steady state is taken from `folder` if it is
 * there, and otherwise left there as an image. Use one folder for each build of this library, or
 * NULL.
 */
FTL_API bool ftl_precondition_cached(ftl_drive *drive, const char *mode, const char *folder,
                                     ftl_progress_fn *progress, void *context, ftl_error *error);

/*
 * For an owner that ages the drive with a load of its own: makes all that has completed so far
 * part of the ageing, whose mode becomes "load", and starts the figures and ftl_health() afresh.
 */
FTL_API void ftl_count_as_ageing(ftl_drive *drive, double write_amplification);

/*
 * Writes zeroes to those map units of the range that hold no data yet. On a divided drive the range
 * is in the first attached namespace. Map caches start cold. A
 * zone is written from its write pointer up to the range's end, unless a write would be refused.
 */
FTL_API void ftl_place(ftl_drive *drive, uint64_t offset_bytes, uint64_t size_bytes);

/*
 * The same for ranges in bytes, written "OFFSET+SIZE;OFFSET+SIZE", with progress. Refused if one is
 * malformed or beyond the drive, or if they fill most of a drive whose tables do not fit in memory.
 */
FTL_API bool ftl_place_ranges(ftl_drive *drive, const char *ranges, ftl_progress_fn *progress,
                              void *context, ftl_error *error);

/* Figures */

typedef struct ftl_counter {
    const char *name; /* its path in a result, such as "host.read.latency_ns.p99" */
    bool is_real;     /* which of the two values holds it */
    uint64_t integer;
    double real;
} ftl_counter;

typedef void ftl_counter_fn(void *context, const ftl_counter *counter);

/* Visits every figure of the result but those of flows and phases, in a fixed order. */
FTL_API void ftl_visit_counters(ftl_drive *drive, ftl_counter_fn *visit, void *context);

/* Starts the result's figures afresh. Wear and ftl_health() are not affected. */
FTL_API void ftl_reset_counters(ftl_drive *drive);

/*
 * Leaves the time between the two calls out of the figures, with all that completes in it. Figures
 * that are read in between still include it. A reset ends a pause; a repeated call does nothing.
 */
FTL_API void ftl_pause_counters(ftl_drive *drive);
FTL_API void ftl_resume_counters(ftl_drive *drive);

/*
 * While `is_left_out`, the requests of a known flow that complete are in no figure of the host's,
 * a flow's or a phase's, nor in the log. The flash's work for them counts. No recording shows this.
 */
FTL_API void ftl_leave_out_flow(ftl_drive *drive, uint32_t flow, bool is_left_out);

#define FTL_MAX_PHASES 1000

/*
 * Ends the phase that is on, if any, and starts one with figures of its own. A request counts in
 * the phase in which it completes. The name follows the rules of a flow's. A reset forgets the
 * phases that have ended, and starts the present one afresh.
 */
FTL_API bool ftl_start_phase(ftl_drive *drive, const char *name, ftl_error *error);

/* The text of result.json, for the caller to free(). */
FTL_API char *ftl_result(ftl_drive *drive);

/*
 * Makes the drive keep its details, with all that the dies do between the two times, which count
 * from the first request. Call it before that. It slows the host a little, and changes no result.
 */
FTL_API void ftl_observe(ftl_drive *drive, uint64_t from_ns, uint64_t to_ns);

/* Returns details.json, for the caller to free(): an observed run over time, by die and so on. */
FTL_API char *ftl_details(ftl_drive *drive);

/* What SMART reports: totals since the drive was made or aged, and its present state. */
typedef enum ftl_health_item {
    FTL_HEALTH_HOST_READS,
    FTL_HEALTH_HOST_WRITES,
    FTL_HEALTH_HOST_BYTES_READ,
    FTL_HEALTH_HOST_BYTES_WRITTEN,
    FTL_HEALTH_MEDIA_BYTES_READ,
    FTL_HEALTH_MEDIA_BYTES_WRITTEN,
    FTL_HEALTH_UNALIGNED_WRITES, /* that start inside a map unit */
    FTL_HEALTH_BUSY_NS,          /* with at least one request outstanding */
    FTL_HEALTH_USED_BYTES,       /* of the capacity, on flash now */
    FTL_HEALTH_BLOCKS,
    FTL_HEALTH_FREE_BLOCKS,
    FTL_HEALTH_MIN_ERASES,
    FTL_HEALTH_MAX_ERASES,
    FTL_HEALTH_TOTAL_ERASES,
    FTL_HEALTH_RATED_ERASES, /* of one dense block */
    FTL_HEALTH_POWER_CUTS,
    FTL_HEALTH_POWER_CYCLES,
    FTL_HEALTH_POWER_ON_NS,
    FTL_HEALTH_MEDIA_ERRORS,
    FTL_HEALTH_BAD_BLOCKS, /* from the factory, and grown */
    FTL_HEALTH_GROWN_BAD_BLOCKS,
    FTL_HEALTH_SPARE_PERCENT, /* of a new drive's reserve, in the worst plane */
    FTL_HEALTH_READ_ONLY,
    FTL_HEALTH_READ_RETRIES,
    FTL_HEALTH_ALLOCATED_BYTES, /* written and not trimmed since, on flash yet or not */
    FTL_HEALTH_PROTECTED_CUTS,  /* power cuts that buffer.protected covered */
    FTL_HEALTH_LOSSY_CUTS,      /* those that lost writes or trims from an unprotected buffer */
    FTL_HEALTH_PERCENT_USED,    /* of rated life, by the dense blocks or the SLC cache, if more */
    FTL_HEALTH_MEDIA_BYTES_ERASED,
    FTL_HEALTH_STRIKES, /* of injected faults, since the drive was opened */
    FTL_HEALTH_POWER_STATE,
    FTL_HEALTH_MILLIKELVIN, /* 0 without thermal.rise_per_watt */
    FTL_HEALTH_IS_THROTTLED,
    /* These count from when the drive was opened. */
    FTL_HEALTH_THROTTLES,
    FTL_HEALTH_THROTTLED_NS,
    FTL_HEALTH_WARNING_NS, /* from thermal.warning up, and below thermal.critical */
    FTL_HEALTH_CRITICAL_NS,
} ftl_health_item;

FTL_API uint64_t ftl_health(ftl_drive *drive, ftl_health_item item);

/* Conformance */

/* `changes` has the keys in which a trial's drive differs, as "key=value key=value". */
typedef void ftl_trial_fn(void *context, const char *changes, uint32_t cuts);

typedef enum ftl_verdict { FTL_CONFORMS, FTL_DOES_NOT_CONFORM, FTL_CANNOT_BE_TRIED } ftl_verdict;

/*
 * Runs one of an endless row of seeded trials, on a tiny drive with the resolved configuration's
 * scheme, policies and features: requests, power cuts, restarts and failing blocks, checked against
 * a plain array. It replaces the file `scratch`. A broken invariant or rule stops the program, so
 * `on_start` is told first what is being tried.
 */
FTL_API ftl_verdict ftl_conform(const ftl_config *config, uint64_t trial, const char *scratch,
                                ftl_trial_fn *on_start, void *context, ftl_error *error);

/* Recording */

/*
 * Starts saving every request to `path`. Call it after preconditioning and before the first
 * request. It also saves the ranges that are placed from then on.
 */
FTL_API bool ftl_record_start(ftl_drive *drive, const char *path, ftl_error *error);

/* Ends the recording, and reports any write that failed since it started. */
FTL_API bool ftl_record_finish(ftl_drive *drive, ftl_error *error);

/*
 * Starts writing a line of CSV to `path` for each request that the figures count, as it completes.
 * A reset empties the file, unless that is a pipe.
 */
FTL_API bool ftl_log_start(ftl_drive *drive, const char *path, ftl_error *error);

/* Ends the log, if there is one, and reports any write that failed since it started. */
FTL_API bool ftl_log_finish(ftl_drive *drive, ftl_error *error);

#ifdef __cplusplus
}
#endif

#endif
