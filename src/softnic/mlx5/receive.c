/* SPDX-License-Identifier: BSD-3-Clause */
/* The general path of a receive, which takes any message for any QP. */

#include "softnic/mlx5/arrival.h"

TW_COLD enum sn_status sn_mlx5_refuse(struct sn_mlx5_qp *qp, enum sn_status status)
{
    if (qp->attr.type == SN_MLX5_RC) /* the other kinds serve many senders, and carry on */
        sn_mlx5_qp_fail(qp);
    return status == SN_LOCAL_LENGTH ? SN_REMOTE_INVALID : SN_REMOTE_OPERATION;
}

/*
 * On a real wire a request is acknowledged before its FIN arrives. So the FIN must wait for the
 * request's CQE.
 */
TW_COLD static bool overtakes_answer(const struct sn_mlx5_qp *qp, const void *data, uint32_t length)
{
    struct ibv_tmh header;

    if (!qp->stall.is_listed || !data || length < sizeof(header))
        return false;
    memcpy(&header, data, sizeof(header));
    return header.opcode == IBV_TMH_FIN && header.app_ctx == qp->unanswered_context;
}

/* A message that can have no CQE is not written, and the QP fails so that its senders notice. */
TW_COLD static enum sn_status drop_for_overrun(struct sn_mlx5_qp *qp)
{
    sn_mlx5_cq_overrun(sn_mlx5_qp_recv_cq(qp));
    sn_mlx5_qp_fail(qp);
    return SN_UNREACHABLE;
}

enum sn_status sn_mlx5_receive(struct sn_port *port, const struct sn_packet *packet,
                               const void *data, uint32_t length)
{
    struct sn_mlx5_qp *qp = sn_qp_find(&sn_mlx5_of(port)->qps, packet->target);

    if (tw_unlikely(!sn_mlx5_qp_can_receive(qp)))
        return SN_UNREACHABLE;

    struct arrival arrival = arrive(qp, packet, data, length, SN_MLX5_GENERAL);
    const bool has_list = arrival.rq->attr.list_slots;

    if (tw_unlikely(sn_mlx5_cq_room(arrival.writer.cq) == 0))
        return drop_for_overrun(qp);
    if (has_list && data && sn_is_tagged(data, length))
        return match(&arrival);
    if (tw_unlikely(qp->unanswered_rndv) && overtakes_answer(qp, data, length))
        return SN_AGAIN;
    return deliver(&arrival, has_list ? TW_MLX5_TM_NO_TAG : 0);
}
