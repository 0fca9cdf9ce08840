/* SPDX-License-Identifier: MIT */
/*
 * What programs in a guest rely on: the counters log page, our admin commands, and the port to the
 * host. Numbers are little-endian. docs/reference/log-pages.md describes the page.
 */
#ifndef NVME_FTL_GUEST_ABI_H
#define NVME_FTL_GUEST_ABI_H

#include <stdint.h>

enum {
    FTL_LOG_COUNTERS = 0xd9,
    FTL_LOG_EXTENTS = 0xda,
    FTL_ADMIN_RESET_COUNTERS = 0xc0,
    FTL_ADMIN_START_PHASE = 0xc1, /* its data is the name */
    FTL_ADMIN_REFUSAL = 0xc2, /* its data is why the last phase, fault or shelving was refused */
    FTL_ADMIN_CUT_POWER = 0xc4,
    FTL_ADMIN_FAULT = 0xc5, /* its data is a spec to arm, or "clear" */
    /*
     * For the nanoseconds in dwords 10 and 11, low half first. The completion's dwords 0 and 1 are
     * the nanoseconds since the first request that is counted.
     */
    FTL_ADMIN_PAUSE_COUNTERS = 0xc8,
    FTL_ADMIN_SHELVE = 0xc9,        /* its data is a time, as text of FTL_PHASE_TEXT_BYTES */
    FTL_CUT_POWER_KEY = 0x21545543, /* "CUT!" in dword 10, so that no stray command does it */
    FTL_PHASE_TEXT_BYTES = 512,     /* of a name or a refusal, padded with zeroes */
    FTL_FAULT_TEXT_BYTES = 4096,
    FTL_PHASE_MAY_JOIN = 1, /* in dword 10: the present phase's name changes nothing */
};

#define FTL_PAUSE_UNTIL_TOLD UINT64_MAX /* until another pause names an end, or a reset */

#define FTL_COUNTERS_MAGIC "NVME-FTL"
#define FTL_COUNTERS_VERSION 1

/* The header and the entries may grow at their ends, and counters be added, within a version. */
typedef struct FtlCountersHeader {
    char magic[8];
    uint32_t version;
    uint32_t header_bytes;
    uint32_t entry_bytes;
    uint32_t entry_count;
    uint8_t reserved[40];
} FtlCountersHeader;

enum { FTL_COUNTER_INTEGER, FTL_COUNTER_REAL };

typedef struct FtlCountersEntry {
    char name[68]; /* its path in a result, padded with at least one zero */
    uint32_t type;
    uint64_t value; /* unsigned, or the bits of an IEEE 754 double */
} FtlCountersEntry;

/* Where namespaces lie in the drive's own addresses. Entries past the last are zeroes. */
typedef struct FtlExtentsEntry {
    uint64_t nsid, namespace_bytes, drive_bytes, size_bytes;
} FtlExtentsEntry;

enum { FTL_EXTENTS_ENTRIES = 128 };

/* I/O ports of -device nvme-ftl-port, 32 bits wide unless they say otherwise. */
enum {
    FTL_PORT_BASE = 0x5f0,
    FTL_PORT_SPEED_UP = 0,    /* any write, of any width, applies the `speed` property */
    FTL_PORT_SLOW_CPU = 1,    /* a byte: 1 makes the CPU very slow, and 0 gives it its speed back */
    FTL_PORT_SAVE_BOOT = 2,   /* a byte: if it reads 1, a write saves the machine */
    FTL_PORT_END_FAULTS = 3,  /* a byte: any write ends every drive's faults, even a hung one's */
    FTL_PORT_ADDRESS_LOW = 4, /* of a buffer, in the writer's virtual memory */
    FTL_PORT_ADDRESS_HIGH = 8, /* its upper half */
    FTL_PORT_CLOCK_LOW = 4,    /* read: the drives' clock, in nanoseconds */
    FTL_PORT_CLOCK_HIGH = 8,   /* read: its upper half, as of the last read of the lower */
    FTL_PORT_SEND = 12,        /* write a size to send the buffer; read how much was taken */
    FTL_PORT_COUNT = 16,       /* and no more, as ACPI's ports start at 0x600 */
    FTL_PORT_MAX_SEND_BYTES = 1 << 16,
};

/* On the second serial line, a line of this says that a drive has gone; an empty one says stop. */
#define FTL_LINE_UNPLUGGED 'u'

/* -device nvme-ftl-host-files: its tag, and how the names of the streams in its root begin. */
#define FTL_HOST_FILES_TAG "host"
#define FTL_STREAM_PREFIX ".nvme-ftl-stream-"

#endif
