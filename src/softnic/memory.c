/* SPDX-License-Identifier: BSD-3-Clause */
/* The software NIC's table of memory keys. */

#include "softnic/memory.h"

#include "base/clock.h"
#include "softnic/allocation.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <sys/mman.h>

#define TABLE_SIZE  (SN_MAX_KEYS * (sizeof(struct sn_region) + sizeof(uint64_t)))
#define MAPPED_SIZE (TABLE_SIZE + sizeof(struct sn_exposure))
#define FIRST_KEYS  8192 /* their notes fill whole pages of any size */
#define FIRST_INDEX 2    /* index 1 would give 0x100, which the hardware formats use for "no key" */

/* Shorter messages are sent eagerly, so nobody reads their buffers. */
#define SHORTEST_COPIED 8192

static bool make_writable(void *start, size_t size)
{
    return mprotect(start, size, PROT_READ | PROT_WRITE) == 0;
}

static bool grow(struct sn_memory *memory, uint32_t count)
{
    if (count > SN_MAX_KEYS || !make_writable(memory->regions, count * sizeof(*memory->regions)) ||
        !make_writable(memory->notes, count * sizeof(*memory->notes)))
        return false;
    memory->writable = count;
    return true;
}

/*
 * Readers take no lock, so the table never moves. Its unused part is read-only, and so takes no
 * memory even under mlockall.
 */
int sn_memory_init(struct sn_memory *memory, struct tw_error *error)
{
    struct sn_region *regions =
        mmap(NULL, MAPPED_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (regions == MAP_FAILED)
        return tw_fail_errno(error, "cannot map the software NIC's key table");
    *memory = (struct sn_memory){.regions = regions,
                                 .notes = (uint64_t *)(regions + SN_MAX_KEYS),
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .stamp = tw_now() | 1,
                                 .used = FIRST_INDEX,
                                 .exposure = (void *)((char *)regions + TABLE_SIZE)};
    if (!grow(memory, FIRST_KEYS) || !make_writable(memory->exposure, sizeof(*memory->exposure))) {
        tw_error_set_errno(error, "cannot allocate the software NIC's key table");
        sn_memory_destroy(memory);
        return -1;
    }
    madvise(memory->exposure, sizeof(*memory->exposure), MADV_WIPEONFORK);
    return 0;
}

void sn_memory_destroy(struct sn_memory *memory)
{
    munmap(memory->regions, MAPPED_SIZE);
}

static uint32_t take_index(struct sn_memory *memory)
{
    uint32_t index = atomic_exchange(&memory->last_freed, 0);

    if (index != 0)
        return index;
    pthread_mutex_lock(&memory->lock);
    index = memory->first_free;
    if (index != 0)
        memory->first_free = memory->regions[index].next_free;
    else if (memory->used < memory->writable || grow(memory, 2 * memory->writable))
        index = memory->used++;
    pthread_mutex_unlock(&memory->lock);
    return index;
}

void sn_memory_start_copies(struct sn_memory *memory, struct sn_region *copies)
{
    atomic_compare_exchange_strong(&memory->exposure->copies, &(struct sn_region *){NULL}, copies);
}

void sn_memory_stop_copies(struct sn_memory *memory, struct sn_region *copies)
{
    pthread_mutex_lock(&memory->lock);
    atomic_compare_exchange_strong(&memory->exposure->copies, &copies, NULL);
    pthread_mutex_unlock(&memory->lock);
}

void sn_region_copy(struct sn_region *copy, const struct sn_region *region)
{
    atomic_store_explicit(&copy->key, 0, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    copy->address = region->address;
    copy->length = region->length;
    copy->pd = region->pd;
    copy->access = region->access;
    copy->shared_id = region->shared_id;
    atomic_store_explicit(&copy->key, region->key, memory_order_release);
}

/* Needs the lock. Overwrites whichever copy shares the region's entry. */
static void update_copy(struct sn_memory *memory, uint32_t index)
{
    if (memory->exposure->copies)
        sn_region_copy(&memory->exposure->copies[index % SN_KEY_COPIES], &memory->regions[index]);
}

uint32_t sn_memory_register(struct sn_memory *memory, uint32_t pd, uint64_t address,
                            uint64_t length, unsigned access, struct tw_error *error)
{
    if (address + length < address) {
        tw_error_set(error, EINVAL, "%zu bytes at %#zx run past the end of memory", (size_t)length,
                     (size_t)address);
        return 0;
    }
    const uint32_t index = take_index(memory);
    if (index == 0) {
        tw_error_set(error, ENOMEM, "all %u memory keys of the software NIC are in use",
                     memory->used - FIRST_INDEX);
        return 0;
    }

    struct sn_region *region = &memory->regions[index];
    const uint32_t key = index << 8 | ++region->variant;
    region->address = address;
    region->length = length;
    region->pd = pd;
    region->access = access;
    region->stamp = memory->stamp;
    region->is_copied = length >= SHORTEST_COPIED && (access & IBV_ACCESS_REMOTE_READ);
    atomic_store_explicit(&region->key, key, memory_order_release);
    if (region->is_copied) {
        pthread_mutex_lock(&memory->lock);
        update_copy(memory, index);
        pthread_mutex_unlock(&memory->lock);
    }
    return key;
}

/*
 * Needs the lock. The permit of a sink names no key, so the end of any key that covers it revokes
 * it.
 */
static void revoke(const struct sn_memory *memory, const struct sn_revocation *revocation)
{
    for (const struct sn_entrance *at = LIST_FIRST(&memory->exposure->entrances); at;
         at = LIST_NEXT(at, listing))
        sn_gate_revoke(at->gate, revocation);
    for (struct sn_sink *sink = LIST_FIRST(&memory->exposure->sinks); sink;
         sink = LIST_NEXT(sink, listing)) {
        if (!sn_revocation_touches(revocation, sink->address, sink->length))
            continue;
        if (revocation->key == 0)
            sink->is_disowned = true;
        if (sink->permit)
            sn_permit_revoke(sink->permit);
    }
}

void sn_memory_deregister(struct sn_memory *memory, uint32_t key)
{
    struct sn_region *region = &memory->regions[sn_key_index(key)];
    const struct sn_revocation revocation = {region->address, region->length, key};

    if (key == 0 || atomic_load_explicit(&region->key, memory_order_relaxed) != key)
        return;
    atomic_store_explicit(&region->key, 0, memory_order_release);
    pthread_mutex_lock(&memory->lock);
    if (region->is_copied)
        update_copy(memory, sn_key_index(key));

    /* The exchange is also the fence between ending the key and looking for its writers. */
    const uint32_t index = atomic_exchange(&memory->last_freed, sn_key_index(key));

    revoke(memory, &revocation);
    if (index != 0) {
        memory->regions[index].next_free = memory->first_free;
        memory->first_free = index;
    }
    pthread_mutex_unlock(&memory->lock);
}

void sn_memory_disown(struct sn_memory *memory, uint64_t address, uint64_t length)
{
    pthread_mutex_lock(&memory->lock);
    revoke(memory, &(struct sn_revocation){address, length, 0});
    pthread_mutex_unlock(&memory->lock);
}

void sn_memory_add_entrance(struct sn_memory *memory, struct sn_entrance *entrance)
{
    pthread_mutex_lock(&memory->lock);
    LIST_INSERT_HEAD(&memory->exposure->entrances, entrance, listing);
    sn_allocations_list(memory, entrance);
    pthread_mutex_unlock(&memory->lock);
}

void sn_memory_remove_entrance(struct sn_memory *memory, struct sn_entrance *entrance)
{
    pthread_mutex_lock(&memory->lock);
    sn_gate_revoke(entrance->gate, &(struct sn_revocation){0, UINT64_MAX, 0});
    LIST_REMOVE(entrance, listing);
    /* While another port is open, its peers may be using the same pages. */
    if (LIST_EMPTY(&memory->exposure->entrances))
        sn_allocations_sever(memory, entrance->gate);
    pthread_mutex_unlock(&memory->lock);
}

void sn_memory_open_sink(struct sn_memory *memory, struct sn_sink *sink, struct sn_permit *permit,
                         uint64_t offset)
{
    pthread_mutex_lock(&memory->lock);
    if (!sink->is_open)
        LIST_INSERT_HEAD(&memory->exposure->sinks, sink, listing);
    sink->is_open = true;
    sink->permit = permit;
    if (permit)
        sn_permit_grant(permit, sink->address + offset, sink->length - offset);
    pthread_mutex_unlock(&memory->lock);
}

void sn_memory_close_sink(struct sn_memory *memory, struct sn_sink *sink)
{
    pthread_mutex_lock(&memory->lock);
    LIST_REMOVE(sink, listing);
    pthread_mutex_unlock(&memory->lock);
    *sink = (struct sn_sink){0};
}
