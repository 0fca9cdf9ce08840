/* SPDX-License-Identifier: MIT */
/* The model is deterministic, so completions must come in the recorded order too. */
#include "verify.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "marks.h"
#include "place.h"

enum { BATCH = 2048 };

#define DIFFERS                                                                                    \
    "%s does not replay as recorded: request %" PRIu64 " took %" PRIu64 " ns, and now %s. Was it " \
    "edited, or recorded on an --image that has since changed or is not given?"

typedef struct finished {
    uint64_t index, latency_ns;
} finished;

/* A queue of the completions whose `done` line is still to come. */
typedef struct verifier {
    const char *name;
    char *const *names;
    ftl_drive *drive;
    finished *queue;
    size_t head, tail, room;
    uint64_t submitted, verified;
    bool may_differ; /* another release made it, whose model may since have been corrected */
    bool has_differed;
} verifier;

static void remember(void *owner, const ftl_completion *completion)
{
    verifier *self = owner;

    if (self->has_differed)
        return;
    if (self->tail == self->room) {
        self->room = 2 * self->room + 64;
        self->queue = allocated(realloc(self->queue, self->room * sizeof(finished)));
    }
    self->queue[self->tail++] = (finished){
        (uintptr_t)completion->context,
        completion->completion_ns - completion->arrival_ns,
    };
}

/* How the completion differs from the recorded one, or NULL. */
static const char *difference(verifier *self, const request *done)
{
    /* No further than needed: the guest may have submitted more at this same instant. */
    while (self->head == self->tail && ftl_next_event(self->drive) <= done->time_ns)
        ftl_run_until(self->drive, ftl_next_event(self->drive));
    if (self->head == self->tail)
        return "is still unfinished by then";
    finished ours = self->queue[self->head++];
    if (self->head == self->tail)
        self->head = self->tail = 0;
    if (ours.index != done->offset_bytes)
        return "another finishes before it";
    if (ours.latency_ns != done->size_bytes)
        return ours.latency_ns < done->size_bytes ? "takes less" : "takes longer";
    return NULL;
}

static void check(verifier *self, const request *done)
{
    const char *how = self->has_differed ? NULL : difference(self, done);

    if (how && !self->may_differ)
        fail(DIFFERS, self->name, done->offset_bytes, (uint64_t)done->size_bytes, how);
    self->has_differed |= how != NULL;
    self->verified += !self->has_differed;
}

static void conclude(verifier *self, const char *release)
{
    if (self->head != self->tail && !self->may_differ)
        fail("%s does not replay as recorded: request %" PRIu64 " finishes now, and did not then",
             self->name, self->queue[self->head].index);
    if (!self->has_differed && self->head == self->tail) {
        report_note("all %" PRIu64 " latencies match the recording", self->verified);
        return;
    }
    while (ftl_run_until_completion(self->drive) != FTL_NEVER)
        continue;
    report_caution("another release (%s) made this recording, and only its first %" PRIu64
                   " latencies match. These figures are this release's, for requests at their "
                   "recorded times. If it was made on an image, give that --image",
                   release ? release : "0.2.0 or earlier", self->verified);
}

static void step(verifier *self, const request *item)
{
    if (item->op == MARK_DONE && item->fua) { /* an abort */
        ftl_run_until(self->drive, item->time_ns);
        ftl_abort(self->drive, request_for_drive(item, 0, item->offset_bytes).request.context);
    } else if (item->op == MARK_DONE) {
        check(self, item);
    } else if (op_steers_figures(item->op)) {
        if (item->op != MARK_FLOW)
            ftl_run_until(self->drive, item->time_ns);
        steer_figures(self->drive, item, self->names);
    } else if (item->op == MARK_END) {
        ftl_run_until(self->drive, item->time_ns);
    } else {
        ftl_sized_request command = request_for_drive(item, request_flow(item), self->submitted++);
        request_place(item, &command, FTL_MAX_HANDLES);
        ftl_submit_sized(self->drive, &command, item->time_ns); /* may be refused, as it was then */
    }
}

char *verify_recording(const trace *recording, const setup *drive)
{
    verifier self = {.name = recording->chosen->trace_name, .names = recording->parser.state.names};
    request batch[BATCH];
    size_t count;

    const drive_options *recorded = trace_recorded_drive(recording);
    self.may_differ = !recorded->release || strcmp(recorded->release, ftl_version()) != 0;
    self.drive = setup_drive(drive, remember, &self);
    place_as_recorded(recorded, self.drive);
    setup_observe(self.drive, drive->given);
    for (uint64_t at = 0; (count = spool_read(recording->requests, at, batch, BATCH));
         at += count) {
        for (size_t i = 0; i < count; i++)
            step(&self, &batch[i]);
        report_progress("replaying", "requests", self.submitted, recording->figures.requests);
    }
    conclude(&self, recorded->release);

    free(self.queue);
    return setup_finish(self.drive, drive->given);
}
