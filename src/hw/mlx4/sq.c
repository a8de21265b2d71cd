/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sizing and writing an mlx4 send queue.
 *
 * The NIC prefetches WQEs in 64-byte blocks, and takes a block for written unless its first word
 * is a stamp. So every free block is stamped, and every block's first word is written last.
 */

#include "hw/mlx4/sq.h"

#include "base/copy.h"
#include "hw/barrier.h"

#include <net/ethernet.h>

#define INLINE_HEADER sizeof(struct mlx4_wqe_inline_seg)

/* The segments ahead of a WQE's data. */
static size_t preamble_of(enum ibv_qp_type type)
{
    return sizeof(struct mlx4_wqe_ctrl_seg) +
           (type == IBV_QPT_UD   ? sizeof(struct mlx4_wqe_datagram_seg)
            : type == IBV_QPT_RC ? sizeof(struct mlx4_wqe_raddr_seg)
                                 : 0);
}

/*
 * Inline data needs a header in each block that it touches. To get libmlx4's sizes, this assumes
 * that a raw QP's data starts as far into the WQE as an RC QP's.
 */
static size_t inline_room_for(enum ibv_qp_type type, size_t length)
{
    const size_t start = preamble_of(type == IBV_QPT_UD ? type : IBV_QPT_RC) % TW_MLX4_BLOCK;
    const size_t per_block = TW_MLX4_BLOCK - INLINE_HEADER;

    return length + (start + length + per_block - 1) / per_block * INLINE_HEADER;
}

static uint8_t log_of(size_t at_least)
{
    return __builtin_ctzll(tw_power_of_two_at_least(at_least));
}

struct tw_mlx4_sq_size tw_mlx4_sq_size_for(enum ibv_qp_type type, const struct ibv_qp_cap *wanted)
{
    const size_t data = tw_max(inline_room_for(type, wanted->max_inline_data),
                               (size_t)wanted->max_send_sge * TW_MLX4_SEGMENT);
    const uint8_t log_stride = log_of(tw_max(preamble_of(type) + data, TW_MLX4_BLOCK));
    const unsigned headroom = tw_mlx4_sq_headroom(log_stride);
    const uint8_t log_bb_count = log_of(wanted->max_send_wr + headroom);
    const size_t room = ((size_t)1 << log_stride) - preamble_of(type);

    return (struct tw_mlx4_sq_size){
        .log_bb_count = log_bb_count,
        .log_stride = log_stride,
        .max_wqes = (1u << log_bb_count) - headroom,
        .max_gather = room / TW_MLX4_SEGMENT,
        .max_inline = room - tw_align_up(room, TW_MLX4_BLOCK) / TW_MLX4_BLOCK * INLINE_HEADER,
    };
}

/* The first block has the owner bit in place of a stamp. */
TW_INLINE void stamp(const struct tw_mlx4_sq *sq, unsigned number)
{
    uint8_t *wqe = (uint8_t *)tw_mlx4_sq_wqe(sq, number);

    for (size_t at = TW_MLX4_BLOCK; at < (size_t)1 << sq->size.log_stride; at += TW_MLX4_BLOCK)
        *(volatile uint32_t *)(wqe + at) = TW_MLX4_STAMP;
}

void tw_mlx4_sq_format(struct tw_mlx4_sq *sq)
{
    for (unsigned i = 0; i < 1u << sq->size.log_bb_count; i++) {
        tw_mlx4_sq_wqe(sq, i)->owner_opcode = htobe32(TW_MLX4_WQE_OWNER);
        stamp(sq, i);
    }
    sq->posted = sq->completed = 0;
}

TW_INLINE void post(struct tw_mlx4_sq *sq, struct mlx4_wqe_ctrl_seg *ctrl, size_t size,
                    const uint8_t *frame, bool signal)
{
    const uint32_t owner = (uint32_t)(sq->posted >> sq->size.log_bb_count) << 31;
    __be32 flags = 0;

    ctrl->bf_qpn = htobe32((size + TW_MLX4_SEGMENT - 1) / TW_MLX4_SEGMENT);
    /* On Ethernet, "solicit" means no ICRC; the copy of the destination MAC is for loopback. */
    memcpy(&flags, frame, 2);
    flags |=
        htobe32(MLX4_WQE_CTRL_SOLICIT | MLX4_WQE_CTRL_IP_HDR_CSUM | MLX4_WQE_CTRL_TCP_UDP_CSUM) |
        (signal ? htobe32(MLX4_WQE_CTRL_CQ_UPDATE) : 0);
    if (tw_unlikely(sq->forces_loopback) && memcmp(frame, frame + ETH_ALEN, ETH_ALEN) == 0)
        flags |= htobe32(TW_MLX4_FORCE_LOOPBACK);
    ctrl->srcrb_flags = flags;
    memcpy(&ctrl->imm, frame + 2, sizeof(ctrl->imm));

    tw_barrier_to_device(); /* the NIC may execute the WQE as soon as it owns it */
    *(volatile __be32 *)&ctrl->owner_opcode = htobe32(owner | MLX4_OPCODE_SEND);
    stamp(sq, sq->posted++ + tw_mlx4_sq_headroom(sq->size.log_stride));
    sq->doorbell(sq->handle);
}

TW_INLINE void commit(volatile __be32 *first_word, uint32_t value)
{
    tw_barrier_to_device(); /* it may be replacing a stamp */
    *first_word = htobe32(value);
}

/* Copies in pieces that match the stores which have just built the frame, so no load stalls. */
TW_INLINE size_t write_segment(uint8_t *segment, const uint8_t *frame, size_t start, size_t end)
{
    uint8_t *to = segment + INLINE_HEADER;
    size_t at = start;

    if (at % 8) {
        memcpy(to, frame + at, 4);
        at += 4;
    }
#pragma GCC unroll 7
    for (; at + 4 < end; at += 8)
        tw_copy_words(to + (at - start), frame + at, 1);
    if (at < end)
        memcpy(to + (at - start), frame + at, 4);
    commit((__be32 *)segment, MLX4_INLINE_SEG | (end - start));
    return INLINE_HEADER + end - start;
}

void tw_mlx4_sq_send_inline(struct tw_mlx4_sq *sq, const void *frame, size_t length, bool signal)
{
    struct mlx4_wqe_ctrl_seg *ctrl = tw_mlx4_sq_wqe(sq, sq->posted);
    const size_t per_block = TW_MLX4_BLOCK - INLINE_HEADER;
    size_t done = per_block - sizeof(*ctrl);
    size_t size = sizeof(*ctrl) + write_segment((uint8_t *)(ctrl + 1), frame, 0, done);

    for (; done < length; done += per_block)
        size +=
            write_segment((uint8_t *)ctrl + size, frame, done, tw_min(length, done + per_block));
    post(sq, ctrl, size, frame, signal);
}

void tw_mlx4_sq_send_gather(struct tw_mlx4_sq *sq, const struct ibv_sge *entries, unsigned count,
                            bool signal)
{
    struct mlx4_wqe_ctrl_seg *ctrl = tw_mlx4_sq_wqe(sq, sq->posted);
    struct mlx4_wqe_data_seg *segments = (struct mlx4_wqe_data_seg *)(ctrl + 1);

    for (unsigned i = count; i-- > 0;) {
        segments[i].lkey = htobe32(entries[i].lkey);
        segments[i].addr = htobe64(entries[i].addr);
        commit(&segments[i].byte_count, entries[i].length);
    }
    post(sq, ctrl, (size_t)(1 + count) * TW_MLX4_SEGMENT,
         (const uint8_t *)(uintptr_t)entries[0].addr, signal);
}
