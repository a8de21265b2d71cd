/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes a send queue from RESET to RTS by firmware commands, with the fields that UCX sets. */

#include "device/mlx5/devx.h"

#include <string.h>

static int move_to_init(const struct tw_verbs_nic *nic, const struct tw_mlx5_devx_object *qp,
                        struct tw_error *error)
{
    __be32 in[TW_MLX5_QP_WORDS] = {0};

    tw_mlx5_field_set(in, TW_MLX5_QP_PM_STATE, TW_MLX5_PM_STATE_MIGRATED);
    tw_mlx5_field_set(in, TW_MLX5_PATH_PORT, nic->port.number);
    tw_mlx5_field_set(in, TW_MLX5_PATH_PKEY_INDEX, nic->port.pkey_index);
    tw_mlx5_field_set(in, TW_MLX5_QP_RWE, !qp->qp);
    return tw_mlx5_devx_modify(nic, qp, TW_MLX5_RST2INIT_QP, in, sizeof(in), error);
}

/* A command queue is connected to itself, by its GID on either link. */
static int set_loopback(struct tw_mlx5_verbs_context *context, uint32_t number, __be32 *in,
                        struct tw_error *error)
{
    const struct tw_verbs_nic *nic = context->nic;
    const struct tw_verbs_port *port = &nic->port;
    struct mlx5_wqe_av av;
    union ibv_gid gid;

    if (tw_verbs_failed(ibv_query_gid(nic->context, port->number, port->gid.gid_index, &gid)))
        return tw_fail_errno(error, "cannot read the GID of %s", nic->device.name);
    if (tw_mlx5_verbs_route(&context->base, &context->base.location, number, &av, error))
        return -1;
    if (port->ethernet) {
        /* On RoCE an address vector has the UDP source port in place of the LID. */
        tw_mlx5_field_set(in, TW_MLX5_PATH_UDP_SPORT, be16toh(av.rlid));
        memcpy(tw_mlx5_field_bytes(in, TW_MLX5_PATH_RMAC), av.rmac, sizeof(av.rmac));
    } else {
        tw_mlx5_field_set(in, TW_MLX5_PATH_RLID, be16toh(av.rlid));
        tw_mlx5_field_set(in, TW_MLX5_PATH_GRH, 1);
    }
    if (port->gid.gid_type == IBV_GID_TYPE_ROCE_V2)
        tw_mlx5_field_set(in, TW_MLX5_PATH_DSCP, port->traffic_class >> 2);
    memcpy(tw_mlx5_field_bytes(in, TW_MLX5_PATH_RGID), &gid, sizeof(gid));
    tw_mlx5_field_set(in, TW_MLX5_PATH_PORT, port->number);
    tw_mlx5_field_set(in, TW_MLX5_PATH_SRC_ADDR_INDEX, port->gid.gid_index);
    tw_mlx5_field_set(in, TW_MLX5_QP_REMOTE_QPN, number);
    tw_mlx5_field_set(in, TW_MLX5_QP_MIN_RNR_NAK, TW_MLX5_RNR_TIMER);
    tw_mlx5_field_set(in, TW_MLX5_QP_OPTIONS, TW_MLX5_OPTION_RRE | TW_MLX5_OPTION_RWE);
    tw_mlx5_field_set(in, TW_MLX5_QP_RRE, 1);
    tw_mlx5_field_set(in, TW_MLX5_QP_RWE, 1);
    return 0;
}

static int move_to_rtr(struct tw_mlx5_verbs_context *context, const struct tw_mlx5_devx_object *qp,
                       struct tw_error *error)
{
    const struct tw_verbs_port *port = &context->nic->port;
    __be32 in[TW_MLX5_QP_WORDS] = {0};

    if (qp->qp) /* each WQE of an initiator names its own destination */
        tw_mlx5_field_set(in, TW_MLX5_QP_PM_STATE, TW_MLX5_PM_STATE_MIGRATED);
    else if (set_loopback(context, qp->number, in, error))
        return -1;
    if (context->base.has_atomics) {
        tw_mlx5_field_set(in, TW_MLX5_QP_OPTIONS, TW_MLX5_OPTION_RAE);
        tw_mlx5_field_set(in, TW_MLX5_QP_RAE, 1);
        tw_mlx5_field_set(in, TW_MLX5_QP_ATOMIC_MODE, TW_MLX5_ATOMIC_MODE_UP_TO_8_BYTES);
    }
    tw_mlx5_field_set(in, port->ethernet ? TW_MLX5_PATH_ETH_PRIO : TW_MLX5_PATH_SL,
                      port->service_level);
    tw_mlx5_field_set(in, TW_MLX5_QP_MTU, port->attr.active_mtu);
    tw_mlx5_field_set(in, TW_MLX5_QP_LOG_MSG_MAX, TW_MLX5_LOG_MAX_MESSAGE);
    return tw_mlx5_devx_modify(context->nic, qp, TW_MLX5_INIT2RTR_QP, in, sizeof(in), error);
}

static int move_to_rts(const struct tw_mlx5_verbs_context *context,
                       const struct tw_mlx5_devx_object *qp, struct tw_error *error)
{
    __be32 in[TW_MLX5_QP_WORDS] = {0};

    if (qp->qp) {
        tw_mlx5_field_set(in, TW_MLX5_QP_PM_STATE, TW_MLX5_PM_STATE_MIGRATED);
        tw_mlx5_field_set(in, TW_MLX5_QP_LOG_ACK_REQ_FREQ, TW_MLX5_LOG_ACK_EVERY_256_PACKETS);
        tw_mlx5_field_set(in, TW_MLX5_QP_LOG_SRA_MAX, __builtin_ctz(context->device->max_reads));
    }
    tw_mlx5_field_set(in, TW_MLX5_PATH_ACK_TIMEOUT, TW_MLX5_ACK_TIMEOUT);
    tw_mlx5_field_set(in, TW_MLX5_QP_RETRY_COUNT, TW_MLX5_RETRY_COUNT);
    tw_mlx5_field_set(in, TW_MLX5_QP_RNR_RETRY, TW_MLX5_RNR_RETRY);
    return tw_mlx5_devx_modify(context->nic, qp, TW_MLX5_RTR2RTS_QP, in, sizeof(in), error);
}

int tw_mlx5_devx_make_ready(struct tw_mlx5_verbs_context *context,
                            const struct tw_mlx5_devx_object *qp, struct tw_error *error)
{
    if (move_to_init(context->nic, qp, error) || move_to_rtr(context, qp, error))
        return -1;
    return move_to_rts(context, qp, error);
}
