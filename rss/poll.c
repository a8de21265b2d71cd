/* SPDX-License-Identifier: BSD-3-Clause */
/* One poll of a channel, and arming it before a sleep. */

#include "rss/internal.h"

#include "base/clock.h"

#include <sys/eventfd.h>

#define FRAMES_PER_POLL 64

/* Reading the clock costs as much as a small message, so only one poll in so many does it. */
#define POLLS_PER_TICK 64

/* An acknowledgement waits for up to two sweeps, and must come before the peer probes. */
#define SWEEPS_PER_PATIENCE 5

TW_NOINLINE static void check_device(struct tw_rss_channel *channel)
{
    const char *fault = channel->context->fault ? channel->context->fault
                        : channel->queues.fault ? channel->queues.fault
                                                : channel->sender.fault;

    tw_rss_sender_reap(&channel->sender);
    if (channel->sender.culprit) /* it gave a bad local key */
        tw_rss_flow_end(channel->sender.culprit, UCS_ERR_INVALID_ADDR);
    channel->sender.culprit = NULL;
    if (fault && !channel->fault) {
        channel->fault = fault;
        tw_rss_flows_end(channel, UCS_ERR_IO_ERROR);
    }
}

TW_NOINLINE static void tick(struct tw_rss_channel *channel)
{
    const uint64_t now = tw_now();

    if (now >= channel->next_sweep) {
        if (channel->timer.dozes)
            tw_rss_timer_adjust(channel);
        check_device(channel);
        tw_rss_channel_sweep(channel, now, false);
        channel->next_sweep = now + channel->patience / SWEEPS_PER_PATIENCE;
    }
}

TW_INLINE bool step_device(struct tw_rss_channel *channel)
{
    channel->budget = FRAMES_PER_POLL;
    /* A software NIC that ran ahead of the poller would only overrun the queues. */
    return tw_mlx4_cq_peek(&channel->queues.cq) || channel->context->ops->step(channel->context);
}

bool tw_rss_channel_begin_poll(struct tw_rss_channel *channel)
{
    atomic_store_explicit(&channel->is_attended, true, memory_order_relaxed);
    if (tw_unlikely(++channel->polls % POLLS_PER_TICK == 0))
        tick(channel);
    const bool had_news = channel->has_news;

    channel->has_news = false;
    return step_device(channel) || had_news;
}

TW_NOINLINE static bool is_still_awaiting(struct tw_rss_sender *sender)
{
    tw_rss_sender_reap(sender);
    return sender->is_awaiting;
}

/* Takes no frame while the NIC has yet to read a repeated one; see tw_rss_sender.awaited. */
TW_INLINE bool peek(struct tw_rss_channel *channel, struct tw_rss_arrival *arrival)
{
    if (channel->budget == 0 ||
        (tw_unlikely(channel->sender.is_awaiting) && is_still_awaiting(&channel->sender)) ||
        !tw_rss_queues_peek(&channel->queues, arrival))
        return false;
    channel->budget--;
    return true;
}

TW_FLATTEN bool tw_rss_channel_receive(struct tw_rss_channel *channel,
                                       struct tw_rss_message *message)
{
    struct tw_rss_arrival arrival;

    while (tw_likely(!channel->undelivered)) {
        if (!peek(channel, &arrival))
            return false;
        const bool is_message = tw_rss_frame_accept(channel, &arrival, message);
        tw_rss_queues_pop(&channel->queues, &arrival, is_message);
        if (is_message)
            return true;
    }
    tw_rss_undelivered_pop(channel, message);
    return true;
}

/* Flows that find the send queue full go back on the list in reverse, and so take turns. */
TW_NOINLINE static bool attend(struct tw_rss_channel *channel)
{
    const uint16_t posted = channel->sender.sq.posted;
    struct tw_rss_flow *next = channel->attention;

    channel->attention = NULL;
    while (next) {
        struct tw_rss_flow *flow = next;

        next = flow->next_attention;
        flow->needs_attention = false;
        if (!channel->fault && !tw_rss_flow_send_all(flow))
            tw_rss_flow_attend(flow);
    }
    return channel->sender.sq.posted != posted;
}

bool tw_rss_channel_end_poll(struct tw_rss_channel *channel)
{
    return (channel->attention && attend(channel)) || channel->budget != FRAMES_PER_POLL;
}

bool tw_rss_channel_poll(struct tw_rss_channel *channel)
{
    const bool worked = step_device(channel);
    struct tw_rss_arrival arrival;

    while (peek(channel, &arrival)) {
        tw_rss_frame_accept(channel, &arrival, NULL);
        tw_rss_queues_pop(&channel->queues, &arrival, false);
    }
    check_device(channel);
    tw_rss_channel_sweep(channel, tw_now(), true);
    return tw_rss_channel_end_poll(channel) || worked;
}

bool tw_rss_channel_arm(struct tw_rss_channel *channel)
{
    struct tw_mlx4_context *context = channel->context;
    eventfd_t count;

    if (tw_rss_channel_poll(channel) || channel->has_news || channel->undelivered ||
        channel->finished.first || channel->attention)
        return false;
    eventfd_read(channel->wake_fd, &count);
    channel->is_armed = true;
    if (channel->timer.dozes)
        tw_rss_timer_adjust(channel);
    return context->ops->arm(context, &channel->queues.cq) && !tw_mlx4_cq_peek(&channel->queues.cq);
}
