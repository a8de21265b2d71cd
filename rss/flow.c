/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of a channel's flows, and how a flow begins and ends. */

#include "rss/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <ucs/datastruct/khash.h>

#define MAX_FLOWS (1 << 20)

static khint_t address_hash(struct tw_rss_address address)
{
    return address.id; /* it is random */
}

static bool address_equal(struct tw_rss_address a, struct tw_rss_address b)
{
    return a.id == b.id && memcmp(&a.station, &b.station, sizeof(a.station)) == 0;
}

KHASH_INIT(flows, struct tw_rss_address, struct tw_rss_flow *, 1, address_hash, address_equal)

int tw_rss_flows_init(struct tw_rss_channel *channel, struct tw_error *error)
{
    channel->flows = kh_init(flows);
    return channel->flows ? 0 : tw_fail_errno(error, "cannot allocate the table of flows");
}

void tw_rss_flows_destroy(struct tw_rss_channel *channel)
{
    khash_t(flows) *table = channel->flows;
    struct tw_rss_flow *flow;

    if (table)
        kh_foreach_value(table, flow, free(flow));
    kh_destroy(flows, table);
}

void tw_rss_flows_end(struct tw_rss_channel *channel, ucs_status_t status)
{
    khash_t(flows) *table = channel->flows;
    struct tw_rss_flow *flow;

    kh_foreach_value(table, flow, tw_rss_flow_end(flow, status));
}

static struct tw_rss_flow *find(struct tw_rss_channel *channel,
                                const struct tw_rss_address *address)
{
    khash_t(flows) *table = channel->flows;
    const khiter_t place = kh_get(flows, table, *address);

    return place == kh_end(table) ? NULL : kh_value(table, place);
}

TW_COLD static struct tw_rss_flow *create(struct tw_rss_channel *channel,
                                          const struct tw_rss_address *address)
{
    khash_t(flows) *table = channel->flows;
    struct tw_rss_flow *flow = kh_size(table) < MAX_FLOWS ? malloc(sizeof(*flow)) : NULL;
    int result = UCS_KH_PUT_FAILED;
    const khiter_t place = flow ? kh_put(flows, table, *address, &result) : 0;

    if (result == UCS_KH_PUT_FAILED) {
        free(flow);
        return NULL;
    }
    *flow = (struct tw_rss_flow){
        .header = tw_rss_header_between(&channel->address, address),
        .channel = channel,
        .status = channel->fault ? UCS_ERR_IO_ERROR : UCS_OK,
        .limit = TW_RSS_MIN_WINDOW,
        .congestion = channel->options.window,
    };
    return kh_value(table, place) = flow;
}

struct tw_rss_flow *tw_rss_flow_get(struct tw_rss_channel *channel,
                                    const struct tw_rss_address *address, struct tw_error *error)
{
    if (address->mtu != channel->address.mtu) {
        tw_error_set(error, EPROTO,
                     "the peer's MTU is %u and ours is %u; set UCX_TAGWIRE_MTU to the smaller",
                     be16toh(address->mtu), be16toh(channel->address.mtu));
        return NULL;
    }
    struct tw_mlx4_context *context = channel->context;
    struct tw_rss_flow *flow = find(channel, address);
    if (!flow && context->ops->route && context->ops->route(context, &address->station, error))
        return NULL;
    if (!flow && !(flow = create(channel, address)))
        tw_error_set(error, ENOMEM, "out of memory, or past the limit of %d peers", MAX_FLOWS);
    return flow;
}

bool tw_rss_flow_leads_to(const struct tw_rss_flow *flow, const struct tw_rss_address *address)
{
    const struct tw_rss_header header = tw_rss_header_between(&flow->channel->address, address);

    return memcmp(&header, &flow->header, sizeof(header)) == 0;
}

TW_NOINLINE static struct tw_rss_flow *look_up(struct tw_rss_channel *channel,
                                               const struct tw_rss_header *frame)
{
    struct tw_rss_address from = {
        .station = {.ip = frame->ip.source, .udp_port = frame->udp.source}, .id = frame->sender_id};

    memcpy(from.station.mac, frame->ethernet.h_source, ETH_ALEN);
    struct tw_rss_flow *flow = find(channel, &from);
    if (!flow && frame->ack == 0 && be32toh(frame->sequence) <= TW_RSS_MIN_WINDOW)
        flow = create(channel, &from);
    return flow;
}

struct tw_rss_flow *tw_rss_flow_of(struct tw_rss_channel *channel,
                                   const struct tw_rss_header *frame)
{
    struct tw_rss_flow **recent = &channel->recent[frame->sender_id % TW_COUNT(channel->recent)];
    struct tw_rss_flow *flow = *recent;

    if (flow && flow->header.receiver_id == frame->sender_id &&
        flow->header.udp.destination == frame->udp.source &&
        flow->header.ip.destination == frame->ip.source &&
        memcmp(flow->header.ethernet.h_dest, frame->ethernet.h_source, ETH_ALEN) == 0)
        return flow;
    return *recent = look_up(channel, frame);
}

static void abandon(struct tw_rss_transfers *list, ucs_status_t status)
{
    for (struct tw_rss_transfer *transfer; (transfer = tw_rss_transfers_pop(list));) {
        transfer->status = status;
        tw_rss_transfer_finish(transfer);
    }
}

TW_COLD void tw_rss_flow_end(struct tw_rss_flow *flow, ucs_status_t status)
{
    if (flow->status == UCS_OK)
        flow->status = status;
    abandon(&flow->awaiting, flow->status);
    abandon(&flow->unacked, flow->status);
    flow->unsent = NULL;
    tw_rss_flow_drop_received(flow);
    /* An ended flow sends CLOSE in place of an ACK, unless the peer closed first. */
    if (flow->status != UCS_ERR_CONNECTION_RESET)
        tw_rss_flow_acknowledge(flow);
}

/*
 * The peer's window is full, so a message would wait in this process although its send is complete.
 * Where that is to be avoided, an empty write waits in its place: it keeps the flow probing, and
 * its end wakes the owner. A peer that keeps reading could keep the window full for ever, so
 * messages do queue behind replies.
 */
TW_NOINLINE static bool admits_past_window(struct tw_rss_flow *flow)
{
    if (!flow->channel->options.sends_at_once || flow->replies > 0 || flow->status != UCS_OK)
        return true;
    if (!flow->unsent && tw_rss_transfer_reserve(flow->channel)) {
        struct tw_rss_transfer *write = tw_rss_transfer_take(flow, TW_RSS_WRITE, NULL);

        write->length = write->copied_length = sizeof(struct tw_rss_range);
        memset(write->copied, 0, write->length);
        tw_rss_transfer_submit(write);
    }
    return false;
}

bool tw_rss_flow_admits(struct tw_rss_flow *flow)
{
    const struct tw_rss_channel *channel = flow->channel;

    /* The peer serves frames in order, so a fence need only wait for reads and atomics. */
    if (flow->fetches == 0)
        flow->fence = channel->fences;
    return flow->requests < channel->options.window && flow->fence == channel->fences &&
           (tw_is_before(flow->assigned, flow->limit) || admits_past_window(flow));
}
