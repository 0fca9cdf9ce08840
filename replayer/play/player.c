/* SPDX-License-Identifier: MIT */
#include "player.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "marks.h"
#include "report.h"

enum {
    BATCH = 2048, /* shared among the feeds */
    LEAST_BATCH = 128,
    LOOKAHEAD = 16, /* requests that are prefetched together, so that their TLB misses overlap */
    SPARE_BACKLOG = 64,
    MOST_REQUESTS_IN_NO_TIME = 1 << 22,
    /* The model takes memory for each map unit in flight. Requests beyond this wait outside it. */
    MOST_OUTSTANDING_UNITS = 1 << 20,
};

static inline uint64_t later(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns > b_ns ? a_ns : b_ns;
}

/* Waiting */

static inline void wake(player *self, feed *woken)
{
    woken->wake_below = 0;
    woken->next_woken = NULL;
    *(self->first_woken ? &self->last_woken->next_woken : &self->first_woken) = woken;
    self->last_woken = woken;
}

__attribute__((noinline)) static void count_failure(player *self, const feed *of,
                                                    const ftl_completion *completion)
{
    bool is_of_a_zone = completion->status > FTL_READ_ONLY && completion->status < FTL_ABORTED;
    /* A read may run into an offline zone from one that is well. */
    bool is_worn_out =
        is_of_a_zone && (zbd_is_worn_out(&self->zones, self->drive, completion->offset_bytes) ||
                         completion->status == FTL_ZONE_IS_OFFLINE);

    if (is_of_a_zone && !is_worn_out && !of->plan.has_own_flows)
        zbd_refuse_load(completion);
    self->refused_read_only += completion->status == FTL_READ_ONLY || is_worn_out;
    self->unreadable += completion->status == FTL_UNREADABLE;
}

static inline void free_slot(player *self, feed *of, uint64_t time_ns, bool was_awaited)
{
    of->completed_ns = time_ns;
    if (of->freed_ns) {
        *of->next_freed = time_ns;
        of->next_freed = feed_next_slot(of, of->next_freed);
    }
    if (--of->outstanding < of->wake_below || was_awaited)
        wake(self, of);
}

static void count_completion(void *owner, const ftl_completion *completion)
{
    player *self = owner;
    uintptr_t context = (uintptr_t)completion->context;
    feed *of = &self->feeds[context >> FEED_SHIFT];

    self->completed++;
    self->outstanding_bytes -= context & (BLOCKING - 1);
    free_slot(self, of, completion->completion_ns, context & BLOCKING);
    if (completion->status != FTL_OK)
        count_failure(self, of, completion);
}

static inline void await_completion(player *self)
{
    self->now_ns = ftl_run_until_completion(self->drive);
    if (self->now_ns == FTL_NEVER)
        fail("the drive stalled with %" PRIu64 " of %" PRIu64
             " requests unfinished. This is a bug in the model; please report it",
             self->submitted - self->completed, self->submitted);
}

/* Returns whether the feed has to give way to others. A lone one waits here. */
static inline bool must_wait(player *self, feed *waiter, uint64_t most_left)
{
    if (self->feed_count > 1) {
        waiter->wake_below = most_left + 1;
        self->waiting++;
        return true;
    }
    while (waiter->outstanding > most_left)
        await_completion(self);
    if (waiter->freed_ns)
        waiter->ready_ns = later(waiter->ready_ns, waiter->completed_ns);
    return false;
}

void player_drain(player *self)
{
    while (self->submitted > self->completed)
        await_completion(self);
}

/* Sources */

void player_stop_feed(player *self, size_t index, uint64_t stop_ns)
{
    feed *of = &self->feeds[index];

    if (!of->has_stopped && of->plan.stop_ns > stop_ns)
        of->plan.stop_ns = stop_ns;
}

static _Noreturn void refuse_endless(const request *last)
{
    refuse(
        "runtime would never be reached, since these requests take no time on this drive. %s",
        last->op == FTL_READ
            ? "Reads of unwritten data touch no flash: try --precondition fill, or give number_ios"
            : "Give number_ios, or rate_iops");
}

static void check_progress(player *self, const feed *refilled)
{
    self->requests_in_no_time += self->submitted - self->checked_requests;
    if (self->now_ns != self->checked_ns)
        self->requests_in_no_time = 0;
    self->checked_requests = self->submitted;
    self->checked_ns = self->now_ns;
    if (self->requests_in_no_time > MOST_REQUESTS_IN_NO_TIME &&
        refilled->plan.stop_ns != FTL_NEVER && !refilled->plan.source->expected_requests)
        refuse_endless(refilled->batch);
    if (!self->watch)
        report_progress("replaying", "requests", self->submitted, self->expected_requests);
    else if (!self->watch(self->watch_context))
        for (size_t i = 0; i < self->feed_count; i++)
            player_stop_feed(self, i, 0);
}

static void stop(feed *late)
{
    /* A sleep does not outlast the job. */
    if (late->ready_ns > late->plan.stop_ns)
        late->ready_ns = later(late->plan.stop_ns, late->completed_ns);
    late->plan.source->is_stopped = late->has_stopped = true;
    late->plan.stop_ns = FTL_NEVER;
    late->next = late->end = late->batch;
    late->context &= ~BLOCKING;
}

/* Returns false if the source has ended. */
static bool refill(player *self, feed *empty)
{
    request_source *source = empty->plan.source;
    uint64_t ready_ns = later(empty->ready_ns, empty->freed_ns ? *empty->next_taken : 0);

    if (!empty->freed_ns && empty->end > empty->batch)
        self->lag_ns = self->now_ns - (empty->plan.start_ns + empty->end[-1].time_ns);
    if (self->submitted - self->checked_requests >= BATCH / 2)
        check_progress(self, empty);
    if (ready_ns >= empty->plan.stop_ns)
        stop(empty);
    source->now_ns = ready_ns - empty->plan.start_ns;
    empty->next = empty->batch;
    empty->end = empty->batch + source->read(source, empty->batch, empty->room);
    return empty->end > empty->batch;
}

/* Requests */

static _Noreturn void fail_to_submit(const player *self, const request *item, uint64_t arrival_ns)
{
    if (arrival_ns > FTL_MAX_TIME_NS)
        fail("request %" PRIu64 " would arrive after the drive's clock ends, in 146 years. Use "
             "fewer requests, or a faster drive",
             self->submitted);
    if (ftl_zone_count(self->drive) && item->op == FTL_TRIM)
        refuse("request %" PRIu64 " is a trim, which a zoned drive does not take: its zones are "
               "reset. Replay this load on ftl.scheme=page",
               self->submitted);
    if (ftl_sanitize_report(self->drive).is_running)
        refuse("request %" PRIu64 " comes while the drive is being sanitized", self->submitted);
    if (item->op == PACKED_COMMAND && ftl_zone_count(self->drive))
        refuse("request %" PRIu64 " names a zone at byte %" PRIu64 ", where none starts. Set "
               "zoned.size to that of the drive that the trace came from",
               self->submitted, item->offset_bytes);
    fail("the drive refused request %" PRIu64 ", of %" PRIu64 " bytes at %" PRIu64, self->submitted,
         (uint64_t)item->size_bytes, item->offset_bytes);
}

static inline void submit(player *self, feed *from, uint64_t arrival_ns)
{
    const request *item = from->next++;
    uint64_t moved_bytes = item->op <= FTL_WRITE ? item->size_bytes : 0;
    ftl_sized_request command =
        request_for_drive(item, from->plan.has_own_flows ? request_flow(item) : from->plan.flow,
                          from->context | moved_bytes);

    if (from->handles)
        request_place(item, &command, from->handles);
    if ((from->end - item) % LOOKAHEAD == 0 && from->end - item > LOOKAHEAD) {
        for (size_t ahead = LOOKAHEAD; ahead < 2 * LOOKAHEAD; ahead++)
            ftl_prefetch(self->drive, item[ahead].offset_bytes);
    }
    if (from->freed_ns) {
        from->next_taken = feed_next_slot(from, from->next_taken);
        from->ready_ns = arrival_ns;
    }
    while (self->submitted - self->completed >= self->most_outstanding ||
           self->outstanding_bytes >= self->most_outstanding_bytes)
        await_completion(self);
    self->now_ns = later(self->now_ns, arrival_ns);
    self->outstanding_bytes += moved_bytes;
    self->submitted++;
    from->outstanding++;
    if (ftl_submit_sized(self->drive, &command, arrival_ns) != FTL_OK)
        fail_to_submit(self, item, arrival_ns);
}

/* Returns whether another feed may have something sooner. This one is then in the heap. */
static inline bool gives_way(player *self, feed *of, uint64_t arrival_ns)
{
    bool is_later =
        (self->due.count && self->due.all[0]->arrival_ns < arrival_ns) ||
        (self->waiting &&
         arrival_ns > (self->first_woken ? self->first_woken->completed_ns : self->now_ns));

    if (is_later)
        feed_heap_add(&self->due, of, arrival_ns);
    return is_later;
}

/* Returns false if the feed has to give way first. */
static bool follow_mark(player *self, feed *of)
{
    const request *mark = of->next;
    uint64_t time_ns = of->plan.start_ns + mark->time_ns;
    bool is_skipped = self->has_played && of->plan.has_own_flows && mark->op >= MARK_FLOW &&
                      mark->op <= MARK_RESET && !mark_sets_power(mark->op, mark->size_bytes);
    bool drains = mark->op == MARK_SLEEP || (of->freed_ns && mark->op > MARK_FLOW && !is_skipped);
    uint64_t most_left = mark->op == MARK_SLEEP ? mark->size_bytes : 0;

    if (is_skipped && mark_is_fault(mark->op, mark->fua, mark->size_bytes))
        refuse("the recording arms faults, so it can be replayed only once: drop --loop, "
               "--until-settled or --precondition load, or delete its `fault` lines");
    if (drains && of->outstanding > most_left && must_wait(self, of, most_left))
        return false;
    if (drains)
        of->ready_ns = later(of->ready_ns, of->completed_ns) +
                       (mark->op == MARK_SLEEP ? mark->offset_bytes : 0);
    if (mark->op == MARK_BLOCKING) {
        of->context |= BLOCKING;
        of->outlasts_stop = mark->fua;
    }
    if (op_steers_figures(mark->op) && !is_skipped) {
        if (!of->freed_ns && gives_way(self, of, time_ns))
            return false;
        if (!of->freed_ns && time_ns > self->now_ns)
            ftl_run_until(self->drive, self->now_ns = time_ns);
        if (of->plan.has_alarms)
            self->observer->alarm(self->observer->context, time_ns);
        else
            steer_figures(self->drive, mark, of->plan.source->names);
    }
    of->next++;
    return true;
}

typedef enum step { GOES_ON, LOOKS_AGAIN, WAITS } step;

/* As in fio, a job drains before it resets or finishes a zone, and then waits for that. */
__attribute__((noinline)) static step follow_zones(player *self, feed *of, uint64_t arrival_ns)
{
    request item = *of->next, command;
    zbd_verdict verdict = zbd_adjust(of->plan.zbd, &item, &command);

    if (verdict == ZBD_STOP) {
        stop(of);
        return LOOKS_AGAIN;
    }
    if (verdict == ZBD_PREPARE && of->outstanding && self->zones.is_real)
        return must_wait(self, of, 0) ? WAITS : LOOKS_AGAIN;
    *of->next = item;
    if (verdict == ZBD_SUBMIT)
        return GOES_ON;
    zbd_prepared(of->plan.zbd, &command);
    if (!self->zones.is_real)
        return LOOKS_AGAIN;
    *of->next = command;
    of->context |= BLOCKING;
    submit(self, of, arrival_ns);
    of->context &= ~BLOCKING;
    *--of->next = item;
    self->waiting++;
    return WAITS;
}

/* Call queues */

static void send_call(void *context, feed *carrier, const feed *first)
{
    player *self = context;

    *carrier->batch =
        carrier == self->syncs.carrier ? (request){.op = FTL_FLUSH} : first->queued_trim;
    carrier->next = carrier->batch;
    carrier->end = carrier->batch + 1;
    carrier->plan.flow = first->plan.flow;
    submit(self, carrier, self->call_ns);
    self->waiting++;
}

static void release_call(void *context, feed *of)
{
    player *self = context;
    bool was_awaited = of->awaits_call;

    of->awaits_call = false;
    free_slot(self, of, self->call_ns, was_awaited);
}

__attribute__((noinline)) static step queue_call(player *self, call_queue *queue, feed *of,
                                                 uint64_t arrival_ns)
{
    /* The request arrives later only if nothing waits, or else it would have given way. */
    ftl_run_until(self->drive, self->now_ns = later(self->now_ns, arrival_ns));
    if (queue->running.count && !queue->carrier->outstanding) { /* the interrupt comes first */
        wake(self, of);
        self->waiting++;
        return WAITS;
    }
    if (!queue->merges)
        of->queued_trim = *of->next;
    of->next++;
    of->outstanding++;
    if (of->freed_ns) {
        of->next_taken = feed_next_slot(of, of->next_taken);
        of->ready_ns = arrival_ns;
    }
    self->call_ns = self->now_ns;
    bool by_worker = queue->merges && !(of->context & BLOCKING);
    if (call_queue_add(queue, of, by_worker, self->now_ns)) {
        queue->carrier->completed_ns = self->now_ns;
        wake(self, queue->carrier);
        self->waiting++;
    }
    if (by_worker)
        return LOOKS_AGAIN;
    of->context &= ~BLOCKING;
    of->awaits_call = true;
    self->waiting++;
    return WAITS;
}

static inline step divert(player *self, feed *of, uint64_t arrival_ns)
{
    if (of->next->op == FTL_FLUSH && of->plan.merges_flushes)
        return queue_call(self, &self->syncs, of, arrival_ns);
    if (of->next->op == FTL_TRIM && of->plan.queues_trims)
        return queue_call(self, &self->discards, of, arrival_ns);
    return of->plan.zbd && !zbd_passes(of->plan.zbd, of->next) ? follow_zones(self, of, arrival_ns)
                                                               : GOES_ON;
}

/* Serving */

/* A carrier has no requests of its own, so it comes here whenever it is woken. */
__attribute__((noinline)) static void run_dry(player *self, feed *of)
{
    if (of->plan.source == &self->no_requests) {
        self->call_ns = of->completed_ns;
        if (call_queue_go_on(of == self->syncs.carrier ? &self->syncs : &self->discards)) {
            wake(self, of);
            self->waiting++;
        }
        return;
    }
    if (!self->observer || of->plan.has_alarms || (of->outstanding && must_wait(self, of, 0)))
        return;
    self->observer->ended(self->observer->context, (size_t)(of - self->feeds),
                          later(of->ready_ns, of->completed_ns));
}

/* Goes on until the feed has to wait or give way, or ends. */
static inline void serve(player *self, feed *of)
{
    for (;;) {
        bool is_mark = of->next < of->end && of->next->op >= FIRST_MARK;
        if (is_mark) {
            if (!follow_mark(self, of))
                return;
            continue;
        }
        if (of->outstanding >= of->most_outstanding && must_wait(self, of, of->plan.refill_at))
            return;
        if (of->next == of->end) {
            if (refill(self, of))
                continue;
            run_dry(self, of);
            return;
        }
        uint64_t arrival_ns = later(of->plan.start_ns + of->next->time_ns, of->ready_ns);
        if (of->freed_ns)
            arrival_ns = later(arrival_ns, *of->next_taken);
        if (arrival_ns >= of->plan.stop_ns && !((of->context & BLOCKING) && of->outlasts_stop)) {
            stop(of);
            continue;
        }
        if (self->feed_count > 1 && gives_way(self, of, arrival_ns))
            return;
        step next_step = of->is_diverted ? divert(self, of, arrival_ns) : GOES_ON;
        if (next_step == WAITS)
            return;
        if (next_step == LOOKS_AGAIN)
            continue;
        submit(self, of, arrival_ns);
        if (of->context & BLOCKING) {
            of->context &= ~BLOCKING;
            self->waiting++;
            return;
        }
    }
}

/* Returns false if a completion woke a feed before that time. */
static bool run_until(player *self, uint64_t until_ns)
{
    if (!self->waiting || until_ns <= self->now_ns)
        return true;
    for (uint64_t next_ns; (next_ns = ftl_next_event(self->drive)) <= until_ns;) {
        ftl_run_until(self->drive, self->now_ns = later(self->now_ns, next_ns));
        if (self->first_woken)
            return false;
    }
    ftl_run_until(self->drive, self->now_ns = until_ns);
    return true;
}

static inline feed *next_to_serve(player *self)
{
    while (!self->first_woken) {
        if (self->due.count && run_until(self, self->due.all[0]->arrival_ns))
            return feed_heap_take(&self->due);
        if (!self->waiting)
            return NULL;
        if (!self->first_woken)
            await_completion(self);
    }
    feed *woken = self->first_woken;
    self->first_woken = woken->next_woken;
    self->waiting--;
    if (woken->freed_ns && woken->end > woken->batch)
        woken->ready_ns = later(woken->ready_ns, woken->completed_ns);
    return woken;
}

void player_play(player *self)
{
    for (feed *each = self->feeds; each < self->feeds + self->feed_count; each++) {
        if (each->plan.source == &self->no_requests)
            continue;
        wake(self, each);
        self->waiting++;
    }
    for (feed *next; (next = next_to_serve(self));)
        serve(self, next);
    self->has_played = true;
}

/* Setting up */

void player_start(player *self, const setup *drive)
{
    *self = (player){
        /* Beyond this the drive cannot tell a request that waits in our source from one that waits
         * at its door, so an overloaded drive costs no memory. */
        .backlog = 2 * ftl_config_number(drive->config, "host.queue_depth") + SPARE_BACKLOG,
        .handles = ftl_config_number(drive->config, "fdp.handles"),
        .arbitrates = strcmp(ftl_config_text(drive->config, "host.arbitration"), "arrival") != 0,
        .capacity_bytes = ftl_config_number(drive->config, "capacity_bytes"),
        .most_outstanding_bytes =
            MOST_OUTSTANDING_UNITS * ftl_config_number(drive->config, "ftl.map_unit"),
    };
    self->drive = setup_drive(drive, count_completion, self);
    if (ftl_is_divided(self->drive))
        refuse("the image is divided into namespaces, and a replay addresses the whole drive. Run "
               "the load in a guest, with `run --image`");
}

static void start_feed(const player *self, size_t index, const feed_plan *plan)
{
    feed *added = &self->feeds[index];
    feed_start(added, plan, later(BATCH / self->feed_count, LEAST_BATCH));
    added->context = (uintptr_t)index << FEED_SHIFT;
    added->handles = plan->names_handles ? self->handles : 0;
    added->completed_ns = self->now_ns;
    if (plan->depth)
        return;
    /* Under arbitration each flow needs a backlog at the door. By arrival they share one. */
    added->most_outstanding = self->arbitrates ? self->backlog : UINT64_MAX;
    added->plan.refill_at = self->backlog - 1;
}

static size_t read_nothing(request_source *source, request *batch, size_t room)
{
    (void)source, (void)batch, (void)room;
    return 0;
}

static void start_call_queue(player *self, call_queue *queue, size_t index)
{
    feed *carrier = &self->feeds[index];

    self->no_requests = (request_source){.read = read_nothing};
    start_feed(self, index,
               &(feed_plan){.source = &self->no_requests, .depth = 1, .stop_ns = FTL_NEVER});
    carrier->context |= BLOCKING;
    carrier->has_stopped = true; /* so that nothing stops it */
    self->most_outstanding++;
    *queue = (call_queue){.merges = queue == &self->syncs,
                          .carrier = carrier,
                          .send = send_call,
                          .release = release_call,
                          .context = self};
    call_queue_start(queue, self->feed_count);
}

void player_set_feeds(player *self, const feed_plan *plans, size_t count)
{
    uint64_t backlogs = 0;
    bool has_syncs = false, has_discards = false;

    for (size_t i = 0; i < count; i++) {
        has_syncs |= plans[i].merges_flushes;
        has_discards |= plans[i].queues_trims;
    }
    player_drain(self);
    for (size_t i = 0; i < self->feed_count; i++)
        feed_free(&self->feeds[i]);
    free(self->feeds);
    free(self->due.all);
    call_queue_free(&self->syncs);
    call_queue_free(&self->discards);
    self->feed_count = count + has_syncs + has_discards;
    self->feeds = count ? allocated(calloc(self->feed_count, sizeof(feed))) : NULL;
    self->due.all = count ? allocated(calloc(self->feed_count, sizeof(feed *))) : NULL;
    self->most_outstanding = 0;
    self->expected_requests = self->submitted;
    for (size_t i = 0; i < count; i++) {
        start_feed(self, i, &plans[i]);
        self->most_outstanding += plans[i].depth;
        backlogs += !plans[i].depth && (self->arbitrates || !backlogs);
        uint64_t expected = plans[i].source->expected_requests;
        self->expected_requests =
            expected && (!i || self->expected_requests) ? self->expected_requests + expected : 0;
    }
    self->most_outstanding += backlogs * self->backlog;
    if (has_syncs)
        start_call_queue(self, &self->syncs, count);
    if (has_discards)
        start_call_queue(self, &self->discards, count + has_syncs);
}

char *player_finish(player *self, const drive_options *given)
{
    player_set_feeds(self, NULL, 0);
    zbd_free(&self->zones);
    return setup_finish(self->drive, given);
}
