/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes the replies to our own writes, reads and atomics. */

#include "rss/internal.h"

static uint32_t reply_length(const struct tw_rss_transfer *request)
{
    const struct tw_rss_range *range = (const void *)request->copied;

    return request->kind == TW_RSS_READ     ? be32toh(range->length)
           : request->kind == TW_RSS_ATOMIC ? sizeof(__be64)
                                            : 0;
}

/* False if the buffer is not registered, or no longer. */
static bool scatter(const struct tw_rss_transfer *read, size_t offset, struct tw_rss_piece piece)
{
    struct tw_mlx4_keys *keys = &read->flow->channel->device->keys;
    struct ibv_sge parts[TW_RSS_MAX_GATHER];
    const unsigned count = tw_rss_transfer_slice(read, offset, piece.length, parts);

    for (const struct ibv_sge *part = parts; part < parts + count; part++) {
        if (!tw_mlx4_keys_acquire_local(keys, part->lkey, part->addr, part->length))
            return false;
        memcpy((void *)(uintptr_t)part->addr, tw_rss_piece_take(&piece, part->length),
               part->length);
        tw_mlx4_keys_release(keys);
    }
    return true;
}

/* Stores an atomic's old value in the host's byte order, if the caller gave a buffer for it. */
static void store_old_value(const struct tw_rss_transfer *atomic, const __be64 *reply)
{
    const uint64_t wide = be64toh(*reply);
    const uint32_t narrow = wide;
    const struct ibv_sge *entry = atomic->entries;

    if (atomic->entry_count > 0)
        memcpy((void *)(uintptr_t)entry->addr,
               entry->length == sizeof(wide) ? (const void *)&wide : &narrow, entry->length);
}

TW_NOINLINE enum tw_rss_outcome tw_rss_reply_accept(struct tw_rss_flow *flow,
                                                    struct tw_rss_piece piece)
{
    const struct tw_rss_transfer *request = flow->awaiting.first;
    struct tw_rss_incoming reply =
        flow->incoming.kind ? flow->incoming : (struct tw_rss_incoming){0};

    if (!request)
        return TW_RSS_INVALID;
    reply.is_refused |= piece.kind == TW_RSS_REFUSAL || flow->channel->is_closing;
    if (!reply.is_refused) {
        const uint32_t left = reply_length(request) - reply.offset;

        if (piece.length > left || piece.is_last != (piece.length == left) ||
            (request->kind != TW_RSS_READ && !piece.is_last))
            return TW_RSS_INVALID;
        if (request->kind == TW_RSS_ATOMIC)
            store_old_value(request, (const void *)piece.bytes);
        else
            reply.is_refused = !scatter(request, reply.offset, piece);
        reply.offset += piece.length;
    }
    flow->incoming = reply;
    if (piece.is_last)
        tw_rss_flow_answered(flow, flow->channel->is_closing ? UCS_ERR_CANCELED
                                   : reply.is_refused        ? UCS_ERR_INVALID_ADDR
                                                             : UCS_OK);
    return TW_RSS_TAKEN;
}
