/* SPDX-License-Identifier: BSD-3-Clause */
/* The FINs that the NIC sends by itself, queued while a lane is full. */

#include "softnic/fin.h"

#include "softnic/request.h"

#include <stdlib.h>

#define FIN_LENGTH (sizeof(struct ibv_tmh) + sizeof(struct ibv_rvh))

struct sn_queued_fin {
    struct sn_queued_fin *next;
    struct sn_peer *peer; /* NULL for this port */
    struct sn_fin fin;
    uint32_t source_node;
};

void sn_fin_init(struct sn_fin *fin, const void *headers, uint16_t target, uint16_t source_qp)
{
    memcpy(fin, headers, FIN_LENGTH);
    fin->tmh.opcode = IBV_TMH_FIN;
    fin->target = target;
    fin->source_qp = source_qp;
}

static bool send_over(struct sn_link *link, struct sn_queued_fin *queued)
{
    struct sn_cursor cursor = {0}; /* one cell: it is sent whole or not at all */
    const struct sn_request request = {
        .kind = SN_OP_SEND,
        .target = queued->fin.target,
        .source_qp = queued->fin.source_qp,
        .source_node = queued->source_node,
        .length = FIN_LENGTH,
        .local = {&(struct iovec){&queued->fin, FIN_LENGTH}, 1},
    };
    return sn_request_execute(link, &request, &cursor) != SN_AGAIN;
}

static bool try_send(struct sn_port *port, struct sn_queued_fin *queued)
{
    if (queued->peer)
        return send_over(sn_peer_fin_link(queued->peer), queued);

    const struct sn_packet packet = {
        .kind = SN_OP_SEND,
        .target = queued->fin.target,
        .source_qp = queued->fin.source_qp,
        .source_node = queued->source_node,
    };
    const bool sent = port->model->receive(port, &packet, &queued->fin, FIN_LENGTH) != SN_AGAIN;

    port->worked |= sent;
    return sent;
}

TW_COLD bool sn_fin_allocate_spare(struct sn_port *port)
{
    port->spare_fin = malloc(sizeof(*port->spare_fin));
    port->cannot_sleep |= !port->spare_fin;
    return port->spare_fin != NULL;
}

static void send_or_queue(struct sn_port *port, struct sn_queued_fin fin)
{
    if (try_send(port, &fin))
        return;

    if (!sn_fin_reserve(port)) {
        sn_port_report(port, SN_EVENT_OUT_OF_MEMORY, NULL);
        return;
    }
    struct sn_queued_fin *queued = port->spare_fin;
    port->spare_fin = NULL;
    *queued = fin;
    queued->next = port->fins;
    port->fins = queued;
    sn_port_ask_for_full_step(port);
    if (fin.peer)
        fin.peer->references++;
}

void sn_fin_send(struct sn_peer *peer, const struct sn_fin *fin, uint32_t source_node)
{
    send_or_queue(peer->port,
                  (struct sn_queued_fin){.peer = peer, .fin = *fin, .source_node = source_node});
}

void sn_fin_send_to_self(struct sn_port *port, const struct sn_fin *fin, uint32_t source_node)
{
    send_or_queue(port, (struct sn_queued_fin){.fin = *fin, .source_node = source_node});
}

static void dequeue(struct sn_queued_fin **at)
{
    struct sn_queued_fin *queued = *at;

    *at = queued->next;
    if (queued->peer)
        sn_peer_put(queued->peer);
    free(queued);
}

void sn_fins_retry(struct sn_port *port)
{
    for (struct sn_queued_fin **at = &port->fins; *at;) {
        if (try_send(port, *at))
            dequeue(at);
        else
            at = &(*at)->next;
    }
}

/*
 * FINs keep no order, so those that do not fit PEER's lane take further lanes. Each lane is held
 * until the last FIN is out, or the next search would find the same one.
 */
/* NOLINTNEXTLINE(misc-no-recursion): once for each lane */
static void send_over_more_lanes(struct sn_port *port, struct sn_peer *peer)
{
    struct sn_link link;
    bool has_more = false;

    sn_link_open(&link, peer);
    for (struct sn_queued_fin **at = &port->fins; *at && !has_more;) {
        if ((*at)->peer != peer)
            at = &(*at)->next;
        else if (send_over(&link, *at))
            dequeue(at);
        else
            has_more = true;
    }
    if (has_more && link.lane)
        send_over_more_lanes(port, peer);
    sn_link_close(&link);
}

void sn_fins_finish(struct sn_port *port)
{
    while (port->fins) {
        const struct sn_queued_fin *first = port->fins;

        if (first->peer && !try_send(port, port->fins))
            send_over_more_lanes(port, first->peer);
        if (port->fins == first)
            dequeue(&port->fins);
    }
    free(port->spare_fin);
}
