/* SPDX-License-Identifier: MIT */
#include "job.h"

#include <math.h>

#include "report.h"

enum { NS_PER_US = 1000, US_PER_SECOND = 1000000, TURNS_PER_CLOCK_READ = 64 };

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Waiting */

/* Syncs that Linux drops complete first, and the others last. */
static void reap(job *self, uint64_t most_left)
{
    self->unsubmitted = 0;
    if (self->unreaped <= most_left)
        return;
    self->unreaped_drops -= least(self->unreaped_drops, self->unreaped - most_left);
    self->unreaped = most_left;
    self->unreaped_syncs = least(self->unreaped_syncs, most_left);
}

static uint64_t unreaped_requests(const job *self)
{
    return self->unreaped - self->unreaped_syncs - self->unreaped_drops;
}

static request *add_wait(job *self, request *next, uint64_t most_left, uint64_t sleep_ns)
{
    reap(self, most_left);
    *next = mark_wait(most_left, sleep_ns);
    return next + 1;
}

/* The player refills a full queue by itself, but only fio's own count says when a batch is due. */
static request *reap_if_full(job *self, request *next)
{
    const pace *limits = &self->load->pace;

    if (self->unreaped < limits->iodepth)
        return next;
    if (limits->reaps_in_batches)
        return add_wait(self, next, limits->refill_at, 0);
    reap(self, limits->refill_at);
    return next;
}

/* libaio puts a blocking call off while a batch is unsubmitted, and fio then waits to reap. */
static request *prepare_to_block(job *self, request *next)
{
    if (!self->unsubmitted)
        return next;
    return add_wait(self, next, self->unreaped - least(self->unreaped, self->load->pace.reap_batch),
                    0);
}

static request *add_sync(job *self, request *next, bool ends_pass)
{
    const workload *load = self->load;

    self->last_op = FTL_FLUSH;
    if (load->pace.syncs_block)
        next = prepare_to_block(self, next);
    if (load->sends_flushes)
        next = pace_add_flush(&load->pace, next, self->time_ns, ends_pass);
    if (ends_pass || load->pace.syncs_block)
        return next;
    self->unreaped++;
    ++*(load->sends_flushes ? &self->unreaped_syncs : &self->unreaped_drops);
    return reap_if_full(self, next);
}

static request *think(job *self, request *next)
{
    const pace *limits = &self->load->pace;
    uint64_t count = self->requests - (limits->thinks_by_issues ? 0 : unreaped_requests(self));

    if ((int64_t)(count - self->thought_at) < (int64_t)limits->think_requests)
        return next;
    self->thought_at = count;
    return add_wait(self, next, 0, limits->think_ns);
}

/* Rates */

/* A kind that is ahead of its rate gives way to the other. If both are, the job drains and sleeps,
 * for as long as it reckoned before the drain. */
static request *keep_to_rate(job *self, request *next, ftl_op *op, bool *times_out)
{
    const workload *load = self->load;
    uint64_t now_us = (self->source.now_ns - self->epoch_ns) / NS_PER_US;
    ftl_op other = *op == FTL_READ ? FTL_WRITE : FTL_READ;

    if (self->due_us[*op] > now_us && load->loop.is_mixed && workload_makes(load, other) &&
        self->due_us[other] < self->due_us[*op])
        *op = other;
    if (self->due_us[*op] <= now_us)
        return next;
    if (self->due_us[*op] > FTL_MAX_TIME_NS / NS_PER_US)
        refuse("the load would outlast the drive's clock, of 146 years");
    uint64_t due_ns = self->due_us[*op] * NS_PER_US;
    if (!self->is_ramping && load->pace.runtime_ns && due_ns > load->pace.runtime_ns) {
        self->has_timed_out = *times_out = true;
        due_ns = load->pace.runtime_ns;
    }
    if (load->pace.offloads) {
        self->time_ns = self->epoch_ns + due_ns;
        return next;
    }
    return add_wait(self, next, 0, due_ns > now_us * NS_PER_US ? due_ns - now_us * NS_PER_US : 0);
}

/* In whole microseconds, as fio reckons: that makes a high Poisson rate higher still. */
static void note_rate(job *self, ftl_op op, uint64_t size_bytes)
{
    const workload *load = self->load;
    double rate = load->pace.bytes_per_second[op];

    if (rate == 0)
        return;
    if (!load->pace.poisson) {
        self->paced_bytes[op] += size_bytes;
        self->due_us[op] =
            (uint64_t)(int64_t)((double)(int64_t)self->paced_bytes[op] * US_PER_SECOND / rate);
        return;
    }
    double mean_us =
        floor(US_PER_SECOND / fmax(floor(rate / (double)load->sizes[op].least_bytes), 1));
    double drawn = (fio_random_next(&self->gaps[op]) + 1.0) * 0x1p-32;
    self->due_us[op] += (uint64_t)(mean_us * -log(drawn));
}

/* Requests */

/* After a change of kind, fio keeps to the new one until that has caught up with its share. */
static inline ftl_op next_kind(job *self)
{
    const workload *load = self->load;

    if (!load->loop.is_mixed)
        return self->mix_op;
    if (self->issues[self->mix_op] >= self->mix_until) {
        bool reads = fio_random_below(&self->mix, 100) < self->read_percent;
        if (reads != (self->mix_op == FTL_READ))
            self->mix_until = self->issues[self->mix_op] *
                              (reads ? self->read_percent : 100 - self->read_percent) / 100;
        self->mix_op = reads ? FTL_READ : FTL_WRITE;
    }
    return self->mix_op;
}

static unsigned next_handle(job *self)
{
    const handle_list *listed = &self->load->placement;

    return listed->handles[listed->is_random ? fio_random_below(&self->handles, listed->count)
                                             : self->placed_writes++ % listed->count];
}

static inline void count_request(job *self, ftl_op op, uint64_t size_bytes)
{
    self->requests++;
    self->pass_requests++;
    self->issues[op]++;
    self->last_op = op;
    self->bytes += size_bytes;
}

/* Adds a read, a write or a trim, with what follows from it. */
static request *issue(job *self, request *next, ftl_op op, uint64_t offset_bytes,
                      uint64_t size_bytes, bool fua)
{
    const workload *load = self->load;
    const pace *limits = &load->pace;
    bool blocks = limits->is_synchronous || (op == FTL_TRIM && limits->syncs_block);

    count_request(self, op, size_bytes);
    self->limited_bytes += load->trims_first && op == FTL_TRIM ? 0 : size_bytes;
    self->pass_bytes += blocks || limits->offloads ? 0 : size_bytes;
    if (blocks && limits->iodepth > 1) {
        next = prepare_to_block(self, next);
        *next++ = (request){.op = MARK_BLOCKING};
    } else if (!blocks && ++self->unsubmitted >= limits->submit_batch) {
        self->unsubmitted = 0;
    }
    request *item = next++;
    *item = (request){self->time_ns, offset_bytes, size_bytes & REQUEST_MAX_SIZE, .op = op & 15U};
    if (load->placement.count && op == FTL_WRITE)
        item->device = (next_handle(self) % FTL_MAX_HANDLES) << REQUEST_HANDLE_SHIFT;
    if (fua && op == FTL_WRITE) {
        item->fua = true;
        if (load->fua &&
            limits->is_synchronous) /* Linux follows a blocking O_SYNC write with a sync */
            next = pace_add_flush(limits, next, self->time_ns, false);
    }
    if (limits->is_limited && !self->log.source)
        note_rate(self, op, size_bytes);
    self->unreaped += !blocks;
    next = reap_if_full(self, next);
    return limits->think_ns ? think(self, next) : next;
}

static bool is_sync_due(const job *self)
{
    const uint64_t *every = self->load->loop.writes_per_sync;
    uint64_t writes = self->issues[FTL_WRITE];

    return self->last_op == FTL_WRITE && writes &&
           ((every[0] && writes % every[0] == 0) || (every[1] && writes % every[1] == 0));
}

/* Syncs that are still in flight count towards number_ios, until the pass has drained. */
static inline bool has_met_limits(const job *self)
{
    return self->limited_bytes >= self->load->most_bytes ||
           self->requests + self->source.syncs_in_flight >= self->most_requests ||
           self->pass_bytes >= self->load->pass_bytes;
}

static request *leave_pass(job *self, request *next)
{
    self->stage = JOB_ENDING_PASS;
    return next;
}

static request *generate_one(job *self, request *next)
{
    const workload *load = self->load;
    uint64_t offset_bytes;

    if (has_met_limits(self))
        return leave_pass(self, next);
    if (is_sync_due(self))
        return add_sync(self, next, false);
    ftl_op op = next_kind(self);
    if (load->pace.is_limited) {
        bool times_out = false;
        next = keep_to_rate(self, next, &op, &times_out);
        self->mix_op = op;
        if (times_out) {
            self->is_stopping = !load->pace.seldom_reads_clock;
            if (!self->is_stopping) /* fio closes its file, and opens it again on the next turn */
                job_addresses_rewind(&self->addresses);
            return next;
        }
    }
    if (load->trims_first && job_addresses_want_trim(&self->addresses))
        op = FTL_TRIM;
    uint64_t size_bytes = job_addresses_next(&self->addresses, op, &offset_bytes);
    if ((self->ran_out = !size_bytes))
        return leave_pass(self, next);
    return issue(self, next, op, load->region.offset_bytes + offset_bytes, size_bytes, load->fua);
}

/* generate_one() for a job that has no use for the rest. */
static request *generate_plainly(job *self, request *next, const request *end)
{
    const workload *load = self->load;
    uint64_t queued = load->pace.is_synchronous || load->pace.offloads ? 0 : UINT64_MAX;

    for (uint64_t offset_bytes; next < end; next++) {
        if (has_met_limits(self))
            return leave_pass(self, next);
        ftl_op op = next_kind(self);
        uint64_t size_bytes = job_addresses_next(&self->addresses, op, &offset_bytes);
        if ((self->ran_out = !size_bytes))
            return leave_pass(self, next);
        *next = (request){0, load->region.offset_bytes + offset_bytes,
                          size_bytes & REQUEST_MAX_SIZE, .op = op & 15U};
        count_request(self, op, size_bytes);
        self->limited_bytes += size_bytes;
        self->pass_bytes += size_bytes & queued;
    }
    return next;
}

__attribute__((noinline)) static request *follow_log(job *self, request *next)
{
    job_log *log = &self->log;

    if (log->given == log->count) {
        log->given = 0;
        if (!(log->count = log->source->read(log->source, log->batch, LEAST_ROOM)))
            return leave_pass(self, next);
    }
    request item = log->batch[log->given++];
    int64_t due_ns = log->has_deadlines
                         ? (int64_t)item.time_ns - log->shift_ns
                         : (int64_t)(log->last_issue_ns + (item.time_ns - log->last_stamp_ns));
    self->time_ns = due_ns > (int64_t)self->source.now_ns ? (uint64_t)due_ns : self->source.now_ns;
    log->last_stamp_ns = item.time_ns;
    log->last_issue_ns = self->time_ns;
    if (item.op < DIRECTIONS)
        return issue(self, next, item.op, item.offset_bytes, item.size_bytes,
                     item.fua || self->load->fua);
    if (item.op == FTL_FLUSH)
        return add_sync(self, next, false);
    item.time_ns = self->time_ns;
    *next = item;
    return next + 1;
}

/* Passes */

static void reseed(job *self)
{
    static const fio_purpose gaps[] = {FIO_READ_GAPS, FIO_WRITE_GAPS, FIO_TRIM_GAPS};
    fio_seed seed = self->load->fio_seed;

    for (ftl_op op = 0; op < DIRECTIONS; op++)
        self->gaps[op] = fio_random_start(seed, gaps[op]);
    self->mix = fio_random_start(seed, FIO_MIX);
    self->handles = fio_random_start(seed, FIO_HANDLES);
    job_addresses_reseed(&self->addresses);
}

static bool has_more_to_do(job *self)
{
    const fio_loop *loop = &self->load->loop;

    if (self->is_stopping || !self->pass_requests || self->log.source ||
        (self->ran_out && !loop->reopens))
        return false;
    if (loop->is_timed)
        return true;
    if (self->loops_left) {
        self->loops_left--;
        return true;
    }
    return self->requests < self->most_requests &&
           self->bytes + loop->largest_bytes <= loop->goal_bytes &&
           (!self->ran_out || loop->has_io_size);
}

static void start_pass(job *self)
{
    /* fio counts trims too, and doubles the limit to make up for it: in every pass. */
    if (self->load->trims_first && self->most_requests <= UNLIMITED / 2)
        self->most_requests *= 2;
    self->stage = JOB_IN_PASS;
    self->pass_requests = self->pass_bytes = self->mix_until = 0;
    self->ran_out = false;
}

__attribute__((noinline)) static request *end_pass(job *self, request *next)
{
    const workload *load = self->load;

    next = add_wait(self, next, 0, 0);
    if (load->flushes_each_pass && self->pass_requests && self->last_op != FTL_FLUSH) {
        if (self->ran_out && load->loop.syncs_on_close) /* running out has closed the file */
            next = add_sync(self, next, true);
        next = add_wait(self, add_sync(self, next, true), 0, 0);
    }
    if (!has_more_to_do(self)) {
        self->stage = JOB_ENDED;
        return next;
    }
    if (load->passes_repeat)
        reseed(self);
    job_addresses_rewind(&self->addresses);
    start_pass(self);
    return next;
}

/* Time */

static void end_ramp(job *self)
{
    self->is_ramping = false;
    self->epoch_ns = self->source.now_ns;
    uint64_t in_flight = unreaped_requests(self);
    self->thought_at -= self->requests - in_flight;
    self->requests = in_flight;
    self->bytes = self->mix_until = 0;
    for (ftl_op op = 0; op < DIRECTIONS; op++)
        self->issues[op] = self->paced_bytes[op] = self->due_us[op] = 0;
}

/* Looks at the clock, and returns how many turns of the loop can be made before the next look. */
static uint64_t turns_ahead(job *self)
{
    const workload *load = self->load;
    const pace *limits = &load->pace;
    bool has_syncs = load->writes_per_flush && load->sends_flushes;
    uint64_t turns = UNLIMITED;

    if (self->is_ramping && self->source.now_ns >= limits->ramp_ns)
        end_ramp(self);
    if (limits->seldom_reads_clock) {
        turns = TURNS_PER_CLOCK_READ - self->turns % TURNS_PER_CLOCK_READ;
        self->is_stopping |=
            turns == TURNS_PER_CLOCK_READ &&
            (self->has_timed_out || self->source.now_ns >= limits->ramp_ns + limits->runtime_ns);
    }
    if (limits->is_limited || self->is_ramping || self->log.source ||
        (has_syncs && load->flushes_each_pass))
        return 1;
    if (!has_syncs || limits->syncs_block)
        return turns;
    uint64_t safe = self->requests + limits->iodepth + 1;
    return least(turns, safe < self->most_requests ? self->most_requests - safe : 1);
}

/* The end of a pass is a batch of its own, so that a stop never drops it. */
__attribute__((flatten)) static size_t generate(request_source *source, request *batch, size_t room)
{
    job *self = (job *)source;
    request *next = batch, *last_start = batch + room - LEAST_ROOM;

    self->is_stopping |= source->is_stopped;
    while (next == batch && self->stage != JOB_ENDED) {
        uint64_t turns = turns_ahead(self);
        if (self->stage == JOB_ENDING_PASS || self->is_stopping) {
            next = end_pass(self, next);
        } else if (self->is_plain && !self->is_ramping) {
            next = generate_plainly(self, next, batch + least(turns, room));
            self->turns += (unsigned)(next - batch);
        } else {
            for (; turns && next <= last_start && self->stage == JOB_IN_PASS; turns--) {
                next = self->log.source ? follow_log(self, next) : generate_one(self, next);
                self->turns++;
            }
        }
    }
    return (size_t)(next - batch);
}

void job_start(job *self, const workload *load, job_log log)
{
    const pace *limits = &load->pace;

    *self = (job){
        .source = {.read = generate,
                   .expected_requests =
                       log.source ? log.source->expected_requests : workload_requests(load)},
        .load = load,
        .is_plain = !log.source && !limits->is_limited && !limits->think_ns && !load->fua &&
                    !limits->reaps_in_batches && !load->writes_per_flush && !load->trims_first &&
                    !load->placement.count && !(load->other_op == FTL_TRIM && limits->syncs_block),
        .log = log,
        .loops_left = load->loop.loops - 1,
        .most_requests = load->most_requests,
        .is_ramping = limits->ramp_ns > 0,
        .turns = 2, /* fio's first look at the clock is on its 63rd turn */
        .mix_op = load->loop.is_mixed || load->read_share > 0 ? FTL_READ : load->other_op,
        .read_percent = (uint64_t)llround(load->read_share * 100),
    };
    job_addresses_start(&self->addresses, load);
    reseed(self);
    start_pass(self);
}

void job_free(job *self)
{
    job_addresses_free(&self->addresses);
}
