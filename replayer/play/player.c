/* SPDX-License-Identifier: MIT */
#include "player.h"

#include <inttypes.h>

#include "report.h"

enum {
    BATCH = 2048,
    LOOKAHEAD = 8, /* requests between a prefetch and its use */
    SPARE_BACKLOG = 64,
    MOST_REQUESTS_IN_NO_TIME = 1 << 22,
};

static void count_completion(void *owner, const ftl_completion *completion)
{
    (void)completion;
    ((player *)owner)->completed++;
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
        .holds_depth = queue_depth != 0,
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
    if (item->time_ns > self->now_ns)
        self->now_ns = item->time_ns;
    uint64_t arrival_ns = self->holds_depth ? self->now_ns : item->time_ns;
    if (arrival_ns >= self->stop_ns)
        return false;

    ftl_request command = request_for_drive(item);
    self->submitted++;
    if (ftl_submit(self->drive, &command, arrival_ns) != FTL_OK)
        fail("the drive refused request %" PRIu64 ", of %" PRIu64 " bytes at %" PRIu64,
             self->submitted, command.size_bytes, command.offset_bytes);
    return true;
}

void player_play(player *self, request_source *source)
{
    request batch[BATCH];

    for (size_t count; (count = source->read(source, batch, BATCH));) {
        for (size_t i = 0; i < count; i++) {
            if (i + LOOKAHEAD < count)
                ftl_prefetch(self->drive, batch[i + LOOKAHEAD].offset_bytes);
            if (!submit(self, &batch[i]))
                return;
        }
        self->lag_ns = self->holds_depth ? 0 : self->now_ns - batch[count - 1].time_ns;
        if (self->stop_ns != FTL_NEVER && !source->expected_requests && !self->now_ns &&
            self->submitted > MOST_REQUESTS_IN_NO_TIME)
            refuse("this drive takes no time, so runtime would never be reached. Give number_ios");
        report_progress("replaying", "requests", self->submitted, source->expected_requests);
    }
    self->was_reset = true;
}
