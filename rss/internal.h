/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of a channel call in one another. */
#pragma once

#include "base/clock.h"
#include "rss/channel.h"

#define TW_RSS_LEAST_PATIENCE (500 * TW_MICROSECOND)

/* A frame's payload, or what is left of it. */
struct tw_rss_piece {
    uint8_t kind;
    uint8_t generation;
    bool is_last;
    uint8_t *bytes;
    uint32_t length;
};

/* What became of the frame that a flow expected. The last two leave the flow as it was. */
enum tw_rss_outcome {
    TW_RSS_TAKEN,
    TW_RSS_HANDED_OVER, /* to the owner, as a message in its receive buffer */
    TW_RSS_NO_MEMORY,
    TW_RSS_INVALID,
};

/* flow.c */
int tw_rss_flows_init(struct tw_rss_channel *channel, struct tw_error *error);
void tw_rss_flows_destroy(struct tw_rss_channel *channel);
void tw_rss_flows_end(struct tw_rss_channel *channel, ucs_status_t status);
/* Finds the flow of a valid frame, or creates it for a peer's first frames. Otherwise NULL. */
struct tw_rss_flow *tw_rss_flow_of(struct tw_rss_channel *channel,
                                   const struct tw_rss_header *frame);
/* Finishes its transfers with STATUS, and tells the peer. */
void tw_rss_flow_end(struct tw_rss_flow *flow, ucs_status_t status);

/* transfer.c */
struct tw_rss_transfer *tw_rss_transfer_allocate(struct tw_rss_channel *channel);
void tw_rss_transfer_init(struct tw_rss_transfer *transfer, struct tw_rss_flow *flow, uint8_t kind);
void tw_rss_transfer_finish(struct tw_rss_transfer *transfer);
/* Fills PARTS with LENGTH bytes of the transfer's entries, from OFFSET on. Returns their number. */
unsigned tw_rss_transfer_slice(const struct tw_rss_transfer *transfer, size_t offset, size_t length,
                               struct ibv_sge *parts);
/* Moves the acknowledged transfers on: they finish, or await their replies. */
void tw_rss_flow_retire(struct tw_rss_flow *flow);
/* Finishes the request that has had its reply. */
void tw_rss_flow_answered(struct tw_rss_flow *flow, ucs_status_t status);

/* transmit.c: false if the send queue was full. */
bool tw_rss_flow_send_new(struct tw_rss_flow *flow);
bool tw_rss_flow_send_all(struct tw_rss_flow *flow);

/* recovery.c */
/* Takes a frame's acknowledgement and window. False if it names frames that were never sent. */
bool tw_rss_flow_hear(struct tw_rss_flow *flow, const struct tw_rss_header *frame);
enum tw_mlx4_presence tw_rss_flow_presence(const struct tw_rss_flow *flow);
/*
 * Visits the watched flows: queues overdue acknowledgements (with AT_ONCE, all that are owed),
 * probes silent peers, and ends the flows that have timed out.
 */
void tw_rss_channel_sweep(struct tw_rss_channel *channel, uint64_t now, bool at_once);

/* receive.c: true if the frame is now in MESSAGE, which may be NULL. */
bool tw_rss_frame_accept(struct tw_rss_channel *channel, const struct tw_rss_arrival *arrival,
                         struct tw_rss_message *message);
/* The first frame after those that the flow knows to be missing. */
uint32_t tw_rss_flow_gap_end(const struct tw_rss_flow *flow);
void tw_rss_flow_drop_received(struct tw_rss_flow *flow);

/* messages.c */
enum tw_rss_outcome tw_rss_message_accept(struct tw_rss_flow *flow, struct tw_rss_piece piece,
                                          struct tw_rss_message *message);
void tw_rss_undelivered_pop(struct tw_rss_channel *channel, struct tw_rss_message *message);

/* serve.c */
enum tw_rss_outcome tw_rss_request_serve(struct tw_rss_flow *flow, struct tw_rss_piece piece);

/* reply.c */
enum tw_rss_outcome tw_rss_reply_accept(struct tw_rss_flow *flow, struct tw_rss_piece piece);

/* poll.c: a whole poll that leaves the messages undelivered. True if it did any work. */
bool tw_rss_channel_poll(struct tw_rss_channel *channel);

/* timer.c: stop takes a channel whose timer has not started, too. */
int tw_rss_timer_start(struct tw_rss_channel *channel, struct tw_error *error);
void tw_rss_timer_stop(struct tw_rss_channel *channel);
/* Slows it down while the channel is armed and nothing is outstanding. */
void tw_rss_timer_adjust(struct tw_rss_channel *channel);

static inline void tw_rss_flow_attend(struct tw_rss_flow *flow)
{
    if (!flow->needs_attention) {
        flow->needs_attention = true;
        flow->next_attention = flow->channel->attention;
        flow->channel->attention = flow;
    }
}

static inline void tw_rss_flow_watch(struct tw_rss_flow *flow)
{
    if (tw_unlikely(!flow->is_watched)) {
        flow->is_watched = flow->has_advanced = true;
        flow->next_watched = flow->channel->watched;
        flow->channel->watched = flow;
    }
}

static inline void tw_rss_flow_acknowledge(struct tw_rss_flow *flow)
{
    flow->owes_ack = true;
    tw_rss_flow_attend(flow);
}

/* Undelivered messages shrink the window, which bounds the memory that they take. */
static inline uint32_t tw_rss_flow_window(const struct tw_rss_flow *flow)
{
    return flow->channel->options.window - flow->undelivered;
}

/* Takes SIZE bytes off the front. NULL if there are fewer. */
static inline const void *tw_rss_piece_take(struct tw_rss_piece *piece, size_t size)
{
    if (piece->length < size)
        return NULL;
    piece->bytes += size;
    piece->length -= size;
    return piece->bytes - size;
}
