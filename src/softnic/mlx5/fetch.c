/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the data of matched rendezvous requests into their posted buffers. */

#include "softnic/fin.h"
#include "softnic/mlx5/model.h"

#include <stdlib.h>

struct sn_mlx5_fetch {
    struct sn_mlx5_fetch *next;
    struct sn_peer *peer;
    struct sn_mlx5_rq *rq;
    struct sn_rndv rndv;
    struct sn_match match;
    struct sn_cursor cursor;
    bool sends_fin; /* after the data has landed; if not, whichever side finishes sends it */
};

static enum sn_status check_sender(const struct sn_peer *peer, const struct sn_rndv *rndv)
{
    const struct sn_target *sender = &peer->inbox.header->targets[rndv->fin.target];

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
    const struct sn_request request = {
        .kind = SN_OP_READ,
        .target = fetch->rndv.fin.target,
        .source_node = port->node,
        .length = length,
        .local = {&(struct iovec){buffer, length}, 1},
        .rkey = fetch->rndv.rkey,
        .address = fetch->rndv.address,
        .fin = fetch->sends_fin ? NULL : &fetch->rndv.fin,
    };

    return buffer || length == 0 ? sn_request_execute(&fetch->peer->link, &request, &fetch->cursor)
                                 : SN_LOCAL_PROTECTION;
}

static void finish(struct sn_mlx5_fetch **at, enum sn_status status)
{
    struct sn_mlx5_fetch *fetch = *at;
    struct sn_mlx5_rq *rq = fetch->rq;
    const struct sn_match match = fetch->match;

    *at = fetch->next;
    if (fetch->sends_fin && status == SN_OK)
        sn_fin_send(fetch->peer, &fetch->rndv.fin, rq->nic->port.node);
    sn_mlx5_fetch_discard(fetch); /* first, so that nothing writes to the buffer after its CQE */
    rq->nic->counters.rendezvous += status == SN_OK;
    rq->nic->port.worked = true;
    sn_mlx5_match_finish(rq, &match, TW_MLX5_TM_EXPECTED, status);
}

void sn_mlx5_fetch_start(struct sn_mlx5_fetch *fetch, struct sn_mlx5_rq *rq,
                         const struct sn_match *match)
{
    struct sn_mlx5 *nic = rq->nic;
    const struct sn_mlx5_qp *qp = sn_qp_find(&nic->qps, match->target);

    fetch->rq = rq;
    fetch->sends_fin = qp->attr.awaits_delivery;
    fetch->match = *match;
    fetch->next = nic->fetches;
    nic->fetches = fetch;

    const enum sn_status status = advance(fetch);
    if (status == SN_AGAIN)
        nic->port.has_stalled_work = true;
    else
        finish(&nic->fetches, status);
}

void sn_mlx5_fetches_resume(struct sn_mlx5 *nic)
{
    for (struct sn_mlx5_fetch **at = &nic->fetches; *at;) {
        const enum sn_status status = advance(*at);

        if (status == SN_AGAIN)
            at = &(*at)->next;
        else
            finish(at, status);
    }
}

void sn_mlx5_fetches_abort(struct sn_mlx5 *nic, uint16_t qp_index)
{
    for (struct sn_mlx5_fetch **at = &nic->fetches; *at;) {
        if ((*at)->match.target == qp_index)
            finish(at, SN_FLUSHED);
        else
            at = &(*at)->next;
    }
}
