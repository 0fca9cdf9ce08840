/* SPDX-License-Identifier: MIT */
#include "support/pool.h"

#include "support/memory.h"

#include <stdint.h>
#include <stdlib.h>

#define OBJECTS_PER_SLAB 64

void pool_init(struct pool *pool, size_t object_bytes)
{
    *pool = (struct pool){.object_bytes = object_bytes};
}

void pool_destroy(struct pool *pool)
{
    while (pool->slabs) {
        struct pool_link *slab = pool->slabs;
        pool->slabs = slab->next;
        free(slab);
    }
    pool->free = NULL;
}

void pool_grow(struct pool *pool)
{
    struct pool_link *slab = allocate(1, sizeof *slab + OBJECTS_PER_SLAB * pool->object_bytes);
    slab->next = pool->slabs;
    pool->slabs = slab;
    for (size_t index = OBJECTS_PER_SLAB; index > 0; index--)
        pool_give(pool, (char *)(slab + 1) + (index - 1) * pool->object_bytes);
}

static int by_address(const void *one, const void *other)
{
    uintptr_t a = *(const uintptr_t *)one, b = *(const uintptr_t *)other;
    return (a > b) - (a < b);
}

void pool_visit_taken(const struct pool *pool, void (*visit)(void *object, void *context),
                      void *context)
{
    size_t count = 0;
    for (const struct pool_link *link = pool->free; link; link = link->next)
        count++;
    uintptr_t *unused = allocate(count + 1, sizeof *unused), *next = unused;
    for (const struct pool_link *link = pool->free; link; link = link->next)
        *next++ = (uintptr_t)link;
    qsort(unused, count, sizeof *unused, by_address);
    for (struct pool_link *slab = pool->slabs; slab; slab = slab->next) {
        for (size_t index = 0; index < OBJECTS_PER_SLAB; index++) {
            char *object = (char *)(slab + 1) + index * pool->object_bytes;
            if (!bsearch(&(uintptr_t){(uintptr_t)object}, unused, count, sizeof *unused,
                         by_address))
                visit(object, context);
        }
    }
    free(unused);
}
