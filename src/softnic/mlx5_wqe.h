/* SPDX-License-Identifier: BSD-3-Clause */
/* Fetches WQEs from their rings, and reads a send WQE into a checked request. */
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

/* Reads the data segments that end the WQE, whose keys must grant ACCESS. */
enum sn_status sn_mlx5_wqe_parse_data(const struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe,
                                      unsigned access, struct sn_mlx5_work *work);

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
    if (tw_unlikely(segment->lkey == htobe32(MLX5_INVALID_LKEY)))
        return 0;
    return tw_likely(segment->byte_count) ? be32toh(segment->byte_count) : SN_MAX_MESSAGE;
}

TW_INLINE const void *sn_mlx5_qp_block(const struct sn_mlx5_qp *qp, unsigned number)
{
    return qp->attr.sq_ring + (size_t)(number & (qp->attr.sq_depth - 1)) * MLX5_SEND_WQE_BB;
}

/* The scatter list of the next receive WQE, or NULL if none is posted. */
TW_INLINE const struct mlx5_wqe_data_seg *sn_mlx5_rq_take(struct sn_mlx5_rq *rq, uint16_t *counter)
{
    const struct sn_mlx5_rq_attr *attr = &rq->attr;

    if (rq->taken == (uint16_t)be32toh(__atomic_load_n(attr->record, __ATOMIC_ACQUIRE)))
        return NULL;
    rq->taken++;
    *counter = rq->head;

    const void *wqe = attr->ring + (size_t)(rq->head & (attr->depth - 1)) * attr->stride;
    if (!attr->is_linked) {
        rq->head++;
        return wqe;
    }
    const struct tw_mlx5_srq_wqe *linked = wqe;
    rq->head = (attr->ignores_links ? rq->head + 1 : be16toh(linked->next.next_wqe_index)) &
               (attr->depth - 1);
    return &linked->data;
}
