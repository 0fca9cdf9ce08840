/* SPDX-License-Identifier: MIT */
/*
 * VBP-FAST's recovery needs one empty set. It may use the last free set, and be cut in turn. It
 * erases nothing until a victim is all copied. So either the sources are whole and the new set is
 * redundant, or the victim is.
 */
#include "schemes/hybrid/block_sets.h"

#include "support/fatal.h"
#include "support/memory.h"

static physical_address page_in_set(const struct log_ftl *ftl, uint32_t first, uint32_t page)
{
    return chip_page(&ftl->chip, first + page % ftl->stripe, page / ftl->stripe);
}

/* The entry in `newest` of the page that `address` holds a copy of, or NULL. */
static uint32_t *newest_like(const struct log_ftl *ftl, physical_address address)
{
    const struct flash *flash = ftl->chip.flash;
    if (!flash_is_readable(flash, address))
        return NULL;
    uint32_t *newest = &ftl->survey->newest[flash_logical(flash, address).unit];
    return *newest && flash->sequences[unit_unpack(*newest)] == flash->sequences[address.unit]
               ? newest
               : NULL;
}

/* Points to the set's newest pages' `twins` instead, if all have one. */
static bool try_to_empty(struct log_ftl *ftl, uint32_t first, const uint32_t *twins)
{
    for (int is_checked = 0; is_checked < 2; is_checked++) {
        for (uint32_t page = 0; page < ftl->stripe * ftl->chip.shape.block_pages; page++) {
            physical_address address = page_in_set(ftl, first, page);
            uint32_t *newest = newest_like(ftl, address);
            if (!newest || *newest != unit_pack(address.unit))
                continue;
            if (!twins[address.unit])
                return false;
            if (is_checked)
                *newest = twins[address.unit];
        }
    }
    return true;
}

static bool empty_any_set(struct log_ftl *ftl, const uint32_t *twins)
{
    for (uint32_t first = 0; first < ftl->chip.shape.blocks; first += ftl->stripe) {
        if (try_to_empty(ftl, first, twins))
            return true;
    }
    return false;
}

static bool is_in_set(const struct log_ftl *ftl, uint32_t first, physical_address address)
{
    for (uint32_t index = first; index < first + ftl->stripe; index++) {
        if (chip_block(&ftl->chip, index) == flash_block_of(ftl->chip.flash, address))
            return true;
    }
    return false;
}

void block_sets_find_room(struct log_ftl *ftl)
{
    uint32_t *twins = table_create(ftl->chip.flash->settings->physical_units, sizeof *twins);
    if (!empty_any_set(ftl, twins)) {
        for (uint32_t first = 0; first < ftl->chip.shape.blocks; first += ftl->stripe) {
            for (uint32_t page = 0; page < ftl->stripe * ftl->chip.shape.block_pages; page++) {
                physical_address address = page_in_set(ftl, first, page);
                const uint32_t *newest = newest_like(ftl, address);
                if (newest && !is_in_set(ftl, first, (physical_address){unit_unpack(*newest)}))
                    twins[unit_unpack(*newest)] = unit_pack(address.unit);
            }
        }
        ENSURE(empty_any_set(ftl, twins));
    }
    table_destroy(twins);
}
