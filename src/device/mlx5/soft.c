/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates mlx5 queues on the software NIC, as the kernel does on a real one. */

#include "device/mlx5/soft.h"

#include "device/soft.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define MAX_TAGS 16383

/* One allocation: the model's object, then the doorbell record, then the ring. */
struct queue {
    union {
        struct sn_mlx5_cq cq;
        struct sn_mlx5_rq rq;
        struct sn_mlx5_qp qp;
    };
    __be32 record[2];
    _Alignas(TW_CACHE_LINE) uint8_t ring[];
};

static struct queue *allocate_queue(size_t ring_size, struct tw_error *error)
{
    return tw_allocate(sizeof(struct queue) + ring_size, error);
}

static unsigned slots_for(unsigned tags)
{
    return tags ? tw_power_of_two_at_least(tw_min(tags, MAX_TAGS) + 1) : 0;
}

TW_FLATTEN static bool step(struct tw_mlx5_context *context)
{
    return sn_port_step(&tw_mlx5_soft_nic(context)->port);
}

static bool arm(struct tw_mlx5_context *context, struct tw_mlx5_cq *const *cqs, unsigned count)
{
    struct sn_port *port = &tw_mlx5_soft_nic(context)->port;

    if (sn_port_linger(port) || !sn_port_arm(port))
        return false;
    for (unsigned i = 0; i < count; i++)
        ((struct sn_mlx5_cq *)cqs[i]->handle)->arming = SN_MLX5_ARMED;
    return true;
}

static int route(struct tw_mlx5_context *context, const struct tw_mlx5_location *to,
                 uint32_t target, struct mlx5_wqe_av *av, struct tw_error *error)
{
    *av = (struct mlx5_wqe_av){.rlid = to->lid};
    return tw_soft_reach(&tw_mlx5_soft_nic(context)->port,
                         sn_address_node(be16toh(to->lid), target), error);
}

static bool has_gone(struct tw_mlx5_context *context, const struct mlx5_wqe_av *av)
{
    struct tw_error error;
    struct sn_peer *peer =
        sn_peer_get(&tw_mlx5_soft_nic(context)->port,
                    sn_address_node(be16toh(av->rlid), be32toh(av->dqp_dct)), &error);

    if (!peer)
        return error.code == ENOENT;
    const bool is_live = sn_peer_is_live(peer);

    sn_peer_put(peer);
    return !is_live;
}

static int create_cq(struct tw_mlx5_context *context, unsigned depth, struct tw_mlx5_cq *cq,
                     struct tw_error *error)
{
    struct queue *queue = allocate_queue(depth * sizeof(*cq->ring), error);

    if (!queue)
        return -1;
    const struct sn_mlx5_cq_attr attr = {.ring = queue->ring,
                                         .depth = depth,
                                         .entry_size = sizeof(*cq->ring),
                                         .record = queue->record};
    if (sn_mlx5_cq_init(&queue->cq, tw_mlx5_soft_nic(context), &attr, error)) {
        free(queue);
        return -1;
    }
    *cq = (struct tw_mlx5_cq){
        .ring = (void *)queue->ring, .depth = depth, .record = queue->record, .handle = queue};
    tw_mlx5_cq_format(cq);
    return 0;
}

static void destroy_cq(TW_UNUSED struct tw_mlx5_context *context, struct tw_mlx5_cq *cq)
{
    free(cq->handle);
}

static int create_srq(struct tw_mlx5_context *context, unsigned depth, unsigned tags,
                      struct tw_mlx5_cq *cq, struct tw_mlx5_srq *srq, struct tw_error *error)
{
    const uint32_t stride = sizeof(struct tw_mlx5_srq_wqe);
    struct queue *queue = allocate_queue(depth * stride, error);

    if (!queue)
        return -1;
    const struct sn_mlx5_rq_attr attr = {
        .ring = queue->ring,
        .depth = depth,
        .stride = stride,
        .record = queue->record,
        .pd = TW_SOFT_PD,
        .is_linked = true,
        .list_slots = slots_for(tags),
        .cq = cq->handle,
    };
    if (sn_mlx5_rq_init(&queue->rq, tw_mlx5_soft_nic(context), &attr, error)) {
        free(queue);
        return -1;
    }
    *srq = (struct tw_mlx5_srq){.ring = queue->ring,
                                .depth = depth,
                                .stride = stride,
                                .record = queue->record,
                                .handle = queue};
    return 0;
}

static void destroy_srq(TW_UNUSED struct tw_mlx5_context *context, struct tw_mlx5_srq *srq)
{
    sn_mlx5_rq_destroy(srq->handle);
    free(srq->handle);
}

static struct queue *create_qp(struct tw_mlx5_context *context, struct sn_mlx5_qp_attr attr,
                               struct tw_error *error)
{
    struct queue *queue = allocate_queue((size_t)attr.sq_depth * MLX5_SEND_WQE_BB, error);

    if (!queue)
        return NULL;
    attr.pd = TW_SOFT_PD;
    attr.sq_ring = queue->ring;
    attr.sq_record = &queue->record[MLX5_SND_DBR];
    if (sn_mlx5_qp_init(&queue->qp, tw_mlx5_soft_nic(context), &attr, error)) {
        free(queue);
        return NULL;
    }
    return queue;
}

static void destroy_qp(TW_UNUSED struct tw_mlx5_context *context, void *handle)
{
    sn_mlx5_qp_destroy(handle);
    free(handle);
}

static int make_ready(TW_UNUSED struct tw_mlx5_context *context, struct tw_mlx5_sq *sq,
                      struct tw_error *error)
{
    static const enum ibv_qp_state states[] = {IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR,
                                               IBV_QPS_RTS};

    sq->record[MLX5_SND_DBR] = 0;
    for (size_t i = 0; i < TW_COUNT(states); i++)
        if (sn_mlx5_qp_modify(sq->handle, states[i], error))
            return -1;
    return 0;
}

/* As on a NIC, a doorbell only names the queue. The model reads the record and the ring. */
static void ring_initiator(void *handle, TW_UNUSED const void *wqe, TW_UNUSED unsigned blocks)
{
    sn_mlx5_initiator_doorbell(handle);
}

static void ring_commands(void *handle, TW_UNUSED const void *wqe, TW_UNUSED unsigned blocks)
{
    sn_mlx5_command_doorbell(handle);
}

static int create_sq(struct tw_mlx5_context *context, struct sn_mlx5_qp_attr attr,
                     struct tw_mlx5_sq *sq, struct tw_error *error)
{
    struct queue *queue = create_qp(context, attr, error);

    if (!queue)
        return -1;
    *sq = (struct tw_mlx5_sq){.ring = queue->ring,
                              .depth = attr.sq_depth,
                              .qpn = queue->qp.qpn,
                              .record = queue->record,
                              .doorbell = attr.type == SN_MLX5_DCI ? ring_initiator : ring_commands,
                              .handle = queue};
    if (make_ready(context, sq, error)) {
        destroy_qp(context, queue);
        return -1;
    }
    return 0;
}

static int create_command_queue(struct tw_mlx5_context *context, unsigned depth,
                                struct tw_mlx5_srq *srq, struct tw_mlx5_cq *cq,
                                struct tw_mlx5_sq *sq, struct tw_error *error)
{
    return create_sq(
        context,
        (struct sn_mlx5_qp_attr){
            .type = SN_MLX5_RC, .sq_depth = depth, .send_cq = cq->handle, .rq = srq->handle},
        sq, error);
}

static int create_initiator(struct tw_mlx5_context *context, unsigned depth, struct tw_mlx5_cq *cq,
                            struct tw_mlx5_sq *sq, struct tw_error *error)
{
    return create_sq(context,
                     (struct sn_mlx5_qp_attr){.type = SN_MLX5_DCI,
                                              .sq_depth = depth,
                                              .send_cq = cq->handle,
                                              .reads_at_doorbell = true},
                     sq, error);
}

static void destroy_sq(struct tw_mlx5_context *context, struct tw_mlx5_sq *sq)
{
    destroy_qp(context, sq->handle);
}

static void *create_target(struct tw_mlx5_context *context, const struct tw_mlx5_target_attr *attr,
                           struct tw_error *error)
{
    const struct sn_mlx5_qp_attr target = {
        .type = SN_MLX5_DCT,
        .recv_cq = attr->cq->handle,
        .rq = attr->srq->handle,
        .access = TW_SOFT_REMOTE_ACCESS,
        .key = attr->access_key,
        .inline_scatter = 32,
        .offloads_rndv = true,
    };

    return create_qp(context, target, error);
}

static int modify_target(TW_UNUSED struct tw_mlx5_context *context, void *target,
                         enum ibv_qp_state state, uint32_t *number, struct tw_error *error)
{
    struct sn_mlx5_qp *qp = target;

    if (sn_mlx5_qp_modify(qp, state, error))
        return -1;
    if (state == IBV_QPS_RTR)
        *number = qp->qpn;
    return 0;
}

static void close_context(struct tw_mlx5_context *context)
{
    sn_port_close(&tw_mlx5_soft_nic(context)->port);
    free(context);
}

static void print_counters(struct tw_mlx5_context *context, FILE *out)
{
    fprintf(out, " assisted=%" PRIu64, tw_mlx5_soft_nic(context)->counters.assisted);
}

static const struct tw_mlx5_context_ops context_ops = {
    .close = close_context,
    .print_counters = print_counters,
    .step = step,
    .arm = arm,
    .route = route,
    .has_gone = has_gone,
    .create_cq = create_cq,
    .destroy_cq = destroy_cq,
    .create_srq = create_srq,
    .destroy_srq = destroy_srq,
    .create_command_queue = create_command_queue,
    .create_initiator = create_initiator,
    .reset_initiator = make_ready,
    .destroy_sq = destroy_sq,
    .create_target = create_target,
    .modify_target = modify_target,
    .destroy_target = destroy_qp,
};

static struct tw_mlx5_context *open_context(struct tw_mlx5_device *device, unsigned tags,
                                            struct tw_error *error)
{
    struct tw_mlx5_soft_context *context = tw_allocate(sizeof(*context), error);

    if (!context)
        return NULL;
    struct sn_port_attr attr = tw_soft_port_attr(&device->base, &context->base.fault);

    attr.list_slots = slots_for(tags);
    if (sn_mlx5_open(&context->nic, &attr, error)) {
        free(context);
        return NULL;
    }
    context->base = (struct tw_mlx5_context){
        .ops = &context_ops,
        .location.lid = htobe16(sn_node_lid(context->nic.port.node)),
        .max_tags = MAX_TAGS,
        .has_atomics = true,
        .av_size = TW_MLX5_AV_COMPACT,
        .path_bytes = SN_SURE_BYTES,
        .path_messages = SN_SURE_CELLS,
        .reads_at_doorbell = true,
        .has_known_rules = true,
        .needs_polling = true,
        .event_fd = sn_port_wake_fd(&context->nic.port),
    };
    return &context->base;
}

static int init(struct tw_device *base, TW_UNUSED const struct tw_device_settings *settings,
                TW_UNUSED struct tw_error *error)
{
    tw_container_of(base, struct tw_mlx5_device, base)->open_context = open_context;
    return 0;
}

static void describe(TW_UNUSED struct tw_device *base, FILE *out)
{
    fprintf(out, "  tag list: up to %d entries, with rendezvous by the NIC\n", MAX_TAGS);
}

const struct tw_soft_family tw_mlx5_soft_family = {
    .name = "soft-mlx5",
    .family = TW_FAMILY_MLX5,
    .longest_send = SN_LONGEST_SURE_SEND,
    .best_send = SN_MAX_FRAGMENT,
    .device_size = sizeof(struct tw_mlx5_device),
    .init = init,
    .describe = describe,
};
