/* SPDX-License-Identifier: BSD-3-Clause */
/* The requester: carries out a send, write, read or atomic for any family. */
#pragma once

#include "base/copy.h"
#include "softnic/port.h"
#include "softnic/spans.h"

struct sn_request {
    /* SN_OP_SEND, _WRITE, _READ or _ATOMIC, with SN_IMMEDIATE, SN_SOLICITED or SN_ACKNOWLEDGE. */
    uint8_t kind;
    uint16_t target;
    uint16_t source_qp;
    uint32_t source_node;
    __be32 immediate;
    uint32_t length;
    struct sn_spans local; /* checked already; an atomic has its struct sn_atomic here */
    uint32_t rkey;
    uint64_t address;
    const struct sn_fin *fin; /* a read that ends a rendezvous, or NULL */
};

/* How far a request has come. It starts zeroed, and must stay in place until the request ends. */
struct sn_cursor {
    uint32_t done;  /* bytes */
    uint32_t start; /* a read: where its present pull began */
    uint32_t asked; /* a read: the state of that pull, or 0 */
    uint8_t stage;
    uint64_t since; /* a read: when it last had to wait, or 0 */
    uint64_t value; /* what an atomic found */
};

/*
 * Does what can be done now. After SN_AGAIN, call again with the same request. A send without
 * SN_ACKNOWLEDGE is complete once it is in the lane, which the target owns.
 */
enum sn_status sn_request_run(struct sn_link *link, const struct sn_request *request,
                              struct sn_cursor *cursor);

/* Ends a request that sn_request_run has not ended. */
void sn_request_abort(struct sn_link *link, struct sn_cursor *cursor);

/* Makes a plain send that fits into one cell, if nothing is in the way; otherwise does nothing. */
TW_INLINE bool sn_request_send_small(struct sn_link *link, const struct sn_request *request,
                                     const void *data)
{
    struct sn_packet *packet = sn_link_reserve_small(link);

    if (tw_unlikely(!packet))
        return false;
    tw_copy(packet->bytes, data, request->length);
    sn_link_publish_send(link, packet, 0, request->length, request->target, request->source_qp,
                         request->source_node);
    return true;
}
