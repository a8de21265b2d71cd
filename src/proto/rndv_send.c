/* SPDX-License-Identifier: BSD-3-Clause */
/* The sender's side of an offloaded rendezvous: a request, then the wait for its FIN. */

#include "proto/request.h"

#include <stdlib.h>
#include <string.h>

/*
 * An id has the index of a table entry in its low bits, and the count of that entry's uses above
 * them. So a late FIN or cancel does not find the entry's next user.
 */
#define INDEX_BITS 22
#define INDEX_MASK ((UINT32_C(1) << INDEX_BITS) - 1)

struct tw_rndv_send {
    struct tw_endpoint *endpoint; /* NULL while free */
    uct_completion_t *completion;
    uint32_t id;
    uint32_t next_free;
};

TW_COLD static ucs_status_t grow(struct tw_rndv_sends *sends)
{
    const uint32_t capacity = tw_max(2 * sends->capacity, 64);

    if (capacity > INDEX_MASK + 1)
        return UCS_ERR_NO_RESOURCE;
    struct tw_rndv_send *table = reallocarray(sends->table, capacity, sizeof(*table));
    if (!table)
        return UCS_ERR_NO_MEMORY;
    for (uint32_t i = sends->capacity; i < capacity; i++)
        table[i] = (struct tw_rndv_send){.id = i, .next_free = i + 1};
    sends->table = table;
    sends->first_free = sends->capacity;
    sends->capacity = capacity;
    return UCS_OK;
}

static uint32_t remember(struct tw_rndv_sends *sends, struct tw_endpoint *endpoint,
                         uct_completion_t *completion)
{
    struct tw_rndv_send *send = &sends->table[sends->first_free];

    sends->first_free = send->next_free;
    sends->count++;
    send->endpoint = endpoint;
    send->completion = completion;
    return send->id;
}

/* Gives the completion, or NULL if the id is not that of a waiting rendezvous. */
static uct_completion_t *forget(struct tw_rndv_sends *sends, uint32_t id)
{
    const uint32_t index = id & INDEX_MASK;

    if (index >= sends->capacity || sends->table[index].id != id || !sends->table[index].endpoint)
        return NULL;
    struct tw_rndv_send *send = &sends->table[index];
    send->endpoint = NULL;
    send->id += INDEX_MASK + 1;
    send->next_free = sends->first_free;
    sends->first_free = index;
    sends->count--;
    return send->completion;
}

/* Gives the request's length. */
static size_t add_headers(struct tw_rndv_request *request, const struct tw_port *port,
                          const uint8_t *header, size_t length)
{
    const size_t in_tmh = tw_min(length, TW_RNDV_HEADER_IN_TMH);

    request->tmh.reserved[0] = length;
    for (size_t i = 0; i < in_tmh; i++)
        request->tmh.reserved[1 + i] = header[i];
    memcpy(request->rest, port->return_address, port->return_address_length);
    if (length > in_tmh)
        memcpy(request->rest + port->return_address_length, header + in_tmh, length - in_tmh);
    return offsetof(struct tw_rndv_request, rest) + port->return_address_length + length - in_tmh;
}

ucs_status_ptr_t tw_rndv_zcopy(struct tw_endpoint *endpoint, uct_tag_t tag, const void *header,
                               size_t header_length, const uct_iov_t *iov, size_t count,
                               uct_completion_t *completion)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);
    struct tw_rndv_sends *sends = &transport->rndv_sends;
    struct ibv_sge sges[TW_MAX_IOV];
    struct tw_data payload = {0};
    ucs_status_t status = tw_data_add_iov(&payload, sges, iov, count, 1, transport->port->max_rma);

    if (status == UCS_OK && header_length > TW_RNDV_HEADER_MAX)
        status = tw_refuse("the length of a rendezvous header", header_length, TW_RNDV_HEADER_MAX);
    if (status == UCS_OK && sends->count == sends->capacity)
        status = grow(sends);
    if (status != UCS_OK || (status = tw_endpoint_reserve(endpoint, TW_BEHIND_NOTHING)) != UCS_OK)
        return UCS_STATUS_PTR(status);

    const uint32_t id = remember(sends, endpoint, completion);
    struct tw_rndv_request request = {
        .tmh = {.opcode = IBV_TMH_RNDV, .app_ctx = htobe32(id), .tag = htobe64(tag)},
        /* To the receiver, address 0 would mean a software rendezvous. */
        .rvh = {.va = htobe64(payload.length ? sges[0].addr : 1), .len = htobe32(payload.length)},
    };
    if (payload.length)
        request.rvh.rkey = htobe32(((const struct tw_mr *)iov->memh)->rkey);

    const size_t length = add_headers(&request, transport->port, header, header_length);
    /* The request is copied, so it needs no op. The FIN, which names ID, completes the send. */
    transport->port->ops->send(endpoint->peer, &tw_data_copied(&request, length), NULL, NULL);
    return (void *)((uintptr_t)id + 1); /* the handle for tw_rndv_cancel; NULL would mean done */
}

void tw_rndv_cancel(struct tw_endpoint *endpoint, void *handle)
{
    forget(&tw_endpoint_transport(endpoint)->rndv_sends, (uintptr_t)handle - 1);
}

TW_NOINLINE void tw_rndv_sends_finish(struct tw_transport *transport, uint32_t id)
{
    uct_completion_t *completion = forget(&transport->rndv_sends, id);

    if (completion)
        tw_completion_invoke(completion, UCS_OK);
}

bool tw_transport_awaits_peer(const struct tw_transport *transport, const struct tw_peer *peer)
{
    const struct tw_rndv_sends *sends = &transport->rndv_sends;

    for (uint32_t i = 0; sends->count > 0 && i < sends->capacity; i++)
        if (sends->table[i].endpoint && sends->table[i].endpoint->peer == peer)
            return true;
    return false;
}

void tw_rndv_sends_end(struct tw_endpoint *endpoint, ucs_status_t status)
{
    struct tw_rndv_sends *sends = &tw_endpoint_transport(endpoint)->rndv_sends;

    /* A completion may close the endpoint, or grow the table. */
    for (uint32_t i = 0; sends->count > 0 && i < sends->capacity; i++) {
        uct_completion_t *completion =
            sends->table[i].endpoint == endpoint ? forget(sends, sends->table[i].id) : NULL;

        if (completion && status != UCS_OK)
            tw_completion_invoke(completion, status);
    }
}
