/* SPDX-License-Identifier: BSD-3-Clause */
/* One iface's share of a ConnectX-3: its UDP port, its completion queues, and sleeping on them. */

#include "device/mlx4/verbs.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

struct cq {
    struct ibv_cq *verbs;
    uint32_t number;
    unsigned sequence; /* lets the NIC tell a new arming from one that it has answered */
    uint8_t *uar;
};

struct ibv_cq *tw_mlx4_verbs_cq(const struct tw_mlx4_cq *cq)
{
    return ((const struct cq *)cq->handle)->verbs;
}

static int create_cq(struct tw_mlx4_context *base, unsigned depth, struct tw_mlx4_cq *cq,
                     struct tw_error *error)
{
    const struct tw_mlx4_verbs_context *context = tw_mlx4_verbs_of(base);
    struct cq *handle = tw_allocate(sizeof(*handle), error);

    if (!handle)
        return -1;

    /* libmlx4 adds one entry. */
    struct ibv_cq *verbs = ibv_create_cq(context->nic->context, (int)depth - 1, &handle->sequence,
                                         context->channel, 0);
    struct mlx4dv_cq exposed = {.comp_mask = MLX4DV_CQ_MASK_UAR};

    if (!verbs) {
        tw_mlx4_verbs_fail(context->nic, "a CQ", error);
        free(handle);
        return -1;
    }
    mlx4dv_init_obj(&(struct mlx4dv_obj){.cq = {verbs, &exposed}}, MLX4DV_OBJ_CQ);
    *handle = (struct cq){verbs, exposed.cqn, exposed.arm_sn, exposed.cq_uar};
    *cq = (struct tw_mlx4_cq){.ring = exposed.buf.buf,
                              .depth = exposed.cqe_cnt,
                              .entry_size = exposed.cqe_size,
                              .record = exposed.set_ci_db,
                              .handle = handle};
    return 0;
}

static void destroy_cq(TW_UNUSED struct tw_mlx4_context *context, struct tw_mlx4_cq *cq)
{
    ibv_destroy_cq(tw_mlx4_verbs_cq(cq));
    free(cq->handle);
}

static bool step(struct tw_mlx4_context *base)
{
    base->fault = tw_verbs_events_fault(&tw_mlx4_verbs_of(base)->nic->events);
    return false;
}

/* ibv_req_notify_cq would give the NIC libmlx4's count of consumed entries, which stays 0. */
static bool arm(struct tw_mlx4_context *base, struct tw_mlx4_cq *cq)
{
    const struct cq *handle = cq->handle;

    tw_verbs_channel_take_events(tw_mlx4_verbs_of(base)->channel);
    tw_mlx4_cq_arm(cq, handle->uar, handle->number, handle->sequence);
    return true;
}

/* Takes a context at any stage of its opening. */
static void close_context(struct tw_mlx4_context *base)
{
    struct tw_mlx4_verbs_context *context = tw_mlx4_verbs_of(base);

    if (context->channel)
        ibv_destroy_comp_channel(context->channel);
    if (context->socket >= 0)
        close(context->socket);
    free(context);
}

static const struct tw_mlx4_context_ops ops = {
    .close = close_context,
    .step = step,
    .arm = arm,
    .create_cq = create_cq,
    .destroy_cq = destroy_cq,
    .create_wq = tw_mlx4_verbs_create_wq,
    .modify_wq = tw_mlx4_verbs_modify_wq,
    .destroy_wq = tw_mlx4_verbs_destroy_wq,
    .create_rss = tw_mlx4_verbs_create_rss,
    .destroy_rss = tw_mlx4_verbs_destroy_rss,
    .create_rule = tw_mlx4_verbs_create_rule,
    .destroy_rule = tw_mlx4_verbs_destroy_rule,
    .create_sq = tw_mlx4_verbs_create_sq,
    .reset_sq = tw_mlx4_verbs_reset_sq,
    .destroy_sq = tw_mlx4_verbs_destroy_sq,
};

/* The socket is never read: the steering rule takes the port's frames before the kernel does. */
static int take_udp_port(struct tw_mlx4_verbs_context *context, __be32 ip, struct tw_error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_addr = {ip ? ip : htobe32(INADDR_LOOPBACK)}};
    socklen_t length = sizeof(address);

    context->socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (context->socket < 0 || bind(context->socket, (struct sockaddr *)&address, length) ||
        getsockname(context->socket, (struct sockaddr *)&address, &length))
        return tw_fail_errno(error, "cannot reserve a UDP port for %s", context->nic->device.name);
    context->base.station.udp_port = address.sin_port;
    return 0;
}

static int open_channel(struct tw_mlx4_verbs_context *context, struct tw_error *error)
{
    context->channel = tw_verbs_channel_create(context->nic, error);
    if (!context->channel)
        return -1;
    context->base.event_fd = context->channel->fd;
    return 0;
}

struct tw_mlx4_context *tw_mlx4_verbs_open_context(struct tw_mlx4_device *base,
                                                   struct tw_error *error)
{
    const struct tw_mlx4_verbs_device *device =
        tw_container_of(base, struct tw_mlx4_verbs_device, base);
    struct tw_mlx4_verbs_context *context = tw_allocate(sizeof(*context), error);

    if (!context)
        return NULL;
    *context = (struct tw_mlx4_verbs_context){
        .base = {.ops = &ops,
                 .station.ip = device->ip ? device->ip : tw_mlx4_link_local_ip(device->mac)},
        .nic = tw_verbs_nic_of(&base->base),
    };
    memcpy(context->base.station.mac, device->mac, ETH_ALEN);
    if (take_udp_port(context, device->ip, error) || open_channel(context, error)) {
        close_context(&context->base);
        return NULL;
    }
    return &context->base;
}
