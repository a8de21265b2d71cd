/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates DC queue pairs through verbs, and changes their state. */

#include "device/mlx5/verbs_dc.h"

struct ibv_qp *tw_mlx5_verbs_dc_create(struct tw_mlx5_verbs_context *context,
                                       struct ibv_qp_init_attr_ex attr,
                                       struct mlx5dv_dc_init_attr dc, struct tw_error *error)
{
    struct mlx5dv_qp_init_attr mlx5_attr = {
        .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC | MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
        .create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE,
        .dc_init_attr = dc,
    };

    attr.qp_type = IBV_QPT_DRIVER;
    attr.comp_mask = IBV_QP_INIT_ATTR_PD;
    attr.pd = context->domain;
    attr.recv_cq = attr.send_cq; /* each kind uses one, and verbs wants both */

    struct ibv_qp *qp = mlx5dv_create_qp(context->nic->context, &attr, &mlx5_attr);

    if (!qp)
        tw_error_set_pinning(error, "cannot create a DC %s on %s",
                             dc.dc_type == MLX5DV_DCTYPE_DCI ? "initiator" : "target",
                             context->nic->device.name);
    return qp;
}

int tw_mlx5_verbs_dc_move(struct tw_mlx5_verbs_context *context, struct ibv_qp *qp,
                          enum ibv_qp_state state, int mask, struct tw_error *error)
{
    static const char *const names[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR", "?"};
    const struct tw_verbs_nic *nic = context->nic;
    const struct tw_verbs_port *port = &nic->port;
    struct ibv_qp_attr attr = {
        .qp_state = state,
        .pkey_index = port->pkey_index,
        .port_num = port->number,
        .qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
                           (context->base.has_atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0),
        .path_mtu = port->attr.active_mtu,
        /* Each WQE names its own destination, so this is only our end of a path. */
        .ah_attr = {.grh.sgid_index = port->gid.gid_index,
                    .sl = port->service_level,
                    .is_global = port->global,
                    .port_num = port->number},
        .min_rnr_timer = TW_MLX5_RNR_TIMER,
        .timeout = TW_MLX5_ACK_TIMEOUT,
        .retry_cnt = TW_MLX5_RETRY_COUNT,
        .rnr_retry = TW_MLX5_RNR_RETRY,
        .max_rd_atomic = context->device->max_reads,
    };

    if (qp->srq) { /* a target has no WQEs to give these for its answers */
        attr.ah_attr.grh.hop_limit = TW_HOP_LIMIT;
        attr.ah_attr.grh.traffic_class = port->traffic_class;
    }
    if (tw_verbs_failed(ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask)))
        return tw_fail_errno(error, "cannot move a DC %s from %s to %s on %s",
                             qp->srq ? "target" : "initiator", names[qp->state], names[state],
                             nic->device.name);
    return 0;
}
