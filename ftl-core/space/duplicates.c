/* SPDX-License-Identifier: MIT */
#include "space/duplicates.h"

#include "support/fatal.h"
#include "support/memory.h"

struct search {
    const struct flash *flash;
    const struct erase_sets *sets;
    uint32_t *l2p;
    uint32_t *duplicates; /* by physical unit, packed; NULL until they are needed */
};

static uint32_t set_units(const struct search *search)
{
    return search->sets->blocks_in_each * search->flash->units_per_block;
}

static physical_address unit_in(const struct search *search, uint32_t set, uint32_t index)
{
    uint32_t units = search->flash->units_per_block;
    uint32_t block = search->sets->block(search->sets->context, set, index / units);
    return (physical_address){block * units + index % units};
}

static bool is_in(const struct search *search, uint32_t set, physical_address address)
{
    const struct erase_sets *sets = search->sets;
    for (uint32_t member = 0; member < sets->blocks_in_each; member++) {
        if (sets->block(sets->context, set, member) == flash_block_of(search->flash, address))
            return true;
    }
    return false;
}

/* The entry in `l2p` of the version that `address` holds, or NULL if it holds no such one. */
static uint32_t *entry_of(const struct search *search, physical_address address)
{
    const struct flash *flash = search->flash;
    uint32_t logical = flash_logical(flash, address).unit;
    if (logical >= flash->settings->logical_units || !flash_is_readable(flash, address))
        return NULL;
    uint32_t *entry = &search->l2p[logical];
    bool is_same =
        *entry && flash->sequences[unit_unpack(*entry)] == flash->sequences[address.unit];
    return is_same ? entry : NULL;
}

static uint32_t *entry_pointing_to(const struct search *search, physical_address address)
{
    uint32_t *entry = entry_of(search, address);
    return entry && *entry == unit_pack(address.unit) ? entry : NULL;
}

static bool can_be_emptied(const struct search *search, uint32_t set)
{
    for (uint32_t index = 0; index < set_units(search); index++) {
        physical_address address = unit_in(search, set, index);
        if (entry_pointing_to(search, address) &&
            !(search->duplicates && search->duplicates[address.unit]))
            return false;
    }
    return true;
}

/* `count` if there is none. */
static uint32_t first_to_empty(const struct search *search)
{
    uint32_t set = 0;
    while (set < search->sets->count && !can_be_emptied(search, set))
        set++;
    return set;
}

static void note_duplicates_in(const struct search *search, uint32_t set)
{
    for (uint32_t index = 0; index < set_units(search); index++) {
        physical_address address = unit_in(search, set, index);
        const uint32_t *entry = entry_of(search, address);
        if (entry && *entry != unit_pack(address.unit) &&
            !is_in(search, set, (physical_address){unit_unpack(*entry)}))
            search->duplicates[unit_unpack(*entry)] = unit_pack(address.unit);
    }
}

void duplicates_empty_a_set(const struct flash *flash, const struct erase_sets *sets, uint32_t *l2p)
{
    struct search search = {flash, sets, NULL, NULL};
    search.l2p = l2p;
    if (first_to_empty(&search) < sets->count)
        return;

    search.duplicates = table_create(flash->settings->physical_units, sizeof *search.duplicates);
    for (uint32_t set = 0; set < sets->count; set++)
        note_duplicates_in(&search, set);
    uint32_t set = first_to_empty(&search);
    ENSURE(set < sets->count);
    for (uint32_t index = 0; index < set_units(&search); index++) {
        physical_address address = unit_in(&search, set, index);
        uint32_t *entry = entry_pointing_to(&search, address);
        if (entry)
            *entry = search.duplicates[address.unit];
    }
    table_destroy(search.duplicates);
}
