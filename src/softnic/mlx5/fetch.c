/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the data of matched rendezvous requests into their posted buffers. */

#include "softnic/fin.h"
#include "softnic/mlx5/model.h"

#include <stdlib.h>

struct sn_mlx5_fetch {
    LIST_ENTRY(sn_mlx5_fetch) listing;
    struct sn_peer *peer;
    struct sn_mlx5_rq *rq;
    struct sn_rndv rndv;
    struct sn_match match;
    struct sn_cursor cursor;
    struct sn_stall stall;
    /* The FIN waits until all data has landed. Otherwise the side that ends the read sends it. */
    bool delays_fin;
};

static enum sn_status check_sender(const struct sn_peer *peer, const struct sn_rndv *rndv)
{
    const struct sn_target *sender = sn_header_target(peer->inbox.header, rndv->fin.target);

    if (peer->link.reader)
        return SN_AGAIN;
    return sn_rndv_is_admitted(rndv, sender) ? SN_OK : SN_REMOTE_ACCESS;
}

struct sn_mlx5_fetch *sn_mlx5_fetch_prepare(struct sn_mlx5 *nic, const struct sn_rndv *rndv,
                                            enum sn_status *status)
{
    struct tw_error error;
    struct sn_peer *peer = sn_peer_get(&nic->port, rndv->node, &error);

    if (peer && check_sender(peer, rndv) == SN_REMOTE_ACCESS && !sn_peer_is_live(peer)) {
        sn_peer_put(peer); /* a new port may have the address of one that is gone */
        peer = sn_peer_get(&nic->port, rndv->node, &error);
    }
    *status = peer ? check_sender(peer, rndv) : SN_UNREACHABLE;

    struct sn_mlx5_fetch *fetch = *status == SN_OK ? malloc(sizeof(*fetch)) : NULL;
    if (fetch) {
        *fetch = (struct sn_mlx5_fetch){.peer = peer, .rndv = *rndv};
        return fetch;
    }
    if (*status == SN_OK)
        *status = SN_AGAIN;
    if (peer)
        sn_peer_put(peer);
    return NULL;
}

void sn_mlx5_fetch_discard(struct sn_mlx5_fetch *fetch)
{
    if (!fetch)
        return;
    sn_request_abort(&fetch->peer->link, &fetch->cursor);
    sn_peer_put(fetch->peer);
    free(fetch);
}

static enum sn_status advance(struct sn_mlx5_fetch *fetch)
{
    const struct sn_port *port = fetch->peer->port;
    const struct sn_tag *entry = &fetch->rq->list.tags[fetch->match.slot];
    const uint32_t length = fetch->rndv.length;
    void *buffer = sn_memory_resolve(port->memory, entry->lkey, fetch->rq->attr.pd, entry->address,
                                     length, IBV_ACCESS_LOCAL_WRITE);
    const struct iovec span = {buffer, length};
    struct sn_request request = sn_rndv_read(&fetch->rndv, port->node, &span);

    if (fetch->delays_fin)
        request.fin = NULL;
    return buffer || length == 0 ? sn_request_execute(&fetch->peer->link, &request, &fetch->cursor)
                                 : SN_LOCAL_PROTECTION;
}

static void finish(struct sn_mlx5_fetch *fetch, enum sn_status status)
{
    struct sn_mlx5_rq *rq = fetch->rq;
    const struct sn_match match = fetch->match;

    LIST_REMOVE(fetch, listing);
    sn_port_unstall(&rq->nic->port, &fetch->stall);
    if (fetch->delays_fin && status == SN_OK)
        sn_fin_send(fetch->peer, &fetch->rndv.fin, rq->nic->port.node);
    sn_mlx5_fetch_discard(fetch); /* first, so that nothing writes to the buffer after its CQE */
    rq->nic->counters.rendezvous += status == SN_OK;
    rq->nic->port.worked = true;
    sn_mlx5_match_finish(rq, &match, TW_MLX5_TM_EXPECTED, status);
}

static void resume(struct sn_stall *stall)
{
    struct sn_mlx5_fetch *fetch = tw_container_of(stall, struct sn_mlx5_fetch, stall);
    const enum sn_status status = advance(fetch);

    if (status == SN_AGAIN)
        sn_port_stall(fetch->peer->port, stall);
    else
        finish(fetch, status);
}

void sn_mlx5_fetch_start(struct sn_mlx5_fetch *fetch, struct sn_mlx5_rq *rq,
                         const struct sn_match *match)
{
    struct sn_mlx5 *nic = rq->nic;
    const struct sn_mlx5_qp *qp = sn_qp_find(&nic->qps, match->target);

    fetch->rq = rq;
    fetch->delays_fin = qp->attr.awaits_delivery;
    fetch->match = *match;
    fetch->stall.resume = resume;
    LIST_INSERT_HEAD(&nic->fetches, fetch, listing);
    resume(&fetch->stall);
}

void sn_mlx5_fetches_abort(struct sn_mlx5 *nic, uint16_t qp_index)
{
    for (struct sn_mlx5_fetch *fetch = LIST_FIRST(&nic->fetches), *next; fetch; fetch = next) {
        next = LIST_NEXT(fetch, listing);
        if (fetch->match.target == qp_index)
            finish(fetch, SN_FLUSHED);
    }
}
