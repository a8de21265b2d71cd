/* SPDX-License-Identifier: BSD-3-Clause */
/* The firmware commands for QPs and DC targets. */
#include "emu/mlx5/firmware.h"

#include <string.h>

static unsigned access(unsigned bits)
{
    return (bits & MB_ACCESS_READ ? IBV_ACCESS_REMOTE_READ : 0) |
           (bits & MB_ACCESS_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
           (bits & MB_ACCESS_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

static void *hold(const struct tw_emu_mailbox *mailbox, enum tw_emu_type type,
                  struct tw_emu_field number)
{
    return tw_emu_object_hold(mailbox->object, type, tw_emu_get(mailbox, number));
}

/* SCATTER is in units of 32 bytes. 64 bytes need 128-byte CQEs, and a DC target cannot use 32. */
static int set_receiver(struct tw_emu_mailbox *mailbox, struct sn_mlx5_qp_attr *attr,
                        unsigned scatter, bool offload)
{
    struct tw_emu_mlx5_qp *qp = (struct tw_emu_mlx5_qp *)mailbox->object;
    const struct tw_emu_mlx5_srq *srq = (const struct tw_emu_mlx5_srq *)qp->base.srq;
    const struct tw_emu_mlx5_cq *cq = (const struct tw_emu_mlx5_cq *)qp->base.recv_cq;
    const bool is_target = attr->type == SN_MLX5_DCT;

    if (attr->type == SN_MLX5_DCI)
        return 0;
    attr->inline_scatter = scatter * 32;
    if (scatter && (!cq || attr->inline_scatter > cq->model.attr.entry_size / 2 ||
                    (is_target && scatter == 1)))
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER, "cannot scatter %u bytes into a CQE",
                             attr->inline_scatter);
    if (is_target && srq->base.cq && !srq->is_for_dc)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER, "the XRQ was not made for DC");
    if (offload && (!srq || !srq->offloads_rndv || srq->is_for_dc != is_target))
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER,
                             "rendezvous offload needs an XRQ made for it, on this transport");
    qp->wants_offload = offload;
    attr->rndv_key = srq ? srq->rndv_key : 0;
    attr->offloads_rndv = offload && (!is_target || srq->has_dc_parameters);
    return 0;
}

static int hold_qp_parts(struct tw_emu_mailbox *mailbox, bool sends, unsigned rq_type)
{
    struct tw_emu_mlx5_qp *qp = (struct tw_emu_mlx5_qp *)mailbox->object;
    struct tw_emu_qp *base = &qp->base;

    base->pd = hold(mailbox, TW_EMU_PD, MB_QPC_PD);
    base->send_cq = hold(mailbox, TW_EMU_CQ, MB_QPC_SEND_CQ);
    base->recv_cq = hold(mailbox, TW_EMU_CQ, MB_QPC_RECV_CQ);
    if (rq_type == MB_RQ_SHARED)
        base->srq = hold(mailbox, TW_EMU_SRQ, MB_QPC_SRQ);
    if (sends)
        qp->uar = hold(mailbox, TW_EMU_UAR, MB_QPC_UAR);
    qp->record =
        tw_emu_devx_hold_memory(mailbox, tw_emu_get(mailbox, MB_QPC_RECORD_UMEM),
                                tw_emu_get(mailbox, MB_QPC_RECORD_OFFSET), TW_EMU_RECORD_SIZE);
    if (!base->pd || !qp->record || (sends && (!base->send_cq || !qp->uar)) ||
        (rq_type != MB_RQ_NONE && !base->recv_cq) || (rq_type == MB_RQ_SHARED && !base->srq))
        return tw_emu_reject(mailbox, MB_STATUS_BAD_RESOURCE,
                             "no such PD, CQ, SRQ or UAR, or the record is outside its umem");
    return 0;
}

int tw_emu_devx_create_qp(struct tw_emu_mailbox *mailbox)
{
    const unsigned service = tw_emu_get(mailbox, MB_QPC_SERVICE);
    const unsigned rq_type = tw_emu_get(mailbox, MB_QPC_RQ_TYPE);
    const bool sends = !tw_emu_get(mailbox, MB_QPC_NO_SQ);
    const bool has_own_rq = rq_type == MB_RQ_OWN && service != MB_SERVICE_DCI;
    const uint32_t rq_depth = has_own_rq ? 1u << tw_emu_get(mailbox, MB_QPC_LOG_RQ_SIZE) : 0;
    const uint32_t rq_stride = TW_MLX5_SEGMENT << tw_emu_get(mailbox, MB_QPC_LOG_RQ_STRIDE);
    struct sn_mlx5_qp_attr attr = {
        .type = service == MB_SERVICE_DCI ? SN_MLX5_DCI : SN_MLX5_RC,
        .user_index = tw_emu_get(mailbox, MB_QPC_USER_INDEX),
        .sq_depth = sends ? 1u << tw_emu_get(mailbox, MB_QPC_LOG_SQ_SIZE) : 0,
    };

    if ((service != MB_SERVICE_RC && service != MB_SERVICE_DCI) ||
        (rq_type > MB_RQ_SHARED && rq_type != MB_RQ_NONE))
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER,
                             "service %u with receive queue type %u is not modelled", service,
                             rq_type);
    if (tw_emu_has_quirk(TW_EMU_REAL_TIME_CLOCK) && !tw_emu_get(mailbox, MB_QPC_TS_FORMAT))
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER,
                             "this NIC has no free-running time stamps");

    int status = hold_qp_parts(mailbox, sends, rq_type);

    if (!status)
        status = set_receiver(mailbox, &attr, tw_emu_get(mailbox, MB_QPC_SCATTER_RECV),
                              tw_emu_get(mailbox, MB_QPC_OFFLOAD));
    if (status)
        return status;

    const size_t size = tw_align_up((size_t)rq_depth * rq_stride, MLX5_SEND_WQE_BB) +
                        (size_t)attr.sq_depth * MLX5_SEND_WQE_BB;
    const uint8_t *ring = tw_emu_devx_hold_memory(mailbox, tw_emu_get(mailbox, MB_QP_RING_UMEM),
                                                  tw_emu_get(mailbox, MB_QP_RING_OFFSET), size);

    if (!ring)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_RESOURCE, "the rings are outside their umem");
    return tw_emu_mlx5_qp_start((struct tw_emu_mlx5_qp *)mailbox->object, &attr, ring, rq_depth,
                                rq_stride);
}

int tw_emu_devx_check_pkey(struct tw_emu_mailbox *mailbox, struct tw_emu_field index)
{
    const char *objection = tw_emu_pkey_objection(tw_emu_get(mailbox, index));

    return objection ? tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER, "%s", objection) : 0;
}

static int check_port(struct tw_emu_mailbox *mailbox, struct tw_emu_field port,
                      struct tw_emu_field pkey_index)
{
    if (tw_emu_get(mailbox, port) != TW_EMU_PORT)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER, "there is only port 1");
    return tw_emu_devx_check_pkey(mailbox, pkey_index);
}

static int connect_qp(struct tw_emu_mailbox *mailbox, struct tw_emu_mlx5_qp *qp)
{
    struct ib_uverbs_query_qp_resp *now = &qp->base.attributes;

    if (!tw_emu_is_mtu(tw_emu_get(mailbox, MB_QPC_MTU)) ||
        tw_emu_get(mailbox, MB_QPC_LOG_MSG_MAX) == 0 ||
        tw_emu_get(mailbox, MB_QPC_LOG_MSG_MAX) > 30)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER, "a bad MTU or message size");
    now->path_mtu = tw_emu_get(mailbox, MB_QPC_MTU);
    now->dest_qp_num = tw_emu_get(mailbox, MB_QPC_REMOTE_QPN);
    now->dest.dlid = tw_emu_get(mailbox, MB_QPC_REMOTE_LID);
    now->dest.is_global = tw_emu_get(mailbox, MB_QPC_GRH);
    memcpy(now->dest.dgid, mailbox->in + MB_QPC_REMOTE_GID.offset / 8, sizeof(now->dest.dgid));
    if (tw_emu_get(mailbox, MB_QP_OPTIONS) & MB_OPTION_ATOMIC)
        qp->atomic_mode = tw_emu_get(mailbox, MB_QPC_ATOMIC_MODE);
    tw_emu_mlx5_qp_connect(qp);
    return 0;
}

static int limit_reads(struct tw_emu_mailbox *mailbox, struct tw_emu_mlx5_qp *qp)
{
    const unsigned reads = 1u << tw_emu_get(mailbox, MB_QPC_LOG_MAX_READS);

    if (reads > TW_EMU_MAX_READS)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER, "%u reads are too many", reads);
    qp->base.attributes.max_rd_atomic = reads;
    return 0;
}

/* After RST2INIT, an access bit counts only if the command's mask of options names it. */
static void change_access(const struct tw_emu_mailbox *mailbox, struct sn_mlx5_qp_attr *attr,
                          unsigned options)
{
    const unsigned named = (options & MB_OPTION_READ ? IBV_ACCESS_REMOTE_READ : 0) |
                           (options & MB_OPTION_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
                           (options & MB_OPTION_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0);

    attr->access = (attr->access & ~named) | (access(tw_emu_get(mailbox, MB_QPC_ACCESS)) & named);
}

static const struct tw_emu_devx_move {
    uint16_t opcode;
    enum ibv_qp_state from; /* IBV_QPS_UNKNOWN: any, and the command has no QP context */
    enum ibv_qp_state to;
} moves[] = {
    {MB_RST2INIT_QP, IBV_QPS_RESET, IBV_QPS_INIT}, {MB_INIT2INIT_QP, IBV_QPS_INIT, IBV_QPS_INIT},
    {MB_INIT2RTR_QP, IBV_QPS_INIT, IBV_QPS_RTR},   {MB_RTR2RTS_QP, IBV_QPS_RTR, IBV_QPS_RTS},
    {MB_RTS2RTS_QP, IBV_QPS_RTS, IBV_QPS_RTS},     {MB_2ERR_QP, IBV_QPS_UNKNOWN, IBV_QPS_ERR},
    {MB_2RST_QP, IBV_QPS_UNKNOWN, IBV_QPS_RESET},
};

int tw_emu_devx_modify_qp(struct tw_emu_mailbox *mailbox)
{
    struct tw_emu_mlx5_qp *qp = (struct tw_emu_mlx5_qp *)mailbox->object;
    const struct tw_emu_devx_move *move = moves;
    int status = 0;

    while (move->opcode != tw_emu_get(mailbox, MB_OPCODE))
        move++;
    if (qp->model.attr.type == SN_MLX5_DCT)
        return tw_emu_refuse(EINVAL, "a DC target is no QP");
    if (move->from == IBV_QPS_UNKNOWN)
        return tw_emu_mlx5_qp_move(qp, move->to);
    if (qp->model.state != move->from)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_STATE, "the QP is in state %u",
                             qp->model.state);

    if (move->from == IBV_QPS_RESET)
        status = check_port(mailbox, MB_QPC_PORT, MB_QPC_PKEY_INDEX);
    else if (move->to == IBV_QPS_RTR)
        status = connect_qp(mailbox, qp);
    else if (move->from == IBV_QPS_RTR)
        status = limit_reads(mailbox, qp);
    if (status)
        return status;
    change_access(mailbox, &qp->model.attr,
                  move->from == IBV_QPS_RESET ? ~0u : tw_emu_get(mailbox, MB_QP_OPTIONS));
    if (move->to == IBV_QPS_RTS)
        tw_emu_event_inject(mailbox->object->context);
    return tw_emu_mlx5_qp_move(qp, move->to);
}

int tw_emu_devx_query_qp(struct tw_emu_mailbox *mailbox)
{
    const struct tw_emu_mlx5_qp *qp = (const struct tw_emu_mlx5_qp *)mailbox->object;
    const struct ib_uverbs_query_qp_resp *now = &qp->base.attributes;
    uint8_t *out = mailbox->out;

    tw_emu_field_set(out, MB_QPC_STATE, qp->model.state); /* the numbers agree with verbs' */
    tw_emu_field_set(out, MB_QPC_SERVICE,
                     qp->model.attr.type == SN_MLX5_DCI  ? MB_SERVICE_DCI
                     : qp->model.attr.type == SN_MLX5_UD ? MB_SERVICE_UD
                                                         : MB_SERVICE_RC);
    tw_emu_field_set(out, MB_QPC_PD, qp->base.pd->handle);
    tw_emu_field_set(out, MB_QPC_MTU, now->path_mtu);
    tw_emu_field_set(out, MB_QPC_PORT, TW_EMU_PORT);
    tw_emu_field_set(out, MB_QPC_REMOTE_QPN, now->dest_qp_num);
    tw_emu_field_set(out, MB_QPC_REMOTE_LID, now->dest.dlid);
    tw_emu_field_set(out, MB_QPC_GRH, now->dest.is_global);
    memcpy(out + MB_QPC_REMOTE_GID.offset / 8, now->dest.dgid, sizeof(now->dest.dgid));
    return 0;
}

int tw_emu_devx_create_dct(struct tw_emu_mailbox *mailbox)
{
    struct tw_emu_mlx5_qp *qp = (struct tw_emu_mlx5_qp *)mailbox->object;
    struct sn_mlx5_qp_attr attr = {
        .type = SN_MLX5_DCT,
        .user_index = tw_emu_get(mailbox, MB_DCTC_USER_INDEX),
        .access = access(tw_emu_get(mailbox, MB_DCTC_ACCESS)),
        .key = tw_emu_get(mailbox, MB_DCTC_KEY),
    };

    qp->base.pd = hold(mailbox, TW_EMU_PD, MB_DCTC_PD);
    qp->base.recv_cq = hold(mailbox, TW_EMU_CQ, MB_DCTC_CQ);
    qp->base.srq = hold(mailbox, TW_EMU_SRQ, MB_DCTC_SRQ);
    if (!qp->base.pd || !qp->base.recv_cq || !qp->base.srq)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_RESOURCE, "no such PD, CQ or SRQ");
    if (!tw_emu_is_mtu(tw_emu_get(mailbox, MB_DCTC_MTU)))
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER, "a bad MTU");

    int status = check_port(mailbox, MB_DCTC_PORT, MB_DCTC_PKEY_INDEX);

    if (!status)
        status = set_receiver(mailbox, &attr, tw_emu_get(mailbox, MB_DCTC_SCATTER),
                              tw_emu_get(mailbox, MB_DCTC_OFFLOAD));
    if (!status)
        status = tw_emu_mlx5_qp_start(qp, &attr, NULL, 0, 0);
    if (!status)
        status = tw_emu_mlx5_qp_move(qp, IBV_QPS_INIT);
    return status ? status : tw_emu_mlx5_qp_move(qp, IBV_QPS_RTR);
}

int tw_emu_devx_drain_dct(struct tw_emu_mailbox *mailbox)
{
    struct tw_emu_mlx5_qp *qp = (struct tw_emu_mlx5_qp *)mailbox->object;

    if (qp->model.attr.type != SN_MLX5_DCT || qp->model.state != IBV_QPS_RTR)
        return tw_emu_reject(mailbox, MB_STATUS_BAD_STATE, "not an active DC target");
    tw_emu_mlx5_publish(mailbox->object, MB_EVENT_DCT_DRAINED);
    return tw_emu_mlx5_qp_move(qp, IBV_QPS_ERR);
}
