/* SPDX-License-Identifier: BSD-3-Clause */
/* The receiving side without a tag list: a plain SRQ, and the DC target of verbs. */

#include "device/mlx5/verbs_dc.h"

int tw_mlx5_verbs_create_srq(struct tw_mlx5_context *base, unsigned depth, unsigned tags TW_UNUSED,
                             struct tw_mlx5_cq *cq TW_UNUSED, struct tw_mlx5_srq *srq,
                             struct tw_error *error)
{
    struct tw_mlx5_verbs_context *context = tw_mlx5_verbs_context_of(base);
    struct ibv_srq_init_attr attr = {.attr = {.max_wr = depth - 1, .max_sge = 1}};
    struct ibv_srq *handle = ibv_create_srq(context->domain, &attr);
    struct mlx5dv_srq exposed = {0};

    if (!handle)
        return tw_fail_pinning(error, "cannot create an SRQ of %u entries on %s", depth,
                               context->nic->device.name);
    mlx5dv_init_obj(&(struct mlx5dv_obj){.srq = {handle, &exposed}}, MLX5DV_OBJ_SRQ);

    /* libmlx5 may have doubled the ring. The NIC follows links, and none leads to that half. */
    *srq = (struct tw_mlx5_srq){
        .ring = exposed.buf,
        .depth = depth,
        .stride = exposed.stride,
        .record = exposed.dbrec,
        .handle = handle,
    };
    return 0;
}

void tw_mlx5_verbs_destroy_srq(struct tw_mlx5_context *base TW_UNUSED, struct tw_mlx5_srq *srq)
{
    ibv_destroy_srq(srq->handle);
}

void *tw_mlx5_verbs_create_target(struct tw_mlx5_context *base,
                                  const struct tw_mlx5_target_attr *attr, struct tw_error *error)
{
    const struct ibv_qp_init_attr_ex queues = {
        .send_cq = tw_mlx5_verbs_cq_of(attr->cq)->cq,
        .srq = attr->srq->handle,
    };
    const struct mlx5dv_dc_init_attr dc = {
        .dc_type = MLX5DV_DCTYPE_DCT,
        .dct_access_key = attr->access_key,
    };

    return tw_mlx5_verbs_dc_create(tw_mlx5_verbs_context_of(base), queues, dc, error);
}

int tw_mlx5_verbs_modify_target(struct tw_mlx5_context *base, void *target, enum ibv_qp_state state,
                                uint32_t *number, struct tw_error *error)
{
    struct ibv_qp *qp = target;
    int mask = 0;

    if (state == IBV_QPS_INIT)
        mask = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    else if (state == IBV_QPS_RTR)
        mask = IBV_QP_PATH_MTU | IBV_QP_AV | IBV_QP_MIN_RNR_TIMER;
    if (tw_mlx5_verbs_dc_move(tw_mlx5_verbs_context_of(base), qp, state, mask, error))
        return -1;

    /* The kernel has asked the firmware for the target only now. */
    if (state == IBV_QPS_RTR)
        *number = qp->qp_num;
    return 0;
}

void tw_mlx5_verbs_destroy_target(struct tw_mlx5_context *base TW_UNUSED, void *target)
{
    ibv_destroy_qp(target);
}
