/* SPDX-License-Identifier: BSD-3-Clause */
/* A user's posted receive, from the post to its completion. */
#pragma once

#include "proto/state.h"

struct tw_user_receive {
    struct tw_pool_item item;
    uct_tag_context_t *context; /* NULL after a forced cancel */
    uint32_t length;            /* of the user's buffer */
    __be32 app_ctx;             /* this, tag and opcode are from the matched message's header */
    uct_tag_t tag;
    uint8_t opcode;
    struct tw_receive base;
    /*
     * The NIC writes the request of a rendezvous that it cannot finish into the posted buffer, and
     * one that did not fit would be lost with its sender waiting. So small receives post this.
     */
    _Alignas(16) uint8_t bounce[TW_SOFTWARE_RNDV_MAX];
};

static inline struct tw_user_receive *tw_user_receive_of(struct tw_receive *receive)
{
    return tw_container_of(receive, struct tw_user_receive, base);
}

static inline uint64_t tw_eager_immediate(__be32 app_ctx, const struct tw_message *message)
{
    return (uint64_t)be32toh(app_ctx) << 32 |
           (message->has_immediate ? be32toh(message->immediate) : 0);
}

static inline bool tw_is_software_rndv(const struct tw_message *message, uint64_t immediate)
{
    return message->has_immediate && immediate == 0;
}

static inline void tw_receive_note_match(struct tw_user_receive *receive,
                                         const struct ibv_tmh *header)
{
    receive->opcode = header->opcode;
    receive->app_ctx = header->app_ctx;
    receive->tag = be64toh(header->tag);
}

/* Tells the user that a message has taken the receive. */
void tw_receive_announce(struct tw_transport *transport, struct tw_user_receive *receive);
/* Does so for transport->unannounced, if any. It must come before UCP matches anything itself. */
void tw_receive_announce_latest(struct tw_transport *transport);

/*
 * hand_back.c: has UCP match an eager message anew, if it is of a kind that needs that, and frees
 * the receive. The match is noted but not announced. DATA is as for tw_receive_land_eager.
 */
bool tw_hand_back(struct tw_transport *transport, struct tw_user_receive *receive,
                  const struct tw_message *message, void *data, size_t length);

/* acknowledge.c: releases the sender of a synchronous message. It needs callbacks.discard. */
void tw_acknowledge(struct tw_transport *transport, uct_tag_t tag, uint64_t immediate);

/*
 * Completes and frees the receive. The payload is at DATA, or in the posted buffer if that is NULL.
 */
void tw_receive_land_eager(struct tw_transport *transport, struct tw_user_receive *receive,
                           const struct tw_message *message, void *data, size_t length);
/* Likewise, for a payload of LENGTH bytes that is in the posted buffer if it fitted. */
void tw_receive_land(struct tw_transport *transport, struct tw_user_receive *receive, size_t length,
                     ucs_status_t status);

unsigned tw_receives_report_cancelled(struct tw_transport *transport);

/* fetch.c: finishes in software the rendezvous whose request is MESSAGE. */
void tw_fetch_start(struct tw_transport *transport, struct tw_user_receive *receive,
                    const struct tw_message *message);
/* Tries again to start the fetches that found no memory. */
void tw_fetches_resume(struct tw_transport *transport);
/* Keeps the read for RECEIVE, if it has one, from writing any more. */
void tw_fetch_disown(struct tw_transport *transport, const struct tw_user_receive *receive);
void tw_fetches_discard(struct tw_transport *transport);

/* Copies out the request, or fails if MESSAGE is too short for one. */
bool tw_rndv_request_read(struct tw_rndv_request *request, const struct tw_port *port,
                          const struct tw_message *message);
