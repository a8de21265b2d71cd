/* SPDX-License-Identifier: BSD-3-Clause */
/* The receiver's side of a rendezvous that the NIC did not finish: a read, then the FIN. */

#include "base/clock.h"
#include "port/log.h"
#include "proto/receive.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A shortage that lasts, as under ulimit -v, ends in an error and not in a silent wait. */
#define MEMORY_PATIENCE (10 * TW_SECOND)

/*
 * What a fetch is made from. While there is no memory, this is kept in the receive's bounce buffer.
 */
struct start {
    struct tw_rndv_request request;
    void *source;
    struct tw_peer *peer; /* referenced, or NULL */
    uint64_t deadline;    /* 0 until memory has been short */
};
_Static_assert(sizeof(struct start) <= TW_SOFTWARE_RNDV_MAX, "it fits the bounce buffer");

struct fetch {
    struct tw_op op;
    uct_pending_req_t pending;
    struct tw_endpoint endpoint;
    ucs_list_link_t link;
    struct tw_user_receive *receive;
    struct tw_mr *mr; /* the read's own key, or NULL */
    struct tw_rndv_request request;
    bool needs_only_fin;
};

bool tw_rndv_request_read(struct tw_rndv_request *request, const struct tw_port *port,
                          const struct tw_message *message)
{
    if (message->length < offsetof(struct tw_rndv_request, rest) + port->return_address_length ||
        message->length > sizeof(*request))
        return false;
    memcpy(request, message->data, message->length);
    return true;
}

static void drop_key(struct fetch *fetch)
{
    struct tw_device *device = tw_endpoint_transport(&fetch->endpoint)->device;

    if (fetch->mr)
        device->ops->deregister_memory(device, fetch->mr);
    fetch->mr = NULL;
}

static void destroy(struct fetch *fetch)
{
    drop_key(fetch);
    ucs_list_del(&fetch->link);
    tw_endpoint_close(&fetch->endpoint);
    free(fetch);
}

static void finish(struct fetch *fetch, ucs_status_t status)
{
    struct tw_transport *transport = tw_endpoint_transport(&fetch->endpoint);
    struct tw_user_receive *receive = fetch->receive;
    const size_t length = be32toh(fetch->request.rvh.len);

    destroy(fetch);
    tw_receive_land(transport, receive, length, status);
}

/*
 * A forced cancel can stop a posted read only by deregistering its key. So where keys are cheap,
 * each read gets a key of its own.
 */
static uint32_t key_for_read(struct fetch *fetch, size_t length)
{
    struct tw_device *device = tw_endpoint_transport(&fetch->endpoint)->device;
    const struct tw_receive *buffer = &fetch->receive->base;
    struct tw_error error;

    if (device->capabilities.has_cheap_keys)
        fetch->mr = device->ops->register_memory(device, buffer->buffer, length,
                                                 IBV_ACCESS_LOCAL_WRITE, &error);
    return fetch->mr ? fetch->mr->lkey : buffer->lkey;
}

static void post_read(struct fetch *fetch)
{
    const struct ibv_rvh *rvh = &fetch->request.rvh;
    const uint32_t length = be32toh(rvh->len);
    const struct ibv_sge sge = {(uintptr_t)fetch->receive->base.buffer, length,
                                key_for_read(fetch, length)};
    struct tw_peer *peer = fetch->endpoint.peer;

    peer->port->ops->read(peer,
                          &(struct tw_data){.sges = &sge, .sge_count = 1, .length = sge.length},
                          be64toh(rvh->va), be32toh(rvh->rkey), &fetch->op);
}

static void post_fin(struct fetch *fetch)
{
    const size_t length = offsetof(struct tw_rndv_request, rest);
    struct tw_peer *peer = fetch->endpoint.peer;

    fetch->request.tmh.opcode = IBV_TMH_FIN;
    peer->port->ops->send(peer, &tw_data_copied(&fetch->request, length), NULL, NULL);
}

static ucs_status_t advance(uct_pending_req_t *pending)
{
    struct fetch *fetch = tw_container_of(pending, struct fetch, pending);
    const ucs_status_t status = tw_endpoint_reserve(&fetch->endpoint, TW_BEHIND_NOTHING);

    if (status == UCS_ERR_NO_RESOURCE)
        return status;
    if (status == UCS_OK && !fetch->needs_only_fin) {
        post_read(fetch);
        return UCS_OK;
    }
    /* The FIN goes first: once the receive has completed, its program may make no more calls. */
    if (status == UCS_OK)
        post_fin(fetch);
    finish(fetch, fetch->needs_only_fin ? UCS_OK : status);
    return UCS_OK;
}

static void advance_or_queue(struct fetch *fetch)
{
    if (advance(&fetch->pending) == UCS_ERR_NO_RESOURCE)
        tw_pending_add(&fetch->endpoint, &fetch->pending);
}

static void read_done(struct tw_op *op, ucs_status_t status)
{
    struct fetch *fetch = tw_container_of(op, struct fetch, op);

    if (!fetch->receive) {
        free(fetch);
    } else if (status != UCS_OK) {
        finish(fetch, status);
    } else {
        fetch->needs_only_fin = true;
        advance_or_queue(fetch);
    }
}

TW_COLD static void give_up(struct tw_transport *transport, struct tw_user_receive *receive,
                            const struct tw_error *error)
{
    tw_log_error("cannot answer a rendezvous: %s", error->text);
    tw_receive_land(transport, receive, 0, UCS_ERR_IO_ERROR);
}

TW_COLD static void postpone_or_give_up(struct tw_transport *transport,
                                        struct tw_user_receive *receive, struct start *start,
                                        const struct tw_error *error)
{
    const uint64_t now = tw_now();

    start->deadline = start->deadline ?: now + MEMORY_PATIENCE;
    if (error->code == ENOMEM && now < start->deadline) {
        memcpy(receive->bounce, start, sizeof(*start));
        ucs_list_add_tail(&transport->postponed, &receive->base.match.link);
        tw_transport_defer(transport);
        return;
    }
    if (start->peer)
        tw_peer_release(start->peer);
    give_up(transport, receive, error);
}

static struct fetch *allocate(struct tw_port *port, struct start *start, struct tw_error *error)
{
    if (!start->peer &&
        !(start->peer = port->ops->reply_peer(port, start->source, start->request.rest, error)))
        return NULL;
    struct fetch *fetch = malloc(sizeof(*fetch));

    if (!fetch)
        tw_error_set_errno(error, "cannot allocate its state");
    return fetch;
}

static void try_start(struct tw_transport *transport, struct tw_user_receive *receive,
                      struct start *start)
{
    const size_t length = be32toh(start->request.rvh.len);
    struct tw_error error;
    struct fetch *fetch = allocate(transport->port, start, &error);

    if (!fetch) {
        postpone_or_give_up(transport, receive, start, &error);
        return;
    }
    fetch->op.done = read_done;
    fetch->pending.func = advance;
    fetch->receive = receive;
    fetch->mr = NULL;
    fetch->request = start->request;
    /* The read is left out for a message that is empty, too long or no longer wanted. */
    fetch->needs_only_fin = length == 0 || length > receive->length || !receive->context;
    tw_endpoint_init(&fetch->endpoint, start->peer);
    ucs_list_add_tail(&transport->fetches, &fetch->link);
    advance_or_queue(fetch);
}

TW_NOINLINE void tw_fetch_start(struct tw_transport *transport, struct tw_user_receive *receive,
                                const struct tw_message *message)
{
    struct start start = {.source = message->source};
    struct tw_error error;

    if (tw_rndv_request_read(&start.request, transport->port, message)) {
        try_start(transport, receive, &start);
    } else {
        tw_error_set(&error, 0, "its request has %u bytes", message->length);
        give_up(transport, receive, &error);
    }
}

static struct tw_user_receive *take_postponed(struct tw_transport *transport, struct start *start)
{
    struct tw_user_receive *receive =
        ucs_list_extract_head(&transport->postponed, struct tw_user_receive, base.match.link);

    memcpy(start, receive->bounce, sizeof(*start));
    return receive;
}

void tw_fetches_resume(struct tw_transport *transport)
{
    struct start start;

    for (size_t count = ucs_list_length(&transport->postponed); count > 0; count--)
        try_start(transport, take_postponed(transport, &start), &start);
}

void tw_fetch_disown(struct tw_transport *transport, const struct tw_user_receive *receive)
{
    struct fetch *fetch;

    ucs_list_for_each (fetch, &transport->fetches, link) {
        if (fetch->receive != receive)
            continue;
        fetch->needs_only_fin = true; /* a read that still waits for its turn is left out */
        drop_key(fetch);
    }
}

void tw_fetches_discard(struct tw_transport *transport)
{
    struct fetch *fetch;
    struct fetch *next;

    for (struct start start; !ucs_list_is_empty(&transport->postponed);) {
        take_postponed(transport, &start);
        if (start.peer)
            tw_peer_release(start.peer);
    }
    ucs_list_for_each_safe (fetch, next, &transport->fetches, link) {
        const bool is_reading = !fetch->endpoint.first_pending;

        drop_key(fetch);
        tw_endpoint_close(&fetch->endpoint);
        fetch->receive = NULL;
        if (!is_reading) /* otherwise the port still has its op */
            free(fetch);
    }
}
