/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the QP that a WQE addresses, and makes its checks for it. */

#include "softnic/route.h"

#include "softnic/offer.h"

/* Stands for the retries that hardware makes while the other end is being connected. */
#define CONNECTING_TIME (2 * TW_SECOND)

void sn_route_forget(struct sn_route *route)
{
    route->retry_until = 0;
    if (!route->peer)
        return;
    sn_request_abort(route->link, &route->cursor);
    sn_offers_drop(route->link, &route->cursor);
    if (route->link == &route->own_link)
        sn_link_close(route->link);
    sn_peer_put(route->peer);
    route->peer = NULL;
    route->link = NULL;
    route->destination = 0;
}

static bool attach(struct sn_route *route, struct sn_destination to)
{
    struct tw_error error;

    sn_route_forget(route);
    route->peer = sn_peer_get(route->port, sn_address_node(to.lid, to.qpn), &error);
    if (!route->peer)
        return false;
    route->link = &route->peer->link;
    if (to.service == SN_SERVICE_CONNECTED) {
        route->link = &route->own_link;
        sn_link_open(route->link, route->peer);
    }
    route->destination = sn_destination_pack(to);
    route->target = sn_header_target(route->link->header, sn_qpn_index(to.qpn));
    return true;
}

static enum sn_status refusal(struct sn_route *route, struct sn_destination to)
{
    const enum sn_service offered = atomic_load(&route->target->service);

    if (to.service == SN_SERVICE_DYNAMIC && offered == SN_SERVICE_DYNAMIC)
        return SN_REMOTE_ACCESS; /* the wrong key */
    if (to.service != SN_SERVICE_CONNECTED || offered == SN_SERVICE_NONE)
        return SN_UNREACHABLE;
    if (route->retry_until == 0)
        route->retry_until = tw_now() + CONNECTING_TIME;
    route->port->cannot_sleep = true;
    return tw_now() < route->retry_until ? SN_AGAIN : SN_UNREACHABLE;
}

TW_NOINLINE enum sn_status sn_route_find_slow(struct sn_route *route, struct sn_destination to)
{
    /*
     * A request in progress was admitted when it began. Its QP may have answered and been destroyed
     * since.
     */
    if (route->destination == sn_destination_pack(to) && route->cursor.stage != 0)
        return SN_OK;
    if (route->destination != sn_destination_pack(to) && !attach(route, to))
        return SN_UNREACHABLE;
    /* A new port may have the address of one that is gone. */
    if (!sn_route_is_admitted(route, to) && !sn_peer_is_live(route->peer) && !attach(route, to))
        return SN_UNREACHABLE;
    return sn_route_is_admitted(route, to) ? SN_OK : refusal(route, to);
}
