/* SPDX-License-Identifier: BSD-3-Clause */
/* The life cycle of a DC target. */
#pragma once

#include "device/mlx5/mlx5.h"

/* All that an initiator needs to reach a target. Peers send it to each other. */
struct tw_dc_address {
    __be64 access_key;
    __be32 number;
    struct tw_mlx5_location location;
} __attribute__((packed));

struct tw_dc_target {
    struct tw_mlx5_context *context;
    void *handle;
    struct tw_mlx5_target_attr attr;
    enum ibv_qp_state state;
    uint32_t number; /* the NIC has no such target, and so no number, before RTR */
};

/* The target starts in RESET. */
int tw_dc_target_create(struct tw_dc_target *target, struct tw_mlx5_context *context,
                        struct tw_mlx5_srq *srq, struct tw_mlx5_cq *cq, struct tw_error *error);
int tw_dc_target_modify(struct tw_dc_target *target, enum ibv_qp_state state,
                        struct tw_error *error);

/* In any state. The CQ is left with no CQE of the target's, and the SRQ with all its buffers. */
void tw_dc_target_destroy(struct tw_dc_target *target);

/* Fails unless the target is in RTR. */
int tw_dc_target_get_address(const struct tw_dc_target *target, struct tw_dc_address *address,
                             struct tw_error *error);
