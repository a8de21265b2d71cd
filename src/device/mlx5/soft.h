/* SPDX-License-Identifier: BSD-3-Clause */
/* The device soft-mlx5. Tests that step the NIC by hand reach it through this. */
#pragma once

#include "device/mlx5/mlx5.h"
#include "softnic/mlx5/mlx5.h"

/* The handle of each of its queues is the model's object for it. */
struct tw_mlx5_soft_context {
    struct tw_mlx5_context base;
    struct sn_mlx5 nic;
};

static inline struct sn_mlx5 *tw_mlx5_soft_nic(struct tw_mlx5_context *context)
{
    return &tw_container_of(context, struct tw_mlx5_soft_context, base)->nic;
}
