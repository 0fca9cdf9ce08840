/* SPDX-License-Identifier: MIT */
#include "support/sparse_table.h"

#include "support/memory.h"

#include <stdbool.h>

#define FIRST_SLOT_BITS 15
#define GROWTH_BITS 2

static bool is_worth_hashing(const struct sparse_table *table, uint32_t slot_bits)
{
    return sizeof(struct sparse_slot) << slot_bits <= table->size * sizeof *table->dense / 4;
}

/* Moves the values to a hash table of 2^slot_bits slots, or to the plain array if that is 0. */
static void rebuild(struct sparse_table *table, uint32_t slot_bits)
{
    struct sparse_table old = *table;
    *table = (struct sparse_table){.size = old.size, .slot_bits = slot_bits};
    if (slot_bits)
        table_expect_full(table->slots =
                              table_create((size_t)1 << slot_bits, sizeof *table->slots));
    else
        table_expect_full(table->dense = table_create(old.size, sizeof *table->dense));
    for (size_t slot = 0; old.slots && slot < (size_t)1 << old.slot_bits; slot++) {
        if (old.slots[slot].value)
            sparse_table_set(table, old.slots[slot].index_plus_1 - 1, old.slots[slot].value);
    }
    table_destroy(old.slots);
}

void sparse_table_init(struct sparse_table *table, uint32_t size)
{
    *table = (struct sparse_table){.size = size};
    rebuild(table, is_worth_hashing(table, FIRST_SLOT_BITS) ? FIRST_SLOT_BITS : 0);
}

void sparse_table_destroy(struct sparse_table *table)
{
    table_destroy(table->dense);
    table_destroy(table->slots);
}

void sparse_table_adopt(struct sparse_table *table, uint32_t *dense)
{
    sparse_table_destroy(table);
    *table = (struct sparse_table){.size = table->size};
    table->dense = dense;
}

void sparse_table_make_dense(struct sparse_table *table)
{
    if (!table->dense)
        rebuild(table, 0);
}

/* The index's slot, or the empty one where it would go. */
static struct sparse_slot *find(const struct sparse_table *table, uint32_t index)
{
    uint32_t mask = (UINT32_C(1) << table->slot_bits) - 1;
    uint32_t slot = sparse_table_home(table, index);
    while (table->slots[slot].index_plus_1 && table->slots[slot].index_plus_1 != index + 1)
        slot = (slot + 1) & mask;
    return &table->slots[slot];
}

uint32_t sparse_table_get_hashed(const struct sparse_table *table, uint32_t index)
{
    return find(table, index)->value;
}

void sparse_table_set_hashed(struct sparse_table *table, uint32_t index, uint32_t value)
{
    struct sparse_slot *slot = find(table, index);
    if (!slot->index_plus_1 && !value)
        return;
    table->used_slots += !slot->index_plus_1;
    *slot = (struct sparse_slot){index + 1, value};
    uint32_t larger = table->slot_bits + GROWTH_BITS;
    if (table->used_slots > UINT32_C(1) << (table->slot_bits - 1))
        rebuild(table, is_worth_hashing(table, larger) ? larger : 0);
}
