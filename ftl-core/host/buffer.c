/* SPDX-License-Identifier: MIT */
#include "host/buffer.h"

#include "drive.h"
#include "support/memory.h"

#include <stdlib.h>

void buffer_init(struct buffer *buffer, struct ftl_drive *drive, uint32_t lanes)
{
    const struct settings *settings = drive->settings;
    uint64_t slots = settings->buffer.bytes / settings->ftl.unit_bytes;
    *buffer = (struct buffer){
        .drive = drive,
        .filling = allocate(lanes, sizeof(struct host_page *)),
        .slots = slots,
        .hold_units = divide_up(slots * settings->buffer.hold, WHOLE),
    };
    pool_init(&buffer->pages,
              sizeof(struct host_page) + settings->units_per_page * sizeof(struct pending_unit *));
    list_init(&buffer->full);
    list_init(&buffer->partial);
    list_init(&buffer->urgent);
    list_init(&buffer->claims);
    list_init(&buffer->barriers);
}

void buffer_destroy(struct buffer *buffer)
{
    pool_destroy(&buffer->pages);
    free(buffer->filling);
}

/* Pages */

static void serve_claims(struct buffer *buffer);

static void hand_over(struct task *task)
{
    struct host_page *page = CONTAINER_OF(task, struct host_page, task);
    page->drive->scheme->type->write(page->drive->scheme, page);
}

void buffer_seal(struct buffer *buffer, struct host_page *page)
{
    struct engine *engine = &buffer->drive->engine;
    const struct task *waiter = page->units[0]->waiter;
    list_remove(&page->link);
    buffer->unsealed_units -= page->count;
    page->is_sealed = true;
    page->task = (struct task){
        .run = hand_over,
        .owner = waiter ? waiter->owner : drive_new_owner(buffer->drive),
        .ledger = &page->ledger,
    };
    ledger_open(&page->ledger, engine_now(engine));
    task_schedule(engine, &page->task);
}

static bool seal_first(struct buffer *buffer, struct list *pages)
{
    struct host_page *page = LIST_FIRST(pages, struct host_page, link);
    if (page)
        buffer_seal(buffer, page);
    return page != NULL;
}

struct host_page *buffer_oldest(const struct buffer *buffer)
{
    return LIST_FIRST(&buffer->full, struct host_page, link);
}

static bool seal_oldest(struct buffer *buffer)
{
    struct scheme *scheme = buffer->drive->scheme;
    if (!scheme->type->seal_with || !buffer_oldest(buffer))
        return seal_first(buffer, &buffer->full);
    scheme->type->seal_with(scheme, buffer_oldest(buffer));
    return true;
}

static bool seal_any(struct buffer *buffer)
{
    return seal_oldest(buffer) || seal_first(buffer, &buffer->urgent) ||
           seal_first(buffer, &buffer->partial);
}

void buffer_seal_urgent(struct buffer *buffer)
{
    while (seal_first(buffer, &buffer->urgent))
        continue;
}

void buffer_seal_all(struct buffer *buffer)
{
    while (seal_any(buffer))
        continue;
}

static struct host_page *page_to_fill(struct buffer *buffer, logical_address logical)
{
    struct scheme *scheme = buffer->drive->scheme;
    uint32_t lane = scheme->type->lane_of(scheme, logical);
    if (!buffer->filling[lane]) {
        struct host_page *page = buffer->filling[lane] = pool_take(&buffer->pages);
        page->drive = buffer->drive;
        page->lane = lane;
        page->count = 0;
        page->is_sealed = page->is_urgent = false;
        list_append(&buffer->partial, &page->link);
    }
    return buffer->filling[lane];
}

static void move_to(struct list *pages, struct host_page *page)
{
    list_remove(&page->link);
    list_append(pages, &page->link);
}

static bool can_rewrite_in_place(const struct pending_unit *unit)
{
    const struct pending_unit *older = unit->older;
    return older && !unit->is_superseded && older->has_slot && !older->waiter &&
           !older->page->is_sealed;
}

static void rewrite_in_place(struct buffer *buffer, struct pending_unit *unit)
{
    struct host_page *page = unit->page = unit->older->page;
    uint32_t slot = 0;
    while (page->units[slot] != unit->older)
        slot++;
    page->units[slot] = unit;
    pending_replace_older(&buffer->drive->pending, unit);
    buffer->drive->counters.buffer_rewrites++;
}

static void append(struct buffer *buffer, struct pending_unit *unit)
{
    struct host_page *page = unit->page = page_to_fill(buffer, unit->record.logical);
    page->units[page->count++] = unit;
    buffer->used_slots += unit->has_slot;
    buffer->unsealed_units += !page->is_sealed;
    if (page->count == buffer->drive->flash.units_per_page)
        host_page_close(page);
}

void buffer_stage(struct buffer *buffer, struct pending_unit *unit)
{
    if (unit->has_slot && can_rewrite_in_place(unit))
        rewrite_in_place(buffer, unit);
    else
        append(buffer, unit);

    struct host_page *page = unit->page;
    if (page->is_sealed)
        return;
    page->is_urgent |= !unit->has_slot || unit->waiter || unit->age < buffer->urgent_below;
    if (page->count < buffer->drive->flash.units_per_page) {
        if (page->is_urgent)
            move_to(&buffer->urgent, page);
    } else if (page->is_urgent) {
        buffer_seal(buffer, page);
    } else {
        move_to(&buffer->full, page);
    }
}

void buffer_end_batch(struct buffer *buffer)
{
    while (buffer->unsealed_units > buffer->hold_units && seal_oldest(buffer))
        continue;
    serve_claims(buffer);
}

void host_page_close(struct host_page *page)
{
    struct host_page **filling = &page->drive->buffer.filling[page->lane];
    if (*filling == page)
        *filling = NULL;
}

/* Slots */

static bool has_room(const struct buffer *buffer, uint64_t slots)
{
    return buffer->used_slots + buffer->promised_slots + slots <= buffer->slots;
}

static void serve_claims(struct buffer *buffer)
{
    struct slot_claim *claim;
    while ((claim = LIST_FIRST(&buffer->claims, struct slot_claim, link)) &&
           has_room(buffer, claim->slots)) {
        list_remove(&claim->link);
        buffer->promised_slots += claim->slots;
        drive_share_by_dies(buffer->drive, claim->task->ledger, claim->dies_busy_ns,
                            FTL_CAUSE_BUFFER);
        task_schedule(&buffer->drive->engine, claim->task);
    }
    if (!claim)
        return;
    uint64_t may_keep = min_u64(buffer->hold_units, buffer->slots - claim->slots);
    while (buffer->unsealed_units > may_keep && seal_any(buffer))
        continue;
}

bool buffer_claim(struct buffer *buffer, struct slot_claim *claim, const struct pending_unit *chain,
                  uint32_t count)
{
    uint32_t needed = 0;
    for (; count > 0; count--, chain = chain->next_to_stage)
        needed += chain->waiter || !can_rewrite_in_place(chain); /* a waiter seals its page */

    bool has_turn = claim->slots > 0 || list_is_empty(&buffer->claims);
    buffer->promised_slots -= claim->slots;
    claim->slots = 0;
    if (needed == 0 || (has_turn && has_room(buffer, needed)))
        return true;
    claim->slots = needed;
    drive_sample_dies(buffer->drive, claim->dies_busy_ns);
    list_append(&buffer->claims, &claim->link);
    serve_claims(buffer);
    return false;
}

/* Barriers */

void buffer_await_all(struct buffer *buffer, struct barrier *barrier)
{
    const struct pending *pending = &buffer->drive->pending;
    if (pending->count == 0)
        return;
    barrier->sequence = buffer->urgent_below = pending->next_sequence;
    barrier->task->waits++;
    list_append(&buffer->barriers, &barrier->link);
    buffer_seal_all(buffer);
}

void host_page_finish(struct task *page_task)
{
    struct host_page *page = CONTAINER_OF(page_task, struct host_page, task);
    struct ftl_drive *drive = page->drive;
    struct buffer *buffer = &drive->buffer;
    for (uint32_t slot = 0; slot < page->count; slot++) {
        struct pending_unit *unit = page->units[slot];
        if (unit->waiter)
            task_release(&drive->engine, unit->waiter, &page->ledger, true);
        buffer->used_slots -= unit->has_slot;
        pending_remove(&drive->pending, unit);
    }

    struct barrier *barrier;
    while ((barrier = LIST_FIRST(&buffer->barriers, struct barrier, link)) &&
           barrier->sequence <= pending_safe_below(&drive->pending)) {
        list_remove(&barrier->link);
        task_release(&drive->engine, barrier->task, &page->ledger, false);
    }
    pool_give(&buffer->pages, page);
    serve_claims(buffer);
}
