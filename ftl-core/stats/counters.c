/* SPDX-License-Identifier: MIT */
#include "stats/counters.h"

#include "drive.h"
#include "media/bad_blocks.h"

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
    if (request->op >= COUNTED_OPS)
        return;
    struct counters *counters = &drive->counters;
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
    counters->first_arrival_ns = min_u64(counters->first_arrival_ns, completion->arrival_ns);
    counters->last_completion_ns = completion->completion_ns;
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

void ftl_reset_counters(ftl_drive *drive)
{
    drive_finish_ageing(drive);
    memset(&drive->counters, 0, sizeof drive->counters);
    nand_array_reset_counters(&drive->flash.array);
    activity_start(drive->activity, engine_now(&drive->engine));
    if (drive->front.outstanding > 0)
        counters_start(drive);
    if (drive->recorder.file)
        recorder_add_reset(&drive->recorder, engine_now(&drive->engine));
}

uint64_t ftl_health(ftl_drive *drive, ftl_health_item item)
{
    drive_finish_ageing(drive);
    const struct health *health = &drive->health;
    const struct settings *settings = drive->settings;
    const struct flash *flash = &drive->flash;
    struct scheme_status status = drive->scheme->type->status(drive->scheme);
    uint64_t used_units =
        status.mapped_units - min_u64(drive->trim_log.regions_on_flash, status.mapped_units);
    uint64_t busy_now_ns =
        drive->front.outstanding ? engine_now(&drive->engine) - drive->front.changed_ns : 0;
    const uint64_t items[] = {
        [FTL_HEALTH_HOST_READS] = health->requests[FTL_READ],
        [FTL_HEALTH_HOST_WRITES] = health->requests[FTL_WRITE],
        [FTL_HEALTH_HOST_BYTES_READ] = health->bytes[FTL_READ],
        [FTL_HEALTH_HOST_BYTES_WRITTEN] = health->bytes[FTL_WRITE],
        [FTL_HEALTH_MEDIA_BYTES_READ] = flash->read_bytes,
        [FTL_HEALTH_MEDIA_BYTES_WRITTEN] =
            flash->programmed_pages * flash->units_per_page * settings->ftl.unit_bytes,
        [FTL_HEALTH_UNALIGNED_WRITES] = health->unaligned_writes,
        [FTL_HEALTH_BUSY_NS] = health->busy_ns + busy_now_ns,
        [FTL_HEALTH_USED_BYTES] =
            min_u64(used_units, settings->host_units) * settings->ftl.unit_bytes,
        [FTL_HEALTH_BLOCKS] = nand_block_count(&settings->nand),
        [FTL_HEALTH_FREE_BLOCKS] = status.free_blocks,
        [FTL_HEALTH_MIN_ERASES] = item == FTL_HEALTH_MIN_ERASES ? cells_wear(&flash->cells).min : 0,
        [FTL_HEALTH_MAX_ERASES] = flash->cells.max_erases,
        [FTL_HEALTH_TOTAL_ERASES] = flash->cells.total_erases,
        [FTL_HEALTH_RATED_ERASES] = settings->nand.rated_erases,
        [FTL_HEALTH_POWER_CUTS] = health->power_cuts,
        [FTL_HEALTH_POWER_CYCLES] = health->power_cycles,
        [FTL_HEALTH_POWER_ON_NS] = health->earlier_power_on_ns + engine_now(&drive->engine),
        [FTL_HEALTH_MEDIA_ERRORS] = health->media_errors,
        [FTL_HEALTH_BAD_BLOCKS] = flash->cells.bad_blocks,
        [FTL_HEALTH_GROWN_BAD_BLOCKS] = bad_blocks_grown(flash),
        [FTL_HEALTH_SPARE_PERCENT] = bad_blocks_spare_percent(flash),
        [FTL_HEALTH_READ_ONLY] = flash->cells.is_reserve_spent,
        [FTL_HEALTH_READ_RETRIES] = flash->array.read_retries,
    };
    return (size_t)item < COUNT_OF(items) ? items[item] : 0;
}
