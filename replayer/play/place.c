/* SPDX-License-Identifier: MIT */
/*
 * One bit a map unit says whether a request has touched it. Both that bitmap and the drive's map
 * miss the cache at nearly every step, so each is walked in a loop of its own, with prefetching.
 */
#include "place.h"

#include <stdlib.h>

#include "report.h"

enum { BATCH = 1024, LOOKAHEAD = 16, WORD_BITS = 64 };

/* Some of the 64 units of one word of the bitmap. */
typedef struct unit_set {
    uint64_t word, bits;
} unit_set;

typedef struct placer {
    ftl_drive *drive;
    unsigned unit_shift;
    uint64_t *touched;
    size_t due_count;
    unit_set due[BATCH];
} placer;

static uint64_t first_offset(const placer *self, unit_set units)
{
    return (units.word * WORD_BITS + (uint64_t)__builtin_ctzll(units.bits)) << self->unit_shift;
}

static void place_due(placer *self)
{
    for (size_t i = 0; i < self->due_count; i++) {
        if (i + LOOKAHEAD < self->due_count)
            ftl_prefetch(self->drive, first_offset(self, self->due[i + LOOKAHEAD]));
        for (unit_set units = self->due[i]; units.bits; units.bits &= units.bits - 1)
            ftl_place(self->drive, first_offset(self, units), UINT64_C(1) << self->unit_shift);
    }
    self->due_count = 0;
}

/* Reads and writes alternate unpredictably, so nothing here branches on which it is. */
static inline void touch(placer *self, const request *item)
{
    uint64_t first = item->offset_bytes >> self->unit_shift;
    uint64_t last = (item->offset_bytes + item->size_bytes - 1) >> self->unit_shift;
    uint64_t if_read = -(uint64_t)(item->op == FTL_READ);
    uint64_t bits = UINT64_MAX << first % WORD_BITS;

    for (uint64_t word = first / WORD_BITS; word <= last / WORD_BITS; word++, bits = UINT64_MAX) {
        if (word == last / WORD_BITS)
            bits &= UINT64_MAX >> (WORD_BITS - 1 - last % WORD_BITS);
        uint64_t fresh = bits & ~self->touched[word] & if_read;
        self->touched[word] |= bits;
        self->due[self->due_count] = (unit_set){word, fresh};
        self->due_count += fresh != 0;
        if (self->due_count == BATCH)
            place_due(self);
    }
}

void place_unwritten_reads(request_source *source, ftl_drive *drive, const ftl_config *config)
{
    /* The largest power of two that divides a map unit, which is nearly always the unit. */
    unsigned shift = (unsigned)__builtin_ctzll(ftl_config_number(config, "ftl.map_unit"));
    uint64_t words = (ftl_config_number(config, "capacity_bytes") >> shift) / WORD_BITS + 1;
    placer self = {drive, shift, .touched = allocated(calloc(words, sizeof(uint64_t)))};
    request batch[BATCH];
    size_t count;

    for (uint64_t done = 0; (count = source->read(source, batch, BATCH)); done += count) {
        for (size_t i = 0; i < count; i++) {
            const request *coming = &batch[i + LOOKAHEAD < count ? i + LOOKAHEAD : i];
            if (op_has_range(coming->op))
                __builtin_prefetch(&self.touched[(coming->offset_bytes >> shift) / WORD_BITS], 1);
            if (op_has_range(batch[i].op))
                touch(&self, &batch[i]);
        }
        report_progress("placing data", "requests", done, 0);
    }
    place_due(&self);
    free(self.touched);
}

static void show_placing(void *context, uint64_t written_bytes, uint64_t expected_bytes)
{
    (void)context;
    report_progress("placing data", "B", written_bytes, expected_bytes);
}

void place_ranges(const char *ranges, ftl_drive *drive)
{
    ftl_error error;

    if (!ftl_place_ranges(drive, ranges, show_placing, NULL, &error))
        refuse("%s With --no-place, reads find an empty drive", error.message);
}

void place_as_recorded(const drive_options *recorded, ftl_drive *drive)
{
    for (size_t i = 0; i < recorded->placed.count; i++)
        place_ranges(recorded->placed.all[i], drive);
}
