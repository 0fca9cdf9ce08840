/* SPDX-License-Identifier: MIT */
/* The keys and counters of a log of blocks: GC, the SLC cache and wear levelling. */
#include "space/space.h"

#include "space/stripe_writer.h"
#include "support/messages.h"

#include <inttypes.h>

#define LEAST_WEAR_SPREAD 4

extern const ftl_policy_type thresholds_trigger;
static const ftl_policy_type *const triggers[] = {&thresholds_trigger, NULL};

CHOICES(spans, "plane", "die", "drive")

CONDITION(no_parity, struct gc_keys, !settings->parity_stripe,
          "to page-level schemes with parity.stripe=0");
CONDITION(slc_cache, struct gc_keys, settings->nand.slc_rows > 0, "with slc.blocks above 0");
CONDITION(dynamic_cache, struct gc_keys, settings->nand.has_slc_mode, "with slc.dynamic=on");
CONDITION(any_cache, struct gc_keys, nand_has_slc(&settings->nand),
          "with slc.blocks above 0, or slc.dynamic=on");
CONDITION(idle_gc, struct gc_keys,
          keys->idle_blocks > 0 || nand_has_slc(&settings->nand) || keys->trigger,
          "with gc.idle_blocks or slc.blocks above 0, slc.dynamic=on, or a plug-in's gc.trigger");

static const struct option keys[] = {
    {SHARED_KEY("ftl.map_unit", unit_bytes, BYTES, "auto"), .is_fixed = true, RANGE(512, MIB),
     .help = "What one map entry covers; auto is the page size."},
    {KEY("gc.policy", struct gc_keys, policy, CHOICE, "greedy"), .chooses = VICTIM_POLICY,
     .policies = victim_policies, .help = "How a victim is chosen."},
    {KEY("gc.trigger", struct gc_keys, trigger, CHOICE, "thresholds"), .chooses = TRIGGER_POLICY,
     .policies = triggers, .help = "What decides when GC runs."},
    {KEY("gc.span", struct gc_keys, span, CHOICE, "plane"), .is_fixed = true, .choice = spans,
     .condition = &no_parity, .help = "Which planes fill and collect their blocks together."},
    {KEY("gc.step_pages", struct gc_keys, step_pages, COUNT, "4"), RANGE(1, 256),
     .help = "Pages that GC queues at a time in each plane."},
    {KEY("gc.foreground_blocks", struct gc_keys, foreground_blocks, COUNT, "1"), .is_fixed = true,
     .takes_blocks = true, RANGE(1, MOST),
     .help = "With this few free blocks in a plane, host writes open no more and wait for GC."},
    {KEY("gc.background_blocks", struct gc_keys, background_blocks, COUNT, "auto"),
     .takes_blocks = true, RANGE(1, MOST),
     .help = "With this few, GC runs beside the host; auto is gc.foreground_blocks, and with "
             "gc.pacing 1 more, and 1 for each of the two or more streams."},
    {KEY("gc.idle_blocks", struct gc_keys, idle_blocks, COUNT, "0"), .takes_blocks = true,
     RANGE(0, MOST),
     .help = "An idle drive collects until a plane has this many free; 0 is no idle GC."},
    {KEY("gc.idle_time", struct gc_keys, idle_ns, TIME, "10ms"), RANGE(1, 360 * LONGEST_NS),
     .condition = &idle_gc,
     .help = "Time without a request before idle GC starts, and the SLC cache is folded."},
    {KEY("gc.pacing", struct gc_keys, is_paced, SWITCH, "off"), .is_feature = true,
     .help = "While GC runs, host writes get pages only as fast as it gains them, so they slow "
             "down evenly and do not stall."},
    {KEY("gc.inline", struct gc_keys, is_inline, SWITCH, "off"),
     .help = "GC runs inside the write that needs a block, as in FlashSim: writes wait until it "
             "stops, and its copies go to the host's write pointer."},
    {KEY("gc.wear_spread", struct gc_keys, wear_spread, COUNT, "0"), RANGE(0, 1000000),
     .is_feature = true,
     .help = "Static wear levelling moves cold data, so that data blocks differ by at most this "
             "many erases; 0 is off."},
    {SHARED_KEY("slc.blocks", nand.slc_rows, COUNT, "0"), .is_fixed = true, .takes_blocks = true,
     RANGE(0, MOST), .is_feature = true,
     .help = "Blocks of each plane that take new writes at one bit a cell. They come out of the "
             "spare."},
    {SHARED_KEY("slc.read_time", nand.slc_read_ns, TIME, "25us"), RANGE(0, LONGEST_NS),
     .condition = &any_cache, .help = "The time to read a page at one bit a cell."},
    {SHARED_KEY("slc.program_time", nand.slc_program_ns, TIME, "100us"), RANGE(0, LONGEST_NS),
     .condition = &any_cache, .help = "The time to program a page at one bit a cell."},
    {SHARED_KEY("slc.endurance", nand.slc_endurance, COUNT, "20"), RANGE(1, 1000),
     .condition = &slc_cache,
     .help = "How many times longer the slc.blocks last: it multiplies nand.rated_erases and "
             "fault.wear_out."},
    {SHARED_KEY("slc.dynamic", nand.has_slc_mode, SWITCH, "off"), .is_fixed = true,
     .is_feature = true,
     .help =
         "New writes also borrow free blocks at one bit a cell, and give them back as the drive "
         "fills."},
    {KEY("slc.dynamic_share", struct gc_keys, borrowed_share, SHARE, "33%"), RANGE(1, WHOLE),
     .condition = &dynamic_cache,
     .help = "The most that it borrows, of the blocks that hold no dense data."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    (void)settings;
    const struct space_counters *counters = own;
    put_count(out, "flash.spills", counters->spills);
    put_count(out, "wear.levelling_runs", counters->levelling_runs);
    put_count(out, "wear.levelled_units", counters->levelled_units);
    put_count(out, "slc.folds", counters->folds);
    put_count(out, "slc.folded_units", counters->folded_units);
}

const struct module space_module = {
    .applies = "to page-level schemes",
    .keys = keys,
    .keys_size = sizeof(struct gc_keys),
    .counters_size = sizeof(struct space_counters),
    .report = report,
};

bool space_configure(struct settings *settings, ftl_error *error)
{
    struct gc_keys *gc = keys_of(settings, &space_module);
    uint64_t *facts = policies_of(settings)->facts;
    if (settings->parity_stripe && !stripe_writer_configure(settings, error))
        return false;
    uint32_t planes = space_span_planes(&settings->nand, gc->span);
    facts[FTL_GROUPS] = nand_plane_count(&settings->nand) / planes;
    facts[FTL_BLOCKS] = facts[FTL_GROUPS] * settings->nand.blocks;
    facts[FTL_BLOCK_UNITS] = space_span_pages(settings, gc->span) * settings->units_per_page;
    if (!streams_configure(settings, gc->is_inline, error))
        return false;
    /* Each open block swings the free count by up to 1. */
    if (gc->background_blocks == AUTO)
        gc->background_blocks = gc->foreground_blocks + (gc->is_paced ? facts[FTL_STREAMS] + 1 : 0);
    if (settings->nand.has_slc_mode && gc->is_inline)
        return refuse(error, "slc.dynamic needs gc.inline=off, or GC would copy into the cache.");
    if (gc->trigger && gc->is_inline)
        return refuse(error, "a plug-in's gc.trigger needs gc.inline=off, under which a write does "
                             "not start GC itself.");
    if (gc->wear_spread && gc->wear_spread < LEAST_WEAR_SPREAD)
        return refuse(error,
                      "gc.wear_spread must be 0 or at least %d, or levelling would never rest.",
                      LEAST_WEAR_SPREAD);
    if (gc->background_blocks < gc->foreground_blocks)
        return refuse(error,
                      "gc.background_blocks (%" PRIu64 ") must be at least gc.foreground_blocks "
                      "(%" PRIu64 "): GC has to start before the host stops.",
                      gc->background_blocks, gc->foreground_blocks);
    return true;
}
