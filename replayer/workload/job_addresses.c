/* SPDX-License-Identifier: MIT */
#include "job_addresses.h"

#include <math.h>

#define NOWHERE UINT64_MAX

enum { MOST_SIZE_DRAWS = 1 << 20 };

static uint64_t whole_percent(double fraction)
{
    return (uint64_t)(fraction * 100 + 1e-6);
}

static void sort_shares(job_direction *way, const split *parts)
{
    double before = 0;

    for (const share *part = parts->shares; part < parts->shares + parts->count; part++) {
        size_share added = {(uint64_t)part->value, whole_percent(part->until - before)};
        size_t at = way->share_count;
        before = part->until;
        if (!added.percent)
            continue;
        for (way->share_count++; at && way->shares[at - 1].percent > added.percent; at--)
            way->shares[at] = way->shares[at - 1];
        way->shares[at] = added;
    }
}

void job_addresses_reseed(job_addresses *self)
{
    const workload *load = self->load;

    for (ftl_op op = 0; op < DIRECTIONS; op++) {
        ftl_op drawn_as = load->trims_first && op == FTL_TRIM ? FTL_WRITE : op;
        self->ways[op].sizes = fio_random_start(load->fio_seed, FIO_READ_SIZES + drawn_as);
        self->ways[op].jumps = fio_random_start(load->fio_seed, FIO_JUMPS);
    }
    self->offsets = fio_random_start(load->fio_seed, FIO_OFFSETS);
    self->hot_zones = fio_random_start(load->fio_seed, FIO_HOT_ZONES);
}

/* The map and the shuffle count in the smallest size of any kind, whether or not it is made. */
static uint64_t smallest_blocks(const workload *load)
{
    return load->region.size_bytes / load->loop.least_bytes;
}

__attribute__((noinline)) void job_addresses_rewind(job_addresses *self)
{
    for (ftl_op op = 0; op < DIRECTIONS; op++) {
        self->ways[op].last_start_bytes = NOWHERE;
        self->ways[op].last_end_bytes = 0;
    }
    self->shuffled = 0;
    if (self->load->has_map && !self->load->map_repeats)
        random_map_reset(&self->map, smallest_blocks(self->load));
}

static void choose_way(job_addresses *self)
{
    const workload *load = self->load;
    bool is_simple = !load->trims_first && !load->skip_bytes && load->run_length == 1 &&
                     load->addresses.kind == UNIFORM && !load->map_repeats;

    for (ftl_op op = 0; op < DIRECTIONS; op++) {
        const job_direction *way = &self->ways[op];
        is_simple &= !workload_makes(load, op) ||
                     (load->sizes[op].kind == FIXED_SIZE && way->random_percent == 100 &&
                      way->blocks && way->blocks <= UINT32_MAX &&
                      (!load->has_map || load->sizes[op].least_bytes == load->loop.least_bytes));
    }
    if (is_simple)
        self->way = !load->is_random ? ALL_IN_ORDER : load->has_map ? ALL_FROM_MAP : ALL_DRAWN;
}

void job_addresses_start(job_addresses *self, const workload *load)
{
    *self = (job_addresses){
        .load = load,
        .own = random_start(load->seed, STREAM_OF_ADDRESSES),
        .skewed = load->addresses,
        .run_left = 1,
    };
    for (ftl_op op = 0; op < DIRECTIONS; op++) {
        const request_sizes *sizes = &load->sizes[op];
        job_direction *way = &self->ways[op];
        if (!workload_makes(load, op) && !(load->trims_first && op == FTL_TRIM))
            continue;
        uint64_t overhang = sizes->least_bytes > sizes->alignment_bytes
                                ? sizes->least_bytes - sizes->alignment_bytes
                                : 0;
        way->blocks = (load->region.size_bytes - overhang) / sizes->alignment_bytes;
        way->random_percent = whole_percent(load->random_shares[op]);
        sort_shares(way, &sizes->parts);
        distribution_prepare(&self->skewed, way->blocks ? way->blocks : 1);
    }
    choose_way(self);
    job_addresses_reseed(self);
    job_addresses_rewind(self);
}

void job_addresses_free(job_addresses *self)
{
    random_map_free(&self->map);
}

/* Offsets */

/* A permutation of the numbers below `count`, which stands in for fio's shift register. */
static uint64_t shuffle(uint64_t index, uint64_t count, uint64_t key)
{
    enum { ROUNDS = 3 };
    unsigned bits = 64 - (unsigned)__builtin_clzll(count | 2);
    uint64_t mask = UINT64_MAX >> (64 - bits);

    do {
        for (unsigned round = 0; round < ROUNDS; round++) {
            index = (index * UINT64_C(0x9e3779b97f4a7c15) + (key >> 16 * round)) & mask;
            index ^= index >> bits / 2;
        }
    } while (index >= count);
    return index;
}

/* fio's 32 bits would leave blocks of a very large region out, and it changes to 64 too. */
static uint64_t uniform_block(job_addresses *self, uint64_t blocks)
{
    const workload *load = self->load;

    if (load->map_repeats)
        return self->shuffled == smallest_blocks(load)
                   ? NOWHERE
                   : shuffle(self->shuffled++, smallest_blocks(load), load->seed);
    uint64_t block = blocks > UINT32_MAX ? random_below(&self->own, blocks)
                                         : fio_random_below(&self->offsets, blocks);
    if (!load->has_map)
        return block;
    return self->map.free_blocks ? random_map_find(&self->map, block) : NOWHERE;
}

__attribute__((noinline)) static uint64_t hot_zone_block(job_addresses *self, uint64_t blocks)
{
    const split *zones = &self->skewed.zones;
    uint64_t drawn = fio_random_below(&self->hot_zones, 100);
    size_t zone = 0;

    while (zone + 1 < zones->count && drawn >= whole_percent(zones->shares[zone].until))
        zone++;
    uint64_t from = zone ? whole_percent(zones->shares[zone - 1].value) : 0;
    uint64_t to = whole_percent(zones->shares[zone].value);
    return from * blocks / 100 + uniform_block(self, blocks * (to - from) / 100);
}

static uint64_t random_block(job_addresses *self, uint64_t blocks)
{
    if (!blocks)
        return NOWHERE;
    if (self->skewed.kind == UNIFORM)
        return uniform_block(self, blocks);
    if (self->skewed.kind == ZONED)
        return hot_zone_block(self, blocks);
    uint64_t block = distribution_draw(&self->skewed, &self->own);
    /* fio scatters ranks with a hash, so some share a block and a third of the blocks get none. */
    return self->skewed.kind == SELF_SIMILAR
               ? block
               : random_below(&(random_stream){block ^ self->load->seed << 32}, blocks);
}

static uint64_t random_offset(job_addresses *self, ftl_op op)
{
    uint64_t block = random_block(self, self->ways[op].blocks);

    if (block == NOWHERE && self->load->loop.is_timed) {
        job_addresses_rewind(self);
        block = random_block(self, self->ways[op].blocks);
    }
    return block == NOWHERE ? NOWHERE : block * self->load->sizes[op].alignment_bytes;
}

static uint64_t following_offset(job_addresses *self, ftl_op op)
{
    const workload *load = self->load;
    uint64_t *end_bytes = &self->ways[op].last_end_bytes;

    if (*end_bytes >= load->region.size_bytes && load->loop.wraps)
        *end_bytes = 0;
    if (*end_bytes >= load->loop.room_bytes)
        return NOWHERE;
    if (!*end_bytes)
        return 0;
    /* A skip wraps at the drive's end alone, and fio then adds the region's offset twice. */
    uint64_t at = *end_bytes + load->skip_bytes;
    return at < load->region.offset_bytes + load->loop.room_bytes ? at : load->region.offset_bytes;
}

/* `is_new` is whether the random map is to record it. */
static uint64_t next_offset(job_addresses *self, ftl_op op, bool *is_new)
{
    const workload *load = self->load;
    job_direction *way = &self->ways[op];

    if (!load->is_random)
        return following_offset(self, op);
    bool starts_run = !--self->run_left;
    if (starts_run)
        self->run_left = load->run_length;
    if (load->trims_first && op == FTL_WRITE)
        return self->ways[FTL_TRIM].last_start_bytes;
    *is_new = starts_run && (way->random_percent == 100 ||
                             fio_random_below(&way->jumps, 100) < way->random_percent);
    uint64_t at = *is_new ? NOWHERE : following_offset(self, op);
    return at == NOWHERE ? random_offset(self, op) : at;
}

/* Sizes */

static uint64_t draw_size(job_addresses *self, ftl_op op, uint64_t room_bytes)
{
    const request_sizes *sizes = &self->load->sizes[op];
    job_direction *way = &self->ways[op];

    if (sizes->kind == GEOMETRIC_SIZES)
        return sizes_draw(sizes, &self->own);
    if (sizes->kind == RANGE_OF_SIZES)
        return sizes->least_bytes + fio_random_below(&way->sizes, sizes->most_bytes);
    uint64_t drawn = fio_random_next(&way->sizes), percent = 0;
    const size_share *part = way->shares;
    for (; part + 1 < way->shares + way->share_count; part++)
        if (drawn / (percent += part->percent) <= UINT32_MAX / 100 && part->bytes <= room_bytes)
            break;
    return part->bytes;
}

static uint64_t next_size(job_addresses *self, ftl_op op, uint64_t at)
{
    const workload *load = self->load;
    const request_sizes *sizes = &load->sizes[op];
    uint64_t room_bytes = load->region.size_bytes - at;

    if (load->trims_first && load->is_random && op == FTL_WRITE)
        return self->ways[FTL_TRIM].last_end_bytes - at;
    if (sizes->least_bytes == sizes->most_bytes)
        return sizes->least_bytes;
    for (unsigned draws = 0; sizes->least_bytes <= room_bytes && draws < MOST_SIZE_DRAWS; draws++) {
        uint64_t bytes = draw_size(self, op, room_bytes);
        bytes -= bytes % sizes->least_bytes;
        bytes = bytes < sizes->most_bytes ? bytes : sizes->most_bytes;
        if (bytes <= room_bytes)
            return bytes;
    }
    return 0;
}

/* A request stops short of the first block that the map has already given. */
static uint64_t record_in_map(job_addresses *self, ftl_op op, uint64_t at, uint64_t size_bytes)
{
    uint64_t block_bytes = self->load->sizes[op].least_bytes;
    uint64_t wanted = size_bytes == block_bytes ? 1 : (size_bytes + block_bytes - 1) / block_bytes;
    uint64_t free_bytes = random_map_take(&self->map, at / block_bytes, wanted) * block_bytes;

    return free_bytes < size_bytes ? free_bytes : size_bytes;
}

static uint64_t next_in_any_way(job_addresses *self, ftl_op op, uint64_t *offset_bytes)
{
    const workload *load = self->load;
    job_direction *way = &self->ways[op];
    bool is_new = false;
    uint64_t at = next_offset(self, op, &is_new);
    if (at >= load->region.size_bytes)
        return 0;
    uint64_t size_bytes = next_size(self, op, at);
    if (!size_bytes || at + size_bytes > load->loop.room_bytes)
        return 0;
    if (is_new && self->map.blocks)
        size_bytes = record_in_map(self, op, at, size_bytes);
    if (op == FTL_TRIM && load->is_random) /* a write follows, even at the last one's offset */
        self->ways[FTL_WRITE].last_start_bytes = NOWHERE;
    way->last_start_bytes = *offset_bytes = at;
    way->last_end_bytes = at + size_bytes;
    return size_bytes;
}

uint64_t job_addresses_next(job_addresses *self, ftl_op op, uint64_t *offset_bytes)
{
    const request_sizes *sizes = &self->load->sizes[op];
    job_direction *way = &self->ways[op];

    if (self->way == ALL_DRAWN) {
        *offset_bytes = fio_random_below(&self->offsets, way->blocks) * sizes->alignment_bytes;
    } else if (self->way == ALL_IN_ORDER &&
               way->last_end_bytes + sizes->least_bytes <= self->load->region.size_bytes) {
        *offset_bytes = way->last_end_bytes;
        way->last_end_bytes += sizes->least_bytes;
    } else if (self->way == ALL_FROM_MAP && self->map.free_blocks) {
        uint64_t block = random_map_find(&self->map, fio_random_below(&self->offsets, way->blocks));
        random_map_take(&self->map, block, 1);
        *offset_bytes = block * sizes->least_bytes;
    } else {
        return next_in_any_way(self, op, offset_bytes);
    }
    return sizes->least_bytes;
}
