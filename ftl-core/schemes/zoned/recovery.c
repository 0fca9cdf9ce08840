/* SPDX-License-Identifier: MIT */
/*
 * Finding the zones again, from flash alone.
 *
 * A stripe's first page says whose it is. Programs on different dies end in any order, so a cut may
 * leave pages beyond a hole; a zone ends at its first one. What lies beyond is erased here, before
 * the host can write those addresses again. If that is in the stripe that the zone ends in, the
 * good pages are first copied to another. A second cut then finds two, and takes the longer.
 */
#include "media/recovery_log.h"
#include "schemes/zoned/zoned.h"
#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>

struct finding {
    enum { NOBODYS, OF_THE_JOURNAL, OF_A_ZONE, HELD } kind;
    uint32_t first_unit; /* a zone's: the logical address of its first page */
    struct journal_header header;
    uint32_t units; /* a zone's: of data, up to the first hole or padding */
    bool is_clean;  /* nothing was begun beyond those */
};

struct survey {
    struct zoned *ftl;
    struct finding *found; /* by stripe */
    uint32_t *noted_units; /* by zone: where its tail starts */
};

static void spend_reads(const struct zoned *ftl, uint32_t block, uint32_t reads)
{
    if (ftl->flash->recovery_log)
        recovery_log_scan(ftl->flash->recovery_log, block, reads);
}

static struct journal_header header_at(struct flash *flash, physical_address at)
{
    struct journal_header header;
    contents_copy(&flash->contents, flash_contents(flash, at), 0, sizeof header, &header);
    return header;
}

static bool holds_notes(const struct flash *flash, physical_address at)
{
    return flash_logical(flash, at).unit == flash->settings->logical_units;
}

static struct finding identify(struct zoned *ftl, uint32_t stripe)
{
    struct flash *flash = ftl->flash;
    physical_address first = stripe_page(&ftl->stripes, stripe, 0);
    spend_reads(ftl, flash_block_of(flash, first), 1);
    if (!flash_is_readable(flash, first))
        return (struct finding){.kind = NOBODYS};
    if (holds_notes(flash, first))
        return (struct finding){OF_THE_JOURNAL, .header = header_at(flash, first)};
    uint32_t unit = flash_logical(flash, first).unit;
    return (struct finding){unit < flash->settings->host_units ? OF_A_ZONE : NOBODYS,
                            .first_unit = unit};
}

/* The journal */

static void take_notes(struct survey *survey, physical_address at, struct journal_header header)
{
    struct zoned *ftl = survey->ftl;
    struct flash *flash = ftl->flash;
    size_t most_notes = notes_per_unit(flash->settings);
    for (size_t index = 0; index < min_u64(header.notes, most_notes); index++) {
        struct note note;
        contents_copy(&flash->contents, flash_contents(flash, at),
                      JOURNAL_HEADER_BYTES + index * NOTE_BYTES, NOTE_BYTES, &note);
        if (note.zone >= ftl->layout.zones || header.tail_units >= flash->units_per_page)
            continue;
        struct zone *zone = &ftl->zones[note.zone];
        zone->void_until = note.void_until;
        zone->flags = note.flags;
        zone->tail = (physical_address){at.unit + 1};
        zone->tail_units = header.tail_units;
        survey->noted_units[note.zone] = note.placed_units;
    }
}

/* Reads `journal.stripes` to the first hole, or only to the commit. Returns whether it met that. */
static bool read_segment(struct survey *survey, bool takes_notes)
{
    struct zoned *ftl = survey->ftl;
    struct flash *flash = ftl->flash;
    bool is_committed = false;
    for (uint32_t page = 0; page < journal_pages(ftl) && (takes_notes || !is_committed); page++) {
        uint32_t stripe = ftl->journal.stripes[page / ftl->layout.stripe_pages];
        if (stripe == NO_STRIPE)
            break;
        physical_address at = stripe_page(&ftl->stripes, stripe, page % ftl->layout.stripe_pages);
        spend_reads(ftl, flash_block_of(flash, at), 1);
        if (!flash_is_readable(flash, at))
            break;
        for (uint32_t end = at.unit + flash->units_per_page;
             at.unit < end && holds_notes(flash, at); at.unit++) {
            struct journal_header header = header_at(flash, at);
            is_committed |= header.is_commit;
            if (takes_notes)
                take_notes(survey, at, header);
        }
    }
    return is_committed;
}

/* Fills `journal.stripes` with the newest segment below `limit`. Returns its number, or 0. */
static uint32_t gather_segment(const struct survey *survey, uint32_t limit)
{
    struct zoned *ftl = survey->ftl;
    uint32_t newest = 0;
    for (uint32_t stripe = 0; stripe < ftl->stripes.count; stripe++) {
        const struct finding *found = &survey->found[stripe];
        if (found->kind == OF_THE_JOURNAL && found->header.segment < limit)
            newest = (uint32_t)max_u64(newest, found->header.segment);
    }
    for (uint32_t index = 0; index < ftl->layout.segment_stripes; index++)
        ftl->journal.stripes[index] = NO_STRIPE;
    for (uint32_t stripe = 0; newest && stripe < ftl->stripes.count; stripe++) {
        const struct finding *found = &survey->found[stripe];
        if (found->kind == OF_THE_JOURNAL && found->header.segment == newest &&
            found->header.page < journal_pages(ftl))
            ftl->journal.stripes[found->header.page / ftl->layout.stripe_pages] = stripe;
    }
    return newest;
}

/* The segment is never added to, since it may have pages beyond a hole: it counts as full. */
static void recover_journal(struct survey *survey)
{
    struct zoned *ftl = survey->ftl;
    struct journal *journal = &ftl->journal;
    uint32_t segment = journal->segment = gather_segment(survey, UINT32_MAX);
    while (segment && !read_segment(survey, false))
        segment = gather_segment(survey, segment);
    if (!segment)
        return;
    read_segment(survey, true);
    journal->next_group = (journal->stripes[0] + ftl->layout.segment_stripes) % ftl->layout.groups;
    for (uint32_t index = 0; index < ftl->layout.segment_stripes; index++) {
        if (journal->stripes[index] != NO_STRIPE)
            survey->found[journal->stripes[index]].kind = HELD;
    }
}

/* Zones */

/* A block's pages end in order, so its last tells if it is whole, and a search where it ends. */
static uint32_t readable_pages(const struct zoned *ftl, uint32_t block)
{
    const struct flash *flash = ftl->flash;
    uint32_t most = flash->settings->pages_per_block;
    uint32_t pages = 0;
    while (pages < most && flash_is_readable(flash, flash_page(flash, block, pages)))
        pages++;
    spend_reads(ftl, block, 1 + (pages < most ? bits_to_count(most) : 0));
    return pages;
}

/* Counts how many of a stripe's first `pages` lie in the block at `place`. */
static uint32_t pages_at(const struct zone_layout *layout, uint32_t pages, uint32_t place)
{
    return (pages + layout->group_planes - 1 - place) / layout->group_planes;
}

static void measure(const struct zoned *ftl, uint32_t stripe, struct finding *found)
{
    const struct flash *flash = ftl->flash;
    const struct zone_layout *layout = &ftl->layout;
    uint32_t per_page = flash->units_per_page;
    uint64_t pages = layout->stripe_pages;
    ENSURE(per_page > 0);
    for (uint32_t place = 0; place < layout->group_planes; place++) {
        uint64_t in_block = readable_pages(ftl, stripe_block(&ftl->stripes, stripe, place));
        pages = min_u64(pages, in_block * layout->group_planes + place);
    }
    /* Padding follows all data. */
    uint32_t low = 0;
    for (uint32_t high = (uint32_t)pages * per_page; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        physical_address at = stripe_page(&ftl->stripes, stripe, middle / per_page);
        at.unit += middle % per_page;
        if (flash_logical(flash, at).unit == found->first_unit + middle)
            low = middle + 1;
        else
            high = middle;
    }
    found->units = low;
    found->is_clean = true;
    for (uint32_t place = 0; place < layout->group_planes; place++) {
        uint32_t block = stripe_block(&ftl->stripes, stripe, place);
        found->is_clean &= flash->cells.blocks[block].started_pages ==
                           pages_at(layout, (uint32_t)divide_up(low, per_page), place) *
                               nand_shot_pages(flash->cells.part);
    }
}

/* Enters the stripe in its zone's map, unless it is void or a better copy is there. */
static void enter(struct survey *survey, uint32_t stripe)
{
    struct zoned *ftl = survey->ftl;
    const struct zone_layout *layout = &ftl->layout;
    struct finding *found = &survey->found[stripe];
    const struct zone *zone = &ftl->zones[found->first_unit >> layout->size_shift];
    uint32_t offset = offset_in_zone(layout, found->first_unit);
    if (offset >= layout->capacity_units ||
        ftl->flash->blocks[stripe_block(&ftl->stripes, stripe, 0)].opened_at <= zone->void_until) {
        found->kind = NOBODYS;
        return;
    }
    measure(ftl, stripe, found);
    uint32_t *entry = &zone_map(zone)[offset / ftl->flash->units_per_page / layout->stripe_pages];
    if (*entry == NO_STRIPE || found->units > survey->found[*entry].units ||
        (found->units == survey->found[*entry].units && found->is_clean))
        *entry = stripe;
}

static void assemble(struct survey *survey, struct zone *zone)
{
    struct zoned *ftl = survey->ftl;
    const struct zone_layout *layout = &ftl->layout;
    uint32_t per_page = ftl->flash->units_per_page;
    const uint32_t *map = zone_map(zone);
    while (zone->stripe_count < layout->zone_stripes && map[zone->stripe_count] != NO_STRIPE &&
           zone->placed_units == zone->stripe_count * layout->stripe_pages * per_page) {
        struct finding *found = &survey->found[map[zone->stripe_count++]];
        found->kind = HELD;
        zone->placed_units += found->units;
    }
    if (survey->noted_units[zone_index(zone)] != zone->placed_units)
        zone->tail_units = 0;
    bool is_written = zone->placed_units == layout->capacity_units;
    if (zone->placed_units % per_page && !is_written)
        zone->flags |= ZONE_IS_FINISHED; /* nothing else places a page that is not whole */
    if (zone->stripe_count == 0)
        return;
    bool is_full = is_written || (zone->flags & ZONE_IS_FINISHED);
    zone->next_page = is_full ? layout->capacity_pages : zone->placed_units / per_page;
    zone->group = stripe_group_of(&ftl->stripes, map[0]);
    ftl->groups[zone->group].zones++;
    ftl->groups[zone->group].unfilled_zones += !is_full;
}

static void end_stage(const struct zoned *ftl)
{
    if (ftl->flash->recovery_log)
        recovery_log_end_stage(ftl->flash->recovery_log);
}

static void repair(const struct survey *survey, struct zone *zone)
{
    struct zoned *ftl = survey->ftl;
    struct stripes *stripes = &ftl->stripes;
    if (zone->stripe_count == 0 || zone->next_page == ftl->layout.capacity_pages)
        return;
    uint32_t *last = &zone_map(zone)[zone->stripe_count - 1];
    if (survey->found[*last].is_clean)
        return;
    uint32_t fresh = stripes_take(stripes, zone->group);
    for (uint32_t page = 0; page < zone->next_page % ftl->layout.stripe_pages; page++)
        stripe_copy_page(stripes, *last, fresh, page, NAND_PLAIN);
    end_stage(ftl);
    stripe_erase(stripes, *last, NAND_PLAIN);
    stripes_give(stripes, *last);
    *last = fresh;
}

void zoned_recover(struct scheme *scheme, struct recovered *recovered)
{
    (void)recovered;
    struct zoned *ftl = (struct zoned *)scheme;
    struct stripes *stripes = &ftl->stripes;
    struct zone *end = ftl->zones + ftl->layout.zones;
    struct survey survey = {ftl, allocate(stripes->count, sizeof *survey.found),
                            allocate(ftl->layout.zones, sizeof *survey.noted_units)};
    for (uint32_t stripe = 0; stripe < stripes->count; stripe++)
        survey.found[stripe] = identify(ftl, stripe);
    end_stage(ftl);
    recover_journal(&survey);
    end_stage(ftl);

    for (size_t entry = 0; entry < (size_t)ftl->layout.zones * ftl->layout.zone_stripes; entry++)
        ftl->map[entry] = NO_STRIPE;
    for (uint32_t stripe = 0; stripe < stripes->count; stripe++) {
        if (survey.found[stripe].kind == OF_A_ZONE)
            enter(&survey, stripe);
    }
    for (struct zone *zone = ftl->zones; zone < end; zone++)
        assemble(&survey, zone);
    end_stage(ftl);

    stripes_forget_all(stripes);
    for (uint32_t stripe = 0; stripe < stripes->count; stripe++) {
        if (survey.found[stripe].kind == OF_A_ZONE)
            stripe_erase(stripes, stripe, NAND_PLAIN);
        if (survey.found[stripe].kind != HELD)
            stripes_give(stripes, stripe);
    }
    for (struct zone *zone = ftl->zones; zone < end; zone++)
        repair(&survey, zone);
    free(survey.found);
    free(survey.noted_units);
}
