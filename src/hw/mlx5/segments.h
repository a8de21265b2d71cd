/* SPDX-License-Identifier: BSD-3-Clause */
/* Appends segments to an mlx5 WQE. Each call gives the end of what it wrote. */
#pragma once

#include "base/copy.h"
#include "hw/mlx5/sq.h"

TW_INLINE size_t tw_mlx5_inline_size(size_t length)
{
    return tw_align_up(sizeof(__be32) + length, TW_MLX5_SEGMENT);
}

TW_INLINE uint8_t *tw_mlx5_put_inline_count(uint8_t *at, size_t length)
{
    *(__be32 *)at = htobe32(MLX5_INLINE_SEG | length);
    return at + sizeof(__be32);
}

TW_INLINE uint8_t *tw_mlx5_put_inline(uint8_t *at, const void *data, size_t length)
{
    tw_copy(tw_mlx5_put_inline_count(at, length), data, length);
    return at + tw_mlx5_inline_size(length);
}

TW_INLINE uint8_t *tw_mlx5_put_remote(uint8_t *at, uint64_t address, uint32_t rkey)
{
    *(struct mlx5_wqe_raddr_seg *)at =
        (struct mlx5_wqe_raddr_seg){.raddr = htobe64(address), .rkey = htobe32(rkey)};
    return at + sizeof(struct mlx5_wqe_raddr_seg);
}

TW_INLINE uint8_t *tw_mlx5_put_pointer(uint8_t *at, uint64_t address, uint32_t length,
                                       uint32_t lkey)
{
    *(struct mlx5_wqe_data_seg *)at = tw_mlx5_data_segment(address, length, lkey);
    return at + sizeof(struct mlx5_wqe_data_seg);
}
