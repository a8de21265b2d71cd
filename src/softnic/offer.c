/* SPDX-License-Identifier: BSD-3-Clause */
/* Offers a write to its target, and accepts such offers. */

#include "softnic/offer.h"

#include "softnic/lane.h"
#include "softnic/pull.h"
#include "softnic/push.h"
#include "softnic/respond.h"

static enum sn_status outcome(const struct sn_link *link)
{
    const enum sn_pull_phase phase = sn_pull_phase(&link->lane->pull);

    return phase == SN_PULL_SERVED ? SN_OK : phase == SN_PULL_REFUSED ? SN_REMOTE_ACCESS : SN_AGAIN;
}

/* Ranks often write to each other at the same moment, and then none of them is polling. */
static void accept_offers(struct sn_port *port)
{
    struct sn_header *header = port->inbox.header;
    const uint32_t used = sn_inbox_lanes_used(&port->inbox);
    const bool has_bells = atomic_load_explicit(&header->wants_bells, memory_order_relaxed);

    for (uint32_t i = 0; i < used; i++)
        if ((!has_bells || atomic_load_explicit(&header->bells[i], memory_order_relaxed)) &&
            sn_lane_is_called(&header->lanes[i]) &&
            header->lanes[i].pull.order.kind == SN_ORDER_OFFER)
            sn_push_begin(port, i);
}

/* False if there is none after PATIENCE. */
static bool await_outcome(const struct sn_link *link, uint64_t patience)
{
    if (outcome(link) != SN_AGAIN)
        return true;

    const uint64_t deadline = tw_now() + patience;

    while (outcome(link) == SN_AGAIN && tw_now() < deadline)
        accept_offers(link->peer->port);
    return outcome(link) != SN_AGAIN;
}

/* Where the next piece of a write lies, while so many bytes are LEFT. Two places take turns. */
static uint8_t *place_of_piece(struct sn_lane *lane, uint32_t left)
{
    return lane->offers[(left - 1) / SN_OFFER_SIZE % TW_COUNT(lane->offers)];
}

static void lay_out_piece(struct sn_link *link, const struct sn_request *request, uint32_t offset)
{
    const uint32_t left = request->length - offset;
    const uint32_t length = tw_min(left, SN_OFFER_SIZE);

    sn_spans_gather_to_peer(request->local, offset, place_of_piece(link->lane, left), length,
                            sn_stores_choose(link, length, length));
}

/* Offers the piece that has been laid out, and lays out the next while the target copies it. */
static void offer_piece(struct sn_link *link, const struct sn_request *request,
                        struct sn_cursor *cursor)
{
    const uint32_t length = tw_min(request->length - cursor->done, SN_OFFER_SIZE);

    sn_pull_ask(link, request, cursor, SN_ORDER_OFFER);
    cursor->done += length;
    if (cursor->done < request->length)
        lay_out_piece(link, request, cursor->done);

    const bool has_answered =
        await_outcome(link, sn_pull_patience(length)) || !sn_pull_withdraw(link, cursor);

    sn_backoff_note(&link->offer_backoff, has_answered);
    if (!has_answered)
        cursor->done = cursor->start;
    else if (cursor->done < request->length) /* the rest must not land before this piece */
        await_outcome(link, sn_pull_longest_copy(length));
}

void sn_offer_begin(struct sn_link *link, const struct sn_request *request,
                    struct sn_cursor *cursor)
{
    if (link->peer->reach == SN_REACH_OWN || link->reader ||
        sn_backoff_skips(&link->offer_backoff) || !sn_pull_is_free(link))
        return;
    lay_out_piece(link, request, 0);
    offer_piece(link, request, cursor);
}

enum sn_status sn_offer_advance(struct sn_link *link, const struct sn_request *request,
                                struct sn_cursor *cursor)
{
    enum sn_status status;

    while ((status = cursor->asked ? outcome(link) : SN_AGAIN) == SN_OK &&
           cursor->done < request->length)
        offer_piece(link, request, cursor);
    if (link->reader == cursor && (status != SN_AGAIN || !cursor->asked))
        sn_pull_end(link, cursor);
    return status;
}

void sn_offer_accept(struct sn_port *port, struct sn_lane *lane, const struct sn_pull_order *order,
                     uint32_t asked)
{
    const struct sn_packet write = {.kind = SN_OP_WRITE,
                                    .length = tw_min(order->length, SN_OFFER_SIZE),
                                    .target = order->target,
                                    .message_length = order->length,
                                    .rkey = order->rkey,
                                    .address = order->address};
    const bool is_done =
        sn_respond_modify(port, &write, place_of_piece(lane, order->length), NULL) == SN_OK;

    atomic_store_explicit(&lane->pull.state,
                          sn_pull_state(asked, is_done ? SN_PULL_SERVED : SN_PULL_REFUSED),
                          memory_order_release);
    sn_lane_wake_sender(port, lane);
    port->worked = true;
}
