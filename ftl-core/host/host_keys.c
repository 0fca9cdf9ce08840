/* SPDX-License-Identifier: MIT */
/* The keys and counters of the host interface. */
#include "host/host.h"

CONDITION(timed_link, struct host_keys, keys->link_bytes_per_second > 0,
          "with a limited host.link_rate");

CHOICES(arbitrations, "arrival", "round-robin", "weighted")

static const struct option keys[] = {
    {KEY("controller.cores", struct host_keys, cores, COUNT, "1"), RANGE(1, 256),
     .help = "Cores that run the firmware."},
    {KEY("controller.command_time", struct host_keys, command_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .help = "Time on one core for each request."},
    {KEY("controller.read_unit_time", struct host_keys, read_unit_ns, TIME, "0"),
     RANGE(0, LONGEST_NS),
     .help = "Time on one core for each map unit of a read beyond its first."},
    {KEY("controller.read_rate", struct host_keys, read_bytes_per_second, RATE, "unlimited"),
     RANGE(1000, FASTEST),
     .help = "The speed at which the controller passes read data on to the link."},
    {KEY("controller.write_time", struct host_keys, write_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .help = "Further time on one core for each write."},
    {KEY("controller.trim_time", struct host_keys, trim_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .help = "Further time on one core for each trim."},
    {KEY("controller.trim_rate", struct host_keys, trim_bytes_per_second, RATE, "unlimited"),
     RANGE(1000000, FASTEST),
     .help = "The speed at which one core unmaps the written data that a trim covers."},
    {KEY("host.link_rate", struct host_keys, link_bytes_per_second, RATE, "unlimited"),
     RANGE(1000, FASTEST), .help = "The speed of the link to the host."},
    {KEY("host.link_duplex", struct host_keys, link_duplex, SWITCH, "on"), .condition = &timed_link,
     .help = "Each direction has the full rate, as in PCIe. If off they share it, as in SATA."},
    {KEY("host.queue_depth", struct host_keys, queue_depth, COUNT, "1024"), RANGE(1, 1 << 20),
     .help = "Requests inside the drive. Later ones wait outside, and the wait is latency."},
    {KEY("host.arbitration", struct host_keys, arbitration, CHOICE, "arrival"),
     .choice = arbitrations,
     .help = "Which request enters when host.queue_depth are inside: the oldest, or each flow's in "
             "turn, one or its weight at a time."},
    {KEY("host.atomic_write_size", struct host_keys, atomic_bytes, BYTES, "0B"),
     RANGE(0, 512 * KIB),
     .help = "A power cut tears no write within an aligned range of this size. 0 promises that of "
             "one sector only."},
    {KEY("host.model", struct host_keys, model, NAME, "auto"),
     .help = "The model name in Identify, of up to 40 characters. With auto it is nvme-ftl and the "
             "scheme."},
    {KEY("fault.unreadable_lba", struct host_keys, unreadable_lba, COUNT, "none"),
     RANGE(0, INT64_MAX),
     .help = "A sector whose first data is unreadable, until the host rewrites or trims it."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    (void)settings;
    const struct host_counters *counters = own;
    put_count(out, "host.read.unmapped", counters->unmapped_reads);
    put_count(out, "flash.read_modify_writes", counters->read_modify_writes);
    put_count(out, "arbitration.contests", counters->choices);
    put_count(out, "host.read.aborted", counters->aborted[FTL_READ]);
    put_count(out, "host.write.aborted", counters->aborted[FTL_WRITE]);
    put_count(out, "host.trim.aborted", counters->aborted[FTL_TRIM]);
    put_count(out, "host.flush.aborted", counters->aborted[FTL_FLUSH]);
    put_count(out, "host.write_zeroes.aborted", counters->aborted[FTL_WRITE_ZEROES]);
    put_count(out, "host.zone_reset.aborted", counters->aborted[FTL_RESET_ZONE]);
    put_count(out, "host.zone_finish.aborted", counters->aborted[FTL_FINISH_ZONE]);
}

const struct module host_module = {
    .keys = keys,
    .keys_size = sizeof(struct host_keys),
    .counters_size = sizeof(struct host_counters),
    .report = report,
};
