/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The calls that create mlx5 queues. soft.c implements them on the software NIC, and the other
 * files of this folder on a real one. Only this header is for the layers above.
 */
#pragma once

#include "device/device.h"
#include "hw/mlx5/cq.h"
#include "hw/mlx5/sq.h"
#include "hw/mlx5/srq.h"

#include <errno.h>
#include <infiniband/verbs.h>

/* The tw_error.code of a command that the firmware, or the kernel on its behalf, does not take. */
#define TW_MLX5_REFUSED EREMOTEIO

/* Where a port is on its fabric. It travels in addresses, so it has no padding. */
struct tw_mlx5_location {
    union ibv_gid gid; /* zero where the LID alone routes */
    __be16 lid;
} __attribute__((packed));

/* One iface's share of a device. Single-threaded. */
struct tw_mlx5_context {
    const struct tw_mlx5_context_ops *ops;
    struct tw_mlx5_location location;
    unsigned max_tags;   /* 0: no tag matching on DC targets */
    bool has_atomics;    /* masked ones too; the plain ones answer in host order */
    unsigned av_size;    /* TW_MLX5_AV_COMPACT, or the whole struct mlx5_wqe_av */
    uint32_t path_bytes; /* bytes that it holds for a target that is not polled; 0 on a real NIC */
    uint32_t path_messages;
    size_t buffer_budget; /* the bytes of receive buffers that a port may take unasked */
    /*
     * The device has read a SEND's data when its doorbell returns, even if the WQE has to wait, and
     * that of a write that is no longer than its longest send. It also gives out a key for all of
     * memory, so these can point at any buffer for that moment.
     */
    bool reads_at_doorbell;
    /*
     * It is certain to follow the inferred rules of docs/hardware.md. Without this the port is
     * wary: wherever it can, it does only what UCX does.
     */
    bool has_known_rules;
    bool may_reorder;   /* adaptive routing may let one write pass another */
    bool routes_by_gid; /* the LID in a CQE is not enough to answer its message */
    bool needs_polling; /* a WQE that has to wait continues only in a later call of step */
    int event_fd;       /* readable after an event that arm asked for */
    const char *fault;  /* why the device has failed for good, or NULL; step sets it */
};

struct tw_mlx5_target_attr {
    struct tw_mlx5_srq *srq;
    struct tw_mlx5_cq *cq;
    uint64_t access_key;
};

/* Creating calls return 0, or -1 with the cause and nothing to undo. Depths are powers of two. */
struct tw_mlx5_context_ops {
    void (*close)(struct tw_mlx5_context *context);
    /* Optional. Prints " key=N" for what only the device can count. */
    void (*print_counters)(struct tw_mlx5_context *context, FILE *out);

    /*
     * Comes before each poll of the CQs. True if the device did work on this core. One that needs
     * polling has written no CQE and set no fault since the last step or arm, unless this is true.
     */
    bool (*step)(struct tw_mlx5_context *context);
    /* Asks for an event at the next CQE in any of the CQs. False: do not sleep yet. */
    bool (*arm)(struct tw_mlx5_context *context, struct tw_mlx5_cq *const *cqs, unsigned count);
    /* Fills all of AV but the key and the target's number, and checks that TO can be reached. */
    int (*route)(struct tw_mlx5_context *context, const struct tw_mlx5_location *to,
                 uint32_t target, struct mlx5_wqe_av *av, struct tw_error *error);
    /* Whether the target has closed or died. Only a device with path_bytes has this. */
    bool (*has_gone)(struct tw_mlx5_context *context, const struct mlx5_wqe_av *av);

    int (*create_cq)(struct tw_mlx5_context *context, unsigned depth, struct tw_mlx5_cq *cq,
                     struct tw_error *error);
    void (*destroy_cq)(struct tw_mlx5_context *context, struct tw_mlx5_cq *cq);

    /* One scatter entry per WQE. With TAGS above 0 it has a list of TAGS + 1 slots or more. */
    int (*create_srq)(struct tw_mlx5_context *context, unsigned depth, unsigned tags,
                      struct tw_mlx5_cq *cq, struct tw_mlx5_srq *srq, struct tw_error *error);
    void (*destroy_srq)(struct tw_mlx5_context *context, struct tw_mlx5_srq *srq);

    /* Both come ready to send. DEPTH counts basic blocks. */
    int (*create_command_queue)(struct tw_mlx5_context *context, unsigned depth,
                                struct tw_mlx5_srq *srq, struct tw_mlx5_cq *cq,
                                struct tw_mlx5_sq *sq, struct tw_error *error);
    int (*create_initiator)(struct tw_mlx5_context *context, unsigned depth, struct tw_mlx5_cq *cq,
                            struct tw_mlx5_sq *sq, struct tw_error *error);
    /* Takes a failed initiator through RESET to RTS; its next WQE has index 0. */
    int (*reset_initiator)(struct tw_mlx5_context *context, struct tw_mlx5_sq *sq,
                           struct tw_error *error);
    void (*destroy_sq)(struct tw_mlx5_context *context, struct tw_mlx5_sq *sq);

    /* A target starts in RESET. Moving it to RTR gives NUMBER; other moves leave NUMBER alone. */
    void *(*create_target)(struct tw_mlx5_context *context, const struct tw_mlx5_target_attr *attr,
                           struct tw_error *error);
    int (*modify_target)(struct tw_mlx5_context *context, void *target, enum ibv_qp_state state,
                         uint32_t *number, struct tw_error *error);
    void (*destroy_target)(struct tw_mlx5_context *context, void *target);
};

struct tw_mlx5_device {
    struct tw_device base;
    /* TAGS is the list size that the caller hopes for. */
    struct tw_mlx5_context *(*open_context)(struct tw_mlx5_device *device, unsigned tags,
                                            struct tw_error *error);
};
