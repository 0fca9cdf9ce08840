/* SPDX-License-Identifier: MIT */
/* A zone's pages of data: each goes to its place, or to the journal if it is a tail. */
#include "schemes/zoned/zoned.h"

#include "support/fatal.h"

struct actor zone_take_page(struct zone *zone, struct host_page *page)
{
    const struct scheme_context *context = &zone->ftl->scheme.context;
    uint64_t now_ns = engine_now(context->engine);
    list_remove(&page->link);
    zone->page_count--;
    context->counters->unplaced_ns += now_ns - page->ledger.until_ns;
    ledger_charge(&page->ledger, zone->wait_cause, now_ns);
    return (struct actor){.traffic = NAND_HOST, .owner = page->task.owner};
}

void zone_release_page(const struct zone *zone, struct host_page *page)
{
    host_page_program(page, NOWHERE, op_recall(zone->safe));
}

void zone_place(struct zone *zone, const struct host_page *page, uint32_t count, struct actor actor)
{
    physical_address address = zone_page_address(zone, zone->next_page);
    uint32_t units = zone->tail_units;
    struct op *reads = units ? journal_copy_tail(zone, address, actor) : NULL;
    for (uint32_t index = 0; index < count; index++)
        flash_put(zone->ftl->flash, (physical_address){address.unit + units++},
                  page->units[index]->record);
    struct op *own = zone_program_next(zone, address, units, actor, reads);
    zone->safe = op_remember(op_join(op_recall(zone->safe), own, actor.owner));
    zone->placed_units += units;
    zone->tail_units = 0;
}

static void stop_gathering(struct zone *zone)
{
    zone->is_gathering = false;
    zone->ftl->gathering_count--;
    list_remove(&zone->gathering_link);
}

static void stop_awaiting_partners(struct timer *timer)
{
    struct zone *zone = CONTAINER_OF(timer, struct zone, multi_plane_timeout);
    stop_gathering(zone);
    zone->has_timed_out = zone->is_waiting = true;
    task_schedule(zone->ftl->flash->engine, &zone->task);
}

void zoned_hurry(struct scheme *scheme, uint64_t sequence)
{
    struct zoned *ftl = (struct zoned *)scheme;
    ftl->hurry_below = sequence;
    for (struct zone *zone; (zone = LIST_FIRST(&ftl->gathering, struct zone, gathering_link));) {
        timer_cancel(&ftl->flash->engine->events, &zone->multi_plane_timeout);
        stop_awaiting_partners(&zone->multi_plane_timeout);
    }
}

/*
 * A die programs its planes together only if their pages reach it together, which they would not
 * with many zones being written. So a page waits for the others, at most as long as a program
 * takes.
 */
static bool awaits_partners(struct zone *zone, const struct host_page *page)
{
    struct zoned *ftl = zone->ftl;
    struct engine *engine = ftl->flash->engine;
    const struct nand_part *part = ftl->flash->cells.part;
    if (ftl->most_gathering == 0 || !engine->is_timed)
        return false;
    uint64_t wanted = min_u64(part->planes - zone->next_page % part->planes,
                              ftl->layout.capacity_pages - zone->next_page);
    bool waits = zone->page_count < wanted && !zone->has_timed_out &&
                 page->units[0]->record.sequence >= ftl->hurry_below &&
                 (zone->is_gathering || ftl->gathering_count < ftl->most_gathering);
    if (waits && !zone->is_gathering) {
        zone->is_gathering = true;
        zone->wait_cause = FTL_CAUSE_BUFFER;
        ftl->gathering_count++;
        list_append(&ftl->gathering, &zone->gathering_link);
        timer_arm(&engine->events, &zone->multi_plane_timeout, part->program_ns);
    } else if (!waits && zone->is_gathering) {
        timer_cancel(&engine->events, &zone->multi_plane_timeout);
        stop_gathering(zone);
    }
    return waits;
}

bool zone_write_page(struct zone *zone, struct host_page *page)
{
    struct zoned *ftl = zone->ftl;
    uint32_t units = zone->tail_units + page->count;
    ENSURE(page->units[0]->record.logical.unit ==
           (zone_index(zone) << ftl->layout.size_shift) + zone->placed_units + zone->tail_units);
    if (units == ftl->flash->units_per_page ||
        zone->placed_units + units == ftl->layout.capacity_units) {
        if (awaits_partners(zone, page) || !zone_can_program(zone))
            return false;
        zone_place(zone, page, page->count, zone_take_page(zone, page));
    } else {
        if (!journal_has_room(ftl, &zone->task))
            return zone_stall(zone, FTL_CAUSE_MAP);
        journal_add(zone, page->units, page->count, zone_take_page(zone, page));
    }
    zone->has_timed_out &= zone->page_count > 0;
    zone_release_page(zone, page);
    return true;
}

/* Zones that await a multi-plane partner may hold half of the buffer. */
static uint64_t most_gathering(const struct settings *settings)
{
    const struct nand_part *part = &settings->nand;
    if (!part->multi_plane || part->planes == 1)
        return 0;
    return settings->buffer_bytes / 2 /
           ((part->planes - 1) * settings->units_per_page * settings->unit_bytes);
}

void gathering_init(struct zoned *ftl)
{
    list_init(&ftl->gathering);
    ftl->most_gathering = most_gathering(ftl->flash->settings);
    for (struct zone *zone = ftl->zones; zone < ftl->zones + ftl->layout.zones; zone++)
        zone->multi_plane_timeout.fire = stop_awaiting_partners;
}
