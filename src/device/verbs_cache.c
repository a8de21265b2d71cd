/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps keys until their memory is unmapped, or the room is needed. */

#include "config.h"

#include "device/verbs.h"

#include <sys/mman.h>
#include <ucm/api/ucm.h>
#include <ucs/memory/rcache.h>
#include <unistd.h>

/* As in UCX's own memory domains. */
#define EVENT_PRIORITY 1000

/* Freed memory that may stay pinned until the next registration. */
#define MAX_UNRELEASED ((size_t)512 << 20)

/* UCS_RCACHE_FLAG_NEED_LRU_LOCK, new in 1.20.1. Earlier releases ignore the bit and always lock. */
#define FLAG_ANY_THREAD UCS_BIT(3)

/* An atomic can do nothing that a remote read and write cannot, so it comes with them. */
static const unsigned rights[TW_VERBS_CACHES] = {
    IBV_ACCESS_LOCAL_WRITE,
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ,
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
        IBV_ACCESS_REMOTE_ATOMIC,
};

struct region {
    ucs_rcache_region_t base;
    struct tw_verbs_key key;
};

static struct tw_verbs_key *key_of(ucs_rcache_region_t *region)
{
    return &tw_container_of(region, struct region, base)->key;
}

static ucs_status_t region_pin(void *context, ucs_rcache_t *regions TW_UNUSED,
                               void *argument TW_UNUSED, ucs_rcache_region_t *region,
                               uint16_t flags TW_UNUSED)
{
    struct tw_verbs_cache *cache = context;

    if (tw_verbs_pin(cache->nic, (void *)region->super.start,
                     region->super.end - region->super.start, cache->access, key_of(region)))
        return UCS_ERR_IO_ERROR;
    key_of(region)->cache = cache;
    return UCS_OK;
}

static void region_unpin(void *context, ucs_rcache_t *regions TW_UNUSED,
                         ucs_rcache_region_t *region)
{
    tw_verbs_unpin(((struct tw_verbs_cache *)context)->nic, key_of(region));
}

static void region_dump(void *context TW_UNUSED, ucs_rcache_t *regions TW_UNUSED,
                        ucs_rcache_region_t *region, char *text, size_t size)
{
    snprintf(text, size, "lkey %#x", key_of(region)->mr.lkey);
}

#if TW_UCX_MINOR >= 18
/* The new region inherits nothing: it gets a key of its own. */
static void region_merge(void *context TW_UNUSED, ucs_rcache_t *regions TW_UNUSED,
                         void *argument TW_UNUSED, ucs_rcache_region_t *region TW_UNUSED)
{
}
#endif

static const ucs_rcache_ops_t region_ops = {
    .mem_reg = region_pin,
    .mem_dereg = region_unpin,
#if TW_UCX_MINOR >= 18
    .merge = region_merge,
#endif
    .dump_region = region_dump,
};

static void cache_open(struct tw_verbs_cache *cache)
{
    const ucs_rcache_params_t params = {
        .region_struct_size = sizeof(struct region),
#if TW_UCX_MINOR < 17
        .alignment = UCS_RCACHE_MIN_ALIGNMENT,
        .max_alignment = getpagesize(),
#endif
        .ucm_events = UCM_EVENT_VM_UNMAPPED,
        .ucm_event_priority = EVENT_PRIORITY,
        .ops = &region_ops,
        .context = cache,
        .flags = UCS_RCACHE_FLAG_PURGE_ON_FORK | FLAG_ANY_THREAD,
        /* Idle entries must leave half of the keys and of the lockable memory for those in use. */
        .max_regions = cache->nic->attr.max_mr / (2 * TW_VERBS_CACHES),
        .max_size = tw_locked_memory_limit() / (2 * TW_VERBS_CACHES),
        .max_unreleased = MAX_UNRELEASED,
    };

    if (ucs_rcache_create(&params, cache->nic->device.name, NULL, &cache->regions) != UCS_OK)
        cache->regions = NULL;
}

void tw_verbs_caches_open(struct tw_verbs_nic *nic)
{
    for (size_t i = 0; i < TW_VERBS_CACHES; i++) {
        nic->caches[i] = (struct tw_verbs_cache){.nic = nic, .access = rights[i]};
        cache_open(&nic->caches[i]);
    }
}

void tw_verbs_caches_close(struct tw_verbs_nic *nic)
{
    for (size_t i = 0; i < TW_VERBS_CACHES; i++)
        if (nic->caches[i].regions)
            ucs_rcache_destroy(nic->caches[i].regions);
}

static ucs_rcache_t *regions_for(const struct tw_verbs_nic *nic, unsigned access)
{
    if (access & IBV_ACCESS_REMOTE_WRITE)
        access |= IBV_ACCESS_REMOTE_ATOMIC;
    for (size_t i = 0; i < TW_VERBS_CACHES; i++)
        if (rights[i] == access)
            return nic->caches[i].regions;
    return NULL;
}

struct tw_verbs_key *tw_verbs_cache_get(struct tw_verbs_nic *nic, void *address, size_t length,
                                        unsigned access)
{
    ucs_rcache_t *regions = regions_for(nic, access);
    ucs_rcache_region_t *region;

    if (!regions)
        return NULL;

    const ucs_status_t status = ucs_rcache_get(regions, address, length,
#if TW_UCX_MINOR >= 17
                                               UCS_RCACHE_MIN_ALIGNMENT,
#endif
                                               PROT_READ | PROT_WRITE, NULL, &region);

    return status == UCS_OK ? key_of(region) : NULL;
}

void tw_verbs_cache_put(struct tw_verbs_key *key)
{
    ucs_rcache_region_put(key->cache->regions, &tw_container_of(key, struct region, key)->base);
}
