/* SPDX-License-Identifier: MIT */
#include "config/options.h"

#include "schemes/scheme.h"
#include "space/allocation.h"
#include "support/numbers.h"

#include <string.h>
#include <strings.h>

#define KIB UINT64_C(1024)
#define LONGEST_NS (10 * NS_PER_SECOND)
#define FASTEST UINT64_C(1000000000000000)
#define MOST UINT32_MAX

#define CHOICES(name, ...)                                                                         \
    static const char *name(uint64_t index)                                                        \
    {                                                                                              \
        static const char *const names[] = {__VA_ARGS__};                                          \
        return index < COUNT_OF(names) ? names[index] : NULL;                                      \
    }

CHOICES(orders, "arrival", "reads-first")
CHOICES(block_choices, "first-fit", "wear-aware")
CHOICES(policies, "greedy", "cost-benefit", "fifo", "d-choices")
CHOICES(spans, "plane", "die", "drive")
CHOICES(splits, "none", "WC", "CW", "HWC", "HCW")
CHOICES(issues, "queued", "in-order")
CHOICES(data_modes, "keep", "none")

#define CONDITION(name, test, text)                                                                \
    static bool name##_holds(const struct settings *s)                                             \
    {                                                                                              \
        return test;                                                                               \
    }                                                                                              \
    static const struct condition name = {name##_holds, text}

#define USES(group) (scheme_of(s)->keys & (group))

CONDITION(multi_plane, s->nand.multi_plane, "with nand.multi_plane=on");
CONDITION(copy_back, s->nand.copy_back, "with nand.copy_back=on");
CONDITION(suspends, s->nand.erase_suspend || s->nand.program_suspend,
          "with nand.erase_suspend or nand.program_suspend on");
CONDITION(reads_first, s->nand.order == NAND_READS_FIRST || suspends_holds(s),
          "with nand.scheduler=reads-first, or suspension");
CONDITION(slc_cache, s->nand.slc_rows > 0, "with slc.blocks above 0");
CONDITION(page_level, USES(KEYS_PAGE_LEVEL), "to page-level schemes");
CONDITION(d_choices, USES(KEYS_PAGE_LEVEL) && s->gc.policy == GC_D_CHOICES,
          "with gc.policy=d-choices");
CONDITION(idle_gc, s->gc.idle_blocks > 0 || s->nand.slc_rows > 0,
          "with gc.idle_blocks or slc.blocks above 0");
CONDITION(buffered, s->buffer.bytes > 0, "with buffer.size above 0");
CONDITION(timed_link, s->host.link_bytes_per_second > 0, "with a limited host.link_rate");
CONDITION(allocated, USES(KEYS_PAGE_LEVEL) && !scheme_of(s)->is_unphysical,
          "to page-level schemes other than oracle");
CONDITION(hybrid, USES(KEYS_HYBRID), "to bast, fast, kast, superblock and vbp-fast");
CONDITION(buffered_hybrid, USES(KEYS_HYBRID) && s->buffer.bytes > 0,
          "to hybrid schemes with buffer.size above 0");
CONDITION(sequential_logs, USES(KEYS_SEQUENTIAL_LOGS), "to fast, kast and vbp-fast");
CONDITION(cached_map, USES(KEYS_CACHED_MAP), "to dftl, cdftl, lsftl and fmmu");
CONDITION(two_levels, USES(KEYS_TWO_LEVELS), "to cdftl and fmmu");

#define TYPE_CONDITIONS(type)                                                                      \
    CONDITION(reads_##type, s->nand.bits_per_cell >= (type),                                       \
              "with nand.bits_per_cell of " #type " or more");                                     \
    CONDITION(programs_##type, reads_##type##_holds(s) && s->nand.one_shot_pages == 1,             \
              "with nand.bits_per_cell of " #type " or more, and no one-shot programs")

TYPE_CONDITIONS(2);
TYPE_CONDITIONS(3);
TYPE_CONDITIONS(4);

#define SCHEME_CONDITION(id, text)                                                                 \
    CONDITION(id##_only, strcmp(scheme_of(s)->name, text) == 0, "to ftl.scheme=" text)

SCHEME_CONDITION(page, "page");
SCHEME_CONDITION(dftl, "dftl");
SCHEME_CONDITION(cdftl, "cdftl");
SCHEME_CONDITION(lsftl, "lsftl");
SCHEME_CONDITION(fmmu, "fmmu");
SCHEME_CONDITION(kast, "kast");
SCHEME_CONDITION(superblock, "superblock");
SCHEME_CONDITION(vbp, "vbp-fast");

#define KEY(name, field, kind, initial)                                                            \
    .key = (name), .offset = offsetof(struct settings, field), .type = OPTION_##kind,              \
    .fallback = (initial)
#define FIXED_KEY(...) KEY(__VA_ARGS__), .shapes_flash = true
#define RANGE(low, high) .min = (low), .max = (high)

#define COST(scheme, name, field, text)                                                            \
    {                                                                                              \
        KEY(#scheme "." name, field, TIME, "0"), RANGE(0, LONGEST_NS),                             \
            .condition = &scheme##_only, .help = "Firmware time " text "."                         \
    }
#define TYPE_TIME(work, type)                                                                      \
    {                                                                                              \
        KEY("nand." #work "_time_" #type, nand.upper_##work##_ns[(type)-2], TIME, "auto"),         \
            RANGE(0, LONGEST_NS),                                                                  \
            .condition = &work##s_##type,                                                          \
            .help = "Of a page of type " #type "; auto is nand." #work "_time, which is type 1's." \
    }
#define HIT "for an entry that is in the cache"
#define SECOND_HIT "for an entry that is only in the second level"
#define MISS "for an entry that has to be read from flash"
#define FLUSH "to write a translation page's dirty lines back"
#define SCAN "for each line that a core looks at to find those"

/* The fallbacks are the textbook drive, so a new feature is off until a profile asks for it. */
const struct option option_table[] = {
    {FIXED_KEY("nand.channels", nand.channels, COUNT, "2"), RANGE(1, 1024),
     .help = "Buses between the controller and the chips."},
    {FIXED_KEY("nand.ways", nand.ways, COUNT, "2"), RANGE(1, 1024),
     .help = "Chips on each channel."},
    {FIXED_KEY("nand.dies", nand.dies, COUNT, "1"), RANGE(1, 1024), .help = "Dies in each chip."},
    {FIXED_KEY("nand.planes", nand.planes, COUNT, "1"), RANGE(1, 64),
     .help = "Planes in each die."},
    {FIXED_KEY("nand.blocks", nand.blocks, COUNT, "256"), RANGE(1, MOST),
     .help = "Blocks in each plane. Of this and ftl.capacity, the one set last wins."},
    {FIXED_KEY("nand.pages", nand.pages, COUNT, "64"), RANGE(2, 65535),
     .help = "Pages in each block."},
    {FIXED_KEY("nand.page_size", nand.page_bytes, BYTES, "4KiB"), RANGE(512, KIB *KIB),
     .help = "Data in a page; a multiple of 512 bytes."},
    {KEY("nand.oob_size", nand.oob_bytes, BYTES, "0"), RANGE(0, 128 * KIB),
     .help = "Spare bytes that cross the bus with a page; a map unit carries its share."},
    {KEY("nand.read_time", nand.read_ns, TIME, "50us"), RANGE(0, LONGEST_NS),
     .help = "From the cells to the page register."},
    {KEY("nand.program_time", nand.program_ns, TIME, "500us"), RANGE(0, LONGEST_NS),
     .help = "From the page register to the cells."},
    {KEY("nand.erase_time", nand.erase_ns, TIME, "3ms"), RANGE(0, LONGEST_NS),
     .help = "To erase a block."},
    {FIXED_KEY("nand.bits_per_cell", nand.bits_per_cell, COUNT, "1"), RANGE(1, MAX_BITS_PER_CELL),
     .help = "2 is MLC, 3 TLC and 4 QLC. A block's pages take that many types in turn."},
    TYPE_TIME(read, 2),
    TYPE_TIME(read, 3),
    TYPE_TIME(read, 4),
    TYPE_TIME(program, 2),
    TYPE_TIME(program, 3),
    TYPE_TIME(program, 4),
    {KEY("nand.time_variation", nand.time_variation, SHARE, "0%"), RANGE(0, WHOLE),
     .help = "Each read, program and erase is up to this much shorter or longer, evenly and by the "
             "seed."},
    {KEY("nand.erase_suspend", nand.erase_suspend, SWITCH, "off"),
     .help = "A host read suspends an erase."},
    {KEY("nand.program_suspend", nand.program_suspend, SWITCH, "off"),
     .help = "A host read suspends a program, unless a cache program overlaps it."},
    {KEY("nand.suspend_time", nand.suspend_ns, TIME, "20us"), RANGE(0, LONGEST_NS),
     .condition = &suspends, .help = "Until the read can start."},
    {KEY("nand.resume_time", nand.resume_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .condition = &suspends, .help = "Added to the suspended work, each time."},
    {KEY("nand.max_suspensions", nand.max_suspensions, COUNT, "8"), RANGE(1, 65536),
     .condition = &suspends, .help = "Of one program or erase."},
    {KEY("nand.command_time", nand.command_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .help = "Command and address cycles on the channel, for each plane addressed."},
    {KEY("nand.bus_rate", nand.bus_bytes_per_second, RATE, "409.6MB/s"), RANGE(1000, FASTEST),
     .help = "Of each channel."},
    {KEY("nand.die_interleave", nand.die_interleave, SWITCH, "on"),
     .help = "The dies of a chip work at the same time. If off, a chip runs one command."},
    {KEY("nand.multi_plane", nand.multi_plane, SWITCH, "off"),
     .help = "Reads, programs or erases at the same page of a die's planes share a cell time."},
    {KEY("nand.multi_plane_same_block", nand.multi_plane_same_block, SWITCH, "on"),
     .condition = &multi_plane, .help = "They also need the same block number."},
    {KEY("nand.copy_back", nand.copy_back, SWITCH, "off"),
     .help = "A whole page can move within its plane without crossing the bus."},
    {KEY("nand.copy_back_same_parity", nand.copy_back_same_parity, SWITCH, "on"),
     .condition = &copy_back, .help = "Only from odd page to odd page, or from even to even."},
    {KEY("nand.cache_read", nand.cache_read, SWITCH, "off"),
     .help = "A plane reads its next page while the last one crosses the bus."},
    {KEY("nand.cache_program", nand.cache_program, SWITCH, "off"),
     .help = "A block's next page crosses the bus while the last one is programmed."},
    {FIXED_KEY("nand.partial_programs", nand.partial_programs, COUNT, "0"), RANGE(0, 254),
     .help = "How often a programmed page can be added to, as SLC allows."},
    {FIXED_KEY("nand.one_shot_pages", nand.one_shot_pages, COUNT, "1"), RANGE(1, 16),
     .help = "Pages of a block that are programmed together, in one nand.program_time."},
    {KEY("nand.scheduler", nand.order, CHOICE, "arrival"), .choice = orders,
     .help = "The order in which a die serves its queue."},
    {KEY("nand.max_overtakes", nand.max_overtakes, COUNT, "16"), RANGE(1, 65536),
     .condition = &reads_first,
     .help =
         "Reads that may pass a die's oldest program or erase, or be served in one suspension."},
    {KEY("nand.rated_erases", nand.rated_erases, COUNT, "3000"), RANGE(1, 10000000),
     .help = "A block's rated life, which SMART's percentage used is measured against."},

    {FIXED_KEY("ftl.scheme", ftl.scheme, CHOICE, "page"), .choice = scheme_name,
     .help = "The translation scheme."},
    {KEY("ftl.spare", ftl.spare, SHARE, "25%"), RANGE(0, WHOLE * 99 / 100),
     .help = "The share of the raw capacity that is hidden from the host. With nand.blocks it "
             "gives ftl.capacity, so an image fixes it too."},
    {FIXED_KEY("ftl.capacity", ftl.capacity_bytes, BYTES, "auto"), RANGE(512, UINT64_C(1) << 60),
     .help = "What the host sees, rounded up to a page. It derives nand.blocks."},
    {FIXED_KEY("ftl.map_unit", ftl.unit_bytes, BYTES, "auto"), RANGE(512, KIB *KIB),
     .condition = &page_level, .help = "What one map entry covers; auto is the page size."},
    {FIXED_KEY("ftl.allocation", ftl.allocation, CHOICE, "CWDP"), .choice = allocation_name,
     .rule = "A name is F, or one to four different letters of C, W, D and P: the levels that "
             "follow from the address, in order of division",
     .condition = &allocated,
     .help = "Which of channel, way, die and plane follow from the address. The rest are chosen "
             "by load."},
    {FIXED_KEY("ftl.split", ftl.split, CHOICE, "none"), .choice = splits, .condition = &hybrid,
     .help = "Gives each chip an FTL of its own. The letters are address fields, high to low, so "
             "WC stripes channels first; H puts them above the block number."},
    {KEY("ftl.block_choice", ftl.block_choice, CHOICE, "first-fit"), .choice = block_choices,
     .help = "The free block to open: the next one round the plane, or the least worn."},

    {FIXED_KEY("ftl.reserve_blocks", nand.reserve_blocks, COUNT, "auto"), RANGE(1, 65536),
     .help = "Further blocks in each plane, to replace bad ones. When a plane has none left, the "
             "drive turns read-only. Auto is the factory's bad blocks and 2% more, at least 8."},

    {KEY("gc.policy", gc.policy, CHOICE, "greedy"), .choice = policies, .condition = &page_level,
     .help = "How a victim is chosen."},
    {KEY("gc.choices", gc.choices, COUNT, "8"), RANGE(1, 1024), .condition = &d_choices,
     .help = "Blocks drawn at random, of which the emptiest is the victim."},
    {FIXED_KEY("gc.span", gc.span, CHOICE, "plane"), .choice = spans, .condition = &page_level,
     .help = "Which planes fill and collect their blocks together."},
    {KEY("gc.step_pages", gc.step_pages, COUNT, "4"), RANGE(1, 256), .condition = &page_level,
     .help = "Pages that GC queues at a time in each plane."},
    {FIXED_KEY("gc.foreground_blocks", gc.foreground_blocks, COUNT, "1"), RANGE(1, MOST),
     .condition = &page_level,
     .help = "With this few free blocks in a plane, host writes open no more and wait for GC."},
    {KEY("gc.background_blocks", gc.background_blocks, COUNT, "auto"), RANGE(1, MOST),
     .condition = &page_level,
     .help = "With this few, GC runs beside the host; auto is gc.foreground_blocks, or 3 more with "
             "gc.pacing."},
    {KEY("gc.idle_blocks", gc.idle_blocks, COUNT, "0"), RANGE(0, MOST), .condition = &page_level,
     .help = "An idle drive collects until a plane has this many free; 0 is no idle GC."},
    {KEY("gc.idle_time", gc.idle_ns, TIME, "10ms"), RANGE(1, 360 * LONGEST_NS),
     .condition = &idle_gc,
     .help = "Time without a request before idle GC starts, and the SLC cache is folded."},
    {KEY("gc.pacing", gc.is_paced, SWITCH, "off"), .condition = &page_level, .is_feature = true,
     .help = "While GC runs, host writes get pages only as fast as it gains them, so they slow "
             "down evenly and do not stall."},
    {KEY("gc.wear_spread", gc.wear_spread, COUNT, "0"), RANGE(0, 1000000), .condition = &page_level,
     .is_feature = true,
     .help = "Static wear levelling moves cold data, so that data blocks differ by at most this "
             "many erases; 0 is off."},

    {FIXED_KEY("slc.blocks", nand.slc_rows, COUNT, "0"), RANGE(0, MOST), .is_feature = true,
     .condition = &page_level,
     .help = "Blocks of each plane that take new writes at one bit a cell. They come out of the "
             "spare."},
    {KEY("slc.read_time", nand.slc_read_ns, TIME, "25us"), RANGE(0, LONGEST_NS),
     .condition = &slc_cache, .help = "Of a page in those."},
    {KEY("slc.program_time", nand.slc_program_ns, TIME, "100us"), RANGE(0, LONGEST_NS),
     .condition = &slc_cache, .help = "Likewise."},
    {KEY("slc.endurance", nand.slc_endurance, COUNT, "20"), RANGE(1, 1000), .condition = &slc_cache,
     .help = "How many times longer those last: it multiplies nand.rated_erases and "
             "fault.wear_out."},

    {KEY("map.cache_size", map.cache_bytes, BYTES, "auto"), RANGE(1, 16 * KIB * KIB * KIB),
     .condition = &cached_map,
     .help =
         "RAM for cached entries; auto is 4 bytes a block, and at least nine translation pages."},
    {KEY("map.first_level_size", map.first_level_bytes, BYTES, "auto"),
     RANGE(1, 16 * KIB * KIB * KIB), .condition = &two_levels,
     .help = "The part of it that holds lines, not whole pages; auto is a seventeenth."},
    {KEY("map.line_entries", map.line_entries, COUNT, "auto"), RANGE(1, 65536),
     .condition = &cached_map,
     .help = "Entries that are loaded and evicted together; auto is 16 for fmmu, and otherwise 1."},
    {KEY("map.ways", map.ways, COUNT, "auto"), RANGE(0, 64), .condition = &cached_map,
     .help = "Lines in a set, replaced by second chance; 0 is one LRU list. Auto is 4 for fmmu, "
             "and otherwise 0."},
    {FIXED_KEY("map.page_size", map.page_bytes, BYTES, "auto"), RANGE(16, 256 * KIB),
     .condition = &cached_map,
     .help = "Of a translation page, which has a NAND page to itself; auto is all of that page."},
    {FIXED_KEY("map.blocks", map.blocks, COUNT, "auto"), RANGE(3, MOST), .condition = &cached_map,
     .help =
         "Blocks of each plane for translation pages; auto is 3 more than twice what they fill."},

    {KEY("dftl.batch", dftl_batches, SWITCH, "on"), .condition = &dftl_only,
     .help = "Rewriting a translation page cleans all of its dirty lines, not only the victim."},
    COST(dftl, "hit_time", dftl.hit_ns, HIT),
    COST(dftl, "miss_time", dftl.miss_ns, MISS),
    COST(dftl, "flush_time", dftl.flush_ns, FLUSH),
    COST(dftl, "scan_time", dftl.scan_ns, SCAN),

    COST(cdftl, "hit_time", cdftl.hit_ns, HIT),
    COST(cdftl, "second_hit_time", cdftl.second_hit_ns, SECOND_HIT),
    COST(cdftl, "miss_time", cdftl.miss_ns, MISS),
    COST(cdftl, "flush_time", cdftl.flush_ns, FLUSH),
    COST(cdftl, "scan_time", cdftl.scan_ns, SCAN),

    {FIXED_KEY("lsftl.log_share", lsftl.log_share, SHARE, "25%"), RANGE(0, WHOLE * 3 / 4),
     .condition = &lsftl_only, .help = "The log area's share of a translation page."},
    {FIXED_KEY("lsftl.appends", lsftl.appends, COUNT, "3"), RANGE(1, 254), .condition = &lsftl_only,
     .help = "Log units that a translation page may take before it is rewritten."},
    {FIXED_KEY("lsftl.ecc_size", lsftl.ecc_bytes, BYTES, "13B"), RANGE(0, KIB),
     .condition = &lsftl_only, .help = "Room for each log unit's error-correcting code."},
    COST(lsftl, "hit_time", lsftl.costs.hit_ns, HIT),
    COST(lsftl, "miss_time", lsftl.costs.miss_ns, MISS),
    COST(lsftl, "flush_time", lsftl.costs.flush_ns, FLUSH),
    COST(lsftl, "scan_time", lsftl.costs.scan_ns, SCAN),

    {KEY("fmmu.low_watermark", fmmu.low_watermark, SHARE, "50%"), RANGE(0, WHOLE),
     .condition = &fmmu_only,
     .help = "A level starts to flush when less than this share of its lines is clean."},
    {KEY("fmmu.high_watermark", fmmu.high_watermark, SHARE, "62.5%"), RANGE(0, WHOLE),
     .condition = &fmmu_only, .help = "It stops when this share is clean."},
    COST(fmmu, "hit_time", fmmu.costs.hit_ns, HIT),
    COST(fmmu, "second_hit_time", fmmu.costs.second_hit_ns, SECOND_HIT),
    COST(fmmu, "miss_time", fmmu.costs.miss_ns, MISS),
    COST(fmmu, "flush_time", fmmu.costs.flush_ns, FLUSH),

    {FIXED_KEY("hybrid.log_blocks", hybrid.log_blocks, COUNT, "auto"), RANGE(1, MOST),
     .condition = &hybrid,
     .help = "Of the drive, or of each chip if it is split; auto is all of the spare, or half for "
             "vbp-fast."},
    {FIXED_KEY("hybrid.sequential_logs", hybrid.sequential_logs, COUNT, "auto"), RANGE(1, MOST),
     .condition = &sequential_logs,
     .help = "Those of them that take sequential writes; auto is an eighth, from 1 to 4."},
    {KEY("hybrid.flush_pages", hybrid.flush_pages, COUNT, "auto"), RANGE(1, 65536),
     .condition = &buffered_hybrid,
     .help = "Pages that the buffer lets go at once. Above 1, a logical block's pages go together. "
             "Auto is a Big-page for vbp-fast, and otherwise 1."},
    {FIXED_KEY("kast.associativity", kast.associativity, COUNT, "8"), RANGE(1, 256),
     .condition = &kast_only,
     .help = "Logical blocks that one random log may serve: the K of its name."},
    {FIXED_KEY("superblock.blocks", superblock.blocks, COUNT, "4"), RANGE(1, 256),
     .condition = &superblock_only, .help = "Adjacent logical blocks in a group."},
    {FIXED_KEY("superblock.log_blocks", superblock.log_blocks, COUNT, "4"), RANGE(1, 256),
     .condition = &superblock_only, .help = "Further blocks that a group may hold."},
    {FIXED_KEY("vbp-fast.channels", vbp.channels, COUNT, "auto"), RANGE(1, 1024),
     .condition = &vbp_only, .help = "That a VBlock spans; auto is the most that fit, up to 4."},
    {KEY("vbp-fast.gc_threshold", vbp.gc_threshold, SHARE, "20%"), RANGE(0, WHOLE * 9 / 10),
     .condition = &vbp_only,
     .help = "GC runs while less than this share of the room beyond live blocks is erased."},
    {KEY("vbp-fast.idle_time", vbp.idle_ns, TIME, "10ms"), RANGE(0, 360 * LONGEST_NS),
     .condition = &vbp_only,
     .help = "Time without a request before GC takes every set that is at least half dead; 0 is "
             "never."},

    {KEY("buffer.size", buffer.bytes, BYTES, "0"), RANGE(0, 64 * KIB * KIB * KIB),
     .help = "The write buffer. With 0, writes and trims complete from flash."},
    {KEY("buffer.hold", buffer.hold, SHARE, "25%"), RANGE(0, WHOLE), .condition = &buffered,
     .help = "The share of it that keeps recent writes back, in case they are rewritten."},
    {KEY("buffer.idle_time", buffer.idle_ns, TIME, "1s"), RANGE(1, 360 * LONGEST_NS),
     .condition = &buffered, .help = "Time without a request before it is written out."},
    {KEY("buffer.protected", buffer.is_protected, SWITCH, "off"), .condition = &buffered,
     .help =
         "Capacitors write it out after a power cut, so flush and FUA need not wait for flash."},

    {KEY("controller.cores", controller.cores, COUNT, "1"), RANGE(1, 256),
     .help = "Cores that run the firmware."},
    {KEY("controller.command_time", controller.command_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .help = "Time on one core for each request."},

    {KEY("controller.issue", nand.issues_in_order, CHOICE, "queued"), .choice = issues,
     .help = "With in-order, a host operation is issued to flash only once the one before has "
             "started."},

    {FIXED_KEY("host.lba_size", host.lba_bytes, BYTES, "512"), RANGE(512, 4096),
     .unit_is_optional = true, .help = "The sector size: 512 or 4096."},
    {KEY("host.link_rate", host.link_bytes_per_second, RATE, "unlimited"), RANGE(1000, FASTEST),
     .help = "Of the link to the host."},
    {KEY("host.link_duplex", host.link_duplex, SWITCH, "on"), .condition = &timed_link,
     .help = "Each direction has the full rate, as in PCIe. If off they share it, as in SATA."},
    {KEY("host.queue_depth", host.queue_depth, COUNT, "1024"), RANGE(1, 1 << 20),
     .help = "Requests inside the drive. Later ones wait outside, and the wait is latency."},

    {FIXED_KEY("media.data", media.data, CHOICE, "keep"), .choice = data_modes,
     .help = "Whether contents are kept. With none, reads return zeroes."},

    {FIXED_KEY("fault.factory_bad_blocks", nand.faults.factory_bad_blocks, SHARE, "0%"),
     RANGE(0, WHOLE / 2), .help = "Of each plane, rounded up."},
    {KEY("fault.program_failures", nand.faults.program_failures, SHARE, "0%"), RANGE(0, WHOLE),
     .help = "Programs that fail. The block is replaced, and its pages are copied over."},
    {KEY("fault.erase_failures", nand.faults.erase_failures, SHARE, "0%"), RANGE(0, WHOLE),
     .help = "Erases that fail. The block is replaced."},
    {KEY("fault.wear_out", nand.faults.wear_out, COUNT, "0"), RANGE(0, 10000000),
     .help = "Erases after which a block fails, give or take a fifth; 0 is never."},
    {KEY("fault.failing_block", nand.faults.failing_block, COUNT, "none"), RANGE(0, MOST),
     .help = "A block that fails when it is half programmed. Block 0 of every plane is numbered "
             "first."},
    {KEY("fault.read_retries", nand.faults.read_retries, COUNT, "0"), RANGE(0, 100),
     .help = "Further cell reads that a page needs at nand.rated_erases; they grow in proportion "
             "to wear."},
    {KEY("fault.read_failures", nand.faults.read_failures, SHARE, "0%"), RANGE(0, WHOLE),
     .help = "Programmed pages that the host cannot read."},
    {KEY("fault.unreadable_lba", fault.unreadable_lba, COUNT, "none"), RANGE(0, INT64_MAX),
     .help = "A sector that the host can never read from flash."},
    {KEY("fault.wrong_map_entry", fault.wrong_map_entry, COUNT, "0"), RANGE(0, INT64_MAX),
     .condition = &page_only,
     .help = "Swaps the map entry of the Nth unit that the host writes with the one before, to "
             "prove that a data check can fail; 0 is never."},
};

const size_t option_count = COUNT_OF(option_table);
_Static_assert(COUNT_OF(option_table) <= MAX_OPTIONS, "raise MAX_OPTIONS");

const struct option *option_find(const char *key)
{
    for (size_t index = 0; index < option_count; index++) {
        if (strcasecmp(option_table[index].key, key) == 0)
            return &option_table[index];
    }
    return NULL;
}
