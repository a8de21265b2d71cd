/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A NIC, real or software, as the layers above see it: a name, a family and memory keys.
 *
 * src/device creates queues and keys, and hands their rings to the layers above. The verbs*.c files
 * do that through libibverbs and soft.c on the software NIC, and each family's folder adds its own
 * queues to both. It may use src/softnic, src/hw and src/base.
 */
#pragma once

#include "base/error.h"
#include "device/capabilities.h"
#include "device/fabric.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define TW_DEVICE_NAME_MAX 32

/* These numbers travel in addresses. */
enum tw_family {
    TW_FAMILY_MLX5 = 1,
    TW_FAMILY_MLX4 = 2,
    TW_FAMILY_HNS = 3,
};

/* The value of a numeric setting that is "auto". */
#define TW_AUTO UINT32_MAX

/* The UCX_TAGWIRE_* settings that apply when a device opens. */
struct tw_device_settings {
    char *name;         /* DEVICE: a device's name in any case, or "auto" */
    int cross_memory;   /* CROSS_MEMORY: the software NIC may reach into other processes */
    char *copy;         /* COPY: how the software NIC moves large messages; NULL means "auto" */
    char *stores;       /* STORES: how it writes long data for a peer; NULL means "auto" */
    int rq_inline;      /* RQ_INLINE: ask an hns device for it */
    int soft_rq_inline; /* SOFT_RQ_INLINE: soft-hns grants it */

    /* These apply to verbs ports. */
    char *gid_index;        /* GID_INDEX: a number, or "auto", which NULL means too */
    char *pkey;             /* PKEY: a number in hexadecimal, or "auto", which NULL means too */
    unsigned service_level; /* SL */
    unsigned traffic_class; /* TRAFFIC_CLASS, or TW_AUTO */

    /* These apply to soft-mlx4, and may be NULL. */
    char *wire_faults;  /* WIRE_FAULTS */
    char *wire_capture; /* WIRE_CAPTURE */
};

/* A registered range. Each device extends it. */
struct tw_mr {
    uint32_t lkey;
    uint32_t rkey;
};

struct tw_device;

/* Any thread may call these. */
struct tw_device_ops {
    void (*close)(struct tw_device *device);
    /* ACCESS is a set of IBV_ACCESS_* flags. */
    struct tw_mr *(*register_memory)(struct tw_device *device, void *address, size_t length,
                                     unsigned access, struct tw_error *error);
    void (*deregister_memory)(struct tw_device *device, struct tw_mr *mr);
    /* Optional. LENGTH new bytes at *ADDRESS, registered, which peers reach at least cost. */
    struct tw_mr *(*allocate_memory)(struct tw_device *device, size_t length, unsigned access,
                                     void **address, struct tw_error *error);
    void (*free_memory)(struct tw_device *device, struct tw_mr *mr);
    /*
     * Optional. For a buffer whose entry in a tag list has been removed: a message that was first
     * writes no more of it, and its sender is told that it has been received.
     */
    void (*disown)(struct tw_device *device, void *address, size_t length);
    /* Prints "  key: value" lines for `tagwire info`: limits, locality, what is missing and why. */
    void (*describe)(struct tw_device *device, FILE *out);
};

/* Each family extends this with the calls that create its queues (device/mlx5/mlx5.h). */
struct tw_device {
    const struct tw_device_ops *ops;
    char name[TW_DEVICE_NAME_MAX];
    enum tw_family family;
    struct tw_fabric fabric; /* zero on a device that is host-local */
    struct tw_capabilities capabilities;
};

typedef void tw_device_visitor(const char *name, void *argument);

/* One way of reaching NICs. device.c has the table of them. */
struct tw_device_driver {
    void (*list)(tw_device_visitor *visit, void *argument);
    /* NAME is one that list gave. */
    struct tw_device *(*open)(const char *name, const struct tw_device_settings *settings,
                              struct tw_error *error);
};

/* Visits every device's name, in the order that "auto" tries them. */
void tw_device_list(tw_device_visitor *visit, void *argument);

struct tw_device *tw_device_open(const struct tw_device_settings *settings, struct tw_error *error);

const char *tw_family_name(enum tw_family family);
