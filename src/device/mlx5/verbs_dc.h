/* SPDX-License-Identifier: BSD-3-Clause */
/* What the DC initiators and targets of verbs have in common. */
#pragma once

#include "device/mlx5/verbs.h"

/* ATTR needs only its queues and sizes. */
struct ibv_qp *tw_mlx5_verbs_dc_create(struct tw_mlx5_verbs_context *context,
                                       struct ibv_qp_init_attr_ex attr,
                                       struct mlx5dv_dc_init_attr dc, struct tw_error *error);

/* The kernel wants exactly the attributes in MASK for each move of each kind of QP. */
int tw_mlx5_verbs_dc_move(struct tw_mlx5_verbs_context *context, struct ibv_qp *qp,
                          enum ibv_qp_state state, int mask, struct tw_error *error);
