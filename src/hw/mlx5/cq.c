/* SPDX-License-Identifier: BSD-3-Clause */
/* Formatting and cleaning of mlx5 completion queues. */

#include "hw/mlx5/cq.h"

void tw_mlx5_cq_format(struct tw_mlx5_cq *cq)
{
    for (uint32_t i = 0; i < cq->depth; i++)
        cq->ring[i].op_own = MLX5_CQE_INVALID << 4 | MLX5_CQE_OWNER_MASK;
    cq->next = cq->ring;
    cq->consumed = cq->lap = 0;
}

static void move_entry(struct mlx5_cqe64 *to, const struct mlx5_cqe64 *from)
{
    uint8_t owner = to->op_own & MLX5_CQE_OWNER_MASK;

    *to = *from;
    to->op_own = (to->op_own & ~MLX5_CQE_OWNER_MASK) | owner;
}

void tw_mlx5_cq_clean(struct tw_mlx5_cq *cq, tw_mlx5_cqe_filter *drop, void *argument)
{
    const uint32_t mask = cq->depth - 1;
    uint32_t waiting = 0;
    uint32_t kept = 0;

    for (struct mlx5_cqe64 *cqe;
         waiting < cq->depth && (cqe = tw_mlx5_cq_at(cq, cq->consumed + waiting)); waiting++)
        if (!drop(cqe, argument))
            move_entry(&cq->ring[(cq->consumed + kept++) & mask], cqe);

    /* The NIC goes on writing after the newest entry, so the kept ones must end there. */
    const uint32_t dropped = waiting - kept;
    while (kept-- > 0)
        move_entry(&cq->ring[(cq->consumed + kept + dropped) & mask],
                   &cq->ring[(cq->consumed + kept) & mask]);

    for (uint32_t i = 0; i < dropped; i++)
        tw_mlx5_cq_consume(cq);
    tw_barrier_to_device(); /* the entries must be moved before the NIC may reuse their places */
    cq->record[TW_MLX5_CQ_CONSUMED] = htobe32(cq->consumed & TW_MLX5_COUNTER_MASK);
}
