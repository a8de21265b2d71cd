/* SPDX-License-Identifier: BSD-3-Clause */
/* Sorts the messages that no NIC list took, and matches the tagged ones on the host. */

#include "base/memcheck.h"
#include "port/log.h"
#include "proto/receive.h"

#include <string.h>

TW_COLD static void drop(const struct tw_message *message, const char *reason)
{
    tw_log_error("dropped a message of %u bytes: %s", message->length, reason);
}

/*
 * For a call on a rare path. Otherwise the message could not stay in registers on the common one.
 */
#define COPY_OF(message) ((struct tw_message[]){*(message)})

static void hand_up_rndv(struct tw_transport *transport, const struct tw_message *message)
{
    const struct tw_callbacks *callbacks = &transport->callbacks;
    const size_t skipped = transport->port->return_address_length;
    uint8_t header[TW_RNDV_HEADER_MAX];
    struct tw_rndv_request request = {0};

    if (!tw_rndv_request_read(&request, transport->port, message) ||
        request.tmh.reserved[0] > sizeof(header)) {
        drop(message, "it is not a rendezvous request");
        return;
    }
    memcpy(header, &request.tmh.reserved[1], TW_RNDV_HEADER_IN_TMH);
    memcpy(header + TW_RNDV_HEADER_IN_TMH, request.rest + skipped,
           sizeof(header) - TW_RNDV_HEADER_IN_TMH);
    callbacks->unexpected_rndv(callbacks->unexpected_rndv_argument, 0, be64toh(request.tmh.tag),
                               header, request.tmh.reserved[0], be64toh(request.rvh.va),
                               be32toh(request.rvh.len), &request.rvh.rkey);
}

TW_NOINLINE static void hand_up_special(struct tw_transport *transport,
                                        const struct tw_message *message, struct ibv_tmh *tmh)
{
    const struct tw_callbacks *callbacks = &transport->callbacks;
    const uint64_t immediate = tw_eager_immediate(tmh->app_ctx, message);
    const size_t length = message->length - sizeof(*tmh);
    const bool is_rndv = tmh->opcode == IBV_TMH_RNDV || tw_is_software_rndv(message, immediate);

    if (is_rndv ? !callbacks->unexpected_rndv : !callbacks->unexpected_eager)
        drop(message, "the iface has no callback for unexpected tagged messages");
    else if (tmh->opcode == IBV_TMH_RNDV)
        hand_up_rndv(transport, message);
    else if (is_rndv)
        callbacks->unexpected_rndv(callbacks->unexpected_rndv_argument, 0, be64toh(tmh->tag),
                                   tmh + 1, length, 0, 0, NULL);
    else
        tw_descriptor_hand_up(transport, tmh + 1, length, be64toh(tmh->tag), immediate);
}

/* Whether a message with no immediate value can go up in the buffer that it came in. */
TW_INLINE bool can_lend(const struct tw_transport *transport, const struct ibv_tmh *tmh,
                        size_t length)
{
    return tw_likely(length - sizeof(*tmh) < transport->lends_below) &&
           tw_likely(tmh->opcode == IBV_TMH_EAGER);
}

TW_INLINE void lend(const struct tw_transport *transport, struct ibv_tmh *tmh, size_t length)
{
    const struct tw_callbacks *callbacks = &transport->callbacks;
    void *context = NULL;

    callbacks->unexpected_eager(callbacks->unexpected_eager_argument, tmh + 1,
                                length - sizeof(*tmh), UCT_CB_PARAM_FLAG_FIRST, be64toh(tmh->tag),
                                0, &context);
}

/* Gives the user a tagged message that no receive matches. */
TW_INLINE void hand_up(struct tw_transport *transport, const struct tw_message *message,
                       struct ibv_tmh *tmh)
{
    transport->counters.unexpected++;
    if (tw_likely(!message->has_immediate) && can_lend(transport, tmh, message->length))
        lend(transport, tmh, message->length);
    else
        hand_up_special(transport, COPY_OF(message), tmh);
}

/* False if it is no active message. */
TW_INLINE bool hand_up_active(const struct tw_transport *transport, struct tw_untagged *untagged,
                              size_t length)
{
    if (length < sizeof(*untagged) || untagged->opcode != IBV_TMH_NO_TAG ||
        untagged->kind != TW_UNTAGGED_AM)
        return false;
    transport->callbacks.active_message(transport->callbacks.argument, untagged->am_id,
                                        untagged + 1, length - sizeof(*untagged));
    return true;
}

bool tw_transport_pass_up(struct tw_transport *transport, void *data, uint32_t length)
{
    if (tw_unlikely(tw_memcheck_runs) || tw_unlikely(transport->unannounced))
        return false;
    if (!can_lend(transport, data, length))
        return hand_up_active(transport, data, length);
    if (tw_unlikely(!tw_posted_were_all_tried(&transport->posted)))
        return false;
    tw_posted_count_unexpected(&transport->posted);
    transport->counters.unexpected++;
    lend(transport, data, length);
    return true;
}

TW_NOINLINE TW_FLATTEN static void land(struct tw_transport *transport,
                                        struct tw_user_receive *receive,
                                        const struct tw_message *message)
{
    struct ibv_tmh *tmh = message->data;
    const bool is_eager = tmh->opcode == IBV_TMH_EAGER;
    const size_t length = message->length - sizeof(*tmh);

    transport->counters.host_matched++;
    tw_receive_note_match(receive, tmh);
    if (tw_unlikely(message->has_immediate) && is_eager &&
        tw_hand_back(transport, receive, message, tmh + 1, length))
        return;
    tw_receive_announce(transport, receive);
    if (tw_likely(is_eager))
        tw_receive_land_eager(transport, receive, message, tmh + 1, length);
    else
        tw_fetch_start(transport, receive, message);
}

TW_INLINE void deliver_tagged(struct tw_transport *transport, const struct tw_message *message,
                              struct ibv_tmh *tmh)
{
    struct tw_receive *match = tw_posted_match(&transport->posted, be64toh(tmh->tag));

    if (match)
        land(transport, tw_user_receive_of(match), COPY_OF(message));
    else
        hand_up(transport, message, tmh);
}

void tw_transport_deliver(struct tw_transport *transport, const struct tw_message *message)
{
    struct ibv_tmh *tmh = message->data;
    const bool has_tmh = message->length >= sizeof(*tmh);

    tw_note_written(message->data, message->length);
    tw_receive_announce_latest(transport);
    if (tw_likely(has_tmh && (tmh->opcode == IBV_TMH_EAGER || tmh->opcode == IBV_TMH_RNDV)))
        deliver_tagged(transport, message, tmh);
    else if (has_tmh && tmh->opcode == IBV_TMH_FIN)
        tw_rndv_sends_finish(transport, be32toh(tmh->app_ctx));
    else if (!hand_up_active(transport, message->data, message->length))
        drop(COPY_OF(message), "its header is unknown");
}
