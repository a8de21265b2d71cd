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
static struct tw_hns_cq *find_cq(struct tw_hns_port *port, struct tw_error *error)
{
    struct tw_hns_context *context = port->context;
    const size_t share = port->shape.sq_depth + port->shape.rq_depth;
    const unsigned count = port->cq_count;

    for (unsigned i = 0; i < count; i++)
        if ((port->cq_users[i] + 1) * share <= port->cqs[i].depth)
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

static size_t memory_size(const struct tw_hns_port *port)
{
    return tw_hns_buffer_offset(port, port->shape.rq_depth);
}

static void post_buffer(struct tw_hns_peer *peer, uint32_t index, bool has_head, uint32_t lkey)
{
    const struct tw_hns_port *port = port_of(peer);
    const uintptr_t heads = (uintptr_t)peer->memory + tw_hns_copy_ring_size(&port->shape);
    const uintptr_t buffer = (uintptr_t)peer->memory + tw_hns_buffer_offset(port, index);
    const uint32_t head = has_head ? tw_min(TW_HNS_HEAD_SIZE, port->max_message) : 0;
    const struct ibv_sge list[] = {{heads + (size_t)index * head, head, lkey},
                                   {buffer + head, port->max_message - head, lkey}};

    tw_hns_rq_post(&peer->qp.rq, list, TW_COUNT(list));
}

/* Registers the memory up to buffer END, and posts the buffers from FIRST on. */
static struct tw_mr *add_buffers(struct tw_hns_peer *peer, uint32_t first, uint32_t end,
                                 struct tw_error *error)
{
    const struct tw_hns_port *port = port_of(peer);
    const size_t start = first ? tw_hns_buffer_offset(port, first) : 0;
    struct tw_mr *mr = port->device->ops->register_memory(port->device, peer->memory + start,
                                                          tw_hns_buffer_offset(port, end) - start,
                                                          IBV_ACCESS_LOCAL_WRITE, error);

    for (uint32_t i = first; mr && i < end; i++)
        post_buffer(peer, i, end == TW_RC_NARROW_BUFFERS, mr->lkey);
    return mr;
}

static int create_buffers(struct tw_hns_peer *peer, bool is_narrow, struct tw_error *error)
{
    const struct tw_hns_port *port = port_of(peer);
    const size_t size = memory_size(port);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return tw_fail_errno(error, "cannot map %zu bytes of buffers for a connection", size);
    peer->memory = memory;
    peer->mrs[0] =
        add_buffers(peer, 0, is_narrow ? TW_RC_NARROW_BUFFERS : port->shape.rq_depth, error);
    if (!peer->mrs[0])
        return -1;
    peer->copy_lkey = peer->mrs[0]->lkey;
    tw_rc_credits_grant(&peer->credits, port->window, port->window_bytes, is_narrow);
    return 0;
}

int tw_hns_queues_widen(struct tw_hns_peer *peer, struct tw_error *error)
{
    const struct tw_hns_port *port = port_of(peer);

    peer->mrs[1] = add_buffers(peer, TW_RC_NARROW_BUFFERS, port->shape.rq_depth, error);
    if (!peer->mrs[1])
        return -1;
    tw_rc_credits_grant(&peer->credits, port->window, port->window_bytes, false);
    return 0;
}

static int create_qp(struct tw_rc_connection *connection, struct tw_error *error)
{
    struct tw_hns_peer *peer = tw_hns_peer_of_connection(connection);
    struct tw_hns_port *port = port_of(peer);
    struct tw_hns_context *context = port->context;
    struct tw_hns_cq *cq = find_cq(port, error);
    const bool is_narrow =
        port->qp_count >= TW_HNS_WIDE_STARTS && port->window > TW_RC_NARROW_WINDOW;

    if (!cq || context->ops->create_qp(context, &port->shape, cq, &peer->qp, error))
        return -1;
    peer->cq = cq;
    port->cq_users[cq - port->cqs]++;
    port->qp_count++;
    if (create_buffers(peer, is_narrow, error))
        return -1;

    connection->own = (struct tw_rc_terms){
        .gid = context->gid,
        .qpn = htobe32(peer->qp.sq.qpn),
        .credits = htobe32(port->window),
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
        port->cq_users[peer->cq - port->cqs]--;
        port->qp_count--;
    }
    for (size_t i = 0; i < TW_COUNT(peer->mrs) && peer->mrs[i]; i++) {
        port->device->ops->deregister_memory(port->device, peer->mrs[i]);
        peer->mrs[i] = NULL;
    }
    if (peer->memory)
        munmap(peer->memory, memory_size(port));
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
