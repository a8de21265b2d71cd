/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of the mlx4 model call in one another. */
#pragma once

#include "softnic/mlx4.h"

static inline void sn_mlx4_notify(struct sn_mlx4 *nic, enum sn_mlx4_event event, void *owner)
{
    if (nic->notify)
        nic->notify(nic, event, owner);
}

/* What a CQE says. */
struct sn_mlx4_completion {
    uint32_t queue;
    uint16_t wqe_index;
    uint8_t opcode;   /* with MLX4_CQE_IS_SEND_MASK */
    uint8_t syndrome; /* 0 for success */
    uint32_t length;
    uint32_t hash;
    uint32_t status; /* MLX4_CQE_STATUS_* */
};

/* mlx4_cq.c */
void sn_mlx4_cq_write(struct sn_mlx4_cq *cq, const struct sn_mlx4_completion *completion);

/* mlx4_wq.c: drops the frame if the queue is empty. */
void sn_mlx4_wq_deliver(struct sn_mlx4_wq *wq, const uint8_t *frame, uint32_t length, uint32_t hash,
                        uint32_t status);

/* mlx4_steer.c. With IS_SUMMED, a NIC has just computed the checksums, so they hold. */
void sn_mlx4_steer(struct sn_mlx4 *nic, const uint8_t *frame, uint32_t length, bool is_summed);
