/* SPDX-License-Identifier: BSD-3-Clause */
/* A free list of equal items that grows in chunks, which may be registered. */

#include "proto/pool.h"

#include "port/log.h"

#include <infiniband/verbs.h>
#include <malloc.h>
#include <stdlib.h>

#define CHUNK_SIZE 131072

/* Items join the list about a page at a time, so those never needed take no memory. */
#define BATCH_SIZE 4096

struct tw_pool_chunk {
    struct tw_pool_chunk *next;
    struct tw_mr *mr;
    size_t listed; /* items that have joined the list */
    _Alignas(TW_CACHE_LINE) uint8_t items[];
};

void tw_pool_init(struct tw_pool *pool, size_t item_size, struct tw_device *device)
{
    *pool = (struct tw_pool){.item_size = tw_align_up(item_size, TW_CACHE_LINE), .device = device};
}

void tw_pool_destroy(struct tw_pool *pool)
{
    for (struct tw_pool_chunk *chunk; (chunk = pool->chunks);) {
        pool->chunks = chunk->next;
        if (chunk->mr)
            pool->device->ops->deregister_memory(pool->device, chunk->mr);
        free(chunk);
    }
}

static size_t items_in(const struct tw_pool *pool, size_t size)
{
    return tw_max(size / pool->item_size, 1);
}

static bool add_chunk(struct tw_pool *pool)
{
    const size_t size = items_in(pool, CHUNK_SIZE) * pool->item_size;
    struct tw_pool_chunk *chunk = memalign(TW_CACHE_LINE, sizeof(*chunk) + size);
    struct tw_error error;

    if (!chunk) {
        tw_log_error("cannot allocate %zu bytes of buffers", size);
        return false;
    }
    *chunk = (struct tw_pool_chunk){.next = pool->chunks};
    if (pool->device && !(chunk->mr = pool->device->ops->register_memory(
                              pool->device, chunk->items, size, IBV_ACCESS_LOCAL_WRITE, &error))) {
        tw_log_error("%s", error.text);
        free(chunk);
        return false;
    }
    pool->chunks = chunk;
    return true;
}

TW_COLD bool tw_pool_grow(struct tw_pool *pool)
{
    const size_t count = items_in(pool, CHUNK_SIZE);

    if ((!pool->chunks || pool->chunks->listed == count) && !add_chunk(pool))
        return false;

    struct tw_pool_chunk *chunk = pool->chunks;
    const size_t first = chunk->listed;

    chunk->listed = tw_min(first + items_in(pool, BATCH_SIZE), count);
    for (size_t i = chunk->listed; i-- > first;) {
        struct tw_pool_item *item = (struct tw_pool_item *)(chunk->items + i * pool->item_size);

        item->lkey = chunk->mr ? chunk->mr->lkey : 0;
        tw_pool_put(pool, item);
    }
    return true;
}
