/* SPDX-License-Identifier: BSD-3-Clause */
/* The consumer's side of an mlx5 completion queue with 64-byte entries. */
#pragma once

#include "base/compiler.h"
#include "hw/barrier.h"
#include "hw/mlx5/format.h"

#include <stdbool.h>

struct tw_mlx5_cq {
    struct mlx5_cqe64 *ring;
    uint32_t depth;
    uint32_t consumed;
    /* These two follow from CONSUMED. Most looks at a CQ find nothing, and need only them. */
    struct mlx5_cqe64 *next;
    uint8_t lap; /* its parity is the owner bit of a new entry; an unwritten one starts odd */
    volatile __be32 *record;
    void *handle; /* the device's */
};

/* Marks every entry of a new ring as not yet written, and starts at the first. */
void tw_mlx5_cq_format(struct tw_mlx5_cq *cq);

typedef bool tw_mlx5_cqe_filter(const struct mlx5_cqe64 *cqe, void *argument);

/* Calls DROP for each waiting CQE, oldest first, and removes those for which it returns true. */
void tw_mlx5_cq_clean(struct tw_mlx5_cq *cq, tw_mlx5_cqe_filter *drop, void *argument);

TW_INLINE struct mlx5_cqe64 *tw_mlx5_cqe_if_written(struct mlx5_cqe64 *cqe, uint8_t lap)
{
    if ((*(volatile uint8_t *)&cqe->op_own ^ lap) & MLX5_CQE_OWNER_MASK)
        return NULL;
    tw_barrier_from_device(); /* or the rest of the entry could be read from the lap before */
    return cqe;
}

/* The CQE with this running number, or NULL if the NIC has not written it yet. */
TW_INLINE struct mlx5_cqe64 *tw_mlx5_cq_at(const struct tw_mlx5_cq *cq, uint32_t number)
{
    return tw_mlx5_cqe_if_written(&cq->ring[number & (cq->depth - 1)], (number & cq->depth) != 0);
}

TW_INLINE struct mlx5_cqe64 *tw_mlx5_cq_peek(const struct tw_mlx5_cq *cq)
{
    return tw_mlx5_cqe_if_written(cq->next, cq->lap);
}

/* Moves past one CQE. The NIC may not reuse it until tw_mlx5_cq_release. */
TW_INLINE void tw_mlx5_cq_consume(struct tw_mlx5_cq *cq)
{
    cq->next++;
    if (tw_unlikely((++cq->consumed & (cq->depth - 1)) == 0)) {
        cq->next = cq->ring;
        cq->lap++;
    }
}

/* Gives the consumed entries back to the NIC. */
TW_INLINE void tw_mlx5_cq_release(struct tw_mlx5_cq *cq)
{
    tw_barrier_from_device(); /* finish reading them first */
    cq->record[TW_MLX5_CQ_CONSUMED] = htobe32(cq->consumed & TW_MLX5_COUNTER_MASK);
}

TW_INLINE void tw_mlx5_cq_pop(struct tw_mlx5_cq *cq)
{
    tw_mlx5_cq_consume(cq);
    tw_mlx5_cq_release(cq);
}
