/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes the WQEs of sends, writes, reads and atomics on a DC initiator. */

#include "mlx5/port.h"

TW_INLINE void post(struct tw_dci *dci, uint8_t *wqe, const uint8_t *end, unsigned opcode,
                    __be32 immediate, struct tw_op *op)
{
    tw_dci_post(dci, wqe, end, opcode, immediate, op);
    dci->user_end = dci->sq.posted;
}

/* The ops that are done no longer say whose they are, so those of all peers count. */
TW_INLINE bool has_unreported(const struct tw_mlx5_port *port, const struct tw_dci *dci)
{
    return dci->ops.first || port->pool.done.first;
}

ucs_status_t tw_mlx5_reserve(struct tw_peer *base, enum tw_queueing queueing)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base->port);
    struct tw_dc_peer *peer = tw_dc_peer_of(base);
    const ucs_status_t status =
        tw_dc_reserve(&port->credits, &port->pool, peer, queueing != TW_BEHIND_NOTHING);

    return queueing == TW_BEHIND_REPORTED && status == UCS_OK && port->context->needs_polling &&
                   has_unreported(port, peer->dci)
               ? UCS_ERR_NO_RESOURCE
               : status;
}

/*
 * Writes a short message's segments, and returns their end. Its payload is inline unless IN_PLACE.
 */
TW_INLINE uint8_t *put_short(const struct tw_mlx5_port *port, uint8_t *next,
                             struct tw_header header, const void *payload, size_t length,
                             bool in_place)
{
    uint8_t *bytes = tw_mlx5_put_inline_count(next, sizeof(header) + (in_place ? 0 : length));

    tw_header_store(bytes, header);
    if (in_place) /* the device reads it at the doorbell */
        return tw_mlx5_put_pointer(next + tw_mlx5_inline_size(sizeof(header)), (uintptr_t)payload,
                                   length, port->all_memory->lkey);
    if (length < sizeof(uint64_t)) /* the header's last segment has room for a word */
        tw_copy_into_word(bytes + sizeof(header), payload, length);
    else
        tw_copy(bytes + sizeof(header), payload, length);
    return bytes + sizeof(header) + length;
}

/* Pays for a send of LENGTH bytes, and makes the checks for the short ones that may follow. */
TW_INLINE void finish_send(struct tw_mlx5_port *port, struct tw_dc_peer *peer, size_t length)
{
    tw_dc_credits_spend(&port->credits, peer, length);
    peer->dci->clear_blocks = tw_dci_count_clear_blocks(&port->pool, peer->dci);
}

/* The general path of tw_mlx5_send_short. */
TW_NOINLINE TW_FLATTEN static ucs_status_t check_and_send_short(struct tw_peer *base,
                                                                struct tw_header header,
                                                                const void *payload, size_t length)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base->port);
    struct tw_dc_peer *peer = tw_dc_peer_of(base);
    const ucs_status_t status = tw_dc_reserve(&port->credits, &port->pool, peer, false);

    if (tw_unlikely(status != UCS_OK))
        return status;
    uint8_t *next;
    uint8_t *wqe = tw_dci_begin(&port->pool, peer->dci, &next);

    next =
        put_short(port, next, header, payload, length, port->all_memory && length > TW_FEW_BYTES);
    post(peer->dci, wqe, next, MLX5_OPCODE_SEND, 0, NULL);
    finish_send(port, peer, sizeof(header) + length);
    return UCS_OK;
}

/* How the fast path lays a message out. */
struct form {
    size_t inline_room; /* the payload's length, or a constant that gives as many segments */
    bool in_place;
    bool loops_back;
};

/*
 * The fast path. The general path made its checks ahead, when it set dci->clear_blocks. False if it
 * has sent nothing.
 */
TW_INLINE bool send_fast(struct tw_peer *base, struct tw_header header, const void *payload,
                         size_t length, const __be32 *immediate, struct form form)
{
    const struct tw_mlx5_port *port = tw_mlx5_port_of(base->port);
    struct tw_dc_peer *peer = tw_dc_peer_of(base);
    struct tw_dci *dci = peer->dci;
    const int32_t cost = tw_dc_credits_for(sizeof(header) + length);
    const size_t size =
        sizeof(struct mlx5_wqe_ctrl_seg) + TW_MLX5_AV_COMPACT +
        (form.in_place ? tw_mlx5_inline_size(sizeof(header)) + sizeof(struct mlx5_wqe_data_seg)
                       : sizeof(__be32) + sizeof(header) + form.inline_room);
    const unsigned blocks = tw_mlx5_blocks(size);

    if (tw_unlikely(!dci || dci->clear_blocks < blocks || port->pool.contended ||
                    !(form.loops_back ? peer->credits > 0
                                      : tw_dc_credits_are_ample(&port->credits, peer, cost)) ||
                    (form.in_place && !port->all_memory)))
        return false;

    uint8_t *wqe = tw_mlx5_sq_block(&dci->sq, dci->sq.posted);
    struct mlx5_wqe_av *av = (void *)(wqe + sizeof(struct mlx5_wqe_ctrl_seg));
    uint8_t *next = mempcpy(av, &peer->av, TW_MLX5_AV_COMPACT);

    if (form.loops_back)
        *(__be64 *)&av->dqp_dct |= htobe64(TW_MLX5_AV_FORCE_LOOPBACK);
    put_short(port, next, header, payload, length, form.in_place);
    peer->credits -= cost;
    dci->clear_blocks -= blocks;
    dci->user_end = dci->sq.posted + blocks;
    tw_mlx5_sq_ring(&dci->sq, wqe, size, immediate ? MLX5_OPCODE_SEND_IMM : MLX5_OPCODE_SEND, 0,
                    immediate ? *immediate : 0, false);
    return true;
}

TW_INLINE bool send_any_length_fast(struct tw_peer *base, struct tw_header header,
                                    const void *payload, size_t length, const __be32 *immediate)
{
    return length <= TW_FEW_BYTES ? send_fast(base, header, payload, length, immediate,
                                              (struct form){.inline_room = length})
                                  : send_fast(base, header, payload, length, immediate,
                                              (struct form){.in_place = true});
}

TW_NOINLINE static ucs_status_t send_more_than_a_word(struct tw_peer *base, struct tw_header header,
                                                      const void *payload, size_t length)
{
    return tw_likely(send_any_length_fast(base, header, payload, length, NULL))
               ? UCS_OK
               : check_and_send_short(base, header, payload, length);
}

ucs_status_t tw_mlx5_send_short(struct tw_peer *base, struct tw_header header, const void *payload,
                                size_t length)
{
    if (length > sizeof(uint64_t))
        return send_more_than_a_word(base, header, payload, length);
    return tw_likely(send_fast(base, header, payload, length, NULL,
                               (struct form){.inline_room = sizeof(uint64_t)}))
               ? UCS_OK
               : check_and_send_short(base, header, payload, length);
}

/*
 * With no CQE waiting, any that the poll finds is for this message or was caused by its callback.
 * During an upcall for a received message, its CQE is still waiting.
 *
 * It asks for credits only once they are gone, since the request would wait for progress, and so
 * would the messages behind it.
 */
ucs_status_t tw_mlx5_send_to_self(struct tw_peer *base, struct tw_header header,
                                  const void *payload, size_t length)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base->port);

    if (tw_unlikely(tw_mlx5_cq_peek(&port->cq)))
        return tw_mlx5_send_short(base, header, payload, length);
    if (tw_unlikely(!send_fast(base, header, payload, length, NULL,
                               (struct form){.in_place = true, .loops_back = true})))
        return check_and_send_short(base, header, payload, length);
    if (tw_unlikely(!tw_mlx5_cq_peek(&port->cq)))
        return UCS_OK;
    tw_dc_credits_restore(&port->credits, tw_dc_peer_of(base));
    tw_mlx5_poll_receives(port);
    return UCS_OK;
}

static uint8_t *put_data(const struct tw_mlx5_port *port, uint8_t *next, const struct tw_data *data)
{
    if (data->copied_length > port->base.max_inline && port->all_memory)
        next = tw_mlx5_put_pointer(next, (uintptr_t)data->copied, data->copied_length,
                                   port->all_memory->lkey);
    else if (data->copied_length > 0)
        next = tw_mlx5_put_inline(next, data->copied, data->copied_length);
    for (const struct ibv_sge *sge = data->sges; sge < data->sges + data->sge_count; sge++)
        next = tw_mlx5_put_pointer(next, sge->addr, sge->length, sge->lkey);
    return next;
}

TW_NOINLINE TW_FLATTEN static void send_any(struct tw_peer *base, const struct tw_data *data,
                                            const __be32 *immediate, struct tw_op *op)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base->port);
    struct tw_dc_peer *peer = tw_dc_peer_of(base);
    uint8_t *next;
    uint8_t *wqe = tw_dci_begin(&port->pool, peer->dci, &next);

    post(peer->dci, wqe, put_data(port, next, data),
         immediate ? MLX5_OPCODE_SEND_IMM : MLX5_OPCODE_SEND, immediate ? *immediate : 0, op);
    finish_send(port, peer, data->length);
}

/*
 * A message that all goes by copy is a short one whose first bytes are its header. The fast path
 * lays it out as such, so it may take two segments where send_any would take one.
 */
void tw_mlx5_send(struct tw_peer *base, const struct tw_data *data, const __be32 *immediate,
                  struct tw_op *op)
{
    struct tw_header header;

    if (!op && data->copied_length == data->length && data->length >= sizeof(header)) {
        tw_copy_words(&header, data->copied, sizeof(header) / sizeof(uint64_t));
        if (tw_likely(send_any_length_fast(base, header,
                                           (const char *)data->copied + sizeof(header),
                                           data->length - sizeof(header), immediate)))
            return;
    }
    send_any(base, data, immediate, op);
}

/*
 * Sends this port's address ahead of REQUEST: see dct/directory.h. The two WQEs together take
 * five blocks, which TW_DCI_RESERVED_BLOCKS allows for.
 */
static void announce_rndv(struct tw_mlx5_port *port, struct tw_dc_peer *peer,
                          const struct tw_rndv_request *request)
{
    const struct tw_dc_announcement announcement = {
        .header = {.opcode = IBV_TMH_NO_TAG, .kind = TW_UNTAGGED_ANNOUNCEMENT},
        .sender = port->credits.own_address,
        .request = tw_dc_request_name(request),
    };
    uint8_t *next;
    uint8_t *wqe = tw_dci_begin(&port->pool, peer->dci, &next);

    post(peer->dci, wqe, tw_mlx5_put_inline(next, &announcement, sizeof(announcement)),
         MLX5_OPCODE_SEND, 0, NULL);
    peer->credits--;
}

void tw_mlx5_send_warily(struct tw_peer *base, const struct tw_data *data, const __be32 *immediate,
                         struct tw_op *op)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base->port);

    if (port->context->routes_by_gid && data->copied_length > 0 &&
        *(const uint8_t *)data->copied == IBV_TMH_RNDV)
        announce_rndv(port, tw_dc_peer_of(base), data->copied);
    /* On a real NIC a message takes one buffer whatever its length, so its bytes are free. */
    tw_dc_peer_of(base)->credits += (int32_t)(data->length / TW_BYTES_PER_CREDIT);
    tw_mlx5_send(base, data, immediate, op);
}

/*
 * A program that polls a flag with fetches that end in their calls never calls progress. The peer
 * that is to set the flag may be waiting for this device to answer it, behind messages that need
 * buffers.
 */
TW_COLD static void step_device(struct tw_mlx5_port *port)
{
    tw_mlx5_srq_top_up(&port->srq, port->srq.depth);
    port->context->ops->step(port->context);
    port->must_poll = true;
}

/*
 * Posts a read, a write or an atomic, which completes only when the peer's NIC has answered. With
 * MAY_FINISH, true says that this has happened within the call, and OP will not be called.
 *
 * A device that needs polling finishes a signalled write within its doorbell if it can. One that
 * MAY_WAIT is therefore not signalled.
 */
TW_INLINE bool post_request(struct tw_mlx5_port *port, struct tw_dci *dci, uint8_t *wqe,
                            const uint8_t *end, unsigned opcode, struct tw_op *op, bool may_finish,
                            bool may_wait)
{
    const bool needs_polling = port->context->needs_polling;
    const uint16_t block = dci->sq.posted;

    if ((needs_polling && !may_wait) || op)
        dci->next_flags |= MLX5_WQE_CTRL_CQ_UPDATE;
    post(dci, wqe, end, opcode, 0, NULL);
    if (tw_likely(needs_polling && may_finish && tw_dci_reap_own(&port->pool, dci, block))) {
        if (op && tw_unlikely(++port->fetches == 0))
            step_device(port);
        return true;
    }
    if (op)
        tw_dci_await(dci, block, op);
    dci->awaits_answer = needs_polling;
    dci->answer_end = dci->sq.posted;
    return false;
}

TW_INLINE void post_rdma(struct tw_peer *base, unsigned opcode, const struct tw_data *data,
                         uint64_t address, uint32_t rkey, struct tw_op *op)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base->port);
    struct tw_dci *dci = tw_dc_peer_of(base)->dci;
    uint8_t *next;
    uint8_t *wqe = tw_dci_begin(&port->pool, dci, &next);

    next = put_data(port, tw_mlx5_put_remote(next, address, rkey), data);
    if (post_request(port, dci, wqe, next, opcode, op, !op || data->has_ended, data->may_wait) &&
        op)
        *data->has_ended = true;
}

TW_FLATTEN void tw_mlx5_write(struct tw_peer *base, const struct tw_data *data, uint64_t address,
                              uint32_t rkey, struct tw_op *op)
{
    post_rdma(base, MLX5_OPCODE_RDMA_WRITE, data, address, rkey, op);
}

TW_FLATTEN void tw_mlx5_read(struct tw_peer *base, const struct tw_data *data, uint64_t address,
                             uint32_t rkey, struct tw_op *op)
{
    post_rdma(base, MLX5_OPCODE_RDMA_READ, data, address, rkey, op);
}

/*
 * AND, OR and SWAP are a masked swap of the bits that they change. XOR is a masked add in which
 * every bit is a field of its own, so that nothing carries.
 */
TW_INLINE unsigned choose_atomic(const struct tw_atomic *atomic, uint64_t operands[4])
{
    const uint64_t value = atomic->operand;

    operands[0] = value;
    operands[1] = operands[2] = operands[3] = 0;
    switch (atomic->op) {
    case UCT_ATOMIC_OP_ADD:
        return atomic->size == 8 ? MLX5_OPCODE_ATOMIC_FA : MLX5_OPCODE_ATOMIC_MASKED_FA;
    case UCT_ATOMIC_OP_XOR:
        operands[1] = UINT64_MAX;
        return MLX5_OPCODE_ATOMIC_MASKED_FA;
    case UCT_ATOMIC_OP_CSWAP:
        operands[1] = atomic->compare;
        operands[2] = operands[3] = UINT64_MAX;
        return atomic->size == 8 ? MLX5_OPCODE_ATOMIC_CS : MLX5_OPCODE_ATOMIC_MASKED_CS;
    default:
        operands[2] = atomic->op == UCT_ATOMIC_OP_AND  ? ~value
                      : atomic->op == UCT_ATOMIC_OP_OR ? value
                                                       : UINT64_MAX;
        return MLX5_OPCODE_ATOMIC_MASKED_CS;
    }
}

TW_INLINE unsigned post_atomic(struct tw_peer *base, const struct tw_atomic *atomic,
                               const struct ibv_sge *reply, struct tw_op *op)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base->port);
    struct tw_dci *dci = tw_dc_peer_of(base)->dci;
    uint64_t operands[4];
    unsigned opcode = choose_atomic(atomic, operands);
    const bool masked =
        opcode == MLX5_OPCODE_ATOMIC_MASKED_CS || opcode == MLX5_OPCODE_ATOMIC_MASKED_FA;
    const size_t size = opcode == MLX5_OPCODE_ATOMIC_MASKED_CS ? 4 * atomic->size : TW_MLX5_SEGMENT;
    uint8_t *next;
    uint8_t *wqe = tw_dci_begin(&port->pool, dci, &next);

    next = tw_mlx5_put_remote(next, atomic->address, atomic->rkey);
    /* The data segment overwrites the operands that are not used. */
#pragma GCC unroll 4
    for (size_t i = 0; i < TW_COUNT(operands); i++) {
        if (atomic->size == 8)
            ((__be64 *)next)[i] = htobe64(operands[i]);
        else
            ((__be32 *)next)[i] = htobe32(operands[i]);
    }
    if (masked)
        opcode |= (TW_MLX5_EXTENDED_ATOMIC | (atomic->size == 8)) << 24;
    next = tw_mlx5_put_pointer(next + size, reply->addr, atomic->size, reply->lkey);
    return (post_request(port, dci, wqe, next, opcode, op, true, false) ? TW_REPLY_HAS_COME : 0) |
           (atomic->size == 4 ? TW_REPLY_BIG_ENDIAN : 0);
}

/* The commonest atomics are compiled each by itself. */
TW_INLINE unsigned post_wide_atomic(struct tw_peer *base, uct_atomic_op_t kind,
                                    const struct tw_atomic *atomic, const struct ibv_sge *reply,
                                    struct tw_op *op)
{
    const struct tw_atomic known = {
        kind, sizeof(uint64_t), atomic->operand, atomic->compare, atomic->address, atomic->rkey};

    return post_atomic(base, &known, reply, op);
}

TW_FLATTEN unsigned tw_mlx5_atomic(struct tw_peer *base, const struct tw_atomic *atomic,
                                   const struct ibv_sge *reply, struct tw_op *op)
{
    switch (atomic->size == sizeof(uint64_t) ? atomic->op : UCT_ATOMIC_OP_LAST) {
    case UCT_ATOMIC_OP_ADD:
        return post_wide_atomic(base, UCT_ATOMIC_OP_ADD, atomic, reply, op);
    case UCT_ATOMIC_OP_SWAP:
        return post_wide_atomic(base, UCT_ATOMIC_OP_SWAP, atomic, reply, op);
    case UCT_ATOMIC_OP_CSWAP:
        return post_wide_atomic(base, UCT_ATOMIC_OP_CSWAP, atomic, reply, op);
    default:
        return post_atomic(base, atomic, reply, op);
    }
}
