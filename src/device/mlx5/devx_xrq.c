/* SPDX-License-Identifier: BSD-3-Clause */
/* The XRQ: a shared receive queue with a tag list. */

#include "device/mlx5/devx.h"

#include <stdlib.h>

/* The firmware wants more than 32 buffers in a tag-matching SRQ. */
#define MIN_XRQ_DEPTH 64

static void xrq_free(struct tw_mlx5_devx_xrq *xrq)
{
    if (xrq->failures) {
        tw_verbs_unwatch(xrq->failures->fd);
        mlx5dv_devx_destroy_event_channel(xrq->failures);
    }
    tw_mlx5_devx_destroy(&xrq->object);
    tw_mlx5_devx_memory_cleanup(&xrq->memory);
    free(xrq);
}

static void take_failure(int fd, ucs_event_set_types_t types TW_UNUSED, void *argument)
{
    struct tw_mlx5_devx_xrq *xrq = argument;
    struct mlx5dv_devx_async_event_hdr event;

    if (mlx5dv_devx_get_event(xrq->failures, &event, sizeof(event)) > 0)
        tw_verbs_events_note(&xrq->nic->events, IBV_EVENT_SRQ_ERR, 0);
    else
        tw_verbs_watch_ends(fd);
}

/* Kernels and firmware refuse the events that they do not know, and the queue works without. */
static int subscription_failed(const struct tw_mlx5_devx_xrq *xrq, struct tw_error *error)
{
    if (tw_mlx5_devx_is_missing(errno))
        return 0;
    return tw_fail_errno(error, "cannot ask for the events of a tag-matching SRQ on %s",
                         xrq->nic->device.name);
}

/* The events of an object that DEVX has made do not come through verbs. */
static int watch_failures(struct tw_mlx5_devx_xrq *xrq, struct tw_error *error)
{
    uint16_t types[] = {TW_MLX5_EVENT_SRQ_ERROR, TW_MLX5_EVENT_XRQ_ERROR};

    xrq->failures = mlx5dv_devx_create_event_channel(
        xrq->nic->context, MLX5DV_DEVX_CREATE_EVENT_CHANNEL_FLAGS_OMIT_EV_DATA);
    if (!xrq->failures)
        return subscription_failed(xrq, error);
    if (tw_verbs_watch(xrq->failures->fd, take_failure, xrq, xrq->nic->device.name, error)) {
        mlx5dv_devx_destroy_event_channel(xrq->failures);
        xrq->failures = NULL;
        return -1;
    }
    for (size_t i = 0; i < TW_COUNT(types); i++) {
        if (tw_verbs_failed(mlx5dv_devx_subscribe_devx_event(xrq->failures, xrq->object.handle,
                                                             sizeof(types[i]), &types[i], 0)) &&
            subscription_failed(xrq, error))
            return -1;
    }
    return 0;
}

static int xrq_create(struct tw_mlx5_devx_xrq *xrq, unsigned depth, unsigned tags,
                      const struct tw_mlx5_cq *cq, struct tw_error *error)
{
    const struct tw_verbs_nic *nic = xrq->nic;
    const size_t stride = sizeof(struct tw_mlx5_srq_wqe);
    __be32 in[TW_MLX5_XRQ_WORDS] = {0};

    if (depth < MIN_XRQ_DEPTH)
        return tw_fail(error, EINVAL,
                       "tag matching on %s needs a UCX_TAGWIRE_RX_QUEUE_LEN of %u or more",
                       nic->device.name, MIN_XRQ_DEPTH);
    if (tw_mlx5_devx_memory_init(nic, &xrq->memory, depth * stride, error))
        return -1;

    tw_mlx5_field_set(in, TW_MLX5_XRQ_TOPOLOGY, TW_MLX5_TOPOLOGY_TAG_MATCHING);
    tw_mlx5_field_set(in, TW_MLX5_XRQ_OFFLOAD, TW_MLX5_OFFLOAD_RNDV);
    tw_mlx5_field_set(in, TW_MLX5_XRQ_DC, 1);
    tw_mlx5_field_set(in, TW_MLX5_XRQ_CQN, tw_mlx5_verbs_cq_of(cq)->number);
    tw_mlx5_field_set(in, TW_MLX5_XRQ_LOG_LIST_SIZE,
                      __builtin_ctzl(tw_power_of_two_at_least(tags + 1)));
    tw_mlx5_field_set(in, TW_MLX5_WQ_PD, tw_mlx5_devx_pd_number(nic));
    tw_mlx5_field_set(in, TW_MLX5_WQ_LOG_SIZE, __builtin_ctz(depth));
    tw_mlx5_field_set(in, TW_MLX5_WQ_LOG_STRIDE, __builtin_ctzl(stride));
    tw_mlx5_field_set(in, TW_MLX5_WQ_UMEM_ID, xrq->memory.umem->umem_id);
    tw_mlx5_field_set(in, TW_MLX5_WQ_DBR_UMEM_ID, xrq->memory.umem->umem_id);
    tw_mlx5_field_set(in, TW_MLX5_WQ_DBR_ADDR, xrq->memory.ring_size);
    return tw_mlx5_devx_create(nic, &xrq->object, TW_MLX5_CREATE_XRQ, in, sizeof(in), error);
}

int tw_mlx5_devx_create_srq(struct tw_mlx5_context *base, unsigned depth, unsigned tags,
                            struct tw_mlx5_cq *cq, struct tw_mlx5_srq *srq, struct tw_error *error)
{
    struct tw_mlx5_devx_xrq *xrq = tw_allocate(sizeof(*xrq), error);

    if (!xrq)
        return -1;
    xrq->nic = tw_mlx5_verbs_context_of(base)->nic;
    if (xrq_create(xrq, depth, tags, cq, error) || watch_failures(xrq, error)) {
        xrq_free(xrq);
        return -1;
    }
    *srq = (struct tw_mlx5_srq){
        .ring = xrq->memory.ring,
        .depth = depth,
        .stride = sizeof(struct tw_mlx5_srq_wqe),
        .record = &tw_mlx5_devx_record(&xrq->memory)[MLX5_RCV_DBR],
        .handle = xrq,
    };
    return 0;
}

void tw_mlx5_devx_destroy_srq(struct tw_mlx5_context *base TW_UNUSED, struct tw_mlx5_srq *srq)
{
    xrq_free(srq->handle);
}
