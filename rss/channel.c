/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening a channel, and closing it without losing what it has sent. */

#include "rss/internal.h"

#include "base/clock.h"
#include "base/events.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* CLOSE is not acknowledged, so it is repeated: a peer that misses it may wait for its time-out. */
#define CLOSE_FRAMES 3
#define CLOSE_TIME   TW_SECOND
#define NAP_US       50

/* How long closing waits for a peer that lives but is not polling, so that it gets its replies. */
#define GRACE_TIME (200 * TW_MILLISECOND)

/* A poll that takes longer was interrupted, and the excess does not count against the peers. */
#define LONGEST_POLL (20 * TW_MILLISECOND)

static int open_events(struct tw_rss_channel *channel, struct tw_error *error)
{
    if ((channel->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0 ||
        (channel->event_fd =
             tw_events_join((int[]){channel->wake_fd, channel->context->event_fd}, 2)) < 0)
        return tw_fail_errno(error, "cannot create the event descriptor");
    return 0;
}

static int open_parts(struct tw_rss_channel *channel, struct tw_error *error)
{
    const struct tw_rss_options *options = &channel->options;
    struct tw_mlx4_device *device = channel->device;
    uint32_t id;

    if (getentropy(&id, sizeof(id)))
        return tw_fail_errno(error, "cannot draw the channel's id");
    channel->address =
        (struct tw_rss_address){channel->context->station, id, htobe16(options->mtu)};
    channel->patience = TW_RSS_LEAST_PATIENCE;
    channel->frame_payload = options->mtu - TW_RSS_IP_OVERHEAD;
    if (tw_guard_init(&channel->guard, error) || tw_rss_flows_init(channel, error) ||
        open_events(channel, error) ||
        tw_rss_sender_open(&channel->sender, device, channel->context, options->tx_blocks, error) ||
        tw_rss_queues_open(&channel->queues, device, channel->context, options, error))
        return -1;
    return tw_rss_timer_start(channel, error);
}

int tw_rss_channel_open(struct tw_rss_channel *channel, struct tw_mlx4_device *device,
                        const struct tw_settings *settings, struct tw_error *error)
{
    *channel = (struct tw_rss_channel){.device = device,
                                       .timer = {.fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER},
                                       .wake_fd = -1,
                                       .event_fd = -1};
    if (tw_rss_options_read(&channel->options, settings, &device->limits, error) ||
        !(channel->context = device->open_context(device, error)))
        return -1;
    if (open_parts(channel, error)) {
        tw_rss_channel_close(channel);
        return -1;
    }
    return 0;
}

static bool has_own_unacknowledged(const struct tw_rss_flow *flow)
{
    for (const struct tw_rss_transfer *at = flow->unacked.first; at; at = at->next)
        if (!tw_rss_kind_is_reply(at->kind))
            return true;
    return false;
}

/* Whether closing now could lose a message or request. Replies to an absent peer do not count. */
static bool is_unsettled(const struct tw_rss_flow *flow, enum tw_mlx4_presence presence)
{
    if (presence < TW_MLX4_AWAY)
        return true;
    return has_own_unacknowledged(flow) &&
           (presence != TW_MLX4_AWAY_WITH_ALL || flow->sent != flow->assigned ||
            flow->channel->sender.is_awaiting);
}

/* The time-out applies only where the device cannot tell whether the peer lives. */
static bool awaits_peers(const struct tw_rss_channel *channel, uint64_t waited)
{
    for (const struct tw_rss_flow *flow = channel->watched; flow; flow = flow->next_watched) {
        if (!flow->unacked.first)
            continue;
        const enum tw_mlx4_presence presence = tw_rss_flow_presence(flow);

        if (presence == TW_MLX4_UNKNOWN ? waited < channel->options.timeout
                                        : waited < GRACE_TIME || is_unsettled(flow, presence))
            return true;
    }
    return false;
}

static bool has_unsent(const struct tw_rss_channel *channel, uint64_t waited)
{
    return (channel->attention || channel->sender.is_awaiting) && waited < CLOSE_TIME;
}

/* Drops arriving messages. Otherwise two closing channels could wait for each other's window. */
static void poll_while(struct tw_rss_channel *channel,
                       bool (*condition)(const struct tw_rss_channel *channel, uint64_t waited))
{
    struct tw_rss_message message;

    for (uint64_t waited = 0; condition(channel, waited) && !channel->fault;) {
        const uint64_t start = tw_now();

        while (channel->undelivered)
            tw_rss_undelivered_pop(channel, &message);
        if (!tw_rss_channel_poll(channel))
            usleep(NAP_US);
        waited += tw_min(tw_now() - start, LONGEST_POLL);
    }
}

bool tw_rss_channel_shut_down(struct tw_rss_channel *channel)
{
    tw_rss_timer_stop(channel);
    /* The caller may have freed the buffers of its reads, so their replies are not stored. */
    channel->is_closing = true;
    tw_rss_channel_hurry(channel);
    poll_while(channel, awaits_peers);

    bool is_drained = true;
    for (const struct tw_rss_flow *flow = channel->watched; flow; flow = flow->next_watched)
        is_drained &= !flow->unacked.first || !is_unsettled(flow, tw_rss_flow_presence(flow));
    /* Creates the flows of peers whose first frames are still queued, so that they get a CLOSE. */
    tw_rss_channel_poll(channel);
    for (int i = 0; i < CLOSE_FRAMES; i++) {
        tw_rss_flows_end(channel, UCS_ERR_CANCELED);
        poll_while(channel, has_unsent);
    }
    return is_drained;
}

void tw_rss_channel_close(struct tw_rss_channel *channel)
{
    struct tw_rss_message message;

    tw_rss_queues_close(&channel->queues);
    tw_rss_sender_close(&channel->sender);
    while (channel->undelivered)
        tw_rss_undelivered_pop(channel, &message);
    free(channel->lent);
    free(channel->reserved);
    tw_rss_flows_destroy(channel);
    while (channel->free_transfers) {
        struct tw_rss_transfer *transfer = channel->free_transfers;

        channel->free_transfers = transfer->next;
        free(transfer);
    }
    if (channel->event_fd >= 0)
        close(channel->event_fd);
    if (channel->wake_fd >= 0)
        close(channel->wake_fd);
    channel->context->ops->close(channel->context);
}
