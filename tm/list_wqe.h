/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes the three tag-matching WQEs. */
#pragma once

#include "hw/mlx5_sq.h"

/* In each, FLAGS is a set of TW_MLX5_LIST_*, and COUNT goes with TW_MLX5_LIST_COUNT_VALID. */

TW_INLINE struct tw_mlx5_list_wqe *tw_list_wqe_begin(struct tw_mlx5_sq *sq, uint8_t opcode,
                                                     uint8_t flags, uint16_t index, uint16_t count)
{
    /* One block never wraps, so it needs no staging. */
    struct tw_mlx5_list_wqe *wqe = tw_mlx5_sq_block(sq, sq->posted);

    __builtin_prefetch(wqe + 4, 1);
    wqe->tm = (struct mlx5_wqe_tm_seg){
        .opcode = opcode,
        .flags = flags,
        .index = htobe16(index),
        .sw_cnt = flags & TW_MLX5_LIST_COUNT_VALID ? htobe16(count) : 0,
    };
    return wqe;
}

/* The entry goes to the slot that the last ADD named; NEXT_SLOT is for the one after. */
TW_INLINE void tw_list_wqe_add(struct tw_mlx5_sq *sq, uint8_t flags, uint16_t count,
                               uint16_t next_slot, uint64_t tag, uint64_t mask,
                               struct mlx5_wqe_data_seg buffer)
{
    struct tw_mlx5_list_wqe *wqe =
        tw_list_wqe_begin(sq, TW_MLX5_LIST_APPEND, flags, next_slot, count);

    wqe->tm.append_tag = htobe64(tag);
    wqe->tm.append_mask = htobe64(mask);
    wqe->data = buffer;
    tw_mlx5_sq_post(sq, wqe, sizeof(*wqe), MLX5_OPCODE_TAG_MATCHING, 0, 0);
}

TW_INLINE void tw_list_wqe_del(struct tw_mlx5_sq *sq, uint8_t flags, uint16_t count, uint16_t slot)
{
    tw_mlx5_sq_post(sq, tw_list_wqe_begin(sq, TW_MLX5_LIST_REMOVE, flags, slot, count),
                    offsetof(struct tw_mlx5_list_wqe, data), MLX5_OPCODE_TAG_MATCHING, 0, 0);
}

TW_INLINE void tw_list_wqe_sync(struct tw_mlx5_sq *sq, uint8_t flags, uint16_t count)
{
    tw_mlx5_sq_post(sq, tw_list_wqe_begin(sq, TW_MLX5_LIST_NOP, flags, 0, count),
                    offsetof(struct tw_mlx5_list_wqe, data), MLX5_OPCODE_TAG_MATCHING, 0, 0);
}
