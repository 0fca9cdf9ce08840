/* SPDX-License-Identifier: MIT */
/*
 * The journal of tails and notes. Like a zone it counts only up to its first hole.
 *
 * It is written in segments of stripes from the common pool, so it wears no block more than
 * another. A segment starts with a copy of all that is live, whose last page commits it. The one
 * before is kept until that page is safe.
 */
#include "schemes/zoned/zoned.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct journal_header) == JOURNAL_HEADER_BYTES, "the layout counts on it");
_Static_assert(sizeof(struct note) == NOTE_BYTES, "the layout counts on it");

static const struct actor upkeep = {.traffic = NAND_MAP};

static void write_owed_notes(struct task *task);

void journal_init(struct zoned *ftl)
{
    uint32_t count = ftl->layout.segment_stripes;
    ftl->journal = (struct journal){
        .stripes = allocate(count, sizeof(uint32_t)),
        .older_stripes = allocate(count, sizeof(uint32_t)),
        .next_page = journal_pages(ftl),
        .scratch = allocate(1, ftl->flash->settings->unit_bytes),
        .note_writer = {.run = write_owed_notes},
    };
    ftl->flash->hardened.unit = ftl->flash->settings->logical_units; /* the units of notes */
    for (uint32_t index = 0; index < count; index++)
        ftl->journal.stripes[index] = ftl->journal.older_stripes[index] = NO_STRIPE;
}

void journal_destroy(struct journal *journal)
{
    free(journal->stripes);
    free(journal->older_stripes);
    free(journal->scratch);
}

static physical_address next_address(const struct zoned *ftl)
{
    uint32_t page = ftl->journal.next_page;
    return stripe_page(&ftl->stripes, ftl->journal.stripes[page / ftl->layout.stripe_pages],
                       page % ftl->layout.stripe_pages);
}

static void set_note(struct journal *journal, uint32_t place, const struct zone *zone)
{
    struct note note = {zone_index(zone), zone->void_until, zone->placed_units, zone->flags};
    memcpy(journal->scratch + JOURNAL_HEADER_BYTES + (size_t)place * NOTE_BYTES, &note, NOTE_BYTES);
}

/* Puts the notes that were set. Such a unit's address is the first beyond the logical ones. */
static void put_notes(struct zoned *ftl, physical_address at, struct journal_header header)
{
    struct journal *journal = &ftl->journal;
    struct flash *flash = ftl->flash;
    header.segment = journal->segment;
    header.page = journal->next_page;
    memcpy(journal->scratch, &header, sizeof header);
    contents_handle contents = contents_store(&flash->contents, journal->scratch);
    flash_put(flash, at, (struct record){{flash->settings->logical_units}, contents, 0});
    contents_release(&flash->contents, contents);
    memset(journal->scratch, 0, JOURNAL_HEADER_BYTES + (size_t)header.notes * NOTE_BYTES);
}

/* Programs the journal's next page, and returns the operation that makes it safe. */
static struct op *program(struct zoned *ftl, uint32_t units, struct actor actor, struct op *after)
{
    struct journal *journal = &ftl->journal;
    struct op *own = flash_program(ftl->flash, next_address(ftl), units, actor, after);
    struct op *safe = op_join(op_recall(journal->safe), own, actor.owner);
    journal->safe = op_remember(safe);
    journal->next_page++;
    ftl->counters->journal_pages++;
    return safe;
}

struct op *journal_copy_tail(const struct zone *zone, physical_address to, struct actor actor)
{
    struct flash *flash = zone->ftl->flash;
    struct op *reads = NULL;
    for (uint32_t index = 0; index < zone->tail_units; index++) {
        physical_address from = {zone->tail.unit + index};
        uint32_t within = from.unit % flash->units_per_nand_page;
        flash_put_copy(flash, from, (physical_address){to.unit + index});
        if (index > 0 && within > 0)
            continue;
        uint32_t units =
            (uint32_t)min_u64(flash->units_per_nand_page - within, zone->tail_units - index);
        reads = op_join(reads, flash_read(flash, from, units, actor, NULL), actor.owner);
    }
    return reads;
}

/* A tail that got to flash before the pages below it could come back after they were rewritten. */
void journal_add(struct zone *zone, struct unit_version *const *units, uint32_t count,
                 struct actor actor)
{
    struct zoned *ftl = zone->ftl;
    physical_address page = next_address(ftl);
    physical_address tail = {page.unit + 1};
    struct op *reads = journal_copy_tail(zone, tail, actor);
    for (uint32_t index = 0; index < count; index++)
        flash_put(ftl->flash, (physical_address){tail.unit + zone->tail_units++},
                  units[index]->record);
    zone->tail = tail;
    set_note(&ftl->journal, 0, zone);
    put_notes(ftl, page,
              (struct journal_header){.notes = 1, .tail_units = (uint16_t)zone->tail_units});
    struct op *after = op_join(op_recall(zone->safe), reads, actor.owner);
    zone->safe = op_remember(program(ftl, 1 + zone->tail_units, actor, after));
}

/* Writes the notes of the zones without a tail, after all that any zone has emitted. */
static void copy_table(struct zoned *ftl)
{
    uint64_t most_notes = notes_per_unit(ftl->flash->settings);
    struct op *after = NULL;
    uint16_t notes = 0;
    uint32_t units = 0;
    for (uint32_t index = 0; index < ftl->layout.zones; index++) {
        const struct zone *zone = &ftl->zones[index];
        after = op_join(after, op_recall(zone->safe), 0);
        if (zone->tail_units == 0 && (zone->void_until || zone->flags))
            set_note(&ftl->journal, notes++, zone);
        bool is_last = index + 1 == ftl->layout.zones;
        if (notes < most_notes && !is_last)
            continue;
        put_notes(ftl, (physical_address){next_address(ftl).unit + units++},
                  (struct journal_header){.notes = notes, .is_commit = is_last});
        notes = 0;
        if (units < ftl->flash->units_per_page && !is_last)
            continue;
        program(ftl, units, upkeep, after);
        units = 0;
    }
}

static void drop_older_segment(struct zoned *ftl)
{
    uint32_t *older = ftl->journal.older_stripes;
    for (uint32_t index = 0; index < ftl->layout.segment_stripes; index++) {
        if (older[index] != NO_STRIPE)
            stripes_give(&ftl->stripes, older[index]);
        older[index] = NO_STRIPE;
    }
}

static void take_segment(struct zoned *ftl)
{
    struct journal *journal = &ftl->journal;
    for (uint32_t index = 0; index < ftl->layout.segment_stripes; index++) {
        journal->older_stripes[index] = journal->stripes[index];
        journal->stripes[index] = stripes_take(&ftl->stripes, journal->next_group);
        journal->next_group = ring_next(journal->next_group, ftl->layout.groups);
    }
    journal->is_erasing = true;
}

static void start_segment(struct zoned *ftl)
{
    struct journal *journal = &ftl->journal;
    journal->is_erasing = false;
    journal->segment++;
    journal->next_page = 0;
    for (struct zone *zone = ftl->zones; zone < ftl->zones + ftl->layout.zones; zone++) {
        if (zone->tail_units > 0)
            journal_add(zone, NULL, 0, upkeep);
    }
    copy_table(ftl);
    journal->committed = journal->safe;
}

bool journal_has_room(struct zoned *ftl, struct task *retry)
{
    struct journal *journal = &ftl->journal;
    if (journal->older_stripes[0] != NO_STRIPE && !journal->is_erasing &&
        !op_recall(journal->committed))
        drop_older_segment(ftl);
    if (journal->next_page < journal_pages(ftl))
        return true;
    if (task_wait(retry, op_recall(journal->committed)))
        return false;
    if (!journal->is_erasing)
        take_segment(ftl);
    for (uint32_t index = 0; index < ftl->layout.segment_stripes; index++)
        task_wait(retry, stripe_erasing(&ftl->stripes, journal->stripes[index]));
    if (retry->waits > 0)
        return false;
    start_segment(ftl);
    return true;
}

static void write_owed_notes(struct task *task)
{
    struct zoned *ftl = CONTAINER_OF(task, struct zoned, journal.note_writer);
    for (struct zone *zone = ftl->zones; ftl->journal.owed_notes > 0; zone++) {
        if (!zone->owes_note)
            continue;
        if (!journal_has_room(ftl, task))
            return;
        journal_add(zone, NULL, 0, (struct actor){.traffic = NAND_MAP});
        zone->owes_note = false;
        ftl->journal.owed_notes--;
    }
}

void zoned_retire(struct scheme *scheme, uint32_t zone, ftl_zone_state state)
{
    struct zoned *ftl = (struct zoned *)scheme;
    struct zone *own = &ftl->zones[zone];
    own->flags |= state == FTL_ZONE_OFFLINE ? ZONE_IS_OFFLINE : ZONE_IS_READ_ONLY;
    if (!own->owes_note && ftl->journal.owed_notes++ == 0)
        task_schedule(ftl->flash->engine, &ftl->journal.note_writer);
    own->owes_note = true;
}
