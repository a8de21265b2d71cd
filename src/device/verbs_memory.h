/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory registration on a verbs NIC. */
#pragma once

#include "device/device.h"
#include "device/verbs_error.h"

struct tw_verbs_nic;

struct tw_verbs_key {
    struct tw_mr mr;
    bool cached;
    union { /* for unpin */
        struct ibv_mr *verbs;
        uint32_t handle;
    };
};

struct tw_mr *tw_verbs_register(struct tw_device *device, void *address, size_t length,
                                unsigned access, struct tw_error *error);
void tw_verbs_deregister(struct tw_device *device, struct tw_mr *mr);

void tw_verbs_memory_describe(const struct tw_verbs_nic *nic, FILE *out);

/* Without a cache. Pin fails with errno set. */
int tw_verbs_pin(struct tw_verbs_nic *nic, void *address, size_t length, unsigned access,
                 struct tw_verbs_key *key);
void tw_verbs_unpin(struct tw_verbs_nic *nic, struct tw_verbs_key *key);

/* What UCP asks for a user's buffer, with or without atomics. Less is granted exactly, uncached. */
#define TW_VERBS_CACHED_ACCESS                                                                     \
    (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |                   \
     IBV_ACCESS_REMOTE_ATOMIC)

/* Leaves nic->cache NULL where UCP has a cache for us, or where UCX cannot see unmapping. */
void tw_verbs_cache_open(struct tw_verbs_nic *nic);
void tw_verbs_cache_close(struct tw_verbs_nic *nic);
const char *tw_verbs_cache_name(const struct tw_verbs_nic *nic);

/* NULL if the cache cannot serve. */
struct tw_verbs_key *tw_verbs_cache_get(struct tw_verbs_nic *nic, void *address, size_t length);
void tw_verbs_cache_put(struct tw_verbs_nic *nic, struct tw_verbs_key *key);
