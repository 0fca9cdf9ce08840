/* SPDX-License-Identifier: MIT */
#include "random_map.h"

#include <stdlib.h>

#include "report.h"

enum { WORD_BITS = 64 };
#define NONE UINT64_MAX

void random_map_free(random_map *self)
{
    while (self->level_count)
        free(self->levels[--self->level_count]);
}

/* Each level ends in bits that count as taken, so that no search leaves it. */
void random_map_reset(random_map *self, uint64_t blocks)
{
    random_map_free(self);
    self->blocks = self->free_blocks = blocks;
    for (uint64_t bits = blocks;; bits = (bits + WORD_BITS - 1) / WORD_BITS) {
        uint64_t *words = allocated(calloc(bits / WORD_BITS + 1, sizeof(uint64_t)));
        words[bits / WORD_BITS] = UINT64_MAX << bits % WORD_BITS;
        self->levels[self->level_count++] = words;
        if (bits <= 1)
            return;
    }
}

static uint64_t next_free(const random_map *self, uint64_t bit)
{
    unsigned level = 0;
    uint64_t clear;

    while (!(clear = ~self->levels[level][bit / WORD_BITS] & UINT64_MAX << bit % WORD_BITS)) {
        if (++level == self->level_count)
            return NONE;
        bit = bit / WORD_BITS + 1;
    }
    bit += (uint64_t)__builtin_ctzll(clear) - bit % WORD_BITS;
    while (level-- > 0)
        bit = bit * WORD_BITS + (uint64_t)__builtin_ctzll(~self->levels[level][bit]);
    return bit;
}

static void take(random_map *self, uint64_t bit)
{
    self->free_blocks--;
    for (unsigned level = 0; level < self->level_count; level++, bit /= WORD_BITS)
        if ((self->levels[level][bit / WORD_BITS] |= UINT64_C(1) << bit % WORD_BITS) != UINT64_MAX)
            return;
}

uint64_t random_map_find(const random_map *self, uint64_t block)
{
    uint64_t first = next_free(self, block);

    return first == NONE ? next_free(self, 0) : first;
}

uint64_t random_map_take(random_map *self, uint64_t first, uint64_t most)
{
    uint64_t end = first;

    do
        take(self, end++);
    while (end - first < most && !(self->levels[0][end / WORD_BITS] >> end % WORD_BITS & 1));
    return end - first;
}
