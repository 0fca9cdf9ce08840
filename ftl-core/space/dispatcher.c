/* SPDX-License-Identifier: MIT */
#include "space/dispatcher.h"

#include "space/stripe_writer.h"
#include "support/memory.h"

#include <stdlib.h>

#define ANY_DIE UINT32_MAX

static uint64_t now_of(const struct dispatcher *dispatcher)
{
    return engine_now(dispatcher->flash->engine);
}

static uint64_t stall_so_far(const struct dispatcher *dispatcher, const struct lane *lane)
{
    bool is_stalled = lane->stalled_since_ns != TIME_NEVER;
    return lane->stall_ns + (is_stalled ? now_of(dispatcher) - lane->stalled_since_ns : 0);
}

static void note_stall(struct dispatcher *dispatcher, struct lane *lane, bool is_stalled)
{
    lane->stall_ns = stall_so_far(dispatcher, lane);
    lane->stalled_since_ns = is_stalled ? now_of(dispatcher) : TIME_NEVER;
}

static struct placing *placing_of(const struct host_page *page)
{
    return page->scheme_data;
}

static void enqueue(struct dispatcher *dispatcher, struct host_page *page, uint32_t lane)
{
    placing_of(page)->queued_lane = lane;
    placing_of(page)->was_alone = page->writer->is_alone(page);
    placing_of(page)->stall_ns = stall_so_far(dispatcher, &dispatcher->lanes[lane]);
    flash_sample_dies(dispatcher->flash, placing_of(page)->dies_busy_ns);
    list_append(&dispatcher->lanes[lane].pages, &page->link);
    dispatcher->waiting_pages++;
}

/* A wait for space is GC's. A wait for a die is shared out by what kept the dies busy. */
static void dequeue(struct dispatcher *dispatcher, struct host_page *page)
{
    struct ledger *ledger = &page->ledger;
    list_remove(&page->link);
    dispatcher->waiting_pages--;
    *dispatcher->unplaced_ns += now_of(dispatcher) - ledger->until_ns;

    uint64_t stall_ns =
        stall_so_far(dispatcher, &dispatcher->lanes[placing_of(page)->queued_lane]) -
        placing_of(page)->stall_ns;
    ledger_charge(ledger, FTL_CAUSE_GC, ledger->until_ns + stall_ns);
    flash_share_by_dies(dispatcher->flash, ledger, placing_of(page)->dies_busy_ns,
                        placing_of(page)->was_alone && page->writer->is_alone(page)
                            ? FTL_CAUSE_CELL
                            : FTL_CAUSE_HOST_IO);
}

/* A page without units is one of a commit's journal. */
OFF_THE_HOT_PATH static struct op *program_journal(struct flash *flash, physical_address address,
                                                   uint64_t owner)
{
    return flash_program(flash, address, 0, (struct actor){NAND_MAP, owner, NULL, NAND_JOURNAL},
                         NULL);
}

static void program(struct dispatcher *dispatcher, struct host_page *page, uint32_t plane)
{
    struct flash *flash = dispatcher->flash;
    struct space *space = dispatcher->chooser.space;
    placing_of(page)->plane = plane;
    physical_address address = space_take_new_page(space, plane, page->stream);
    if (space->handles)
        handles_note_write(space->handles, page);
    for (uint32_t slot = 0; slot < page->count; slot++)
        flash_put(flash, (physical_address){address.unit + slot}, page->units[slot]->record);
    struct op *op =
        page->count > 0
            ? flash_program(flash, address, page->count,
                            (struct actor){.traffic = NAND_HOST, .owner = page->task.owner}, NULL)
            : program_journal(flash, address, page->task.owner);
    chooser_note_program(&dispatcher->chooser, plane, op);
    dispatcher->lanes[dispatcher->plane_lanes[plane]].programs++;
    *dispatcher->spills += dispatcher->plane_lanes[plane] != placing_of(page)->home_lane;
    if (space->stripes)
        op = stripe_writer_add_new(space->stripes, page, address, op);
    host_page_program(page, address, op);
}

static void mark_changed(struct dispatcher *dispatcher, uint32_t die)
{
    if (dispatcher->is_changed[die])
        return;
    dispatcher->is_changed[die] = true;
    dispatcher->changed[dispatcher->changed_count++] = die;
    if (!dispatcher->is_scheduled)
        task_schedule(dispatcher->flash->engine, &dispatcher->task);
    dispatcher->is_scheduled = true;
}

/* A plane that has room or will get it: in the lane's own group if possible, else each in turn. */
static uint32_t find_spill_plane(struct dispatcher *dispatcher, uint32_t lane, uint32_t stream)
{
    struct space *space = dispatcher->chooser.space;
    uint32_t planes = space->flash->array.plane_count;
    uint32_t home = dispatcher->chooser.lanes[lane].first_plane;
    uint32_t group_start = home - home % space->group_planes;
    for (uint32_t step = 1; step < space->group_planes; step++) {
        uint32_t plane = group_start + (home + step) % space->group_planes;
        if (space_room(space, plane, stream) != ROOM_ELSEWHERE)
            return plane;
    }
    for (uint32_t left = planes; left > 0; left--) {
        dispatcher->next_spill = ring_next(dispatcher->next_spill, planes);
        if (space_room(space, dispatcher->next_spill, stream) != ROOM_ELSEWHERE)
            return dispatcher->next_spill;
    }
    return NO_UNIT;
}

OFF_THE_HOT_PATH static bool spill(struct dispatcher *dispatcher, struct host_page *page)
{
    struct lane *lane = &dispatcher->lanes[placing_of(page)->queued_lane];
    uint32_t plane = find_spill_plane(dispatcher, placing_of(page)->queued_lane, page->stream);
    if (plane == NO_UNIT) {
        dispatcher->starved_lanes += !lane->is_starved;
        lane->is_starved = true;
        return false;
    }
    dequeue(dispatcher, page);
    enqueue(dispatcher, page, dispatcher->plane_lanes[plane]);
    dispatcher->lanes[placing_of(page)->queued_lane].needs_search = true;
    mark_changed(dispatcher, plane / dispatcher->chooser.allocation.counts[PLANE]);
    return true;
}

static void serve_lane(struct dispatcher *dispatcher, uint32_t number, uint32_t die)
{
    struct chooser *chooser = &dispatcher->chooser;
    struct lane *lane = &dispatcher->lanes[number];
    struct choice choice = {FIT_FREE, 0};
    struct host_page *page;
    if (lane->needs_search)
        die = ANY_DIE;
    lane->needs_search = false;
    while ((page = LIST_FIRST(&lane->pages, struct host_page, link))) {
        if (page->stream != lane->searched_stream)
            die = ANY_DIE;
        chooser->stream = lane->searched_stream = page->stream;
        choice = die == ANY_DIE ? chooser_search(chooser, number)
                                : chooser_look_again(chooser, number, die);
        if (choice.fit <= FIT_BEHIND) {
            dequeue(dispatcher, page);
            program(dispatcher, page, choice.plane);
        } else if (choice.fit == FIT_NONE && die != ANY_DIE) {
            die = ANY_DIE;
        } else if (choice.fit != FIT_NONE || !spill(dispatcher, page)) {
            break;
        }
    }
    note_stall(dispatcher, lane,
               page && choice.fit != FIT_BUSY &&
                   (chooser->lane_planes == 1 || lane->programs == 0));
}

static void serve_die(struct dispatcher *dispatcher, uint32_t die)
{
    const struct allocation *allocation = &dispatcher->chooser.allocation;
    uint32_t planes = allocation->counts[PLANE];
    uint32_t plane = dispatcher->chooser.dies[die].next_plane;
    for (uint32_t left = level_is_static(allocation, PLANE) ? planes : 1; left > 0; left--) {
        serve_lane(dispatcher, dispatcher->plane_lanes[die * planes + plane], die);
        plane = ring_next(plane, planes);
    }
}

HOT_PATH static void serve_changed(struct task *task)
{
    struct dispatcher *dispatcher = CONTAINER_OF(task, struct dispatcher, task);
    while (dispatcher->changed_count > 0) {
        uint32_t die = dispatcher->changed[--dispatcher->changed_count];
        dispatcher->is_changed[die] = false;
        serve_die(dispatcher, die);
    }
    dispatcher->is_scheduled = false;
}

static void on_room(void *context, uint32_t group)
{
    struct dispatcher *dispatcher = context;
    const struct chooser *chooser = &dispatcher->chooser;
    uint32_t die_planes = chooser->allocation.counts[PLANE];
    uint32_t group_planes = chooser->space->group_planes;
    if (dispatcher->waiting_pages == 0)
        return;
    for (uint32_t member = 0; member < group_planes; member += die_planes)
        mark_changed(dispatcher, (group * group_planes + member) / die_planes);

    for (uint32_t lane = 0; dispatcher->starved_lanes > 0; lane++) {
        if (!dispatcher->lanes[lane].is_starved)
            continue;
        dispatcher->lanes[lane].is_starved = false;
        dispatcher->lanes[lane].needs_search = true;
        dispatcher->starved_lanes--;
        mark_changed(dispatcher, chooser->lanes[lane].first_plane / die_planes);
    }
}

/* Each lane of the chip is looked at once, since its whole channel is then searched. */
static void on_idle(void *context, uint32_t chip)
{
    struct dispatcher *dispatcher = context;
    const struct allocation *allocation = &dispatcher->chooser.allocation;
    if (dispatcher->waiting_pages == 0 || !chooser_accepts_chip(&dispatcher->chooser, chip))
        return;
    uint32_t dies = level_is_static(allocation, DIE) ? allocation->counts[DIE] : 1;
    for (uint32_t die = 0; die < dies; die++)
        mark_changed(dispatcher, chip * allocation->counts[DIE] + die);
}

OFF_THE_HOT_PATH static void search_again(struct dispatcher *dispatcher, uint32_t lane)
{
    serve_lane(dispatcher, lane, ANY_DIE);
}

void dispatcher_add(struct dispatcher *dispatcher, struct host_page *page)
{
    uint32_t home = placing_of(page)->home_lane =
        dispatcher->planes.policy ? planes_choose_lane(dispatcher, page) : page->lane;
    struct lane *lane = &dispatcher->lanes[home];
    bool is_first = list_is_empty(&lane->pages);
    if (is_first)
        dispatcher->chooser.stream = lane->searched_stream = page->stream;
    struct choice choice =
        is_first ? chooser_search(&dispatcher->chooser, home) : (struct choice){FIT_BUSY, 0};
    if (choice.fit <= FIT_BEHIND) {
        program(dispatcher, page, choice.plane);
        return;
    }
    enqueue(dispatcher, page, home);
    if (choice.fit != FIT_BUSY)
        search_again(dispatcher, home);
}

void dispatcher_note_programmed(struct dispatcher *dispatcher, const struct host_page *page)
{
    chooser_note_finish(&dispatcher->chooser, placing_of(page)->plane);
    dispatcher->lanes[dispatcher->plane_lanes[placing_of(page)->plane]].programs--;
    if (dispatcher->waiting_pages > 0 && dispatcher->chooser.lane_planes > 1)
        mark_changed(dispatcher,
                     placing_of(page)->plane / dispatcher->chooser.allocation.counts[PLANE]);
}

void dispatcher_init(struct dispatcher *dispatcher, const struct scheme_context *context,
                     struct space *space)
{
    const struct nand_part *part = &context->settings->nand;
    const struct allocation_keys *keys = keys_of(context->settings, &allocation_module);
    struct space_counters *counters = counters_of(context->counter_store, &space_module);
    *dispatcher = (struct dispatcher){
        .flash = context->flash,
        .spills = &counters->spills,
        .unplaced_ns = &context->counters->unplaced_ns,
        .plane_lanes = allocate(nand_plane_count(part), sizeof *dispatcher->plane_lanes),
        .task = {.run = serve_changed},
        .changed = allocate(nand_die_count(part), sizeof *dispatcher->changed),
        .is_changed = allocate(nand_die_count(part), sizeof *dispatcher->is_changed),
    };
    if (context->policies[ALLOCATION_POLICY].type)
        dispatcher->planes.policy = &context->policies[ALLOCATION_POLICY];
    chooser_init(&dispatcher->chooser, space, keys);
    const struct allocation *allocation = &dispatcher->chooser.allocation;
    dispatcher->lanes = allocate(allocation->lanes, sizeof *dispatcher->lanes);
    for (uint32_t lane = 0; lane < allocation->lanes; lane++) {
        list_init(&dispatcher->lanes[lane].pages);
        dispatcher->lanes[lane].stalled_since_ns = TIME_NEVER;
    }
    for (uint32_t plane = 0; plane < nand_plane_count(part); plane++)
        dispatcher->plane_lanes[plane] = lane_of_plane(allocation, plane);
    space->on_room = on_room;
    space->context = dispatcher;
    context->flash->array.on_idle = dispatcher->chooser.waits_for_idle ? on_idle : NULL;
    context->flash->array.idle_context = dispatcher;
}

void dispatcher_destroy(struct dispatcher *dispatcher)
{
    chooser_destroy(&dispatcher->chooser);
    free(dispatcher->lanes);
    free(dispatcher->plane_lanes);
    free(dispatcher->changed);
    free(dispatcher->is_changed);
}
