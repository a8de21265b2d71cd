/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds or creates the peer on a flow, and fails it. */

#include "mlx4/port.h"

#include <stdlib.h>

static struct tw_peer *peer_on(struct tw_port *port, struct tw_rss_flow *flow,
                               struct tw_error *error)
{
    struct tw_mlx4_peer *peer = flow->user;

    if (peer && peer->base.status == UCS_OK)
        return tw_peer_hold(&peer->base);
    if (!(peer = malloc(sizeof(*peer)))) {
        tw_error_set_errno(error, "cannot allocate a peer");
        return NULL;
    }
    *peer = (struct tw_mlx4_peer){{.port = port, .references = 1}, flow};
    flow->user = peer;
    return &peer->base;
}

struct tw_peer *tw_mlx4_get_peer(struct tw_port *port, const void *address, struct tw_error *error)
{
    struct tw_rss_channel *channel = tw_mlx4_channel_of(port);

    tw_guard_enter(&channel->guard);
    struct tw_rss_flow *flow = tw_rss_flow_get(channel, address, error);
    tw_guard_leave(&channel->guard);
    return flow ? peer_on(port, flow, error) : NULL;
}

struct tw_peer *tw_mlx4_reply_peer(struct tw_port *port, void *source,
                                   TW_UNUSED const void *return_address, struct tw_error *error)
{
    return peer_on(port, source, error);
}

void tw_mlx4_put_peer(struct tw_peer *peer)
{
    struct tw_rss_flow *flow = tw_mlx4_flow_of(peer);

    if (flow->user == peer)
        flow->user = NULL;
    free(peer);
}

bool tw_mlx4_peer_has_address(struct tw_peer *peer, const void *address)
{
    return tw_rss_flow_leads_to(tw_mlx4_flow_of(peer), address);
}

/* Raising the generation makes the requests behind the failed one report the same error. */
TW_COLD void tw_mlx4_fail_peer(struct tw_port *port, struct tw_rss_flow *flow, ucs_status_t status)
{
    struct tw_peer *peer = flow->user;

    flow->generation++;
    flow->failure = status;
    if (peer && peer->status == UCS_OK) {
        peer->status = status;
        tw_transport_peer_failed(port->transport, peer);
    }
}
