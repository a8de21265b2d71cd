/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Posts the SRQ's buffers.
 *
 * A device with path_bytes keeps a message until there is a buffer for it. So the SRQ need only
 * have one more than recent polls took, and those few stay in the core's caches. Their number
 * doubles when a poll has used them all, and falls by one with each long message. Among many peers
 * nothing stays in the caches, and all are posted, as on a real NIC.
 */
#pragma once

#include "mlx5/port.h"

/* A shorter message touches too little of its buffer to matter. */
#define TW_MLX5_LONG_MESSAGE 512

static inline void tw_mlx5_buffers_post(struct tw_mlx5_port *port)
{
    port->enough_buffers = port->keeps_few_buffers ? 2 : port->srq.depth;
    tw_mlx5_srq_format(&port->srq, port->buffers, port->buffer_size, port->buffers_mr->lkey);
    tw_mlx5_srq_top_up(&port->srq, port->enough_buffers);
}

/* These three are for a CQE that took a WQE of the SRQ. */
TW_INLINE uint16_t tw_mlx5_buffer_index(const struct tw_mlx5_port *port,
                                        const struct mlx5_cqe64 *cqe)
{
    return be16toh(cqe->wqe_counter) & (port->srq.depth - 1);
}

TW_INLINE void *tw_mlx5_buffer_data(const struct tw_mlx5_port *port, struct mlx5_cqe64 *cqe)
{
    return cqe->op_own & MLX5_INLINE_SCATTER_32
               ? (uint8_t *)cqe
               : port->buffers + tw_mlx5_buffer_index(port, cqe) * port->buffer_size;
}

TW_INLINE void tw_mlx5_buffer_free(struct tw_mlx5_port *port, const struct mlx5_cqe64 *cqe)
{
    if (be32toh(cqe->byte_cnt) >= TW_MLX5_LONG_MESSAGE && port->srq.in_use > port->enough_buffers &&
        port->keeps_few_buffers)
        tw_mlx5_srq_set_aside(&port->srq, tw_mlx5_buffer_index(port, cqe));
    else
        tw_mlx5_srq_append(&port->srq, tw_mlx5_buffer_index(port, cqe));
}

/* After a poll that took COUNT CQEs: gives the freed buffers to the NIC, and more if it ran out. */
TW_INLINE void tw_mlx5_buffers_refill(struct tw_mlx5_port *port, unsigned count)
{
    port->enough_buffers = tw_max(count + 1, port->enough_buffers - 1);
    if (tw_unlikely(count >= port->srq.in_use))
        tw_mlx5_srq_top_up(&port->srq, 2 * port->srq.in_use);
    tw_mlx5_srq_publish(&port->srq);
}
