/* SPDX-License-Identifier: MIT */
#include "space/free_blocks.h"

#include "support/fatal.h"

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

uint32_t free_blocks_take(struct free_blocks *blocks)
{
    uint32_t row = free_blocks_peek(blocks);
    if (blocks->next_unused < blocks->end_unused) {
        blocks->last_taken = blocks->next_unused++;
        return row;
    }
    uint64_t *heap = blocks->heap;
    blocks->last_taken = heap[0];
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
    return row;
}

void free_blocks_add(struct free_blocks *blocks, uint32_t row, uint32_t erases)
{
    /* First-fit goes round the plane, so its rank is the lap on which it next reaches the row. */
    uint64_t lap = (blocks->last_taken >> 32) + (row <= (uint32_t)blocks->last_taken);
    uint64_t entry = (blocks->choice == FIRST_FIT ? lap : erases) << 32 | row;
    uint32_t hole = blocks->heap_count++;
    for (; hole > 0 && entry < blocks->heap[(hole - 1) / 2]; hole = (hole - 1) / 2)
        blocks->heap[hole] = blocks->heap[(hole - 1) / 2];
    blocks->heap[hole] = entry;
}

void free_blocks_forget_all(struct free_blocks *blocks)
{
    blocks->heap_count = 0;
    blocks->next_unused = blocks->end_unused;
}
