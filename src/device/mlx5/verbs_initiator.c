/* SPDX-License-Identifier: BSD-3-Clause */
/* A ConnectX's DC initiators. */

#include "device/mlx5/devx.h"
#include "device/mlx5/verbs_dc.h"

#include <stdlib.h>

/* libmlx5 sizes a ring in requests. This is its size for a DC request with one gather entry. */
#define BLOCKS_PER_REQUEST 4

struct initiator {
    struct tw_mlx5_verbs_sq base;
    struct ibv_qp *qp;
    struct tw_mlx5_doorbell shared; /* used where the context has no register of its own */
};

static void initiator_destroy(struct tw_mlx5_verbs_sq *base)
{
    struct initiator *initiator = tw_container_of(base, struct initiator, base);

    if (initiator->qp)
        ibv_destroy_qp(initiator->qp);
    free(initiator);
}

/*
 * Verbs cannot let an initiator send masked atomics. Where they are needed, DEVX makes all moves.
 */
static int make_ready(struct tw_mlx5_verbs_context *context, struct ibv_qp *qp,
                      struct tw_error *error)
{
    if (context->base.has_atomics)
        return tw_mlx5_devx_make_ready(
            context, &(struct tw_mlx5_devx_object){.qp = qp, .number = qp->qp_num}, error);
    if (tw_mlx5_verbs_dc_move(context, qp, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT, error) ||
        tw_mlx5_verbs_dc_move(context, qp, IBV_QPS_RTR, IBV_QP_PATH_MTU | IBV_QP_AV, error))
        return -1;
    return tw_mlx5_verbs_dc_move(context, qp, IBV_QPS_RTS,
                                 IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                     IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
                                 error);
}

static int reset(struct tw_mlx5_verbs_context *context, struct ibv_qp *qp, struct tw_error *error)
{
    __be32 in[TW_MLX5_SHORT_WORDS] = {0};

    if (!context->base.has_atomics)
        return tw_mlx5_verbs_dc_move(context, qp, IBV_QPS_RESET, 0, error);
    return tw_mlx5_devx_modify(context->nic,
                               &(struct tw_mlx5_devx_object){.qp = qp, .number = qp->qp_num},
                               TW_MLX5_2RST_QP, in, sizeof(in), error);
}

static int expose(struct tw_mlx5_verbs_context *context, struct initiator *initiator,
                  unsigned depth, struct tw_mlx5_sq *sq, struct tw_error *error)
{
    struct mlx5dv_qp exposed = {0};

    mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {initiator->qp, &exposed}}, MLX5DV_OBJ_QP);
    if (exposed.sq.wqe_cnt != depth)
        return tw_fail(error, EINVAL, "libmlx5 made a send queue of %u blocks on %s, not of %u",
                       exposed.sq.wqe_cnt, context->nic->device.name, depth);

    /* Two threads' BlueFlame writes would mix in a shared register; a doorbell is one store. */
    struct tw_mlx5_doorbell *doorbell =
        context->thread_domain ? &context->doorbell : &initiator->shared;

    if (!doorbell->base)
        *doorbell = (struct tw_mlx5_doorbell){
            .base = exposed.bf.reg,
            .half = exposed.bf.size,
            .blueflame = context->thread_domain != NULL,
        };
    initiator->base.doorbell = doorbell;
    *sq = (struct tw_mlx5_sq){
        .ring = exposed.sq.buf,
        .depth = depth,
        .qpn = initiator->qp->qp_num,
        .record = exposed.dbrec,
        .doorbell = tw_mlx5_verbs_ring,
        .handle = &initiator->base,
    };
    return 0;
}

int tw_mlx5_verbs_create_initiator(struct tw_mlx5_context *base, unsigned depth,
                                   struct tw_mlx5_cq *cq, struct tw_mlx5_sq *sq,
                                   struct tw_error *error)
{
    struct tw_mlx5_verbs_context *context = tw_mlx5_verbs_context_of(base);
    struct initiator *initiator = tw_allocate(sizeof(*initiator), error);
    const struct ibv_qp_init_attr_ex attr = {
        .send_cq = tw_mlx5_verbs_cq_of(cq)->cq,
        .cap = {.max_send_wr = depth / BLOCKS_PER_REQUEST, .max_send_sge = 1},
    };

    if (!initiator)
        return -1;
    initiator->base.destroy = initiator_destroy;
    initiator->qp = tw_mlx5_verbs_dc_create(
        context, attr, (struct mlx5dv_dc_init_attr){.dc_type = MLX5DV_DCTYPE_DCI}, error);
    if (initiator->qp && make_ready(context, initiator->qp, error) == 0 &&
        expose(context, initiator, depth, sq, error) == 0)
        return 0;
    initiator_destroy(&initiator->base);
    return -1;
}

int tw_mlx5_verbs_reset_initiator(struct tw_mlx5_context *base, struct tw_mlx5_sq *sq,
                                  struct tw_error *error)
{
    struct tw_mlx5_verbs_context *context = tw_mlx5_verbs_context_of(base);
    struct initiator *initiator = tw_container_of(sq->handle, struct initiator, base);

    if (reset(context, initiator->qp, error))
        return -1;
    sq->record[MLX5_SND_DBR] = 0;
    sq->posted = sq->completed = 0;
    return make_ready(context, initiator->qp, error);
}
