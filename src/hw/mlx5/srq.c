/* SPDX-License-Identifier: BSD-3-Clause */
/* The first filling of an mlx5 shared receive queue. */

#include "hw/mlx5/srq.h"

#include "hw/mlx5/sq.h"

void tw_mlx5_srq_fill(struct tw_mlx5_srq *srq, void *buffers, uint32_t size, uint32_t lkey)
{
    for (uint32_t i = 0; i < srq->depth; i++) {
        struct tw_mlx5_srq_wqe *wqe = tw_mlx5_srq_wqe(srq, i);

        wqe->next = (struct mlx5_wqe_srq_next_seg){.next_wqe_index = htobe16((i + 1) % srq->depth)};
        wqe->data = tw_mlx5_data_segment((uintptr_t)buffers + (size_t)i * size, size, lkey);
        if (srq->stride > sizeof(*wqe))
            (&wqe->data)[1] = tw_mlx5_data_segment(0, 0, 0);
    }
    srq->tail = srq->posted = srq->depth - 1;
    tw_barrier_to_device(); /* the WQEs come before the count that exposes them */
    *srq->record = htobe32(srq->posted);
}
