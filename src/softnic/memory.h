/* SPDX-License-Identifier: BSD-3-Clause */
/* The software NIC's memory keys: the one way from a key and an address to bytes. */
#pragma once

#include "base/compiler.h"
#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#define SN_MAX_KEYS   (UINT32_C(1) << 20)
#define SN_KEY_COPIES 256

struct sn_region {
    uint64_t address;
    uint64_t length;
    _Atomic uint32_t key; /* 0 while free */
    uint32_t pd;
    uint16_t access; /* IBV_ACCESS_* */
    uint8_t variant; /* the key's low byte, so that a reused entry refuses its old key */
    bool is_copied;
    union {
        uint32_t stamp; /* the table's */
        uint32_t next_free;
    };
};

/* Any number of ports and threads may share one. */
struct sn_memory {
    struct sn_region *regions;
    pthread_mutex_t lock;
    uint32_t stamp; /* tells a peer that it has read this table, and not a stranger's memory */
    uint32_t used;
    uint32_t first_free;
    _Atomic uint32_t last_freed;       /* or 0. With it, UCP's key for each receive takes no lock */
    struct sn_region *_Atomic *copies; /* holds NULL, or a table to write under the lock */
};

int sn_memory_init(struct sn_memory *memory, struct tw_error *error);
void sn_memory_destroy(struct sn_memory *memory);

/* The key serves as lkey and rkey. 0 if the table is full or the range wraps. */
uint32_t sn_memory_register(struct sn_memory *memory, uint32_t pd, uint64_t address,
                            uint64_t length, unsigned access, struct tw_error *error);
void sn_memory_deregister(struct sn_memory *memory, uint32_t key);

/*
 * From now on large readable regions are also kept in COPIES, of SN_KEY_COPIES zeroed entries, for
 * peers to check with no system call. Any may be missing there. Only one such table is kept.
 */
void sn_memory_start_copies(struct sn_memory *memory, struct sn_region *copies);
void sn_memory_stop_copies(struct sn_memory *memory, struct sn_region *copies);

static inline uint32_t sn_key_index(uint32_t key)
{
    return (key >> 8) % SN_MAX_KEYS;
}

TW_INLINE bool sn_region_allows(const struct sn_region *region, uint32_t key, uint32_t pd,
                                uint64_t address, uint64_t length, unsigned access)
{
    const uint64_t offset = address - region->address;

    return atomic_load_explicit(&region->key, memory_order_acquire) == key && key != 0 &&
           region->pd == pd && (region->access & access) == access && offset <= region->length &&
           length <= region->length - offset;
}

/* The bytes in this process, or NULL if KEY does not grant ACCESS to them all. */
TW_INLINE void *sn_memory_resolve(const struct sn_memory *memory, uint32_t key, uint32_t pd,
                                  uint64_t address, uint64_t length, unsigned access)
{
    const struct sn_region *region = &memory->regions[sn_key_index(key)];

    return sn_region_allows(region, key, pd, address, length, access) ? (void *)(uintptr_t)address
                                                                      : NULL;
}
