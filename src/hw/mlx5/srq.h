/* SPDX-License-Identifier: BSD-3-Clause */
/* The producer's side of an mlx5 shared receive queue, which is a linked list of WQEs. */
#pragma once

#include "base/compiler.h"
#include "hw/barrier.h"
#include "hw/mlx5/format.h"

/*
 * The NIC reads a WQE's link when it takes that WQE, so the last one of the list is never
 * posted: a queue of DEPTH entries holds DEPTH - 1 buffers. Completed WQEs may also be set aside,
 * so that fewer buffers take turns.
 */
struct tw_mlx5_srq {
    uint8_t *ring;
    uint32_t depth;
    uint32_t stride;
    uint16_t tail;
    uint16_t posted;
    uint16_t in_use;     /* WQEs that are posted, or completed and not yet dealt with */
    uint16_t last_aside; /* the others are linked from here, unless all are in use */
    volatile __be32 *record;
    void *handle; /* the device's */
};

/* Gives WQE i the buffer at BUFFERS + i * SIZE, which it keeps, and sets all but one aside. */
void tw_mlx5_srq_format(struct tw_mlx5_srq *srq, void *buffers, uint32_t size, uint32_t lkey);

/* Posts WQEs that were set aside, the latest first, until COUNT are in use or none is left. */
void tw_mlx5_srq_top_up(struct tw_mlx5_srq *srq, unsigned count);

TW_INLINE struct tw_mlx5_srq_wqe *tw_mlx5_srq_wqe(const struct tw_mlx5_srq *srq, uint16_t index)
{
    return (struct tw_mlx5_srq_wqe *)(srq->ring + (size_t)index * srq->stride);
}

/* A completed WQE becomes the tail, which frees the old tail for tw_mlx5_srq_publish. */
TW_INLINE void tw_mlx5_srq_append(struct tw_mlx5_srq *srq, uint16_t index)
{
    const uint16_t tail = srq->tail;

    srq->tail = index;
    srq->posted++;
    tw_mlx5_srq_wqe(srq, tail)->next.next_wqe_index = htobe16(index);
}

TW_INLINE void tw_mlx5_srq_publish(struct tw_mlx5_srq *srq)
{
    tw_barrier_to_device(); /* the links come before the count that exposes them */
    *srq->record = htobe32(srq->posted);
}

TW_INLINE void tw_mlx5_srq_recycle(struct tw_mlx5_srq *srq, uint16_t index)
{
    tw_mlx5_srq_append(srq, index);
    tw_mlx5_srq_publish(srq);
}

TW_INLINE void tw_mlx5_srq_set_aside(struct tw_mlx5_srq *srq, uint16_t index)
{
    tw_mlx5_srq_wqe(srq, index)->next.next_wqe_index = htobe16(srq->last_aside);
    srq->last_aside = index;
    srq->in_use--;
}
