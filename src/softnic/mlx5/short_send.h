/* SPDX-License-Identifier: BSD-3-Clause */
/* The two fixed forms of a SEND, which short_send.c and loopback.c execute without parsing. */
#pragma once

#include "softnic/mlx5/send.h"

struct short_send {
    struct mlx5_wqe_ctrl_seg ctrl;
    struct compact_av av;
    __be32 count;
    uint8_t data[SN_PACKET_INLINE]; /* the message, or its header and then a data segment */
};

TW_INLINE unsigned segments_with_inline(size_t length)
{
    return (offsetof(struct short_send, data) + length + TW_MLX5_SEGMENT - 1) / TW_MLX5_SEGMENT;
}

/* Whether FORM is the only WQE, unsignalled, and goes where the last one went. */
TW_INLINE bool is_routine(const struct sn_mlx5_qp *qp, const struct short_send *form,
                          unsigned opcode, unsigned segments)
{
    return tw_likely(qp->fast_paths & SN_MLX5_FAST_SENDS) &&
           tw_likely(form->data[0] != IBV_TMH_RNDV) &&
           tw_likely(is_only_wqe(qp, form, opcode, segments, 0)) &&
           tw_likely(follows_route(qp, &form->av));
}

/* A gathering send has an inline header, and one data segment for the payload. */
#define GATHERING_SEGMENTS (segments_with_inline(sizeof(struct ibv_tmh)) + 1)

TW_INLINE bool take_routine_payload(const struct sn_mlx5_qp *qp, const struct short_send *form,
                                    struct iovec *payload)
{
    const size_t header = sizeof(struct ibv_tmh);
    struct sn_mlx5_wqe wqe = sn_mlx5_wqe_at(form, GATHERING_SEGMENTS);

    wqe.next = wqe.end - TW_MLX5_SEGMENT;
    return tw_likely(
        form->count == htobe32(MLX5_INLINE_SEG | header) &&
        !sn_mlx5_qp_wraps(qp, qp->head, tw_mlx5_blocks_of_segments(GATHERING_SEGMENTS)) &&
        is_routine(qp, form, MLX5_OPCODE_SEND, GATHERING_SEGMENTS) &&
        sn_mlx5_wqe_take_span(qp, &wqe, 0, payload) == SN_OK &&
        header + payload->iov_len <= SN_MAX_FRAGMENT);
}

/* loopback.c: the doorbell for a WQE that may be a gathering send, and that forces loopback. */
enum sn_mlx5_path sn_mlx5_execute_loopback(struct sn_mlx5_qp *qp, const struct short_send *form);
