/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * In real time the host adds delay: a command waits for QEMU to fetch it, and its completion for
 * a timer. The drive's own figures leave that out, so it is measured here.
 */
#include "qemu/osdep.h"

#include "qemu/error-report.h"
#include "system/cpu-timers.h"

#include "device.h"

enum { TOLERATED_PERCENT = 10 }; /* of the drive's own latency */

void nvme_ftl_lateness_add(NvmeFtlLateness *lateness, uint64_t fetch_delay_ns,
                           const ftl_completion *completion)
{
    if (icount_enabled()) {
        return;
    }
    uint64_t late_ns = fetch_delay_ns + nvme_ftl_now_ns() - completion->completion_ns;

    lateness->requests++;
    lateness->drive_ns += completion->completion_ns - completion->arrival_ns;
    lateness->total_ns += late_ns;
    lateness->max_ns = MAX(lateness->max_ns, late_ns);
    lateness->by_bit_length[64 - clz64(late_ns | 1) - 1]++;
}

/* The least power of two that this share of the requests were less late than, or the maximum. */
static uint64_t bound_ns(const NvmeFtlLateness *lateness, unsigned percent)
{
    uint64_t seen = 0;

    for (unsigned bit = 0; bit < ARRAY_SIZE(lateness->by_bit_length) - 1; bit++) {
        seen += lateness->by_bit_length[bit];
        if (seen * 100 >= lateness->requests * percent) {
            return MIN(UINT64_C(2) << bit, lateness->max_ns);
        }
    }
    return lateness->max_ns;
}

static uint64_t mean_ns(const NvmeFtlLateness *lateness, uint64_t total_ns)
{
    return total_ns / MAX(lateness->requests, 1);
}

char *nvme_ftl_lateness_json(const NvmeFtlLateness *lateness)
{
    return g_strdup_printf("{\"requests\": %" PRIu64 ", \"drive_mean_ns\": %" PRIu64
                           ", \"mean_ns\": %" PRIu64 ", \"p50_at_most_ns\": %" PRIu64
                           ", \"p99_at_most_ns\": %" PRIu64 ", \"max_ns\": %" PRIu64 "}\n",
                           lateness->requests, mean_ns(lateness, lateness->drive_ns),
                           mean_ns(lateness, lateness->total_ns), bound_ns(lateness, 50),
                           bound_ns(lateness, 99), lateness->max_ns);
}

void nvme_ftl_lateness_warn(const NvmeFtlLateness *lateness, const char *serial)
{
    if (lateness->total_ns * 100 > lateness->drive_ns * TOLERATED_PERCENT) {
        error_printf("nvme-ftl: warning: the host could not keep up with drive %s: it added "
                     "%.1f us to a mean latency of %.1f us. Exact time adds nothing.\n",
                     serial, (double)mean_ns(lateness, lateness->total_ns) / SCALE_US,
                     (double)mean_ns(lateness, lateness->drive_ns) / SCALE_US);
    }
}
