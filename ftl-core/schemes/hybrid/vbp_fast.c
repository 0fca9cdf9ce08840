/* SPDX-License-Identifier: MIT */
/*
 * `vbp-fast` (He et al. 2014): FAST whose random logs and fully merged blocks are VBlocks, striped
 * across channels, dies and planes, so that a full merge reads and programs in parallel. First
 * writes and sequential logs use plain blocks, which keeps switches and partial merges.
 */
#include "schemes/hybrid/block_sets.h"

#include "support/messages.h"

#include <inttypes.h>

#define AUTO_MOST_CHANNELS 4

enum sequential_rule { AT_OFFSET_0, BLOCK_IS_CONTIGUOUS, FLUSH_IS_CONTIGUOUS };

struct vbp_keys {
    uint64_t channels, gc_threshold, idle_ns;
    uint64_t has_halves, sequential_rule;
};

CHOICES(area_rules, "elastic", "halves")
CHOICES(sequential_rules, "offset-0", "block", "flush")
CONDITION(flushes_batches, struct vbp_keys,
          settings->buffer_bytes > 0 && hybrid_keys_of(settings)->flush_pages > 1,
          "with buffer.size above 0, and hybrid.flush_pages above 1");

static const struct option keys[] = {
    {KEY("vbp-fast.channels", struct vbp_keys, channels, COUNT, "auto"), .is_fixed = true,
     RANGE(1, 1024),
     .help = "The channels that a VBlock spans; auto is the most that fit, up to 4."},
    {KEY("vbp-fast.gc_threshold", struct vbp_keys, gc_threshold, SHARE, "20%"),
     RANGE(0, WHOLE * 9 / 10),
     .help = "GC runs while less than this share of the room beyond live blocks is erased."},
    {KEY("vbp-fast.idle_time", struct vbp_keys, idle_ns, TIME, "10ms"), RANGE(0, 360 * LONGEST_NS),
     .help = "Time without a request before GC takes every set that is at least half dead; 0 is "
             "never."},
    {KEY("vbp-fast.areas", struct vbp_keys, has_halves, CHOICE, "elastic"), .choice = area_rules,
     .help = "With halves, VBlocks have half of the flash, and the threshold is a share of that "
             "half. Live VBlocks that outgrow it make the areas elastic again."},
    {KEY("vbp-fast.sequential", struct vbp_keys, sequential_rule, CHOICE, "offset-0"),
     .choice = sequential_rules, .condition = &flushes_batches,
     .help = "What opens a sequential log: any page at offset 0; a flush whose pages of that block "
             "are several, and contiguous from there; or a whole flush of such pages."},
    {0},
};

static const struct module vbp_module = {
    .applies = "to ftl.scheme=vbp-fast",
    .keys = keys,
    .keys_size = sizeof(struct vbp_keys),
};

static struct vbp_keys *own_keys(const struct settings *settings)
{
    return keys_of(settings, &vbp_module);
}

static uint32_t stripe_of(const struct instance_shape *shape, uint64_t width)
{
    return (uint32_t)(shape->planes / shape->channels * width);
}

static bool fits(const struct instance_shape *shape, uint64_t width)
{
    return shape->channels % width == 0 && shape->block_pages % stripe_of(shape, width) == 0;
}

static uint64_t reserved_blocks(const struct settings *settings)
{
    struct instance_shape shape = hybrid_shape(settings);
    uint64_t width = own_keys(settings)->channels;
    return (uint64_t)block_sets_overhead((uint32_t)(shape.channels / width)) *
           stripe_of(&shape, width);
}

static bool configure(struct settings *settings, ftl_error *error)
{
    struct instance_shape shape = hybrid_shape(settings);
    uint64_t best = AUTO_MOST_CHANNELS;
    while (best > 1 && !fits(&shape, best))
        best--;
    uint64_t *width = &own_keys(settings)->channels;
    if (*width == AUTO)
        *width = best;
    if (!fits(&shape, *width)) {
        refuse(error,
               "vbp-fast.channels (%" PRIu64
               ") must divide the %u channels%s, and a Big-page, which is their %u planes, must "
               "divide nand.pages (%u). ",
               *width, shape.channels,
               hybrid_keys_of(settings)->split == SPLIT_NONE ? "" : " of a split chip",
               stripe_of(&shape, *width), shape.block_pages);
        if (fits(&shape, best))
            message_append(error, "Setting it to %" PRIu64 " works.", best);
        else
            message_append(error, "Make nand.pages a multiple of %u.", stripe_of(&shape, 1));
        return false;
    }
    if (shape.blocks >= VIRTUAL)
        return refuse(error, "the drive has too many blocks for vbp-fast. Raise nand.pages.");
    if (hybrid_keys_of(settings)->flush_pages == AUTO)
        hybrid_keys_of(settings)->flush_pages = stripe_of(&shape, *width);
    return hybrid_configure(settings, hybrid_spare_blocks(settings, reserved_blocks(settings)) / 2,
                            2, error);
}

static uint64_t max_logical_units(const struct settings *settings)
{
    return hybrid_units_beside(settings, reserved_blocks(settings));
}

/* A block in a PBlock is still read page by page. */
static uint64_t worst_stall_ns(const struct settings *settings)
{
    struct instance_shape shape = hybrid_shape(settings);
    uint64_t reading_ns = settings->nand.pages * settings->nand.read_ns;
    return settings->nand.pages *
           (reading_ns +
            hybrid_merge_ns(settings) / stripe_of(&shape, own_keys(settings)->channels));
}

static uint32_t least_run_pages(const struct settings *settings)
{
    const struct vbp_keys *own = own_keys(settings);
    if (own->sequential_rule == AT_OFFSET_0 || !flushes_batches.holds(own, settings))
        return 0;
    return own->sequential_rule == BLOCK_IS_CONTIGUOUS
               ? 2
               : (uint32_t)min_u64(hybrid_keys_of(settings)->flush_pages, settings->nand.pages);
}

static void init(struct instance *instance)
{
    const struct settings *settings = instance->flash->settings;
    log_ftl_init((struct log_ftl *)instance, hybrid_sequential_logs(settings));
    ((struct log_ftl *)instance)->least_run_pages = least_run_pages(settings);
    block_sets_init(
        (struct block_sets *)instance, (uint32_t)own_keys(settings)->channels,
        stripe_of(&instance->shape, own_keys(settings)->channels),
        (struct set_rules){own_keys(settings)->gc_threshold, own_keys(settings)->has_halves});
    instance->hybrid->scheme.idle_ns = own_keys(settings)->idle_ns;
}

static void release(struct instance *instance)
{
    block_sets_release((struct block_sets *)instance);
    log_ftl_release(instance);
}

static void set_idle(struct instance *instance, bool is_idle)
{
    block_sets_set_idle((struct block_sets *)instance, is_idle);
}

static void add_status(const struct instance *instance, struct scheme_status *status)
{
    const struct block_sets *sets = (const struct block_sets *)instance;
    log_ftl_add_status(instance, status);
    status->free_blocks += sets->free_sets * sets->ftl.stripe + sets->spare_pblocks;
}

static struct scheme *create(const struct scheme_context *context)
{
    static const struct hybrid_steps steps = {
        sizeof(struct block_sets), init, release, fast_write, LOG_FTL_STEPS, .set_idle = set_idle,
        .add_status = add_status,
    };
    return hybrid_create(context, &steps);
}

const struct scheme_type vbp_fast_scheme = {
    .name = "vbp-fast",
    .modules = MODULES(&hybrid_module, &sequential_logs_module, &vbp_module),
    HYBRID_STEPS,
    .configure = configure,
    .max_logical_units = max_logical_units,
    .worst_stall_ns = worst_stall_ns,
    .create = create,
};
