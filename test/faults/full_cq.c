/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes a CQ's doorbell record back by a whole lap, so that the NIC finds every entry in use. */

#include "test/faults/full_cq.h"

#include "hns/port.h"
#include "mlx4/port.h"
#include "mlx5/port.h"
#include "proto/state.h"
#include "softnic/mlx5/mlx5.h"
#include "uct/iface.h"

static void fill_mlx5(struct tw_mlx5_cq *cq)
{
    struct sn_mlx5_cq *model = cq->handle;

    cq->record[TW_MLX5_CQ_CONSUMED] = htobe32((cq->consumed - cq->depth) & TW_MLX5_COUNTER_MASK);
    model->room_until = model->produced; /* what it remembers of the record */
}

static void fill_mlx4(struct tw_rss_channel *channel)
{
    struct tw_mlx4_cq *cq = &channel->queues.cq;

    tw_guard_enter(&channel->guard);
    cq->record[TW_MLX4_CQ_CONSUMED] = htobe32((cq->consumed - cq->depth) & TW_MLX4_COUNTER_MASK);
    tw_guard_leave(&channel->guard);
}

static void fill_hns(struct tw_hns_cq *cq)
{
    *cq->record = (cq->consumed - cq->depth) & TW_HNS_CQ_COUNT_MASK;
}

void receive_cq_fill(uct_iface_h iface)
{
    const struct tw_transport *transport = tw_iface_of(iface)->transport;
    struct tw_port *port = transport->port;

    if (transport->device->family == TW_FAMILY_MLX5)
        fill_mlx5(&tw_mlx5_port_of(port)->cq);
    else if (transport->device->family == TW_FAMILY_MLX4)
        fill_mlx4(tw_mlx4_channel_of(port));
    else
        fill_hns(&tw_hns_port_of(port)->cqs[0]);
}
