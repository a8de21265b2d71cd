/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and destroys what a connection needs of the device, under the manager's lock. */

#include "hns/port.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#define FIRST_CQ_USERS 4

static struct tw_hns_port *port_of(const struct tw_hns_peer *peer)
{
    return tw_hns_port_of(peer->base.port);
}

/*
 * A CQ has room for every WQE of its QPs, so it cannot overrun. Each serves four times as many as
 * the one before: a small job has one small CQ, and a large one still few to poll.
 */
static struct tw_hns_cq *find_cq(struct tw_hns_port *port, size_t share, struct tw_error *error)
{
    struct tw_hns_context *context = port->context;
    const unsigned count = port->cq_count;

    for (unsigned i = 0; i < count; i++)
        if (port->cq_promised[i] + share <= port->cqs[i].depth)
            return &port->cqs[i];

    const size_t depth = tw_min(count ? 4 * (size_t)port->cqs[count - 1].depth
                                      : tw_power_of_two_at_least(FIRST_CQ_USERS * share),
                                context->max_cq_depth);
    if (count == TW_HNS_MAX_CQS || depth < share) {
        tw_error_set(error, ENOMEM,
                     "the CQs of %s have no room for another connection; lower "
                     "UCX_TAGWIRE_TX_QUEUE_LEN or UCX_TAGWIRE_RX_QUEUE_LEN",
                     port->device->name);
        return NULL;
    }
    if (context->ops->create_cq(context, depth, &port->cqs[count], error))
        return NULL;
    return &port->cqs[port->cq_count++];
}

static size_t cq_share(const struct tw_hns_shape *shape)
{
    return shape->sq_depth + shape->rq_depth;
}

static size_t memory_size(const struct tw_hns_peer *peer)
{
    return tw_hns_buffer_offset(peer, peer->qp.shape.rq_depth) + tw_hns_rq_size(&peer->qp.shape);
}

/* Posts the buffers that are not yet in use, up to number END. */
static void post_buffers(struct tw_hns_peer *peer, uint32_t end, bool have_heads, uint32_t lkey)
{
    struct tw_hns_rq *rq = &peer->qp.rq;
    struct tw_hns_head *heads_end = (void *)tw_hns_copy_ring(peer);
    struct tw_hns_segment *shadows = (void *)(peer->memory + tw_hns_buffer_offset(peer, rq->depth));
    const uint32_t size = port_of(peer)->max_message;
    const uint32_t first = have_heads ? tw_min(TW_HNS_HEAD_SIZE, size) : 0;

    for (; peer->buffer_count < end; peer->buffer_count++) {
        const uint32_t i = peer->buffer_count;
        struct tw_hns_head *head = heads_end - (have_heads ? i + 1 : 1);
        const uint8_t *buffer = peer->memory + tw_hns_buffer_offset(peer, i);
        const struct ibv_sge list[] = {{(uintptr_t)head->bytes, first, lkey},
                                       {(uintptr_t)buffer + first, size - first, lkey}};

        tw_hns_rq_post(rq, have_heads ? head->shadow : &shadows[tw_hns_rq_slot(rq, i)], list,
                       TW_COUNT(list));
    }
}

/* Registers the memory from offset START up to buffer END. */
static struct tw_mr *register_buffers(struct tw_hns_peer *peer, size_t start, uint32_t end,
                                      struct tw_error *error)
{
    struct tw_device *device = port_of(peer)->device;

    return device->ops->register_memory(device, peer->memory + start,
                                        tw_hns_buffer_offset(peer, end) - start,
                                        IBV_ACCESS_LOCAL_WRITE, error);
}

static int create_buffers(struct tw_hns_peer *peer, bool is_narrow, struct tw_error *error)
{
    const struct tw_hns_port *port = port_of(peer);
    const uint32_t count = is_narrow ? TW_RC_NARROW_BUFFERS : peer->qp.shape.rq_depth;
    const size_t size = memory_size(peer);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return tw_fail_errno(error, "cannot map %zu bytes of buffers for a connection", size);
    peer->memory = memory;
    peer->mrs[0] = register_buffers(peer, 0, count, error);
    if (!peer->mrs[0])
        return -1;
    peer->copy_lkey = peer->mrs[0]->lkey;
    post_buffers(peer, is_narrow && port->context->path_bytes ? TW_HNS_FEWEST_POSTED : count,
                 is_narrow, peer->copy_lkey);
    tw_rc_credits_grant(&peer->credits, peer->window, port->window_bytes, is_narrow);
    return 0;
}

void tw_hns_queues_fill(struct tw_hns_peer *peer)
{
    post_buffers(peer, TW_RC_NARROW_BUFFERS, true, peer->copy_lkey);
}

int tw_hns_queues_widen(struct tw_hns_peer *peer, struct tw_error *error)
{
    const uint32_t depth = peer->qp.shape.rq_depth;

    tw_hns_queues_fill(peer);
    peer->mrs[1] =
        register_buffers(peer, tw_hns_buffer_offset(peer, TW_RC_NARROW_BUFFERS), depth, error);
    if (!peer->mrs[1])
        return -1;
    post_buffers(peer, depth, false, peer->mrs[1]->lkey);
    tw_rc_credits_grant(&peer->credits, peer->window, port_of(peer)->window_bytes, false);
    return 0;
}

static int create_qp(struct tw_rc_connection *connection, struct tw_error *error)
{
    struct tw_hns_peer *peer = tw_hns_peer_of_connection(connection);
    struct tw_hns_port *port = port_of(peer);
    struct tw_hns_context *context = port->context;
    const bool is_narrow =
        port->qp_count >= TW_HNS_WIDE_STARTS && port->window > TW_RC_NARROW_WINDOW;
    struct tw_hns_shape shape = port->shape;

    if (is_narrow) {
        shape.sq_depth = shape.rq_depth = TW_HNS_MIN_DEPTH;
        shape.rq_segments = TW_HNS_PLAIN_SEGMENTS;
    }
    peer->window = tw_rc_window(shape.rq_depth, port->window);

    struct tw_hns_cq *cq = find_cq(port, cq_share(&shape), error);

    if (!cq || context->ops->create_qp(context, &shape, cq, &peer->qp, error))
        return -1;
    peer->cq = cq;
    port->cq_promised[cq - port->cqs] += cq_share(&shape);
    port->qp_count++;
    if (create_buffers(peer, is_narrow, error))
        return -1;

    connection->own = (struct tw_rc_terms){
        .gid = context->gid,
        .qpn = htobe32(peer->qp.sq.qpn),
        .credits = htobe32(peer->window),
        .is_narrow = is_narrow,
        .mtu = context->mtu,
    };
    return 0;
}

static int connect_qp(struct tw_rc_connection *connection, struct tw_error *error)
{
    struct tw_hns_peer *peer = tw_hns_peer_of_connection(connection);
    struct tw_hns_context *context = port_of(peer)->context;
    const struct tw_hns_path path = {
        .gid = connection->remote.gid,
        .qpn = be32toh(connection->remote.qpn) & TW_HNS_QPN_MASK,
        .mtu = tw_min(connection->remote.mtu, context->mtu),
    };

    peer->is_joined = context->ops->connect_qp(context, &peer->qp, &path, error) == 0;
    return peer->is_joined ? 0 : -1;
}

void tw_hns_queues_destroy(struct tw_hns_peer *peer)
{
    struct tw_hns_port *port = port_of(peer);

    if (peer->cq) {
        port->context->ops->destroy_qp(port->context, &peer->qp);
        tw_hns_cq_clean(peer->cq, peer->qp.sq.qpn);
        port->cq_promised[peer->cq - port->cqs] -= cq_share(&peer->qp.shape);
        port->qp_count--;
    }
    for (size_t i = 0; i < TW_COUNT(peer->mrs) && peer->mrs[i]; i++) {
        port->device->ops->deregister_memory(port->device, peer->mrs[i]);
        peer->mrs[i] = NULL;
    }
    if (peer->memory)
        munmap(peer->memory, memory_size(peer));
    peer->cq = NULL;
    peer->memory = NULL;
}

static struct tw_rc_connection *allocate(struct tw_rc_manager *manager)
{
    struct tw_hns_port *port = tw_container_of(manager, struct tw_hns_port, manager);
    struct tw_hns_peer *peer = calloc(1, sizeof(*peer));

    if (!peer)
        return NULL;
    peer->base.port = &port->base;
    ucs_list_head_init(&peer->link);
    return &peer->connection;
}

static void destroy(struct tw_rc_connection *connection)
{
    struct tw_hns_peer *peer = tw_hns_peer_of_connection(connection);

    tw_hns_queues_destroy(peer);
    free(peer);
}

const struct tw_rc_ops tw_hns_connection_ops = {
    .allocate = allocate,
    .create_qp = create_qp,
    .connect_qp = connect_qp,
    .destroy = destroy,
};
