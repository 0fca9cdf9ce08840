/* SPDX-License-Identifier: MIT */
/* Objects of one size, recycled. A pool only grows, so a steady drive allocates nothing. */
#ifndef FTL_POOL_H
#define FTL_POOL_H

#include <stddef.h>

struct pool_link {
    struct pool_link *next;
};

struct pool {
    size_t object_bytes;
    struct pool_link *free, *slabs;
};

void pool_init(struct pool *pool, size_t object_bytes);

/* Releases every object, in use or not. */
void pool_destroy(struct pool *pool);

void pool_grow(struct pool *pool);

/* Visits each object that is in use. That takes time by the pool's size, and must not change it. */
void pool_visit_taken(const struct pool *pool, void (*visit)(void *object, void *context),
                      void *context);

/* The object is not cleared. Past its first pointer, it holds what its last user left. */
static inline void *pool_take(struct pool *pool)
{
    if (!pool->free)
        pool_grow(pool);
    struct pool_link *object = pool->free;
    pool->free = object->next;
    return object;
}

static inline void pool_give(struct pool *pool, void *object)
{
    ((struct pool_link *)object)->next = pool->free;
    pool->free = object;
}

#endif
