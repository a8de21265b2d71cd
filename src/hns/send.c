/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes the WQEs of sends, writes, reads and atomics on a peer's QP. */

#include "base/copy.h"
#include "hns/port.h"

/* How often in a lap of the ring a WQE asks for a CQE, to free those before it. */
#define SIGNALS_PER_LAP 4

TW_INLINE bool has_room(const struct tw_hns_peer *peer)
{
    return tw_hns_sq_room(&peer->qp.sq) > TW_HNS_RESERVED_WQES;
}

/* Credits are tested first: until there are some, the async thread may be setting up the QP. */
TW_INLINE ucs_status_t reserve(struct tw_hns_peer *peer)
{
    if (tw_likely(peer->credits.held > 0 && has_room(peer) && !peer->awaits_answer &&
                  peer->base.status == UCS_OK))
        return UCS_OK;
    return tw_hns_peer_refusal(peer);
}

ucs_status_t tw_hns_reserve(struct tw_peer *base, TW_UNUSED enum tw_queueing queueing)
{
    return reserve(tw_hns_peer_of(base));
}

static void await(struct tw_hns_peer *peer, struct tw_op *op)
{
    op->mark = peer->user_end;
    tw_op_queue_push(&peer->ops, op);
}

/*
 * A CQE for the last WQE lets the copy ring start again, so light traffic keeps to its first page.
 */
TW_INLINE bool should_rewind(const struct tw_hns_peer *peer)
{
    return peer->copy_offset > TW_HNS_MAX_COPIED / 2 && peer->credits.sends_narrow;
}

TW_INLINE void post(struct tw_hns_peer *peer, struct tw_hns_wqe *wqe, uint32_t control,
                    struct tw_op *op)
{
    const uint32_t fences = tw_hns_port_of(peer->base.port)->fences;
    struct tw_hns_sq *sq = &peer->qp.sq;

    peer->user_end = sq->posted + 1;
    if (op)
        await(peer, op);
    if (op || peer->awaits_answer || should_rewind(peer) ||
        (peer->user_end & (sq->depth / SIGNALS_PER_LAP - 1)) == 0) {
        peer->signaled_end = peer->user_end;
        control |= TW_HNS_WQE_SIGNALED;
    }
    if (tw_unlikely(peer->fences != fences)) {
        peer->fences = fences;
        control |= TW_HNS_WQE_ORDERED;
    }
    tw_hns_sq_post(sq, wqe, control);
}

/* Adds LENGTH bytes of the copy ring to the WQE, for the caller to fill. */
TW_INLINE uint8_t *add_copy_entry(struct tw_hns_peer *peer, struct tw_hns_wqe *wqe, size_t length)
{
    struct tw_hns_sq *sq = &peer->qp.sq;

    /* The reserved WQEs copy nothing, and their share of the ring covers what a wrap wastes. */
    if (tw_unlikely(peer->copy_offset + length > tw_hns_copy_ring_size(&peer->qp.shape)))
        peer->copy_offset = 0;
    uint8_t *copy = tw_hns_copy_ring(peer) + peer->copy_offset;

    peer->copy_offset += tw_align_up(length, TW_CACHE_LINE);
    tw_hns_sq_add(sq, wqe, &(struct ibv_sge){(uintptr_t)copy, length, peer->copy_lkey});
    return copy;
}

ucs_status_t tw_hns_send_short(struct tw_peer *base, struct tw_header header, const void *payload,
                               size_t length)
{
    struct tw_hns_peer *peer = tw_hns_peer_of(base);
    const ucs_status_t status = reserve(peer);

    if (tw_unlikely(status != UCS_OK))
        return status;

    const size_t total = sizeof(header) + length;
    const bool is_inline = total <= TW_HNS_WQE_BYTES;
    struct tw_hns_wqe *wqe = tw_hns_sq_begin(&peer->qp.sq, total);
    uint8_t *bytes = is_inline ? tw_hns_wqe_inline(wqe) : add_copy_entry(peer, wqe, total);

    tw_header_store(bytes, header);
    tw_copy(bytes + sizeof(header), payload, length);
    tw_rc_credits_spend(&peer->credits, total);
    post(peer, wqe, TW_HNS_SEND | (is_inline ? TW_HNS_WQE_INLINE : 0), NULL);
    return UCS_OK;
}

/* Puts DATA into the WQE, inline or as entries. Returns the control flag that says which. */
static uint32_t put_data(struct tw_hns_peer *peer, struct tw_hns_wqe *wqe,
                         const struct tw_data *data)
{
    if (data->length > 0 && data->length <= TW_HNS_WQE_BYTES && data->sge_count == 0) {
        tw_copy(tw_hns_wqe_inline(wqe), data->copied, data->length);
        return TW_HNS_WQE_INLINE;
    }
    if (data->copied_length > 0)
        tw_copy(add_copy_entry(peer, wqe, data->copied_length), data->copied, data->copied_length);
    for (unsigned i = 0; i < data->sge_count; i++)
        tw_hns_sq_add(&peer->qp.sq, wqe, &data->sges[i]);
    return 0;
}

void tw_hns_send(struct tw_peer *base, const struct tw_data *data, const __be32 *immediate,
                 struct tw_op *op)
{
    struct tw_hns_peer *peer = tw_hns_peer_of(base);
    struct tw_hns_wqe *wqe = tw_hns_sq_begin(&peer->qp.sq, data->length);

    if (immediate)
        tw_hns_wqe_set_immediate(wqe, *immediate);
    tw_rc_credits_spend(&peer->credits, data->length);
    post(peer, wqe, (immediate ? TW_HNS_SEND_IMMEDIATE : TW_HNS_SEND) | put_data(peer, wqe, data),
         op);
}

static void set_remote(struct tw_hns_peer *peer, struct tw_hns_wqe *wqe, uint64_t address,
                       uint32_t rkey)
{
    tw_hns_wqe_set_remote(wqe, address, rkey);
    peer->awaits_answer = tw_hns_port_of(peer->base.port)->context->path_bytes != 0;
}

static void post_rdma(struct tw_peer *base, enum tw_hns_opcode opcode, const struct tw_data *data,
                      uint64_t address, uint32_t rkey, struct tw_op *op)
{
    struct tw_hns_peer *peer = tw_hns_peer_of(base);
    struct tw_hns_wqe *wqe = tw_hns_sq_begin(&peer->qp.sq, data->length);

    set_remote(peer, wqe, address, rkey);
    post(peer, wqe, opcode | put_data(peer, wqe, data), op);
}

void tw_hns_write(struct tw_peer *base, const struct tw_data *data, uint64_t address, uint32_t rkey,
                  struct tw_op *op)
{
    post_rdma(base, TW_HNS_WRITE, data, address, rkey, op);
}

void tw_hns_read(struct tw_peer *base, const struct tw_data *data, uint64_t address, uint32_t rkey,
                 struct tw_op *op)
{
    post_rdma(base, TW_HNS_READ, data, address, rkey, op);
}

unsigned tw_hns_atomic(struct tw_peer *base, const struct tw_atomic *atomic,
                       const struct ibv_sge *reply, struct tw_op *op)
{
    struct tw_hns_peer *peer = tw_hns_peer_of(base);
    struct tw_hns_wqe *wqe = tw_hns_sq_begin(&peer->qp.sq, reply->length);
    const bool is_swap = atomic->op == UCT_ATOMIC_OP_CSWAP;

    set_remote(peer, wqe, atomic->address, atomic->rkey);
    tw_hns_sq_add(&peer->qp.sq, wqe, reply);
    tw_hns_wqe_set_operands(wqe, atomic->operand, is_swap ? atomic->compare : 0);
    post(peer, wqe, is_swap ? TW_HNS_COMPARE_SWAP : TW_HNS_FETCH_ADD, op);
    return 0;
}

/* The port's own WQEs are all signaled. So when the last WQE is not, there is room for a marker. */
static void post_own(struct tw_hns_peer *peer, struct tw_hns_wqe *wqe, uint32_t control)
{
    peer->signaled_end = peer->qp.sq.posted + 1;
    tw_hns_sq_post(&peer->qp.sq, wqe, control | TW_HNS_WQE_SIGNALED);
}

static bool may_post_credits(const struct tw_hns_peer *peer)
{
    return peer->state < TW_HNS_DRAINING && tw_hns_sq_room(&peer->qp.sq) >= TW_HNS_RESERVED_WQES;
}

static void post_credits(struct tw_hns_peer *peer, struct tw_rc_credit_message message)
{
    struct tw_hns_wqe *wqe = tw_hns_sq_begin(&peer->qp.sq, sizeof(message));

    memcpy(tw_hns_wqe_inline(wqe), &message, sizeof(message));
    post_own(peer, wqe, TW_HNS_SEND | TW_HNS_WQE_INLINE);
}

TW_NOINLINE void tw_hns_send_credits(struct tw_hns_peer *peer)
{
    if (may_post_credits(peer))
        post_credits(peer, tw_rc_credits_repay(&peer->credits));
}

void tw_hns_ask_for_window(struct tw_hns_peer *peer)
{
    if (may_post_credits(peer))
        post_credits(peer,
                     tw_rc_credits_ask(&peer->credits, be32toh(peer->connection.remote.credits),
                                       tw_hns_port_of(peer->base.port)->window_bytes));
}

/* hip08 has no NOP. An empty write needs no key, no credit and nothing of the peer's software. */
void tw_hns_send_marker(struct tw_hns_peer *peer)
{
    post_own(peer, tw_hns_sq_begin(&peer->qp.sq, 0), TW_HNS_WRITE);
}

ucs_status_t tw_hns_flush(struct tw_peer *base, struct tw_op *op)
{
    struct tw_hns_peer *peer = tw_hns_peer_of(base);

    if (base->status != UCS_OK || (peer->state != TW_HNS_OPEN && peer->state != TW_HNS_DRAINING))
        return base->status;
    if (!peer->has_lost && !tw_is_before(peer->qp.sq.completed, peer->user_end))
        return UCS_OK;
    if (tw_is_before(peer->signaled_end, peer->user_end))
        tw_hns_send_marker(peer);
    if (op)
        await(peer, op);
    return UCS_INPROGRESS;
}

/* The socket notices a process that has gone. A marker also notices a dead host or link. */
ucs_status_t tw_hns_check(struct tw_peer *base)
{
    struct tw_hns_peer *peer = tw_hns_peer_of(base);

    peer->has_lost |= peer->state == TW_HNS_DRAINING;
    if (peer->state != TW_HNS_OPEN || !has_room(peer))
        return tw_hns_peer_refusal(peer);
    tw_hns_send_marker(peer);
    peer->user_end = peer->signaled_end;
    return UCS_OK;
}
