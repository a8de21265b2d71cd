/* SPDX-License-Identifier: BSD-3-Clause */
/* A free list of equal items that grows in chunks, which may be registered. */

#include "proto/pool.h"

#include "port/log.h"

#include <infiniband/verbs.h>
#include <malloc.h>
#include <stdlib.h>

#define CHUNK_SIZE 131072

struct tw_pool_chunk {
    struct tw_pool_chunk *next;
    struct tw_mr *mr;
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

TW_COLD bool tw_pool_grow(struct tw_pool *pool)
{
    const size_t count = tw_max(CHUNK_SIZE / pool->item_size, 1);
    const size_t size = count * pool->item_size;
    struct tw_pool_chunk *chunk = memalign(TW_CACHE_LINE, sizeof(*chunk) + size);
    struct tw_error error;

    if (!chunk) {
        tw_log_error("cannot allocate %zu bytes of buffers", size);
        return false;
    }
    chunk->mr = NULL;
    if (pool->device && !(chunk->mr = pool->device->ops->register_memory(
                              pool->device, chunk->items, size, IBV_ACCESS_LOCAL_WRITE, &error))) {
        tw_log_error("%s", error.text);
        free(chunk);
        return false;
    }
    chunk->next = pool->chunks;
    pool->chunks = chunk;
    for (size_t i = count; i-- > 0;) {
        struct tw_pool_item *item = (struct tw_pool_item *)(chunk->items + i * pool->item_size);

        item->lkey = chunk->mr ? chunk->mr->lkey : 0;
        tw_pool_put(pool, item);
    }
    return true;
}
