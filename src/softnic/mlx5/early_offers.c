/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Offers a DC initiator's short reads and writes before their turn, so that a run of them takes one
 * round trip. They still end in order, when send.c comes to them.
 *
 * Only an unsignalled write is offered so. Unless its target polls, it lands in a later call.
 */

#include "softnic/mlx5/send.h"
#include "softnic/offer.h"

/* The buffer of a write that has been read ahead may have changed since. */
static bool may_go_early(const struct sn_mlx5_qp *qp, const struct mlx5_wqe_ctrl_seg *ctrl)
{
    if (sn_mlx5_ctrl_opcode(ctrl) == MLX5_OPCODE_RDMA_READ)
        return (ctrl->fm_ce_se & ~MLX5_WQE_CTRL_CQ_UPDATE) == 0;
    return sn_mlx5_ctrl_opcode(ctrl) == MLX5_OPCODE_RDMA_WRITE && ctrl->fm_ce_se == 0 &&
           qp->ahead.blocks <= qp->offered;
}

TW_NOINLINE TW_FLATTEN static bool offer(struct sn_mlx5_qp *qp, uint16_t number)
{
    struct sn_mlx5_wqe_copy copy;
    struct sn_mlx5_wqe wqe = sn_mlx5_qp_fetch(qp, number, &copy);
    const struct compact_av *av = sn_mlx5_wqe_take(&wqe, sizeof(*av));
    struct sn_mlx5_work work;

    if (!av || !follows_route(qp, av))
        return false;
    work.request = request_to(qp, sn_mlx5_av_qpn(av));
    return sn_mlx5_wqe_parse(qp, &wqe, &work, SN_MLX5_FAST) == SN_OK &&
           sn_offer_early(qp->route.link, &work.request, &qp->route.cursor);
}

bool sn_mlx5_offer_early(struct sn_mlx5_qp *qp, uint16_t posted)
{
    if (!qp->attr.reads_at_doorbell || qp->state != IBV_QPS_RTS || (qp->has_begun && !qp->offered))
        return false;
    while (qp->offered < posted) {
        const uint16_t number = qp->head + qp->offered;
        const struct mlx5_wqe_ctrl_seg *ctrl = sn_mlx5_qp_block(qp, number);

        if (!may_go_early(qp, ctrl) || !sn_mlx5_qp_has_wqe(qp, number, posted - qp->offered) ||
            !offer(qp, number))
            return false;
        qp->offered += sn_mlx5_ctrl_blocks(ctrl);
    }
    return true;
}
