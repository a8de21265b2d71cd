/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A peer's life on the port's own thread.
 *
 * A connection outlives the endpoints at either end: it lasts until an iface closes or a QP fails.
 * Its end is a failure only if a request of the user's is lost, or once another one is made.
 */

#include "hns/port.h"
#include "port/log.h"

#include <errno.h>
#include <string.h>

struct tw_peer *tw_hns_get_peer(struct tw_port *base, const void *address, struct tw_error *error)
{
    struct tw_rc_connection *connection =
        tw_rc_find(&tw_hns_port_of(base)->manager, address, error);

    return connection ? tw_peer_hold(&tw_hns_peer_of_connection(connection)->base) : NULL;
}

struct tw_peer *tw_hns_reply_peer(TW_UNUSED struct tw_port *base, void *source,
                                  TW_UNUSED const void *return_address,
                                  TW_UNUSED struct tw_error *error)
{
    return tw_peer_hold(source);
}

void tw_hns_put_peer(struct tw_peer *base)
{
    struct tw_hns_peer *peer = tw_hns_peer_of(base);

    if (peer->state == TW_HNS_UNUSED || peer->state == TW_HNS_CLOSED)
        tw_rc_release(&tw_hns_port_of(base->port)->manager, &peer->connection);
}

bool tw_hns_peer_has_address(struct tw_peer *base, const void *address)
{
    return memcmp(&tw_hns_peer_of(base)->connection.address, address,
                  sizeof(struct tw_rc_address)) == 0;
}

TW_COLD ucs_status_t tw_hns_peer_refusal(struct tw_hns_peer *peer)
{
    if (peer->state == TW_HNS_CLOSED && peer->base.status == UCS_OK)
        peer->base.status = peer->error;
    if (peer->base.status != UCS_OK)
        return peer->base.status;
    if (peer->state == TW_HNS_UNUSED) {
        peer->state = TW_HNS_CONNECTING;
        tw_rc_connect(&tw_hns_port_of(peer->base.port)->manager, &peer->connection);
    } else if (peer->state == TW_HNS_OPEN && peer->credits.held <= 0 &&
               peer->credits.sends_narrow) {
        tw_hns_ask_for_window(peer);
    }
    return UCS_ERR_NO_RESOURCE;
}

static struct tw_hns_peer **bucket_of(struct tw_hns_port *port, const struct tw_hns_peer *peer)
{
    return &port->by_qpn[peer->qp.sq.qpn % TW_HNS_QPN_BUCKETS];
}

static void adopt(struct tw_hns_port *port, struct tw_hns_peer *peer)
{
    peer->next_by_qpn = *bucket_of(port, peer);
    *bucket_of(port, peer) = peer;
    ucs_list_add_tail(&port->peers, &peer->link);
    port->polled_cqs = tw_max(port->polled_cqs, peer->cq - port->cqs + 1);
    port->connections++;
}

static void disown(struct tw_hns_port *port, struct tw_hns_peer *peer)
{
    struct tw_hns_peer **at = bucket_of(port, peer);

    while (*at != peer)
        at = &(*at)->next_by_qpn;
    *at = peer->next_by_qpn;
    ucs_list_del(&peer->link);
}

TW_COLD void tw_hns_peer_close(struct tw_hns_peer *peer)
{
    struct tw_hns_port *port = tw_hns_port_of(peer->base.port);

    if (!ucs_list_is_empty(&peer->link))
        disown(port, peer);
    tw_rc_hang_up(&port->manager, &peer->connection);
    pthread_mutex_lock(&port->manager.lock);
    tw_hns_queues_destroy(peer);
    pthread_mutex_unlock(&port->manager.lock);

    peer->state = TW_HNS_CLOSED;
    peer->credits.held = 0;
    if (peer->error == UCS_OK)
        peer->error = UCS_ERR_ENDPOINT_TIMEOUT;
    peer->has_lost |=
        peer->ops.first || tw_transport_awaits_peer(port->base.transport, &peer->base);
    while (peer->ops.first)
        tw_op_queue_finish_first(&peer->ops, &port->done, peer->error);
    if (peer->has_lost && peer->base.status == UCS_OK) {
        peer->base.status = peer->error;
        tw_transport_peer_failed(port->base.transport, &peer->base);
    }
    if (peer->base.references == 0)
        tw_hns_put_peer(&peer->base);
}

/*
 * Moves the QP to ERR and posts a marker, whose CQE comes after those of all received messages.
 * hip08 flushes a WQE that is posted in ERR only when it is moved to ERR again.
 */
TW_COLD void tw_hns_peer_drain(struct tw_hns_peer *peer)
{
    struct tw_hns_port *port = tw_hns_port_of(peer->base.port);
    struct tw_hns_context *context = port->context;
    struct tw_error error;

    if (peer->state >= TW_HNS_DRAINING)
        return;
    peer->state = TW_HNS_DRAINING;
    peer->credits.held = 0;
    tw_rc_hang_up(&port->manager, &peer->connection);
    tw_hns_queues_fill(peer); /* for the messages that are still on the path */
    if (context->ops->flush_qp(context, &peer->qp, &error) == 0) {
        tw_hns_send_marker(peer);
        if (context->ops->flush_qp(context, &peer->qp, &error) == 0)
            return;
    }
    tw_log_error("%s", error.text);
    peer->has_lost = true;
    tw_hns_peer_close(peer);
}

static void note_unreachable(struct tw_hns_peer *peer, const struct tw_error *cause)
{
    tw_log_error("cannot connect to a peer: %s", cause->text);
    peer->error = UCS_ERR_UNREACHABLE;
}

static void hear_of_readiness(struct tw_hns_port *port, struct tw_hns_peer *peer)
{
    struct tw_hns_context *context = port->context;
    struct tw_error cause;

    if (context->ops->reach && context->ops->reach(context, &peer->qp, &cause)) {
        note_unreachable(peer, &cause);
        peer->has_lost = true;
        tw_hns_peer_drain(peer);
        return;
    }
    peer->state = TW_HNS_OPEN;
    tw_rc_credits_open(&peer->credits, be32toh(peer->connection.remote.credits), port->window_bytes,
                       peer->connection.remote.is_narrow);
}

static void hear_of_end(struct tw_hns_peer *peer)
{
    const struct tw_error *cause = &peer->connection.error;
    const bool is_awaited = peer->state == TW_HNS_CONNECTING;

    /* A caller that goes before the greetings are over has sent nothing. */
    if (cause->code != 0 && (is_awaited || cause->code != ECONNRESET))
        note_unreachable(peer, cause);
    peer->has_lost |= is_awaited;
    if (peer->is_joined)
        tw_hns_peer_drain(peer);
    else
        tw_hns_peer_close(peer);
}

TW_COLD unsigned tw_hns_peers_take_news(struct tw_hns_port *port)
{
    struct tw_rc_connection *connection;
    enum tw_rc_state state;
    unsigned count = 0;

    for (; (connection = tw_rc_take_news(&port->manager, &state)); count++) {
        struct tw_hns_peer *peer = tw_hns_peer_of_connection(connection);

        if (peer->is_joined && ucs_list_is_empty(&peer->link))
            adopt(port, peer);
        if (state == TW_RC_ENDED)
            hear_of_end(peer);
        else if (state == TW_RC_READY)
            hear_of_readiness(port, peer);
    }
    return count;
}
