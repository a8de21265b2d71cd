/* SPDX-License-Identifier: BSD-3-Clause */
/* The producer's side of an mlx4 send queue: sizes, raw Ethernet WQEs, stamps, the doorbell. */
#pragma once

#include "base/compiler.h"
#include "hw/mlx4/format.h"

/* A send queue's geometry. The first two fields are what the kernel is told. */
struct tw_mlx4_sq_size {
    uint8_t log_bb_count;
    uint8_t log_stride;
    uint32_t max_wqes; /* outstanding at once */
    uint32_t max_gather;
    uint32_t max_inline;
};

struct tw_mlx4_sq {
    uint8_t *ring;
    struct tw_mlx4_sq_size size;
    uint32_t qpn;
    uint16_t posted; /* running counts of WQEs */
    uint16_t completed;
    bool forces_loopback; /* a frame for the port's own MAC address has to ask to be turned back */
    void (*doorbell)(void *handle);
    void *handle; /* the device's */
};

/* The smallest queue of a RAW_PACKET, RC or UD QP that gives what WANTED asks for its sends. */
struct tw_mlx4_sq_size tw_mlx4_sq_size_for(enum ibv_qp_type type, const struct ibv_qp_cap *wanted);

/* Takes every WQE of a new or reset queue from the NIC, and stamps it. */
void tw_mlx4_sq_format(struct tw_mlx4_sq *sq);

/*
 * Each hands one Ethernet frame to the NIC, which fills in its IP and UDP checksums. The caller
 * has checked the room and the limits. No entry is empty, and the first has the whole MAC header.
 * An inline frame has at least ETH_ZLEN bytes, and is read up to the next multiple of 4.
 */
void tw_mlx4_sq_send_inline(struct tw_mlx4_sq *sq, const void *frame, size_t length, bool signal);
void tw_mlx4_sq_send_gather(struct tw_mlx4_sq *sq, const struct ibv_sge *entries, unsigned count,
                            bool signal);

TW_INLINE unsigned tw_mlx4_sq_room(const struct tw_mlx4_sq *sq)
{
    return sq->size.max_wqes - (uint16_t)(sq->posted - sq->completed);
}

TW_INLINE unsigned tw_mlx4_sq_slot(const struct tw_mlx4_sq *sq, unsigned number)
{
    return number & ((1u << sq->size.log_bb_count) - 1);
}

TW_INLINE struct mlx4_wqe_ctrl_seg *tw_mlx4_sq_wqe(const struct tw_mlx4_sq *sq, unsigned number)
{
    return (void *)(sq->ring + ((size_t)tw_mlx4_sq_slot(sq, number) << sq->size.log_stride));
}
