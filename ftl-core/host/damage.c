/* SPDX-License-Identifier: MIT */
#include "host/damage.h"

#include "support/memory.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

void damage_destroy(struct damage *damage)
{
    free(damage->present.all);
    free(damage->mended.all);
}

static void insert(struct damaged_list *list, size_t place, struct damaged range)
{
    if (list->count == list->room) {
        list->room = 2 * list->room + 1;
        list->all = reallocate(list->all, list->room, sizeof range);
    }
    memmove(&list->all[place + 1], &list->all[place], (list->count++ - place) * sizeof range);
    list->all[place] = range;
}

/* Returns the place of the first range that ends after the offset. */
static size_t first_after(const struct damaged_list *list, uint64_t offset_bytes)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (list->all[middle].end_bytes <= offset_bytes)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Cuts any range that straddles the offset, and returns the place of the first one from there. */
static size_t split_at(struct damaged_list *list, uint64_t offset_bytes)
{
    size_t place = first_after(list, offset_bytes);
    if (place == list->count || list->all[place].start_bytes >= offset_bytes)
        return place;
    insert(list, place, list->all[place]);
    list->all[place].end_bytes = list->all[place + 1].start_bytes = offset_bytes;
    return place + 1;
}

/* Returns the place that the range then has. */
static size_t cut_out(struct damaged_list *list, uint64_t start_bytes, uint64_t end_bytes)
{
    size_t first = split_at(list, start_bytes);
    size_t end = split_at(list, end_bytes);
    if (end > first)
        memmove(&list->all[first], &list->all[end], (list->count - end) * sizeof *list->all);
    list->count -= end - first;
    return first;
}

void damage_add(struct damage *damage, struct damaged range)
{
    insert(&damage->present, cut_out(&damage->present, range.start_bytes, range.end_bytes), range);
}

struct damaged_list damage_within(const struct damage *damage, uint64_t start_bytes,
                                  uint64_t end_bytes)
{
    const struct damaged_list *present = &damage->present;
    struct damaged_list found = {0};
    for (size_t place = first_after(present, start_bytes);
         place < present->count && present->all[place].start_bytes < end_bytes; place++) {
        struct damaged part = present->all[place];
        part.start_bytes = max_u64(part.start_bytes, start_bytes);
        part.end_bytes = min_u64(part.end_bytes, end_bytes);
        insert(&found, found.count, part);
    }
    return found;
}

bool damage_mend(struct damage *damage, uint64_t start_bytes, uint64_t end_bytes, uint64_t mender)
{
    struct damaged_list found = damage_within(damage, start_bytes, end_bytes);
    for (size_t index = 0; index < found.count; index++) {
        found.all[index].mender = mender;
        found.all[index].is_answered = false;
        insert(&damage->mended, damage->mended.count, found.all[index]);
    }
    cut_out(&damage->present, start_bytes, end_bytes);
    free(found.all);
    return found.count > 0;
}

void damage_forget(struct damage *damage, uint64_t start_bytes, uint64_t end_bytes)
{
    struct damaged_list *mended = &damage->mended;
    size_t kept = 0;
    cut_out(&damage->present, start_bytes, end_bytes);
    for (size_t index = 0; index < mended->count; index++) {
        if (mended->all[index].start_bytes >= end_bytes ||
            mended->all[index].end_bytes <= start_bytes)
            mended->all[kept++] = mended->all[index];
    }
    mended->count = kept;
}

void damage_confirm(struct damage *damage, uint64_t first, uint64_t last, bool are_safe)
{
    struct damaged_list *mended = &damage->mended;
    size_t start = mended->count;
    while (start > 0 && mended->all[start - 1].mender >= first)
        start--;
    size_t kept = start;
    for (size_t index = start; index < mended->count; index++) {
        bool is_theirs = mended->all[index].mender <= last;
        mended->all[index].is_answered |= is_theirs;
        if (!(is_theirs && are_safe))
            mended->all[kept++] = mended->all[index];
    }
    mended->count = kept;
}

void damage_flip_bits(const struct damaged *range, uint8_t *data, uint64_t offset_bytes)
{
    for (uint64_t at = range->start_bytes; at < range->end_bytes; at += SMALL_SECTOR_BYTES) {
        uint64_t state = at;
        uint64_t bit = random_next(&state) % (8 * SMALL_SECTOR_BYTES);
        data[at - offset_bytes + bit / 8] ^= (uint8_t)(1U << bit % 8);
    }
}
