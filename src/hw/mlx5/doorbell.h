/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes to an mlx5 NIC's registers, which lie in its user access region (UAR). */
#pragma once

#include "hw/mlx5/cq.h"

#include <stddef.h>

/* A register has two halves that are used in turn, by all the send queues that share it. */
struct tw_mlx5_doorbell {
    uint8_t *base;
    size_t half;    /* bytes; 0 where the register takes doorbells only, in one place */
    size_t offset;  /* of the half to use next */
    bool blueflame; /* whole WQEs may go through it, since no other thread writes to it */
};

/* Tells the NIC of a WQE that the queue's record already covers. */
void tw_mlx5_doorbell_ring(struct tw_mlx5_doorbell *doorbell, const void *wqe, unsigned blocks);

/* Asks for one event, as soon as CQ holds an entry that has not been consumed. */
void tw_mlx5_doorbell_arm(void *uar, struct tw_mlx5_cq *cq, uint32_t cqn, unsigned events_taken);
