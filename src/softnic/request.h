/* SPDX-License-Identifier: BSD-3-Clause */
/* The requester: carries out a send, write, read or atomic for any family. */
#pragma once

#include "softnic/copy.h"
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
    struct sn_spans local; /* with keys checked; for an atomic, its struct sn_atomic */
    uint32_t rkey;
    uint64_t address;
    const struct sn_fin *fin; /* a read that ends a rendezvous, or NULL */
};

/* How far a request has come. It starts zeroed, and must stay in place until the request ends. */
struct sn_cursor {
    uint32_t done; /* bytes */
    uint8_t stage;
    uint64_t value; /* what an atomic found */
    uint64_t since; /* when it began to wait for the peer, or 0 */

    /* For a request that uses its link's offers. */
    bool is_offering;    /* the target may yet carry out some of them */
    uint32_t offered;    /* bytes */
    uint64_t offers_end; /* their position; 0 if it has made none */

    /* For a request that uses its link's pull. */
    bool is_shared;       /* its order is an SN_ORDER_HALF */
    uint32_t start;       /* the offset at which its order begins */
    uint32_t asked;       /* the ASKED state of that order, or 0 */
    struct sn_cost *cost; /* where the chooser wants its time, or NULL */
    uint64_t began;
    struct sn_sink sink;
};

/*
 * Does what can be done now. After SN_AGAIN, call again with the same request. A send without
 * SN_ACKNOWLEDGE is complete once it is in the lane, which the target owns.
 */
enum sn_status sn_request_execute(struct sn_link *link, const struct sn_request *request,
                                  struct sn_cursor *cursor);

/* Ends a request that sn_request_execute has not ended. */
void sn_request_abort(struct sn_link *link, struct sn_cursor *cursor);

/* Copies LENGTH bytes from OFFSET on into the lane's data ring, and returns their cell or NULL. */
TW_INLINE struct sn_packet *sn_request_fill_ring(struct sn_link *link,
                                                 const struct sn_request *request, uint32_t offset,
                                                 uint32_t length)
{
    const uint8_t *header;
    struct iovec payload;

    if ((request->kind & SN_OP_MASK) == SN_OP_SEND && length == request->length &&
        sn_spans_split(request->local, sizeof(struct ibv_tmh), &header, &payload))
        return sn_link_put_message(link, header, payload.iov_base, payload.iov_len);

    const struct sn_room room = sn_link_reserve_extended(link, length);

    if (room.packet) {
        sn_spans_gather_to_peer(request->local, offset,
                                sn_lane_data(link->lane, room.data_position), length,
                                sn_stores_choose(link, length, length));
        room.packet->data_position = room.data_position;
    }
    return room.packet;
}

/*
 * Sends one packet with the request's bytes from *DONE on, and advances *DONE. False if the lane is
 * full.
 */
TW_INLINE bool sn_request_put_packet(struct sn_link *link, const struct sn_request *request,
                                     uint32_t *done, uint8_t kind)
{
    const uint32_t left = request->length - *done;
    const uint32_t length = tw_min(left, SN_MAX_FRAGMENT);
    const bool is_inline = (kind & SN_OP_MASK) == SN_OP_SEND && request->length <= SN_PACKET_INLINE;
    struct sn_packet *packet =
        is_inline ? sn_link_reserve(link) : sn_request_fill_ring(link, request, *done, length);

    if (!packet)
        return false;
    if (is_inline) {
        sn_spans_gather(request->local, 0, packet->bytes, length);
    } else {
        kind |= SN_EXTENDED | (request->length > SN_MAX_FRAGMENT ? SN_FRAGMENT : 0);
    }
    if ((kind & (SN_OP_MASK | SN_FRAGMENT)) != SN_OP_SEND) { /* a whole send needs none of these */
        packet->offset = *done;
        packet->message_length = request->length;
        packet->rkey = request->rkey;
        packet->address = request->address;
    }
    /* Clear the old answer, which could pass for this one's once positions have wrapped. */
    if (tw_unlikely(kind & SN_ACKNOWLEDGE))
        atomic_store_explicit(&link->lane->answer, (uint64_t)link->tail << 32,
                              memory_order_relaxed);
    packet->immediate = request->immediate;
    sn_link_publish(link, packet, length < left ? kind & ~SN_ACKNOWLEDGE : kind, length,
                    request->target, request->source_qp, request->source_node);
    *done += length;
    return true;
}
