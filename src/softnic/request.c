/* SPDX-License-Identifier: BSD-3-Clause */
/* The requester: carries out a send, write, read or atomic for any family. */

#include "softnic/request.h"

#include "softnic/dma.h"
#include "softnic/mapping.h"
#include "softnic/offer.h"
#include "softnic/pull.h"
#include "softnic/read.h"

#include <infiniband/verbs.h>

#define MOST_NOTICES_AHEAD 16

enum stage {
    STAGE_START,
    STAGE_PACKETS,
    STAGE_ANSWER,
    STAGE_NOTICE,
};

static enum sn_status send_packets(struct sn_link *link, const struct sn_request *request,
                                   struct sn_cursor *cursor, uint8_t kind)
{
    if (link->peer->gone)
        return SN_UNREACHABLE;
    if ((link->writer && link->writer != cursor) || !sn_link_claim(link))
        return SN_AGAIN;
    do {
        if (!sn_request_put_packet(link, request, &cursor->done, kind)) {
            link->urgent_until = link->tail;
            return SN_AGAIN;
        }
        link->writer = cursor;
        link->peer->port->worked = true;
    } while (cursor->done < request->length);
    return SN_OK;
}

static enum sn_status await_answer(const struct sn_link *link, struct sn_cursor *cursor)
{
    const uint64_t answer = atomic_load_explicit(&link->lane->answer, memory_order_acquire);

    if (answer >> 32 != link->tail)
        return SN_AGAIN;
    cursor->value = link->lane->answer_value;
    return (uint8_t)answer;
}

/* Writes the bytes from cursor->done on, without the target's help. */
static enum sn_status write_across(struct sn_peer *peer, const struct sn_request *request,
                                   const struct sn_cursor *cursor)
{
    const struct sn_remote range = {request->address + cursor->done, request->length - cursor->done,
                                    request->rkey,
                                    sn_header_target(peer->inbox.header, request->target)->pd};
    struct sn_gate_slot *slot;
    enum sn_status status;

    /* If the target revokes the permit, the next round's check of the key gives the error. */
    while ((status = sn_dma_admit(peer, &range, IBV_ACCESS_REMOTE_WRITE, &slot)) == SN_OK) {
        status = sn_dma_write(peer, &slot->permit, request->local, cursor->done);
        sn_gate_leave(slot);
        if (status != SN_FLUSHED)
            break;
    }
    return status;
}

/* Lets the target take what it will of the offer, and writes the rest across. */
static enum sn_status finish_write(struct sn_link *link, const struct sn_request *request,
                                   struct sn_cursor *cursor)
{
    const enum sn_status status =
        cursor->is_offering ? sn_offer_advance(link, request, cursor) : SN_AGAIN;

    return status == SN_AGAIN && !cursor->is_offering && sn_dma_is_direct(link->peer)
               ? write_across(link->peer, request, cursor)
               : status;
}

/* For a write of several pieces, the port chooses between an offer and a copy, as for a read. */
static enum sn_status write_as_chosen(struct sn_link *link, const struct sn_request *request,
                                      struct sn_cursor *cursor)
{
    const struct sn_choice choice =
        request->length > SN_OFFER_SIZE
            ? sn_choose(&link->peer->port->write_chooser, request->length)
            : (struct sn_choice){.way = SN_COPY_STAGED};
    const uint64_t began = choice.cost ? tw_now() : 0;

    if (choice.way == SN_COPY_STAGED)
        sn_offer_begin(link, cursor);

    const bool is_as_chosen = choice.way == SN_COPY_DIRECT || cursor->is_offering;
    const enum sn_status status = finish_write(link, request, cursor);

    if (status == SN_OK && choice.cost && is_as_chosen)
        sn_choice_record(choice.cost, request->length, began, tw_now());
    return status;
}

/* Writes without packets. SN_AGAIN means that they are needed, unless an offer is under way. */
static enum sn_status write_directly(struct sn_link *link, const struct sn_request *request,
                                     struct sn_cursor *cursor)
{
    struct sn_peer *peer = link->peer;

    if (cursor->is_offering)
        return finish_write(link, request, cursor);
    /* Programs use an empty write to learn whether the peer lives. It has no key to check. */
    if (request->length == 0)
        return sn_peer_is_live(peer) ? SN_OK : SN_UNREACHABLE;
    if (!(sn_header_target(peer->inbox.header, request->target)->access & IBV_ACCESS_REMOTE_WRITE))
        return SN_REMOTE_ACCESS;
    if (sn_mapping_execute(peer, request, NULL))
        return SN_OK;
    return sn_dma_is_direct(peer) ? write_as_chosen(link, request, cursor) : SN_AGAIN;
}

/*
 * Tells a target under memcheck of a direct write. One poll takes only so many notices, and a put
 * must not wait for a full lane. So behind a backlog it also marks its key, which the target sees
 * with the first notice that it takes.
 */
TW_COLD static void tell_memcheck(struct sn_link *link, const struct sn_request *request)
{
    uint32_t done = request->length;

    if (request->length == 0)
        return;
    if (link->writer || sn_link_has_unconsumed(link, link->tail - MOST_NOTICES_AHEAD))
        atomic_fetch_or(&link->header->untold_keys, sn_untold_bit(sn_key_index(request->rkey)));
    if (!link->writer && sn_link_claim(link))
        sn_request_put_packet(link, request, &done, SN_OP_WRITTEN);
}

/* Moves the request's data, and then waits for the answer if it needs one. */
static enum sn_status transfer(struct sn_link *link, const struct sn_request *request,
                               struct sn_cursor *cursor)
{
    const unsigned op = request->kind & SN_OP_MASK;
    const uint8_t kind = op == SN_OP_SEND ? request->kind : op | SN_ACKNOWLEDGE;
    enum sn_status status;

    if (cursor->stage == STAGE_START) {
        if (op == SN_OP_ATOMIC && sn_mapping_execute(link->peer, request, &cursor->value))
            return SN_OK;
        if (op == SN_OP_WRITE &&
            ((status = write_directly(link, request, cursor)) != SN_AGAIN || cursor->is_offering)) {
            if (tw_unlikely(link->header->is_under_memcheck) && status == SN_OK)
                tell_memcheck(link, request);
            return status;
        }
        cursor->stage = STAGE_PACKETS;
    }
    if (cursor->stage == STAGE_PACKETS) {
        status = send_packets(link, request, cursor, kind);
        if (status != SN_OK || !(kind & SN_ACKNOWLEDGE))
            return status;
        cursor->stage = STAGE_ANSWER;
    }
    return await_answer(link, cursor);
}

static enum sn_status advance(struct sn_link *link, const struct sn_request *request,
                              struct sn_cursor *cursor)
{
    const unsigned op = request->kind & SN_OP_MASK;

    if (op == SN_OP_READ)
        return sn_read_advance(link, request, cursor);
    if (cursor->stage != STAGE_NOTICE) {
        const enum sn_status status = transfer(link, request, cursor);

        if (status != SN_OK || op != SN_OP_WRITE || !(request->kind & SN_IMMEDIATE))
            return status;
        cursor->stage = STAGE_NOTICE;
        cursor->done = request->length;
    }
    return send_packets(link, request, cursor,
                        SN_OP_WRITE_NOTICE | (request->kind & (SN_IMMEDIATE | SN_SOLICITED)));
}

enum sn_status sn_request_execute(struct sn_link *link, const struct sn_request *request,
                                  struct sn_cursor *cursor)
{
    enum sn_status status = advance(link, request, cursor);

    if (status == SN_AGAIN) {
        if (sn_link_stall(link) == SN_AGAIN)
            return SN_AGAIN;
        /* The peer may have done its part just before it went. */
        status = advance(link, request, cursor);
        if (status == SN_AGAIN)
            status = SN_UNREACHABLE;
    }
    link->peer->port->worked = true;
    sn_request_abort(link, cursor);
    return status;
}

void sn_request_abort(struct sn_link *link, struct sn_cursor *cursor)
{
    if (link->reader == cursor)
        sn_pull_end(link, cursor);
    if (cursor->offers_end)
        sn_offer_end(link, cursor);
    if (link->writer == cursor)
        link->writer = NULL;
    link->stalled = false; /* any other request that waits on this link sets it again */
    cursor->done = cursor->stage = 0;
    cursor->cost = NULL;
}
