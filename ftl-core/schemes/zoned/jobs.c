/* SPDX-License-Identifier: MIT */
/*
 * Finishing and resetting a zone. A step that returns false has made the zone's task wait.
 *
 *     finish   FINISH  write the note             PAD    fill the rest of the zone's pages
 *     reset    RESET   close its blocks           VOID   write the note, and unmap on a core
 *              UNMAP   answer the host            FREE   give the stripes back
 */
#include "schemes/zoned/zoned.h"

static const struct actor padder = {.traffic = NAND_GC};

static void answer(struct zone *zone, struct zone_job *job)
{
    if (job->waiter)
        task_release(zone->ftl->flash->engine, job->waiter, &job->ledger, true);
}

static void end_job(struct zone *zone, struct zone_job *job)
{
    list_remove(&job->link);
    pool_give(&zone->ftl->jobs, job);
    zone->task.ledger = NULL;
}

static bool note_finish(struct zone *zone, struct zone_job *job, struct host_page *page)
{
    struct zoned *ftl = zone->ftl;
    uint32_t units = zone->tail_units + page->count - 1;
    if (zone->placed_units == ftl->layout.capacity_units || (zone->flags & ZONE_IS_FINISHED)) {
        zone_take_page(zone, page); /* it only has to be safe */
        zone_release_page(zone, page);
        job->step = JOB_PAD;
        return true;
    }
    if (units > 0 && !zone_can_program(zone))
        return false;
    if (!journal_has_room(ftl, &zone->task))
        return zone_stall(zone, FTL_CAUSE_MAP);
    struct actor actor = zone_take_page(zone, page);
    if (units > 0) {
        ftl->counters->padded_units +=
            min_u64(ftl->flash->units_per_page, ftl->layout.capacity_units - zone->placed_units) -
            units;
        zone_place(zone, page, page->count - 1, actor);
        zone->padding = zone->safe;
    }
    zone->flags |= ZONE_IS_FINISHED;
    journal_add(zone, NULL, 0, (struct actor){.traffic = NAND_MAP, .owner = actor.owner});
    zone_release_page(zone, page);
    job->step = JOB_PAD;
    return true;
}

static struct op *pad_next(struct zone *zone)
{
    struct zoned *ftl = zone->ftl;
    uint64_t per_page = ftl->flash->units_per_page;
    ftl->counters->padded_units +=
        min_u64(per_page, ftl->layout.capacity_units - zone->next_page * per_page);
    return zone_program_next(zone, zone_page_address(zone, zone->next_page), 0, padder, NULL);
}

/*
 * A page on each plane at a time, with two such rounds on their way: the dies never rest, and
 * others' programs get their turn. A zone that holds nothing has no blocks to pad.
 */
static bool pad(struct zone *zone, struct zone_job *job)
{
    const struct zone_layout *layout = &zone->ftl->layout;
    while (zone->placed_units > 0 && zone->next_page < layout->capacity_pages) {
        if (!zone_can_program(zone))
            return false;
        struct op *before = op_recall(zone->padding);
        struct op *round = before;
        do
            round = op_join(round, pad_next(zone), 0);
        while (zone->next_page % layout->group_planes && zone->next_page < layout->capacity_pages);
        zone->padding = op_remember(round);
        if (task_wait(&zone->task, before))
            return zone_stall(zone, FTL_CAUSE_GC);
    }
    if (task_wait(&zone->task, op_recall(zone->padding)))
        return zone_stall(zone, FTL_CAUSE_GC);
    answer(zone, job);
    end_job(zone, job);
    return true;
}

/* zoned.reset_pads. Blocks that the stripe has yet to reach are blank, and need nothing. */
static bool close_blocks(struct zone *zone, struct zone_job *job)
{
    const struct zoned *ftl = zone->ftl;
    const struct zone_layout *layout = &ftl->layout;
    uint32_t within = zone->next_page % layout->stripe_pages;
    job->step = JOB_VOID;
    if (!ftl->keys->reset_pads || zone->next_page == layout->capacity_pages || within == 0)
        return true;
    uint32_t stripe = zone_map(zone)[zone->next_page / layout->stripe_pages];
    uint64_t end = min_u64(within + layout->group_planes, layout->stripe_pages);
    for (uint32_t page = (uint32_t)max_u64(within, layout->group_planes); page < end; page++) {
        ftl->counters->padded_units += ftl->flash->units_per_page;
        task_wait(&zone->task, flash_program(ftl->flash, stripe_page(&ftl->stripes, stripe, page),
                                             0, padder, NULL));
    }
    return zone->task.waits == 0 || zone_stall(zone, FTL_CAUSE_GC);
}

static struct op *unmap_on_a_core(struct zoned *ftl, uint32_t units)
{
    const struct scheme_context *context = &ftl->scheme.context;
    uint64_t rate = ftl->keys->unmap_bytes_per_second;
    uint128 bytes = (uint128)units * context->settings->unit_bytes;
    return op_serve(context->engine, server_first_free(context->cores, context->core_count),
                    ftl->keys->reset_ns + (rate ? (uint64_t)(bytes * NS_PER_SECOND / rate) : 0),
                    FTL_CAUSE_CONTROLLER, 0, NULL);
}

/* The data that shares the marker's page never reaches flash. */
static bool note_reset(struct zone *zone, struct zone_job *job, struct host_page *page)
{
    struct zoned *ftl = zone->ftl;
    bool is_on_flash = zone->placed_units || zone->tail_units || (zone->flags & ZONE_IS_FINISHED);
    if (is_on_flash && !journal_has_room(ftl, &zone->task))
        return zone_stall(zone, FTL_CAUSE_MAP);
    struct actor actor = zone_take_page(zone, page);
    if (is_on_flash) {
        zone->void_until = ftl->flash->blocks_opened;
        zone->placed_units = zone->tail_units = 0;
        zone->flags &= ~(uint32_t)ZONE_IS_FINISHED;
        journal_add(zone, NULL, 0, (struct actor){.traffic = NAND_MAP, .owner = actor.owner});
    }
    zone_release_page(zone, page);
    zone->resets_due--;
    job->step = JOB_UNMAP;
    return !task_wait(&zone->task, unmap_on_a_core(ftl, job->units)) ||
           zone_stall(zone, FTL_CAUSE_CONTROLLER);
}

bool zone_take_step(struct zone *zone, struct zone_job *job, struct host_page *page)
{
    switch (job->step) {
    case JOB_FINISH:
        return note_finish(zone, job, page);
    case JOB_PAD:
        return pad(zone, job);
    case JOB_RESET:
        return close_blocks(zone, job);
    case JOB_VOID:
        return note_reset(zone, job, page);
    case JOB_UNMAP:
        answer(zone, job);
        job->step = JOB_FREE;
        /* Until the note is safe, a cut would bring the old data back, so it must stay whole. */
        return !task_wait(&zone->task, op_recall(zone->safe)) || zone_stall(zone, FTL_CAUSE_MAP);
    case JOB_FREE:
        zone_leave_group(zone);
        end_job(zone, job);
    }
    return true;
}

static void expect(struct zoned *ftl, uint32_t zone, struct zone_job job)
{
    struct zone_job *kept = pool_take(&ftl->jobs);
    *kept = job;
    list_append(&ftl->zones[zone].jobs, &kept->link);
    if (job.waiter)
        job.waiter->waits++;
}

void zoned_expect_finish(struct scheme *scheme, uint32_t zone, bool was_full, struct task *waiter)
{
    struct zoned *ftl = (struct zoned *)scheme;
    ftl->counters->finishes += !was_full;
    expect(ftl, zone, (struct zone_job){.step = JOB_FINISH, .waiter = waiter});
}

void zoned_expect_reset(struct scheme *scheme, uint32_t zone, uint32_t units, struct task *waiter)
{
    struct zoned *ftl = (struct zoned *)scheme;
    ftl->counters->resets++;
    ftl->zones[zone].resets_due++;
    expect(ftl, zone, (struct zone_job){.step = JOB_RESET, .units = units, .waiter = waiter});
}
