/* SPDX-License-Identifier: BSD-3-Clause */
/* Executes the WQEs of an hns send queue, one at a time and in order. */

#include "softnic/hns/model.h"

static const uint8_t request_kinds[TW_HNS_OPCODE_MASK + 1] = {
    [TW_HNS_SEND] = SN_OP_SEND,        [TW_HNS_SEND_IMMEDIATE] = SN_OP_SEND | SN_IMMEDIATE,
    [TW_HNS_WRITE] = SN_OP_WRITE,      [TW_HNS_WRITE_IMMEDIATE] = SN_OP_WRITE | SN_IMMEDIATE,
    [TW_HNS_READ] = SN_OP_READ,        [TW_HNS_COMPARE_SWAP] = SN_OP_ATOMIC,
    [TW_HNS_FETCH_ADD] = SN_OP_ATOMIC,
};

TW_INLINE const struct tw_hns_wqe *head_wqe(const struct sn_hns_qp *qp)
{
    return (const struct tw_hns_wqe *)qp->attr.buffer +
           (qp->sq_head & (qp->attr.shape.sq_depth - 1));
}

TW_INLINE uint8_t opcode_of(const struct tw_hns_wqe *wqe)
{
    return le32toh(wqe->control) & TW_HNS_OPCODE_MASK;
}

TW_INLINE struct sn_request request_for(const struct sn_hns_qp *qp, const struct tw_hns_wqe *wqe)
{
    return (struct sn_request){
        .kind = request_kinds[opcode_of(wqe)] |
                (le32toh(wqe->control) & TW_HNS_WQE_SOLICITED ? SN_SOLICITED : 0),
        .target = sn_qpn_index(qp->attr.remote_qpn),
        .source_qp = sn_qpn_index(qp->qpn),
        .source_node = qp->nic->port.node,
        .immediate = htobe32(le32toh(wqe->immediate)),
        .length = le32toh(wqe->length),
        .rkey = le32toh(wqe->rkey),
        .address = le64toh(wqe->address),
    };
}

static const struct tw_hns_segment *segment_at(const struct sn_hns_qp *qp,
                                               const struct tw_hns_wqe *wqe, unsigned i)
{
    if (i < TW_HNS_WQE_SEGMENTS)
        return &wqe->segments[i];

    const struct tw_hns_shape *shape = &qp->attr.shape;
    const void *ring = qp->attr.buffer + tw_hns_extended_offset(shape);
    const uint32_t index = le32toh(wqe->first_extended) + i - TW_HNS_WQE_SEGMENTS;
    return (const struct tw_hns_segment *)ring + (index & (tw_hns_extended_count(shape) - 1));
}

/* Fills SPANS, and checks them against the WQE's length. */
static enum sn_status parse_data(const struct sn_hns_qp *qp, const struct tw_hns_wqe *wqe,
                                 struct sn_request *request, struct iovec *spans)
{
    const unsigned access =
        (request->kind & SN_OP_MASK) >= SN_OP_ATOMIC ? IBV_ACCESS_LOCAL_WRITE : 0;
    uint64_t length = 0;

    if (le32toh(wqe->control) & TW_HNS_WQE_INLINE) {
        spans[0] = (struct iovec){(void *)wqe->bytes, request->length};
        request->local = (struct sn_spans){spans, 1};
        if (access || le32toh(wqe->first_extended) & TW_HNS_EXTENDED_INLINE)
            return SN_LOCAL_OPERATION;
        return request->length <= TW_HNS_WQE_BYTES ? SN_OK : SN_LOCAL_LENGTH;
    }
    if (wqe->segment_count > tw_max(qp->attr.shape.send_sges, TW_HNS_WQE_SEGMENTS))
        return SN_LOCAL_OPERATION;
    for (unsigned i = 0; i < wqe->segment_count; i++) {
        const struct tw_hns_segment *segment = segment_at(qp, wqe, i);

        spans[i] = (struct iovec){sn_hns_resolve(qp, segment, access), le32toh(segment->length)};
        if (!spans[i].iov_base)
            return SN_LOCAL_PROTECTION;
        length += spans[i].iov_len;
    }
    request->local = (struct sn_spans){spans, wqe->segment_count};
    return length == request->length && length <= SN_MAX_MESSAGE ? SN_OK : SN_LOCAL_LENGTH;
}

static enum sn_status execute_atomic(struct sn_hns_qp *qp, const struct tw_hns_wqe *wqe,
                                     struct sn_request request)
{
    const bool is_swap = opcode_of(wqe) == TW_HNS_COMPARE_SWAP;
    struct sn_atomic atomic = {
        .operand = le64toh(wqe->atomic.operand),
        .operand_mask = is_swap ? UINT64_MAX : 0,
        .compare = le64toh(wqe->atomic.compare),
        .compare_mask = UINT64_MAX,
        .size = sizeof(uint64_t),
        .is_swap = is_swap,
    };

    if (request.local.count != 1 || request.length != atomic.size)
        return SN_LOCAL_LENGTH;
    void *result = request.local.items[0].iov_base;
    const struct iovec operands = {&atomic, sizeof(atomic)};
    request.local.items = &operands;
    request.length = sizeof(atomic);

    const enum sn_status status = sn_request_execute(qp->route.link, &request, &qp->route.cursor);
    if (status == SN_OK)
        memcpy(result, &qp->route.cursor.value, atomic.size);
    return status;
}

TW_NOINLINE static enum sn_status transmit(struct sn_hns_qp *qp, const struct tw_hns_wqe *wqe)
{
    struct sn_request request = request_for(qp, wqe);
    struct iovec spans[TW_HNS_MAX_SGES];

    if ((request.kind & SN_OP_MASK) == SN_OP_VOID)
        return SN_LOCAL_OPERATION;
    const enum sn_status status = parse_data(qp, wqe, &request, spans);
    if (status != SN_OK)
        return status;
    if ((request.kind & SN_OP_MASK) == SN_OP_ATOMIC)
        return execute_atomic(qp, wqe, request);
    return sn_request_execute(qp->route.link, &request, &qp->route.cursor);
}

/* A plain inline send: the common case, with the fewest steps. */
TW_INLINE bool send_small(struct sn_hns_qp *qp, const struct tw_hns_wqe *wqe)
{
    const uint32_t telling = TW_HNS_OPCODE_MASK | TW_HNS_WQE_SOLICITED | TW_HNS_WQE_INLINE;

    if ((le32toh(wqe->control) & telling) != (TW_HNS_SEND | TW_HNS_WQE_INLINE) ||
        le32toh(wqe->length) > TW_HNS_WQE_BYTES ||
        le32toh(wqe->first_extended) & TW_HNS_EXTENDED_INLINE)
        return false;

    struct sn_packet *packet = sn_link_reserve_small(qp->route.link);
    const struct sn_request request = request_for(qp, wqe);

    if (tw_unlikely(!packet))
        return false;
    tw_copy(packet->bytes, wqe->bytes, request.length);
    sn_link_publish(qp->route.link, packet, SN_OP_SEND, request.length, request.target,
                    request.source_qp, request.source_node);
    return true;
}

TW_INLINE enum sn_status execute(struct sn_hns_qp *qp, const struct tw_hns_wqe *wqe)
{
    const uint32_t depth = qp->attr.shape.sq_depth;
    const struct sn_destination to = {SN_SERVICE_CONNECTED, qp->attr.remote_lid,
                                      qp->attr.remote_qpn, 0};

    /* With the wrong owner bit it is a WQE of an earlier lap, or none at all. */
    if (tw_unlikely(!(le32toh(wqe->control) & TW_HNS_WQE_OWNER) == !(qp->sq_head & depth) ||
                    (uint16_t)(qp->sq_posted - qp->sq_head) > depth))
        return SN_LOCAL_OPERATION;

    const enum sn_status status = sn_route_find(&qp->route, to);
    if (tw_unlikely(status != SN_OK))
        return status;
    return send_small(qp, wqe) ? SN_OK : transmit(qp, wqe);
}

TW_NOINLINE static void complete(struct sn_hns_qp *qp, const struct tw_hns_wqe *wqe,
                                 enum sn_status status)
{
    const struct tw_hns_cqe entry = {
        .flags = opcode_of(wqe), .wqe_index = htole16(qp->sq_head), .length = wqe->length};

    if (status == SN_OK) {
        sn_hns_cq_report(qp->attr.send_cq, qp, entry);
    } else {
        sn_hns_cq_report_error(qp->attr.send_cq, qp, entry.flags, qp->sq_head, status);
        sn_hns_qp_fail(qp);
    }
}

void sn_hns_qp_ring(struct sn_hns_qp *qp, uint16_t posted)
{
    qp->sq_posted = posted;
    while (qp->sq_head != posted && qp->state == IBV_QPS_RTS) {
        const struct tw_hns_wqe *wqe = head_wqe(qp);
        const enum sn_status status = execute(qp, wqe);

        /* Failing the QP would lose what a peer that has gone had sent with success. */
        if (tw_unlikely(status == SN_AGAIN ||
                        (status == SN_UNREACHABLE && sn_hns_qp_has_backlog(qp)))) {
            sn_port_stall(&qp->nic->port, &qp->stall);
            return;
        }
        if (status != SN_OK || qp->attr.signals_all || le32toh(wqe->control) & TW_HNS_WQE_SIGNALED)
            complete(qp, wqe, status);
        qp->sq_head++;
        qp->nic->port.worked = true;
    }
}

void sn_hns_sq_flush(struct sn_hns_qp *qp)
{
    if (!qp->attr.shape.sq_depth)
        return;
    for (qp->sq_posted = sn_hns_record_read(qp->attr.sq_record); qp->sq_head != qp->sq_posted;
         qp->sq_head++)
        sn_hns_cq_report_error(qp->attr.send_cq, qp, opcode_of(head_wqe(qp)), qp->sq_head,
                               SN_FLUSHED);
}
