/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Acknowledgements, loss and time-outs.
 *
 * Silence leads to a probe, not to a retransmission: a peer that is merely late, as one that
 * shares its core often is, then costs one small frame, and its answer says what was lost.
 *
 * Where peers are usually late, even probes cost too much. So the time before the first probe, the
 * patience, grows with each silence and decays with each sweep. A real loss resets it.
 */

#include "rss/internal.h"

#include "base/clock.h"

#define MOST_PATIENCE      (50 * TW_MILLISECOND)
#define LONGEST_INTERVAL   (100 * TW_MILLISECOND)
#define PROBES_PER_TIMEOUT 16
#define MIN_CONGESTION     4

/* The frames from flow->acked to before END have not arrived. */
TW_NOINLINE static void hear_gap(struct tw_rss_flow *flow, uint32_t end, bool is_answer)
{
    /* Every frame behind a gap reports it again; only a probe shows that the repair was lost. */
    const bool is_known = flow->repair_end - flow->acked - 1 < flow->sent - flow->acked;

    if (is_known && !is_answer)
        return;
    flow->channel->patience = TW_RSS_LEAST_PATIENCE;
    flow->channel->next_sweep = 0;
    flow->repair = flow->acked;
    flow->repair_end = end;
    flow->congestion = tw_max(flow->congestion / 2, MIN_CONGESTION);
    tw_rss_flow_attend(flow);
}

TW_NOINLINE static bool hear_ack_frame(struct tw_rss_flow *flow, const struct tw_rss_header *frame)
{
    const uint32_t end = be32toh(frame->sequence);
    const bool is_answer = (frame->flags & TW_RSS_ANSWER) && flow->awaits_answer;

    if (be32toh(frame->ack) != flow->acked)
        return true; /* a later acknowledgement came first */
    if (end - flow->acked > flow->sent - flow->acked)
        return false;
    flow->awaits_answer &= !is_answer;
    if (end != flow->acked)
        hear_gap(flow, end, is_answer);
    else if (flow->acked == flow->sent)
        flow->silence = 0; /* the peer lives and lacks nothing, however long it takes */
    return true;
}

bool tw_rss_flow_hear(struct tw_rss_flow *flow, const struct tw_rss_header *frame)
{
    const uint32_t ack = be32toh(frame->ack);
    const uint32_t limit = ack + be16toh(frame->window);

    if (ack - flow->acked > flow->sent - flow->acked)
        return tw_is_before(ack, flow->acked);
    if (ack != flow->acked) {
        flow->acked = ack;
        flow->has_advanced = true;
        flow->congestion += flow->congestion < flow->channel->options.window;
        tw_rss_flow_retire(flow);
    }
    if (tw_is_before(flow->limit, limit))
        flow->limit = limit;
    if (flow->unsent)
        tw_rss_flow_attend(flow);
    return frame->kind != TW_RSS_ACK || hear_ack_frame(flow, frame);
}

void tw_rss_flow_hurry(struct tw_rss_flow *flow)
{
    if (flow->unasked > 0 && flow->acked != flow->sent) {
        flow->owes_probe = true;
        if (!tw_rss_flow_send_all(flow))
            tw_rss_flow_attend(flow);
    }
}

void tw_rss_channel_hurry(struct tw_rss_channel *channel)
{
    for (struct tw_rss_flow *flow = channel->watched; flow; flow = flow->next_watched)
        tw_rss_flow_hurry(flow);
}

enum tw_mlx4_presence tw_rss_flow_presence(const struct tw_rss_flow *flow)
{
    struct tw_mlx4_context *context = flow->channel->context;

    return context->ops->presence ? context->ops->presence(context, flow->header.ethernet.h_dest)
                                  : TW_MLX4_UNKNOWN;
}

static void lengthen_patience(struct tw_rss_channel *channel)
{
    const uint64_t most = tw_min(channel->options.timeout / PROBES_PER_TIMEOUT, MOST_PATIENCE);

    channel->patience = tw_min(channel->patience + channel->patience / 4, most);
}

/*
 * A deadline has passed: probes the peer, or gives it up. The silence is a sum of intervals, not a
 * difference of clock readings, so time for which this process was stopped does not count. Nor does
 * time for which the peer is known to live and has not looked at its frames.
 */
static void endure_silence(struct tw_rss_flow *flow)
{
    const uint64_t timeout = flow->channel->options.timeout;
    const enum tw_mlx4_presence presence = tw_rss_flow_presence(flow);
    const bool is_arriving = flow->expected != flow->heard;

    if (flow->silence == 0)
        lengthen_patience(flow->channel);
    flow->heard = flow->expected;
    flow->silence = presence >= TW_MLX4_AWAY ? flow->interval : flow->silence + flow->interval;
    /* A peer that has gone keeps its flow while frames that it sent are still arriving. */
    if (flow->silence >= timeout && !(presence == TW_MLX4_UNPLUGGED && is_arriving)) {
        tw_rss_flow_end(flow, UCS_ERR_ENDPOINT_TIMEOUT);
        return;
    }
    if (presence == TW_MLX4_UNPLUGGED)
        flow->silence = timeout;
    flow->interval =
        tw_min(2 * flow->interval, tw_min(timeout / PROBES_PER_TIMEOUT, LONGEST_INTERVAL));
    /* A peer that will find every frame needs no probes, which would only fill its queue. */
    if (presence == TW_MLX4_AWAY_WITH_ALL && flow->awaits_answer)
        return;
    flow->owes_probe = true;
    tw_rss_flow_attend(flow);
}

static void wait_for_peer(struct tw_rss_flow *flow, uint64_t now)
{
    if (flow->has_advanced) {
        flow->has_advanced = false;
        flow->silence = 0;
        flow->interval = flow->channel->patience;
    } else if (now < flow->deadline) {
        return;
    } else {
        endure_silence(flow);
    }
    flow->deadline = now + flow->interval;
}

void tw_rss_channel_sweep(struct tw_rss_channel *channel, uint64_t now, bool at_once)
{
    if (!at_once)
        channel->patience -= (channel->patience - TW_RSS_LEAST_PATIENCE) / 64;
    for (struct tw_rss_flow **at = &channel->watched; *at;) {
        struct tw_rss_flow *flow = *at;
        const bool is_unreported = flow->reported != flow->expected && flow->status == UCS_OK;

        if (is_unreported && (at_once || tw_is_before(flow->reported, flow->swept)))
            tw_rss_flow_acknowledge(flow);
        flow->swept = flow->expected;
        if (tw_rss_flow_is_busy(flow))
            wait_for_peer(flow, now);
        else
            flow->has_advanced = true;

        flow->is_watched = is_unreported || tw_rss_flow_is_busy(flow);
        if (flow->is_watched)
            at = &flow->next_watched;
        else
            *at = flow->next_watched;
    }
}
