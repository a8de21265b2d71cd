/* SPDX-License-Identifier: BSD-3-Clause */
/* The device address: what two processes compare to find out whether they can talk. */
#pragma once

#include "device/device.h"

#include <linux/types.h>

/* The process leaves its neighbours to shared memory, and `host` is a hash that only they share. */
#define TW_LEAVES_NEIGHBOURS 0x40

struct tw_device_address {
    /* These three stay where they are in every wire version. */
    uint8_t wire_version;
    uint8_t is_host_local;
    __be64 host; /* a hash of the boot id and the host name */

    uint8_t family; /* and perhaps TW_LEAVES_NEIGHBOURS */
    union {
        struct { /* if it is host-local */
            __be32 user;
            __be32 namespaces; /* a hash of the IPC and the network namespace */
        };
        struct tw_fabric fabric; /* if not */
    };
} __attribute__((packed));
_Static_assert(sizeof(struct tw_device_address) == 19, "device address size");

void tw_device_address_init(struct tw_device_address *address, const struct tw_device *device,
                            bool leaves_neighbours);

/*
 * Whether the peer is Tagwire's to serve. That includes one of another release or family, which
 * it will refuse: UCP would pass an unreachable one to another transport without a word.
 */
bool tw_device_address_reaches(const struct tw_device_address *own,
                               const struct tw_device_address *peer);

/* Says why no endpoint to the peer can work. */
int tw_device_address_check(const struct tw_device_address *own,
                            const struct tw_device_address *peer, struct tw_error *error);
