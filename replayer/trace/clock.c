/* SPDX-License-Identifier: MIT */
#include "clock.h"

#include <inttypes.h>

void clock_change_epoch(trace_clock *self, uint64_t stamp_ns, uint64_t line_number)
{
    epoch left = self->current;

    if (!self->started) {
        self->started = true;
        self->latest_ns = TIMELINE_START_NS;
        self->current = self->previous = (epoch){stamp_ns, TIMELINE_START_NS - stamp_ns};
        return;
    }
    if (self->wild_count && epoch_holds(self->previous, stamp_ns)) {
        self->current = self->previous;
    } else {
        self->current.shift_ns = self->latest_ns - stamp_ns;
        if (!self->wild_count++) {
            self->first_wild_line = line_number;
            self->first_wild_ns = stamp_ns;
            self->before_first_wild_ns = left.last_stamp_ns;
        }
    }
    self->previous = left;
}

void clock_warn(const trace_clock *self, const char *trace_name)
{
    if (self->wild_count)
        report_caution(
            "%s:%" PRIu64 ": wild timestamp %" PRIu64 ".%09" PRIu64 " s, after %" PRIu64
            ".%09" PRIu64 " s. The request is replayed without that gap (%" PRIu64 " such in all)",
            trace_name, self->first_wild_line, self->first_wild_ns / NS_PER_SECOND,
            self->first_wild_ns % NS_PER_SECOND, self->before_first_wild_ns / NS_PER_SECOND,
            self->before_first_wild_ns % NS_PER_SECOND, self->wild_count);
}
