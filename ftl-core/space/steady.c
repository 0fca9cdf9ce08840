/* SPDX-License-Identifier: MIT */
/*
 * The steady state of uniform writes, laid out without writing the drive over.
 *
 * Every unit is as likely to be rewritten as any other, and every block starts full. So between one
 * block's filling and the next's, each loses the same share of its valid units, and the counts fall
 * geometrically from the newest block to the next victim. Their sum, which is the drive's data,
 * fixes the ratio. That holds for any policy whose victim is the oldest or the emptiest block.
 *
 * What is left to chance is drawn: which slots are valid, and which units they hold. The other
 * slots get no record, as padding has none. The host's open blocks, and the policy's own state,
 * come from the writes that settle the drive afterwards.
 */
#include "space/space.h"

#include "media/parity.h"

#include <stdlib.h>
#include <string.h>

#define BISECTIONS 60
#define SHUFFLE_ROUNDS 3
/* Ageing by writes spreads wear by a few erases, so a tighter bound would have moved data. */
#define LEAST_WEAR_SPREAD 32

/* The host's units, each once, in a random order that needs no table. */
struct shuffle {
    uint64_t units, counter, mask;
    uint32_t half_bits;
    uint64_t multipliers[SHUFFLE_ROUNDS], offset;
};

struct layout {
    struct space *space;
    struct checkpoint *checkpoint;
    uint64_t *random;
    struct shuffle shuffle;
    uint32_t *units;      /* room for a superblock's, and one more */
    uint8_t *page_states; /* of a full block */
};

static struct shuffle shuffle_create(uint32_t units, uint64_t *random)
{
    uint32_t bits = bits_to_count(units);
    struct shuffle shuffle = {.units = units,
                              .mask = (UINT64_C(1) << bits) - 1,
                              .half_bits = bits / 2 + 1,
                              .offset = random_next(random)};
    for (int round = 0; round < SHUFFLE_ROUNDS; round++)
        shuffle.multipliers[round] = random_next(random) | 1;
    return shuffle;
}

/* Each step permutes the numbers up to the mask, and those beyond the drive are passed over. */
static void shuffle_take(struct shuffle *shuffle, uint32_t *units, uint32_t count)
{
    struct shuffle own = *shuffle;
    for (uint32_t taken = 0; taken < count; own.counter++) {
        uint64_t unit = own.counter + own.offset;
        for (int round = 0; round < SHUFFLE_ROUNDS; round++) {
            unit = unit * own.multipliers[round] & own.mask;
            unit ^= unit >> own.half_bits;
        }
        units[taken] = (uint32_t)unit;
        taken += unit < own.units;
    }
    shuffle->counter = own.counter;
}

/* Returns r such that r + r^2 + ... + r^blocks is `full_blocks`. */
static double decay_ratio(uint32_t blocks, double full_blocks)
{
    double low = 0, high = 1;
    for (int step = 0; step < BISECTIONS; step++) {
        double ratio = (low + high) / 2, sum = 0;
        for (uint32_t block = 0; block < blocks; block++)
            sum = (sum + 1) * ratio;
        *(sum < full_blocks ? &low : &high) = ratio;
    }
    return high;
}

/* Selection sampling: each slot is valid by the share of the slots left that still must be. The
 * slots of parity pages do not count. */
static void scatter_units(struct layout *layout, uint32_t block, uint32_t slots, uint32_t valid)
{
    const struct flash *flash = layout->space->flash;
    uint32_t *logicals = flash->logicals;
    const uint32_t *units = layout->units;
    uint64_t random = *layout->random;
    uint64_t bits = 0;
    uint32_t at = flash_page(flash, block, 0).unit;
    shuffle_take(&layout->shuffle, layout->units, valid);
    bool holds_data = true;
    for (uint32_t left = slots, taken = 0; left > 0; left -= holds_data, at++) {
        if (flash->parity && at % flash->units_per_page == 0)
            holds_data = parity_holds_data(flash->parity, (physical_address){at});
        uint32_t is_valid = holds_data && random_below(&random, left) + taken < valid;
        logicals[at] = unit_pack(units[taken]) * is_valid;
        bits |= (uint64_t)is_valid << (at % 64);
        taken += is_valid;
        if (at % 64 == 63 || left == 1) {
            layout->checkpoint->valid[at / 64] |= bits;
            bits = 0;
        }
    }
    *layout->random = random;
}

/* Programs so many pages of each block. All have been erased once, as GC has gone round. */
static void set_blocks(const struct layout *layout, uint32_t superblock, uint32_t pages)
{
    const struct space *space = layout->space;
    struct flash *flash = space->flash;
    for (uint32_t member = 0; member < space->group_planes; member++) {
        uint32_t block = superblock * space->group_planes + member;
        cells_set_block(&flash->cells, block, (uint32_t)flash->settings->nand.first_erases + 1,
                        pages * nand_shot_pages(&flash->settings->nand), layout->page_states);
        flash->blocks[block].opened_at = pages ? ++flash->blocks_opened : 0;
    }
}

/* The others are GC's open one, and the free ones that keep GC at rest. */
static uint32_t full_rows(const struct space *space)
{
    return space->layout.rows - (uint32_t)space->layout.gc.background_blocks - 2;
}

static uint32_t stream_of_gc(const struct space *space)
{
    const struct stream_layout *streams = &space->layout.streams;
    if (space->layout.gc.is_inline)
        return 0;
    return streams->kept_apart ? streams->kept_apart : streams->count - 1;
}

/* `turn` may have gone once round the rows. */
static uint32_t superblock_in(const struct space *space, uint32_t group, uint32_t turn)
{
    uint32_t row = turn < space->layout.rows ? turn : turn - space->layout.rows;
    return (space->layout.first_row + row) * space->group_count + group;
}

/*
 * Leaves GC's block filled to a random point, and returns its units. Otherwise all groups would
 * collect in step, and stall the host together.
 */
static uint32_t open_block_of_gc(struct layout *layout, uint32_t superblock, uint32_t most_units)
{
    struct space *space = layout->space;
    const struct settings *settings = space->flash->settings;
    uint32_t row_units = space->group_planes * settings->units_per_page;
    uint32_t pages = (uint32_t)random_below(layout->random, settings->pages_per_block);
    uint32_t block_units = pages * settings->units_per_page;
    if (pages == 0 || pages * row_units > most_units || space->stripes) /* parity has one group */
        return 0;
    set_blocks(layout, superblock, pages);
    for (uint32_t member = 0; member < space->group_planes; member++)
        scatter_units(layout, superblock * space->group_planes + member, block_units, block_units);
    space_tag(space, superblock, stream_of_gc(space));
    space_save_as_open(space, layout->checkpoint, superblock, stream_of_gc(space));
    return pages * row_units;
}

static void lay_out_group(struct layout *layout, uint32_t group, uint32_t units)
{
    struct space *space = layout->space;
    uint32_t full = full_rows(space);
    uint32_t slots = space->rules.pages * space->flash->units_per_page;
    uint32_t first = (uint32_t)random_below(layout->random, space->layout.rows);
    for (uint32_t turn = 0; turn < space->layout.rows; turn++)
        set_blocks(layout, superblock_in(space, group, first + turn),
                   turn < full ? space->flash->settings->pages_per_block : 0);
    units -= open_block_of_gc(layout, superblock_in(space, group, first + full), units);

    /* From the newest block back. Rounding the running sum loses no unit. */
    double ratio = decay_ratio(full, (double)units / slots);
    double share = 1, sum = 0;
    for (uint32_t age = 0, placed = 0; age < full; age++) {
        share *= ratio;
        sum += share * slots;
        uint32_t due = age + 1 == full ? units : (uint32_t)min_u64((uint64_t)(sum + 0.5), units);
        scatter_units(layout,
                      superblock_in(space, group, first + full - 1 - age) * space->group_planes,
                      slots, due - placed);
        placed = due;
    }

    /* GC has filled the share of the blocks that its victims have valid. */
    for (uint32_t turn = 0; turn < full; turn++) {
        bool is_of_gc = (uint32_t)((turn + 1) * share) > (uint32_t)(turn * share);
        space_tag(space, superblock_in(space, group, first + turn),
                  is_of_gc ? stream_of_gc(space) : 0);
    }
}

static bool knows_steady_state(const struct space *space)
{
    static const char *const policies[] = {"greedy", "fifo", "cost-benefit", "hot-cold"};
    const ftl_policy *policy = space->rules.policy;
    uint64_t group_units = divide_up(space->flash->settings->host_units, space->group_count);
    uint64_t wear_spread = space->layout.gc.wear_spread;
    bool is_known = false;
    for (size_t index = 0; index < COUNT_OF(policies); index++)
        is_known |= strcmp(policy->type->name, policies[index]) == 0;
    return is_known && !*policy->place->plugin && !space->separation && !space->layout.gc.trigger &&
           (wear_spread == 0 || wear_spread >= LEAST_WEAR_SPREAD) &&
           group_units <= (uint64_t)full_rows(space) * space->rules.gainful_units;
}

bool space_lay_out_steady(struct space *space, uint64_t *random, struct checkpoint *checkpoint)
{
    if (!knows_steady_state(space))
        return false;
    const struct settings *settings = space->flash->settings;
    struct layout layout = {
        .space = space,
        .checkpoint = checkpoint,
        .random = random,
        .shuffle = shuffle_create(settings->host_units, random),
        .units = allocate((size_t)space->superblock_units + 1, sizeof *layout.units),
        .page_states = memset(allocate(settings->nand.pages, 1), 1, settings->nand.pages),
    };
    for (uint32_t group = 0; group < space->group_count; group++)
        lay_out_group(&layout, group,
                      settings->host_units / space->group_count +
                          (group < settings->host_units % space->group_count));
    free(layout.units);
    free(layout.page_states);
    return true;
}
