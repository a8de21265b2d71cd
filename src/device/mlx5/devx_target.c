/* SPDX-License-Identifier: BSD-3-Clause */
/* A DC target on an XRQ, which offloads rendezvous. */

#include "device/mlx5/devx.h"

#include <stdlib.h>

/* The firmware's target has no states. As the kernel does, this creates it on the move to RTR. */
struct target {
    struct tw_mlx5_devx_object object;
    struct tw_mlx5_target_attr attr;
    enum ibv_qp_state state;
};

void *tw_mlx5_devx_create_target(struct tw_mlx5_context *base TW_UNUSED,
                                 const struct tw_mlx5_target_attr *attr, struct tw_error *error)
{
    struct target *target = tw_allocate(sizeof(*target), error);

    if (target)
        *target = (struct target){.attr = *attr, .state = IBV_QPS_RESET};
    return target;
}

static int set_rendezvous_path(const struct tw_verbs_nic *nic,
                               const struct tw_mlx5_target_attr *attr, struct tw_error *error)
{
    __be32 in[TW_MLX5_DC_PARAMS_WORDS] = {0};

    tw_mlx5_field_set(in, TW_MLX5_DC_MTU, nic->port.attr.active_mtu);
    tw_mlx5_field_set(in, TW_MLX5_DC_PKEY_INDEX, nic->port.pkey_index);
    tw_mlx5_field_set(in, TW_MLX5_DC_SL, nic->port.service_level);
    tw_mlx5_field_set(in, TW_MLX5_DC_REVERSE_SL, nic->port.service_level);
    tw_mlx5_field_set(in, TW_MLX5_DC_CNAK_REVERSE_SL, nic->port.service_level);
    tw_mlx5_field_set(in, TW_MLX5_DC_ACK_TIMEOUT, TW_MLX5_ACK_TIMEOUT);
    tw_mlx5_field_set(in, TW_MLX5_DC_ACCESS_KEY, attr->access_key);
    return tw_mlx5_devx_modify(nic, &tw_mlx5_devx_xrq_of(attr->srq)->object,
                               TW_MLX5_SET_XRQ_DC_PARAMS_ENTRY, in, sizeof(in), error);
}

static int create_dct(struct tw_mlx5_context *base, struct target *target, struct tw_error *error)
{
    const struct tw_verbs_nic *nic = tw_mlx5_verbs_context_of(base)->nic;
    const struct tw_verbs_port *port = &nic->port;
    __be32 in[TW_MLX5_DCT_WORDS] = {0};

    tw_mlx5_field_set(in, TW_MLX5_DCT_PD, tw_mlx5_devx_pd_number(nic));
    tw_mlx5_field_set(in, TW_MLX5_DCT_CQN, tw_mlx5_verbs_cq_of(target->attr.cq)->number);
    tw_mlx5_field_set(in, TW_MLX5_DCT_XRQN, tw_mlx5_devx_xrq_of(target->attr.srq)->object.number);
    tw_mlx5_field_set(in, TW_MLX5_DCT_OFFLOAD_TYPE, TW_MLX5_OFFLOAD_RNDV);
    tw_mlx5_field_set(in, TW_MLX5_DCT_ACCESS_KEY, target->attr.access_key);
    tw_mlx5_field_set(in, TW_MLX5_DCT_RRE, 1);
    tw_mlx5_field_set(in, TW_MLX5_DCT_RWE, 1);
    tw_mlx5_field_set(in, TW_MLX5_DCT_MIN_RNR_NAK, TW_MLX5_RNR_TIMER);
    tw_mlx5_field_set(in, TW_MLX5_DCT_PORT, port->number);
    tw_mlx5_field_set(in, TW_MLX5_DCT_PKEY_INDEX, port->pkey_index);
    tw_mlx5_field_set(in, TW_MLX5_DCT_MTU, port->attr.active_mtu);
    tw_mlx5_field_set(in, TW_MLX5_DCT_MY_ADDR_INDEX, port->gid.gid_index);
    tw_mlx5_field_set(in, TW_MLX5_DCT_HOP_LIMIT, TW_HOP_LIMIT);
    tw_mlx5_field_set(in, TW_MLX5_DCT_TCLASS, port->traffic_class);
    if (base->has_atomics) {
        tw_mlx5_field_set(in, TW_MLX5_DCT_RAE, 1);
        tw_mlx5_field_set(in, TW_MLX5_DCT_ATOMIC_MODE, TW_MLX5_ATOMIC_MODE_UP_TO_8_BYTES);
    }
    if (port->gid.gid_type == IBV_GID_TYPE_ROCE_V2)
        tw_mlx5_field_set(in, TW_MLX5_DCT_DSCP, port->traffic_class >> 2);
    return tw_mlx5_devx_create(nic, &target->object, TW_MLX5_CREATE_DCT, in, sizeof(in), error);
}

int tw_mlx5_devx_modify_target(struct tw_mlx5_context *base, void *handle, enum ibv_qp_state state,
                               uint32_t *number, struct tw_error *error)
{
    const struct tw_verbs_nic *nic = tw_mlx5_verbs_context_of(base)->nic;
    struct target *target = handle;

    if (state != target->state + 1 || state > IBV_QPS_RTR)
        return tw_fail(error, EINVAL, "a DC target on %s moves only from RESET to INIT to RTR",
                       nic->device.name);
    if (state == IBV_QPS_RTR) {
        if (set_rendezvous_path(nic, &target->attr, error) || create_dct(base, target, error))
            return -1;
        *number = target->object.number;
    }
    target->state = state;
    return 0;
}

/* The kernel drains the target first. */
void tw_mlx5_devx_destroy_target(struct tw_mlx5_context *base TW_UNUSED, void *handle)
{
    struct target *target = handle;

    tw_mlx5_devx_destroy(&target->object);
    free(target);
}
