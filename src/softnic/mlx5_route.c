/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the QP that a WQE addresses, and makes its checks for it. */

#include "softnic/mlx5_route.h"

/* Stands for the retries that hardware makes while the other end is being connected. */
#define RETRY_TIME (2 * TW_SECOND)

static bool attach(struct sn_mlx5_qp *qp, uint16_t lid, uint32_t qpn)
{
    struct tw_error error;

    sn_mlx5_qp_forget_route(qp);
    qp->peer = sn_peer_get(&qp->nic->port, sn_address_node(lid, qpn), &error);
    if (!qp->peer)
        return false;
    qp->link = &qp->peer->link;
    if (qp->attr.type == SN_MLX5_RC) {
        qp->link = &qp->own_link;
        sn_link_open(qp->link, qp->peer);
    }
    qp->destination = sn_mlx5_destination(lid, qpn);
    return true;
}

static enum sn_status refusal(struct sn_mlx5_qp *qp, uint32_t qpn)
{
    const enum sn_service service =
        atomic_load(&qp->link->header->targets[sn_qpn_index(qpn)].service);

    if (qp->attr.type == SN_MLX5_DCI && service == SN_SERVICE_DYNAMIC)
        return SN_REMOTE_ACCESS; /* the wrong key */
    if (qp->attr.type != SN_MLX5_RC || service == SN_SERVICE_NONE)
        return SN_UNREACHABLE;
    if (qp->retry_until == 0)
        qp->retry_until = tw_now() + RETRY_TIME;
    qp->nic->port.cannot_sleep = true;
    return tw_now() < qp->retry_until ? SN_AGAIN : SN_UNREACHABLE;
}

TW_NOINLINE enum sn_status sn_mlx5_route_slow(struct sn_mlx5_qp *qp, uint16_t lid, uint32_t qpn,
                                              uint64_t key)
{
    if (qp->destination != sn_mlx5_destination(lid, qpn) && !attach(qp, lid, qpn))
        return SN_UNREACHABLE;
    /* A new port may have the address of one that is gone. */
    if (!sn_mlx5_is_admitted(qp, qpn, key) && !sn_peer_is_live(qp->peer) && !attach(qp, lid, qpn))
        return SN_UNREACHABLE;
    return sn_mlx5_is_admitted(qp, qpn, key) ? SN_OK : refusal(qp, qpn);
}
