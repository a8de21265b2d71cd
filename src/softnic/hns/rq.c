/* SPDX-License-Identifier: BSD-3-Clause */
/* hns receive queues: a message takes the next WQE, or its place, and yields a CQE. */

#include "softnic/hns/model.h"

TW_INLINE bool has_wqe(const struct sn_hns_qp *qp)
{
    return qp->attr.shape.rq_depth &&
           qp->rq_head != (uint16_t)sn_hns_record_read(qp->attr.rq_record);
}

/* Checks the whole list before it writes, so a bad one leaves every byte alone. */
TW_NOINLINE static enum sn_status scatter(const struct sn_hns_qp *qp,
                                          const struct tw_hns_segment *list, const void *data,
                                          uint32_t length)
{
    const unsigned most = tw_min(qp->attr.shape.rq_segments, SN_MAX_SPANS);
    struct iovec spans[SN_MAX_SPANS];
    unsigned count = 0;

    for (uint64_t room = 0; room < length; room += spans[count++].iov_len) {
        if (count == most || list[count].length == htole32(TW_HNS_LIST_END))
            return SN_LOCAL_LENGTH;
        spans[count] = (struct iovec){sn_hns_resolve(qp, &list[count], IBV_ACCESS_LOCAL_WRITE),
                                      le32toh(list[count].length)};
        if (!spans[count].iov_base)
            return SN_LOCAL_PROTECTION;
    }
    sn_spans_scatter((struct sn_spans){spans, count}, 0, data, length);
    return SN_OK;
}

TW_COLD static enum sn_status refuse(struct sn_hns_qp *qp, uint16_t index, enum sn_status status)
{
    sn_hns_cq_report_error(qp->attr.recv_cq, qp, TW_HNS_CQE_RECEIVE | TW_HNS_RECEIVED_SEND, index,
                           status);
    sn_hns_qp_fail(qp);
    return status == SN_LOCAL_LENGTH ? SN_REMOTE_INVALID : SN_REMOTE_OPERATION;
}

TW_INLINE bool accepts(const struct sn_hns_qp *qp, const struct sn_packet *packet)
{
    const enum ibv_qp_state state = qp->state;

    return (state == IBV_QPS_RTS || state == IBV_QPS_RTR) &&
           sn_node_qpn(packet->source_node, packet->source_qp) == qp->attr.remote_qpn &&
           sn_node_lid(packet->source_node) == qp->attr.remote_lid;
}

enum sn_status sn_hns_receive(struct sn_port *port, const struct sn_packet *packet,
                              const void *data, uint32_t length)
{
    struct sn_hns *nic = sn_hns_of(port);
    struct sn_hns_qp *qp = sn_qp_find(&nic->qps, packet->target);

    if (tw_unlikely(!qp || !accepts(qp, packet)))
        return SN_UNREACHABLE;
    qp->is_starved = !has_wqe(qp);
    if (tw_unlikely(qp->is_starved))
        return SN_AGAIN;

    const struct tw_hns_shape *shape = &qp->attr.shape;
    const uint16_t index = qp->rq_head++;
    struct tw_hns_segment *wqe =
        &qp->rq_ring[(size_t)(index & (shape->rq_depth - 1)) * shape->rq_segments];
    struct tw_hns_cqe entry = {
        .flags = TW_HNS_CQE_RECEIVE | TW_HNS_RECEIVED_SEND,
        .wqe_index = htole16(index),
        .length = htole32(length),
    };

    if (packet->kind & SN_IMMEDIATE) {
        entry.flags = TW_HNS_CQE_RECEIVE |
                      (data ? TW_HNS_RECEIVED_SEND_IMMEDIATE : TW_HNS_RECEIVED_WRITE_IMMEDIATE);
        entry.immediate = htole32(be32toh(packet->immediate));
    }
    if (data && length > 0 && qp->attr.rq_inline && length <= shape->rq_segments * sizeof(*wqe)) {
        /* The list is not read: drivers check the length against their copy of it. */
        tw_copy(wqe, data, length);
        entry.flags |= TW_HNS_CQE_RQ_INLINE;
        nic->counters.rq_inline++;
    } else if (data) {
        const enum sn_status status = scatter(qp, wqe, data, length);

        if (tw_unlikely(status != SN_OK))
            return refuse(qp, index, status);
    }
    nic->counters.received++;
    sn_hns_cq_report(qp->attr.recv_cq, qp, entry);
    if (packet->kind & SN_SOLICITED)
        qp->attr.recv_cq->solicited = qp->attr.recv_cq->produced;
    return SN_OK;
}

void sn_hns_rq_flush(struct sn_hns_qp *qp)
{
    while (has_wqe(qp))
        sn_hns_cq_report_error(qp->attr.recv_cq, qp, TW_HNS_CQE_RECEIVE | TW_HNS_RECEIVED_SEND,
                               qp->rq_head++, SN_FLUSHED);
}
