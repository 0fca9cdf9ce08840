/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes the kernel's polling count as idle time under -icount idle=skip.
 *
 * A guest polls by reading its own memory, which QEMU does not see, and one wait for flash is then
 * millions of emulated instructions. So a completion queue without interrupts is covered by a
 * region that passes each access on to the memory, and notices reads of the entry still to come.
 */
#include "qemu/osdep.h"

#include "exec/address-spaces.h"
#include "hw/core/cpu.h"
#include "system/cpu-timers.h"

#include "device.h"

struct NvmeFtlPolledQueue {
    Object parent; /* QEMU frees a region's owner only once nothing can reach the region */
    MemoryRegion cover;
    const NvmeCQueue *queue; /* NULL once the cover is off */
    uint8_t *memory;
    QLIST_ENTRY(NvmeFtlPolledQueue) link;
};

#define TYPE_POLLED_QUEUE "nvme-ftl-polled-queue"

/* A driver in user space may work between its polls, so its loop is run in full. */
static bool is_in_kernel(CPUState *cpu)
{
    return cpu && (int64_t)cpu->cc->get_pc(cpu) < 0;
}

static uint64_t read_queue(void *opaque, hwaddr offset, unsigned size)
{
    const NvmeFtlPolledQueue *polled = opaque;

    if (polled->queue && offset / sizeof(NvmeCqe) == polled->queue->tail &&
        is_in_kernel(current_cpu)) {
        icount_note_empty_poll();
    }
    return ldn_le_p(polled->memory + offset, (int)size);
}

static void write_queue(void *opaque, hwaddr offset, uint64_t value, unsigned size)
{
    const NvmeFtlPolledQueue *polled = opaque;

    stn_le_p(polled->memory + offset, (int)size, value);
}

static const MemoryRegionOps cover_ops = {
    .read = read_queue,
    .write = write_queue,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = {.min_access_size = 1, .max_access_size = 8, .unaligned = true},
    .impl = {.min_access_size = 1, .max_access_size = 8, .unaligned = true},
};

/* NULL unless the whole queue is in plain memory, at the address at which the CPU sees it. */
static uint8_t *memory_of(NvmeFtl *device, const NvmeCQueue *queue, uint64_t size_bytes)
{
    MemoryRegionSection found =
        memory_region_find(get_system_memory(), queue->dma_addr, size_bytes);
    uint8_t *memory = NULL;

    if (found.mr && memory_region_is_ram(found.mr) && !found.readonly &&
        int128_get64(found.size) == size_bytes &&
        pci_device_iommu_address_space(PCI_DEVICE(device)) == &address_space_memory) {
        memory = (uint8_t *)memory_region_get_ram_ptr(found.mr) + found.offset_within_region;
    }
    memory_region_unref(found.mr);
    return memory;
}

void nvme_ftl_notice_polling(NvmeFtl *device, const NvmeCQueue *queue)
{
    uint64_t size_bytes = queue->size * sizeof(NvmeCqe);
    NvmeFtlPolledQueue *polled;

    if (queue->irq_enabled || !icount_enabled() || !icount_vcpu_warps()) {
        return;
    }
    QLIST_FOREACH (polled, &device->polled_queues, link) {
        if (polled->queue == queue) {
            return;
        }
    }
    uint8_t *memory = memory_of(device, queue, size_bytes);
    if (!memory) {
        return;
    }
    polled = (NvmeFtlPolledQueue *)object_new(TYPE_POLLED_QUEUE);
    polled->queue = queue;
    polled->memory = memory;
    memory_region_init_io(&polled->cover, OBJECT(polled), &cover_ops, polled, "cover", size_bytes);
    memory_region_add_subregion_overlap(get_system_memory(), queue->dma_addr, &polled->cover, 1);
    QLIST_INSERT_HEAD(&device->polled_queues, polled, link);
}

void nvme_ftl_forget_polling(NvmeFtl *device)
{
    NvmeFtlPolledQueue *polled;

    while ((polled = QLIST_FIRST(&device->polled_queues))) {
        QLIST_REMOVE(polled, link);
        polled->queue = NULL;
        memory_region_del_subregion(get_system_memory(), &polled->cover);
        object_unref(polled);
    }
}

static const TypeInfo types[] = {{
    .name = TYPE_POLLED_QUEUE,
    .parent = TYPE_OBJECT,
    .instance_size = sizeof(NvmeFtlPolledQueue),
}};

DEFINE_TYPES(types)
