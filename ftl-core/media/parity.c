/* SPDX-License-Identifier: MIT */
#include "media/parity.h"

#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

/* A single column at the row's end could have no parity, and stays unused. */
static uint64_t row_columns(const struct settings *settings)
{
    uint64_t columns = (uint64_t)settings->pages_per_block * nand_die_count(&settings->nand);
    return columns - (columns % (settings->parity_stripe + 1) == 1);
}

uint64_t parity_row_pages(const struct settings *settings)
{
    if (!settings->parity_stripe)
        return (uint64_t)settings->pages_per_block * nand_plane_count(&settings->nand);
    uint64_t columns = row_columns(settings);
    return (columns - divide_up(columns, settings->parity_stripe + 1)) * settings->nand.planes;
}

struct parity *parity_create(struct flash *flash, struct parity_counters *counters)
{
    const struct settings *settings = flash->settings;
    const struct nand_part *part = &settings->nand;
    uint32_t dies = nand_die_count(part);
    struct parity *parity = allocate(1, sizeof *parity);
    *parity = (struct parity){
        .flash = flash,
        .counters = counters,
        .dies = dies,
        .planes = (uint32_t)part->planes,
        .data_columns = (uint32_t)settings->parity_stripe,
        .row_columns = (uint32_t)row_columns(settings),
        .die_at = allocate(dies, sizeof *parity->die_at),
        .turn_of = allocate(dies, sizeof *parity->turn_of),
        .sum = allocate(1, settings->unit_bytes),
    };
    for (uint32_t turn = 0; turn < dies; turn++) {
        parity->die_at[turn] = nand_die_in_turn(part, turn);
        parity->turn_of[parity->die_at[turn]] = turn;
    }
    return parity;
}

void parity_destroy(struct parity *parity)
{
    if (!parity)
        return;
    free(parity->die_at);
    free(parity->turn_of);
    free(parity->sum);
    free(parity);
}

/* Places */

static physical_address page_at(const struct parity *parity, uint32_t row, uint32_t column,
                                uint32_t plane)
{
    uint32_t die = parity->die_at[(column % parity->dies + row) % parity->dies];
    return flash_page(parity->flash, (row * parity->dies + die) * parity->planes + plane,
                      column / parity->dies);
}

static uint32_t column_of(const struct parity *parity, physical_address address)
{
    const struct flash *flash = parity->flash;
    uint32_t die_of_all = flash_block_of(flash, address) / parity->planes;
    uint32_t row = die_of_all / parity->dies;
    uint32_t turn = parity->turn_of[die_of_all % parity->dies];
    return address.unit % flash->units_per_block / flash->units_per_page * parity->dies +
           (turn + parity->dies - row % parity->dies) % parity->dies;
}

static struct stripe stripe_from(const struct parity *parity, uint32_t row, uint32_t first_column,
                                 uint32_t plane)
{
    return (struct stripe){
        row, first_column, plane,
        (uint32_t)min_u64(parity->data_columns + 1, parity->row_columns - first_column)};
}

static physical_address member_page(const struct parity *parity, struct stripe stripe,
                                    uint32_t member)
{
    return page_at(parity, stripe.row, stripe.first_column + member, stripe.plane);
}

static physical_address parity_page(const struct parity *parity, struct stripe stripe)
{
    return member_page(parity, stripe, stripe.members - 1);
}

OFF_THE_HOT_PATH physical_address parity_data_page(const struct parity *parity, uint32_t row,
                                                   uint32_t index)
{
    uint32_t data_column = index / parity->planes;
    return page_at(parity, row, data_column + data_column / parity->data_columns,
                   index % parity->planes);
}

bool parity_holds_data(const struct parity *parity, physical_address address)
{
    uint32_t next = column_of(parity, address) + 1;
    return next % (parity->data_columns + 1) != 0 && next < parity->row_columns;
}

struct stripe parity_stripe_of(const struct parity *parity, physical_address address)
{
    uint32_t block = flash_block_of(parity->flash, address);
    uint32_t column = column_of(parity, address);
    return stripe_from(parity, block / parity->planes / parity->dies,
                       column - column % (parity->data_columns + 1), block % parity->planes);
}

physical_address parity_member(const struct parity *parity, struct stripe stripe, uint32_t member,
                               physical_address like)
{
    return (physical_address){member_page(parity, stripe, member).unit +
                              like.unit % parity->flash->units_per_page};
}

uint32_t parity_pages_used(const struct parity *parity, uint32_t row)
{
    uint32_t used = 0;
    for (uint32_t first = 0, pages = 0; first < parity->row_columns;
         first += parity->data_columns + 1) {
        struct stripe stripe = stripe_from(parity, row, first, 0);
        pages += (stripe.members - 1) * parity->planes;
        if (flash_is_readable(parity->flash, parity_page(parity, stripe)))
            used = pages;
    }
    return used;
}

bool parity_covers(const struct parity *parity, physical_address address)
{
    return flash_is_readable(parity->flash, parity_page(parity, parity_stripe_of(parity, address)));
}

/* Contents */

/* The exclusive or of one unit of the first `count` members, but for the unit `except`. */
static contents_handle add_up(struct parity *parity, struct stripe stripe, uint32_t count,
                              physical_address like, physical_address except)
{
    struct flash *flash = parity->flash;
    size_t unit_bytes = flash->settings->unit_bytes;
    bool has_any = false;
    for (uint32_t member = 0; member < count; member++) {
        physical_address unit = parity_member(parity, stripe, member, like);
        const uint8_t *bytes = contents_bytes(&flash->contents, flash_contents(flash, unit));
        if (!bytes || unit.unit == except.unit)
            continue;
        if (!has_any)
            memset(parity->sum, 0, unit_bytes);
        has_any = true;
        for (size_t at = 0; at < unit_bytes; at += sizeof(uint64_t)) {
            uint64_t sum, word;
            memcpy(&sum, parity->sum + at, sizeof sum);
            memcpy(&word, bytes + at, sizeof word);
            sum ^= word;
            memcpy(parity->sum + at, &sum, sizeof sum);
        }
    }
    return has_any ? contents_store(&flash->contents, parity->sum) : ZEROES;
}

/* In the place of a sequence number, its records have the count of pages that were left out. */
struct op *parity_program(struct parity *parity, struct stripe stripe, uint32_t count,
                          struct actor actor)
{
    struct flash *flash = parity->flash;
    physical_address page = parity_page(parity, stripe);
    for (physical_address at = page; at.unit < page.unit + flash->units_per_page; at.unit++) {
        contents_handle sum =
            flash->has_contents ? add_up(parity, stripe, count, at, NOWHERE) : ZEROES;
        if (flash_contents(flash, at).slot) /* parity_recompute() came early */
            flash_replace_contents(flash, at, ZEROES);
        flash_put(flash, at, (struct record){{NO_UNIT}, sum, stripe.members - 1 - count});
        contents_release(&flash->contents, sum);
    }
    parity->counters->programs += nand_shot_pages(&flash->settings->nand);
    return flash_program(flash, page, flash->units_per_page, actor_for(actor, NAND_PARITY), NULL);
}

void parity_forget_rebuilt(struct parity *parity)
{
    contents_release(&parity->flash->contents, parity->rebuilt);
    parity->rebuilt = ZEROES;
}

/* A unit that was already lost when written went into the parity as zeroes, and stays lost. */
OFF_THE_HOT_PATH contents_handle parity_rebuild(struct parity *parity, physical_address address)
{
    struct flash *flash = parity->flash;
    struct stripe stripe = parity_stripe_of(parity, address);
    if (is_lost(flash_contents(flash, address)) ||
        is_lost(flash_contents(flash, parity_member(parity, stripe, stripe.members - 1, address))))
        return LOST;
    for (uint32_t member = 0; member < stripe.members; member++) {
        physical_address other = parity_member(parity, stripe, member, address);
        if (other.unit != address.unit && flash_page_outcome(flash, other).is_uncorrectable)
            return LOST;
    }
    parity_forget_rebuilt(parity);
    parity->rebuilt = add_up(parity, stripe, stripe.members, address, address);
    return parity->rebuilt;
}

void parity_spoil(struct parity *parity, physical_address address)
{
    if (!parity_holds_data(parity, address) || !parity_covers(parity, address))
        return;
    struct stripe stripe = parity_stripe_of(parity, address);
    flash_amend(parity->flash, parity_member(parity, stripe, stripe.members - 1, address), LOST);
}

bool parity_lacks_a_member(const struct parity *parity, physical_address address)
{
    struct stripe stripe = parity_stripe_of(parity, address);
    for (uint32_t member = 0; member + 1 < stripe.members; member++) {
        if (!flash_is_readable(parity->flash, member_page(parity, stripe, member)))
            return true;
    }
    return false;
}

void parity_recompute(struct parity *parity, physical_address address)
{
    struct flash *flash = parity->flash;
    struct stripe stripe = parity_stripe_of(parity, address);
    physical_address at = parity_member(parity, stripe, stripe.members - 1, address);
    if (flash_is_blank(flash, flash_block_of(flash, at)) || is_lost(flash_contents(flash, at)))
        return;
    contents_handle sum = add_up(parity, stripe, stripe.members - 1, at, NOWHERE);
    flash_replace_contents(flash, at, sum);
    contents_release(&flash->contents, sum);
}

/* Recovery */

static bool is_whole(const struct parity *parity, struct stripe stripe)
{
    const struct flash *flash = parity->flash;
    physical_address last = parity_page(parity, stripe);
    bool has_all = flash_is_readable(flash, last);
    for (uint32_t member = 0; has_all && member + 1 < stripe.members &&
                              member + 1 + flash->sequences[last.unit] < stripe.members;
         member++)
        has_all = flash_is_readable(flash, member_page(parity, stripe, member));
    return has_all;
}

static bool is_blank(const struct flash *flash, uint32_t row)
{
    for (uint32_t plane = 0; plane < flash->array.plane_count; plane++) {
        if (!flash_is_blank(flash, row * flash->array.plane_count + plane))
            return false;
    }
    return true;
}

static void discard_in_row(struct parity *parity, uint32_t row)
{
    struct flash *flash = parity->flash;
    for (uint32_t first = 0; first < parity->row_columns; first += parity->data_columns + 1) {
        for (uint32_t plane = 0; plane < parity->planes; plane++) {
            struct stripe stripe = stripe_from(parity, row, first, plane);
            if (is_whole(parity, stripe))
                continue;
            for (uint32_t member = 0; member < stripe.members; member++)
                cells_discard(&flash->cells,
                              flash_locate(flash, member_page(parity, stripe, member)));
        }
    }
}

void parity_discard_torn(struct parity *parity)
{
    for (uint32_t row = 0; row < parity->flash->settings->nand.blocks; row++) {
        if (!is_blank(parity->flash, row))
            discard_in_row(parity, row);
    }
}
