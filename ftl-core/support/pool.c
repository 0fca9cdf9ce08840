/* SPDX-License-Identifier: MIT */
#include "support/pool.h"

#include "support/memory.h"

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
