/* SPDX-License-Identifier: MIT */
/*
 * How many streams a space has, and who writes to which.
 *
 *     host-gc           the host to 0, and GC to 1
 *     FDP, initial      handle N to N, and GC to the last
 *     FDP, persistent   handle N to N, and GC to N + fdp.handles
 *     other policies    both to any
 */
#ifndef FTL_STREAMS_H
#define FTL_STREAMS_H

#include "contract/scheme.h"

#define MAX_STREAMS (2 * FTL_MAX_HANDLES)

struct stream_layout {
    uint32_t count;
    uint32_t fan_out;        /* the most streams that one victim's copies go to */
    uint32_t kept_apart;     /* handles that each have a stream for GC */
    bool follows_separation; /* the stream policy is asked, so the host and GC may share a stream */
};

#define HOST_AND_GC ((struct stream_layout){.count = 2, .fan_out = 1})

struct stream_counters {
    uint64_t undivided_victims;
};

extern const struct module streams_module;

/* Derives FTL_STREAMS, and refuses what cannot work. */
bool streams_configure(struct settings *settings, bool is_gc_inline, ftl_error *error);

/* Returns the streams of the space that holds the host's data. */
struct stream_layout streams_layout(const struct settings *settings);

/* Free blocks that GC needs beyond gc.foreground_blocks. docs/internals/gc-bound.md says why. */
static inline uint32_t streams_reserve(struct stream_layout layout)
{
    return layout.fan_out > 1 ? layout.fan_out + 1 : 0;
}

#endif
