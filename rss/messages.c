/* SPDX-License-Identifier: BSD-3-Clause */
/* Messages: handed over in place where they can be, otherwise put together and kept in order. */

#include "rss/internal.h"

#include <stdlib.h>

static void undelivered_push(struct tw_rss_channel *channel, struct tw_rss_parcel *parcel)
{
    parcel->next = NULL;
    *(channel->undelivered ? &channel->last_undelivered->next : &channel->undelivered) = parcel;
    channel->last_undelivered = parcel;
    parcel->message.flow->undelivered++;
}

void tw_rss_undelivered_pop(struct tw_rss_channel *channel, struct tw_rss_message *message)
{
    free(channel->lent);
    channel->lent = channel->undelivered;
    channel->undelivered = channel->undelivered->next;
    *message = channel->lent->message;
    /* Tells a sender that has stopped at a small window that half of it is open again. */
    if (--message->flow->undelivered == channel->options.window / 2 &&
        message->flow->status == UCS_OK)
        tw_rss_flow_acknowledge(message->flow);
}

/* START describes the message if this piece is its first. */
TW_NOINLINE static enum tw_rss_outcome collect(struct tw_rss_flow *flow, struct tw_rss_piece piece,
                                               const struct tw_rss_message *start)
{
    const size_t most = flow->channel->options.max_message;
    struct tw_rss_parcel *parcel = flow->incoming.parcel;

    if (piece.length > most - (parcel ? parcel->message.length : 0))
        return TW_RSS_INVALID;
    if (!parcel) {
        parcel = malloc(sizeof(*parcel) + (piece.is_last ? piece.length : most));
        if (!parcel)
            return TW_RSS_NO_MEMORY;
        parcel->message = *start;
        parcel->message.data = parcel->bytes;
        parcel->message.length = 0;
    }
    memcpy(parcel->bytes + parcel->message.length, piece.bytes, piece.length);
    parcel->message.length += piece.length;
    flow->incoming.parcel = piece.is_last ? NULL : parcel;
    if (piece.is_last)
        undelivered_push(flow->channel, parcel);
    return TW_RSS_TAKEN;
}

enum tw_rss_outcome tw_rss_message_accept(struct tw_rss_flow *flow, struct tw_rss_piece piece,
                                          struct tw_rss_message *message)
{
    const bool is_first = !flow->incoming.kind;
    const struct tw_rss_immediate *immediate = NULL;
    struct tw_rss_message own;
    struct tw_rss_message *start = message ? message : &own;

    if (is_first && piece.kind == TW_RSS_MESSAGE_IMMEDIATE &&
        !(immediate = tw_rss_piece_take(&piece, sizeof(*immediate))))
        return TW_RSS_INVALID;
    *start = (struct tw_rss_message){flow, piece.bytes, piece.length, immediate != NULL,
                                     immediate ? immediate->value : 0};
    if (tw_likely(message && is_first && piece.is_last &&
                  piece.length <= flow->channel->options.max_message))
        return TW_RSS_HANDED_OVER;
    return collect(flow, piece, start);
}
