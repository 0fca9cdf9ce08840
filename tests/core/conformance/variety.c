/* SPDX-License-Identifier: MIT */
/* Host interfaces and NAND parts that every scheme is tried with. */
#include "conformance/model.h"

#include <string.h>

static const char *const host_interfaces[] = {
    "",
    "buffer.size=3KiB",
    "buffer.size=40KiB buffer.hold=90% buffer.idle_time=5ms host.queue_depth=5",
    "buffer.size=24KiB host.link_rate=50MB/s controller.cores=3 controller.command_time=7us",
    "buffer.size=24KiB buffer.protected=on host.link_rate=50MB/s controller.command_time=7us",
    ("host.link_rate=20MB/s host.link_duplex=off controller.command_time=1us "
     "controller.issue=in-order"),
    ("buffer.size=24KiB flush.time=200us flush.fua_time=1ms controller.write_time=3us "
     "controller.trim_time=70us controller.trim_rate=100MB/s"),
    ("read_cache.size=40KiB read_cache.ahead=8KiB controller.read_unit_time=2us "
     "controller.read_rate=30MB/s"),
};

static const char *const parts[] = {
    "",
    "nand.multi_plane=on nand.command_time=300ns nand.scheduler=reads-first",
    ("nand.multi_plane=on nand.multi_plane_same_block=off nand.copy_back=on nand.cache_read=on "
     "nand.cache_program=on"),
    ("nand.die_interleave=off nand.copy_back=on nand.copy_back_same_parity=off "
     "nand.cache_program=on"),
    ("nand.bits_per_cell=3 nand.read_time_2=70us nand.program_time_2=900us nand.time_variation=30% "
     "nand.erase_suspend=on nand.program_suspend=on nand.resume_time=5us nand.max_overtakes=3 "
     "nand.multi_plane=on nand.copy_back=on nand.cache_read=on nand.cache_program=on"),
    "nand.read_time=0 nand.program_time=0 nand.erase_time=0 nand.bus_rate=unlimited",
    ("nand.multi_plane=on nand.copy_back=on nand.cache_program=on ftl.reserve_blocks=500 "
     "fault.factory_bad_blocks=10% fault.program_failures=1% fault.erase_failures=3% "
     "fault.read_retries=100"),
};

const char *any_host_interface(uint64_t *random)
{
    return PICK(random, host_interfaces);
}

const char *any_part(uint64_t *random)
{
    return PICK(random, parts);
}

const char *any_part_without_copy_back(uint64_t *random)
{
    static char part[MAX_SETTINGS];
    snprintf(part, sizeof part, "%s", any_part(random));
    for (char *word; (word = strstr(part, "nand.copy_back"));)
        memset(word, ' ', strcspn(word, " "));
    return part;
}
