/* SPDX-License-Identifier: BSD-3-Clause */
/* The producer's side of an mlx5 send queue: room, the control segment, the doorbell. */
#pragma once

#include "base/compiler.h"
#include "hw/barrier.h"
#include "hw/mlx5/format.h"

#include <string.h>

/* The largest WQE that Tagwire writes, in basic blocks: what one BlueFlame write carries. */
#define TW_MLX5_MAX_BLOCKS 4

struct tw_mlx5_sq {
    uint8_t *ring;
    uint32_t depth; /* in basic blocks, at most 32768 */
    uint32_t qpn;
    uint16_t posted; /* running counts of basic blocks */
    uint16_t completed;
    volatile __be32 *record; /* the doorbell record, from which the NIC reads POSTED */
    /* The write to the NIC's register. The WQE, of BLOCKS basic blocks, is contiguous. */
    void (*doorbell)(void *handle, const void *wqe, unsigned blocks);
    void *handle; /* the device's */
    /* A WQE that might wrap around the end of the ring is built here, and then copied in. */
    _Alignas(TW_CACHE_LINE) uint8_t scratch[TW_MLX5_MAX_BLOCKS * MLX5_SEND_WQE_BB];
};

void tw_mlx5_sq_copy_in(struct tw_mlx5_sq *sq, unsigned blocks);

TW_INLINE unsigned tw_mlx5_sq_room(const struct tw_mlx5_sq *sq)
{
    return sq->depth - (uint16_t)(sq->posted - sq->completed);
}

TW_INLINE void *tw_mlx5_sq_block(const struct tw_mlx5_sq *sq, uint16_t number)
{
    return sq->ring + (size_t)(number & (sq->depth - 1)) * MLX5_SEND_WQE_BB;
}

TW_INLINE bool tw_mlx5_sq_is_near_end(const struct tw_mlx5_sq *sq)
{
    return tw_mlx5_blocks_after(sq->posted, sq->depth) < TW_MLX5_MAX_BLOCKS - 1;
}

/* Contiguous room for the next WQE. The caller has checked that the ring can take it. */
TW_INLINE void *tw_mlx5_sq_begin(struct tw_mlx5_sq *sq)
{
    return tw_unlikely(tw_mlx5_sq_is_near_end(sq)) ? sq->scratch : tw_mlx5_sq_block(sq, sq->posted);
}

/*
 * Writes the control segment of the WQE of SIZE bytes, and rings the doorbell. Unless
 * MAY_BE_SCRATCH, the WQE is in sq->ring already.
 */
TW_INLINE void tw_mlx5_sq_ring(struct tw_mlx5_sq *sq, void *wqe, size_t size, unsigned opcode,
                               uint8_t flags, __be32 immediate, bool may_be_scratch)
{
    const unsigned blocks = tw_mlx5_blocks(size);
    const uint16_t end = sq->posted + blocks;
    __be64 *ctrl = wqe; /* a struct mlx5_wqe_ctrl_seg, in two stores */

    ctrl[0] = tw_mlx5_ctrl_word(opcode, sq->posted, sq->qpn,
                                (size + TW_MLX5_SEGMENT - 1) / TW_MLX5_SEGMENT);
    ctrl[1] = htobe64((uint64_t)flags << 32 | be32toh(immediate));
    if (may_be_scratch && tw_unlikely(wqe == sq->scratch))
        tw_mlx5_sq_copy_in(sq, blocks);
    sq->posted = end;

    tw_barrier_to_device(); /* the NIC may fetch the WQE as soon as the record covers it */
    sq->record[MLX5_SND_DBR] = htobe32(end);
    sq->doorbell(sq->handle, wqe, blocks);
}

/* For a WQE from tw_mlx5_sq_begin. */
TW_INLINE void tw_mlx5_sq_post(struct tw_mlx5_sq *sq, void *wqe, size_t size, unsigned opcode,
                               uint8_t flags, __be32 immediate)
{
    tw_mlx5_sq_ring(sq, wqe, size, opcode, flags, immediate, true);
}

/* Frees the WQE that starts at block NUMBER, and all before it. */
TW_INLINE void tw_mlx5_sq_complete(struct tw_mlx5_sq *sq, uint16_t number)
{
    const struct mlx5_wqe_ctrl_seg *ctrl = tw_mlx5_sq_block(sq, number);
    const unsigned segments = be32toh(ctrl->qpn_ds) & TW_MLX5_MAX_SEGMENTS;

    sq->completed = number + tw_mlx5_blocks_of_segments(segments);
}

TW_INLINE struct mlx5_wqe_data_seg tw_mlx5_data_segment(uint64_t address, uint32_t length,
                                                        uint32_t lkey)
{
    /* A count of 0 means 2 GiB to the NIC, so an empty entry is marked by its key. */
    if (length == 0)
        return (struct mlx5_wqe_data_seg){.lkey = htobe32(MLX5_INVALID_LKEY)};
    return (struct mlx5_wqe_data_seg){htobe32(length), htobe32(lkey), htobe64(address)};
}
