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

static bool try_send(struct sn_port *port, struct sn_queued_fin *queued)
{
    if (!queued->peer) {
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

    struct sn_cursor cursor = {0}; /* one cell: it is sent whole or not at all */
    const struct sn_request request = {
        .kind = SN_OP_SEND,
        .target = queued->fin.target,
        .source_qp = queued->fin.source_qp,
        .source_node = queued->source_node,
        .length = FIN_LENGTH,
        .local = {&(struct iovec){&queued->fin, FIN_LENGTH}, 1},
    };
    return sn_request_run(&queued->peer->link, &request, &cursor) != SN_AGAIN;
}

static void send_or_queue(struct sn_port *port, struct sn_queued_fin fin)
{
    if (try_send(port, &fin))
        return;

    struct sn_queued_fin *queued = malloc(sizeof(*queued));
    if (!queued) {
        port->model->report_lost_fin(port);
        return;
    }
    *queued = fin;
    queued->next = port->fins;
    port->fins = queued;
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

void sn_fins_finish(struct sn_port *port)
{
    uint64_t deadline = 0;

    while (port->fins) {
        if (!port->fins->peer || try_send(port, port->fins) || !sn_peer_await(&deadline))
            dequeue(&port->fins);
    }
}
