/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies a WQE from the scratch buffer into an mlx5 send queue, wrapping at its end. */

#include "hw/mlx5/sq.h"

TW_NOINLINE void tw_mlx5_sq_copy_in(struct tw_mlx5_sq *sq, unsigned blocks)
{
    for (size_t i = 0; i < blocks; i++)
        memcpy(tw_mlx5_sq_block(sq, sq->posted + i), sq->scratch + i * MLX5_SEND_WQE_BB,
               MLX5_SEND_WQE_BB);
}
