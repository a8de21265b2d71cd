/* SPDX-License-Identifier: BSD-3-Clause */
/* A free list of equal items that grows in chunks, which may be registered. */
#pragma once

#include "base/compiler.h"
#include "device/device.h"

/* The first member of every item. */
struct tw_pool_item {
    struct tw_pool_item *next;
    uint32_t lkey; /* covers the item, in a registered pool */
};

struct tw_pool {
    struct tw_pool_item *free; /* last in, first out, so that items stay in the cache */
    size_t item_size;
    struct tw_device *device; /* NULL: not registered */
    struct tw_pool_chunk *chunks;
};

void tw_pool_init(struct tw_pool *pool, size_t item_size, struct tw_device *device);
/* Items that are still out go with it. */
void tw_pool_destroy(struct tw_pool *pool);

/* Logs the cause if it fails. */
bool tw_pool_grow(struct tw_pool *pool);

/* Sees to it that an item is free. False without memory. */
TW_INLINE bool tw_pool_reserve(struct tw_pool *pool)
{
    return tw_likely(pool->free) || tw_pool_grow(pool);
}

/* An item must be free. */
TW_INLINE void *tw_pool_take(struct tw_pool *pool)
{
    struct tw_pool_item *item = pool->free;

    pool->free = item->next;
    __builtin_prefetch(item->next, 1);
    return item;
}

/* NULL without memory. */
TW_INLINE void *tw_pool_get(struct tw_pool *pool)
{
    return tw_pool_reserve(pool) ? tw_pool_take(pool) : NULL;
}

TW_INLINE void tw_pool_put(struct tw_pool *pool, struct tw_pool_item *item)
{
    item->next = pool->free;
    pool->free = item;
}
