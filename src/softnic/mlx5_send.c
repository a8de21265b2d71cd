/* SPDX-License-Identifier: BSD-3-Clause */
/* Executes the WQEs of an mlx5 send queue, one at a time and in order. */

#include "softnic/mlx5_cqe.h"
#include "softnic/mlx5_list.h"
#include "softnic/mlx5_wqe.h"
#include "softnic/push.h"

#define GIVING_UP_TIME (250 * TW_MILLISECOND)

#define MAX_BLOCKS                                                                                 \
    ((TW_MLX5_MAX_SEGMENTS * TW_MLX5_SEGMENT + MLX5_SEND_WQE_BB - 1) / MLX5_SEND_WQE_BB)

TW_INLINE enum sn_status route(struct sn_mlx5_qp *qp, enum sn_service service, uint16_t lid,
                               uint32_t qpn, uint64_t key)
{
    return sn_route_find(&qp->route, (struct sn_destination){service, lid, qpn, key});
}

/* Routes the WQE, which is left after its address vector, and gives the QP that it goes to. */
TW_INLINE enum sn_status address(struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe, uint32_t *qpn)
{
    if (qp->attr.type == SN_MLX5_RC) {
        *qpn = qp->attr.remote_qpn;
        return route(qp, SN_SERVICE_CONNECTED, qp->attr.remote_lid, *qpn, 0);
    }
    const struct mlx5_wqe_av *av = sn_mlx5_wqe_take(wqe, TW_MLX5_AV_COMPACT);
    if (!av)
        return SN_LOCAL_OPERATION;
    uint16_t lid = be16toh(av->rlid);
    if (tw_unlikely(av->dqp_dct & htobe32(MLX5_EXTENDED_UD_AV))) {
        if (!sn_mlx5_wqe_take(wqe, sizeof(*av) - TW_MLX5_AV_COMPACT))
            return SN_LOCAL_OPERATION;
        if (qp->nic->is_roce)
            lid = sn_gid_lid(av->rgid);
    }

    *qpn = be32toh(av->dqp_dct) & TW_MLX5_QPN_MASK;
    if (tw_likely(qp->attr.type == SN_MLX5_DCI))
        return route(qp, SN_SERVICE_DYNAMIC, lid, *qpn, be64toh(av->key.dc_key));
    /* A Q_Key with its top bit set stands for the QP's own. */
    const uint32_t qkey = be32toh(av->key.qkey.qkey);
    return route(qp, SN_SERVICE_DATAGRAM, lid, *qpn, qkey >> 31 ? qp->attr.key : qkey);
}

TW_INLINE struct sn_request request_to(const struct sn_mlx5_qp *qp, const struct sn_mlx5_wqe *wqe,
                                       uint32_t qpn)
{
    return (struct sn_request){
        .kind = SN_OP_SEND,
        .target = sn_qpn_index(qpn),
        .source_qp = sn_qpn_index(qp->qpn),
        .source_node = qp->nic->port.node,
        .immediate = wqe->ctrl->imm,
    };
}

/* In host-order mode only the 8-byte replies are in host order. */
static void store_reply(const struct sn_mlx5_work *work, uint64_t value)
{
    const uint32_t narrow = htobe32(value);

    memcpy(work->atomic_reply, work->atomic.size == 8 ? (const void *)&value : &narrow,
           work->atomic.size);
}

struct rendezvous {
    struct ibv_tmh tmh;
    struct ibv_rvh rvh;
};

static bool is_rendezvous(const struct sn_request *request, struct rendezvous *headers)
{
    if ((request->kind & SN_OP_MASK) != SN_OP_SEND || request->length < sizeof(*headers))
        return false;
    sn_spans_gather(request->local, 0, headers, sizeof(*headers));
    return headers->tmh.opcode == IBV_TMH_RNDV;
}

TW_COLD static void note_unanswered(struct sn_mlx5_qp *qp, const struct sn_request *request)
{
    struct rendezvous headers;

    qp->unanswered_rndv = request && is_rendezvous(request, &headers);
    if (qp->unanswered_rndv)
        qp->unanswered_context = headers.tmh.app_ctx;
}

static void await_reader(const struct sn_mlx5_qp *qp, const struct ibv_rvh *rvh)
{
    struct sn_link *link = qp->route.link;

    link->urgent_until = link->tail;
    /* One that has awaited its delivery is too late for a head start, and may have its FIN. */
    if (!qp->attr.awaits_delivery)
        sn_push_anticipate(link, rvh, qp->attr.pd);
}

static enum sn_status transmit(struct sn_mlx5_qp *qp, struct sn_mlx5_wqe wqe, uint32_t qpn,
                               uint32_t *byte_count)
{
    struct sn_mlx5_work work;
    struct rendezvous headers;

    work.request = request_to(qp, &wqe, qpn);
    enum sn_status status = sn_mlx5_wqe_parse(qp, &wqe, &work);
    if (status == SN_OK)
        status = sn_request_run(qp->route.link, &work.request, &qp->route.cursor);
    if (tw_unlikely(qp->attr.awaits_delivery))
        note_unanswered(qp, status == SN_AGAIN ? &work.request : NULL);
    if (status != SN_OK)
        return status;

    *byte_count = work.request.length;
    if (work.atomic_reply) {
        store_reply(&work, qp->route.cursor.value);
        *byte_count = work.atomic.size;
    }
    if (is_rendezvous(&work.request, &headers))
        await_reader(qp, &headers.rvh);
    return SN_OK;
}

TW_INLINE enum sn_status execute(struct sn_mlx5_qp *qp, const void *bytes, unsigned segments,
                                 uint32_t *byte_count)
{
    struct sn_mlx5_wqe wqe = {bytes, (const uint8_t *)bytes + TW_MLX5_SEGMENT,
                              (const uint8_t *)bytes + (size_t)segments * TW_MLX5_SEGMENT};
    const uint8_t opcode = sn_mlx5_wqe_opcode(&wqe);
    uint32_t qpn = 0;

    if (opcode == MLX5_OPCODE_TAG_MATCHING)
        return sn_mlx5_list_execute(qp, bytes, segments);
    if (tw_unlikely(opcode == MLX5_OPCODE_NOP))
        return SN_OK;

    enum sn_status status = address(qp, &wqe, &qpn);
    if (status == SN_OK)
        status = transmit(qp, wqe, qpn, byte_count);
    if (tw_unlikely(status == SN_UNREACHABLE) && qp->attr.type == SN_MLX5_UD)
        return SN_OK; /* nobody answers a datagram */
    return status;
}

TW_COLD static enum sn_status execute_wrapped(struct sn_mlx5_qp *qp, unsigned segments,
                                              unsigned blocks, uint32_t *byte_count)
{
    _Alignas(MLX5_SEND_WQE_BB) uint8_t bytes[MAX_BLOCKS][MLX5_SEND_WQE_BB];

    for (unsigned i = 0; i < blocks; i++)
        memcpy(bytes[i], sn_mlx5_qp_block(qp, qp->head + i), MLX5_SEND_WQE_BB);
    return execute(qp, bytes, segments, byte_count);
}

TW_NOINLINE void sn_mlx5_qp_complete(struct sn_mlx5_qp *qp, const struct mlx5_wqe_ctrl_seg *ctrl,
                                     enum sn_status status, uint32_t byte_count)
{
    struct sn_mlx5_cq *cq = qp->attr.send_cq;
    struct mlx5_cqe64 *cqe = sn_mlx5_cqe_begin(cq, qp);

    cqe->sop_drop_qpn = htobe32(be32toh(ctrl->opmod_idx_opcode) << 24 | qp->qpn);
    cqe->wqe_counter = htobe16(qp->head);
    if (status == SN_OK) {
        cqe->byte_cnt = htobe32(byte_count);
        sn_mlx5_cqe_commit(cq, cqe, MLX5_CQE_REQ, 0, false);
    } else {
        sn_mlx5_cqe_fail(cq, cqe, MLX5_CQE_REQ_ERR, status);
        sn_mlx5_qp_fail(qp);
    }
}

/* Programs such as ibv_srq_pingpong finish before hardware gives up their last, needless sends. */
TW_COLD static enum sn_status retry(struct sn_mlx5_qp *qp)
{
    if (qp->gives_up_at == 0)
        qp->gives_up_at = tw_now() + GIVING_UP_TIME;
    qp->nic->port.cannot_sleep = true;
    return tw_now() < qp->gives_up_at ? SN_AGAIN : SN_UNREACHABLE;
}

/* POSTED is the number of blocks that the record covers, which is above 0. */
static bool step(struct sn_mlx5_qp *qp, uint16_t posted)
{
    const struct mlx5_wqe_ctrl_seg *ctrl = sn_mlx5_qp_block(qp, qp->head);
    const uint32_t qpn_ds = be32toh(ctrl->qpn_ds);
    const unsigned segments = qpn_ds & TW_MLX5_MAX_SEGMENTS;
    unsigned blocks = tw_mlx5_blocks(segments * TW_MLX5_SEGMENT);
    uint32_t byte_count = 0;
    enum sn_status status;

    /* A WQE with another index or QP number is one from an earlier lap, or none at all. */
    if (tw_unlikely(blocks == 0 || blocks > posted || posted > qp->attr.sq_depth ||
                    qpn_ds >> 8 != qp->qpn ||
                    (uint16_t)(be32toh(ctrl->opmod_idx_opcode) >> 8) != qp->head)) {
        status = qp->state == IBV_QPS_ERR ? SN_FLUSHED : SN_LOCAL_OPERATION;
        blocks = posted; /* there is no telling where the next one starts */
    } else if (tw_unlikely(qp->state == IBV_QPS_ERR)) {
        status = SN_FLUSHED;
    } else if (tw_unlikely(qp->gives_up_at != 0)) {
        status = SN_UNREACHABLE;
    } else if (tw_unlikely(blocks > 1 + tw_mlx5_blocks_after(qp->head, qp->attr.sq_depth))) {
        status = execute_wrapped(qp, segments, blocks, &byte_count);
    } else {
        status = execute(qp, ctrl, segments, &byte_count);
    }
    if (tw_unlikely(status == SN_UNREACHABLE) && qp->attr.awaits_delivery &&
        qp->attr.type == SN_MLX5_RC)
        status = retry(qp);
    if (tw_unlikely(status == SN_AGAIN))
        return false;
    qp->gives_up_at = 0;

    if (status != SN_OK || (ctrl->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE))
        sn_mlx5_qp_complete(qp, ctrl, status, byte_count);
    qp->head += blocks;
    qp->nic->port.worked = true;
    return true;
}

TW_INLINE uint16_t posted_blocks(const struct sn_mlx5_qp *qp)
{
    if (tw_unlikely(qp->attr.sq_depth == 0 || qp->state < IBV_QPS_RTS))
        return 0;
    return be32toh(__atomic_load_n(qp->attr.sq_record, __ATOMIC_ACQUIRE)) - qp->head;
}

bool sn_mlx5_qp_step(struct sn_mlx5_qp *qp)
{
    const uint16_t posted = posted_blocks(qp);

    return posted > 0 && step(qp, posted);
}

TW_NOINLINE void sn_mlx5_qp_run(struct sn_mlx5_qp *qp)
{
    for (uint16_t posted; (posted = posted_blocks(qp)) > 0;) {
        if (tw_likely(step(qp, posted)))
            continue;
        sn_qp_stall(&qp->nic->qps, &qp->nic->port, &qp->stall);
        return;
    }
}
