/* SPDX-License-Identifier: MIT */
#include "flows.h"

#include <stdio.h>
#include <stdlib.h>

#include "player.h"
#include "weights.h"

enum { ROOM_FOR_A_NUMBER = 6 };

static void *keep(flow_set *self, void *memory)
{
    texts_add(&self->owned, allocated(memory));
    return memory;
}

static flow *flow_named(const flow_set *self, const char *name, size_t length)
{
    for (flow *each = self->all; each < self->all + self->count; each++)
        if (strlen(each->name) == length && !strncmp(each->name, name, length))
            return each;
    return NULL;
}

/* A job's name may be anything and may repeat, so it is made fit for a field's path. */
static void name_job(const flow_set *self, flow *job, const char *given)
{
    char name[FTL_MAX_NAME_BYTES + 1];
    int length = (int)strnlen(given, FTL_MAX_NAME_BYTES - ROOM_FOR_A_NUMBER);

    while (length && (given[length] & 0xc0) == 0x80) /* within a character */
        length--;
    snprintf(name, sizeof(name), "%.*s", length, given);
    for (char *at = name; *at; at++)
        if (*at == '.' || *at == '\t' || (*at == ' ' && (at == name || !at[1])))
            *at = '_';
    for (unsigned copy = 2; flow_named(self, name, strlen(name)); copy++)
        snprintf(name + length, sizeof(name) - (size_t)length, "-%u", copy);
    if (strcmp(name, given) != 0 && self->jobs.count > 1)
        report_note("the job %s is the flow %s", quoted(given, strlen(given)).text, name);
    memcpy(job->name, name, sizeof(name));
}

static uint32_t weight_of(setting given)
{
    uint64_t weight = word_count_or(given, 1);

    if (weight > FTL_MAX_WEIGHT)
        refuse_setting(given, "a weight is at most %d", FTL_MAX_WEIGHT);
    return (uint32_t)weight;
}

/* fio replays a log at its own offsets, whatever its files, and at its times if it has any. */
static const trace_options *log_of(flow_set *self, const setting *given)
{
    trace_options *log = keep(self, calloc(1, sizeof(*log)));
    const char **path = keep(self, malloc(sizeof(*path)));

    *path = given[WORD_READ_IOLOG].value;
    *log = (trace_options){
        .files = {path, 1},
        .trace_name = *path,
        .time_scale = 100.0 / (double)word_count_or(given[WORD_REPLAY_TIME_SCALE], 100),
        .queue_depth = word_is_on(given[WORD_REPLAY_NO_STALL]),
        .overlay = true,
        .is_read_iolog = true,
        .alters_recording = true,
    };
    return log;
}

static flow *add(flow_set *self)
{
    if (self->count == FTL_MAX_FLOWS)
        refuse("more than %d flows. Clones of a job, by numjobs, are one flow", FTL_MAX_FLOWS);
    flow *added = &self->all[self->count++];
    *added = (flow){.weight = 1, .group = self->group_count - 1, .clone_count = 1};
    return added;
}

static void choose_exit(flow_set *self, flow *added, bool starts_group)
{
    static const char *const names[] = {
        [EXIT_GROUP] = "group", [EXIT_RUNNING] = "stonewall", [EXIT_ALL] = "all"};
    setting all = added->words->given[WORD_EXITALL], what = added->words->given[WORD_EXIT_WHAT];

    /* fio does not look at its value. */
    self->exits_all |= added->words->is_job ? all.name != NULL : word_is_on(all);
    if (added > self->all)
        added->exit_group = added[-1].exit_group + starts_group;
    while (what.name && strcmp(what.value, names[added->exit_what]) != 0)
        if (added->exit_what++ == EXIT_ALL)
            refuse_setting(what, "expected group, stonewall or all");
}

static void add_words(flow_set *self, const word_set *words, uint64_t *job_count)
{
    const setting *given = words->given;
    setting name = given[WORD_NAME];

    self->group_count += self->count && word_is_on(given[WORD_STONEWALL]);
    flow *added = add(self);
    added->words = words;
    choose_exit(self, added,
                word_is_on(given[WORD_STONEWALL]) || word_is_on(given[WORD_NEW_GROUP]));
    added->weight = weight_of(given[WORD_WEIGHT]);
    added->clone_count = word_count_or(given[WORD_NUMJOBS], 1);
    added->first_job_number = *job_count;
    *job_count += added->clone_count;
    if (*job_count > MOST_FEEDS)
        refuse_setting(given[given[WORD_NUMJOBS].name ? WORD_NUMJOBS : WORD_NAME],
                       "more than %d jobs in all", MOST_FEEDS);
    if (given[WORD_READ_IOLOG].name)
        added->reading = log_of(self, given);

    if (words->is_job)
        name_job(self, added, name.value);
    else if (!name.name)
        snprintf(added->name, sizeof(added->name), "flow%zu", self->count);
    else if (snprintf(added->name, sizeof(added->name), "%s", name.value) > FTL_MAX_NAME_BYTES)
        refuse_setting(name, "a name has at most %d bytes", FTL_MAX_NAME_BYTES);
}

static void apply_weight(flow_set *self, const char *assignment)
{
    const char *equals = strrchr(assignment, '=');
    flow *named = equals ? flow_named(self, assignment, (size_t)(equals - assignment)) : NULL;
    phrase names = {""};

    for (size_t i = 0; i < self->count; i++)
        phrase_list(&names, self->all[i].name);
    if (!named)
        refuse("--weight %s: write FLOW=WEIGHT. The flows are %s", assignment, names.text);
    named->weight = weight_of((setting){named->name, equals + 1, "--weight", 0});
}

/* /dev/ng0n1 is the character device of /dev/nvme0n1. */
static const char *device_number(const char *path)
{
    static const char *const stems[] = {"/dev/nvme", "/dev/ng"};

    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (!strncmp(path, stems[i], strlen(stems[i])))
            return path + strlen(stems[i]);
    return path;
}

/* A job with no filename gets the drive, as it does in a guest. */
static void require_one_device(const flow_set *self)
{
    const char *named = NULL;

    for (const flow *each = self->all; each < self->all + self->count; each++) {
        setting file = each->words ? each->words->given[WORD_FILENAME] : (setting){0};
        if (!file.name)
            continue;
        if (strncmp(file.value, "/dev/", strlen("/dev/")) != 0 ||
            !strncmp(file.value, "/dev/shm/", strlen("/dev/shm/")) ||
            !strcmp(file.value, "/dev/null") || !strcmp(file.value, "/dev/zero"))
            refuse_setting(file,
                           "this is no drive, and a file needs a kernel. Use `nvme-ftl run --fio`");
        if (strstr(file.value, ":/") || (named && strcmp(named, device_number(file.value)) != 0))
            refuse_setting(
                file, "replay has one drive. For several, use `nvme-ftl run --fio --next-drive`");
        named = device_number(file.value);
    }
}

flow_set flows_list(const options *chosen)
{
    flow_set self = {.chosen = chosen, .group_count = 1};
    uint64_t job_count = 0;

    if (chosen->fio)
        self.jobs = job_file_read(chosen->fio, &chosen->variables);
    for (size_t i = 0; i < chosen->workloads.count; i++)
        words_of_spec(keep(&self, strdup(chosen->workloads.all[i])), &self.specs, &self.spec_count);
    self.all = keep(
        &self, calloc(chosen->trace_count + self.spec_count + self.jobs.count + 1, sizeof(flow)));
    for (size_t i = 0; i < chosen->trace_count; i++) {
        flow *added = add(&self);
        added->reading = &chosen->traces[i];
        snprintf(added->name, sizeof(added->name), "flow%zu", self.count);
    }
    for (size_t i = 0; i < self.spec_count; i++) {
        if (self.specs[i].is_job && chosen->every_trace.queue_depth && !chosen->trace_count)
            refuse("--queue-depth does not apply to fio's command line: give it --iodepth");
        add_words(&self, &self.specs[i], &job_count);
    }
    for (size_t i = 0; i < self.jobs.count; i++)
        add_words(&self, &self.jobs.jobs[i], &job_count);
    for (size_t i = 0; i < chosen->weights.count; i++)
        apply_weight(&self, chosen->weights.all[i]);
    require_one_device(&self);
    if (chosen->fairness && self.count == self.group_count)
        refuse("--fairness needs two flows or more that run together");
    if (chosen->every_trace.until_settled && self.count > 1)
        refuse("--until-settled takes one trace alone. For several flows, use --precondition load");
    return self;
}

void flows_free(flow_set *self)
{
    for (flow *each = self->all; each < self->all + self->count; each++) {
        if (each->trace)
            trace_close(each->trace);
        free(each->clones);
    }
    texts_free_all(&self->owned);
    free(self->specs);
    job_file_free(&self->jobs);
}

const drive_options *flows_open_traces(flow_set *self)
{
    const drive_options *recorded = NULL;

    for (flow *each = self->all; each < self->all + self->count; each++) {
        if (!each->reading)
            continue;
        each->trace = keep(self, malloc(sizeof(trace)));
        trace_open(each->trace, each->reading);
        recorded = trace_recorded_drive(each->trace);
        if (recorded && (self->count > 1 || each->words))
            refuse("%s is a recording, which has its own drive and flows, so it replays alone",
                   each->reading->trace_name);
    }
    return recorded;
}

static bool has_own_names(const flow_set *self)
{
    return self->count == 1 && self->all->trace && trace_recorded_drive(self->all->trace);
}

void flows_name(const flow_set *self, ftl_drive *drive)
{
    ftl_error error;

    for (uint32_t i = 0; i < self->count && !has_own_names(self); i++)
        if (!ftl_name_flow(drive, i, self->all[i].name, self->all[i].weight, &error))
            refuse("%s", error.message);
}

const char *flows_phase_name(const flow_set *self, size_t group)
{
    const flow *first = self->all;

    while (first->group != group)
        first++;
    return first->name;
}

static void check_words(const flow *of)
{
    const setting *given = of->words->given;
    const workload *load = of->clones;

    if (load->pace.is_synchronous && word_count_or(given[WORD_IODEPTH], 1) > 1)
        report_caution(
            "%s: its ioengine is synchronous, so its iodepth is 1. libaio and io_uring are not",
            of->name);
    if (load->pace.ramp_ns && of->clones[of->clone_count - 1].pace.delay_ns != load->pace.delay_ns)
        refuse_setting(given[WORD_STARTDELAY], "clones are one flow, so their ramps must end "
                                               "together. Give one time, and not a range");
    if (of->trace && !of->trace->parser.format->may_lack_times && !of->reading->queue_depth &&
        load->pace.think_ns && load->pace.iodepth > 1 && !load->pace.thinks_by_issues)
        refuse_setting(given[WORD_THINKTIME],
                       "in a log with times, this depends on what fio reaps while it waits. Add "
                       "thinktime_blocks_type=issue, or use `nvme-ftl run --fio`");
    if (!of->words->is_job && load->other_op == FTL_TRIM && (load->writes_per_flush || load->fua))
        report_caution("--workload: as in fio, fsync and sync do nothing to trims");
}

/* While a stonewall's job waits for its startdelay, fio looks past it, and starts later jobs. */
static void refuse_to_overtake(const flow_set *self, const flow *first)
{
    if (first == self->all || first[-1].group == first->group)
        return;
    for (const flow *later = first + 1; later < self->all + self->count; later++)
        if (later->clones->pace.delay_ns < first->clones->pace.delay_ns)
            refuse_setting(first->words->given[WORD_STARTDELAY],
                           "until then fio would ignore this job's stonewall, and start %s. Give "
                           "that job the same startdelay, or use `nvme-ftl run --fio`",
                           later->name);
}

void flows_check(const flow_set *self, const setup *drive)
{
    bool is_weighted = !strcmp(ftl_config_text(drive->config, "host.arbitration"), "weighted");
    ftl_error error;

    for (const flow *each = self->all; each < self->all + self->count; each++) {
        if (each->weight != 1 && !is_weighted && !drive->given->allow_unused)
            report_caution("the weight of %s has no effect without --set host.arbitration=weighted",
                           each->name);
        if (each->words)
            check_words(each);
        if (each->words && each->words->is_job)
            refuse_to_overtake(self, each);
    }
    if (is_weighted)
        weights_check(self, ftl_config_number(drive->config, "host.queue_depth"));
    if (self->count == 1 && !(self->all->words && self->all->words->given[WORD_NAME].name))
        return;
    /* Naming the flows on a blank drive finds a bad name before the ageing, and not after it. */
    ftl_drive *blank = ftl_drive_create(drive->config, drive->seed, NULL, NULL, &error);
    if (!blank)
        refuse("%s", error.message);
    flows_name(self, blank);
    ftl_drive_free(blank);
}
