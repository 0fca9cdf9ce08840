/* SPDX-License-Identifier: MIT */
#include "generator.h"

#include <math.h>

#include "report.h"

static uint64_t next_offset(generator *self, uint64_t size_bytes, bool reads)
{
    const workload *load = &self->load;
    uint64_t last_bytes = load->size_bytes - size_bytes;

    if (load->is_random) {
        uint64_t at = distribution_draw(&load->addresses, &self->addresses) * load->alignment_bytes;
        return at <= last_bytes ? at : last_bytes - last_bytes % load->alignment_bytes;
    }
    uint64_t at = self->cursor_bytes[reads] <= last_bytes ? self->cursor_bytes[reads] : 0;
    self->cursor_bytes[reads] = at + size_bytes;
    return at;
}

/* Carries the fraction of a nanosecond over, so that the rate does not drift. */
static void advance_time(generator *self)
{
    double gap_ns = 1e9 / (double)self->load.rate_iops;

    if (self->load.poisson)
        gap_ns *= -log(random_fraction(&self->gaps));
    else /* fio counts a larger request as so many of the smallest */
        gap_ns *= (double)self->last_size_bytes / (double)self->load.smallest_bytes;
    self->time_fraction_ns += gap_ns;
    int64_t whole_ns = (int64_t)self->time_fraction_ns;
    self->time_fraction_ns -= (double)whole_ns;
    self->time_ns += (uint64_t)whole_ns;
    if (self->time_ns > FTL_MAX_TIME_NS)
        refuse("--workload: it would outlast the drive's clock, of 146 years");
}

static bool next_request(generator *self, request *item)
{
    const workload *load = &self->load;

    if (load->writes_per_flush && self->unflushed_writes == load->writes_per_flush) {
        self->unflushed_writes = 0;
        *item = (request){.time_ns = self->time_ns, .op = FTL_FLUSH};
        return true;
    }
    size_t part = load->sizes.count > 1 ? split_draw(&load->sizes, &self->sizes) : 0;
    uint64_t size_bytes = (uint64_t)(int64_t)load->sizes.shares[part].value;
    /* A first request is always made, so that no load is empty. */
    if (self->requests &&
        (self->requests >= load->most_requests || self->bytes + size_bytes > load->most_bytes)) {
        self->load.most_requests = self->requests;
        return false;
    }
    if (load->rate_iops && self->requests)
        advance_time(self);

    bool reads = random_fraction(&self->directions) < load->read_share;
    bool writes = !reads && load->other_op == FTL_WRITE;
    *item = (request){
        .time_ns = self->time_ns,
        .offset_bytes = load->offset_bytes + next_offset(self, size_bytes, reads),
        .size_bytes = size_bytes & REQUEST_MAX_SIZE,
        .op = (reads ? FTL_READ : load->other_op) & 15U,
        .fua = load->fua && writes,
    };
    self->unflushed_writes += writes;
    self->last_size_bytes = size_bytes;
    self->requests++;
    self->bytes += size_bytes;
    return true;
}

static size_t generate(request_source *source, request *batch, size_t room)
{
    size_t count = 0;

    while (count < room && next_request((generator *)source, &batch[count]))
        count++;
    return count;
}

generator generator_start(const workload *load)
{
    double mean_bytes = 0, before = 0;
    generator self = {
        .source = {.read = generate},
        .load = *load,
        .addresses = random_start(load->seed, 0),
        .sizes = random_start(load->seed, 1),
        .directions = random_start(load->seed, 2),
        .gaps = random_start(load->seed, 3),
    };

    for (const share *size = load->sizes.shares; size < load->sizes.shares + load->sizes.count;
         size++) {
        mean_bytes += size->value * (size->until - before);
        before = size->until;
    }
    distribution_prepare(&self.load.addresses,
                         (load->size_bytes - load->smallest_bytes) / load->alignment_bytes + 1);
    if (load->most_requests != UNLIMITED || load->most_bytes != UNLIMITED)
        self.source.expected_requests = (uint64_t)fmin((double)load->most_requests,
                                                       ceil((double)load->most_bytes / mean_bytes));
    return self;
}
