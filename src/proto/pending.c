/* SPDX-License-Identifier: BSD-3-Clause */
/* Requests that wait for the port, in order for each endpoint and in turns between them. */

#include "proto/state.h"

#define REQUESTS_PER_TURN 16

/* For the only endpoint that waits. Until its queue is empty, each new send has to join it. */
#define REQUESTS_PER_LONE_TURN 1024

static uct_pending_req_t **next_of(uct_pending_req_t *request)
{
    return (uct_pending_req_t **)request->priv;
}

static void update_gate(struct tw_endpoint *endpoint)
{
    endpoint->gate = endpoint->first_pending ? TW_SEND_GATE_CLOSED : TW_SEND_GATE_OPEN;
}

static void stop_waiting(struct tw_endpoint *endpoint)
{
    ucs_list_del(&endpoint->waiting_link);
    ucs_list_head_init(&endpoint->waiting_link);
}

static void wait_in(ucs_list_link_t *list, struct tw_endpoint *endpoint)
{
    ucs_list_del(&endpoint->waiting_link);
    ucs_list_add_tail(list, &endpoint->waiting_link);
}

void tw_pending_add(struct tw_endpoint *endpoint, uct_pending_req_t *request)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);

    *next_of(request) = NULL;
    *(endpoint->first_pending ? next_of(endpoint->last_pending) : &endpoint->first_pending) =
        request;
    endpoint->last_pending = request;
    update_gate(endpoint);
    if (ucs_list_is_empty(&endpoint->waiting_link))
        wait_in(&transport->waiting, endpoint);
    transport->dispatch_due = transport->has_own_work = true;
}

void tw_pending_purge(struct tw_endpoint *endpoint, uct_pending_purge_callback_t callback,
                      void *argument)
{
    uct_pending_req_t *next = endpoint->first_pending;

    endpoint->first_pending = NULL;
    update_gate(endpoint);
    stop_waiting(endpoint);
    while (next && callback) {
        uct_pending_req_t *request = next;

        next = *next_of(request);
        callback(request, argument);
    }
}

TW_COLD void tw_pending_hold_sends(struct tw_transport *transport, bool holds)
{
    struct tw_endpoint *endpoint;

    ucs_list_for_each (endpoint, &transport->endpoints, link)
        endpoint->gate = holds || endpoint->first_pending ? TW_SEND_GATE_CLOSED : TW_SEND_GATE_OPEN;
}

static void put_back(struct tw_endpoint *endpoint, uct_pending_req_t *request)
{
    if (!endpoint->first_pending)
        endpoint->last_pending = request;
    *next_of(request) = endpoint->first_pending;
    endpoint->first_pending = request;
}

/* Calls the endpoint's first requests. One may close it, which clears transport->dispatching. */
static unsigned take_turn(struct tw_transport *transport, struct tw_endpoint *endpoint,
                          unsigned most)
{
    unsigned count = 0;

    transport->dispatching = endpoint;
    while (count < most && endpoint->first_pending && !endpoint->failure_reported) {
        uct_pending_req_t *request = endpoint->first_pending;

        endpoint->first_pending = *next_of(request);
        /* A request may complete in its call, and its callback must not overtake the next one. */
        endpoint->gate = endpoint->first_pending ? TW_SEND_GATE_ONE : TW_SEND_GATE_OPEN;
        const ucs_status_t status = request->func(request);
        if (!transport->dispatching)
            return count + 1;
        if (status != UCS_OK)
            put_back(endpoint, request);
        update_gate(endpoint);
        if (status != UCS_OK && status != UCS_INPROGRESS)
            break;
        count++;
    }
    return count;
}

TW_NOINLINE unsigned tw_pending_dispatch(struct tw_transport *transport)
{
    ucs_list_link_t unserved;
    ucs_list_link_t served;
    unsigned count = 0;

    ucs_list_head_init(&unserved);
    ucs_list_head_init(&served);
    transport->dispatch_due = false;
    /* Endpoints that begin to wait during this pass have their turn in the next. */
    ucs_list_link_t turns;
    ucs_list_head_init(&turns);
    ucs_list_splice_tail(&turns, &transport->waiting);
    ucs_list_head_init(&transport->waiting);

    const unsigned turn = turns.next == turns.prev ? REQUESTS_PER_LONE_TURN : REQUESTS_PER_TURN;

    while (!ucs_list_is_empty(&turns)) {
        struct tw_endpoint *endpoint = ucs_list_head(&turns, struct tw_endpoint, waiting_link);
        const unsigned sent = take_turn(transport, endpoint, turn);

        count += sent;
        if (!transport->dispatching)
            continue;
        if (endpoint->first_pending && !endpoint->failure_reported)
            wait_in(sent ? &served : &unserved, endpoint);
        else
            stop_waiting(endpoint);
    }
    transport->dispatching = NULL;
    transport->dispatch_due |= count > 0 && !ucs_list_is_empty(&served);

    ucs_list_splice_tail(&unserved, &transport->waiting);
    ucs_list_splice_tail(&unserved, &served);
    ucs_list_head_init(&transport->waiting);
    ucs_list_splice_tail(&transport->waiting, &unserved);
    return count;
}
