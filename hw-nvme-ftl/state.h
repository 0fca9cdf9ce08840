/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the device holds. device.h has the functions that work on it. */
#ifndef HW_NVME_FTL_STATE_H
#define HW_NVME_FTL_STATE_H

#include "hw/nvme/nvme.h"
#include "qemu/notify.h"
#include "qemu/timer.h"

#include <nvme-ftl.h>

#define TYPE_NVME_FTL "nvme-ftl"
OBJECT_DECLARE_SIMPLE_TYPE(NvmeFtl, NVME_FTL)

enum { NVME_FTL_LOGGED_ERRORS = 64, NVME_FTL_SPARE_THRESHOLD_PERCENT = 10 };
enum { NVME_FTL_COPY_BYTES = 16 << 20, NVME_FTL_COPY_RANGES = 128 }; /* the most for a command */

/* A command that is inside the drive. It outlives its NvmeRequest if that is cancelled. */
typedef struct NvmeFtlRequest {
    NvmeFtl *device;
    NvmeRequest *command; /* NULL once cancelled */
    unsigned unfinished;  /* drive requests, plus one until nvme_ftl_request_end() */
    uint16_t status;
    uint8_t handle;          /* of FDP, for what is submitted next */
    void *data;              /* freed with the request */
    uint32_t read_bytes;     /* of `data`, for the host on completion */
    uint32_t compared_bytes; /* of `data`, which the host's own follow */
    ftl_request then;        /* a copy's write, if its size is not 0 */
    bool is_append, is_format, is_refused_by_zone;
    bool is_unanswered;    /* it is held, as one more that is unfinished, until it is cancelled */
    uint64_t offset_bytes; /* of its last completion */
    uint64_t fetch_delay_ns;
    uint64_t history_number; /* from 1; 0 unless it is in the history */
    QLIST_ENTRY(NvmeFtlRequest) link;
    QSIMPLEQ_ENTRY(NvmeFtlRequest) next_copy;
} NvmeFtlRequest;

typedef struct NvmeFtlHistory {
    FILE *events, *data; /* NULL unless it is kept */
    char *console;
    uint64_t commands, last_ns;
} NvmeFtlHistory;

typedef enum NvmeFtlCutKind {
    NVME_FTL_CUT_NEVER,
    NVME_FTL_CUT_AT_TIME,
    NVME_FTL_CUT_AT_WRITE,
    NVME_FTL_CUT_AT_FLUSH,
} NvmeFtlCutKind;

typedef struct NvmeFtlCut {
    NvmeFtlCutKind kind;
    uint64_t left; /* commands, or nanoseconds from `armed_ns` */
    bool is_armed;
    uint64_t armed_ns;
} NvmeFtlCut;

typedef struct NvmeFtlPolledQueue NvmeFtlPolledQueue;

typedef struct NvmeFtlPause {
    bool is_paused;
    uint64_t end_ns; /* or FTL_NEVER */
    bool has_counted;
    uint64_t first_counted_ns; /* the arrival from which the details' times count */
} NvmeFtlPause;

typedef struct NvmeFtlFaults {
    bool are_armed; /* those of the property */
    bool has_had_any;
    bool is_fatal;        /* nothing is answered until a reset */
    bool is_read_only;    /* as SMART last said */
    MemoryRegion absence; /* over the registers of a drive without its link */
} NvmeFtlFaults;

typedef struct NvmeFtlProgress {
    QEMUTimer *timer; /* of the wall clock; NULL until the job starts */
    int64_t next_report_wall_ms;
    uint64_t start_ns, requests, bytes;
    bool is_found; /* the guest has sent an admin command */
} NvmeFtlProgress;

typedef struct NvmeFtlLateness {
    uint64_t requests;
    uint64_t drive_ns;
    uint64_t total_ns;
    uint64_t max_ns;
    uint64_t by_bit_length[64];
} NvmeFtlLateness;

enum { NVME_FTL_MOST_COUNTED_CPUS = 16 };

typedef struct NvmeFtlCpuLoad {
    bool is_counting; /* there was a sample since the last reset or pause */
    uint64_t time_ns, sampled_ns;
    uint64_t drive_busy_ns, sampled_drive_ns;
    uint64_t skipped_ns, sampled_skipped_ns; /* over busy waits */
    int64_t executed[NVME_FTL_MOST_COUNTED_CPUS], sampled[NVME_FTL_MOST_COUNTED_CPUS];
} NvmeFtlCpuLoad;

enum { NVME_FTL_ENDURANCE_GROUP = 1, NVME_FTL_LOGGED_FDP_EVENTS = 63 };

typedef struct NvmeFtlFdpEvents {
    NvmeFdpEvent all[NVME_FTL_LOGGED_FDP_EVENTS]; /* oldest first */
    uint32_t count;
} NvmeFtlFdpEvents;

typedef struct NvmeFtlFdp {
    uint32_t handles; /* 0 without FDP */
    bool is_directive_off[FTL_MAX_NAMESPACES];
    uint8_t enabled_events[FTL_MAX_HANDLES];
    NvmeFtlFdpEvents events[2]; /* the controller's, and the host's */
} NvmeFtlFdp;

typedef struct NvmeFtlZones {
    NvmeIdNsZoned id;
    bool *is_change_known; /* by zone: the host has read of its retirement */
} NvmeFtlZones;

enum { NVME_FTL_FEATURE_APST = 0x0c, NVME_FTL_APST_ENTRIES = 32 };

typedef struct NvmeFtlApst {
    bool is_enabled;
    uint64_t entries[NVME_FTL_APST_ENTRIES]; /* as the host gave them */
} NvmeFtlApst;

typedef struct NvmeFtlPowerStates {
    bool exist, has_temperature;
    uint8_t workload_hint;
    NvmeFtlApst apst;
} NvmeFtlPowerStates;

/* What the device keeps in the drive's notes, and so in images. Numbers are little-endian. */
typedef struct NvmeFtlNotes {
    uint32_t sanitize_dword10; /* of the last one */
    uint16_t generation;       /* of the event log */
    uint8_t awaits_sanitize, reserved;
    uint8_t events[FTL_NOTES_BYTES - 8];
} NvmeFtlNotes;

typedef struct NvmeFtlEvents {
    GByteArray *context; /* the log as the host is reading it, or NULL */
    bool has_logged_start, has_new;
} NvmeFtlEvents;

typedef struct NvmeFtlTelemetry {
    GByteArray *data; /* as the host last had it captured, or NULL */
    uint8_t generation;
} NvmeFtlTelemetry;

typedef struct NvmeFtlFile {
    char *path;
    bool is_open;
    int fd;
} NvmeFtlFile;

struct NvmeFtl {
    NvmeCtrl controller;
    NvmeNamespace namespaces[FTL_MAX_NAMESPACES]; /* by NSID less one */
    uint32_t namespace_count;
    BlockBackend *no_backend; /* an empty one, for the stock controller to drain and flush */

    struct {
        char *profile;
        char *set;
        char *plugin;
        char *precondition;
        char *place;
        char *record;
        char *log;
        char *image;
        char *save_as; /* an image of the drive as it is when QEMU ends, with its power on unless
                          cut */
        char *steady_cache;
        char *power_cut;
        char *fault;
        char *forked_cuts;
        char *history;
        uint64_t seed;
        uint64_t timeline_from_ns, timeline_to_ns;
        bool throw_away;
        bool cut_from_reset; /* the cut and the faults count from the first reset of the counters */
        bool cut_after_fault; /* at the next flush or FUA, or as the faults end */
        bool progress;
    } options;

    ftl_config *config;
    ftl_drive *drive;
    QEMUTimer *timer;
    uint64_t kicked_ns;   /* when the doorbell rang that the timer answers, or FTL_NEVER */
    uint64_t shutdown_ns; /* when the host last shut the controller down */
    NvmeFtlCut cut;
    NvmeFtlHistory history;
    bool in_timer;
    bool is_cut_off;    /* nothing passes between the host and the drive any more */
    bool write_through; /* the host has turned the write cache off */
    QLIST_HEAD(, NvmeFtlRequest) requests;
    QSIMPLEQ_HEAD(, NvmeFtlRequest) copies_read; /* whose writes are due */
    GByteArray *counters_page;                   /* as of the last read at offset 0 */
    NvmeErrorLog errors[NVME_FTL_LOGGED_ERRORS];
    uint64_t error_count;
    const NvmeCmd *log_command; /* that the log page being built is for */
    NvmeFtlEvents events;
    NvmeFtlTelemetry telemetry;
    NvmeFtlZones zones;

    QLIST_HEAD(, NvmeFtlPolledQueue) polled_queues;
    NvmeFtlFdp fdp;
    NvmeFtlPause pause;
    NvmeFtlPowerStates power_states;
    char phase[FTL_MAX_NAME_BYTES + 1];
    ftl_error refusal; /* the last, of a phase or a fault */
    NvmeFtlFaults faults;
    bool is_flow_named[FTL_MAX_FLOWS];
    NvmeFtlProgress progress;
    NvmeFtlLateness lateness;
    NvmeFtlCpuLoad cpu_load;
    NvmeFtlFile cpu_load_file;
    NvmeFtlFile result_file;
    NvmeFtlFile details_file;
    NvmeFtlFile lateness_file;
    Notifier on_exit;
};

#endif
