/* SPDX-License-Identifier: BSD-3-Clause */
/* The other ports that a port has attached to, and whether they still live. */

#include "softnic/peer.h"

#include "base/clock.h"
#include "softnic/port.h"

#include <errno.h>
#include <stdlib.h>

#define FIRST_SWEEP 64

/*
 * How long a peer that was seen alive counts as alive. Checking costs a system call, and with many
 * peers a shorter time would mean one for each message.
 */
#define TRUST_TIME (100 * TW_MILLISECOND)

static struct sn_peer **bucket_of(struct sn_port *port, uint32_t node)
{
    return &port->peers.buckets[sn_node_hash(node) % SN_PEER_BUCKETS];
}

static void destroy(struct sn_peer **at)
{
    struct sn_peer *peer = *at;

    *at = peer->next;
    peer->port->peers.count--;
    sn_link_close(&peer->link);
    if (peer->fin_link.peer)
        sn_link_close(&peer->fin_link);
    if (peer->node != peer->port->node)
        sn_inbox_detach(&peer->inbox);
    free(peer);
}

/* A mapping keeps a dead peer's memory alive, so a long-lived port must drop such peers. */
static void sweep(struct sn_port *port)
{
    for (unsigned i = 0; i < SN_PEER_BUCKETS; i++)
        for (struct sn_peer **at = &port->peers.buckets[i]; *at;) {
            if ((*at)->references == 0 && !sn_peer_is_live(*at))
                destroy(at);
            else
                at = &(*at)->next;
        }
    port->peers.sweep_at = 2 * port->peers.count;
}

static int attach(struct sn_peer *peer, struct tw_error *error)
{
    const struct sn_inbox *own = &peer->port->inbox;

    if (peer->node == peer->port->node) {
        peer->inbox = *own;
        return 0;
    }
    if (sn_inbox_attach(&peer->inbox, peer->node, error))
        return -1;
    if (peer->inbox.header->family != own->header->family) {
        sn_inbox_detach(&peer->inbox);
        return tw_fail(error, EPROTO, "the software NIC of process %d is of another family",
                       peer->inbox.pid);
    }
    /* Cross-process copies need each end to know the other's process id. */
    if (peer->inbox.header->pid_namespace != own->header->pid_namespace)
        peer->inbox.pid = 0;
    return 0;
}

TW_COLD static struct sn_peer *create(struct sn_port *port, uint32_t node, struct tw_error *error)
{
    if (port->peers.count >= tw_max(port->peers.sweep_at, FIRST_SWEEP))
        sweep(port);

    struct sn_peer *peer = malloc(sizeof(*peer));
    if (!peer) {
        tw_error_set_errno(error, "cannot allocate a peer of the software NIC");
        return NULL;
    }
    *peer =
        (struct sn_peer){.node = node, .references = 1, .port = port, .seen_live = tw_coarse_now()};
    if (attach(peer, error)) {
        free(peer);
        return NULL;
    }
    sn_link_open(&peer->link, peer);
    peer->next = *bucket_of(port, node);
    *bucket_of(port, node) = peer;
    port->peers.count++;
    return peer;
}

struct sn_peer *sn_peer_get(struct sn_port *port, uint32_t node, struct tw_error *error)
{
    for (struct sn_peer *peer = *bucket_of(port, node); peer; peer = peer->next) {
        if (peer->node != node)
            continue;
        /* The caller is about to send, so start these cache misses now. */
        if (peer->link.lane) {
            __builtin_prefetch(sn_lane_cell(peer->link.lane, peer->link.tail));
            __builtin_prefetch(sn_lane_data(peer->link.lane, peer->link.data_tail));
        }
        peer->gone |= atomic_load_explicit(&peer->inbox.header->closed, memory_order_relaxed);
        if (!peer->gone) {
            peer->references++;
            return peer;
        }
    }
    return create(port, node, error);
}

void sn_peer_put(struct sn_peer *peer)
{
    peer->references--;
}

void sn_peers_destroy(struct sn_port *port)
{
    for (unsigned i = 0; i < SN_PEER_BUCKETS; i++)
        while (port->peers.buckets[i])
            destroy(&port->peers.buckets[i]);
}

struct sn_link *sn_peer_fin_link(struct sn_peer *peer)
{
    struct sn_link *link = &peer->link;

    if (tw_likely(!peer->fin_link.stalled &&
                  !sn_link_has_unconsumed(link, link->tail - SN_FIN_CELLS)))
        return link;
    if (!peer->fin_link.peer)
        sn_link_open(&peer->fin_link, peer);
    return &peer->fin_link;
}

TW_NOINLINE bool sn_peer_is_live(struct sn_peer *peer)
{
    const struct sn_header *header = peer->inbox.header;

    peer->gone =
        peer->gone || atomic_load(&header->closed) || !sn_life_sign_exists(header->identity);
    peer->seen_live = tw_coarse_now();
    return !peer->gone;
}

bool sn_peer_was_live_lately(struct sn_peer *peer)
{
    if (peer->gone || atomic_load_explicit(&peer->inbox.header->closed, memory_order_relaxed) ||
        tw_coarse_now() - peer->seen_live >= TRUST_TIME)
        return sn_peer_is_live(peer);
    return true;
}
