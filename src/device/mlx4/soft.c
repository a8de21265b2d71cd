/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates mlx4 queues on the software NIC, as the kernel does on a real one. */

#include "device/mlx4/soft.h"

#include "device/soft.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#define FIRST_UDP_PORT 49152
#define UDP_PORTS      16384

/* Few enough that the buffers for them stay in the cache. */
#define BURST 16

struct device {
    struct tw_mlx4_device base;
    char faults[128];
    char capture[PATH_MAX];
};

/* One allocation: the model's object, then the doorbell record, then the ring. */
struct queue {
    union {
        struct sn_mlx4_cq cq;
        struct sn_mlx4_wq wq;
        struct sn_mlx4_sq sq;
    };
    __be32 record[2];
    _Alignas(TW_CACHE_LINE) uint8_t ring[];
};

static struct sn_mlx4 *nic_of(struct tw_mlx4_context *context)
{
    return &tw_mlx4_soft_of(context)->nic;
}

static struct queue *allocate_queue(size_t ring_size, struct tw_error *error)
{
    return tw_allocate(sizeof(struct queue) + ring_size, error);
}

static int discard(void *object)
{
    free(object);
    return -1;
}

static bool step(struct tw_mlx4_context *context)
{
    return sn_mlx4_step_paced(nic_of(context), BURST);
}

/* Only a step writes receive CQEs, so the port's wake-up stands for the CQ's event. */
static bool arm(struct tw_mlx4_context *context, TW_UNUSED struct tw_mlx4_cq *cq)
{
    return sn_port_arm(&nic_of(context)->port);
}

static int create_cq(struct tw_mlx4_context *context, unsigned depth, struct tw_mlx4_cq *cq,
                     struct tw_error *error)
{
    const uint32_t entry_size = sizeof(struct mlx4_cqe);
    struct queue *queue = allocate_queue((size_t)depth * entry_size, error);

    if (!queue || sn_mlx4_cq_init(&queue->cq, nic_of(context),
                                  &(struct sn_mlx4_cq_attr){.ring = queue->ring,
                                                            .depth = depth,
                                                            .entry_size = entry_size,
                                                            .record = queue->record},
                                  error))
        return discard(queue);
    *cq = (struct tw_mlx4_cq){.ring = queue->ring,
                              .depth = depth,
                              .entry_size = entry_size,
                              .record = queue->record,
                              .handle = queue};
    return 0;
}

static void destroy_cq(TW_UNUSED struct tw_mlx4_context *context, struct tw_mlx4_cq *cq)
{
    free(cq->handle);
}

static int create_wq(struct tw_mlx4_context *context, unsigned depth, unsigned log_range,
                     struct tw_mlx4_cq *cq, struct tw_mlx4_wq *wq, struct tw_error *error)
{
    struct queue *queue = allocate_queue(depth * sizeof(*wq->ring), error);

    if (!queue || sn_mlx4_wq_init(&queue->wq, nic_of(context),
                                  &(struct sn_mlx4_wq_attr){.ring = queue->ring,
                                                            .depth = depth,
                                                            .stride = sizeof(*wq->ring),
                                                            .record = queue->record,
                                                            .pd = TW_SOFT_PD,
                                                            .cq = cq->handle},
                                  &tw_mlx4_soft_of(context)->numbering, log_range, error))
        return discard(queue);
    *wq = (struct tw_mlx4_wq){.ring = (void *)queue->ring,
                              .depth = depth,
                              .number = queue->wq.number,
                              .record = queue->record,
                              .handle = queue};
    return 0;
}

static int modify_wq(TW_UNUSED struct tw_mlx4_context *context, struct tw_mlx4_wq *wq,
                     enum ibv_wq_state state, struct tw_error *error)
{
    return sn_mlx4_wq_modify(wq->handle, state, error);
}

static void destroy_wq(struct tw_mlx4_context *context, struct tw_mlx4_wq *wq)
{
    sn_mlx4_wq_destroy(wq->handle, &tw_mlx4_soft_of(context)->numbering);
    free(wq->handle);
}

static void *create_rss(TW_UNUSED struct tw_mlx4_context *context, const struct tw_mlx4_wq *wqs,
                        unsigned count, const uint8_t key[TW_MLX4_RSS_KEY_SIZE], uint64_t fields,
                        struct tw_error *error)
{
    struct sn_mlx4_rss *rss = tw_allocate(sizeof(*rss), error);
    struct sn_mlx4_wq *table[SN_MLX4_MAX_TABLE];

    for (unsigned i = 0; i < tw_min(count, SN_MLX4_MAX_TABLE); i++)
        table[i] = wqs[i].handle;
    if (!rss || sn_mlx4_rss_init(rss, table, count, key, fields, error)) {
        free(rss);
        return NULL;
    }
    rss->is_ready = true;
    return rss;
}

static void destroy_rss(TW_UNUSED struct tw_mlx4_context *context, void *rss)
{
    free(rss);
}

static void *create_rule(struct tw_mlx4_context *context, void *rss, struct tw_error *error)
{
    struct sn_mlx4_rule *rule = tw_allocate(sizeof(*rule), error);

    if (!rule)
        return NULL;
    rule->value = (union sn_mlx4_match){{.protocol = IPPROTO_UDP,
                                         .destination_ip = context->station.ip,
                                         .destination_port = context->station.udp_port}};
    rule->mask = (union sn_mlx4_match){
        {.protocol = UINT16_MAX, .destination_ip = UINT32_MAX, .destination_port = UINT16_MAX}};
    memcpy(rule->value.destination_mac, context->station.mac, ETH_ALEN);
    memset(rule->mask.destination_mac, UINT8_MAX, ETH_ALEN);
    rule->target = rss;
    sn_mlx4_rule_add(nic_of(context), rule);
    return rule;
}

static void destroy_rule(struct tw_mlx4_context *context, void *rule)
{
    sn_mlx4_rule_remove(nic_of(context), rule);
    free(rule);
}

/* Like the register, it says only which queue has work; the model reads the owner bits. */
static void ring_doorbell(void *handle)
{
    sn_mlx4_sq_execute(handle);
}

static int reset_sq(TW_UNUSED struct tw_mlx4_context *context, struct tw_mlx4_sq *sq,
                    TW_UNUSED struct tw_error *error)
{
    sn_mlx4_sq_modify(sq->handle, IBV_QPS_RESET);
    tw_mlx4_sq_format(sq);
    sn_mlx4_sq_modify(sq->handle, IBV_QPS_RTS);
    return 0;
}

static int create_sq(struct tw_mlx4_context *context, const struct ibv_qp_cap *wanted,
                     struct tw_mlx4_cq *cq, struct tw_mlx4_sq *sq, struct tw_error *error)
{
    const struct tw_mlx4_sq_size size = tw_mlx4_sq_size_for(IBV_QPT_RAW_PACKET, wanted);
    struct queue *queue = allocate_queue((size_t)1 << size.log_bb_count << size.log_stride, error);

    if (!queue ||
        sn_mlx4_sq_init(&queue->sq, nic_of(context),
                        &(struct sn_mlx4_sq_attr){.ring = queue->ring,
                                                  .log_bb_count = size.log_bb_count,
                                                  .log_stride = size.log_stride,
                                                  .promised = {.max_send_wr = size.max_wqes,
                                                               .max_send_sge = size.max_gather,
                                                               .max_inline_data = size.max_inline},
                                                  .pd = TW_SOFT_PD,
                                                  .cq = cq->handle},
                        error))
        return discard(queue);
    *sq = (struct tw_mlx4_sq){.ring = queue->ring,
                              .size = size,
                              .qpn = queue->sq.qpn,
                              .doorbell = ring_doorbell,
                              .handle = queue};
    return reset_sq(context, sq, error);
}

static void destroy_sq(TW_UNUSED struct tw_mlx4_context *context, struct tw_mlx4_sq *sq)
{
    sn_mlx4_sq_destroy(sq->handle);
    free(sq->handle);
}

static int route(struct tw_mlx4_context *context, const struct tw_mlx4_station *to,
                 struct tw_error *error)
{
    return tw_soft_reach(&nic_of(context)->port, sn_mlx4_mac_node(to->mac), error);
}

static enum tw_mlx4_presence presence_of(const struct sn_mlx4 *nic, struct sn_peer *peer)
{
    struct sn_link *link = &peer->link;

    if (!sn_peer_was_live_lately(peer))
        return TW_MLX4_UNPLUGGED;
    /* The thread that would wait for such a port may be the one that has to poll it. */
    if (peer->inbox.pid == nic->port.inbox.pid)
        return TW_MLX4_UNKNOWN;
    if (link->stalled)
        return TW_MLX4_AWAY;
    if (!sn_link_has_unconsumed(link, link->tail))
        return TW_MLX4_LISTENING;
    return nic->wire.is_plain && nic->wire.overflows == 0 ? TW_MLX4_AWAY_WITH_ALL : TW_MLX4_AWAY;
}

static enum tw_mlx4_presence presence(struct tw_mlx4_context *context, const uint8_t mac[ETH_ALEN])
{
    struct tw_error error;
    struct sn_peer *peer = sn_peer_get(&nic_of(context)->port, sn_mlx4_mac_node(mac), &error);

    if (!peer)
        return error.code == ENOENT || error.code == ESRCH ? TW_MLX4_UNPLUGGED : TW_MLX4_UNKNOWN;
    const enum tw_mlx4_presence found = presence_of(nic_of(context), peer);
    sn_peer_put(peer);
    return found;
}

static void close_context(struct tw_mlx4_context *context)
{
    sn_mlx4_close(nic_of(context));
    free(context);
}

static const struct tw_mlx4_context_ops context_ops = {
    .close = close_context,
    .step = step,
    .arm = arm,
    .route = route,
    .presence = presence,
    .create_cq = create_cq,
    .destroy_cq = destroy_cq,
    .create_wq = create_wq,
    .modify_wq = modify_wq,
    .destroy_wq = destroy_wq,
    .create_rss = create_rss,
    .destroy_rss = destroy_rss,
    .create_rule = create_rule,
    .destroy_rule = destroy_rule,
    .create_sq = create_sq,
    .reset_sq = reset_sq,
    .destroy_sq = destroy_sq,
};

static struct tw_mlx4_context *open_context(struct tw_mlx4_device *base, struct tw_error *error)
{
    const struct device *device = tw_container_of(base, struct device, base);
    struct tw_mlx4_soft_context *context = tw_allocate(sizeof(*context), error);

    if (!context)
        return NULL;
    const struct sn_port_attr attr = tw_soft_port_attr(&base->base, &context->base.fault);

    if (sn_mlx4_open(
            &context->nic, &attr,
            &(struct sn_mlx4_wire_attr){.faults = device->faults, .capture = device->capture},
            error)) {
        free(context);
        return NULL;
    }
    const struct sn_port *port = &context->nic.port;
    struct tw_mlx4_station *station = &context->base.station;

    context->base.ops = &context_ops;
    context->base.event_fd = sn_port_wake_fd(port);
    sn_mlx4_node_mac(port->node, station->mac);
    station->ip = tw_mlx4_link_local_ip(station->mac);
    station->udp_port = htobe16(FIRST_UDP_PORT + port->identity % UDP_PORTS);
    return &context->base;
}

static const struct tw_mlx4_limits limits = {
    .mtu = SN_MLX4_MTU,
    .max_queues = SN_MLX4_MAX_TABLE,
    .burst = BURST,
    .max_wqes = 1 << SN_MLX4_LOG_MAX_WQES,
    .hash_fields = SN_MLX4_HASH_FIELDS,
};

static int init(struct tw_device *base, const struct tw_device_settings *settings,
                struct tw_error *error)
{
    struct device *device = tw_container_of(base, struct device, base.base);

    base->capabilities.sends_wait_for_receiver = true;
    device->base.limits = limits;
    device->base.open_context = open_context;
    snprintf(device->faults, sizeof(device->faults), "%s", settings->wire_faults ?: "");
    snprintf(device->capture, sizeof(device->capture), "%s", settings->wire_capture ?: "");
    /* A wire that loses frames takes none for certain. */
    device->base.limits.path_bytes = device->faults[0] ? 0 : SN_USUAL_DATA_SIZE;
    return tw_mlx4_keys_init(&device->base, error);
}

static void describe(TW_UNUSED struct tw_device *base, FILE *out)
{
    tw_mlx4_limits_describe(&limits, out);
}

const struct tw_soft_family tw_mlx4_soft_family = {
    .name = "soft-mlx4",
    .family = TW_FAMILY_MLX4,
    .one_sided_needs_calls = true, /* the hosts make and serve every frame */
    .device_size = sizeof(struct device),
    .init = init,
    .describe = describe,
};
