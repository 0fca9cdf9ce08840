/* SPDX-License-Identifier: MIT */
#include "layout.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define DEVICE_ALIGNMENT_BYTES (UINT64_C(1) << 20) /* keeps each request's place within a page */

/* Widens a request to whole logical blocks, and wraps it if it lies beyond the drive. */
static inline void fit(const layout *self, request *item, trace_figures *figures)
{
    uint64_t mask = self->lba_bytes - 1;
    uint64_t start = item->offset_bytes + self->from->devices->list[item->device].base_bytes;
    uint64_t size = item->size_bytes;

    if ((start | size) & mask) {
        size = ((start & mask) + size + mask) & ~mask;
        start &= ~mask;
        figures->widened++;
    }
    if (start + size > self->capacity_bytes) {
        start %= self->capacity_bytes;
        /* Splitting it across the end would change the number of requests. */
        if (start + size > self->capacity_bytes)
            start = self->capacity_bytes - size;
        figures->wrapped++;
    }
    item->offset_bytes = self->base_bytes + start;
    item->size_bytes = size & REQUEST_MAX_SIZE;
}

/* A round starts one mean gap after the last request of the round before. */
static uint64_t period_ns_of(const trace *from)
{
    uint64_t gaps = from->figures.requests - 1;

    return from->span_ns + (gaps ? from->span_ns / gaps : 0);
}

static uint64_t round_start_ns(const layout *self, uint64_t round)
{
    const trace *from = self->from;
    uint64_t period_ns = period_ns_of(from);
    double end_ns = (double)period_ns * ((double)round + 1);

    if (end_ns > (double)FTL_MAX_TIME_NS ||
        end_ns * from->chosen->time_scale > (double)FTL_MAX_TIME_NS)
        refuse("round %" PRIu64 " of %s would end after the drive's clock does, in 146 years. "
               "Use fewer rounds, a smaller --time-scale, or --queue-depth",
               round + 1, from->chosen->trace_name);
    return period_ns * round;
}

static size_t read_round(request_source *source, request *batch, size_t room)
{
    layout *self = (layout *)source;
    trace *from = self->from;

    if (source->is_stopped)
        return 0;
    if (self->position == spool_count(from->requests) && self->round < self->last_round)
        layout_start_rounds(self, self->round + 1, self->last_round - self->round);
    uint64_t total = spool_count(from->requests), left = total - self->position;
    bool has_gone_round = self->start + self->position >= total;
    size_t count = spool_read(from->requests, (self->start + self->position) % total, batch,
                              left < room ? (size_t)left : room);
    uint64_t shift_ns = round_start_ns(self, self->round) - self->start_ns +
                        (has_gone_round ? period_ns_of(from) : 0);
    double scale = self->time_scale;

    self->position += count;
    for (size_t i = 0; i < count; i++)
        batch[i].time_ns += shift_ns;
    for (size_t i = 0; scale != 1 && i < count; i++)
        batch[i].time_ns = (uint64_t)llround((double)batch[i].time_ns * scale);
    for (size_t i = 0; !self->fits_as_is && i < count; i++)
        if (op_has_range(batch[i].op))
            fit(self, &batch[i], &from->figures);
        else if (batch[i].op == PACKED_COMMAND)
            batch[i].offset_bytes +=
                self->base_bytes + from->devices->list[batch[i].device].base_bytes;
    return count;
}

static int by_label(const void *left, const void *right)
{
    return strverscmp((*(device *const *)left)->label, (*(device *const *)right)->label);
}

/* In the order of their labels. */
uint64_t layout_arrange(trace *from)
{
    device_table *devices = from->devices;
    device **order = allocated(calloc(devices->count, sizeof(device *)));
    uint64_t needed_bytes = 0;
    size_t used = 0;

    for (size_t i = 0; i < devices->count; i++)
        if (devices->list[i].end_bytes)
            order[used++] = &devices->list[i];
    qsort(order, used, sizeof(device *), by_label);
    for (size_t i = 0; i < used; i++) {
        if (needed_bytes > UINT64_MAX / 2)
            refuse("no drive holds the devices of %s side by side", from->chosen->trace_name);
        if (!from->chosen->overlay)
            order[i]->base_bytes =
                (needed_bytes + DEVICE_ALIGNMENT_BYTES - 1) & ~(DEVICE_ALIGNMENT_BYTES - 1);
        if (order[i]->base_bytes + order[i]->end_bytes > needed_bytes)
            needed_bytes = order[i]->base_bytes + order[i]->end_bytes;
    }
    free(order);
    from->figures.devices = used;
    return needed_bytes;
}

static void choose_start(layout *self)
{
    const trace *from = self->from;
    request first;

    self->start = (uint64_t)(from->chosen->start_share * (double)spool_count(from->requests)) %
                  spool_count(from->requests);
    spool_read(from->requests, self->start, &first, 1);
    self->start_ns = first.time_ns;
}

layout layout_plan(trace *from, uint64_t base_bytes, uint64_t capacity_bytes, uint64_t lba_bytes)
{
    const trace_options *chosen = from->chosen;
    layout self = {
        .source = {.read = read_round, .names = from->parser.state.names},
        .from = from,
        .base_bytes = base_bytes,
        .capacity_bytes = capacity_bytes,
        .lba_bytes = lba_bytes,
        .time_scale = chosen->queue_depth && chosen->window_to_ns ? 0 : chosen->time_scale,
    };
    uint64_t needed_bytes = layout_arrange(from);
    bool side_by_side = from->figures.devices > 1 && !chosen->overlay;

    if (needed_bytes > self.capacity_bytes && !chosen->wrap)
        refuse("%s needs a capacity of %" PRIu64 " bytes%s, and the drive has %" PRIu64
               ". Use --set ftl.capacity=%s (with --set media.data=none to save memory), or "
               "--wrap to fold it onto this drive%s%s",
               chosen->trace_name, needed_bytes,
               side_by_side ? " for its devices side by side" : "", self.capacity_bytes,
               size_at_least(needed_bytes).text,
               side_by_side ? ", or --overlay, or one --device of " : "",
               side_by_side ? devices_list(from->devices).text : "");
    if (needed_bytes > self.capacity_bytes &&
        from->largest_bytes + self.lba_bytes > self.capacity_bytes)
        refuse("%s has a request of %" PRIu64 " bytes, too large to wrap onto a drive of %" PRIu64,
               chosen->trace_name, from->largest_bytes, self.capacity_bytes);
    choose_start(&self);
    round_start_ns(&self, chosen->loops && !chosen->until_settled ? chosen->loops - 1 : 0);
    self.fits_as_is = !base_bytes && !side_by_side && needed_bytes <= self.capacity_bytes &&
                      !(from->address_bits & (self.lba_bytes - 1));
    if (!chosen->until_settled)
        self.source.expected_requests =
            from->figures.requests * (chosen->loops ? chosen->loops : 1);
    return self;
}

void layout_start_rounds(layout *self, uint64_t round, uint64_t count)
{
    self->source.is_stopped = false;
    self->last_round = round + count - 1;
    self->position = 0;
    self->round = round;
    self->from->figures.widened = self->from->figures.wrapped = 0;
}
