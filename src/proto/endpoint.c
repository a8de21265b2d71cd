/* SPDX-License-Identifier: BSD-3-Clause */
/* An endpoint's life: opening, flushing, failing and closing. */

#include "proto/request.h"

#include <errno.h>

void tw_endpoint_init(struct tw_endpoint *endpoint, struct tw_peer *peer)
{
    *endpoint =
        (struct tw_endpoint){.peer = peer, .routine_below = peer->port->transport->max_short + 1};
    ucs_list_head_init(&endpoint->waiting_link);
    ucs_list_head_init(&endpoint->link);
}

int tw_endpoint_open(struct tw_endpoint *endpoint, struct tw_transport *transport,
                     const void *address, struct tw_error *error)
{
    const size_t own_size = transport->max_payload + TW_HEADER_SIZE;
    __be32 size;

    memcpy(&size, (const char *)address + transport->port->address_length, sizeof(size));
    if (be32toh(size) != own_size)
        return tw_fail(
            error, EINVAL,
            "the peer's UCX_TAGWIRE_SEG_SIZE is %u, and this one is %zu; they must be the same",
            be32toh(size), own_size);

    struct tw_peer *peer = transport->port->ops->get_peer(transport->port, address, error);
    if (!peer)
        return -1;
    tw_endpoint_init(endpoint, peer);
    if (transport->callbacks.receives_within_sends && transport->port->ops->send_to_self &&
        tw_endpoint_leads_to(endpoint, transport->port->address))
        endpoint->routine_below = 0;
    ucs_list_add_tail(&transport->endpoints, &endpoint->link);
    return 0;
}

void tw_endpoint_close(struct tw_endpoint *endpoint)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);

    if (transport->dispatching == endpoint)
        transport->dispatching = NULL;
    if (transport->ending == endpoint)
        transport->ending = NULL;
    if (!ucs_list_is_empty(&endpoint->link) || endpoint->failure_reported)
        tw_rndv_sends_end(endpoint, UCS_OK);
    tw_pending_purge(endpoint, NULL, NULL);
    ucs_list_del(&endpoint->link);
    tw_peer_release(endpoint->peer);
}

bool tw_endpoint_leads_to(const struct tw_endpoint *endpoint, const void *address)
{
    return endpoint->peer->port->ops->has_address(endpoint->peer, address);
}

/* Only a user's endpoint whose failure has not been reported is in a list. */
static void schedule_report(struct tw_endpoint *endpoint)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);

    if (ucs_list_is_empty(&endpoint->link))
        return;
    ucs_list_del(&endpoint->link);
    ucs_list_add_tail(&transport->failed, &endpoint->link);
    tw_transport_defer(transport);
}

TW_COLD ucs_status_t tw_endpoint_refused(struct tw_endpoint *endpoint, ucs_status_t status)
{
    if (status == UCS_ERR_NO_RESOURCE || endpoint->peer->status == UCS_OK)
        return status;
    schedule_report(endpoint);
    /* A pending request stays queued for the error handler to purge. */
    return tw_endpoint_transport(endpoint)->dispatching == endpoint &&
                   !ucs_list_is_empty(&endpoint->link)
               ? UCS_ERR_NO_RESOURCE
               : status;
}

void tw_transport_peer_failed(struct tw_transport *transport, struct tw_peer *peer)
{
    struct tw_endpoint *endpoint;
    struct tw_endpoint *next;

    ucs_list_for_each_safe (endpoint, next, &transport->endpoints, link)
        if (endpoint->peer == peer)
            schedule_report(endpoint);
}

/* False if a completion has closed the endpoint. */
static bool end_rendezvous(struct tw_endpoint *endpoint, ucs_status_t status)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);

    transport->ending = endpoint;
    tw_rndv_sends_end(endpoint, status);
    const bool is_open = transport->ending != NULL;
    transport->ending = NULL;
    return is_open;
}

unsigned tw_endpoints_report_failures(struct tw_transport *transport)
{
    unsigned count = 0;

    for (; !ucs_list_is_empty(&transport->failed); count++) {
        struct tw_endpoint *endpoint =
            ucs_list_extract_head(&transport->failed, struct tw_endpoint, link);
        const ucs_status_t status = endpoint->peer->status;

        ucs_list_head_init(&endpoint->link);
        endpoint->failure_reported = true;
        if (end_rendezvous(endpoint, status))
            transport->callbacks.endpoint_failed(transport->callbacks.argument, endpoint, status);
    }
    return count;
}

ucs_status_t tw_endpoint_flush(struct tw_endpoint *endpoint, unsigned flags,
                               uct_completion_t *completion)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);
    struct tw_request *request = NULL;

    if (flags & UCT_FLUSH_FLAG_CANCEL) {
        tw_pending_purge(endpoint, NULL, NULL);
        if (!end_rendezvous(endpoint, UCS_ERR_CANCELED))
            return UCS_OK;
    }
    if (!tw_endpoint_pass_gate(endpoint))
        return UCS_ERR_NO_RESOURCE;
    if (completion && !(request = tw_request_get(&transport->requests, completion)))
        return UCS_ERR_NO_MEMORY;

    const ucs_status_t status =
        transport->port->ops->flush(endpoint->peer, request ? &request->op : NULL);
    if (request && status != UCS_INPROGRESS)
        tw_pool_put(&transport->requests, &request->item);
    if (!UCS_STATUS_IS_ERR(status))
        return status;
    return flags & UCT_FLUSH_FLAG_CANCEL && status != UCS_ERR_NO_RESOURCE
               ? UCS_OK
               : tw_endpoint_refused(endpoint, status);
}

ucs_status_t tw_endpoint_check(struct tw_endpoint *endpoint)
{
    const ucs_status_t status = endpoint->peer->port->ops->check(endpoint->peer);

    /*
     * A failure goes to the handler. If the port is full, the requests that fill it will find out.
     */
    if (status != UCS_OK)
        tw_endpoint_refused(endpoint, status);
    return UCS_OK;
}
