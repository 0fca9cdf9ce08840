/* SPDX-License-Identifier: MIT */
#include "region.h"

#include <inttypes.h>
#include <string.h>

static uint64_t amount_or(const workload *load, setting word, uint64_t whole, uint64_t otherwise)
{
    return word.name ? zoning_amount(&load->zones, word, whole) : otherwise;
}

/* To fio, a size of 0 is none. */
static setting size_of(const word_set *words)
{
    setting size = words->given[WORD_SIZE];

    return words->is_job && size.name && !strcmp(size.value, "0") ? (setting){0} : size;
}

/* 0 for a share of the drive or a number of zones, which grow with the drive. */
static uint64_t fixed_bytes(setting word)
{
    return word.name && !strpbrk(word.value, "%zZ-:") ? value_amount(word) : 0;
}

uint64_t region_needed_bytes(const word_set *words, uint64_t clone_count)
{
    const setting *given = words->given;
    uint64_t step_bytes = fixed_bytes(given[WORD_OFFSET_INCREMENT]);
    uint64_t size_bytes = fixed_bytes(size_of(words)), end_bytes;

    if (given[WORD_FILESIZE].name)
        return fixed_bytes(given[WORD_FILESIZE]);
    if (__builtin_mul_overflow(step_bytes, clone_count - 1, &end_bytes) ||
        __builtin_add_overflow(end_bytes, fixed_bytes(given[WORD_OFFSET]), &end_bytes) ||
        __builtin_add_overflow(end_bytes, size_bytes ? size_bytes : step_bytes, &end_bytes))
        return UINT64_MAX;
    return end_bytes;
}

static _Noreturn void refuse_capacity(setting word, uint64_t end_bytes, const surroundings *around,
                                      const char *alternative)
{
    refuse_setting(
        word,
        "the load needs a capacity of %s, and the drive has %" PRIu64
        " bytes. Raise ftl.capacity%s",
        size_at_least(end_bytes > around->needed_bytes ? end_bytes : around->needed_bytes).text,
        around->capacity_bytes, alternative);
}

/* filesize is where the region ends, and leaves to a size in bytes only how much is done. */
static uint64_t file_end_bytes(setting filesize, const surroundings *around)
{
    if (strpbrk(filesize.value, "-:"))
        refuse_setting(filesize, "a range is for files. Use `nvme-ftl run --fio`");
    uint64_t end_bytes = word_count_or(filesize, 0);
    if (end_bytes > around->capacity_bytes)
        refuse_capacity(filesize, end_bytes, around, "");
    return end_bytes;
}

static void choose_bounds(workload *load, const word_set *words, const surroundings *around)
{
    const setting *given = words->given;
    setting offset = given[WORD_OFFSET], increment = given[WORD_OFFSET_INCREMENT];
    setting size = size_of(words), filesize = given[WORD_FILESIZE];
    uint64_t capacity = around->capacity_bytes;
    uint64_t end_bytes = filesize.name ? file_end_bytes(filesize, around)
                         : offset.name
                             ? capacity
                             : around->allotted.offset_bytes + around->allotted.size_bytes;
    uint64_t step_bytes = amount_or(load, increment, capacity, 0);
    uint64_t asked_bytes = amount_or(load, offset, capacity, around->allotted.offset_bytes) +
                           around->clone * (step_bytes < capacity ? step_bytes : capacity);
    uint64_t block_bytes = word_is_percentage(offset) || word_is_percentage(increment)
                               ? word_count_or(given[WORD_OFFSET_ALIGN], load->loop.least_bytes)
                               : 1;
    setting to_blame = around->clone && increment.name ? increment
                       : offset.name                   ? offset
                                                       : sizes_word(words);
    region *own = &load->region;

    own->offset_bytes = (asked_bytes + block_bytes - 1) / block_bytes * block_bytes;
    if (own->offset_bytes >= capacity && around->needed_bytes > own->offset_bytes)
        refuse_capacity(to_blame, 0, around, "");
    if (whole_sectors(to_blame, own->offset_bytes, around->lba_bytes) >= end_bytes)
        refuse_setting(to_blame, "the %s ends at %" PRIu64 " bytes",
                       filesize.name ? "filesize" : "drive", end_bytes);
    if (filesize.name && !word_is_percentage(size))
        size.name = NULL;
    own->size_bytes =
        amount_or(load, size, filesize.name ? end_bytes : capacity, end_bytes - asked_bytes);
    if (asked_bytes + own->size_bytes > capacity &&
        !((words->is_job || filesize.name) && word_is_percentage(size)))
        refuse_capacity(size, own->offset_bytes + own->size_bytes, around,
                        "; or, to write the drive several times over, use io_size");
    if (own->size_bytes > end_bytes - own->offset_bytes) /* by rounding, or by a percentage */
        own->size_bytes = end_bytes - own->offset_bytes;
    if (words->is_job && size.name && word_is_percentage(size) && strcmp(size.value, "100%") != 0)
        own->size_bytes -= own->size_bytes % load->loop.least_bytes;
    for (request_sizes *sizes = load->sizes; sizes < load->sizes + DIRECTIONS; sizes++) {
        if (sizes->kind == GEOMETRIC_SIZES && sizes->most_bytes > own->size_bytes &&
            own->size_bytes >= sizes->least_bytes)
            sizes->most_bytes = own->size_bytes - own->size_bytes % sizes->least_bytes;
        if (sizes->most_bytes > own->size_bytes)
            refuse_setting(sizes_word(words), "larger than the region, of %" PRIu64 " bytes",
                           own->size_bytes);
    }
}

/* fio shrinks a region to whole zones. A workload has to be exact, but for percentages. */
static void fit_zones(workload *load, const word_set *words)
{
    const setting *given = words->given;
    zone_shape shape = load->zones.shape;
    region *own = &load->region;
    uint64_t first = (own->offset_bytes + shape.size_bytes - 1) / shape.size_bytes;
    uint64_t end = (own->offset_bytes + own->size_bytes) / shape.size_bytes;
    setting to_blame = given[own->offset_bytes % shape.size_bytes == 0 ? WORD_SIZE
                             : given[WORD_OFFSET_INCREMENT].name       ? WORD_OFFSET_INCREMENT
                                                                       : WORD_OFFSET];

    if (end <= first || (to_blame.name && !words->is_job && !word_is_percentage(to_blame) &&
                         (end - first) * shape.size_bytes != own->size_bytes))
        refuse_setting(to_blame.name ? to_blame : given[WORD_ZONEMODE],
                       "the region must be whole zones, of %" PRIu64 " bytes. 4z is four of them",
                       shape.size_bytes);
    *own = (region){first * shape.size_bytes, (end - first) * shape.size_bytes};
    const request_sizes *trims = &load->sizes[FTL_TRIM];
    if (load->trims_first ||
        (workload_makes(load, FTL_TRIM) &&
         (trims->least_bytes != shape.size_bytes || load->skip_bytes ||
          trims->most_bytes != shape.size_bytes || trims->alignment_bytes != shape.size_bytes)))
        refuse_setting(given[WORD_RW],
                       "a trim resets a whole zone, so use rw=trim or randtrim with bs=%" PRIu64,
                       shape.size_bytes);
    if (load->skip_bytes)
        refuse_setting(given[WORD_RW], "zones are read and written without gaps");
    for (ftl_op op = FTL_READ; op <= FTL_WRITE; op++)
        if (load->sizes[op].least_bytes > shape.capacity_bytes)
            refuse_setting(sizes_word(words), "larger than a zone's capacity, of %" PRIu64 " bytes",
                           shape.capacity_bytes);
}

void region_choose(workload *load, const word_set *words, const surroundings *around)
{
    choose_bounds(load, words, around);
    if (load->zones.shape.size_bytes)
        fit_zones(load, words);
    load->loop.room_bytes = around->capacity_bytes - load->region.offset_bytes;
}

region workload_reach(const workload *load)
{
    const request_sizes *reads = &load->sizes[FTL_READ];
    region reach = load->region;
    bool is_even = reach.size_bytes % reads->least_bytes == 0 && !load->skip_bytes &&
                   reads->alignment_bytes % reads->least_bytes == 0;
    bool follows_on = !load->is_random || load->run_length > 1 || load->random_shares[FTL_READ] < 1;

    if (load->follows_fio && reads->kind == FIXED_SIZE && follows_on && !is_even)
        reach.size_bytes += reads->least_bytes - reach.size_bytes % reads->least_bytes;
    if (reach.size_bytes > load->loop.room_bytes)
        reach.size_bytes = load->loop.room_bytes;
    return reach;
}
