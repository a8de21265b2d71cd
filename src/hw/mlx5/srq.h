/* SPDX-License-Identifier: BSD-3-Clause */
/* The producer's side of an mlx5 shared receive queue, which is a linked list of WQEs. */
#pragma once

#include "base/compiler.h"
#include "hw/barrier.h"
#include "hw/mlx5/format.h"

/*
 * The NIC reads a WQE's link when it takes that WQE, so the last one of the list is never
 * posted: a queue of DEPTH entries holds DEPTH - 1 buffers.
 */
struct tw_mlx5_srq {
    uint8_t *ring;
    uint32_t depth;
    uint32_t stride;
    uint16_t tail;
    uint16_t posted;
    volatile __be32 *record;
    void *handle; /* the device's */
};

/* Gives WQE i the buffer at BUFFERS + i * SIZE, which it keeps, and posts all WQEs but the last. */
void tw_mlx5_srq_fill(struct tw_mlx5_srq *srq, void *buffers, uint32_t size, uint32_t lkey);

TW_INLINE struct tw_mlx5_srq_wqe *tw_mlx5_srq_wqe(const struct tw_mlx5_srq *srq, uint16_t index)
{
    return (struct tw_mlx5_srq_wqe *)(srq->ring + (size_t)index * srq->stride);
}

/* A completed WQE becomes the tail, which frees the old tail for the NIC. */
TW_INLINE void tw_mlx5_srq_recycle(struct tw_mlx5_srq *srq, uint16_t index)
{
    tw_mlx5_srq_wqe(srq, srq->tail)->next.next_wqe_index = htobe16(index);
    srq->tail = index;
    tw_barrier_to_device(); /* the link comes before the count that exposes it */
    *srq->record = htobe32(++srq->posted);
}
