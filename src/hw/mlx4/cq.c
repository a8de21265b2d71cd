/* SPDX-License-Identifier: BSD-3-Clause */
/* Cleaning and arming an mlx4 completion queue. */

#include "hw/mlx4/cq.h"

void tw_mlx4_cq_clean(struct tw_mlx4_cq *cq, uint32_t queue_number)
{
    uint32_t end = cq->consumed;
    uint32_t dropped = 0;

    while (end - cq->consumed < cq->depth && tw_mlx4_cq_at(cq, end))
        end++;
    /* The NIC may be writing at the far end, so gaps are closed by moving older entries up. */
    while (end-- != cq->consumed) {
        struct mlx4_cqe kept = *tw_mlx4_cq_at(cq, end);

        if (tw_mlx4_cqe_queue(&kept) == queue_number) {
            dropped++;
            continue;
        }
        struct mlx4_cqe *place = tw_mlx4_cq_at(cq, end + dropped);
        mlx4dv_set_cqe_owner(&kept, place->owner_sr_opcode);
        *place = kept;
    }
    tw_barrier_to_device(); /* the moves come before the NIC may reuse the entries */
    while (dropped--)
        tw_mlx4_cq_pop(cq);
}

void tw_mlx4_cq_arm(struct tw_mlx4_cq *cq, uint8_t *uar, uint32_t cqn, unsigned sequence)
{
    const uint32_t command =
        (sequence & TW_MLX4_ARM_SEQUENCE_MASK) << TW_MLX4_ARM_SEQUENCE_SHIFT | MLX4_CQ_DB_REQ_NOT;
    const uint32_t consumed = cq->consumed & TW_MLX4_COUNTER_MASK;

    cq->record[TW_MLX4_CQ_ARM] = htobe32(command | consumed);
    tw_barrier_to_device(); /* the NIC recovers a dropped doorbell from the record */
    *(volatile __be64 *)(uar + MLX4_CQ_DOORBELL) =
        htobe64((uint64_t)(command | cqn) << 32 | consumed);
}
