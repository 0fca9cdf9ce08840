/* SPDX-License-Identifier: MIT */
#include "schedule.h"

#include <stdlib.h>

#include "ramps.h"
#include "workload/maker.h"

/* A trace, or one clone of a job, with what its feed reads from. */
typedef struct member {
    flow *of;
    workload load;
    maker made;
    layout logged;
    zbd_job zbd;
    uint64_t end_ns;
    bool is_launched;
    bool is_stopped; /* by exitall */
} member;

/* The flows between two stonewalls. Each member has the span and the feed of its index. */
typedef struct group {
    player *through;
    const flow_set *flows;
    performance how;
    uint64_t origin_ns; /* of the whole run */
    member *members;
    ramp_span *spans;
    feed_plan *plans; /* after that of the ramps' alarms */
    size_t count;
    bool has_ramps;
    ramps ramps;
    bool ends_run;
} group;

feed_plan schedule_trace(const player *through, flow *of, uint32_t number)
{
    uint64_t depth =
        of->reading->queue_depth ? of->reading->queue_depth : trace_lacks_times(of->trace);

    return (feed_plan){
        .source = &of->layout.source,
        .flow = number,
        .has_own_flows = trace_recorded_drive(of->trace) != NULL,
        .names_handles = trace_recorded_drive(of->trace) != NULL,
        .depth = depth,
        .refill_at = depth ? depth - 1 : 0,
        .start_ns = through->now_ns,
        .stop_ns = FTL_NEVER,
    };
}

static job_log start_log(const group *self, member *added, uint64_t start_ns)
{
    const flow *of = added->of;
    const trace *log = of->trace;

    added->logged = of->layout;
    layout_start_rounds(&added->logged, 0, 1);
    bool has_waits = log->parser.format->may_lack_times && !of->reading->queue_depth;
    if (has_waits) /* which replay_time_scale leaves alone */
        added->logged.time_scale = 1;
    /* fio's waits count from its own start. */
    uint64_t started_ns = start_ns - self->origin_ns + (of->group + 1) * FIO_LAUNCH_NS;
    return (job_log){
        .source = &added->logged.source,
        .has_deadlines = has_waits,
        .shift_ns = (int64_t)started_ns - (int64_t)log->ahead.time_ns,
    };
}

static request_source *start_source(const group *self, member *added, uint64_t start_ns)
{
    workload *load = &added->load;
    uint64_t round = self->how.ageing_round;

    if (round) {
        load->seed = random_next(&(random_stream){load->seed + (round << 32)});
        load->fio_seed.randseed = (uint32_t)load->seed;
    }
    return maker_start(&added->made, load,
                       added->of->reading ? start_log(self, added, start_ns) : (job_log){0});
}

static bool syncs(const member *of)
{
    const workload *load = &of->load;

    return load->sends_flushes && !load->pace.passes_through &&
           (load->writes_per_flush || load->flushes_each_pass || of->of->reading ||
            (load->fua && load->pace.is_synchronous));
}

static bool blocks_to_trim(const member *of)
{
    const workload *load = &of->load;

    return load->pace.syncs_block && !load->zones.shape.size_bytes &&
           (load->trims_first || workload_makes(load, FTL_TRIM) || of->of->reading);
}

/* As in fio, startdelay counts from the start of the whole run, and not of the group. */
static feed_plan plan_job(const group *self, member *added)
{
    player *through = self->through;
    const pace *timing = &added->load.pace;
    uint64_t start_ns = self->origin_ns + timing->delay_ns;

    if (start_ns < through->now_ns)
        start_ns = through->now_ns;
    feed_plan plan = {
        .source = start_source(self, added, start_ns),
        .names_handles = true,
        .depth = timing->iodepth,
        .refill_at = timing->refill_at,
        .start_ns = start_ns,
        .stop_ns = timing->runtime_ns ? start_ns + timing->ramp_ns + timing->runtime_ns : FTL_NEVER,
        .merges_flushes = syncs(added),
        .queues_trims = blocks_to_trim(added),
    };
    if (timing->seldom_reads_clock && added->load.follows_fio) /* it stops itself */
        plan.stop_ns = FTL_MAX_TIME_NS;
    if (added->load.zones.shape.size_bytes)
        zbd_start(plan.zbd = &added->zbd, &through->zones, &added->load, through->drive,
                  through->capacity_bytes);
    return plan;
}

static void add_member(group *self, flow *of, size_t clone)
{
    member *added = &self->members[self->count++];

    added->of = of;
    if (!flow_is_trace(of)) /* after the first, fio starts a job's clones from the last */
        added->load = of->clones[clone && of->words->is_job ? of->clone_count - clone : clone];
}

/*
 * fio looks for jobs that are due once in each launch time, and misses a look whenever it starts
 * some. So a job may start later after the first than its startdelay says.
 */
static void delay_to_launches(group *self)
{
    uint64_t look_ns = 0, shift_ns = FTL_NEVER;

    for (;;) {
        const pace *next = NULL;
        for (const member *each = self->members; each < self->members + self->count; each++)
            if (each->load.pace.launch_ns && !each->is_launched &&
                (!next || each->load.pace.delay_ns < next->delay_ns))
                next = &each->load.pace;
        if (!next)
            return;
        uint64_t step_ns = next->launch_ns;
        if (look_ns < next->delay_ns)
            look_ns = (next->delay_ns + step_ns - 1) / step_ns * step_ns;
        if (shift_ns == FTL_NEVER)
            shift_ns = look_ns - next->delay_ns;
        for (member *each = self->members; each < self->members + self->count; each++) {
            if (!each->load.pace.launch_ns || each->is_launched ||
                each->load.pace.delay_ns > look_ns)
                continue;
            each->load.pace.delay_ns = look_ns - shift_ns;
            each->is_launched = true;
        }
        look_ns += 2 * step_ns;
    }
}

static void plan_member(group *self, size_t index)
{
    member *each = &self->members[index];
    uint32_t number = (uint32_t)(each->of - self->flows->all);
    feed_plan *plan = &self->plans[1 + index];

    if (flow_is_trace(each->of)) {
        layout_start_rounds(&each->of->layout, 0, each->of->trace->figures.rounds);
        *plan = schedule_trace(self->through, each->of, number);
    } else {
        *plan = plan_job(self, each);
        plan->flow = number;
    }
    uint64_t ramp_ns = self->how.ageing_round ? 0 : each->load.pace.ramp_ns;
    self->has_ramps |= ramp_ns > 0;
    self->spans[index] = (ramp_span){number, plan->start_ns, plan->start_ns + ramp_ns, false};
}

/* A job that is alone in making such calls, and makes one at a time, has no need of their queue. */
static void spare_lone_callers(group *self)
{
    size_t syncers = 0, trimmers = 0;

    for (const feed_plan *plan = self->plans + 1; plan <= self->plans + self->count; plan++) {
        syncers += plan->merges_flushes;
        trimmers += plan->queues_trims;
    }
    for (size_t i = 0; i < self->count; i++) {
        const workload *load = &self->members[i].load;
        bool overlaps_syncs = load->pace.iodepth != 1 && !load->pace.syncs_block &&
                              (load->writes_per_flush || self->members[i].of->reading);
        self->plans[1 + i].merges_flushes &= syncers > 1 || overlaps_syncs;
        self->plans[1 + i].queues_trims &= trimmers > 1;
    }
}

static void exit_others(group *self, const flow *ended, uint64_t time_ns)
{
    self->ends_run |= ended->exit_what == EXIT_ALL;
    for (size_t i = 0; i < self->count; i++) {
        member *other = &self->members[i];
        if (self->spans[i].has_ended ||
            (ended->exit_what == EXIT_GROUP && other->of->exit_group != ended->exit_group) ||
            (ended->exit_what == EXIT_RUNNING && time_ns < self->spans[i].counted_ns))
            continue;
        other->is_stopped = true;
        player_stop_feed(self->through, i + self->has_ramps, time_ns);
    }
}

static void note_end(void *context, size_t feed_index, uint64_t time_ns)
{
    group *self = context;
    member *ended = &self->members[feed_index - self->has_ramps];
    ramp_span *span = &self->spans[feed_index - self->has_ramps];

    span->has_ended = true;
    ended->end_ns = time_ns;
    if (span->counted_ns > span->start_ns && time_ns <= span->counted_ns && !ended->is_stopped)
        refuse_setting(ended->of->words->given[WORD_RAMP_TIME],
                       "%s has done all its work within this time, so none of it would count. Give "
                       "it time_based and a runtime, or a shorter ramp",
                       ended->of->name);
    if (self->has_ramps)
        ramps_update(&self->ramps, self->through->now_ns);
    if (self->flows->exits_all && !(ended->is_stopped && time_ns <= span->start_ns))
        exit_others(self, ended->of, time_ns);
}

static void note_alarm(void *context, uint64_t time_ns)
{
    ramps_update(&((group *)context)->ramps, time_ns);
}

/* fio's stonewall waits for the jobs that are running, and not for one that has yet to start. */
static void refuse_if_overtaken(const group *self, const flow *next)
{
    uint64_t free_ns = self->origin_ns + next->clones->pace.delay_ns;

    for (size_t late = 0; late < self->count; late++) {
        const member *each = &self->members[late];
        uint64_t start_ns = self->spans[late].start_ns;
        bool is_held = start_ns <= free_ns || each->is_stopped || !each->of->words ||
                       start_ns != self->origin_ns + each->load.pace.delay_ns;
        for (size_t i = 0; i < self->count && !is_held; i++)
            is_held = self->spans[i].start_ns < start_ns && self->members[i].end_ns >= start_ns;
        if (!is_held)
            refuse_setting(
                each->of->words->given[WORD_STARTDELAY],
                "nothing runs until then, so fio would start %s first, despite its "
                "stonewall. Give that job the same startdelay, or use `nvme-ftl run --fio`",
                next->name);
    }
}

static bool takes_part(const flow *each, size_t index, performance how)
{
    return each->group == index && (!how.alone || how.alone->group != index || how.alone == each);
}

/* Returns whether the run goes on. */
static bool play_group(player *through, flow_set *flows, size_t index, performance how,
                       uint64_t origin_ns)
{
    flow *end = flows->all;
    size_t most = 0;

    for (; end < flows->all + flows->count && end->group <= index; end++)
        most += takes_part(end, index, how) ? end->clone_count : 0;
    group self = {
        through,
        flows,
        how,
        origin_ns,
        .members = allocated(calloc(most + 1, sizeof(member))),
        .spans = allocated(calloc(most + 1, sizeof(ramp_span))),
        .plans = allocated(calloc(most + 1, sizeof(feed_plan))),
    };

    zbd_refresh(&through->zones, through->drive);
    for (flow *each = flows->all; each < end; each++)
        for (size_t clone = 0; takes_part(each, index, how) && clone < each->clone_count; clone++)
            add_member(&self, each, clone);
    if (!index) /* later looks depend on when the groups before end */
        delay_to_launches(&self);
    for (size_t i = 0; i < self.count; i++)
        plan_member(&self, i);
    spare_lone_callers(&self);
    /* The ramps come first, so that a pause precedes the requests of its instant. */
    self.ramps = ramps_start(through->drive, self.spans, self.count);
    self.plans[0] =
        (feed_plan){.source = &self.ramps.alarms, .stop_ns = FTL_NEVER, .has_alarms = true};
    through->observer = &(feed_observer){note_end, note_alarm, &self};
    player_set_feeds(through, self.plans + !self.has_ramps, self.count + self.has_ramps);
    player_play(through);
    player_set_feeds(through, NULL, 0);
    through->observer = NULL;
    if (end < flows->all + flows->count && end->words->is_job && !how.alone && !how.ageing_round &&
        !self.ends_run)
        refuse_if_overtaken(&self, end);

    for (member *each = self.members; each < self.members + self.count; each++)
        maker_free(&each->made);
    free(self.members);
    free(self.spans);
    free(self.plans);
    return !self.ends_run;
}

/* While fio starts a group, the drive may empty its buffer. Once it is idle, we need not wait. */
static void pause_before(player *through, const flow_set *flows, size_t index)
{
    const flow *first = flows->all;

    while (first->group != index)
        first++;
    uint64_t end_ns = through->now_ns + first->clones->pace.launch_ns, next_ns;
    if (end_ns == through->now_ns)
        return;
    while (through->now_ns < end_ns && (next_ns = ftl_next_event(through->drive)) != FTL_NEVER) {
        if (next_ns > through->now_ns)
            through->now_ns = next_ns < end_ns ? next_ns : end_ns;
        ftl_run_until(through->drive, through->now_ns);
    }
}

void schedule_play(player *through, flow_set *flows, performance how)
{
    uint64_t origin_ns = through->now_ns;
    bool goes_on = true;
    ftl_error error;

    for (size_t index = 0; index < (how.alone ? how.alone->group + 1 : flows->group_count);
         index++) {
        if (index && goes_on)
            pause_before(through, flows, index);
        if (flows->group_count > 1 && !how.ageing_round &&
            !ftl_start_phase(through->drive, flows_phase_name(flows, index), &error))
            refuse("%s", error.message);
        goes_on = goes_on && play_group(through, flows, index, how, origin_ns);
    }
}
