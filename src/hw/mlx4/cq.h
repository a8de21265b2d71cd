/* SPDX-License-Identifier: BSD-3-Clause */
/* The consumer's side of an mlx4 completion queue. */
#pragma once

#include "base/compiler.h"
#include "hw/barrier.h"
#include "hw/mlx4/format.h"

struct tw_mlx4_cq {
    uint8_t *ring;
    uint32_t depth;
    uint32_t entry_size; /* 32 or 64 */
    uint32_t consumed;
    volatile __be32 *record;
    void *handle; /* the device's */
};

/* Takes out the waiting CQEs of one QP or WQ, which has been reset. The rest keep their order. */
void tw_mlx4_cq_clean(struct tw_mlx4_cq *cq, uint32_t queue_number);

/* Asks for an event at the next CQE. SEQUENCE is one more than the events taken so far. */
void tw_mlx4_cq_arm(struct tw_mlx4_cq *cq, uint8_t *uar, uint32_t cqn, unsigned sequence);

/* The CQE with this running number, or NULL if the NIC has not written it yet. */
TW_INLINE struct mlx4_cqe *tw_mlx4_cq_at(const struct tw_mlx4_cq *cq, uint32_t number)
{
    struct mlx4_cqe *cqe = tw_mlx4_cqe_in(cq->ring, cq->entry_size, number & (cq->depth - 1));
    const bool owner = *(volatile uint8_t *)&cqe->owner_sr_opcode & MLX4_CQE_OWNER_MASK;

    /* The owner bit is the parity of the lap on which the NIC wrote the entry. */
    if (owner != !!(number & cq->depth))
        return NULL;
    tw_barrier_from_device(); /* or the rest of the entry could be read from the lap before */
    return cqe;
}

TW_INLINE struct mlx4_cqe *tw_mlx4_cq_peek(const struct tw_mlx4_cq *cq)
{
    return tw_mlx4_cq_at(cq, cq->consumed);
}

/* Gives the oldest entry back to the NIC. */
TW_INLINE void tw_mlx4_cq_pop(struct tw_mlx4_cq *cq)
{
    tw_barrier_from_device(); /* finish reading it first */
    cq->record[TW_MLX4_CQ_CONSUMED] = htobe32(++cq->consumed & TW_MLX4_COUNTER_MASK);
}

TW_INLINE uint32_t tw_mlx4_cqe_queue(const struct mlx4_cqe *cqe)
{
    return be32toh(cqe->vlan_my_qpn) & MLX4_CQE_QPN_MASK;
}

TW_INLINE bool tw_mlx4_cqe_failed(const struct mlx4_cqe *cqe)
{
    return (cqe->owner_sr_opcode & MLX4_CQE_OPCODE_MASK) == MLX4_CQE_OPCODE_ERROR;
}
