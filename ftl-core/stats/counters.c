/* SPDX-License-Identifier: MIT */
#include "stats/counters.h"

#include "drive.h"

#include <string.h>

const char *counted_op_name(ftl_op op)
{
    static const char *const names[COUNTED_OPS] = {"read", "write", "trim", "flush",
                                                   "write_zeroes"};
    return names[op];
}

const char *cause_name(ftl_cause cause)
{
    static const char *const names[CAUSES] = {"cell", "bus",    "host_io",    "gc",
                                              "map",  "buffer", "controller", "link"};
    return names[cause];
}

void counters_add_request(ftl_drive *drive, const ftl_request *request,
                          const ftl_completion *completion)
{
    struct counters *counters = &drive->counters;
    /* Failed requests and formats keep the drive busy too, so the window includes them. */
    counters->first_arrival_ns = min_u64(counters->first_arrival_ns, completion->arrival_ns);
    counters->last_completion_ns = completion->completion_ns;
    if (request->op >= COUNTED_OPS)
        return;
    struct host_counters *host = &counters->host[request->op];
    if (completion->status != FTL_OK) {
        host->errors++;
        drive->health.media_errors += completion->status == FTL_UNREADABLE;
        return;
    }
    host->bytes += request->size_bytes;
    histogram_add(&host->latency_ns, completion->completion_ns - completion->arrival_ns);
    for (int cause = 0; cause < CAUSES; cause++)
        host->causes_ns[cause] += completion->causes_ns[cause];
    if (drive->activity)
        details_add_request(drive, request, completion);

    drive->health.requests[request->op]++;
    drive->health.bytes[request->op] += request->size_bytes;
    drive->health.unaligned_writes +=
        request->op == FTL_WRITE && request->offset_bytes % drive->settings->ftl.unit_bytes != 0;
}

static uint64_t served_ns(const struct server *server, uint64_t now_ns)
{
    return server->busy_ns - (max_u64(server->free_at_ns, now_ns) - now_ns);
}

void counters_sample_usage(const ftl_drive *drive, struct usage *usage)
{
    uint64_t now_ns = engine_now(&drive->engine);
    usage->at_ns = now_ns;
    drive_sample_dies(drive, usage->dies_ns);
    usage->channels_ns = usage->cores_ns = 0;
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
        usage->channels_ns += busy_ns(&drive->flash.array.all_channels, traffic, now_ns);
    for (uint64_t core = 0; core < drive->settings->controller.cores; core++)
        usage->cores_ns += served_ns(&drive->front.cores[core], now_ns);
    usage->hardware_ns = drive->scheme->hardware ? served_ns(drive->scheme->hardware, now_ns) : 0;
    usage->link_ns[TO_HOST] = served_ns(&drive->front.link[TO_HOST], now_ns);
    usage->link_ns[FROM_HOST] = served_ns(&drive->front.link[FROM_HOST], now_ns);
}

void counters_carry_usage(ftl_drive *drive, const struct usage *before)
{
    struct usage *samples[] = {&drive->counters.usage_at_start, &drive->counters.usage_at_end};
    for (size_t index = 0; index < COUNT_OF(samples); index++) {
        samples[index]->cores_ns -= before->cores_ns;
        samples[index]->hardware_ns -= before->hardware_ns;
        samples[index]->link_ns[TO_HOST] -= before->link_ns[TO_HOST];
        samples[index]->link_ns[FROM_HOST] -= before->link_ns[FROM_HOST];
    }
}

void counters_start(ftl_drive *drive)
{
    struct counters *counters = &drive->counters;
    counters->has_started = true;
    counters->first_arrival_ns = TIME_NEVER;
    counters_sample_usage(drive, &counters->usage_at_start);
    counters->usage_at_end = counters->usage_at_start;
    details_start(drive);
}

void counters_clear(ftl_drive *drive)
{
    pause_destroy(drive->pause);
    drive->pause = NULL;
    memset(&drive->counters, 0, sizeof drive->counters);
    nand_array_reset_counters(&drive->flash.array);
    activity_start(drive->activity, engine_now(&drive->engine));
    if (drive->front.outstanding > 0)
        counters_start(drive);
}

void ftl_reset_counters(ftl_drive *drive)
{
    drive_finish_ageing(drive);
    counters_clear(drive);
    if (drive->recorder.file)
        recorder_add_mark(&drive->recorder, "reset", engine_now(&drive->engine));
}
