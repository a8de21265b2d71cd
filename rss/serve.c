/* SPDX-License-Identifier: BSD-3-Clause */
/* Serves a peer's writes, reads and atomics. No byte moves before its key is checked. */

#include "base/atomic.h"
#include "rss/internal.h"

#include <stdlib.h>

/* A peer has at most a window of requests, but may be late in acknowledging their replies. */
#define MAX_REPLIES (4 * TW_RSS_MAX_WINDOW)
#define MAX_READ    (UINT32_C(1) << 31)

/* The start of the range, which stays registered until tw_mlx4_keys_release; or NULL. */
static uint8_t *acquire(struct tw_rss_flow *flow, const struct tw_rss_range *range, unsigned access)
{
    struct tw_mlx4_keys *keys = &flow->channel->device->keys;
    uint8_t *start = (uint8_t *)(uintptr_t)be64toh(range->address);
    uint32_t lkey;

    if (flow->is_halted)
        return NULL;
    if (start && tw_mlx4_keys_acquire(keys, be32toh(range->rkey), (uintptr_t)start,
                                      be32toh(range->length), access, &lkey))
        return start;
    flow->channel->counters.refused++;
    return NULL;
}

static void release(struct tw_rss_flow *flow)
{
    tw_mlx4_keys_release(&flow->channel->device->keys);
}

static struct tw_rss_transfer *reply_take(struct tw_rss_flow *flow, bool is_granted)
{
    struct tw_rss_transfer *reply = tw_rss_transfer_allocate(flow->channel);

    flow->is_halted |= !is_granted;
    tw_rss_transfer_init(reply, flow, is_granted ? TW_RSS_REPLY : TW_RSS_REFUSAL);
    return reply;
}

/* Each frame is checked against the whole range, so a bad write touches no byte. */
static bool write_piece(struct tw_rss_flow *flow, const struct tw_rss_incoming *write,
                        struct tw_rss_piece piece)
{
    uint8_t *start = acquire(flow, &write->range, IBV_ACCESS_REMOTE_WRITE);

    if (!start)
        return false;
    /* Programs poll the last byte of a write to learn that the rest has landed. */
    const size_t last = piece.length - 1;
    memcpy(start + write->offset, piece.bytes, last);
    __atomic_store_n(start + write->offset + last, piece.bytes[last], __ATOMIC_RELEASE);
    release(flow);
    return true;
}

static enum tw_rss_outcome serve_write(struct tw_rss_flow *flow, struct tw_rss_piece piece)
{
    struct tw_rss_incoming write = flow->incoming;

    if (!write.kind) {
        const struct tw_rss_range *range = tw_rss_piece_take(&piece, sizeof(*range));

        if (!range)
            return TW_RSS_INVALID;
        write = (struct tw_rss_incoming){.range = *range};
    }
    const uint32_t left = be32toh(write.range.length) - write.offset;
    if (piece.length > left || piece.is_last != (piece.length == left))
        return TW_RSS_INVALID;

    /* An empty write has no key to check. It serves to learn whether the peer lives. */
    if (piece.length > 0 && !write.is_refused)
        write.is_refused = !write_piece(flow, &write, piece);
    write.offset += piece.length;
    flow->incoming = write;
    if (piece.is_last)
        tw_rss_transfer_submit(reply_take(flow, !write.is_refused));
    return TW_RSS_TAKEN;
}

static enum tw_rss_outcome serve_read(struct tw_rss_flow *flow, const struct tw_rss_range *range)
{
    const uint32_t length = be32toh(range->length);

    if (length > MAX_READ)
        return TW_RSS_INVALID;
    const bool has_data = length > 0 && acquire(flow, range, IBV_ACCESS_REMOTE_READ);
    struct tw_rss_transfer *reply = reply_take(flow, has_data || length == 0);

    if (has_data) {
        release(flow);
        reply->entries[reply->entry_count++] =
            (struct ibv_sge){be64toh(range->address), length, be32toh(range->rkey)};
        reply->length = length;
    }
    tw_rss_transfer_submit(reply);
    return TW_RSS_TAKEN;
}

static uint64_t atomic_result(const void *operation, uint64_t old)
{
    const struct tw_rss_atomic *atomic = operation;
    const uint64_t operand = be64toh(atomic->operand);
    const uint64_t compare = be64toh(atomic->compare);

    switch (atomic->operation) {
    case TW_RSS_ADD:
        return old + operand;
    case TW_RSS_AND:
        return old & operand;
    case TW_RSS_OR:
        return old | operand;
    case TW_RSS_XOR:
        return old ^ operand;
    case TW_RSS_SWAP:
        return operand;
    default:
        return old == (be32toh(atomic->range.length) == 4 ? (uint32_t)compare : compare) ? operand
                                                                                         : old;
    }
}

static enum tw_rss_outcome serve_atomic(struct tw_rss_flow *flow,
                                        const struct tw_rss_atomic *atomic)
{
    const uint32_t size = be32toh(atomic->range.length);

    if ((size != 4 && size != 8) || atomic->operation >= TW_RSS_OPERATIONS)
        return TW_RSS_INVALID;
    void *word = be64toh(atomic->range.address) % size == 0
                     ? acquire(flow, &atomic->range, IBV_ACCESS_REMOTE_ATOMIC)
                     : NULL;
    struct tw_rss_transfer *reply = reply_take(flow, word);

    if (word) {
        const __be64 old = htobe64(tw_atomic_update(word, size, atomic_result, atomic));

        release(flow);
        memcpy(reply->copied, &old, sizeof(old));
        reply->length = reply->copied_length = sizeof(old);
    }
    tw_rss_transfer_submit(reply);
    return TW_RSS_TAKEN;
}

TW_NOINLINE enum tw_rss_outcome tw_rss_request_serve(struct tw_rss_flow *flow,
                                                     struct tw_rss_piece piece)
{
    struct tw_rss_channel *channel = flow->channel;

    /* Allocates the reply first: once a request has had its effect, it cannot be tried again. */
    if (!channel->free_transfers)
        channel->free_transfers = calloc(1, sizeof(*channel->free_transfers));
    if (flow->replies >= MAX_REPLIES || !channel->free_transfers)
        return TW_RSS_NO_MEMORY;
    flow->served_generation = piece.generation;
    if (piece.kind == TW_RSS_WRITE)
        return serve_write(flow, piece);
    if (piece.is_last && piece.kind == TW_RSS_READ && piece.length == sizeof(struct tw_rss_range))
        return serve_read(flow, (const void *)piece.bytes);
    if (piece.is_last && piece.kind == TW_RSS_ATOMIC &&
        piece.length == sizeof(struct tw_rss_atomic))
        return serve_atomic(flow, (const void *)piece.bytes);
    return TW_RSS_INVALID;
}
