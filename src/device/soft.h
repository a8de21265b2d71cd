/* SPDX-License-Identifier: BSD-3-Clause */
/* What the software devices of all families share: keys, rings and the description. */
#pragma once

#include "device/device.h"
#include "softnic/port.h"

/* The one protection domain of a software device. */
#define TW_SOFT_PD 1

extern const struct tw_device_driver tw_soft_mlx5_driver;
extern const struct tw_device_driver tw_soft_mlx4_driver;

/* A software device's backend. */
struct tw_soft {
    struct sn_memory memory;
    bool cross_memory;
    void (*describe_family)(FILE *out);
    const char *note; /* one more line of the description, or NULL */
};

/* Allocates a zeroed device of SIZE bytes that starts with a struct tw_device, and fills that in.
 */
void *tw_soft_open(size_t size, const char *name, enum tw_family family,
                   void (*describe_family)(FILE *out), const struct tw_device_settings *settings,
                   struct tw_error *error);

struct sn_port_attr tw_soft_port_attr(struct tw_device *device);

/* Zeroed memory on a cache line boundary, for a ring or a queue object; free releases it. */
void *tw_soft_allocate(size_t size, struct tw_error *error);

/* Checks that the port of NODE can be reached, with the cause if not. */
int tw_soft_reach(struct sn_port *port, uint32_t node, struct tw_error *error);
