/* SPDX-License-Identifier: BSD-3-Clause */
/* The producer's side of an mlx4 receive work queue with one scatter entry per WQE. */
#pragma once

#include "base/compiler.h"
#include "hw/barrier.h"
#include "hw/mlx4/format.h"

struct tw_mlx4_wq {
    struct mlx4_wqe_data_seg *ring;
    uint32_t depth;
    uint32_t number;
    uint16_t posted;
    volatile __be32 *record;
    void *handle; /* the device's */
};

/* The caller knows that the ring has room. */
TW_INLINE void tw_mlx4_wq_post(struct tw_mlx4_wq *wq, void *buffer, uint32_t length, uint32_t lkey)
{
    mlx4dv_set_data_seg(&wq->ring[wq->posted & (wq->depth - 1)], length, lkey, (uintptr_t)buffer);
    tw_barrier_to_device(); /* the NIC may fetch the WQE as soon as the record covers it */
    *wq->record = htobe32(++wq->posted);
}

TW_INLINE void *tw_mlx4_wq_buffer(const struct tw_mlx4_wq *wq, uint16_t number)
{
    return (void *)(uintptr_t)be64toh(wq->ring[number & (wq->depth - 1)].addr);
}

/* Call this after the move to RESET, which makes the NIC start again at the first WQE. */
static inline void tw_mlx4_wq_rewind(struct tw_mlx4_wq *wq)
{
    *wq->record = wq->posted = 0;
}
