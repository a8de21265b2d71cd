/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Executes the WQEs of an mlx5 send queue, one at a time and in order.
 *
 * The fast path is made of the same parts, compiled for a constant sn_mlx5_path. It takes a
 * doorbell for one new WQE: a DC initiator's send or access to mapped memory, or an APPEND. Where
 * it would have to wait or to fail it gives up before it has done anything, and the general path
 * starts afresh. short_send.c tries the commonest sends before any of this.
 */

#include "softnic/mlx5/send.h"
#include "softnic/assist.h"
#include "softnic/mapping.h"
#include "softnic/mlx5/cqe.h"
#include "softnic/mlx5/list.h"
#include "softnic/offer.h"
#include "softnic/push.h"

#define GIVING_UP_TIME (250 * TW_MILLISECOND)

/* Routes the WQE, which is left after its address vector, and gives the QP that it goes to. */
TW_INLINE enum sn_status address(struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe, uint32_t *qpn,
                                 enum sn_mlx5_path path)
{
    const enum sn_mlx5_qp_type type = path == SN_MLX5_GENERAL ? qp->attr.type : SN_MLX5_DCI;

    if (type == SN_MLX5_RC) {
        *qpn = qp->attr.remote_qpn;
        return sn_route_find(&qp->route, (struct sn_destination){SN_SERVICE_CONNECTED,
                                                                 qp->attr.remote_lid, *qpn, 0});
    }
    const struct mlx5_wqe_av *av = sn_mlx5_wqe_take_av(wqe);

    if (!av)
        return SN_LOCAL_OPERATION;

    const uint64_t word = be64toh(*(const __be64 *)&av->dqp_dct); /* from there to rlid */
    const uint16_t lid = tw_unlikely(tw_mlx5_av_is_extended(av)) && qp->nic->is_roce
                             ? sn_gid_lid(av->rgid)
                             : (uint16_t)word;

    *qpn = word >> 32 & TW_MLX5_QPN_MASK;
    if (tw_likely(type == SN_MLX5_DCI))
        return sn_route_find(&qp->route, (struct sn_destination){SN_SERVICE_DYNAMIC, lid, *qpn,
                                                                 be64toh(av->key.dc_key)});
    /* A Q_Key with its top bit set stands for the QP's own. */
    const uint32_t qkey = be32toh(av->key.qkey.qkey);
    return sn_route_find(&qp->route, (struct sn_destination){SN_SERVICE_DATAGRAM, lid, *qpn,
                                                             qkey >> 31 ? qp->attr.key : qkey});
}

/*
 * Ends WORK, and returns its CQE's byte count. VALUE is what an atomic found: the NIC answers one
 * of 8 bytes in host order, and one of 4 in big-endian order.
 */
TW_INLINE uint32_t finish(const struct sn_mlx5_work *work, uint64_t value)
{
    const uint32_t narrow = htobe32(value);

    if (!work->atomic_reply)
        return work->request.length;
    if (work->atomic.size == sizeof(value))
        memcpy(work->atomic_reply, &value, sizeof(value));
    else
        memcpy(work->atomic_reply, &narrow, sizeof(narrow));
    return work->atomic.size;
}

struct rendezvous {
    struct ibv_tmh tmh;
    struct ibv_rvh rvh;
};

TW_INLINE bool is_rendezvous(const struct sn_request *request, struct rendezvous *headers)
{
    const struct iovec *first = request->local.items;

    if ((request->kind & SN_OP_MASK) != SN_OP_SEND || request->length < sizeof(*headers))
        return false;
    /* The first byte rules out most messages without a gather. */
    if (first->iov_len > 0 && tw_likely(*(const uint8_t *)first->iov_base != IBV_TMH_RNDV))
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

/* After a rendezvous request: marks it as worth assisting, and may stage the first of its data. */
TW_NOINLINE static void prepare_for_reader(const struct sn_mlx5_qp *qp, const struct ibv_rvh *rvh)
{
    struct sn_link *link = qp->route.link;

    sn_assist_note_rendezvous(link, be32toh(rvh->len));
    /* If the QP awaits delivery, the target has begun to read by now, and may have finished. */
    if (!qp->attr.awaits_delivery)
        sn_push_anticipate(link, rvh, qp->attr.pd);
}

TW_INLINE void note_if_rendezvous(const struct sn_mlx5_qp *qp, const struct sn_request *request)
{
    struct rendezvous headers;

    if (is_rendezvous(request, &headers))
        prepare_for_reader(qp, &headers.rvh);
}

TW_NOINLINE static enum sn_status transmit(struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe,
                                           uint32_t *byte_count)
{
    struct sn_mlx5_work work;
    uint32_t qpn = 0;
    enum sn_status status;

    if (qp->offered) /* it was routed then, and its target may have answered and gone since */
        qpn = sn_mlx5_av_qpn(sn_mlx5_wqe_take(wqe, sizeof(struct compact_av)));
    else if (tw_unlikely((status = address(qp, wqe, &qpn, SN_MLX5_GENERAL)) != SN_OK))
        return status;
    work.request = request_to(qp, qpn);
    status = sn_mlx5_wqe_parse(qp, wqe, &work, SN_MLX5_GENERAL);
    if (tw_unlikely(qp->ahead.first) && qp->ahead.first->number == qp->head)
        work.request.local = (struct sn_spans){&qp->ahead.first->span, 1};
    if (status == SN_OK && qp->offered)
        sn_offer_adopt(qp->route.link, &work.request, &qp->route.cursor, work.spans);
    if (status == SN_OK)
        status = sn_request_execute(qp->route.link, &work.request, &qp->route.cursor);
    if (tw_unlikely(qp->attr.awaits_delivery))
        note_unanswered(qp, status == SN_AGAIN ? &work.request : NULL);
    if (status != SN_OK)
        return status;

    *byte_count = finish(&work, qp->route.cursor.value);
    note_if_rendezvous(qp, &work.request);
    return SN_OK;
}

/* For the fast path: sends any message of two spans that takes one packet. False without room. */
TW_INLINE bool send_spans(struct sn_mlx5_qp *qp, uint32_t qpn, const struct iovec spans[2],
                          const __be32 *immediate)
{
    struct sn_request request = request_to(qp, qpn);

    request.immediate = immediate ? *immediate : 0;
    request.local = (struct sn_spans){spans, spans[1].iov_len > 0 ? 2 : 1};
    request.length = spans[0].iov_len + spans[1].iov_len;
    if (!sn_request_put_packet(qp->route.link, &request, &(uint32_t){0},
                               SN_OP_SEND | (immediate ? SN_IMMEDIATE : 0)))
        return false;
    note_if_rendezvous(qp, &request);
    return true;
}

/* The fast path for a SEND with one or two data segments. False if it has sent nothing. */
TW_INLINE bool transmit_fast(struct sn_mlx5_qp *qp, struct sn_mlx5_wqe wqe, uint32_t *byte_count)
{
    struct iovec spans[2] = {0};
    uint32_t qpn = 0;

    if (address(qp, &wqe, &qpn, SN_MLX5_FAST) != SN_OK || wqe.next == wqe.end ||
        sn_mlx5_wqe_take_span(qp, &wqe, 0, &spans[0]) != SN_OK)
        return false;

    const bool has_two = wqe.next < wqe.end;

    if (has_two && (sn_mlx5_wqe_take_span(qp, &wqe, 0, &spans[1]) != SN_OK || wqe.next < wqe.end))
        return false;

    const size_t length = spans[0].iov_len + spans[1].iov_len;

    *byte_count = length;
    if (length > SN_MAX_FRAGMENT || !sn_link_is_clear(qp->route.link))
        return false;
    if (!send_spans(qp, qpn, spans,
                    sn_mlx5_wqe_opcode(&wqe) == MLX5_OPCODE_SEND_IMM ? &wqe.ctrl->imm : NULL))
        return false;
    sn_link_prefetch(qp->route.link, length, qp->nic->port.worked);
    return true;
}

/*
 * The fast path for a read, a write or an atomic on mapped memory, at the peer that the last WQE
 * went to. False if it has done nothing.
 */
TW_INLINE bool access_fast(struct sn_mlx5_qp *qp, struct sn_mlx5_wqe wqe, uint32_t *byte_count)
{
    const struct compact_av *av = sn_mlx5_wqe_take(&wqe, sizeof(*av));
    struct sn_mlx5_work work;
    uint64_t value = 0;

    if (tw_unlikely(!av || qp->stall.is_listed || !follows_route(qp, av) ||
                    qp->route.link->header->is_under_memcheck))
        return false;
    work.request = request_to(qp, sn_mlx5_av_qpn(av));
    if (tw_unlikely(sn_mlx5_wqe_parse(qp, &wqe, &work, SN_MLX5_FAST) != SN_OK ||
                    !sn_mapping_execute(qp->route.peer, &work.request, &value)))
        return false;
    *byte_count = finish(&work, value);
    return true;
}

TW_INLINE enum sn_status execute(struct sn_mlx5_qp *qp, struct sn_mlx5_wqe wqe,
                                 uint32_t *byte_count)
{
    const uint8_t opcode = sn_mlx5_wqe_opcode(&wqe);

    if (opcode == MLX5_OPCODE_TAG_MATCHING)
        return sn_mlx5_list_execute(qp, (const void *)wqe.ctrl, sn_mlx5_ctrl_segments(wqe.ctrl));

    const enum sn_status status =
        opcode == MLX5_OPCODE_NOP ? SN_OK : transmit(qp, &wqe, byte_count);

    /* Nobody answers a datagram. */
    return status == SN_UNREACHABLE && qp->attr.type == SN_MLX5_UD ? SN_OK : status;
}

TW_INLINE void complete(struct sn_mlx5_qp *qp, const struct mlx5_wqe_ctrl_seg *ctrl,
                        enum sn_status status, uint32_t byte_count)
{
    struct sn_mlx5_writer writer = sn_mlx5_writer(qp->attr.send_cq, qp);

    sn_mlx5_cqe_write(&writer,
                      (struct sn_mlx5_cqe){.status = status,
                                           .opcode = MLX5_CQE_REQ,
                                           .wqe_opcode = be32toh(ctrl->opmod_idx_opcode),
                                           .wqe_counter = qp->head,
                                           .byte_count = status == SN_OK ? byte_count : 0});
    if (status != SN_OK)
        sn_mlx5_qp_fail(qp);
}

/*
 * Hardware retries for a while before it fails a send to a peer that is gone. Programs such as
 * ibv_srq_pingpong rely on that: they exit before their last sends, which nobody receives, fail.
 */
TW_COLD static enum sn_status retry(struct sn_mlx5_qp *qp)
{
    if (qp->gives_up_at == 0)
        qp->gives_up_at = tw_now() + GIVING_UP_TIME;
    qp->nic->port.cannot_sleep = true;
    return tw_now() < qp->gives_up_at ? SN_AGAIN : SN_UNREACHABLE;
}

/* False if the WQE must wait. POSTED, the number of blocks that the record covers, is above 0. */
TW_INLINE bool execute_next(struct sn_mlx5_qp *qp, uint16_t posted)
{
    const struct mlx5_wqe_ctrl_seg *ctrl = sn_mlx5_qp_block(qp, qp->head);
    unsigned blocks = sn_mlx5_ctrl_blocks(ctrl);
    struct sn_mlx5_wqe_copy copy;
    uint32_t byte_count = 0;
    enum sn_status status;

    if (tw_unlikely(!sn_mlx5_qp_has_wqe(qp, qp->head, posted))) {
        status = qp->state == IBV_QPS_ERR ? SN_FLUSHED : SN_LOCAL_OPERATION;
        blocks = posted; /* there is no telling where the next one starts */
    } else if (tw_unlikely(qp->state == IBV_QPS_ERR)) {
        status = SN_FLUSHED;
    } else if (tw_unlikely(qp->gives_up_at != 0)) {
        status = SN_UNREACHABLE;
    } else {
        status = execute(qp, sn_mlx5_qp_fetch(qp, qp->head, &copy), &byte_count);
    }
    if (tw_unlikely(status == SN_UNREACHABLE) && qp->attr.awaits_delivery &&
        qp->attr.type == SN_MLX5_RC)
        status = retry(qp);
    qp->has_begun = status == SN_AGAIN;
    if (tw_unlikely(qp->has_begun))
        return false;
    qp->gives_up_at = 0;
    qp->offered -= tw_min(qp->offered, blocks);

    if (status != SN_OK || (ctrl->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE))
        complete(qp, ctrl, status, byte_count);
    if (tw_unlikely(qp->ahead.blocks > 0))
        sn_mlx5_read_ahead_release(qp, blocks);
    advance(qp, blocks);
    return true;
}

TW_INLINE uint16_t posted_blocks(const struct sn_mlx5_qp *qp)
{
    if (tw_unlikely(qp->attr.sq_depth == 0 || qp->state < IBV_QPS_RTS))
        return 0;
    return be32toh(__atomic_load_n(qp->attr.sq_record, __ATOMIC_ACQUIRE)) - qp->head;
}

/* A doorbell leaves offers to the next step, so that more can follow with no round trip between. */
TW_NOINLINE static void execute_posted(struct sn_mlx5_qp *qp, bool is_doorbell)
{
    for (uint16_t posted; (posted = posted_blocks(qp)) > 0;) {
        if ((sn_mlx5_offer_early(qp, posted) && is_doorbell) || !execute_next(qp, posted)) {
            sn_port_stall(&qp->nic->port, &qp->stall);
            return;
        }
    }
}

void sn_mlx5_qp_execute(struct sn_mlx5_qp *qp)
{
    execute_posted(qp, false);
}

TW_NOINLINE enum sn_mlx5_path sn_mlx5_qp_doorbell(struct sn_mlx5_qp *qp)
{
    execute_posted(qp, true);
    if (tw_unlikely(qp->stall.is_listed) && qp->attr.reads_at_doorbell &&
        qp->offered != posted_blocks(qp) && !sn_mlx5_read_ahead(qp, posted_blocks(qp))) {
        /* The buffers may change from here on, so nothing more may be sent from them. */
        sn_port_report(&qp->nic->port, SN_EVENT_OUT_OF_MEMORY, NULL);
        sn_mlx5_qp_fail(qp);
        sn_mlx5_qp_execute(qp);
    }
    return SN_MLX5_GENERAL;
}

/* For a WQE with this OPCODE, modifier included, and so many SEGMENTS. */
TW_INLINE enum sn_mlx5_path execute_lone(struct sn_mlx5_qp *qp, uint32_t opcode, unsigned segments,
                                         bool (*execute_fast)(struct sn_mlx5_qp *,
                                                              struct sn_mlx5_wqe, uint32_t *))
{
    const struct mlx5_wqe_ctrl_seg *ctrl = sn_mlx5_qp_block(qp, qp->head);
    const unsigned blocks = tw_mlx5_blocks_of_segments(segments);
    struct sn_mlx5_wqe wqe = sn_mlx5_wqe_at(ctrl, segments);
    uint32_t byte_count = 0;

    wqe.opcode = opcode;
    if (tw_unlikely(!(qp->fast_paths & SN_MLX5_FAST_SENDS) || segments == 0 ||
                    sn_mlx5_qp_wraps(qp, qp->head, blocks) ||
                    !is_only_wqe(qp, ctrl, opcode, segments, MLX5_WQE_CTRL_CQ_UPDATE) ||
                    !execute_fast(qp, wqe, &byte_count)))
        return sn_mlx5_qp_doorbell(qp);
    if (ctrl->fm_ce_se)
        complete(qp, ctrl, SN_OK, byte_count);
    advance(qp, blocks);
    return SN_MLX5_FAST;
}

/* Compiles execute_lone for one kind of WQE. Its arguments may use CTRL. */
#define LONE_PATH(name, ...)                                                                       \
    TW_NOINLINE TW_FLATTEN static enum sn_mlx5_path name(                                          \
        struct sn_mlx5_qp *qp, TW_UNUSED const struct mlx5_wqe_ctrl_seg *ctrl)                     \
    {                                                                                              \
        return execute_lone(qp, __VA_ARGS__);                                                      \
    }

/* The control segment, a compact address vector, the remote address and one data segment. */
#define ACCESS_SEGMENTS  4
#define WIDE_MASKED_SWAP ((TW_MLX5_EXTENDED_ATOMIC | 1) << 24 | MLX5_OPCODE_ATOMIC_MASKED_CS)

LONE_PATH(execute_send, sn_mlx5_ctrl_opcode(ctrl), sn_mlx5_ctrl_segments(ctrl), transmit_fast)
LONE_PATH(execute_access, sn_mlx5_ctrl_opcode(ctrl), sn_mlx5_ctrl_segments(ctrl), access_fast)
LONE_PATH(execute_write, MLX5_OPCODE_RDMA_WRITE, sn_mlx5_ctrl_segments(ctrl), access_fast)
LONE_PATH(execute_read, MLX5_OPCODE_RDMA_READ, ACCESS_SEGMENTS, access_fast)
LONE_PATH(execute_add, MLX5_OPCODE_ATOMIC_FA, ACCESS_SEGMENTS + 1, access_fast)
LONE_PATH(execute_compare_swap, MLX5_OPCODE_ATOMIC_CS, ACCESS_SEGMENTS + 1, access_fast)
LONE_PATH(execute_masked_swap, WIDE_MASKED_SWAP, ACCESS_SEGMENTS + 2, access_fast)

TW_NOINLINE enum sn_mlx5_path sn_mlx5_execute_by_opcode(struct sn_mlx5_qp *qp)
{
    const struct mlx5_wqe_ctrl_seg *ctrl = sn_mlx5_qp_block(qp, qp->head);

    switch ((uint8_t)sn_mlx5_ctrl_opcode(ctrl)) {
    case MLX5_OPCODE_SEND:
    case MLX5_OPCODE_SEND_IMM:
        return execute_send(qp, ctrl);
    case MLX5_OPCODE_RDMA_WRITE:
        return execute_write(qp, ctrl);
    case MLX5_OPCODE_ATOMIC_FA:
        return execute_add(qp, ctrl);
    case MLX5_OPCODE_ATOMIC_CS:
        return execute_compare_swap(qp, ctrl);
    case MLX5_OPCODE_ATOMIC_MASKED_CS:
        return sn_mlx5_ctrl_opcode(ctrl) == WIDE_MASKED_SWAP ? execute_masked_swap(qp, ctrl)
                                                             : execute_access(qp, ctrl);
    case MLX5_OPCODE_RDMA_READ:
        return execute_read(qp, ctrl);
    case MLX5_OPCODE_ATOMIC_MASKED_FA:
        return execute_access(qp, ctrl);
    default:
        return sn_mlx5_qp_doorbell(qp);
    }
}

TW_FLATTEN enum sn_mlx5_path sn_mlx5_command_doorbell(struct sn_mlx5_qp *qp)
{
    const struct tw_mlx5_list_wqe *wqe = sn_mlx5_qp_block(qp, qp->head);
    struct sn_mlx5_rq *rq = qp->attr.rq;

    if (tw_unlikely(
            !(qp->fast_paths & SN_MLX5_FAST_APPENDS) ||
            !is_only_wqe(qp, wqe, MLX5_OPCODE_TAG_MATCHING, sizeof(*wqe) / TW_MLX5_SEGMENT, 0) ||
            wqe->tm.opcode != TW_MLX5_LIST_APPEND || wqe->tm.flags != TW_MLX5_LIST_COUNT_VALID ||
            !sn_mlx5_list_can_append(rq, be16toh(wqe->tm.index))))
        return sn_mlx5_qp_doorbell(qp);
    sn_mlx5_list_update(rq, wqe, true, true);
    qp->head++;
    return SN_MLX5_FAST;
}
