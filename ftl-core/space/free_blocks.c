/* SPDX-License-Identifier: MIT */
#include "space/free_blocks.h"

#include "support/fatal.h"

struct free_block_keys {
    uint64_t choice;
};

CHOICES(block_choices, "first-fit", "wear-aware")

static const struct option keys[] = {
    {KEY("ftl.block_choice", struct free_block_keys, choice, CHOICE, "first-fit"),
     .choice = block_choices,
     .help = "The free block to open: the next one round the plane, or the least worn."},
    {0},
};

const struct module free_blocks_module = {.keys = keys,
                                          .keys_size = sizeof(struct free_block_keys)};

enum block_choice block_choice_of(const struct settings *settings)
{
    const struct free_block_keys *own = keys_of(settings, &free_blocks_module);
    return (enum block_choice)own->choice;
}

void free_blocks_init(struct free_blocks *blocks, uint64_t *storage, uint32_t first, uint32_t end,
                      enum block_choice choice)
{
    *blocks = (struct free_blocks){.next_unused = first, .end_unused = end, .choice = choice};
    blocks->heap = storage;
}

uint32_t free_blocks_peek(const struct free_blocks *blocks)
{
    ENSURE(free_blocks_count(blocks) > 0);
    return blocks->next_unused < blocks->end_unused ? blocks->next_unused
                                                    : (uint32_t)blocks->heap[0];
}

static void sift_up(uint64_t *heap, uint32_t hole, uint64_t entry)
{
    for (; hole > 0 && entry < heap[(hole - 1) / 2]; hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = entry;
}

static void drop_root(struct free_blocks *blocks)
{
    uint64_t *heap = blocks->heap;
    uint64_t moved = heap[--blocks->heap_count];
    uint32_t hole = 0;
    for (uint32_t child = 1; child < blocks->heap_count; child = 2 * hole + 1) {
        child += child + 1 < blocks->heap_count && heap[child + 1] < heap[child];
        if (heap[child] >= moved)
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = moved;
}

uint32_t free_blocks_take(struct free_blocks *blocks)
{
    uint32_t row = free_blocks_peek(blocks);
    if (blocks->next_unused < blocks->end_unused) {
        blocks->last_taken = blocks->next_unused++;
        return row;
    }
    blocks->last_taken = blocks->heap[0];
    drop_root(blocks);
    return row;
}

void free_blocks_add(struct free_blocks *blocks, uint32_t row, uint32_t erases)
{
    /* First-fit goes round the plane, so its rank is the lap on which it next reaches the row. */
    uint64_t lap = (blocks->last_taken >> 32) + (row <= (uint32_t)blocks->last_taken);
    sift_up(blocks->heap, blocks->heap_count++,
            (blocks->choice == FIRST_FIT ? lap : erases) << 32 | row);
}

void free_blocks_remove(struct free_blocks *blocks, uint32_t row)
{
    while (blocks->next_unused < blocks->end_unused)
        sift_up(blocks->heap, blocks->heap_count++, blocks->next_unused++);
    uint32_t place = 0;
    for (; (uint32_t)blocks->heap[place] != row; place++)
        ENSURE(place + 1 < blocks->heap_count);
    for (; place > 0; place = (place - 1) / 2)
        blocks->heap[place] = blocks->heap[(place - 1) / 2];
    drop_root(blocks);
}

void free_blocks_forget_all(struct free_blocks *blocks)
{
    blocks->heap_count = 0;
    blocks->next_unused = blocks->end_unused;
}
