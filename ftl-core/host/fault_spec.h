/* SPDX-License-Identifier: MIT */
/* What a user asks of an injected fault, as in "error,op=flush,nth=3". */
#ifndef FTL_FAULT_SPEC_H
#define FTL_FAULT_SPEC_H

#include "media/settings.h"
#include "nvme-ftl.h"

enum fault_kind {
    FAULT_ERROR,
    FAULT_UNREADABLE,
    FAULT_CORRUPT,
    FAULT_LOST,
    FAULT_MISDIRECTED,
    FAULT_LYING_FLUSH,
    FAULT_SLOW,
    FAULT_HANG,
    FAULT_FATAL,
    FAULT_UNPLUG,
    FAULT_READ_ONLY,
    FAULT_FAILED_DIE,
};

#define FAULT_FACTOR_ONE (WHOLE / 100)

struct fault_range {
    uint64_t start_bytes, end_bytes; /* whole sectors */
};

struct fault_spec {
    enum fault_kind kind;
    unsigned ops;    /* a bit for each of FTL_READ, FTL_WRITE, FTL_TRIM and FTL_FLUSH */
    bool acts_alone; /* as its time comes, and so waits for no command */
    bool may_retry;
    uint64_t nth, at_ns;    /* 0 if they were not given */
    uint64_t count, for_ns; /* UINT64_MAX for no limit */
    uint64_t rate;          /* of WHOLE */
    uint64_t delay_ns, factor;
    uint32_t die;
    uint64_t nsid;              /* or 0 for any. Until it is armed, `ranges` are that one's own */
    uint64_t to_bytes;          /* or AUTO */
    struct fault_range *ranges; /* for the owner to free; none means the whole drive */
    size_t range_count;
};

/* Refuses a fault that could not strike such a drive, and then leaves nothing to free. */
bool fault_spec_parse(const char *text, const struct settings *settings, struct fault_spec *spec,
                      ftl_error *error);

#endif
