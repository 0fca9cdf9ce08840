/* SPDX-License-Identifier: MIT */
/* Allocation that never returns NULL. */
#ifndef SUPPORT_MEMORY_H
#define SUPPORT_MEMORY_H

#include <stddef.h>

/* Zeroed; release with free(). */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* A zeroed array that takes memory only where it is written, so an empty drive costs nothing. */
void *table_create(size_t count, size_t size) __attribute__((returns_nonnull));
void table_destroy(void *table);

/* Says that all of the table is about to be written, which makes huge pages worth their memory. */
void table_expect_full(void *table);

static inline void prefetch_memory(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile(""); /* or GCC drops calls to a function that does nothing else */
}

#endif
