/* SPDX-License-Identifier: BSD-3-Clause */
/* Doorbells, BlueFlame, and the arming of a completion queue. */

#include "hw/mlx5/doorbell.h"

#include <string.h>

/* One SSE or NEON store. Volatile keeps these whole and in order, which memcpy would not. */
typedef uint64_t register_word __attribute__((vector_size(16)));

static void copy_to_register(void *to, const uint8_t *wqe, size_t size)
{
    for (volatile register_word *next = to; size > 0; size -= sizeof(*next), wqe += sizeof(*next)) {
        register_word word;

        memcpy(&word, wqe, sizeof(word));
        *next++ = word;
    }
}

void tw_mlx5_doorbell_ring(struct tw_mlx5_doorbell *doorbell, const void *wqe, unsigned blocks)
{
    void *to = doorbell->base + doorbell->offset;
    const size_t size = (size_t)blocks * MLX5_SEND_WQE_BB;

    tw_barrier_write_combining(); /* the NIC may answer by reading the record and the ring */
    if (doorbell->blueflame && size <= doorbell->half)
        copy_to_register(to, wqe, size); /* the NIC then need not fetch the WQE */
    else
        *(volatile uint64_t *)to = *(const uint64_t *)wqe;
    tw_barrier_write_combining(); /* flushes the write, so the next cannot overtake it */
    doorbell->offset ^= doorbell->half;
}

void tw_mlx5_doorbell_arm(void *uar, struct tw_mlx5_cq *cq, uint32_t cqn, unsigned events_taken)
{
    /* By the two-bit sequence number the NIC tells a new request from one that it has answered. */
    const uint32_t request =
        (events_taken & 3) << 28 | MLX5_CQ_DB_REQ_NOT | (cq->consumed & TW_MLX5_COUNTER_MASK);

    cq->record[TW_MLX5_CQ_ARM] = htobe32(request);
    tw_barrier_write_combining(); /* the NIC recovers a dropped doorbell from the record */
    *(volatile __be64 *)((uint8_t *)uar + MLX5_CQ_DOORBELL) =
        htobe64((uint64_t)request << 32 | cqn);
    tw_barrier_write_combining(); /* the caller is about to sleep */
}
