/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands mlx5 queues to the software NIC, and changes their state. */
#include "emu/mlx5/mlx5.h"

#include <stdlib.h>

static void cq_release(struct tw_emu_object *object)
{
    const struct tw_emu_mlx5_cq *cq = (const struct tw_emu_mlx5_cq *)object;

    tw_emu_mlx5_unsubscribe(object);
    if (cq->program_ring)
        free(cq->model.attr.ring);
}

int tw_emu_mlx5_cq_start(struct tw_emu_mlx5_cq *cq, struct sn_mlx5_cq_attr *attr)
{
    struct tw_error error;

    attr->record = cq->record;
    attr->owner = cq;
    if (sn_mlx5_cq_init(&cq->model, tw_emu_mlx5_nic(), attr, &error))
        return tw_emu_refuse_for(&error);
    cq->record[TW_MLX5_CQ_ARM] = TW_EMU_ARM_READ;
    cq->cq_doorbells = cq->uar->cq_doorbells;
    cq->base.object.release = cq_release;
    return 0;
}

static void srq_release(struct tw_emu_object *object)
{
    tw_emu_mlx5_unsubscribe(object);
    sn_mlx5_rq_destroy(&((struct tw_emu_mlx5_srq *)object)->model);
}

int tw_emu_mlx5_srq_start(struct tw_emu_mlx5_srq *srq, struct sn_mlx5_rq_attr *attr)
{
    struct tw_error error;

    if (attr->list_slots && !tw_emu_has(TW_EMU_TM))
        return tw_emu_refuse(EINVAL, "tag matching has been taken away");
    if (attr->list_slots > 1 << TW_EMU_MLX5_LOG_LIST || attr->depth > TW_EMU_MLX5_MAX_WQES)
        return tw_emu_refuse(EINVAL, "%u WQEs and a list of %u slots are too many", attr->depth,
                             attr->list_slots);
    attr->pd = srq->base.pd->handle;
    attr->is_linked = true;
    attr->cq = srq->base.cq ? &((struct tw_emu_mlx5_cq *)srq->base.cq)->model : NULL;
    if (sn_mlx5_rq_init(&srq->model, tw_emu_mlx5_nic(), attr, &error))
        return tw_emu_refuse_for(&error);
    srq->base.object.release = srq_release;
    return 0;
}

static void qp_release(struct tw_emu_object *object)
{
    tw_emu_mlx5_unsubscribe(object);
    sn_mlx5_qp_destroy(&((struct tw_emu_mlx5_qp *)object)->model);
}

int tw_emu_mlx5_qp_start(struct tw_emu_mlx5_qp *qp, struct sn_mlx5_qp_attr *attr,
                         const uint8_t *ring, uint32_t rq_depth, uint32_t rq_stride)
{
    const struct tw_emu_qp *base = &qp->base;
    struct tw_error error;

    if (attr->type >= SN_MLX5_DCI && !tw_emu_has(TW_EMU_DC))
        return tw_emu_refuse(EOPNOTSUPP, "DC has been taken away");
    if (attr->type == SN_MLX5_DCT && tw_emu_has_quirk(TW_EMU_BOND))
        return tw_emu_refuse(EINVAL, "this firmware has no DC targets on a bond");
    attr->pd = base->pd->handle;
    attr->owner = qp;
    attr->awaits_delivery = attr->type != SN_MLX5_UD;
    attr->send_cq = base->send_cq ? &((struct tw_emu_mlx5_cq *)base->send_cq)->model : NULL;
    attr->recv_cq = base->recv_cq ? &((struct tw_emu_mlx5_cq *)base->recv_cq)->model : NULL;
    if (attr->sq_depth) {
        attr->sq_ring = ring + tw_align_up((size_t)rq_depth * rq_stride, MLX5_SEND_WQE_BB);
        attr->sq_record = &qp->admitted;
    }
    if (base->srq && attr->type != SN_MLX5_DCI) {
        attr->rq = &((struct tw_emu_mlx5_srq *)base->srq)->model;
    } else if (rq_depth) {
        const struct sn_mlx5_rq_attr own = {
            .ring = ring,
            .depth = rq_depth,
            .stride = rq_stride,
            .record = &qp->record[MLX5_RCV_DBR],
            .pd = attr->pd,
        };

        if (sn_mlx5_rq_init(&qp->own_rq, tw_emu_mlx5_nic(), &own, &error))
            return tw_emu_refuse_for(&error);
        attr->rq = &qp->own_rq;
    }
    if (sn_mlx5_qp_init(&qp->model, tw_emu_mlx5_nic(), attr, &error))
        return tw_emu_refuse_for(&error);
    qp->base.number = qp->model.qpn;
    qp->base.object.release = qp_release;
    return 0;
}

void tw_emu_mlx5_qp_connect(struct tw_emu_mlx5_qp *qp)
{
    const struct ib_uverbs_query_qp_resp *now = &qp->base.attributes;

    qp->model.attr.remote_qpn = now->dest_qp_num & TW_MLX5_QPN_MASK;
    qp->model.attr.remote_lid =
        tw_emu_port_is_ethernet() ? sn_gid_lid(now->dest.dgid) : now->dest.dlid;
}

int tw_emu_mlx5_qp_move(struct tw_emu_mlx5_qp *qp, enum ibv_qp_state state)
{
    const bool fails = state == IBV_QPS_ERR && qp->model.state != IBV_QPS_ERR;
    struct tw_error error;

    if (sn_mlx5_qp_modify(&qp->model, state, &error))
        return tw_emu_refuse_for(&error);
    qp->base.number = qp->model.qpn;
    qp->base.state = state;
    if (state == IBV_QPS_RESET)
        qp->admitted = qp->atomic_mode = qp->rung = 0;
    if (state == IBV_QPS_RTS && qp->model.attr.type == SN_MLX5_DCI)
        tw_emu.counters.dci_reads = qp->base.attributes.max_rd_atomic;
    if (fails)
        tw_emu_mlx5_qp_report_failure(qp);
    return 0;
}
