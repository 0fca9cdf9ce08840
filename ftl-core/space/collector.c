/* SPDX-License-Identifier: MIT */
#include "space/collector.h"

#include "space/destinations.h"
#include "space/stripe_writer.h"
#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

/* With timing off a step's size changes nothing, and long ones let map misses overlap. */
#define UNTIMED_STEP_UNITS 128

struct gc_job {
    struct task task;
    struct collector *collector;
    struct group *group;
    enum { CHOOSE, READ, CHECK, PROGRAM, COMMIT, ERASE, FREE } step;
    uint32_t first_plane, next_member;

    uint32_t victim;
    struct actor actor;
    struct job_counts counts;
    uint32_t gain_pages, granted_pages; /* for gc.pacing */
    uint32_t next_page;                 /* of the victim, counted across its planes first */
    struct destinations destinations;
    physical_address *fetched; /* read, and not yet programmed */
    uint8_t *streams;          /* each fetched unit's stream, if the policy is asked */
    physical_address *sorted;  /* room for as many */
    uint32_t fetched_count, checked_count;
    struct move *moves; /* programmed, and not yet committed */
    uint32_t move_count;
};

/* The one stream of the `count` units that were gathered last, or NO_UNIT if they have several. */
static uint32_t common_stream(const struct gc_job *job, uint32_t count)
{
    if (!job->destinations.is_asked)
        return job->destinations.streams[0];
    const uint8_t *streams = job->streams + job->fetched_count;
    return memcmp(streams, streams + 1, count - 1) == 0 ? streams[0] : NO_UNIT;
}

static bool try_copy_back(struct gc_job *job, physical_address page, uint32_t plane)
{
    struct space *space = job->collector->space;
    struct flash *flash = space->flash;
    const struct collector_map *map = &job->collector->client.map;
    if (!flash->settings->nand.copy_back || map->lookup || map->put_page)
        return false;
    uint32_t stream = common_stream(job, flash->units_per_page);
    if (stream == NO_UNIT || !space_has_page(space, plane, stream) ||
        !flash_can_copy_back(flash, page, space_next_page(space, plane, stream)))
        return false;
    physical_address to = space_take_copy_page(space, plane, stream);
    task_wait(&job->task, flash_copy_back(flash, page, to, job->actor, NULL));
    if (space->handles)
        handles_note_copy(space->handles, flash, to, flash->units_per_page);
    for (uint32_t slot = 0; slot < flash->units_per_page; slot++, page.unit++, to.unit++)
        job->moves[job->move_count++] =
            (struct move){flash_logical(flash, page), page, to, .starts_page = slot == 0};
    return true;
}

/* Units for one step. It ends on a whole row, so that its programs pair across planes. */
static uint32_t step_units(const struct gc_job *job)
{
    const struct space *space = job->collector->space;
    uint32_t units_per_page = space->flash->units_per_page;
    if (!space->flash->engine->is_timed)
        return job->collector->most_units;
    uint32_t pages = (uint32_t)space->layout.gc.step_pages * space->group_planes;
    return (pages - job->next_member) * units_per_page;
}

static bool has_read_all(const struct gc_job *job)
{
    return job->next_page == job->collector->space->superblock_pages;
}

/* A unit that is not valid is dropped when the map is asked about it, whatever its stream. */
OFF_THE_HOT_PATH static void choose_streams(struct gc_job *job, uint32_t count)
{
    for (uint32_t at = job->fetched_count; at < job->fetched_count + count; at++) {
        if (space_is_valid(job->collector->space, job->fetched[at]))
            job->streams[at] = destinations_choose(&job->destinations, job->fetched[at]);
    }
}

/* Notes the units of one NAND page that may have to move, and returns how many. */
static uint32_t gather(struct gc_job *job, physical_address page)
{
    const struct space *space = job->collector->space;
    const struct flash *flash = space->flash;
    bool takes_all = job->collector->client.map.lookup && flash_is_readable(flash, page);
    physical_address *fetched = job->fetched + job->fetched_count;
    uint32_t count = 0;
    for (uint32_t end = page.unit + flash->units_per_nand_page; page.unit < end; page.unit++) {
        fetched[count] = page;
        count +=
            takes_all ? flash_logical(flash, page).unit != NO_UNIT : space_is_valid(space, page);
    }
    if (job->destinations.is_asked)
        choose_streams(job, count);
    return count;
}

static void read_some(struct gc_job *job)
{
    struct space *space = job->collector->space;
    struct flash *flash = space->flash;
    /* Leftovers for several streams must not crowd out new units. */
    uint32_t wanted =
        step_units(job) + job->move_count + (job->destinations.count > 1 ? job->fetched_count : 0);
    if (space->superblocks[job->victim].valid == 0)
        job->next_page = space->superblock_pages;

    while (!has_read_all(job) && job->fetched_count + job->move_count < wanted) {
        uint32_t member = job->next_page % space->group_planes;
        physical_address page = flash_page(flash, job->victim * space->group_planes + member,
                                           job->next_page++ / space->group_planes);
        prefetch_memory(&flash->logicals[page.unit]); /* for when its units are programmed */
        for (uint32_t end = page.unit + flash->units_per_page; page.unit < end;
             page.unit += flash->units_per_nand_page) {
            uint32_t count = gather(job, page);
            if (count == 0 || (count == flash->units_per_page &&
                               try_copy_back(job, page, job->first_plane + member)))
                continue;
            task_wait(&job->task, flash_read(flash, page, count, job->actor, NULL));
            job->fetched_count += count;
        }
    }
}

/* Drops the fetched units that the map no longer points to. */
static bool check_fetched(struct gc_job *job)
{
    const struct collector_client *client = &job->collector->client;
    while (client->map.lookup && job->checked_count < job->fetched_count) {
        physical_address *unit = &job->fetched[job->checked_count];
        struct access access = {.retry = &job->task};
        physical_address found;
        if (!client->map.lookup(client->context, flash_logical(job->collector->space->flash, *unit),
                                &access, &found))
            return false;
        task_wait(&job->task, access.after);
        if (found.unit == unit->unit) {
            job->checked_count++;
        } else {
            *unit = job->fetched[--job->fetched_count];
            job->streams[job->checked_count] = job->streams[job->fetched_count];
        }
    }
    return true;
}

static uint32_t choose_plane(struct gc_job *job, physical_address source, uint32_t stream)
{
    const struct space *space = job->collector->space;
    uint32_t member = job->next_member;
    if (job->collector->client.keeps_plane)
        member = flash_block_of(space->flash, source) % space->group_planes;
    while (!space_has_page(space, job->first_plane + member, stream))
        member = ring_next(member, space->group_planes);
    job->next_member = ring_next(member, space->group_planes);
    return job->first_plane + member;
}

/* Only the victim's last page is padded. Returns the units left over, which are the last ones. */
static uint32_t program_units(struct gc_job *job, const physical_address *from, uint32_t count,
                              uint32_t stream)
{
    struct space *space = job->collector->space;
    struct flash *flash = space->flash;
    const struct collector_client *client = &job->collector->client;
    while (count >= (has_read_all(job) ? 1 : flash->units_per_page)) {
        uint32_t units = (uint32_t)min_u64(count, flash->units_per_page);
        physical_address page =
            space_take_copy_page(space, choose_plane(job, *from, stream), stream);
        bool is_put = client->map.put_page && !is_lost(flash_fetch(flash, *from));
        if (is_put)
            client->map.put_page(client->context, *from, page);
        struct move *moves = job->moves + job->move_count;
        for (uint32_t slot = 0; slot < units; slot++, from++) {
            moves[slot] =
                (struct move){flash_logical(flash, *from), *from, .to = {page.unit + slot}};
            if (!is_put)
                flash_put_copy(flash, *from, moves[slot].to);
        }
        moves->starts_page = true;
        job->move_count += units;
        if (client->map.prefetch)
            client->map.prefetch(client->context, moves, units);
        struct op *program = flash_program(flash, page, units, job->actor, NULL);
        task_wait(&job->task, program);
        if (space->stripes)
            stripe_writer_add_copy(space->stripes, page, job->actor, program);
        if (space->handles)
            handles_note_copy(space->handles, flash, page, units);
        count -= units;
    }
    return count;
}

/* Takes one stream's units out of `fetched`, programs them, and puts back what is left over. */
OFF_THE_HOT_PATH static void program_stream(struct gc_job *job, uint8_t stream)
{
    uint32_t count = 0;
    uint32_t kept = 0;
    for (uint32_t at = 0; at < job->fetched_count; at++) {
        if (job->streams[at] == stream) {
            job->sorted[count++] = job->fetched[at];
        } else {
            job->fetched[kept] = job->fetched[at];
            job->streams[kept++] = job->streams[at];
        }
    }
    uint32_t left = program_units(job, job->sorted, count, stream);
    memcpy(job->fetched + kept, job->sorted + count - left, left * sizeof *job->fetched);
    memset(job->streams + kept, stream, left);
    job->fetched_count = kept + left;
}

static void program_fetched(struct gc_job *job)
{
    const struct destinations *destinations = &job->destinations;
    if (destinations->is_asked) {
        for (uint32_t place = 0; place < destinations->count; place++)
            program_stream(job, destinations->streams[place]);
    } else {
        uint32_t count = job->fetched_count;
        job->fetched_count = program_units(job, job->fetched, count, destinations->streams[0]);
        memmove(job->fetched, job->fetched + count - job->fetched_count,
                job->fetched_count * sizeof *job->fetched);
    }
    job->checked_count = job->fetched_count;
}

static bool commit(struct gc_job *job)
{
    const struct collector_client *client = &job->collector->client;
    struct space *space = job->collector->space;
    if (client->map.when == COMMIT_EACH_VICTIM && !has_read_all(job))
        return true;
    struct access access = {.retry = &job->task};
    bool is_committed = client->map.commit(client->context, job->moves, job->move_count, &access);
    task_wait(&job->task, access.after);
    if (!is_committed)
        return false;
    for (const struct move *move = job->moves; move < job->moves + job->move_count; move++) {
        if (move->starts_page)
            space_settle_copy_page(space, move->to);
    }
    *job->counts.moved_units += job->move_count;
    job->move_count = 0;
    return true;
}

static void announce_reallocation(const struct gc_job *job)
{
    const struct space *space = job->collector->space;
    const struct superblock *victim = &space->superblocks[job->victim];
    if (space->layout.streams.kept_apart || victim->stream >= space->handles->count ||
        victim->valid == 0)
        return;
    physical_address first = {job->victim * space->superblock_units};
    while (!space_is_valid(space, first))
        first.unit++;
    uint64_t unit_bytes = space->flash->settings->unit_bytes;
    handles_announce(space->handles, (ftl_placement_event){
                                         FTL_DATA_MOVED, victim->stream, victim->valid * unit_bytes,
                                         flash_logical(space->flash, first).unit * unit_bytes});
}

OFF_THE_HOT_PATH static void start_victim(struct gc_job *job)
{
    const struct space *space = job->collector->space;
    const struct collector_client *client = &job->collector->client;
    uint32_t valid = space->superblocks[job->victim].valid;
    job->actor = client->actor;
    if (job->group->reason == REASON_REQUEST) {
        struct relocations *done = relocations_for(space->counters, job->group->requested_for);
        job->actor.purpose = job->group->requested_for;
        job->counts = (struct job_counts){&done->runs, &done->moved_units};
    } else {
        job->counts = client->counts[job->group->reason];
    }
    job->next_page = job->granted_pages = 0;
    job->gain_pages = space->rules.pages - (uint32_t)divide_up(valid, space->flash->units_per_page);
    destinations_start(&job->destinations, job->group, job->victim);
    if (space->handles)
        announce_reallocation(job);
    if (client->map.on_victim)
        client->map.on_victim(client->context, valid, space->superblock_units);
}

/* The host gets a victim's gain in proportion to how far GC is through it. */
static void grant_gain(struct gc_job *job)
{
    struct space *space = job->collector->space;
    if (!space->layout.gc.is_paced || job->group->reason != REASON_GC)
        return;
    uint32_t due = (uint32_t)((uint64_t)job->gain_pages * job->next_page / space->superblock_pages);
    space_grant(space, job->group, due - job->granted_pages);
    job->granted_pages = due;
}

/* Returns false if the job has nothing to do, or must wait for the map. */
static bool take_step(struct gc_job *job)
{
    struct space *space = job->collector->space;
    const struct collector_client *client = &job->collector->client;
    struct group *group = job->group;
    if (job->step == CHOOSE)
        job->victim = space_start_relocation(space, group);
    /* A pause would leave a stripe open. */
    bool may_pause = job->step == READ && group->reason == REASON_GC &&
                     !space->layout.gc.is_inline && !space->stripes;
    if (group->reason == REASON_NONE || (may_pause && !space_wants_relocation(space, group))) {
        group->sleeping_collector = &job->task;
        if (space->layout.gc.is_inline ? !space_is_spent(space, group, 0)
                                       : space->layout.gc.is_paced)
            space_announce_room(space, group);
        return false;
    }
    switch (job->step) {
    case CHOOSE:
        start_victim(job);
        job->step = READ;
        break;
    case READ:
        read_some(job);
        job->step = CHECK;
        break;
    case CHECK:
        if (!check_fetched(job))
            return false;
        job->step = PROGRAM;
        break;
    case PROGRAM:
        program_fetched(job);
        if (client->map.when == COMMIT_AT_ONCE)
            ENSURE(commit(job));
        job->step = COMMIT;
        break;
    case COMMIT:
        if (!commit(job))
            return false;
        grant_gain(job);
        job->step = has_read_all(job) ? ERASE : READ;
        break;
    case ERASE:
        if (space->stripes && task_wait(&job->task, stripe_writer_end_copies(space->stripes)))
            break;
        space_erase(space, job->victim, job->actor, &job->task);
        job->step = FREE;
        break;
    case FREE:
        group->has_victim = false;
        space_free(space, job->victim);
        ++*job->counts.runs;
        job->step = CHOOSE;
    }
    return true;
}

HOT_PATH static void run_job(struct task *task)
{
    struct gc_job *job = CONTAINER_OF(task, struct gc_job, task);
    while (take_step(job) && task->waits == 0)
        continue;
}

void collector_init(struct collector *collector, struct space *space,
                    const struct collector_client *client)
{
    uint32_t units_per_page = space->flash->units_per_page;
    uint64_t step = space->layout.gc.step_pages * space->group_planes * units_per_page;
    *collector = (struct collector){
        .space = space,
        .client = *client,
        .jobs = allocate(space->group_count, sizeof *collector->jobs),
        .most_units = (uint32_t)min_u64(max_u64(step, UNTIMED_STEP_UNITS), space->superblock_units),
    };
    for (uint32_t index = 0; index < space->group_count; index++) {
        struct gc_job *job = &collector->jobs[index];
        size_t room =
            collector->most_units + (space->layout.streams.fan_out + (size_t)2) * units_per_page;
        *job = (struct gc_job){
            .task = {.run = run_job},
            .collector = collector,
            .group = &space->groups[index],
            .first_plane = index * space->group_planes,
            .destinations = {.space = space, .counters = client->stream_counters},
            .fetched = allocate(room, sizeof *job->fetched),
            .streams = allocate(room, sizeof *job->streams),
            .sorted = allocate(room, sizeof *job->sorted),
            .moves =
                allocate(client->map.when == COMMIT_EACH_VICTIM ? space->superblock_units : room,
                         sizeof *job->moves),
        };
        job->group->sleeping_collector = &job->task;
    }
}

void collector_destroy(struct collector *collector)
{
    for (uint32_t index = 0; index < collector->space->group_count; index++) {
        free(collector->jobs[index].fetched);
        free(collector->jobs[index].streams);
        free(collector->jobs[index].sorted);
        free(collector->jobs[index].moves);
    }
    free(collector->jobs);
}
