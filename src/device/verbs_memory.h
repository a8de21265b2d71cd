/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory registration on a verbs NIC. */
#pragma once

#include "device/device.h"
#include "device/verbs_error.h"

#include <sys/uio.h>

struct tw_verbs_nic;

struct tw_verbs_key {
    struct tw_mr mr;
    struct tw_verbs_cache *cache; /* that holds it, if any */
    union {                       /* for unpin */
        struct ibv_mr *verbs;
        struct {
            uint32_t handle;
            struct iovec range;
        };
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
