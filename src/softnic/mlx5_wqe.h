/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a send WQE into a request, and checks it as the hardware would. */
#pragma once

#include "softnic/mlx5_model.h"

/* A WQE as one run of bytes, and how far it has been read. */
struct sn_mlx5_wqe {
    const struct mlx5_wqe_ctrl_seg *ctrl;
    const uint8_t *next;
    const uint8_t *end;
};

struct sn_mlx5_work {
    struct sn_request request;
    struct iovec spans[SN_MAX_SPANS];
    struct sn_atomic atomic;
    void *atomic_reply;
};

/* Reads what follows the address vector. */
enum sn_status sn_mlx5_wqe_parse(const struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe,
                                 struct sn_mlx5_work *work);

/* The next SIZE bytes, or NULL if the WQE ends before them. */
TW_INLINE const void *sn_mlx5_wqe_take(struct sn_mlx5_wqe *wqe, size_t size)
{
    const uint8_t *segment = wqe->next;

    if (tw_unlikely(size > (size_t)(wqe->end - segment)))
        return NULL;
    wqe->next += size;
    return segment;
}

TW_INLINE uint8_t sn_mlx5_wqe_opcode(const struct sn_mlx5_wqe *wqe)
{
    return be32toh(wqe->ctrl->opmod_idx_opcode);
}

/* The size of a data segment, whose count of 0 stands for 2 GiB. */
TW_INLINE uint32_t sn_mlx5_segment_length(const struct mlx5_wqe_data_seg *segment)
{
    if (segment->lkey == htobe32(MLX5_INVALID_LKEY))
        return 0;
    return segment->byte_count ? be32toh(segment->byte_count) : SN_MAX_MESSAGE;
}
