/* SPDX-License-Identifier: MIT */
/*
 * A plug-in's write buffer. It names units, and only afterwards are they sealed. Padding has to be
 * read first, and a log-block scheme needs the pages in order, so they all wait for those reads.
 */
#include "host/host.h"

#include "support/memory.h"

#include <stdlib.h>

struct eviction {
    logical_address logical;
    struct pending_unit *padding; /* once it has been read */
};

struct ftl_buffer {
    struct buffer *buffer;
    struct eviction *named;
    uint32_t count, room;
    bool names_held_unit;
};

/* Returns the one version of the unit that the plug-in knows to be held, or NULL. */
static struct pending_unit *held(const struct buffer *buffer, logical_address logical)
{
    struct pending_unit *unit = pending_find(buffer->pending, logical);
    while (unit && !unit->is_announced)
        unit = pending_older(unit);
    return unit;
}

static bool was_overtaken(const struct pending_unit *unit)
{
    if (unit->version.is_superseded)
        return true;
    while (unit->newer && !unit->newer->page)
        unit = unit->newer;
    return unit->newer != NULL;
}

/*
 * The plug-in names units, and not versions. So a version that a later one has overtaken leaves at
 * once, as does one that the next could not replace in its page.
 */
OFF_THE_HOT_PATH void buffer_policy_note_write(struct buffer *buffer, struct pending_unit *unit)
{
    logical_address logical = unit->version.record.logical;
    if (was_overtaken(unit)) {
        unit->page->is_urgent = true;
        return;
    }
    struct pending_unit *older = held(buffer, logical);
    if (older)
        buffer_seal_page(buffer, older->page);
    unit->is_announced = unit->has_slot && unit->page->state == PAGE_FILLING;
    if (unit->is_announced)
        buffer->policy->type->buffer->on_write(buffer->policy, logical.unit);
}

OFF_THE_HOT_PATH void buffer_policy_note_seal(struct buffer *buffer, struct host_page *page)
{
    const ftl_buffer_steps *steps = buffer->policy->type->buffer;
    for (uint32_t slot = 0; slot < page->count; slot++) {
        struct pending_unit *unit = pending_of(page->units[slot]);
        if (unit->is_announced && steps->on_leave)
            steps->on_leave(buffer->policy, unit->version.record.logical.unit);
        unit->is_announced = false;
    }
}

bool ftl_buffer_holds(const ftl_buffer *buffer, uint32_t unit)
{
    return held(buffer->buffer, (logical_address){unit}) != NULL;
}

void ftl_buffer_pad(ftl_buffer *buffer, uint32_t unit)
{
    const ftl_policy *policy = buffer->buffer->policy;
    if (unit >= policy->facts[FTL_LOGICAL_UNITS])
        policy_broke_rule(policy, "named unit %u, which is not below FTL_LOGICAL_UNITS.", unit);
    if (buffer->count == FTL_MAX_EVICTED_UNITS)
        policy_broke_rule(policy, "named more than FTL_MAX_EVICTED_UNITS in one evict().");
    if (buffer->count == buffer->room) {
        buffer->room = 2 * buffer->room + 16;
        buffer->named = reallocate(buffer->named, buffer->room, sizeof *buffer->named);
    }
    buffer->named[buffer->count++] = (struct eviction){{unit}, NULL};
    buffer->names_held_unit |= ftl_buffer_holds(buffer, unit);
}

void ftl_buffer_write_out(ftl_buffer *buffer, uint32_t unit)
{
    if (!ftl_buffer_holds(buffer, unit))
        policy_broke_rule(buffer->buffer->policy,
                          "wrote out unit %u, which the buffer does not hold.", unit);
    ftl_buffer_pad(buffer, unit);
}

static void end_lookup_wait(struct task *task)
{
    CONTAINER_OF(task, struct buffer, pad_lookup)->is_pad_lookup_busy = false;
}

/* Makes a new version of a unit that is on flash, or returns NULL. Lost data stays where it is. */
static struct pending_unit *read_padding(struct buffer *buffer, logical_address logical)
{
    struct host *host = CONTAINER_OF(buffer, struct host, buffer);
    struct version old;
    if (logical.unit >= host->settings->host_units || buffer->is_pad_lookup_busy ||
        pending_find(buffer->pending, logical))
        return NULL;
    buffer->pad_lookup.run = end_lookup_wait;
    buffer->is_pad_lookup_busy = !host_find_version(host, logical, &buffer->pad_lookup, 0, &old);
    if (buffer->is_pad_lookup_busy || old.place != ON_FLASH)
        return NULL;
    struct op *read =
        flash_read(buffer->flash, old.address, 1, (struct actor){.traffic = NAND_HOST}, old.after);
    buffer->padding = op_remember(op_join(op_recall(buffer->padding), read, 0));
    if (is_lost(old.contents))
        return NULL;
    contents_retain(&buffer->flash->contents, old.contents);
    struct pending_unit *unit = pending_add(buffer->pending, logical, old.contents);
    unit->filled = op_remember(read);
    buffer->counters->padded_units++;
    return unit;
}

OFF_THE_HOT_PATH void buffer_policy_evict(struct buffer *buffer)
{
    ftl_buffer chosen = {.buffer = buffer};
    buffer->policy->type->buffer->evict(buffer->policy, &chosen);
    if (!chosen.names_held_unit)
        policy_broke_rule(buffer->policy, "wrote out no held unit in evict(), so writes would wait "
                                          "for ever.");
    uint8_t stream = 0; /* padding goes where the held units do */
    for (struct eviction *each = chosen.named; each < chosen.named + chosen.count; each++) {
        const struct pending_unit *unit = held(buffer, each->logical);
        if (unit)
            stream = unit->stream;
        else
            each->padding = read_padding(buffer, each->logical);
    }
    for (struct eviction *each = chosen.named; each < chosen.named + chosen.count; each++) {
        if (each->padding) {
            each->padding->stream = stream;
            buffer_stage(buffer, each->padding);
        } else if (held(buffer, each->logical)) {
            buffer_seal_page(buffer, held(buffer, each->logical)->page);
        }
    }
    buffer_seal_urgent(buffer);
    free(chosen.named);
}
