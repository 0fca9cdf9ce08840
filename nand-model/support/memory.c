/* SPDX-License-Identifier: MIT */
#include "support/memory.h"

#include "support/fatal.h"
#include "support/numbers.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Smaller tables come from the heap, where sanitizers can guard them. */
#define MAPPED_FROM_BYTES ((size_t)1 << 20)
#define HUGE_FROM_BYTES ((size_t)1 << 22)
#define SMALL_TO_BYTES ((size_t)1 << 24)

static _Noreturn void out_of_memory(size_t count, size_t size)
{
    fatal_host("the host has no memory left for %zu more bytes; use a smaller drive, or "
               "media.data=none",
               count * size);
}

OFF_THE_HOT_PATH void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        out_of_memory(count, size);
    return memory;
}

OFF_THE_HOT_PATH void *reallocate(void *memory, size_t count, size_t size)
{
    memory = reallocarray(memory, count, size);
    if (!memory)
        out_of_memory(count, size);
    return memory;
}

static size_t *header_of(void *table)
{
    return (size_t *)((uint8_t *)table - TABLE_HEADER_BYTES);
}

OFF_THE_HOT_PATH void *table_create(size_t count, size_t size)
{
    size_t bytes = count * size + TABLE_HEADER_BYTES;
    size_t *header;
    if (bytes < MAPPED_FROM_BYTES) {
        header = allocate(1, bytes);
    } else {
        header = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (header == MAP_FAILED)
            out_of_memory(count, size);
        madvise(header, bytes, MADV_NOHUGEPAGE);
    }
    *header = bytes;
    return (uint8_t *)header + TABLE_HEADER_BYTES;
}

void *table_map(int fd, uint64_t offset, size_t bytes)
{
    ENSURE(bytes >= MAPPED_FROM_BYTES);
    size_t *header = mmap(NULL, bytes + TABLE_HEADER_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_NORESERVE, fd, (off_t)offset);
    if (header == MAP_FAILED)
        return NULL;
    *header = bytes + TABLE_HEADER_BYTES;
    return (uint8_t *)header + TABLE_HEADER_BYTES;
}

void table_expect_full(void *table)
{
    if (table && *header_of(table) >= HUGE_FROM_BYTES)
        madvise(header_of(table), *header_of(table), MADV_HUGEPAGE);
}

void table_expect_scattered(void *table)
{
    if (*header_of(table) <= SMALL_TO_BYTES)
        table_expect_full(table);
}

void table_destroy(void *table)
{
    if (!table)
        return;
    size_t *header = header_of(table);
    if (*header < MAPPED_FROM_BYTES)
        free(header);
    else
        munmap(header, *header);
}
