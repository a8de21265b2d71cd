/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns sends, writes, reads, atomics and flushes into transfers. */

#include "mlx4/port.h"

#include "base/copy.h"

_Static_assert(TW_MAX_IOV <= TW_RSS_MAX_GATHER, "a transfer takes a whole iov");

/* Also reserves a transfer, which the timer cannot use up between this call and the post. */
TW_INLINE ucs_status_t admit(struct tw_peer *peer)
{
    struct tw_rss_flow *flow = tw_mlx4_flow_of(peer);

    if (tw_unlikely(peer->status != UCS_OK))
        return peer->status;
    return tw_rss_flow_admits(flow) && tw_rss_transfer_reserve(flow->channel) ? UCS_OK
                                                                              : UCS_ERR_NO_RESOURCE;
}

TW_INLINE struct tw_guard *enter(struct tw_peer *peer)
{
    struct tw_guard *guard = &tw_mlx4_channel_of(peer->port)->guard;

    tw_guard_enter(guard);
    return guard;
}

TW_INLINE void append(struct tw_rss_transfer *transfer, const void *bytes, size_t length)
{
    tw_copy(transfer->copied + transfer->copied_length, bytes, length);
    transfer->length = transfer->copied_length += length;
}

TW_INLINE void set_entries(struct tw_rss_transfer *transfer, const struct tw_data *data)
{
    for (; transfer->entry_count < data->sge_count; transfer->entry_count++)
        transfer->entries[transfer->entry_count] = data->sges[transfer->entry_count];
}

/* Posts PREFIX, then DATA; or for a fetch, PREFIX alone, with DATA to receive into. */
TW_INLINE void post(struct tw_peer *peer, uint8_t kind, const void *prefix, size_t prefix_length,
                    const struct tw_data *data, struct tw_op *op)
{
    struct tw_guard *guard = enter(peer);
    struct tw_rss_transfer *transfer = tw_rss_transfer_take(tw_mlx4_flow_of(peer), kind, op);

    transfer->is_awaited &= !data->is_pooled;
    append(transfer, prefix, prefix_length);
    set_entries(transfer, data);
    if (!tw_rss_kind_fetches(kind)) {
        append(transfer, data->copied, data->copied_length);
        transfer->length = prefix_length + data->length;
    }
    tw_rss_transfer_submit(transfer);
    tw_guard_leave(guard);
}

TW_FLATTEN ucs_status_t tw_mlx4_send_short(struct tw_peer *peer, struct tw_header header,
                                           const void *payload, size_t length)
{
    struct tw_guard *guard = enter(peer);
    const ucs_status_t status = admit(peer);

    if (tw_likely(status == UCS_OK)) {
        struct tw_rss_transfer *transfer =
            tw_rss_transfer_take(tw_mlx4_flow_of(peer), TW_RSS_MESSAGE, NULL);

        append(transfer, &header.first, sizeof(header.first));
        append(transfer, &header.second, sizeof(header.second));
        append(transfer, payload, length);
        tw_rss_transfer_submit(transfer);
    }
    tw_guard_leave(guard);
    return status;
}

ucs_status_t tw_mlx4_reserve(struct tw_peer *peer, TW_UNUSED enum tw_queueing queueing)
{
    struct tw_guard *guard = enter(peer);
    const ucs_status_t status = admit(peer);

    tw_guard_leave(guard);
    return status;
}

void tw_mlx4_send(struct tw_peer *peer, const struct tw_data *data, const __be32 *immediate,
                  struct tw_op *op)
{
    const struct tw_rss_immediate prefix = {.value = immediate ? *immediate : 0};

    post(peer, immediate ? TW_RSS_MESSAGE_IMMEDIATE : TW_RSS_MESSAGE, &prefix,
         immediate ? sizeof(prefix) : 0, data, op);
}

static struct tw_rss_range range_of(uint64_t address, uint32_t rkey, size_t length)
{
    return (struct tw_rss_range){htobe64(address), htobe32(rkey), htobe32(length)};
}

void tw_mlx4_write(struct tw_peer *peer, const struct tw_data *data, uint64_t address,
                   uint32_t rkey, struct tw_op *op)
{
    const struct tw_rss_range range = range_of(address, rkey, data->length);

    post(peer, TW_RSS_WRITE, &range, sizeof(range), data, op);
}

void tw_mlx4_read(struct tw_peer *peer, const struct tw_data *data, uint64_t address, uint32_t rkey,
                  struct tw_op *op)
{
    const struct tw_rss_range range = range_of(address, rkey, data->length);

    post(peer, TW_RSS_READ, &range, sizeof(range), data, op);
}

unsigned tw_mlx4_atomic(struct tw_peer *peer, const struct tw_atomic *atomic,
                        const struct ibv_sge *reply, struct tw_op *op)
{
    static const uint8_t operations[UCT_ATOMIC_OP_LAST] = {
        [UCT_ATOMIC_OP_ADD] = TW_RSS_ADD,   [UCT_ATOMIC_OP_AND] = TW_RSS_AND,
        [UCT_ATOMIC_OP_OR] = TW_RSS_OR,     [UCT_ATOMIC_OP_XOR] = TW_RSS_XOR,
        [UCT_ATOMIC_OP_SWAP] = TW_RSS_SWAP, [UCT_ATOMIC_OP_CSWAP] = TW_RSS_COMPARE_SWAP,
    };
    const struct tw_rss_atomic request = {
        .range = range_of(atomic->address, atomic->rkey, atomic->size),
        .operand = htobe64(atomic->operand),
        .compare = htobe64(atomic->compare),
        .operation = operations[atomic->op],
    };

    post(peer, TW_RSS_ATOMIC, &request, sizeof(request),
         &(struct tw_data){.sges = reply, .sge_count = 1}, op);
    return 0;
}

static ucs_status_t flush(struct tw_rss_flow *flow, struct tw_op *op)
{
    /* A finished transfer is still outstanding until progress has reported it. */
    if (flow->requests == 0 && !flow->channel->finished.first)
        return UCS_OK;
    if (op) {
        if (!tw_rss_transfer_reserve(flow->channel))
            return UCS_ERR_NO_RESOURCE;
        tw_rss_transfer_submit(tw_rss_transfer_take(flow, TW_RSS_MARKER, op));
    }
    tw_rss_flow_hurry(flow);
    return UCS_INPROGRESS;
}

ucs_status_t tw_mlx4_flush(struct tw_peer *peer, struct tw_op *op)
{
    struct tw_guard *guard = enter(peer);
    const ucs_status_t status =
        peer->status != UCS_OK ? peer->status : flush(tw_mlx4_flow_of(peer), op);

    tw_guard_leave(guard);
    return status;
}

ucs_status_t tw_mlx4_check(struct tw_peer *peer)
{
    const ucs_status_t status = tw_mlx4_reserve(peer, TW_BEHIND_NOTHING);

    if (status == UCS_OK)
        tw_mlx4_write(peer, &(struct tw_data){0}, 0, 0, NULL);
    return status;
}
