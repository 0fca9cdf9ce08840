/* SPDX-License-Identifier: MIT */
#include "stats/activity.h"

#include "drive.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

#define SLOWEST_KEPT 10 /* of each kind */
#define MOST_DEPTH 1024
#define LEAST_DEPTH 64
#define ALL_DEPTHS 65536
#define OWNER_SLOTS 16384
#define MOST_TIMELINE_PHASES 100000
#define NO_DIE UINT32_MAX

struct slow_request {
    ftl_request request;
    uint64_t arrival_ns, latency_ns, owner;
    uint64_t causes_ns[CAUSES];
    uint32_t die;
    uint64_t ring_end; /* the die's count of phases when it completed */
    bool is_copied, is_cut_short;
    uint32_t phase_count;
    struct nand_phase *phases; /* room for `depth` */
};

struct slowest {
    uint32_t count, fastest;
    struct slow_request requests[SLOWEST_KEPT];
};

struct activity {
    uint64_t start_ns;
    uint32_t depth; /* phases kept for a request; a power of two, and half a ring */
    struct nand_phase *rings, *copies;
    uint64_t *ring_ends;
    uint32_t last_programmed_die;
    struct {
        uint64_t owner;
        uint32_t die;
    } last_die_of[OWNER_SLOTS];
    struct slowest slowest[COUNTED_OPS];

    uint64_t from_ns, to_ns;
    struct nand_phase *timeline;
    uint32_t timeline_count;
    bool is_cut_short;
};

#define FOR_EACH_SLOW(slow, activity)                                                              \
    for (struct slowest *kind = (activity)->slowest; kind < (activity)->slowest + COUNTED_OPS;     \
         kind++)                                                                                   \
        for (struct slow_request * (slow) = kind->requests; (slow) < kind->requests + kind->count; \
             (slow)++)

static struct nand_phase *in_ring(const struct activity *activity, uint32_t die, uint64_t position)
{
    uint64_t size = 2 * (uint64_t)activity->depth;
    return &activity->rings[die * size + (position & (size - 1))];
}

static void copy_phases(const struct activity *activity, struct slow_request *slow)
{
    if (slow->is_copied || slow->die == NO_DIE)
        return;
    uint64_t oldest = slow->ring_end - min_u64(slow->ring_end, activity->depth);
    uint64_t first = slow->ring_end;
    while (first > oldest && in_ring(activity, slow->die, first - 1)->end_ns > slow->arrival_ns)
        first--;
    slow->is_copied = true;
    slow->is_cut_short = first == oldest && oldest > 0;
    while (first < slow->ring_end)
        slow->phases[slow->phase_count++] = *in_ring(activity, slow->die, first++);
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

static void add_phase(void *context, const struct nand_phase *phase)
{
    struct activity *activity = context;
    uint32_t die = phase->die;
    *in_ring(activity, die, activity->ring_ends[die]++) = *phase;
    activity->last_die_of[phase->owner % OWNER_SLOTS].owner = phase->owner;
    activity->last_die_of[phase->owner % OWNER_SLOTS].die = die;
    if (phase->in_cells && phase->kind == NAND_PROGRAM && phase->traffic == NAND_HOST)
        activity->last_programmed_die = die;
    if (activity->timeline)
        add_to_timeline(activity, phase);
    if ((activity->ring_ends[die] & (activity->depth - 1)) == 0) {
        FOR_EACH_SLOW (slow, activity) {
            if (slow->die == die)
                copy_phases(activity, slow);
        }
    }
}

void ftl_observe(ftl_drive *drive, uint64_t from_ns, uint64_t to_ns)
{
    uint32_t dies = nand_die_count(&drive->settings->nand);
    activity_destroy(drive->activity);
    struct activity *activity = drive->activity = allocate(1, sizeof *activity);
    activity->depth = MOST_DEPTH;
    while (activity->depth > LEAST_DEPTH && (uint64_t)activity->depth * dies > ALL_DEPTHS)
        activity->depth /= 2;
    size_t phase_bytes = sizeof(struct nand_phase);
    activity->rings = table_create((size_t)dies * 2 * activity->depth, phase_bytes);
    activity->copies =
        table_create((size_t)COUNTED_OPS * SLOWEST_KEPT * activity->depth, phase_bytes);
    activity->ring_ends = allocate(dies, sizeof *activity->ring_ends);
    activity->from_ns = min_u64(from_ns, FTL_MAX_TIME_NS);
    activity->to_ns = min_u64(to_ns, FTL_MAX_TIME_NS);
    if (from_ns < to_ns)
        activity->timeline = table_create(MOST_TIMELINE_PHASES, phase_bytes);
    activity_start(activity, drive->counters.details.start_ns);
    drive->flash.array.on_phase = add_phase;
    drive->flash.array.observer = activity;
}

void activity_destroy(struct activity *activity)
{
    if (!activity)
        return;
    if (activity->timeline)
        table_destroy(activity->timeline);
    table_destroy(activity->rings);
    table_destroy(activity->copies);
    free(activity->ring_ends);
    free(activity);
}

void activity_start(struct activity *activity, uint64_t start_ns)
{
    if (!activity)
        return;
    activity->start_ns = start_ns;
    activity->last_programmed_die = NO_DIE;
    activity->timeline_count = 0;
    activity->is_cut_short = false;
    memset(activity->slowest, 0, sizeof activity->slowest);
}

/* That of its last operation. A write that had none waited for the program that made room. */
static uint32_t die_of(const struct activity *activity, const struct slow_request *slow)
{
    const uint64_t *causes_ns = slow->causes_ns;
    bool waited = causes_ns[FTL_CAUSE_CONTROLLER] + causes_ns[FTL_CAUSE_LINK] < slow->latency_ns;
    bool has_own = activity->last_die_of[slow->owner % OWNER_SLOTS].owner == slow->owner;
    if (has_own)
        return activity->last_die_of[slow->owner % OWNER_SLOTS].die;
    return waited && slow->request.op != FTL_READ ? activity->last_programmed_die : NO_DIE;
}

void activity_add_request(struct activity *activity, const ftl_request *request,
                          const ftl_completion *completion, uint64_t owner)
{
    if (!activity || request->op >= COUNTED_OPS)
        return;
    struct slowest *kind = &activity->slowest[request->op];
    uint64_t latency_ns = completion->completion_ns - completion->arrival_ns;
    if (kind->count == SLOWEST_KEPT && latency_ns <= kind->requests[kind->fastest].latency_ns)
        return;
    uint32_t place = kind->count < SLOWEST_KEPT ? kind->count++ : kind->fastest;
    struct slow_request *slow = &kind->requests[place];
    *slow = (struct slow_request){
        .request = *request,
        .arrival_ns = completion->arrival_ns,
        .latency_ns = latency_ns,
        .owner = owner,
        .phases = &activity->copies[((size_t)request->op * SLOWEST_KEPT + place) * activity->depth],
    };
    memcpy(slow->causes_ns, completion->causes_ns, sizeof slow->causes_ns);
    slow->die = die_of(activity, slow);
    slow->ring_end = slow->die == NO_DIE ? 0 : activity->ring_ends[slow->die];
    for (uint32_t index = 0; index < kind->count; index++) {
        if (kind->requests[index].latency_ns < kind->requests[kind->fastest].latency_ns)
            kind->fastest = index;
    }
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
    return json_pack("{sI sI ss ss ss sI sI si sI sI}", "command", (json_int_t)phase->command,
                     "die", (json_int_t)phase->die, "kind", kinds[phase->kind], "class",
                     classes[phase->traffic], "phase", phase->in_cells ? "cell" : "bus", "block",
                     (json_int_t)phase->row, "page", (json_int_t)phase->page, "planes",
                     phase->planes, "start_ns", since_start(activity, phase->start_ns), "end_ns",
                     since_start(activity, phase->end_ns));
}

static json_t *slow_to_json(const struct activity *activity, const struct slow_request *slow)
{
    json_t *causes = json_object();
    for (int cause = 0; cause < CAUSES; cause++)
        json_object_set_new(causes, cause_name(cause),
                            json_integer((json_int_t)slow->causes_ns[cause]));
    json_t *phases = json_array();
    for (uint32_t index = 0; index < slow->phase_count; index++) {
        json_t *phase = phase_to_json(activity, &slow->phases[index]);
        json_object_set_new(phase, "own", json_boolean(slow->phases[index].owner == slow->owner));
        json_array_append_new(phases, phase);
    }
    return json_pack("{ss sI sI sI sI so so sb so}", "op", counted_op_name(slow->request.op),
                     "offset_bytes", (json_int_t)slow->request.offset_bytes, "size_bytes",
                     (json_int_t)slow->request.size_bytes, "arrival_ns",
                     since_start(activity, slow->arrival_ns), "latency_ns",
                     (json_int_t)slow->latency_ns, "causes_ns", causes, "die",
                     slow->die == NO_DIE ? json_null() : json_integer(slow->die), "is_cut_short",
                     slow->is_cut_short, "phases", phases);
}

/* By kind, then slowest first. Owners are unique, and in the order of submission. */
static int by_rank(const void *left, const void *right)
{
    const struct slow_request *a = left;
    const struct slow_request *b = right;
    if (a->request.op != b->request.op)
        return a->request.op < b->request.op ? -1 : 1;
    if (a->latency_ns != b->latency_ns)
        return a->latency_ns > b->latency_ns ? -1 : 1;
    return a->owner < b->owner ? -1 : 1;
}

json_t *activity_slowest_to_json(struct activity *activity)
{
    if (!activity)
        return json_null();
    struct slow_request ranked[COUNTED_OPS * SLOWEST_KEPT];
    size_t count = 0;
    FOR_EACH_SLOW (slow, activity) {
        copy_phases(activity, slow);
        ranked[count++] = *slow;
    }
    qsort(ranked, count, sizeof *ranked, by_rank);
    json_t *rows = json_array();
    for (size_t index = 0; index < count; index++)
        json_array_append_new(rows, slow_to_json(activity, &ranked[index]));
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
