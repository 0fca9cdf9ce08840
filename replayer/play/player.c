/* SPDX-License-Identifier: MIT */
#include "player.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report.h"

enum {
    BATCH = 2048,
    LOOKAHEAD = 8, /* requests between a prefetch and its use */
    SPARE_BACKLOG = 64,
    MOST_REQUESTS_IN_NO_TIME = 1 << 22,
    /* The model takes memory for each map unit in flight. Requests beyond this wait outside it. */
    MOST_OUTSTANDING_UNITS = 1 << 20,
};

static inline size_t next_slot(const player *self, size_t slot)
{
    return slot + 1 == self->most_outstanding ? 0 : slot + 1;
}

static inline uint64_t later(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns > b_ns ? a_ns : b_ns;
}

static void count_completion(void *owner, const ftl_completion *completion)
{
    player *self = owner;

    self->completed++;
    self->outstanding_bytes -= (uintptr_t)completion->context;
    self->refused_read_only += completion->status == FTL_READ_ONLY;
    self->unreadable += completion->status == FTL_UNREADABLE;
    if (self->holds_depth) {
        self->freed_ns[self->next_freed] = completion->completion_ns;
        self->next_freed = next_slot(self, self->next_freed);
    }
}

void player_start(player *self, const setup *drive, uint64_t queue_depth)
{
    /*
     * Beyond this backlog the drive cannot tell a request that waits in our source from one that
     * waits at its door, so an overloaded drive costs no memory.
     */
    uint64_t backlog = 2 * ftl_config_number(drive->config, "host.queue_depth") + SPARE_BACKLOG;

    *self = (player){
        .most_outstanding = queue_depth ? queue_depth : backlog,
        .most_outstanding_bytes =
            MOST_OUTSTANDING_UNITS * ftl_config_number(drive->config, "ftl.map_unit"),
        .holds_depth = queue_depth != 0,
        .freed_ns = allocated(calloc(queue_depth + 1, sizeof(uint64_t))),
        .stop_ns = FTL_NEVER,
    };
    self->drive = setup_drive(drive, count_completion, self);
}

static inline void wait_until_outstanding(player *self, uint64_t count)
{
    while (self->submitted - self->completed > count) {
        self->now_ns = ftl_run_until_completion(self->drive);
        if (self->now_ns == FTL_NEVER)
            fail("the drive stalled with %" PRIu64 " of %" PRIu64
                 " requests unfinished. This is a bug in the model; please report it",
                 self->submitted - self->completed, self->submitted);
    }
}

void player_drain(player *self)
{
    wait_until_outstanding(self, 0);
    self->last_arrival_ns = self->now_ns;
}

char *player_finish(player *self, const options *chosen)
{
    player_drain(self);
    char *result = setup_finish(self->drive, chosen);
    free(self->freed_ns);
    return result;
}

/* As the guest did when it was recorded. A loop resets in its first round only. */
static void follow_mark(player *self, const request *mark)
{
    if (self->was_reset && mark->op == MARK_RESET)
        return;
    if (self->holds_depth)
        player_drain(self);
    else if (mark->time_ns > self->now_ns)
        ftl_run_until(self->drive, self->now_ns = mark->time_ns);
    steer_figures(self->drive, mark->op);
}

/* Returns false once time is up. */
static inline bool submit(player *self, const request *item)
{
    if (op_steers_figures(item->op)) {
        follow_mark(self, item);
        return true;
    }
    wait_until_outstanding(self, self->most_outstanding - 1);
    uint64_t arrival_ns = item->time_ns;
    if (self->holds_depth) {
        arrival_ns =
            later(arrival_ns, later(self->freed_ns[self->next_taken], self->last_arrival_ns));
        self->next_taken = next_slot(self, self->next_taken);
        self->last_arrival_ns = arrival_ns;
    }
    while (self->outstanding_bytes >= self->most_outstanding_bytes)
        wait_until_outstanding(self, self->submitted - self->completed - 1);
    self->now_ns = later(self->now_ns, arrival_ns);
    if (arrival_ns >= self->stop_ns)
        return false;

    ftl_request command = request_for_drive(item);
    uintptr_t moved_bytes = item->op == FTL_READ || item->op == FTL_WRITE ? item->size_bytes : 0;
    command.context = (void *)moved_bytes; // NOLINT(performance-no-int-to-ptr)
    self->outstanding_bytes += moved_bytes;
    self->submitted++;
    if (ftl_submit(self->drive, &command, arrival_ns) == FTL_OK)
        return true;
    if (arrival_ns > FTL_MAX_TIME_NS)
        fail("request %" PRIu64 " would arrive after the drive's clock ends, in 146 years. Use "
             "fewer requests, or a faster drive",
             self->submitted);
    fail("the drive refused request %" PRIu64 ", of %" PRIu64 " bytes at %" PRIu64, self->submitted,
         command.size_bytes, command.offset_bytes);
}

static _Noreturn void refuse_endless(const request *last)
{
    refuse(
        "runtime would never be reached, since these requests take no time on this drive. %s",
        last->op == FTL_READ
            ? "Reads of unwritten data touch no flash: try --precondition fill, or give number_ios"
            : "Give number_ios, or rate_iops");
}

void player_play(player *self, request_source *source)
{
    request batch[BATCH];
    bool ends_by_time_alone = self->stop_ns != FTL_NEVER && !source->expected_requests;
    uint64_t in_no_time = 0;

    for (size_t count; (count = source->read(source, batch, BATCH));) {
        uint64_t before_ns = self->now_ns;
        for (size_t i = 0; i < count; i++) {
            if (i + LOOKAHEAD < count)
                ftl_prefetch(self->drive, batch[i + LOOKAHEAD].offset_bytes);
            if (!submit(self, &batch[i]))
                return;
        }
        self->lag_ns = self->holds_depth ? 0 : self->now_ns - batch[count - 1].time_ns;
        in_no_time = self->now_ns == before_ns ? in_no_time + count : 0;
        if (ends_by_time_alone && in_no_time > MOST_REQUESTS_IN_NO_TIME)
            refuse_endless(&batch[count - 1]);
        report_progress("replaying", "requests", self->submitted, source->expected_requests);
    }
    self->was_reset = true;
}
