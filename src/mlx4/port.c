/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens an mlx4 port, and makes its upcalls, always outside the channel's guard. */

#include "mlx4/port.h"

#include "port/log.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_RMA           (UINT32_C(1) << 30)
#define MESSAGES_PER_POLL 64
#define ALL_ATOMICS       (UCS_BIT(UCT_ATOMIC_OP_LAST) - 1)

/* Called inside the guard. Transfers that finish meanwhile wait for the next call. */
TW_NOINLINE static unsigned report_finished(struct tw_port *port)
{
    struct tw_rss_channel *channel = tw_mlx4_channel_of(port);
    const struct tw_rss_transfer *last = channel->finished.last;
    unsigned count = 0;

    for (bool more = channel->finished.first; more; count++) {
        struct tw_rss_transfer *transfer = tw_rss_transfers_pop(&channel->finished);
        struct tw_op *op = transfer->context;
        ucs_status_t status = transfer->status;

        more = transfer != last;
        if (tw_unlikely(transfer->generation != transfer->flow->generation))
            status = transfer->flow->failure;
        else if (tw_unlikely(status != UCS_OK))
            tw_mlx4_fail_peer(port, transfer->flow, status);
        tw_rss_transfer_free(channel, transfer);
        if (op) {
            tw_guard_leave(&channel->guard);
            op->done(op, status);
            tw_guard_enter(&channel->guard);
        }
    }
    return count;
}

static unsigned progress(struct tw_port *port)
{
    struct tw_rss_channel *channel = tw_mlx4_channel_of(port);
    struct tw_rss_message message;

    tw_guard_enter(&channel->guard);
    unsigned count = tw_rss_channel_begin_poll(channel);
    for (; count < MESSAGES_PER_POLL && tw_rss_channel_receive(channel, &message); count++) {
        tw_guard_leave(&channel->guard);
        tw_transport_deliver(port->transport,
                             &(struct tw_message){message.data, message.length,
                                                  message.has_immediate, message.immediate,
                                                  message.flow});
        tw_guard_enter(&channel->guard);
    }
    count += tw_rss_channel_end_poll(channel);
    if (channel->finished.first)
        count += report_finished(port);
    const char *fault = channel->fault;
    tw_guard_leave(&channel->guard);

    if (tw_unlikely(fault))
        tw_transport_fault(port->transport, fault);
    return tw_transport_polled(port->transport, count);
}

static bool arm(struct tw_port *port)
{
    struct tw_rss_channel *channel = tw_mlx4_channel_of(port);

    tw_guard_enter(&channel->guard);
    const bool may_sleep = tw_rss_channel_arm(channel);
    tw_guard_leave(&channel->guard);
    return may_sleep;
}

static bool drain(struct tw_port *port)
{
    struct tw_rss_channel *channel = tw_mlx4_channel_of(port);

    tw_guard_enter(&channel->guard);
    const bool is_drained = channel->requests == 0 && !channel->finished.first;
    tw_rss_channel_hurry(channel);
    tw_guard_leave(&channel->guard);
    return is_drained;
}

static void fence(struct tw_port *port)
{
    tw_mlx4_channel_of(port)->fences++;
}

static void print_counters(struct tw_port *port, FILE *out)
{
    struct tw_rss_channel *channel = tw_mlx4_channel_of(port);
    const struct tw_rss_counters *counters = &channel->counters;

    tw_guard_enter(&channel->guard);
    const struct {
        const char *name;
        uint64_t value;
    } rows[] = {
        {"rss_queues", channel->queues.count},
        {"rss_queues_used", tw_rss_queues_used(&channel->queues)},
        {"retransmits", counters->retransmits},
        {"probes", counters->probes},
        {"duplicates", counters->duplicates},
        {"out_of_order", counters->out_of_order},
        {"malformed", counters->dropped[TW_RSS_MALFORMED]},
        {"foreign", counters->dropped[TW_RSS_FOREIGN]},
        {"stale", counters->dropped[TW_RSS_STALE]},
        {"refused", counters->refused},
        {"queue_resets", channel->queues.resets + channel->sender.resets},
    };
    tw_guard_leave(&channel->guard);
    for (size_t i = 0; i < TW_COUNT(rows); i++)
        fprintf(out, " %s=%" PRIu64, rows[i].name, rows[i].value);
}

static void close_port(struct tw_port *port)
{
    struct tw_rss_channel *channel = tw_mlx4_channel_of(port);

    if (!tw_rss_channel_shut_down(channel))
        tw_log_error("closing drops frames that a peer has not taken within UCX_TAGWIRE_TIMEOUT");
    while (channel->finished.first)
        report_finished(port);
    tw_rss_channel_close(channel);
    free(port);
}

static const struct tw_port_ops ops = TW_PORT_OPS(tw_mlx4);

struct tw_port *tw_mlx4_port_open(struct tw_transport *transport, struct tw_device *device,
                                  const struct tw_settings *settings, struct tw_error *error)
{
    const size_t copied = TW_RSS_MAX_COPIED - sizeof(struct tw_rss_range) - TW_HEADER_SIZE;
    struct tw_mlx4_port *port = malloc(sizeof(*port));

    if (!port) {
        tw_error_set_errno(error, "cannot allocate a port");
        return NULL;
    }
    if (tw_rss_channel_open(&port->channel, tw_container_of(device, struct tw_mlx4_device, base),
                            settings, error)) {
        free(port);
        return NULL;
    }
    port->base = (struct tw_port){
        .ops = &ops,
        .transport = transport,
        .max_inline = copied,
        .max_zcopy_header = copied,
        .max_rma = MAX_RMA,
        .max_iov = TW_MAX_IOV,
        .atomics32 = ALL_ATOMICS,
        .atomics64 = ALL_ATOMICS,
        .address_length = sizeof(port->channel.address),
        .event_fd = port->channel.event_fd,
    };
    memcpy(port->base.address, &port->channel.address, sizeof(port->channel.address));
    return &port->base;
}
