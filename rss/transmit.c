/* SPDX-License-Identifier: BSD-3-Clause */
/* Cuts transfers into frames, and sends them as the windows allow. */

#include "rss/internal.h"

#include "base/copy.h"

/* How often in a window's worth of frames the sender asks for an acknowledgement. */
#define ACKS_PER_WINDOW 4

/* The 64-bit word of the header that holds a field, and a value shifted to its place there. */
#define WORD_OF(field)        (offsetof(struct tw_rss_header, field) / 8)
#define IN_WORD(field, value) ((uint64_t)(value) << offsetof(struct tw_rss_header, field) % 8 * 8)

TW_INLINE void put_word(void *header, const struct tw_rss_flow *flow, size_t index, uint64_t fields)
{
    uint64_t word;

    memcpy(&word, (const uint8_t *)&flow->header + index * sizeof(word), sizeof(word));
    word |= fields;
    memcpy((uint8_t *)header + index * sizeof(word), &word, sizeof(word));
}

/* Every frame acknowledges what has arrived. */
TW_INLINE void write_header(struct tw_rss_flow *flow, struct tw_rss_header *header, uint8_t kind,
                            uint8_t flags, uint8_t generation, uint32_t sequence, size_t payload)
{
    const size_t ip_length = TW_RSS_IP_OVERHEAD + payload;

    /* The WQE is filled by 8-byte loads, which would stall behind narrower stores. */
    memcpy(header, &flow->header, sizeof(*header));
    put_word(header, flow, WORD_OF(ip.length), IN_WORD(ip.length, htobe16(ip_length)));
    put_word(header, flow, WORD_OF(udp.length),
             IN_WORD(udp.length, htobe16(ip_length - sizeof(header->ip))));
    put_word(header, flow, WORD_OF(kind),
             IN_WORD(kind, kind) | IN_WORD(flags, flags) | IN_WORD(generation, generation) |
                 IN_WORD(window, htobe16(tw_rss_flow_window(flow))));
    put_word(header, flow, WORD_OF(sequence),
             IN_WORD(sequence, htobe32(sequence)) | IN_WORD(ack, htobe32(flow->expected)));
    flow->reported = flow->expected;
}

static bool send_control(struct tw_rss_flow *flow, uint8_t kind, uint8_t flags, uint32_t sequence)
{
    struct tw_rss_sender *sender = &flow->channel->sender;
    struct tw_rss_header *header = tw_rss_sender_head(sender);
    struct ibv_sge entry;

    if (!header)
        return false;
    write_header(flow, header, kind, flags, 0, sequence, 0);
    /* Closing waits until the NIC has read a CLOSE frame, before it destroys the queue. */
    tw_rss_sender_post(sender, sizeof(*header), &entry, 0, NULL, kind == TW_RSS_CLOSE);
    return true;
}

/* The range may have been deregistered since the request came, so each frame checks anew. */
static bool acquire_source(struct tw_rss_flow *flow, struct ibv_sge *part)
{
    if (tw_mlx4_keys_acquire(&flow->channel->device->keys, part->lkey, part->addr, part->length,
                             IBV_ACCESS_REMOTE_READ, &part->lkey))
        return true;
    flow->channel->counters.refused++;
    return false;
}

TW_NOINLINE static void send_fragment(struct tw_rss_transfer *transfer,
                                      struct tw_rss_header *header, uint32_t sequence,
                                      uint8_t flags)
{
    struct tw_rss_flow *flow = transfer->flow;
    struct tw_rss_channel *channel = flow->channel;
    const size_t offset = (size_t)(sequence - transfer->first) * channel->frame_payload;
    const size_t copied = offset == 0 ? transfer->copied_length : 0;
    size_t payload = tw_min(transfer->length - offset, channel->frame_payload);
    struct ibv_sge entries[1 + TW_RSS_MAX_GATHER] = {0};
    unsigned count = tw_rss_transfer_slice(transfer, offset + copied - transfer->copied_length,
                                           payload - copied, entries + 1);

    if (transfer->kind == TW_RSS_REPLY && !acquire_source(flow, &entries[1]))
        transfer->kind = TW_RSS_REFUSAL;
    if (transfer->kind == TW_RSS_REFUSAL)
        count = payload = 0;
    write_header(flow, header, transfer->kind,
                 flags | (sequence + 1 != transfer->end ? TW_RSS_MORE : 0), transfer->generation,
                 sequence, payload);
    memcpy(header + 1, transfer->copied, copied);
    /* A repeated frame is awaited: the original's acknowledgement could free its buffer early. */
    tw_rss_sender_post(&channel->sender, sizeof(*header) + copied, entries, count,
                       tw_rss_kind_is_reply(transfer->kind) ? NULL : flow, sequence != flow->sent);
    if (transfer->kind == TW_RSS_REPLY)
        tw_mlx4_keys_release(&channel->device->keys);
}

TW_INLINE bool send_frame(struct tw_rss_transfer *transfer, uint32_t sequence, uint8_t flags)
{
    struct tw_rss_flow *flow = transfer->flow;
    struct tw_rss_sender *sender = &flow->channel->sender;
    struct tw_rss_header *header = tw_rss_sender_head(sender);
    struct ibv_sge entry;

    if (tw_unlikely(!header))
        return false;
    if (transfer->length != transfer->copied_length) {
        send_fragment(transfer, header, sequence, flags);
        return true;
    }
    write_header(flow, header, transfer->kind, flags, transfer->generation, sequence,
                 transfer->length);
    tw_copy(header + 1, transfer->copied, transfer->length);
    tw_rss_sender_post(sender, sizeof(*header) + transfer->length, &entry, 0, NULL, false);
    return true;
}

/* Frames that may still be sent before an acknowledgement comes. */
TW_INLINE int32_t room_of(const struct tw_rss_flow *flow)
{
    const int32_t granted = (int32_t)(flow->limit - flow->sent);
    const int32_t allowed = (int32_t)(flow->acked + flow->congestion - flow->sent);

    return granted < allowed ? granted : allowed;
}

/* Acknowledgements ride on the frames that come back, unless waiting for those would stall. */
TW_INLINE bool is_ack_urgent(const struct tw_rss_flow *flow, const struct tw_rss_transfer *transfer)
{
    const struct tw_rss_options *options = &flow->channel->options;
    const uint32_t unasked = tw_min(flow->unasked, flow->sent - flow->acked);

    if ((unasked + 1) * ACKS_PER_WINDOW > flow->congestion || room_of(flow) == 1)
        return true;
    if (flow->sent + 1 != transfer->end || tw_rss_kind_awaits_reply(transfer->kind))
        return false;
    /* Heavy transfers fill the window with few frames. */
    return transfer->is_awaited || (transfer->next && transfer->next->kind == TW_RSS_MARKER) ||
           (flow->requests > options->window / 2 && transfer->length >> options->weight_shift);
}

bool tw_rss_flow_send_new(struct tw_rss_flow *flow)
{
    while (flow->unsent && room_of(flow) > 0) {
        const bool is_urgent = is_ack_urgent(flow, flow->unsent);

        if (!send_frame(flow->unsent, flow->sent, is_urgent ? TW_RSS_ACK_NOW : 0))
            return false;
        flow->unasked = is_urgent ? 0 : flow->unasked + 1;
        flow->sent++;
        while (flow->unsent && flow->unsent->end == flow->sent)
            flow->unsent = flow->unsent->next;
    }
    return true;
}

static bool send_again(struct tw_rss_flow *flow)
{
    struct tw_rss_transfer *transfer = flow->unacked.first;

    for (; flow->repair != flow->repair_end; flow->repair++) {
        if (tw_is_before(flow->repair, flow->acked))
            continue;
        while (!tw_is_before(flow->repair, transfer->end))
            transfer = transfer->next;
        if (!send_frame(transfer, flow->repair, TW_RSS_ACK_NOW))
            return false;
        flow->channel->counters.retransmits++;
    }
    return true;
}

static bool send_ack(struct tw_rss_flow *flow)
{
    if (!send_control(flow, flow->status == UCS_OK ? TW_RSS_ACK : TW_RSS_CLOSE,
                      flow->owes_answer ? TW_RSS_ANSWER : 0, tw_rss_flow_gap_end(flow)))
        return false;
    flow->owes_ack = flow->owes_answer = false;
    return true;
}

static bool send_probe(struct tw_rss_flow *flow)
{
    if (!send_control(flow, TW_RSS_PROBE, 0, flow->sent))
        return false;
    flow->channel->counters.probes++;
    flow->unasked = 0;
    flow->owes_probe = false;
    flow->awaits_answer = true;
    return true;
}

bool tw_rss_flow_send_all(struct tw_rss_flow *flow)
{
    if (flow->owes_ack && !send_ack(flow))
        return false;
    return flow->status != UCS_OK || (send_again(flow) && (!flow->owes_probe || send_probe(flow)) &&
                                      tw_rss_flow_send_new(flow));
}
