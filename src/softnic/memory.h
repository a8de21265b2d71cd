/* SPDX-License-Identifier: BSD-3-Clause */
/* The software NIC's memory keys: the one way from a key and an address to bytes. */
#pragma once

#include "base/compiler.h"
#include "base/error.h"
#include "softnic/permit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

#define SN_MAX_KEYS   (UINT32_C(1) << 20)
#define SN_KEY_COPIES 256
#define SN_EXPORTS    256

struct sn_region {
    uint64_t address;
    uint64_t length;
    _Atomic uint32_t key; /* 0 while free */
    uint32_t pd;
    uint16_t access; /* IBV_ACCESS_* */
    uint8_t variant; /* the key's low byte, so that a reused entry refuses its old key */
    bool is_copied;
    union {
        uint32_t stamp; /* sn_memory.stamp, while in use */
        uint32_t next_free;
        int32_t shared_id; /* an export's System V segment */
    };
};

/* The allocations that peers may map. */
struct sn_exports {
    _Atomic uint32_t used;
    struct sn_region regions[SN_EXPORTS];
};

/* The parts of a port's inbox through which peers reach this memory. */
struct sn_entrance {
    LIST_ENTRY(sn_entrance) listing;
    struct sn_gate *gate;
    struct sn_exports *exports;
    _Atomic bool *has_exports;
};

/* The buffer of a rendezvous that a port is reading, and into which its source may write. */
struct sn_sink {
    LIST_ENTRY(sn_sink) listing;
    bool is_open;
    uint64_t address;
    uint64_t length;
    struct sn_permit *permit; /* the source's, or NULL */
    bool is_disowned;         /* its receive was cancelled by force, so the data goes nowhere */
};

/*
 * The pointers into inboxes. A forked child has no inboxes, so it finds this zeroed. It is written
 * under the lock.
 */
struct sn_exposure {
    struct sn_region *_Atomic copies;
    LIST_HEAD(, sn_entrance) entrances;
    LIST_HEAD(, sn_sink) sinks;
    struct sn_exports exports;
};

/* Any number of ports and threads may share one. */
struct sn_memory {
    struct sn_region *regions;
    uint64_t *notes; /* a word for the user of each key, by the key's index */
    pthread_mutex_t lock;
    uint32_t stamp; /* tells a peer that it has read this table, and not a stranger's memory */
    uint32_t used;
    uint32_t writable; /* entries */
    uint32_t first_free;
    /* A free index or 0, so that a key for each receive needs no lock. */
    _Atomic uint32_t last_freed;
    struct sn_exposure *exposure;
};

int sn_memory_init(struct sn_memory *memory, struct tw_error *error);
void sn_memory_destroy(struct sn_memory *memory);

/* Returns the key, which serves as lkey and rkey; or 0 if the table is full or the range wraps. */
uint32_t sn_memory_register(struct sn_memory *memory, uint32_t pd, uint64_t address,
                            uint64_t length, unsigned access, struct tw_error *error);
/* On return no peer writes under the key, not even one that was stopped in the attempt. */
void sn_memory_deregister(struct sn_memory *memory, uint32_t key);

/* Keeps every message that has been matched to this buffer from writing any more of it. */
void sn_memory_disown(struct sn_memory *memory, uint64_t address, uint64_t length);

void sn_memory_add_entrance(struct sn_memory *memory, struct sn_entrance *entrance);
/* Also revokes the writes that peers have begun through it. The port must be marked as closed. */
void sn_memory_remove_entrance(struct sn_memory *memory, struct sn_entrance *entrance);

/* Lists SINK unless it is listed. With a PERMIT, grants that for the bytes from OFFSET on. */
void sn_memory_open_sink(struct sn_memory *memory, struct sn_sink *sink, struct sn_permit *permit,
                         uint64_t offset);
/* For an open sink whose source can no longer write. */
void sn_memory_close_sink(struct sn_memory *memory, struct sn_sink *sink);

/*
 * From now on large readable regions are also kept in COPIES, of SN_KEY_COPIES zeroed entries, for
 * peers to check with no system call. Any may be missing there. Only one such table is kept.
 */
void sn_memory_start_copies(struct sn_memory *memory, struct sn_region *copies);
void sn_memory_stop_copies(struct sn_memory *memory, struct sn_region *copies);

/* Updates a COPY that peers read without a lock. They check its key before and after. */
void sn_region_copy(struct sn_region *copy, const struct sn_region *region);

static inline const struct sn_region *sn_exports_find(const struct sn_exports *exports,
                                                      uint32_t key)
{
    const uint32_t used = tw_min(atomic_load(&exports->used), SN_EXPORTS);

    for (uint32_t i = 0; i < used && key != 0; i++)
        if (atomic_load(&exports->regions[i].key) == key)
            return &exports->regions[i];
    return NULL;
}

static inline uint32_t sn_key_index(uint32_t key)
{
    return (key >> 8) % SN_MAX_KEYS;
}

TW_INLINE bool sn_region_allows(const struct sn_region *region, uint32_t key, uint32_t pd,
                                uint64_t address, uint64_t length, unsigned access)
{
    if (tw_unlikely(atomic_load_explicit(&region->key, memory_order_acquire) != key) ||
        tw_unlikely(key == 0 || region->pd != pd || (region->access & access) != access))
        return false;

    const uint64_t offset = address - region->address;

    return tw_likely(offset <= region->length) && tw_likely(length <= region->length - offset);
}

/* The bytes in this process, or NULL if KEY does not grant ACCESS to them all. */
TW_INLINE void *sn_memory_resolve(const struct sn_memory *memory, uint32_t key, uint32_t pd,
                                  uint64_t address, uint64_t length, unsigned access)
{
    const struct sn_region *region = &memory->regions[sn_key_index(key)];

    return sn_region_allows(region, key, pd, address, length, access) ? (void *)(uintptr_t)address
                                                                      : NULL;
}
