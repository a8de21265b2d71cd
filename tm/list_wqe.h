/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes the three tag-matching WQEs. */
#pragma once

#include "hw/mlx5/sq.h"

/* In each, FLAGS is a set of TW_MLX5_LIST_*, and COUNT goes with TW_MLX5_LIST_COUNT_VALID. */

TW_INLINE struct tw_mlx5_list_wqe *tw_list_wqe_begin(struct tw_mlx5_sq *sq, uint8_t opcode,
                                                     uint8_t flags, uint16_t index, uint16_t count,
                                                     uint64_t tag, uint64_t mask)
{
    /* One block never wraps, so it is written in place. */
    struct tw_mlx5_list_wqe *wqe = tw_mlx5_sq_block(sq, sq->posted);

    tw_prefetch_ring(wqe);
    /* The opcode, the flags, the index and sw_cnt, in one store. */
    *(__be64 *)&wqe->tm =
        htobe64((uint64_t)opcode << 56 | (uint64_t)flags << 48 | (uint64_t)index << 32 |
                (flags & TW_MLX5_LIST_COUNT_VALID ? count : 0));
    memset(wqe->tm.rsvd1, 0, sizeof(wqe->tm.rsvd1));
    wqe->tm.append_tag = htobe64(tag);
    wqe->tm.append_mask = htobe64(mask);
    return wqe;
}

/* The entry goes to the slot that the last ADD named; NEXT_SLOT is for the one after. */
TW_INLINE void tw_list_wqe_add(struct tw_mlx5_sq *sq, uint8_t flags, uint16_t count,
                               uint16_t next_slot, uint64_t tag, uint64_t mask,
                               struct mlx5_wqe_data_seg buffer)
{
    struct tw_mlx5_list_wqe *wqe =
        tw_list_wqe_begin(sq, TW_MLX5_LIST_APPEND, flags, next_slot, count, tag, mask);

    wqe->data = buffer;
    tw_mlx5_sq_ring(sq, wqe, sizeof(*wqe), MLX5_OPCODE_TAG_MATCHING, 0, 0, false);
}

TW_INLINE void tw_list_wqe_del(struct tw_mlx5_sq *sq, uint8_t flags, uint16_t count, uint16_t slot)
{
    tw_mlx5_sq_ring(sq, tw_list_wqe_begin(sq, TW_MLX5_LIST_REMOVE, flags, slot, count, 0, 0),
                    offsetof(struct tw_mlx5_list_wqe, data), MLX5_OPCODE_TAG_MATCHING, 0, 0, false);
}

TW_INLINE void tw_list_wqe_sync(struct tw_mlx5_sq *sq, uint8_t flags, uint16_t count)
{
    tw_mlx5_sq_ring(sq, tw_list_wqe_begin(sq, TW_MLX5_LIST_NOP, flags, 0, count, 0, 0),
                    offsetof(struct tw_mlx5_list_wqe, data), MLX5_OPCODE_TAG_MATCHING, 0, 0, false);
}
