/* SPDX-License-Identifier: MIT */
/* The keys of a part. Their fallbacks are the textbook drive's. */
#include "part.h"
#include "schedulers/die_scheduler.h"

CHOICES(issues, "queued", "in-order")
CHOICES(page_orders, "ascending", "any")

CONDITION(interleaves, struct nand_part, keys->die_interleave, "with nand.die_interleave=on");
CONDITION(large_pages, struct nand_part, keys->page_bytes > PARTIAL_READ_BYTES,
          "with nand.page_size above 4KiB");
CONDITION(multi_plane, struct nand_part, keys->multi_plane, "with nand.multi_plane=on");
CONDITION(copy_back, struct nand_part, keys->copy_back, "with nand.copy_back=on");
CONDITION(suspends, struct nand_part, keys->erase_suspend || keys->program_suspend,
          "with nand.erase_suspend or nand.program_suspend on");
CONDITION(reads_first, struct nand_part,
          policies_of(settings)->chosen[SCHEDULER_POLICY]->scheduler->obeys_max_overtakes ||
              suspends_holds(keys, settings),
          "with nand.scheduler=reads-first, or suspension");

#define TYPE_CONDITIONS(type)                                                                      \
    CONDITION(reads_##type, struct nand_part, keys->bits_per_cell >= (type),                       \
              "with nand.bits_per_cell of " #type " or more");                                     \
    CONDITION(programs_##type, struct nand_part,                                                   \
              keys->bits_per_cell >= (type) && keys->one_shot_pages == 1,                          \
              "with nand.bits_per_cell of " #type " or more, and no one-shot programs")

TYPE_CONDITIONS(2);
TYPE_CONDITIONS(3);
TYPE_CONDITIONS(4);

#define TYPE_TIME(work, type)                                                                      \
    {                                                                                              \
        KEY("nand." #work "_time_" #type, struct nand_part, upper_##work##_ns[(type)-2], TIME,     \
            "auto"),                                                                               \
            RANGE(0, LONGEST_NS), .condition = &work##s_##type,                                    \
                                  .help = "The time for a page of type " #type                     \
                                          "; auto is nand." #work "_time, which is type 1's."      \
    }

static const struct option keys[] = {
    {KEY("nand.channels", struct nand_part, channels, COUNT, "2"), .is_fixed = true, RANGE(1, 1024),
     .help = "Buses between the controller and the chips."},
    {KEY("nand.ways", struct nand_part, ways, COUNT, "2"), .is_fixed = true, RANGE(1, 1024),
     .help = "Chips on each channel."},
    {KEY("nand.dies", struct nand_part, dies, COUNT, "1"), .is_fixed = true, RANGE(1, 1024),
     .help = "Dies in each chip."},
    {KEY("nand.planes", struct nand_part, planes, COUNT, "1"), .is_fixed = true, RANGE(1, 64),
     .help = "Planes in each die."},
    {KEY("nand.blocks", struct nand_part, blocks, COUNT, "256"), .is_fixed = true, RANGE(1, MOST),
     .help = "Blocks in each plane. Of this and ftl.capacity, the one set last wins."},
    {KEY("nand.pages", struct nand_part, pages, COUNT, "64"), .is_fixed = true, RANGE(2, 65535),
     .help = "Pages in each block."},
    {KEY("nand.page_size", struct nand_part, page_bytes, BYTES, "4KiB"), .is_fixed = true,
     RANGE(512, MIB), .help = "Data in a page; a multiple of 512 bytes."},
    {KEY("nand.oob_size", struct nand_part, oob_bytes, BYTES, "0"), RANGE(0, 128 * KIB),
     .help = "Spare bytes that cross the bus with a page; a map unit carries its share."},
    {KEY("nand.read_time", struct nand_part, read_ns, TIME, "50us"), RANGE(0, LONGEST_NS),
     .help = "From the cells to the page register."},
    {KEY("nand.program_time", struct nand_part, program_ns, TIME, "500us"), RANGE(0, LONGEST_NS),
     .help = "From the page register to the cells."},
    {KEY("nand.erase_time", struct nand_part, erase_ns, TIME, "3ms"), RANGE(0, LONGEST_NS),
     .help = "To erase a block."},
    {KEY("nand.full_pages", struct nand_part, full_pages, COUNT, "0"), RANGE(0, 65535),
     .help = "Pages in the real block, which nand.erase_time is for. A block of another size "
             "erases in proportion; 0 is nand.pages."},
    {KEY("nand.partial_read_time", struct nand_part, partial_read_ns, TIME, "0"),
     RANGE(0, LONGEST_NS), .condition = &large_pages,
     .help = "To sense only 4KiB of a page, where that is faster than the page's own time; 0 is "
             "off."},
    {KEY("nand.bits_per_cell", struct nand_part, bits_per_cell, COUNT, "1"), .is_fixed = true,
     RANGE(1, MAX_BITS_PER_CELL),
     .help = "2 is MLC, 3 TLC and 4 QLC. A block's pages take that many types in turn."},
    TYPE_TIME(read, 2),
    TYPE_TIME(read, 3),
    TYPE_TIME(read, 4),
    TYPE_TIME(program, 2),
    TYPE_TIME(program, 3),
    TYPE_TIME(program, 4),
    {KEY("nand.time_variation", struct nand_part, time_variation, SHARE, "0%"), RANGE(0, WHOLE),
     .help = "Each read, program and erase is up to this much shorter or longer, evenly and by the "
             "seed."},
    {KEY("nand.erase_suspend", struct nand_part, erase_suspend, SWITCH, "off"),
     .help = "A host read suspends an erase."},
    {KEY("nand.program_suspend", struct nand_part, program_suspend, SWITCH, "off"),
     .help = "A host read suspends a program, unless a cache program overlaps it."},
    {KEY("nand.suspend_time", struct nand_part, suspend_ns, TIME, "20us"), RANGE(0, LONGEST_NS),
     .condition = &suspends, .help = "Until the read can start."},
    {KEY("nand.resume_time", struct nand_part, resume_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .condition = &suspends, .help = "Added to the suspended work, each time."},
    {KEY("nand.max_suspensions", struct nand_part, max_suspensions, COUNT, "8"), RANGE(1, 65536),
     .condition = &suspends, .help = "How often one program or erase may be suspended."},
    {KEY("nand.command_time", struct nand_part, command_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .help = "Command and address cycles on the channel, for each plane addressed."},
    {KEY("nand.bus_rate", struct nand_part, bus_bytes_per_second, RATE, "409.6MB/s"),
     RANGE(1000, FASTEST), .help = "The speed of each channel."},
    {KEY("nand.die_interleave", struct nand_part, die_interleave, SWITCH, "on"),
     .help = "The dies of a chip work at the same time. If off, a chip runs one command."},
    {KEY("nand.die_batches", struct nand_part, die_batches, SWITCH, "off"),
     .condition = &interleaves,
     .help = "They start together, as one interleaved command: once its input has crossed the "
             "channel, the chip takes no other until all are done."},
    {KEY("nand.multi_plane", struct nand_part, multi_plane, SWITCH, "off"),
     .help = "Reads, programs or erases at the same page of a die's planes share a cell time."},
    {KEY("nand.multi_plane_same_block", struct nand_part, multi_plane_same_block, SWITCH, "on"),
     .condition = &multi_plane, .help = "They also need the same block number."},
    {KEY("nand.copy_back", struct nand_part, copy_back, SWITCH, "off"),
     .help = "A whole page can move within its plane without crossing the bus."},
    {KEY("nand.copy_back_same_parity", struct nand_part, copy_back_same_parity, SWITCH, "on"),
     .condition = &copy_back, .help = "Only from odd page to odd page, or from even to even."},
    {KEY("nand.cache_read", struct nand_part, cache_read, SWITCH, "off"),
     .help = "A plane reads its next page while the last one crosses the bus."},
    {KEY("nand.cache_program", struct nand_part, cache_program, SWITCH, "off"),
     .help = "A block's next page crosses the bus while the last one is programmed."},
    {KEY("nand.partial_programs", struct nand_part, partial_programs, COUNT, "0"), .is_fixed = true,
     RANGE(0, 254), .help = "How often a programmed page can be added to, as SLC allows."},
    {KEY("nand.page_order", struct nand_part, any_page_order, CHOICE, "ascending"),
     .is_fixed = true, .choice = page_orders,
     .help = "In which a block's pages may be programmed. With any, a hybrid scheme with log "
             "blocks logs only rewrites."},
    {KEY("nand.one_shot_pages", struct nand_part, one_shot_pages, COUNT, "1"), .is_fixed = true,
     RANGE(1, 16),
     .help = "Pages of a block that are programmed together, in one nand.program_time."},
    {KEY("nand.scheduler", struct nand_part, scheduler, CHOICE, "arrival"),
     .chooses = SCHEDULER_POLICY, .policies = die_schedulers,
     .help = "The order in which a die serves its queue."},
    {KEY("nand.max_overtakes", struct nand_part, max_overtakes, COUNT, "16"), RANGE(1, 65536),
     .condition = &reads_first,
     .help =
         "Reads that may pass a die's oldest program or erase, or be served in one suspension."},
    {KEY("nand.rated_erases", struct nand_part, rated_erases, COUNT, "3000"), RANGE(1, 10000000),
     .help = "A block's rated life, which SMART's percentage used is measured against."},
    {KEY("ftl.reserve_blocks", struct nand_part, reserve_blocks, COUNT, "auto"), .is_fixed = true,
     RANGE(1, 65536),
     .help = "Further blocks in each plane, to replace bad ones. When a plane has none left, the "
             "drive turns read-only. Auto is the factory's bad blocks and 2% more, at least 8."},
    {KEY("controller.issue", struct nand_part, issues_in_order, CHOICE, "queued"), .choice = issues,
     .help = "With in-order, a host operation is issued to flash only once the one before has "
             "started."},
    {KEY("fault.factory_bad_blocks", struct nand_part, faults.factory_bad_blocks, SHARE, "0%"),
     .is_fixed = true, RANGE(0, WHOLE / 2),
     .help = "The share of each plane's blocks that is bad from the start, rounded up."},
    {KEY("fault.program_failures", struct nand_part, faults.program_failures, SHARE, "0%"),
     RANGE(0, WHOLE),
     .help = "Programs that fail. The block is replaced, and its pages are copied over."},
    {KEY("fault.erase_failures", struct nand_part, faults.erase_failures, SHARE, "0%"),
     RANGE(0, WHOLE), .help = "Erases that fail. The block is replaced."},
    {KEY("fault.wear_out", struct nand_part, faults.wear_out, COUNT, "0"), RANGE(0, 10000000),
     .help = "Erases after which a block fails, give or take a fifth; 0 is never."},
    {KEY("fault.failing_block", struct nand_part, faults.failing_block, COUNT, "none"),
     RANGE(0, MOST),
     .help = "A block that fails when it is half programmed. Block 0 of every plane is numbered "
             "first."},
    {KEY("fault.read_retries", struct nand_part, faults.read_retries, COUNT, "0"), RANGE(0, 100),
     .help = "Further cell reads that a page needs at nand.rated_erases; they grow in proportion "
             "to wear."},
    {KEY("fault.read_failures", struct nand_part, faults.read_failures, SHARE, "0%"),
     RANGE(0, WHOLE),
     .help = "Programmed pages that nobody can read: not the host, nor GC, nor the map."},
    {0},
};

const struct module nand_module = {.keys = keys, .keys_size = sizeof(struct nand_part)};
