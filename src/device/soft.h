/* SPDX-License-Identifier: BSD-3-Clause */
/* A device on the software NIC: what all families share, and what each adds. */
#pragma once

#include "base/allocate.h"
#include "device/device.h"
#include "softnic/port.h"

/* The one protection domain of a software device. */
#define TW_SOFT_PD 1

#define TW_SOFT_REMOTE_ACCESS                                                                      \
    (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

/* soft.c has the table of these. */
struct tw_soft_family {
    const char *name;
    enum tw_family family;
    bool one_sided_needs_calls;
    uint32_t longest_send;
    uint32_t best_send;
    size_t device_size; /* of the family's structure */
    /* Completes a zeroed structure whose tw_device is filled in. Failing, it undoes its work. */
    int (*init)(struct tw_device *device, const struct tw_device_settings *settings,
                struct tw_error *error);
    void (*describe)(struct tw_device *device, FILE *out);
};

extern const struct tw_soft_family tw_mlx5_soft_family;
extern const struct tw_soft_family tw_mlx4_soft_family;
extern const struct tw_soft_family tw_hns_soft_family;

extern const struct tw_device_driver tw_soft_driver;

/* FAULT is that of the context that the port is for. */
struct sn_port_attr tw_soft_port_attr(struct tw_device *device, const char **fault);

/* Checks that the port of NODE can be reached, with the cause if not. */
int tw_soft_reach(struct sn_port *port, uint32_t node, struct tw_error *error);
