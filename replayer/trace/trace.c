/* SPDX-License-Identifier: MIT */
#include "trace.h"

#include <inttypes.h>
#include <stdio.h>

#include "setup.h"
#include "ticks.h"

#define SMALL_DISORDER_NS NS_PER_SECOND
#define MOST_ADDRESS_BYTES (UINT64_C(1) << 62)

/* Ten million requests a second, sustained, more likely means another unit of time. */
enum { SUSPECT_GAP_NS = 100, SUSPECT_AFTER_REQUESTS = 100 };

void trace_open(trace *self, const trace_options *chosen)
{
    *self = (trace){.chosen = chosen, .parser = parser_open(chosen)};
    if (!parser_next(&self->parser, &self->ahead))
        parser_refuse_empty(&self->parser);
    if (chosen->is_read_iolog && self->parser.binary)
        refuse(
            "%s: fio replays a blktrace by rules of its own. Use `nvme-ftl run --fio`, or replay "
            "it as a trace",
            chosen->trace_name);
    self->resolution_ns = parser_time_resolution_ns(&self->parser);
    self->verbatim = self->parser.format->is_recording && !chosen->alters_recording;
    self->requests = spool_create();
    self->devices = devices_create(&chosen->devices);
}

const drive_options *trace_recorded_drive(const trace *self)
{
    return self->parser.format->is_recording ? &self->parser.state.recorded : NULL;
}

bool trace_lacks_times(const trace *self)
{
    const trace_parser *parser = &self->parser;

    if (parser->format == &format_of_columns)
        return !columns_find(&parser->state.columns, TIME);
    return parser->format->may_lack_times && !parser->state.clock_ns;
}

column trace_unit(const trace *self, column_role role)
{
    const trace_format *format = self->parser.format;
    const column *own = columns_find(&self->parser.state.columns, role);

    if (role == TIME)
        return (column){TIME, trace_lacks_times(self) ? 0 : self->parser.state.time_unit_ns};
    if (own)
        return (column){role, role == OPERATION && !self->ahead.op_is_number ? 0 : own->unit};
    return (column){role, role == ADDRESS ? format->offset_unit
                          : role == SIZE  ? format->size_unit
                                          : 0};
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
    memset(self->completions, 0, sizeof(self->completions));
    for (size_t i = 0; i < self->devices->count; i++)
        self->devices->list[i].end_bytes = 0;
}

static void sort_back(trace *self, uint64_t step_ns)
{
    const position *at = self->parser.at;

    if (step_ns > self->longest_step_back_ns) {
        self->longest_step_back_ns = step_ns;
        self->longest_step_back_line = at->number;
    }
    if (spool_sort_last(self->requests) > SMALL_DISORDER_NS)
        refuse_at(at,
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
        refuse(
            "%s is ambiguous: its sectors and lengths are all multiples of 512, as bytes would "
            "be. If they are bytes, give --columns time:UNIT,device,offset:bytes,size:bytes,op; if "
            "sectors, --format ascii",
            self->chosen->trace_name);
}

/* Lengths of 0 and 1 alone, on many devices, are more likely flags, and the devices addresses. */
static void refuse_if_shifted(const trace *self)
{
    if (may_be_mistaken(self) && self->largest_bytes <= SECTOR_BYTES && self->devices->count > 1)
        refuse("%s is ambiguous: its fourth column is always 0 or 1, as an operation would be. If "
               "its columns are time, device, sector, sectors and type, give --format ascii; "
               "if time, sector, sectors, type and volume, --format tencent; or else --columns",
               self->chosen->trace_name);
}

static void refuse_if_not_bytes(const trace *self)
{
    if (self->parser.guesses_bytes && self->address_bits % SECTOR_BYTES)
        refuse(
            "%s was taken for %s, but its offsets and sizes are not all multiples of 512, as bytes "
            "would be. Give their units with --columns",
            self->chosen->trace_name,
            self->parser.format == &format_of_columns ? "bytes, since its header names no unit"
                                                      : self->parser.format->name);
}

COLD static _Noreturn void refuse_time_unit(trace *self, const trace_event *event)
{
    if (self->parser.format == &format_of_columns)
        refuse_at(self->parser.at,
                  "the time unit is ambiguous: nothing names it. Give --time-unit");
    self->address_bits |= event->offset_bytes | event->size_bytes;
    refuse_if_bytes(self);
    refuse_at(self->parser.at, "the time unit is ambiguous: this time has a fraction, so it is "
                               "not in nanoseconds. Give --time-unit (DiskSim's is ms)");
}

/* Times count from the first request of the chosen devices. A recording keeps its names, and
 * its power states. */
static bool is_outside_window(trace *self, const trace_event *event, uint64_t time_ns)
{
    uint64_t since_ns = time_ns > TIMELINE_START_NS ? time_ns - TIMELINE_START_NS : 0;
    bool is_outside =
        since_ns < self->chosen->window_from_ns || since_ns >= self->chosen->window_to_ns;

    if (since_ns < self->chosen->window_from_ns &&
        (mark_is_fault(event->op, event->fua, event->size_bytes) ||
         (event->op == MARK_RESUME && event->fua)))
        refuse_at(self->parser.at, "--window would leave out this line, whose effect lasts. Start "
                                   "the window before it, or delete it");
    self->outside_window += is_outside;
    return is_outside && event->op != MARK_FLOW && !(event->op == MARK_PHASE && event->size_bytes);
}

static inline void measure_range(trace *self, const trace_event *event, device *on)
{
    const position *at = self->parser.at;

    if (event->offset_bytes > MOST_ADDRESS_BYTES)
        refuse_at(at, "no drive reaches byte %" PRIu64, event->offset_bytes);
    self->address_bits |= event->offset_bytes | event->size_bytes;
    if (event->size_bytes > FTL_MAX_TRANSFER_BYTES &&
        (event->op == FTL_READ || event->op == FTL_WRITE)) {
        refuse_if_bytes(self);
        refuse_at(at, "a request of %" PRIu64 " bytes is beyond the limit of %s", event->size_bytes,
                  size_at_least(FTL_MAX_TRANSFER_BYTES).text);
    }
    if (event->size_bytes > self->largest_bytes)
        self->largest_bytes = event->size_bytes;
    if (event->offset_bytes + event->size_bytes > on->end_bytes)
        on->end_bytes = event->offset_bytes + event->size_bytes;
}

/* A zone command names a zone's start, which must lie within the drive. Others have a range. */
COLD static void measure_zone_command(trace *self, const trace_event *event, device *on)
{
    trace_event start = {.offset_bytes = event->offset_bytes, .op = FTL_TRIM};

    if (event->zone_flags > (FTL_APPEND | FTL_ALL_ZONES))
        start.size_bytes = event->size_bytes & UINT32_MAX;
    else
        self->has_zone_commands = true;
    measure_range(self, &start, on);
    if (on->end_bytes == event->offset_bytes)
        on->end_bytes += SECTOR_BYTES;
}

static inline completion_slot *slot_of(trace *self, uint64_t offset_bytes)
{
    return &self->completions[(offset_bytes / SECTOR_BYTES * UINT64_C(0x9e3779b97f4a7c15) >> 32) %
                              COMPLETION_SLOTS];
}

/* A driver may also give back a request that it never started, which then has no dispatch. */
COLD static void take_back(trace *self, const trace_event *event, const device *on)
{
    const completion_slot *done = slot_of(self, event->offset_bytes);
    uint64_t first = done->offset_bytes == event->offset_bytes ? done->request_count : 0;
    request like = {0,
                    event->offset_bytes,
                    event->size_bytes & REQUEST_MAX_SIZE,
                    (size_t)(on - self->devices->list) & (MOST_DEVICES - 1U),
                    event->op & 15U,
                    0};

    if ((self->stage != STAGE_DISPATCHED && self->stage != STAGE_INSERTED) ||
        !spool_withdraw(self->requests, like, first))
        return;
    self->figures.requests--;
    if (event->flush_first)
        self->figures.requests -= spool_withdraw(self->requests, (request){.op = FTL_FLUSH}, first);
}

static inline void take(trace *self, const trace_event *event)
{
    const position *at = self->parser.at;
    uint64_t time_ns = 0;

    if (event->size_bytes > REQUEST_MAX_SIZE)
        refuse_at(at, "%" PRIu64 " is too large for one request", event->size_bytes);
    if (self->verbatim) {
        append(self, event, event->time_ns, event->flow);
        return;
    }
    if (self->recorded_capacity_bytes && !outlives_recording(self, event))
        return;

    device *on = devices_find(self->devices, event);
    if (!on)
        refuse_at(at, "more than %d devices; is this column a device?", MOST_DEVICES);
    if (!on->selected)
        return;
    if (event->stage != self->stage) {
        if (event->stage == STAGE_COMPLETED)
            *slot_of(self, event->offset_bytes) =
                (completion_slot){event->offset_bytes, spool_count(self->requests)};
        if (event->stage == STAGE_REQUEUED)
            take_back(self, event, on);
        if (event->stage < self->stage || event->stage == STAGE_REQUEUED)
            return;
        start_again_at_stage(self, event->stage);
    }
    if (op_has_range(event->op) && !event->size_bytes) {
        self->figures.zero_length++;
        return;
    }

    if (!self->chosen->queue_depth || self->chosen->window_to_ns) {
        if (event->time_unit_unknown)
            refuse_time_unit(self, event);
        time_ns = clock_time(&self->clock, event->time_ns, at->number);
        if (self->chosen->window_to_ns && is_outside_window(self, event, time_ns))
            return;
    }
    if (op_has_range(event->op))
        measure_range(self, event, on);
    else if (event->op == PACKED_COMMAND)
        measure_zone_command(self, event, on);
    if (event->flush_first)
        append(self, &(trace_event){.op = FTL_FLUSH}, time_ns, 0);
    append(self, event, time_ns, event->flow + (size_t)(on - self->devices->list));
}

static void refuse_if_incomplete(const trace *self)
{
    const trace_parser *parser = &self->parser;
    const char *name = self->chosen->trace_name;

    if (parser->format->is_recording && !parser->state.ended)
        refuse_at(parser->at, "the recording is truncated: it has no end line");
    devices_require_wanted(self->devices, name);
    if (self->chosen->window_to_ns && trace_lacks_times(self))
        refuse("--window: %s has no times", name);
    if (self->figures.requests)
        return;
    if (self->outside_window)
        refuse("--window: none of the %" PRIu64
               " requests of %s is in it. Its times count from the first",
               self->outside_window, name);
    parser_refuse_empty(parser);
}

static void report_oddities(const trace *self)
{
    const char *name = self->chosen->trace_name;

    clock_warn(&self->clock, name);
    if (self->parser.state.left_out)
        report_caution(
            "%s: %" PRIu64
            " records are left out, being lost by the tracer, or neither reads nor writes",
            name, self->parser.state.left_out);
    if (self->longest_step_back_ns > SMALL_DISORDER_NS)
        report_caution("%s:%" PRIu64 ": time steps back by %.3f s; requests were sorted by time",
                       name, self->longest_step_back_line,
                       (double)self->longest_step_back_ns / NS_PER_SECOND);
}

static void refuse_if_too_dense(const trace *self)
{
    uint64_t requests = self->figures.requests;

    if (self->span_ns && requests >= SUSPECT_AFTER_REQUESTS &&
        self->span_ns / requests < SUSPECT_GAP_NS && !self->parser.state.time_unit_given &&
        self->parser.format->layout && !self->chosen->queue_depth)
        refuse("%s: the time unit is ambiguous: %" PRIu64 " requests would arrive within %" PRIu64
               " ns. Give --time-unit, even if that is so",
               self->chosen->trace_name, requests, self->span_ns);
}

static void spread_coarse_times(trace *self)
{
    const trace_options *chosen = self->chosen;

    /* An iolog's times are its program's, and a recording's are exact. */
    if (chosen->exact_times || chosen->queue_depth || trace_lacks_times(self) ||
        self->parser.format->signature)
        return;
    uint64_t tick_ns = ticks_find(self->requests, self->resolution_ns);
    if (!tick_ns)
        return;
    ticks_spread(self->requests, tick_ns);
    phrase ticks = {"whole seconds"};
    if (tick_ns != NS_PER_SECOND)
        snprintf(ticks.text, sizeof(ticks.text), "steps of %g ms", (double)tick_ns / 1e6);
    report_note("%s is stamped in %s, so the requests of each are spread evenly over it",
                chosen->trace_name, ticks.text);
}

/* A recording's keys may name a plug-in's policy. */
static uint64_t recorded_capacity_bytes(const trace *self, const texts *plugins)
{
    drive_options given = {.plugins = *plugins, .allow_unused = true};
    setup original = setup_resolve(&given, trace_recorded_drive(self));
    uint64_t capacity_bytes = ftl_config_number(original.config, "capacity_bytes");
    ftl_config_free(original.config);
    return capacity_bytes;
}

void trace_read(trace *self, const texts *plugins)
{
    trace_event event = self->ahead;
    request first;

    if (trace_recorded_drive(self))
        self->recorded_capacity_bytes = recorded_capacity_bytes(self, plugins);
    do
        take(self, &event);
    while (parser_next(&self->parser, &event));
    refuse_if_incomplete(self);
    refuse_if_bytes(self);
    refuse_if_shifted(self);
    refuse_if_not_bytes(self);

    spread_coarse_times(self);
    spool_read(self->requests, 0, &first, 1);
    self->first_ns = first.time_ns;
    self->span_ns =
        self->requests->pending[self->requests->pending_count - 1].time_ns - first.time_ns;
    self->figures.wild_timestamps = self->clock.wild_count;
    refuse_if_too_dense(self);
    report_oddities(self);
}
