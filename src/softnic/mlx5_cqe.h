/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes mlx5 CQEs. */
#pragma once

#include "softnic/mlx5_model.h"

#define CQE_SOLICITED 0x02 /* in op_own */

struct mlx5_cqe64 *sn_mlx5_cq_overrun(struct sn_mlx5_cq *cq);
void sn_mlx5_cq_signal(struct sn_mlx5_cq *cq, bool solicited);
uint8_t sn_mlx5_syndrome(enum sn_status status);

/* How many entries can be written before the record has to be read again. 0 is an overrun. */
TW_INLINE uint32_t sn_mlx5_cq_room(const struct sn_mlx5_cq *cq)
{
    const uint32_t waiting =
        (cq->produced - be32toh(cq->attr.record[TW_MLX5_CQ_CONSUMED])) & TW_MLX5_COUNTER_MASK;

    if (tw_unlikely(cq->overrun))
        return 0;
    return waiting < cq->attr.depth ? cq->attr.depth - waiting : cq->attr.ignores_overrun;
}

/* The next entry, zeroed but for its last byte, which says whose it is. */
TW_INLINE struct mlx5_cqe64 *sn_mlx5_cqe_begin(struct sn_mlx5_cq *cq, const struct sn_mlx5_qp *qp)
{
    const struct sn_mlx5_cq_attr *attr = &cq->attr;
    const uint32_t room = sn_mlx5_cq_room(cq);
    /* A 128-byte entry has its CQE in the second half. */
    struct mlx5_cqe64 *cqe =
        (struct mlx5_cqe64 *)(attr->ring +
                              (size_t)((cq->produced & (attr->depth - 1)) + 1) * attr->entry_size) -
        1;

    if (tw_unlikely(room == 0))
        cqe = sn_mlx5_cq_overrun(cq);
    cq->room_until = cq->produced + room;
    __builtin_prefetch(cqe + 4, 1);
    memset(cqe, 0, offsetof(struct mlx5_cqe64, sop_drop_qpn));
    cqe->srqn_uidx = htobe32(qp->attr.user_index);
    cqe->sop_drop_qpn = htobe32(qp->qpn);
    cqe->wqe_counter = 0;
    cqe->signature = 0;
    return cqe;
}

/* Hands the entry to software, with no event. */
TW_INLINE void sn_mlx5_cqe_publish(struct sn_mlx5_cq *cq, struct mlx5_cqe64 *cqe, unsigned op_own)
{
    __atomic_store_n(&cqe->op_own, op_own | !!(cq->produced++ & cq->attr.depth), __ATOMIC_RELEASE);
}

/* FLAGS are the inline scatter bits of op_own. */
TW_INLINE void sn_mlx5_cqe_commit(struct sn_mlx5_cq *cq, struct mlx5_cqe64 *cqe, unsigned opcode,
                                  unsigned flags, bool solicited)
{
    sn_mlx5_cqe_publish(cq, cqe, opcode << 4 | flags | (solicited ? CQE_SOLICITED : 0));
    if (tw_unlikely(cq->arming != SN_MLX5_UNARMED))
        sn_mlx5_cq_signal(cq, solicited || opcode >= MLX5_CQE_REQ_ERR);
}

TW_INLINE void sn_mlx5_cqe_fail(struct sn_mlx5_cq *cq, struct mlx5_cqe64 *cqe, unsigned opcode,
                                enum sn_status status)
{
    ((struct mlx5_err_cqe *)cqe)->syndrome = sn_mlx5_syndrome(status);
    sn_mlx5_cqe_commit(cq, cqe, opcode, 0, false);
}

/* Says where a received message came from. */
TW_INLINE void sn_mlx5_cqe_set_source(struct mlx5_cqe64 *cqe, uint32_t node, uint16_t qp_index)
{
    cqe->slid = htobe16(sn_node_lid(node));
    cqe->flags_rqpn = htobe32(sn_node_qpn(node, qp_index));
}
