/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts arriving frames into order, and drops those that have no place in it. */

#include "rss/internal.h"

#include <stdlib.h>

struct tw_rss_held {
    struct tw_rss_held *next;
    uint32_t sequence;
    struct tw_rss_piece piece;
    _Alignas(16) uint8_t bytes[];
};

TW_INLINE enum tw_rss_outcome dispatch(struct tw_rss_flow *flow, struct tw_rss_piece piece,
                                       struct tw_rss_message *message)
{
    const uint8_t kind = tw_min(piece.kind, TW_RSS_REPLY);
    enum tw_rss_outcome outcome;

    /* Raised first, so that a reply sent from here acknowledges its request. */
    flow->expected++;
    if (tw_unlikely(flow->is_halted) && kind != TW_RSS_REPLY)
        flow->is_halted = piece.generation == flow->served_generation;
    if (tw_unlikely(flow->incoming.kind && flow->incoming.kind != kind))
        outcome = TW_RSS_INVALID;
    else if (tw_likely(kind <= TW_RSS_MESSAGE_IMMEDIATE))
        outcome = tw_unlikely(flow->is_halted) ? TW_RSS_TAKEN
                                               : tw_rss_message_accept(flow, piece, message);
    else if (kind == TW_RSS_REPLY)
        outcome = tw_rss_reply_accept(flow, piece);
    else
        outcome = tw_rss_request_serve(flow, piece);

    if (tw_likely(outcome <= TW_RSS_HANDED_OVER)) {
        flow->incoming.kind = piece.is_last ? 0 : kind;
    } else {
        flow->expected--;
        flow->channel->counters.dropped[TW_RSS_MALFORMED] += outcome == TW_RSS_INVALID;
    }
    return outcome;
}

TW_NOINLINE static void release_held(struct tw_rss_flow *flow)
{
    while (flow->held && flow->held->sequence == flow->expected) {
        struct tw_rss_held *held = flow->held;

        flow->held = held->next;
        dispatch(flow, held->piece, NULL);
        free(held);
    }
    tw_rss_flow_acknowledge(flow);
}

/* Keeps a frame that came early. One that cannot be kept counts as lost, and is sent again. */
TW_NOINLINE static void hold(struct tw_rss_flow *flow, uint32_t sequence, struct tw_rss_piece piece)
{
    struct tw_rss_counters *counters = &flow->channel->counters;
    struct tw_rss_held **at = &flow->held;

    tw_rss_flow_acknowledge(flow);
    while (*at && tw_is_before((*at)->sequence, sequence))
        at = &(*at)->next;
    if (tw_is_before(sequence, flow->expected) || (*at && (*at)->sequence == sequence)) {
        counters->duplicates++;
        return;
    }
    if (sequence - flow->expected >= tw_rss_flow_window(flow)) {
        counters->dropped[TW_RSS_MALFORMED]++;
        return;
    }
    struct tw_rss_held *held = malloc(sizeof(*held) + piece.length);
    if (held) {
        *held = (struct tw_rss_held){*at, sequence, piece};
        held->piece.bytes = memcpy(held->bytes, piece.bytes, piece.length);
        *at = held;
        counters->out_of_order++;
    }
}

TW_NOINLINE static void accept_control(struct tw_rss_flow *flow, const struct tw_rss_header *frame)
{
    if (frame->kind == TW_RSS_CLOSE) {
        tw_rss_flow_end(flow, UCS_ERR_CONNECTION_RESET);
    } else if (frame->kind == TW_RSS_PROBE) {
        flow->probed = be32toh(frame->sequence);
        flow->owes_answer = true;
        tw_rss_flow_acknowledge(flow);
    }
}

/* NULL if the frame is dropped. */
TW_INLINE struct tw_rss_flow *admit(struct tw_rss_channel *channel,
                                    const struct tw_rss_arrival *arrival)
{
    const struct tw_rss_header *frame = arrival->bytes;
    enum tw_rss_verdict verdict =
        tw_rss_frame_check(frame, arrival->length, arrival->is_summed, &channel->address);

    if (tw_likely(verdict == TW_RSS_VALID)) {
        struct tw_rss_flow *flow = tw_rss_flow_of(channel, frame);

        if (tw_unlikely(!flow)) {
            verdict = TW_RSS_FOREIGN;
        } else if (tw_unlikely(flow->status != UCS_OK)) {
            if (frame->kind == TW_RSS_CLOSE)
                return NULL;
            tw_rss_flow_acknowledge(flow);
            verdict = TW_RSS_STALE;
        } else if (tw_likely(tw_rss_flow_hear(flow, frame))) {
            return flow;
        } else {
            verdict = TW_RSS_MALFORMED;
        }
    }
    channel->counters.dropped[verdict]++;
    return NULL;
}

bool tw_rss_frame_accept(struct tw_rss_channel *channel, const struct tw_rss_arrival *arrival,
                         struct tw_rss_message *message)
{
    struct tw_rss_header *frame = arrival->bytes;
    struct tw_rss_flow *flow = admit(channel, arrival);

    if (tw_unlikely(!flow))
        return false;
    channel->queues.is_used[arrival->queue] = true;
    if (frame->kind < TW_RSS_MESSAGE) {
        accept_control(flow, frame);
        return false;
    }
    const struct tw_rss_piece piece = {frame->kind, frame->generation,
                                       !(frame->flags & TW_RSS_MORE), (uint8_t *)(frame + 1),
                                       tw_rss_payload_length(frame)};
    if (tw_unlikely(be32toh(frame->sequence) != flow->expected || tw_rss_flow_window(flow) == 0)) {
        hold(flow, be32toh(frame->sequence), piece);
        return false;
    }
    const bool is_handed_over = dispatch(flow, piece, message) == TW_RSS_HANDED_OVER;
    if (tw_unlikely(flow->held))
        release_held(flow);
    if (frame->flags & TW_RSS_ACK_NOW)
        tw_rss_flow_acknowledge(flow);
    tw_rss_flow_watch(flow);
    return is_handed_over;
}

uint32_t tw_rss_flow_gap_end(const struct tw_rss_flow *flow)
{
    if (flow->held)
        return flow->held->sequence;
    return flow->owes_answer && tw_is_before(flow->expected, flow->probed) ? flow->probed
                                                                           : flow->expected;
}

void tw_rss_flow_drop_received(struct tw_rss_flow *flow)
{
    while (flow->held) {
        struct tw_rss_held *held = flow->held;

        flow->held = held->next;
        free(held);
    }
    free(flow->incoming.parcel);
    flow->incoming = (struct tw_rss_incoming){0};
}
