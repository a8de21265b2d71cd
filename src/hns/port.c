/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens and closes the hns family's port, and drives its progress. */

#include "hns/port.h"

#include "base/events.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_MESSAGE (UINT32_C(1) << 30)

static void close_peers(struct tw_hns_port *port, ucs_status_t status)
{
    while (!ucs_list_is_empty(&port->peers)) {
        struct tw_hns_peer *peer = ucs_list_head(&port->peers, struct tw_hns_peer, link);

        peer->error = status;
        tw_hns_peer_close(peer);
    }
}

TW_NOINLINE static unsigned progress_rest(struct tw_hns_port *port)
{
    const unsigned count = tw_rc_has_news(&port->manager) ? tw_hns_peers_take_news(port) : 0;

    if (port->context->fault) {
        tw_transport_fault(port->base.transport, port->context->fault);
        close_peers(port, UCS_ERR_IO_ERROR);
    }
    return count + tw_op_queue_call(&port->done);
}

static unsigned progress(struct tw_port *base)
{
    struct tw_hns_port *port = tw_hns_port_of(base);
    unsigned count = port->context->ops->step(port->context);

    for (unsigned i = 0; i < port->polled_cqs; i++)
        count += tw_hns_poll(port, &port->cqs[i]);
    if (tw_unlikely(port->done.first || tw_rc_has_news(&port->manager) || port->context->fault))
        count += progress_rest(port);
    return tw_transport_polled(base->transport, count);
}

static bool arm(struct tw_port *base)
{
    struct tw_hns_port *port = tw_hns_port_of(base);

    if (port->done.first || tw_rc_has_news(&port->manager) ||
        !port->context->ops->arm(port->context, port->cqs, port->polled_cqs))
        return false;
    for (unsigned i = 0; i < port->polled_cqs; i++)
        if (tw_hns_cq_peek(&port->cqs[i]))
            return false;
    return true;
}

static bool drain(struct tw_port *base)
{
    struct tw_hns_port *port = tw_hns_port_of(base);
    struct tw_hns_peer *peer;
    bool is_idle = !port->done.first;

    ucs_list_for_each (peer, &port->peers, link)
        is_idle &= tw_hns_flush(&peer->base, NULL) != UCS_INPROGRESS;
    return is_idle;
}

static void fence(struct tw_port *base)
{
    tw_hns_port_of(base)->fences++;
}

static void print_counters(struct tw_port *base, FILE *out)
{
    const struct tw_hns_port *port = tw_hns_port_of(base);

    fprintf(out, " rq_inline=%" PRIu64 " connections=%" PRIu64, port->rq_inline, port->connections);
}

/* Takes a port whose manager is not open. */
static void free_port(struct tw_hns_port *port)
{
    for (unsigned i = 0; i < port->cq_count; i++)
        port->context->ops->destroy_cq(port->context, &port->cqs[i]);
    if (port->base.event_fd >= 0)
        close(port->base.event_fd);
    port->context->ops->close(port->context);
    free(port);
}

static void close_port(struct tw_port *base)
{
    struct tw_hns_port *port = tw_hns_port_of(base);

    close_peers(port, UCS_ERR_CANCELED); /* destroys the QPs before any callback frees a buffer */
    while (tw_op_queue_call(&port->done) > 0)
        continue;
    tw_rc_manager_close(&port->manager);
    free_port(port);
}

static const struct tw_port_ops ops = TW_PORT_OPS(tw_hns);

/*
 * On the software NIC a whole window must fit in the lane to the peer. The last message may
 * overdraw the credits by one buffer, and padding adds up to an eighth.
 */
static void choose_window(struct tw_hns_port *port, uint32_t wanted)
{
    const struct tw_hns_context *context = port->context;

    port->window = tw_rc_window(port->shape.rq_depth, wanted);
    port->window_bytes = UINT32_MAX;
    if (context->path_bytes) {
        port->window = tw_rc_window(context->path_messages, port->window);
        port->window_bytes = (context->path_bytes - port->buffer_size) * 8 / 9;
    }
}

static void choose_sizes(struct tw_hns_port *port, const struct tw_settings *settings)
{
    struct tw_port *base = &port->base;

    port->shape = (struct tw_hns_shape){
        .sq_depth = tw_power_of_two_at_least(tw_max(settings->tx_depth, TW_HNS_MIN_DEPTH)),
        .send_sges = 1 + TW_MAX_IOV,
        .rq_depth =
            tw_power_of_two_at_least(tw_max(tw_settings_rx_depth(settings), TW_HNS_MIN_DEPTH)),
        .rq_segments = port->context->rq_inline ? TW_HNS_INLINE_SEGMENTS : TW_HNS_PLAIN_SEGMENTS,
    };
    port->max_message = settings->max_message;
    port->buffer_size = tw_align_up(settings->max_message, TW_CACHE_LINE);
    choose_window(port, settings->window);
    base->max_inline = base->max_zcopy_header = TW_HNS_MAX_COPIED - TW_HEADER_SIZE;
    base->max_iov = TW_MAX_IOV;
    base->max_rma = MAX_MESSAGE;
    if (port->context->rq_inline)
        base->max_rq_inline =
            TW_HNS_INLINE_SEGMENTS * sizeof(struct tw_hns_segment) - TW_HEADER_SIZE;
    if (port->context->has_atomics)
        base->atomics64 = UCS_BIT(UCT_ATOMIC_OP_ADD) | UCS_BIT(UCT_ATOMIC_OP_CSWAP);
}

static int watch_events(struct tw_hns_port *port, struct tw_error *error)
{
    const int sources[] = {port->context->event_fd, port->context->fault_fd, port->manager.news_fd};

    port->base.event_fd = tw_events_join(sources, TW_COUNT(sources));
    if (port->base.event_fd < 0)
        return tw_fail_errno(error, "cannot create the port's event descriptor");
    return 0;
}

/* A RoCE port's GID is its IP address, which every peer that reaches the NIC can reach too. */
static int start(struct tw_hns_port *port, struct tw_error *error)
{
    const struct tw_hns_context *context = port->context;

    if (tw_rc_manager_open(&port->manager, &tw_hns_connection_ops,
                           port->device->capabilities.is_host_local ? NULL : context->gid.raw,
                           context->interface, error))
        return -1;
    if (watch_events(port, error)) {
        tw_rc_manager_close(&port->manager);
        return -1;
    }

    port->base.address_length = sizeof(port->manager.address);
    memcpy(port->base.address, &port->manager.address, sizeof(port->manager.address));
    return 0;
}

struct tw_port *tw_hns_port_open(struct tw_transport *transport, struct tw_device *device,
                                 const struct tw_settings *settings, struct tw_error *error)
{
    struct tw_hns_device *nic = tw_container_of(device, struct tw_hns_device, base);
    struct tw_hns_port *port = calloc(1, sizeof(*port));

    if (!port) {
        tw_error_set_errno(error, "cannot allocate a port");
        return NULL;
    }
    port->base = (struct tw_port){.ops = &ops, .transport = transport, .event_fd = -1};
    port->device = device;
    ucs_list_head_init(&port->peers);
    port->context = nic->open_context(nic, error);
    if (!port->context) {
        free(port);
        return NULL;
    }
    choose_sizes(port, settings);
    if (start(port, error)) {
        free_port(port);
        return NULL;
    }
    return &port->base;
}
