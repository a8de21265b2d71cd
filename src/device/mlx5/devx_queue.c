/* SPDX-License-Identifier: BSD-3-Clause */
/* The command queue of an XRQ: an RC queue pair on it, connected to itself, that sends nothing. */

#include "device/mlx5/devx.h"

#include <stdlib.h>

struct queue {
    struct tw_mlx5_verbs_sq base;
    struct tw_mlx5_devx_object object;
    struct tw_mlx5_devx_memory memory;
    struct mlx5dv_devx_uar *uar;
    struct tw_mlx5_doorbell doorbell;
};

static void queue_destroy(struct tw_mlx5_verbs_sq *base)
{
    struct queue *queue = tw_container_of(base, struct queue, base);

    tw_mlx5_devx_destroy(&queue->object);
    tw_mlx5_devx_memory_cleanup(&queue->memory);
    if (queue->uar)
        mlx5dv_devx_free_uar(queue->uar);
    free(queue);
}

static int take_register(struct tw_mlx5_verbs_context *context, struct queue *queue,
                         struct tw_error *error)
{
    struct ibv_context *verbs = context->nic->context;

    queue->uar = mlx5dv_devx_alloc_uar(verbs, MLX5DV_UAR_ALLOC_TYPE_BF);
    if (queue->uar) {
        queue->doorbell.half = context->device->blueflame_half;
        queue->doorbell.blueflame = true;
    } else {
        /* A platform without write combining, such as some virtual machines, has only these. */
        queue->uar = mlx5dv_devx_alloc_uar(verbs, MLX5DV_UAR_ALLOC_TYPE_NC);
    }
    if (!queue->uar)
        return tw_fail_errno(error, "cannot allocate a doorbell register on %s",
                             context->nic->device.name);
    queue->doorbell.base = queue->uar->reg_addr;
    return 0;
}

static int create(const struct tw_verbs_nic *nic, struct queue *queue, unsigned depth,
                  const struct tw_mlx5_srq *srq, const struct tw_mlx5_cq *cq,
                  struct tw_error *error)
{
    __be32 in[TW_MLX5_QP_WORDS] = {0};

    if (tw_mlx5_devx_memory_init(nic, &queue->memory, (size_t)depth * MLX5_SEND_WQE_BB, error))
        return -1;
    tw_mlx5_field_set(in, TW_MLX5_QP_PM_STATE, TW_MLX5_PM_STATE_MIGRATED);
    tw_mlx5_field_set(in, TW_MLX5_QP_PD, tw_mlx5_devx_pd_number(nic));
    tw_mlx5_field_set(in, TW_MLX5_QP_TS_FORMAT, TW_MLX5_TS_FORMAT_DEFAULT);
    tw_mlx5_field_set(in, TW_MLX5_QP_UAR_PAGE, queue->uar->page_id);
    tw_mlx5_field_set(in, TW_MLX5_QP_RQ_TYPE, TW_MLX5_RQ_TYPE_SHARED);
    tw_mlx5_field_set(in, TW_MLX5_QP_XRQN, tw_mlx5_devx_xrq_of(srq)->object.number);
    tw_mlx5_field_set(in, TW_MLX5_QP_CQN_SND, tw_mlx5_verbs_cq_of(cq)->number);
    tw_mlx5_field_set(in, TW_MLX5_QP_CQN_RCV, tw_mlx5_verbs_cq_of(cq)->number);
    tw_mlx5_field_set(in, TW_MLX5_QP_LOG_SQ_SIZE, __builtin_ctz(depth));
    tw_mlx5_field_set(in, TW_MLX5_QP_WQ_UMEM_ID, queue->memory.umem->umem_id);
    tw_mlx5_field_set(in, TW_MLX5_QP_DBR_UMEM_ID, queue->memory.umem->umem_id);
    tw_mlx5_field_set(in, TW_MLX5_QP_DBR_ADDR, queue->memory.ring_size);
    return tw_mlx5_devx_create(nic, &queue->object, TW_MLX5_CREATE_QP, in, sizeof(in), error);
}

int tw_mlx5_devx_create_command_queue(struct tw_mlx5_context *base, unsigned depth,
                                      struct tw_mlx5_srq *srq, struct tw_mlx5_cq *cq,
                                      struct tw_mlx5_sq *sq, struct tw_error *error)
{
    struct tw_mlx5_verbs_context *context = tw_mlx5_verbs_context_of(base);
    struct queue *queue = tw_allocate(sizeof(*queue), error);

    if (!queue)
        return -1;
    queue->base = (struct tw_mlx5_verbs_sq){.doorbell = &queue->doorbell, .destroy = queue_destroy};
    if (take_register(context, queue, error) ||
        create(context->nic, queue, depth, srq, cq, error) ||
        tw_mlx5_devx_make_ready(context, &queue->object, error)) {
        queue_destroy(&queue->base);
        return -1;
    }
    *sq = (struct tw_mlx5_sq){
        .ring = queue->memory.ring,
        .depth = depth,
        .qpn = queue->object.number,
        .record = tw_mlx5_devx_record(&queue->memory),
        .doorbell = tw_mlx5_verbs_ring,
        .handle = &queue->base,
    };
    return 0;
}
