/* SPDX-License-Identifier: MIT */
#include "stats/activity.h"

#include "engine/engine.h"
#include "stats/phase_log.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

#define SLOWEST_KEPT 10 /* of each kind */
#define MOST_TIMELINE_PHASES 100000

struct slow_request {
    ftl_request request;
    uint64_t latency_ns;
    uint64_t causes_ns[CAUSES];
    struct blame blame;
    struct chain_end end;
    bool is_followed;
    struct chain *chain;
};

struct slowest {
    uint32_t count, fastest;
    struct slow_request requests[SLOWEST_KEPT];
};

struct activity {
    uint64_t start_ns;
    struct phase_log log;
    struct chain *chains;
    struct slowest slowest[RANKINGS][COUNTED_OPS];
    bool has_phase;

    uint64_t from_ns, to_ns;
    struct nand_phase *timeline;
    uint32_t timeline_count;
    bool is_cut_short;
};

#define FOR_EACH_SLOW(slow, kinds)                                                                 \
    for (struct slowest *kind = (kinds); kind < (kinds) + COUNTED_OPS; kind++)                     \
        for (struct slow_request * (slow) = kind->requests; (slow) < kind->requests + kind->count; \
             (slow)++)

static void follow_chains(struct activity *activity)
{
    for (enum ranking ranking = 0; ranking < RANKINGS; ranking++) {
        FOR_EACH_SLOW (slow, activity->slowest[ranking]) {
            if (!slow->is_followed)
                phase_log_follow(&activity->log, &slow->end, slow->chain);
            slow->is_followed = true;
        }
    }
}

static void add_to_timeline(struct activity *activity, const struct nand_phase *phase)
{
    if (phase->end_ns <= activity->start_ns + activity->from_ns ||
        phase->start_ns >= activity->start_ns + activity->to_ns)
        return;
    activity->is_cut_short = activity->timeline_count == MOST_TIMELINE_PHASES;
    if (!activity->is_cut_short)
        activity->timeline[activity->timeline_count++] = *phase;
}

static uint64_t add_phase(void *context, const struct nand_phase *phase, const struct nand_op *op)
{
    struct activity *activity = context;
    if (activity->timeline)
        add_to_timeline(activity, phase);
    if (activity->log.count % PHASE_LOG_REACH == 0)
        follow_chains(activity);
    return phase_log_add(&activity->log, phase, op, CONTAINER_OF(op, struct op, nand)->task.owner);
}

struct activity *activity_create(struct nand_array *array, uint64_t from_ns, uint64_t to_ns)
{
    struct activity *activity = allocate(1, sizeof *activity);
    phase_log_init(&activity->log, array);
    activity->chains =
        table_create((size_t)RANKINGS * COUNTED_OPS * SLOWEST_KEPT, sizeof *activity->chains);
    activity->from_ns = min_u64(from_ns, FTL_MAX_TIME_NS);
    activity->to_ns = min_u64(to_ns, FTL_MAX_TIME_NS);
    if (from_ns < to_ns)
        activity->timeline = table_create(MOST_TIMELINE_PHASES, sizeof *activity->timeline);
    array->on_phase = add_phase;
    array->observer = activity;
    array->is_watched = true;
    return activity;
}

void activity_destroy(struct activity *activity)
{
    if (!activity)
        return;
    table_destroy(activity->timeline);
    table_destroy(activity->chains);
    phase_log_destroy(&activity->log);
    free(activity);
}

void activity_start(struct activity *activity, uint64_t start_ns)
{
    if (!activity)
        return;
    activity->start_ns = start_ns;
    activity->timeline_count = 0;
    activity->is_cut_short = false;
    memset(activity->slowest, 0, sizeof activity->slowest);
}

void activity_start_phase(struct activity *activity)
{
    if (!activity)
        return;
    activity->has_phase = true;
    memset(activity->slowest[OF_THE_PHASE], 0, sizeof activity->slowest[OF_THE_PHASE]);
}

static void rank(struct activity *activity, enum ranking ranking, const ftl_request *request,
                 const ftl_completion *completion, uint64_t owner, struct blame blame)
{
    struct slowest *kind = &activity->slowest[ranking][request->op];
    uint64_t latency_ns = completion->completion_ns - completion->arrival_ns;
    if (kind->count == SLOWEST_KEPT && latency_ns <= kind->requests[kind->fastest].latency_ns)
        return;
    uint32_t place = kind->count < SLOWEST_KEPT ? kind->count++ : kind->fastest;
    struct slow_request *slow = &kind->requests[place];
    *slow = (struct slow_request){
        .request = *request,
        .latency_ns = latency_ns,
        .blame = blame,
        .end = {owner, completion->arrival_ns, activity->log.array->events->trigger,
                activity->log.count},
        .chain = &activity->chains[(ranking * COUNTED_OPS + request->op) * SLOWEST_KEPT + place],
    };
    memcpy(slow->causes_ns, completion->causes_ns, sizeof slow->causes_ns);
    for (uint32_t index = 0; index < kind->count; index++) {
        if (kind->requests[index].latency_ns < kind->requests[kind->fastest].latency_ns)
            kind->fastest = index;
    }
}

void activity_add_request(struct activity *activity, const ftl_request *request,
                          const ftl_completion *completion, uint64_t owner, struct blame blame)
{
    rank(activity, OF_THE_RUN, request, completion, owner, blame);
    if (activity->has_phase)
        rank(activity, OF_THE_PHASE, request, completion, owner, blame);
}

static json_int_t since_start(const struct activity *activity, uint64_t time_ns)
{
    return (json_int_t)time_ns - (json_int_t)activity->start_ns;
}

static json_t *phase_to_json(const struct activity *activity, const struct nand_phase *phase)
{
    static const char *const kinds[NAND_KINDS] = {"read", "program", "erase", "copy-back",
                                                  "partial program"};
    static const char *const classes[NAND_CLASSES] = {"host", "gc", "map"};
    static const char *const purposes[NAND_PURPOSES] = {
        NULL,      "journal", "word line", "read-ahead", "retry",
        "reclaim", "refresh", "parity",    "rebuild",    "power cap"};
    return json_pack("{sI ss* sI ss ss ss sI sI si sI sI}", "command", (json_int_t)phase->command,
                     "purpose", purposes[phase->purpose], "die", (json_int_t)phase->die, "kind",
                     kinds[phase->kind], "class", classes[phase->traffic], "phase",
                     phase->in_cells ? "cell" : "bus", "block", (json_int_t)phase->row, "page",
                     (json_int_t)phase->page, "planes", phase->planes, "start_ns",
                     since_start(activity, phase->start_ns), "end_ns",
                     since_start(activity, phase->end_ns));
}

static json_t *with_flow(json_t *object, const struct flows *flows, uint32_t flow)
{
    if (flows_are_several(flows) && flow != NO_FLOW)
        json_object_set_new(object, "flow", json_string(flows->all[flow].name));
    return object;
}

static json_t *slow_to_json(const struct activity *activity, const struct slow_request *slow,
                            const struct flows *flows)
{
    json_t *causes = json_object();
    for (int cause = 0; cause < CAUSES; cause++)
        json_object_set_new(causes, cause_name(cause),
                            json_integer((json_int_t)slow->causes_ns[cause]));
    json_t *phases = json_array();
    for (uint32_t left = slow->chain->count; left > 0; left--) {
        const struct chain_link *link = &slow->chain->links[left - 1];
        json_t *phase = phase_to_json(activity, &link->phase);
        json_object_set_new(phase, "reached_ns",
                            json_integer(since_start(activity, link->reached_ns)));
        json_object_set_new(phase, "own", json_boolean(link->is_own));
        json_array_append_new(phases, with_flow(phase, flows, link->flow));
    }
    json_t *fault = slow->blame.fault ? json_pack("{ss sI}", "spec", slow->blame.fault, "added_ns",
                                                  (json_int_t)slow->blame.added_ns)
                                      : NULL;
    json_t *waking = slow->blame.waking_ns ? json_pack("{si sI}", "state", slow->blame.woke_from,
                                                       "ns", (json_int_t)slow->blame.waking_ns)
                                           : NULL;
    return json_pack(
        "{ss sI sI sI sI so sb sb so so* so*}", "op", counted_op_name(slow->request.op),
        "offset_bytes", (json_int_t)slow->request.offset_bytes, "size_bytes",
        (json_int_t)slow->request.size_bytes, "arrival_ns",
        since_start(activity, slow->end.arrival_ns), "latency_ns", (json_int_t)slow->latency_ns,
        "causes_ns", causes, "is_cut_short", slow->chain->is_cut_short, "follows_recovery",
        slow->chain->follows_recovery, "phases", phases, "fault", fault, "waking", waking);
}

/* Orders requests by kind, then slowest first, and then by submission, as owners are numbered. */
static int by_rank(const void *left, const void *right)
{
    const struct slow_request *a = left;
    const struct slow_request *b = right;
    if (a->request.op != b->request.op)
        return a->request.op < b->request.op ? -1 : 1;
    if (a->latency_ns != b->latency_ns)
        return a->latency_ns > b->latency_ns ? -1 : 1;
    return a->end.owner < b->end.owner ? -1 : 1;
}

json_t *activity_slowest_to_json(struct activity *activity, enum ranking ranking,
                                 const struct flows *flows)
{
    if (!activity)
        return json_null();
    struct slow_request ranked[COUNTED_OPS * SLOWEST_KEPT];
    size_t count = 0;
    follow_chains(activity);
    FOR_EACH_SLOW (slow, activity->slowest[ranking])
        ranked[count++] = *slow;
    qsort(ranked, count, sizeof *ranked, by_rank);
    json_t *rows = json_array();
    for (size_t index = 0; index < count; index++)
        json_array_append_new(rows, with_flow(slow_to_json(activity, &ranked[index], flows), flows,
                                              owner_flow(ranked[index].end.owner)));
    return rows;
}

json_t *activity_timeline_to_json(const struct activity *activity)
{
    if (!activity || !activity->timeline)
        return json_null();
    json_t *phases = json_array();
    for (uint32_t index = 0; index < activity->timeline_count; index++)
        json_array_append_new(phases, phase_to_json(activity, &activity->timeline[index]));
    return json_pack("{sI sI sb so}", "from_ns", (json_int_t)activity->from_ns, "to_ns",
                     (json_int_t)activity->to_ns, "is_cut_short", activity->is_cut_short, "phases",
                     phases);
}
