/* SPDX-License-Identifier: BSD-3-Clause */
/* One port of a NIC that libibverbs knows: what all families share, and what each adds. */
#pragma once

#include "base/allocate.h"
#include "device/device.h"
#include "device/verbs_cache.h"
#include "device/verbs_channel.h"
#include "device/verbs_events.h"
#include "device/verbs_locality.h"
#include "device/verbs_memory.h"
#include "device/verbs_port.h"

struct tw_verbs_nic {
    const struct tw_verbs_family *family;
    struct ibv_context *context;
    struct ibv_device_attr attr;
    struct ibv_pd *pd;
    struct tw_verbs_port port;
    struct tw_verbs_locality locality;
    struct tw_verbs_events events;
    struct tw_verbs_cache caches[TW_VERBS_CACHES];
    struct tw_device device; /* must be last: the family's larger structure starts here */
};

/* verbs.c has the table of these. */
struct tw_verbs_family {
    enum tw_family family;
    size_t device_size; /* of the family's structure */
    bool (*claims)(struct ibv_device *device, const struct ibv_device_attr *attr);
    /* Completes a zeroed structure whose tw_device is filled in. Failing, it undoes its work. */
    int (*init)(struct tw_device *device, const struct tw_device_settings *settings,
                struct tw_error *error);
    void (*cleanup)(struct tw_device *device); /* may be NULL */
    void (*describe)(struct tw_device *device, FILE *out);

    /* NULL unless the family keeps its keys outside tw_verbs_nic.pd. Pin fails with errno set. */
    int (*pin)(struct tw_device *device, void *address, size_t length, unsigned access,
               struct tw_verbs_key *key);
    void (*unpin)(struct tw_device *device, struct tw_verbs_key *key);
};

extern const struct tw_verbs_family tw_mlx5_verbs_family, tw_mlx4_verbs_family, tw_hns_verbs_family;

/* Lists every port as NAME:PORT, the nearest first. Opening one says why it cannot serve. */
extern const struct tw_device_driver tw_verbs_driver;

/* The ABI version that a DIRECTORY of sysfs states, or -1. */
int tw_verbs_read_abi(const char *directory, struct tw_error *error);

static inline struct tw_verbs_nic *tw_verbs_nic_of(struct tw_device *device)
{
    return tw_container_of(device, struct tw_verbs_nic, device);
}
