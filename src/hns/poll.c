/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads CQEs: hands messages up, and finishes requests. */

#include "hns/port.h"
#include "port/log.h"

#define CQES_PER_POLL 64

static const char *describe(enum tw_hns_status status)
{
    switch (status) {
    case TW_HNS_LOCAL_LENGTH:
        return "a local length error";
    case TW_HNS_LOCAL_PROTECTION:
        return "a local protection error";
    case TW_HNS_REMOTE_INVALID:
        return "a request that the peer finds invalid";
    case TW_HNS_REMOTE_ACCESS:
        return "a remote access error";
    default:
        return "an error";
    }
}

/* Logs a QP's first error, unless it only means that the peer has gone. */
static void note_error(struct tw_hns_peer *peer, enum tw_hns_status status)
{
    if (status == TW_HNS_FLUSHED || status == TW_HNS_RETRIES_EXCEEDED || peer->error != UCS_OK)
        return;
    tw_log_error("QP %#x reports %s (status %#x)", peer->qp.sq.qpn, describe(status), status);
    peer->error = UCS_ERR_IO_ERROR;
    peer->has_lost = true;
}

TW_COLD static void fail_receive(struct tw_hns_peer *peer, enum tw_hns_status status)
{
    note_error(peer, status);
    tw_hns_peer_drain(peer);
}

/* The sender already counts on the whole window, so a failure here ends the connection. */
TW_COLD static void widen(struct tw_hns_peer *peer)
{
    struct tw_error error;

    if (peer->state >= TW_HNS_DRAINING)
        return;
    if (tw_hns_queues_widen(peer, &error)) {
        tw_log_error("cannot give a busy connection more buffers: %s", error.text);
        peer->error = UCS_ERR_NO_MEMORY;
        peer->has_lost = true;
        tw_hns_peer_drain(peer);
    } else if (tw_rc_credits_are_due(&peer->credits)) {
        tw_hns_send_credits(peer);
    }
}

/* A message that overflows its head is joined up: the buffer has room for the head in front. */
TW_INLINE void *payload_of(const struct tw_hns_arrival *arrival)
{
    if (arrival->in_slot)
        return arrival->in_slot;

    const struct tw_hns_segment *list = arrival->list;
    const uint32_t first = le32toh(list[0].length);
    if (tw_likely(arrival->length <= first))
        return tw_hns_segment_start(&list[0]);
    return memcpy(tw_hns_segment_start(&list[1]) - first, tw_hns_segment_start(&list[0]), first);
}

TW_INLINE void receive(struct tw_hns_port *port, struct tw_hns_peer *peer,
                       const struct tw_hns_cqe *cqe)
{
    struct tw_hns_rq *rq = &peer->qp.rq;
    const struct tw_hns_arrival arrival = tw_hns_rq_complete(rq, cqe);

    if (tw_unlikely(arrival.status != TW_HNS_SUCCESS)) {
        fail_receive(peer, arrival.status);
        return;
    }
    /* An inline payload goes up from the WQE, which is posted again only afterwards. */
    const struct tw_message message = {
        .data = payload_of(&arrival),
        .length = arrival.length,
        .has_immediate = (cqe->flags & TW_HNS_OPCODE_MASK) == TW_HNS_RECEIVED_SEND_IMMEDIATE,
        .immediate = tw_hns_cqe_immediate(cqe),
        .source = &peer->base,
    };

    if (tw_likely(!tw_rc_is_credit_message(message.data, message.length))) {
        port->rq_inline += arrival.in_slot != NULL;
        tw_transport_deliver(port->base.transport, &message);
        tw_rc_credits_owe(&peer->credits, arrival.length);
    } else if (tw_rc_credits_are_asked(&peer->credits, message.data)) {
        tw_hns_rq_repost(rq, &arrival);
        widen(peer);
        return;
    } else if (peer->state == TW_HNS_OPEN) {
        tw_rc_credits_accept(&peer->credits, message.data);
    }
    tw_hns_rq_repost(rq, &arrival);
    if (tw_unlikely(tw_rc_credits_are_due(&peer->credits)))
        tw_hns_send_credits(peer);
}

static void finish_before(struct tw_hns_port *port, struct tw_hns_peer *peer, uint32_t end)
{
    while (peer->ops.first && !tw_is_before(end, peer->ops.first->mark))
        tw_op_queue_finish_first(&peer->ops, &port->done, UCS_OK);
}

TW_COLD static void fail_send(struct tw_hns_port *port, struct tw_hns_peer *peer, uint32_t number,
                              enum tw_hns_status status)
{
    if (!peer->has_lost)
        finish_before(port, peer, number);
    peer->has_lost |= tw_is_before(number, peer->user_end);
    note_error(peer, status);
    if (peer->state != TW_HNS_DRAINING)
        tw_hns_peer_drain(peer);
    else if (peer->qp.sq.completed == peer->qp.sq.posted)
        tw_hns_peer_close(peer);
}

TW_NOINLINE static void complete_send(struct tw_hns_port *port, struct tw_hns_peer *peer,
                                      const struct tw_hns_cqe *cqe)
{
    const uint32_t number = tw_hns_sq_complete(&peer->qp.sq, cqe);

    if (tw_unlikely(cqe->status != TW_HNS_SUCCESS)) {
        fail_send(port, peer, number, cqe->status);
        return;
    }
    finish_before(port, peer, number + 1);
    if (peer->qp.sq.completed == peer->qp.sq.posted)
        peer->copy_offset = 0;
    peer->awaits_answer &= tw_is_before(number + 1, peer->user_end);
    if (tw_rc_credits_are_due(&peer->credits))
        tw_hns_send_credits(peer);
}

TW_INLINE struct tw_hns_peer *find_peer(const struct tw_hns_port *port, uint32_t qpn)
{
    struct tw_hns_peer *peer = port->by_qpn[qpn % TW_HNS_QPN_BUCKETS];

    while (peer && tw_unlikely(peer->qp.sq.qpn != qpn))
        peer = peer->next_by_qpn;
    return peer;
}

/* A QP that the async thread has just connected may receive before its news has been taken. */
TW_COLD static struct tw_hns_peer *find_new_peer(struct tw_hns_port *port, uint32_t qpn)
{
    tw_hns_peers_take_news(port);
    return find_peer(port, qpn);
}

unsigned tw_hns_poll(struct tw_hns_port *port, struct tw_hns_cq *cq)
{
    unsigned count = 0;

    for (const struct tw_hns_cqe *next; count < CQES_PER_POLL && (next = tw_hns_cq_peek(cq));
         count++) {
        /* Closing a peer moves the entries of the CQ, so this one leaves it first. */
        const struct tw_hns_cqe cqe = {.flags = next->flags,
                                       .status = next->status,
                                       .wqe_index = next->wqe_index,
                                       .immediate = next->immediate,
                                       .length = next->length};
        const uint32_t qpn = tw_hns_cqe_qpn(next);
        struct tw_hns_peer *peer = find_peer(port, qpn);

        tw_hns_cq_pop(cq);
        if (tw_unlikely(!peer) && !(peer = find_new_peer(port, qpn)))
            continue;
        if (cqe.flags & TW_HNS_CQE_RECEIVE)
            receive(port, peer, &cqe);
        else
            complete_send(port, peer, &cqe);
    }
    return count;
}
