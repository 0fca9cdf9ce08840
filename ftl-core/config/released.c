/* SPDX-License-Identifier: MIT */
#include "config/released.h"

#include <stddef.h>

/* clang-format off */
const char *const released_keys[] = {
    "nand.channels", "nand.ways", "nand.dies", "nand.planes", "nand.blocks", "nand.pages",
    "nand.page_size", "nand.oob_size", "nand.read_time", "nand.program_time", "nand.erase_time",
    "nand.bits_per_cell", "nand.read_time_2", "nand.read_time_3", "nand.read_time_4",
    "nand.program_time_2", "nand.program_time_3", "nand.program_time_4", "nand.time_variation",
    "nand.erase_suspend", "nand.program_suspend", "nand.suspend_time", "nand.resume_time",
    "nand.max_suspensions", "nand.command_time", "nand.bus_rate", "nand.die_interleave",
    "nand.multi_plane", "nand.multi_plane_same_block", "nand.copy_back",
    "nand.copy_back_same_parity", "nand.cache_read", "nand.cache_program", "nand.partial_programs",
    "nand.one_shot_pages", "nand.scheduler", "nand.max_overtakes", "nand.rated_erases",
    "ftl.scheme", "ftl.spare", "ftl.capacity", "ftl.map_unit", "ftl.allocation", "ftl.split",
    "ftl.block_choice", "ftl.reserve_blocks", "gc.policy", "gc.choices", "gc.span", "gc.step_pages",
    "gc.foreground_blocks", "gc.background_blocks", "gc.idle_blocks", "gc.idle_time", "gc.pacing",
    "gc.wear_spread", "slc.blocks", "slc.read_time", "slc.program_time", "map.cache_size",
    "map.first_level_size", "map.line_entries", "map.ways", "map.page_size", "map.blocks",
    "dftl.batch", "dftl.hit_time", "dftl.miss_time", "dftl.flush_time", "dftl.scan_time",
    "cdftl.hit_time", "cdftl.second_hit_time", "cdftl.miss_time", "cdftl.flush_time",
    "cdftl.scan_time", "lsftl.log_share", "lsftl.appends", "lsftl.ecc_size", "lsftl.hit_time",
    "lsftl.miss_time", "lsftl.flush_time", "lsftl.scan_time", "fmmu.low_watermark",
    "fmmu.high_watermark", "fmmu.hit_time", "fmmu.second_hit_time", "fmmu.miss_time",
    "fmmu.flush_time", "hybrid.log_blocks", "hybrid.sequential_logs", "hybrid.flush_pages",
    "kast.associativity", "superblock.blocks", "superblock.log_blocks", "vbp-fast.channels",
    "vbp-fast.gc_threshold", "vbp-fast.idle_time", "buffer.size", "buffer.hold", "buffer.idle_time",
    "buffer.protected", "controller.cores", "controller.command_time", "controller.issue",
    "host.lba_size", "host.link_rate", "host.link_duplex", "host.queue_depth", "media.data",
    "fault.factory_bad_blocks", "fault.program_failures", "fault.erase_failures", "fault.wear_out",
    "fault.failing_block", "fault.read_retries", "fault.read_failures", "fault.unreadable_lba",
    "fault.wrong_map_entry", NULL,
};

const char *const released_figures[] = {
    "virtual_ns", "host.read.requests", "host.read.bytes", "host.read.iops", "host.read.errors",
    "host.read.unmapped", "host.", "flash.reads", "flash.programs", "flash.erases",
    "flash.multiplane_ops", "flash.write_amplification", "flash.copy_backs",
    "flash.partial_programs", "flash.work_ns", "flash.read_modify_writes", "flash.spills",
    "flash.suspensions", "flash.hidden_erases", "flash.erases_per_chip.", "gc.runs",
    "gc.moved_units", "gc.free_blocks", "map.hits", "map.misses", "map.loads", "map.updates",
    "map.ram_bytes", "map.entry_bits", "map.hit_ratio", "map.second_level_hits",
    "map.merged_misses", "map.stalls", "map.appends", "map.gc_runs", "map.gc_moved_pages",
    "map.time_share", "map.time_ns.", "map.entries_per_update.", "merges.", "wear.", "slc.",
    "buffer.", "parallelism.", "utilisation.", "faults.", "recovery.", NULL,
};
/* clang-format on */
