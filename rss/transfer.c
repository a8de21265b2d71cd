/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of a transfer: queued, acknowledged, answered, finished. */

#include "rss/internal.h"

#include <stdlib.h>

void tw_rss_transfer_free(struct tw_rss_channel *channel, struct tw_rss_transfer *transfer)
{
    transfer->next = channel->free_transfers;
    channel->free_transfers = transfer;
}

struct tw_rss_transfer *tw_rss_transfer_allocate(struct tw_rss_channel *channel)
{
    struct tw_rss_transfer *transfer = channel->free_transfers;

    if (tw_unlikely(!transfer))
        return malloc(sizeof(*transfer));
    channel->free_transfers = transfer->next;
    return transfer;
}

void tw_rss_transfer_init(struct tw_rss_transfer *transfer, struct tw_rss_flow *flow, uint8_t kind)
{
    transfer->flow = flow;
    transfer->context = NULL;
    transfer->generation = flow->generation;
    transfer->length = transfer->copied_length = 0;
    transfer->kind = kind;
    transfer->entry_count = 0;
    transfer->is_awaited = false;
    transfer->status = UCS_OK;
}

bool tw_rss_transfer_reserve(struct tw_rss_channel *channel)
{
    return channel->reserved || (channel->reserved = tw_rss_transfer_allocate(channel));
}

struct tw_rss_transfer *tw_rss_transfer_take(struct tw_rss_flow *flow, uint8_t kind, void *context)
{
    struct tw_rss_transfer *transfer = flow->channel->reserved;

    flow->channel->reserved = NULL;
    tw_rss_transfer_init(transfer, flow, kind);
    transfer->context = context;
    transfer->is_awaited = context != NULL;
    return transfer;
}

unsigned tw_rss_transfer_slice(const struct tw_rss_transfer *transfer, size_t offset, size_t length,
                               struct ibv_sge *parts)
{
    unsigned count = 0;

    for (const struct ibv_sge *entry = transfer->entries; length > 0; entry++) {
        const size_t skipped = tw_min(offset, entry->length);
        const size_t part = tw_min(entry->length - skipped, length);

        if (part > 0)
            parts[count++] = (struct ibv_sge){entry->addr + skipped, part, entry->lkey};
        offset -= skipped;
        length -= part;
    }
    return count;
}

TW_INLINE void count_outstanding(const struct tw_rss_transfer *transfer, int change)
{
    struct tw_rss_flow *flow = transfer->flow;

    if (tw_rss_kind_is_reply(transfer->kind)) {
        flow->replies += change;
        return;
    }
    flow->requests += change * (1 + (transfer->length >> flow->channel->options.weight_shift));
    flow->channel->requests += change;
    if (tw_rss_kind_fetches(transfer->kind))
        flow->fetches += change;
}

TW_INLINE uint32_t frames_of(const struct tw_rss_transfer *transfer, uint32_t frame_payload)
{
    if (tw_likely(transfer->length <= frame_payload))
        return transfer->kind != TW_RSS_MARKER;
    return (transfer->length + frame_payload - 1) / frame_payload;
}

void tw_rss_transfer_submit(struct tw_rss_transfer *transfer)
{
    struct tw_rss_flow *flow = transfer->flow;

    transfer->first = flow->assigned;
    transfer->end = flow->assigned += frames_of(transfer, flow->channel->frame_payload);
    tw_rss_transfers_push(&flow->unacked, transfer);
    count_outstanding(transfer, 1);
    tw_rss_flow_watch(flow);

    if (tw_unlikely(transfer->kind == TW_RSS_MARKER)) {
        if (flow->unacked.first == transfer)
            transfer->end = flow->acked; /* an ended flow has frames that will never be sent */
        tw_rss_flow_retire(flow);
    } else if (tw_unlikely(flow->status != UCS_OK)) {
        tw_rss_flow_end(flow, flow->status);
    } else {
        if (!flow->unsent)
            flow->unsent = transfer;
        if (tw_unlikely(!tw_rss_flow_send_new(flow)))
            tw_rss_flow_attend(flow);
    }
}

void tw_rss_transfer_finish(struct tw_rss_transfer *transfer)
{
    struct tw_rss_channel *channel = transfer->flow->channel;
    const bool is_request = !tw_rss_kind_is_reply(transfer->kind);

    count_outstanding(transfer, -1);
    channel->has_news |= is_request;
    /* A lost reply with data is reported too: a rendezvous send may be waiting for its FIN. */
    if (transfer->context || (transfer->status != UCS_OK && (is_request || transfer->entry_count)))
        tw_rss_transfers_push(&channel->finished, transfer);
    else
        tw_rss_transfer_free(channel, transfer);
}

void tw_rss_flow_retire(struct tw_rss_flow *flow)
{
    while (flow->unacked.first && !tw_is_before(flow->acked, flow->unacked.first->end)) {
        struct tw_rss_transfer *transfer = tw_rss_transfers_pop(&flow->unacked);

        /* A transfer that the caller hears of must not finish before an earlier request. */
        if (tw_rss_kind_awaits_reply(transfer->kind) || (transfer->context && flow->awaiting.first))
            tw_rss_transfers_push(&flow->awaiting, transfer);
        else
            tw_rss_transfer_finish(transfer);
    }
}

void tw_rss_flow_answered(struct tw_rss_flow *flow, ucs_status_t status)
{
    flow->awaiting.first->status = status;
    do
        tw_rss_transfer_finish(tw_rss_transfers_pop(&flow->awaiting));
    while (flow->awaiting.first && !tw_rss_kind_awaits_reply(flow->awaiting.first->kind));
}
