/* SPDX-License-Identifier: MIT */
#include "host/buffer.h"

#include "support/memory.h"

#include <stdlib.h>

CONDITION(buffered, struct buffer_keys, settings->buffer_bytes > 0, "with buffer.size above 0");

CHOICES(policies, "oldest")

static const struct option keys[] = {
    {SHARED_KEY("buffer.size", buffer_bytes, BYTES, "0"), RANGE(0, 64 * GIB),
     .help = "The write buffer. With 0, writes and trims complete from flash."},
    {KEY("buffer.hold", struct buffer_keys, hold, SHARE, "25%"), RANGE(0, WHOLE),
     .condition = &buffered,
     .help = "The share of the buffer that keeps recent writes back, in case they are rewritten."},
    {KEY("buffer.policy", struct buffer_keys, policy, CHOICE, "oldest"), .choice = policies,
     .chooses = BUFFER_POLICY, .condition = &buffered,
     .help = "Which writes leave the buffer first: those held longest, or a plug-in's choice."},
    {KEY("buffer.idle_time", struct buffer_keys, idle_ns, TIME, "1s"), RANGE(1, 360 * LONGEST_NS),
     .condition = &buffered, .help = "Time without a request before the buffer is written out."},
    {KEY("buffer.idle_flush", struct buffer_keys, flushes_when_idle, SWITCH, "on"),
     .condition = &buffered, .help = "Whether the buffer is written out after buffer.idle_time."},
    {KEY("buffer.protected", struct buffer_keys, is_protected, SWITCH, "off"),
     .condition = &buffered,
     .help = "Capacitors write the buffer out after a power cut, so flush and FUA need not wait "
             "for flash."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    (void)settings;
    const struct buffer_counters *counters = own;
    put_count(out, "buffer.read_hits", counters->read_hits);
    put_count(out, "buffer.rewrites", counters->rewrites);
    put_count(out, "buffer.padded_units", counters->padded_units);
}

const struct module buffer_module = {
    .keys = keys,
    .keys_size = sizeof(struct buffer_keys),
    .counters_size = sizeof(struct buffer_counters),
    .report = report,
};

static void serve_claims(struct buffer *buffer);
static void on_safe(struct host_page *page);

static bool has_waiters(const struct page_writer *writer)
{
    const struct buffer *buffer = CONTAINER_OF(writer, struct buffer, writer);
    return !list_is_empty(&buffer->claims) || !list_is_empty(&buffer->barriers);
}

static bool is_alone(const struct host_page *page)
{
    const struct buffer *buffer = CONTAINER_OF(page->writer, struct buffer, writer);
    const struct task *waiter = pending_of(page->units[0])->waiter;
    return *buffer->outstanding == 1 &&
           (buffer->slots == 0 || (waiter && waiter == pending_oldest(buffer->pending)->waiter));
}

void buffer_init(struct buffer *buffer, struct scheme *scheme, struct pending *pending,
                 const uint64_t *outstanding)
{
    const struct settings *settings = scheme->context.settings;
    const struct buffer_keys *own = keys_of(settings, &buffer_module);
    uint64_t slots = settings->buffer_bytes / settings->unit_bytes;
    *buffer = (struct buffer){
        .writer = {scheme, scheme->context.engine, settings->units_per_page, is_alone, on_safe,
                   has_waiters},
        .scheme = scheme,
        .engine = scheme->context.engine,
        .flash = scheme->context.flash,
        .pending = pending,
        .outstanding = outstanding,
        .keys = own,
        .counters = counters_of(scheme->context.counter_store, &buffer_module),
        .filling =
            allocate((size_t)scheme->lanes * (scheme->last_stream + 1), sizeof(struct host_page *)),
        .slots = slots,
        .hold_units = divide_up(slots * own->hold, WHOLE),
    };
    if (scheme->context.policies[BUFFER_POLICY].type && slots > 0)
        buffer->policy = &scheme->context.policies[BUFFER_POLICY];
    pool_init(&buffer->pages, host_page_bytes(scheme));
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

static void seal(struct buffer *buffer, struct host_page *page)
{
    const struct pending_unit *first = pending_of(page->units[0]);
    list_remove(&page->link);
    buffer->unsealed_units -= page->count;
    host_page_seal(
        page, first->waiter ? first->waiter->owner : engine_new_owner(buffer->engine, first->flow),
        buffer->policy ? op_recall(buffer->padding) : NULL);
    if (buffer->policy)
        buffer_policy_note_seal(buffer, page);
}

OFF_THE_HOT_PATH void buffer_seal_page(struct buffer *buffer, struct host_page *page)
{
    seal(buffer, page);
}

static bool seal_first(struct buffer *buffer, struct list *pages)
{
    struct host_page *page = LIST_FIRST(pages, struct host_page, link);
    if (page)
        seal(buffer, page);
    return page != NULL;
}

/* Seals the pages that hold the run's units, and returns how many. */
static uint64_t seal_run(struct buffer *buffer, struct unit_run run)
{
    uint64_t sealed = 0;
    struct host_page *first = NULL;
    for (uint32_t place = 0; place < run.count && run.first < NO_UNIT;
         place++, run.first += run.stride) {
        const struct pending_unit *unit =
            pending_find(buffer->pending, (logical_address){(uint32_t)run.first});
        for (; unit; unit = pending_older(unit)) {
            if (!unit->page || unit->page->state != PAGE_FILLING)
                continue;
            first = first ? first : unit->page;
            first->run_pages = place == sealed ? place + 1 : 0;
            seal(buffer, unit->page);
            sealed++;
        }
    }
    return sealed;
}

OFF_THE_HOT_PATH static void seal_batch(struct buffer *buffer)
{
    const struct scheme *scheme = buffer->scheme;
    struct host_page *oldest;
    for (uint64_t sealed = 0; sealed < scheme->batch_pages &&
                              (oldest = LIST_FIRST(&buffer->full, struct host_page, link));) {
        sealed +=
            seal_run(buffer, scheme->type->neighbours(scheme, oldest->units[0]->record.logical));
        if (oldest->state == PAGE_FILLING) {
            seal(buffer, oldest);
            sealed++;
        }
    }
}

/* Seals the full page that has been held longest, and whatever the scheme wants with it; or a
 * plug-in's choice. */
static bool seal_oldest(struct buffer *buffer)
{
    if (list_is_empty(&buffer->full))
        return false;
    if (buffer->policy)
        buffer_policy_evict(buffer);
    else if (buffer->scheme->batch_pages > 1)
        seal_batch(buffer);
    else
        seal_first(buffer, &buffer->full);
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

OFF_THE_HOT_PATH void buffer_seal_all(struct buffer *buffer)
{
    while (seal_any(buffer))
        continue;
}

static struct host_page **filling_of(const struct buffer *buffer, uint32_t lane, uint32_t stream)
{
    return &buffer->filling[stream * buffer->scheme->lanes + lane];
}

static void sort(const struct buffer *buffer, struct pending_unit *unit)
{
    ftl_policy *policy = buffer->scheme->separation;
    if (!policy || unit->is_sorted)
        return;
    unit->is_sorted = true;
    unit->stream = (uint8_t)checked_stream(
        policy, policy->type->streams->of_write(policy, unit->version.record.logical.unit));
}

static struct host_page *page_to_fill(struct buffer *buffer, struct pending_unit *unit)
{
    sort(buffer, unit);
    uint32_t lane = buffer->scheme->type->lane_of(buffer->scheme, unit->version.record.logical);
    struct host_page **page = filling_of(buffer, lane, unit->stream);
    if (!*page || !host_page_takes_units(*page)) {
        *page = pool_take(&buffer->pages);
        host_page_open(*page, &buffer->writer, lane, unit->stream);
        list_append(&buffer->partial, &(*page)->link);
    }
    return *page;
}

OFF_THE_HOT_PATH void buffer_make_room(struct buffer *buffer, struct pending_unit *chain,
                                       uint32_t count)
{
    struct pending_unit *unit = chain;
    for (uint32_t left = count; left > 0; left--, unit = unit->next_to_stage) {
        sort(buffer, unit);
        unit->stream = chain->stream;
    }
    uint32_t lane = buffer->scheme->type->lane_of(buffer->scheme, chain->version.record.logical);
    struct host_page **page = filling_of(buffer, lane, chain->stream);
    if (*page && (*page)->count + count > buffer->writer.units_per_page)
        *page = NULL; /* it is padded when its turn comes */
}

static void move_to(struct list *pages, struct host_page *page)
{
    list_remove(&page->link);
    list_append(pages, &page->link);
}

static bool can_rewrite_in_place(const struct pending_unit *unit)
{
    const struct pending_unit *older = pending_older(unit);
    return older && !unit->is_bound && !unit->version.is_superseded && older->has_slot &&
           !older->waiter && older->page->state == PAGE_FILLING &&
           (older->is_sorted || older->stream == unit->stream);
}

/* Replaced bytes count at once, or a hot unit that stays to the end would hide all its rewrites. */
static void drain_replaced(struct buffer *buffer, struct pending_unit *unit)
{
    const struct scheme_context *context = &buffer->scheme->context;
    uint64_t held_bytes = min_u64(unit->version.host_bytes, context->settings->unit_bytes);
    uint64_t replaced_bytes = unit->version.host_bytes - held_bytes;
    unit->version.host_bytes = held_bytes;
    buffer->counters->drained_bytes += replaced_bytes;
    if (context->handles->count)
        context->handles->counters[unit->page->stream].drained_bytes += replaced_bytes;
}

static void rewrite_in_place(struct buffer *buffer, struct pending_unit *unit)
{
    struct host_page *page = unit->page = pending_older(unit)->page;
    uint32_t slot = 0;
    while (page->units[slot] != unit->version.older)
        slot++;
    page->units[slot] = &unit->version;
    unit->stream = pending_older(unit)->stream;
    unit->is_sorted = pending_older(unit)->is_sorted;
    pending_replace_older(buffer->pending, unit);
    drain_replaced(buffer, unit);
    buffer->counters->rewrites++;
}

static void append(struct buffer *buffer, struct pending_unit *unit)
{
    struct host_page *page = unit->page = page_to_fill(buffer, unit);
    page->units[page->count++] = &unit->version;
    buffer->used_slots += unit->has_slot;
    if (page->state == PAGE_FILLING)
        buffer->unsealed_units++;
    if (page->count == buffer->writer.units_per_page)
        *filling_of(buffer, page->lane, page->stream) = NULL;
}

void buffer_stage(struct buffer *buffer, struct pending_unit *unit)
{
    if (unit->has_slot && can_rewrite_in_place(unit))
        rewrite_in_place(buffer, unit);
    else
        append(buffer, unit);

    struct host_page *page = unit->page;
    if (buffer->policy)
        buffer_policy_note_write(buffer, unit);
    if (page->state != PAGE_FILLING)
        return;
    if (!unit->has_slot || unit->waiter || unit->age < buffer->urgent_below)
        page->is_urgent = true;
    if (page->count < buffer->writer.units_per_page) {
        if (page->is_urgent)
            move_to(&buffer->urgent, page);
    } else if (page->is_urgent) {
        seal(buffer, page);
    } else {
        move_to(&buffer->full, page);
    }
}

void buffer_stage_last(struct buffer *buffer, struct pending_unit *unit)
{
    buffer->urgent_below = max_u64(buffer->urgent_below, unit->age + 1);
    buffer_stage(buffer, unit);
    const struct host_page *page = unit->page;
    if (page->count == buffer->writer.units_per_page)
        return;
    *filling_of(buffer, page->lane, page->stream) = NULL;
    buffer_seal_urgent(buffer);
}

void buffer_end_batch(struct buffer *buffer)
{
    if (buffer->slots == 0)
        return; /* every page is urgent, and nobody claims a slot */
    while (buffer->unsealed_units > buffer->hold_units && seal_oldest(buffer))
        continue;
    serve_claims(buffer);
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
        flash_share_by_dies(buffer->flash, claim->task->ledger, claim->dies_busy_ns,
                            FTL_CAUSE_BUFFER);
        task_schedule(buffer->engine, claim->task);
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
    flash_sample_dies(buffer->flash, claim->dies_busy_ns);
    list_append(&buffer->claims, &claim->link);
    scheme_hasten(buffer->scheme);
    serve_claims(buffer);
    return false;
}

/* Barriers */

OFF_THE_HOT_PATH void buffer_await_older(struct buffer *buffer, struct barrier *barrier,
                                         uint64_t sequence)
{
    if (pending_safe_below(buffer->pending) >= sequence)
        return;
    barrier->sequence = sequence;
    buffer->urgent_below = max_u64(buffer->urgent_below, sequence);
    barrier->task->waits++;
    struct list *after = &buffer->barriers;
    while (after->previous != &buffer->barriers &&
           CONTAINER_OF(after->previous, struct barrier, link)->sequence > sequence)
        after = after->previous;
    list_append(after, &barrier->link);
    scheme_hasten(buffer->scheme);
    buffer_seal_all(buffer);
}

void buffer_await_all(struct buffer *buffer, struct barrier *barrier)
{
    buffer_await_older(buffer, barrier, buffer->pending->next_sequence);
}

HOT_PATH static void on_safe(struct host_page *page)
{
    struct buffer *buffer = CONTAINER_OF(page->writer, struct buffer, writer);
    struct host_page **filling = filling_of(buffer, page->lane, page->stream);
    if (*filling == page)
        *filling = NULL;
    for (uint32_t slot = 0; slot < page->count; slot++) {
        struct pending_unit *unit = pending_of(page->units[slot]);
        if (unit->waiter)
            task_release(buffer->engine, unit->waiter, &page->ledger, true);
        if (unit->has_slot)
            buffer->used_slots--;
        buffer->counters->drained_bytes += unit->version.host_bytes;
        pending_remove(buffer->pending, unit);
    }

    struct barrier *barrier;
    while ((barrier = LIST_FIRST(&buffer->barriers, struct barrier, link)) &&
           barrier->sequence <= pending_safe_below(buffer->pending)) {
        list_remove(&barrier->link);
        task_release(buffer->engine, barrier->task, &page->ledger, false);
    }
    buffer->safe_pages++;
    pool_give(&buffer->pages, page);
    serve_claims(buffer);
}
