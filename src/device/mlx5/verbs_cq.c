/* SPDX-License-Identifier: BSD-3-Clause */
/* A ConnectX's completion queues, and sleeping on them. */

#include "device/mlx5/verbs.h"

#include <stdlib.h>

int tw_mlx5_verbs_create_cq(struct tw_mlx5_context *base, unsigned depth, struct tw_mlx5_cq *cq,
                            struct tw_error *error)
{
    struct tw_mlx5_verbs_context *context = tw_mlx5_verbs_context_of(base);
    struct tw_mlx5_verbs_cq *handle = tw_allocate(sizeof(*handle), error);

    if (!handle)
        return -1;

    struct ibv_cq_init_attr_ex attr = {
        .cqe = depth - 1, /* libmlx5 adds one */
        .cq_context = &handle->events_taken,
        .channel = context->channel,
        .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
        .parent_domain = context->domain,
    };
    struct mlx5dv_cq_init_attr format = {
        .comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
        .cqe_size = sizeof(struct mlx5_cqe64),
    };

    handle->cq = ibv_cq_ex_to_cq(mlx5dv_create_cq(context->nic->context, &attr, &format));
    if (!handle->cq) {
        tw_error_set_pinning(error, "cannot create a CQ of %u entries on %s", depth,
                             context->nic->device.name);
        free(handle);
        return -1;
    }

    struct mlx5dv_cq exposed = {0};

    mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {handle->cq, &exposed}}, MLX5DV_OBJ_CQ);
    handle->number = exposed.cqn;
    handle->uar = exposed.cq_uar;
    *cq = (struct tw_mlx5_cq){
        .ring = exposed.buf,
        .depth = exposed.cqe_cnt,
        .record = exposed.dbrec,
        .handle = handle,
    };
    tw_mlx5_cq_format(cq);
    return 0;
}

void tw_mlx5_verbs_destroy_cq(struct tw_mlx5_context *base TW_UNUSED, struct tw_mlx5_cq *cq)
{
    ibv_destroy_cq(tw_mlx5_verbs_cq_of(cq)->cq);
    free(cq->handle);
}

/* ibv_req_notify_cq would give the NIC libmlx5's count of consumed entries, which stays 0. */
bool tw_mlx5_verbs_arm(struct tw_mlx5_context *base, struct tw_mlx5_cq *const *cqs, unsigned count)
{
    struct tw_mlx5_verbs_context *context = tw_mlx5_verbs_context_of(base);

    tw_verbs_channel_take_events(context->channel);
    for (unsigned i = 0; i < count; i++) {
        const struct tw_mlx5_verbs_cq *handle = tw_mlx5_verbs_cq_of(cqs[i]);

        if (tw_mlx5_cq_peek(cqs[i]))
            return false;
        tw_mlx5_doorbell_arm(handle->uar, cqs[i], handle->number, handle->events_taken);
    }
    /* A new fault needs one more poll. After that arming must succeed, or UCP polls for ever. */
    return base->fault || !tw_verbs_events_fault(&context->nic->events);
}
