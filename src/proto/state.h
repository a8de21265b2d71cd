/* SPDX-License-Identifier: BSD-3-Clause */
/* The transport's state, and what the files of src/proto call in one another. */
#pragma once

#include "port/port.h"
#include "proto/counters.h"
#include "proto/idle.h"
#include "proto/pool.h"
#include "proto/transport.h"
#include "tm/posted.h"

#define TW_MAX_POSTED (UINT32_C(1) << 24)

struct tw_rndv_sends {
    struct tw_rndv_send *table;
    uint32_t capacity;
    uint32_t first_free;
    uint32_t count;
};

struct tw_descriptors {
    struct tw_pool pool;
    uct_recv_desc_t owner;
};

struct tw_transport {
    struct tw_port *port;
    size_t max_payload;
    size_t max_eager;
    size_t paced_up_to;  /* max_eager, if it is above the usual one unasked; else 0 */
    size_t max_short;    /* the payload of a short put or tagged message */
    size_t max_am_short; /* with its 8-byte header */
    size_t lends_below;  /* an unexpected payload of this length or more goes up in a descriptor */
    struct tw_idle idle;
    bool has_own_work;       /* has_deferred is set, or an endpoint may be waiting */
    bool has_deferred;       /* `failed`, `cancelled` or `postponed` has work for progress */
    bool dispatch_due;       /* a pending request has not been tried since it was added */
    ucs_list_link_t waiting; /* endpoints with pending requests, the longest unserved first */
    struct tw_posted posted;
    /* The NIC's latest match, while UCP has not been told since it may have to be handed back. */
    struct tw_user_receive *unannounced;
    struct tw_pool receives;
    struct tw_pool requests;
    struct tw_pool buffers;
    struct tw_counters counters;
    struct tw_callbacks callbacks;

    /* A callback may close the endpoint that it was called for. Closing sets these to NULL. */
    struct tw_endpoint *dispatching; /* its pending requests are being called */
    struct tw_endpoint *ending;      /* its rendezvous are being completed */
    ucs_list_link_t endpoints;
    ucs_list_link_t failed;    /* endpoints yet to be reported */
    ucs_list_link_t cancelled; /* receives yet to be reported */
    ucs_list_link_t fetches;
    ucs_list_link_t postponed; /* receives whose fetches have found no memory */
    struct tw_rndv_sends rndv_sends;
    struct tw_request *unwanted_result; /* where the atomics that fetch nothing put theirs */
    struct tw_descriptors short_descriptors;
    struct tw_descriptors long_descriptors;
    struct tw_device *device;
    bool has_fault;
};

/* Keeps the sends of an endpoint in order with its pending requests. */
enum tw_send_gate {
    TW_SEND_GATE_OPEN,
    TW_SEND_GATE_CLOSED, /* a send would overtake pending requests */
    TW_SEND_GATE_ONE,    /* the first pending request is being called, and may send once */
};

static inline struct tw_transport *tw_endpoint_transport(const struct tw_endpoint *endpoint)
{
    return endpoint->peer->port->transport;
}

static inline void tw_transport_defer(struct tw_transport *transport)
{
    transport->has_deferred = transport->has_own_work = true;
}

/* endpoint.c */
/* Takes over a reference to PEER. The endpoint is in no list, so its failure is not reported. */
void tw_endpoint_init(struct tw_endpoint *endpoint, struct tw_peer *peer);
/* For a send that the port refused: schedules the report of a failure, and gives what to return. */
ucs_status_t tw_endpoint_refused(struct tw_endpoint *endpoint, ucs_status_t status);
unsigned tw_endpoints_report_failures(struct tw_transport *transport);

/* descriptor.c */
void tw_descriptors_init(struct tw_transport *transport);
void tw_descriptors_destroy(struct tw_transport *transport);
/*
 * Hands up an unexpected eager message in a buffer that the user may keep.
 * DATA is NULL for one that will not be read.
 */
void tw_descriptor_hand_up(struct tw_transport *transport, const void *data, size_t length,
                           uct_tag_t tag, uint64_t immediate);

/* pending.c */
unsigned tw_pending_dispatch(struct tw_transport *transport);
/* While HOLDS, every send finds no resources. */
void tw_pending_hold_sends(struct tw_transport *transport, bool holds);

/* rndv_send.c */
void tw_rndv_sends_finish(struct tw_transport *transport, uint32_t id);
/* Ends the endpoint's rendezvous. With UCS_OK their completions are dropped, not called. */
void tw_rndv_sends_end(struct tw_endpoint *endpoint, ucs_status_t status);

TW_INLINE bool tw_endpoint_pass_gate(struct tw_endpoint *endpoint)
{
    if (tw_likely(endpoint->gate == TW_SEND_GATE_OPEN))
        return true;
    const bool passes = endpoint->gate == TW_SEND_GATE_ONE;
    endpoint->gate = TW_SEND_GATE_CLOSED;
    return passes;
}

TW_INLINE ucs_status_t tw_endpoint_reserve(struct tw_endpoint *endpoint, enum tw_queueing queueing)
{
    if (!tw_endpoint_pass_gate(endpoint))
        return UCS_ERR_NO_RESOURCE;
    const ucs_status_t status = endpoint->peer->port->ops->reserve(endpoint->peer, queueing);
    return tw_likely(status == UCS_OK) ? UCS_OK : tw_endpoint_refused(endpoint, status);
}

TW_INLINE void tw_completion_invoke(uct_completion_t *completion, ucs_status_t status)
{
    uct_completion_update_status(completion, status);
    if (--completion->count == 0)
        completion->func(completion);
}
