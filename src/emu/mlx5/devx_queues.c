/* SPDX-License-Identifier: BSD-3-Clause */
/* The firmware commands for CQs and shared receive queues. */
#include "emu/mlx5/firmware.h"

int tw_emu_devx_create_cq(struct tw_emu_mailbox *mailbox)
{
    struct tw_emu_mlx5_cq *cq = (struct tw_emu_mlx5_cq *)mailbox->object;
    struct sn_mlx5_cq_attr attr = {
        .depth = 1u << tw_emu_get(mailbox, MB_CQC_LOG_SIZE),
        .entry_size = sizeof(struct mlx5_cqe64) << tw_emu_get(mailbox, MB_CQC_ENTRY_SIZE),
        .ignores_overrun = tw_emu_get(mailbox, MB_CQC_IGNORE_OVERRUN),
    };

    if (tw_emu_get(mailbox, MB_CQC_COMPRESSED) || tw_emu_get(mailbox, MB_CQC_COLLAPSED))
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER,
                             "compressed and collapsed CQs are not modelled");
    cq->uar = tw_emu_object_hold(mailbox->object, TW_EMU_UAR, tw_emu_get(mailbox, MB_CQC_UAR));
    cq->record =
        tw_emu_devx_hold_memory(mailbox, tw_emu_get(mailbox, MB_CQC_RECORD_UMEM),
                                tw_emu_get(mailbox, MB_CQC_RECORD_OFFSET), TW_EMU_RECORD_SIZE);
    attr.ring = tw_emu_devx_hold_memory(mailbox, tw_emu_get(mailbox, MB_CQ_RING_UMEM),
                                        tw_emu_get(mailbox, MB_CQ_RING_OFFSET),
                                        (size_t)attr.depth * attr.entry_size);
    if (!cq->uar || !cq->record || !attr.ring || tw_emu_get(mailbox, MB_CQC_EQN) != TW_EMU_MLX5_EQN)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_RESOURCE,
                             "no such UAR or EQ, or the ring or record is outside its umem");
    return tw_emu_mlx5_cq_start(cq, &attr);
}

static int create_srq(struct tw_emu_mailbox *mailbox, const uint8_t *wq, uint32_t list_slots)
{
    struct tw_emu_mlx5_srq *srq = (struct tw_emu_mlx5_srq *)mailbox->object;
    const unsigned type = tw_emu_field_get(wq, MB_WQ_TYPE);
    struct sn_mlx5_rq_attr attr = {
        .depth = 1u << tw_emu_field_get(wq, MB_WQ_LOG_SIZE),
        .stride = 1u << tw_emu_field_get(wq, MB_WQ_LOG_STRIDE),
        .ignores_links = type == MB_WQ_CYCLIC,
        .list_slots = list_slots,
    };

    if (type > MB_WQ_CYCLIC || attr.stride < sizeof(struct tw_mlx5_srq_wqe))
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER,
                             "a work queue of type %u with a stride of %u", type, attr.stride);
    srq->base.pd = tw_emu_object_hold(mailbox->object, TW_EMU_PD, tw_emu_field_get(wq, MB_WQ_PD));
    attr.record =
        tw_emu_devx_hold_memory(mailbox, tw_emu_field_get(wq, MB_WQ_RECORD_UMEM),
                                tw_emu_field_get(wq, MB_WQ_RECORD_OFFSET), sizeof(*attr.record));
    attr.ring = tw_emu_devx_hold_memory(mailbox, tw_emu_field_get(wq, MB_WQ_RING_UMEM),
                                        tw_emu_field_get(wq, MB_WQ_RING_OFFSET),
                                        (size_t)attr.depth * attr.stride);
    if (!srq->base.pd || !attr.record || !attr.ring)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_RESOURCE,
                             "no such PD, or the ring or record is outside its umem");
    return tw_emu_mlx5_srq_start(srq, &attr);
}

int tw_emu_devx_create_rmp(struct tw_emu_mailbox *mailbox)
{
    if (tw_emu_get(mailbox, MB_RMPC_STATE) != MB_RMP_READY)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER, "an RMP starts in the ready state");
    return create_srq(mailbox, mailbox->in + MB_RMP_WQ_BYTE, 0);
}

int tw_emu_devx_create_xrq(struct tw_emu_mailbox *mailbox)
{
    struct tw_emu_mlx5_srq *srq = (struct tw_emu_mlx5_srq *)mailbox->object;

    srq->offloads_rndv = tw_emu_get(mailbox, MB_XRQC_OFFLOAD);
    srq->is_for_dc = tw_emu_get(mailbox, MB_XRQC_DC);
    if (tw_emu_get(mailbox, MB_XRQC_TOPOLOGY) != MB_TOPOLOGY_TAG_MATCHING)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER,
                             "only XRQs for tag matching are modelled");
    if (srq->is_for_dc && !(tw_emu_has(TW_EMU_DC) && tw_emu_has(TW_EMU_DC_TM)))
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER,
                             "tag matching on DC has been taken away");
    srq->base.cq = tw_emu_object_hold(mailbox->object, TW_EMU_CQ, tw_emu_get(mailbox, MB_XRQC_CQ));
    if (!srq->base.cq)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_RESOURCE, "no such CQ");
    if (srq->is_for_dc && tw_emu_mlx5_cq_intercept((struct tw_emu_mlx5_cq *)srq->base.cq))
        return ENOMEM;
    return create_srq(mailbox, mailbox->in + MB_XRQ_WQ_BYTE,
                      1u << tw_emu_get(mailbox, MB_XRQC_LOG_LIST_SIZE));
}

/* The NIC needs these parameters for the initiator with which it reads a rendezvous on DC. */
int tw_emu_devx_set_dc_parameters(struct tw_emu_mailbox *mailbox)
{
    struct tw_emu_mlx5_srq *srq = (struct tw_emu_mlx5_srq *)mailbox->object;

    if (!srq->is_for_dc || !tw_emu_is_mtu(tw_emu_get(mailbox, MB_DC_PARAMS_MTU)))
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER, "not an XRQ for DC, or a bad MTU");
    if (tw_emu_devx_check_pkey(mailbox, MB_DC_PARAMS_PKEY_INDEX))
        return EREMOTEIO;
    srq->has_dc_parameters = true;
    if (tw_emu_has_quirk(TW_EMU_XRQ_KEY)) /* an unset key must not pass for the request's */
        srq->rndv_key = tw_emu_get(mailbox, MB_DC_PARAMS_KEY) ?: UINT64_MAX;
    for (struct tw_emu_mlx5_qp *qp = tw_emu_object_first(TW_EMU_QP); qp;
         qp = tw_emu_object_next(qp)) {
        if (qp->base.srq != &srq->base || qp->model.attr.type != SN_MLX5_DCT)
            continue;
        qp->model.attr.offloads_rndv |= qp->wants_offload;
        sn_port_target(tw_emu.port, sn_qpn_index(qp->model.qpn))->rndv_key =
            qp->model.attr.rndv_key = srq->rndv_key;
    }
    return 0;
}
