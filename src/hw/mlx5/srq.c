/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives the WQEs of an mlx5 shared receive queue their buffers, and posts them. */

#include "hw/mlx5/srq.h"

#include "hw/mlx5/sq.h"

void tw_mlx5_srq_format(struct tw_mlx5_srq *srq, void *buffers, uint32_t size, uint32_t lkey)
{
    for (uint32_t i = 0; i < srq->depth; i++) {
        struct tw_mlx5_srq_wqe *wqe = tw_mlx5_srq_wqe(srq, i);

        wqe->next = (struct mlx5_wqe_srq_next_seg){.next_wqe_index = htobe16((i + 1) % srq->depth)};
        wqe->data = tw_mlx5_data_segment((uintptr_t)buffers + (size_t)i * size, size, lkey);
        if (srq->stride > sizeof(*wqe))
            (&wqe->data)[1] = tw_mlx5_data_segment(0, 0, 0);
    }
    srq->tail = srq->posted = srq->in_use = 0;
    srq->last_aside = 1;
}

void tw_mlx5_srq_top_up(struct tw_mlx5_srq *srq, unsigned count)
{
    for (; srq->in_use < tw_min(count, srq->depth - 1); srq->in_use++) {
        const uint16_t index = srq->last_aside;

        srq->last_aside = be16toh(tw_mlx5_srq_wqe(srq, index)->next.next_wqe_index);
        tw_mlx5_srq_append(srq, index);
    }
    tw_mlx5_srq_publish(srq);
}
