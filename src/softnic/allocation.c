/* SPDX-License-Identifier: BSD-3-Clause */
/* Allocates memory that peers can map, and keeps the ports' lists of it. */

#include "softnic/allocation.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

static void copy_entry(const struct sn_entrance *to, const struct sn_exports *from, uint32_t index)
{
    sn_region_copy(&to->exports->regions[index], &from->regions[index]);
    atomic_store(&to->exports->used, atomic_load(&from->used));
    atomic_store(to->has_exports, true);
}

void sn_allocations_list(const struct sn_memory *memory, const struct sn_entrance *entrance)
{
    for (uint32_t i = 0; i < memory->exposure->exports.used; i++)
        copy_entry(entrance, &memory->exposure->exports, i);
}

/* SN_EXPORTS if no entry has KEY. A free one has 0. */
static uint32_t find_entry(const struct sn_exports *exports, uint32_t key)
{
    uint32_t index = 0;

    while (index < SN_EXPORTS && exports->regions[index].key != key)
        index++;
    return index;
}

/* Puts REGION in place of the entry that has KEY. False if none has. */
static bool replace(struct sn_memory *memory, uint32_t key, const struct sn_region *region)
{
    struct sn_exports *exports = &memory->exposure->exports;
    const uint32_t index = find_entry(exports, key);

    if (index == SN_EXPORTS)
        return false;
    sn_region_copy(&exports->regions[index], region);
    exports->used = tw_max(atomic_load(&exports->used), index + 1);
    for (const struct sn_entrance *at = LIST_FIRST(&memory->exposure->entrances); at;
         at = LIST_NEXT(at, listing))
        copy_entry(at, exports, index);
    return true;
}

static void *map_private(void *address, size_t length, int flags)
{
    return mmap(address, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1,
                0);
}

/* An allocation can do without a System V id, and a port cannot. So half are left to others. */
static bool may_take_id(const struct sn_memory *memory)
{
    struct shminfo limits;
    struct shm_info use;

    return find_entry(&memory->exposure->exports, 0) < SN_EXPORTS &&
           shmctl(0, IPC_INFO, (struct shmid_ds *)&limits) >= 0 &&
           shmctl(0, SHM_INFO, (struct shmid_ds *)&use) >= 0 &&
           (unsigned long)use.used_ids < limits.shmmni / 2;
}

/* *ID is -1 if the pages are private. */
static void *map(const struct sn_memory *memory, size_t length, int *id)
{
    void *address = MAP_FAILED; /* which shmat fails with too */

    if (may_take_id(memory) && (*id = shmget(IPC_PRIVATE, length, S_IRUSR | S_IWUSR)) >= 0) {
        address = shmat(*id, NULL, 0);
        shmctl(*id, IPC_RMID, NULL);
    }
    if (address != MAP_FAILED)
        return address;
    *id = -1;
    return map_private(NULL, length, 0);
}

uint32_t sn_allocation_create(struct sn_memory *memory, uint32_t pd, size_t length, unsigned access,
                              void **address, struct tw_error *error)
{
    int id;

    if ((*address = map(memory, length, &id)) == MAP_FAILED) {
        tw_error_set_errno(error, "cannot allocate %zu bytes", length);
        return 0;
    }
    const uint32_t key = sn_memory_register(memory, pd, (uintptr_t)*address, length, access, error);

    if (key == 0) {
        munmap(*address, length);
    } else if (id >= 0) {
        struct sn_region export = memory->regions[sn_key_index(key)];

        export.shared_id = id;
        pthread_mutex_lock(&memory->lock);
        replace(memory, 0, &export);
        pthread_mutex_unlock(&memory->lock);
    }
    return key;
}

void sn_allocation_destroy(struct sn_memory *memory, uint32_t key)
{
    const struct sn_region region = memory->regions[sn_key_index(key)];

    pthread_mutex_lock(&memory->lock);
    const bool was_listed = replace(memory, key, &(struct sn_region){0});
    pthread_mutex_unlock(&memory->lock);
    sn_memory_deregister(memory, key);
    if (was_listed) /* or a peer that makes no call would keep the pages alive by its mapping */
        madvise((void *)(uintptr_t)region.address, region.length, MADV_REMOVE);
    munmap((void *)(uintptr_t)region.address, region.length);
}

static void make_private(struct sn_memory *memory, const struct sn_region *export)
{
    void *address = (void *)(uintptr_t) export->address;
    void *copy = malloc(export->length);

    if (!copy)
        return;
    memcpy(copy, address, export->length);
    if (map_private(address, export->length, MAP_FIXED) != MAP_FAILED)
        memcpy(address, copy, export->length);
    free(copy);
    replace(memory, export->key, &(struct sn_region){0});
}

void sn_allocations_sever(struct sn_memory *memory, const struct sn_gate *gate)
{
    for (uint32_t i = 0; i < tw_min(atomic_load(&gate->used), SN_GATE_SLOTS); i++) {
        const struct sn_region *export =
            sn_exports_find(&memory->exposure->exports, gate->slots[i].key);

        if (export && atomic_load(&gate->slots[i].permit.thread))
            make_private(memory, export);
    }
}
