/* SPDX-License-Identifier: MIT */
/* Addresses of map units. They are distinct types, so that one cannot pass for the other. */
#ifndef FTL_ADDRESS_H
#define FTL_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#define NO_UNIT UINT32_MAX

/* The field's logical page number (LPN), but in map units, which may be smaller than a page. */
typedef struct {
    uint32_t unit;
} logical_address;

/*
 * Likewise the physical page number (PPN): (block * pages + page) * units_per_page + slot, with
 * blocks numbered as in part.h.
 */
typedef struct {
    uint32_t unit;
} physical_address;

#define NOWHERE ((physical_address){NO_UNIT})

static inline bool is_mapped(physical_address address)
{
    return address.unit != NO_UNIT;
}

/* Tables store a unit plus one, so that untouched memory reads as NO_UNIT. */
static inline uint32_t unit_pack(uint32_t unit)
{
    return unit + 1;
}

static inline uint32_t unit_unpack(uint32_t stored)
{
    return stored - 1;
}

#endif
