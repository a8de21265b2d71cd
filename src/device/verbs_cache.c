/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The registration cache. Up to UCX 1.15, some or all of UCP's protocols register a buffer for each
 * message and count on the memory domain to cache; later ones keep the keys themselves.
 */

#include "config.h"

#include "device/verbs.h"

#if TW_UCX_MINOR < 16

#include <sys/mman.h>
#include <ucm/api/ucm.h>
#include <ucs/memory/rcache.h>
#include <unistd.h>

/* UCP's own cache, at 500, holds keys of this one and must hear of an unmapping first. */
#define EVENT_PRIORITY 1000

/* Freed memory that may stay pinned until the next registration. */
#define MAX_UNRELEASED ((size_t)512 << 20)

struct region {
    ucs_rcache_region_t base;
    struct tw_verbs_key key;
};

static struct tw_verbs_key *key_of(ucs_rcache_region_t *region)
{
    return &tw_container_of(region, struct region, base)->key;
}

static ucs_status_t region_pin(void *nic, ucs_rcache_t *cache TW_UNUSED, void *argument TW_UNUSED,
                               ucs_rcache_region_t *region, uint16_t flags TW_UNUSED)
{
    key_of(region)->cached = true;
    if (tw_verbs_pin(nic, (void *)region->super.start, region->super.end - region->super.start,
                     TW_VERBS_CACHED_ACCESS, key_of(region)))
        return UCS_ERR_IO_ERROR;
    return UCS_OK;
}

static void region_unpin(void *nic, ucs_rcache_t *cache TW_UNUSED, ucs_rcache_region_t *region)
{
    tw_verbs_unpin(nic, key_of(region));
}

static void region_dump(void *nic TW_UNUSED, ucs_rcache_t *cache TW_UNUSED,
                        ucs_rcache_region_t *region, char *text, size_t size)
{
    snprintf(text, size, "lkey %#x", key_of(region)->mr.lkey);
}

void tw_verbs_cache_open(struct tw_verbs_nic *nic)
{
    static const ucs_rcache_ops_t ops = {region_pin, region_unpin, region_dump};
    const ucs_rcache_params_t params = {
        .region_struct_size = sizeof(struct region),
        .alignment = UCS_RCACHE_MIN_ALIGNMENT,
        .max_alignment = sysconf(_SC_PAGESIZE),
        .ucm_events = UCM_EVENT_VM_UNMAPPED,
        .ucm_event_priority = EVENT_PRIORITY,
        .ops = &ops,
        .context = nic,
        .flags = UCS_RCACHE_FLAG_PURGE_ON_FORK,
        /* Idle entries must leave keys and lockable memory for those in use. */
        .max_regions = nic->attr.max_mr / 2,
        .max_size = tw_locked_memory_limit() / 2,
        .max_unreleased = MAX_UNRELEASED,
    };

    if (ucs_rcache_create(&params, nic->device.name, NULL, &nic->cache) != UCS_OK)
        nic->cache = NULL;
}

void tw_verbs_cache_close(struct tw_verbs_nic *nic)
{
    if (nic->cache)
        ucs_rcache_destroy(nic->cache);
}

const char *tw_verbs_cache_name(const struct tw_verbs_nic *nic)
{
    return nic->cache ? "UCX's, in the memory domain" : "none, because UCX's memory hooks are off";
}

struct tw_verbs_key *tw_verbs_cache_get(struct tw_verbs_nic *nic, void *address, size_t length)
{
    ucs_rcache_region_t *region;

    if (!nic->cache || ucs_rcache_get(nic->cache, address, length, PROT_READ | PROT_WRITE, NULL,
                                      &region) != UCS_OK)
        return NULL;
    return key_of(region);
}

void tw_verbs_cache_put(struct tw_verbs_nic *nic, struct tw_verbs_key *key)
{
    ucs_rcache_region_put(nic->cache, &tw_container_of(key, struct region, key)->base);
}

#else

void tw_verbs_cache_open(struct tw_verbs_nic *nic TW_UNUSED)
{
}

void tw_verbs_cache_close(struct tw_verbs_nic *nic TW_UNUSED)
{
}

const char *tw_verbs_cache_name(const struct tw_verbs_nic *nic TW_UNUSED)
{
    return "UCP's";
}

struct tw_verbs_key *tw_verbs_cache_get(struct tw_verbs_nic *nic TW_UNUSED, void *address TW_UNUSED,
                                        size_t length TW_UNUSED)
{
    return NULL;
}

void tw_verbs_cache_put(struct tw_verbs_nic *nic TW_UNUSED, struct tw_verbs_key *key TW_UNUSED)
{
}

#endif
