/* SPDX-License-Identifier: BSD-3-Clause */
/* A context of soft-mlx4, with the model in view for tests. */
#pragma once

#include "device/mlx4/mlx4.h"
#include "softnic/mlx4/mlx4.h"

struct tw_mlx4_soft_context {
    struct tw_mlx4_context base;
    struct sn_mlx4_numbering numbering;
    struct sn_mlx4 nic;
};

static inline struct tw_mlx4_soft_context *tw_mlx4_soft_of(struct tw_mlx4_context *context)
{
    return tw_container_of(context, struct tw_mlx4_soft_context, base);
}
