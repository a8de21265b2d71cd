/* SPDX-License-Identifier: BSD-3-Clause */
/* Offers a small write to its target, and accepts such offers. */

#include "softnic/offer.h"

#include "softnic/lane.h"
#include "softnic/pull.h"
#include "softnic/respond.h"

static enum sn_status outcome(const struct sn_link *link)
{
    const enum sn_pull_phase phase = sn_pull_phase(&link->lane->pull);

    return phase == SN_PULL_SERVED ? SN_OK : phase == SN_PULL_REFUSED ? SN_REMOTE_ACCESS : SN_AGAIN;
}

static void offer(struct sn_link *link, const struct sn_request *request, struct sn_cursor *cursor)
{
    sn_spans_gather(request->local, 0, link->lane->offer, request->length);
    sn_pull_ask(link, request, cursor, SN_ORDER_OFFER);

    const uint64_t deadline = tw_now() + sn_pull_patience(request->length);

    while (outcome(link) == SN_AGAIN && tw_now() < deadline)
        continue;
    sn_backoff_note(&link->offer_backoff,
                    outcome(link) != SN_AGAIN || !sn_pull_withdraw(link, cursor));
}

enum sn_status sn_offer_advance(struct sn_link *link, const struct sn_request *request,
                                struct sn_cursor *cursor)
{
    if (!cursor->asked) {
        if (request->length > SN_MAX_OFFER || link->peer->reach == SN_REACH_OWN || link->reader ||
            sn_backoff_skips(&link->offer_backoff) || !sn_pull_is_free(link))
            return SN_AGAIN;
        offer(link, request, cursor);
    }
    const enum sn_status status = cursor->asked ? outcome(link) : SN_AGAIN;

    if (status != SN_AGAIN || !cursor->asked)
        sn_pull_end(link, cursor);
    return status;
}

void sn_offer_accept(struct sn_port *port, struct sn_lane *lane, const struct sn_pull_order *order,
                     uint32_t asked)
{
    const struct sn_packet write = {.kind = SN_OP_WRITE,
                                    .length = order->length,
                                    .target = order->target,
                                    .message_length = order->length,
                                    .rkey = order->rkey,
                                    .address = order->address};
    const bool is_done = order->length <= SN_MAX_OFFER &&
                         sn_respond_modify(port, &write, lane->offer, NULL) == SN_OK;

    atomic_store_explicit(&lane->pull.state,
                          sn_pull_state(asked, is_done ? SN_PULL_SERVED : SN_PULL_REFUSED),
                          memory_order_release);
    sn_lane_wake_sender(port, lane);
    port->worked = true;
}
