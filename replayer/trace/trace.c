/* SPDX-License-Identifier: MIT */
#include "trace.h"

#include <inttypes.h>

#include "setup.h"

#define SMALL_DISORDER_NS NS_PER_SECOND
#define MOST_ADDRESS_BYTES (UINT64_C(1) << 62)

/* Ten million requests a second, sustained, more likely means another unit of time. */
enum { SUSPECT_GAP_NS = 100, SUSPECT_AFTER_REQUESTS = 100 };

void trace_open(trace *self, const options *chosen)
{
    *self = (trace){.chosen = chosen, .parser = parser_open(chosen)};
    if (!parser_next(&self->parser, &self->ahead))
        parser_refuse_empty(&self->parser);
    self->verbatim = self->parser.format->is_recording && !options_alter_recording(chosen);
    self->requests = spool_create();
    self->devices = devices_create(chosen->device);
}

const drive_options *trace_recorded_drive(const trace *self)
{
    return self->parser.format->is_recording ? &self->parser.state.recorded : NULL;
}

void trace_close(trace *self)
{
    devices_free(self->devices);
    spool_free(self->requests);
    parser_close(&self->parser);
}

static void start_again_at_stage(trace *self, uint8_t stage)
{
    self->stage = stage;
    self->clock = (trace_clock){0};
    self->figures = (trace_figures){0};
    self->largest_bytes = self->longest_step_back_ns = self->previous_ns = 0;
    spool_clear(self->requests);
    for (size_t i = 0; i < self->devices->count; i++)
        self->devices->list[i].end_bytes = 0;
}

static void sort_back(trace *self, uint64_t step_ns)
{
    const line_reader *lines = self->parser.lines;

    if (step_ns > self->longest_step_back_ns) {
        self->longest_step_back_ns = step_ns;
        self->longest_step_back_line = lines->number;
    }
    if (spool_sort_last(self->requests) > SMALL_DISORDER_NS)
        lines_refuse(lines,
                     "time steps back by %.3f s, past more than %d requests. Sort the trace by "
                     "time, choose one --device, or ignore times with --queue-depth",
                     (double)step_ns / NS_PER_SECOND, SPOOL_SORT_WINDOW);
}

ALWAYS_INLINE void append(trace *self, const trace_event *event, uint64_t time_ns, size_t index)
{
    request *item = spool_append(self->requests);

    item->time_ns = time_ns;
    item->offset_bytes = event->offset_bytes;
    item->size_bytes = event->size_bytes & REQUEST_MAX_SIZE;
    item->device = index & (MOST_DEVICES - 1U);
    item->op = event->op & 15U;
    item->fua = event->fua;
    self->figures.requests += event->op < FIRST_MARK;
    self->figures.out_of_order += time_ns < self->previous_ns;
    self->previous_ns = time_ns;
    if (time_ns >= self->clock.latest_ns)
        self->clock.latest_ns = time_ns;
    else
        sort_back(self, self->clock.latest_ns - time_ns);
}

/* On another drive, recorded completions mean nothing, nor do requests that were refused. */
static bool outlives_recording(const trace *self, const trace_event *event)
{
    uint64_t capacity_bytes = self->recorded_capacity_bytes;

    if (op_has_range(event->op))
        return event->offset_bytes <= capacity_bytes &&
               event->size_bytes <= capacity_bytes - event->offset_bytes;
    return event->op != MARK_DONE && event->op != MARK_END;
}

static bool may_be_mistaken(const trace *self)
{
    return self->parser.format->is_easily_mistaken && !self->chosen->format;
}

/* Sectors that are all multiples of 512 are more likely bytes. */
static void refuse_if_bytes(const trace *self)
{
    if (may_be_mistaken(self) && self->address_bits &&
        self->address_bits % (SECTOR_BYTES * SECTOR_BYTES) == 0)
        refuse("%s is ambiguous: its sectors and lengths are all multiples of 512, as bytes would "
               "be. If they are bytes, divide both columns by 512; if sectors, give --format ascii",
               self->chosen->trace_name);
}

/* Lengths of 0 and 1 alone, on many devices, are more likely flags, and the devices addresses. */
static void refuse_if_shifted(const trace *self)
{
    if (may_be_mistaken(self) && self->largest_bytes <= SECTOR_BYTES && self->devices->count > 1)
        refuse("%s is ambiguous: its fourth column is always 0 or 1, as an operation would be. If "
               "its columns are time, device, sector, sectors and type, give --format ascii",
               self->chosen->trace_name);
}

/* Returns false for an empty range. */
static inline bool measure_range(trace *self, const trace_event *event, device *on)
{
    const line_reader *lines = self->parser.lines;

    if (!event->size_bytes) {
        self->figures.zero_length++;
        return false;
    }
    if (event->offset_bytes > MOST_ADDRESS_BYTES)
        lines_refuse(lines, "no drive reaches byte %" PRIu64, event->offset_bytes);
    self->address_bits |= event->offset_bytes | event->size_bytes;
    if (event->size_bytes > FTL_MAX_TRANSFER_BYTES &&
        (event->op == FTL_READ || event->op == FTL_WRITE)) {
        refuse_if_bytes(self);
        lines_refuse(lines, "a request of %" PRIu64 " bytes is beyond the limit of %s",
                     event->size_bytes, size_at_least(FTL_MAX_TRANSFER_BYTES).text);
    }
    if (event->size_bytes > self->largest_bytes)
        self->largest_bytes = event->size_bytes;
    if (event->offset_bytes + event->size_bytes > on->end_bytes)
        on->end_bytes = event->offset_bytes + event->size_bytes;
    return true;
}

static inline void take(trace *self, const trace_event *event)
{
    const line_reader *lines = self->parser.lines;
    uint64_t time_ns = 0;

    if (event->size_bytes > REQUEST_MAX_SIZE)
        lines_refuse(lines, "%" PRIu64 " is too large for one request", event->size_bytes);
    if (self->verbatim) {
        append(self, event, event->time_ns, 0);
        return;
    }
    if (self->recorded_capacity_bytes && !outlives_recording(self, event))
        return;

    device *on = devices_find(self->devices, event);
    if (!on)
        lines_refuse(lines, "more than %d devices; is this column a device?", MOST_DEVICES);
    if (!on->selected || event->stage < self->stage)
        return;
    if (event->stage > self->stage)
        start_again_at_stage(self, event->stage);
    if (op_has_range(event->op) && !measure_range(self, event, on))
        return;

    if (!self->chosen->queue_depth) {
        if (event->time_unit_unknown)
            lines_refuse(lines, "the time unit is ambiguous: this time has a fraction, so it is "
                                "not in nanoseconds. Give --time-unit (DiskSim's is ms)");
        time_ns = clock_time(&self->clock, event->time_ns, lines->number);
    }
    if (event->flush_first)
        append(self, &(trace_event){.op = FTL_FLUSH}, time_ns, 0);
    append(self, event, time_ns, (size_t)(on - self->devices->list));
}

static void refuse_if_incomplete(const trace *self)
{
    const trace_parser *parser = &self->parser;
    const char *name = self->chosen->trace_name;
    bool any_selected = false;

    if (parser->format->is_recording && !parser->state.ended)
        lines_refuse(parser->lines, "the recording is truncated: it has no end line");
    if (self->figures.requests)
        return;
    for (size_t i = 0; i < self->devices->count; i++)
        any_selected |= self->devices->list[i].selected;
    if (self->devices->count && !any_selected)
        refuse("--device: %s has no device '%s'. It has %s", name, self->chosen->device,
               devices_list(self->devices).text);
    parser_refuse_empty(parser);
}

static void report_oddities(const trace *self)
{
    const char *name = self->chosen->trace_name;
    const trace_figures *figures = &self->figures;

    clock_warn(&self->clock, name);
    if (self->longest_step_back_ns > SMALL_DISORDER_NS)
        report_warning("%s:%" PRIu64 ": time steps back by %.3f s; requests were sorted by time",
                       name, self->longest_step_back_line,
                       (double)self->longest_step_back_ns / NS_PER_SECOND);
    if (self->span_ns && figures->requests >= SUSPECT_AFTER_REQUESTS &&
        self->span_ns / figures->requests < SUSPECT_GAP_NS && !self->parser.state.time_unit_given &&
        !self->parser.format->is_recording)
        report_warning("%s: %" PRIu64 " requests arrive within %" PRIu64
                       " ns. If its times are in another unit, give --time-unit",
                       name, figures->requests, self->span_ns);
}

void trace_read(trace *self)
{
    trace_event event = self->ahead;
    request first;

    if (trace_recorded_drive(self)) {
        setup original = setup_resolve(&(drive_options){0}, trace_recorded_drive(self));
        self->recorded_capacity_bytes = ftl_config_number(original.config, "capacity_bytes");
        ftl_config_free(original.config);
    }
    do
        take(self, &event);
    while (parser_next(&self->parser, &event));
    refuse_if_incomplete(self);
    refuse_if_bytes(self);
    refuse_if_shifted(self);

    spool_read(self->requests, 0, &first, 1);
    self->first_ns = first.time_ns;
    self->span_ns =
        self->requests->pending[self->requests->pending_count - 1].time_ns - first.time_ns;
    self->figures.wild_timestamps = self->clock.wild_count;
    report_oddities(self);
}
