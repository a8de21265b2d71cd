/* SPDX-License-Identifier: BSD-3-Clause */
/* What the mlx4 rings hold beyond the declarations of mlx4dv.h. */
#pragma once

#include <infiniband/mlx4dv.h>

#define TW_MLX4_SEGMENT        16
#define TW_MLX4_MIN_LOG_STRIDE 6 /* a basic block */
#define TW_MLX4_BLOCK          (1 << TW_MLX4_MIN_LOG_STRIDE)
#define TW_MLX4_PREFETCH       2048 /* how far past a send WQE the NIC may read */
#define TW_MLX4_STAMP          UINT32_MAX
#define TW_MLX4_FORCE_LOOPBACK 1 /* in srcrb_flags */
#define TW_MLX4_WQE_OWNER      (UINT32_C(1) << 31)
#define TW_MLX4_WQE_OPCODE     0x1f
#define TW_MLX4_WQE_SIZE_MASK  0x3f /* of fence_size, in segments */
#define TW_MLX4_COUNTER_MASK   0xffffff
#define TW_MLX4_RSS_KEY_SIZE   40

/* A CQ's doorbell record; the arming word has a sequence number, a command and a count. */
#define TW_MLX4_CQ_CONSUMED        0
#define TW_MLX4_CQ_ARM             1
#define TW_MLX4_ARM_SEQUENCE_SHIFT 28
#define TW_MLX4_ARM_SEQUENCE_MASK  3

_Static_assert(sizeof(struct mlx4_cqe) == 32, "CQE size");
_Static_assert(sizeof(struct mlx4_wqe_ctrl_seg) == TW_MLX4_SEGMENT, "control segment size");
_Static_assert(sizeof(struct mlx4_wqe_data_seg) == TW_MLX4_SEGMENT, "data segment size");

/* In a ring of 64-byte entries the CQE is the second half. */
static inline struct mlx4_cqe *tw_mlx4_cqe_in(uint8_t *ring, uint32_t entry_size, uint32_t index)
{
    return (struct mlx4_cqe *)(ring + (size_t)(index + 1) * entry_size) - 1;
}

/* The WQEs that must stay unused and stamped, because the NIC prefetches them. */
static inline unsigned tw_mlx4_sq_headroom(unsigned log_stride)
{
    return (TW_MLX4_PREFETCH >> log_stride) + 1;
}
