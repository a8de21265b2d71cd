/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies a staged WQE around the end of an mlx5 send queue. */

#include "hw/mlx5/sq.h"

TW_NOINLINE void tw_mlx5_sq_unstage(struct tw_mlx5_sq *sq, unsigned blocks)
{
    for (size_t i = 0; i < blocks; i++)
        memcpy(tw_mlx5_sq_block(sq, sq->posted + i), sq->staging + i * MLX5_SEND_WQE_BB,
               MLX5_SEND_WQE_BB);
}
