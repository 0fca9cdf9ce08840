/* SPDX-License-Identifier: MIT */
/* Allocation that never returns NULL. */
#ifndef SUPPORT_MEMORY_H
#define SUPPORT_MEMORY_H

#include <stddef.h>
#include <stdint.h>

/* Zeroed; release with free(). */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* A zeroed array that takes memory only where it is written, so an empty drive costs nothing. */
void *table_create(size_t count, size_t size) __attribute__((returns_nonnull));
void table_destroy(void *table);

/* table_map() needs the file to have this much before the table, from a multiple of 64 KiB. */
#define TABLE_HEADER_BYTES 64

/*
 * A table of at least 1 MiB that starts as the file's bytes from `offset` + TABLE_HEADER_BYTES.
 * They are read as they are used, and no change reaches the file. Returns NULL if it cannot be
 * mapped.
 */
void *table_map(int fd, uint64_t offset, size_t bytes);

/* Says that all of the table is about to be written, which makes huge pages worth their memory. */
void table_expect_full(void *table);

/* Says that the table is used at random. If it is small, huge pages save more than they cost. */
void table_expect_scattered(void *table);

static inline void prefetch_memory(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile(""); /* or GCC drops calls to a function that does nothing else */
}

#endif
