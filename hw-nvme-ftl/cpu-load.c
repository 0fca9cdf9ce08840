/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How busy the guest's CPUs were, under the exact clock, from the first counted request to the last
 * completion. A CPU is busy for the instructions that it runs, so a skipped wait is not work.
 */
#include "qemu/osdep.h"

#include "accel/tcg/icount-waits.h"
#include "hw/core/cpu.h"

#include "device.h"

void nvme_ftl_sample_cpu_load(NvmeFtl *device)
{
    NvmeFtlCpuLoad *load = &device->cpu_load;
    CPUState *cpu;

    if (!device->cpu_load_file.is_open || device->pause.is_paused) {
        return;
    }
    uint64_t now_ns = nvme_ftl_now_ns();
    uint64_t drive_ns = ftl_health(device->drive, FTL_HEALTH_BUSY_NS);

    if (load->is_counting) {
        load->time_ns += now_ns - load->sampled_ns;
        load->drive_busy_ns += drive_ns - load->sampled_drive_ns;
        load->skipped_ns += icount_skipped_ns() - load->sampled_skipped_ns;
    }
    CPU_FOREACH(cpu)
    {
        int index = cpu->cpu_index;

        if (index < NVME_FTL_MOST_COUNTED_CPUS) {
            int64_t executed = icount_executed_by(cpu);

            load->executed[index] += load->is_counting ? executed - load->sampled[index] : 0;
            load->sampled[index] = executed;
        }
    }
    load->sampled_ns = now_ns;
    load->sampled_drive_ns = drive_ns;
    load->sampled_skipped_ns = icount_skipped_ns();
    load->is_counting = true;
}

char *nvme_ftl_cpu_load_json(const NvmeFtlCpuLoad *load)
{
    GString *text = g_string_new(NULL);
    CPUState *cpu;

    g_string_printf(text,
                    "{\"time_ns\": %" PRIu64 ", \"drive_busy_ns\": %" PRIu64
                    ", \"skipped_ns\": %" PRIu64 ", \"busy_ns\": [",
                    load->time_ns, load->drive_busy_ns, load->skipped_ns);
    CPU_FOREACH(cpu)
    {
        if (cpu->cpu_index < NVME_FTL_MOST_COUNTED_CPUS) {
            g_string_append_printf(text, "%s%" PRId64, cpu == first_cpu ? "" : ", ",
                                   icount_to_cpu_ns(load->executed[cpu->cpu_index]));
        }
    }
    g_string_append(text, "]}\n");
    return g_string_free(text, false);
}
