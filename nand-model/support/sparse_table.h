/* SPDX-License-Identifier: MIT */
/*
 * A large array of 32-bit values, zero at first, whose memory follows what was written.
 *
 * Scattered writes would soon touch every page of a plain array, so it starts as a hash table, and
 * becomes the plain array once the hash table would be a quarter of that size.
 */
#ifndef SUPPORT_SPARSE_TABLE_H
#define SUPPORT_SPARSE_TABLE_H

#include "support/memory.h"
#include "support/numbers.h"

#include <stdint.h>

struct sparse_slot {
    uint32_t index_plus_1, value;
};

struct sparse_table {
    uint32_t size;
    uint32_t *dense; /* NULL while it is sparse */
    struct sparse_slot *slots;
    uint32_t slot_bits, used_slots;
};

void sparse_table_init(struct sparse_table *table, uint32_t size);
void sparse_table_destroy(struct sparse_table *table);
void sparse_table_make_dense(struct sparse_table *table);

/* Takes over a plain array from table_create(), in place of its values. */
void sparse_table_adopt(struct sparse_table *table, uint32_t *dense);

uint32_t sparse_table_get_hashed(const struct sparse_table *table, uint32_t index);
void sparse_table_set_hashed(struct sparse_table *table, uint32_t index, uint32_t value);

/* Four neighbours stay side by side, so that a run of indices costs few cache lines. */
static inline uint32_t sparse_table_home(const struct sparse_table *table, uint32_t index)
{
    uint64_t mixed = index / 4 * GOLDEN_RATIO_64;
    return ((uint32_t)(mixed >> (64 - table->slot_bits)) + index % 4) &
           ((UINT32_C(1) << table->slot_bits) - 1);
}

static inline uint32_t sparse_table_get(const struct sparse_table *table, uint32_t index)
{
    return table->dense ? table->dense[index] : sparse_table_get_hashed(table, index);
}

static inline void sparse_table_set(struct sparse_table *table, uint32_t index, uint32_t value)
{
    if (table->dense)
        table->dense[index] = value;
    else
        sparse_table_set_hashed(table, index, value);
}

static inline void sparse_table_prefetch(const struct sparse_table *table, uint32_t index)
{
    prefetch_memory(table->dense ? (const void *)&table->dense[index]
                                 : &table->slots[sparse_table_home(table, index)]);
}

#endif
