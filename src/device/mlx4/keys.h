/* SPDX-License-Identifier: BSD-3-Clause */
/* Remote keys in software: raw Ethernet has no RDMA, so the host checks what a NIC would. */
#pragma once

#include "device/device.h"

#include <pthread.h>

struct tw_mlx4_device;

struct tw_mlx4_keys {
    struct tw_device_ops ops;          /* the device's, with registration going through here */
    const struct tw_device_ops *below; /* which give the local keys */
    pthread_mutex_t lock;
    void *by_rkey;
    void *by_lkey;
    uint32_t random[64];
    unsigned random_left;
};

/* Takes over the device's registration calls. Its close undoes that. */
int tw_mlx4_keys_init(struct tw_mlx4_device *device, struct tw_error *error);

/*
 * True if RKEY grants ACCESS to the whole range. The range then stays registered, with LKEY as its
 * local key, until tw_mlx4_keys_release.
 */
bool tw_mlx4_keys_acquire(struct tw_mlx4_keys *keys, uint32_t rkey, uint64_t address,
                          uint64_t length, unsigned access, uint32_t *lkey);
/* The same for a range that is written under its local key. */
bool tw_mlx4_keys_acquire_local(struct tw_mlx4_keys *keys, uint32_t lkey, uint64_t address,
                                uint64_t length);
void tw_mlx4_keys_release(struct tw_mlx4_keys *keys);
