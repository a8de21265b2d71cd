/* SPDX-License-Identifier: BSD-3-Clause */
/* One iface's share of a ConnectX: its doorbell register, ring memory and events. */

#include "device/mlx5/devx.h"

#include "base/events.h"

#include <stdlib.h>
#include <unistd.h>

void tw_mlx5_verbs_ring(void *handle, const void *wqe, unsigned blocks)
{
    tw_mlx5_doorbell_ring(((struct tw_mlx5_verbs_sq *)handle)->doorbell, wqe, blocks);
}

/* libmlx5 frees a ring without giving its size, so a page in front of the ring keeps it. */
static void *ring_alloc(struct ibv_pd *domain TW_UNUSED, void *locality, size_t size,
                        size_t alignment, uint64_t resource)
{
    const size_t page = getpagesize();

    if (resource == MLX5DV_RES_TYPE_DBR || alignment > page)
        return IBV_ALLOCATOR_USE_DEFAULT;

    size_t *header = tw_verbs_ring_alloc(locality, page + size);

    if (!header)
        return NULL;
    *header = page + size;
    return (char *)header + page;
}

static void ring_free(struct ibv_pd *domain TW_UNUSED, void *locality TW_UNUSED, void *ring,
                      uint64_t resource TW_UNUSED)
{
    size_t *header = (size_t *)((char *)ring - getpagesize());

    tw_verbs_ring_free(header, *header);
}

static int open_domain(struct tw_mlx5_verbs_context *context, struct tw_error *error)
{
    struct tw_verbs_nic *nic = context->nic;

    context->thread_domain = ibv_alloc_td(nic->context, &(struct ibv_td_init_attr){0});

    struct ibv_parent_domain_init_attr attr = {
        .pd = nic->pd,
        .td = context->thread_domain,
        .comp_mask =
            IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
        .alloc = ring_alloc,
        .free = ring_free,
        .pd_context = &nic->locality,
    };

    context->domain = ibv_alloc_parent_domain(nic->context, &attr);
    if (!context->domain)
        return tw_fail_errno(error, "cannot allocate a parent domain on %s", nic->device.name);
    return 0;
}

static int open_events(struct tw_mlx5_verbs_context *context, struct tw_error *error)
{
    struct tw_verbs_nic *nic = context->nic;

    context->channel = tw_verbs_channel_create(nic, error);
    if (!context->channel)
        return -1;
    context->base.event_fd = tw_events_join((int[]){context->channel->fd, nic->events.fault_fd}, 2);
    if (context->base.event_fd < 0)
        return tw_fail_errno(error, "cannot watch the completions of %s", nic->device.name);
    return 0;
}

/* Takes a context at any stage of its opening. */
static void context_close(struct tw_mlx5_context *base)
{
    struct tw_mlx5_verbs_context *context = tw_mlx5_verbs_context_of(base);

    if (base->event_fd >= 0)
        close(base->event_fd);
    if (context->channel)
        ibv_destroy_comp_channel(context->channel);
    if (context->domain)
        ibv_dealloc_pd(context->domain);
    if (context->thread_domain)
        ibv_dealloc_td(context->thread_domain);
    free(context);
}

static bool context_step(struct tw_mlx5_context *base)
{
    base->fault = tw_verbs_events_fault(&tw_mlx5_verbs_context_of(base)->nic->events);
    return false;
}

static void destroy_sq(struct tw_mlx5_context *base TW_UNUSED, struct tw_mlx5_sq *sq)
{
    struct tw_mlx5_verbs_sq *handle = sq->handle;

    handle->destroy(handle);
}

#define COMMON_OPS                                                                                 \
    .close = context_close, .step = context_step, .arm = tw_mlx5_verbs_arm,                        \
    .route = tw_mlx5_verbs_route, .create_cq = tw_mlx5_verbs_create_cq,                            \
    .destroy_cq = tw_mlx5_verbs_destroy_cq, .create_initiator = tw_mlx5_verbs_create_initiator,    \
    .reset_initiator = tw_mlx5_verbs_reset_initiator, .destroy_sq = destroy_sq

static const struct tw_mlx5_context_ops nic_matching_ops = {
    COMMON_OPS,
    .create_srq = tw_mlx5_devx_create_srq,
    .destroy_srq = tw_mlx5_devx_destroy_srq,
    .create_command_queue = tw_mlx5_devx_create_command_queue,
    .create_target = tw_mlx5_devx_create_target,
    .modify_target = tw_mlx5_devx_modify_target,
    .destroy_target = tw_mlx5_devx_destroy_target,
};

/* Without a list there is no command queue. */
static const struct tw_mlx5_context_ops host_matching_ops = {
    COMMON_OPS,
    .create_srq = tw_mlx5_verbs_create_srq,
    .destroy_srq = tw_mlx5_verbs_destroy_srq,
    .create_target = tw_mlx5_verbs_create_target,
    .modify_target = tw_mlx5_verbs_modify_target,
    .destroy_target = tw_mlx5_verbs_destroy_target,
};

struct tw_mlx5_context *tw_mlx5_verbs_open_context(struct tw_mlx5_device *device, unsigned tags,
                                                   struct tw_error *error)
{
    struct tw_mlx5_verbs_context *context = tw_allocate(sizeof(*context), error);

    if (!context)
        return NULL;
    context->nic = tw_verbs_nic_of(&device->base);
    context->device = tw_container_of(device, struct tw_mlx5_verbs_device, base);

    const struct tw_verbs_port *port = &context->nic->port;
    const unsigned max_tags = tw_min(tags, context->device->max_tags);

    context->base = (struct tw_mlx5_context){
        .ops = max_tags > 0 ? &nic_matching_ops : &host_matching_ops,
        .location = {.gid = port->gid.gid, .lid = htobe16(port->ethernet ? 0 : port->attr.lid)},
        .max_tags = max_tags,
        .av_size = port->global || !context->device->has_compact_av ? sizeof(struct mlx5_wqe_av)
                                                                    : TW_MLX5_AV_COMPACT,
        .buffer_budget = tw_locked_memory_limit() / 4,
        .may_reorder = context->device->may_reorder,
        .routes_by_gid = port->global,
        .has_atomics = context->device->has_atomics,
        .event_fd = -1,
    };
    if (open_domain(context, error) || open_events(context, error)) {
        context_close(&context->base);
        return NULL;
    }
    return &context->base;
}
