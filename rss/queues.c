/* SPDX-License-Identifier: BSD-3-Clause */
/* The life cycle of a channel's receive WQs, RSS QP and steering rule. */

#include "rss/queues.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

/* A VLAN tag, which the port lets through on top of its MTU. */
#define FRAME_SLACK 4

static int allocate(struct tw_rss_queues *queues, const struct tw_rss_options *options,
                    struct tw_error *error)
{
    struct tw_device *device = &queues->device->base;

    /* Room for whatever the port admits: a longer frame would put its WQ into the error state. */
    queues->buffer_size =
        tw_align_up(ETH_HLEN + FRAME_SLACK + queues->device->limits.mtu, TW_CACHE_LINE);
    const size_t size = ((size_t)options->queues * options->rx_depth + 1) * queues->buffer_size;
    queues->wqs = calloc(options->queues, sizeof(*queues->wqs));
    queues->is_used = calloc(options->queues, sizeof(*queues->is_used));
    queues->buffers = memalign(TW_CACHE_LINE, size);
    if (!queues->wqs || !queues->is_used || !queues->buffers)
        return tw_fail_errno(error, "cannot allocate %zu bytes of receive buffers", size);
    queues->spare = queues->buffers + size - queues->buffer_size;
    queues->mr =
        device->ops->register_memory(device, queues->buffers, size, IBV_ACCESS_LOCAL_WRITE, error);
    return queues->mr ? 0 : -1;
}

static int add_wq(struct tw_rss_queues *queues, const struct tw_rss_options *options,
                  struct tw_error *error)
{
    struct tw_mlx4_context *context = queues->context;
    const unsigned index = queues->count;
    struct tw_mlx4_wq *wq = &queues->wqs[index];
    const unsigned log_range = index == 0 ? __builtin_ctz(options->queues) : 0;

    if (context->ops->create_wq(context, options->rx_depth, log_range, &queues->cq, wq, error))
        return -1;
    queues->count++;
    if (wq->number != (queues->wqs[0].number & ~(options->queues - 1)) + index)
        return tw_fail(error, EPROTO, "WQ %u of %u has the number %#x, which is out of line", index,
                       options->queues, wq->number);
    for (size_t i = (size_t)index * wq->depth; i < (size_t)(index + 1) * wq->depth; i++)
        tw_mlx4_wq_post(wq, queues->buffers + i * queues->buffer_size, queues->buffer_size,
                        queues->mr->lkey);
    return context->ops->modify_wq(context, wq, IBV_WQS_RDY, error);
}

int tw_rss_queues_open(struct tw_rss_queues *queues, struct tw_mlx4_device *device,
                       struct tw_mlx4_context *context, const struct tw_rss_options *options,
                       struct tw_error *error)
{
    const struct tw_mlx4_context_ops *ops = context->ops;

    *queues = (struct tw_rss_queues){.device = device, .context = context};
    /* Verbs promises a CQ one entry fewer than its ring has. */
    if (allocate(queues, options, error) ||
        ops->create_cq(context, 2 * options->queues * options->rx_depth, &queues->cq, error))
        return -1;
    while (queues->count < options->queues)
        if (add_wq(queues, options, error))
            return -1;
    queues->rss =
        ops->create_rss(context, queues->wqs, queues->count, options->key, options->fields, error);
    queues->rule = queues->rss ? ops->create_rule(context, queues->rss, error) : NULL;
    return queues->rule ? 0 : -1;
}

void tw_rss_queues_close(struct tw_rss_queues *queues)
{
    struct tw_mlx4_context *context = queues->context;

    if (queues->rule)
        context->ops->destroy_rule(context, queues->rule);
    if (queues->rss)
        context->ops->destroy_rss(context, queues->rss);
    while (queues->count > 0)
        context->ops->destroy_wq(context, &queues->wqs[--queues->count]);
    if (queues->cq.handle)
        context->ops->destroy_cq(context, &queues->cq);
    if (queues->mr)
        queues->device->base.ops->deregister_memory(&queues->device->base, queues->mr);
    free(queues->buffers);
    free(queues->is_used);
    free(queues->wqs);
}

TW_COLD void tw_rss_queues_reset(struct tw_rss_queues *queues, unsigned index)
{
    struct tw_mlx4_context *context = queues->context;
    struct tw_mlx4_wq *wq = &queues->wqs[index];
    struct tw_error error;
    const bool is_reset = context->ops->modify_wq(context, wq, IBV_WQS_RESET, &error) == 0;

    /* libmlx4 cleans no CQ that mlx4dv_init_obj has handed out. */
    tw_mlx4_cq_clean(&queues->cq, wq->number);
    tw_mlx4_wq_rewind(wq);
    while (is_reset && wq->posted < wq->depth)
        tw_mlx4_wq_post(wq, tw_mlx4_wq_buffer(wq, wq->posted), queues->buffer_size,
                        queues->mr->lkey);
    if (!is_reset || context->ops->modify_wq(context, wq, IBV_WQS_RDY, &error))
        queues->fault = "a receive queue has failed, and cannot be reset";
    queues->resets++;
}

unsigned tw_rss_queues_used(const struct tw_rss_queues *queues)
{
    unsigned used = 0;

    for (unsigned i = 0; i < queues->count; i++)
        used += queues->is_used[i];
    return used;
}
